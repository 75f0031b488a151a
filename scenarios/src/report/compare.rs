//! The differences between two `report.json` files.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use files::FileError;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Report, numbers};

/// Figures of which less is better, as paths into a point.
const COSTS: &str = "model_bytes image_bytes code_bytes ram_bytes working_ram_bytes \
    cycles_per_frame/mean cycles_per_frame/p99 cycles_per_frame/worst cycles_per_frame/at_cap \
    instructions_per_frame mean_load_hz min_clock_hz latency_ms energy/utterance_uj/total \
    energy/listening_mw/total energy/idle_mw/total area_mm2/total";

/// The costs that format 1 lacks, or defines otherwise.
const FORMAT_2_COSTS: [&str; 3] = ["ram_bytes", "cycles_per_frame/at_cap", "mean_load_hz"];

/// The parts of a stored report that a comparison needs.
#[derive(Debug, Deserialize)]
pub struct StoredReport {
    format: u32,
    #[serde(default)]
    data: Vec<StoredSource>,
    points: Vec<StoredPoint>,
}

#[derive(Debug, Deserialize)]
struct StoredSource {
    name: String,
    role: String,
    utterances: usize,
    hash: String,
}

#[derive(Debug, Deserialize)]
struct StoredPoint {
    comparison: Option<String>,
    settings: BTreeMap<String, Value>,
    passed: bool,
    #[serde(default)]
    verified: bool,
    #[serde(default)]
    sampled: Value,
    #[serde(flatten)]
    figures: Value,
}

/// A comparison's name, and an axis in it.
type AxisId<'a> = (&'a Option<String>, &'a str);

impl StoredPoint {
    fn format_name(&self, ignored_axes: &HashSet<AxisId>) -> String {
        let settings = (self.settings.iter())
            .filter(|(axis, _)| !ignored_axes.contains(&(&self.comparison, axis.as_str())))
            .map(|(axis, value)| format!("{axis} {}", numbers::setting(value)));
        self.comparison.iter().cloned().chain(settings).collect::<Vec<_>>().join(", ")
    }

    /// With `use_sample`, a verified point gives the figure from its sample of utterances.
    fn get_figure(&self, path: &str, use_sample: bool) -> Option<f64> {
        let pointer = format!("/{path}");
        let sampled = self.sampled.pointer(&pointer).filter(|_| use_sample);
        sampled.or(self.figures.pointer(&pointer))?.as_f64()
    }
}

/// How much worse a figure may get.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// For sizes, cycles, latency, energy, power and area, as a fraction of the old value.
    pub cost: f64,
    /// For accuracy, as an absolute difference.
    pub accuracy: f64,
}

/// One figure of one point that differs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The point's settings.
    pub point: String,
    /// A key of the point, `passed` (1 or 0), or `point` for the whole of it.
    pub figure: String,
    /// Absent where the old report has none.
    pub old: Option<f64>,
    /// Absent where the new report has none.
    pub new: Option<f64>,
    /// Whether it is gone, or worse by more than the tolerance.
    pub regressed: bool,
}

impl StoredReport {
    /// Reads a `report.json` of this release or an earlier one.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let mut report: Self =
            serde_json::from_str(&files::read_document(path)?).map_err(|error| {
                FileError::at(path, error.line(), format!("not a sweep's report.json: {error}"))
            })?;
        if report.format > Report::FORMAT {
            let (format, max_format) = (report.format, Report::FORMAT);
            let message =
                format!("its format is {format}, and this release reads up to {max_format}");
            return Err(FileError::of(path, message));
        }
        if report.format == 1 {
            for point in &mut report.points {
                point.figures["working_ram_bytes"] = point.figures["ram_bytes"].clone();
            }
        }
        Ok(report)
    }

    fn list_axis_values(&self) -> BTreeMap<AxisId<'_>, HashSet<&Value>> {
        let mut axes: BTreeMap<_, HashSet<_>> = BTreeMap::new();
        for point in &self.points {
            for (axis, value) in &point.settings {
                axes.entry((&point.comparison, axis.as_str())).or_default().insert(value);
            }
        }
        axes
    }

    /// The axes with one value that `other` does not have.
    fn find_added_fixed_axes(&self, other: &Self) -> Vec<AxisId<'_>> {
        let other_axes = other.list_axis_values();
        let axes = self.list_axis_values().into_iter();
        let added =
            axes.filter(|(axis, values)| values.len() == 1 && !other_axes.contains_key(axis));
        added.map(|(axis, _)| axis).collect()
    }

    /// One sentence for each test set that is not the same in `self` and `new`.
    pub fn compare_test_data(&self, new: &Self) -> Vec<String> {
        let [old_sets, new_sets] = [self, new].map(|report| {
            let sets = report.data.iter().filter(|source| source.role == "test");
            sets.map(|source| (&source.name, source)).collect::<BTreeMap<_, _>>()
        });
        let mut differences = Vec::new();
        for (name, old_set) in &old_sets {
            differences.extend(match new_sets.get(name) {
                None => Some(format!("{name} is only in the old report")),
                Some(new_set) if new_set.utterances != old_set.utterances => Some(format!(
                    "{name} had {} utterances, and now has {}",
                    old_set.utterances, new_set.utterances
                )),
                // Each format hashes a set differently.
                Some(new_set) => (self.format == new.format && new_set.hash != old_set.hash)
                    .then(|| format!("{name} has other recordings, transcripts or list entries")),
            });
        }
        let added = new_sets.keys().filter(|name| !old_sets.contains_key(*name));
        differences.extend(added.map(|name| format!("{name} is only in the new report")));
        differences
    }

    /// Every difference from `self` to `new`. Points are matched by their settings, apart from fixed
    /// axes that only one report has.
    pub fn compare_points(&self, new: &Self, tolerance: Tolerance) -> Vec<Change> {
        let ignored_axes: HashSet<_> = self
            .find_added_fixed_axes(new)
            .into_iter()
            .chain(new.find_added_fixed_axes(self))
            .collect();
        let costs: Vec<&str> = (COSTS.split_whitespace())
            .filter(|cost| self.format == new.format || !FORMAT_2_COSTS.contains(cost))
            .collect();
        let mut unmatched: BTreeMap<String, &StoredPoint> =
            new.points.iter().map(|point| (point.format_name(&ignored_axes), point)).collect();
        let mut changes = Vec::new();
        let mut record = |point: &str,
                          figure: &str,
                          [old, new]: [Option<f64>; 2],
                          is_worse: &dyn Fn(f64, f64) -> bool| {
            if old != new {
                let regressed = old.is_some_and(|old| new.is_none_or(|new| is_worse(old, new)));
                let (point, figure) = (point.into(), figure.replace('/', "."));
                changes.push(Change { point, figure, old, new, regressed });
            }
        };
        for old in &self.points {
            let name = old.format_name(&ignored_axes);
            let Some(new) = unmatched.remove(&name) else {
                record(&name, "point", [Some(1.0), None], &|_, _| true);
                continue;
            };
            let passed = [old, new].map(|point| Some(point.passed.into()));
            record(&name, "passed", passed, &|old, new| new < old);
            let get_figures =
                |path| [old, new].map(|point| point.get_figure(path, old.verified != new.verified));
            // Fractions such as 0.905 are not exact in binary.
            let is_less_accurate = |old: f64, new: f64| old - new > tolerance.accuracy + 1e-12;
            record(&name, "accuracy", get_figures("accuracy"), &is_less_accurate);
            for cost in &costs {
                record(&name, cost, get_figures(cost), &|old, new| {
                    new > old * (1.0 + tolerance.cost)
                });
            }
        }
        unmatched.keys().for_each(|name| record(name, "point", [None, Some(1.0)], &|_, _| false));
        changes
    }
}
