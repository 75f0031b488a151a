//! Checking the audio of a whole corpus before it is used.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Corpus, CorpusError, Utterance};
use crate::audio::{AudioError, DecodeError, Measurement};

/// The longest utterance that is trained on. Where the beam does not prune, the memory and time of
/// a forced alignment grow with the square of the length.
pub const MAX_TRAINING_SECONDS: f64 = 300.0;

/// Segment times are usually rounded to this many seconds.
const SEGMENT_PRECISION_SECONDS: f64 = 0.01;

/// An utterance whose audio is empty, damaged or in an unsupported format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DamagedClip {
    /// The utterance's id.
    pub id: String,
    /// The error that reading it gives.
    pub reason: String,
}

impl fmt::Display for DamagedClip {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{}`: {}", self.id, self.reason)
    }
}

/// The result of reading every recording of a corpus.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Validation {
    /// The duration of each utterance in seconds, or `None` if it is damaged.
    pub durations: Vec<Option<f64>>,
    /// In the order of the corpus.
    pub damaged: Vec<DamagedClip>,
    /// The ids of segments that end slightly past their recording, and are cut there.
    pub shortened: Vec<String>,
}

/// Measures every utterance, reading each recording once.
///
/// # Errors
/// If a file cannot be opened, or over 5 utterances and 5% of them are damaged, or half are.
pub fn validate(corpus: &Corpus) -> Result<Validation, CorpusError> {
    validate_within(corpus, f64::INFINITY)
}

/// Removes the few damaged utterances that [`validate`] allows, and returns them.
///
/// # Errors
/// Also if an utterance is longer than [`MAX_TRAINING_SECONDS`].
pub fn screen_for_training(corpora: &mut [Corpus]) -> Result<Vec<DamagedClip>, CorpusError> {
    let mut all_damaged = Vec::new();
    for corpus in corpora {
        let Validation { durations, damaged, .. } = validate_within(corpus, MAX_TRAINING_SECONDS)?;
        let mut durations = durations.into_iter();
        corpus.utterances.retain(|_| durations.next().flatten().is_some());
        all_damaged.extend(damaged);
    }
    Ok(all_damaged)
}

fn validate_within(corpus: &Corpus, max_seconds: f64) -> Result<Validation, CorpusError> {
    let utterances = &corpus.utterances;
    let check_length = |utterance: &Utterance, seconds: f64| match seconds > max_seconds {
        true => Err(CorpusError::TooLong { id: utterance.id.clone() }),
        false => Ok(()),
    };
    // The first utterance of each recording, and the index into those of each utterance's.
    let (mut recordings, mut recording_indices) = (Vec::new(), Vec::new());
    let mut indices_by_key = HashMap::new();
    for utterance in utterances {
        let mut index = recordings.len();
        if let Some(span) = utterance.audio.span() {
            if span.end.is_finite() {
                check_length(utterance, span.end - span.start)?;
            }
            index = *indices_by_key.entry(utterance.audio.get_key()).or_insert(index);
        }
        if index == recordings.len() {
            recordings.push(utterance);
        }
        recording_indices.push(index);
    }
    let measurements = measure_recordings(&recordings, max_seconds)?;

    let mut validation = Validation::default();
    for (utterance, index) in utterances.iter().zip(recording_indices) {
        let duration = match &measurements[index] {
            Ok(recording) => get_duration(utterance, recording).map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        validation.durations.push(duration.as_ref().ok().copied());
        match duration {
            Ok(seconds) => {
                check_length(utterance, seconds)?;
                let missing_seconds = utterance.audio.span().map(|s| s.end - s.start - seconds);
                if missing_seconds.is_some_and(|s| s.is_finite() && s > SEGMENT_PRECISION_SECONDS) {
                    validation.shortened.push(utterance.id.clone());
                }
            }
            Err(reason) => {
                validation.damaged.push(DamagedClip { id: utterance.id.clone(), reason })
            }
        }
    }
    let (damaged_count, utterance_count) = (validation.damaged.len(), utterances.len());
    match validation.damaged.first() {
        Some(first) if !is_minor_loss(damaged_count, utterance_count) => {
            let (corpus, first) = (corpus.name.clone(), first.clone());
            Err(CorpusError::TooManyDamaged { corpus, damaged_count, utterance_count, first })
        }
        _ => Ok(validation),
    }
}

/// A greater loss is systematic, such as an incomplete download, and would change the model.
fn is_minor_loss(damaged_count: usize, utterance_count: usize) -> bool {
    damaged_count <= (utterance_count / 20).max(5) && 2 * damaged_count < utterance_count
}

/// The outer error is the first that is not damage to a clip; it cancels the later recordings.
fn measure_recordings(
    recordings: &[&Utterance],
    max_seconds: f64,
) -> Result<Vec<Result<Measurement, CorpusError>>, CorpusError> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let measure = |(index, utterance): (usize, &&Utterance)| {
        if index > first_failure.load(Ordering::Relaxed) {
            return None;
        }
        let limit = if utterance.audio.span().is_some() { f64::INFINITY } else { max_seconds };
        let error = match utterance.audio.measure_recording(limit) {
            Err(CorpusError::Audio(AudioError::Invalid {
                cause: DecodeError::TooLong { .. },
                ..
            })) => CorpusError::TooLong { id: utterance.id.clone() },
            Err(error @ CorpusError::Audio(AudioError::File(_))) => error,
            result => return Some(Ok(result)),
        };
        first_failure.fetch_min(index, Ordering::Relaxed);
        Some(Err(error))
    };
    let results: Vec<_> = recordings.par_iter().enumerate().filter_map(measure).collect();
    results.into_iter().collect()
}

fn get_duration(utterance: &Utterance, recording: &Measurement) -> Result<f64, CorpusError> {
    let Some(span) = utterance.audio.span() else { return Ok(recording.seconds) };
    let channel_count = recording.channel_count;
    if let Some(channel) = span.channel.filter(|&channel| channel >= channel_count) {
        let path = utterance.audio.path().unwrap_or(span.recording_id.as_ref()).into();
        let cause = DecodeError::MissingChannel { channel, channel_count };
        return Err(AudioError::Invalid { path, cause }.into());
    }
    span.check_bounds(&utterance.id, recording.seconds)?;
    Ok(span.end.min(recording.seconds) - span.start)
}
