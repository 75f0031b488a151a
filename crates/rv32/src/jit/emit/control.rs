//! Branches and jumps.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::state::RegisterValue;
use super::{Emitter, ExitReason, NO_TRAP};
use crate::isa::{Instruction, Op};
use crate::jit::block_decoder::{LocatedInstruction, Terminator};
use crate::jit::packed_counters::PackedCounters;
use crate::jit::path_counters::CostEvent;

/// An indirect jump with more targets than this uses a jump table.
const MAX_COMPARISONS: usize = 4;

impl Emitter<'_> {
    pub(super) fn emit_terminator(&mut self, end: &Terminator) {
        self.flush_cache_accesses();
        match *end {
            Terminator::Next(pc) => self.emit_edge(pc),
            Terminator::Interpret { pc, .. } => self.emit_exit(pc, ExitReason::Fallback),
            Terminator::Device(insn) => self.emit_device_access(insn),
            Terminator::Branch(insn, probability) => self.emit_branch(insn, probability > 0.5),
            Terminator::Jump(insn) => {
                self.emit_redirect(insn, insn.get_target(), insn.decoded.latency.base_cycles)
            }
            Terminator::Indirect(insn, ref targets) => {
                let targets: Vec<u32> = targets.iter().map(|&(target, _)| target).collect();
                self.emit_indirect_jump(insn, &targets);
            }
        }
    }

    /// Ends the block with the jump or taken branch `insn`, whose latency is `cycles`.
    fn emit_redirect(&mut self, insn: LocatedInstruction, target: u32, cycles: u16) {
        let callee = self.find_callee(insn);
        self.write_register(
            insn.decoded.instruction.rd,
            RegisterValue::Constant(insn.get_next_pc()),
        );
        self.count_instruction(insn, cycles);
        self.add_event(
            insn.pc,
            CostEvent::TargetFetchPenalty(self.decoder.get_fetch_penalty(target)),
        );
        self.emit_context_switch(insn, callee);
        self.emit_edge(target);
    }

    fn emit_branch(&mut self, insn: LocatedInstruction, mostly_taken: bool) {
        let (Instruction { op, rs1, rs2, .. }, latency) =
            (insn.decoded.instruction, insn.decoded.latency);
        let taken = match op {
            Op::Beq => IntCC::Equal,
            Op::Bne => IntCC::NotEqual,
            Op::Blt => IntCC::SignedLessThan,
            Op::Bge => IntCC::SignedGreaterThanOrEqual,
            Op::Bltu => IntCC::UnsignedLessThan,
            _ => IntCC::UnsignedGreaterThanOrEqual,
        };
        // Flushing before the branch leaves no code on the likely back edge of a loop.
        let join = self.graph.find_node(insn.get_target()).and_then(|index| self.joins[index]);
        if let Some((_, pending)) = join.filter(|_| mostly_taken) {
            let fetch_penalty = self.decoder.get_fetch_penalty(insn.get_target());
            self.flush_counters(
                pending
                    - PackedCounters::from_instruction(
                        op,
                        latency.alternate_cycles + fetch_penalty,
                    ),
            );
        }
        let (a, b) = (self.read_register(rs1), self.read_register(rs2));
        let unlikely = self.ins().icmp(if mostly_taken { taken.complement() } else { taken }, a, b);
        let [unlikely, likely] = self.emit_fork(unlikely);
        let (state, queued) = (self.state.clone(), self.worklist.len());
        for (block, taken) in [(likely, mostly_taken), (unlikely, !mostly_taken)] {
            self.switch_to_block(block);
            self.state.clone_from(&state);
            if taken {
                self.emit_redirect(insn, insn.get_target(), latency.alternate_cycles);
            } else {
                self.count_instruction(insn, latency.base_cycles);
                self.emit_edge(insn.get_next_pc());
            }
        }
        // Emit the likely edge first, so that the next join adopts its pending counts.
        self.worklist[queued..].reverse();
    }

    fn emit_indirect_jump(&mut self, insn: LocatedInstruction, targets: &[u32]) {
        let Instruction { rd, rs1, imm, .. } = insn.decoded.instruction;
        let fixed = self.state.get_constant(rs1).map(|base| base.wrapping_add_signed(imm) & !1);
        if let Some(target) = fixed.filter(|target| targets.contains(target)) {
            return self.emit_redirect(insn, target, insn.decoded.latency.base_cycles);
        }
        // A profiled run must attribute every target, so unlisted targets fall back to the
        // interpreter.
        let profiled = self.counters.is_some();
        let is_listed = |target: &u32| profiled || self.graph.find_node(*target).is_some();
        let targets: Vec<u32> = targets.iter().copied().filter(is_listed).collect();
        // A jump table covers one code range only.
        let find_range = |target: Option<&u32>| self.decoder.code.find_index(*target?);
        let tabled = |target: &u32| {
            targets.len() > MAX_COMPARISONS
                && find_range(Some(target)) == find_range(targets.first())
        };
        let (tabled, compared): (Vec<u32>, Vec<u32>) = targets.iter().copied().partition(tabled);
        let address = self.read_register_plus(rs1, imm);
        let mut cases = self.emit_comparisons(address, &compared);
        if !tabled.is_empty() {
            cases.extend(self.emit_table_lookup(address, &tabled));
        }
        let state = self.state.clone();
        if profiled {
            self.mark_cold();
            self.emit_exit(insn.pc, ExitReason::Fallback);
        } else {
            self.write_register(rd, RegisterValue::Constant(insn.get_next_pc()));
            self.count_instruction(insn, insn.decoded.latency.base_cycles);
            self.emit_indirect_exit(address, insn.pc);
        }
        for (&target, case) in compared.iter().chain(&tabled).zip(cases) {
            self.switch_to_block(case);
            self.state.clone_from(&state);
            self.emit_redirect(insn, target, insn.decoded.latency.base_cycles);
        }
    }

    /// Compares `address` with each target. Returns a block per target, and continues in the
    /// default.
    fn emit_comparisons(&mut self, address: Value, targets: &[u32]) -> Vec<Block> {
        let address = self.ins().band_imm_s(address, -2);
        let case = |&target: &u32| {
            let differs = self.ins().icmp_imm_u(IntCC::NotEqual, address, i64::from(target));
            let [other, case] = self.emit_fork(differs);
            self.switch_to_block(other);
            case
        };
        targets.iter().map(case).collect()
    }

    /// Like `emit_comparisons`, through a table with a case index per halfword between the targets.
    fn emit_table_lookup(&mut self, address: Value, targets: &[u32]) -> Vec<Block> {
        let first = targets.iter().copied().fold(u32::MAX, u32::min);
        let last = targets.iter().copied().fold(0, u32::max);
        let mut table = vec![targets.len() as u16; ((last - first) / 2 + 1) as usize];
        for (case, target) in (0..).zip(targets) {
            table[((target - first) / 2) as usize] = case;
        }
        let offset = self.ins().iadd_imm_u(address, i64::from(first.wrapping_neg()));
        let offset = self.ins().band_imm_s(offset, -2);
        let outside =
            self.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, offset, i64::from(last - first));
        let mut cases: Vec<Block> = (0..=targets.len()).map(|_| self.create_block()).collect();
        let inside = self.create_block();
        self.ins().brif(outside, cases[targets.len()], &[], inside, &[]);
        self.switch_to_block(inside);
        let start = self.emit_pointer(table.as_ptr());
        self.metadata.tables.push(table);
        let offset = self.ins().uextend(I64, offset);
        let entry_address = self.ins().iadd(start, offset);
        let case = self.ins().uload16(I32, NO_TRAP, entry_address, 0);
        self.emit_switch(case, &cases);
        self.switch_to_block(cases[targets.len()]);
        cases.truncate(targets.len());
        cases
    }
}
