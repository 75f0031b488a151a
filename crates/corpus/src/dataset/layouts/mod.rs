//! The layouts in which corpora are distributed.

mod aishell;
pub mod common_voice;
pub mod kaldi;
mod librispeech;
mod sidecar;
mod words;

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use files::FileError;
use walkdir::{DirEntry, WalkDir};

use super::{Audio, CorpusError, Opening, Utterance};

/// Includes formats that are not decoded, so that reading one gives the command that converts it.
const AUDIO_EXTENSIONS: &[&str] = &[
    "wav", "flac", "mp3", "ogg", "oga", "opus", "m4a", "m4b", "mp4", "aac", "mov", "webm", "weba",
    "mka", "mkv", "aif", "aiff", "aifc", "caf", "wave", "bwf", "rf64", "3gp", "3gpp", "3ga", "amr",
    "awb", "au", "snd", "sph", "nist", "wv1", "wv2", "wma", "wv", "ape", "spx", "gsm", "w64",
    "mp2", "ac3", "raw", "pcm", "silk",
];

/// Files that accompany recordings, and are not reported as skipped.
const METADATA_EXTENSIONS: &[&str] = &[
    "txt", "md", "csv", "tsv", "json", "jsonl", "xml", "yaml", "lab", "trn", "textgrid", "pdf",
    "html", "png", "jpg", "ini", "db", "npy", "py", "sh", "scp", "lm", "info",
];
const METADATA_NAMES: [&str; 4] = ["README", "LICENSE", "COPYING", super::Corpus::SYNTHETIC_MARK];

/// Two more than LibriSpeech needs from the directory above it.
const MAX_DEPTH: usize = 7;

/// A recording under a corpus's directory that belongs to no utterance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkippedRecording {
    /// The file.
    pub path: PathBuf,
    /// Why it is skipped.
    pub reason: SkipReason,
}

/// Why a recording belongs to no utterance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum SkipReason {
    NoTranscript,
    NoSegment,
    BackgroundNoise,
    UnknownExtension,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoTranscript => "recordings skipped, as they have no transcript",
            Self::NoSegment => "recordings skipped, as `segments` does not name them",
            Self::BackgroundNoise => "recordings skipped, as they are background noise",
            Self::UnknownExtension => "files skipped, as their extension is not one of audio",
        })
    }
}

#[derive(Default)]
pub struct Contents {
    pub utterances: Vec<Utterance>,
    pub skipped: Vec<SkippedRecording>,
}

impl Contents {
    fn skip(&mut self, path: &Path, reason: SkipReason) {
        self.skipped.push(SkippedRecording { path: path.into(), reason });
    }

    /// Appends a number to each repeated id, such as that of `a.wav` beside `a.flac`.
    fn deduplicate_ids(&mut self) {
        let mut ids = HashSet::new();
        for utterance in &mut self.utterances {
            let (original, mut number) = (utterance.id.clone(), 1);
            while !ids.insert(utterance.id.clone()) {
                number += 1;
                utterance.id = format!("{original}-{number}");
            }
        }
    }
}

/// The files under a directory that are not hidden, each list sorted by path.
struct Listing {
    recordings: Vec<PathBuf>,
    other_files: Vec<PathBuf>,
}

impl Listing {
    fn read(directory: &Path) -> Result<Self, FileError> {
        let is_visible = |entry: &DirEntry| {
            let name = entry.file_name().as_encoded_bytes();
            entry.depth() == 0 || !(name.starts_with(b".") || name == b"__MACOSX")
        };
        let walk = WalkDir::new(directory).follow_links(true).max_depth(MAX_DEPTH);
        let mut paths = Vec::new();
        for entry in walk.sort_by_file_name().into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => paths.push(entry.into_path()),
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let path = error.path().unwrap_or(directory).to_owned();
                    // A broken link fails when it is read, if it is a recording.
                    if path.is_symlink() && !path.exists() {
                        paths.push(path);
                    } else if !path.ends_with("lost+found") {
                        return Err(FileError::Read { path, cause: error.into() });
                    }
                }
            }
        }
        let (recordings, other_files) =
            paths.into_iter().partition(|path| has_extension(path, AUDIO_EXTENSIONS));
        Ok(Self { recordings, other_files })
    }
}

/// Reads the first layout that matches, from the most specific to a directory for each word.
pub fn read_directory(directory: &Path, opening: Opening) -> Result<Contents, CorpusError> {
    // A `text` shows that this was meant to be a Kaldi data directory.
    if directory.join("text").is_file() {
        return Err(CorpusError::NotACorpus(directory.into()));
    }
    if directory.join("clips").is_dir() {
        return Err(CorpusError::WhichTable(directory.into()));
    }
    let listing = Listing::read(directory)?;
    let mut contents = if let Some(contents) = librispeech::read(&listing, opening)? {
        contents
    } else if let Some(contents) = aishell::read(directory, &listing)? {
        contents
    } else if let Some(contents) = sidecar::read(directory, &listing)? {
        contents
    } else {
        words::read(directory, &listing)?
    };
    contents.deduplicate_ids();
    Ok(contents)
}

/// A corpus of one recording with no transcript.
pub fn read_recording(path: &Path) -> Contents {
    let mut utterance = create_utterance(path, "");
    if path == Path::new(crate::audio::STANDARD_INPUT) {
        (utterance.id, utterance.speaker) = ("stdin".into(), "stdin".into());
    }
    Contents { utterances: vec![utterance], skipped: Vec::new() }
}

/// An utterance that is a whole file, and its own speaker.
fn create_utterance(path: &Path, text: &str) -> Utterance {
    Utterance {
        id: get_stem(path),
        speaker: get_stem(path),
        accent: None,
        text: text.into(),
        audio: Audio::File { path: path.into(), span: None },
    }
}

/// The file's name without its extension, and with `_` for white space.
fn get_stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.split_whitespace().collect::<Vec<_>>().join("_")
}

/// The name of the directory that holds `path`, with `_` for white space.
fn get_parent_name(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let name = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    name.split_whitespace().collect::<Vec<_>>().join("_")
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

fn is_metadata(path: &Path) -> bool {
    has_extension(path, METADATA_EXTENSIONS)
        || METADATA_NAMES.iter().any(|name| path.ends_with(name))
}

/// Splits a line into its key and the trimmed rest.
fn split_key(line: &str) -> (&str, &str) {
    let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (key, value.trim())
}
