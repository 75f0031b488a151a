//! AISHELL-1 and AISHELL-3: one table of transcripts, and a directory for each speaker under `wav/`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{
    Contents, Listing, SkipReason, create_utterance, get_parent_name, get_stem, has_extension,
    split_key,
};
use crate::dataset::{CorpusError, Utterance};

/// Lines of an id and words, beside `wav/`.
const AISHELL_1_TABLE: &str = "transcript/aishell_transcript_v0.8.txt";

/// Lines of a file name, and then each character followed by its pinyin, beside `wav/`.
const AISHELL_3_TABLE: &str = "content.txt";

/// `None` if no such table is under `directory`, or beside a `wav` that contains `directory`.
pub(super) fn read(directory: &Path, listing: &Listing) -> Result<Option<Contents>, CorpusError> {
    let absolute_directory = directory.canonicalize().unwrap_or_else(|_| directory.into());
    let wav_directories = absolute_directory.ancestors().filter(|path| path.ends_with("wav"));
    let outer_tables = wav_directories
        .flat_map(|wav| [AISHELL_1_TABLE, AISHELL_3_TABLE].map(|name| wav.with_file_name(name)));
    let is_table = |path: &PathBuf| {
        let is_aishell_3 = path.ends_with(AISHELL_3_TABLE) && path.with_file_name("wav").is_dir();
        (is_aishell_3 || path.ends_with(AISHELL_1_TABLE)) && path.is_file()
    };
    let mut transcripts = HashMap::new();
    for table in listing.other_files.iter().cloned().chain(outer_tables).filter(is_table) {
        for (_, row) in files::lines(&files::read_text(&table)?) {
            let (key, text) = split_key(row);
            let tokens = text.split_whitespace();
            let text: String = match table.ends_with(AISHELL_3_TABLE) {
                true => tokens.step_by(2).collect(),
                false => tokens.collect::<Vec<_>>().join(" "),
            };
            transcripts.insert(key.trim_end_matches(".wav").to_owned(), text);
        }
    }
    if transcripts.is_empty() {
        return Ok(None);
    }

    let mut contents = Contents::default();
    for path in &listing.recordings {
        match transcripts.get(&get_stem(path)) {
            Some(text) => contents
                .utterances
                .push(Utterance { speaker: get_parent_name(path), ..create_utterance(path, text) }),
            None => contents.skip(path, SkipReason::NoTranscript),
        }
    }
    if !contents.utterances.is_empty() {
        return Ok(Some(contents));
    }
    // AISHELL-1 is distributed with an archive for each speaker.
    match listing.other_files.iter().find(|path| has_extension(path, &["gz"])) {
        Some(archive) => Err(CorpusError::Archived(archive.clone())),
        None => Ok(None),
    }
}
