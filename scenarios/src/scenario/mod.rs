//! A scenario's file: the speech, the axes to vary and the budgets to keep.

mod axes;
mod design;
mod patch;
mod space;

use std::path::{Path, PathBuf};

use lexicon::list::ListFormat;
use serde::{Deserialize, Serialize};

pub use self::axes::Axes;
pub(crate) use self::design::{Design, DesignContext, lay_out};
pub(crate) use self::space::{Choice, Settings, Space, count_choices, enumerate_choices};
use crate::budgets::Budgets;
use crate::figures::Cost;

/// In one corpus; they are held in memory.
pub(crate) const MOST_SYNTHETIC_UTTERANCES: u64 = 50_000;

/// What to sweep. `docs/scenarios.md` describes every field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The version of the format; 1 if it is left out.
    pub version: Option<u32>,
    /// The report's title; the file's name if it is left out.
    pub name: Option<String>,
    /// Speech to train on.
    pub train: Vec<Speech>,
    /// Pronunciations, for a language other than Mandarin.
    pub lexicon: Option<PathBuf>,
    /// Speech on which the best point is chosen.
    pub development: Vec<TestSet>,
    /// Speech on which accuracy is reported and cycles are counted.
    pub test: Vec<TestSet>,
    /// Every combination of these is a point.
    pub axes: Axes,
    /// Several small grids in place of one large one.
    pub comparisons: Vec<Comparison>,
    /// What a point must keep to pass.
    pub budgets: Budgets,
    /// What the recommended point has least of.
    pub minimise: Cost,
    /// Measure only the promising points.
    pub search: Option<SearchSettings>,
    /// How much speech runs on the chip.
    pub simulate: Sample,
}

/// Where speech comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Speech {
    /// A Kaldi data directory.
    Folder(PathBuf),
    /// The built-in synthesizer of Mandarin.
    Synthetic {
        /// Different seeds share no speaker.
        seed: u32,
        /// How many speak.
        speakers: u32,
        /// How many utterances each records.
        utterances_each: u32,
    },
}

/// Where a word list comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum List {
    /// A list file.
    File(PathBuf),
    /// The lines of one.
    Words(Vec<String>),
    /// So many invented Mandarin names.
    Names(usize),
}

/// Isolated words, and the list that they are recognised against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestSet {
    /// What reports call it; the folder's name if it is left out.
    #[serde(default)]
    pub name: Option<String>,
    /// The recordings.
    pub speech: Speech,
    /// The words to choose among.
    pub list: List,
    /// The columns of a list file, where they cannot be inferred.
    #[serde(default)]
    pub list_format: ListFormat,
    /// Only these of its speakers.
    #[serde(default)]
    pub speakers: Option<Vec<String>>,
}

/// A grid of its own, whose points are each set against its first.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    /// The title of its table.
    pub name: String,
    /// These replace the scenario's axes of the same names.
    #[serde(default)]
    pub axes: Axes,
    /// In place of the scenario's test sets.
    #[serde(default)]
    pub test: Option<Vec<TestSet>>,
}

/// A seeded search of the grid.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchSettings {
    /// How many designs to measure, each under every condition.
    pub evaluations: usize,
    /// The same seed measures the same points.
    #[serde(default)]
    pub seed: u64,
    /// How many to choose before measuring them; more than 1 keeps a cluster busy.
    #[serde(default)]
    pub at_once: Option<usize>,
}

/// How many utterances of each test set run on the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sample {
    /// Evenly spaced through the set. They give the mean and the energy.
    pub typical: usize,
    /// Those that gave the native recognizer the most work.
    pub heaviest: usize,
    /// Whether the recommended design and its upgrades then run every test utterance.
    pub verify: bool,
}

impl Default for Sample {
    fn default() -> Self {
        Self { typical: 4, heaviest: 3, verify: true }
    }
}

/// A scenario's text and where its paths lead. A Slurm task carries one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScenarioFile {
    /// Recipes, models, chips and technology tables are found beside it.
    pub path: PathBuf,
    /// Its content.
    pub text: String,
    /// Corpora, lists and the lexicon are found here, or else beside it too.
    pub data: Option<PathBuf>,
    /// An ELF to run in place of the built-in firmware.
    pub firmware: Option<PathBuf>,
}

impl ScenarioFile {
    /// Reads the text.
    pub fn open(path: &Path) -> Result<Self, files::FileError> {
        Ok(Self { path: path.into(), text: files::read_text(path)?, data: None, firmware: None })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub(crate) fn data_folder(&self) -> &Path {
        self.data.as_deref().unwrap_or(self.folder())
    }
}

impl Scenario {
    /// The newest version of the format.
    pub const VERSION: u32 = 1;
    /// The most points that one sweep measures.
    pub const MOST_POINTS: usize = 20_000;

    /// The axes of the scenario and of each comparison.
    pub(crate) fn list_axes(&self) -> impl Iterator<Item = &Axes> {
        self.comparisons.iter().map(|comparison| &comparison.axes).chain([&self.axes])
    }

    /// The first thing, apart from its axes and data, that makes it impossible.
    pub(crate) fn problem(&self) -> Option<String> {
        let untested =
            |comparison: &Comparison| comparison.test.as_ref().unwrap_or(&self.test).is_empty();
        let mut names = self.comparisons.iter().map(|comparison| &comparison.name);
        let mut seen = std::collections::HashSet::new();
        let search = self.search;
        Some(
            if self.comparisons.iter().any(untested)
                || (self.comparisons.is_empty() && self.test.is_empty())
            {
                "`test` names no speech to test on".into()
            } else if let Some(name) = names.find(|name| !seen.insert(*name)) {
                format!("two comparisons are called `{name}`")
            } else if !self.comparisons.is_empty()
                && (search.is_some() || !self.development.is_empty())
            {
                "comparisons choose no point, so they take neither `search` nor `development`"
                    .into()
            } else if search
                .is_some_and(|search| !(1..=Self::MOST_POINTS).contains(&search.evaluations))
            {
                format!("search.evaluations must be from 1 to {}", Self::MOST_POINTS)
            } else if search.is_some_and(|search| search.at_once == Some(0)) {
                "search.at_once must be at least 1".into()
            } else if self.simulate.typical == 0 || self.simulate.heaviest == 0 {
                "simulate.typical and simulate.heaviest must each be at least 1".into()
            } else {
                return self.budgets.problem();
            },
        )
    }
}
