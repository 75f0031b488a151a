//! Fixed-point logarithm and exponential, each as a shift and a cubic polynomial.

use fixed::types::{I16F16, U3F13};

use super::StaticFeature;

/// Horner's rule on a cubic with no constant term; all values have 15 fraction bits.
#[inline(always)]
fn evaluate_cubic(fraction: i32, coefficients: [i32; 3]) -> i32 {
    coefficients.iter().rev().fold(0, |sum, coefficient| ((sum + coefficient) * fraction) >> 15)
}

/// ln(value · 2^exponent) to within 0.003, taking a value of 0 as 1.
#[inline]
pub fn ln(value: u64, exponent: i32) -> StaticFeature {
    let excess = u32::BITS - ((value >> 32) as u32).leading_zeros();
    let word = ((value >> excess) as u32).max(1);
    let integer = word.ilog2();
    let fraction = ((word << (31 - integer)) >> 16) as i32 & 0x7fff;
    let log2 = ((exponent + (integer + excess) as i32) << 15)
        + evaluate_cubic(fraction, [46_623, -18_997, 5_142]);
    StaticFeature::saturating_from_num(
        I16F16::from_bits(2 * log2) * I16F16::LN_2 + I16F16::from_num(StaticFeature::DELTA) / 2,
    )
}

/// e^(−x), for x ≥ 0.
pub fn exp_of_negative(x: I16F16) -> U3F13 {
    let power = -x * I16F16::LOG2_E;
    let mantissa = (1 << 15) + evaluate_cubic(power.frac().to_bits() >> 1, [22_787, 7_418, 2_563]);
    U3F13::from_bits((mantissa >> (2 - power.floor().to_num::<i32>()).min(31)) as u16)
}
