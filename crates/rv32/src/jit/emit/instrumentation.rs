//! Instrumentation for profiled runs: path counters and calling-context tracking.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I16, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::{Emitter, ExitReason, NO_TRAP};
use crate::jit::block_decoder::LocatedInstruction;
use crate::jit::context::{CONTEXT_OFFSET, JitContext};
use crate::jit::path_counters::CostEvent;

const CALL_CONTEXT: usize = CONTEXT_OFFSET + offset_of!(JitContext, call_context);
const CALL_DEPTH: usize = CONTEXT_OFFSET + offset_of!(JitContext, call_depth);

impl Emitter<'_> {
    /// Emits a path counter for the events since the previous one.
    pub(super) fn flush_events(&mut self) {
        if !self.state.events.is_empty() {
            let (events, one) = (std::mem::take(&mut self.state.events), self.ins().iconst(I64, 1));
            self.emit_path_counter(events, one);
        }
    }

    /// Allocates a counter for `events`, and adds `times` to it.
    pub(super) fn emit_path_counter(&mut self, events: Vec<(u32, CostEvent)>, times: Value) {
        if let Some(offset) = self.counters.as_mut().map(|counters| counters.add_counter(events)) {
            let context = self.load_field(I64, CALL_CONTEXT);
            self.add_in_memory(context, offset, times);
        }
    }

    /// Loads the context that the call `insn` enters. If it is not yet linked, exits to the
    /// interpreter.
    pub(super) fn find_callee(&mut self, insn: LocatedInstruction) -> Option<Value> {
        let counters = self.counters.as_mut().filter(|_| insn.decoded.instruction.is_call())?;
        let offset = counters.get_link(insn.pc);
        let context = self.load_field(I64, CALL_CONTEXT);
        let callee = self.ins().load(I64, NO_TRAP, context, offset as i32);
        let unknown = self.ins().icmp_imm_u(IntCC::Equal, callee, 0);
        self.emit_exit_if(unknown, insn.pc, ExitReason::Fallback);
        Some(callee)
    }

    /// Enters `callee`, or restores the caller's context if `insn` is a return.
    pub(super) fn emit_context_switch(&mut self, insn: LocatedInstruction, callee: Option<Value>) {
        let changes = callee.is_some() || insn.decoded.instruction.is_return();
        let counters = self.counters.as_mut().filter(|_| changes);
        let Some(call_stack) = counters.map(|counters| counters.get_call_stack_address()) else {
            return;
        };
        self.flush_events();
        let old = self.load_field(I16, CALL_DEPTH);
        let new = self.ins().iadd_imm_s(old, if callee.is_some() { 1 } else { -1 });
        self.store_field(CALL_DEPTH, new);
        let index = self.ins().uextend(I64, if callee.is_some() { old } else { new });
        let offset = self.ins().ishl_imm_u(index, 3);
        let stack_entry = self.ins().iadd_imm_u(offset, call_stack as i64);
        let context = match callee {
            Some(callee) => {
                let caller = self.load_field(I64, CALL_CONTEXT);
                self.ins().store(NO_TRAP, caller, stack_entry, 0);
                callee
            }
            None => self.ins().load(I64, NO_TRAP, stack_entry, 0),
        };
        self.store_field(CALL_CONTEXT, context);
    }
}
