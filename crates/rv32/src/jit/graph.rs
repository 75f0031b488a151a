//! The control-flow graph of a region, and the registers passed in host registers at its joins.

use std::collections::{BTreeMap, BTreeSet};

use super::block_decoder::{Block, BlockDecoder, Terminator};
use crate::isa::Register;

/// The maximum number of guest registers passed as block parameters. x86-64 has 12 available.
const MAX_BLOCK_PARAMS: usize = 6;
/// A register becomes a block parameter if its liveness weight exceeds this.
pub(super) const MIN_LIVENESS_WEIGHT: f32 = 0.25;
/// The factor by which a liveness weight decays per instruction.
const DECAY: f32 = 0.98;

/// The blocks that become one host function.
pub(super) struct ControlFlowGraph {
    /// The nodes, sorted by address.
    pub nodes: Vec<Node>,
    /// The index of the most frequent entry node.
    pub main_entry: usize,
    node_indices: BTreeMap<u32, usize>,
}

pub(super) struct Node {
    pub block: Block,
    /// Whether the region can be entered here.
    pub entry: bool,
    /// Whether the budget is checked here: after a device access, which may stall for any time, and
    /// at least once in every loop.
    pub checks_budget: bool,
    predecessor_count: usize,
    /// For a join, the registers that arrive in host registers.
    pub block_params: Vec<Register>,
    /// Each register's liveness weight at the end of the block.
    pub live_out_weights: [f32; 32],
}

impl Node {
    /// Whether the node needs its own block parameters. Others continue their only predecessor.
    pub fn is_join(&self) -> bool {
        self.entry || self.predecessor_count > 1
    }
}

impl ControlFlowGraph {
    /// Builds the graph of the blocks at `starts`. Entry points are `roots`, loop headers and
    /// resume addresses. A block also ends at any address that `is_translated_elsewhere`.
    pub fn new(
        decoder: BlockDecoder,
        starts: &BTreeSet<u32>,
        roots: &[u32],
        is_translated_elsewhere: impl Fn(u32) -> bool,
    ) -> Self {
        let node = |&start: &u32| Node {
            block: decoder
                .decode_block(start, |pc| starts.contains(&pc) || is_translated_elsewhere(pc)),
            entry: roots.contains(&start),
            checks_budget: false,
            predecessor_count: 0,
            block_params: Vec::new(),
            live_out_weights: [0.0; 32],
        };
        let mut graph = Self {
            nodes: starts.iter().map(node).collect(),
            main_entry: starts.range(..roots[0]).count(),
            node_indices: starts.iter().copied().zip(0..).collect(),
        };
        let edges: Vec<Vec<(usize, f32)>> = (graph.nodes.iter())
            .map(|node| node.block.get_successors().into_iter())
            .map(|all| {
                all.filter_map(|(pc, probability)| Some((graph.find_node(pc)?, probability)))
                    .collect()
            })
            .collect();
        for (from, edges) in edges.iter().enumerate() {
            for &(to, _) in edges {
                let after_device = matches!(graph.nodes[from].block.end, Terminator::Device(_));
                let node = &mut graph.nodes[to];
                node.predecessor_count += 1;
                node.checks_budget |= after_device;
                node.entry |= node.checks_budget;
            }
            let resumed =
                graph.nodes[from].block.get_resume_pc().and_then(|pc| graph.find_node(pc));
            if let Some(resumed) = resumed {
                graph.nodes[resumed].entry = true;
            }
        }
        graph.mark_loops(&edges);
        graph.choose_block_params(&edges);
        graph
    }

    /// Returns the index of the node that starts at `pc`.
    pub fn find_node(&self, pc: u32) -> Option<usize> {
        self.node_indices.get(&pc).copied()
    }

    /// Marks loop headers: every cycle has a back edge in a depth-first search.
    fn mark_loops(&mut self, edges: &[Vec<(usize, f32)>]) {
        let (mut visited, mut on_path) = (vec![false; edges.len()], vec![false; edges.len()]);
        for start in [self.main_entry].into_iter().chain(0..edges.len()) {
            let mut path = Vec::new();
            let mut next = Some(start);
            while next.is_some() || !path.is_empty() {
                match next {
                    Some(to) if on_path[to] => {
                        (self.nodes[to].checks_budget, self.nodes[to].entry) = (true, true);
                    }
                    Some(to) if visited[to] => {}
                    Some(to) => {
                        (visited[to], on_path[to]) = (true, true);
                        path.push((to, edges[to].iter()));
                    }
                    None => on_path[path.pop().expect("the path is not empty").0] = false,
                }
                next = path.last_mut().and_then(|(_, rest)| rest.next()).map(|&(to, _)| to);
            }
        }
    }

    /// Returns the sum of the blocks' maximum cycles, excluding wait states.
    pub fn get_max_pass_cycles(&self, decoder: BlockDecoder) -> u64 {
        self.nodes.iter().map(|node| decoder.get_max_cycles(&node.block)).sum()
    }

    /// Returns the addresses of the halfwords that the translation depends on.
    pub fn list_dependencies(&self) -> Vec<u32> {
        let mut addresses = Vec::new();
        for Node { block, .. } in &self.nodes {
            addresses.push(block.start);
            addresses.extend(
                block
                    .iter_instructions()
                    .flat_map(|insn| (insn.pc..=insn.get_next_pc()).step_by(2)),
            );
            addresses.extend(block.get_successors().into_iter().map(|(pc, _)| pc));
        }
        addresses
    }

    /// Chooses each join's block parameters by liveness weight: the probability that a register is
    /// read before it is written, times `DECAY` per instruction until that read.
    fn choose_block_params(&mut self, edges: &[Vec<(usize, f32)>]) {
        let local_weights: Vec<([f32; 32], [f32; 32])> =
            self.nodes.iter().map(|node| compute_local_weights(&node.block)).collect();
        let mut weights = vec![[0.0_f32; 32]; self.nodes.len()];
        // Each iteration propagates weights across one more back edge.
        for _ in 0..4 {
            for (index, (reads, factors)) in local_weights.iter().enumerate().rev() {
                let mut live_out = [0.0; 32];
                for &(to, probability) in &edges[index] {
                    for (live_out, weight) in live_out.iter_mut().zip(weights[to]) {
                        *live_out += probability * weight.min(1.0);
                    }
                }
                weights[index] =
                    std::array::from_fn(|index| reads[index] + factors[index] * live_out[index]);
                self.nodes[index].live_out_weights = live_out;
            }
        }
        for (node, weight) in self.nodes.iter_mut().zip(&weights).filter(|(node, _)| node.is_join())
        {
            let weight = |register: &Register| weight[usize::from(*register)];
            node.block_params =
                (1..32).filter(|register| weight(register) > MIN_LIVENESS_WEIGHT).collect();
            node.block_params.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
            node.block_params.truncate(MAX_BLOCK_PARAMS);
        }
    }
}

/// Returns, per register, the block's own liveness weight and the factor applied to its
/// successors'.
fn compute_local_weights(block: &Block) -> ([f32; 32], [f32; 32]) {
    let (mut reads, mut touched, mut decay) = ([0.0; 32], [false; 32], 1.0_f32);
    for insn in block.iter_instructions() {
        let instruction = insn.decoded.instruction;
        for register in [instruction.rs1, instruction.rs2].map(usize::from) {
            if !std::mem::replace(&mut touched[register], true) {
                reads[register] = decay.max(0.5);
            }
        }
        // A register that is read and then written may be loop-carried, where a reload would stall.
        let rd = usize::from(instruction.rd);
        if (0.5..=1.0).contains(&reads[rd]) {
            reads[rd] += 1.0;
        }
        touched[rd] = true;
        decay *= DECAY;
    }
    (reads, touched.map(|touched| if touched { 0.0 } else { decay }))
}
