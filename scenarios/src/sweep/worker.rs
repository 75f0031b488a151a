//! Runs one stage for some designs in this process, and stores the results in the cache.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use corpus::dataset::Corpus;
use corpus::noise::add_noise;
use rayon::prelude::*;
use trainer::features::FeatureSpec;
use trainer::model::Model;
use trainer::recipe::Recipe;
use trainer::training::{TrainError, Trainer};

use super::accuracy::{AccuracyRun, Evaluation};
use super::cycles::ChipEvaluator;
use super::data::EvaluationSet;
use super::plan::{Job, Plan};
use super::{Observer, Progress, StageResult, SweepError};
use crate::cache::{Cache, Key, Stage};

/// The first byte of a cached model, and of a cached training error.
const MODEL_TAG: u8 = 0;
const ERROR_TAG: u8 = 1;

/// The keys of results that were not produced, each with the reason. These are never cached, since
/// another attempt may succeed.
pub(super) type Failures = Vec<(Key, String)>;

pub(super) struct Worker<'a> {
    plan: &'a Plan,
    observer: Observer<'a>,
    corpora: &'a OnceLock<Vec<Corpus>>,
    /// Retained between calls, since it memoizes features and alignments.
    trainer: Option<Trainer<'a>>,
    /// By [`compute_model_key`].
    models: HashMap<Key, StageResult<Model>>,
    /// By [`compute_audio_key`].
    audio: HashMap<Key, Vec<Vec<i16>>>,
}

/// One trained model serves every tonal variant, which differ in their recipe only.
fn compute_model_key(job: &Job) -> Key {
    Key::of(&(job.model, job.design.recipe.tones))
}

fn compute_audio_key(job: &Job, set: &EvaluationSet) -> Key {
    Key::of(&(set.corpus.hash, job.design.recipe.features.sample_rate, job.design.noise))
}

/// Equal for recipes that share the feature extraction of the training speech.
pub(super) fn compute_analysis_key(recipe: &Recipe) -> Key {
    Key::of(&(FeatureSpec { cepstra: 0, ..recipe.features.analysis() }, recipe.perturbation))
}

/// The model file of `job`, or the error that its training ended with.
pub(super) fn load_model_bytes(
    cache: &Cache,
    job: &Job,
) -> Result<StageResult<Vec<u8>>, SweepError> {
    if let Some(pretrained) = &job.design.pretrained {
        return Ok(Ok(pretrained.bytes.clone()));
    }
    match cache.bytes(Stage::Model, job.model).as_deref() {
        Some([MODEL_TAG, bytes @ ..]) => Ok(Ok(bytes.to_vec())),
        Some([ERROR_TAG, message @ ..]) => Ok(Err(String::from_utf8_lossy(message).into())),
        _ => Err(SweepError::MissingResult),
    }
}

/// Runs `compute`, which produces the results `keys`. A panic fails those, and not the sweep.
fn isolate_panic(
    keys: impl IntoIterator<Item = Key>,
    compute: impl FnOnce() -> Result<(), SweepError>,
) -> Result<Failures, SweepError> {
    let message = "uttersim panicked on this design; please report it";
    match catch_unwind(AssertUnwindSafe(compute)) {
        Ok(result) => result.map(|()| Vec::new()),
        Err(_) => Ok(keys.into_iter().map(|key| (key, message.into())).collect()),
    }
}

/// Whether `error` follows from the recipe and the speech alone, and so is the design's result.
fn is_design_error(error: &TrainError) -> bool {
    use TrainError::*;
    matches!(error, Recipe(_) | NoTones | NothingAligned | TooLittleForTransform | UnknownShare(_))
}

impl<'a> Worker<'a> {
    /// `corpora` is empty: the trainer borrows them from outside the worker.
    pub fn new(plan: &'a Plan, corpora: &'a OnceLock<Vec<Corpus>>, observer: Observer<'a>) -> Self {
        let (models, audio) = Default::default();
        Self { plan, observer, corpora, trainer: None, models, audio }
    }

    /// Computes the missing results of `stage` for `jobs`, whose earlier stages are in the cache.
    pub fn run_stage(&mut self, stage: Stage, jobs: &[&Job]) -> Result<Failures, SweepError> {
        if stage == Stage::Model {
            return self.train_models(jobs);
        }
        // Loaded first: a lock taken inside the parallel part could deadlock under work stealing.
        jobs.iter().try_for_each(|job| self.load_inputs(job))?;
        if stage == Stage::Accuracy {
            self.recognize_sets(jobs)
        } else {
            self.simulate(stage, jobs)
        }
    }

    fn train_models(&mut self, jobs: &[&Job]) -> Result<Failures, SweepError> {
        let Plan { cache, training, language, .. } = self.plan;
        let recipes: BTreeMap<Key, Recipe> =
            jobs.iter().map(|job| (job.model, job.design.recipe.trained_part())).collect();
        let mut recipes: Vec<(Key, Recipe)> = recipes.into_iter().collect();
        // Neighbors share the most stages, and the widest analysis serves those after it.
        recipes.sort_by_cached_key(|(_, it)| {
            let features = Key::of(&(it.features, it.topology));
            let shared = (compute_analysis_key(it), Reverse(it.features.statics()), features);
            (shared, Key::of(&it.transform), it.units, it.tones, it.mixtures)
        });
        let (mut failures, total, observer) = (Vec::new(), recipes.len(), self.observer);
        for (done, &(key, ref recipe)) in recipes.iter().enumerate() {
            // A concurrent sweep may have stored it.
            if cache.has(Stage::Model, key) {
                continue;
            }
            let corpora = (self.corpora)
                .get_or_init(|| training.iter().map(|corpus| corpus.materialize()).collect());
            let report_progress = |step: trainer::training::Progress| {
                observer(Progress { stage: Stage::Model, done, total, detail: step.stage });
            };
            failures.extend(isolate_panic([key], || {
                // Taken, so that a panic discards its state.
                let mut trainer =
                    self.trainer.take().unwrap_or_else(|| Trainer::new(corpora, language));
                let (tag, bytes) = match trainer.train(recipe, &report_progress) {
                    Ok(trained) => (MODEL_TAG, trained.model.to_bytes()),
                    Err(error) if is_design_error(&error) => (ERROR_TAG, error.to_string().into()),
                    Err(error) => return Err(error.into()),
                };
                self.trainer = Some(trainer);
                Ok(cache.put_bytes(Stage::Model, key, &[&[tag], &bytes[..]].concat())?)
            })?);
        }
        Ok(failures)
    }

    /// Reads the model and the audio that `job` needs.
    fn load_inputs(&mut self, job: &Job) -> Result<(), SweepError> {
        let recipe = &job.design.recipe;
        if let Entry::Vacant(entry) = self.models.entry(compute_model_key(job)) {
            let model = load_model_bytes(&self.plan.cache, job)?
                .and_then(|bytes| Model::from_bytes(&bytes).map_err(|error| error.to_string()));
            entry.insert(model.map(|model| Model { recipe: recipe.clone(), ..model }));
        }
        for (set, _) in job.list_sets() {
            if let Entry::Vacant(entry) = self.audio.entry(compute_audio_key(job, set)) {
                let rate = recipe.features.sample_rate;
                let clips = entry.insert(set.corpus.materialize().clips(rate)?);
                if let Some((color, snr_db)) = job.design.noise {
                    let clips = clips.par_iter_mut().enumerate();
                    clips
                        .for_each(|(seed, clip)| add_noise(clip, rate, color, snr_db, seed as u64));
                }
            }
        }
        Ok(())
    }

    fn get_evaluation<'s>(
        &'s self,
        job: &'s Job,
        set: &'s EvaluationSet,
    ) -> StageResult<Evaluation<'s>> {
        Ok(Evaluation {
            design: &job.design,
            model: self.models[&compute_model_key(job)].as_ref()?,
            set,
            samples: &self.audio[&compute_audio_key(job, set)],
        })
    }

    fn run_in_parallel<T: Sync>(
        &self,
        stage: Stage,
        tasks: &[T],
        run_task: impl Fn(&T) -> Result<Failures, SweepError> + Sync,
    ) -> Result<Failures, SweepError> {
        let (done_count, total, observer) = (AtomicUsize::new(0), tasks.len(), self.observer);
        observer(Progress { stage, done: 0, total, detail: "" });
        let results = tasks.par_iter().with_max_len(1).map(|task| {
            let failures = run_task(task);
            let done = done_count.fetch_add(1, Ordering::Relaxed) + 1;
            observer(Progress { stage, done, total, detail: "" });
            failures
        });
        Ok(results.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn recognize_sets(&self, jobs: &[&Job]) -> Result<Failures, SweepError> {
        let (Plan { cache, options, .. }, mut seen) = (self.plan, HashSet::new());
        let tasks = jobs.iter().flat_map(|&job| job.list_sets().map(move |set| (job, set)));
        let tasks: Vec<_> = tasks
            .filter(|(_, (_, key))| seen.insert(*key) && !cache.has(Stage::Accuracy, *key))
            .collect();
        self.run_in_parallel(Stage::Accuracy, &tasks, |&(job, (set, key))| {
            isolate_panic([*key], || {
                let run = self.get_evaluation(job, set).and_then(|it| it.recognize(options));
                Ok(cache.put(Stage::Accuracy, *key, &run)?)
            })
        })
    }

    fn simulate(&self, stage: Stage, jobs: &[&Job]) -> Result<Failures, SweepError> {
        let mut groups: BTreeMap<Key, BTreeMap<Key, &Job>> = BTreeMap::new();
        for &job in jobs {
            for key in
                job.list_keys(stage).into_iter().filter(|&it| !self.plan.cache.has(stage, it))
            {
                groups.entry(job.simulation).or_default().insert(key, job);
            }
        }
        let groups: Vec<_> = groups.into_values().collect();
        self.run_in_parallel(stage, &groups, |group| {
            isolate_panic(group.keys().copied(), || self.simulate_group(stage, group))
        })
    }

    /// `group` holds jobs with the same `simulation`, by the key of their result.
    fn simulate_group(&self, stage: Stage, group: &BTreeMap<Key, &Job>) -> Result<(), SweepError> {
        let Plan { cache, scenario, options, .. } = self.plan;
        let first = *group.values().next().expect("a group has a job");
        let runs = first.test.iter().map(|(_, key)| cache.get(Stage::Accuracy, *key));
        let runs: Vec<StageResult<AccuracyRun>> =
            runs.collect::<Option<_>>().ok_or(SweepError::MissingResult)?;
        let sets = (first.test.iter().zip(&runs))
            .map(|((set, _), run)| Ok((self.get_evaluation(first, set)?, run.as_ref()?)));
        let mut evaluator = (sets.collect::<StageResult<Vec<_>>>())
            .and_then(|sets| ChipEvaluator::new(&sets, self.plan.get_sample(stage), options));
        let latency_budget = scenario.budgets.latency_ms.map(|ms| ms / 1e3);
        for (&key, job) in group {
            let run = match &mut evaluator {
                Ok(evaluator) => evaluator.evaluate(&job.design.chip, latency_budget),
                Err(error) => Err(error.clone()),
            };
            cache.put(stage, key, &run)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_failure_of_its_keys_and_an_io_error_is_not_a_design_error() {
        let keys = [Key::of(&1), Key::of(&2)];
        let failures = isolate_panic(keys, || panic!("expected by this test")).unwrap();
        assert_eq!(failures.iter().map(|failure| failure.0).collect::<Vec<_>>(), keys);
        let cause = std::io::ErrorKind::StorageFull.into();
        assert!(!is_design_error(&files::FileError::Write { path: "a".into(), cause }.into()));
        assert!(is_design_error(&TrainError::NoTones));
    }
}
