//! Finds the results that the cache lacks, and has an executor compute them, stage by stage.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::accuracy::AccuracyRun;
use super::cycles::ChipRun;
use super::plan::{Address, Candidate, Job, Plan};
use super::worker::{self, Failures, Worker};
use super::{Computed, Executor, Observer, Progress, StageResult, SweepError};
use crate::cache::{Cache, Key, Stage};
use crate::scenario::ScenarioFile;
use crate::slurm::Slurm;

/// The input of one Slurm task.
#[derive(Serialize, Deserialize)]
pub(super) struct Task {
    pub file: ScenarioFile,
    pub cache: Cache,
    pub stage: Stage,
    pub points: Vec<Address>,
}

/// The results from which points are assembled.
#[derive(Default)]
pub(super) struct Results {
    pub accuracy_runs: HashMap<Key, StageResult<AccuracyRun>>,
    /// Of the cycles and verification stages.
    pub chip_runs: HashMap<Key, StageResult<ChipRun>>,
    /// The reason for each result that this sweep failed to produce.
    failures: HashMap<Key, String>,
}

impl Results {
    /// The reason why a result of one of `stages` is missing for `job`.
    pub fn find_failure(&self, job: &Job, stages: &[Stage]) -> Option<&String> {
        stages
            .iter()
            .flat_map(|&stage| job.list_keys(stage))
            .find_map(|key| self.failures.get(&key))
    }
}

/// The stages that every point runs, in order.
pub(super) const SAMPLING_STAGES: [Stage; 3] = [Stage::Model, Stage::Accuracy, Stage::Cycles];

pub(super) struct Scheduler<'a> {
    pub plan: &'a Plan,
    pub executor: &'a Executor,
    pub observer: Observer<'a>,
    pub worker: Worker<'a>,
    pub results: Results,
    pub computed: Computed,
}

type AddressedJob<'a> = (&'a Address, &'a Job);

fn list_jobs<'a>(candidates: impl IntoIterator<Item = &'a Candidate>) -> Vec<AddressedJob<'a>> {
    candidates.into_iter().filter_map(|it| Some((&it.address, it.job.as_ref().ok()?))).collect()
}

impl Scheduler<'_> {
    /// Afterwards [`Self::results`] holds a result or a failure for each possible candidate.
    pub fn measure(&mut self, candidates: &[Candidate]) -> Result<(), SweepError> {
        let mut jobs = list_jobs(candidates);
        for stage in SAMPLING_STAGES {
            self.run_stage(stage, &jobs)?;
            jobs.retain(|(_, job)| self.results.find_failure(job, &[stage]).is_none());
        }
        Ok(())
    }

    /// Runs every test utterance for `candidates`, which are measured. A failure is fatal, since
    /// skipping the point would make the recommendation depend on it.
    pub fn verify(&mut self, candidates: &[&Candidate]) -> Result<(), SweepError> {
        let jobs = list_jobs(candidates.iter().copied());
        self.run_stage(Stage::Verification, &jobs)?;
        match jobs
            .iter()
            .find_map(|(_, job)| self.results.find_failure(job, &[Stage::Verification]))
        {
            Some(message) => Err(SweepError::Verification(message.clone())),
            None => Ok(()),
        }
    }

    fn run_stage(&mut self, stage: Stage, jobs: &[AddressedJob]) -> Result<(), SweepError> {
        let keys = jobs.iter().flat_map(|(_, job)| job.list_keys(stage)).collect();
        let missing = self.load_results(stage, keys);
        if missing.is_empty() {
            return Ok(());
        }
        *self.computed.get_count_mut(stage) += missing.len();
        let is_incomplete =
            |(_, job): &AddressedJob| job.list_keys(stage).iter().any(|key| missing.contains(key));
        let jobs: Vec<AddressedJob> = jobs.iter().copied().filter(is_incomplete).collect();
        let failures = match self.executor {
            Executor::Local => {
                self.worker.run_stage(stage, &Vec::from_iter(jobs.iter().map(|(_, job)| *job)))?
            }
            Executor::Slurm(slurm) => self.submit_tasks(slurm, stage, &jobs)?,
        };
        // A failed task may have stored some of its results.
        let mut missing = self.load_results(stage, missing);
        self.results.failures.extend(failures.into_iter().filter(|(key, _)| missing.remove(key)));
        if missing.is_empty() { Ok(()) } else { Err(SweepError::MissingResult) }
    }

    /// Reads `keys` from the cache, and returns those that have neither a result nor a failure.
    fn load_results(&mut self, stage: Stage, mut keys: BTreeSet<Key>) -> BTreeSet<Key> {
        fn load_into<T: DeserializeOwned + Send + Sync>(
            results: &mut HashMap<Key, T>,
            keys: &mut BTreeSet<Key>,
            read: impl Fn(Key) -> Option<T> + Sync,
        ) {
            let unread = keys.par_iter().filter(|key| !results.contains_key(key));
            let loaded: Vec<_> = unread.filter_map(|&key| Some((key, read(key)?))).collect();
            results.extend(loaded);
            keys.retain(|key| !results.contains_key(key));
        }
        let (Results { accuracy_runs, chip_runs, failures }, cache) =
            (&mut self.results, &self.plan.cache);
        keys.retain(|key| !failures.contains_key(key));
        match stage {
            Stage::Model => keys.retain(|&key| !cache.has(stage, key)),
            Stage::Accuracy => load_into(accuracy_runs, &mut keys, |key| cache.get(stage, key)),
            _ => load_into(chip_runs, &mut keys, |key| cache.get(stage, key)),
        }
        keys
    }

    /// Runs `stage` as one task per front end, image or, for verification, chip.
    fn submit_tasks(
        &self,
        slurm: &Slurm,
        stage: Stage,
        jobs: &[AddressedJob],
    ) -> Result<Failures, SweepError> {
        let mut groups: BTreeMap<Key, Vec<AddressedJob>> = BTreeMap::new();
        for &(address, job) in jobs {
            let group = match stage {
                Stage::Model => worker::compute_analysis_key(&job.design.recipe),
                Stage::Verification => job.simulation,
                _ => job.test[0].1,
            };
            groups.entry(group).or_default().push((address, job));
        }
        let groups: Vec<Vec<AddressedJob>> = groups.into_values().collect();
        let Plan { file, cache, .. } = self.plan;
        let serialize_task = |group: &Vec<AddressedJob>| {
            let points = group.iter().map(|(address, _)| (*address).clone()).collect();
            serde_json::to_string(&Task { file: file.clone(), cache: cache.clone(), stage, points })
        };
        let tasks: Result<Vec<String>, _> = groups.iter().map(serialize_task).collect();
        let tasks = tasks.map_err(|error| {
            SweepError::Invalid(format!("cannot serialize the scenario for Slurm: {error}"))
        })?;
        let observer = self.observer;
        let report_progress =
            |done| observer(Progress { stage, done, total: tasks.len(), detail: "Slurm tasks" });
        report_progress(0);
        let list_keys = |task: usize| groups[task].iter().flat_map(|(_, job)| job.list_keys(stage));
        let is_stored = |task: usize| list_keys(task).all(|key| cache.has(stage, key));
        let failures =
            slurm.run_tasks(&cache.folder().join("slurm"), &tasks, &report_progress, &is_stored)?;
        Ok(failures
            .iter()
            .flat_map(|it| list_keys(it.task).map(|key| (key, it.to_string())))
            .collect())
    }
}
