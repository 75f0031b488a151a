//! Instruction scheduling that reduces register pressure. A compiler for 31 registers groups loads
//! before their uses; this moves each use directly behind its definition.

use super::Emitter;
use crate::isa::{Class, Instruction, Op};
use crate::jit::block_decoder::LocatedInstruction;

/// Returns the bit mask of `registers`, excluding `x0`.
fn to_mask<const N: usize>(registers: [u8; N]) -> u32 {
    registers.into_iter().fold(0, |to_mask, register| to_mask | 1 << register) & !1
}

/// Whether `instruction` only computes a register, with no access, exit or call.
fn is_pure(instruction: Instruction) -> bool {
    instruction.op.get_access_size().is_none()
        && instruction.op.get_class() != Class::Divide
        && instruction.op != Op::Custom
        && !instruction.may_grow_stack()
}

impl Emitter<'_> {
    /// Returns how many leading instructions of `rest` have no exit, so their order is
    /// unobservable.
    pub(super) fn count_reorderable(&self, rest: &[LocatedInstruction]) -> usize {
        let mut written = 0;
        let safe = |&&insn: &&LocatedInstruction| {
            let instruction @ Instruction { rd, rs1, .. } = insn.decoded.instruction;
            let safe = is_pure(instruction)
                || written & to_mask([rs1]) == 0 && self.find_guard(insn).is_some();
            written |= to_mask([rd]);
            safe
        };
        rest.iter().take_while(safe).count()
    }
}

/// Moves the only reader of each result directly behind it, if dependencies allow. Loads and stores
/// keep their order. Returns whether anything moved.
pub(super) fn schedule_uses(run: &mut [LocatedInstruction]) -> bool {
    let mut changed = false;
    for next in 1..run.len() {
        let result = to_mask([run[next - 1].decoded.instruction.rd]);
        if let Some(distance @ 1..) = find_movable_reader(result, &run[next..]) {
            run[next..=next + distance].rotate_right(1);
            changed = true;
        }
    }
    changed
}

fn find_movable_reader(result: u32, later: &[LocatedInstruction]) -> Option<usize> {
    let (mut read, mut written, mut found) = (0, 0, None);
    for (index, insn) in later.iter().enumerate() {
        let instruction @ Instruction { rd, rs1, rs2, .. } = insn.decoded.instruction;
        let (reads, writes) = (to_mask([rs1, rs2]), to_mask([rd]));
        if reads & result != 0 {
            let is_independent = reads & written == 0 && writes & (read | written) == 0;
            if found.is_some() || !is_independent || !is_pure(instruction) {
                return None;
            }
            found = Some(index);
        }
        if writes & result != 0 {
            break;
        }
        (read, written) = (read | reads, written | writes);
    }
    found
}
