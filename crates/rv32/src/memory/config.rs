//! The configuration of memories: sizes, latencies and the flash cache.

use serde::{Deserialize, Serialize};

use crate::address_map::{MemoryRegion, PerRegion};
use crate::units::{Bytes, Hertz};

/// One memory, with a 32-bit port to the core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Memory", deny_unknown_fields)]
pub struct MemoryConfig {
    /// The size, a multiple of 4.
    pub bytes: Bytes,
    /// The latency of a data access. Instruction fetches have no wait states.
    #[serde(default)]
    pub access: AccessLatency,
    /// The read cache (flash only).
    #[serde(default)]
    pub cache: Option<CacheConfig>,
}

/// The latency of a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Access")]
pub enum AccessLatency {
    /// Cycles added to each access, independent of the clock.
    WaitStates(u32),
    /// An access time, converted to wait states at the chip's clock.
    Nanoseconds(u32),
}

impl Default for AccessLatency {
    fn default() -> Self {
        Self::WaitStates(0)
    }
}

impl AccessLatency {
    /// The maximum number of wait states.
    pub const MAX_WAIT_STATES: u32 = 255;

    /// Returns the wait states at `clock`: ⌈time × clock⌉ − 1, since every access has one cycle.
    pub fn get_wait_states(self, clock: Hertz) -> u32 {
        match self {
            Self::WaitStates(count) => count,
            Self::Nanoseconds(time) => {
                let cycles = (u128::from(time) * u128::from(clock.0)).div_ceil(1_000_000_000);
                u32::try_from(cycles.saturating_sub(1)).unwrap_or(u32::MAX)
            }
        }
    }
}

/// A direct-mapped read cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Cache", deny_unknown_fields)]
pub struct CacheConfig {
    /// The capacity, a power of two.
    pub bytes: Bytes,
    /// The line size, a power of two from 4 to 256.
    pub line_bytes: Bytes,
}

impl CacheConfig {
    /// Returns the miss penalty: words per line × (`wait_states` + 1) + 1.
    pub fn get_miss_penalty(self, wait_states: u32) -> u64 {
        self.line_bytes.0 / 4 * (u64::from(wait_states) + 1) + 1
    }

    /// Returns the number of lines.
    pub fn get_line_count(self) -> usize {
        (self.bytes.0 / self.line_bytes.0) as usize
    }
}

/// A memory setting that is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum MemoryConfigError {
    #[error("{name}.bytes is {1}, and must be a multiple of 4 from 4 to {max}", name = .0.get_name(), max = MemoryRegion::MAX_BYTES)]
    Size(MemoryRegion, Bytes),
    #[error("{name} has {1} wait states, and the maximum is {max}", name = .0.get_name(), max = AccessLatency::MAX_WAIT_STATES)]
    WaitStates(MemoryRegion, u32),
    #[error("{name} has a cache, but only flash may have one", name = .0.get_name())]
    CacheRegion(MemoryRegion),
    #[error("cache.line_bytes is {0}, and must be a power of two from 4 to 256")]
    CacheLineSize(Bytes),
    #[error("cache.bytes is {0}, and must be a power of two from two lines to 1048576")]
    CacheSize(Bytes),
}

/// A machine's memories and their clock.
#[derive(Clone, Copy, Debug)]
pub struct MemoryMap {
    /// The memory in each region, if any.
    pub memories: PerRegion<Option<MemoryConfig>>,
    /// The clock that converts access times to wait states.
    pub clock: Hertz,
}

impl MemoryMap {
    /// Returns the size of `region` in bytes, or 0 if it has no memory.
    pub fn get_size(&self, region: MemoryRegion) -> u64 {
        self.memories[region].map_or(0, |memory| memory.bytes.0)
    }

    /// Returns the wait states of `region`, or 0 if it has no memory.
    pub fn get_wait_states(&self, region: MemoryRegion) -> u32 {
        self.memories[region].map_or(0, |memory| memory.access.get_wait_states(self.clock))
    }

    pub(super) fn get_flash_cache(&self) -> Option<CacheConfig> {
        self.memories.flash?.cache
    }

    /// Checks every size and latency. The JIT's bounds checks rely on these ranges.
    pub fn validate(&self) -> Result<(), MemoryConfigError> {
        for region in MemoryRegion::ALL {
            let Some(MemoryConfig { bytes, cache, .. }) = self.memories[region] else { continue };
            if !(Bytes(4)..=MemoryRegion::MAX_BYTES).contains(&bytes) || bytes.0 % 4 != 0 {
                return Err(MemoryConfigError::Size(region, bytes));
            }
            if self.get_wait_states(region) > AccessLatency::MAX_WAIT_STATES {
                return Err(MemoryConfigError::WaitStates(region, self.get_wait_states(region)));
            }
            let Some(CacheConfig { bytes, line_bytes }) = cache else { continue };
            if region != MemoryRegion::Flash {
                return Err(MemoryConfigError::CacheRegion(region));
            }
            if !line_bytes.0.is_power_of_two() || !(4..=256).contains(&line_bytes.0) {
                return Err(MemoryConfigError::CacheLineSize(line_bytes));
            }
            if !bytes.0.is_power_of_two() || !(2 * line_bytes.0..=1 << 20).contains(&bytes.0) {
                return Err(MemoryConfigError::CacheSize(bytes));
            }
        }
        Ok(())
    }
}

/// The cycles that data accesses add to an instruction's latency.
#[derive(Clone, Copy, Debug, Default)]
pub struct WaitStates {
    /// Cycles per word accessed; 0 for flash behind a cache.
    pub per_word: PerRegion<u64>,
    /// Cycles per flash cache miss.
    pub cache_miss: u64,
}

impl WaitStates {
    /// Computes the wait states of `map`'s memories.
    pub fn new(map: &MemoryMap) -> Self {
        let mut per_word = PerRegion::from_fn(|region| u64::from(map.get_wait_states(region)));
        let cache_miss = map.get_flash_cache().map_or(0, |cache| {
            per_word.flash = 0;
            cache.get_miss_penalty(map.get_wait_states(MemoryRegion::Flash))
        });
        Self { per_word, cache_miss }
    }

    /// Returns the longest wait for one word.
    pub(crate) fn get_max_wait(&self) -> u64 {
        MemoryRegion::ALL
            .map(|region| self.per_word[region])
            .into_iter()
            .fold(self.cache_miss, u64::max)
    }
}
