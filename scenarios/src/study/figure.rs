//! What a study found, as data and tables.

use serde::{Deserialize, Serialize};

use crate::report::Table;
use crate::report::numbers::rounded;

/// One measurement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// In the figure's units.
    pub value: f64,
    /// Its 95% interval, where it is a sample's.
    pub interval: Option<[f64; 2]>,
}

impl Reading {
    pub(super) fn exact(value: f64) -> Self {
        Self { value, interval: None }
    }

    pub(super) fn percent(share: f64, interval: [f64; 2]) -> Self {
        Self { value: 100.0 * share, interval: Some(interval.map(|end| 100.0 * end)) }
    }

    fn text(&self) -> String {
        match self.interval {
            Some([low, high]) => format!("{:.1} ({low:.1}–{high:.1})", self.value),
            None => rounded(self.value),
        }
    }
}

/// One kind of system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// For the legend.
    pub name: String,
    /// One for each step.
    pub readings: Vec<Reading>,
}

/// One quantity against one setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// What it shows.
    pub title: String,
    /// The setting's name.
    pub across: String,
    /// The quantity's name and unit.
    pub up: String,
    /// The setting's values.
    pub steps: Vec<String>,
    /// In the order of their first readings.
    pub lines: Vec<Line>,
}

impl Figure {
    pub(super) fn new(title: &str, across: &str, up: &str, steps: &[impl ToString]) -> Self {
        let steps = steps.iter().map(ToString::to_string).collect();
        Self { title: title.into(), across: across.into(), up: up.into(), steps, lines: Vec::new() }
    }

    /// Adds the next step's reading to the line of this name.
    pub(super) fn push(&mut self, name: &str, reading: Reading) {
        match self.lines.iter_mut().find(|line| line.name == name) {
            Some(line) => line.readings.push(reading),
            None => self.lines.push(Line { name: name.into(), readings: vec![reading] }),
        }
    }

    /// A row for each line.
    pub fn table(&self) -> Table {
        let row = |line: &Line| {
            [line.name.clone()].into_iter().chain(line.readings.iter().map(Reading::text)).collect()
        };
        Table {
            title: format!("{} ({})", self.title, self.up),
            header: [&self.across].into_iter().chain(&self.steps).cloned().collect(),
            rows: self.lines.iter().map(row).collect(),
        }
    }
}

/// A study's `report.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Findings {
    /// The study's.
    pub name: String,
    /// Whether any of its speech was synthesized.
    pub synthetic: bool,
    /// About recordings that were omitted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// In the order of the experiments.
    pub figures: Vec<Figure>,
}

impl Findings {
    /// What a reader must know of the figures.
    pub fn caveat(&self) -> String {
        let synthetic = "The speech is synthetic, which says nothing of real accuracy. ";
        let warnings: String = self.warnings.iter().map(|warning| format!(" {warning}")).collect();
        format!(
            "{}Brackets hold 95% intervals.{warnings}",
            if self.synthetic { synthetic } else { "" }
        )
    }
}
