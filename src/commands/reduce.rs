//! `uttersim reduce`.

use std::path::PathBuf;

use lvcsr::reduction::Reducer;
use serde::Serialize;
use trainer::export::ExportOptions;
use trainer::features::FeatureSpec;
use trainer::model::Model;

use super::corpora::Commands;
use crate::output::{Output, Verdict};

/// Cut a large model down to one that fits a chip, ready for `export`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  uttersim reduce en.model data/train --kib 64 --out chip.model")]
pub struct Args {
    /// The large model
    model: PathBuf,
    /// Corpus folders to prune and re-estimate on
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The most that the exported model may take, in units of 1,024 bytes
    #[arg(long)]
    kib: f64,
    /// Where to write the small model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Gaussians a state
    #[arg(long, default_value_t = 2)]
    mixtures: usize,
    /// Bits in each exported mean and scale: 16 or 8
    #[arg(long, default_value_t = ExportOptions::default().bits)]
    bits: u8,
    /// The chip's front end, as a recipe's `features` in a RON file [default: the reference model's]
    #[arg(long, value_name = "FILE")]
    features: Option<PathBuf>,
    #[command(flatten)]
    commands: Commands,
}

#[derive(Serialize)]
struct Summary {
    states: usize,
    gaussians: usize,
    dims: usize,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    files::check_output_file(&args.out)?;
    let chip: FeatureSpec = args.features.map(files::read_ron).transpose()?.unwrap_or_default();
    let export = ExportOptions { bits: args.bits, ..ExportOptions::default() };
    export.validate()?;
    let (large, corpora) =
        (Model::open(&args.model)?, args.commands.open_for_training(&args.data, out)?);
    let bar = out.progress("reducing", 1);
    let model = Reducer::new(&large, &corpora, &chip)?.reduce(
        (args.kib * 1024.0) as usize,
        args.mixtures,
        export,
    )?;
    drop(bar);
    model.save(&args.out)?;
    let summary @ Summary { states, gaussians, dims } = Summary {
        states: model.states(),
        gaussians: model.gaussians(),
        dims: model.front_end.dims(),
    };
    out.result(&summary, || {
        let path = args.out.display();
        format!(
            "{path}: {states} of {} states, {gaussians} Gaussians in {dims} dimensions",
            large.states()
        )
    })?;
    Ok(Verdict::Passed)
}
