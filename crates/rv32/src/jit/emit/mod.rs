//! Translation of a region's blocks to Cranelift IR.
//!
//! Most counter updates are folded at translation time. A path accumulates its increments in the
//! constant `pending`. A join adopts the `pending` of its first incoming edge, and the other edges
//! add only their difference at run time. The dispatcher adds the `pending` of a side exit. A
//! simple loop therefore needs one addition per iteration.

mod arithmetic;
mod control;
mod devices;
mod instrumentation;
mod memory;
mod register_pressure;
mod scheduling;
mod state;

use std::mem::offset_of;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::types::{I32, I64, I64X2};
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Function, Inst, InstBuilder, JumpTableData, MemFlagsData, Signature,
    StackSlot, StackSlotData, StackSlotKind, Type, Value,
};

use self::register_pressure::NextUseTable;
use self::state::EmitState;
use super::block_decoder::BlockDecoder;
use super::context::{CONTEXT_OFFSET, JitContext};
use super::graph::ControlFlowGraph;
use super::packed_counters::PackedCounters;
use super::path_counters::PathCounters;

/// No emitted access can trap, because each is bounds-checked.
const NO_TRAP: MemFlagsData = MemFlagsData::new().with_notrap();

const LANES_OFFSET: usize = CONTEXT_OFFSET + offset_of!(JitContext, counters.lanes);

/// The dispatcher's information about a region's code.
#[derive(Default)]
pub(super) struct RegionMetadata {
    /// The guest address of each entry point.
    pub entries: Vec<u32>,
    pub exits: Vec<SideExit>,
    /// The jump tables of indirect jumps, which the code refers to by address.
    tables: Vec<Vec<u16>>,
}

/// An exit from a region.
#[derive(Clone, Copy)]
pub(super) struct SideExit {
    /// The address of the next instruction, or of the indirect jump that leads to it.
    pub pc: u32,
    pub reason: ExitReason,
    pub pending: PackedCounters,
}

/// The reason for an exit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExitReason {
    /// The next instruction is outside the region.
    LeaveRegion,
    /// The next instruction needs the interpreter.
    Fallback,
    /// The cycle budget is exhausted.
    BudgetExhausted,
}

/// A region's return value: the index of its [`SideExit`] in bits 0 to 30, and enough to chain to
/// another region without reading that.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct ExitToken(u64);

impl ExitToken {
    /// Set for [`ExitReason::LeaveRegion`]. Then nothing is pending, and the high half is the
    /// destination.
    const LEAVE_REGION: u64 = 1 << 31;
    /// Set if the destination's target fetch penalty has not been counted.
    const INDIRECT: u64 = 1 << 32;

    pub fn get_exit_index(self) -> usize {
        (self.0 % Self::LEAVE_REGION) as usize
    }

    pub fn get_destination(self) -> Option<u32> {
        (self.0 & Self::LEAVE_REGION != 0).then_some((self.0 >> 32) as u32 & !1)
    }

    pub fn is_indirect(self) -> bool {
        self.0 & Self::INDIRECT != 0
    }
}

struct Emitter<'a> {
    cursor: FuncCursor<'a>,
    graph: &'a ControlFlowGraph,
    decoder: BlockDecoder<'a>,
    counters: Option<&'a mut PathCounters>,
    /// Saves the hart's address across calls. A value live across a call would be spilled for the
    /// whole region.
    hart_slot: StackSlot,
    state: EmitState,
    /// Per join node reached so far, its IR block and its pending counts.
    joins: Vec<Option<(Block, PackedCounters)>>,
    /// The nodes to emit, each with its empty IR block.
    worklist: Vec<(usize, Block, EmitState)>,
    /// The common exit block. Its parameters are the hart, the lanes and an [`ExitToken`].
    epilogue: Block,
    /// All stores to guest registers, and the subset that is observable.
    stores: Vec<Inst>,
    live_stores: EntitySet<Inst>,
    metadata: RegionMetadata,
}

/// Emits `graph` into `function`, whose signature is set. Returns `None` if the path counters
/// overflow.
pub(super) fn emit_region(
    function: &mut Function,
    graph: &ControlFlowGraph,
    decoder: BlockDecoder,
    counters: Option<&mut PathCounters>,
) -> Option<RegionMetadata> {
    let (prologue, epilogue) = (function.dfg.make_block(), function.dfg.make_block());
    let [hart, entry, fetch_penalty] =
        [I64, I32, I64].map(|value_type| function.dfg.append_block_param(prologue, value_type));
    let hart_slot =
        function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
    let mut emitter = Emitter {
        cursor: FuncCursor::new(function),
        graph,
        decoder,
        counters,
        hart_slot,
        state: EmitState::new(hart, fetch_penalty, PackedCounters::default()),
        joins: vec![None; graph.nodes.len()],
        worklist: Vec::new(),
        epilogue,
        stores: Vec::new(),
        live_stores: EntitySet::new(),
        metadata: RegionMetadata::default(),
    };
    emitter.switch_to_block(prologue);
    emitter.emit_entries(entry, fetch_penalty);
    emitter.finish_function()
}

impl<'a> Emitter<'a> {
    fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    fn create_block(&mut self) -> Block {
        self.cursor.func.dfg.make_block()
    }

    fn append_block_param(&mut self, block: Block, value_type: Type) -> Value {
        self.cursor.func.dfg.append_block_param(block, value_type)
    }

    /// Appends the new `block` and moves the cursor into it.
    fn switch_to_block(&mut self, block: Block) {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
    }

    fn emit_jump(&mut self, block: Block, arguments: impl IntoIterator<Item = Value>) {
        let arguments: Vec<BlockArg> = arguments.into_iter().map(BlockArg::Value).collect();
        self.ins().jump(block, &arguments);
    }

    /// Branches on `unlikely`, and returns the new blocks for true and false. Cranelift places the
    /// second one next.
    fn emit_fork(&mut self, unlikely: Value) -> [Block; 2] {
        let blocks = [self.create_block(), self.create_block()];
        self.ins().brif(unlikely, blocks[0], &[], blocks[1], &[]);
        blocks
    }

    /// Jumps to `cases[index]`, or to the last case if `index` is out of range.
    fn emit_switch(&mut self, index: Value, cases: &[Block]) {
        let (&last, others) = cases.split_last().expect("a switch has a case");
        if others.is_empty() {
            return self.emit_jump(last, []);
        }
        let dfg = &mut self.cursor.func.dfg;
        let calls: Vec<_> = others.iter().map(|&case| dfg.block_call(case, &[])).collect();
        let table = JumpTableData::new(dfg.block_call(last, &[]), &calls);
        let table = self.cursor.func.create_jump_table(table);
        self.ins().br_table(index, table);
    }

    /// Loads the field at `offset` in the hart.
    fn load_field(&mut self, value_type: Type, offset: usize) -> Value {
        let hart = self.state.hart;
        self.ins().load(value_type, NO_TRAP, hart, offset as i32)
    }

    fn store_field(&mut self, offset: usize, value: Value) -> Inst {
        let hart = self.state.hart;
        self.ins().store(NO_TRAP, value, hart, offset as i32)
    }

    /// Adds `amount` to the `u64` at host address `base + offset`.
    fn add_in_memory(&mut self, base: Value, offset: usize, amount: Value) {
        let old = self.ins().load(I64, NO_TRAP, base, offset as i32);
        let new = self.ins().iadd(old, amount);
        self.ins().store(NO_TRAP, new, base, offset as i32);
    }

    fn emit_pointer<T>(&mut self, pointer: *const T) -> Value {
        self.ins().iconst(I64, pointer.expose_provenance() as i64)
    }

    /// Calls the `extern "C"` host function at `function`.
    fn emit_call(&mut self, function: *const (), arguments: &[Value], result: Type) -> Value {
        let func = &mut *self.cursor.func;
        let mut signature = Signature::new(func.signature.call_conv);
        signature
            .params
            .extend(arguments.iter().map(|&value| AbiParam::new(func.dfg.value_type(value))));
        signature.returns.push(AbiParam::new(result));
        let (signature, function) = (func.import_signature(signature), self.emit_pointer(function));
        let (hart, stack_slot) = (self.state.hart, self.hart_slot);
        self.ins().stack_store(I64, hart, stack_slot, 0);
        let call = self.ins().call_indirect(signature, function, arguments);
        self.state.hart = self.ins().stack_load(I64, I64, stack_slot, 0);
        self.cursor.func.dfg.first_result(call)
    }

    /// Emits the dispatch on the entry index, and every node reachable from each entry point.
    fn emit_entries(&mut self, entry: Value, fetch_penalty: Value) {
        let (before, fetch_penalty) = (
            self.load_field(I64X2, LANES_OFFSET),
            self.ins().scalar_to_vector(I64X2, fetch_penalty),
        );
        let (hart, lanes) = (self.state.hart, self.ins().iadd(before, fetch_penalty));
        let graph = self.graph;
        let mut entries: Vec<usize> =
            (0..graph.nodes.len()).filter(|&index| graph.nodes[index].entry).collect();
        entries.sort_by_key(|&index| index != graph.main_entry);
        let cases: Vec<Block> = entries.iter().map(|_| self.create_block()).collect();
        if cases.len() > 1 {
            // The main entry point bypasses the jump table.
            let other = self.create_block();
            self.ins().brif(entry, other, &[], cases[0], &[]);
            self.switch_to_cold_block(other);
            let index = self.ins().iadd_imm_s(entry, -1);
            self.emit_switch(index, &cases[1..]);
        } else {
            self.emit_jump(cases[0], []);
        }
        for (index, case) in entries.into_iter().zip(cases) {
            let pc = graph.nodes[index].block.start;
            self.metadata.entries.push(pc);
            self.switch_to_block(case);
            self.state = EmitState::new(hart, lanes, PackedCounters::default());
            self.emit_edge(pc);
            while let Some((index, block, state)) = self.worklist.pop() {
                self.switch_to_block(block);
                self.state = state;
                self.emit_node(index);
            }
        }
    }

    fn emit_node(&mut self, index: usize) {
        let node = &self.graph.nodes[index];
        if node.checks_budget {
            let lanes = self.state.lanes;
            let signs = self.ins().vhigh_bits(I32, lanes);
            let is_exhausted = self.ins().band_imm_u(signs, 1);
            self.emit_exit_if(is_exhausted, node.block.start, ExitReason::BudgetExhausted);
        }
        let (mut body, mut scheduled_end) = (node.block.body.clone(), 0);
        let mut next_uses = NextUseTable::new(node, &body);
        for index in 0..body.len() {
            // Whether an access can exit is known only after the preceding guards are emitted.
            if index >= scheduled_end {
                scheduled_end = index + self.count_reorderable(&body[index..]);
                if scheduling::schedule_uses(&mut body[index..scheduled_end]) {
                    next_uses = NextUseTable::new(node, &body);
                }
            }
            self.evict_registers(&next_uses, index);
            let insn = body[index];
            match insn.decoded.instruction.op.get_access_size() {
                Some(bytes) => self.emit_access(insn, bytes, &body[index + 1..]),
                None => self.emit_arithmetic(insn),
            }
        }
        self.evict_registers(&next_uses, body.len());
        self.emit_terminator(&node.block.end);
    }

    /// Ends the block with an edge to `pc`, inside or outside the region.
    fn emit_edge(&mut self, pc: u32) {
        let graph = self.graph;
        let Some(index) = graph.find_node(pc) else {
            return self.emit_exit(pc, ExitReason::LeaveRegion);
        };
        let node = &graph.nodes[index];
        if !node.is_join() {
            let block = self.create_block();
            self.emit_jump(block, []);
            return self.worklist.push((index, block, self.state.clone()));
        }
        self.commit_state();
        self.flush_events();
        let (block, pending) = self.joins[index].unwrap_or_else(|| self.create_join(index));
        self.flush_counters(pending);
        let mut arguments = vec![self.state.hart, self.state.lanes];
        arguments.extend(node.block_params.iter().map(|&register| self.read_register(register)));
        self.emit_jump(block, arguments);
    }

    fn create_join(&mut self, index: usize) -> (Block, PackedCounters) {
        let (block, pending) = (self.create_block(), self.state.pending);
        let mut state = EmitState::new(
            self.append_block_param(block, I64),
            self.append_block_param(block, I64X2),
            pending,
        );
        for &register in &self.graph.nodes[index].block_params {
            state.bind_register(register, self.append_block_param(block, I32));
        }
        self.worklist.push((index, block, state));
        *self.joins[index].insert((block, pending))
    }

    /// Ends the block with an exit before the instruction at `pc`.
    fn emit_exit(&mut self, pc: u32, reason: ExitReason) {
        let destination = if reason == ExitReason::LeaveRegion { u64::from(pc) << 32 } else { 0 };
        let token = self.add_exit(pc, reason) | destination;
        let token = self.ins().iconst(I64, token.cast_signed());
        self.emit_jump(self.epilogue, [self.state.hart, self.state.lanes, token]);
    }

    /// Ends the block with an exit to `address`, after the indirect jump at `pc`.
    fn emit_indirect_exit(&mut self, address: Value, pc: u32) {
        let rest = self.add_exit(pc, ExitReason::LeaveRegion) | ExitToken::INDIRECT;
        let address = self.ins().uextend(I64, address);
        let address = self.ins().ishl_imm_u(address, 32);
        let token = self.ins().bor_imm_u(address, rest.cast_signed());
        self.emit_jump(self.epilogue, [self.state.hart, self.state.lanes, token]);
    }

    /// Commits the state for an exit, and returns the low half of its [`ExitToken`].
    fn add_exit(&mut self, pc: u32, reason: ExitReason) -> u64 {
        self.commit_state();
        self.flush_events();
        let mut token = self.metadata.exits.len() as u64;
        if reason == ExitReason::LeaveRegion {
            self.flush_counters(PackedCounters::default());
            token |= ExitToken::LEAVE_REGION;
        }
        self.metadata.exits.push(SideExit { pc, reason, pending: self.state.pending });
        token
    }

    /// Emits a cold exit that is taken if `condition` is nonzero.
    fn emit_exit_if(&mut self, condition: Value, pc: u32, reason: ExitReason) {
        self.commit_state();
        let [unlikely, usual] = self.emit_fork(condition);
        self.switch_to_cold_block(unlikely);
        let events = self.state.events.clone();
        self.emit_exit(pc, reason);
        self.state.events = events;
        self.switch_to_block(usual);
    }

    fn switch_to_cold_block(&mut self, block: Block) {
        self.switch_to_block(block);
        self.mark_cold();
    }

    /// Moves the current block out of the hot code.
    fn mark_cold(&mut self) {
        if let Some(block) = self.cursor.current_block() {
            self.cursor.func.layout.set_cold(block);
        }
    }

    fn finish_function(mut self) -> Option<RegionMetadata> {
        let epilogue = self.epilogue;
        let [hart, lanes, token] =
            [I64, I64X2, I64].map(|value_type| self.append_block_param(epilogue, value_type));
        self.state.hart = hart;
        self.switch_to_block(epilogue);
        self.store_field(LANES_OFFSET, lanes);
        self.ins().return_(&[token]);
        for &store in self.stores.iter().filter(|&&store| !self.live_stores.contains(store)) {
            self.cursor.func.layout.remove_inst(store);
        }
        self.counters.is_none_or(|counters| counters.is_within_capacity()).then_some(self.metadata)
    }
}
