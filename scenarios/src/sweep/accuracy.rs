//! The accuracy stage: every utterance of one set through the recognizer.

use std::cmp::Reverse;

use rayon::prelude::*;
use recognizer::image::Image;
use serde::{Deserialize, Serialize};
use sim::bus::Clip;
use sim::measure::{self, CycleStatistics, Options};
use trainer::evaluate::twin::Twin;
use trainer::evaluate::{self, Heard, PlaylistEntry};
use trainer::model::Model;

use super::StageResult;
use super::data::EvaluationSet;
use crate::cache::Key;
use crate::scenario::Design;

/// What one image recognized in one set.
#[derive(Serialize, Deserialize)]
pub(super) struct AccuracyRun {
    pub state_count: usize,
    pub gaussian_count: usize,
    pub image_hash: Key,
    /// The first choice for each playlist entry.
    pub hypotheses: Vec<Option<usize>>,
    /// The floating-point reference's, where it ran.
    pub float_hypotheses: Option<Vec<Option<usize>>>,
    /// Playlist indices, from the most work to the least.
    pub by_load: Vec<usize>,
}

/// One utterance's first choice, and measures of its work by which it is ranked.
type Decoded = (Option<usize>, [u64; 4]);

/// A design's model with one set and its audio.
#[derive(Clone, Copy)]
pub(super) struct Evaluation<'a> {
    pub design: &'a Design,
    /// Holds the design's recipe.
    pub model: &'a Model,
    pub set: &'a EvaluationSet,
    /// Of the whole corpus, at the design's sample rate and with its noise.
    pub samples: &'a [Vec<i16>],
}

impl Evaluation<'_> {
    pub fn export_image(&self) -> StageResult<Vec<u8>> {
        let exported = self.model.export(&self.set.list, &self.design.recipe.export);
        Ok(exported.map_err(|error| error.to_string())?.bytes)
    }

    /// The clips of the playlist entries at the ascending `indices`, to be played back to back.
    pub fn select_clips(&self, indices: &[usize]) -> Vec<Clip<'_>> {
        let playlist = &self.set.playlist;
        let select_clip = |position: usize| Clip {
            samples: &self.samples[playlist[indices[position]].utterance_index],
            new_speaker: position > 0
                && (indices[position - 1] + 1..=indices[position])
                    .any(|index| playlist[index].new_speaker),
        };
        (0..indices.len()).map(select_clip).collect()
    }

    /// Runs a user's firmware on the design's chip, and the built-in recognizer natively.
    pub fn recognize(&self, options: &Options) -> StageResult<AccuracyRun> {
        let image = self.export_image()?;
        let select_samples = |entries: &[PlaylistEntry]| {
            entries.iter().map(|entry| &self.samples[entry.utterance_index][..]).collect()
        };
        let speakers: Vec<Vec<&[i16]>> =
            evaluate::split_by_speaker(&self.set.playlist).map(select_samples).collect();
        let decoded = match options.firmware {
            Some(_) => self.decode_on_chip(&image, options)?,
            None => decode_natively(&image, &speakers)?,
        };
        Ok(AccuracyRun {
            state_count: self.model.states(),
            gaussian_count: self.model.gaussians(),
            image_hash: blake3::hash(&image).into(),
            hypotheses: decoded.iter().map(|(hypothesis, _)| *hypothesis).collect(),
            float_hypotheses: (self.design.floats)
                .then(|| self.decode_in_floats(&speakers))
                .transpose()?,
            by_load: rank_by_load(&decoded),
        })
    }

    fn decode_on_chip(&self, image: &[u8], options: &Options) -> StageResult<Vec<Decoded>> {
        let clips = self.select_clips(&Vec::from_iter(0..self.set.playlist.len()));
        let measurement = measure::measure(image, &clips, &self.design.chip, options)
            .map_err(|error| error.to_string())?;
        let decode = |utterance: &measure::UtteranceMeasurement| {
            let answers = utterance.answers.iter().map(|timed| timed.answer).collect();
            let word = Heard { answers, ..Heard::default() }.word();
            let CycleStatistics { worst, mean, .. } =
                CycleStatistics::from_frames(utterance.frames.iter().enumerate());
            let loads = [worst.0, mean as u64, mean as u64, worst.0];
            (word.filter(|&word| word < self.set.list.entries.len()), loads)
        };
        Ok(measurement.utterances.iter().map(decode).collect())
    }

    fn decode_in_floats(&self, speakers: &[Vec<&[i16]>]) -> StageResult<Vec<Option<usize>>> {
        let entries = self.model.entries(&self.set.list).map_err(|error| error.to_string())?;
        let reference = Twin::new(&self.model.acoustic, &self.design.recipe.export)
            .ok_or("a covariance is singular")?;
        Ok(speakers
            .par_iter()
            .flat_map_iter(|clips| reference.recognise(&self.model.front_end, &entries, clips))
            .collect())
    }
}

/// The FIFO absorbs a short burst but not a long one, and either scoring or search may dominate.
/// So the loads are the peak and the mean, of states and of nodes.
fn decode_natively(image: &[u8], speakers: &[Vec<&[i16]>]) -> StageResult<Vec<Decoded>> {
    let image = Image::parse(image).map_err(|error| error.to_string())?;
    let summarize = |result: Heard| {
        let Heard { frames, work, peak, .. } = result;
        let compute_mean = |sum: usize| 256 * sum / frames.max(1);
        let loads = [
            peak.state_count,
            compute_mean(work.state_count),
            compute_mean(work.node_count),
            peak.node_count,
        ];
        (result.word(), loads.map(|load| load as u64))
    };
    Ok(evaluate::recognise(&image, speakers).into_iter().flatten().map(summarize).collect())
}

/// Interleaves the rankings by each measure of load.
fn rank_by_load(decoded: &[Decoded]) -> Vec<usize> {
    let rankings: [_; 4] = std::array::from_fn(|measure| {
        let mut indices: Vec<usize> = (0..decoded.len()).collect();
        indices.sort_by_key(|&index| Reverse(decoded[index].1[measure]));
        indices
    });
    let mut is_ranked = vec![false; decoded.len()];
    let interleaved =
        (0..decoded.len()).flat_map(|rank| rankings.iter().map(move |indices| indices[rank]));
    interleaved.filter(|&index| !std::mem::replace(&mut is_ranked[index], true)).collect()
}
