//! What a sweep found, as data and as documents.
//!
//! [`Report`] is `report.json`. `prose` and `tables` put it into words and cells once, and each
//! format only lays those out.

pub mod compare;
pub(crate) mod csv;
pub(crate) mod html;
pub(crate) mod lines;
pub(crate) mod markdown;
pub mod numbers;
mod plot;
mod prose;
mod svg;
mod tables;

use std::collections::BTreeMap;
use std::path::Path;

use files::FileError;
use serde::Serialize;
use trainer::intervals::Estimate;

pub use self::tables::Table;
use crate::budgets::{Budgets, Check};
use crate::figures::{Cost, Figures, SampledFigures};

/// The result of a sweep. It holds no time and no path, so equal inputs give equal bytes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// [`Report::FORMAT`].
    pub format: u32,
    /// The version of uttersim.
    pub uttersim: String,
    /// A hash of the firmware that ran.
    pub firmware: String,
    /// The scenario's name.
    pub name: String,
    /// The scenario's text.
    pub scenario: String,
    /// Whether any of the speech is synthetic.
    pub synthetic: bool,
    /// What was trained and tested on.
    pub data: Vec<DataSource>,
    /// About inputs that were omitted or guessed.
    pub warnings: Vec<String>,
    /// The limits.
    pub budgets: Budgets,
    /// What the recommendation has least of.
    pub minimise: Cost,
    /// Where the figures for energy and area come from.
    pub technology: Vec<String>,
    /// Present where only part of the space was measured.
    pub search: Option<SearchSummary>,
    /// The names of the settings, in order.
    pub axes: Vec<String>,
    /// Those of `axes` under all of whose values a design must pass.
    pub conditions: Vec<String>,
    /// Absent if no point could be measured, and from a scenario of comparisons.
    pub recommendation: Option<Recommendation>,
    /// What each value of each axis does.
    pub effects: Vec<Effect>,
    /// Every design.
    pub points: Vec<Point>,
}

/// A corpus that a sweep used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DataSource {
    /// As the scenario calls it.
    pub name: String,
    /// `train`, `development` or `test`.
    pub role: &'static str,
    /// How many are used.
    pub utterances: usize,
    /// How many more are left out because their word is not on the list.
    pub off_list: usize,
    /// Of its transcripts, speakers and audio.
    pub hash: String,
}

/// How much of a space a search measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct SearchSummary {
    /// Designs in the whole space.
    pub space: u64,
    /// Designs measured.
    pub evaluations: usize,
    /// Designs passed over because their size alone breaks a budget.
    pub skipped: usize,
}

/// One design under one combination of conditions.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Point {
    /// Its place in [`Report::points`], counted from 1.
    pub id: usize,
    /// The id of the first point that differs from it only in conditions.
    pub design: usize,
    /// The comparison that it belongs to.
    pub comparison: Option<String>,
    /// Its value on each axis.
    pub settings: BTreeMap<String, serde_json::Value>,
    /// Whether its design meets every budget under every condition.
    pub passed: bool,
    /// Whether every test utterance ran on its chip, not only a sample.
    pub verified: bool,
    /// Every budget beside this point's value.
    #[serde(skip)]
    pub margins: Vec<Check>,
    /// The budgets that this point violates.
    pub broke: Vec<Check>,
    /// The ids of its design's other points that violate a budget or have an error.
    pub fails_at: Vec<usize>,
    /// Whether no point under the same conditions dominates it in test accuracy and every [`Cost`].
    pub pareto: bool,
    /// Its accuracy less that of its comparison's baseline, or else of the recommended point.
    pub versus: Option<Versus>,
    /// Why it has no figures.
    pub error: Option<String>,
    /// What was measured.
    #[serde(flatten)]
    pub figures: Option<Figures>,
    /// Kept so that a verified point can be compared with a sampled one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampled: Option<SampledFigures>,
}

/// A paired difference in test accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Versus {
    /// The other point.
    pub point: usize,
    /// This one's accuracy less the other's.
    pub difference: Estimate,
    /// Whether the interval holds 0.
    pub within_noise: bool,
}

/// What to build.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recommendation {
    /// The cheapest design that meets the budgets, or else the nearest, at its worst condition.
    pub point: usize,
    /// That point's `passed`.
    pub meets_budgets: bool,
    /// Each budget beside the design's worst value under any condition.
    pub margins: Vec<Check>,
    /// Ever larger and more accurate models that break no budget but those on size.
    pub upgrades: Vec<usize>,
}

/// One value of an axis against that axis's first, over pairs of points alike in all else.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// The axis.
    pub axis: String,
    /// Its first value.
    pub from: serde_json::Value,
    /// The other value.
    pub to: serde_json::Value,
    /// How many pairs there are.
    pub pairs: usize,
    /// The mean change in accuracy.
    pub accuracy: f64,
    /// Pairs in which accuracy rises by more than noise.
    pub better: usize,
    /// Pairs in which it falls by more than noise.
    pub worse: usize,
    /// The geometric mean factor on area, energy, lowest clock and model bytes, over the pairs
    /// that have both figures.
    pub cost_factors: [Option<f64>; 4],
}

impl Report {
    /// The version of `report.json`.
    pub const FORMAT: u32 = 2;

    /// Whether every point could be measured and one at least keeps the budgets.
    pub fn succeeded(&self) -> bool {
        self.points.iter().all(|point| point.error.is_none())
            && self.points.iter().any(|point| point.passed)
    }

    /// The point with this id.
    pub fn point(&self, id: usize) -> &Point {
        &self.points[id - 1]
    }

    /// The points of the same design as `point`, one for each combination of conditions.
    pub fn get_design_points<'a>(
        &'a self,
        point: &'a Point,
    ) -> impl Iterator<Item = &'a Point> + Clone {
        self.points.iter().filter(|other| other.design == point.design)
    }

    /// The value of `point` on each of [`Self::conditions`].
    pub fn get_conditions<'a>(&self, point: &'a Point) -> Vec<Option<&'a serde_json::Value>> {
        self.conditions.iter().map(|axis| point.settings.get(axis)).collect()
    }

    /// The points that have figures.
    pub fn measured(&self) -> impl Iterator<Item = (&Point, &Figures)> + Clone {
        crate::choice::measured(&self.points)
    }

    /// The names of the files that [`Self::write`] creates.
    pub fn list_file_names() -> impl Iterator<Item = String> {
        let documents =
            ["json", "csv", "md", "html"].map(|extension| format!("report.{extension}"));
        documents.into_iter().chain(Cost::ALL.map(|cost| plot::file_name(cost).to_string()))
    }

    /// Writes `report.{html,md,csv,json}`, and a plot of accuracy against each cost, into `folder`.
    pub fn write(&self, folder: &Path) -> Result<(), FileError> {
        let json = serde_json::to_string_pretty(self).expect("a report is plain data") + "\n";
        let documents = [json, self.csv(), self.markdown(), self.html()];
        let contents = documents.into_iter().chain(Cost::ALL.map(|it| plot::standalone(self, it)));
        (Self::list_file_names().zip(contents))
            .try_for_each(|(name, text)| files::write_atomic(folder.join(name), text))
    }
}
