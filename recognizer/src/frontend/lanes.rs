//! Vectors with one value from each of `L` frames. The chip analyzes one frame at a time (`L` = 1);
//! a host runs the same arithmetic on many frames in SIMD registers.

use core::ops::{Add, BitOr, Shl, Shr, Sub};

use bytemuck::{Pod, Zeroable};

/// `L` integers that wrap on overflow, as the hardware's do.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Lanes<const L: usize>(pub [i32; L]);

/// Real and imaginary parts, or two successive samples.
pub type Pair<const L: usize> = [Lanes<L>; 2];

impl<const L: usize> Lanes<L> {
    /// Zero in every lane.
    pub const ZERO: Self = Self([0; L]);

    /// An optimization barrier for loops over vectors. It stops the compiler from vectorizing
    /// across iterations instead of lanes, which needs gathers and is several times slower.
    #[inline(always)]
    pub(super) fn block_loop_vectorization() {
        if L > 1 {
            core::hint::black_box(());
        }
    }

    #[inline(always)]
    pub(super) fn map(self, operation: impl Fn(i32) -> i32) -> Self {
        self.zip(self, |value, _| operation(value))
    }

    #[inline(always)]
    pub(super) fn zip(mut self, other: Self, operation: impl Fn(i32, i32) -> i32) -> Self {
        for lane in 0..L {
            self.0[lane] = operation(self.0[lane], other.0[lane]);
        }
        self
    }

    /// The upper 32 bits of the product, which is half the product if `factor` is in Q31.
    #[inline(always)]
    pub(super) fn mul_high(self, factor: i32) -> Self {
        self.map(|value| mul_high(value, factor))
    }

    #[inline(always)]
    pub(super) fn square_high(self) -> Self {
        self.map(|value| mul_high(value, value))
    }

    /// Per lane, a value with as many leading zeros as the input has sign bits.
    #[inline(always)]
    pub(super) fn get_magnitude_bits(self) -> Self {
        self.map(|value| value ^ (value >> 31))
    }
}

/// Applies `operation` to each lane of `pairs`, passing the lane index. The compiler vectorizes one
/// long loop over lanes whose data cannot alias, whereas it unrolls a series of short loops with
/// 64-bit products and leaves them scalar.
#[inline(always)]
pub(super) fn map_lanes<const L: usize, const N: usize>(
    mut pairs: [Pair<L>; N],
    operation: impl Fn(&mut [Pair<1>; N], usize),
) -> [Pair<L>; N] {
    for lane in 0..L {
        let mut frame = [[Lanes::ZERO; 2]; N];
        for (scalar, vector) in frame.as_flattened_mut().iter_mut().zip(pairs.as_flattened()) {
            scalar.0[0] = vector.0[lane];
        }
        operation(&mut frame, lane);
        for (scalar, vector) in frame.as_flattened().iter().zip(pairs.as_flattened_mut()) {
            vector.0[lane] = scalar.0[0];
        }
    }
    pairs
}

#[inline(always)]
fn mul_high(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b)) >> 32) as i32
}

impl<const L: usize> Add for Lanes<L> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, i32::wrapping_add)
    }
}

impl<const L: usize> Sub for Lanes<L> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, i32::wrapping_sub)
    }
}

impl<const L: usize> BitOr for Lanes<L> {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl<const L: usize> Shl for Lanes<L> {
    type Output = Self;
    #[inline(always)]
    fn shl(self, bits: Self) -> Self {
        self.zip(bits, |value, bits| value.wrapping_shl(bits as u32))
    }
}

impl<const L: usize> Shr<u32> for Lanes<L> {
    type Output = Self;
    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        self.map(|value| value >> bits)
    }
}
