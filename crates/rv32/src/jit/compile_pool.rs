//! Background compilation threads, used while the host has idle cores.

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// One machine does not plan regions faster than this many threads compile them.
const MAX_THREADS: usize = 4;

static ACTIVE_RUNS: AtomicUsize = AtomicUsize::new(0);
static QUEUED_JOBS: AtomicUsize = AtomicUsize::new(0);

/// Separate from rayon's global pool, whose threads may all be busy with simulations.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new().num_threads(count_spare_threads(1).max(1)).build().ok()
});

fn count_spare_threads(run_count: usize) -> usize {
    rayon::current_num_threads().saturating_sub(run_count).min(MAX_THREADS)
}

/// Counts one active run, which occupies a host core, until it is dropped.
pub(super) struct CompilePoolGuard(());

impl CompilePoolGuard {
    pub fn register_run() -> Self {
        ACTIVE_RUNS.fetch_add(1, Relaxed);
        Self(())
    }

    /// Whether a job would wait behind at most one other.
    pub fn has_capacity(&self) -> bool {
        QUEUED_JOBS.load(Relaxed) < 2 * count_spare_threads(ACTIVE_RUNS.load(Relaxed))
    }

    /// Queues `job` if the pool has capacity, and otherwise runs it on this thread.
    pub fn run_job(&self, job: impl FnOnce() + Send + 'static) {
        let Some(pool) = self.has_capacity().then(|| POOL.as_ref()).flatten() else { return job() };
        QUEUED_JOBS.fetch_add(1, Relaxed);
        pool.spawn_fifo(|| {
            job();
            QUEUED_JOBS.fetch_sub(1, Relaxed);
        });
    }
}

impl Drop for CompilePoolGuard {
    fn drop(&mut self) {
        ACTIVE_RUNS.fetch_sub(1, Relaxed);
    }
}
