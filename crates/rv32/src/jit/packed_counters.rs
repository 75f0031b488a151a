//! Performance counters packed so that translated code updates them with one vector addition.

use std::ops::{Add, AddAssign, Sub};

use bytemuck::{Pod, Zeroable};

use crate::address_map::MemoryRegion;
use crate::counters::PerfCounters;
use crate::custom::CustomInstructionEntry;
use crate::isa::{Class, Op};
use crate::memory::WaitStates;
use crate::units::Cycles;

const FIELD_BITS: u32 = 21;

/// A counter's lane index and bit offset.
type Field = (usize, u32);

const INSTRUCTIONS: Field = (0, 0);
const MULTIPLIES: Field = (0, FIELD_BITS);
/// Overflow of this field sets lane 0's sign bit, which signals an exhausted budget.
const CYCLES: Field = (0, 2 * FIELD_BITS);
const WRITES: Field = (1, 0);
const RAM_READS: Field = (1, FIELD_BITS);
const FLASH_READS: Field = (1, 2 * FIELD_BITS);

/// The counter increments of an instruction sequence, excluding wait states, which are derived from
/// the access counts. A field may be negative in an intermediate value, but not in a total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PackedCounters {
    /// The two lanes of a host vector.
    pub lanes: [u64; 2],
    /// These two do not fit in the lanes, and are updated in memory.
    pub rom_reads: u64,
    pub cache_misses: u64,
}

impl PackedCounters {
    /// The maximum budget, and the maximum cycles of one pass through a region. A budget plus three
    /// passes is less than 2^`FIELD_BITS`, so no counter overflows into the next.
    pub const MAX_BUDGET: u64 = 1 << (FIELD_BITS - 1);
    pub const MAX_PASS_CYCLES: u64 = Self::MAX_BUDGET / 4;

    pub const MISS: Self = Self { lanes: [0; 2], rom_reads: 0, cache_misses: 1 };

    fn from_field((lane, shift): Field, count: u64) -> Self {
        let mut counters = Self::default();
        counters.lanes[lane] = count << shift;
        counters
    }

    /// Returns the value of lane 0 that becomes negative after `budget` cycles.
    pub fn encode_budget(budget: u64) -> u64 {
        Self::from_field(CYCLES, (1 << FIELD_BITS) - budget.min(Self::MAX_BUDGET)).lanes[0]
    }

    pub fn from_cycles(cycles: u16) -> Self {
        Self::from_field(CYCLES, cycles.into())
    }

    /// Counts one `op` of `cycles` cycles, excluding its memory access.
    pub fn from_instruction(op: Op, cycles: u16) -> Self {
        let multiplies = matches!(op.get_class(), Class::Multiply | Class::MultiplyHigh);
        Self::from_cycles(cycles)
            + Self::from_field(INSTRUCTIONS, 1)
            + Self::from_field(MULTIPLIES, multiplies.into())
    }

    /// Counts the additional cycles and multiply of a custom instruction.
    pub fn from_custom(custom: &CustomInstructionEntry) -> Self {
        Self::from_cycles(custom.cycles.into())
            + Self::from_field(MULTIPLIES, custom.operation.multiplies().into())
    }

    /// Counts the access of the load or store `op` to `region`.
    pub fn from_access(op: Op, region: MemoryRegion) -> Self {
        match region {
            _ if op.get_class() == Class::Store => Self::from_field(WRITES, 1),
            MemoryRegion::Ram => Self::from_field(RAM_READS, 1),
            MemoryRegion::Rom => Self { rom_reads: 1, ..Self::default() },
            MemoryRegion::Flash => Self::from_field(FLASH_READS, 1),
        }
    }

    #[inline(always)]
    fn get_field(self, (lane, shift): Field) -> u64 {
        self.lanes[lane] >> shift & ((1 << FIELD_BITS) - 1)
    }

    /// Returns the cycles, including the wait states of the accesses.
    #[inline(always)]
    pub fn get_total_cycles(self, wait_states: &WaitStates) -> Cycles {
        Cycles(
            self.get_field(CYCLES)
                + (self.get_field(WRITES) + self.get_field(RAM_READS)) * wait_states.per_word.ram
                + self.get_field(FLASH_READS) * wait_states.per_word.flash
                + self.rom_reads * wait_states.per_word.rom
                + self.cache_misses * wait_states.cache_miss,
        )
    }

    /// Adds the counters and the wait states of the accesses to `counts`.
    #[inline(always)]
    pub fn add_to(self, counts: &mut PerfCounters, wait_states: &WaitStates) {
        counts.cycles += self.get_total_cycles(wait_states);
        counts.instructions += self.get_field(INSTRUCTIONS);
        counts.multiplies += self.get_field(MULTIPLIES);
        counts.writes.ram += self.get_field(WRITES);
        counts.reads.ram += self.get_field(RAM_READS);
        counts.reads.flash += self.get_field(FLASH_READS);
        counts.reads.rom += self.rom_reads;
        counts.cache_misses += self.cache_misses;
    }

    #[inline(always)]
    fn zip_with(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            lanes: [0, 1].map(|lane| combine(self.lanes[lane], other.lanes[lane])),
            rom_reads: combine(self.rom_reads, other.rom_reads),
            cache_misses: combine(self.cache_misses, other.cache_misses),
        }
    }
}

impl Add for PackedCounters {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.zip_with(other, u64::wrapping_add)
    }
}

impl AddAssign for PackedCounters {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for PackedCounters {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.zip_with(other, u64::wrapping_sub)
    }
}
