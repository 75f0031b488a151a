//! The JSON that the page's scripts read. `data.js` is its decoder.

use std::collections::HashMap;

use serde::Serialize;
use sim::chip::MemoryRegion;
use sim::units::Bytes;

use super::columns::{Column, build_columns, get_budget_key, get_cost_key};
use crate::budgets::Check;
use crate::figures::{Cost, Figures};
use crate::report::numbers::{self, amount, budget_name};
use crate::report::{Point, Report};
use crate::technology::{Area, Consumption};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageData<'a> {
    synthetic: bool,
    minimised_key: &'static str,
    cost_keys: [&'static str; 4],
    conditions: &'a [String],
    /// The recommended point, or else the nearest to the budgets.
    recommended_id: Option<usize>,
    meets_budgets: bool,
    columns: Vec<Column>,
    groups: Vec<Group<'a>>,
    points: Vec<PointData>,
    shared_values: Vec<String>,
}

/// The consecutive points of one comparison, or all points.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Group<'a> {
    title: String,
    point_count: usize,
    varied_axes: Vec<&'a str>,
}

/// Serialized as an array, since field names would be most of its size.
#[derive(Serialize)]
struct PointData(Status, Option<usize>, Vec<usize>);

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pass,
    Fail,
    Error,
}

/// Distinct values as JSON text. Points refer to them by index, and the page parses only those of
/// the selected points.
#[derive(Default)]
struct Interner(HashMap<String, usize>);

impl Interner {
    fn intern(&mut self, value: &impl Serialize) -> usize {
        let next_index = self.0.len();
        let json = serde_json::to_string(value).expect("metrics have only string keys");
        *self.0.entry(json).or_insert(next_index)
    }

    fn into_values(self) -> Vec<String> {
        let mut entries = Vec::from_iter(self.0);
        entries.sort_unstable_by_key(|(_, index)| *index);
        entries.into_iter().map(|(json, _)| json).collect()
    }
}

impl<'a> PageData<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut interner = Interner::default();
        let encode_point = |point: &Point| {
            let baseline_id = point.versus.map(|versus| versus.point);
            let Some(metrics) = &point.figures else {
                return PointData(Status::Error, None, vec![interner.intern(&point.error)]);
            };
            let status = if point.passed { Status::Pass } else { Status::Fail };
            PointData(status, baseline_id, intern_details(point, metrics, &mut interner))
        };
        let points = report.points.iter().map(encode_point).collect();
        let groups = report.groups().into_iter().map(|(title, points)| Group {
            title,
            point_count: points.len(),
            varied_axes: report.varied_axes(&points),
        });
        let recommendation = report.recommendation.as_ref();
        Self {
            synthetic: report.synthetic,
            minimised_key: get_cost_key(report.minimise),
            cost_keys: Cost::ALL.map(get_cost_key),
            conditions: &report.conditions,
            recommended_id: recommendation.map(|recommendation| recommendation.point),
            meets_budgets: recommendation.is_some_and(|it| it.meets_budgets),
            columns: build_columns(report),
            groups: groups.collect(),
            points,
            shared_values: interner.into_values(),
        }
    }
}

/// Returns indices in the order that `getDetails` in `data.js` expects.
fn intern_details(point: &Point, metrics: &Figures, interner: &mut Interner) -> Vec<usize> {
    let Figures { timing, timeline, energy, .. } = metrics;
    let image_ram_bytes =
        if metrics.model_in == MemoryRegion::Ram { metrics.image_bytes.0 } else { 0 };
    let used_ram_bytes = timing.code_bytes.0 + timing.working_ram_bytes.0 + image_ram_bytes;
    let memory = [
        timing.code_bytes,
        metrics.model_bytes,
        metrics.image_bytes - metrics.model_bytes,
        timing.working_ram_bytes,
        Bytes(timing.ram_bytes.0.saturating_sub(used_ram_bytes)),
    ];
    let Area { core, speech_unit, sram, rom_or_flash, .. } = metrics.area_mm2;
    let model_region = metrics.model_in.get_name();
    let chip = (timing.clock_hz, timeline.fifo_capacity, timing.drops_samples, model_region);
    let mut indices = vec![
        interner.intern(&chip),
        interner.intern(&(&timeline.utterance, timeline.step_seconds, &timeline.frames)),
        interner.intern(&timeline.fifo_occupancy),
        interner.intern(&metrics.recognition.confusions),
        interner.intern(&timing.cycles_per_frame.stages.each()),
        interner.intern(&memory),
        interner.intern(&[core, speech_unit, sram, rom_or_flash].map(|mm2| mm2 as f32)),
    ];
    for consumption in [energy.utterance_uj, energy.listening_mw, energy.idle_mw] {
        let Consumption { core, speech_unit, memory, waiting, leakage, .. } = consumption;
        let components = [core, speech_unit, memory, waiting, leakage];
        indices.push(interner.intern(&components.map(|value| value as f32)));
    }
    indices.extend(point.margins.iter().map(|check| interner.intern(&format_check(check))));
    indices
}

fn format_check(check: &Check) -> impl Serialize {
    let Check { budget, limit, value } = *check;
    let texts = [amount(budget, limit), amount(budget, value), numbers::margin(check)];
    (get_budget_key(budget), budget_name(budget), check.is_broken(), texts)
}
