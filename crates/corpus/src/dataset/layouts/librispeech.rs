//! LibriSpeech: `SPEAKER-CHAPTER.trans.txt`, with the recordings beside it.

use std::collections::HashSet;

use files::FileError;

use super::{AUDIO_EXTENSIONS, Contents, Listing, SkipReason, create_utterance, split_key};
use crate::dataset::{CorpusError, Opening, Utterance};

/// `None` if there is no such transcript.
pub(super) fn read(listing: &Listing, opening: Opening) -> Result<Option<Contents>, CorpusError> {
    let recordings: HashSet<_> = listing.recordings.iter().collect();
    let (mut contents, mut used_stems) = (Contents::default(), HashSet::new());
    let tables = listing.other_files.iter();
    for table in tables.filter(|path| path.to_string_lossy().ends_with(".trans.txt")) {
        for (line, row) in files::lines(&files::read_text(table)?) {
            let (id, text) = split_key(row);
            let stem = table.with_file_name(id);
            let mut candidates = AUDIO_EXTENSIONS.iter().map(|one| stem.with_added_extension(one));
            let path = match candidates.find(|path| recordings.contains(path)) {
                Some(path) => path,
                None if opening.needs_audio => {
                    let message = format!("there is no audio file `{id}.flac`");
                    return Err(FileError::at(table, line, message).into());
                }
                None => stem.with_added_extension("flac"),
            };
            let speaker = id.split('-').next().unwrap_or(id).into();
            contents.utterances.push(Utterance { speaker, ..create_utterance(&path, text) });
            used_stems.insert(stem);
        }
    }
    // A converted copy, such as `ID.wav` beside `ID.flac`, is the same recording.
    for path in &listing.recordings {
        if !used_stems.contains(&path.with_extension("")) {
            contents.skip(path, SkipReason::NoTranscript);
        }
    }
    Ok((!contents.utterances.is_empty()).then_some(contents))
}
