//! The part of the machine's state that translated code accesses directly.

use crate::counters::PerfCounters;

/// The size of [`Hart::engine_state`] in words.
const ENGINE_STATE_WORDS: usize = 2064;

/// The registers and counters of the core. Translated code holds its address in a host register.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Hart {
    /// First, so that an 8-bit displacement reaches every register.
    pub x: [u32; 32],
    pub pc: u32,
    /// Copies of the stack monitor's `min_sp` and `limit`.
    pub min_sp: u32,
    pub stack_limit: u32,
    pub counts: PerfCounters,
    /// Storage for the execution engine, at a fixed offset from `x`. The machine ignores it.
    pub engine_state: [u64; ENGINE_STATE_WORDS],
}

impl Hart {
    /// Creates the state that the boot stub leaves: `pc` and `t0` hold `entry`.
    pub fn new(entry: u32, min_sp: u32, stack_limit: u32) -> Self {
        let x = std::array::from_fn(|register| if register == 5 { entry } else { 0 });
        let (counts, engine_state) = (PerfCounters::default(), [0; ENGINE_STATE_WORDS]);
        Self { x, pc: entry, min_sp, stack_limit, counts, engine_state }
    }
}
