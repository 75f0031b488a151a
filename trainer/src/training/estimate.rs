//! Viterbi training: align the speech with the model, then fit each state to its frames.

use std::borrow::Cow;
use std::ops::Range;

use files::FileError;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::TrainError;
use super::align::{Visit, align};
use super::checkpoints::Workplace;
use super::errands::{Errand, Kind};
use super::graph::Graph;
use super::shards::{ByState, Sample, Tally};
use super::shelf::{Shelf, Shelved};
use crate::acoustic::{Gaussian, State};
use crate::features::Features;
use crate::gmm::{self, MixtureScorer, MixtureStatistics, Moments, SimdLevel, StateScorers};
use crate::units::{Unit, UnitMoments, UnitSet};
use lexicon::language::{PhoneId, Segment};

/// A state with more frames than this, such as silence, is fitted to an even sample of them.
const MOST_FRAMES: usize = 40_000;

/// Frames in a row that one unit accounts for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::NoUninit, bytemuck::CheckedBitPattern)]
#[repr(C)]
pub struct Run {
    /// Which.
    pub unit: Unit,
    /// How many.
    pub frames: u32,
}

/// The runs of an utterance, from its first frame; none if it could not be aligned.
pub type Alignment = Vec<Run>;

/// One for each clip.
pub(super) type Alignments = Vec<Shelved<Alignment>>;

/// What a clip sounds like, and what is said in it.
#[derive(Clone, Copy)]
pub(super) struct Example<'a> {
    pub features: &'a Shelved<Features>,
    pub frames: usize,
    pub script: &'a [Segment],
    /// How much each of its frames counts, from 0 to 1.
    pub weight: f32,
}

/// Speech to train on.
#[derive(Clone)]
pub(super) struct Examples<'a> {
    pub simd: SimdLevel,
    pub workplace: &'a Workplace<'a>,
    pub dims: usize,
    pub clips: Vec<Example<'a>>,
}

/// Where a state's frames are: an utterance, and frames of it.
pub type Places = Vec<(usize, Range<usize>)>;

/// The runs of an alignment, each with its frames.
pub fn spans(alignment: &[Run]) -> impl Iterator<Item = (Unit, Range<usize>)> {
    alignment.iter().scan(0, |end, run| {
        let start = std::mem::replace(end, *end + run.frames as usize);
        Some((run.unit, start..*end))
    })
}

pub(super) fn runs(graph: &Graph, path: &[Visit]) -> Alignment {
    let run = |&(node, frames): &Visit| Run { unit: graph.nodes[node].unit, frames: frames as u32 };
    path.iter().map(run).collect()
}

/// The places of each state, and then of unknown words.
pub fn places(units: &UnitSet, alignments: &[Alignment]) -> Vec<Places> {
    let mut places = vec![Places::new(); units.states() + 1];
    for (utterance, alignment) in alignments.iter().enumerate() {
        for (unit, frames) in spans(alignment) {
            places[units.state(unit).index()].push((utterance, frames));
        }
    }
    places
}

pub(super) fn frame_count(places: &Places) -> usize {
    places.iter().map(|(_, frames)| frames.len()).sum()
}

/// The utterance and frame of an even sample of at most `most` of a state's frames.
pub(super) fn sample(places: &Places, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let frames =
        places.iter().flat_map(|(at, frames)| frames.clone().map(move |frame| (*at, frame)));
    frames.step_by(frame_count(places).div_ceil(most).max(1))
}

/// The probability of staying in a state, as if it had also been visited once, for two frames.
pub fn self_loop(visits: usize, frames: usize) -> f32 {
    (1.0 - (visits + 1) as f32 / (frames + 2) as f32).clamp(0.05, 0.99)
}

/// States of one Gaussian each, yet to be fitted.
pub(super) fn initial_states(priors: &[Gaussian]) -> Vec<State> {
    priors.iter().map(|prior| State { gaussians: vec![prior.clone()], self_loop: 0.5 }).collect()
}

impl<'a> Examples<'a> {
    /// Aligns each utterance, allowing `gap` between its segments.
    pub fn align(
        &self,
        units: &UnitSet,
        states: &[State],
        gap: PhoneId,
    ) -> Result<Alignments, TrainError> {
        let item = |clip: &Example<'a>| {
            (clip.weight > 0.0).then(|| (clip.features.clone(), clip.script.into()))
        };
        let errand = Align { units: Cow::Borrowed(units), states: states.into(), gap };
        self.workplace.run(self.simd, &errand, &self.clips.iter().map(item).collect::<Vec<_>>())
    }

    /// The moments of each unit, after `simplify` has dropped the context that does not matter.
    pub fn moments(
        &self,
        alignments: &Alignments,
        simplify: impl Fn(Unit) -> Unit + Sync,
    ) -> UnitMoments {
        let mut by_phone = vec![UnitMoments::new(); 256];
        for shard in self.shards() {
            let (clips, alignments) = (&self.clips[shard.clone()], &alignments[shard]);
            let features: Vec<Features> = clips.par_iter().map(|one| one.features.get()).collect();
            let mut runs = vec![Vec::new(); by_phone.len()];
            for at in (0..clips.len()).filter(|&at| clips[at].weight > 0.0) {
                for (unit, frames) in spans(&alignments[at].get()) {
                    runs[unit.phone.index()].push((unit, at, frames));
                }
            }
            (&mut by_phone, runs).into_par_iter().with_max_len(4).for_each(|(seen, runs)| {
                for (unit, at, frames) in runs {
                    let moments =
                        seen.entry(simplify(unit)).or_insert_with(|| Moments::zero(self.dims));
                    features[at]
                        .rows(frames)
                        .for_each(|x| moments.observe(x, clips[at].weight.into()));
                }
            });
        }
        by_phone.into_iter().flatten().collect()
    }

    /// The frames that each state is fitted to.
    pub fn sorted(&self, units: &UnitSet, alignments: &Alignments) -> Result<ByState, TrainError> {
        self.by_state(units, alignments, MOST_FRAMES, 1)
    }

    /// `states` after `passes` of expectation-maximisation within each, with their self-loops set.
    pub fn fit(
        &self,
        states: Vec<State>,
        priors: &[Gaussian],
        sorted: ByState,
        passes: usize,
    ) -> Result<Vec<State>, TrainError> {
        let item = |((state, prior), (tally, sample)): ((State, &Gaussian), (Tally, Sample))| {
            (
                State { self_loop: self_loop(tally.visits, tally.frames), ..state },
                prior.clone(),
                sample,
            )
        };
        let items: Vec<_> = states.into_iter().zip(priors).zip(sorted).map(item).collect();
        Ok(self
            .workplace
            .run(self.simd, &Fit { passes }, &items)?
            .iter()
            .map(Shelved::get)
            .collect())
    }
}

/// Aligns clips with their scripts.
#[derive(Serialize, Deserialize)]
pub(super) struct Align<'a> {
    units: Cow<'a, UnitSet>,
    states: Cow<'a, [State]>,
    gap: PhoneId,
}

impl<'a> Errand for Align<'a> {
    const KIND: Kind = Kind::Align;
    /// None for a clip that counts for nothing.
    type Item = Option<(Shelved<Features>, Cow<'a, [Segment]>)>;
    type Made = Alignment;

    fn run(
        &self,
        simd: SimdLevel,
        clips: &[Self::Item],
        shelf: &Shelf,
    ) -> Result<Alignments, FileError> {
        let scorers = StateScorers::new(simd, &self.states);
        let align = |clip: &Self::Item| {
            let (features, script) = clip.as_ref()?;
            let graph = Graph::new(script, &self.units, self.gap);
            Some(runs(&graph, &align(&scorers, &graph, &features.get())?))
        };
        clips.par_iter().map(|clip| shelf.put(&align(clip).unwrap_or_default())).collect()
    }
}

/// Fits states, each with its prior, to their frames.
#[derive(Serialize, Deserialize)]
pub(super) struct Fit {
    passes: usize,
}

impl Errand for Fit {
    const KIND: Kind = Kind::Fit;
    type Item = (State, Gaussian, Sample);
    type Made = State;

    fn run(
        &self,
        simd: SimdLevel,
        states: &[Self::Item],
        shelf: &Shelf,
    ) -> Result<Vec<Shelved<State>>, FileError> {
        let fit = |(state, prior, sample): &Self::Item| {
            let (mut state, blocks) = (state.clone(), sample.blocks());
            for _ in 0..if state.gaussians.len() == 1 { 1 } else { self.passes } {
                let scorer = MixtureScorer::new(&state.gaussians);
                let statistics = MixtureStatistics::collect(simd, &scorer, &blocks);
                gmm::update(&mut state.gaussians, &statistics, prior);
            }
            shelf.put(&state)
        };
        states.par_iter().with_max_len(4).map(fit).collect()
    }
}
