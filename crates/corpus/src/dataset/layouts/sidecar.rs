//! A transcript file beside each recording: THCHS-30, LibriTTS and the Montreal Forced Aligner.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use files::FileError;

use super::{
    Contents, Listing, SkipReason, create_utterance, get_parent_name, get_stem, has_extension,
};
use crate::dataset::{CorpusError, Utterance};

/// In order of preference. A TextGrid is refused by name.
const TRANSCRIPT_EXTENSIONS: [&str; 5] = ["wav.trn", "lab", "normalized.txt", "txt", "TextGrid"];

/// `None` unless at least half of the recordings have a transcript.
pub(super) fn read(directory: &Path, listing: &Listing) -> Result<Option<Contents>, CorpusError> {
    let other_files: HashSet<_> = listing.other_files.iter().collect();
    let find_transcript = |recording: &PathBuf| {
        let mut candidates = TRANSCRIPT_EXTENSIONS.iter().map(|one| recording.with_extension(one));
        candidates.find(|path| other_files.contains(path))
    };
    let transcripts: Vec<_> = listing.recordings.iter().map(find_transcript).collect();
    if transcripts.is_empty() || 2 * transcripts.iter().flatten().count() < transcripts.len() {
        return Ok(None);
    }
    let (mut contents, mut thchs_ids) = (Contents::default(), HashSet::new());
    for (path, transcript) in listing.recordings.iter().zip(transcripts) {
        let stem = get_stem(path);
        let prefix = || stem.split('_').next().unwrap_or(&stem).to_owned();
        let (text, speaker) = match transcript {
            None => {
                contents.skip(path, SkipReason::NoTranscript);
                continue;
            }
            Some(transcript) if has_extension(&transcript, &["textgrid"]) => {
                let message = "TextGrid transcripts are not read; save the text as a .lab file, \
                               or write `wav.scp`, `segments` and `text`";
                return Err(FileError::of(transcript, message).into());
            }
            // `data` holds every recording of THCHS-30; `train`, `dev` and `test` link to them.
            Some(transcript) if has_extension(&transcript, &["trn"]) => {
                if !thchs_ids.insert(stem.clone()) {
                    continue;
                }
                (read_thchs_transcript(&transcript)?, prefix())
            }
            Some(transcript) => {
                let text = files::read_text(transcript)?;
                let depth = path.strip_prefix(directory).map_or(0, |path| path.iter().count());
                let speaker = if depth == 2 { get_parent_name(path) } else { prefix() };
                (text.split_whitespace().collect::<Vec<_>>().join(" "), speaker)
            }
        };
        contents.utterances.push(Utterance { speaker, ..create_utterance(path, &text) });
    }
    Ok(Some(contents))
}

/// The file has lines of words, pinyin and phones, or the relative path of one that does.
fn read_thchs_transcript(path: &Path) -> Result<String, FileError> {
    let read_first_line = |path: &Path| -> Result<String, FileError> {
        Ok(files::lines(&files::read_text(path)?).next().map_or("", |(_, line)| line).into())
    };
    match read_first_line(path)? {
        target if target.ends_with(".trn") => read_first_line(&path.with_file_name(target)),
        words => Ok(words),
    }
}
