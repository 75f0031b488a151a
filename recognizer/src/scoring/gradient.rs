//! The gradient of a state's cost with respect to the features, for speaker adaptation.

use core::ops::Range;

use fixed::types::I24F8;

use super::{DiagonalTerm16, FullParameter, Mixtures, Parameters};
use crate::frontend::{Feature, MAX_DIMS};

/// The fraction bits of an element of L and of z in this module.
const FACTOR_BITS: u32 = 10;
const Z_BITS: u32 = 6;
/// z is clipped at 3σ, which is 3/√2 with [`Z_BITS`] fraction bits.
const MAX_Z: i32 = 136;

/// One Gaussian, as `|L·(x − mean)|²`.
trait Quadratic {
    fn get_mean(&self, dim: usize) -> Feature;
    /// The columns in which `row` of L is nonzero.
    fn get_columns(&self, row: usize) -> Range<usize>;
    fn get_factor(&self, row: usize, column: usize) -> i32;
}

impl<F: Fn(usize) -> DiagonalTerm16> Quadratic for F {
    fn get_mean(&self, dim: usize) -> Feature {
        self(dim).mean
    }

    fn get_columns(&self, row: usize) -> Range<usize> {
        row..row + 1
    }

    fn get_factor(&self, row: usize, _: usize) -> i32 {
        i32::from(self(row).scale.to_bits()) >> (super::Scale::FRAC_NBITS - FACTOR_BITS)
    }
}

struct FullGaussian<'a, P> {
    dims: usize,
    values: &'a [P],
}

impl<P: FullParameter> Quadratic for FullGaussian<'_, P> {
    fn get_mean(&self, dim: usize) -> Feature {
        Feature::from_bits((self.values[dim].into() << (Feature::FRAC_NBITS - P::MEAN_BITS)) as i16)
    }

    fn get_columns(&self, row: usize) -> Range<usize> {
        0..row + 1
    }

    fn get_factor(&self, row: usize, column: usize) -> i32 {
        self.values[self.dims + row * (row + 1) / 2 + column].into()
            << (FACTOR_BITS - P::FACTOR_BITS)
    }
}

impl Mixtures<'_> {
    /// Sets `gradient` to Σ⁻¹(x − mean) for the lowest-cost Gaussian of `state`.
    pub(crate) fn compute_gradient(
        &self,
        state: u16,
        features: &[Feature],
        gradient: &mut [I24F8],
    ) {
        let (dims, stride) = (features.len(), self.settings.count_gaussian_parameters());
        match self.parameters {
            Parameters::Diagonal(terms) => self.fill_gradient(state, features, gradient, |index| {
                move |dim: usize| terms[index * dims + dim]
            }),
            Parameters::NarrowDiagonal(terms) => {
                self.fill_gradient(state, features, gradient, |index| {
                    move |dim: usize| terms[index * stride / 2 + dim].widen()
                })
            }
            Parameters::Full(values) => self.fill_gradient(state, features, gradient, |index| {
                FullGaussian { dims, values: &values[index * stride..] }
            }),
            Parameters::NarrowFull(values) => {
                self.fill_gradient(state, features, gradient, |index| FullGaussian {
                    dims,
                    values: &values[index * stride..],
                })
            }
        }
    }

    fn fill_gradient<Q: Quadratic>(
        &self,
        state: u16,
        features: &[Feature],
        gradient: &mut [I24F8],
        gaussian: impl Fn(usize) -> Q,
    ) {
        let mut min_cost = i32::MAX;
        for index in self.get_gaussian_range(state) {
            let (gaussian, mut zs, mut distance) = (gaussian(index), [0; MAX_DIMS], 0);
            for (row, z) in zs[..features.len()].iter_mut().enumerate() {
                let sum = gaussian.get_columns(row).fold(0i32, |sum, column| {
                    let deviation = I24F8::from_num(features[column])
                        - I24F8::from_num(gaussian.get_mean(column));
                    sum.wrapping_add(gaussian.get_factor(row, column) * deviation.to_bits())
                });
                *z = (sum >> (I24F8::FRAC_NBITS + FACTOR_BITS - Z_BITS)).clamp(-8191, 8191) as i16;
                distance += i32::from(*z).pow(2) as u32;
            }
            let cost = super::compute_gaussian_cost(self.constants[index], distance).to_bits();
            if cost >= min_cost {
                continue;
            }
            min_cost = cost;
            // Σ⁻¹(x − mean) = 2·Lᵀz
            gradient.fill(I24F8::ZERO);
            for (row, &z) in zs[..features.len()].iter().enumerate() {
                let z = i32::from(z).clamp(-MAX_Z, MAX_Z);
                for column in gaussian.get_columns(row) {
                    let term = gaussian.get_factor(row, column) * z;
                    gradient[column] +=
                        I24F8::from_bits(term >> (FACTOR_BITS + Z_BITS - I24F8::FRAC_NBITS - 1));
                }
            }
        }
    }
}
