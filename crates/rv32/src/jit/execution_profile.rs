//! The per-instruction profile that the interpreter collects, and for which code is specialized.

use std::ops::Range;

use crate::address_map::MemoryRegion;
use crate::devices::MMIO_SPACE;
use crate::interpreter::{AddressWindow, BlockExit, BusObserver};
use crate::isa::{Class, decode};
use crate::machine::{CodeRanges, PcMap};

impl AddressWindow {
    const ALL: [Self; 5] = [
        Self::Whole(MemoryRegion::Ram),
        Self::Whole(MemoryRegion::Rom),
        Self::Whole(MemoryRegion::Flash),
        Self::RamAboveCode,
        Self::RamBelowCode,
    ];

    pub fn get_region(self) -> MemoryRegion {
        if let Self::Whole(region) = self { region } else { MemoryRegion::Ram }
    }

    #[inline(always)]
    fn to_bit(self) -> u8 {
        match self {
            Self::Whole(region) => 1 << region as u8,
            Self::RamAboveCode => 8,
            Self::RamBelowCode => 16,
        }
    }
}

/// The set of address windows that a load or store has accessed, as a bit mask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct AccessedWindows(pub u8);

impl AccessedWindows {
    pub const DEVICES: Self = Self(64);
    /// Code, misaligned addresses and unmapped addresses.
    const SLOW_PATH: Self = Self(128);

    pub fn iter_windows(self) -> impl Iterator<Item = AddressWindow> {
        AddressWindow::ALL.into_iter().filter(move |window| self.0 & window.to_bit() != 0)
    }

    /// Returns the window if the set has that one member.
    pub fn get_only_window(self) -> Option<AddressWindow> {
        self.iter_windows().find(|window| window.to_bit() == self.0)
    }
}

/// The profile of the instruction at one halfword.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct InstructionProfile {
    /// The number of interpreted blocks that started here.
    pub execution_count: u16,
    /// The not-taken and taken counts of a branch.
    pub branch_counts: [u16; 2],
    pub accessed: AccessedWindows,
    /// Whether a translation depends on these bytes.
    pub is_translated: bool,
    /// For an indirect jump, 1 + its index in [`ExecutionProfile::targets`]; otherwise 0.
    targets: u32,
}

/// An [`InstructionProfile`] per halfword of the code ranges. The default is empty.
#[derive(Default)]
pub(crate) struct ExecutionProfile {
    instructions: PcMap<InstructionProfile>,
    /// Per indirect jump, each target address and its count.
    targets: Vec<Vec<(u32, u32)>>,
    /// Whether the program has modified code that a translation depends on.
    pub(super) is_stale: bool,
}

impl ExecutionProfile {
    /// The maximum number of recorded targets per jump, which covers a bytecode interpreter's
    /// dispatch.
    const MAX_TARGETS: usize = 512;

    pub(super) fn new(code: &CodeRanges) -> Self {
        Self { instructions: PcMap::new(code.iter()), ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, pc: u32) -> Option<&mut InstructionProfile> {
        self.instructions.get_mut(pc)
    }

    pub(super) fn get(&self, pc: u32) -> InstructionProfile {
        self.instructions.get(pc).copied().unwrap_or_default()
    }

    /// Returns the targets of the indirect jump at `pc`, with their counts.
    pub(super) fn get_targets(&self, pc: u32) -> &[(u32, u32)] {
        self.get(pc).targets.checked_sub(1).map_or(&[], |list| &self.targets[list as usize])
    }

    #[inline(always)]
    fn add_windows(&mut self, pc: u32, accessed: AccessedWindows) {
        if let Some(instruction) = self.get_mut(pc) {
            instruction.accessed.0 |= accessed.0;
        }
    }

    /// Records the outcome of a block's last instruction. Returns whether it is an indirect jump.
    #[inline]
    pub(super) fn record_block_exit(
        &mut self,
        &BlockExit { pc, bits, next_pc, redirected }: &BlockExit,
    ) -> bool {
        let Some(instruction) = self.instructions.get_mut(pc) else { return false };
        let outcome = &mut instruction.branch_counts[usize::from(redirected)];
        *outcome = outcome.saturating_add(1);
        let indirect = instruction.targets != 0
            || *outcome == 1 && redirected && decode(bits).op.get_class() == Class::IndirectJump;
        if indirect {
            self.record_indirect_jump(pc, next_pc);
        }
        indirect
    }

    /// Records that the indirect jump at `pc` went to `target`.
    pub(super) fn record_indirect_jump(&mut self, pc: u32, target: u32) {
        let Some(instruction) = self.instructions.get_mut(pc) else { return };
        if instruction.targets == 0 {
            self.targets.push(Vec::new());
            instruction.targets = self.targets.len() as u32;
        }
        let targets = &mut self.targets[instruction.targets as usize - 1];
        if targets.len() < Self::MAX_TARGETS {
            match targets.iter().position(|&(seen, _)| seen == target) {
                Some(seen) => targets[seen].1 = targets[seen].1.saturating_add(1),
                None => targets.push((target, 1)),
            }
        }
    }
}

impl BusObserver for ExecutionProfile {
    #[inline(always)]
    fn on_fast_access(&mut self, pc: u32, window: AddressWindow) {
        self.add_windows(pc, AccessedWindows(window.to_bit()));
    }

    fn on_slow_access(&mut self, pc: u32, address: u32) {
        self.add_windows(
            pc,
            if MMIO_SPACE.contains(&address) {
                AccessedWindows::DEVICES
            } else {
                AccessedWindows::SLOW_PATH
            },
        );
    }

    fn on_code_modified(&mut self, addresses: Range<u32>) {
        self.is_stale |=
            (addresses.start & !1..addresses.end).step_by(2).any(|pc| self.get(pc).is_translated);
    }
}
