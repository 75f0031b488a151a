//! Confidence scoring: a linear model over features that the search already computes.

use bytemuck::{Pod, Zeroable};
use fixed::types::{I8F8, U4F4};

use crate::best_path::BestPathTracker;
use crate::scoring::{Cost, Cost16};
use crate::search::{NBestList, PrefixTree};
use crate::workspace::Workspace;

/// A `margin` above this adds no confidence.
const MAX_MARGIN: Cost = Cost::lit("2");
/// A lower bound on the frames per state of nearly all speech.
const MIN_FRAMES_PER_STATE: i32 = 2;

/// The inputs of the confidence model. All but the last are log-likelihood differences.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConfidenceFeatures {
    /// The mean per frame of (cost of the word's path − cost of the frame's best state). It is high
    /// for out-of-vocabulary words.
    pub path_gap: Cost,
    /// The mean, over the word's states, of each state's smallest gap to a frame's best state. It
    /// is high for noise, which matches one state and spends one frame in each of the others.
    pub state_gap: Cost,
    /// The score margin over the second-best word, per frame.
    pub margin: Cost,
    /// The log-likelihood ratio to the background model, per frame, counting at least 2 frames per
    /// state. It is low for noise, which matches no phone.
    pub llr: Cost,
    /// The word's frame count divided by its state count. It is high for sustained noise.
    pub frames_per_state: Cost,
}

/// The weights and threshold of the confidence model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ConfidenceSettings {
    /// For the constant 1, `path_gap`, `state_gap`², `margin`, the excess of
    /// `frames_per_state` and the deficit of `llr`, in that order.
    pub weights: [I8F8; 6],
    /// A `llr` below this counts as a deficit. Nearly all speech reaches it.
    pub min_background_llr: Cost16,
    /// A `frames_per_state` above this counts as an excess.
    pub max_frames_per_state: Cost16,
    /// The minimum confidence at which a result is accepted.
    pub threshold: Cost16,
}

impl ConfidenceSettings {
    /// Computes the weighted sum of the terms listed at [`Self::weights`].
    pub fn compute_confidence(&self, features: ConfidenceFeatures) -> Cost {
        let ConfidenceFeatures { path_gap, state_gap, margin, llr, frames_per_state } = features;
        let llr_deficit = Cost::from(self.min_background_llr).saturating_sub(llr).max(Cost::ZERO);
        let excess =
            frames_per_state.saturating_sub(self.max_frames_per_state.into()).max(Cost::ZERO);
        let margin = margin.min(MAX_MARGIN);
        let terms = [Cost::ONE, path_gap, state_gap * state_gap, margin, excess, llr_deficit];
        terms.iter().zip(self.weights).fold(Cost::ZERO, |sum, (term, weight)| {
            sum + Cost16::saturating_from_num(*term).wide_mul(weight).to_num::<Cost>()
        })
    }
}

/// Accumulates the [`ConfidenceFeatures`] of one utterance.
pub(crate) struct ConfidenceAccumulator<'a> {
    /// Per state, the minimum over all frames of (its cost − the frame's lowest cost).
    min_gaps: &'a mut [U4F4],
}

impl<'a> ConfidenceAccumulator<'a> {
    pub fn new(states: usize, workspace: &mut Workspace<'a>) -> Self {
        let mut accumulator = Self { min_gaps: workspace.allocate_slice(states) };
        accumulator.reset();
        accumulator
    }

    pub fn reset(&mut self) {
        self.min_gaps.fill(U4F4::MAX);
    }

    /// Updates the gaps of the scored `states`. `min_cost` is the lowest of their `costs`.
    #[inline(never)]
    pub fn update_gaps(&mut self, states: &[u16], costs: &[Cost], min_cost: Cost) {
        let costs = &costs[..self.min_gaps.len()];
        for state in states.iter().map(|&state| usize::from(state)) {
            let gap = (costs[state] - min_cost).to_bits() >> (Cost::FRAC_NBITS - U4F4::FRAC_NBITS);
            if gap < i32::from(self.min_gaps[state].to_bits()) {
                self.min_gaps[state] = U4F4::from_bits(gap as u8);
            }
        }
    }

    /// Computes the features of the word that ends at `leaf`, `score_gap` below the best path.
    pub fn compute_features(
        &self,
        network: &PrefixTree,
        leaf: u32,
        score_gap: Cost,
        tracker: &BestPathTracker,
        n_best: &NBestList,
    ) -> ConfidenceFeatures {
        let speech_nodes =
            network.iter_path(leaf).filter(|node| !node.is_optional() && !node.is_leaf());
        let (gap_sum, states) = speech_nodes.fold((Cost::ZERO, 0), |(gap_sum, states), node| {
            (gap_sum + Cost::from(self.min_gaps[node.state()]), states + 1)
        });
        // A pruned word scores at least `beam` below the best path.
        let at_beam = Cost::from(network.settings.beam) - score_gap;
        let [first, second, ..] =
            n_best.candidates.map(|candidate| Cost::from_bits(candidate.score));
        let margin =
            if n_best.count > 1 { at_beam.min(first.saturating_sub(second)) } else { at_beam };
        let (start, end) = (tracker.start, tracker.end);
        let frame_count = (end.frame - start.frame).clamp(1, i32::MAX as u32) as i32;
        ConfidenceFeatures {
            path_gap: end.path_gap.wrapping_sub(start.path_gap).saturating_add(score_gap)
                / frame_count,
            state_gap: gap_sum / states.max(1),
            margin: margin / frame_count,
            llr: end.llr.wrapping_sub(start.llr) / frame_count.max(MIN_FRAMES_PER_STATE * states),
            frames_per_state: Cost::saturating_from_num(frame_count) / states.max(1),
        }
    }
}
