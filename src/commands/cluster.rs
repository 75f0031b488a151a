//! The options that send work to Slurm, and the `shard` that it runs for a training.

use std::error::Error;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use scenarios::slurm::Slurm;
use trainer::training::{Crew, run_order};

use crate::output::{Verdict, print_note};

#[derive(clap::Args)]
pub struct Cluster {
    /// Where the work runs
    #[arg(long, value_enum, default_value_t)]
    executor: Place,
    #[command(flatten, next_help_heading = "With --executor slurm")]
    slurm: SlurmArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Place {
    /// In this process
    #[default]
    Local,
    /// As job arrays; every node must reach this program, the data and the output's directory
    Slurm,
}

#[derive(clap::Args, Default, PartialEq)]
struct SlurmArgs {
    /// The partition
    #[arg(long)]
    partition: Option<String>,
    /// The account to charge
    #[arg(long)]
    account: Option<String>,
    /// The quality of service
    #[arg(long)]
    qos: Option<String>,
    /// The time limit of one task, as sbatch takes it
    #[arg(long)]
    time: Option<String>,
    /// The memory of one task, such as 4G
    #[arg(long, value_name = "SIZE")]
    mem: Option<String>,
    /// The cores of one task
    #[arg(long, value_name = "N")]
    cpus_per_task: Option<u32>,
    /// How many more times a failed task is submitted [default: 2]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// How long a file written on one node may take to appear on another [default: 120]
    #[arg(long, value_name = "SECONDS")]
    latency_wait: Option<u32>,
}

const DEFAULT_RETRIES: u32 = 2;
/// Twice the time for which NFS caches a directory by default (`acdirmax`).
const DEFAULT_LATENCY_SECONDS: u32 = 120;

impl Cluster {
    /// The cluster, if one was asked for, whose tasks run this program's `command`.
    pub fn slurm(self, command: &str) -> anyhow::Result<Option<Slurm>> {
        if self.executor == Place::Local {
            ensure!(self.slurm == SlurmArgs::default(), "Slurm's options need --executor slurm");
            return Ok(None);
        }
        let args = self.slurm;
        let options = [
            ("partition", args.partition),
            ("account", args.account),
            ("qos", args.qos),
            ("time", args.time),
            ("mem", args.mem),
            ("cpus-per-task", args.cpus_per_task.map(|count| count.to_string())),
        ];
        let format_option =
            |(name, value): (_, Option<String>)| Some(format!("--{name}={}", value?));
        let latency_seconds = args.latency_wait.unwrap_or(DEFAULT_LATENCY_SECONDS);
        Ok(Some(Slurm {
            worker: vec![std::env::current_exe()?.into(), command.into()],
            sbatch_options: options.into_iter().filter_map(format_option).collect(),
            retries: args.retries.unwrap_or(DEFAULT_RETRIES),
            latency_wait: Duration::from_secs(latency_seconds.into()),
            notify: |notice| print_note(notice),
        }))
    }
}

/// Runs each pass of a training as a job array.
pub struct SlurmCrew<'a> {
    pub slurm: Slurm,
    pub folder: &'a Path,
    pub shards: NonZeroUsize,
}

impl Crew for SlurmCrew<'_> {
    fn shards(&self) -> NonZeroUsize {
        self.shards
    }

    fn run(
        &self,
        orders: &[Vec<u8>],
        has_result: &dyn Fn(usize) -> bool,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        match self.slurm.run_tasks(self.folder, orders, &|_| (), has_result)?.first() {
            Some(failure) => Err(format!("shard {}: {failure}", failure.task).into()),
            None => Ok(()),
        }
    }
}

/// Do one shard of a training that runs on Slurm
#[derive(clap::Args)]
pub struct ShardArgs {
    /// The file that the training wrote for it
    file: PathBuf,
}

pub fn run_shard(args: ShardArgs) -> anyhow::Result<Verdict> {
    run_order(&files::read_bytes(&args.file)?).context("the shard failed")?;
    Ok(Verdict::Passed)
}
