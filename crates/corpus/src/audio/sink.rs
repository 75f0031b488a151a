//! The interface between decoders and the consumers of their samples.

use super::{DecodeError, RATES};

/// The sample rate and channel count of a block. Concatenated files may change either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spec {
    pub rate_hz: u32,
    pub channel_count: usize,
}

impl Spec {
    pub fn new(rate_hz: u32, channel_count: usize) -> Result<Self, DecodeError> {
        match channel_count {
            _ if !RATES.contains(&rate_hz) => Err(DecodeError::SampleRate(rate_hz)),
            0 => Err(DecodeError::Malformed("no channels")),
            _ => Ok(Self { rate_hz, channel_count }),
        }
    }

    pub fn to_seconds(self, frame_count: u64) -> f64 {
        frame_count as f64 / f64::from(self.rate_hz)
    }
}

/// Receives a recording's samples in order.
pub(super) trait Sink {
    /// Whole frames of interleaved samples, with a full scale of ±1.
    fn write_interleaved(&mut self, spec: Spec, samples: &[f32]) -> Result<(), DecodeError>;

    /// The fast path for mono 16-bit PCM.
    fn write_mono(&mut self, spec: Spec, samples: &[i16]) -> Result<(), DecodeError>;

    /// Offers a count of valid frames in place of their samples, and returns whether it suffices.
    fn skip_frames(&mut self, _spec: Spec, _frame_count: u64) -> Result<bool, DecodeError> {
        Ok(false)
    }
}

/// The length and format of a recording.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Measurement {
    /// The decoded duration.
    pub seconds: f64,
    /// In hertz; that of the last part of a concatenated file.
    pub sample_rate: u32,
    /// That of the last part of a concatenated file.
    pub channel_count: usize,
}

/// Counts frames, and fails once they exceed `max_seconds`.
pub(super) struct FrameCounter {
    max_seconds: f64,
    /// The duration before the last change of `spec`.
    earlier_seconds: f64,
    spec: Option<Spec>,
    frame_count: u64,
}

impl FrameCounter {
    pub fn new(max_seconds: f64) -> Self {
        Self { max_seconds, earlier_seconds: 0.0, spec: None, frame_count: 0 }
    }

    pub fn get_seconds(&self) -> f64 {
        self.earlier_seconds + self.spec.map_or(0.0, |spec| spec.to_seconds(self.frame_count))
    }

    pub fn add_frames(&mut self, spec: Spec, frame_count: u64) -> Result<(), DecodeError> {
        if self.spec != Some(spec) {
            self.earlier_seconds = self.get_seconds();
            (self.spec, self.frame_count) = (Some(spec), 0);
        }
        self.frame_count += frame_count;
        match self.get_seconds() > self.max_seconds {
            true => Err(DecodeError::TooLong { max_seconds: self.max_seconds }),
            false => Ok(()),
        }
    }

    pub fn finish(self) -> Result<Measurement, DecodeError> {
        let seconds = self.get_seconds();
        let spec = self.spec.filter(|_| seconds > 0.0).ok_or(DecodeError::Empty)?;
        Ok(Measurement { seconds, sample_rate: spec.rate_hz, channel_count: spec.channel_count })
    }
}

impl Sink for FrameCounter {
    fn write_interleaved(&mut self, spec: Spec, samples: &[f32]) -> Result<(), DecodeError> {
        self.add_frames(spec, (samples.len() / spec.channel_count) as u64)
    }

    fn write_mono(&mut self, spec: Spec, samples: &[i16]) -> Result<(), DecodeError> {
        self.add_frames(spec, samples.len() as u64)
    }

    fn skip_frames(&mut self, spec: Spec, frame_count: u64) -> Result<bool, DecodeError> {
        self.add_frames(spec, frame_count).map(|()| true)
    }
}
