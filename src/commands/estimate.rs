//! `uttersim estimate`.

use scenarios::analytic::Analytic;
use scenarios::estimate::{Shape, Simulated};
use scenarios::report::numbers::{grouped, megahertz};
use serde::Serialize;
use trainer::export::ExportOptions;
use trainer::features::FeatureSpec;
use trainer::recipe::CovarianceKind;

use super::target::ChipArgs;
use crate::output::{Output, Verdict};
use crate::table::table;

/// Give the bytes and cycles of a model's shape, with no corpus
///
/// The analytic figures are the name-dialing study's formulas. The cycles come from the firmware
/// running a stand-in model with its search at the cap, so a trained model usually takes fewer.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  uttersim estimate --states 358 --mixtures 3 --dims 27 --chip speech-asic

Exit status 1 means that the shape cannot run on the chip; the analytic figures are still given."
)]
pub struct Args {
    /// HMM states
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    states: u32,
    /// Gaussians a state
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    mixtures: u32,
    /// Feature dimensions
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1_000))]
    dims: u32,
    /// The Gaussians' shape
    #[arg(long, value_enum, default_value_t = Covariance::Diagonal, ignore_case = true)]
    covariance: Covariance,
    /// Entries in the word list
    #[arg(long, default_value_t = 200, value_name = "N", visible_alias = "words")]
    list_size: usize,
    /// The length of a frame
    #[arg(long, default_value_t = FeatureSpec::default().frame_ms, value_name = "MS")]
    frame_ms: f32,
    /// The time from one frame to the next
    #[arg(long, default_value_t = FeatureSpec::default().step_ms, value_name = "MS")]
    step_ms: f32,
    /// Bits in each parameter: 16 or 8
    #[arg(long, default_value_t = ExportOptions::default().bits)]
    bits: u8,
    /// The most states of the word network that stay active
    #[arg(long, default_value_t = ExportOptions::default().max_active, value_name = "STATES")]
    max_active: usize,
    #[command(flatten)]
    chip: ChipArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Covariance {
    #[value(alias = "diag")]
    Diagonal,
    Full,
}

#[derive(Serialize)]
struct Summary<'a> {
    analytic: Analytic,
    chip: &'a str,
    #[serde(flatten)]
    simulated: Option<Simulated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_simulated: Option<String>,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let chip = args.chip.load()?;
    let [states, mixtures, dims] =
        [args.states, args.mixtures, args.dims].map(|count| count as usize);
    let covariance = match args.covariance {
        Covariance::Diagonal => CovarianceKind::Diagonal,
        Covariance::Full => CovarianceKind::Full,
    };
    let features =
        FeatureSpec { frame_ms: args.frame_ms, step_ms: args.step_ms, ..FeatureSpec::default() };
    let export =
        ExportOptions { bits: args.bits, max_active: args.max_active, ..ExportOptions::default() };
    features.validate()?;
    export.validate()?;
    anyhow::ensure!(
        (1..=Shape::MOST_WORDS).contains(&args.list_size),
        "--list-size must be from 1 to {}",
        Shape::MOST_WORDS
    );
    let simulated =
        Shape { states, mixtures, dims, covariance, words: args.list_size, features, export }
            .simulate(&chip);
    let summary = Summary {
        analytic: Analytic::of(states, states * mixtures, dims, covariance),
        chip: &chip.name,
        not_simulated: simulated.as_ref().err().map(ToString::to_string),
        simulated: simulated.ok(),
    };
    out.result(&summary, || text(&summary, args.list_size))?;
    Ok(Verdict::of(summary.simulated.is_some()))
}

fn text(Summary { analytic, chip, simulated, not_simulated }: &Summary, words: usize) -> String {
    let section = |title: &str, rows: &[(&str, String)]| {
        let rows: Vec<_> =
            rows.iter().map(|(name, value)| vec![format!("  {name}"), value.clone()]).collect();
        table(&[title, ""], &rows)
    };
    let formulas = [
        ("model bytes", analytic.bytes.0),
        ("scoring instructions a frame", analytic.instructions),
    ];
    let on_paper =
        section("By the study's formulas", &formulas.map(|(name, count)| (name, grouped(count))));
    let Some(run) = simulated else {
        return format!(
            "{on_paper}Not simulated: {}.",
            not_simulated.as_deref().unwrap_or_default()
        );
    };
    let rows = [
        ("cycles a frame", grouped(run.cycles_per_frame.0)),
        ("  front end", grouped(run.stages.front_end.0)),
        ("  scoring", grouped(run.stages.scoring.0)),
        ("  search", grouped(run.stages.search.0)),
        ("worst frame", grouped(run.worst_frame_cycles.0)),
        ("bound on any frame", grouped(run.at_cap.0)),
        ("lowest clock, MHz", run.min_clock_hz.map_or("-".into(), megahertz)),
        ("model bytes", grouped(run.model_bytes.0)),
        ("image bytes", grouped(run.image_bytes.0)),
        ("RAM bytes", grouped(run.ram_bytes.0)),
        ("  working RAM", grouped(run.working_ram_bytes.0)),
    ];
    let on_chip = section(&format!("On {chip}, with {words} words"), &rows);
    format!(
        "{on_paper}\n{on_chip}\nAn estimate: a stand-in model on synthetic speech, with the search at its cap."
    )
}
