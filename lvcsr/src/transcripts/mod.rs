//! Transcript files of other tools: Kaldi's `text`, NIST's trn, STM and CTM, and sentence tables.

mod read;
#[cfg(test)]
mod tests;
mod write;

use corpus::dataset::Utterance;

pub use read::{Layout, read_hypotheses, read_references, read_sentences};
pub use write::{format_ctm, format_kaldi_text, format_stm, format_trn, split_words_for_scoring};

/// The speaker that sclite derives from a trn id: the text before the first `-`, or else `_`.
fn parse_trn_speaker(id: &str) -> Option<&str> {
    id.split_once('-').or_else(|| id.split_once('_')).map(|(speaker, _)| speaker)
}

/// The id of `utterance` in a trn file, prefixed with its speaker if sclite would derive another.
fn format_trn_id(utterance: &Utterance) -> String {
    let id = match parse_trn_speaker(&utterance.id) == Some(&utterance.speaker) {
        true => utterance.id.clone(),
        false => format!("{}-{}", utterance.speaker.replace('-', "_"), utterance.id),
    };
    id.replace(|c: char| matches!(c, '(' | ')') || c.is_whitespace(), "_")
}
