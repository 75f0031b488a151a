//! Where an utterance's audio is stored.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::CorpusError;
use crate::audio::{self, Measurement, Source};

/// A segment may end this far past its recording, as with Kaldi's `extract-segments`.
const MAX_OVERSHOOT_SECONDS: f64 = 0.5;

/// A segment of a recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// The recording's key in `wav.scp`.
    pub recording_id: String,
    /// In seconds; at least 0.
    pub start: f64,
    /// In seconds, after `start`; infinite for the end of the recording.
    pub end: f64,
    /// Counted from 0; without one, all channels are mixed.
    pub channel: Option<usize>,
}

impl Span {
    /// Checks that the segment of utterance `id` lies within a recording of `length` seconds.
    pub(super) fn check_bounds(&self, id: &str, length: f64) -> Result<(), CorpusError> {
        let (bound, seconds) = match self.end - length {
            _ if self.start >= length => ("starts", self.start),
            overshoot if overshoot.is_finite() && overshoot > MAX_OVERSHOOT_SECONDS => {
                ("ends", self.end)
            }
            _ => return Ok(()),
        };
        Err(CorpusError::PastTheEnd { id: id.into(), bound, seconds, length })
    }
}

/// Where an utterance's audio is.
#[derive(Clone, Debug, PartialEq)]
pub enum Audio {
    /// In any format that [`audio::read`] takes.
    File {
        /// The recording.
        path: PathBuf,
        /// The part of it that is this utterance; all of it if there is none.
        span: Option<Span>,
    },
    /// What a shell command writes, in any of those formats.
    Command {
        /// For `sh -c`.
        command: String,
        /// As for a file.
        span: Option<Span>,
    },
    /// Mono samples.
    Memory {
        /// Samples a second.
        rate_hz: u32,
        /// Shared between clones.
        samples: Arc<[i16]>,
    },
}

/// Identifies an encoded recording, which segments may share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum RecordingKey {
    File(PathBuf),
    Command(String),
}

impl Audio {
    /// The part of the recording that a `segments` file selects.
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::File { span, .. } | Self::Command { span, .. } => span.as_ref(),
            Self::Memory { .. } => None,
        }
    }

    /// The recording's file.
    pub fn path(&self) -> Option<&Path> {
        if let Self::File { path, .. } = self { Some(path) } else { None }
    }

    pub(super) fn get_key(&self) -> Option<RecordingKey> {
        match self {
            Self::File { path, .. } => Some(RecordingKey::File(path.clone())),
            Self::Command { command, .. } => Some(RecordingKey::Command(command.clone())),
            Self::Memory { .. } => None,
        }
    }

    pub(super) fn shares_recording(&self, other: &Self) -> bool {
        self.get_key().is_some_and(|key| Some(key) == other.get_key())
    }

    /// Passes the whole recording to `consume`, on the span's channel if it names one.
    pub(super) fn stream_recording(
        &self,
        rate_hz: u32,
        mut consume: impl FnMut(&[i16]),
    ) -> Result<(), CorpusError> {
        let channel = self.span().and_then(|span| span.channel);
        match self.open()? {
            Content::Encoded(source) => source.stream(rate_hz, channel, consume)?,
            Content::Samples(own_hz, samples) if own_hz == rate_hz => consume(samples),
            Content::Samples(own_hz, samples) => {
                consume(&audio::resample(samples, own_hz, rate_hz))
            }
        }
        Ok(())
    }

    /// See [`Source::measure`].
    pub(super) fn measure_recording(&self, max_seconds: f64) -> Result<Measurement, CorpusError> {
        Ok(match self.open()? {
            Content::Encoded(source) => source.measure(max_seconds)?,
            Content::Samples(sample_rate, samples) => {
                let seconds = samples.len() as f64 / f64::from(sample_rate);
                Measurement { seconds, sample_rate, channel_count: 1 }
            }
        })
    }

    pub(super) fn hash_recording(&self, hasher: &mut blake3::Hasher) -> Result<(), CorpusError> {
        match self.open()? {
            Content::Encoded(source) => source.hash_bytes(hasher)?,
            Content::Samples(rate_hz, samples) => {
                hasher.update(&rate_hz.to_le_bytes()).update(bytemuck::cast_slice(samples));
            }
        }
        Ok(())
    }

    fn open(&self) -> Result<Content<'_>, CorpusError> {
        Ok(match self {
            Self::File { path, .. } => Content::Encoded(Source::open(path)?),
            Self::Command { command, .. } => {
                Content::Encoded(run_command(command).map_err(|error| CorpusError::Command {
                    command: command.clone(),
                    reason: error.to_string(),
                })?)
            }
            Self::Memory { rate_hz, samples } => Content::Samples(*rate_hz, samples),
        })
    }
}

enum Content<'a> {
    Encoded(Source),
    /// With their rate in hertz.
    Samples(u32, &'a [i16]),
}

/// The output goes to a temporary file, so that its size is not bounded by memory.
fn run_command(command: &str) -> io::Result<Source> {
    let file = tempfile::tempfile()?;
    let output = Command::new("sh")
        .args(["-c", command])
        .stdin(Stdio::null())
        .stdout(file.try_clone()?)
        .output()?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("{} {}", output.status, message.trim())));
    }
    Source::from_pipe_copy(Path::new(command), file)
}
