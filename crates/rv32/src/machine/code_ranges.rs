//! The address ranges of cached code, and tables indexed by pc.

use std::ops::Range;

use crate::address_map::MemoryRegion;
use crate::memory::GuestMemory;
use crate::program::Program;

/// The word-aligned address ranges whose instructions are cached and may be translated, longest
/// first. Each lies in one memory. Code elsewhere is decoded on every execution.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CodeRanges {
    all: Vec<Range<u32>>,
    /// The only writable range, possibly empty. Translated stores avoid it by staying above or
    /// below.
    pub in_ram: Range<u32>,
}

impl CodeRanges {
    /// Bounds the linear search over the ranges.
    const MAX_COUNT: usize = 16;

    pub fn new(program: &Program, memory: &GuestMemory) -> Self {
        let mut ranges = Self::default();
        for run in program.find_code_ranges() {
            let range = run.start & !3..run.end.saturating_add(3) & !3;
            let overlaps =
                |other: &Range<u32>| other.start <= range.end && range.start <= other.end;
            if ranges.all.len() == Self::MAX_COUNT || ranges.all.iter().any(overlaps) {
                continue;
            }
            match memory.find_region(range.start, range.len()) {
                Some(MemoryRegion::Ram) if ranges.in_ram.is_empty() => {
                    ranges.in_ram = range.clone()
                }
                Some(MemoryRegion::Ram) | None => continue,
                Some(_) => {}
            }
            ranges.all.push(range);
        }
        ranges
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<u32>> {
        self.all.iter().cloned()
    }

    /// Returns the index of the range that contains `pc`.
    pub fn find_index(&self, pc: u32) -> Option<usize> {
        self.all.iter().position(|range| range.contains(&pc))
    }

    pub fn contains(&self, pc: u32) -> bool {
        self.find_index(pc).is_some()
    }

    pub fn get_total_size(&self) -> usize {
        self.all.iter().map(Range::len).sum()
    }
}

/// A value per halfword of some address ranges. Lookup is fastest in the first range.
#[derive(Default)]
pub(crate) struct PcMap<T> {
    first: PcMapSegment<T>,
    others: Vec<PcMapSegment<T>>,
}

#[derive(Default)]
struct PcMapSegment<T> {
    start: u32,
    values: Vec<T>,
}

impl<T> PcMapSegment<T> {
    #[inline(always)]
    fn get_index(&self, pc: u32) -> usize {
        (pc.wrapping_sub(self.start) / 2) as usize
    }

    #[inline(always)]
    fn get(&self, pc: u32) -> Option<&T> {
        self.values.get(self.get_index(pc))
    }

    #[inline(always)]
    fn get_mut(&mut self, pc: u32) -> Option<&mut T> {
        let index = self.get_index(pc);
        self.values.get_mut(index)
    }
}

impl<T: Clone + Default> PcMap<T> {
    pub fn new(ranges: impl Iterator<Item = Range<u32>>) -> Self {
        let mut segments = ranges.map(|range| PcMapSegment {
            start: range.start,
            values: vec![T::default(); range.len() / 2],
        });
        Self { first: segments.next().unwrap_or_default(), others: segments.collect() }
    }

    #[inline(always)]
    pub fn get(&self, pc: u32) -> Option<&T> {
        self.first.get(pc).or_else(|| {
            std::hint::cold_path();
            self.others.iter().find_map(|segment| segment.get(pc))
        })
    }

    #[inline(always)]
    pub fn get_mut(&mut self, pc: u32) -> Option<&mut T> {
        self.first.get_mut(pc).or_else(|| {
            std::hint::cold_path();
            self.others.iter_mut().find_map(|segment| segment.get_mut(pc))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::{MemoryConfig, MemoryMap};
    use crate::program::Section;
    use crate::units::{Bytes, Hertz};

    #[test]
    fn code_ranges_cover_flash_and_the_longest_range_in_ram() {
        let (flash, ram) =
            (MemoryRegion::Flash.get_base_address(), MemoryRegion::Ram.get_base_address());
        let section = |range, executable, writable| Section { range, executable, writable };
        let mut program = Program::from_code(flash, vec![0; 4096]);
        program.sections.extend([
            section(ram..ram + 64, true, false),
            section(ram + 64..ram + 128, false, false),
            section(ram + 128..ram + 190, true, false),
            section(ram + 192..ram + 256, false, true),
            section(ram + 256..ram + 320, true, false),
        ]);
        let config = MemoryConfig { bytes: Bytes(4096), access: Default::default(), cache: None };
        let map = MemoryMap {
            memories: crate::address_map::PerRegion::from_fn(|_| Some(config)),
            clock: Hertz(1),
        };
        let ranges =
            CodeRanges::new(&program, &GuestMemory::map_with_header(&map, 0_u8).unwrap().1);
        assert_eq!(ranges.iter().collect::<Vec<_>>(), [flash..flash + 4096, ram..ram + 192]);
    }
}
