//! An image's settings for listening, rejection and adaptation, all chosen on development speech.

use fixed::traits::ToFixed;
use fixed::types::U0F16;
use recognizer::adaptation::AdaptationSettings;
use recognizer::confidence::ConfidenceSettings;
use recognizer::endpointing::EndpointSettings;
use recognizer::image::{Image, Mode};
use recognizer::scoring::Cost16;
use serde::{Deserialize, Serialize};

use super::{ExportError, ExportOptions, encoded};
use crate::acoustic::{AcousticModel, Covariance};
use crate::features::FeatureSpec;

/// Slow speech spends about this long in each state.
const SLOW_STATE_MS: f32 = 90.0;

/// Changes to a finished image.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Switches {
    /// Turns listening on.
    pub listen: bool,
    /// Turns adaptation on.
    pub adapt: bool,
    /// Replaces the least confidence at which a word is accepted.
    pub threshold: Option<f32>,
}

/// The file of `image` with `switches` set.
pub fn switched(image: &Image, switches: Switches) -> Result<Vec<u8>, ExportError> {
    let mode = &Mode {
        listen: image.mode.listen | u16::from(switches.listen),
        adapt: image.mode.adapt | u16::from(switches.adapt),
    };
    let threshold = switches.threshold.map_or(Ok(image.confidence.threshold), threshold)?;
    let confidence = &ConfidenceSettings { threshold, ..*image.confidence };
    Ok(encoded(&Image { mode, confidence, ..*image }))
}

/// Confidence is `bias + shortfall·s + mismatch·m² + lead·l + drag·d + blur·b`, for the terms of
/// [`recognizer::confidence::ConfidenceFeatures`]; d is the pace beyond slow speech's, as a share of that,
/// and b is the fit short of `clear`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "the formula names them")]
pub struct ConfidenceWeights {
    pub bias: f32,
    pub shortfall: f32,
    pub mismatch: f32,
    pub lead: f32,
    pub drag: f32,
    pub blur: f32,
    pub clear: f32,
}

impl Default for ConfidenceWeights {
    fn default() -> Self {
        Self {
            bias: 2.0,
            shortfall: -1.0,
            mismatch: -0.5,
            lead: 1.1,
            drag: -4.0,
            blur: -0.3,
            clear: 4.0,
        }
    }
}

fn threshold(value: f32) -> Result<Cost16, ExportError> {
    let fault = || ExportError::Options(format!("a threshold of {value} is outside -512 to 511"));
    Cost16::checked_from_num(value).ok_or_else(fault)
}

pub(super) fn confidence(
    spec: &FeatureSpec,
    options: &ExportOptions,
) -> Result<ConfidenceSettings, ExportError> {
    let ConfidenceWeights { bias, shortfall, mismatch, lead, drag, blur, clear } =
        options.confidence;
    let slow = SLOW_STATE_MS / spec.step_ms;
    let weights = [bias, shortfall, mismatch, lead, drag / slow, blur];
    if !weights.iter().chain([&clear]).all(|weight| weight.abs() <= 100.0) {
        return Err(ExportError::Options("confidence weights must be within ±100".into()));
    }
    Ok(ConfidenceSettings {
        weights: weights.map(ToFixed::to_fixed),
        min_background_llr: clear.to_fixed(),
        max_frames_per_state: slow.to_fixed(),
        threshold: threshold(options.threshold)?,
    })
}

/// `radius` is the front end's look-ahead, in frames.
pub(super) fn listening(spec: &FeatureSpec, radius: usize) -> EndpointSettings {
    let trailing = spec.frames_in(0.25).saturating_sub(radius as u16).max(spec.frames_in(0.12));
    EndpointSettings {
        vad: spec.levels(6.0, 40.0, 6.0),
        // Samples that move by 1.
        floor: (2.0 * libm::log(spec.step_samples() as f64)).to_fixed(),
        delay: spec.frames_in(0.064),
        trailing_timeout: trailing,
        silence_timeout: spec.frames_in(0.3),
        pause_timeout: spec.frames_in(0.8),
        max_duration: spec.frames_in(6.0),
    }
}

pub(super) fn adaptation(spec: &FeatureSpec) -> AdaptationSettings {
    AdaptationSettings {
        buffer_frames: spec.frames_in(2.5),
        margin: spec.frames_in(0.15),
        rate_scale: 3.0.to_fixed(),
        prior_frames: spec.frames_in(12.0),
        memory_frames: spec.frames_in(120.0),
    }
}

pub(super) fn adaptation_gains(model: &AcousticModel) -> Vec<U0F16> {
    let dims = model.states[0].gaussians[0].mean.len();
    let mut precisions = vec![0.0; dims];
    for gaussian in model.states.iter().flat_map(|state| &state.gaussians) {
        let share = f64::from(gaussian.weight) / model.states.len() as f64;
        match &gaussian.covariance {
            Covariance::Diagonal(variances) => {
                for (sum, &variance) in precisions.iter_mut().zip(variances) {
                    *sum += share / f64::from(variance);
                }
            }
            // Σ⁻¹ = 2·LᵀL
            Covariance::Full(matrix) => {
                for row in super::quantise::whitening_factor(matrix, dims).unwrap_or_default() {
                    for (sum, factor) in precisions.iter_mut().zip(row) {
                        *sum += share * 2.0 * factor * factor;
                    }
                }
            }
        }
    }
    let gain = |precision: f64| (1.0 / precision.max(1.0)).saturating_to_fixed();
    precisions.into_iter().map(gain).collect()
}
