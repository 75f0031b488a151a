//! A region: blocks compiled as one host function, with statistics on its exits.

use std::collections::BTreeSet;

use super::block_decoder::{BlockDecoder, Terminator};
use super::emit::RegionMetadata;
use super::execution_profile::ExecutionProfile;
use super::graph::ControlFlowGraph;
use super::region_selection::{RegionPlan, TieringPolicy};

/// Exits to destinations beyond this count are not recorded.
const MAX_DESTINATIONS: usize = 256;

pub(super) struct Region {
    pub plan: RegionPlan,
    pub metadata: RegionMetadata,
    instructions: Vec<u32>,
    /// The sum of the blocks' maximum cycles, excluding wait states.
    pub max_pass_cycles: u64,
    /// [`sum_accessed_windows`] at translation time. It changes when an access reaches a new
    /// window.
    window_checksum: u64,
    /// Whether a region that replaces it is being compiled.
    pub is_being_replaced: bool,
    exit_count: u64,
    next_merge_check: u64,
    /// The estimated exit count per destination address, and of fallbacks to the interpreter.
    pub exit_counts: Vec<(u32, u64)>,
    fallback_count: u64,
}

fn sum_accessed_windows(instructions: &[u32], profile: &ExecutionProfile) -> u64 {
    instructions.iter().map(|&pc| u64::from(profile.get(pc).accessed.0)).sum()
}

impl Region {
    pub fn new(
        plan: RegionPlan,
        graph: &ControlFlowGraph,
        metadata: RegionMetadata,
        decoder: BlockDecoder,
    ) -> Self {
        let mut instructions = Vec::new();
        for block in graph.nodes.iter().map(|node| &node.block) {
            instructions.extend(block.iter_instructions().map(|insn| insn.pc));
            if let Terminator::Interpret { pc, .. } = block.end {
                instructions.push(pc);
            }
        }
        Self {
            plan,
            metadata,
            max_pass_cycles: graph.get_max_pass_cycles(decoder),
            window_checksum: sum_accessed_windows(&instructions, decoder.profile),
            instructions,
            is_being_replaced: false,
            exit_count: 0,
            next_merge_check: 0,
            exit_counts: Vec::new(),
            fallback_count: 0,
        }
    }

    pub fn get_instruction_count(&self) -> usize {
        self.instructions.len()
    }

    pub fn get_block_starts(&self) -> &BTreeSet<u32> {
        &self.plan.starts
    }

    /// Returns the number of fallbacks that retranslation could avoid.
    pub fn count_avoidable_fallbacks(&self, profile: &ExecutionProfile) -> u64 {
        if sum_accessed_windows(&self.instructions, profile) == self.window_checksum {
            0
        } else {
            self.fallback_count
        }
    }

    /// Records a sampled exit to the address `to`, or a fallback if that is `None`. Returns whether
    /// a merge should be considered now.
    pub fn record_exit(&mut self, to: Option<u32>, policy: TieringPolicy) -> bool {
        let weight = u64::from(policy.sampling_interval);
        match to.map(|to| (to, self.exit_counts.iter().position(|&(address, _)| address == to))) {
            Some((_, Some(index))) => self.exit_counts[index].1 += weight,
            Some((to, None)) if self.exit_counts.len() < MAX_DESTINATIONS => {
                self.exit_counts.push((to, weight))
            }
            Some(_) => {}
            None => self.fallback_count += weight,
        }
        self.exit_count += weight;
        let due = self.exit_count >= self.next_merge_check && !self.is_being_replaced;
        if due {
            let interval = policy.merge_threshold * self.get_instruction_count() as u64 / 8;
            self.next_merge_check = self.exit_count + interval.max(self.exit_count / 8);
        }
        due
    }
}
