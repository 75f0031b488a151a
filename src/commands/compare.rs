//! `uttersim compare`.

use std::path::PathBuf;

use scenarios::report::compare::{Change, StoredReport, Tolerance};
use scenarios::report::numbers::{grouped, rounded};
use serde_json::json;

use crate::output::{Output, Verdict};
use crate::table::table;

/// Show what moved between two sweeps, and fail if something got worse
#[derive(clap::Args)]
#[command(after_help = "Example:
  uttersim compare baseline/report.json uttersim-out/quickstart/report.json --tolerance 2

Exit status 1 means that a point is gone, no longer passes, or got worse by more than a tolerance.")]
pub struct Args {
    /// The earlier report.json
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// By how many percent a size, cycle count, clock, latency, energy, power or area may grow
    #[arg(long, default_value_t = 1.0, value_name = "PERCENT", value_parser = percent)]
    tolerance: f64,
    /// By how many percentage points accuracy may fall
    #[arg(long, default_value_t = 0.5, value_name = "POINTS", value_parser = percent)]
    accuracy_tolerance: f64,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .ok_or("expected a number from 0 up")
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let tolerance =
        Tolerance { cost: args.tolerance / 100.0, accuracy: args.accuracy_tolerance / 100.0 };
    let (old, new) = (StoredReport::open(&args.old)?, StoredReport::open(&args.new)?);
    let (changes, data_differences) =
        (old.compare_points(&new, tolerance), old.compare_test_data(&new));
    let regressions = changes.iter().filter(|change| change.regressed).count();
    let document = json!({ "changes": changes, "regressions": regressions, "test_data_differences": data_differences });
    out.result(&document, || {
        let rows: Vec<_> = changes.iter().map(row).collect();
        let mut text = match changes.len() {
            0 => "Nothing moved.\n".into(),
            count => {
                let moved = table(&["point", "figure", "old", "new", "change", ""], &rows);
                format!("{moved}{count} moved, {regressions} past the tolerance.\n")
            }
        };
        if !data_differences.is_empty() {
            text += &format!("The test data differ: {}.", data_differences.join("; "));
        }
        text
    })?;
    Ok(Verdict::of(regressions == 0))
}

fn row(change: &Change) -> Vec<String> {
    let number =
        |value: f64| if value.fract() == 0.0 { grouped(value as u64) } else { rounded(value) };
    let [old, new] = [change.old, change.new].map(|value| value.map_or("-".into(), number));
    let by = match change.old.zip(change.new) {
        Some((old, new)) if change.figure == "accuracy" => {
            format!("{:+.2} points", 100.0 * (new - old))
        }
        Some((old, new)) if change.figure != "passed" && old > 0.0 => {
            format!("{:+.2}%", 100.0 * (new / old - 1.0))
        }
        _ => String::new(),
    };
    vec![
        change.point.clone(),
        change.figure.clone(),
        old,
        new,
        by,
        if change.regressed { "worse" } else { "" }.into(),
    ]
}
