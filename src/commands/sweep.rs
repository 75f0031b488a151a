//! `uttersim sweep`, and the `task` that Slurm runs for it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Context;
use scenarios::cache::{Cache, Stage};
use scenarios::report::Report;
use scenarios::scenario::ScenarioFile;
use scenarios::sweep::{self, Computed, Executor, Progress, Sweep, SweepError, SweepOutput};

use super::cluster::Cluster;
use super::destination::report_folder;
use crate::output::{Output, Verdict};
use crate::table::titled;

/// Train, test and simulate every design of a scenario, and say which to build
#[derive(clap::Args)]
#[command(after_help = "Examples:
  uttersim sweep scenarios/quickstart.ron
  uttersim sweep scenarios/codesign.ron --data corpora --out reports

Exit status 1 means that no point keeps the budgets, or that one could not be measured.")]
pub struct Args {
    /// A RON file
    scenario: PathBuf,
    /// Where to write report.{html,md,csv,json} and the plots [default: uttersim-out/SCENARIO]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The folder that holds the corpora and lists [default: the scenario's]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Where results are kept between runs; sweeps may share one [default: OUT/cache]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Take accuracy and cycles from this build of the firmware
    #[arg(long, value_name = "ELF")]
    firmware: Option<PathBuf>,
    /// Threads in this process [default: one a core]
    #[arg(long, value_name = "N", value_parser = crate::threads::parse_thread_count)]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    cluster: Cluster,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let executor = args.cluster.slurm("task")?.map_or(Executor::Local, Executor::Slurm);
    if let Some(threads) = args.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global()?;
    }
    let file = ScenarioFile {
        data: args.data,
        firmware: args.firmware,
        ..ScenarioFile::open(&args.scenario)?
    };
    let folder = report_folder(args.out, &args.scenario)?;
    Report::list_file_names().try_for_each(|name| files::check_output_file(folder.join(name)))?;
    let cache = Cache::open(args.cache.unwrap_or_else(|| folder.join("cache")))?;

    let bar = out.progress("reading data", 1);
    let show = |Progress { stage, done, total, detail }| {
        bar.set_prefix(match stage {
            Stage::Model => "training",
            Stage::Accuracy => "recognising",
            Stage::Verification => "verifying",
            _ => "simulating",
        });
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(detail);
    };
    let swept = Sweep::open(file, cache).and_then(|sweep| sweep.run(&executor, &show));
    drop(bar);
    let SweepOutput { report, designs, computed } = match swept {
        Err(error @ SweepError::Invalid(_)) => {
            return Err(error).context(args.scenario.display().to_string());
        }
        other => other?,
    };
    designs.write(&folder)?;
    report.write(&folder)?;
    let Computed { models, accuracy_runs, chip_runs, verification_runs } = computed;
    out.result(&report, || text(&report))?;
    out.note(format_args!(
        "Not in the cache: {models} models, {accuracy_runs} accuracy runs, {chip_runs} chip runs, {verification_runs} verification runs."
    ));
    out.note(format_args!(
        "Wrote {}, and the same as .md, .csv and .json.",
        folder.join("report.html").display()
    ));
    Ok(Verdict::of(report.succeeded()))
}

fn text(report: &Report) -> String {
    let tables = report.brief_tables().into_iter().map(titled);
    let lines = [report.coverage()].into_iter().chain(report.findings()).map(|line| line + "\n");
    tables.chain(lines).collect()
}

/// Do one task of a sweep that runs on Slurm
#[derive(clap::Args)]
pub struct TaskArgs {
    /// The file that the sweep wrote for it
    file: PathBuf,
}

pub fn run_task(args: TaskArgs) -> anyhow::Result<Verdict> {
    sweep::run_task(&args.file)?;
    Ok(Verdict::Passed)
}
