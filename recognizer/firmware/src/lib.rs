//! Start-up and exit for a bare RV32IMC core. A program defines `extern "C" fn main() -> !`.
#![no_std]

use core::arch::global_asm;
use core::num::NonZeroU32;
use core::panic::PanicInfo;

use recognizer::board::{BootBlock, EXIT, ExitCode};
use recognizer::scoring::Scorer;
use recognizer::scoring::unit::{Registers, UnitOrSoftware};

// The start-up code accesses no machine-mode CSR, because PicoRV32 has none.
global_asm!(
    ".section .text.start, \"ax\"",
    ".global _start",
    ".type _start, @function",
    "_start:",
    "la sp, __stack_top",
    "j main",
    ".size _start, . - _start",
    ".section .boot, \"aw\"",
    ".balign 4",
    ".global uttersim_boot",
    "uttersim_boot: .zero {size}",
    ".size uttersim_boot, {size}",
    ".section .uttersim.sources, \"\"",
    concat!(".ascii \"", env!("SOURCE_HASH"), "\""),
    size = const size_of::<BootBlock>(),
);

unsafe extern "C" {
    safe static uttersim_boot: BootBlock;
}

/// Returns the boot block, or exits if no loader initialized it.
pub fn get_boot_block() -> &'static BootBlock {
    if uttersim_boot.magic == BootBlock::MAGIC {
        &uttersim_boot
    } else {
        exit(ExitCode::NoBootBlock)
    }
}

/// Creates a scorer that uses the speech unit if `boot` has its address, and otherwise the CPU.
pub fn create_scorer(boot: &BootBlock) -> impl Scorer {
    UnitOrSoftware(NonZeroU32::new(boot.speech_unit).map(SpeechUnit))
}

/// The base address of a speech unit.
#[derive(Clone, Copy)]
struct SpeechUnit(NonZeroU32);

impl Registers for SpeechUnit {
    #[inline(always)]
    fn write(self, offset: u32, value: u32) {
        // SAFETY: the loader supplied this base address, and the driver passes register offsets.
        unsafe { ((self.0.get() + offset) as *mut u32).write_volatile(value) }
    }

    #[inline(always)]
    fn read(self, offset: u32) -> u32 {
        // SAFETY: as for `write`.
        unsafe { ((self.0.get() + offset) as *const u32).read_volatile() }
    }
}

/// Ends the run with exit status `code`.
pub fn exit(code: ExitCode) -> ! {
    loop {
        // SAFETY: every board that runs this program has the exit register.
        unsafe { (EXIT as *mut u32).write_volatile(code.to_bits()) }
    }
}

#[panic_handler]
fn handle_panic(_: &PanicInfo) -> ! {
    exit(ExitCode::Panic)
}
