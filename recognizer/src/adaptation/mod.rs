//! Unsupervised speaker adaptation from accepted words.
//!
//! Recent features are buffered in 8 bits. An accepted word is force-aligned with them, and each
//! speech frame then updates a feature transform (CMLLR, by stochastic gradient). Both steps are
//! spread over the following frames, which bounds the cycles per frame.

pub(crate) mod alignment;
pub(crate) mod transform;

use bytemuck::{Pod, Zeroable};
use fixed::types::{U0F16, U8F8};

/// The maximum [`AdaptationSettings::buffer_frames`].
pub const MAX_BUFFER_FRAMES: u16 = 4096;

/// The buffer size and the learning-rate schedule. Durations are in frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct AdaptationSettings {
    /// The capacity of the feature buffer. Longer words are skipped.
    pub buffer_frames: u16,
    /// The frames before and after a word that are aligned with it.
    pub margin: u16,
    /// After n frames the learning rate is `rate_scale / (prior_frames + n)`.
    pub rate_scale: U8F8,
    /// The weight of the initial identity transform; at least 1.
    pub prior_frames: u16,
    /// Caps `prior_frames + n`, so that the transform tracks changes; at least `prior_frames`.
    pub memory_frames: u16,
}

/// The adaptation sections of an image.
#[derive(Clone, Copy, Debug)]
pub struct Adaptation<'a> {
    /// The buffer size and the learning-rate schedule.
    pub settings: &'a AdaptationSettings,
    /// Per dimension, the inverse of the model's mean precision: the scale of a Newton step.
    pub gains: &'a [U0F16],
}
