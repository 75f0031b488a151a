//! Measures a scenario's designs.
//!
//! A `plan` gives each design the keys of its stages: a model, its `accuracy` on each set, and its
//! `cycles` on a sample of utterances. Designs with a key in common share that result. `schedule`
//! finds what the cache lacks and has a `worker` compute it, here or in a Slurm task. `assemble`
//! reads only cached results, so a report is the same bytes however they were computed. `verify`
//! then runs every test utterance for the designs that the report recommends.

mod accuracy;
mod assemble;
mod cycles;
mod data;
mod explore;
mod plan;
mod schedule;
mod search;
mod verify;
mod worker;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use files::FileError;

use self::assemble::Assembler;
use self::plan::{Candidate, Plan};
use self::schedule::{Results, Scheduler, Task};
use self::worker::Worker;
use crate::archive::DesignArchive;
use crate::cache::{Cache, Stage};
use crate::choice;
use crate::report::Report;
use crate::scenario::ScenarioFile;
use crate::slurm::{Slurm, SlurmError};

/// A stage's result, or the reason that this design will never have one. Both are cached.
type StageResult<T> = Result<T, String>;

/// Why a sweep gave no report.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SweepError {
    #[error("{0}")]
    Invalid(String),
    #[error("there is no corpus at {}; --data names the folder that holds the corpora", .0.display())]
    NoData(PathBuf),
    #[error(
        "a result is missing from the cache: it was cleared, or an input changed, during the sweep; run it again"
    )]
    MissingResult,
    #[error(
        "a recommended design could not be verified: {0}. The other results are cached; run the sweep again"
    )]
    Verification(String),
    #[error("{0}")]
    Task(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Corpus(#[from] corpus::dataset::CorpusError),
    #[error(transparent)]
    List(#[from] lexicon::list::ListError),
    #[error(transparent)]
    Lexicon(#[from] lexicon::dictionary::LexiconError),
    #[error(transparent)]
    Model(#[from] trainer::model::ModelError),
    #[error(transparent)]
    Training(#[from] trainer::training::TrainError),
    #[error("the firmware: {0}")]
    Firmware(#[from] sim::program::ProgramError),
    #[error(transparent)]
    Slurm(#[from] SlurmError),
}

/// Where stages run.
#[derive(Clone, Debug, Default)]
pub enum Executor {
    /// In this process, on all cores.
    #[default]
    Local,
    /// As job arrays. The worker must hand its argument to [`run_task`].
    Slurm(Slurm),
}

/// How far a stage has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Which.
    pub stage: Stage,
    /// Jobs finished.
    pub done: usize,
    /// Jobs in all.
    pub total: usize,
    /// What is going on, in a word or two.
    pub detail: &'static str,
}

/// Hears of progress, from any thread.
pub type Observer<'a> = &'a (dyn Fn(Progress) + Sync);

/// How many results a sweep did not find in its cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Computed {
    /// Trained.
    pub models: usize,
    /// One for each image and set.
    pub accuracy_runs: usize,
    /// One for each image and chip.
    pub chip_runs: usize,
    /// Chip runs over every test utterance.
    pub verification_runs: usize,
}

impl Computed {
    fn get_count_mut(&mut self, stage: Stage) -> &mut usize {
        match stage {
            Stage::Model => &mut self.models,
            Stage::Accuracy => &mut self.accuracy_runs,
            Stage::Verification => &mut self.verification_runs,
            _ => &mut self.chip_runs,
        }
    }
}

/// A scenario that is ready to run.
pub struct Sweep(Plan);

/// What a sweep produced.
pub struct SweepOutput {
    /// Every point, and the recommendation.
    pub report: Report,
    /// The points' designs, for `export-design`.
    pub designs: DesignArchive,
    /// The results that were not in the cache.
    pub computed: Computed,
}

impl Sweep {
    /// Checks the scenario, and opens and hashes its data.
    pub fn open(file: ScenarioFile, cache: Cache) -> Result<Self, SweepError> {
        Plan::open(file, cache).map(Self)
    }

    /// Measures what the cache lacks, and reports on every point.
    pub fn run(&self, executor: &Executor, observer: Observer) -> Result<SweepOutput, SweepError> {
        let (plan, corpora) = (&self.0, OnceLock::new());
        let worker = Worker::new(plan, &corpora, observer);
        let (results, computed) = Default::default();
        let mut scheduler = Scheduler { plan, executor, observer, worker, results, computed };
        let (candidates, search) = match plan.scenario.search {
            Some(settings) => explore::explore_space(&mut scheduler, settings)
                .map(|(candidates, summary)| (candidates, Some(summary)))?,
            None => {
                let candidates = plan.enumerate_candidates()?;
                scheduler.measure(&candidates)?;
                (candidates, None)
            }
        };
        let report = Assembler { plan, results: &scheduler.results }.build_report(&candidates)?;
        let mut report = Report { search, ..report };
        verify::recommend_verified(&mut scheduler, &candidates, &mut report)?;
        choice::mark_pareto_front(&mut report);
        let Scheduler { results, computed, .. } = &scheduler;
        Assembler { plan, results }.compare_points(&candidates, &mut report)?;
        let designs = archive_designs(plan, results, &candidates, &report)?;
        Ok(SweepOutput { report, designs, computed: *computed })
    }
}

fn archive_designs(
    plan: &Plan,
    results: &Results,
    candidates: &[Candidate],
    report: &Report,
) -> Result<DesignArchive, SweepError> {
    let mut archive = DesignArchive::new(plan.firmware_elf.as_deref());
    let (mut models, mut lists) = (HashMap::new(), HashMap::new());
    for (candidate, point) in candidates.iter().zip(&report.points) {
        let (Ok(job), None) = (&candidate.job, &point.error) else {
            archive.add_failed_point(point.error.clone().unwrap_or_default());
            continue;
        };
        if let Entry::Vacant(entry) = models.entry(job.model) {
            let bytes = worker::load_model_bytes(&plan.cache, job)?;
            entry.insert(archive.add_blob(bytes.map_err(|_| SweepError::MissingResult)?));
        }
        let images = job.test.iter().map(|(set, key)| {
            let list = *lists.entry(set.hash).or_insert_with(|| archive.add_list(&set.list));
            (set.get_name().into(), list, assemble::get_accuracy_run(results, *key).image_hash)
        });
        let images = images.collect();
        archive.add_point(&job.design, models[&job.model], images);
    }
    Ok(archive)
}

/// Runs one Slurm task, from the file that the sweep wrote for it.
pub fn run_task(path: &Path) -> Result<(), SweepError> {
    let task = serde_json::from_str(&files::read_document(path)?);
    let Task { file, cache, stage, points } =
        task.map_err(|error| FileError::of(path, format!("not a task: {error}")))?;
    if Cache::open(cache.folder())? != cache {
        return Err(SweepError::Invalid(
            "this is not the build of uttersim that started the sweep".into(),
        ));
    }
    let (plan, corpora) = (Plan::open(file, cache)?, OnceLock::new());
    let candidates: Vec<_> =
        points.into_iter().map(|address| plan.build_candidate(address)).collect();
    let jobs: Vec<_> = candidates.iter().flat_map(|candidate| &candidate.job).collect();
    match Worker::new(&plan, &corpora, &|_| ()).run_stage(stage, &jobs)?.pop() {
        Some((_, message)) => Err(SweepError::Task(message)),
        None => Ok(()),
    }
}
