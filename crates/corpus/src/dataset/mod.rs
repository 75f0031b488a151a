//! Speech with its transcripts, from files or from memory.

mod layouts;
mod location;
mod reader;
#[cfg(test)]
mod tests;
mod validation;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::audio::{AudioError, STANDARD_INPUT};

pub use layouts::{SkipReason, SkippedRecording};
pub use location::{Audio, Span};
pub use reader::ClipReader;
pub use validation::{
    DamagedClip, MAX_TRAINING_SECONDS, Validation, screen_for_training, validate,
};

/// Why a corpus cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum CorpusError {
    #[error(transparent)]
    File(#[from] files::FileError),
    #[error(transparent)]
    Audio(#[from] AudioError),
    #[error(
        "{}: not a Kaldi data directory (wav.scp and text), LibriSpeech, AISHELL, THCHS-30, \
         recordings with a transcript beside each, or a directory for each word",
        .0.display()
    )]
    NotACorpus(PathBuf),
    #[error(
        "{}: it holds recordings, such as {}, but no transcripts in a known layout, and its \
         directories are not words; add `wav.scp` and `text`, or name a directory inside it",
        directory.display(), example.display()
    )]
    NoTranscripts { directory: PathBuf, example: PathBuf },
    #[error("{}: this is Common Voice; name one of its tables, such as train.tsv", .0.display())]
    WhichTable(PathBuf),
    #[error("{}: the recordings are still in archives such as this one; unpack them", .0.display())]
    Archived(PathBuf),
    #[error("the command `{command}` failed: {reason}")]
    Command { command: String, reason: String },
    #[error("{}: the corpus has no utterances", .0.display())]
    Empty(PathBuf),
    #[error("segment `{id}` {bound} at {seconds} s, but its recording lasts only {length:.2} s")]
    PastTheEnd { id: String, bound: &'static str, seconds: f64, length: f64 },
    #[error(
        "utterance `{id}` is longer than {MAX_TRAINING_SECONDS} s, the limit for training; split \
         its recording with a `segments` file"
    )]
    TooLong { id: String },
    #[error(
        "{corpus}: {damaged_count} of {utterance_count} utterances cannot be read, which is too \
         many to leave out; the first is {first}"
    )]
    TooManyDamaged {
        corpus: String,
        damaged_count: usize,
        utterance_count: usize,
        first: DamagedClip,
    },
}

/// What opening a corpus insists on, and allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opening {
    /// If not, transcripts may be missing, and a recording will do for a corpus.
    pub needs_text: bool,
    /// If not, the audio that its tables name need not exist.
    pub needs_audio: bool,
    /// Whether commands in `wav.scp` may be run.
    pub allow_commands: bool,
}

impl Opening {
    /// For callers that read only the transcripts.
    pub const TEXT_ONLY: Self =
        Self { needs_text: true, needs_audio: false, allow_commands: false };
}

impl Default for Opening {
    fn default() -> Self {
        Self { needs_audio: true, ..Self::TEXT_ONLY }
    }
}

/// One clip of speech.
#[derive(Clone, Debug, PartialEq)]
pub struct Utterance {
    /// Distinct within a corpus.
    pub id: String,
    /// The running mean carries over between the utterances of one speaker.
    pub speaker: String,
    /// The speaker's accent, if the corpus labels it.
    pub accent: Option<String>,
    /// What is said.
    pub text: String,
    /// How it sounds.
    pub audio: Audio,
}

impl Utterance {
    /// Its sound, mono at `rate_hz`. For many utterances use a [`ClipReader`].
    pub fn samples(&self, rate_hz: u32) -> Result<Vec<i16>, CorpusError> {
        ClipReader::new(rate_hz).read(self)
    }
}

/// The runs of `utterances` that are by one speaker.
pub fn speakers(utterances: &[Utterance]) -> impl Iterator<Item = &[Utterance]> {
    utterances.chunk_by(|a, b| a.speaker == b.speaker)
}

/// A set of utterances.
#[derive(Clone, Debug, PartialEq)]
pub struct Corpus {
    /// For reports.
    pub name: String,
    /// Grouped by speaker.
    pub utterances: Vec<Utterance>,
    /// Whether the speech is synthesized, which reports must say.
    pub synthetic: bool,
}

impl Corpus {
    /// A directory with a file of this name holds synthetic speech.
    pub const SYNTHETIC_MARK: &str = "synthetic";

    /// The files of a Kaldi data directory that are read.
    pub const TABLES: [&str; 5] = ["wav.scp", "text", "segments", "utt2spk", "spk2accent"];

    /// Reads the transcripts of a corpus in any supported layout; the audio stays on disk.
    pub fn open(path: &Path) -> Result<Self, CorpusError> {
        Self::open_as(path, Opening::default())
    }

    /// Whether `directory` is a Kaldi data directory.
    pub fn is_kaldi(directory: &Path) -> bool {
        directory.join("wav.scp").exists()
    }

    /// Whether `path` is named as a table of Common Voice is.
    pub fn is_table(path: &Path) -> bool {
        layouts::has_extension(path, &["tsv"])
    }

    /// Whether `path` would be opened as a corpus, rather than as one recording.
    pub fn is_corpus(path: &Path) -> bool {
        path.is_dir() || Self::is_table(path)
    }

    /// [`Self::open`], with other rules.
    pub fn open_as(path: &Path, opening: Opening) -> Result<Self, CorpusError> {
        Ok(Self::open_with_skipped(path, opening)?.0)
    }

    /// [`Self::open_as`], and the recordings under `path` that belong to no utterance.
    pub fn open_with_skipped(
        path: &Path,
        opening: Opening,
    ) -> Result<(Self, Vec<SkippedRecording>), CorpusError> {
        let exists = path.exists() || path == Path::new(STANDARD_INPUT);
        let layouts::Contents { mut utterances, skipped } = match path {
            _ if Self::is_kaldi(path) => layouts::kaldi::read(path, opening)?,
            _ if Self::is_table(path) => layouts::common_voice::read(path, opening)?,
            _ if path.is_dir() => layouts::read_directory(path, opening)?,
            _ if exists && !opening.needs_text => layouts::read_recording(path),
            _ => return Err(CorpusError::NotACorpus(path.into())),
        };
        if utterances.is_empty() {
            return Err(CorpusError::Empty(path.into()));
        }
        let recordings = utterances.par_iter().filter_map(|utterance| utterance.audio.path());
        (recordings.chain(skipped.par_iter().map(|recording| recording.path.as_path())))
            .try_for_each(files::register_input)?;
        utterances.sort_by(|a, b| (&a.speaker, &a.id).cmp(&(&b.speaker, &b.id)));
        let absolute_path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let name = absolute_path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into();
        let synthetic = path.join(Self::SYNTHETIC_MARK).is_file();
        Ok((Self { name, utterances, synthetic }, skipped))
    }

    /// Whether any utterance has a transcript.
    pub fn has_text(&self) -> bool {
        self.utterances.iter().any(|utterance| !utterance.text.is_empty())
    }

    /// The sound of every utterance, in order, mono at `rate_hz`.
    pub fn clips(&self, rate_hz: u32) -> Result<Vec<Vec<i16>>, CorpusError> {
        let read = |reader: &mut ClipReader, utterance| reader.read(utterance);
        let clips: Vec<_> =
            self.utterances.par_iter().map_init(|| ClipReader::new(rate_hz), read).collect();
        clips.into_iter().collect()
    }

    /// The same, in one list for each speaker.
    pub fn clips_by_speaker(&self, rate_hz: u32) -> Result<Vec<Vec<Vec<i16>>>, CorpusError> {
        let mut clips = self.clips(rate_hz)?.into_iter();
        Ok(speakers(&self.utterances).map(|own| clips.by_ref().take(own.len()).collect()).collect())
    }

    /// A hash of its transcripts, speakers and sound, which stays the same when the corpus is moved.
    pub fn fingerprint(&self) -> Result<blake3::Hash, CorpusError> {
        let same_recording = |a: &Utterance, b: &Utterance| a.audio.shares_recording(&b.audio);
        let recordings: Vec<_> =
            self.utterances.par_chunk_by(same_recording).map(hash_recording).collect();
        let mut hasher = blake3::Hasher::new();
        for recording in recordings {
            hasher.update(recording?.as_bytes());
        }
        Ok(hasher.finalize())
    }
}

/// Hashes utterances that share one recording.
fn hash_recording(utterances: &[Utterance]) -> Result<blake3::Hash, CorpusError> {
    let mut hasher = blake3::Hasher::new();
    utterances[0].audio.hash_recording(&mut hasher)?;
    for Utterance { id, speaker, accent, text, audio } in utterances {
        hasher.update(format!("{:?}", (id, speaker, accent, text, audio.span())).as_bytes());
    }
    Ok(hasher.finalize())
}
