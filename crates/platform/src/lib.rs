//! The hardware/software interface that the firmware, the simulator and the host tools share.
//!
//! [`board`] defines the memory map and the boot block, [`speech_unit`] the accelerator's
//! registers, and [`link`] the serial protocol's packets.
#![no_std]
#![forbid(unsafe_code)]

pub mod board;
pub mod link;
pub mod speech_unit;
