//! Online cepstral mean normalization (CMN), which removes the channel and the speaker's level.

use bytemuck::{Pod, Zeroable};
use fixed::types::{I16F16, I24F8};

use super::StaticFeature;
use super::pitch::{PITCH_FEATURE_COUNT, PitchNormalizer};
use crate::workspace::Workspace;

/// The update rule of the running mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct NormalizationSettings {
    /// The weight of the trained initial mean, in frames; at least 1.
    pub prior_frames: u16,
    /// The same weight for the log energy, which varies far more between microphones.
    pub level_prior_frames: u16,
    /// The time constant of the running mean; at least both prior weights.
    pub memory_frames: u16,
    /// Nonzero if only speech frames update the mean.
    pub speech_only: u16,
    /// Nonzero if the last static features are pitch features.
    pub pitch: u16,
    /// The thresholds that classify a frame as speech.
    pub vad: VadSettings,
}

/// The thresholds of the energy VAD, in natural-log energy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct VadSettings {
    /// The minimum margin of speech above the noise estimate.
    pub above_noise: StaticFeature,
    /// The maximum margin of speech below the peak estimate.
    pub below_peak: StaticFeature,
    /// The maximum rise of the noise estimate, and fall of the peak estimate, per frame.
    pub drift: StaticFeature,
}

/// A voice activity detector that tracks the minimum and maximum recent log energy.
#[derive(Clone, Copy, Debug)]
pub struct EnergyVad {
    noise: StaticFeature,
    peak: StaticFeature,
}

impl Default for EnergyVad {
    fn default() -> Self {
        Self { noise: StaticFeature::MAX, peak: StaticFeature::MIN }
    }
}

impl EnergyVad {
    /// Creates a detector whose noise estimate starts at `noise`.
    pub(crate) fn with_noise_level(noise: StaticFeature) -> Self {
        Self { noise, ..Self::default() }
    }

    /// Updates the estimates with a frame's log `energy`, and returns whether the frame is speech.
    pub fn is_speech(&mut self, settings: &VadSettings, energy: StaticFeature) -> bool {
        self.noise = self.noise.saturating_add(settings.drift).min(energy);
        self.peak = self.peak.saturating_sub(settings.drift).max(energy);
        energy
            >= self
                .noise
                .saturating_add(settings.above_noise)
                .max(self.peak.saturating_sub(settings.below_peak))
    }
}

/// The running mean of one speaker's static features.
pub struct Normalizer<'a> {
    settings: &'a NormalizationSettings,
    initial_mean: &'a [StaticFeature],
    /// Has 8 more fraction bits than a static feature, so that small updates do not round to 0.
    mean: &'a mut [I16F16],
    /// The effective frame count of the mean: for the log energy, then for the cepstra.
    frame_counts: [u16; 2],
    vad: EnergyVad,
    pitch_normalizer: Option<PitchNormalizer>,
}

impl<'a> Normalizer<'a> {
    /// Creates a normalizer at the trained initial mean.
    pub fn new(
        settings: &'a NormalizationSettings,
        initial_mean: &'a [StaticFeature],
        workspace: &mut Workspace<'a>,
    ) -> Self {
        let mean = workspace.allocate_slice(initial_mean.len());
        let mut normalizer = Self {
            settings,
            initial_mean,
            mean,
            frame_counts: [0; 2],
            vad: EnergyVad::default(),
            pitch_normalizer: None,
        };
        normalizer.reset_speaker();
        normalizer
    }

    /// Resets the mean, the VAD and the pitch mean to their initial values.
    pub fn reset_speaker(&mut self) {
        for (mean, &start) in self.mean.iter_mut().zip(self.initial_mean) {
            *mean = start.into();
        }
        self.frame_counts = [self.settings.level_prior_frames, self.settings.prior_frames];
        self.vad = EnergyVad::default();
        let pitch = self
            .initial_mean
            .last_chunk::<PITCH_FEATURE_COUNT>()
            .filter(|_| self.settings.pitch != 0);
        self.pitch_normalizer =
            pitch.map(|[mean, ..]| PitchNormalizer::new(*mean, self.settings.level_prior_frames));
    }

    /// Updates the mean and subtracts it from `frame`. Returns whether the frame is speech.
    pub fn normalize_frame(&mut self, frame: &mut [StaticFeature]) -> bool {
        let is_speech = self.vad.is_speech(&self.settings.vad, frame[0]);
        let pitch_features = self.pitch_normalizer.as_mut().zip(frame.last_chunk()).map(
            |(normalizer, &[pitch, _, voicing])| {
                normalizer.normalize_pitch(pitch, voicing, is_speech, self.settings.memory_frames)
            },
        );
        if is_speech || self.settings.speech_only == 0 {
            self.frame_counts =
                self.frame_counts.map(|n| n.saturating_add(1).min(self.settings.memory_frames));
            let [level, cepstral] = self.frame_counts.map(|count| I16F16::ONE / i32::from(count));
            for (index, (mean, &value)) in self.mean.iter_mut().zip(&*frame).enumerate() {
                let weight = if index == 0 { level } else { cepstral };
                *mean += (I16F16::from(value) - *mean) * weight;
            }
        }
        for (value, mean) in frame.iter_mut().zip(&*self.mean) {
            *value = (I24F8::from(*value) - mean.to_num::<I24F8>()).saturating_to_num();
        }
        if let Some((pitch_features, [pitch, slope, _])) =
            pitch_features.zip(frame.last_chunk_mut())
        {
            [*pitch, *slope] = pitch_features;
        }
        is_speech
    }
}
