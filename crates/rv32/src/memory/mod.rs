//! The contents and timing of RAM, ROM and flash, and the flash cache's tags.

mod config;
mod mapping;

pub use self::config::{
    AccessLatency, CacheConfig, MemoryConfig, MemoryConfigError, MemoryMap, WaitStates,
};
pub(crate) use self::mapping::Mapped;
use crate::address_map::{MemoryRegion, PerRegion};
use crate::counters::PerfCounters;
use crate::timing::Fetch;

/// The host layout of a [`GuestMemory`], which is compiled into translated code. Offsets are from
/// the header that [`GuestMemory::map_with_header`] returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MemoryLayout {
    pub offsets: PerRegion<usize>,
    pub sizes: PerRegion<usize>,
    pub cache: Option<CacheGeometry>,
}

/// The flash cache's tag array. A tag is the `u32` address `>> line_shift`, which is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CacheGeometry {
    pub line_shift: u32,
    pub line_count: u32,
    pub tags_offset: usize,
}

/// The guest's memories. Every access is bounds-checked, and each memory lies between guard pages.
pub struct GuestMemory {
    pub(crate) layout: MemoryLayout,
    pub(crate) wait_states: WaitStates,
    regions: PerRegion<Mapped<[u8]>>,
    cache_tags: Mapped<[u8]>,
}

impl GuestMemory {
    /// Maps zeroed memories for a validated `map`. `header` is stored below them in the same host
    /// mapping, so that translated code reaches everything from one base register.
    pub(crate) fn map_with_header<T: Copy>(
        map: &MemoryMap,
        header: T,
    ) -> std::io::Result<(Mapped<T>, Self)> {
        let sizes = PerRegion::from_fn(|region| map.get_size(region) as usize);
        let cache = map.get_flash_cache();
        let tag_bytes = cache.map_or(0, |cache| 4 * cache.get_line_count());
        let [first, cache_tags, ram, rom, flash] =
            mapping::map_segments([size_of::<T>(), tag_bytes, sizes.ram, sizes.rom, sizes.flash])?;
        let regions = PerRegion { ram, rom, flash };
        let get_offset = |segment: &Mapped<[u8]>| segment.as_raw().addr() - first.as_raw().addr();
        let cache = cache.map(|cache| CacheGeometry {
            line_shift: cache.line_bytes.0.ilog2(),
            line_count: cache.get_line_count() as u32,
            tags_offset: get_offset(&cache_tags),
        });
        let offsets = PerRegion::from_fn(|region| get_offset(&regions[region]));
        let (layout, wait_states) = (MemoryLayout { offsets, sizes, cache }, WaitStates::new(map));
        Ok((first.into_value(header), Self { layout, wait_states, regions, cache_tags }))
    }

    /// Returns the contents of `region`, which are empty if the machine has no such memory.
    pub fn get_region(&self, region: MemoryRegion) -> &[u8] {
        &self.regions[region]
    }

    /// Returns the `length` bytes at `address` and their region, if one memory holds them all.
    #[inline(always)]
    pub fn find_bytes(&self, address: u32, length: usize) -> Option<(MemoryRegion, &[u8])> {
        let find_in = |region: MemoryRegion| {
            let offset = address.wrapping_sub(region.get_base_address()) as usize;
            Some((region, self.regions[region].get(offset..offset + length)?))
        };
        find_in(MemoryRegion::Ram)
            .or_else(|| find_in(MemoryRegion::Flash))
            .or_else(|| find_in(MemoryRegion::Rom))
    }

    /// Returns the region that holds all `length` bytes at `address`.
    #[inline(always)]
    pub(crate) fn find_region(&self, address: u32, length: usize) -> Option<MemoryRegion> {
        self.find_bytes(address, length).map(|(region, _)| region)
    }

    /// Returns the `length` bytes at `address`, if one memory holds them all.
    #[inline(always)]
    pub fn read(&self, address: u32, length: usize) -> Option<&[u8]> {
        self.find_bytes(address, length).map(|(_, bytes)| bytes)
    }

    /// Returns the `length` bytes at `address` for writing, if `region` holds them all.
    #[inline(always)]
    pub(crate) fn get_mut(
        &mut self,
        region: MemoryRegion,
        address: u32,
        length: usize,
    ) -> Option<&mut [u8]> {
        let offset = address.wrapping_sub(region.get_base_address()) as usize;
        self.regions[region].get_mut(offset..offset + length)
    }

    /// Adds a load of the word at `address` to `counts`, with its wait states or cache miss.
    #[inline(always)]
    pub(crate) fn count_read(
        &mut self,
        region: MemoryRegion,
        address: u32,
        counts: &mut PerfCounters,
    ) {
        counts.reads[region] += 1;
        counts.cycles.0 += self.wait_states.per_word[region];
        if let (MemoryRegion::Flash, Some(cache)) = (region, self.layout.cache) {
            let tag = address >> cache.line_shift;
            let stored_tag =
                &mut self.cache_tags[4 * (tag & (cache.line_count - 1)) as usize..][..4];
            if *stored_tag != tag.to_le_bytes() {
                stored_tag.copy_from_slice(&tag.to_le_bytes());
                counts.cache_misses += 1;
                counts.cycles.0 += self.wait_states.cache_miss;
            }
        }
    }

    /// Returns the cycles for which the data accesses in `counts` occupied `region`'s port.
    #[inline]
    pub fn count_occupied_cycles(&self, region: MemoryRegion, counts: &PerfCounters) -> u64 {
        if region == MemoryRegion::Flash && self.layout.cache.is_some() {
            counts.cache_misses * self.wait_states.cache_miss
        } else {
            (counts.reads[region] + counts.writes[region]) * (self.wait_states.per_word[region] + 1)
        }
    }
}

impl Fetch for GuestMemory {
    #[inline(always)]
    fn read_halfword(&self, address: u32) -> Option<u16> {
        self.read(address, 2).map(|bytes| u16::from_le_bytes([bytes[0], bytes[1]]))
    }
}
