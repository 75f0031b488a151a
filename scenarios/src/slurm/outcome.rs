//! How a job ended, from its state in `squeue` and from its log.
//!
//! The log matters because the controller purges a job `MinJobAge` after its end, and because a
//! job killed for its memory is often only `FAILED` or `CANCELLED`.

use std::time::Duration;

use super::client::JobStatus;

/// Why one attempt at a task failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum FailureReason {
    #[error("it reached its time limit (TIMEOUT); raise --time")]
    Timeout,
    #[error("it ran out of memory (OUT_OF_MEMORY); raise --mem")]
    OutOfMemory,
    #[error(
        "it was preempted (PREEMPTED); raise --retries, or choose another --partition or --qos"
    )]
    Preempted,
    #[error("its node failed (NODE_FAIL)")]
    NodeFailure,
    #[error("it was cancelled (CANCELLED)")]
    Cancelled,
    #[error("exit status {status}{}", message.as_ref().map(|text| format!(" ({text})")).unwrap_or_default())]
    Exit { status: u8, message: Option<String> },
    #[error("Slurm reports {state}, with reason {reason}")]
    Other { state: String, reason: String },
    #[error("it left the queue with no state or exit status")]
    Lost,
    #[error(
        "it completed, but its results did not appear within {} s; check that the nodes share \
         the output directory, or raise --latency-wait",
        .0.as_secs()
    )]
    ResultsMissing(Duration),
}

const FINAL_STATES: [&str; 10] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "REVOKED",
    "TIMEOUT",
];

/// What `task.sh` prints when the worker has ended.
const EXIT_PREFIX: &str = "task exit status ";

/// Whether the job is still queued, running, suspended or completing.
pub(super) fn is_active(status: &JobStatus) -> bool {
    !FINAL_STATES.contains(&&*status.state)
}

/// The outcome of a job that is not active. `status` is `None` if the job has been purged.
pub(super) fn get_outcome(status: Option<&JobStatus>, log: &str) -> Result<(), FailureReason> {
    let state = status.map_or("", |status| &status.state);
    let exit = log
        .rsplit_once(EXIT_PREFIX)
        .and_then(|(output, rest)| Some((output, rest.lines().next()?.parse::<u8>().ok()?)));
    if state == "COMPLETED" || matches!(exit, Some((_, 0))) {
        return Ok(());
    }
    let is_shown = |expected: &str, phrases: &[&str]| {
        state == expected || phrases.iter().any(|phrase| log.contains(phrase))
    };
    Err(if is_shown("TIMEOUT", &["DUE TO TIME LIMIT"]) {
        FailureReason::Timeout
    } else if is_shown("PREEMPTED", &["DUE TO PREEMPTION"]) {
        FailureReason::Preempted
    } else if is_shown("NODE_FAIL", &["DUE TO NODE FAILURE"]) {
        FailureReason::NodeFailure
    } else if is_shown(
        "OUT_OF_MEMORY",
        &["oom-kill", "oom_kill", "memory limit", "memory allocation of"],
    ) {
        FailureReason::OutOfMemory
    } else if is_shown("CANCELLED", &["CANCELLED AT"]) {
        FailureReason::Cancelled
    } else if let Some((output, status)) = exit {
        // A panic's message is followed by a note on backtraces.
        let message = files::lines(output).filter(|(_, line)| !line.starts_with("note: ")).last();
        FailureReason::Exit { status, message: message.map(|(_, line)| line.into()) }
    } else if let Some(JobStatus { state, reason }) = status {
        FailureReason::Other { state: state.clone(), reason: reason.clone() }
    } else {
        FailureReason::Lost
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_state_or_the_log_gives_the_reason() {
        let exit = FailureReason::Exit { status: 2, message: Some("error: disk full".into()) };
        let other = FailureReason::Other { state: "BOOT_FAIL".into(), reason: "None".into() };
        for (state, log, expected) in [
            (Some("COMPLETED"), "", Ok(())),
            (None, "task exit status 0\n", Ok(())),
            (Some("TIMEOUT"), "", Err(FailureReason::Timeout)),
            (
                None,
                "*** JOB 3 ON a CANCELLED AT 12:00 DUE TO TIME LIMIT ***",
                Err(FailureReason::Timeout),
            ),
            (Some("PREEMPTED"), "task exit status 143\n", Err(FailureReason::Preempted)),
            (
                Some("FAILED"),
                "task exit status 137\nDetected 1 oom_kill event",
                Err(FailureReason::OutOfMemory),
            ),
            (Some("CANCELLED"), "Exceeded job memory limit", Err(FailureReason::OutOfMemory)),
            (Some("CANCELLED"), "", Err(FailureReason::Cancelled)),
            (Some("FAILED"), "warning: a\nerror: disk full\ntask exit status 2\n", Err(exit)),
            (Some("BOOT_FAIL"), "", Err(other)),
            (None, "", Err(FailureReason::Lost)),
        ] {
            let status =
                state.map(|state| JobStatus { state: state.into(), reason: "None".into() });
            assert_eq!(get_outcome(status.as_ref(), log), expected, "{state:?} {log}");
        }
    }
}
