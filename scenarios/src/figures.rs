//! All that a sweep measures or estimates of one design.

use serde::{Deserialize, Serialize};
use sim::chip::MemoryRegion;
use sim::measure::FrameCounters;
use sim::units::{Bytes, Cycles, Hertz};
use trainer::intervals::Estimate;

use crate::analytic::Analytic;
use crate::technology::{Area, Energy};

/// One design's results. Where its test sets have different lists, a size is the largest.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Figures {
    /// HMM states.
    pub states: usize,
    /// Gaussians in all.
    pub gaussians: usize,
    /// Feature dimensions.
    pub dims: usize,
    /// All that scoring reads.
    pub model_bytes: Bytes,
    /// The model with the word network and the front end's tables.
    pub image_bytes: Bytes,
    /// The study's formulas for this shape.
    pub analytic: Analytic,
    /// How often it is right.
    #[serde(flatten)]
    pub recognition: Recognition,
    /// What it takes on the chip.
    #[serde(flatten)]
    pub timing: Timing,
    /// An estimate.
    pub energy: Energy,
    /// An estimate.
    pub area_mm2: Area,
    /// The memory that holds the image.
    pub model_in: MemoryRegion,
    /// The utterance with the worst frame, for plots.
    #[serde(skip)]
    pub timeline: Timeline,
}

/// The figures that a sample of utterances gave, before verification replaced them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SampledFigures {
    /// Cycles, clock, latency and RAM.
    #[serde(flatten)]
    pub timing: Timing,
    /// An estimate.
    pub energy: Energy,
    /// An estimate.
    pub area_mm2: Area,
}

/// First-choice accuracy with rejection off, from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recognition {
    /// Over the test sets pooled.
    pub accuracy: f64,
    /// Its 95% interval.
    pub accuracy_interval: [f64; 2],
    /// How many utterances that covers.
    pub utterances: usize,
    /// The mean of the test sets' accuracies.
    pub mean_accuracy: f64,
    /// Of the unpruned floating-point twin, pooled, where the scenario asks for it.
    pub float_accuracy: Option<f64>,
    /// Over the development sets pooled, where there are any.
    pub development_accuracy: Option<f64>,
    /// Each test set's own.
    pub sets: Vec<SetAccuracy>,
    /// The commonest errors.
    pub confusions: Vec<Confusion>,
}

impl Recognition {
    /// The accuracy on which choices are made.
    pub fn for_choosing(&self) -> f64 {
        self.development_accuracy.unwrap_or(self.accuracy)
    }
}

/// Accuracy on one test set.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SetAccuracy {
    /// The set.
    pub name: String,
    /// Those of its utterances whose word is on the list.
    pub utterances: usize,
    /// With its interval.
    pub accuracy: Estimate,
}

/// One word taken for another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confusion {
    /// The right answer.
    pub said: String,
    /// The answer given, if there was one.
    pub heard: Option<String>,
    /// How often.
    pub count: usize,
}

/// What the firmware did on the simulated chip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The clock at which it ran.
    pub clock_hz: Hertz,
    /// Whether the chip's timing is checked against RTL.
    pub rtl_verified: bool,
    /// The lowest clock that sustains its mean load, drops no sample and meets the latency budget.
    pub min_clock_hz: Option<Hertz>,
    /// Mean cycles per frame times the frame rate, in the test set where that is highest.
    pub mean_load_hz: Hertz,
    /// Whether the FIFO overflows at `clock_hz`.
    pub drops_samples: bool,
    /// The longest wait for an answer after the end of a clip.
    pub latency_ms: f64,
    /// Busy cycles.
    pub cycles_per_frame: FrameCycles,
    /// The mean.
    pub instructions_per_frame: u64,
    /// The firmware's code and constants.
    pub code_bytes: Bytes,
    /// All that lies in RAM, code and image included.
    pub ram_bytes: Bytes,
    /// Data, workspace, peak stack and FIFO.
    pub working_ram_bytes: Bytes,
    /// How many utterances ran on the chip.
    pub utterances_simulated: usize,
    /// How many frames they hold.
    pub frames_simulated: usize,
}

/// Busy cycles in a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameCycles {
    /// Over the typical utterances, which in a verified point are all of them.
    pub mean: Cycles,
    /// Over the typical utterances.
    pub p99: Cycles,
    /// Over the heaviest utterances too.
    pub worst: Cycles,
    /// An upper bound for any audio. Absent for a user's firmware.
    pub at_cap: Option<Cycles>,
    /// The mean, by stage.
    pub stages: Stages,
}

/// Cycles by what the firmware was doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stages {
    /// Audio into features.
    pub front_end: Cycles,
    /// Gaussians.
    pub scoring: Cycles,
    /// Viterbi.
    pub search: Cycles,
    /// Answering and adapting.
    pub other: Cycles,
}

impl Stages {
    pub(crate) fn of(frame: &FrameCounters) -> Self {
        let [front_end, scoring, search] =
            [frame.front_end, frame.scoring, frame.search].map(|counts| counts.cycles);
        Self {
            front_end,
            scoring,
            search,
            other: frame.sum_stages().cycles - front_end - scoring - search,
        }
    }

    /// Of at least one frame.
    pub(crate) fn mean<'a>(frames: impl IntoIterator<Item = &'a FrameCounters>) -> Self {
        let (mut sums, mut frame_count) = ([0; 4], 0);
        for frame in frames {
            let cycles = Self::of(frame).each();
            sums = std::array::from_fn(|stage| sums[stage] + cycles[stage].0);
            frame_count += 1;
        }
        let [front_end, scoring, search, other] = sums.map(|sum| Cycles(sum / frame_count));
        Self { front_end, scoring, search, other }
    }

    /// In the order of the fields.
    pub fn each(self) -> [Cycles; 4] {
        [self.front_end, self.scoring, self.search, self.other]
    }

    /// Their sum.
    pub fn total(self) -> Cycles {
        self.each().into_iter().sum()
    }
}

/// One utterance, frame by frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Its id.
    pub utterance: String,
    /// The time between frames.
    pub step_seconds: f64,
    /// [`Stages::each`] of every frame.
    pub frames: Vec<[Cycles; 4]>,
    /// The most samples queued during each frame. Above `fifo_capacity`, samples are dropped.
    pub fifo_occupancy: Vec<u32>,
    /// The FIFO's depth in samples.
    pub fifo_capacity: u32,
}

/// Something of which less is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cost {
    /// Silicon.
    #[default]
    Area,
    /// For one utterance.
    Energy,
    /// The lowest that passes.
    Clock,
    /// Of the model.
    Bytes,
}

impl Cost {
    /// In the order in which they break ties.
    pub const ALL: [Self; 4] = [Self::Area, Self::Energy, Self::Clock, Self::Bytes];

    /// Its name, and the unit of [`Cost::of`].
    pub fn label(self) -> (&'static str, &'static str) {
        match self {
            Self::Area => ("estimated area", "mm²"),
            Self::Energy => ("estimated energy", "µJ"),
            Self::Clock => ("lowest clock", "MHz"),
            Self::Bytes => ("model size", "KiB"),
        }
    }

    /// Infinite where no clock passes.
    pub fn of(self, figures: &Figures) -> f64 {
        match self {
            Self::Area => figures.area_mm2.total,
            Self::Energy => figures.energy.utterance_uj.total,
            Self::Clock => {
                figures.timing.min_clock_hz.map_or(f64::INFINITY, |hz| hz.0 as f64 / 1e6)
            }
            Self::Bytes => figures.model_bytes.0 as f64 / 1024.0,
        }
    }
}
