//! GMM scoring on the CPU.

use super::{Cost, DISTANCE_SHIFT, DiagonalTerm8, Mixtures, Parameters, Request, Scorer};
use super::{compute_gaussian_cost, compute_squared_deviation, diagonal, full};
use crate::frontend::MAX_DIMS;

/// The [`Scorer`] for chips without a speech unit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Software;

impl Scorer for Software {
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn score(&mut self, mixtures: &Mixtures, request: Request, costs: &mut [Cost]) {
        let (features, stride) = (request.features, mixtures.settings.count_gaussian_parameters());
        match mixtures.parameters {
            Parameters::Diagonal(terms) => {
                score_states(mixtures, request, costs, terms, features.len(), |terms, limit| {
                    diagonal::compute_distance(features, terms, limit, compute_squared_deviation)
                })
            }
            Parameters::NarrowDiagonal(terms) => {
                let mut narrowed = [0; MAX_DIMS];
                narrowed
                    .iter_mut()
                    .zip(features)
                    .for_each(|(narrowed, &x)| *narrowed = DiagonalTerm8::narrow_feature(x));
                let narrowed = &narrowed[..stride / 2];
                score_states(mixtures, request, costs, terms, narrowed.len(), |terms, limit| {
                    diagonal::compute_distance(narrowed, terms, limit, |x, term: DiagonalTerm8| {
                        term.compute_z_squared(x)
                    })
                });
            }
            Parameters::Full(values) => {
                score_states(mixtures, request, costs, values, stride, |gaussian, limit| {
                    full::compute_distance(features, gaussian, limit)
                });
            }
            Parameters::NarrowFull(values) => {
                score_states(mixtures, request, costs, values, stride, |gaussian, limit| {
                    full::compute_distance(features, gaussian, limit)
                });
            }
        }
    }
}

#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn score_states<P>(
    mixtures: &Mixtures,
    request: Request,
    costs: &mut [Cost],
    parameters: &[P],
    stride: usize,
    distance: impl Fn(&[P], u32) -> Option<u32>,
) {
    let reduction = mixtures.get_reduction();
    let cutoff = reduction.get_cutoff();
    for &state in request.states {
        let gaussians = mixtures.get_gaussian_range(state);
        let mut remaining = &parameters[gaussians.start * stride..];
        let mut cost = request.ceiling;
        for &constant in &mixtures.constants[gaussians] {
            let gaussian;
            (gaussian, remaining) = remaining.split_at(stride);
            let limit = (cost + cutoff - Cost::from(constant)).to_bits().max(0) as u32;
            if let Some(distance) = distance(gaussian, limit << DISTANCE_SHIFT) {
                cost = reduction.apply(cost, compute_gaussian_cost(constant, distance));
            }
        }
        costs[usize::from(state)] = cost;
    }
}
