//! Incremental Viterbi forced alignment of one word.

use core::ops::Range;

use crate::scoring::Cost;
use crate::search::PrefixTree;
use crate::workspace::Workspace;

/// Words with more nodes than this (about nine syllables) are not aligned.
const MAX_CHAIN_NODES: usize = 64;
/// Nodes at the start of the active range are pruned once they cost this much more than the best.
const BEAM: Cost = Cost::lit("120");
const UNREACHED: Cost = Cost::lit("8000000");

/// The word is a left-to-right chain with no skips: each silence and pause takes at least a frame.
pub(crate) struct Alignment<'a> {
    states: &'a mut [u16],
    /// Bit n is set where node n is a silence or a pause.
    silence_mask: u64,
    path_costs: &'a mut [Cost],
    node_count: usize,
    active: Range<usize>,
    /// Per frame, a bit for each node whose best path came from the preceding node.
    backpointers: &'a mut [[u8; 8]],
    frame_count: usize,
}

impl<'a> Alignment<'a> {
    pub fn new(max_frames: usize, workspace: &mut Workspace<'a>) -> Self {
        Self {
            states: workspace.allocate_slice(MAX_CHAIN_NODES),
            silence_mask: 0,
            path_costs: workspace.allocate_slice(MAX_CHAIN_NODES),
            node_count: 0,
            active: 0..0,
            backpointers: workspace.allocate_slice(max_frames),
            frame_count: 0,
        }
    }

    /// Starts aligning the word that ends at `leaf`. Returns `false` if it has too many nodes.
    pub fn start_word(&mut self, network: &PrefixTree, leaf: u32) -> bool {
        (self.node_count, self.silence_mask, self.frame_count, self.active) = (0, 0, 0, 0..1);
        for node in network.iter_path(leaf) {
            let Some(state) = self.states.get_mut(self.node_count) else { return false };
            *state = node.state() as u16;
            self.silence_mask |= u64::from(node.is_optional() || node.is_leaf()) << self.node_count;
            self.node_count += 1;
        }
        self.path_costs.fill(UNREACHED);
        self.path_costs[0] = Cost::ZERO;
        true
    }

    /// The states to score in the next frame.
    pub fn get_active_states(&self) -> &[u16] {
        &self.states[self.active.clone()]
    }

    /// Runs one Viterbi step on the states' `costs`, relative to `background`.
    pub fn align_frame(&mut self, network: &PrefixTree, costs: &[Cost], background: Cost) {
        let (mut entering, mut entered, mut best) = (UNREACHED, 0u64, Cost::MAX);
        for node in self.active.clone() {
            let (state, staying) = (usize::from(self.states[node]), self.path_costs[node]);
            entered |= u64::from(entering < staying) << node;
            self.path_costs[node] = staying.min(entering) + costs[state] - background;
            entering = staying + Cost::from(network.exit_costs[state]);
            best = best.min(self.path_costs[node]);
        }
        self.backpointers[self.frame_count] = entered.to_le_bytes();
        self.frame_count += 1;
        while self.path_costs[self.active.start] > best + BEAM {
            self.active.start += 1;
        }
        self.active.end = self.node_count.min(self.active.end + 1);
    }

    /// Stores each frame's node in `backpointers`. Returns whether the last node was reachable.
    pub fn trace_back(&mut self) -> bool {
        let mut node = self.node_count - 1;
        for entry in self.backpointers[..self.frame_count].iter_mut().rev() {
            let entered = u64::from_le_bytes(*entry) >> node & 1;
            entry[0] = node as u8;
            node -= entered as usize;
        }
        self.frame_count >= self.node_count
    }

    /// After [`Alignment::trace_back`], the state aligned with `frame`, or `None` for silence.
    pub fn get_speech_state(&self, frame: usize) -> Option<u16> {
        let node = self.backpointers[frame][0];
        (self.silence_mask >> node & 1 == 0).then_some(self.states[usize::from(node)])
    }
}
