//! `uttersim board`

use std::io::{ErrorKind, Read, Write};

use anyhow::Context;
use hil::VirtualBoard;
use serialport::{SerialPort, TTYPort};

use super::rtl::RtlArgs;
use super::target::ChipArgs;
use crate::output::{Output, Verdict};

/// Cycles between looks at the terminal.
const BURST_CYCLES: u32 = 2000;

/// Let a chip's RTL pose as a board on a pseudo-terminal, until interrupted
///
/// The chip runs the serial monitor, and every byte goes through its UART a bit at a time. The
/// terminal's path is printed, for `uttersim run --target serial:PATH`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  uttersim board --chip speech-asic")]
pub struct Args {
    #[command(flatten)]
    chip: ChipArgs,
    #[command(flatten)]
    rtl: RtlArgs,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let mut board = VirtualBoard::new(&args.rtl.workshop(out)?, &args.chip.load()?)?;
    // Holding the far end open keeps the terminal alive from one host to the next.
    let (mut line, far_end) = TTYPort::pair().context("cannot open a pseudo-terminal")?;
    line.set_timeout(std::time::Duration::ZERO)?;
    let port = far_end.name().context("the pseudo-terminal has no name")?;
    out.result(&serde_json::json!({ "port": port }), || port.clone())?;
    let mut bytes = [0; 1024];
    loop {
        match line.read(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::TimedOut => {}
            count => board.send_bytes(&bytes[..count?]),
        }
        match line.write_all(&board.run_cycles(BURST_CYCLES)) {
            // As on a wire, what nobody reads is lost.
            Err(error) if error.kind() == ErrorKind::TimedOut => {}
            written => written?,
        }
    }
}
