//! A cache of decoded instructions and their latencies.

use std::ops::Range;

use super::code_ranges::{CodeRanges, PcMap};
use crate::memory::GuestMemory;
use crate::timing::{CoreTiming, DecodedInstruction, Fetch};

/// One entry per halfword of the code ranges.
pub(crate) struct DecodeCache {
    pub ranges: CodeRanges,
    entries: PcMap<DecodedInstruction>,
    /// The last instruction fetched outside the code ranges.
    uncached: DecodedInstruction,
}

impl DecodeCache {
    pub fn new(ranges: CodeRanges) -> Self {
        // A 32-bit instruction in the last halfword would extend beyond the range, where stores do
        // not invalidate it.
        let entries = PcMap::new(ranges.iter().map(|range| range.start..range.end - 2));
        Self { ranges, entries, uncached: DecodedInstruction::default() }
    }

    #[inline(always)]
    pub fn fetch_instruction(
        &mut self,
        pc: u32,
        memory: &GuestMemory,
        timing: &CoreTiming,
    ) -> Option<&DecodedInstruction> {
        let entry = self.entries.get_mut(pc).unwrap_or_else(|| {
            self.uncached.length = 0;
            &mut self.uncached
        });
        if entry.length == 0 {
            fill_entry(entry, pc, memory, timing)?;
        }
        Some(entry)
    }

    /// Invalidates the instructions in `modified`, and the preceding one, whose latency depends on
    /// them.
    pub fn invalidate(&mut self, modified: Range<u32>) {
        for pc in ((modified.start & !1).saturating_sub(4)..modified.end).step_by(2) {
            if let Some(entry) = self.entries.get_mut(pc) {
                entry.length = 0;
            }
        }
    }
}

#[cold]
fn fill_entry(
    entry: &mut DecodedInstruction,
    pc: u32,
    memory: &GuestMemory,
    timing: &CoreTiming,
) -> Option<()> {
    *entry = memory.decode_at(pc, timing)?;
    Some(())
}
