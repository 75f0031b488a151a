//! Hardware in the loop: the simulated chips as RTL, and boards on a serial port.
//!
//! The layers, from the bottom up: an [`RtlBuildCache`] downloads the cores and builds an
//! [`RtlBuildConfig`] with Verilator; a [`Soc`] clocks that build and reads each retired
//! instruction from its trace port; [`lockstep`] compares the simulator with it. [`serial`] is the
//! host's side of the board protocol, and a [`VirtualBoard`] emulates a board with the RTL.

mod audio_driver;
mod build_cache;
mod build_config;
mod cores;
mod error;
mod external_tool;
pub mod lockstep;
mod monitor;
mod riscv_tests;
pub mod serial;
mod soc;
mod sources;
mod synthesis;
mod verilator_ffi;
mod virtual_board;
mod waveform;

pub use self::build_cache::{RtlBuildCache, RtlProgress};
pub use self::build_config::RtlBuildConfig;
pub use self::error::HardwareError;
pub use self::monitor::TraceRecord;
pub use self::riscv_tests::build_riscv_tests;
pub use self::soc::Soc;
pub use self::synthesis::synthesize_gate_counts;
pub use self::virtual_board::VirtualBoard;
pub use self::waveform::WaveformConfig;
