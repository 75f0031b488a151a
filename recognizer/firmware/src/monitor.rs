//! The serial monitor firmware for the uttersim SoC. A port to another board replaces this file.
#![no_std]
#![no_main]

use core::slice;

use firmware::{create_scorer, exit, get_boot_block};
use recognizer::board::{CYCLE_COUNTER, ExitCode, UART};
use recognizer::link::{Wire, serve};

/// The 16550 UART's line status register, and its DR and THRE bits.
const LINE_STATUS: u32 = UART + 5;
const DATA_READY: u8 = 1 << 0;
const TRANSMITTER_EMPTY: u8 = 1 << 5;

struct Uart;

impl Uart {
    #[inline(always)]
    fn wait_for_status(bit: u8) {
        // SAFETY: the SoC has this register, and reading it has no side effect.
        while unsafe { (LINE_STATUS as *const u8).read_volatile() } & bit == 0 {}
    }
}

impl Wire for Uart {
    #[inline(always)]
    fn receive(&mut self) -> Option<u8> {
        Self::wait_for_status(DATA_READY);
        // SAFETY: the SoC has this register.
        Some(unsafe { (UART as *const u8).read_volatile() })
    }

    fn send(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            Self::wait_for_status(TRANSMITTER_EMPTY);
            // SAFETY: the SoC has this register.
            unsafe { (UART as *mut u8).write_volatile(byte) }
        }
    }

    #[inline(always)]
    fn cycles(&mut self) -> u32 {
        // SAFETY: the SoC has this register.
        unsafe { (CYCLE_COUNTER as *const u32).read_volatile() }
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let boot = get_boot_block();
    // SAFETY: the aligned workspace does not overlap this program, by the loader's contract, and no
    // other reference to it exists.
    let ram = unsafe {
        slice::from_raw_parts_mut(boot.workspace as *mut u32, boot.workspace_bytes as usize / 4)
    };
    serve(Uart, ram, &mut create_scorer(boot));
    exit(ExitCode::Done)
}
