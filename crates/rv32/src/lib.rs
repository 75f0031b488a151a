//! A cycle-exact simulator of RV32IMC microcontrollers. Each layer imports only those before it:
//!
//! 1. [`isa`] decodes, encodes and disassembles; [`custom`] adds user-defined instructions.
//! 2. [`timing`] gives each instruction's latency on a core.
//! 3. [`memory`] holds the guest's RAM, ROM and flash at the addresses of [`address_map`], and adds
//!    wait states and cache misses to the [`counters`].
//! 4. [`devices`] is the memory-mapped I/O bus.
//! 5. [`machine`] combines these with a hart and a loaded [`program`].
//! 6. The interpreter and the JIT execute a machine until it exits or reports a [`fault`].
//!    [`engine`] selects between them.
//! 7. [`profile`] and [`gdb`] are tools on top; [`generator`] writes random test programs.

pub mod address_map;
pub mod counters;
pub mod custom;
pub mod devices;
pub mod engine;
pub mod fault;
pub mod gdb;
pub mod generator;
pub mod interpreter;
pub mod isa;
mod jit;
pub mod machine;
pub mod memory;
pub mod profile;
pub mod program;
pub mod timing;
pub mod units;
