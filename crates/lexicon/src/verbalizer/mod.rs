//! Converts written text, such as `Dr. O’Neil (2nd floor)` or `调到26℃`, to its spoken forms.

mod english;
mod mandarin;
mod tokenizer;

pub(crate) use english::verbalize_with_lexicon;
pub(crate) use mandarin::verbalize_mandarin;

use crate::alternatives::{enumerate_paths, remove_duplicates};
use crate::language::Unpronounceable;
use crate::pinyin::is_hanzi;

/// The most readings of one text. Each may still have several pronunciations per word.
const MAX_READINGS: usize = 16;

/// The readings of a text, each a sequence of `T`: the alternatives for one word or syllable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verbalization<T> {
    /// At least one; the most probable first.
    pub readings: Vec<Vec<T>>,
    /// The words whose pronunciation was predicted or approximated, not looked up.
    pub guessed_words: Vec<String>,
}

impl<T: Clone + PartialEq> Verbalization<T> {
    /// `slots` has the alternative readings of each token.
    fn from_slots(
        slots: Vec<Vec<Vec<T>>>,
        guessed_words: Vec<String>,
    ) -> Result<Self, Unpronounceable> {
        let slots: Vec<_> = slots.into_iter().map(remove_duplicates).collect();
        let concatenate =
            |path: Vec<&Vec<T>>| path.into_iter().flatten().cloned().collect::<Vec<T>>();
        let readings = enumerate_paths(&slots, MAX_READINGS).into_iter().map(concatenate);
        let readings: Vec<_> = readings.filter(|reading| !reading.is_empty()).collect();
        if readings.is_empty() {
            return Err(Unpronounceable::Silent);
        }
        Ok(Self { readings, guessed_words: remove_duplicates(guessed_words) })
    }
}

/// The spoken forms of `text` as words, such as "Channel five" for `Channel 5`, without diacritics.
/// They are Mandarin if `text` has a Chinese character, and otherwise English.
pub(crate) fn spell_out_text(text: &str) -> Vec<String> {
    let slots = match text.contains(is_hanzi) {
        true => mandarin::spell_out_tokens(text),
        false => english::spell_out_tokens(text),
    };
    let join =
        |path: Vec<&String>| path.into_iter().map(String::as_str).collect::<Vec<_>>().join(" ");
    enumerate_paths(&slots, MAX_READINGS).into_iter().map(join).collect()
}

/// The spoken forms that `table` lists for `key`. Rows are `key:form,form`, separated by `;`.
fn find_spoken_forms(table: &str, key: &str) -> Vec<String> {
    let forms = table.split(';').find_map(|row| row.strip_prefix(key)?.strip_prefix(':'));
    forms.map_or_default(|forms| forms.split(',').map(String::from).collect())
}
