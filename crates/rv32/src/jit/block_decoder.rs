//! Decodes guest code into basic blocks.

use std::ops::Range;

use super::execution_profile::{AccessedWindows, ExecutionProfile};
use crate::custom::CustomInstructionTable;
use crate::interpreter::AddressWindow;
use crate::isa::{Class, Op, SP};
use crate::machine::{CodeRanges, Machine};
use crate::memory::GuestMemory;
use crate::timing::{CoreTiming, DecodedInstruction, Fetch};

/// The inputs of a translation.
#[derive(Clone, Copy)]
pub(super) struct BlockDecoder<'a> {
    pub memory: &'a GuestMemory,
    pub timing: &'a CoreTiming,
    pub custom_instructions: &'a CustomInstructionTable,
    pub code: &'a CodeRanges,
    pub profile: &'a ExecutionProfile,
}

/// An instruction and its address.
#[derive(Clone, Copy)]
pub(super) struct LocatedInstruction {
    pub pc: u32,
    pub decoded: DecodedInstruction,
}

impl LocatedInstruction {
    pub fn get_next_pc(&self) -> u32 {
        self.pc.wrapping_add(self.decoded.length.into())
    }

    /// Returns the target of a branch or `jal`.
    pub fn get_target(&self) -> u32 {
        self.pc.wrapping_add_signed(self.decoded.instruction.imm)
    }
}

/// A basic block.
pub(super) struct Block {
    pub start: u32,
    pub body: Vec<LocatedInstruction>,
    pub end: Terminator,
}

/// The terminator of a basic block.
pub(super) enum Terminator {
    /// Falls through to the block at this address.
    Next(u32),
    /// An instruction that only the interpreter executes, and the address after it.
    Interpret {
        pc: u32,
        next_pc: u32,
    },
    /// A word load from a device, or a store to one.
    Device(LocatedInstruction),
    /// A branch, and its probability of being taken.
    Branch(LocatedInstruction, f32),
    Jump(LocatedInstruction),
    /// An indirect jump, and its observed targets in descending order of probability.
    Indirect(LocatedInstruction, Vec<(u32, f32)>),
}

impl Block {
    /// Returns the successor addresses with their probabilities.
    pub fn get_successors(&self) -> Vec<(u32, f32)> {
        match &self.end {
            Terminator::Next(pc) => vec![(*pc, 1.0)],
            Terminator::Interpret { .. } => Vec::new(),
            Terminator::Branch(insn, taken) => {
                vec![(insn.get_target(), *taken), (insn.get_next_pc(), 1.0 - taken)]
            }
            Terminator::Device(insn) => vec![(insn.get_next_pc(), 1.0)],
            Terminator::Jump(insn) => vec![(insn.get_target(), 1.0)],
            Terminator::Indirect(_, targets) => targets.clone(),
        }
    }

    /// Returns the address at which execution resumes after a call or an interpreted instruction.
    pub fn get_resume_pc(&self) -> Option<u32> {
        match &self.end {
            Terminator::Interpret { next_pc, .. } => Some(*next_pc),
            Terminator::Jump(insn) | Terminator::Indirect(insn, _)
                if insn.decoded.instruction.rd != 0 =>
            {
                Some(insn.get_next_pc())
            }
            _ => None,
        }
    }

    /// Iterates over the body and the terminator, if that is translated.
    pub fn iter_instructions(&self) -> impl Iterator<Item = &LocatedInstruction> {
        let last = match &self.end {
            Terminator::Device(insn)
            | Terminator::Branch(insn, _)
            | Terminator::Jump(insn)
            | Terminator::Indirect(insn, _) => Some(insn),
            Terminator::Next(_) | Terminator::Interpret { .. } => None,
        };
        self.body.iter().chain(last)
    }
}

impl<'a> BlockDecoder<'a> {
    pub fn new(machine: &'a Machine, profile: &'a ExecutionProfile) -> Self {
        let Machine { memory, timing, custom_instructions, decode_cache, .. } = machine;
        Self { memory, timing, custom_instructions, code: &decode_cache.ranges, profile }
    }

    /// The maximum instruction count of a body, which bounds the cycles between budget checks.
    const MAX_BODY_LENGTH: usize = 200;

    /// Decodes the block at `start`. It also ends before any address that `is_block_start`.
    pub fn decode_block(&self, start: u32, is_block_start: impl Fn(u32) -> bool) -> Block {
        let (mut body, mut pc) = (Vec::new(), start);
        let end = loop {
            if pc != start && is_block_start(pc) || body.len() == Self::MAX_BODY_LENGTH {
                break Terminator::Next(pc);
            }
            let insn = LocatedInstruction {
                pc,
                decoded: self.memory.decode_at(pc, self.timing).unwrap_or_default(),
            };
            if !self.is_translatable(insn) {
                break Terminator::Interpret { pc, next_pc: insn.get_next_pc() };
            }
            match insn.decoded.instruction.op.get_class() {
                Class::Branch => {
                    let [not_taken, taken] = self.profile.get(pc).branch_counts.map(f32::from);
                    break Terminator::Branch(insn, (taken + 0.1) / (not_taken + taken + 0.2));
                }
                Class::Jump => break Terminator::Jump(insn),
                Class::IndirectJump => break Terminator::Indirect(insn, self.list_targets(pc)),
                Class::Load | Class::Store if self.is_device_access(insn) => {
                    break Terminator::Device(insn);
                }
                _ => body.push(insn),
            }
            pc = insn.get_next_pc();
        };
        Block { start, body, end }
    }

    /// An instruction's latency depends on its successors, so they must be in a code range too.
    fn is_translatable(&self, insn: LocatedInstruction) -> bool {
        let instruction = insn.decoded.instruction;
        let is_cached = |pc: u32| self.code.contains(pc);
        let is_inside = is_cached(insn.pc) && is_cached(insn.get_next_pc().wrapping_sub(1));
        is_inside
            && match (instruction.op, instruction.op.get_class()) {
                (Op::Lui | Op::Auipc, _) if instruction.rd == SP => false,
                (Op::Jal, _) => instruction.imm != 0 && is_cached(insn.get_target()),
                (Op::Jalr, _) => true,
                _ if !is_cached(insn.get_next_pc()) => false,
                (Op::Fence, _) => true,
                (Op::Custom, _) => self.custom_instructions.find(insn.decoded.bits).is_some(),
                (_, Class::Csr | Class::System) => false,
                (_, Class::Branch) => is_cached(insn.get_target()),
                (_, Class::Load | Class::Store) => {
                    self.is_device_access(insn)
                        || self.profile.get(insn.pc).accessed.iter_windows().next().is_some()
                }
                _ => true,
            }
    }

    fn is_device_access(&self, insn: LocatedInstruction) -> bool {
        let op = insn.decoded.instruction.op;
        self.profile.get(insn.pc).accessed == AccessedWindows::DEVICES
            && (op == Op::Lw || op.get_class() == Class::Store)
    }

    /// Returns the maximum cycles of one execution of `block`, excluding wait states.
    pub fn get_max_cycles(&self, block: &Block) -> u64 {
        let cycles = |&LocatedInstruction { decoded, .. }: &LocatedInstruction| {
            let custom =
                self.custom_instructions.find(decoded.bits).map_or(0, |custom| custom.cycles);
            u64::from(decoded.latency.base_cycles.max(decoded.latency.alternate_cycles))
                + u64::from(custom)
        };
        block.iter_instructions().map(cycles).sum::<u64>()
            + u64::from(self.timing.get_target_fetch_penalty(true))
    }

    fn list_targets(&self, pc: u32) -> Vec<(u32, f32)> {
        let seen =
            self.profile.get_targets(pc).iter().filter(|(target, _)| self.code.contains(*target));
        let total: f32 = seen.clone().map(|&(_, count)| count as f32).sum();
        let mut targets: Vec<_> = seen.map(|&(pc, count)| (pc, count as f32 / total)).collect();
        targets.sort_by(|a, b| b.1.total_cmp(&a.1));
        targets
    }

    /// Returns the target fetch penalty of a redirect to `target`.
    pub fn get_fetch_penalty(&self, target: u32) -> u16 {
        self.timing.get_target_fetch_penalty(self.memory.is_straddling(target))
    }

    /// Returns the address range of `window`. Both bounds are multiples of 4.
    pub fn get_window_range(&self, window: AddressWindow) -> Range<u32> {
        let region = window.get_region();
        let (start, bytes) =
            (region.get_base_address(), self.memory.get_region(region).len() as u32);
        let clamp_address = |address: u32| address.clamp(start, start + bytes);
        match window {
            AddressWindow::Whole(_) => start..start + bytes,
            AddressWindow::RamAboveCode => clamp_address(self.code.in_ram.end)..start + bytes,
            AddressWindow::RamBelowCode => start..clamp_address(self.code.in_ram.start),
        }
    }
}
