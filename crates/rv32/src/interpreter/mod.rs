//! The interpreter: the reference semantics and timing of every instruction.

mod access;
mod execute;

use std::ops::Range;

use crate::address_map::MemoryRegion;
use crate::fault::{Fault, FaultCause};
use crate::isa::Register;
use crate::machine::Machine;
use crate::units::Cycles;

/// One retired or trapped instruction, as the RISC-V Formal Interface reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetiredInstruction {
    /// The instruction's address.
    pub pc: u32,
    /// The encoding. The high half is 0 for a compressed instruction.
    pub bits: u32,
    /// The address of the next instruction.
    pub next_pc: u32,
    /// The destination register, unless it is `x0`, and its new value.
    pub written: Option<(Register, u32)>,
    /// The load or store, if any.
    pub access: Option<DataAccess>,
    /// Whether it raised an exception that the program's handler takes.
    pub trapped: bool,
    /// Whether instruction fetch restarts after it.
    pub redirected: bool,
    /// The cycle of retirement, idle cycles included. The first instruction starts at 0.
    pub cycle: Cycles,
}

/// A load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataAccess {
    /// The address of the first byte.
    pub address: u32,
    /// The access size: 1, 2 or 4.
    pub bytes: u32,
    /// The data, zero-extended.
    pub value: u32,
    /// Whether it is a store.
    pub store: bool,
}

/// The control-flow fields of a [`RetiredInstruction`]. Converting lets the compiler omit the others.
#[derive(Clone, Copy)]
pub(crate) struct BlockExit {
    pub pc: u32,
    pub bits: u32,
    pub next_pc: u32,
    pub redirected: bool,
}

impl BlockExit {
    /// Whether the instruction is a `jal` or `c.jal` that links in `ra`.
    pub fn is_call(&self) -> bool {
        self.bits & 0xfff == 0x0ef || self.bits & 0xe003 == 0x2001
    }
}

impl From<RetiredInstruction> for BlockExit {
    #[inline(always)]
    fn from(RetiredInstruction { pc, bits, next_pc, redirected, .. }: RetiredInstruction) -> Self {
        Self { pc, bits, next_pc, redirected }
    }
}

/// An address range in which an aligned access has no side effect beyond its counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AddressWindow {
    /// A whole memory, for loads.
    Whole(MemoryRegion),
    /// RAM on either side of the code range, for stores.
    RamAboveCode,
    RamBelowCode,
}

/// Receives the data accesses of interpreted instructions. `()` ignores them.
pub(crate) trait BusObserver {
    /// The load or store at `pc` made an aligned access inside a window.
    fn on_fast_access(&mut self, _pc: u32, _window: AddressWindow) {}
    /// The load or store at `pc` accessed a device, code, or a misaligned or unmapped address.
    fn on_slow_access(&mut self, _pc: u32, _address: u32) {}
    /// A store modified these bytes of a code range.
    fn on_code_modified(&mut self, _addresses: Range<u32>) {}
}

impl BusObserver for () {}

impl Machine {
    /// Interprets one instruction.
    #[inline]
    pub fn step(&mut self) -> Result<RetiredInstruction, Fault> {
        if self.counts().cycles >= self.max_cycles() {
            return Err(self.create_fault(FaultCause::CycleLimit(self.max_cycles())));
        }
        self.execute_instruction(&mut ()).map_err(|cause| self.create_fault(cause))
    }

    /// Calls `execute` through the next branch or redirect, or until the machine stops.
    #[inline(never)]
    pub(crate) fn interpret_block(
        &mut self,
        mut execute: impl FnMut(&mut Self) -> Result<RetiredInstruction, FaultCause>,
    ) -> Result<BlockExit, FaultCause> {
        loop {
            let last = BlockExit::from(execute(self)?);
            let is_branch = last.bits & 0x7f == 0x63 || last.bits & 0xc003 == 0xc001;
            if last.redirected || is_branch || self.is_stopped() {
                return Ok(last);
            }
        }
    }
}
