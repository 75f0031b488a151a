//! `uttersim lockstep`

mod report;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use hil::{RtlBuildCache, WaveformConfig, build_riscv_tests, lockstep};
use sim::chip::{Chip, Core};
use sim::machine::Machine;
use sim::measure::Options;
use sim::program::Program;
use sim::random::{self, GeneratorOptions};
use sim::units::Cycles;

use self::report::Report;
use super::rtl::RtlArgs;
use super::target::{ChipArgs, read_program};
use super::workload::WorkloadArgs;
use crate::output::{Output, Verdict};

const RANDOM_SHAPE: GeneratorOptions =
    GeneratorOptions { fragment_count: 4000, iteration_count: 4 };
/// A waveform takes about a kilobyte a cycle.
const MAX_WAVE_CYCLES: u64 = 10_000_000;

/// Check the simulator against the chip's RTL, instruction by instruction
///
/// Compares each instruction's address, written register, memory access and cycle of retirement,
/// and then the totals of the interpreter, the translator and the RTL. Exit status 1 means that
/// they differ, or that a program was stopped before its end. Needs Verilator.
#[derive(clap::Args)]
#[command(
    mut_arg("files", |files| files
        .required(false)
        .required_unless_present_any(["random", "riscv_tests"])
        .help("An ELF program; or an image (left out with --model) and then recordings or corpora")),
    after_help = "Examples:
  uttersim lockstep names.img call.wav --chip speech-asic
  uttersim lockstep program.elf --wave start.vcd --wave-cycles 0..2000
  uttersim lockstep --random 10000000 --chip picorv32"
)]
pub struct Args {
    #[command(flatten)]
    chip: ChipArgs,
    /// Run seeded random programs until they add up to this many instructions
    #[arg(long, value_name = "N", conflicts_with_all = ["files", "model", "riscv_tests"])]
    random: Option<u64>,
    /// The seed of the first random program
    #[arg(long, default_value_t = 1, requires = "random")]
    seed: u64,
    /// Run rv32ui, rv32um and rv32uc from the Ibex package; needs riscv64-unknown-elf-gcc
    #[arg(long, conflicts_with_all = ["files", "model"])]
    riscv_tests: bool,
    /// Build the RTL around this core, as a check of a chip file's own table of costs
    #[arg(long, value_name = "CORE")]
    against: Option<RtlCore>,
    #[command(flatten)]
    rtl: RtlArgs,
    /// Write a VCD waveform of the RTL
    #[arg(long, value_name = "FILE")]
    wave: Option<PathBuf>,
    /// The cycles in the waveform
    #[arg(long, value_name = "FROM..TO", default_value = "0..10000", value_parser = parse_cycles, requires = "wave")]
    wave_cycles: Range<u64>,
    #[command(flatten)]
    workload: WorkloadArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RtlCore {
    IbexSmall,
    IbexFast,
    Picorv32,
}

fn parse_cycles(text: &str) -> Result<Range<u64>, String> {
    let number = |text: &str| text.trim().replace(['_', ','], "").parse::<u64>().ok();
    match text.split_once("..").and_then(|(from, to)| number(from).zip(number(to))) {
        Some((from, to)) if from < to && to - from <= MAX_WAVE_CYCLES => Ok(from..to),
        _ => Err(format!("expected a range of 1 to {MAX_WAVE_CYCLES} cycles, such as 500..2000")),
    }
}

struct Session<'a> {
    workshop: RtlBuildCache<'a>,
    /// The chip of the RTL.
    chip: Chip,
    wave: Option<WaveformConfig>,
    report: Report,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    args.wave.iter().try_for_each(files::check_output_file)?;
    let chip = args.chip.load()?;
    let core = match args.against {
        Some(RtlCore::IbexSmall) => Core::IbexSmall,
        Some(RtlCore::IbexFast) => Core::IbexFast,
        Some(RtlCore::Picorv32) => Core::Picorv32,
        None => chip.core.clone(),
    };
    ensure!(
        !matches!(core, Core::Custom(_)),
        "chip {} has a custom core, which has no RTL; name a core with --against",
        chip.name
    );
    let mut session = Session {
        workshop: args.rtl.workshop(out)?,
        chip: Chip { core, ..chip.clone() },
        wave: args
            .wave
            .clone()
            .map(|path| WaveformConfig { path, cycles: args.wave_cycles.clone() }),
        report: Report::new(&chip.name),
    };
    session.check_all(&args, &chip, out)?;
    let Session { report, workshop, .. } = session;
    drop(workshop);
    if args.wave.is_some() && report.cycles.0 < args.wave_cycles.start {
        out.warn(format_args!("the waveform is empty: the run ended at cycle {}", report.cycles));
    }
    out.result(&report, || report.text())?;
    Ok(Verdict::of(report.agrees && report.complete))
}

impl Session<'_> {
    fn check_all(&mut self, args: &Args, chip: &Chip, out: &Output) -> anyhow::Result<()> {
        let check_program = |session: &mut Self, name: &str, program: Program| {
            let program = Arc::new(program);
            session.check(name, || {
                let mut machine = Machine::new(chip, program.clone())?;
                machine.set_max_cycles(Cycles(args.workload.max_cycles.unwrap_or(u64::MAX)));
                Ok(machine)
            })
        };
        if let Some(wanted) = args.random {
            let bar = out.progress("instructions", wanted);
            while self.report.agrees && self.report.instructions < wanted.max(1) {
                let seed = args.seed.wrapping_add(self.report.programs);
                let program = random::generate_program(seed, &self.chip, RANDOM_SHAPE);
                let before = self.report.instructions;
                check_program(self, &format!("seed {seed}"), program)?;
                ensure!(
                    self.report.instructions > before || !self.report.agrees,
                    "seed {seed} ran no instruction"
                );
                bar.set_position(self.report.instructions);
            }
        } else if args.riscv_tests {
            for (name, elf) in build_riscv_tests(&self.workshop)? {
                if self.report.agrees {
                    check_program(self, &name, Program::from_elf(&elf)?)?;
                }
            }
        } else if let Some(path) = args.workload.lone_file() {
            let program = read_program(path)
                .context("expected an ELF program, or an image and recordings")?;
            check_program(self, &path.display().to_string(), program)?;
        } else {
            let setup = args.workload.load(Options::default(), out)?.setup;
            self.check("the recognizer", || Ok(setup.create_machine(chip)?))?;
        }
        Ok(())
    }

    fn check(
        &mut self,
        name: &str,
        load: impl Fn() -> anyhow::Result<Machine>,
    ) -> anyhow::Result<()> {
        let program = load().with_context(|| name.to_owned())?.program().clone();
        let outcome = lockstep::run_program(&self.workshop, &self.chip, load, self.wave.as_ref())?;
        self.report.add(name, &program, outcome);
        Ok(())
    }
}
