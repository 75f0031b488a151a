//! The speaker's affine transform of the features, y = A·x + b, and its update.
//!
//! With g the gradient of a frame's cost at y, the natural gradient of its log likelihood is
//! (I − g·[y 1]ᵀ)·W, for W = [A b; 0 1]. That needs no matrix inverse and no statistics.

use fixed::types::{I4F28, I24F8, U0F16};

use crate::frontend::{Feature, MAX_DIMS};
use crate::workspace::Workspace;

/// An element of A or b. Elements are clamped to ±4, and one update changes them by less than 4.
type Weight = I4F28;
const MAX_WEIGHT: i32 = (4 << Weight::FRAC_NBITS) - 1;
/// Products use only an element's upper 16 bits, which have 12 fraction bits.
const TRUNCATION_SHIFT: u32 = 16;
const TRUNCATED_BITS: u32 = Weight::FRAC_NBITS - TRUNCATION_SHIFT;
/// Fraction bits of the vectors that multiply W. They lie within ±8, so 64 products fit 32 bits.
const VECTOR_BITS: u32 = I24F8::FRAC_NBITS;
const MAX_VECTOR: i32 = (8 << VECTOR_BITS) - 1;
const FEATURE_SHIFT: u32 = Feature::FRAC_NBITS - VECTOR_BITS;
/// Fraction bits of a learning rate.
pub(crate) const RATE_BITS: u32 = Weight::FRAC_NBITS - VECTOR_BITS;
/// The maximum learning rate, 1/32, and the maximum product of a rate and a gradient, 1/4.
pub(crate) const MAX_RATE: i32 = 1 << (RATE_BITS - 5);
const MAX_STEP: i32 = 1 << (RATE_BITS - 2);

pub(crate) struct Transform<'a> {
    dims: usize,
    /// Each row of A, followed by its entry of b.
    weights: &'a mut [Weight],
}

impl<'a> Transform<'a> {
    pub fn new(dims: usize, workspace: &mut Workspace<'a>) -> Self {
        let mut transform = Self { dims, weights: workspace.allocate_slice(dims * (dims + 1)) };
        transform.reset();
        transform
    }

    /// Sets A to the identity and b to 0.
    pub fn reset(&mut self) {
        self.weights.fill(Weight::ZERO);
        self.weights.iter_mut().step_by(self.dims + 2).for_each(|weight| *weight = Weight::ONE);
    }

    #[inline(never)]
    pub fn apply(&self, features: &mut [Feature]) {
        let mut inputs = [0; MAX_DIMS];
        for (input, feature) in inputs.iter_mut().zip(&*features) {
            *input = feature.to_bits() >> FEATURE_SHIFT;
        }
        for (feature, row) in features.iter_mut().zip(self.weights.chunks_exact(self.dims + 1)) {
            let (row, bias) = (&row[..self.dims], row[self.dims]);
            let sum =
                crate::dot::compute_dot_by(row, &inputs[..self.dims], truncate) >> VECTOR_BITS;
            *feature = Feature::from_bits(crate::frontend::saturate_to_i16(sum + truncate(bias)));
        }
    }

    /// Takes one gradient step on a transformed `frame`. Row i has learning rate `rate · gains[i]`.
    #[inline(never)]
    pub fn update_weights(
        &mut self,
        frame: &[Feature],
        gradient: &[I24F8],
        rate: i32,
        gains: &[U0F16],
    ) {
        let width = self.dims + 1;
        let mut projected = [0i32; MAX_DIMS + 1];
        let projected = &mut projected[..width];
        for (feature, row) in frame.iter().zip(self.weights.chunks_exact(width)) {
            let y = i32::from(feature.to_bits() >> FEATURE_SHIFT);
            for (sum, &weight) in projected.iter_mut().zip(row) {
                *sum = sum.wrapping_add(y * truncate(weight));
            }
        }
        projected.iter_mut().for_each(|sum| *sum >>= TRUNCATED_BITS);
        projected[self.dims] += 1 << VECTOR_BITS;
        projected.iter_mut().for_each(|sum| *sum = (*sum).clamp(-MAX_VECTOR, MAX_VECTOR));

        for ((row, derivative), gain) in
            self.weights.chunks_exact_mut(width).zip(gradient).zip(gains)
        {
            let rate = (rate * i32::from(gain.to_bits())) >> U0F16::FRAC_NBITS;
            let step = (rate.saturating_mul(derivative.to_bits()) >> VECTOR_BITS)
                .clamp(-MAX_STEP, MAX_STEP);
            for (weight, &projected) in row.iter_mut().zip(&*projected) {
                let growth = (rate * truncate(*weight)) >> (TRUNCATED_BITS - VECTOR_BITS);
                let updated = weight.to_bits() + growth - step * projected;
                *weight = Weight::from_bits(updated.clamp(-MAX_WEIGHT, MAX_WEIGHT));
            }
        }
    }
}

#[inline(always)]
fn truncate(weight: Weight) -> i32 {
    weight.to_bits() >> TRUNCATION_SHIFT
}
