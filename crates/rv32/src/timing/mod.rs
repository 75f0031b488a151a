//! The timing model: the latency of each instruction on a core, with zero-wait memory.

mod fetch;

use serde::{Deserialize, Serialize};

pub use self::fetch::{DecodedInstruction, Fetch};
use crate::isa::{Class, Op};

/// A core's latency in cycles for each instruction class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "CoreCosts", deny_unknown_fields)]
pub struct CoreTiming {
    /// Arithmetic, logic, comparisons, `lui` and `auipc`.
    pub alu: u8,
    /// Shifts.
    pub shift: u8,
    /// A load from one word.
    pub load: u8,
    /// A store into one word.
    pub store: u8,
    /// Added if an access crosses a word boundary. If `None`, a misaligned access is a fault.
    #[serde(default)]
    pub second_word: Option<u8>,
    /// `mul`.
    pub multiply: u8,
    /// `mulh`, `mulhsu` and `mulhu`.
    pub multiply_high: u8,
    /// Divisions and remainders.
    pub divide: u8,
    /// Divisions and remainders with a divisor of 0.
    pub divide_by_zero: u8,
    /// An access to a CSR.
    pub csr: u8,
    /// `fence`.
    pub fence: u8,
    /// A branch that is not taken.
    pub branch: u8,
    /// A branch that is taken.
    pub taken_branch: RedirectLatency,
    /// `jal`.
    pub jump: RedirectLatency,
    /// `jalr`.
    pub indirect_jump: RedirectLatency,
    /// `fence.i`, a jump to the next instruction. If `None`, `fence.i` is illegal.
    #[serde(default)]
    pub fence_i: Option<RedirectLatency>,
    /// When a 32-bit instruction that crosses a word boundary takes an additional cycle.
    pub straddle: MisalignedFetchPenalty,
    /// Enables Ibex's machine-mode CSRs and exceptions. If `None`, the core has PicoRV32's `cycle`,
    /// `time` and `instret` CSRs, and halts on an exception.
    #[serde(default)]
    pub privileged: Option<TrapTiming>,
}

/// The latency of an instruction that restarts instruction fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Redirect", deny_unknown_fields)]
pub struct RedirectLatency {
    /// Cycles until it retires.
    pub retire: u8,
    /// Cycles from retirement until the next instruction starts.
    #[serde(default)]
    pub after: u8,
}

/// When the second fetch of a straddling instruction (one that crosses a word boundary) stalls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Straddle")]
pub enum MisalignedFetchPenalty {
    /// The fetch never stalls.
    Never,
    /// Only at the target of a jump or taken branch: a prefetch buffer hides it elsewhere.
    AfterRedirect,
    /// Always: each instruction fetches the next before it retires, and a taken branch fetches
    /// both of its successors.
    Always,
}

/// The latencies of exception handling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "Privileged", deny_unknown_fields)]
pub struct TrapTiming {
    /// Taking an exception. A faulting load or store retires with its normal latency.
    pub trap: RedirectLatency,
    /// `mret`.
    pub mret: RedirectLatency,
    /// Pipeline flush cycles after a CSR write that may enable interrupts.
    pub flush: u8,
}

/// The latency of one instruction, excluding wait states and the target fetch penalty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InstructionLatency {
    /// Total cycles in the normal case.
    pub base_cycles: u16,
    /// Total cycles of a taken branch or a division by zero.
    pub alternate_cycles: u16,
    /// The part of a redirect's cycles that follows its retirement.
    pub refetch_cycles: u8,
}

impl CoreTiming {
    /// Returns the latency of `op`. `next_straddles` is whether the next instruction in memory
    /// crosses a word boundary.
    pub fn get_latency(&self, op: Op, next_straddles: bool) -> InstructionLatency {
        let fetch = u16::from(next_straddles && self.straddle == MisalignedFetchPenalty::Always);
        let add_fetch = |cycles: u8| u16::from(cycles) + fetch;
        let sum_cycles =
            |latency: RedirectLatency| u16::from(latency.retire) + u16::from(latency.after);
        let sequential = |cycles| InstructionLatency {
            base_cycles: add_fetch(cycles),
            alternate_cycles: 0,
            refetch_cycles: 0,
        };
        let redirect = |latency: RedirectLatency| InstructionLatency {
            base_cycles: sum_cycles(latency),
            alternate_cycles: 0,
            refetch_cycles: latency.after,
        };
        match (op.get_class(), op) {
            (Class::Alu, _) => sequential(self.alu),
            (Class::Shift, _) => sequential(self.shift),
            (Class::Load, _) => sequential(self.load),
            (Class::Store, _) => sequential(self.store),
            (Class::Multiply, _) => sequential(self.multiply),
            (Class::MultiplyHigh, _) => sequential(self.multiply_high),
            (Class::Divide, _) => InstructionLatency {
                alternate_cycles: add_fetch(self.divide_by_zero),
                ..sequential(self.divide)
            },
            (Class::Csr, _) => sequential(self.csr),
            (Class::Branch, _) => InstructionLatency {
                base_cycles: add_fetch(self.branch),
                alternate_cycles: sum_cycles(self.taken_branch) + fetch,
                refetch_cycles: self.taken_branch.after,
            },
            (Class::Jump, _) => redirect(self.jump),
            (Class::IndirectJump, _) => redirect(self.indirect_jump),
            (_, Op::FenceI) => redirect(self.fence_i.unwrap_or_default()),
            (_, Op::Mret) => {
                redirect(self.privileged.map(|timing| timing.mret).unwrap_or_default())
            }
            (Class::System, _) => sequential(self.fence),
            // The custom instruction table supplies the latency.
            (Class::Custom, _) => sequential(0),
        }
    }

    /// Returns the cycles that a redirect adds if its target crosses a word boundary.
    pub fn get_target_fetch_penalty(&self, target_straddles: bool) -> u16 {
        u16::from(target_straddles && self.straddle != MisalignedFetchPenalty::Never)
    }

    /// Returns the minimum latency of any instruction.
    pub fn get_min_latency(&self) -> u8 {
        let redirects = [self.taken_branch, self.jump, self.indirect_jump].into_iter();
        let traps = self.privileged.into_iter().flat_map(|timing| [timing.trap, timing.mret]);
        let redirects = redirects.chain(self.fence_i).chain(traps).map(|latency| latency.retire);
        let memory = [self.load, self.store, self.fence];
        let multiply_divide = [self.multiply, self.multiply_high, self.divide, self.divide_by_zero];
        let others = [self.shift, self.csr, self.branch];
        redirects.chain(memory).chain(multiply_divide).chain(others).fold(self.alu, u8::min)
    }
}
