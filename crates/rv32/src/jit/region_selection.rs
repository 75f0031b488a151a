//! Region selection: which blocks to translate, and which regions to merge.
//!
//! Translating an instruction costs about as much as interpreting it 1,000 times. Code is therefore
//! translated once it has spent that long in the interpreter, and regions are merged once they have
//! spent that long on transitions between them.

use std::collections::{BTreeSet, VecDeque};

use super::block_decoder::BlockDecoder;
use super::code_cache::CodeCache;
use super::execution_profile::ExecutionProfile;
use super::packed_counters::PackedCounters;

/// The maximum instruction counts of a new region and of a merged region.
const MAX_NEW_SIZE: usize = 1000;
const MAX_MERGED_SIZE: usize = 8000;
/// The cost of one fallback to the interpreter, in region transitions.
const FALLBACK_COST: u64 = 12;

/// The thresholds for translation and merging.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TieringPolicy {
    /// The execution count at which a block starts a region.
    pub hot_threshold: u16,
    /// The execution count at which a block starts a region if a background thread is available.
    pub background_threshold: u16,
    /// Regions merge after this many transitions between them per instruction.
    pub merge_threshold: u64,
    /// One region exit in this many is sampled. A prime, to avoid aliasing with guest loops.
    pub sampling_interval: u32,
}

impl Default for TieringPolicy {
    fn default() -> Self {
        Self {
            hot_threshold: 1000,
            background_threshold: 200,
            merge_threshold: 1000,
            sampling_interval: 127,
        }
    }
}

impl TieringPolicy {
    /// Lower thresholds for profiled runs, whose interpreter is several times slower.
    pub fn for_profiling() -> Self {
        Self { hot_threshold: 120, background_threshold: 64, ..Self::default() }
    }

    /// Translates at `hot_threshold` executions and merges early, for differential tests.
    pub fn for_eager_translation(hot_threshold: u16) -> Self {
        Self {
            hot_threshold,
            background_threshold: hot_threshold,
            merge_threshold: 1,
            sampling_interval: 7,
        }
    }

    /// Returns the execution count at which a block is included in a region that reaches it.
    pub fn get_warm_threshold(self) -> u16 {
        (self.background_threshold / 32).max(1)
    }
}

/// The blocks of a new region, and the IDs of the regions that it replaces.
pub(super) struct RegionPlan {
    pub starts: BTreeSet<u32>,
    /// The required entry points, the most frequent first.
    pub roots: Vec<u32>,
    pub replaces: Vec<u32>,
}

impl CodeCache {
    /// Plans a region of the warm, untranslated blocks reachable from `hot`. A loop becomes hot
    /// first, so the region also includes the path to it from `origin`.
    pub fn plan_region(&self, origin: u32, hot: u32, decoder: BlockDecoder) -> RegionPlan {
        let is_warm =
            |pc: u32| decoder.profile.get(pc).execution_count >= self.policy.get_warm_threshold();
        let (mut starts, mut size, mut max_pass_cycles) = (BTreeSet::new(), 0, 0);
        let mut roots = vec![origin, hot];
        roots.dedup();
        roots.retain(|&pc| pc == hot || is_warm(pc) && !self.is_translated_or_pending(pc));
        let mut queue: VecDeque<u32> = roots.iter().rev().copied().collect();
        while let Some(start) = queue.pop_front().filter(|_| {
            size < MAX_NEW_SIZE && max_pass_cycles < PackedCounters::MAX_PASS_CYCLES / 2
        }) {
            if self.is_translated_or_pending(start) || !starts.insert(start) {
                continue;
            }
            let block = decoder.decode_block(start, |pc| self.is_translated_or_pending(pc));
            size += block.body.len() + 1;
            max_pass_cycles += decoder.get_max_cycles(&block);
            let get_successors = block.get_successors().into_iter().map(|(pc, _)| pc);
            queue.extend(get_successors.chain(block.get_resume_pc()).filter(|&pc| is_warm(pc)));
        }
        RegionPlan { starts, roots, replaces: Vec::new() }
    }

    /// Plans a merge of region `id` with its frequent successors, if the transitions and fallbacks
    /// saved exceed the cost of compiling.
    pub fn plan_merge(&self, id: u32, profile: &ExecutionProfile) -> Option<RegionPlan> {
        let get_cost = |size: usize| self.policy.merge_threshold * size as u64;
        let (mut group, mut saved, mut next) = (vec![id], 0, 0);
        let (mut size, mut max_pass_cycles) =
            (self.get_region(id).get_instruction_count(), self.get_region(id).max_pass_cycles);
        while let Some(region) = group.get(next).map(|&id| self.get_region(id)) {
            saved += FALLBACK_COST * region.count_avoidable_fallbacks(profile);
            for &(to, count) in &region.exit_counts {
                let Some(entry) = self.get_entry(to) else { continue };
                if !group.contains(&entry.region) {
                    let successor = self.get_region(entry.region);
                    let fits = size + successor.get_instruction_count() <= MAX_MERGED_SIZE
                        && max_pass_cycles + successor.max_pass_cycles
                            <= PackedCounters::MAX_PASS_CYCLES;
                    if !fits
                        || successor.is_being_replaced
                        || 8 * count < get_cost(successor.get_instruction_count())
                    {
                        continue;
                    }
                    group.push(entry.region);
                    size += successor.get_instruction_count();
                    max_pass_cycles += successor.max_pass_cycles;
                }
                saved += count;
            }
            next += 1;
        }
        let plans = || group.iter().map(|&id| &self.get_region(id).plan);
        (saved > get_cost(size)).then(|| RegionPlan {
            starts: plans().flat_map(|plan| &plan.starts).copied().collect(),
            roots: plans().flat_map(|plan| &plan.roots).copied().collect(),
            replaces: group.clone(),
        })
    }
}
