//! The distance of a frame from a full-covariance Gaussian: |L·(x − mean)|².

use crate::dot::compute_dot;
use crate::frontend::{Feature, MAX_DIMS};

/// Deviations, ±16, keep this many fraction bits.
const DEVIATION_BITS: u32 = 8;
/// The magnitudes in a row of L sum to less than this, so that its product fits 32 bits.
pub const MAX_ROW_SUM: u16 = 500;
/// |z| saturates below 128, so that 64 squares with 12 fraction bits fit 32 bits.
const MAX_Z: i32 = (128 << 6) - 1;

/// The integer type in which a full-covariance Gaussian is stored.
pub trait FullParameter: Copy + Into<i32> {
    /// Fraction bits of a mean.
    const MEAN_BITS: u32;
    /// Fraction bits of an entry of L.
    const FACTOR_BITS: u32;
}

/// Means within ±8 and factors within ±32.
impl FullParameter for i16 {
    const MEAN_BITS: u32 = 12;
    const FACTOR_BITS: u32 = 10;
}

/// Means and factors within ±4.
impl FullParameter for i8 {
    const MEAN_BITS: u32 = 5;
    const FACTOR_BITS: u32 = 5;
}

/// Σ z², or `None` once it is known to reach `limit`.
#[inline(always)]
pub(super) fn compute_distance<P: FullParameter>(
    features: &[Feature],
    parameters: &[P],
    limit: u32,
) -> Option<u32> {
    let (means, mut rows) = parameters.split_at(features.len());
    let mut deviations = [0; MAX_DIMS];
    for ((deviation, feature), &mean) in deviations.iter_mut().zip(features).zip(means) {
        let exact =
            i32::from(feature.to_bits()) - (mean.into() << (Feature::FRAC_NBITS - P::MEAN_BITS));
        *deviation = (exact >> (Feature::FRAC_NBITS - DEVIATION_BITS)) as i16;
    }
    let mut sum = 0;
    for length in 1..=features.len() {
        let z = compute_dot(&rows[..length], &deviations[..length])
            >> (DEVIATION_BITS + P::FACTOR_BITS - 6);
        sum += z.clamp(-MAX_Z, MAX_Z).pow(2) as u32;
        if sum >= limit {
            return None;
        }
        rows = &rows[length..];
    }
    Some(sum)
}
