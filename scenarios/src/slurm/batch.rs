//! The state of each task of a batch, advanced by polling the queue.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::client::{Client, CommandError, ErrorKind, JobId, Queue};
use super::outcome::{FailureReason, get_outcome, is_active};
use super::throttle::{ArrayLimits, Backoff};
use super::{Notice, Slurm, SlurmError, TaskFailure};

/// How long the controller may be unreachable, as during a restart.
const OUTAGE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long one job may be refused while the user has none queued. The limit is then zero, as for
/// an account that may not be used.
const EMPTY_QUEUE_TIMEOUT: Duration = Duration::from_secs(10);
/// Waits shorter than this are routine, and are not reported.
const NOTICE_DELAY: Duration = Duration::from_secs(5);
/// The pause after a worker's error: its node may not have seen its inputs yet, nor this one its log.
const RETRY_DELAY: Duration = Duration::from_secs(5);
/// The polling interval is a tenth of the batch's age, within these bounds.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(200);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(5);

enum State {
    Unsubmitted,
    Submitted {
        job: JobId,
        /// When the job was first seen to have ended.
        ended_at: Option<Instant>,
    },
    Done,
    Failed(TaskFailure),
}

struct Task {
    state: State,
    attempts: u32,
}

pub(super) struct Batch<'a> {
    settings: &'a Slurm,
    client: &'a Client<'a>,
    tasks: Vec<Task>,
    started_at: Instant,
    known_arrays: HashSet<u64>,
    /// The tasks of an `sbatch` that got no answer, and may have been queued all the same.
    unconfirmed: Option<Vec<usize>>,
    /// Whether any `sbatch` got no answer, so that there may be jobs with unknown IDs.
    had_unconfirmed: bool,
    limits: ArrayLimits,
    sbatch_backoff: Backoff,
    limit_backoff: Backoff,
    empty_queue_since: Option<Instant>,
    squeue_backoff: Backoff,
    sent_notices: HashSet<String>,
}

impl<'a> Batch<'a> {
    pub fn new(settings: &'a Slurm, client: &'a Client<'a>, task_count: usize) -> Self {
        Self {
            settings,
            client,
            tasks: (0..task_count)
                .map(|_| Task { state: State::Unsubmitted, attempts: 0 })
                .collect(),
            started_at: Instant::now(),
            known_arrays: HashSet::new(),
            unconfirmed: None,
            had_unconfirmed: false,
            limits: ArrayLimits::default(),
            sbatch_backoff: Backoff::default(),
            limit_backoff: Backoff::default(),
            empty_queue_since: None,
            squeue_backoff: Backoff::default(),
            sent_notices: HashSet::new(),
        }
    }

    pub fn may_have_jobs(&self) -> bool {
        self.had_unconfirmed || !self.known_arrays.is_empty()
    }

    /// Runs until every task is done or has failed for good.
    pub fn run(
        &mut self,
        progress: &dyn Fn(usize),
        has_result: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<TaskFailure>, SlurmError> {
        self.submit_tasks()?;
        while self.count_tasks(|state| matches!(state, State::Done | State::Failed(_)))
            < self.tasks.len()
        {
            self.wait_for_next_poll()?;
            let Some(queue) = self.poll_queue()? else { continue };
            self.adopt_unconfirmed(&queue);
            for task in 0..self.tasks.len() {
                self.update_task(task, &queue, has_result);
            }
            progress(self.count_tasks(|state| matches!(state, State::Done)));
            self.submit_tasks()?;
        }
        // An unanswered `sbatch` may have been queued after its tasks were submitted again. Such
        // duplicates write the same bytes, so the results stand even if this fails.
        if self.had_unconfirmed {
            let _ = self.client.cancel_jobs();
        }
        let into_failure = |task: Task| match task.state {
            State::Failed(failure) => Some(failure),
            _ => None,
        };
        Ok(self.tasks.drain(..).filter_map(into_failure).collect())
    }

    fn count_tasks(&self, predicate: impl Fn(&State) -> bool) -> usize {
        self.tasks.iter().filter(|task| predicate(&task.state)).count()
    }

    /// Sends each distinct notice once.
    fn notify(&mut self, notice: &Notice) {
        if self.sent_notices.insert(notice.to_string()) {
            (self.settings.notify)(notice);
        }
    }

    fn check_signals(&self) -> Result<(), SlurmError> {
        if self.client.signals.is_interrupted() { Err(SlurmError::Interrupted) } else { Ok(()) }
    }

    fn wait_for_next_poll(&self) -> Result<(), SlurmError> {
        let interval = (self.started_at.elapsed() / 10).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL);
        let deadline = Instant::now() + interval;
        while Instant::now() < deadline || !self.squeue_backoff.is_ready() {
            self.check_signals()?;
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// `None` if `squeue` failed and should be tried again.
    fn poll_queue(&mut self) -> Result<Option<Queue>, SlurmError> {
        let result = self.client.list_jobs();
        self.check_signals()?;
        match result {
            Ok(queue) => {
                self.squeue_backoff.reset();
                Ok(Some(queue))
            }
            Err(error) => {
                let outage = self.squeue_backoff.record_failure();
                if error.kind == ErrorKind::Spawn || outage > OUTAGE_TIMEOUT {
                    return Err(error.into());
                }
                self.notify(&Notice::CommandFailed(&error));
                Ok(None)
            }
        }
    }

    /// Submits arrays until no task is left or the cluster refuses.
    fn submit_tasks(&mut self) -> Result<(), SlurmError> {
        while self.sbatch_backoff.is_ready() && self.limit_backoff.is_ready() {
            self.check_signals()?;
            let is_unsubmitted =
                |&task: &usize| matches!(self.tasks[task].state, State::Unsubmitted);
            // An unconfirmed array is repeated as it was, so that either copy can be adopted.
            let tasks = self.unconfirmed.take().unwrap_or_else(|| {
                self.limits.select_tasks((0..self.tasks.len()).filter(is_unsubmitted))
            });
            if tasks.is_empty() {
                break;
            }
            match self.client.submit_array(&tasks) {
                Ok(array) => self.record_submission(array, &tasks),
                Err(error) => self.handle_submit_error(error, tasks)?,
            }
        }
        Ok(())
    }

    fn record_submission(&mut self, array: u64, tasks: &[usize]) {
        for &task in tasks {
            let job = JobId { array, index: task - tasks[0] };
            self.tasks[task].state = State::Submitted { job, ended_at: None };
            self.tasks[task].attempts += 1;
        }
        self.known_arrays.insert(array);
        self.limits.record_accepted();
        self.sbatch_backoff.reset();
        self.limit_backoff.reset();
        self.empty_queue_since = None;
    }

    fn handle_submit_error(
        &mut self,
        error: CommandError,
        tasks: Vec<usize>,
    ) -> Result<(), SlurmError> {
        match error.kind {
            ErrorKind::Communication => {
                (self.unconfirmed, self.had_unconfirmed) = (Some(tasks), true);
                self.check_signals()?;
                if self.sbatch_backoff.record_failure() > OUTAGE_TIMEOUT {
                    return Err(error.into());
                }
                self.notify(&Notice::CommandFailed(&error));
            }
            ErrorKind::ArraySize if tasks.len() > 1 => self.limits.halve_span(&tasks),
            ErrorKind::UserLimit | ErrorKind::SharedLimit if tasks.len() > 1 => {
                self.limits.halve_length(&tasks);
            }
            ErrorKind::UserLimit | ErrorKind::SharedLimit => {
                if error.kind == ErrorKind::SharedLimit
                    || self.client.has_user_jobs().unwrap_or(true)
                {
                    self.empty_queue_since = None;
                    self.notify(&Notice::SubmitLimit(&error));
                } else if self.empty_queue_since.get_or_insert_with(Instant::now).elapsed()
                    > EMPTY_QUEUE_TIMEOUT
                {
                    return Err(error.into());
                }
                self.sbatch_backoff.reset();
                self.limit_backoff.record_failure();
            }
            ErrorKind::ArraySize | ErrorKind::Refused | ErrorKind::Spawn => {
                return Err(error.into());
            }
        }
        Ok(())
    }

    /// An array with the batch's name and an unknown ID is the one whose `sbatch` got no answer.
    fn adopt_unconfirmed(&mut self, queue: &Queue) {
        let arrays = queue.list_arrays();
        if let Some(&array) = arrays.difference(&self.known_arrays).max()
            && let Some(tasks) = self.unconfirmed.take()
        {
            self.record_submission(array, &tasks);
        }
        self.known_arrays.extend(arrays);
    }

    fn update_task(&mut self, task: usize, queue: &Queue, has_result: &dyn Fn(usize) -> bool) {
        let State::Submitted { job, ref mut ended_at } = self.tasks[task].state else { return };
        let status = queue.get_status(job);
        if let Some(status) = status.filter(|status| is_active(status)) {
            *ended_at = None;
            let is_reported = match &*status.reason {
                "None" | "" => false,
                "Resources" | "Priority" => self.started_at.elapsed() > NOTICE_DELAY,
                _ => true,
            };
            if status.state == "PENDING" && is_reported {
                self.notify(&Notice::Pending(&status.reason));
            }
            return;
        }
        if ended_at.is_none() {
            // There is room under a submit limit again.
            self.limit_backoff.reset();
        }
        let waited = ended_at.get_or_insert_with(Instant::now).elapsed();
        let latency_wait = self.settings.latency_wait;
        let log_path = self.client.get_log_path(job);
        let log = std::fs::read(&log_path).ok();
        let reason =
            match get_outcome(status, &String::from_utf8_lossy(log.as_deref().unwrap_or_default()))
            {
                Ok(()) if has_result(task) => {
                    self.tasks[task].state = State::Done;
                    return;
                }
                Ok(()) | Err(FailureReason::Lost) if waited < latency_wait => {
                    if waited > NOTICE_DELAY {
                        self.notify(&Notice::AwaitingResults(latency_wait));
                    }
                    return;
                }
                Err(FailureReason::Exit { .. } | FailureReason::Other { .. })
                    if waited < RETRY_DELAY.min(latency_wait) =>
                {
                    return;
                }
                Ok(()) => FailureReason::ResultsMissing(latency_wait),
                Err(reason) => reason,
            };
        let attempts = self.tasks[task].attempts;
        // Running a task again does not make the file system show its results.
        if attempts > self.settings.retries || matches!(reason, FailureReason::ResultsMissing(_)) {
            // A job that ran has a log, even if it is not visible yet.
            let has_run = !matches!(reason, FailureReason::Cancelled | FailureReason::Lost);
            let log = (has_run || log.is_some()).then_some(log_path);
            self.tasks[task].state = State::Failed(TaskFailure { task, attempts, reason, log });
        } else {
            self.notify(&Notice::Retrying(&reason));
            self.tasks[task].state = State::Unsubmitted;
        }
    }
}
