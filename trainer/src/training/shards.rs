//! Sorts frames by state, a shard of speech at a time. A state is then fitted to its own frames from
//! every shard, in memory, however many passes that takes.

use std::borrow::Cow;
use std::ops::Range;

use files::FileError;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::TrainError;
use super::errands::{Errand, Kind};
use super::estimate::{Alignment, Alignments, Examples, spans};
use super::shelf::{Shelf, Shelved};
use crate::features::{Feature, Features};
use crate::gmm::{Blocks, SimdLevel};
use crate::units::UnitSet;

/// About how many frames a thread holds at once.
const SHARD_FRAMES: usize = 100_000;

/// How much of the speech fell to a state.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub visits: usize,
    pub frames: usize,
}

/// The tally of each state, and then of unknown words.
pub(super) fn tallies(units: &UnitSet, alignments: &Alignments) -> Vec<Tally> {
    let zero = || vec![Tally::default(); units.states() + 1];
    let add = |sum: &mut Tally, visits, frames| {
        *sum = Tally { visits: sum.visits + visits, frames: sum.frames + frames };
    };
    let parts = alignments.par_iter().with_min_len(64).fold(zero, |mut sums, alignment| {
        for run in alignment.get() {
            add(&mut sums[units.state(run.unit).index()], 1, run.frames as usize);
        }
        sums
    });
    parts.reduce(zero, |mut sums, part| {
        sums.iter_mut().zip(part).for_each(|(sum, part)| add(sum, part.visits, part.frames));
        sums
    })
}

/// The tally of each state, and an even sample of its frames.
pub(super) type ByState = Vec<(Tally, Sample)>;

/// Rows of `width` features, in a piece for each shard. A last value in each is its weight, as an
/// unsigned fraction.
#[derive(Serialize, Deserialize)]
pub(super) struct Sample {
    width: usize,
    pieces: Vec<Shelved<Features>>,
}

impl Sample {
    pub fn blocks(&self) -> Blocks {
        let pieces: Vec<Features> = self.pieces.iter().map(Shelved::get).collect();
        let rows = pieces.iter().flat_map(|piece| piece.rows(0..piece.count())).map(|row| {
            (&row[..self.width], f32::from(row[self.width] as u16) / f32::from(u16::MAX))
        });
        Blocks::gather_weighted(self.width, rows)
    }
}

impl Examples<'_> {
    /// Runs of clips with about [`SHARD_FRAMES`] frames in each.
    pub fn shards(&self) -> Vec<Range<usize>> {
        let (mut shards, mut start, mut frames) = (Vec::new(), 0, 0);
        for (index, clip) in self.clips.iter().enumerate() {
            frames += clip.frames;
            if frames >= SHARD_FRAMES || index + 1 == self.clips.len() {
                shards.push(start..index + 1);
                (start, frames) = (index + 1, 0);
            }
        }
        shards
    }

    /// About `most` rows for each state. A row is a frame and the `span − 1` that follow it.
    pub fn by_state(
        &self,
        units: &UnitSet,
        alignments: &Alignments,
        most: usize,
        span: usize,
    ) -> Result<ByState, TrainError> {
        let (tallies, width) = (tallies(units, alignments), span * self.dims);
        let strides = tallies.iter().map(|tally| tally.frames.div_ceil(most)).collect();
        let item = |at: usize| {
            (self.clips[at].features.clone(), alignments[at].clone(), self.clips[at].weight)
        };
        let shards: Vec<_> = self.shards().into_iter().map(|all| all.map(item).collect()).collect();
        let sort = Sort { units: Cow::Borrowed(units), width, strides };
        let mut sorted: ByState = tallies
            .into_iter()
            .map(|tally| (tally, Sample { width, pieces: Vec::new() }))
            .collect();
        let states = (0..sorted.len()).cycle();
        for (piece, state) in self.workplace.run(self.simd, &sort, &shards)?.into_iter().zip(states)
        {
            sorted[state].1.pieces.push(piece);
        }
        Ok(sorted)
    }
}

/// Makes of each shard a piece of every state's [`Sample`].
#[derive(Serialize, Deserialize)]
pub(super) struct Sort<'a> {
    units: Cow<'a, UnitSet>,
    width: usize,
    /// For each state, the frames from one that is taken to the next.
    strides: Vec<usize>,
}

impl Errand for Sort<'_> {
    const KIND: Kind = Kind::Sort;
    /// Clips, each with its weight.
    type Item = Vec<(Shelved<Features>, Shelved<Alignment>, f32)>;
    type Made = Features;

    fn run(
        &self,
        _: SimdLevel,
        shards: &[Self::Item],
        shelf: &Shelf,
    ) -> Result<Vec<Shelved<Features>>, FileError> {
        let Self { units, width, strides } = self;
        let sort = |shard: &Self::Item| {
            let mut pieces = vec![Features { dims: width + 1, values: Vec::new() }; strides.len()];
            let mut skips = vec![0; strides.len()];
            for (features, alignment, weight) in shard {
                let Features { dims, values } = features.get();
                let weight = Feature::from_bits((weight * f32::from(u16::MAX)) as u16 as i16);
                for (unit, frames) in spans(&alignment.get()) {
                    let state = units.state(unit).index();
                    let mut frame = frames.start + skips[state];
                    while frame < frames.end {
                        if let Some(row) = values.get(frame * dims..frame * dims + width) {
                            pieces[state].values.extend_from_slice(row);
                            pieces[state].values.push(weight);
                        }
                        frame += strides[state];
                    }
                    skips[state] = frame - frames.end;
                }
            }
            pieces.into_iter().map(|piece| shelf.put(&piece))
        };
        shards.par_iter().with_max_len(1).flat_map_iter(sort).collect()
    }
}
