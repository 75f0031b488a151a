//! Grows the mixtures of tied states, a rung at a time. Each rung depends only on the one below, so
//! models of many sizes share all but their last.

use super::TrainError;
use super::estimate::{Alignments, Examples, initial_states};
use super::shards::ByState;
use crate::acoustic::{Gaussian, State};
use crate::gmm;
use crate::recipe::Sharing;
use crate::units::UnitSet;
use lexicon::language::PhoneId;

/// The Gaussians a state at which training pauses to realign.
const RUNGS: [usize; 11] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48];

/// Of expectation-maximisation, after each alignment.
const PASSES: usize = 5;

/// Under [`Sharing::ByNeed`], a state's Gaussians go as this power of its frames.
const NEED_EXPONENT: f64 = 0.3;

/// Under [`Sharing::SplitAndMerge`], a Gaussian with fewer frames than this is merged.
const STARVED_FRAMES: f32 = 10.0;

/// The totals of Gaussians on the way to `total`, ending with it.
pub(super) fn ladder(states: usize, total: usize) -> Vec<usize> {
    RUNGS
        .into_iter()
        .map(|rung| rung * states)
        .filter(|&rung| rung < total)
        .chain([total.max(states)])
        .collect()
}

/// A model, and the alignments that it was last fitted to. The last state is for unknown words.
#[derive(Clone)]
pub(super) struct Rung {
    pub states: Vec<State>,
    pub alignments: Alignments,
}

/// What stays the same on every rung.
pub(super) struct Climb<'a> {
    pub examples: &'a Examples<'a>,
    pub units: &'a UnitSet,
    pub priors: &'a [Gaussian],
}

impl Climb<'_> {
    /// Where the climb starts: one Gaussian a state, not yet fitted.
    pub fn ground(&self, alignments: &Alignments) -> Rung {
        Rung { states: initial_states(self.priors), alignments: alignments.to_vec() }
    }

    /// The rung above `below`, with `total` Gaussians.
    pub fn grow(&self, below: &Rung, total: usize, sharing: Sharing) -> Result<Rung, TrainError> {
        let mut states = below.states.clone();
        let sorted = self.examples.sorted(self.units, &below.alignments)?;
        let frames: Vec<usize> = sorted.iter().map(|(tally, _)| tally.frames).collect();
        if sharing == Sharing::SplitAndMerge {
            for (state, &frames) in states.iter_mut().zip(&frames) {
                gmm::merge_starved(&mut state.gaussians, STARVED_FRAMES / frames as f32);
            }
        }
        let sizes = match sharing {
            Sharing::Even => vec![total / self.units.states(); states.len()],
            Sharing::ByNeed | Sharing::SplitAndMerge => self.sizes_by_need(&states, &frames, total),
        };
        states
            .iter_mut()
            .zip(sizes)
            .for_each(|(state, size)| gmm::split(&mut state.gaussians, size));
        self.refit_sorted(states, sorted, PASSES)
    }

    /// `diagonal` with full covariances.
    pub fn fill_covariances(&self, diagonal: &Rung) -> Result<Rung, TrainError> {
        let mut states = diagonal.states.clone();
        states.iter_mut().for_each(|state| gmm::to_full_covariance(&mut state.gaussians));
        self.refit(states, &diagonal.alignments, 3)
    }

    /// Fits `states` to `alignments`, realigns, and fits them again.
    pub fn refit(
        &self,
        states: Vec<State>,
        alignments: &Alignments,
        passes: usize,
    ) -> Result<Rung, TrainError> {
        self.refit_sorted(states, self.examples.sorted(self.units, alignments)?, passes)
    }

    fn refit_sorted(
        &self,
        states: Vec<State>,
        sorted: ByState,
        passes: usize,
    ) -> Result<Rung, TrainError> {
        let Self { examples, units, priors } = *self;
        let states = examples.fit(states, priors, sorted, passes)?;
        let alignments = examples.align(units, &states, PhoneId::PAUSE)?;
        let states = examples.fit(states, priors, examples.sorted(units, &alignments)?, passes)?;
        Ok(Rung { states, alignments })
    }

    /// Hands out Gaussians one by one, each to the state with the most need for those it has.
    fn sizes_by_need(&self, below: &[State], frames: &[usize], total: usize) -> Vec<usize> {
        let needs: Vec<f64> =
            frames.iter().map(|&frames| libm::pow(frames as f64, NEED_EXPONENT)).collect();
        let mut sizes: Vec<usize> = below.iter().map(|state| state.gaussians.len()).collect();
        let states = self.units.states();
        for _ in sizes[..states].iter().sum()..total {
            let claim = |state: usize| needs[state] / (sizes[state] as f64 + 0.5);
            let neediest = (0..states).max_by(|&a, &b| claim(a).total_cmp(&claim(b)));
            sizes[neediest.expect("there are states")] += 1;
        }
        sizes[states] = total / states;
        sizes
    }
}
