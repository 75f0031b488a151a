//! Forced alignment with a finished model.

use super::align::align;
use super::bootstrap::settle;
use super::estimate::{Alignment, runs};
use super::graph::Graph;
use super::stages::LONG_GAP_SECONDS;
use crate::acoustic::State;
use crate::features::{FeatureSpec, Features};
use crate::gmm::{Moments, SimdLevel, StateScorers};
use crate::units::UnitSet;
use lexicon::language::{PhoneId, Segment};

/// Finds where each unit of a transcript is said.
pub struct Aligner<'a> {
    units: &'a UnitSet,
    scorers: StateScorers,
    long_gap: usize,
}

impl<'a> Aligner<'a> {
    /// `states` are those of `units`. If they lack a last one for unknown words, any sound will do.
    pub fn new(simd: SimdLevel, spec: &FeatureSpec, units: &'a UnitSet, states: &[State]) -> Self {
        let anything = Moments::standard(states[0].gaussians[0].mean.len()).gaussian();
        let states = [states, &[State { gaussians: vec![anything], self_loop: 0.9 }]].concat();
        Self {
            units,
            scorers: StateScorers::new(simd, &states),
            long_gap: spec.frames_in(LONG_GAP_SECONDS).into(),
        }
    }

    /// One way to say each of `segments`, with silence in the long gaps.
    pub fn settle(&self, segments: &[Segment], features: &Features) -> Vec<Segment> {
        let graph = Graph::new(segments, self.units, PhoneId::SILENCE);
        let path = align(&self.scorers, &graph, features).unwrap_or_default();
        settle(segments, &graph, &path, self.units, self.long_gap).0
    }

    /// The alignment of a settled `script`, which is empty if there is no way through it.
    pub fn align(&self, script: &[Segment], features: &Features) -> Alignment {
        let graph = Graph::new(script, self.units, PhoneId::PAUSE);
        runs(&graph, &align(&self.scorers, &graph, features).unwrap_or_default())
    }
}
