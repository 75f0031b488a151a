//! The limit on worker threads.

use std::num::NonZeroUsize;

use anyhow::{Context, ensure};

/// More than any node has cores. Each thread has a stack, and idle ones poll all the others.
const MAX_THREADS: usize = 1024;

/// The value parser of `--threads`.
pub fn parse_thread_count(text: &str) -> anyhow::Result<NonZeroUsize> {
    let count: NonZeroUsize = text.parse()?;
    ensure!(count.get() <= MAX_THREADS, "{count} threads are more than the limit of {MAX_THREADS}");
    Ok(count)
}

/// Applies the limit to `RAYON_NUM_THREADS`, which sets the thread count of every command.
pub fn check_environment() -> anyhow::Result<()> {
    const VARIABLE: &str = "RAYON_NUM_THREADS";
    match std::env::var(VARIABLE) {
        // Rayon takes any other value to mean one thread for each core.
        Ok(text) if text.parse::<NonZeroUsize>().is_ok() => {
            parse_thread_count(&text).map(drop).context(VARIABLE)
        }
        _ => Ok(()),
    }
}
