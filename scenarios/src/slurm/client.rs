//! `sbatch`, `squeue` and `scancel`, for the jobs of one batch of tasks.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use files::FileError;

use super::Slurm;
use super::signals::SignalGuard;

const SCRIPT: &str = include_str!("task.sh");
const SCRIPT_NAME: &str = "task.sh";

/// `sbatch` itself retries for two minutes when the controller's queue is full.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(300);
const CANCEL_ATTEMPTS: u32 = 4;

/// A Slurm command that failed.
#[derive(Debug, thiserror::Error)]
#[error("Slurm's {program} failed: {message}")]
pub struct CommandError {
    program: String,
    pub(super) kind: ErrorKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ErrorKind {
    /// The program cannot be started.
    Spawn,
    /// No answer from the controller, which may have carried out the request all the same.
    Communication,
    /// The array exceeds `MaxArraySize` or `max_array_tasks`.
    ArraySize,
    /// The user has reached `MaxSubmitJobs`.
    UserLimit,
    /// Other users' jobs count too: `GrpSubmitJobs`, `MaxSubmitJobsPerAccount` or `MaxJobCount`.
    SharedLimit,
    Refused,
}

impl ErrorKind {
    /// Slurm's commands exit with status 1 on any error, so only the message tells them apart.
    fn classify(message: &str) -> Self {
        let message = message.to_lowercase();
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if has_any(&["invalid job array"]) {
            Self::ArraySize
        } else if has_any(&["grpsubmit", "submitjobsperaccount", "temporarily", "queue full"]) {
            Self::SharedLimit
        } else if has_any(&["maxsubmit"]) {
            Self::UserLimit
        } else if has_any(&["job submit limit"]) {
            // This text follows the name of any limit, but some releases leave the name out.
            let names_limit = has_any(&["qosm", "qosgrp", "assocm", "assocgrp"]);
            if names_limit { Self::Refused } else { Self::UserLimit }
        } else if has_any(&[
            "timed out",
            "unable to contact",
            "zero bytes",
            "standby mode",
            "communication",
            "connection re",
        ]) {
            Self::Communication
        } else {
            Self::Refused
        }
    }
}

/// One element of a job array.
#[derive(Clone, Copy, Debug)]
pub(super) struct JobId {
    pub array: u64,
    pub index: usize,
}

/// A job as `squeue` lists it.
#[derive(Debug, PartialEq)]
pub(super) struct JobStatus {
    pub state: String,
    pub reason: String,
}

/// The jobs that `squeue` lists, by array and index. The index is `None` for the one record that
/// remains of all the elements that were cancelled while pending.
pub(super) struct Queue(HashMap<(u64, Option<usize>), JobStatus>);

impl Queue {
    /// Parses lines of `ARRAY|INDEX|STATE|REASON`.
    fn parse(listing: &str) -> Self {
        let parse_line = |line: &str| {
            let fields: Vec<&str> = line.splitn(4, '|').map(str::trim).collect();
            let &[array, index, state, reason] = &fields[..] else { return None };
            let status = JobStatus { state: state.into(), reason: reason.into() };
            Some(((array.parse().ok()?, index.parse().ok()), status))
        };
        Self(listing.lines().filter_map(parse_line).collect())
    }

    pub fn get_status(&self, job: JobId) -> Option<&JobStatus> {
        self.0.get(&(job.array, Some(job.index))).or_else(|| self.0.get(&(job.array, None)))
    }

    pub fn list_arrays(&self) -> HashSet<u64> {
        self.0.keys().map(|&(array, _)| array).collect()
    }
}

pub(super) struct Client<'a> {
    settings: &'a Slurm,
    directory: &'a Path,
    pub signals: &'a SignalGuard,
    /// The name of `directory`, which is random, and of all the batch's jobs.
    pub job_name: String,
}

impl<'a> Client<'a> {
    pub fn new(settings: &'a Slurm, directory: &'a Path, signals: &'a SignalGuard) -> Self {
        let job_name = directory.file_name().unwrap_or_default().to_string_lossy().into();
        Self { settings, directory, signals, job_name }
    }

    pub fn write_tasks(&self, tasks: &[impl AsRef<[u8]>]) -> Result<(), FileError> {
        for (task, contents) in tasks.iter().enumerate() {
            files::write_atomic(self.directory.join(format!("{task}.task")), contents)?;
        }
        files::write_atomic(self.directory.join(SCRIPT_NAME), SCRIPT)
    }

    pub fn get_log_path(&self, job: JobId) -> PathBuf {
        self.directory.join(format!("{}_{}.log", job.array, job.index))
    }

    /// Submits `tasks`, which ascend, as one array in which task `t` has index `t - tasks[0]`.
    /// Returns the array's job ID.
    pub fn submit_array(&self, tasks: &[usize]) -> Result<u64, CommandError> {
        let indices: Vec<String> = tasks.iter().map(|task| (task - tasks[0]).to_string()).collect();
        // Slurm writes why it ended a job into the job's output. A backslash in the pattern would
        // turn off its replacements; the script writes the rest of the log either way.
        let output = match self.directory.to_str().filter(|path| !path.contains('\\')) {
            Some(path) => format!("{}/%A_%a.log", path.replace('%', "%%")),
            None => "/dev/null".into(),
        };
        let mut sbatch = build_command("sbatch");
        sbatch.args(&self.settings.sbatch_options);
        sbatch.args(["--parsable", "--no-requeue", "--export=ALL", "--open-mode=append"]);
        sbatch.arg(format!("--output={output}"));
        sbatch.args(["--job-name", &self.job_name, "--array", &indices.join(",")]);
        sbatch.arg(self.directory.join(SCRIPT_NAME)).arg(self.directory).arg(tasks[0].to_string());
        sbatch.arg(self.settings.latency_wait.as_secs().to_string()).args(&self.settings.worker);
        let stdout = run_command(&mut sbatch, &|| self.signals.is_interrupted())?;
        // `ID` or `ID;CLUSTER`, among whatever a site's wrapper prints.
        let parse_id = |line: &str| {
            line.trim().trim_start_matches("Submitted batch job ").split(';').next()?.parse().ok()
        };
        stdout.lines().rev().find_map(parse_id).ok_or_else(|| CommandError {
            program: "sbatch".into(),
            kind: ErrorKind::Refused,
            message: format!("it printed no job ID: {}", stdout.trim()),
        })
    }

    /// The batch's jobs, those that have ended included, until the controller purges them.
    pub fn list_jobs(&self) -> Result<Queue, CommandError> {
        let options = ["--array", "--states=all", "--format=%F|%K|%T|%r", "--name", &self.job_name];
        Ok(Queue::parse(&self.run_squeue(&options)?))
    }

    /// Whether the user has any job, of this batch or not, that counts against a limit.
    pub fn has_user_jobs(&self) -> Result<bool, CommandError> {
        Ok(!self.run_squeue(&["--format=%i"])?.trim().is_empty())
    }

    fn run_squeue(&self, options: &[&str]) -> Result<String, CommandError> {
        let mut squeue = build_command("squeue");
        // Without `--all`, only administrators see the jobs of a hidden partition.
        squeue.args(["--all", "--me", "--noheader"]).args(options);
        run_command(&mut squeue, &|| self.signals.is_interrupted())
    }

    pub fn cancel_jobs(&self) -> Result<(), CommandError> {
        let mut attempts = 1;
        loop {
            match run_command(build_command("scancel").args(["--name", &self.job_name]), &|| false)
            {
                Err(error) if error.kind != ErrorKind::Spawn && attempts < CANCEL_ATTEMPTS => {
                    std::thread::sleep(Duration::from_secs(attempts.into()));
                    attempts += 1;
                }
                result => return result.map(drop),
            }
        }
    }
}

/// `program` without the user's variables that would filter its jobs, change its output or make it
/// block. `SBATCH_ACCOUNT` and other defaults for resources still apply.
fn build_command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, value) in std::env::vars_os() {
        match &*name.to_string_lossy() {
            "SBATCH_WAIT" | "SBATCH_ERROR" => command.env_remove(&name),
            // Jobs must be listed and cancelled on the cluster that they were submitted to.
            "SBATCH_CLUSTERS" => command.env("SLURM_CLUSTERS", value),
            text if text.starts_with("SQUEUE_") || text.starts_with("SCANCEL_") => {
                command.env_remove(&name)
            }
            _ => continue,
        };
    }
    // A second Ctrl-C must not kill `scancel`.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

/// Returns the command's standard output. It is killed on timeout, or once `should_abort` holds.
fn run_command(
    command: &mut Command,
    should_abort: &dyn Fn() -> bool,
) -> Result<String, CommandError> {
    let (kind, message) = match capture_output(command, should_abort) {
        Ok(Ok(stdout)) => return Ok(stdout),
        Ok(Err(stderr)) => {
            let prefix = format!("{}: error: ", command.get_program().display());
            let mut lines: Vec<&str> =
                files::lines(&stderr).map(|(_, line)| line.trim_start_matches(&prefix)).collect();
            lines.dedup();
            (ErrorKind::classify(&stderr), lines.join("; "))
        }
        Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
            (ErrorKind::Communication, cause.to_string())
        }
        Err(cause) => (ErrorKind::Spawn, format!("cannot run it: {cause}")),
    };
    Err(CommandError { program: command.get_program().display().to_string(), kind, message })
}

/// Standard output if the command succeeds, and standard error if it fails.
fn capture_output(
    command: &mut Command,
    should_abort: &dyn Fn() -> bool,
) -> io::Result<Result<String, String>> {
    // Unlike pipes, files need no reader while the command runs.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let (mut child, start) = (command.spawn()?, Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if should_abort() || start.elapsed() > COMMAND_TIMEOUT {
            child.kill()?;
            child.wait()?;
            return Err(io::ErrorKind::TimedOut.into());
        }
        std::thread::sleep(Duration::from_millis(10));
    };
    let (mut file, mut bytes) = (if status.success() { stdout } else { stderr }, Vec::new());
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    Ok(if status.success() { Ok(text) } else { Err(text) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_classified_by_slurms_messages() {
        let policy =
            "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
        for (message, expected) in [
            ("Socket timed out on send/recv operation".into(), ErrorKind::Communication),
            (
                "Unable to contact slurm controller (connect failure)".into(),
                ErrorKind::Communication,
            ),
            ("Invalid job array specification".into(), ErrorKind::ArraySize),
            (format!("QOSMaxSubmitJobPerUserLimit\n{policy}"), ErrorKind::UserLimit),
            (format!("AssocMaxSubmitJobLimit\n{policy}"), ErrorKind::UserLimit),
            (policy.into(), ErrorKind::UserLimit),
            (format!("AssocGrpSubmitJobsLimit\n{policy}"), ErrorKind::SharedLimit),
            ("Resource temporarily unavailable".into(), ErrorKind::SharedLimit),
            (format!("QOSMaxWallDurationPerJobLimit\n{policy}"), ErrorKind::Refused),
            ("Invalid partition name specified".into(), ErrorKind::Refused),
        ] {
            assert_eq!(ErrorKind::classify(&message), expected, "{message}");
        }
    }

    #[test]
    fn a_listing_gives_each_element() {
        let queue =
            Queue::parse("CLUSTER: a\n7|0|FAILED|None\n7|N/A|CANCELLED|None\n8|1|PENDING|a|b\n");
        let get_status = |array, index| queue.get_status(JobId { array, index });
        assert_eq!(get_status(7, 0).unwrap().state, "FAILED");
        assert_eq!(get_status(7, 5).unwrap().state, "CANCELLED");
        assert_eq!(get_status(8, 1).unwrap().reason, "a|b");
        assert_eq!(get_status(8, 0), None);
    }
}
