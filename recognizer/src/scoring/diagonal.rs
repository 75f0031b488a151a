//! The distance of a frame from a diagonal Gaussian.

use bytemuck::{Pod, Zeroable};
use fixed::types::{I3F5, I5F11, U3F5};

use crate::frontend::Feature;

/// 1/(σ√2), from 0 to [`MAX_SCALE`].
pub type Scale = I5F11;
/// Just under 8. A deviation is below 16, so |z| < 128, and 64 squares with 12 fraction bits fit
/// 32 bits.
pub const MAX_SCALE: Scale = Scale::from_bits((u8::MAX as i16) << SCALE_WIDENING);

/// The right shift that leaves (x − mean)·scale with 6 fraction bits.
const DEVIATION_SHIFT: u32 = Feature::FRAC_NBITS + Scale::FRAC_NBITS - 6;
const MEAN_WIDENING: u32 = Feature::FRAC_NBITS - I3F5::FRAC_NBITS;
const SCALE_WIDENING: u32 = Scale::FRAC_NBITS - U3F5::FRAC_NBITS;

/// One dimension of a Gaussian, in 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DiagonalTerm16 {
    /// The mean.
    pub mean: Feature,
    /// 1/(σ√2).
    pub scale: Scale,
}

/// One dimension of a Gaussian, in 8 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DiagonalTerm8 {
    /// The mean: ±4.
    pub mean: I3F5,
    /// 1/(σ√2): below 8.
    pub scale: U3F5,
}

impl DiagonalTerm8 {
    /// Converts to 16 bits, exactly.
    pub fn widen(self) -> DiagonalTerm16 {
        DiagonalTerm16 { mean: self.mean.into(), scale: self.scale.into() }
    }

    pub(super) fn round_feature(feature: Feature) -> Feature {
        Feature::from_bits(
            feature.to_bits().saturating_add(1 << (MEAN_WIDENING - 1)) & (-1 << MEAN_WIDENING),
        )
    }

    /// Converts a rounded feature to the units of `mean`.
    pub(super) fn narrow_feature(feature: Feature) -> i16 {
        feature.to_bits() >> MEAN_WIDENING
    }

    /// Equals [`compute_squared_deviation`] of the widened values, without the widening shifts.
    #[inline(always)]
    pub(super) fn compute_z_squared(self, narrowed: i16) -> u32 {
        let product = (i32::from(narrowed) - i32::from(self.mean.to_bits()))
            * i32::from(self.scale.to_bits());
        (product >> (DEVIATION_SHIFT - MEAN_WIDENING - SCALE_WIDENING)).pow(2) as u32
    }
}

/// z², with 12 fraction bits.
#[inline(always)]
pub fn compute_squared_deviation(feature: Feature, term: DiagonalTerm16) -> u32 {
    let deviation = i32::from(feature.to_bits()) - i32::from(term.mean.to_bits());
    ((deviation * i32::from(term.scale.to_bits())) >> DEVIATION_SHIFT).pow(2) as u32
}

/// Σ z², or `None` once it is known to reach `limit`.
#[inline(always)]
pub(super) fn compute_distance<F: Copy, T: Copy>(
    features: &[F],
    terms: &[T],
    limit: u32,
    square: impl Fn(F, T) -> u32,
) -> Option<u32> {
    let add = |sum: u32, features: &[F], terms: &[T]| {
        features
            .iter()
            .zip(terms)
            .fold(sum, |sum, (&feature, &term)| sum.wrapping_add(square(feature, term)))
    };
    // On a host, finishing the sum in SIMD is faster than a mispredicted early exit.
    if !crate::IS_BARE_METAL {
        return Some(add(0, features, terms));
    }
    let (features, terms) = (features.as_chunks::<4>(), terms[..features.len()].as_chunks::<4>());
    let mut sum = 0;
    for (features, terms) in features.0.iter().zip(terms.0) {
        sum = add(sum, features, terms);
        if sum >= limit {
            return None;
        }
    }
    Some(add(sum, features.1, terms.1))
}
