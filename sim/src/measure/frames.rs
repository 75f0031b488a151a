//! Per-frame and per-utterance measurements.

use std::ops::{Index, IndexMut};

use platform::board::{Answer, Mark};
use serde::{Deserialize, Serialize};

use crate::counts::PerfCounters;
use crate::units::Cycles;

/// The processing stages of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Reading audio and computing features.
    FrontEnd,
    /// Gaussian scoring.
    Scoring,
    /// Viterbi search.
    Search,
    /// Ranking and sending the result.
    Answer,
    /// Adapting to the speaker.
    Adaptation,
}

/// Decodes a store of `value` to the marker register.
pub(crate) fn decode_marker(value: u32) -> Option<Mark> {
    use Mark::*;
    [FrontEnd, Scoring, Search, Answer, Adaptation, Listening]
        .into_iter()
        .find(|&mark| mark as u32 == value)
}

impl Stage {
    /// Every stage, in the order in which they run.
    pub const ALL: [Self; 5] =
        [Self::FrontEnd, Self::Scoring, Self::Search, Self::Answer, Self::Adaptation];

    /// Returns the stage that `mark` starts.
    pub(crate) fn from_marker(mark: Mark) -> Self {
        match mark {
            Mark::FrontEnd | Mark::Listening => Self::FrontEnd,
            Mark::Scoring => Self::Scoring,
            Mark::Search => Self::Search,
            Mark::Answer => Self::Answer,
            Mark::Adaptation => Self::Adaptation,
        }
    }

    /// Returns the name used in reports.
    pub fn get_name(self) -> &'static str {
        ["front end", "scoring", "search", "answer", "adaptation"][self as usize]
    }
}

/// The counters of each stage, from one frame's first marker to the next frame's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Frame", default)]
pub struct FrameCounters {
    /// [`Stage::FrontEnd`]'s counters.
    pub front_end: PerfCounters,
    /// [`Stage::Scoring`]'s counters.
    #[serde(skip_serializing_if = "is_zero")]
    pub scoring: PerfCounters,
    /// [`Stage::Search`]'s counters.
    #[serde(skip_serializing_if = "is_zero")]
    pub search: PerfCounters,
    /// [`Stage::Answer`]'s counters.
    #[serde(skip_serializing_if = "is_zero")]
    pub answer: PerfCounters,
    /// [`Stage::Adaptation`]'s counters.
    #[serde(skip_serializing_if = "is_zero")]
    pub adaptation: PerfCounters,
    /// Whether the frame was non-speech, and so was neither scored nor searched.
    pub listening: bool,
}

fn is_zero(counts: &PerfCounters) -> bool {
    *counts == PerfCounters::default()
}

impl FrameCounters {
    /// Returns the sum over all stages.
    pub fn sum_stages(&self) -> PerfCounters {
        Stage::ALL.into_iter().map(|stage| self[stage]).sum()
    }

    /// The busy cycles of all stages.
    pub fn get_busy_cycles(&self) -> Cycles {
        Stage::ALL.into_iter().map(|stage| self[stage].cycles).sum()
    }

    /// Adds the counts of `other`, stage by stage.
    pub fn accumulate(&mut self, other: &Self) {
        Stage::ALL.into_iter().for_each(|stage| self[stage] += other[stage]);
    }
}

/// The part of [`FrameCounters`] that is recorded even under [`super::Options::omit_frames`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameLoad {
    /// Busy cycles of all stages.
    pub cycles: Cycles,
    /// Whether the frame was non-speech.
    pub listening: bool,
}

impl Index<Stage> for FrameCounters {
    type Output = PerfCounters;
    fn index(&self, stage: Stage) -> &PerfCounters {
        [&self.front_end, &self.scoring, &self.search, &self.answer, &self.adaptation]
            [stage as usize]
    }
}

impl IndexMut<Stage> for FrameCounters {
    fn index_mut(&mut self, stage: Stage) -> &mut PerfCounters {
        match stage {
            Stage::FrontEnd => &mut self.front_end,
            Stage::Scoring => &mut self.scoring,
            Stage::Search => &mut self.search,
            Stage::Answer => &mut self.answer,
            Stage::Adaptation => &mut self.adaptation,
        }
    }
}

/// Statistics of the busy cycles per frame. All are 0 if there are no frames.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CycleStatistics {
    /// The number of frames.
    pub frames: usize,
    /// The mean.
    pub mean: f64,
    /// The 99th percentile, by nearest rank.
    pub p99: Cycles,
    /// The maximum.
    pub worst: Cycles,
    /// The index of the last frame with the maximum.
    pub worst_frame: Option<usize>,
}

impl CycleStatistics {
    /// Computes the statistics of `(index, frame)` pairs.
    pub fn from_frames<'a>(frames: impl Iterator<Item = (usize, &'a FrameCounters)>) -> Self {
        Self::from_cycles(frames.map(|(index, frame)| (index, frame.get_busy_cycles())))
    }

    /// Computes the statistics of `(index, busy cycles)` pairs.
    pub fn from_cycles(frames: impl Iterator<Item = (usize, Cycles)>) -> Self {
        let mut frames: Vec<_> = frames.map(|(index, cycles)| (cycles, index)).collect();
        frames.sort_unstable();
        let count = frames.len();
        let get_percentile =
            |percent: usize| frames.get((count * percent).div_ceil(100).max(1) - 1);
        let [p99, worst] =
            [99, 100].map(|percent| get_percentile(percent).map_or(Cycles(0), |frame| frame.0));
        let sum: Cycles = frames.iter().map(|frame| frame.0).sum();
        let mean = sum.0 as f64 / count.max(1) as f64;
        Self {
            frames: count,
            mean,
            p99,
            worst,
            worst_frame: get_percentile(100).map(|frame| frame.1),
        }
    }
}

/// A recognition result and its latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Heard")]
pub struct TimedResult {
    /// The result that the firmware sent.
    #[serde(with = "answer_words")]
    pub answer: Answer,
    /// Cycles from the end of the clip (with endpointing, of the speech) to the result's last byte.
    pub latency: Cycles,
}

/// Serializes a result as the 32-bit words that the firmware sends.
mod answer_words {
    use platform::board::Answer;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    type Words = [u32; size_of::<Answer>() / 4];

    pub fn serialize<S: Serializer>(answer: &Answer, serializer: S) -> Result<S::Ok, S::Error> {
        bytemuck::cast::<_, Words>(*answer).serialize(serializer)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Answer, D::Error> {
        Words::deserialize(deserializer).map(bytemuck::cast)
    }
}

/// The measurements of one clip.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Utterance")]
pub struct UtteranceMeasurement {
    /// One result or, with endpointing, one per speech segment.
    pub answers: Vec<TimedResult>,
    /// The frames, through the one in which the clip ended. Empty if
    /// [`super::Options::omit_frames`].
    pub frames: Vec<FrameCounters>,
    /// The busy cycles of each frame.
    pub frame_loads: Vec<FrameLoad>,
    /// The sum of all frames.
    pub stages: FrameCounters,
    /// The sum of the non-speech frames.
    pub listening_counts: PerfCounters,
    /// Samples that the full FIFO dropped.
    pub overruns: u64,
}

impl UtteranceMeasurement {
    /// Returns the sum over all frames.
    pub fn sum_frames(&self) -> PerfCounters {
        self.stages.sum_stages()
    }
}
