//! Static scatter plots of accuracy against a cost, as SVG. `html/scatter.js` is the interactive one.

use std::collections::BTreeMap;

use super::numbers::{percent, rounded};
use super::svg::{
    FRAME, HEIGHT, STYLE, Scale, WIDTH, document, frame_labels, level_lines, number, text,
};
use super::{Point, Report};
use crate::figures::Cost;

/// Above this count the dots are smaller, and only the front has error bars.
const DENSE_POINT_COUNT: usize = 100;

/// A measured point with a finite cost.
struct Dot<'a> {
    point: &'a Point,
    cost: f64,
    /// From 0 to 1.
    accuracy: f64,
    interval: [f64; 2],
}

pub(super) fn file_name(cost: Cost) -> String {
    format!("accuracy-{cost:?}.svg").to_lowercase()
}

/// In the unit of `Cost::of`.
fn get_cost_limit(Report { budgets, .. }: &Report, cost: Cost) -> Option<f64> {
    match cost {
        Cost::Area => budgets.area_mm2,
        Cost::Energy => budgets.energy_uj,
        Cost::Clock => budgets.clock_hz.map(|clock| clock.0 as f64 / 1e6),
        Cost::Bytes => budgets.model_bytes.map(|bytes| bytes.0 as f64 / 1024.0),
    }
}

/// With `allow_logarithmic`, logarithmic where `values` span more than a factor of 10.
fn fit_scale(
    values: impl Iterator<Item = f64> + Clone,
    pixels: [f64; 2],
    allow_logarithmic: bool,
) -> Scale {
    let minimum = values.clone().reduce(f64::min).unwrap_or(0.0);
    let maximum = values.fold(0.0, f64::max);
    let logarithmic = allow_logarithmic && minimum > 0.0 && maximum > 10.0 * minimum;
    let padding = 0.05 * (maximum - minimum).max(0.02 * maximum).max(1e-3);
    let values = if logarithmic {
        [minimum / 1.15, maximum * 1.15]
    } else {
        [(minimum - padding).max(0.0), maximum + padding]
    };
    Scale { logarithmic, values, pixels }
}

/// The Pareto front of each comparison under each condition, in order of cost.
fn find_fronts<'a>(report: &Report, dots: &'a [Dot<'a>]) -> Vec<Vec<&'a Dot<'a>>> {
    let mut groups: BTreeMap<_, Vec<&Dot>> = BTreeMap::new();
    for dot in dots {
        let conditions = format!("{:?}", report.get_conditions(dot.point));
        groups.entry((&dot.point.comparison, conditions)).or_default().push(dot);
    }
    for group in groups.values_mut() {
        group.sort_by(|a, b| a.cost.total_cmp(&b.cost).then(b.accuracy.total_cmp(&a.accuracy)));
        group.dedup_by(|next, best| next.accuracy <= best.accuracy);
    }
    groups.into_values().collect()
}

/// An SVG document of accuracy against `cost`, with the fronts, the budgets and the intervals.
pub(super) fn standalone(report: &Report, cost: Cost) -> String {
    let dots = report.measured().map(|(point, metrics)| Dot {
        point,
        cost: cost.of(metrics),
        accuracy: metrics.recognition.accuracy,
        interval: metrics.recognition.accuracy_interval,
    });
    let mut dots: Vec<Dot> = dots.filter(|dot| dot.cost.is_finite()).collect();
    let recommended_id = report.recommendation.as_ref().map(|recommendation| recommendation.point);
    dots.sort_by_key(|dot| (Some(dot.point.id) == recommended_id, dot.point.passed));

    let [left, right, bottom, top] = FRAME;
    let (cost_limit, accuracy_limit) = (get_cost_limit(report, cost), report.budgets.accuracy);
    let x_scale = fit_scale(dots.iter().map(|dot| dot.cost).chain(cost_limit), [left, right], true);
    let accuracies = dots.iter().flat_map(|dot| dot.interval).chain(accuracy_limit);
    let y_scale = fit_scale(accuracies.map(|accuracy| 100.0 * accuracy), [bottom, top], false);
    let to_y = |accuracy: f64| y_scale.pixel(100.0 * accuracy);
    let to_position = |dot: &Dot| (x_scale.pixel(dot.cost), to_y(dot.accuracy));

    let mut shapes = draw_axes(&x_scale, &y_scale, cost, report.synthetic);
    let mut add_path = |class, data| shapes.push(format!(r#"<path class="{class}" d="{data}"/>"#));
    if let Some(x) = cost_limit.map(|limit| x_scale.pixel(limit)) {
        add_path("budget", format!("M{x:.1} {top}V{bottom}"));
    }
    if let Some(y) = accuracy_limit.map(to_y) {
        add_path("budget", format!("M{left} {y:.1}H{right}"));
    }
    let fronts = find_fronts(report, &dots);
    for front in &fronts {
        let steps = front.iter().enumerate().map(|(index, dot)| match (index, to_position(dot)) {
            (0, (x, y)) => format!("M{x:.1} {y:.1}"),
            (_, (x, y)) => format!("H{x:.1}V{y:.1}"),
        });
        add_path("front", steps.collect());
    }
    let is_dense = dots.len() > DENSE_POINT_COUNT;
    for dot in if is_dense { fronts.concat() } else { dots.iter().collect() } {
        let [low, high] = dot.interval.map(to_y);
        add_path("interval", format!("M{:.1} {low:.1}V{high:.1}", x_scale.pixel(dot.cost)));
    }

    let (cost_name, unit) = cost.label();
    for dot in &dots {
        let ((x, y), id) = (to_position(dot), dot.point.id);
        let class = if dot.point.passed { "pass" } else { "fail" };
        let radius = if is_dense { 3 } else { 5 };
        if Some(id) == recommended_id {
            shapes.push(format!(r#"<circle class="chosen" cx="{x:.1}" cy="{y:.1}" r="10"/>"#));
        }
        let title = format!("#{id}: {}%, {} {unit}", percent(dot.accuracy), rounded(dot.cost));
        shapes.push(format!(
            r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="{radius}"><title>{title}</title></circle>"#
        ));
    }
    let name = format!("{}: accuracy against {cost_name}", report.name);
    document(&name, WIDTH, &format!("<style>{STYLE}</style>"), &shapes)
}

/// The background, grid, labels and legend.
fn draw_axes(x_scale: &Scale, y_scale: &Scale, cost: Cost, is_synthetic: bool) -> Vec<String> {
    let [left, _, bottom, top] = FRAME;
    let mut shapes = vec![format!(r#"<rect class="paper" width="{WIDTH}" height="{HEIGHT}"/>"#)];
    for tick in x_scale.ticks() {
        let x = x_scale.pixel(tick);
        shapes.push(format!(r#"<path class="grid" d="M{x:.1} {top}V{bottom}"/>"#));
        shapes.push(text(x, bottom + 18.0, "middle", &number(tick)));
    }
    shapes.extend(level_lines(y_scale));
    let (cost_name, unit) = cost.label();
    let y_title = if is_synthetic { "accuracy on synthetic speech, %" } else { "accuracy, %" };
    shapes.extend(frame_labels(&format!("{cost_name}, {unit}"), y_title));
    let legend = [
        ("pass", "passes"),
        ("fail", "fails"),
        ("chosen", "chosen"),
        ("front", "front"),
        ("budget", "budget"),
        ("interval", "95% interval"),
    ];
    for (index, (class, label)) in legend.into_iter().enumerate() {
        let x = left + 10.0 + 96.0 * index as f64;
        shapes.push(match index {
            0..3 => format!(r#"<circle class="{class}" cx="{x}" cy="16" r="5"/>"#),
            _ => format!(r#"<path class="{class}" d="M{} 16h18"/>"#, x - 12.0),
        });
        shapes.push(text(x + 11.0, 20.0, "start", label));
    }
    shapes
}
