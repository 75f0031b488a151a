//! `uttersim export-design`.

use std::path::PathBuf;

use scenarios::archive::{ExportedDesign, export_design};

use crate::output::{Output, Verdict};

/// Write the chip file, recipe, model and images of one point of a sweep
#[derive(clap::Args)]
#[command(after_help = "Example:
  uttersim export-design uttersim-out/quickstart --point 1 --out design")]
pub struct Args {
    /// The directory that holds the sweep's report
    #[arg(value_name = "REPORT_DIR")]
    report_directory: PathBuf,
    /// The point's number in the report
    #[arg(long, value_name = "N", value_parser = |text: &str| text.trim_start_matches('#').parse::<usize>())]
    point: usize,
    /// The directory to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let design = export_design(&args.report_directory, args.point, &args.out)?;
    if !design.matches_report {
        out.warn("this release exports other images than the sweep measured; run the sweep again");
    }
    out.result(&design, || format_text(&design))?;
    Ok(Verdict::of(design.matches_report))
}

fn format_text(design: &ExportedDesign) -> String {
    let ExportedDesign { chip, recipe, model, images, technology, firmware, .. } = design;
    let paths = [chip, recipe, model].into_iter().chain(images).chain(technology).chain(firmware);
    let listing: String = paths.map(|path| format!("  {}\n", path.display())).collect();
    let firmware = firmware.iter().map(|elf| format!(" --firmware {}", elf.display()));
    format!(
        "Wrote:\n{listing}To run an image on a corpus or on recordings:\n  uttersim run IMAGE DATA --chip {}{}",
        chip.display(),
        firmware.collect::<String>()
    )
}
