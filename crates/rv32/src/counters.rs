//! Performance counters.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

use crate::address_map::PerRegion;
use crate::units::Cycles;

/// Event counts over an interval of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Counts", default)]
pub struct PerfCounters {
    /// Busy cycles, including memory wait states and device stalls.
    pub cycles: Cycles,
    /// Cycles spent waiting for input.
    pub idle_cycles: Cycles,
    /// Instructions retired, excluding those that trapped.
    pub instructions: u64,
    /// Retired `mul`, `mulh`, `mulhsu` and `mulhu` instructions.
    pub multiplies: u64,
    /// Words read by loads. The count for flash includes cache hits.
    pub reads: PerRegion<u64>,
    /// Words written by stores.
    pub writes: PerRegion<u64>,
    /// Flash cache misses.
    pub cache_misses: u64,
    /// Reads on the accelerator unit's memory port.
    pub unit_reads: u64,
    /// Operations performed by the accelerator unit's lanes.
    pub unit_operations: u64,
}

impl PerfCounters {
    /// Returns busy plus idle cycles.
    pub fn get_elapsed_cycles(&self) -> Cycles {
        self.cycles + self.idle_cycles
    }

    fn zip_with(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            cycles: Cycles(combine(self.cycles.0, other.cycles.0)),
            idle_cycles: Cycles(combine(self.idle_cycles.0, other.idle_cycles.0)),
            instructions: combine(self.instructions, other.instructions),
            multiplies: combine(self.multiplies, other.multiplies),
            reads: PerRegion::from_fn(|region| combine(self.reads[region], other.reads[region])),
            writes: PerRegion::from_fn(|region| combine(self.writes[region], other.writes[region])),
            cache_misses: combine(self.cache_misses, other.cache_misses),
            unit_reads: combine(self.unit_reads, other.unit_reads),
            unit_operations: combine(self.unit_operations, other.unit_operations),
        }
    }
}

impl Add for PerfCounters {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.zip_with(other, u64::add)
    }
}

impl AddAssign for PerfCounters {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for PerfCounters {
    type Output = Self;
    fn sub(self, earlier: Self) -> Self {
        self.zip_with(earlier, u64::sub)
    }
}

impl Sum for PerfCounters {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), Self::add)
    }
}
