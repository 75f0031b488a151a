//! The devices of every machine: QEMU virt's exit register and UART, and a cycle counter.

use super::{Device, Transaction};
use crate::fault::FaultCause;
use crate::units::Cycles;

/// UART output beyond this size is discarded, which bounds host memory use.
pub const MAX_UART_BYTES: usize = 64 << 20;

/// Decodes a store of `value` to the exit register. Returns `None` if it does not end the run.
pub fn decode_exit_code(value: u32) -> Option<u32> {
    match value & 0xffff {
        0x5555 => Some(0),
        0x3333 => Some(value >> 16),
        _ => None,
    }
}

pub(super) struct ExitRegister;

impl Device for ExitRegister {
    fn write(
        &mut self,
        offset: u32,
        value: u32,
        transaction: Transaction,
    ) -> Result<(), FaultCause> {
        if offset == 0 {
            *transaction.exit_code = decode_exit_code(value);
        }
        Ok(())
    }
}

/// A transmit-only UART.
#[derive(Default)]
pub(crate) struct Uart {
    pub output: Vec<u8>,
}

impl Device for Uart {
    fn load(&mut self, offset: u32, _: Cycles) -> Option<(u32, Cycles)> {
        // The line status register, at offset 5, always reports an empty transmitter (0x60).
        Some((if offset == 4 { 0x60 << 8 } else { 0 }, Cycles(0)))
    }

    fn store(&mut self, offset: u32, _: u32, value: u32, _: Cycles) -> Option<Cycles> {
        if offset == 0 && self.output.len() < MAX_UART_BYTES {
            self.output.push(value as u8);
        }
        Some(Cycles(0))
    }
}

pub(super) struct CycleCounter;

impl Device for CycleCounter {
    fn load(&mut self, _: u32, now: Cycles) -> Option<(u32, Cycles)> {
        Some((now.0 as u32, Cycles(0)))
    }
}
