//! The JIT's data that translated code reads and writes, stored in the hart's engine state.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

use super::packed_counters::PackedCounters;
use crate::machine::Hart;

/// The offset of the [`JitContext`] from the hart's address.
pub(super) const CONTEXT_OFFSET: usize = offset_of!(Hart, engine_state);
/// The maximum number of reads in a batch, which exceeds a typical frame step.
pub(super) const MAX_BATCH_SIZE: usize = 512;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct JitContext {
    /// The counters that translated code has accumulated.
    pub(super) counters: PackedCounters,
    /// The host address of the [`Runtime`](super::Runtime), for callbacks.
    pub(super) runtime: u64,
    /// In a profiled run, the host address of the current context's path counters.
    pub call_context: u64,
    /// In a profiled run, the index into the shadow call stack.
    pub call_depth: u16,
    padding: [u16; 3],
    pub(super) batch: ReadBatch,
}

/// Reads of a sample stream that translated code performs without a callback.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ReadBatch {
    /// The guest address of the stream's register.
    pub register: u32,
    padding: u32,
    /// The host address and the number of the peeked `i16` samples.
    pub samples: u64,
    pub sample_count: u64,
    /// The number of those that have been read.
    pub read_count: u64,
    /// [`JitContext::counters`] at each read, including the load itself.
    pub snapshots: [PackedCounters; MAX_BATCH_SIZE],
}

impl JitContext {
    #[inline(always)]
    pub fn from_hart(hart: &mut Hart) -> &mut Self {
        Self::from_words(&mut hart.engine_state)
    }

    #[inline(always)]
    pub(super) fn from_words(engine_state: &mut [u64]) -> &mut Self {
        &mut bytemuck::cast_slice_mut(&mut engine_state[..size_of::<Self>() / 8])[0]
    }
}
