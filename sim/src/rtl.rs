//! The RTL sources, embedded so that an installed binary can build them.

/// A file's name and contents.
pub type Source = (&'static str, &'static str);

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../rtl/", $name)))),*]
    };
}

/// The modules of the speech unit.
pub const SPEECH_UNIT: &[Source] =
    embed!["speech_unit.sv", "scoring_sequencer.sv", "scoring_lane.sv", "log_add.sv"];

/// The other modules of the SoC, and the Verilator harness.
pub const SOC: &[Source] = embed![
    "soc_pkg.sv",
    "soc.sv",
    "ibex/core.sv",
    "picorv32/core.sv",
    "memories.sv",
    "memory.sv",
    "wait_states.sv",
    "flash_cache.sv",
    "boot_rom.sv",
    "audio_fifo.sv",
    "uart.sv",
    "cores.vlt",
    "harness.cpp",
];

/// The environment header of the riscv-tests programs.
pub const TEST_ENVIRONMENT: &[Source] = embed!["riscv_test.h"];
