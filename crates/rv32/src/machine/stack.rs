//! Monitors the stack pointer for peak stack size and overflow.

use std::ops::Range;

use platform::board::{RAM, STACK_LIMIT_SYMBOL, STACK_TOP_SYMBOL};

use crate::fault::FaultCause;
use crate::isa::{Instruction, Op, SP};
use crate::program::Program;
use crate::units::Bytes;

/// Tracks the stack's bounds, from the program's symbols or else from the first decrement of `sp`.
#[derive(Clone, Debug)]
pub struct StackMonitor {
    top: Option<u32>,
    /// The minimum stack pointer so far.
    pub(crate) min_sp: u32,
    /// The lowest valid stack pointer.
    pub(crate) limit: u32,
    ram: Range<u32>,
    /// Candidates for `limit`, if the program has no symbol for the stack's top.
    limit_candidates: Vec<u32>,
    /// The address after a `lui sp` or `auipc sp`: an `addi` there completes a constant.
    constant_end_pc: Option<u32>,
}

impl StackMonitor {
    /// A section that ends within this many bytes below the initial `sp` is the stack itself.
    const PADDING: u32 = 64;

    /// Creates a monitor for `program` on a chip with `ram_bytes` of RAM.
    pub fn new(program: &Program, ram_bytes: Bytes) -> Self {
        let limit = program.find_symbol(STACK_LIMIT_SYMBOL);
        let top = limit.and(program.find_symbol(STACK_TOP_SYMBOL));
        let section_ends = || program.sections.iter().map(|section| section.range.end).collect();
        Self {
            top,
            min_sp: top.unwrap_or(u32::MAX),
            limit: top.and(limit).unwrap_or(0),
            ram: RAM + 1..RAM + ram_bytes.0 as u32 + 1,
            limit_candidates: limit.map_or_else(section_ends, |limit| vec![limit]),
            constant_end_pc: None,
        }
    }

    /// Records that `instruction`, at `pc`, changes the stack pointer from `old` to `new`.
    pub fn record_sp_change(
        &mut self,
        pc: u32,
        instruction: Instruction,
        old: u32,
        new: u32,
    ) -> Result<(), FaultCause> {
        if instruction.rd == SP && matches!(instruction.op, Op::Lui | Op::Auipc) {
            self.constant_end_pc = Some(pc.wrapping_add(4));
        }
        let grows = instruction.may_grow_stack() && self.constant_end_pc != Some(pc);
        // If `old` is already below the limit, `sp` is on another stack, such as a task's.
        if !grows || new >= self.min_sp || old < self.limit {
            return Ok(());
        }
        if self.top.is_none() {
            if !self.ram.contains(&old) || new >= old {
                return Ok(());
            }
            let limit_candidates =
                self.limit_candidates.iter().filter(|&&candidate| candidate < old - Self::PADDING);
            self.limit = limit_candidates.fold(RAM, |highest, &candidate| highest.max(candidate));
            self.top = Some(old);
        }
        if new < self.limit {
            return Err(FaultCause::StackOverflow { sp: new, limit: self.limit });
        }
        self.min_sp = new;
        Ok(())
    }

    /// Returns the peak stack size.
    pub fn get_peak_size(&self) -> Bytes {
        Bytes(self.top.map_or(0, |top| top.saturating_sub(self.min_sp)).into())
    }
}
