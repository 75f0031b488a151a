//! The cost of a frame under each state's Gaussian mixture.
//!
//! A Gaussian costs `constant + Σ z²`, where z = (x − mean)/(σ√2). A state's cost starts at the
//! frame's *ceiling* and accumulates its Gaussians in order. One that exceeds the accumulated cost
//! by [`MixtureReduction::get_cutoff`] has no effect, so software may exit its sum early and still
//! match a speech unit bit for bit.

mod diagonal;
mod full;
mod gradient;
mod software;
pub mod unit;

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use fixed::types::{I10F6, I26F6};

use crate::frontend::Feature;
pub use diagonal::{DiagonalTerm8, DiagonalTerm16, MAX_SCALE, Scale, compute_squared_deviation};
pub use full::{FullParameter, MAX_ROW_SUM};
pub use software::Software;

/// A negative log-likelihood (natural log). A frame's is below 2^20; a clip's total saturates.
pub type Cost = I26F6;
/// A stored cost, ±512: a Gaussian's constant or a transition.
pub type Cost16 = I10F6;

/// Σ z² has this many more fraction bits than a [`Cost`].
pub const DISTANCE_SHIFT: u32 = 6;
/// [`LOG_ADD_TABLE`] is indexed by the difference of two costs, shifted right by this many bits.
pub const LOG_ADD_SHIFT: u32 = 3;
/// ln(1 + e^−difference) at the midpoint of each step, as the bits of a [`Cost`].
pub const LOG_ADD_TABLE: [u8; 40] = [
    42, 39, 35, 32, 29, 26, 23, 21, 19, 17, 15, 14, 12, 11, 10, 9, 8, 7, 6, 5, //
    5, 4, 4, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0,
];

/// The reduction of a state's Gaussian costs to one cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MixtureReduction {
    /// The sum of the likelihoods.
    LogAdd,
    /// The maximum likelihood: the Viterbi approximation.
    Best,
}

impl MixtureReduction {
    /// Combines the costs `a` and `b` of two mixture components.
    #[inline(always)]
    pub fn apply(self, a: Cost, b: Cost) -> Cost {
        let step = (a.unsigned_dist(b).to_bits() >> LOG_ADD_SHIFT) as usize;
        match (self, LOG_ADD_TABLE.get(step)) {
            (Self::LogAdd, Some(&gain)) => a.min(b) - Cost::from_bits(gain.into()),
            _ => a.min(b),
        }
    }

    /// The cost difference from which the costlier component has no effect.
    pub fn get_cutoff(self) -> Cost {
        match self {
            Self::LogAdd => Cost::from_bits((LOG_ADD_TABLE.len() as i32 - 1) << LOG_ADD_SHIFT),
            Self::Best => Cost::ZERO,
        }
    }
}

/// A Gaussian's cost from its constant and Σ z².
#[inline(always)]
pub fn compute_gaussian_cost(constant: Cost16, distance: u32) -> Cost {
    Cost::from(constant) + Cost::from_bits((distance >> DISTANCE_SHIFT) as i32)
}

/// The shape of the acoustic model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ScoringSettings {
    /// The feature dimension.
    pub dims: u16,
    /// The number of emitting HMM states.
    pub states: u16,
    /// The number of Gaussians per state, or 0 if [`Mixtures::first_gaussians`] gives it.
    pub mixtures: u16,
    /// Nonzero for full covariances.
    pub full: u16,
    /// The width of a stored parameter: 8 or 16.
    pub parameter_bits: u16,
    /// Nonzero for [`MixtureReduction::Best`].
    pub best_only: u16,
    /// The maximum cost of a state above that of the background model, a unit Gaussian.
    pub ceiling: Cost16,
    /// The same maximum for leading and trailing silence, applied in the search.
    pub silence_ceiling: Cost16,
}

impl ScoringSettings {
    /// The number of parameters stored per Gaussian, excluding its constant.
    pub fn count_gaussian_parameters(&self) -> usize {
        let dims = usize::from(self.dims);
        match (self.full, self.parameter_bits) {
            (0, 8) => 2 * dims.next_multiple_of(2),
            (0, _) => 2 * dims,
            _ => dims + dims * (dims + 1) / 2,
        }
    }
}

/// The means and inverse deviations of all Gaussians, concatenated.
#[derive(Clone, Copy, Debug)]
pub enum Parameters<'a> {
    /// One 16-bit term per dimension.
    Diagonal(&'a [DiagonalTerm16]),
    /// One 8-bit term per dimension, padded to an even count with a scale of 0.
    NarrowDiagonal(&'a [DiagonalTerm8]),
    /// The means, then the rows of a lower triangular L with LᵀL = Σ⁻¹/2.
    Full(&'a [i16]),
    /// The layout of `Full`, in 8 bits.
    NarrowFull(&'a [i8]),
}

impl<'a> Parameters<'a> {
    /// The parameters as stored in the image, 4-byte aligned.
    pub fn as_bytes(self) -> &'a [u8] {
        match self {
            Self::Diagonal(terms) => bytemuck::cast_slice(terms),
            Self::NarrowDiagonal(terms) => bytemuck::cast_slice(terms),
            Self::Full(values) => bytemuck::cast_slice(values),
            Self::NarrowFull(values) => bytemuck::cast_slice(values),
        }
    }
}

/// The acoustic model's sections of an image.
#[derive(Clone, Copy, Debug)]
pub struct Mixtures<'a> {
    /// The model's dimensions and cost ceilings.
    pub settings: &'a ScoringSettings,
    /// The Gaussians' means and inverse deviations.
    pub parameters: Parameters<'a>,
    /// Per Gaussian, the cost of its weight, its determinant and its state's self-loop. The term
    /// (N/2)·ln 2π is omitted, since the background model has it too.
    pub constants: &'a [Cost16],
    /// The index of each state's first Gaussian, then the total. Empty if `settings.mixtures` > 0.
    pub first_gaussians: &'a [u16],
}

impl Mixtures<'_> {
    /// The indices of a state's Gaussians.
    #[inline(always)]
    pub fn get_gaussian_range(&self, state: u16) -> Range<usize> {
        let state = usize::from(state);
        match usize::from(self.settings.mixtures) {
            0 => self.first_gaussians[state].into()..self.first_gaussians[state + 1].into(),
            mixtures => state * mixtures..(state + 1) * mixtures,
        }
    }

    /// The reduction that `settings.best_only` selects.
    pub fn get_reduction(&self) -> MixtureReduction {
        if self.settings.best_only == 0 { MixtureReduction::LogAdd } else { MixtureReduction::Best }
    }

    /// Sets the `costs` of `states` for one frame, and returns the background model's cost.
    #[inline(always)]
    pub(crate) fn score_frame(
        &self,
        scorer: &mut impl Scorer,
        features: &[Feature],
        states: &[u16],
        costs: &mut [Cost],
    ) -> Cost {
        let background = compute_background_cost(features);
        let ceiling = background + Cost::from(self.settings.ceiling);
        scorer.score(self, Request { features, ceiling, states }, costs);
        background
    }

    /// Rounds `features` to the precision of the means, if the model is 8-bit diagonal.
    pub fn match_precision(&self, features: &mut [Feature]) {
        if let Parameters::NarrowDiagonal(_) = self.parameters {
            features
                .iter_mut()
                .for_each(|feature| *feature = DiagonalTerm8::round_feature(*feature));
        }
    }
}

/// Σ x²/2: the cost under the unit Gaussian, which models the pooled training features.
pub fn compute_background_cost(features: &[Feature]) -> Cost {
    let halved_squares =
        features.iter().map(|x| i32::from(x.to_bits()).pow(2) >> (Feature::FRAC_NBITS + 1));
    Cost::from_bits(halved_squares.sum::<i32>() >> DISTANCE_SHIFT)
}

/// One frame's input to a [`Scorer`].
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The features, rounded by [`Mixtures::match_precision`].
    pub features: &'a [Feature],
    /// The initial, and so the maximum, cost of each state.
    pub ceiling: Cost,
    /// The states to score.
    pub states: &'a [u16],
}

/// Computes state costs: [`Software`], or a speech unit's driver.
pub trait Scorer {
    /// Sets `costs[state]` for each state of the request.
    fn score(&mut self, mixtures: &Mixtures, request: Request, costs: &mut [Cost]);
}
