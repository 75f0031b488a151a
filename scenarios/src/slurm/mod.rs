//! Running tasks as Slurm job arrays, over a directory that every node can reach.
//!
//! `client` runs Slurm's commands, `throttle` decides how much to submit and when, `outcome` tells
//! how a job ended, and `batch` follows each task until it has a result or no attempts left.

mod batch;
mod client;
mod outcome;
mod signals;
mod throttle;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use files::FileError;

use self::batch::Batch;
use self::client::Client;
pub use self::client::CommandError;
pub use self::outcome::FailureReason;
use self::signals::SignalGuard;

/// How to run tasks on a cluster.
#[derive(Clone, Debug)]
pub struct Slurm {
    /// The program, and its arguments, that takes a task's file as one more argument.
    pub worker: Vec<OsString>,
    /// Options for `sbatch`, such as `--time=30`. What is left out is the cluster's default.
    pub sbatch_options: Vec<String>,
    /// How many more times a task that fails is submitted.
    pub retries: u32,
    /// How long a file written on one node may take to appear on another.
    pub latency_wait: Duration,
    /// Receives what the user should know while the tasks run.
    pub notify: fn(&Notice),
}

/// Why tasks are delayed.
#[derive(Debug)]
pub enum Notice<'a> {
    /// Jobs are pending, for this reason of `squeue`'s.
    Pending(&'a str),
    /// A task failed and will be submitted again.
    Retrying(&'a FailureReason),
    /// A command failed and will be run again.
    CommandFailed(&'a CommandError),
    /// The cluster accepts no more jobs until others have ended.
    SubmitLimit(&'a CommandError),
    /// Jobs have ended, and their files are not visible yet.
    AwaitingResults(Duration),
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pending(reason) => {
                write!(formatter, "Slurm jobs are pending: {reason}")?;
                let exceeds_limit = reason.ends_with("PerJob")
                    || reason.ends_with("PerJobLimit")
                    || ["PartitionTimeLimit", "PartitionNodeLimit", "PartitionConfig"]
                        .contains(reason);
                if exceeds_limit {
                    formatter.write_str(
                        "; they request more than the cluster allows, and will not start: \
                         interrupt, and check --time, --mem, --cpus-per-task and --partition",
                    )?;
                }
                Ok(())
            }
            Self::Retrying(reason) => {
                write!(formatter, "a Slurm task failed and is submitted again: {reason}")
            }
            Self::CommandFailed(error) => write!(formatter, "{error}; retrying"),
            Self::SubmitLimit(error) => {
                write!(formatter, "{error}; the other tasks are submitted as jobs end")
            }
            Self::AwaitingResults(timeout) => write!(
                formatter,
                "waiting up to {} s for the files of finished Slurm jobs to appear",
                timeout.as_secs()
            ),
        }
    }
}

/// Why tasks could not be run at all.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SlurmError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Command(#[from] CommandError),
    #[error("cannot install signal handlers: {0}")]
    Signals(std::io::Error),
    #[error("interrupted; the Slurm jobs were cancelled, and finished stages are kept")]
    Interrupted,
    #[error("{stopped_by}; jobs may still be queued ({cause}): run `scancel --name {job_name}`")]
    NotCancelled { stopped_by: String, job_name: String, cause: CommandError },
}

/// A task that failed on every attempt.
#[derive(Debug, thiserror::Error)]
#[error(
    "its Slurm task failed{}: {reason}{}",
    if *attempts > 1 { format!(" {attempts} times") } else { String::new() },
    log.as_ref().map(|log| format!("; see {}", log.display())).unwrap_or_default()
)]
pub struct TaskFailure {
    /// The task's index.
    pub task: usize,
    /// How many times it was submitted.
    pub attempts: u32,
    /// Why the last attempt failed.
    pub reason: FailureReason,
    /// The output of the last attempt, if it started.
    pub log: Option<PathBuf>,
}

impl Slurm {
    /// Hands each of `tasks` to a worker and waits, telling `progress` how many are done. A task is
    /// done when its worker has succeeded and `has_result` holds for its index. Returns the tasks
    /// that failed; their logs stay under `shared_directory`.
    ///
    /// SIGINT, SIGTERM, SIGQUIT and SIGHUP cancel the jobs, as does any error.
    pub fn run_tasks(
        &self,
        shared_directory: &Path,
        tasks: &[impl AsRef<[u8]>],
        progress: &dyn Fn(usize),
        has_result: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<TaskFailure>, SlurmError> {
        let mut directory = std::fs::create_dir_all(shared_directory)
            .and_then(|()| std::path::absolute(shared_directory))
            .and_then(|parent| tempfile::Builder::new().prefix("uttersim-").tempdir_in(parent))
            .map_err(|cause| FileError::Write { path: shared_directory.into(), cause })?;
        let signals = SignalGuard::install().map_err(SlurmError::Signals)?;
        let client = Client::new(self, directory.path(), &signals);
        client.write_tasks(tasks)?;

        let mut batch = Batch::new(self, &client, tasks.len());
        let result = batch.run(progress, has_result);
        let failures = match result {
            Ok(failures) => failures,
            Err(error) if !batch.may_have_jobs() => return Err(error),
            Err(error) => {
                let Err(cause) = client.cancel_jobs() else { return Err(error) };
                let stopped_by = match error {
                    SlurmError::Interrupted => "interrupted".into(),
                    other => other.to_string(),
                };
                return Err(SlurmError::NotCancelled {
                    stopped_by,
                    job_name: client.job_name.clone(),
                    cause,
                });
            }
        };
        directory.disable_cleanup(!failures.is_empty());
        Ok(failures)
    }
}
