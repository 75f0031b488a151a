//! Kaldi data directories: `wav.scp` and `text`, and optionally `segments`, `utt2spk`, `spk2accent`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Contents, SkipReason, SkippedRecording, split_key};
use crate::dataset::{Audio, CorpusError, Opening, Span, Utterance};

/// A file of lines that each hold a key and then a value.
struct Table {
    path: PathBuf,
    /// The line number and value of each key.
    rows: BTreeMap<String, (usize, String)>,
}

impl Table {
    fn read(path: PathBuf) -> Result<Self, CorpusError> {
        let text = files::read_text(&path)?;
        let mut table = Self { path, rows: BTreeMap::new() };
        for (line, row) in files::lines(&text) {
            let (key, value) = split_key(row);
            if let Some((first, _)) = table.rows.insert(key.into(), (line, value.into())) {
                return Err(table.error(line, format!("`{key}` is already on line {first}")));
            }
        }
        Ok(table)
    }

    fn read_if_present(path: PathBuf) -> Result<Option<Self>, CorpusError> {
        path.exists().then(|| Self::read(path)).transpose()
    }

    fn error(&self, line: usize, reason: String) -> CorpusError {
        files::FileError::at(&self.path, line, reason).into()
    }

    /// The row for `key`, which `line` of `referrer` refers to.
    fn row(&self, key: &str, referrer: &Self, line: usize) -> Result<(usize, &str), CorpusError> {
        match self.rows.get(key) {
            Some((line, value)) => Ok((*line, value)),
            None => Err(referrer.error(line, format!("`{key}` is not in {}", self.path.display()))),
        }
    }
}

/// The utterances of `directory`.
pub fn read(directory: &Path, opening: Opening) -> Result<Contents, CorpusError> {
    let recordings = Table::read(directory.join("wav.scp"))?;
    let has_text = opening.needs_text || directory.join("text").exists();
    let texts = has_text.then(|| Table::read(directory.join("text"))).transpose()?;
    let segments = Table::read_if_present(directory.join("segments"))?;
    let speakers = Table::read_if_present(directory.join("utt2spk"))?;
    let accents = Table::read_if_present(directory.join("spk2accent"))?;

    let clips = segments.as_ref().unwrap_or(&recordings);
    if let Some(texts) = &texts {
        for (id, (line, _)) in &texts.rows {
            clips.row(id, texts, *line)?;
        }
    }
    let mut utterances = Vec::with_capacity(clips.rows.len());
    for (id, (line, value)) in &clips.rows {
        let span = segments.as_ref().map(|_| parse_segment(value)).transpose();
        let span = span.map_err(|error| clips.error(*line, error.to_string()))?;
        let recording = span.as_ref().map_or(id, |span| &span.recording_id);
        let (recording_line, location) = recordings.row(recording, clips, *line)?;
        let speaker = match (&speakers, span.as_ref().and_then(|span| span.channel)) {
            (Some(speakers), _) => match speakers.row(id, clips, *line)? {
                (line, "") => return Err(speakers.error(line, format!("`{id}` has no speaker"))),
                (_, speaker) => speaker.into(),
            },
            (None, Some(channel)) => format!("{recording}-{channel}"),
            (None, None) => recording.clone(),
        };
        let audio = locate_audio(directory, location, span, opening)
            .map_err(|error| recordings.error(recording_line, error.to_string()))?;
        let accent = accents.as_ref().and_then(|accents| accents.rows.get(&speaker));
        utterances.push(Utterance {
            id: id.clone(),
            speaker,
            accent: accent.map(|(_, accent)| accent.clone()),
            text: texts.as_ref().map_or(Ok((0, "")), |texts| texts.row(id, clips, *line))?.1.into(),
            audio,
        });
    }
    let mut skipped = Vec::new();
    if segments.is_some() {
        let spans = utterances.iter().filter_map(|utterance| utterance.audio.span());
        let segmented: BTreeSet<_> = spans.map(|span| &span.recording_id).collect();
        let unused = recordings.rows.iter().filter(|(id, _)| !segmented.contains(id));
        skipped.extend(unused.map(|(_, (_, location))| SkippedRecording {
            path: find_file(directory, location).unwrap_or(location.into()),
            reason: SkipReason::NoSegment,
        }));
    }
    Ok(Contents { utterances, skipped })
}

#[derive(Debug, thiserror::Error)]
enum RowError {
    #[error("expected an utterance, a recording, start and end in seconds, and at most a channel")]
    FieldCount,
    #[error("`{0}` is not a time in seconds")]
    Time(String),
    #[error("`{0}` is not a channel: expected a number from 0, A or B")]
    Channel(String),
    #[error("a segment cannot run from {start} s to {end} s")]
    Order { start: f64, end: f64 },
    #[error(
        "this is a command, which runs only with --allow-commands, and never in a sweep or a study"
    )]
    Command,
    #[error("there is no audio file `{0}`")]
    MissingFile(String),
}

fn parse_segment(value: &str) -> Result<Span, RowError> {
    let (recording_id, start, end, channel) = match value.split_whitespace().collect::<Vec<_>>()[..]
    {
        [recording_id, start, end] => (recording_id, start, end, None),
        [recording_id, start, end, "A" | "a"] => (recording_id, start, end, Some(0)),
        [recording_id, start, end, "B" | "b"] => (recording_id, start, end, Some(1)),
        [recording_id, start, end, channel] => {
            let index = channel.parse().map_err(|_| RowError::Channel(channel.into()))?;
            (recording_id, start, end, Some(index))
        }
        _ => return Err(RowError::FieldCount),
    };
    let parse_seconds = |text: &str| {
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
        number.ok_or_else(|| RowError::Time(text.into()))
    };
    let (start, end) = (parse_seconds(start)?, parse_seconds(end)?);
    // Kaldi writes -1 for the end of the recording.
    let end = if end == -1.0 { f64::INFINITY } else { end };
    if start < 0.0 || end <= start {
        return Err(RowError::Order { start, end });
    }
    Ok(Span { recording_id: recording_id.into(), start, end, channel })
}

/// A relative path starts from the corpus, or else, as in Kaldi, from the working directory.
fn find_file(directory: &Path, location: &str) -> Option<PathBuf> {
    [directory.join(location), location.into()].into_iter().find(|path| path.is_file())
}

fn locate_audio(
    directory: &Path,
    location: &str,
    span: Option<Span>,
    opening: Opening,
) -> Result<Audio, RowError> {
    match location.strip_suffix('|') {
        Some(command) if opening.allow_commands => {
            Ok(Audio::Command { command: command.trim().into(), span })
        }
        Some(_) if opening.needs_audio => Err(RowError::Command),
        _ => match find_file(directory, location) {
            Some(path) => Ok(Audio::File { path, span }),
            None if opening.needs_audio => Err(RowError::MissingFile(location.into())),
            None => Ok(Audio::File { path: directory.join(location), span }),
        },
    }
}
