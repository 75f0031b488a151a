//! Sixteen floats that move together, and the choice of instructions that move them.

use std::ops::{Add, Div, Mul, Sub};

/// Frames in a block.
pub const LANES: usize = 16;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, Default)]
pub struct SimdLevel(pulp::Arch);

impl SimdLevel {
    /// Every level that this processor can run, narrowest first. The default is the widest.
    pub fn available() -> Vec<Self> {
        let mut levels = vec![Self(pulp::Arch::Scalar)];
        #[cfg(target_arch = "x86_64")]
        levels.extend(pulp::x86::V3::try_new().map(|simd| Self(pulp::Arch::V3(simd))));
        levels.push(Self::default());
        levels.dedup_by_key(|level| std::mem::discriminant(&level.0));
        levels
    }

    /// Compiles `work` for this level. It and all that it calls must be `#[inline(always)]`.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.dispatch(work)
    }
}

/// One value for each frame of a block.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    /// 0 in every lane.
    pub const ZERO: Self = Self::splat(0.0);

    /// `value` in every lane.
    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    /// Each of `values` as a float.
    #[inline(always)]
    pub fn from_integers(values: &[i16; LANES]) -> Self {
        let mut lanes = Self::ZERO;
        for (lane, &value) in lanes.0.iter_mut().zip(values) {
            *lane = value.into();
        }
        lanes
    }

    #[inline(always)]
    fn zip(mut self, other: Self, operation: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = operation(self.0[lane], other.0[lane]);
        }
        self
    }

    /// `self · factor + term`, rounded once on every processor.
    #[inline(always)]
    pub fn mul_add(mut self, factor: Self, term: Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] = self.0[lane].mul_add(factor.0[lane], term.0[lane]);
        }
        self
    }

    /// The larger in each lane.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a > b { a } else { b })
    }

    /// Called in a loop over lanes, it keeps the compiler from vectorising across the loop's turns
    /// instead, with gathers that are several times slower.
    #[inline(always)]
    pub fn keep_together() {
        std::hint::black_box(());
    }

    /// eˣ for x ≤ 0, to 1 part in 10⁵. It stops at e⁻⁴⁰, so that products stay normal numbers.
    #[inline(always)]
    pub fn exp(self) -> Self {
        /// Adding 1.5 · 2²³ leaves the nearest integer in the low bits.
        const ROUNDER: Lanes = Lanes::splat(12_582_912.0);
        let x = self.max(Self::splat(-40.0));
        let shifted = x.mul_add(Self::splat(std::f32::consts::LOG2_E), ROUNDER);
        let rest = (shifted - ROUNDER).mul_add(Self::splat(-std::f32::consts::LN_2), x);
        let mut series = Self::splat(1.0 / 120.0);
        for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = series.mul_add(rest, Self::splat(coefficient));
        }
        series.zip(shifted, |value, power| {
            f32::from_bits(value.to_bits().wrapping_add(power.to_bits() << 23))
        })
    }

    /// ln x for positive normal x, to 10⁻⁶.
    #[inline(always)]
    pub fn ln(self) -> Self {
        // x = 2ᵉ·m with m in [√½, √2), and ln m = 2·atanh((m − 1)/(m + 1)).
        #[inline(always)]
        fn exponent(x: f32) -> i32 {
            (x.to_bits() as i32 - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23
        }
        let power = self.zip(self, |x, _| exponent(x) as f32);
        let m = self
            .zip(self, |x, _| f32::from_bits((x.to_bits() as i32 - (exponent(x) << 23)) as u32));
        let ratio = (m - Self::splat(1.0)) / (m + Self::splat(1.0));
        let mut series = Self::splat(2.0 / 7.0);
        for coefficient in [2.0 / 5.0, 2.0 / 3.0, 2.0] {
            series = series.mul_add(ratio * ratio, Self::splat(coefficient));
        }
        power.mul_add(Self::splat(std::f32::consts::LN_2), series * ratio)
    }

    /// A bit for each lane whose magnitude is above `limit`.
    #[inline(always)]
    pub fn beyond(&self, limit: f32) -> u32 {
        let mut bits = 0;
        for (lane, value) in self.0.iter().enumerate() {
            bits |= u32::from(value.abs() > limit) << lane;
        }
        bits
    }

    /// The sum over the lanes, first to last.
    pub fn total(&self) -> f64 {
        self.0.iter().map(|&value| f64::from(value)).sum()
    }
}

macro_rules! lanewise {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f32::$method)
            }
        }
    )*};
}

lanewise!(Add add, Sub sub, Mul mul, Div div);
