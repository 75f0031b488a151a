//! The columns of the page's table. Each is also a filter field and, if numeric, a plot axis.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::budgets::Budget;
use crate::figures::{Cost, Figures};
use crate::report::numbers::{self, grouped, megahertz, percent, rounded};
use crate::report::{Point, Report};

/// The displayed text, and the exact value in the column's unit. JSON has `null` for infinity.
type Cell = (String, Option<f64>);

/// What the scripts do with a column.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// A setting of the scenario.
    Axis,
    /// A metric that is better when higher.
    Benefit,
    /// A metric that is better when lower.
    Cost,
    /// Neither plotted nor subtracted.
    #[default]
    Text,
}

/// A dictionary-encoded column: most cells of a large sweep repeat.
#[derive(Default, Serialize)]
pub(super) struct Column {
    /// Its name in filters and in the URL.
    key: String,
    label: String,
    unit: &'static str,
    kind: Kind,
    /// The budget, in `unit`.
    limit: Option<f64>,
    /// The distinct cells, in order of first use.
    cells: Vec<Option<Cell>>,
    /// An index into `cells` for each point.
    indices: Vec<usize>,
}

impl Column {
    fn new(key: &str, label: &str, unit: &'static str, kind: Kind) -> Self {
        Self { key: key.into(), label: label.into(), unit, kind, ..Self::default() }
    }

    fn fill_from_points(
        mut self,
        report: &Report,
        get_cell: impl Fn(&Point) -> Option<Cell>,
    ) -> Self {
        let mut cell_indices = HashMap::new();
        for cell in report.points.iter().map(get_cell) {
            let identity = cell.clone().map(|(text, value)| (text, value.map(f64::to_bits)));
            self.indices.push(*cell_indices.entry(identity).or_insert_with(|| {
                self.cells.push(cell);
                self.cells.len() - 1
            }));
        }
        self
    }

    fn fill_from_metrics(
        self,
        report: &Report,
        get_cell: impl Fn(&Figures) -> Option<Cell>,
    ) -> Self {
        self.fill_from_points(report, |point| get_cell(point.figures.as_ref()?))
    }
}

fn format_count(count: u64) -> Option<Cell> {
    Some((grouped(count), Some(count as f64)))
}

fn format_estimate(value: f64) -> Option<Cell> {
    Some((rounded(value), Some(value)))
}

fn format_accuracy(accuracy: f64) -> Option<Cell> {
    // Rounding removes the product's error, so that `accuracy>=57` matches 0.57.
    Some((percent(accuracy), Some((1e11 * accuracy).round() / 1e9)))
}

/// Key, label, unit and cell.
type CostMetric = (&'static str, &'static str, &'static str, fn(&Figures) -> Option<Cell>);

/// A filter's abbreviation, such as `ram`, selects the first key that contains it as a word.
const COST_METRICS: &[CostMetric] = &[
    ("area_mm2", "est. area", "mm²", |f| format_estimate(Cost::Area.of(f))),
    ("energy_uj", "est. energy", "µJ", |f| format_estimate(Cost::Energy.of(f))),
    ("min_clock_mhz", "lowest clock", "MHz", |f| {
        Some((f.timing.min_clock_hz.map_or("none".into(), megahertz), Some(Cost::Clock.of(f))))
    }),
    ("model_bytes", "model size", "B", |f| format_count(f.model_bytes.0)),
    ("image_bytes", "image size", "B", |f| format_count(f.image_bytes.0)),
    ("ram_bytes", "RAM", "B", |f| format_count(f.timing.ram_bytes.0)),
    ("working_ram_bytes", "working RAM", "B", |f| format_count(f.timing.working_ram_bytes.0)),
    ("latency_ms", "latency", "ms", |f| format_estimate(f.timing.latency_ms)),
    ("cycles_per_frame", "mean frame", "cycles", |f| {
        format_count(f.timing.cycles_per_frame.mean.0)
    }),
    ("worst_frame", "worst frame", "cycles", |f| format_count(f.timing.cycles_per_frame.worst.0)),
    ("frame_bound", "frame bound", "cycles", |f| format_count(f.timing.cycles_per_frame.at_cap?.0)),
    ("mean_load_mhz", "mean load", "MHz", |f| {
        Some((megahertz(f.timing.mean_load_hz), Some(f.timing.mean_load_hz.0 as f64 / 1e6)))
    }),
    ("listening_power_mw", "est. listening power", "mW", |f| {
        format_estimate(f.energy.listening_mw.total)
    }),
    ("idle_power_mw", "est. idle power", "mW", |f| format_estimate(f.energy.idle_mw.total)),
    ("analytic_bytes", "analytic size", "B", |f| format_count(f.analytic.bytes.0)),
    ("analytic_instructions", "analytic instructions", "", |f| {
        format_count(f.analytic.instructions)
    }),
];

/// The key of the column that shows `cost`.
pub(super) fn get_cost_key(cost: Cost) -> &'static str {
    match cost {
        Cost::Area => "area_mm2",
        Cost::Energy => "energy_uj",
        Cost::Clock => "min_clock_mhz",
        Cost::Bytes => "model_bytes",
    }
}

/// The key of the column that `budget` limits.
pub(super) fn get_budget_key(budget: Budget) -> &'static str {
    match budget {
        Budget::ClockHz => "min_clock_mhz",
        Budget::ModelBytes => "model_bytes",
        Budget::ImageBytes => "image_bytes",
        Budget::RamBytes => "ram_bytes",
        Budget::WorkingRamBytes => "working_ram_bytes",
        Budget::LatencyMs => "latency_ms",
        Budget::Accuracy => "accuracy",
        Budget::EnergyUj => "energy_uj",
        Budget::AreaMm2 => "area_mm2",
    }
}

/// Every column that has a cell, in the table's order.
pub(super) fn build_columns(report: &Report) -> Vec<Column> {
    let text_column = |key, label| Column::new(key, label, "", Kind::Text);
    let mut columns = vec![
        Column::new("accuracy", "accuracy", "%", Kind::Benefit)
            .fill_from_metrics(report, |f| format_accuracy(f.recognition.accuracy)),
    ];
    columns.extend(report.axes.iter().map(|axis| {
        Column::new(axis, axis, "", Kind::Axis).fill_from_points(report, |point| {
            point.settings.get(axis).map(|value| (numbers::setting(value), value.as_f64()))
        })
    }));
    columns.push(
        text_column("result", "result")
            .fill_from_points(report, |point| Some((report.result(point), None))),
    );
    columns.push(text_column("basis", "basis").fill_from_points(report, |point| {
        let text = if point.verified { "verified" } else { "sampled" };
        point.figures.as_ref().map(|_| (text.into(), None))
    }));
    columns.extend(COST_METRICS.iter().map(|&(key, label, unit, get_cell)| {
        Column::new(key, label, unit, Kind::Cost).fill_from_metrics(report, get_cell)
    }));
    columns.push(text_column("interval", "95% interval").fill_from_metrics(report, |f| {
        let [low, high] = f.recognition.accuracy_interval;
        Some((format!("{}–{}", percent(low), percent(high)), Some(100.0 * low)))
    }));
    columns.push(text_column("difference", "difference (95%)").fill_from_points(report, |point| {
        let versus = point.versus?;
        let text = format!("{} on #{}", numbers::difference(versus.difference), versus.point);
        Some((text, Some(100.0 * versus.difference.value)))
    }));
    columns.extend(build_accuracy_columns(report));
    columns.retain(|column| column.cells.iter().any(Option::is_some));
    set_limits(&mut columns, report);
    columns
}

/// The accuracies other than the pooled test accuracy.
fn build_accuracy_columns(report: &Report) -> Vec<Column> {
    let accuracy_column = |key: &str, label: &str| Column::new(key, label, "%", Kind::Benefit);
    let mut columns = vec![
        accuracy_column("development_accuracy", "development accuracy")
            .fill_from_metrics(report, |f| format_accuracy(f.recognition.development_accuracy?)),
        accuracy_column("float_accuracy", "unpruned float accuracy")
            .fill_from_metrics(report, |f| format_accuracy(f.recognition.float_accuracy?)),
        accuracy_column("mean_accuracy", "mean of sets").fill_from_metrics(report, |f| {
            format_accuracy(f.recognition.mean_accuracy).filter(|_| f.recognition.sets.len() > 1)
        }),
    ];
    let set_names: BTreeSet<&str> = report
        .measured()
        .flat_map(|(_, metrics)| &metrics.recognition.sets)
        .map(|set| set.name.as_str())
        .collect();
    if set_names.len() > 1 {
        columns.extend(set_names.into_iter().map(|name| {
            accuracy_column(&format!("accuracy.{name}"), name).fill_from_metrics(report, |f| {
                let estimate = f.recognition.sets.iter().find(|set| set.name == name)?.accuracy;
                let text = numbers::share(estimate.value, [estimate.low, estimate.high]);
                format_accuracy(estimate.value).map(|(_, value)| (text, value))
            })
        }));
    }
    columns
}

fn set_limits(columns: &mut [Column], report: &Report) {
    let checks = report.measured().next().map_or(&[][..], |(point, _)| &point.margins);
    for check in checks {
        let limit = match check.budget {
            // A point's clock limit is its own chip's clock, which an axis may vary.
            Budget::ClockHz => report.budgets.clock_hz.map(|clock| clock.0 as f64 / 1e6),
            Budget::Accuracy => Some(100.0 * check.limit),
            _ => Some(check.limit),
        };
        let key = get_budget_key(check.budget);
        if let Some(column) = columns.iter_mut().find(|column| column.key == key) {
            column.limit = limit;
        }
    }
}
