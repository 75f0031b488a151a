//! `uttersim exec`

use std::path::PathBuf;

use anyhow::{Context, bail};
use hil::Soc;
use serde::Serialize;
use sim::chip::{Chip, MemoryRegion};
use sim::counts::PerfCounters;
use sim::machine::{Machine, RunResult};
use sim::units::{Bytes, Cycles, Hertz};

use super::target::{ChipArgs, DEFAULT_MAX_CYCLES, Target, TargetArgs, caveat, read_program};
use crate::output::{Output, Verdict};

/// Run any RV32IMC program on a chip and count its cycles
///
/// The program prints by storing bytes to 0x1000_0000, and ends by storing 0x5555 (success) or
/// CODE << 16 | 0x3333 to 0x10_0000, as on QEMU's virt board. A code other than 0 gives exit
/// status 1.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  uttersim exec program.elf --chip picorv32")]
pub struct Args {
    /// A static executable, linked for RAM at 0x8000_0000
    elf: PathBuf,
    #[command(flatten)]
    chip: ChipArgs,
    #[command(flatten)]
    target: TargetArgs,
    /// Stop with an error after this many cycles
    #[arg(long, default_value_t = DEFAULT_MAX_CYCLES, value_name = "N")]
    max_cycles: u64,
}

#[derive(Serialize)]
struct Report<'a> {
    chip: &'a str,
    rtl_verified: bool,
    clock_hz: Hertz,
    exit_code: u32,
    #[serde(flatten)]
    counts: PerfCounters,
    peak_stack_bytes: Bytes,
    uart: &'a str,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let chip = args.chip.load()?;
    let name = || args.elf.display().to_string();
    let mut machine = Machine::new(&chip, read_program(&args.elf)?).with_context(name)?;
    machine.set_max_cycles(Cycles(args.max_cycles));
    let show_output = |uart: &[u8]| {
        if !uart.is_empty() {
            out.note(String::from_utf8_lossy(uart).trim_end());
        }
    };
    let exit = match *args.target.checked()? {
        Target::Simulator(engine) => {
            args.target.debug(&mut machine, out)?;
            machine
                .run(engine)
                .inspect_err(|_| show_output(machine.get_uart_output()))
                .with_context(name)?
        }
        Target::Rtl => {
            let workshop = args.target.rtl.workshop(out)?;
            let mut soc = Soc::new(&workshop, &chip, &machine, None)?;
            soc.run().inspect_err(|_| show_output(soc.uart())).with_context(name)?
        }
        Target::Serial { .. } => bail!("a board runs only the recognizer: use `uttersim run`"),
    };
    if exit.uart.len() >= sim::bus::MAX_UART_BYTES {
        out.warn(format_args!("only the first {} bytes of output were kept", exit.uart.len()));
    }
    let uart = String::from_utf8_lossy(&exit.uart);
    let report = Report {
        chip: &chip.name,
        rtl_verified: chip.is_rtl_verified(),
        clock_hz: chip.clock_hz,
        exit_code: exit.exit_code,
        counts: exit.counts,
        peak_stack_bytes: exit.peak_stack_bytes,
        uart: &uart,
    };
    out.result(&report, || {
        let gap = if uart.is_empty() {
            ""
        } else if uart.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        format!("{uart}{gap}{}", summary(&chip, &exit))
    })?;
    Ok(Verdict::of(exit.exit_code == 0))
}

fn summary(chip: &Chip, exit: &RunResult) -> String {
    let counts = &exit.counts;
    let milliseconds = 1e3 * counts.cycles.to_seconds(chip.clock_hz);
    let megahertz = chip.clock_hz.0 as f64 / 1e6;
    let verified = caveat(chip.is_rtl_verified());
    let mut lines = vec![
        ("chip", format!("{}{verified}", chip.name)),
        ("exit code", exit.exit_code.to_string()),
        ("instructions", counts.instructions.to_string()),
        ("cycles", format!("{} ({milliseconds:.3} ms at {megahertz} MHz)", counts.cycles)),
        ("peak stack", format!("{} bytes", exit.peak_stack_bytes)),
    ];
    for region in MemoryRegion::ALL.into_iter().filter(|&region| chip.get_memory(region).is_some())
    {
        let (reads, writes) = (counts.reads[region], counts.writes[region]);
        lines.push((region.get_name(), format!("{reads} reads, {writes} writes")));
    }
    if chip.flash.is_some_and(|flash| flash.cache.is_some()) {
        lines.push(("cache", format!("{} misses", counts.cache_misses)));
    }
    lines.iter().map(|(name, value)| format!("{name:<14}{value}\n")).collect()
}
