//! Experiments on large-vocabulary systems: what accent and speaker data buy, on a host and on a chip.
//!
//! A [`Study`] names pools of speech and [`Experiment`]s. A `laboratory` trains and tests systems on
//! those pools, and each experiment gives [`Figure`]s.

mod bridge;
mod caching;
mod distances;
mod documents;
mod figure;
mod laboratory;
mod recognition;
mod speech;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use trainer::recipe::Recipe;
use trainer::training::Report;

pub use self::caching::CacheMisses;
use self::distances::ForeignData;
pub use self::figure::{Figure, Findings, Line, Reading};
use self::laboratory::{Laboratory, Materials};
pub use self::speech::Source;
use crate::cache::{Cache, Key, Stage};

/// A study's file. `docs/accent-study.md` describes every field.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Study {
    /// The version of the format.
    pub version: u32,
    /// The report's title.
    pub name: String,
    /// Pronunciations, for a language other than Mandarin.
    #[serde(default)]
    pub lexicon: Option<PathBuf>,
    /// An ARPA file. Without one, any word or syllable of the training text may follow any other.
    #[serde(default)]
    pub lm: Option<PathBuf>,
    /// What every system starts from.
    pub recipe: Recipe,
    /// The large pool of speech.
    pub general: Source,
    /// Speakers who share an accent.
    #[serde(default)]
    pub accent: Option<Group>,
    /// Single speakers.
    #[serde(default)]
    pub speakers: Vec<Group>,
    /// Run in this order.
    pub experiments: Vec<Experiment>,
}

/// An accent or a speaker.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    /// What figures call it.
    pub name: String,
    /// To train or adapt on.
    pub train: Source,
    /// To report on.
    pub test: Source,
}

/// A question to put to the speech.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Experiment {
    /// Error and tree distance as the training weight moves from general to accented speech.
    Weights {
        /// Of every system.
        states: usize,
        /// The accent's share of the weight.
        shares: Vec<f32>,
    },
    /// Adapted general, adapted accent and speaker-dependent systems, at each size of tree.
    Sizes {
        /// The sizes.
        states: Vec<usize>,
    },
    /// Distances between trees, with controls.
    Distances {
        /// The sizes.
        states: Vec<usize>,
        /// Speech in another language, and its lexicon.
        #[serde(default)]
        foreign: Option<(Source, PathBuf)>,
    },
    /// The recipe as it stands, tested on speakers held out of the general pool.
    Baseline {
        /// One speaker in this many is held out.
        held_out: usize,
    },
    /// Large systems cut down for a chip, and tested there on lists of phrases.
    Bridge {
        /// Of the large systems.
        states: usize,
        /// The budgets for `model_bytes`, in units of 1,024.
        kib: Vec<usize>,
        /// In each list.
        entries: usize,
    },
}

/// Why a study stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum StudyError {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    File(#[from] files::FileError),
    #[error(transparent)]
    Corpus(#[from] corpus::dataset::CorpusError),
    #[error(transparent)]
    Lexicon(#[from] lexicon::dictionary::LexiconError),
    #[error(transparent)]
    List(#[from] lexicon::list::ListError),
    #[error(transparent)]
    Recipe(#[from] trainer::recipe::RecipeError),
    #[error(transparent)]
    Train(#[from] trainer::training::TrainError),
    #[error(transparent)]
    Model(#[from] trainer::model::ModelError),
    #[error(transparent)]
    Estimation(#[from] lvcsr::lm::EstimationError),
    #[error(transparent)]
    Decode(#[from] lvcsr::decoder::DecodeError),
    #[error(transparent)]
    Adapt(#[from] lvcsr::adaptation::AdaptError),
    #[error(transparent)]
    Tree(#[from] lvcsr::trees::TreeError),
    #[error(transparent)]
    Reduce(#[from] lvcsr::reduction::ReduceError),
    #[error(transparent)]
    Measure(#[from] sim::measure::MeasureError),
}

impl Study {
    /// The newest version of the format.
    pub const VERSION: u32 = 1;

    /// Reads a study's file.
    pub fn open(path: &Path) -> Result<Self, files::FileError> {
        files::parse_versioned_ron(path, &files::read_text(path)?, Self::VERSION)
    }

    /// Runs every experiment whose results are not in `cache`, on the corpora in `data`.
    pub fn run(
        &self,
        data: &Path,
        cache: &Cache,
        report: Report,
    ) -> Result<(Findings, CacheMisses), StudyError> {
        self.check()?;
        let mut warnings = Vec::new();
        let materials = Materials::open(self, data, cache, &mut warnings)?;
        let mut runner = Laboratory::new(self, &materials, cache, report);
        let (mut figures, mut experiment_count) = (Vec::new(), 0);
        for experiment in &self.experiments {
            let foreign = match experiment {
                Experiment::Distances { foreign: Some((source, lexicon)), .. } => {
                    Some(ForeignData::open(source, lexicon, data, cache, &mut warnings)?)
                }
                _ => None,
            };
            let foreign_key = foreign.as_ref().map(|foreign| foreign.key);
            let inputs = (materials.key, &self.recipe, format!("{experiment:?}"), foreign_key);
            figures.extend(cache.get_or(Stage::Study, Key::of(&inputs), || {
                experiment_count += 1;
                match experiment {
                    Experiment::Weights { states, shares } => runner.weights(*states, shares),
                    Experiment::Sizes { states } => runner.sizes(states),
                    Experiment::Distances { states, .. } => {
                        runner.distances(states, foreign.as_ref())
                    }
                    Experiment::Baseline { held_out } => runner.baseline(*held_out),
                    Experiment::Bridge { states, kib, entries } => {
                        runner.bridge(*states, kib, *entries)
                    }
                }
            })?);
        }
        Ok((
            Findings { name: self.name.clone(), synthetic: materials.synthetic, warnings, figures },
            CacheMisses { model_count: runner.models.miss_count, experiment_count },
        ))
    }

    fn check(&self) -> Result<(), StudyError> {
        let require = |holds: bool, problem: &str| {
            holds.then_some(()).ok_or_else(|| StudyError::Invalid(problem.into()))
        };
        require(!self.experiments.is_empty(), "`experiments` is empty")?;
        // Figures tell their lines apart by name.
        let mut names = HashSet::from(["general", "foreign"]);
        for Group { name, .. } in self.accent.iter().chain(&self.speakers) {
            require(names.insert(name), &format!("the name `{name}` is taken; choose another"))?;
        }
        self.recipe.validate()?;
        let sized = |states: &[usize]| {
            require(self.accent.is_some(), "only Baseline can do without an `accent`")?;
            require(!states.is_empty(), "an experiment needs at least one count of states")?;
            states.iter().try_for_each(|&count| Ok(self.recipe_with(count).validate()?))
        };
        self.experiments.iter().try_for_each(|experiment| match experiment {
            Experiment::Weights { states, shares } => {
                let valid = shares.iter().all(|share| (0.0..=1.0).contains(share));
                require(valid && !shares.is_empty(), "Weights needs shares from 0 to 1")?;
                sized(&[*states])
            }
            Experiment::Sizes { states } => {
                require(!self.speakers.is_empty(), "Sizes needs `speakers`")?;
                sized(states)
            }
            Experiment::Distances { states, .. } => sized(states),
            Experiment::Baseline { held_out } => {
                require(*held_out >= 2, "held_out must be at least 2")
            }
            Experiment::Bridge { states, kib, entries } => {
                let valid = kib.iter().all(|kib| (1..=1024).contains(kib));
                require(valid && !kib.is_empty(), "Bridge needs sizes from 1 to 1,024 KiB")?;
                require((2..=2000).contains(entries), "a list has 2 to 2,000 entries")?;
                sized(&[*states])
            }
        })
    }

    fn recipe_with(&self, states: usize) -> Recipe {
        Recipe { units: trainer::recipe::Units::Tree(states), ..self.recipe.clone() }
    }
}
