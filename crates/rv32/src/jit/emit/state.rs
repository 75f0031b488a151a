//! The translation-time state of a path: guest register values and pending counts.
//!
//! Every result is stored to the hart's register file, so an exit has nothing to write back. Stores
//! that are overwritten before any exit or join are removed afterwards.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I32, I64, I64X2};
use cranelift_codegen::ir::{ConstantData, Inst, InstBuilder, Value};

use super::Emitter;
use super::memory::{DeferredCacheAccesses, Guard};
use crate::isa::Register;
use crate::jit::block_decoder::LocatedInstruction;
use crate::jit::context::{CONTEXT_OFFSET, JitContext};
use crate::jit::packed_counters::PackedCounters;
use crate::jit::path_counters::CostEvent;
use crate::machine::Hart;

/// A guest register's value.
#[derive(Clone, Copy)]
pub(super) enum RegisterValue {
    Constant(u32),
    Computed(Value),
}

#[derive(Clone, Copy, Default)]
pub(super) struct RegisterState {
    /// `None` if the value must be loaded from the hart.
    pub contents: Option<RegisterValue>,
    /// The checked address range relative to the value.
    pub guard: Option<Guard>,
    /// The store of the value, until an exit, join or reload observes it.
    store: Option<Inst>,
}

#[derive(Clone)]
pub(super) struct EmitState {
    pub registers: [RegisterState; 32],
    /// The host address of the hart.
    pub hart: Value,
    /// The packed counts, without `pending`.
    pub lanes: Value,
    pub pending: PackedCounters,
    /// Flash reads whose cache lookups have not been emitted.
    pub deferred: Option<DeferredCacheAccesses>,
    /// In a profiled run, the events since the last path counter.
    pub events: Vec<(u32, CostEvent)>,
}

impl EmitState {
    pub fn new(hart: Value, lanes: Value, pending: PackedCounters) -> Self {
        let mut registers = [RegisterState::default(); 32];
        registers[0].contents = Some(RegisterValue::Constant(0));
        Self { registers, hart, lanes, pending, deferred: None, events: Vec::new() }
    }

    pub fn bind_register(&mut self, register: Register, value: Value) {
        self.registers[usize::from(register)].contents = Some(RegisterValue::Computed(value));
    }

    pub fn get_constant(&self, register: Register) -> Option<u32> {
        let Some(RegisterValue::Constant(value)) = self.registers[usize::from(register)].contents
        else {
            return None;
        };
        Some(value)
    }
}

fn get_register_offset(register: Register) -> usize {
    offset_of!(Hart, x) + 4 * usize::from(register)
}

impl Emitter<'_> {
    pub(super) fn emit_constant(&mut self, value: u32) -> Value {
        self.ins().iconst(I32, i64::from(value))
    }

    fn emit_lanes(&mut self, lanes: [u64; 2]) -> Value {
        let data = ConstantData::from(bytemuck::bytes_of(&lanes));
        let constant = self.cursor.func.dfg.constants.insert(data);
        self.ins().vconst(I64X2, constant)
    }

    pub(super) fn materialize(&mut self, contents: RegisterValue) -> Value {
        match contents {
            RegisterValue::Constant(value) => self.emit_constant(value),
            RegisterValue::Computed(value) => value,
        }
    }

    pub(super) fn read_register(&mut self, register: Register) -> Value {
        match self.state.registers[usize::from(register)].contents {
            Some(contents) => self.materialize(contents),
            None => {
                if let Some(store) = self.state.registers[usize::from(register)].store.take() {
                    self.live_stores.insert(store);
                }
                let value = self.load_field(I32, get_register_offset(register));
                self.state.bind_register(register, value);
                value
            }
        }
    }

    /// Returns `x[register] + offset`.
    pub(super) fn read_register_plus(&mut self, register: Register, offset: i32) -> Value {
        if let Some(value) = self.state.get_constant(register) {
            return self.emit_constant(value.wrapping_add_signed(offset));
        }
        let value = self.read_register(register);
        if offset == 0 { value } else { self.ins().iadd_imm_s(value, i64::from(offset)) }
    }

    pub(super) fn write_register(&mut self, register: Register, contents: RegisterValue) {
        if register != 0 {
            self.state.registers[usize::from(register)] =
                RegisterState { contents: Some(contents), ..RegisterState::default() };
            let value = self.read_register(register);
            let store = self.store_field(get_register_offset(register), value);
            self.stores.push(store);
            self.state.registers[usize::from(register)].store = Some(store);
        }
    }

    /// Makes the hart, except its counters, exact for an exit or a join.
    pub(super) fn commit_state(&mut self) {
        self.flush_cache_accesses();
        for store in
            self.state.registers.iter_mut().filter_map(|register_state| register_state.store.take())
        {
            self.live_stores.insert(store);
        }
    }

    /// Adds an `event` of the instruction at `pc` to the pending counts.
    pub(super) fn add_event(&mut self, pc: u32, event: CostEvent) {
        self.state.pending += event.to_counters();
        if self.counters.is_some() {
            self.state.events.push((pc, event));
        }
    }

    /// Counts the instruction `insn`, with a latency of `cycles`.
    pub(super) fn count_instruction(&mut self, insn: LocatedInstruction, cycles: u16) {
        self.add_event(
            insn.pc,
            CostEvent::Work(PackedCounters::from_instruction(insn.decoded.instruction.op, cycles)),
        );
    }

    /// Adds `self.state.pending - pending` to the run-time counters, leaving `pending`
    /// pending.
    pub(super) fn flush_counters(&mut self, pending: PackedCounters) {
        let delta = self.state.pending - pending;
        let (hart, lanes) = (self.state.hart, self.state.lanes);
        if delta.rom_reads != 0 {
            let reads = self.ins().iconst(I64, delta.rom_reads as i64);
            self.add_in_memory(
                hart,
                CONTEXT_OFFSET + offset_of!(JitContext, counters.rom_reads),
                reads,
            );
        }
        if delta.lanes != [0; 2] {
            let delta = self.emit_lanes(delta.lanes);
            self.state.lanes = self.ins().iadd(lanes, delta);
        }
        self.state.pending = pending;
    }
}
