//! The host side of translated code: cycle budgets, counter flushes and the device callback.

use super::context::{JitContext, MAX_BATCH_SIZE};
use super::packed_counters::PackedCounters;
use crate::devices::MMIO_SPACE;
use crate::machine::{Hart, Machine};
use crate::units::Cycles;

/// The state that callbacks use. It holds the hart and guest memory only by raw pointer (see
/// [`Mapped`](crate::memory::Mapped)), so a `&mut Runtime` does not alias translated code's base
/// pointer. References into them are created inside a callback, and end before it returns.
pub(super) struct Runtime<'a> {
    pub machine: &'a mut Machine,
    /// The maximum cycles, excluding wait states, by which any region can exceed its budget.
    pub max_overrun: u64,
    /// Wait states multiply an instruction's cycles by at most `1 << max_wait_log2`.
    max_wait_log2: u32,
    /// The counter lanes at the last flush.
    flushed_lanes: [u64; 2],
    /// A reusable buffer for the busy-cycle counts of batched reads.
    read_cycles: Vec<Cycles>,
}

impl<'a> Runtime<'a> {
    pub fn new(machine: &'a mut Machine, max_overrun: u64) -> Self {
        let max_wait_log2 =
            (1 + machine.memory.wait_states.get_max_wait()).next_power_of_two().ilog2();
        Self { machine, max_overrun, max_wait_log2, flushed_lanes: [0; 2], read_cycles: Vec::new() }
    }

    #[inline(always)]
    pub fn get_context(&mut self) -> &mut JitContext {
        JitContext::from_hart(&mut self.machine.hart)
    }

    /// Sets the budget to `(stop_cycle - cycles) / 2^max_wait_log2 - max_overrun`, so that
    /// translated code cannot pass `stop_cycle`. Returns whether the budget is positive.
    #[inline(always)]
    pub fn reset_budget(&mut self) -> bool {
        let remaining = self.machine.stop_cycle.saturating_sub(self.machine.counts().cycles.0);
        let budget = (remaining >> self.max_wait_log2).saturating_sub(self.max_overrun);
        let lanes = [PackedCounters::encode_budget(budget), 0];
        (self.flushed_lanes, self.get_context().counters.lanes) = (lanes, lanes);
        budget > 0
    }

    #[inline(always)]
    pub fn has_budget(&mut self) -> bool {
        self.get_context().counters.lanes[0].cast_signed() >= 0
    }

    /// Commits any batched reads, then adds translated code's counters and `pending` to the hart's.
    #[inline(always)]
    pub fn flush_counters(&mut self, pending: PackedCounters) {
        let Hart { counts, engine_state, .. } = &mut *self.machine.hart;
        let JitContext { counters, batch, .. } = JitContext::from_words(engine_state);
        let wait_states = &self.machine.memory.wait_states;
        let flushed = PackedCounters { lanes: self.flushed_lanes, ..PackedCounters::default() };
        if batch.sample_count > 0 {
            let start = counts.cycles;
            let snapshots = batch.snapshots[..batch.read_count as usize].iter();
            self.read_cycles.clear();
            self.read_cycles.extend(
                snapshots
                    .map(|&snapshot| start + (snapshot - flushed).get_total_cycles(wait_states)),
            );
            self.machine.bus.commit_reads(&self.read_cycles, &mut counts.idle_cycles);
            (batch.sample_count, batch.read_count) = (0, 0);
        }
        let increments = *counters + pending - flushed;
        (self.flushed_lanes, counters.rom_reads, counters.cache_misses) = (counters.lanes, 0, 0);
        increments.add_to(counts, wait_states);
    }

    /// The callback for a device load or store of latency `cycles`, which the context's counters
    /// already include. Returns the loaded word, 0 for a store, or -1 to fall back to the
    /// interpreter. A store's `value` is truncated to `size` bytes.
    pub extern "C" fn access_device<const STORE: bool>(
        &mut self,
        address: u32,
        size: u32,
        value: u32,
        cycles: u32,
    ) -> i64 {
        self.flush_counters(PackedCounters::default());
        let Machine { hart, memory, bus, .. } = &mut *self.machine;
        let counts = &mut hart.counts;
        let cycles_before = counts.cycles;
        let word = if !MMIO_SPACE.contains(&address) || address & (size - 1) != 0 {
            None
        } else if STORE {
            let value = value & u32::MAX >> (32 - 8 * size);
            bus.store(address, size, value, memory, counts).ok().map(|()| 0)
        } else {
            bus.load(address, 4, memory, counts).ok()
        };
        if word.is_none() {
            counts.cycles.0 -= u64::from(cycles);
            counts.instructions -= 1;
        } else if counts.cycles != cycles_before {
            // The budget does not account for the stall.
            self.reset_budget();
        } else if !STORE && let Some(samples) = bus.peek_samples(address) {
            // Every exit and callback flushes, and so ends the batch, before any device is called.
            let batch = &mut self.get_context().batch;
            (batch.register, batch.samples) =
                (address, samples.cast::<i16>().expose_provenance() as u64);
            batch.sample_count = samples.len().min(MAX_BATCH_SIZE) as u64;
        }
        word.map_or(-1, i64::from)
    }
}
