//! The simulator against the same chip's RTL, on one utterance.

use crate::{Timed, report, uttersim};

#[derive(clap::Args)]
#[group(id = "verilator-peer")]
pub struct Args {
    /// Compare with the Verilator on PATH; needs --data
    #[arg(long, requires = "data")]
    verilator: bool,
}

pub fn compare(args: &crate::Args) -> anyhow::Result<()> {
    let Some(data) = args.data.as_ref().filter(|_| args.verilator.verilator) else { return Ok(()) };
    let folder = tempfile::tempdir()?;
    let image = args.export(data, folder.path())?;
    let run = |target: &str, runs: u32| {
        let mut command = uttersim();
        command.args(["run", "--json", "--target", target]).arg(&image);
        Timed::best_of(runs, command.arg(data.join("zh-dial/wav/d00-00-04.wav")))
    };
    // Builds the chip, which is not part of the race.
    Timed::once(uttersim().args(["lockstep", "--random", "100"]))?;
    let (peer, ours) = (run("rtl", 1)?, run("sim", args.runs)?);
    let cycles = |run: &Timed| run.json().map(|report| report["utterances"][0]["cycles"].clone());
    anyhow::ensure!(cycles(&peer)? == cycles(&ours)?, "the RTL and the simulator disagree");
    report("one utterance on ibex-small", "Verilator", peer.seconds, ours.seconds);
    Ok(())
}
