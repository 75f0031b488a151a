//! Speaker-adaptive training (SAT): states fitted to features from which a map for each speaker has
//! taken much of what is the speaker's own.

use std::borrow::Cow;

use files::FileError;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::errands::{Errand, Kind};
use super::estimate::{Alignment, Alignments, frame_count, places, sample};
use super::shelf::{Shelf, Shelved};
use crate::acoustic::State;
use crate::features::Features;
use crate::gmm::{Blocks, MixtureScorer, Regression, SimdLevel, Stiffness};
use crate::units::UnitSet;

/// A map is estimated from an even sample of about this many frames of speech.
const MOST_FRAMES: usize = 20_000;

/// A model that speakers are mapped toward.
pub struct Target<'a> {
    simd: SimdLevel,
    units: &'a UnitSet,
    states: &'a [State],
    scorers: Vec<MixtureScorer>,
}

impl<'a> Target<'a> {
    /// `states` are those of `units`.
    pub fn new(simd: SimdLevel, units: &'a UnitSet, states: &'a [State]) -> Self {
        let scorers = states.par_iter().map(|state| MixtureScorer::new(&state.gaussians)).collect();
        Self { simd, units, states, scorers }
    }

    /// What one speaker's aligned speech tells of their map. Gaps and unknown words are left out.
    pub fn regression(&self, features: &[Features], alignments: &[Alignment]) -> Regression {
        let dims = self.states[0].gaussians[0].mean.len();
        let (places, mut regression) =
            (places(self.units, alignments), Regression::new(self.simd, dims));
        let spoken = UnitSet::PAUSE.index() + 1..self.units.states();
        let total: usize = places[spoken.clone()].iter().map(frame_count).sum();
        for state in spoken.filter(|&state| !places[state].is_empty()) {
            let most = (frame_count(&places[state]) * MOST_FRAMES).div_ceil(total);
            let rows = sample(&places[state], most).map(|(clip, frame)| features[clip].row(frame));
            regression.observe_frames(
                &self.states[state].gaussians,
                &self.scorers[state],
                &Blocks::gather(dims, rows),
            );
        }
        regression
    }
}

/// Maps the features of each session a step further toward a model.
#[derive(Serialize, Deserialize)]
pub(super) struct Approach<'a> {
    pub units: Cow<'a, UnitSet>,
    pub states: Cow<'a, [State]>,
}

impl Errand for Approach<'_> {
    const KIND: Kind = Kind::Approach;
    type Item = (Vec<Shelved<Features>>, Alignments);
    type Made = Features;

    fn run(
        &self,
        simd: SimdLevel,
        sessions: &[Self::Item],
        shelf: &Shelf,
    ) -> Result<Vec<Shelved<Features>>, FileError> {
        let target = Target::new(simd, &self.units, &self.states);
        let approach = |(features, alignments): &Self::Item| {
            let features: Vec<Features> = features.iter().map(Shelved::get).collect();
            let alignments: Vec<Alignment> = alignments.iter().map(Shelved::get).collect();
            let map = target.regression(&features, &alignments).of_features(Stiffness::FULL);
            features.into_iter().map(move |clip| match &map {
                Some(map) => shelf.put(&clip.mapped(map)),
                None => shelf.put(&clip),
            })
        };
        sessions.par_iter().flat_map_iter(approach).collect()
    }
}
