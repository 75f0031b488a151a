//! Recordings as mono 16-bit samples at a model's sample rate.
//!
//! Audio is streamed in blocks: a [`Source`] is decoded by `wav` or `compressed`, and `convert`
//! downmixes and resamples it. Memory use does not grow with the length of a recording.

mod compressed;
mod convert;
mod downmix;
mod error;
mod opus;
mod resample;
mod sink;
mod source;
#[cfg(test)]
mod tests;
mod wav;

use std::path::Path;

pub use error::{AudioError, DecodeError};
pub use resample::resample;
pub use sink::Measurement;
pub use source::{STANDARD_INPUT, Source};

/// Sample rates, in hertz, that a file may have.
pub const RATES: std::ops::RangeInclusive<u32> = 1_000..=384_000;

/// A file's audio as mono samples at `rate_hz`, which must be within [`RATES`].
pub fn read(path: impl AsRef<Path>, rate_hz: u32) -> Result<Vec<i16>, AudioError> {
    Source::open(path)?.read(rate_hz, None)
}

/// Passes the samples that [`read`] returns to `consume`, one block at a time.
pub fn stream(
    path: impl AsRef<Path>,
    rate_hz: u32,
    consume: impl FnMut(&[i16]),
) -> Result<(), AudioError> {
    Source::open(path)?.stream(rate_hz, None, consume)
}

/// Writes a mono 16-bit WAV file, atomically.
pub fn write_wav(path: impl AsRef<Path>, samples: &[i16], rate: u32) -> Result<(), AudioError> {
    Ok(files::write_atomic_unsynced(path, wav::encode(samples, rate))?)
}
