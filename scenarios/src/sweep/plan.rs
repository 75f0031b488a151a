//! A scenario with its files opened: its points, and the cache key of each result that they need.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use lexicon::dictionary::Lexicon;
use lexicon::language::Language;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sim::chip::Chip;
use sim::measure::Options;
use sim::program::Program;

use super::cycles::{compute_hardware_key, get_wait_states};
use super::data::{self, EvaluationSet, LazyCorpus};
use super::{StageResult, SweepError};
use crate::cache::{Cache, Key, Stage};
use crate::corpora::CorpusRole;
use crate::report::numbers;
use crate::scenario::{
    Choice, Design, DesignContext, Sample, Scenario, ScenarioFile, Settings, Space, TestSet,
    enumerate_choices,
};

/// The scenario's one grid, or one of its comparisons.
pub(super) struct Grid {
    pub name: Option<String>,
    pub space: Space,
    /// Indices into [`Plan::sets`].
    pub test: Vec<usize>,
}

/// Identifies a point within a scenario.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Address {
    pub grid: usize,
    pub choice: Choice,
}

/// A point before it is measured.
pub(super) struct Candidate {
    pub address: Address,
    pub settings: Settings,
    /// The error says why the design is impossible.
    pub job: StageResult<Job>,
}

/// A set, and the key of a design's accuracy run on it.
pub(super) type KeyedSet = (Arc<EvaluationSet>, Key);

/// A design, and the keys of its stages.
pub(super) struct Job {
    pub design: Design,
    pub model: Key,
    pub test: Vec<KeyedSet>,
    pub development: Vec<KeyedSet>,
    /// Equal for jobs that differ only in clock or FIFO depth, which share simulations.
    pub simulation: Key,
    pub cycles: Key,
    pub verification: Key,
}

impl Job {
    pub fn list_sets(&self) -> impl Iterator<Item = &KeyedSet> {
        self.test.iter().chain(&self.development)
    }

    /// The keys of the results that it needs from `stage`.
    pub fn list_keys(&self, stage: Stage) -> Vec<Key> {
        match stage {
            Stage::Model if self.design.pretrained.is_none() => vec![self.model],
            Stage::Accuracy => self.list_sets().map(|(_, key)| *key).collect(),
            Stage::Cycles => vec![self.cycles],
            Stage::Verification => vec![self.verification],
            _ => Vec::new(),
        }
    }

    /// Equal for designs whose hypotheses are the same, such as those that differ only in hardware.
    pub fn compute_accuracy_key(&self) -> Key {
        let keys =
            [&self.test, &self.development].map(|sets| Vec::from_iter(sets.iter().map(|it| it.1)));
        Key::of(&keys)
    }
}

pub(super) struct Plan {
    pub file: ScenarioFile,
    pub scenario: Scenario,
    pub cache: Cache,
    pub context: DesignContext,
    pub grids: Vec<Grid>,
    pub training: Vec<LazyCorpus>,
    pub language: Language,
    /// Of the training speech and the language.
    training_hash: Key,
    pub sets: Vec<Arc<EvaluationSet>>,
    /// By index into `sets`, and `list_size`.
    truncated_sets: BTreeMap<(usize, usize), StageResult<Arc<EvaluationSet>>>,
    /// Indices into `sets`.
    pub development: Vec<usize>,
    /// For every simulation. Holds the user's firmware, if there is one.
    pub options: Options,
    pub firmware_elf: Option<Vec<u8>>,
    pub firmware_hash: Key,
}

impl Plan {
    pub fn open(file: ScenarioFile, cache: Cache) -> Result<Self, SweepError> {
        let scenario: Scenario =
            files::parse_versioned_ron(&file.path, &file.text, Scenario::VERSION)?;
        if let Some(message) = scenario.problem() {
            return Err(SweepError::Invalid(message));
        }
        let mut specs: Vec<TestSet> = Vec::new();
        let mut intern_sets = |requested: &[TestSet]| -> Vec<usize> {
            let intern = |set: &TestSet| {
                specs.iter().position(|known| known == set).unwrap_or_else(|| {
                    specs.push(set.clone());
                    specs.len() - 1
                })
            };
            requested.iter().map(intern).collect()
        };
        let development = intern_sets(&scenario.development);
        let mut build_grid = |name: Option<&String>, axes, test: Option<&[TestSet]>| {
            let space = Space::new(axes, &scenario.axes).map_err(SweepError::Invalid)?;
            let test = intern_sets(test.unwrap_or(&scenario.test));
            Ok::<_, SweepError>(Grid { name: name.cloned(), space, test })
        };
        let grids = match &scenario.comparisons[..] {
            [] => vec![build_grid(None, &scenario.axes, None)?],
            comparisons => (comparisons.iter())
                .map(|it| build_grid(Some(&it.name), &it.axes, it.test.as_deref()))
                .collect::<Result<_, _>>()?,
        };

        let directory = file.data_folder();
        let speech = scenario.train.iter().chain(specs.iter().map(|set| &set.speech));
        if let Some(path) = data::find_missing_corpus(directory, speech) {
            return Err(SweepError::NoData(path));
        }
        let training = scenario
            .train
            .iter()
            .map(|speech| LazyCorpus::open(speech, CorpusRole::Training, &[], directory, &cache));
        let training: Vec<LazyCorpus> = training.collect::<Result<_, _>>()?;
        let sets =
            specs.iter().map(|set| EvaluationSet::open(set, directory, &cache).map(Arc::new));
        let sets: Vec<_> = sets.collect::<Result<_, _>>()?;
        let mut truncated_sets = BTreeMap::new();
        for &size in scenario.list_axes().flat_map(|axes| axes.get_list_sizes()) {
            for (index, set) in sets.iter().enumerate() {
                (truncated_sets.entry((index, size)))
                    .or_insert_with(|| set.truncate_list(size).map(Arc::new));
            }
        }
        let lexicon = scenario.lexicon.as_ref().map(|path| Lexicon::open(&directory.join(path)));
        let language = lexicon.transpose()?.map_or(Language::Mandarin, Language::Lexicon);
        let hashes: Vec<Key> = training.iter().map(|corpus| corpus.hash).collect();

        let firmware_elf = file.firmware.as_ref().map(files::read_bytes).transpose()?;
        let firmware = firmware_elf.as_deref().map(Program::from_elf).transpose()?.map(Arc::new);
        let elf = firmware_elf.as_deref().unwrap_or(sim::firmware::RECOGNIZER_ELF);
        let plan = Self {
            context: DesignContext::new(&scenario, file.folder())?,
            training_hash: Key::of(&(hashes, &language)),
            options: Options { unbounded_fifo: true, firmware, ..Options::default() },
            firmware_hash: blake3::hash(elf).into(),
            firmware_elf,
            file,
            scenario,
            cache,
            grids,
            training,
            language,
            sets,
            truncated_sets,
            development,
        };
        plan.check_set_names()?;
        if !plan.training.is_empty() {
            plan.sets.iter().try_for_each(|set| plan.language.check(&set.list))?;
        }
        Ok(plan)
    }

    /// Reports identify a grid's sets by name.
    fn check_set_names(&self) -> Result<(), SweepError> {
        for grid in &self.grids {
            let (mut names, mut seen) =
                (grid.test.iter().map(|&index| self.sets[index].get_name()), HashSet::new());
            if let Some(name) = names.find(|name| !seen.insert(*name)) {
                return Err(SweepError::Invalid(format!(
                    "two test sets are called {name}; give one a `name`"
                )));
            }
        }
        Ok(())
    }

    /// The utterances that `stage` runs on the chip.
    pub fn get_sample(&self, stage: Stage) -> Sample {
        match stage {
            Stage::Verification => Sample { typical: usize::MAX, ..Sample::default() },
            _ => self.scenario.simulate,
        }
    }

    pub fn build_candidate(&self, address: Address) -> Candidate {
        let grid = &self.grids[address.grid];
        let (settings, design) = grid.space.build_design(&address.choice, &self.context);
        Candidate { job: design.and_then(|design| self.build_job(grid, design)), address, settings }
    }

    fn build_job(&self, grid: &Grid, design: Design) -> StageResult<Job> {
        let Design { recipe, list_size, noise, floats, chip, .. } = &design;
        let min_bytes = design.compute_min_bytes(&self.language);
        let capacity =
            chip.get_memory(chip.model_in).map(|memory| memory.bytes).unwrap_or_default();
        if min_bytes > capacity {
            let [min_bytes, capacity] = [min_bytes, capacity].map(|it| numbers::grouped(it.0));
            return Err(format!(
                "the model takes at least {min_bytes} bytes, and chip {} has {capacity} of {}",
                chip.name,
                chip.model_in.get_name()
            ));
        }
        let model = match &design.pretrained {
            Some(pretrained) => pretrained.key,
            None if self.training.is_empty() => {
                return Err("`train` names no speech, and no `model` axis names a model".into());
            }
            None => Key::of(&(self.training_hash, recipe.trained_part())),
        };
        let hardware = (self.firmware_hash, compute_hardware_key(chip));
        // A user's firmware may answer differently on each chip.
        let recognizer = self.firmware_elf.is_some().then(|| (hardware, get_wait_states(chip)));
        let image = Key::of(&(model, recipe.tones, recipe.export, noise, recognizer));
        let key_sets = |indices: &[usize], floats: bool| -> StageResult<Vec<KeyedSet>> {
            let key_set = |&index: &usize| {
                let set = match *list_size {
                    Some(size) => self.truncated_sets[&(index, size)].clone()?,
                    None => self.sets[index].clone(),
                };
                let key = Key::of(&(image, set.hash, floats));
                Ok((set, key))
            };
            indices.iter().map(key_set).collect()
        };
        let test = key_sets(&grid.test, *floats)?;
        let set_hashes: Vec<Key> = test.iter().map(|(set, _)| set.hash).collect();
        let simulation = Key::of(&(image, set_hashes, hardware));
        let Chip { clock_hz, fifo, .. } = chip;
        let verification = Key::of(&(simulation, clock_hz, fifo, self.scenario.budgets.latency_ms));
        let Sample { typical, heaviest, .. } = self.scenario.simulate;
        Ok(Job {
            cycles: Key::of(&(verification, typical, heaviest)),
            development: key_sets(&self.development, false)?,
            test,
            simulation,
            verification,
            model,
            design,
        })
    }

    /// Every distinct point of every grid. A value that is in no possible design is an error in the
    /// scenario; one that conflicts only with some others gives those points an error.
    pub fn enumerate_candidates(&self) -> Result<Vec<Candidate>, SweepError> {
        let size = self.grids.iter().fold(0, |sum, grid| grid.space.size().saturating_add(sum));
        check_point_count(size, "the axes span", "add a `search`")?;
        let mut all = Vec::new();
        for (index, grid) in self.grids.iter().enumerate() {
            let addresses: Vec<Address> = enumerate_choices(grid.space.sizes())
                .map(|choice| Address { grid: index, choice })
                .collect();
            let mut candidates: Vec<Candidate> =
                addresses.into_par_iter().map(|address| self.build_candidate(address)).collect();
            let mut seen = HashSet::new();
            candidates.retain(|candidate| seen.insert(candidate.settings.clone()));
            self.check_axes(&grid.space, &candidates).map_err(SweepError::Invalid)?;
            all.extend(candidates);
        }
        Ok(all)
    }

    /// Checks that each axis value is in a possible design among `candidates`, and that no path in
    /// `fields` overwrites an axis.
    pub fn check_axes(&self, space: &Space, candidates: &[Candidate]) -> StageResult<()> {
        require_any_possible(candidates.iter())?;
        let has_fields = space.axes.iter().any(|axis| axis.is_field());
        for (index, axis) in space.axes.iter().enumerate() {
            for value in &axis.values {
                let mut users = candidates
                    .iter()
                    .filter(|it| it.settings.get(&axis.name) == Some(&value.label));
                require_any_possible(users.clone())?;
                users.next().ok_or_else(|| {
                    format!("the axis `{}` sets a part that no design has", axis.name)
                })?;
            }
            let has_effect = |Candidate { address, job, .. }: &Candidate| {
                let mut choice = address.choice.clone();
                choice[index] = (choice[index] + 1) % axis.values.len();
                let neighbor = space.build_design(&choice, &self.context).1;
                neighbor.ok().map(|it| it.compute_key())
                    != job.as_ref().ok().map(|job| job.design.compute_key())
            };
            if has_fields && axis.values.len() > 1 && !candidates.iter().any(has_effect) {
                return Err(format!(
                    "the axis `{}` changes nothing: a path in `fields` sets the same thing",
                    axis.name
                ));
            }
        }
        Ok(())
    }
}

/// Rejects more than [`Scenario::MOST_POINTS`].
pub(super) fn check_point_count(count: u64, subject: &str, remedy: &str) -> Result<(), SweepError> {
    let max_count = Scenario::MOST_POINTS as u64;
    if count <= max_count {
        return Ok(());
    }
    let [count, max_count] = [count, max_count].map(numbers::grouped);
    Err(SweepError::Invalid(format!(
        "{subject} {count} points, and a sweep lists at most {max_count}; {remedy}"
    )))
}

/// Returns the first error, if there are candidates and every one has an error.
fn require_any_possible<'a>(
    mut candidates: impl Iterator<Item = &'a Candidate>,
) -> StageResult<()> {
    match candidates.next().map(|first| &first.job) {
        Some(Err(error)) if candidates.all(|other| other.job.is_err()) => Err(error.clone()),
        _ => Ok(()),
    }
}
