//! Fixed-point feature extraction.
//!
//! [`Framer`] pre-emphasizes and frames the samples; [`analyze_frames`] computes *static features*
//! (log energy, cepstra, optional [`pitch`]); [`Normalizer`] subtracts their running mean;
//! [`Projection`] maps a [`ContextWindow`] of them to *features* of about unit variance.

mod analysis;
mod framing;
mod lanes;
mod layers;
pub mod logarithm;
mod lpc;
mod normalization;
pub mod pitch;
mod projection;
mod spectrum;

use bytemuck::{Pod, Zeroable};
use fixed::types::{I1F31, I2F14, I4F12, I8F8, U0F32};

pub use analysis::analyze_frames;
pub use framing::{Framer, pre_emphasize};
pub use lanes::{Lanes, Pair};
pub use layers::{Activation, BLOCK, Layer, Layers, MAX_UNITS};
pub use lpc::{PREDICTION_GAIN, WHITE_NOISE_SHIFT};
pub use normalization::{EnergyVad, NormalizationSettings, Normalizer, VadSettings};
pub use projection::{ContextWindow, Projection, Row};

/// A log energy or a cepstral coefficient: ±128. A full-scale frame's log energy is below 36.
pub type StaticFeature = I8F8;
/// A feature in standard deviations of the training speech: ±8, saturating.
pub type Feature = I4F12;
/// A window coefficient, from 0 to 1. Its product with a 17-bit sample fits 32 bits.
pub type WindowWeight = I2F14;
/// An element of the orthonormal DCT matrix: within ±1.
pub type Cosine = I2F14;
/// An FFT bin's weight on the rising edge of a mel filter: from 0 to 1.
pub type Slope = U0F32;

/// The minimum FFT size. Shorter frames are zero-padded.
pub const MIN_FFT: usize = 64;
/// The maximum FFT size and frame length, limited by the spectrum's headroom.
pub const MAX_FFT: usize = 1024;
/// The maximum number of mel filters.
pub const MAX_FILTERS: usize = 40;
/// The maximum number of cepstral coefficients, and the maximum LPC order.
pub const MAX_CEPSTRA: usize = 24;
/// The maximum feature dimension.
pub const MAX_DIMS: usize = 64;
/// The maximum number of context frames on each side.
pub const MAX_RADIUS: usize = 8;

/// The method that computes the cepstral coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum FeatureKind {
    /// The DCT of log mel energies.
    Mfcc = 0,
    /// Linear prediction of the samples.
    Lpcc = 1,
    /// Linear prediction from the cube root of the mel energies.
    Plp = 2,
}

/// The parameters of spectral analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct AnalysisSettings {
    /// The sample rate in hertz.
    pub sample_rate: u32,
    /// The number of FFT bins used for pitch estimation; 0 disables it.
    pub pitch_bins: u32,
    /// The frame length: even, and at most [`MAX_FFT`].
    pub frame_samples: u16,
    /// The frame shift: even, and at most `frame_samples`.
    pub step_samples: u16,
    /// The discriminant of a [`FeatureKind`].
    pub kind: u16,
    /// The number of cepstral coefficients, excluding the log energy.
    pub cepstra: u16,
    /// The LPC order, and the index of the last DCT row; at least `cepstra`.
    pub order: u16,
    /// The FFT bin at the lower edge of the first filter.
    pub first_bin: u16,
    /// The FFT bin at the upper edge of the last filter.
    pub end_bin: u16,
    /// The log energy of digital silence.
    pub energy_floor: StaticFeature,
}

impl AnalysisSettings {
    /// Decodes the `kind` field. An unknown value decodes as MFCC.
    pub fn kind(&self) -> FeatureKind {
        [FeatureKind::Lpcc, FeatureKind::Plp]
            .into_iter()
            .find(|&kind| kind as u16 == self.kind)
            .unwrap_or(FeatureKind::Mfcc)
    }

    /// The number of static features per frame.
    pub fn count_static_features(&self) -> usize {
        usize::from(self.cepstra)
            + 1
            + if self.pitch_bins > 0 { pitch::PITCH_FEATURE_COUNT } else { 0 }
    }

    /// The FFT size in samples.
    pub fn compute_fft_size(&self) -> usize {
        usize::from(self.frame_samples).next_power_of_two().max(MIN_FFT)
    }
}

/// An FFT twiddle factor.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Twiddle {
    /// The real part.
    pub cos: I1F31,
    /// The imaginary part.
    pub sin: I1F31,
}

/// A triangular mel filter. Its falling edge covers the bins of the next filter's rising edge.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Filter {
    /// The first FFT bin of the falling edge.
    pub peak_bin: u16,
    /// The minimum log energy.
    pub floor: StaticFeature,
    /// Added to the log energy, for PLP's equal-loudness curve.
    pub gain: StaticFeature,
}

/// The tables of [`analyze_frames`], for an FFT of N samples. LPCC uses only the window.
#[derive(Clone, Copy, Debug)]
pub struct AnalysisTables<'a> {
    /// The analysis parameters.
    pub settings: &'a AnalysisSettings,
    /// N/2 pairs of window coefficients, 0 beyond the frame length.
    pub window: &'a [[WindowWeight; 2]],
    /// The bit-reversed index of each block of the first FFT stage.
    pub order: &'a [u16],
    /// The twiddle factors at angles 2πk/N, for k < 3N/4.
    pub twiddles: &'a [Twiddle],
    /// The mel filters, in ascending order of frequency.
    pub filters: &'a [Filter],
    /// The rising-edge weight of each of the N/2 bins.
    pub slopes: &'a [Slope],
    /// Rows 0 to `order` of the DCT matrix, each with one element per filter.
    pub cosines: &'a [Cosine],
    /// The comb filters for pitch estimation.
    pub combs: pitch::CombFilterBank<'a>,
}

impl AnalysisTables<'_> {
    /// The radix of the first stage of a complex FFT of `points`.
    pub fn select_first_radix(points: usize) -> usize {
        if points & 0x5555 == 0 { 2 } else { 4 }
    }
}

/// `sum / 2^shift`, rounded to nearest and saturated to `i16`.
#[inline(always)]
fn round_to_i16(sum: i32, shift: u32) -> i16 {
    saturate_to_i16((sum >> (shift - 1)).saturating_add(1) >> 1)
}

/// Clamps `value` to the range of `i16`.
#[inline(always)]
pub(crate) fn saturate_to_i16(value: i32) -> i16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
