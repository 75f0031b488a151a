//! The options that say where a program runs.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, ensure};
use scenarios::technology::Technology;
use sim::chip::Chip;
use sim::machine::{Engine, Machine};
use sim::units::Hertz;

use super::rtl::RtlArgs;
use crate::output::Output;

/// Stops a program that never exits, after some minutes.
pub const DEFAULT_MAX_CYCLES: u64 = 1_000_000_000_000;

/// What executes the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Simulator(Engine),
    Rtl,
    Serial { port: String, baud: u32 },
}

const DEFAULT_BAUD: u32 = 115_200;

fn parse_target(text: &str) -> Result<Target, String> {
    match text {
        "sim" => Ok(Target::Simulator(Engine::Translator)),
        "interp" => Ok(Target::Simulator(Engine::Interpreter)),
        "rtl" => Ok(Target::Rtl),
        _ => match text.strip_prefix("serial:").filter(|port| !port.is_empty()) {
            Some(port) => parse_port(port),
            None => Err("the targets are sim, interp, rtl and serial:PORT[@BAUD]".into()),
        },
    }
}

fn parse_port(text: &str) -> Result<Target, String> {
    let Some((port, baud)) = text.rsplit_once('@') else {
        return Ok(Target::Serial { port: text.into(), baud: DEFAULT_BAUD });
    };
    let baud = baud.parse().ok().filter(|&baud| baud > 0);
    Ok(Target::Serial { port: port.into(), baud: baud.ok_or("expected a baud rate after the @")? })
}

/// Reads `16000000`, `16_000_000`, `16e6`, `16MHz` or `16 mhz`.
fn parse_clock(text: &str) -> Result<Hertz, String> {
    let text = text.to_lowercase().replace(['_', ' '], "");
    let text = text.strip_suffix("hz").unwrap_or(&text);
    let scaled = [('k', 1e3), ('m', 1e6), ('g', 1e9)]
        .into_iter()
        .find_map(|(prefix, scale)| Some((text.strip_suffix(prefix)?, scale)));
    let (number, scale) = scaled.unwrap_or((text, 1.0));
    match number.parse::<f64>().map(|number| (number * scale).round()) {
        Ok(hertz) if hertz >= 1.0 => Ok(Hertz(hertz as u64)),
        _ => Err("expected a frequency, such as 16MHz or 16000000".into()),
    }
}

#[derive(clap::Args)]
pub struct ChipArgs {
    /// A chip file, or a preset: ibex-small, ibex-fast, picorv32 or speech-asic
    #[arg(long, default_value = "ibex-small")]
    chip: String,
    /// Run the chip at this clock, such as 16MHz
    #[arg(long, value_parser = parse_clock, value_name = "HZ")]
    clock: Option<Hertz>,
}

impl ChipArgs {
    pub fn load(&self) -> anyhow::Result<Chip> {
        let mut chip = Chip::load(&self.chip)?;
        chip.clock_hz = self.clock.unwrap_or(chip.clock_hz);
        chip.validate()?;
        Ok(chip)
    }

    /// The table of unit costs for `chip`, which [`Self::load`] gave.
    pub fn load_technology(&self, chip: &Chip) -> anyhow::Result<Technology> {
        Ok(Technology::load_for_chip(chip, self.chip.as_ref())?)
    }
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// sim (the translator), interp (the interpreter), rtl (Verilator) or, for `run`,
    /// serial:PORT[@BAUD] (a board; 115200 baud unless given)
    #[arg(long, default_value = "sim", value_parser = parse_target)]
    pub target: Target,
    #[command(flatten)]
    pub rtl: RtlArgs,
    /// Stop at the entry point and wait for GDB on this port of 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "PORT", help_heading = None::<&str>)]
    gdb: Option<u16>,
}

impl TargetArgs {
    /// The target, where it suits the other options.
    pub fn checked(&self) -> anyhow::Result<&Target> {
        let simulated = matches!(self.target, Target::Simulator(_));
        ensure!(simulated || self.gdb.is_none(), "--gdb needs the target sim or interp");
        Ok(&self.target)
    }

    /// Under `--gdb`, hands `machine` to one debugger until that lets go.
    pub fn debug(&self, machine: &mut Machine, out: &Output) -> anyhow::Result<()> {
        let Some(port) = self.gdb else { return Ok(()) };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}"))?;
        out.note(format_args!("waiting for GDB: target remote {}", listener.local_addr()?));
        let (connection, _) = listener.accept()?;
        drop(listener);
        Ok(sim::debugger::serve(machine, connection)?)
    }
}

/// What follows a chip's name.
pub fn caveat(rtl_verified: bool) -> &'static str {
    if rtl_verified { "" } else { " (not RTL-verified)" }
}

/// Reads an ELF file, and names it in any error.
pub fn read_program(path: &std::path::Path) -> anyhow::Result<sim::program::Program> {
    let bytes = files::read_bytes(path)?;
    sim::program::Program::from_elf(&bytes).with_context(|| path.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_are_read_as_people_write_them() {
        for text in ["16500000", "16_500_000", "16.5e6", "16.5MHz", "16.5 mhz", "16500k"] {
            assert_eq!(parse_clock(text), Ok(Hertz(16_500_000)), "{text}");
        }
        for text in ["", "fast", "0", "-1MHz", "nan"] {
            assert!(parse_clock(text).is_err(), "{text}");
        }
    }
}
