//! Loads and stores, their bounds checks, and the flash cache.
//!
//! Every host address here is the hart's address plus the offset of a guest address that a guard
//! has checked against one window. Guest code therefore cannot reach other host memory.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::state::RegisterValue;
use super::{Emitter, ExitReason, NO_TRAP};
use crate::address_map::MemoryRegion;
use crate::interpreter::AddressWindow;
use crate::isa::{Class, Instruction, Op};
use crate::jit::block_decoder::LocatedInstruction;
use crate::jit::context::{CONTEXT_OFFSET, JitContext};
use crate::jit::packed_counters::PackedCounters;
use crate::jit::path_counters::CostEvent;
use crate::machine::Hart;

/// A byte range relative to a base register.
#[derive(Clone, Copy)]
struct AccessRange {
    window: AddressWindow,
    /// The offset from the register's value.
    start: i32,
    bytes: i32,
    /// The first byte's address and the length are multiples of this: 1, 2 or 4.
    alignment: i32,
}

impl AccessRange {
    /// The maximum size of a merged range.
    const MAX_BYTES: i32 = 8192;

    fn new(window: AddressWindow, start: i32, bytes: u32) -> Self {
        Self { window, start, bytes: bytes as i32, alignment: bytes as i32 }
    }

    fn contains(self, other: Self) -> bool {
        let inside = other.start.wrapping_sub(self.start);
        (other.window == self.window
            || other.window == AddressWindow::Whole(self.window.get_region()))
            && (0..=self.bytes - other.bytes).contains(&inside)
            && other.alignment <= self.alignment
            && inside % other.alignment == 0
    }

    /// Returns a range that contains both and passes its check whenever both would.
    fn merge(self, other: Self) -> Option<Self> {
        let strict = if other.alignment > self.alignment { other } else { self };
        let window =
            if matches!(self.window, AddressWindow::Whole(_)) { other.window } else { self.window };
        let floor = |offset: i32| strict.start + ((offset - strict.start) & -strict.alignment);
        let start = floor(self.start.min(other.start));
        let last = floor((self.start + self.bytes).max(other.start + other.bytes) - 1);
        let both = Self { window, start, bytes: last + strict.alignment - start, ..strict };
        (both.contains(self) && both.contains(other) && both.bytes <= Self::MAX_BYTES)
            .then_some(both)
    }
}

// RAM's base is 2³¹, so a negative offset fits in an `i32` only because the hart precedes RAM.
const _: () = assert!(size_of::<Hart>() > AccessRange::MAX_BYTES as usize + 2048);

/// A range that has been checked to be aligned and inside its window.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    range: AccessRange,
    first: Address,
}

/// A guest address, as a 64-bit value plus a constant.
#[derive(Clone, Copy, PartialEq)]
struct Address {
    base: Value,
    displacement: i64,
}

impl Guard {
    /// Returns the guard relative to a register whose value is higher by `step`.
    pub fn rebase(mut self, step: i32) -> Self {
        self.range.start = self.range.start.wrapping_sub(step);
        self
    }
}

/// Flash reads under one guard that are too close to evict each other, so their order is
/// irrelevant.
#[derive(Clone)]
pub(super) struct DeferredCacheAccesses {
    first: Address,
    /// Each read's offset in the guard's range.
    positions: Vec<i32>,
    /// The pc of the first read, for the profiler.
    pc: u32,
}

impl Emitter<'_> {
    /// Emits the load or store `insn` of `bytes` bytes. `rest` is the remainder of its block.
    pub(super) fn emit_access(
        &mut self,
        insn: LocatedInstruction,
        bytes: u32,
        rest: &[LocatedInstruction],
    ) {
        let Instruction { op, rd, rs1, imm, .. } = insn.decoded.instruction;
        let accessed = self.decoder.profile.get(insn.pc).accessed;
        let loaded = match accessed.get_only_window() {
            Some(window) => {
                let required = AccessRange::new(window, imm, bytes);
                let guard = self.find_guard(insn).unwrap_or_else(|| {
                    let (guard, fails) =
                        self.emit_bounds_check(insn, self.widen_range(insn, required, rest));
                    if let Some(fails) = fails {
                        self.emit_exit_if(fails, insn.pc, ExitReason::Fallback);
                    }
                    guard
                });
                self.state.registers[usize::from(rs1)].guard = Some(guard);
                self.emit_transfer(insn, guard)
            }
            None => self.emit_polymorphic_access(
                insn,
                accessed.iter_windows().map(|window| AccessRange::new(window, imm, bytes)),
            ),
        };
        if op.get_class() == Class::Load {
            self.write_register(rd, RegisterValue::Computed(loaded));
        }
        self.count_instruction(insn, insn.decoded.latency.base_cycles);
    }

    /// Returns an existing guard that covers the access `insn`.
    pub(super) fn find_guard(&self, insn: LocatedInstruction) -> Option<Guard> {
        let Instruction { op, rs1, imm, .. } = insn.decoded.instruction;
        let required = AccessRange::new(
            self.decoder.profile.get(insn.pc).accessed.get_only_window()?,
            imm,
            op.get_access_size()?,
        );
        self.state.registers[usize::from(rs1)].guard.filter(|guard| guard.range.contains(required))
    }

    /// Extends `range` over the block's later accesses through the same base, to share one check.
    fn widen_range(
        &self,
        insn: LocatedInstruction,
        mut range: AccessRange,
        rest: &[LocatedInstruction],
    ) -> AccessRange {
        let (base, mut increment) = (insn.decoded.instruction.rs1, 0);
        if insn.decoded.instruction.rd == base {
            return range;
        }
        for later in rest {
            let Instruction { op, rd, rs1, rs2, imm } = later.decoded.instruction;
            if let Some(bytes) = op.get_access_size().filter(|_| rs1 == base)
                && let Some(window) = self.decoder.profile.get(later.pc).accessed.get_only_window()
            {
                range =
                    range.merge(AccessRange::new(window, increment + imm, bytes)).unwrap_or(range);
            }
            match (op, rs2) {
                _ if rd != base => {}
                (Op::Add, 0) if rs1 == base => increment += imm,
                _ => break,
            }
        }
        range
    }

    /// Returns a guard for `range` and, unless it is statically valid, the condition that it fails.
    fn emit_bounds_check(
        &mut self,
        insn: LocatedInstruction,
        range: AccessRange,
    ) -> (Guard, Option<Value>) {
        let (base, addresses) =
            (insn.decoded.instruction.rs1, self.decoder.get_window_range(range.window));
        let shift = i64::from(range.alignment.ilog2());
        // The number of aligned positions of the range in the window.
        let position_count = ((addresses.len() as i64 - i64::from(range.bytes)) >> shift) + 1;
        let from_window = range.start.wrapping_sub_unsigned(addresses.start);
        let fixed = self.state.get_constant(base).map(|base| base.wrapping_add_signed(from_window));
        if let Some(offset) = fixed.map(i64::from)
            && offset % i64::from(range.alignment) == 0
            && offset >> shift < position_count
        {
            let displacement = i64::from(addresses.start) + offset;
            return (
                Guard { range, first: Address { base: self.ins().iconst(I64, 0), displacement } },
                None,
            );
        }
        let value = self.read_register(base);
        let wide = self.ins().uextend(I64, value);
        if self.state.get_constant(base).is_none() {
            // One host register then holds both widths.
            let narrow = self.ins().ireduce(I32, wide);
            self.state.bind_register(base, narrow);
        }
        let offset = self.read_register_plus(base, from_window);
        let mut position = self.ins().uextend(I64, offset);
        // Rotation turns a misaligned offset into a large one, so one comparison checks both
        // conditions.
        if shift > 0 {
            position = self.ins().rotr_imm_u(position, shift);
        }
        // The address does not depend on the check. No window is near either end of the address
        // space, so the 64-bit sum equals the 32-bit sum.
        let first = Address { base: wide, displacement: range.start.into() };
        let fails = self.ins().icmp_imm_u(
            IntCC::UnsignedGreaterThanOrEqual,
            position,
            position_count.max(0),
        );
        (Guard { range, first }, Some(fails))
    }

    /// Emits an access that has reached several windows, checking each range in turn.
    fn emit_polymorphic_access(
        &mut self,
        insn: LocatedInstruction,
        ranges: impl Iterator<Item = AccessRange>,
    ) -> Value {
        let Instruction { rs1, rs2, .. } = insn.decoded.instruction;
        // Loading the operands here makes them available in every arm and after the join.
        self.read_register(rs1);
        self.read_register(rs2);
        self.commit_state();
        self.flush_events();
        let (state, done) = (self.state.clone(), self.create_block());
        for range in ranges {
            let (guard, fails) = self.emit_bounds_check(insn, range);
            let fails = fails.unwrap_or_else(|| self.emit_constant(0));
            let [other, inside] = self.emit_fork(fails);
            self.switch_to_block(inside);
            let value = self.emit_transfer(insn, guard);
            self.flush_cache_accesses();
            self.flush_events();
            self.flush_counters(state.pending);
            self.emit_jump(done, [value, self.state.lanes]);
            self.switch_to_block(other);
            self.state.clone_from(&state);
        }
        self.mark_cold();
        self.emit_exit(insn.pc, ExitReason::Fallback);
        self.switch_to_block(done);
        let value = self.append_block_param(done, I32);
        self.state.lanes = self.append_block_param(done, I64X2);
        value
    }

    /// Emits and counts the host access. Returns the value loaded or stored.
    fn emit_transfer(&mut self, insn: LocatedInstruction, guard: Guard) -> Value {
        let Instruction { op, rs2, imm, .. } = insn.decoded.instruction;
        let (window, position) = (guard.range.window, imm.wrapping_sub(guard.range.start));
        let (region, layout) = (window.get_region(), &self.decoder.memory.layout);
        let bytes = layout.offsets[region] as i64;
        let offset = bytes - i64::from(region.get_base_address())
            + guard.first.displacement
            + i64::from(position);
        let offset =
            i32::try_from(offset).expect("memories are at most 256 MiB and follow the hart");
        self.add_event(insn.pc, CostEvent::Work(PackedCounters::from_access(op, region)));
        if region == MemoryRegion::Flash {
            self.defer_cache_access(insn.pc, guard.first, position & -guard.range.alignment);
        }
        let hart = self.state.hart;
        let host = self.ins().iadd(hart, guard.first.base);
        match op {
            Op::Lb => self.ins().sload8(I32, NO_TRAP, host, offset),
            Op::Lbu => self.ins().uload8(I32, NO_TRAP, host, offset),
            Op::Lh => self.ins().sload16(I32, NO_TRAP, host, offset),
            Op::Lhu => self.ins().uload16(I32, NO_TRAP, host, offset),
            Op::Lw => self.ins().load(I32, NO_TRAP, host, offset),
            _ => {
                let value = self.read_register(rs2);
                match op {
                    Op::Sb => self.ins().istore8(NO_TRAP, value, host, offset),
                    Op::Sh => self.ins().istore16(NO_TRAP, value, host, offset),
                    _ => self.ins().store(NO_TRAP, value, host, offset),
                };
                value
            }
        }
    }

    fn defer_cache_access(&mut self, pc: u32, first: Address, position: i32) {
        let Some(cache) = self.decoder.memory.layout.cache else { return };
        let max_distance = (cache.line_count - 1) << cache.line_shift;
        let is_near = |deferred: &DeferredCacheAccesses| {
            deferred.first == first
                && deferred.positions.iter().all(|&other| position.abs_diff(other) <= max_distance)
        };
        // The profiler attributes each miss to its own instruction.
        if self.counters.is_some() || !self.state.deferred.as_ref().is_some_and(is_near) {
            self.flush_cache_accesses();
        }
        let deferred = self.state.deferred.get_or_insert(DeferredCacheAccesses {
            first,
            positions: Vec::new(),
            pc,
        });
        deferred.positions.push(position);
    }

    /// Emits the tag updates of the deferred reads, without branches, since misses are frequent.
    pub(super) fn flush_cache_accesses(&mut self) {
        let Some(DeferredCacheAccesses { first, mut positions, pc }) = self.state.deferred.take()
        else {
            return;
        };
        let Some(cache) = self.decoder.memory.layout.cache else { return };
        positions.sort_unstable();
        positions.dedup();
        let (hart, mut misses, mut last) = (self.state.hart, None, None);
        for (index, &position) in positions.iter().enumerate() {
            // A read between two others that are at most a line apart shares a line with one of
            // them.
            let around = last.zip(positions.get(index + 1));
            if around.is_some_and(|(last, next)| next - last <= 1 << cache.line_shift) {
                continue;
            }
            last = Some(position);
            let address =
                self.ins().iadd_imm_s(first.base, first.displacement + i64::from(position));
            let tag = self.ins().ushr_imm_u(address, i64::from(cache.line_shift));
            let line = self.ins().band_imm_u(tag, i64::from(cache.line_count - 1));
            let line = self.ins().ishl_imm_u(line, 2);
            let host = self.ins().iadd(hart, line);
            let tag = self.ins().ireduce(I32, tag);
            let stored_tag = self.ins().load(I32, NO_TRAP, host, cache.tags_offset as i32);
            self.ins().store(NO_TRAP, tag, host, cache.tags_offset as i32);
            let missed = self.ins().icmp(IntCC::NotEqual, stored_tag, tag);
            let missed = self.ins().uextend(I64, missed);
            misses = Some(misses.map_or(missed, |sum| self.ins().iadd(sum, missed)));
        }
        if let Some(misses) = misses {
            self.add_in_memory(
                hart,
                CONTEXT_OFFSET + offset_of!(JitContext, counters.cache_misses),
                misses,
            );
            self.emit_path_counter(vec![(pc, CostEvent::Work(PackedCounters::MISS))], misses);
        }
    }
}
