//! Finds the entry of a list that a transcript names.

use std::collections::HashMap;

use super::WordList;
use crate::dictionary;
use crate::pinyin::{self, Surnames, Syllable};
use crate::transcript::{self, Item};
use crate::verbalizer::{spell_out_text, verbalize_mandarin};

/// The entries of a list, by every form that a transcript may have.
#[derive(Default)]
pub struct ListIndex<'a> {
    by_label: HashMap<&'a str, usize>,
    by_letters: HashMap<String, usize>,
    by_spoken_letters: HashMap<String, usize>,
    by_syllables: HashMap<Vec<Syllable>, usize>,
}

impl WordList {
    /// Builds the index. Of two entries with the same key, the first is found.
    pub fn index(&self) -> ListIndex<'_> {
        let mut index = ListIndex::default();
        for (position, entry) in self.entries.iter().enumerate().rev() {
            index.by_label.insert(&entry.label, position);
            index.by_letters.insert(extract_letters(&entry.label), position);
            for text in entry.pronunciations.iter().chain([&entry.label]) {
                let spoken = spell_out_text(text).into_iter().map(|form| extract_letters(&form));
                index.by_spoken_letters.extend(spoken.map(|letters| (letters, position)));
                index
                    .by_syllables
                    .extend(read_syllables(text).into_iter().map(|reading| (reading, position)));
            }
        }
        index.by_letters.remove("");
        index.by_spoken_letters.remove("");
        index
    }
}

impl ListIndex<'_> {
    /// The index of the entry that `text` names: by its label, ignoring case, spacing, punctuation,
    /// noise tags and character forms; or else by a spoken form, such as "channel five" or pinyin.
    pub fn find(&self, text: &str) -> Option<usize> {
        if let Some(&index) = self.by_label.get(text) {
            return Some(index);
        }
        let items = transcript::split_at_tags(text).into_iter();
        let speech = items.filter_map(Item::into_word).collect::<Vec<_>>().join(" ");
        let letters = extract_letters(&speech);
        let index = (self.by_letters.get(&extract_letters(text)))
            .or_else(|| self.by_letters.get(&letters))
            .or_else(|| self.by_spoken_letters.get(&letters))
            .or_else(|| self.by_syllables.get(&pinyin::parse(&speech).ok()?));
        index.copied()
    }
}

fn extract_letters(text: &str) -> String {
    let key = dictionary::key(&transcript::normalize_characters(text));
    key.chars().filter(|&c| transcript::is_word_character(c)).map(pinyin::simplified).collect()
}

/// The most probable syllables of each reading of pinyin or Chinese text.
fn read_syllables(text: &str) -> Vec<Vec<Syllable>> {
    if !text.contains(pinyin::is_hanzi) {
        return pinyin::parse(text).into_iter().filter(|syllables| !syllables.is_empty()).collect();
    }
    let readings =
        verbalize_mandarin(text, Surnames::Likely).into_iter().flat_map(|result| result.readings);
    readings.map(|reading| reading.iter().map(|syllables| syllables[0]).collect()).collect()
}
