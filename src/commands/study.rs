//! `uttersim study`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use scenarios::cache::Cache;
use scenarios::study::{CacheMisses, Figure, Study, StudyError};

use super::destination::report_folder;
use crate::output::{Output, Verdict, show_progress};
use crate::table::titled;

/// Run experiments on large-vocabulary systems: accents, speakers, trees, and cuts for a chip
#[derive(clap::Args)]
#[command(after_help = "Examples:
  uttersim study scenarios/studies/accents-synthetic.ron
  uttersim study scenarios/studies/bridge.ron --data corpora --out reports")]
pub struct Args {
    /// A RON file
    study: PathBuf,
    /// Where to write report.{html,md,csv,json} and the plots [default: uttersim-out/STUDY]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The folder that holds the corpora, lexicons and language model [default: the study's]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The directory of cached results; studies and sweeps may share one [default: OUT/cache]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let study = Study::open(&args.study)?;
    let output_directory = report_folder(args.out, &args.study)?;
    for extension in ["html", "md", "csv", "json"] {
        files::check_output_file(output_directory.join("report").with_extension(extension))?;
    }
    let data = args.data.as_deref().or(args.study.parent()).unwrap_or(Path::new(""));
    let cache = Cache::open(args.cache.unwrap_or_else(|| output_directory.join("cache")))?;
    let bar = out.progress("studying", 1);
    let result = study.run(data, &cache, &|progress| show_progress(&bar, progress));
    drop(bar);
    let (findings, CacheMisses { model_count, experiment_count }) = match result {
        Err(error @ StudyError::Invalid(_)) => {
            return Err(error).context(args.study.display().to_string());
        }
        other => other?,
    };
    findings.write(&output_directory)?;
    out.result(&findings, || {
        findings.figures.iter().map(Figure::table).map(titled).chain([findings.caveat()]).collect()
    })?;
    out.note(format_args!(
        "Not in the cache: {model_count} models, {experiment_count} experiments."
    ));
    out.note(format_args!(
        "Wrote {}, and the same as .md, .csv and .json.",
        output_directory.join("report.html").display()
    ));
    Ok(Verdict::Passed)
}
