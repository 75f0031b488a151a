//! `uttersim run`

mod report;
mod text;

use std::time::Duration;

use anyhow::ensure;
use hil::Soc;
use hil::serial::{self, SerialConfig};
use sim::chip::Chip;
use sim::measure::{Measurement, Options, Workload};

use self::report::{Report, forget_uncounted};
use super::target::{ChipArgs, Target, TargetArgs};
use super::workload::WorkloadArgs;
use crate::output::{Output, Verdict};

/// Run the recognizer's firmware on a chip, with recordings as its microphone
///
/// The recordings play back to back in simulated real time. A corpus plays as in a sweep: its
/// on-list utterances in order, with a reset at each change of speaker. Exit status 1 means that
/// the chip dropped samples or answered late.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  uttersim run names.img call.wav --chip ibex-fast --clock 16MHz
  uttersim run names.img data/calls --chip speech-asic
  uttersim run --model mandarin --list names.txt call.wav")]
pub struct Args {
    #[command(flatten)]
    chip: ChipArgs,
    #[command(flatten)]
    target: TargetArgs,
    /// Give up on a board that leaves a request unanswered for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    serial_timeout: u32,
    /// The longest that an answer may take after the end of its audio, or of its speech when
    /// the image listens
    #[arg(long, value_name = "MS", value_parser = parse_milliseconds)]
    max_latency_ms: Option<f64>,
    /// Report every frame's counts by stage
    #[arg(long)]
    frames: bool,
    #[command(flatten)]
    workload: WorkloadArgs,
}

fn parse_milliseconds(text: &str) -> Result<f64, String> {
    let valid = text.parse().ok().filter(|time: &f64| time.is_finite() && *time > 0.0);
    valid.ok_or("expected a number of milliseconds above 0".into())
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let chip = args.chip.load()?;
    let technology = args.chip.load_technology(&chip)?;
    let latency_budget = args.max_latency_ms.map(|time| time / 1e3);
    let mut options = Options { latency_budget, omit_frames: !args.frames, ..Options::default() };
    if let Target::Simulator(engine) = args.target.target {
        options.engine = engine;
    }
    let workload = args.workload.load(options, out)?;
    let measurement = measure(&args, &workload.setup, &chip, out)?;
    let report = Report::new(&args, &chip, &technology, &workload, &measurement);
    if report.on_board {
        let mut document = serde_json::to_value(&report)?;
        forget_uncounted(&mut document);
        out.result(&document, || report.text())?;
    } else {
        out.result(&report, || report.text())?;
    }
    Ok(Verdict::of(report.passed))
}

fn measure(
    args: &Args,
    setup: &Workload,
    chip: &Chip,
    out: &Output,
) -> anyhow::Result<Measurement> {
    match args.target.checked()? {
        Target::Simulator(_) => {
            let mut machine = setup.create_machine(chip)?;
            args.target.debug(&mut machine, out)?;
            Ok(setup.measure_on(chip, machine)?)
        }
        Target::Rtl => {
            let workshop = args.target.rtl.workshop(out)?;
            let mut soc = Soc::new(&workshop, chip, &setup.create_machine(chip)?, None)?;
            let exit = soc.run()?;
            Ok(setup.build_measurement(chip, &exit, soc.finish()?.expect("audio is attached"))?)
        }
        Target::Serial { port, baud } => {
            ensure!(
                args.workload.firmware.is_none(),
                "a board runs its own firmware, not --firmware"
            );
            let timeout = Duration::from_secs(args.serial_timeout.into());
            let connection = SerialConfig { port: port.clone(), baud: *baud, timeout };
            let (bar, mut repeats) = (out.progress("bytes to the board", 0), 0);
            let measurement = serial::measure_board(&connection, setup, chip, |progress| {
                bar.set_length(progress.total_bytes);
                bar.set_position(progress.sent_bytes);
                repeats = progress.retransmission_count;
            })?;
            if repeats > 0 {
                out.note(format_args!(
                    "{repeats} requests were sent again for want of a timely reply"
                ));
            }
            Ok(measurement)
        }
    }
}
