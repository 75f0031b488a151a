//! Limits live values to the host's register count. An evicted guest register is reloaded from the
//! hart, which is cheaper than a spill because its store has already been emitted.

use super::Emitter;
use super::state::RegisterValue;
use crate::jit::block_decoder::LocatedInstruction;
use crate::jit::graph::{MIN_LIVENESS_WEIGHT, Node};

/// x86-64 has 14 allocatable registers. One holds the hart's address, and two are for temporaries.
const HOST_REGISTERS: usize = 11;

const NEVER: u16 = u16::MAX;

/// The index of a register's next use. Indices beyond the block estimate uses in successors.
#[derive(Clone, Copy)]
struct NextUse {
    as_value: u16,
    as_base: u16,
}

/// Each register's next use, from each instruction of a block.
pub(super) struct NextUseTable(Vec<[NextUse; 32]>);

impl NextUseTable {
    /// `body` is the node's body in emission order.
    pub fn new(node: &Node, body: &[LocatedInstruction]) -> Self {
        let last = node.block.iter_instructions().skip(body.len());
        let instructions: Vec<_> =
            body.iter().chain(last).map(|insn| insn.decoded.instruction).collect();
        let estimate_index =
            |weight: f32| instructions.len() as u16 + (32.0 * (1.0 - weight)) as u16;
        let mut next = node.live_out_weights.map(|weight| NextUse {
            as_value: if weight > MIN_LIVENESS_WEIGHT { estimate_index(weight) } else { NEVER },
            as_base: NEVER,
        });
        let mut all = vec![next; instructions.len() + 1];
        for (index, instruction) in instructions.iter().enumerate().rev() {
            let [rd, rs1, rs2] =
                [instruction.rd, instruction.rs1, instruction.rs2].map(usize::from);
            next[rd] = NextUse { as_value: NEVER, as_base: NEVER };
            next[rs2].as_value = index as u16;
            match instruction.op.get_access_size() {
                Some(_) => next[rs1].as_base = index as u16,
                None => next[rs1].as_value = index as u16,
            }
            all[index] = next;
        }
        Self(all)
    }
}

impl Emitter<'_> {
    /// Before instruction `index`, evicts dead values, and then those used latest until the rest
    /// fit.
    pub(super) fn evict_registers(&mut self, next_uses: &NextUseTable, index: usize) {
        let (mut live, mut guards) = (Vec::new(), 0);
        for (register_state, next) in self.state.registers.iter_mut().zip(next_uses.0[index]) {
            // A guarded access uses the guard's address, not its base register.
            let guarded = register_state.guard.is_some() && next.as_base != NEVER;
            guards += usize::from(guarded);
            let distance = if guarded { next.as_value } else { next.as_value.min(next.as_base) };
            match register_state.contents {
                Some(RegisterValue::Computed(_)) if distance == NEVER => {
                    register_state.contents = None
                }
                Some(RegisterValue::Computed(_)) => live.push((distance, register_state)),
                _ => {}
            }
        }
        live.sort_by_key(|&(distance, _)| distance);
        for (_, register_state) in live.into_iter().skip(HOST_REGISTERS.saturating_sub(guards)) {
            register_state.contents = None;
        }
    }
}
