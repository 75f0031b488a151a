//! An exact cycle profiler: every cycle is attributed to one instruction and calling context.

mod profiler;
mod report;
mod symbols;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

pub use self::profiler::{IntervalBoundary, ProfileOptions};
pub use self::report::{ProfileReport, ProfileRow};
use crate::isa::Class;
use crate::program::Program;

/// The cause to which a cycle is attributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// No stall: the minimum latency of any instruction.
    None,
    /// The bus cycles of a load or store, with no wait states.
    Access,
    /// A branch or jump.
    Branch,
    /// The second fetch of an instruction that crosses a word boundary.
    Fetch,
    /// The multiplier.
    Multiply,
    /// The divider.
    Divide,
    /// A memory's wait states.
    WaitStates,
    /// A miss in the flash cache.
    CacheMiss,
    /// A stall on an accelerator's register.
    Accelerator,
    /// Exceptions, and slow shifts, CSRs and custom instructions.
    Other,
}

impl Stall {
    /// Every cause, with its name in reports.
    pub const NAMED: [(Self, &str); 10] = [
        (Self::None, "no stall"),
        (Self::Access, "load or store"),
        (Self::Branch, "branch or jump"),
        (Self::Fetch, "fetch across two words"),
        (Self::Multiply, "multiplier"),
        (Self::Divide, "divider"),
        (Self::WaitStates, "wait states"),
        (Self::CacheMiss, "cache miss"),
        (Self::Accelerator, "accelerator"),
        (Self::Other, "other"),
    ];
}

/// An instruction count, and cycle counts indexed by [`Stall`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CycleBreakdown {
    /// The number of instructions retired.
    pub instructions: u64,
    cycles: [u64; Stall::NAMED.len()],
}

impl CycleBreakdown {
    /// Returns the cycles of all causes.
    pub fn get_total_cycles(&self) -> u64 {
        self.cycles.iter().sum()
    }

    fn add_scaled(&mut self, other: &Self, times: u64) {
        self.instructions += other.instructions * times;
        self.cycles.iter_mut().zip(other.cycles).for_each(|(sum, cycles)| *sum += cycles * times);
    }
}

impl Index<Stall> for CycleBreakdown {
    type Output = u64;
    fn index(&self, stall: Stall) -> &u64 {
        &self.cycles[stall as usize]
    }
}

impl IndexMut<Stall> for CycleBreakdown {
    fn index_mut(&mut self, stall: Stall) -> &mut u64 {
        &mut self.cycles[stall as usize]
    }
}

/// The cycles of one instruction in one calling context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProfileEntry {
    /// An index into [`Profile::contexts`].
    pub context: usize,
    /// The instruction's address.
    pub pc: u32,
    /// The instruction's class.
    pub class: Class,
    /// Its execution count and cycles.
    pub cycles: CycleBreakdown,
}

/// The cycles of a run, or of an interval of it.
pub struct Profile {
    program: Arc<Program>,
    /// Each calling context as its call sites, outermost first.
    pub contexts: Vec<Vec<u32>>,
    /// Sorted by context and pc.
    pub entries: Vec<ProfileEntry>,
    accelerator_name: &'static str,
}

impl Profile {
    /// Returns the sum of all entries.
    pub fn sum_entries(&self) -> CycleBreakdown {
        let mut total = CycleBreakdown::default();
        self.entries.iter().for_each(|entry| total.add_scaled(&entry.cycles, 1));
        total
    }
}
