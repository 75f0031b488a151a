//! What all plots share: the frame, scales, labels and the document.

use files::escape_markup;

/// Colours for light and dark pages. The page's own sheet holds these rules too.
pub(super) const STYLE: &str = include_str!("plot.css");

pub(super) const WIDTH: f64 = 760.0;
pub(super) const HEIGHT: f64 = 480.0;
/// The plotting area: left, right, bottom and top.
pub(super) const FRAME: [f64; 4] = [64.0, WIDTH - 16.0, HEIGHT - 48.0, 36.0];

/// From values to pixels.
pub(super) struct Scale {
    pub logarithmic: bool,
    pub values: [f64; 2],
    pub pixels: [f64; 2],
}

impl Scale {
    pub fn pixel(&self, value: f64) -> f64 {
        let bend = |value: f64| if self.logarithmic { libm::log(value) } else { value };
        let ([low, high], [from, to]) = (self.values.map(bend), self.pixels);
        from + (to - from) * (bend(value) - low) / (high - low)
    }

    /// Round values: 1, 2 and 5 times a power of ten, or multiples of one such.
    pub fn ticks(&self) -> Vec<f64> {
        let [low, high] = self.values;
        let round = (-6..12)
            .flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * libm::exp10(power.into())));
        if self.logarithmic {
            return round.filter(|tick| (low..=high).contains(tick)).collect();
        }
        let step = round.into_iter().find(|step| (high - low) / step <= 8.0).unwrap_or(high);
        ((low / step).ceil() as i64..=(high / step) as i64)
            .map(|count| count as f64 * step)
            .collect()
    }
}

/// `text` is already escaped.
pub(super) fn text(x: f64, y: f64, anchor: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
}

pub(super) fn number(tick: f64) -> String {
    ((tick * 1e6).round() / 1e6).to_string()
}

/// A grid line and a label at each of the vertical scale's ticks.
pub(super) fn level_lines(y: &Scale) -> impl Iterator<Item = String> {
    let [left, right, ..] = FRAME;
    y.ticks().into_iter().flat_map(move |tick| {
        let line = format!(r#"<path class="grid" d="M{left} {:.1}H{right}"/>"#, y.pixel(tick));
        [line, text(left - 8.0, y.pixel(tick) + 4.0, "end", &number(tick))]
    })
}

/// The names of the two axes.
pub(super) fn frame_labels(across: &str, up: &str) -> [String; 2] {
    let [left, right, bottom, top] = FRAME;
    let up = text(-(top + bottom) / 2.0, 16.0, "middle", up);
    let across = text((left + right) / 2.0, HEIGHT - 10.0, "middle", across);
    [across, format!(r#"<g transform="rotate(-90)">{up}</g>"#)]
}

/// A plot of `shapes`, which screen readers call `name`. `style` is an element, or empty.
pub(super) fn document(name: &str, width: f64, style: &str, shapes: &[String]) -> String {
    let (name, shapes) = (escape_markup(name), shapes.join("\n"));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"plot\" viewBox=\"0 0 {width} {HEIGHT}\" \
         role=\"img\" aria-label=\"{name}\">{style}\n{shapes}\n</svg>\n"
    )
}
