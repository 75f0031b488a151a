//! Register-to-register instructions.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::state::RegisterValue;
use super::{Emitter, ExitReason};
use crate::custom::CustomInstructionEntry;
use crate::isa::{Instruction, Op, SP};
use crate::jit::block_decoder::LocatedInstruction;
use crate::jit::packed_counters::PackedCounters;
use crate::jit::path_counters::CostEvent;
use crate::machine::Hart;

impl Emitter<'_> {
    pub(super) fn emit_arithmetic(&mut self, insn: LocatedInstruction) {
        let instruction = insn.decoded.instruction;
        let Instruction { op, rd, rs1, rs2, imm } = instruction;
        // Adding an immediate preserves a register's constant value or its guard.
        let offset_from = (op == Op::Add && (rs1 == 0 || rs2 == 0)).then_some(rs1 | rs2);
        let contents = match (op, offset_from.map(|from| (from, self.state.get_constant(from)))) {
            (Op::Lui | Op::Fence, _) => RegisterValue::Constant(imm as u32),
            (Op::Auipc, _) => RegisterValue::Constant(insn.get_target()),
            (_, Some((_, Some(base)))) => RegisterValue::Constant(base.wrapping_add_signed(imm)),
            (_, Some((from, None))) => RegisterValue::Computed(self.read_register_plus(from, imm)),
            _ => RegisterValue::Computed(self.emit_operation(insn)),
        };
        if instruction.may_grow_stack() {
            self.emit_stack_check(insn.pc, contents);
        }
        let guard = offset_from.and_then(|from| self.state.registers[usize::from(from)].guard);
        self.write_register(rd, contents);
        if rd != 0 {
            self.state.registers[usize::from(rd)].guard = guard.map(|guard| guard.rebase(imm));
        }
        self.count_instruction(insn, insn.decoded.latency.base_cycles);
    }

    fn emit_operation(&mut self, insn: LocatedInstruction) -> Value {
        use Op::*;
        let Instruction { op, rs1, rs2, imm, .. } = insn.decoded.instruction;
        let (a, b) = (self.read_register(rs1), self.read_register_plus(rs2, imm));
        match op {
            Add => self.ins().iadd(a, b),
            Sub => self.ins().isub(a, b),
            Sll => self.ins().ishl(a, b),
            Srl => self.ins().ushr(a, b),
            Sra => self.ins().sshr(a, b),
            Xor => self.ins().bxor(a, b),
            Or => self.ins().bor(a, b),
            And => self.ins().band(a, b),
            Mul => self.ins().imul(a, b),
            Slt | Sltu => {
                let less = if op == Slt { IntCC::SignedLessThan } else { IntCC::UnsignedLessThan };
                let less = self.ins().icmp(less, a, b);
                self.ins().uextend(I32, less)
            }
            Mulh | Mulhsu | Mulhu => {
                let (a, b) =
                    (self.extend_to_i64(a, op != Mulhu), self.extend_to_i64(b, op == Mulh));
                let product = self.ins().imul(a, b);
                let high = self.ins().ushr_imm_u(product, 32);
                self.ins().ireduce(I32, high)
            }
            Divu | Remu => {
                let zero = self.ins().icmp_imm_u(IntCC::Equal, b, 0);
                self.emit_exit_if(zero, insn.pc, ExitReason::Fallback);
                if op == Divu { self.ins().udiv(a, b) } else { self.ins().urem(a, b) }
            }
            Div | Rem => {
                // The host also traps on the overflow that a divisor of −1 can cause.
                let successor = self.ins().iadd_imm_u(b, 1);
                let is_zero_or_minus_one =
                    self.ins().icmp_imm_u(IntCC::UnsignedLessThan, successor, 2);
                self.emit_exit_if(is_zero_or_minus_one, insn.pc, ExitReason::Fallback);
                if op == Div { self.ins().sdiv(a, b) } else { self.ins().srem(a, b) }
            }
            Custom => self.emit_custom_call(insn, a, b),
            _ => unreachable!("{op:?} is not in the body of a block"),
        }
    }

    fn emit_custom_call(&mut self, insn: LocatedInstruction, a: Value, b: Value) -> Value {
        let custom = self
            .decoder
            .custom_instructions
            .find(insn.decoded.bits)
            .expect("blocks contain only declared instructions");
        self.add_event(insn.pc, CostEvent::Work(PackedCounters::from_custom(custom)));
        let arguments =
            [self.emit_pointer(custom), self.read_register(insn.decoded.instruction.rd), a, b];
        self.emit_call(CustomInstructionEntry::compute as *const (), &arguments, I32)
    }

    fn extend_to_i64(&mut self, value: Value, signed: bool) -> Value {
        if signed { self.ins().sextend(I64, value) } else { self.ins().uextend(I64, value) }
    }

    /// Falls back to the interpreter if `new` is a new minimum of the stack pointer.
    fn emit_stack_check(&mut self, pc: u32, new: RegisterValue) {
        let (old, new) = (self.read_register(SP), self.materialize(new));
        self.commit_state();
        let low = self.load_field(I32, offset_of!(Hart, min_sp));
        let is_deeper = self.ins().icmp(IntCC::UnsignedLessThan, new, low);
        let [unlikely, likely] = self.emit_fork(is_deeper);
        self.switch_to_cold_block(unlikely);
        let limit = self.load_field(I32, offset_of!(Hart, stack_limit));
        let same_stack = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, old, limit);
        self.emit_exit_if(same_stack, pc, ExitReason::Fallback);
        self.mark_cold();
        self.emit_jump(likely, []);
        self.switch_to_block(likely);
    }
}
