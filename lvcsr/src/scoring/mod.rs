//! Error rates of a system's transcripts, with intervals, and a paired test between two systems.

mod edits;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use corpus::dataset::Utterance;
use rayon::prelude::*;
use serde::Serialize;
use trainer::intervals::Estimate;

pub use edits::Edits;

use crate::tokens::Token;

/// With fewer speakers than this, intervals resample utterances.
const LEAST_SPEAKERS: usize = 5;

/// The largest alignment of one utterance, in cells: about its tokens times its errors. It takes a
/// few seconds, and fits any two texts of 60,000 tokens.
pub const MAX_ALIGNMENT_CELLS: u64 = 4_000_000_000;

/// An utterance whose alignment exceeds [`MAX_ALIGNMENT_CELLS`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "utterance `{id}` is too long to score: aligning {reference_length} reference tokens with \
     {hypothesis_length} hypothesis tokens exceeds the limit of {MAX_ALIGNMENT_CELLS} cells \
     (tokens times errors); split it into segments"
)]
pub struct AlignmentLimitError {
    id: String,
    reference_length: usize,
    hypothesis_length: usize,
}

/// One system's errors in each utterance of a set.
pub struct Errors<'a> {
    utterances: Vec<(&'a Utterance, Edits)>,
}

/// The errors in some utterances.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Tally {
    /// Their kinds.
    #[serde(flatten)]
    pub edits: Edits,
    /// Errors for each token of the reference.
    pub rate: f64,
    /// The rate's 95% interval.
    pub interval: [f64; 2],
}

/// Errors overall and in parts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Breakdown {
    /// What was counted.
    pub token: Token,
    /// Over every utterance.
    pub overall: Tally,
    /// For each speaker.
    pub speakers: BTreeMap<String, Tally>,
    /// For each accent that the corpus labels.
    pub accents: BTreeMap<String, Tally>,
}

impl<'a> Errors<'a> {
    /// Aligns each utterance's text with its hypothesis, however long they are.
    pub fn count(token: Token, hypotheses: &[(&'a Utterance, String)]) -> Self {
        Self::count_within(token, hypotheses, u64::MAX)
            .expect("no alignment exceeds u64::MAX cells")
    }

    /// [`Self::count`], rejecting an utterance that needs more than [`MAX_ALIGNMENT_CELLS`].
    pub fn try_count(
        token: Token,
        hypotheses: &[(&'a Utterance, String)],
    ) -> Result<Self, AlignmentLimitError> {
        Self::count_within(token, hypotheses, MAX_ALIGNMENT_CELLS)
    }

    fn count_within(
        token: Token,
        hypotheses: &[(&'a Utterance, String)],
        max_cell_count: u64,
    ) -> Result<Self, AlignmentLimitError> {
        let align = |(utterance, text): &(&'a Utterance, String)| {
            let [reference, hypothesis] =
                [&utterance.text, text].map(|text| token.split_for_scoring(text));
            let edits = Edits::compute(&reference, &hypothesis, max_cell_count);
            edits.map(|edits| (*utterance, edits)).ok_or_else(|| AlignmentLimitError {
                id: utterance.id.clone(),
                reference_length: reference.len(),
                hypothesis_length: hypothesis.len(),
            })
        };
        Ok(Self { utterances: hypotheses.par_iter().map(align).collect::<Result<_, _>>()? })
    }

    /// Over every utterance.
    pub fn tally(&self) -> Tally {
        let edits: Edits = self.utterances.iter().map(|(_, edits)| *edits).sum();
        let Estimate { low, high, .. } =
            Estimate::ratio(self.group_counts(|index| self.utterances[index].1.errors() as i64));
        Tally { edits, rate: edits.rate(), interval: [low, high] }
    }

    /// The tally of each group that `label` names.
    pub fn by(&self, label: impl Fn(&Utterance) -> Option<&String>) -> BTreeMap<String, Tally> {
        let mut groups: BTreeMap<&String, Vec<_>> = BTreeMap::new();
        for &(utterance, edits) in &self.utterances {
            if let Some(label) = label(utterance) {
                groups.entry(label).or_default().push((utterance, edits));
            }
        }
        groups
            .into_par_iter()
            .map(|(label, utterances)| (label.clone(), Self { utterances }.tally()))
            .collect()
    }

    /// This system's error rate less that of `other`, which was counted on the same utterances.
    pub fn difference(&self, other: &Self) -> Estimate {
        Estimate::paired_ratio(self.group_counts(|index| {
            self.utterances[index].1.errors() as i64 - other.utterances[index].1.errors() as i64
        }))
    }

    /// The error count and token count of each group that an interval resamples.
    fn group_counts(&self, errors: impl Fn(usize) -> i64) -> Vec<(i64, i64)> {
        let mut speakers: BTreeMap<&str, (i64, i64)> = BTreeMap::new();
        let mut singly = Vec::new();
        for (at, (utterance, edits)) in self.utterances.iter().enumerate() {
            let total = speakers.entry(&utterance.speaker).or_default();
            *total = (total.0 + errors(at), total.1 + edits.tokens as i64);
            singly.push((errors(at), edits.tokens as i64));
        }
        if speakers.len() < LEAST_SPEAKERS { singly } else { speakers.into_values().collect() }
    }
}

impl Breakdown {
    /// Scores the hypothesis of each utterance.
    pub fn new(
        token: Token,
        hypotheses: &[(&Utterance, String)],
    ) -> Result<Self, AlignmentLimitError> {
        let errors = Errors::try_count(token, hypotheses)?;
        Ok(Self {
            token,
            overall: errors.tally(),
            speakers: errors.by(|utterance| Some(&utterance.speaker)),
            accents: errors.by(|utterance| utterance.accent.as_ref()),
        })
    }
}
