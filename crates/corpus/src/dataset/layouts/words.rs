//! A directory for each word: `WORD/SPEAKER_ANYTHING.wav`, as in Speech Commands.

use std::path::Path;

use super::{Contents, Listing, SkipReason, create_utterance, get_stem, is_metadata};
use crate::dataset::{CorpusError, Utterance};

const BACKGROUND_NOISE_DIRECTORY: &str = "_background_noise_";

/// If every directory has one of these names, they are parts of some other layout.
const STRUCTURAL_NAMES: &[&str] = &[
    "wav",
    "wavs",
    "flac",
    "mp3",
    "audio",
    "audios",
    "recordings",
    "data",
    "train",
    "training",
    "dev",
    "val",
    "valid",
    "validation",
    "test",
    "testing",
    "eval",
];

pub(super) fn read(directory: &Path, listing: &Listing) -> Result<Contents, CorpusError> {
    let (mut contents, mut has_word_directory) = (Contents::default(), false);
    for path in &listing.recordings {
        let mut components = path.strip_prefix(directory).unwrap_or(path).iter();
        let name = components.next().unwrap_or_default().to_string_lossy();
        let depth = components.count();
        if depth == 0 {
            contents.skip(path, SkipReason::NoTranscript);
        } else if name == BACKGROUND_NOISE_DIRECTORY {
            contents.skip(path, SkipReason::BackgroundNoise);
        } else {
            let is_structural = STRUCTURAL_NAMES.iter().any(|one| name.eq_ignore_ascii_case(one));
            has_word_directory |= depth == 1 && !is_structural;
            let (stem, text) = (get_stem(path), get_transcript(&name));
            contents.utterances.push(Utterance {
                id: format!("{stem}-{}", name.replace(char::is_whitespace, "_")),
                speaker: stem.split('_').next().unwrap_or(&stem).into(),
                ..create_utterance(path, &text)
            });
        }
    }
    if !has_word_directory {
        let directory = directory.into();
        return Err(match listing.recordings.first() {
            Some(example) => CorpusError::NoTranscripts { directory, example: example.clone() },
            None => CorpusError::NotACorpus(directory),
        });
    }
    for path in listing.other_files.iter().filter(|path| !is_metadata(path)) {
        contents.skip(path, SkipReason::UnknownExtension);
    }
    Ok(contents)
}

/// `_` is a space. A name that starts with one is a class of rejections, and becomes a tag.
fn get_transcript(directory_name: &str) -> String {
    match directory_name.trim_matches('_') {
        _ if !directory_name.starts_with('_') => directory_name.replace('_', " "),
        "unknown" => "<unk>".into(),
        "silence" => "<sil>".into(),
        class => format!("<{class}>"),
    }
}
