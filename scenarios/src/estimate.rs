//! What a model's shape costs, with no corpus and no training.
//!
//! The firmware runs a stand-in: Gaussians scattered over the frames of synthetic speech, and a
//! list of invented names. Its scores mean nothing, so they must not prune: the beam is wide open,
//! and only the cap on active states limits the search.

use std::collections::BTreeMap;

use corpus::synth::{self, Crowd, Name};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use recognizer::search::{MAX_BEAM, MAX_STATES};
use serde::Serialize;
use sim::bus::Clip;
use sim::chip::Chip;
use sim::measure::{self, CycleStatistics, MeasureError};
use sim::units::{Bytes, Cycles, Hertz};
use trainer::acoustic::{AcousticModel, Covariance, Entry, Gaussian, State, StateId};
use trainer::export::{self, ExportError, ExportOptions};
use trainer::features::{Analyzer, FeatureSpec, FrontEnd};
use trainer::recipe::CovarianceKind;

use crate::figures::Stages;
use crate::scenario::lay_out;

/// A model and a list, by their sizes alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// HMM states.
    pub states: usize,
    /// Gaussians a state.
    pub mixtures: usize,
    /// Feature dimensions.
    pub dims: usize,
    /// The Gaussians' kind.
    pub covariance: CovarianceKind,
    /// Entries in the list.
    pub words: usize,
    /// The front end, apart from its dimensions.
    pub features: FeatureSpec,
    /// All but the beam count.
    pub export: ExportOptions,
}

/// What the firmware took to run a [`Shape`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Simulated {
    /// Mean busy cycles.
    pub cycles_per_frame: Cycles,
    /// That mean by stage.
    pub stages: Stages,
    /// The most in one frame of that run.
    pub worst_frame_cycles: Cycles,
    /// The bound on a frame's cycles for any audio: [`measure::compute_frame_bound`].
    pub at_cap: Cycles,
    /// The mean.
    pub instructions_per_frame: u64,
    /// The lowest clock that drops no sample, if any does.
    pub min_clock_hz: Option<Hertz>,
    /// All that scoring reads.
    pub model_bytes: Bytes,
    /// With the word network and the front end's tables.
    pub image_bytes: Bytes,
    /// All that lies in RAM.
    pub ram_bytes: Bytes,
    /// Data, workspace, stack and FIFO.
    pub working_ram_bytes: Bytes,
}

/// Why a shape cannot run on a chip.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum EstimateError {
    #[error("{0}")]
    Shape(String),
    #[error(transparent)]
    Export(#[from] ExportError),
    #[error(transparent)]
    Measure(#[from] MeasureError),
}

impl Shape {
    /// The longest list.
    pub const MOST_WORDS: usize = synth::MOST_NAMES;

    /// Runs the firmware on `chip` over one synthetic name.
    pub fn simulate(&self, chip: &Chip) -> Result<Simulated, EstimateError> {
        let spec = lay_out(self.features, self.dims).map_err(EstimateError::Shape)?;
        spec.validate().map_err(ExportError::from)?;
        self.check(chip).map_err(EstimateError::Shape)?;
        let names = synth::names(self.words, 0);
        let takes = Crowd { speakers: 1, utterances_each: 1, ..Crowd::default() }.words(&names);
        let samples = corpus::audio::resample(&takes[0].samples(), synth::RATE, spec.sample_rate);
        let statics = Analyzer::new(&spec).statics(&samples);
        let front_end = FrontEnd::calibrate(&spec, &[vec![&statics]]);
        let features = front_end.features([&statics]).remove(0);
        let frames: Vec<Vec<f32>> = features
            .frames()
            .map(|frame| frame.iter().map(|value| value.to_num()).collect())
            .collect();

        let random = &mut ChaCha8Rng::seed_from_u64(0);
        let (model, entries) = (self.stand_in(&frames, random), self.entries(&names, random));
        let options = ExportOptions { beam: MAX_BEAM.into(), ..self.export };
        let image = export::compile(&front_end, &model, &entries, &options)?.bytes;
        let options = measure::Options { unbounded_fifo: true, ..Default::default() };
        let run = measure::measure(
            &image,
            &[Clip { samples: &samples, new_speaker: true }],
            chip,
            &options,
        )?;

        let frames = &run.utterances[0].frames;
        let stages = Stages::mean(frames);
        Ok(Simulated {
            cycles_per_frame: stages.total(),
            stages,
            worst_frame_cycles: CycleStatistics::from_frames(frames.iter().enumerate()).worst,
            at_cap: measure::compute_frame_bound(&image, chip, &options)?
                .expect("the built-in firmware has a bound"),
            instructions_per_frame: run.utterances[0].sum_frames().instructions
                / frames.len() as u64,
            min_clock_hz: run.min_clock_hz,
            model_bytes: run.sizes.model_bytes,
            image_bytes: run.sizes.image_bytes,
            ram_bytes: run.sizes.ram_bytes,
            working_ram_bytes: run.sizes.working_ram_bytes,
        })
    }

    /// Refuses what is too large before building it.
    fn check(&self, chip: &Chip) -> Result<(), String> {
        let gaussians = self.states.saturating_mul(self.mixtures);
        let room = chip.get_memory(chip.model_in).map_or(Bytes(0), |memory| memory.bytes);
        if !(3..=MAX_STATES).contains(&self.states) {
            Err(format!("the firmware takes 3 to {MAX_STATES} states"))
        } else if !(1..=u16::MAX.into()).contains(&gaussians) {
            Err(format!("the firmware takes 1 to {} Gaussians", u16::MAX))
        } else if !(1..=Self::MOST_WORDS).contains(&self.words) {
            Err(format!("a list has 1 to {} words", Self::MOST_WORDS))
        } else if crate::analytic::least_bytes(
            gaussians,
            self.dims,
            self.covariance,
            self.export.bits,
        ) > room
        {
            Err(format!(
                "the model does not fit the {room} bytes of {} on chip {}",
                chip.model_in.get_name(),
                chip.name
            ))
        } else {
            Ok(())
        }
    }

    fn stand_in(&self, frames: &[Vec<f32>], random: &mut ChaCha8Rng) -> AcousticModel {
        /// About that of a trained Gaussian, for features whose own variance is 1.
        const VARIANCE: f32 = 0.6;
        let dims = self.dims;
        let covariance = match self.covariance {
            CovarianceKind::Diagonal => Covariance::Diagonal(vec![VARIANCE; dims]),
            CovarianceKind::Full => Covariance::Full(
                (0..dims * dims)
                    .map(|at| if at % (dims + 1) == 0 { VARIANCE } else { 0.0 })
                    .collect(),
            ),
        };
        let state = |_| {
            let centre = &frames[random.random_range(0..frames.len() as u32) as usize];
            let gaussian = |_| Gaussian {
                weight: 1.0 / self.mixtures as f32,
                mean: centre
                    .iter()
                    .map(|value| 0.5 * value + random.random_range(-0.7..0.7))
                    .collect(),
                covariance: covariance.clone(),
            };
            State { gaussians: (0..self.mixtures).map(gaussian).collect(), self_loop: 0.6 }
        };
        AcousticModel {
            states: (0..self.states).map(state).collect(),
            silence: StateId(0),
            pause: StateId(1),
        }
    }

    /// Each syllable is the study's six states, drawn at random once, so names share prefixes.
    fn entries(&self, names: &[Name], random: &mut ChaCha8Rng) -> Vec<Entry> {
        let mut chains: BTreeMap<String, Vec<StateId>> = BTreeMap::new();
        let mut chain = |syllable: &str| {
            let draw =
                || (0..6).map(|_| StateId(random.random_range(2..self.states as u16))).collect();
            chains.entry(syllable.into()).or_insert_with(draw).clone()
        };
        let entry = |Name { label, pinyin }: &Name| Entry {
            label: label.clone(),
            pronunciations: vec![pinyin.split(' ').map(&mut chain).collect()],
        };
        names.iter().map(entry).collect()
    }
}
