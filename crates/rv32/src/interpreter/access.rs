//! Routing of loads and stores to memories and devices.

use super::{AddressWindow, BusObserver};
use crate::address_map::MemoryRegion;
use crate::counters::PerfCounters;
use crate::fault::FaultCause;
use crate::isa::{self, Class};
use crate::machine::Machine;

#[inline(always)]
fn zero_extend(bytes: &[u8]) -> u32 {
    let mut word = [0; 4];
    word[..bytes.len()].copy_from_slice(bytes);
    u32::from_le_bytes(word)
}

impl Machine {
    /// Loads `size` bytes from `address`, zero-extended, for the instruction at `pc`.
    #[inline(always)]
    pub(super) fn load_data(
        &mut self,
        pc: u32,
        address: u32,
        size: u32,
        observer: &mut impl BusObserver,
    ) -> Result<u32, FaultCause> {
        match self.memory.find_bytes(address, size as usize) {
            Some((region, bytes)) if address.is_multiple_of(size) => {
                let value = zero_extend(&bytes[..size as usize]);
                self.memory.count_read(region, address, &mut self.hart.counts);
                observer.on_fast_access(pc, AddressWindow::Whole(region));
                Ok(value)
            }
            _ => {
                observer.on_slow_access(pc, address);
                self.load_slow_path(address, size)
            }
        }
    }

    /// Performs a misaligned load or a device load.
    #[inline(never)]
    fn load_slow_path(&mut self, address: u32, size: u32) -> Result<u32, FaultCause> {
        let split_penalty = self.get_split_penalty(address, size)?;
        let Some((region, bytes)) = self.memory.find_bytes(address, size as usize) else {
            if split_penalty.is_some() {
                return Err(FaultCause::LoadAccessFault(self.get_fault_address(address)));
            }
            let word = self.bus.load(address, size, &self.memory, &mut self.hart.counts)?;
            return Ok(word >> (8 * (address % 4)) & u32::MAX >> (32 - 8 * size));
        };
        let (value, counts) = (zero_extend(bytes), &mut self.hart.counts);
        self.memory.count_read(region, address, counts);
        if let Some(cycles) = split_penalty {
            counts.cycles.0 += cycles;
            self.memory.count_read(region, address + 3, counts);
        }
        Ok(value)
    }

    /// Stores `value`, zero-extended from `size` bytes, for the instruction at `pc`.
    #[inline(always)]
    pub(super) fn store_data(
        &mut self,
        pc: u32,
        address: u32,
        size: u32,
        value: u32,
        observer: &mut impl BusObserver,
    ) -> Result<(), FaultCause> {
        let code = &self.decode_cache.ranges.in_ram;
        match self.memory.get_mut(MemoryRegion::Ram, address, size as usize) {
            Some(target) if address.is_multiple_of(size) && !code.contains(&address) => {
                target.copy_from_slice(&value.to_le_bytes()[..size as usize]);
                self.hart.counts.writes.ram += 1;
                self.hart.counts.cycles.0 += self.memory.wait_states.per_word.ram;
                let window = match address < code.start {
                    true => AddressWindow::RamBelowCode,
                    false => AddressWindow::RamAboveCode,
                };
                observer.on_fast_access(pc, window);
                Ok(())
            }
            _ => {
                observer.on_slow_access(pc, address);
                self.store_slow_path(address, size, value, observer)
            }
        }
    }

    /// Performs a misaligned store, or a store to code, read-only memory or a device.
    #[inline(never)]
    fn store_slow_path(
        &mut self,
        address: u32,
        size: u32,
        value: u32,
        observer: &mut impl BusObserver,
    ) -> Result<(), FaultCause> {
        let split_penalty = self.get_split_penalty(address, size)?;
        let (memory, counts) = (&self.memory, &mut self.hart.counts);
        match memory.find_region(address, size as usize) {
            Some(MemoryRegion::Ram) => {
                let word_count = 1 + u64::from(split_penalty.is_some());
                counts.writes.ram += word_count;
                counts.cycles.0 +=
                    word_count * memory.wait_states.per_word.ram + split_penalty.unwrap_or(0);
                self.write_ram(address, &value.to_le_bytes()[..size as usize], observer);
                Ok(())
            }
            Some(region) => Err(FaultCause::ReadOnly { region, address }),
            None if split_penalty.is_some() => {
                Err(FaultCause::StoreAccessFault(self.get_fault_address(address)))
            }
            None => {
                self.bus.store(address, size, value, memory, counts)?;
                if self.has_exited() {
                    self.stop_cycle = 0;
                }
                Ok(())
            }
        }
    }

    fn write_ram(&mut self, address: u32, bytes: &[u8], observer: &mut impl BusObserver) {
        if self.overwrite_memory(address, bytes) {
            observer.on_code_modified(address..address + bytes.len() as u32);
        }
    }

    /// A split access reaches both words even if one of them faults. Performs the valid part of
    /// the faulting load or store `bits`, and returns its additional cycles.
    #[cold]
    pub(super) fn complete_faulting_access(
        &mut self,
        bits: u32,
        observer: &mut impl BusObserver,
    ) -> u64 {
        let (instruction, x) = (isa::decode(bits), self.hart.x);
        let address = x[usize::from(instruction.rs1)].wrapping_add_signed(instruction.imm);
        let size = instruction.op.get_access_size().unwrap_or(1);
        let Ok(Some(split_penalty)) = self.get_split_penalty(address, size) else { return 0 };
        let value = x[usize::from(instruction.rs2)].to_le_bytes();
        let (low, high) = value[..size as usize].split_at(4 - address as usize % 4);
        let mut added = PerfCounters::default();
        for (address, part) in [(address, low), (address.wrapping_add(low.len() as u32), high)] {
            match (self.memory.find_region(address, part.len()), instruction.op.get_class()) {
                (Some(region), Class::Load) => self.memory.count_read(region, address, &mut added),
                (Some(MemoryRegion::Ram), _) => {
                    added.cycles.0 += self.memory.wait_states.per_word.ram;
                    self.write_ram(address, part, observer);
                }
                _ => {}
            }
        }
        self.hart.counts.cache_misses += added.cache_misses;
        split_penalty + added.cycles.0
    }

    /// Returns the additional cycles of an access that crosses a word boundary, otherwise `None`.
    #[inline]
    fn get_split_penalty(&self, address: u32, size: u32) -> Result<Option<u64>, FaultCause> {
        if address & (size - 1) == 0 {
            return Ok(None);
        }
        let cycles = self.timing.second_word.ok_or(FaultCause::Misaligned(address))?;
        Ok((address % 4 + size > 4).then_some(cycles.into()))
    }

    /// Returns the first unmapped address of a split access that starts at `address`.
    fn get_fault_address(&self, address: u32) -> u32 {
        if self.memory.read(address, 1).is_some() { (address | 3).wrapping_add(1) } else { address }
    }
}
