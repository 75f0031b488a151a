//! Reading the samples of utterances.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::location::RecordingKey;
use super::{CorpusError, Span, Utterance};

/// Longer segments are streamed, because a cached recording would hold their samples twice.
const MAX_CACHED_SEGMENT_SECONDS: f64 = 600.0;

/// The recordings that any reader holds, so that parallel readers decode and store each once.
static SHARED_RECORDINGS: Mutex<Vec<Weak<SharedRecording>>> = Mutex::new(Vec::new());

struct SharedRecording {
    /// The recording, the channel and the sample rate.
    key: (Option<RecordingKey>, Option<usize>, u32),
    /// Empty until it is decoded.
    samples: Mutex<Vec<i16>>,
}

/// Reads utterances at one sample rate, decoding a recording once for all its segments in a row.
pub struct ClipReader {
    rate_hz: u32,
    recording: Option<Arc<SharedRecording>>,
}

impl ClipReader {
    /// A reader that resamples to `rate_hz`.
    pub fn new(rate_hz: u32) -> Self {
        Self { rate_hz, recording: None }
    }

    /// The mono samples of `utterance`.
    pub fn read(&mut self, utterance: &Utterance) -> Result<Vec<i16>, CorpusError> {
        let Some(span) = utterance.audio.span().filter(|span| is_cached(span)) else {
            let mut samples = Vec::new();
            self.stream(utterance, |block| samples.extend_from_slice(block))?;
            samples.shrink_to_fit();
            return Ok(samples);
        };
        let recording = self.acquire_recording(utterance, span);
        let mut samples = recording.samples.lock().unwrap_or_else(PoisonError::into_inner);
        if samples.is_empty() {
            let mut decoded = Vec::new();
            let append = |block: &[i16]| decoded.extend_from_slice(block);
            utterance.audio.stream_recording(self.rate_hz, append)?;
            *samples = decoded;
        }
        span.check_bounds(&utterance.id, self.to_seconds(samples.len()))?;
        Ok(samples[self.get_range(span, 0..samples.len())].to_vec())
    }

    /// Passes the samples that [`Self::read`] returns to `consume`, one block at a time.
    pub fn stream(
        &mut self,
        utterance: &Utterance,
        mut consume: impl FnMut(&[i16]),
    ) -> Result<(), CorpusError> {
        match utterance.audio.span() {
            None => utterance.audio.stream_recording(self.rate_hz, consume),
            Some(span) if is_cached(span) => self.read(utterance).map(|samples| consume(&samples)),
            Some(span) => {
                self.recording = None;
                let mut offset = 0;
                utterance.audio.stream_recording(self.rate_hz, |block| {
                    consume(&block[self.get_range(span, offset..offset + block.len())]);
                    offset += block.len();
                })?;
                span.check_bounds(&utterance.id, self.to_seconds(offset))
            }
        }
    }

    fn acquire_recording(&mut self, utterance: &Utterance, span: &Span) -> Arc<SharedRecording> {
        let key = (utterance.audio.get_key(), span.channel, self.rate_hz);
        let held = self.recording.take().filter(|recording| recording.key == key);
        let recording = held.unwrap_or_else(|| {
            let mut shared = SHARED_RECORDINGS.lock().unwrap_or_else(PoisonError::into_inner);
            shared.retain(|recording| recording.strong_count() > 0);
            let existing = shared.iter().filter_map(Weak::upgrade).find(|one| one.key == key);
            existing.unwrap_or_else(|| {
                let recording = Arc::new(SharedRecording { key, samples: Mutex::default() });
                shared.push(Arc::downgrade(&recording));
                recording
            })
        });
        self.recording.insert(recording).clone()
    }

    fn to_seconds(&self, sample_count: usize) -> f64 {
        sample_count as f64 / f64::from(self.rate_hz)
    }

    /// The samples of `span` that are in `block`, as indices from the start of `block`.
    fn get_range(&self, span: &Span, block: Range<usize>) -> Range<usize> {
        let to_index = |seconds: f64| {
            let index = (seconds * f64::from(self.rate_hz)).round() as usize;
            index.clamp(block.start, block.end) - block.start
        };
        to_index(span.start)..to_index(span.end)
    }
}

fn is_cached(span: &Span) -> bool {
    span.end - span.start <= MAX_CACHED_SEGMENT_SECONDS
}
