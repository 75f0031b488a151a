//! One file a command. Each has `Args`, whose doc comment and `after_help` example are its help,
//! and `run`, whose errors mean bad input.

mod adapt;
mod align;
#[cfg(unix)]
mod board;
mod cache;
mod cluster;
mod compare;
mod completions;
mod corpora;
mod decode;
mod destination;
mod estimate;
mod eval;
mod exec;
mod export;
mod export_design;
mod init;
mod inspect;
mod lm;
mod lockstep;
mod profile;
mod pronounce;
mod reduce;
mod rtl;
mod run;
mod score;
mod study;
mod sweep;
mod switches;
mod target;
mod train;
mod tree;
mod workload;

use crate::output::{Output, Verdict};

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Args),
    Sweep(sweep::Args),
    ExportDesign(export_design::Args),
    Study(study::Args),
    Estimate(estimate::Args),
    Compare(compare::Args),
    Inspect(inspect::Args),
    Cache(cache::Args),
    #[command(hide = true)]
    Task(sweep::TaskArgs),
    #[command(hide = true)]
    Shard(cluster::ShardArgs),
    Train(train::Args),
    Adapt(adapt::Args),
    Lm(lm::Args),
    Decode(decode::Args),
    Align(align::Args),
    Score(score::Args),
    Tree(tree::Args),
    Reduce(reduce::Args),
    Pronounce(pronounce::Args),
    Export(export::Args),
    Eval(eval::Args),
    Run(run::Args),
    Exec(exec::Args),
    Lockstep(lockstep::Args),
    #[cfg(unix)]
    Board(board::Args),
    Profile(profile::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, out: &Output) -> anyhow::Result<Verdict> {
        match self {
            Self::Init(args) => init::run(args, out),
            Self::Completions(args) => completions::run(args, out),
            Self::Sweep(args) => sweep::run(args, out),
            Self::ExportDesign(args) => export_design::run(args, out),
            Self::Study(args) => study::run(args, out),
            Self::Estimate(args) => estimate::run(args, out),
            Self::Compare(args) => compare::run(args, out),
            Self::Inspect(args) => inspect::run(args, out),
            Self::Cache(args) => cache::run(args, out),
            Self::Task(args) => sweep::run_task(args),
            Self::Shard(args) => cluster::run_shard(args),
            Self::Train(args) => train::run(args, out),
            Self::Adapt(args) => adapt::run(args, out),
            Self::Lm(args) => lm::run(args, out),
            Self::Decode(args) => decode::run(args, out),
            Self::Align(args) => align::run(args, out),
            Self::Score(args) => score::run(args, out),
            Self::Tree(args) => tree::run(args, out),
            Self::Reduce(args) => reduce::run(args, out),
            Self::Pronounce(args) => pronounce::run(args, out),
            Self::Export(args) => export::run(args, out),
            Self::Eval(args) => eval::run(args, out),
            Self::Run(args) => run::run(args, out),
            Self::Exec(args) => exec::run(args, out),
            Self::Lockstep(args) => lockstep::run(args, out),
            #[cfg(unix)]
            Self::Board(args) => board::run(args, out),
            Self::Profile(args) => profile::run(args, out),
        }
    }
}
