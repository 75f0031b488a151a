//! The settings of a front end, as recipes give them.

use recognizer::frontend::pitch::PITCH_FEATURE_COUNT;
use recognizer::frontend::{
    MAX_CEPSTRA, MAX_DIMS, MAX_FFT, MAX_FILTERS, NormalizationSettings, StaticFeature, VadSettings,
};
use serde::{Deserialize, Serialize};

/// How cepstra are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cepstra {
    /// Mel-frequency cepstra.
    Mfcc,
    /// Linear-prediction cepstra.
    Lpcc,
    /// Perceptual linear prediction.
    Plp,
}

/// Which terms of the normalised log energy are features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Energy {
    /// The energy itself.
    pub level: bool,
    /// Its slope in time.
    pub delta: bool,
    /// Its curvature.
    pub delta_delta: bool,
}

impl Default for Energy {
    fn default() -> Self {
        Self { level: true, delta: true, delta_delta: true }
    }
}

/// The running mean that is taken from the statics.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MeanNormalisation {
    /// The trained starting mean weighs as much as this much of the speaker's audio.
    pub prior_seconds: f32,
    /// The same for the energy. A word or two tell a speaker's level, but their cepstra tell more
    /// of the words than of the speaker.
    pub level_prior_seconds: f32,
    /// The time constant with which the mean forgets.
    pub memory_seconds: f32,
    /// So much of a speaker's audio is heard once beforehand, to settle the mean. A chip cannot.
    pub rehearsal_seconds: f32,
    /// Whether only frames of speech move the mean.
    pub speech_only: bool,
    /// Speech is at least this far above the quietest recent frame...
    pub above_noise_db: f32,
    /// ...and at most this far below the loudest.
    pub below_peak_db: f32,
    /// How fast those two levels close in.
    pub drift_db_per_second: f32,
}

impl Default for MeanNormalisation {
    fn default() -> Self {
        Self {
            prior_seconds: 8.0,
            level_prior_seconds: 0.2,
            memory_seconds: 30.0,
            rehearsal_seconds: 0.0,
            speech_only: true,
            above_noise_db: 9.0,
            below_peak_db: 20.0,
            drift_db_per_second: 3.0,
        }
    }
}

/// The default is the reference model's: 27 dimensions at 32/16 ms.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FeatureSpec {
    /// How cepstra are computed.
    pub kind: Cepstra,
    /// Samples a second; audio at other rates is resampled.
    pub sample_rate: u32,
    /// Length of a frame.
    pub frame_ms: f32,
    /// Time from one frame to the next.
    pub step_ms: f32,
    /// How many cepstra, from the first, are features.
    pub cepstra: usize,
    /// How many have their slope as a feature.
    pub deltas: usize,
    /// How many have their curvature as a feature.
    pub delta_deltas: usize,
    /// The energy terms.
    pub energy: Energy,
    /// Whether the pitch, its slope and the voicing are features too. They tell tones apart.
    pub pitch: bool,
    /// Mel filters, for MFCC and PLP.
    pub filters: usize,
    /// Where the first filter starts.
    pub low_hz: f32,
    /// Where the last one ends, as a share of half the sample rate.
    pub bandwidth: f32,
    /// The running mean.
    pub normalisation: MeanNormalisation,
}

impl Default for FeatureSpec {
    fn default() -> Self {
        Self {
            kind: Cepstra::Mfcc,
            sample_rate: 16_000,
            frame_ms: 32.0,
            step_ms: 16.0,
            cepstra: 12,
            deltas: 12,
            delta_deltas: 0,
            energy: Energy::default(),
            pitch: false,
            filters: 24,
            low_hz: 60.0,
            bandwidth: 0.95,
            normalisation: MeanNormalisation::default(),
        }
    }
}

/// A front end that cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(String);

impl FeatureSpec {
    /// Features a frame.
    pub fn dims(&self) -> usize {
        self.terms().count()
    }

    /// Each feature's static (0 is the energy) and order of derivative.
    pub(super) fn terms(&self) -> impl Iterator<Item = (usize, usize)> {
        let Energy { level, delta, delta_delta } = self.energy;
        let orders =
            [(level, self.cepstra), (delta, self.deltas), (delta_delta, self.delta_deltas)];
        let pitch = (1 + self.last_cepstrum()..self.statics()).map(|index| (index, 0));
        let spectral = orders.into_iter().enumerate().flat_map(|(order, (energy, last))| {
            (usize::from(!energy)..=last).map(move |index| (index, order))
        });
        spectral.chain(pitch)
    }

    /// The last cepstrum that some feature needs.
    pub fn last_cepstrum(&self) -> usize {
        self.cepstra.max(self.deltas).max(self.delta_deltas)
    }

    /// Statics a frame: the energy, the cepstra, and any of the pitch.
    pub fn statics(&self) -> usize {
        1 + self.last_cepstrum() + if self.pitch { PITCH_FEATURE_COUNT } else { 0 }
    }

    /// The order of linear prediction, or the last row of the cosine transform.
    pub(crate) fn order(&self) -> usize {
        let least = match self.kind {
            Cepstra::Mfcc => 0,
            Cepstra::Plp => 12.min(self.filters - 1),
            // A pole pair for each kHz of bandwidth.
            Cepstra::Lpcc => (self.sample_rate as usize / 1000).clamp(10, MAX_CEPSTRA),
        };
        least.max(self.last_cepstrum())
    }

    /// Samples in a frame: the nearest even number.
    pub fn frame_samples(&self) -> usize {
        self.samples(self.frame_ms)
    }

    /// Samples in a step: the nearest even number.
    pub fn step_samples(&self) -> usize {
        self.samples(self.step_ms)
    }

    fn samples(&self, milliseconds: f32) -> usize {
        ((f64::from(milliseconds) * f64::from(self.sample_rate) / 2000.0).round() as usize)
            .saturating_mul(2)
    }

    /// The whole number of steps nearest to a time, and at least 1.
    pub fn frames_in(&self, seconds: f32) -> u16 {
        ((seconds * 1000.0 / self.step_ms).round() as u16).max(1)
    }

    /// The settings that decide [`super::Statics`]; specs that agree in them can share those.
    pub fn analysis(&self) -> Self {
        let cepstra = self.last_cepstrum();
        Self {
            cepstra,
            deltas: 0,
            delta_deltas: 0,
            energy: Energy::default(),
            normalisation: Default::default(),
            ..*self
        }
    }

    pub(crate) fn normalisation_settings(&self) -> NormalizationSettings {
        let mean = self.normalisation;
        NormalizationSettings {
            prior_frames: self.frames_in(mean.prior_seconds),
            level_prior_frames: self.frames_in(mean.level_prior_seconds),
            memory_frames: self.frames_in(mean.memory_seconds),
            pitch: self.pitch.into(),
            speech_only: mean.speech_only.into(),
            vad: self.levels(mean.above_noise_db, mean.below_peak_db, mean.drift_db_per_second),
        }
    }

    /// From decibels, and decibels a second.
    pub(crate) fn levels(&self, above_noise: f32, below_peak: f32, drift: f32) -> VadSettings {
        let nats = |decibels: f32| {
            StaticFeature::saturating_from_num(decibels * std::f32::consts::LN_10 / 10.0)
        };
        VadSettings {
            above_noise: nats(above_noise),
            below_peak: nats(below_peak),
            drift: nats(drift * self.step_ms / 1000.0).max(StaticFeature::DELTA),
        }
    }

    /// Says what, if anything, makes these settings impossible.
    pub fn validate(&self) -> Result<(), SpecError> {
        let Self {
            sample_rate,
            frame_ms,
            step_ms,
            filters,
            low_hz,
            bandwidth,
            normalisation: mean,
            ..
        } = *self;
        let (frame, cepstra) = (self.frame_samples(), self.last_cepstrum());
        let levels = [mean.above_noise_db, mean.below_peak_db, mean.drift_db_per_second];
        let fault = if !(4_000..=48_000).contains(&sample_rate) {
            format!("a sample rate of {sample_rate} Hz is outside 4,000 to 48,000")
        } else if !(32..=MAX_FFT).contains(&frame) {
            format!(
                "a frame of {frame_ms} ms at {sample_rate} Hz has {frame} samples; it must have 32 to {MAX_FFT}"
            )
        } else if self.step_samples() > frame {
            format!("a step of {step_ms} ms is longer than its frame of {frame_ms} ms")
        } else if !(1.0..).contains(&step_ms) {
            format!("a step of {step_ms} ms is shorter than 1 ms")
        } else if !(1..=MAX_CEPSTRA).contains(&cepstra) {
            format!("{cepstra} cepstra are outside 1 to {MAX_CEPSTRA}")
        } else if self.dims() > MAX_DIMS {
            format!("{} dimensions are more than {MAX_DIMS}", self.dims())
        } else if self.kind != Cepstra::Lpcc && !(cepstra + 1..=MAX_FILTERS).contains(&filters) {
            format!(
                "{cepstra} cepstra need {} to {MAX_FILTERS} filters, not {filters}",
                cepstra + 1
            )
        } else if self.pitch && (self.kind == Cepstra::Lpcc || frame_ms < 25.0) {
            "pitch needs Mfcc or Plp, and frames of at least 25 ms".to_owned()
        } else if !(0.25..=1.0).contains(&bandwidth) {
            format!("a bandwidth of {bandwidth} is outside 0.25 to 1")
        } else if !(0.0..=bandwidth * sample_rate as f32 / 4.0).contains(&low_hz) {
            format!("filters that start at {low_hz} Hz must start in the lower half of their band")
        } else if !(0.0..=mean.memory_seconds).contains(&mean.prior_seconds)
            || !(0.0..=mean.memory_seconds).contains(&mean.level_prior_seconds)
            || mean.memory_seconds > 60.0
        {
            "the running mean needs 0 ≤ each prior ≤ memory_seconds ≤ 60".to_owned()
        } else if !(0.0..=3600.0).contains(&mean.rehearsal_seconds) {
            "rehearsal_seconds must be from 0 to 3,600".to_owned()
        } else if !levels.iter().all(|level| (0.0..=200.0).contains(level)) {
            "the running mean's levels must be from 0 to 200 dB".to_owned()
        } else {
            return Ok(());
        };
        Err(SpecError(fault))
    }
}
