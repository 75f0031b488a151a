//! The speech SoC: an [`rv32`] machine with an audio FIFO and a speech unit, and its measurement.
//!
//! From the bottom up: a [`chip`] file configures the hardware; [`bus`] has the speech devices; a
//! [`machine::Machine`] combines them with a core; [`measure`] runs the recognizer's [`firmware`]
//! on audio; and [`profile`] attributes its cycles. [`rtl`] holds the same SoC in SystemVerilog, and
//! [`gates`] its synthesized size. The other modules are re-exported from [`rv32`].

pub mod bus;
pub mod chip;
pub mod firmware;
pub mod gates;
pub mod machine;
pub mod measure;
pub mod profile;
pub mod rtl;

pub use rv32::{
    counters as counts, fault, gdb as debugger, generator as random, isa, program, units,
};

/// User-defined instructions and devices; see `examples/extend.rs`. No RTL verifies them.
pub mod extension {
    pub use rv32::custom::{ExtensionError, Operation};
    pub use rv32::devices::{DEVICE_SPACE, Device, Transaction};
    pub use rv32::isa::Encoding;
}
