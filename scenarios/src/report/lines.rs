//! Line plots of a study's figures, as SVG.

use files::escape_markup as escape;

use super::svg::{FRAME, HEIGHT, STYLE, Scale, WIDTH, document, frame_labels, level_lines, text};
use crate::study::{Figure, Reading};

/// Okabe and Ito's, which colour-blind readers can tell apart. Past these, lines are dashed.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const LEGEND_WIDTH: f64 = 240.0;

pub(crate) fn plot(figure: &Figure, synthetic: bool) -> String {
    let [left, right, bottom, top] = FRAME;
    let readings = figure.lines.iter().flat_map(|line| &line.readings);
    let most =
        readings.map(|one| one.interval.map_or(one.value, |ends| ends[1])).fold(1e-3, f64::max);
    let y = Scale { logarithmic: false, values: [0.0, 1.05 * most], pixels: [bottom, top] };
    let x = |step: usize| left + (right - left) * (step as f64 + 0.5) / figure.steps.len() as f64;
    let (width, caveat) =
        (WIDTH + LEGEND_WIDTH, if synthetic { ", on synthetic speech" } else { "" });
    let title = format!("{}{caveat}", figure.title);

    let mut shapes = vec![format!(r#"<rect class="paper" width="{width}" height="{HEIGHT}"/>"#)];
    shapes.extend(level_lines(&y));
    shapes.extend(frame_labels(&escape(&figure.across), &escape(&figure.up)));
    shapes.push(text(left, 20.0, "start", &escape(&title)));
    let steps = figure.steps.iter().enumerate();
    shapes.extend(steps.map(|(at, step)| text(x(at), bottom + 18.0, "middle", &escape(step))));
    for (index, line) in figure.lines.iter().enumerate() {
        // Side by side, so that intervals do not hide each other.
        let x = |step| x(step) + 6.0 * (index as f64 - (figure.lines.len() - 1) as f64 / 2.0);
        let (colour, legend) = (COLOURS[index % COLOURS.len()], top + 20.0 * index as f64);
        let mut path = format!("M{WIDTH} {legend}h20");
        for (step, Reading { value, interval }) in line.readings.iter().enumerate() {
            let (across, up) = (x(step), y.pixel(*value));
            path += &format!("{}{across:.1} {up:.1}", if step == 0 { 'M' } else { 'L' });
            shapes.extend(interval.map(|ends| ends.map(|end| y.pixel(end))).map(|[low, high]| {
                format!(r#"<path class="interval" d="M{across:.1} {low:.1}V{high:.1}"/>"#)
            }));
            shapes
                .push(format!(r#"<circle fill="{colour}" cx="{across:.1}" cy="{up:.1}" r="4"/>"#));
        }
        let dashes = if index < COLOURS.len() { "none" } else { "5 3" };
        shapes.push(format!(
            r#"<path stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}" d="{path}"/>"#
        ));
        shapes.push(text(WIDTH + 26.0, legend + 4.0, "start", &escape(&line.name)));
    }
    document(&title, width, &format!("<style>{STYLE}</style>"), &shapes)
}
