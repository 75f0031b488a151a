//! Instruction fetch: decoding an instruction together with its latency.

use super::{CoreTiming, InstructionLatency};
use crate::isa::{self, Instruction};

/// An instruction with its encoding and latency.
#[derive(Clone, Copy, Debug, Default)]
pub struct DecodedInstruction {
    /// The operation and operands.
    pub instruction: Instruction,
    /// The encoding. The high half is 0 for a compressed instruction.
    pub bits: u32,
    /// The latency at this address, with zero-wait memory.
    pub latency: InstructionLatency,
    /// The length in bytes; 0 marks an invalid decode cache entry.
    pub length: u8,
}

/// Memory from which instructions can be fetched.
pub trait Fetch {
    /// Returns the halfword at `address`, or `None` if it is unmapped.
    fn read_halfword(&self, address: u32) -> Option<u16>;

    /// Whether the instruction at `pc` is 32 bits long and crosses a word boundary.
    #[inline(always)]
    fn is_straddling(&self, pc: u32) -> bool {
        pc & 2 != 0 && self.read_halfword(pc).is_some_and(|low| isa::get_length(low.into()) == 4)
    }

    /// Fetches and decodes the instruction at `pc`. Returns `None` if any of it is unmapped.
    fn decode_at(&self, pc: u32, timing: &CoreTiming) -> Option<DecodedInstruction> {
        let mut bits = u32::from(self.read_halfword(pc)?);
        let length = isa::get_length(bits);
        if length == 4 {
            bits |= u32::from(self.read_halfword(pc.wrapping_add(2))?) << 16;
        }
        let instruction = isa::decode(bits);
        let latency =
            timing.get_latency(instruction.op, self.is_straddling(pc.wrapping_add(length)));
        Some(DecodedInstruction { instruction, bits, latency, length: length as u8 })
    }
}
