//! Figures as people read them.

use sim::units::Hertz;
use trainer::intervals::Estimate;

use crate::budgets::{Budget, Check};

/// 118140 as `118,140`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// 0.905 as `90.5`.
pub fn percent(share: f64) -> String {
    format!("{:.1}", 100.0 * share)
}

/// Rounded up, so that the clock shown is enough.
pub fn megahertz(clock: Hertz) -> String {
    format!("{:.2}", clock.0.div_ceil(10_000) as f64 / 100.0)
}

/// At least three significant digits.
pub fn rounded(value: f64) -> String {
    let decimals =
        [100.0, 10.0, 1.0, 0.1, 0.01].iter().take_while(|&&step| value.abs() < step).count();
    if value == 0.0 { "0".into() } else { format!("{value:.decimals$}") }
}

/// A share with its interval: `90.5 (87.1–93.0)`.
pub fn share(value: f64, [low, high]: [f64; 2]) -> String {
    format!("{} ({}–{})", percent(value), percent(low), percent(high))
}

/// A difference in points, marked `~` if it is within noise: `+1.2 (-0.4 to +2.9) ~`.
pub fn difference(estimate: Estimate) -> String {
    let [value, low, high] =
        [estimate.value, estimate.low, estimate.high].map(|share| 100.0 * share);
    if estimate == Estimate::ZERO {
        return "none".into();
    }
    let mark = if estimate.within_noise() { " ~" } else { "" };
    format!("{value:+.1} ({low:+.1} to {high:+.1}){mark}")
}

/// A setting's value without JSON's quotes.
pub fn setting(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What a budget is called.
pub fn budget_name(budget: Budget) -> &'static str {
    match budget {
        Budget::ClockHz => "clock",
        Budget::ModelBytes => "model size",
        Budget::ImageBytes => "image size",
        Budget::RamBytes => "RAM",
        Budget::WorkingRamBytes => "working RAM",
        Budget::LatencyMs => "latency",
        Budget::Accuracy => "accuracy",
        Budget::EnergyUj => "energy",
        Budget::AreaMm2 => "area",
    }
}

/// A budget's limit or value, with its unit.
pub fn amount(budget: Budget, value: f64) -> String {
    match budget {
        _ if value.is_infinite() => "out of reach".into(),
        Budget::ClockHz => format!("{} MHz", megahertz(Hertz(value as u64))),
        Budget::ModelBytes | Budget::ImageBytes | Budget::RamBytes | Budget::WorkingRamBytes => {
            format!("{} bytes", grouped(value as u64))
        }
        Budget::LatencyMs => format!("{} ms", rounded(value)),
        Budget::Accuracy => format!("{}%", percent(value)),
        Budget::EnergyUj => format!("{} µJ", rounded(value)),
        Budget::AreaMm2 => format!("{} mm²", rounded(value)),
    }
}

/// `clock (25.10 MHz against 24.00 MHz)`.
pub fn breach(&Check { budget, limit, value }: &Check) -> String {
    format!("{} ({} against {})", budget_name(budget), amount(budget, value), amount(budget, limit))
}

/// `+12.5%`, or `+1.2 points` for accuracy. Rounded down, so that a broken budget is negative.
pub fn margin(check: &Check) -> String {
    // The offset absorbs binary representation error in fractions such as 0.95 - 0.94.
    let offset = if check.is_broken() { 0.0 } else { 1e-9 };
    let percentage = (1000.0 * check.margin() + offset).floor() / 10.0;
    match check.budget {
        _ if percentage.is_infinite() => "out of reach".into(),
        Budget::Accuracy => format!("{percentage:+.1} points"),
        _ => format!("{percentage:+.1}%"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_well() {
        assert_eq!([0, 999, 1_000, 1_004_050].map(grouped), ["0", "999", "1,000", "1,004,050"]);
        assert_eq!([0.0, 0.012345, 1.2345, 1234.6].map(rounded), ["0", "0.0123", "1.23", "1235"]);
        assert_eq!([24_000_000, 24_000_001].map(Hertz).map(megahertz), ["24.00", "24.01"]);
    }
}
