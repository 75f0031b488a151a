//! The readings of a word list's entries.

use rayon::prelude::*;

use crate::alternatives::{enumerate_paths, remove_duplicates};
use crate::dictionary::Lexicon;
use crate::english::is_vowel;
use crate::language::{
    Language, Phone, Segment, Unpronounceable, convert_lexicon_phones, syllable_phones,
};
use crate::list::{ListEntry, ListError, WordList};
use crate::pinyin::{self, Readings, Surnames, Syllable, Unreadable};
use crate::verbalizer::{Verbalization, verbalize_mandarin, verbalize_with_lexicon};

/// One reading of an entry stops branching at this many pronunciations.
pub const MAX_PRONUNCIATIONS: usize = 64;
/// Errors and warnings name at most this many entries.
const MAX_REPORTED_ENTRIES: usize = 20;

/// The readings of one entry, each a sequence of segments.
pub type EntryReadings = Verbalization<Segment>;

impl Language {
    /// Fails with the lines of the entries of `list` that have no pronunciation.
    pub fn check(&self, list: &WordList) -> Result<(), ListError> {
        self.list_readings(list).map(drop)
    }

    /// The readings of each entry of `list`.
    pub fn list_readings(&self, list: &WordList) -> Result<Vec<EntryReadings>, ListError> {
        let is_case_significant =
            list.entries.iter().any(|entry| entry.label.contains(char::is_lowercase));
        let read = |entry| self.read_entry(entry, is_case_significant);
        let results: Vec<_> = list.entries.par_iter().map(read).collect();
        let describe =
            |(ListEntry { label, line, .. }, result): (&ListEntry, &Result<_, Unpronounceable>)| {
                Some(format!(
                    "{}:{line}: cannot pronounce `{label}`: {}",
                    list.name,
                    result.as_ref().err()?
                ))
            };
        let errors: Vec<String> = list.entries.iter().zip(&results).filter_map(describe).collect();
        if !errors.is_empty() {
            return Err(ListError::Unpronounceable(truncate_messages(errors, "entries")));
        }
        let entries: Vec<EntryReadings> = results.into_iter().flatten().collect();
        let is_romanized = |entry: &&EntryReadings| {
            entry.guessed_words.iter().any(|word| word.contains(pinyin::is_hanzi))
        };
        if 2 * entries.iter().filter(is_romanized).count() > entries.len() {
            return Err(ListError::WrongLanguage { name: list.name.clone() });
        }
        Ok(entries)
    }

    /// Warnings about the entries of `list` whose pronunciation is guessed.
    pub fn describe_guesses(&self, list: &WordList) -> Result<Vec<String>, ListError> {
        Ok(self.format_guesses(list, &self.list_readings(list)?))
    }

    /// [`Self::describe_guesses`] for the result of [`Self::list_readings`].
    pub fn format_guesses(&self, list: &WordList, readings: &[EntryReadings]) -> Vec<String> {
        let guessed =
            list.entries.iter().zip(readings).filter(|(_, entry)| !entry.guessed_words.is_empty());
        let describe = |(ListEntry { label, line, .. }, entry): (&ListEntry, &EntryReadings)| {
            let pronunciation = self.format_path(&enumerate_paths(&entry.readings[0], 1)[0]);
            format!("{}:{line}: guessed the pronunciation of `{label}`: {pronunciation}", list.name)
        };
        truncate_messages(
            guessed.map(describe).collect(),
            "guesses (`uttersim pronounce` lists them all)",
        )
    }

    /// Each pronunciation of `entry` as pinyin in dictionary tones, or as phone names.
    pub fn format_pronunciations(&self, entry: &EntryReadings) -> Vec<String> {
        let paths = entry
            .readings
            .iter()
            .flat_map(|segments| enumerate_paths(segments, MAX_PRONUNCIATIONS));
        remove_duplicates(paths.map(|path| self.format_path(&path)))
    }

    fn format_path(&self, path: &[&Vec<Phone>]) -> String {
        let names = self.phone_names();
        let format_segment = |phones: &&Vec<Phone>| match (self, Syllable::from_phones(phones)) {
            (Self::Mandarin, Some(syllable)) => syllable.to_string(),
            _ => phones.iter().map(|phone| names[phone.id.index()]).collect::<Vec<_>>().join(" "),
        };
        path.iter().map(format_segment).collect::<Vec<_>>().join(" ")
    }

    fn read_entry(
        &self,
        entry: &ListEntry,
        is_case_significant: bool,
    ) -> Result<EntryReadings, Unpronounceable> {
        let read_text = |text: &String| match self {
            Self::Mandarin => {
                let Verbalization { readings, guessed_words } = entry.read_mandarin_text(text)?;
                let to_segment =
                    |syllables: Readings| syllables.into_iter().map(syllable_phones).collect();
                let readings = readings
                    .into_iter()
                    .map(|reading| reading.into_iter().map(to_segment).collect());
                Ok(Verbalization { readings: readings.collect(), guessed_words })
            }
            Self::Lexicon(lexicon) => {
                match (*text != entry.label).then(|| parse_phones(text, lexicon)).flatten() {
                    Some(phones) => Ok(Verbalization {
                        readings: vec![vec![vec![phones?]]],
                        guessed_words: Vec::new(),
                    }),
                    None => verbalize_with_lexicon(text, lexicon, is_case_significant),
                }
            }
        };
        let mut merged = Verbalization { readings: Vec::new(), guessed_words: Vec::new() };
        for text in entry.get_spoken_texts() {
            let result: Result<EntryReadings, Unpronounceable> = read_text(text);
            let Verbalization { readings, guessed_words } = result?;
            merged.readings.extend(readings);
            merged.guessed_words.extend(guessed_words);
        }
        Ok(merged)
    }
}

impl ListEntry {
    /// The most probable Mandarin reading.
    pub fn read_mandarin(&self) -> Result<Vec<Syllable>, Unpronounceable> {
        let Verbalization { readings, .. } =
            self.read_mandarin_text(&self.get_spoken_texts()[0])?;
        Ok(readings[0].iter().map(|syllables| syllables[0]).collect())
    }

    fn get_spoken_texts(&self) -> &[String] {
        if self.pronunciations.is_empty() {
            std::slice::from_ref(&self.label)
        } else {
            &self.pronunciations
        }
    }

    /// Reads the label or one of the pronunciations. In a pronunciation, pinyin takes precedence
    /// over English, and a misspelled syllable is an error.
    fn read_mandarin_text(&self, text: &str) -> Result<Verbalization<Readings>, Unpronounceable> {
        if text == self.label {
            return verbalize_mandarin(text, Surnames::Likely);
        }
        let as_pinyin = pinyin::parse(text).ok().filter(|syllables| !syllables.is_empty());
        if let Some(syllables) = as_pinyin {
            let reading = syllables.into_iter().map(|syllable| vec![syllable]).collect();
            return Ok(Verbalization { readings: vec![reading], guessed_words: Vec::new() });
        }
        let is_misspelled = |word: &&str| {
            word.starts_with(|c: char| c.is_ascii_lowercase())
                && !word.contains(pinyin::is_hanzi)
                && pinyin::parse(word).is_err()
        };
        match text.split_whitespace().find(is_misspelled) {
            Some(word) => Err(Unreadable(word.into()).into()),
            None => verbalize_mandarin(text, Surnames::Unlikely),
        }
    }
}

/// Reads a pronunciation as phone names; `None` if it is meant as words.
fn parse_phones(text: &str, lexicon: &Lexicon) -> Option<Result<Vec<Phone>, Unpronounceable>> {
    let text: String = text.chars().map(files::narrow).collect();
    let names: Vec<&str> = text.trim_matches(['/', '[', ']']).split_whitespace().collect();
    // In another case than its own, the name of a phone may be meant as a word.
    let is_words = names.iter().all(|name| lexicon.pronunciations(name).is_some());
    let find_index = |name: &str| {
        if is_words { lexicon.phone_index(name) } else { lexicon.phone_index_in_any_case(name) }
    };
    let indices: Vec<u8> = names.iter().filter_map(|name| find_index(name)).collect();
    let has_vowel = || indices.iter().any(|&index| is_vowel(&lexicon.phones()[usize::from(index)]));
    match names.iter().find(|name| find_index(name).is_none()) {
        None => (!indices.is_empty()).then(|| Ok(convert_lexicon_phones(&indices))),
        Some(&name) => (2 * indices.len() > names.len() && has_vowel())
            .then(|| Err(Unpronounceable::UnknownPhone(name.into()))),
    }
}

fn truncate_messages(mut messages: Vec<String>, noun: &str) -> Vec<String> {
    if messages.len() > MAX_REPORTED_ENTRIES {
        let omitted_count = messages.drain(MAX_REPORTED_ENTRIES..).count();
        messages.push(format!("and {omitted_count} more {noun}"));
    }
    messages
}
