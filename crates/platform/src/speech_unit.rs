//! The speech unit's registers, as offsets from its base address.
//!
//! The unit accepts aligned word accesses only. It raises a bus error for a [`SCORE`] store with a
//! full queue or a count of 0, for a [`RESULT`] load with no pending cost, and for any other store
//! while a cost is pending.

/// Store `count << 16 | first` to queue a state of `count` Gaussians from index `first`.
pub const SCORE: u32 = 0x00;
/// A load returns the oldest pending cost, and stalls the bus until it is ready.
pub const RESULT: u32 = 0x04;
/// The feature dimension minus 1, ORed with [`NARROW`] and [`BEST_ONLY`].
pub const SHAPE: u32 = 0x08;
/// The address of the first Gaussian's terms, a multiple of 4.
pub const PARAMETERS: u32 = 0x0c;
/// The address of the first Gaussian's constant, a multiple of 2.
pub const CONSTANTS: u32 = 0x10;
/// The initial, and so the maximum, cost of each state.
pub const CEILING: u32 = 0x14;
/// The feature registers: one feature in the low half of each word.
pub const FEATURES: u32 = 0x100;

/// In [`SHAPE`]: the terms have 8 bits.
pub const NARROW: u32 = 1 << 6;
/// In [`SHAPE`]: a state's cost is that of its best Gaussian.
pub const BEST_ONLY: u32 = 1 << 7;
/// The maximum number of pending costs.
pub const QUEUE_DEPTH: usize = 4;
/// The number of feature registers.
pub const FEATURE_SLOTS: usize = 64;
