//! Device accesses: a callback into the runtime, or a batched read of a sample stream.

use std::mem::offset_of;

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I16, I32, I64, I64X2};

use super::state::{EmitState, RegisterValue};
use super::{Emitter, ExitReason, LANES_OFFSET, NO_TRAP};
use crate::isa::{Instruction, Op};
use crate::jit::block_decoder::LocatedInstruction;
use crate::jit::context::{CONTEXT_OFFSET, JitContext};
use crate::jit::packed_counters::PackedCounters;
use crate::jit::runtime::Runtime;

const SAMPLES: usize = CONTEXT_OFFSET + offset_of!(JitContext, batch.samples);
const REGISTER: usize = CONTEXT_OFFSET + offset_of!(JitContext, batch.register);
const SAMPLE_COUNT: usize = CONTEXT_OFFSET + offset_of!(JitContext, batch.sample_count);
const READ_COUNT: usize = CONTEXT_OFFSET + offset_of!(JitContext, batch.read_count);
const SNAPSHOTS: usize = CONTEXT_OFFSET + offset_of!(JitContext, batch.snapshots);

impl Emitter<'_> {
    /// Ends the block with the device access `insn`.
    pub(super) fn emit_device_access(&mut self, insn: LocatedInstruction) {
        // The profiler must observe device stores and stalls.
        if self.counters.is_some() {
            return self.emit_exit(insn.pc, ExitReason::Fallback);
        }
        let Instruction { op, rd, rs1, rs2, imm } = insn.decoded.instruction;
        self.commit_state();
        self.count_instruction(insn, insn.decoded.latency.base_cycles);
        self.flush_counters(PackedCounters::default());
        if op == Op::Lw {
            self.emit_batched_read(insn);
        }
        self.store_field(LANES_OFFSET, self.state.lanes);
        let arguments = [
            self.load_field(I64, CONTEXT_OFFSET + offset_of!(JitContext, runtime)),
            self.read_register_plus(rs1, imm),
            self.emit_constant(op.get_access_size().unwrap_or(4)),
            self.read_register(rs2),
            self.emit_constant(insn.decoded.latency.base_cycles.into()),
        ];
        let function = match op {
            Op::Lw => Runtime::access_device::<false> as *const (),
            _ => Runtime::access_device::<true> as *const (),
        };
        let word = self.emit_call(function, &arguments, I64);
        // Reloading guest registers is cheaper than preserving them across the call.
        self.state = EmitState::new(
            self.state.hart,
            self.load_field(I64X2, LANES_OFFSET),
            PackedCounters::default(),
        );
        let failed = self.ins().icmp_imm_s(IntCC::SignedLessThan, word, 0);
        self.emit_exit_if(failed, insn.pc, ExitReason::Fallback);
        let word = self.ins().ireduce(I32, word);
        self.write_register(rd, RegisterValue::Computed(word));
        self.emit_edge(insn.get_next_pc());
    }

    /// Completes the load `insn` if it reads a peeked sample. Emission continues on the other
    /// path.
    fn emit_batched_read(&mut self, insn: LocatedInstruction) {
        let Instruction { rd, rs1, imm, .. } = insn.decoded.instruction;
        let address = self.read_register_plus(rs1, imm);
        let (read_count, sample_count) =
            (self.load_field(I64, READ_COUNT), self.load_field(I64, SAMPLE_COUNT));
        let is_empty = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, read_count, sample_count);
        let (state, call, check_address, read_sample) =
            (self.state.clone(), self.create_block(), self.create_block(), self.create_block());
        self.ins().brif(is_empty, call, &[], check_address, &[]);
        self.switch_to_block(check_address);
        let register = self.load_field(I32, REGISTER);
        let other = self.ins().icmp(IntCC::NotEqual, address, register);
        self.ins().brif(other, call, &[], read_sample, &[]);

        self.switch_to_block(read_sample);
        let host_address =
            self.ins().ishl_imm_u(read_count, i64::from(size_of::<PackedCounters>().ilog2()));
        let host_address = self.ins().iadd(state.hart, host_address);
        // Snapshot the lanes, and then the two counters that are kept in memory.
        for (offset, half) in [(0, state.lanes), (16, self.load_field(I64X2, LANES_OFFSET + 16))] {
            self.ins().store(NO_TRAP, half, host_address, SNAPSHOTS as i32 + offset);
        }
        let (samples, offset) =
            (self.load_field(I64, SAMPLES), self.ins().ishl_imm_u(read_count, 1));
        let host_address = self.ins().iadd(samples, offset);
        let sample = self.ins().load(I16, NO_TRAP, host_address, 0);
        let word = self.ins().sextend(I32, sample);
        let read_count = self.ins().iadd_imm_u(read_count, 1);
        self.store_field(READ_COUNT, read_count);
        self.write_register(rd, RegisterValue::Computed(word));
        self.emit_edge(insn.get_next_pc());

        self.switch_to_block(call);
        self.state = state;
    }
}
