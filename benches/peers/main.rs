//! Times the `uttersim` command beside its peers, whole process against whole process.
//!
//! ```text
//! cargo bench --bench peers -- --data CORPORA --qemu qemu-system-riscv32 --verilator --kaldi DRIVER
//! ```
//!
//! Each peer that is named gets its rows.

mod kaldi;
mod qemu;
mod verilator;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use clap::Parser;

#[derive(Parser)]
struct Args {
    /// The folder that holds the corpora and `lists/`
    #[arg(long)]
    data: Option<PathBuf>,
    /// The model that the firmware runs: a file, or a built-in one
    #[arg(long, default_value = "mandarin")]
    model: PathBuf,
    /// Each time is the best of so many runs
    #[arg(long, default_value_t = 3)]
    runs: u32,
    #[command(flatten)]
    qemu: qemu::Args,
    #[command(flatten)]
    verilator: verilator::Args,
    #[command(flatten)]
    kaldi: kaldi::Args,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    println!("{:<44}{:<20}{:>10}{:>10}{:>9}", "work", "peer", "peer s", "ours s", "ratio");
    qemu::compare(&args)?;
    verilator::compare(&args)?;
    kaldi::compare(&args)
}

impl Args {
    /// Writes the model's image for 200 names into `folder`.
    fn export(&self, data: &Path, folder: &Path) -> anyhow::Result<PathBuf> {
        let (mut export, image) = (uttersim(), folder.join("image"));
        export.arg("export").arg(&self.model).arg("--list").arg(data.join("lists/dial-200.txt"));
        Timed::once(export.arg("--out").arg(&image))?;
        Ok(image)
    }
}

/// Prints one comparison. The ratio is how many times as fast uttersim is.
fn report(work: &str, peer: &str, peer_seconds: f64, our_seconds: f64) {
    let ratio = peer_seconds / our_seconds;
    println!("{work:<44}{peer:<20}{peer_seconds:>10.3}{our_seconds:>10.3}{ratio:>9.2}");
}

fn uttersim() -> Command {
    Command::new(env!("CARGO_BIN_EXE_uttersim"))
}

/// A command that succeeded.
struct Timed {
    seconds: f64,
    stdout: Vec<u8>,
}

impl Timed {
    fn once(command: &mut Command) -> anyhow::Result<Self> {
        let name = command.get_program().to_string_lossy().into_owned();
        let start = Instant::now();
        let output = command.stdin(Stdio::null()).output();
        let seconds = start.elapsed().as_secs_f64();
        let output = output.with_context(|| format!("cannot run {name}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{name} failed: {complaint}");
        Ok(Self { seconds, stdout: output.stdout })
    }

    /// Runs each command so many times, and keeps its quickest. They take turns, so that a slow
    /// spell of the machine falls on all alike.
    fn in_turn(runs: u32, commands: &mut [Command]) -> anyhow::Result<Vec<Self>> {
        let mut best = commands.iter_mut().map(Self::once).collect::<Result<Vec<_>, _>>()?;
        for _ in 1..runs {
            for (command, best) in commands.iter_mut().zip(&mut best) {
                best.seconds = best.seconds.min(Self::once(command)?.seconds);
            }
        }
        Ok(best)
    }

    fn best_of(runs: u32, command: &mut Command) -> anyhow::Result<Self> {
        Ok(Self::in_turn(runs, std::slice::from_mut(command))?.remove(0))
    }

    fn json(&self) -> anyhow::Result<serde_json::Value> {
        Ok(serde_json::from_slice(&self.stdout)?)
    }
}
