//! The memory regions of the guest address space.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::units::Bytes;

/// A range of the address space in which a machine may have a memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Region")]
pub enum MemoryRegion {
    /// Code, data and stack.
    #[default]
    Ram,
    /// On-chip memory that the loader fills and programs only read.
    Rom,
    /// Read-only like ROM, and the only region that may have a cache.
    Flash,
}

impl MemoryRegion {
    /// Every region, in the order of its `usize` value.
    pub const ALL: [Self; 3] = [Self::Ram, Self::Rom, Self::Flash];
    /// The maximum size of a memory. The top four address bits therefore identify a region.
    pub const MAX_BYTES: Bytes = Bytes(1 << 28);

    /// Returns the region's first address.
    pub const fn get_base_address(self) -> u32 {
        match self {
            Self::Ram => platform::board::RAM,
            Self::Rom => 0x4000_0000,
            Self::Flash => 0x2000_0000,
        }
    }

    /// Returns the region that contains `address`.
    pub fn from_address(address: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|region| region.get_base_address() >> 28 == address >> 28)
    }

    /// Returns the region's field name in a chip file.
    pub const fn get_name(self) -> &'static str {
        match self {
            Self::Ram => "ram",
            Self::Rom => "rom",
            Self::Flash => "flash",
        }
    }
}

/// One value for each region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub struct PerRegion<T> {
    /// The value for RAM.
    pub ram: T,
    /// The value for ROM.
    pub rom: T,
    /// The value for flash.
    pub flash: T,
}

impl<T> PerRegion<T> {
    /// Calls `get_value` for each region, in the order of [`MemoryRegion::ALL`].
    pub fn from_fn(get_value: impl FnMut(MemoryRegion) -> T) -> Self {
        let [ram, rom, flash] = MemoryRegion::ALL.map(get_value);
        Self { ram, rom, flash }
    }
}

impl<T> Index<MemoryRegion> for PerRegion<T> {
    type Output = T;
    #[inline(always)]
    fn index(&self, region: MemoryRegion) -> &T {
        match region {
            MemoryRegion::Ram => &self.ram,
            MemoryRegion::Rom => &self.rom,
            MemoryRegion::Flash => &self.flash,
        }
    }
}

impl<T> IndexMut<MemoryRegion> for PerRegion<T> {
    #[inline(always)]
    fn index_mut(&mut self, region: MemoryRegion) -> &mut T {
        match region {
            MemoryRegion::Ram => &mut self.ram,
            MemoryRegion::Rom => &mut self.rom,
            MemoryRegion::Flash => &mut self.flash,
        }
    }
}
