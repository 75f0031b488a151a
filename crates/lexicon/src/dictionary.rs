//! Pronouncing dictionaries in the style of CMUdict: a word and its phones on each line.

mod entries;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::phonetics::is_arpabet;
use crate::transcript::{is_ideograph, is_tag, normalize_characters};
use entries::Entry;

/// More phones than any language has: the file's columns must be something else.
const MAX_PHONES: usize = 250;

/// Other toolkits' phones for silence and for noise, in any case.
const SILENCE_PHONES: [&str; 2] = ["SIL", "SP"];
const NOISE_PHONES: [&str; 5] = ["SPN", "NSN", "LAU", "NOISE", "GARBAGE"];

/// Why a lexicon cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum LexiconError {
    #[error(transparent)]
    File(#[from] files::FileError),
    #[error("{name}:{line}: `{word}` has no phones after it")]
    NoPhones { name: String, line: usize, word: String },
    #[error(
        "{name}:{line}: more than one column could hold the phones; keep one, or add a header row \
         with `word` and `pronunciation`"
    )]
    AmbiguousColumns { name: String, line: usize },
    #[error(
        "{name}:{line}: `{field}` is not a phone; expected a word and then phones separated by \
         spaces, or a comment that starts with `# `"
    )]
    NotAPhone { name: String, line: usize, field: String },
    #[error("{name}: the lexicon has no words")]
    Empty { name: String },
    #[error("{name}: {count} different phones, where at most {MAX_PHONES} are allowed")]
    TooManyPhones { name: String, count: usize },
    #[error("`{word}` has the phone `{phone}`, which the model lacks; it has {}", known.join(" "))]
    ForeignPhone { word: String, phone: String, known: Vec<String> },
}

/// Words and the ways to say them. Case does not matter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lexicon {
    /// Sorted.
    phones: Vec<String>,
    /// Each pronunciation is indices into `phones`.
    #[serde(deserialize_with = "under_current_keys")]
    words: Words,
}

type Words = BTreeMap<String, Vec<Vec<u8>>>;

/// Models of release 0.1 may hold characters, such as full-width forms, that [`key`] normalizes.
fn under_current_keys<'de, D: serde::Deserializer<'de>>(stored: D) -> Result<Words, D::Error> {
    let mut words = Words::deserialize(stored)?;
    let is_outdated = |word: &String, _: &mut _| normalize_characters(word) != *word;
    for (word, pronunciations) in words.extract_if(.., is_outdated).collect::<Vec<_>>() {
        let known = words.entry(key(&word)).or_default();
        let new: Vec<_> = pronunciations.into_iter().filter(|one| !known.contains(one)).collect();
        known.extend(new);
    }
    Ok(words)
}

impl Lexicon {
    /// Reads a lexicon file.
    pub fn open(path: &Path) -> Result<Self, LexiconError> {
        Self::parse(&path.display().to_string(), &files::read_text(path)?)
    }

    /// Parses a lexicon file, which errors call `name`. `WORD(2)` is a variant of `WORD`. Comments,
    /// probabilities, ARPAbet's stress digits and tags that stand for silence are dropped.
    pub fn parse(name: &str, text: &str) -> Result<Self, LexiconError> {
        let text: String = text.chars().map(files::narrow).collect();
        let rows = entries::split_rows(&text);
        let mut entries = entries::parse_entries(name, &rows)?;
        // Optional silence already stands between all words.
        let is_silence = |phone: &&str| contains_phone(&SILENCE_PHONES, phone);
        entries.retain(|entry| !(is_tag(entry.word) && entry.phones.iter().all(is_silence)));
        let renamed = normalize_phones(name, &entries)?;
        let phones: BTreeSet<&String> = renamed.values().collect();
        match phones.len() {
            0 => return Err(LexiconError::Empty { name: name.into() }),
            1..=MAX_PHONES => {}
            count => return Err(LexiconError::TooManyPhones { name: name.into(), count }),
        }
        let phones = phones.into_iter().cloned().collect();
        let mut lexicon = Self { phones, words: BTreeMap::new() };
        for Entry { word, phones, .. } in &entries {
            let phones: Vec<&str> = phones.iter().map(|phone| renamed[phone].as_str()).collect();
            lexicon.insert(key(without_variant(word).trim_end()), &phones)?;
        }
        Ok(lexicon)
    }

    /// Adds the words of `more`, which may use only this lexicon's phones. Fillers with other
    /// phones, such as `<UNK> SPN`, are skipped.
    pub fn extend(&mut self, more: &Self) -> Result<(), LexiconError> {
        for (word, pronunciations) in &more.words {
            for indices in pronunciations {
                let get_name = |&index: &u8| more.phones[usize::from(index)].as_str();
                let mut phones: Vec<&str> = indices.iter().map(get_name).collect();
                let is_foreign = |phone: &&str| self.phone_index_in_any_case(phone).is_none();
                let is_filler = is_tag(word) || phones.iter().all(|phone| is_non_speech(phone));
                if is_filler && phones.iter().any(is_foreign) {
                    continue;
                }
                // HTK ends each pronunciation with a short pause.
                phones.pop_if(|phone| {
                    is_foreign(&&**phone) && contains_phone(&SILENCE_PHONES, phone)
                });
                self.insert(word.clone(), &phones)?;
            }
        }
        Ok(())
    }

    fn insert(&mut self, word: String, phones: &[&str]) -> Result<(), LexiconError> {
        let index = |phone: &&str| {
            self.phone_index_in_any_case(phone).ok_or_else(|| LexiconError::ForeignPhone {
                word: word.clone(),
                phone: (*phone).into(),
                known: self.phones.clone(),
            })
        };
        let indices = phones.iter().map(index).collect::<Result<Vec<u8>, _>>()?;
        let known = self.words.entry(word).or_default();
        if !known.contains(&indices) {
            known.push(indices);
        }
        Ok(())
    }

    /// The names of its phones, sorted.
    pub fn phones(&self) -> &[String] {
        &self.phones
    }

    /// Its fillers, but for the marks that language models use.
    pub fn fillers(&self) -> impl Iterator<Item = &str> {
        let words = self.words.keys().map(String::as_str);
        words.filter(|word| is_tag(word) && !["<S>", "</S>", "<UNK>", "<EPS>"].contains(word))
    }

    /// The index of the phone `name`, or else of that phone without its stress digit.
    pub(crate) fn phone_index(&self, name: &str) -> Option<u8> {
        let search = |name: &str| self.phones.binary_search_by(|known| known.as_str().cmp(name));
        u8::try_from(search(name).or_else(|_| search(remove_stress(name))).ok()?).ok()
    }

    /// [`Self::phone_index`], ignoring case in ARPAbet.
    pub(crate) fn phone_index_in_any_case(&self, name: &str) -> Option<u8> {
        let search = |name: &str| self.phones.iter().position(|one| one.eq_ignore_ascii_case(name));
        self.phone_index(name).or_else(|| {
            let name = is_arpabet_phone(name).then(|| name.to_uppercase())?;
            u8::try_from(search(&name).or_else(|| search(remove_stress(&name)))?).ok()
        })
    }

    /// The ways to say `word`, as indices into [`Self::phones`].
    pub fn pronunciations(&self, word: &str) -> Option<&[Vec<u8>]> {
        self.words.get(&key(word)).map(Vec::as_slice)
    }

    /// Whether every word has phones, all of them known. A stored lexicon is checked with this.
    pub fn is_consistent(&self) -> bool {
        let known = |&index: &u8| usize::from(index) < self.phones.len();
        let sound = |phones: &Vec<u8>| !phones.is_empty() && phones.iter().all(known);
        self.words.values().all(|ways| !ways.is_empty() && ways.iter().all(sound))
    }
}

/// `word` as a lexicon holds it: with normalized characters, in upper case.
pub fn key(word: &str) -> String {
    normalize_characters(word).to_uppercase()
}

/// Reads the first word of each row of a word list, a lexicon or Kaldi's `words.txt`, without tags,
/// variant numbers and disambiguation symbols (`#0`).
pub fn read_words(path: &Path) -> Result<Vec<String>, files::FileError> {
    let text = files::read_text(path)?;
    let rows = entries::split_rows(&text);
    let words = rows.iter().filter_map(|(_, cells)| cells[0].split_whitespace().next());
    let is_symbol = |word: &str| word.strip_prefix('#').is_some_and(|n| n.parse::<u32>().is_ok());
    let words = words.map(without_variant).filter(|word| !is_tag(word) && !is_symbol(word));
    Ok(words.map(String::from).collect())
}

/// `WORD` for `WORD(2)`.
pub fn without_variant(word: &str) -> &str {
    match word.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((stem, number)) if !stem.is_empty() && number.parse::<u8>().is_ok() => stem,
        _ => word,
    }
}

/// Maps each phone name of `entries` to the name that is stored. ARPAbet is put in upper case and
/// loses its stress digits. In other alphabets case and digits distinguish phones.
fn normalize_phones<'a>(
    name: &str,
    entries: &[Entry<'a>],
) -> Result<BTreeMap<&'a str, String>, LexiconError> {
    let words: Vec<&Entry> = entries.iter().filter(|entry| !is_tag(entry.word)).collect();
    let collect_phones = |entries: &[&Entry<'a>]| -> BTreeSet<&'a str> {
        let all = entries.iter().flat_map(|entry| &entry.phones).copied();
        // Inserting one at a time avoids sorting every occurrence.
        let mut phones = BTreeSet::new();
        phones.extend(all);
        phones
    };
    let mut spoken = collect_phones(&words);
    spoken.retain(|phone| !is_non_speech(phone));
    let arpabet: Vec<&str> = spoken.iter().copied().filter(|one| is_arpabet_phone(one)).collect();
    let is_in_arpabet = 4 * arpabet.len() > 3 * spoken.len();

    // A title, a header or a stray column would otherwise add phones to the model.
    let is_prose = |field: &str| {
        field.matches(|c: char| c.is_ascii_alphabetic()).count() > 4 || field.contains(is_ideograph)
    };
    let (first, others) = words.split_at(words.len().min(1));
    let suspects = match is_in_arpabet {
        true => &words[..],
        false if others.is_empty() || collect_phones(others).into_iter().any(is_prose) => &[],
        false => first,
    };
    let is_stray = |field: &&str| {
        is_prose(field)
            || is_in_arpabet && (field.contains([',', ';', '"']) || field.parse::<u32>().is_ok())
    };
    let stray_fields: Vec<&str> = spoken.iter().copied().filter(is_stray).collect();
    for entry in suspects {
        if let Some(&field) = entry.phones.iter().find(|field| stray_fields.contains(field)) {
            let (name, line, field) = (name.into(), entry.line, field.into());
            return Err(LexiconError::NotAPhone { name, line, field });
        }
    }

    // Kaldi's Mandarin lexicons put tones 1 to 5 on ARPAbet's vowels; stress stops at 2.
    let chinese_count = words.iter().filter(|entry| entry.word.contains(is_ideograph)).count();
    let has_tones = 2 * chinese_count > words.len()
        || spoken.iter().any(|phone| phone.len() > 1 && phone.ends_with(['3', '4', '5']));
    let is_lower_case = |phone: &&str| phone.len() > 1 && phone.contains(char::is_lowercase);
    let ignores_case = is_in_arpabet && arpabet.iter().any(is_lower_case);
    let normalize = |phone: &'a str| {
        let cased = if ignores_case { phone.to_uppercase() } else { phone.into() };
        (phone, if has_tones { cased } else { remove_stress(&cased).into() })
    };
    Ok(collect_phones(&Vec::from_iter(entries)).into_iter().map(normalize).collect())
}

fn contains_phone(names: &[&str], phone: &str) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(phone))
}

/// Whether `phone` is Kaldi's or HTK's name for silence or a noise, or Sphinx's `+NOISE+`.
fn is_non_speech(phone: &str) -> bool {
    contains_phone(&SILENCE_PHONES, phone)
        || contains_phone(&NOISE_PHONES, phone)
        || phone.len() > 2 && phone.starts_with('+') && phone.ends_with('+')
}

/// Whether `phone` is in ARPAbet, in any case and with any stress digit.
fn is_arpabet_phone(phone: &str) -> bool {
    is_arpabet(remove_stress(&phone.to_uppercase()))
}

/// Maps `AH0` to `AH`.
fn remove_stress(phone: &str) -> &str {
    match phone.as_bytes() {
        [b'A' | b'E' | b'I' | b'O' | b'U', b'A'..=b'Z', b'0'..=b'2'] => &phone[..2],
        _ => phone,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Lexicon {
        Lexicon::parse("lexicon", text).unwrap()
    }

    #[test]
    fn other_tools_lexicons_read_as_cmudicts() {
        let clean = read("HI HH AY1\nA AH0\nA(2) EY1");
        for text in [
            "hi hh ay1\na ah0\na ey1",
            "HI 1.0 HH AY\nA 0.7 AH\nA 1 EY",
            "hi\t0.99\t0.2\t1.3\t2.1\tHH AY1\na\tAH0\na\tEY1",
            "HI 1 HH AY\nA AH0 # weak\nA (2) EY1\n!SIL SIL\n<s> sil",
            "HI [hi] HH AY\nA 1e-05 AH\nA /EY/",
            "My words,\n\nWord,Pronunciation\nhi,HH AY1\n,\n\"a\",\"AH0\"\na,EY1",
            "id;phones;word;note\n1;HH AY;hi;a greeting\n2;AH;a;\n3;EY;a;letter",
            "\"hi\"\t0,5\t\"HH AY\"\na\t0,5\tAH\t\na\t1\tEY",
            "pronunciation,word\nHH AY,hi\nAH,a\nEY,a",
            "word phones\nHI\tHH\tAY\nA AH\nA\tEY",
            "ＨＩ　ＨＨ AY1\nA AH0\nA（2） EY1",
        ] {
            assert_eq!(read(text), clean, "{text}");
        }
    }

    #[test]
    fn a_word_column_may_contain_spaces() {
        let lexicon = read("Le Roy\tL IY R OY\nRoy\tR OY");
        assert_eq!(lexicon.phones(), ["IY", "L", "OY", "R"]);
        assert!(lexicon.pronunciations("le roy").is_some());
    }

    #[test]
    fn titles_and_extra_columns_do_not_become_phones() {
        for (text, expected) in [
            ("Custom dictionary\nHI HH AY\nGO G OW", "lexicon:1: `dictionary` is not a phone"),
            ("Petit lexique\nchat ʃ a", "lexicon:1: `lexique` is not a phone"),
            ("HI HH AY 12\nGO G OW", "lexicon:1: `12` is not a phone"),
            ("A\tAH\nHI\tHH AY\tnoun", "lexicon:2: more than one column"),
            ("A AH\nHI 0.5", "lexicon:2: `HI` has no phones"),
        ] {
            let error = Lexicon::parse("lexicon", text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn tone_digits_are_not_stress() {
        assert_eq!(read("妈 M AA1\n麻 M AA2").phones(), ["AA1", "AA2", "M"]);
        let mut tonal = read("ai1 AI1\nai2 AI2\nai4 AI4");
        assert_eq!(tonal.phones(), ["AI1", "AI2", "AI4"]);
        tonal.extend(&read("癌 AI2")).unwrap();
        assert_eq!(tonal.pronunciations("癌"), tonal.pronunciations("ai2"));
        let mut english = read("ma M AA1");
        english.extend(&read("妈 M AA1")).unwrap();
        assert_eq!(english.pronunciations("妈"), english.pronunciations("ma"));
    }

    #[test]
    fn fillers_with_foreign_phones_are_skipped_when_extending() {
        let mut lexicon = read("HI HH AY");
        let extra = "!SIL SIL\n<UNK> SPN\n<cutoff> spn\nsil sil\n++UM++ +UM+\nEYE AY1 sp";
        lexicon.extend(&read(extra)).unwrap();
        assert_eq!(lexicon, read("HI HH AY\nEYE AY"));
        assert!(lexicon.extend(&read("GO G OW")).is_err());
    }

    #[test]
    fn stored_words_in_full_width_forms_are_still_found() {
        let stored =
            r#"(phones: ["AH", "EY"], words: {"A": [[0]], "Ａ": [[1], [0]], "Ｂ": [[1]]})"#;
        assert_eq!(ron::from_str::<Lexicon>(stored).unwrap(), read("A AH\nA EY\nB EY"));
    }

    #[test]
    fn case_and_digits_tell_phones_apart_in_sampa() {
        assert_eq!(read("chose S o z\nsauce s o s\neux 2").phones(), ["2", "S", "o", "s", "z"]);
    }
}
