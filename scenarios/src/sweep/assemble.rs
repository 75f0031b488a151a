//! From the stages' results to each point's figures, and from those to the report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;
use trainer::intervals::{Estimate, Trial};

use super::accuracy::AccuracyRun;
use super::cycles::ChipRun;
use super::plan::{Candidate, Job, KeyedSet, Plan};
use super::schedule::{Results, SAMPLING_STAGES};
use super::{StageResult, SweepError};
use crate::analytic::Analytic;
use crate::cache::{Key, Stage};
use crate::choice;
use crate::figures::{Confusion, Figures, Recognition, SetAccuracy};
use crate::report::{Effect, Point, Report, Versus};
use crate::scenario::{Axes, Settings};

/// The most confusions that a point lists.
const MAX_CONFUSIONS: usize = 8;

pub(super) struct Assembler<'a> {
    pub plan: &'a Plan,
    pub results: &'a Results,
}

/// The run of a design that has no error.
pub(super) fn get_accuracy_run(results: &Results, key: Key) -> &AccuracyRun {
    results.accuracy_runs[&key].as_ref().expect("the design has no error")
}

/// The figures of `job`, which has no error, with the timing of `run`.
pub(super) fn build_figures(
    results: &Results,
    job: &Job,
    run: &ChipRun,
    recognition: Recognition,
) -> Figures {
    let &AccuracyRun { state_count, gaussian_count, .. } = get_accuracy_run(results, job.test[0].1);
    let design = &job.design;
    let (silicon, dims) =
        (design.technology.silicon(&design.chip, run.sizes), design.recipe.dims());
    Figures {
        states: state_count,
        gaussians: gaussian_count,
        dims,
        model_bytes: run.sizes.model_bytes,
        image_bytes: run.sizes.image_bytes,
        analytic: Analytic::of(state_count, gaussian_count, dims, design.recipe.covariance),
        recognition,
        timing: run.timing.clone(),
        energy: silicon.energy(&run.speech, &run.idle),
        area_mm2: silicon.area(),
        model_in: design.chip.model_in,
        timeline: run.timeline.clone(),
    }
}

fn compute_accuracy(sets: &[Vec<Trial>]) -> f64 {
    let trials = sets.iter().flatten();
    trials.clone().filter(|trial| trial.right).count() as f64 / trials.count() as f64
}

fn as_slices(sets: &[Vec<Trial>]) -> Vec<&[Trial]> {
    sets.iter().map(Vec::as_slice).collect()
}

impl Assembler<'_> {
    /// The sampled run of `job`, or the first error of any stage.
    fn get_sampled_run(&self, job: &Job) -> StageResult<&ChipRun> {
        if let Some(failure) = self.results.find_failure(job, &SAMPLING_STAGES) {
            return Err(failure.clone());
        }
        for (_, key) in job.list_sets() {
            self.results.accuracy_runs[key].as_ref()?;
        }
        Ok(self.results.chip_runs[&job.cycles].as_ref()?)
    }

    fn score_sets(&self, sets: &[KeyedSet]) -> Vec<Vec<Trial>> {
        let score = |(set, key): &KeyedSet| {
            set.score_hypotheses(&get_accuracy_run(self.results, *key).hypotheses)
        };
        sets.iter().map(score).collect()
    }

    fn compute_recognition(&self, job: &Job) -> Result<Recognition, SweepError> {
        let trials = self.score_sets(&job.test);
        let (pooled, by_set): (Estimate, Vec<Estimate>) =
            self.plan.cache.get_or(Stage::Interval, job.compute_accuracy_key(), || {
                let by_set = trials.iter().map(|set| Estimate::accuracy(&[set])).collect();
                Ok::<_, SweepError>((Estimate::accuracy(&as_slices(&trials)), by_set))
            })?;
        let describe_set = |((set, _), &accuracy): (&KeyedSet, &Estimate)| SetAccuracy {
            name: set.get_name().into(),
            utterances: set.playlist.len(),
            accuracy,
        };
        let score_floats = |(set, key): &KeyedSet| {
            let hypotheses = get_accuracy_run(self.results, *key).float_hypotheses.as_ref()?;
            Some(set.score_hypotheses(hypotheses))
        };
        let float_trials: Option<Vec<_>> = job.test.iter().map(score_floats).collect();
        Ok(Recognition {
            accuracy: pooled.value,
            accuracy_interval: [pooled.low, pooled.high],
            utterances: trials.iter().map(Vec::len).sum(),
            mean_accuracy: by_set.iter().map(|set| set.value).sum::<f64>() / by_set.len() as f64,
            float_accuracy: float_trials.as_deref().map(compute_accuracy),
            development_accuracy: (!job.development.is_empty())
                .then(|| compute_accuracy(&self.score_sets(&job.development))),
            sets: job.test.iter().zip(&by_set).map(describe_set).collect(),
            confusions: self.count_confusions(job),
        })
    }

    fn count_confusions(&self, job: &Job) -> Vec<Confusion> {
        let mut counts: BTreeMap<(&String, Option<&String>), usize> = BTreeMap::new();
        for (set, key) in &job.test {
            let get_label = |word: usize| &set.list.entries[word].label;
            let references = set.playlist.iter().filter_map(|entry| entry.word_index);
            for (reference, &hypothesis) in
                references.zip(&get_accuracy_run(self.results, *key).hypotheses)
            {
                if hypothesis != Some(reference) {
                    *counts
                        .entry((get_label(reference), hypothesis.map(get_label)))
                        .or_default() += 1;
                }
            }
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let confusions = counts.into_iter().map(|((reference, hypothesis), count)| Confusion {
            said: reference.clone(),
            heard: hypothesis.cloned(),
            count,
        });
        confusions.take(MAX_CONFUSIONS).collect()
    }

    /// Each candidate's figures from its sample of utterances, or its error.
    pub fn compute_figures(
        &self,
        candidates: &[Candidate],
    ) -> Result<Vec<StageResult<Figures>>, SweepError> {
        let runs = candidates.iter().map(|candidate| {
            let job = candidate.job.as_ref()?;
            Ok((job, self.get_sampled_run(job)?, job.compute_accuracy_key()))
        });
        let runs: Vec<StageResult<_>> = runs.collect();
        // Set names are part of a recognition, but not of the key of its hypotheses.
        let get_names =
            |job: &Job| Vec::from_iter(job.test.iter().map(|it| it.0.get_name().to_owned()));
        let distinct: HashMap<_, &Job> =
            runs.iter().flatten().map(|&(job, _, key)| ((key, get_names(job)), job)).collect();
        let recognitions =
            distinct.into_par_iter().map(|(key, job)| Ok((key, self.compute_recognition(job)?)));
        let recognitions: HashMap<_, Recognition> =
            recognitions.collect::<Result<_, SweepError>>()?;
        let build = |(job, run, key)| {
            build_figures(self.results, job, run, recognitions[&(key, get_names(job))].clone())
        };
        Ok(runs.into_iter().map(|run| run.map(build)).collect())
    }

    /// For each pair of ids of measured points, the first's accuracy minus the second's.
    pub fn compute_differences(
        &self,
        candidates: &[Candidate],
        pairs: &[(usize, usize)],
    ) -> Result<Vec<Option<Estimate>>, SweepError> {
        let get_job = |id: usize| candidates[id - 1].job.as_ref().expect("the point is measured");
        let compute_key = |&(first, second): &(usize, usize)| {
            Key::of(&[first, second].map(|id| get_job(id).compute_accuracy_key()))
        };
        let keys: Vec<Key> = pairs.iter().map(compute_key).collect();
        let distinct: HashMap<Key, (usize, usize)> =
            keys.iter().copied().zip(pairs.iter().copied()).collect();
        let compute_difference = |(key, (first, second))| {
            let jobs = [first, second].map(get_job);
            if jobs[0].compute_accuracy_key() == jobs[1].compute_accuracy_key() {
                return Ok((key, Some(Estimate::ZERO)));
            }
            let estimate = self.plan.cache.get_or(Stage::Interval, key, || {
                let [first, second] = jobs.map(|job| self.score_sets(&job.test));
                Ok::<_, SweepError>(Estimate::difference(&as_slices(&first), &as_slices(&second)))
            });
            Ok((key, estimate?))
        };
        let differences: HashMap<Key, Option<Estimate>> =
            distinct.into_par_iter().map(compute_difference).collect::<Result<_, SweepError>>()?;
        Ok(keys.iter().map(|key| differences[key]).collect())
    }

    /// Each later value of each axis of the one grid against its first.
    fn compute_effects(
        &self,
        candidates: &[Candidate],
        points: &[Point],
    ) -> Result<Vec<Effect>, SweepError> {
        let Plan { grids, context, .. } = self.plan;
        let measured = points.iter().filter(|point| point.figures.is_some());
        let ids: HashMap<&Settings, usize> =
            measured.clone().map(|point| (&point.settings, point.id)).collect();
        let mut effects = Vec::new();
        for (index, axis) in grids[0].space.axes.iter().enumerate() {
            for value in &axis.values[1..] {
                let find_pair = |point: &Point| {
                    let mut choice = candidates[point.id - 1].address.choice.clone();
                    choice[index] = 0;
                    Some((point.id, *ids.get(&grids[0].space.build_design(&choice, context).0)?))
                };
                let changed: Vec<&Point> = (measured.clone())
                    .filter(|point| point.settings.get(&axis.name) == Some(&value.label))
                    .collect();
                let pairs: Vec<_> = changed.into_par_iter().filter_map(find_pair).collect();
                let get_figures = |id: usize| points[id - 1].figures.as_ref();
                let compared = pairs.iter().zip(self.compute_differences(candidates, &pairs)?);
                let compared: Vec<_> = compared
                    .filter_map(|(&(after, before), gain)| {
                        Some((get_figures(before)?, get_figures(after)?, gain?))
                    })
                    .collect();
                let first = &axis.values[0].label;
                effects.extend(choice::compute_effect(&axis.name, first, &value.label, &compared));
            }
        }
        Ok(effects)
    }

    /// A report with every point's sampled figures and the effects, but no verdict.
    pub fn build_report(&self, candidates: &[Candidate]) -> Result<Report, SweepError> {
        let mut design_ids = HashMap::new();
        let mut points = Vec::new();
        for (id, (candidate, figures)) in
            (1..).zip(candidates.iter().zip(self.compute_figures(candidates)?))
        {
            let Candidate { address, settings, .. } = candidate;
            let choices: Vec<_> = settings
                .iter()
                .filter(|(axis, _)| !Axes::CONDITIONS.contains(&axis.as_str()))
                .collect();
            points.push(Point {
                id,
                design: *design_ids.entry((address.grid, choices)).or_insert(id),
                comparison: self.plan.grids[address.grid].name.clone(),
                settings: settings.clone(),
                verified: (figures.as_ref())
                    .is_ok_and(|it| it.timing.utterances_simulated == it.recognition.utterances),
                error: figures.as_ref().err().cloned(),
                figures: figures.ok(),
                ..Point::default()
            });
        }
        let has_comparisons = !self.plan.scenario.comparisons.is_empty();
        let effects =
            if has_comparisons { Vec::new() } else { self.compute_effects(candidates, &points)? };
        Ok(Report { effects, points, ..self.build_header(candidates) })
    }

    /// Sets [`Point::versus`]: against the first point of a comparison, or else the recommended
    /// design under the same conditions. That design's own points are set against its worst.
    pub fn compare_points(
        &self,
        candidates: &[Candidate],
        report: &mut Report,
    ) -> Result<(), SweepError> {
        let mut pairs = Vec::new();
        let recommended = report.recommendation.as_ref().map(|it| report.point(it.point));
        let design_points = recommended.into_iter().flat_map(|it| report.get_design_points(it));
        let by_conditions: HashMap<_, _> =
            design_points.map(|it| (report.get_conditions(it), it)).collect();
        for grid in report.points.chunk_by(|a, b| a.comparison == b.comparison) {
            let measured = grid.iter().filter(|point| point.figures.is_some());
            let Some(default) = recommended.or(measured.clone().next()) else { continue };
            for point in measured.filter(|point| point.id != default.id) {
                let baseline = by_conditions.get(&report.get_conditions(point));
                pairs.push((
                    point.id,
                    baseline.filter(|it| it.id != point.id).unwrap_or(&default).id,
                ));
            }
        }
        for (&(id, point), difference) in
            pairs.iter().zip(self.compute_differences(candidates, &pairs)?)
        {
            report.points[id - 1].versus = difference.map(|difference| Versus {
                point,
                difference,
                within_noise: difference.within_noise(),
            });
        }
        Ok(())
    }

    /// A report that describes its inputs, and holds no result.
    fn build_header(&self, candidates: &[Candidate]) -> Report {
        let Plan { file, scenario, grids, training, sets, development, context, .. } = self.plan;
        let test: BTreeSet<usize> = grids.iter().flat_map(|grid| &grid.test).copied().collect();
        let data = (training.iter().map(|corpus| corpus.describe("train")))
            .chain(development.iter().map(|&index| sets[index].describe("development")))
            .chain(test.iter().map(|&index| sets[index].describe("test")));
        let corpora = training.iter().chain(sets.iter().map(|set| &*set.corpus));
        let languages =
            context.list_languages().chain(training.first().map(|_| &self.plan.language));
        // A list that a model cannot read is the error of that model's points.
        let guesses = languages.flat_map(|language| {
            sets.iter().flat_map(|set| language.describe_guesses(&set.list).unwrap_or_default())
        });
        let warnings: BTreeSet<_> =
            corpora.clone().flat_map(|it| it.warnings.clone()).chain(guesses).collect();
        let jobs = candidates.iter().flat_map(|candidate| &candidate.job);
        let technology: BTreeSet<&String> =
            jobs.map(|job| &job.design.technology.sources).collect();
        let get_order =
            |name: &str| Axes::NAMES.iter().position(|it| *it == name).unwrap_or(usize::MAX);
        let axes: BTreeSet<_> = (grids.iter().flat_map(|grid| &grid.space.axes))
            .map(|axis| (get_order(&axis.name), axis.name.clone()))
            .collect();
        let axes: Vec<String> = axes.into_iter().map(|(_, name)| name).collect();
        Report {
            format: Report::FORMAT,
            uttersim: env!("CARGO_PKG_VERSION").into(),
            firmware: self.plan.firmware_hash.to_string(),
            name: scenario.name.clone().unwrap_or_else(|| {
                file.path.file_stem().unwrap_or_default().to_string_lossy().into()
            }),
            scenario: file.text.clone(),
            synthetic: context.has_synthetic_model()
                || corpora.clone().any(|it| it.tables.synthetic),
            data: data.collect(),
            warnings: warnings.into_iter().collect(),
            budgets: scenario.budgets.clone(),
            minimise: scenario.minimise,
            technology: technology.into_iter().cloned().collect(),
            search: None,
            conditions: (axes
                .iter()
                .filter(|axis| Axes::CONDITIONS.contains(&axis.as_str()))
                .cloned())
            .collect(),
            axes,
            recommendation: None,
            effects: Vec::new(),
            points: Vec::new(),
        }
    }
}
