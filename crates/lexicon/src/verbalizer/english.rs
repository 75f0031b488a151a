//! Spoken forms for a model with a lexicon. If its phones are ARPAbet, the text is English and every
//! word has a pronunciation; in other languages, the lexicon must list each word, number and symbol.

use super::tokenizer::{Token, tokenize_text};
use super::{Verbalization, find_spoken_forms};
use crate::alternatives::remove_duplicates;
use crate::dictionary::Lexicon;
use crate::english::cmudict::{self, PHONES};
use crate::english::g2p::G2pModel;
use crate::language::{Segment, Unpronounceable, convert_lexicon_phones};
use crate::phonetics::is_arpabet;
use crate::transcript::{self, Item};

/// An empty form means that the symbol may be left unspoken.
const SYMBOLS: &str = "&:and;+:plus,and;@:at;%:percent;#:pound,hash,number;*:,star;=:equals;×:times,by;\
    ÷:divided by;°:degrees;℃:degrees,degrees celsius;℉:degrees,degrees fahrenheit;$:dollars,dollar,;\
    €:euros,euro;£:pounds,pound;¥:yen;-:minus;/:,slash;.:dot,";

const SIGNS: &str = "+:plus,;-:minus,negative,;#:number,";

const ABBREVIATIONS: &str = "apt:apartment;appt:appointment;asst:assistant;ave:avenue;bldg:building;\
    blvd:boulevard;bros:brothers;capt:captain;ch:channel,chapter;cm:centimeters;co:company;col:colonel;\
    corp:corporation;ct:court;ctr:center;dept:department;dr:doctor,drive;ext:extension;fr:father;\
    ft:fort,feet;gen:general;gov:governor;hr:hour;hrs:hours;hwy:highway;inc:incorporated;jr:junior;\
    kg:kilograms;km:kilometers;lb:pounds;lbs:pounds;ln:lane;lt:lieutenant;ltd:limited;max:maximum;\
    mgr:manager;min:minutes,minimum;mins:minutes;ml:milliliters;mph:miles per hour;msg:message;mt:mount;\
    oz:ounces;prof:professor;rd:road;rev:reverend;rm:room;sec:seconds;secs:seconds;sgt:sergeant;\
    sr:senior,sister;st:saint,street;temp:temperature;univ:university;vol:volume;vs:versus;\
    jan:january;feb:february;aug:august;sep:september;sept:september;oct:october;nov:november;\
    dec:december";

/// These abbreviations are also names, so they are expanded only in lowercase or beside a number.
const AMBIGUOUS_ABBREVIATIONS: [&str; 4] = ["jan", "max", "min", "gen"];

const ROMAN_NUMERALS: &str = "II:two,the second;III:three,the third;IV:four,the fourth;VI:six,the sixth;\
    VII:seven,the seventh;VIII:eight,the eighth;IX:nine,the ninth";

/// An uppercase word of up to this length that no dictionary has may be an initialism.
const MAX_INITIALISM_LENGTH: usize = 5;

/// The pronunciations of one word, as phone names.
pub(super) type Pronunciations<'a> = Vec<Vec<&'a str>>;
/// The alternative readings of one token.
type Slot<'a> = Vec<Vec<Pronunciations<'a>>>;

/// The readings of `text`. `is_case_significant` is false for a list that is all in uppercase, where
/// `ON` is no sign of an initialism.
pub(crate) fn verbalize_with_lexicon(
    text: &str,
    lexicon: &Lexicon,
    is_case_significant: bool,
) -> Result<Verbalization<Segment>, Unpronounceable> {
    let mut reader =
        WordReader { lexicon: Some(lexicon), is_case_significant, guessed_words: Vec::new() };
    let is_english = lexicon.is_english();
    let is_known = |word: &str| {
        lexicon.pronunciations(word).is_some()
            || is_english && !cmudict::find_pronunciations(word).is_empty()
    };
    // NFKC would change words of some scripts, such as Thai, from the form that the lexicon has.
    let tokens = match !is_english && text.split_whitespace().all(is_known) {
        true => text.split_whitespace().map(|word| Token::Word(word.into())).collect(),
        false => tokenize_text(text, is_known),
    };
    let has_number = tokens.iter().any(|token| matches!(token, Token::Number(_)));
    let mut slots = Vec::new();
    for token in &tokens {
        let slot = if is_english {
            reader.read_token(token, has_number)?
        } else {
            read_listed_token(token, lexicon)?
        };
        let readings =
            slot.iter().map(|words| words.iter().map(|word| convert_word(word, lexicon)).collect());
        slots.push(retain_successes(readings)?);
    }
    Verbalization::from_slots(slots, reader.guessed_words)
}

/// The spoken forms of each token of `text`, as words.
pub(super) fn spell_out_tokens(text: &str) -> Vec<Vec<String>> {
    let spell_out = |token: Token| match token {
        Token::Symbol(symbol) => find_spoken_forms(SYMBOLS, &symbol.to_string()),
        Token::Sign(sign) => find_spoken_forms(SIGNS, &sign.to_string()),
        Token::Number(number) => number.spell_english(),
        Token::Word(word) => {
            let expansions = find_spoken_forms(ABBREVIATIONS, &word.to_lowercase());
            [deunicode::deunicode(&word)].into_iter().chain(expansions).collect()
        }
        Token::Hanzi(run) => vec![run],
    };
    tokenize_text(text, |_| false).into_iter().map(spell_out).collect()
}

impl Lexicon {
    /// Whether its phones are mostly ARPAbet, so that CMUdict's pronunciations apply.
    pub(crate) fn is_english(&self) -> bool {
        4 * self.phones().iter().filter(|phone| is_arpabet(phone)).count() > 3 * self.phones().len()
    }
}

/// The successful `results`, or the first error if there are none.
fn retain_successes<T>(
    results: impl Iterator<Item = Result<T, Unpronounceable>>,
) -> Result<Vec<T>, Unpronounceable> {
    let (successes, errors): (Vec<_>, Vec<_>) = results.partition(Result::is_ok);
    if successes.is_empty() { errors } else { successes }.into_iter().collect()
}

/// The pronunciations that use only phones of `lexicon`.
fn convert_word(
    pronunciations: &Pronunciations,
    lexicon: &Lexicon,
) -> Result<Segment, Unpronounceable> {
    let find_index = |&name: &&str| {
        lexicon.phone_index(name).ok_or_else(|| Unpronounceable::UnknownPhone(name.into()))
    };
    let convert = |names: &Vec<&str>| names.iter().map(find_index).collect::<Result<Vec<u8>, _>>();
    retain_successes(
        pronunciations.iter().map(|names| Ok(convert_lexicon_phones(&convert(names)?))),
    )
}

fn find_in_lexicon<'a>(word: &str, lexicon: &'a Lexicon) -> Option<Pronunciations<'a>> {
    let get_names = |indices: &Vec<u8>| {
        indices.iter().map(|&index| &lexicon.phones()[usize::from(index)][..]).collect()
    };
    Some(lexicon.pronunciations(word)?.iter().map(get_names).collect())
}

/// Reads a token of a language other than English.
fn read_listed_token<'a>(token: &Token, lexicon: &'a Lexicon) -> Result<Slot<'a>, Unpronounceable> {
    let text = match token {
        Token::Word(text) | Token::Hanzi(text) => text.clone(),
        Token::Symbol('/' | '.' | '*') | Token::Sign('#') => return Ok(vec![vec![]]),
        Token::Symbol(symbol) | Token::Sign(symbol) => symbol.to_string(),
        Token::Number(number) => number.to_string(),
    };
    let find = |word: &str| {
        find_in_lexicon(word, lexicon)
            .or_else(|| find_in_lexicon(&deunicode::deunicode(word), lexicon))
    };
    let find_parts = || {
        let parts = transcript::tokenize_with(&text, |word| lexicon.pronunciations(word).is_some());
        let parts = parts.into_iter().filter_map(Item::into_word);
        parts.map(|word| find(&word)).collect::<Option<Vec<_>>>().filter(|words| !words.is_empty())
    };
    // Elided words such as French l' are entries of their own.
    let words = text.split_inclusive('\'').map(find).collect::<Option<_>>();
    let words = find(&text).map(|word| vec![word]).or(words).or_else(find_parts);
    Ok(vec![words.ok_or(Unpronounceable::NotInLexicon(text))?])
}

/// Pronounces English words from `lexicon`, then CMUdict, then the grapheme-to-phoneme model.
pub(super) struct WordReader<'a> {
    pub lexicon: Option<&'a Lexicon>,
    pub is_case_significant: bool,
    pub guessed_words: Vec<String>,
}

impl<'a> WordReader<'a> {
    fn read_token(&mut self, token: &Token, has_number: bool) -> Result<Slot<'a>, Unpronounceable> {
        match token {
            Token::Symbol(symbol) => {
                Ok(self.read_phrases(find_spoken_forms(SYMBOLS, &symbol.to_string())))
            }
            Token::Sign(sign) => Ok(self.read_phrases(find_spoken_forms(SIGNS, &sign.to_string()))),
            Token::Number(number) => Ok(self.read_phrases(number.spell_english())),
            Token::Word(word) | Token::Hanzi(word) => {
                let lowercase = word.to_lowercase();
                let mut forms = find_spoken_forms(ROMAN_NUMERALS, word);
                if has_number
                    || *word == lowercase
                    || !AMBIGUOUS_ABBREVIATIONS.contains(&&lowercase[..])
                {
                    forms.extend(find_spoken_forms(ABBREVIATIONS, &lowercase));
                }
                forms.extend((has_number && lowercase == "no").then(|| "number".into()));
                let mut slot = self.read_phrases(forms);
                if slot.is_empty() || self.find_word(word).is_some() {
                    slot.extend(self.read_word(word)?);
                } else if !word.contains(char::is_lowercase) {
                    slot.push(self.spell_letters(word));
                }
                Ok(slot)
            }
        }
    }

    /// Reads phrases from this module's tables and from numbers, none of which counts as a guess.
    fn read_phrases(&self, phrases: Vec<String>) -> Slot<'a> {
        let read = |word| self.find_inflected_word(word).unwrap_or_else(|| predict_word(word));
        phrases.iter().map(|phrase| phrase.split_whitespace().map(read).collect()).collect()
    }

    /// The readings of a word in any script, as a word and as letters.
    pub fn read_word(&mut self, word: &str) -> Result<Slot<'a>, Unpronounceable> {
        let is_uppercase = word.bytes().all(|byte| byte.is_ascii_uppercase());
        if word.len() == 1 && word.starts_with(char::is_alphabetic) {
            let as_word = self.find_word(word).map(|word| vec![word]);
            let mut slot: Slot = as_word.into_iter().chain([self.spell_letters(word)]).collect();
            slot.dedup_by(|letter, word| word[0].contains(&letter[0][0]));
            return Ok(slot);
        }
        if let Some(pronunciations) = self.find_inflected_word(word) {
            let letters = self.spell_letters(word);
            let spelled: Vec<&str> =
                letters.iter().flat_map(|letter| &letter[0]).copied().collect();
            let may_be_initialism = is_uppercase
                && self.is_case_significant
                && word.len() <= 3
                && !pronunciations.contains(&spelled);
            return Ok([vec![pronunciations]]
                .into_iter()
                .chain(may_be_initialism.then_some(letters))
                .collect());
        }
        if !word.is_ascii() {
            return self.read_transliterated_word(word);
        }
        if let Some(stem) = strip_possessive(word) {
            let mut slot = self.read_word(stem)?;
            slot.iter_mut().filter_map(|words| words.last_mut()).for_each(append_possessive);
            return Ok(slot);
        }
        let parts = split_camel_case(word);
        if parts.len() > 1 {
            return self.read_parts(parts);
        }
        let has_vowel = word.contains(|c| "aeiouyAEIOUY".contains(c));
        let mut slot = Vec::new();
        if has_vowel {
            slot.push(vec![predict_word(word)]);
            self.guessed_words.push(word.into());
        }
        if !has_vowel || word.len() <= 2 || is_uppercase && word.len() <= MAX_INITIALISM_LENGTH {
            let is_first = is_uppercase && word.len() <= 3;
            slot.insert(if is_first { 0 } else { slot.len() }, self.spell_letters(word));
        }
        slot.retain(|words| !words.is_empty() && words.iter().all(|word| !word.is_empty()));
        if slot.is_empty() {
            return Err(Unpronounceable::NotInLexicon(word.into()));
        }
        Ok(slot)
    }

    /// Dropping diacritics is exact for a dictionary word; romanizing another script is a guess.
    fn read_transliterated_word(&mut self, word: &str) -> Result<Slot<'a>, Unpronounceable> {
        let ascii: Option<String> = word.chars().map(deunicode::deunicode_char).collect();
        let ascii = ascii
            .unwrap_or_default()
            .replace(|c: char| !c.is_ascii_alphabetic() && !" '".contains(c), "");
        let parts: Vec<&str> = ascii.split_whitespace().collect();
        if parts.is_empty() {
            return Err(Unpronounceable::NotInLexicon(word.into()));
        }
        let guess_count = self.guessed_words.len();
        let slot = self.read_parts(parts)?;
        let is_latin = |c: char| c < 'Ͱ' || ('Ḁ'..='ỿ').contains(&c);
        if self.guessed_words.len() > guess_count || !word.chars().all(is_latin) {
            self.guessed_words.truncate(guess_count);
            self.guessed_words.push(word.into());
        }
        Ok(slot)
    }

    /// The first reading of each part, in sequence.
    fn read_parts(&mut self, parts: Vec<&str>) -> Result<Slot<'a>, Unpronounceable> {
        let mut words = Vec::new();
        for part in parts {
            words.append(&mut self.read_word(part)?[0]);
        }
        Ok(vec![words])
    }

    fn spell_letters(&self, word: &str) -> Vec<Pronunciations<'a>> {
        // CMUdict has the name of the letter a under `a.`.
        let letters = word.chars().filter(char::is_ascii_alphabetic);
        letters
            .map(|letter| get_phone_names(cmudict::find_pronunciations(&format!("{letter}."))))
            .collect()
    }

    fn find_word(&self, word: &str) -> Option<Pronunciations<'a>> {
        let listed = self.lexicon.and_then(|lexicon| find_in_lexicon(word, lexicon));
        let pronunciations =
            listed.unwrap_or_else(|| get_phone_names(cmudict::find_pronunciations(word)));
        Some(pronunciations).filter(|pronunciations| !pronunciations.is_empty())
    }

    /// A dictionary word or its possessive.
    pub fn find_inflected_word(&self, word: &str) -> Option<Pronunciations<'a>> {
        self.find_word(word).or_else(|| {
            let mut pronunciations = self.find_word(strip_possessive(word)?)?;
            append_possessive(&mut pronunciations);
            Some(pronunciations)
        })
    }
}

fn get_phone_names(pronunciations: Vec<Vec<u8>>) -> Pronunciations<'static> {
    let get_names =
        |indices: Vec<u8>| indices.into_iter().map(|index| PHONES[usize::from(index)]).collect();
    pronunciations.into_iter().map(get_names).collect()
}

fn predict_word(word: &str) -> Pronunciations<'static> {
    get_phone_names(G2pModel::get_builtin().predict_pronunciations(word))
}

/// The stem of `Ann's`, or of a plural initialism such as `DVDs`.
fn strip_possessive(word: &str) -> Option<&str> {
    let is_initialism =
        |stem: &&str| stem.len() > 1 && stem.bytes().all(|byte| byte.is_ascii_uppercase());
    let stem = word.strip_suffix("'s").or_else(|| word.strip_suffix("'S"));
    stem.or_else(|| word.strip_suffix('s').filter(is_initialism))
}

fn append_possessive(pronunciations: &mut Pronunciations) {
    for phones in pronunciations.iter_mut() {
        phones.extend(match phones.last() {
            Some(&("S" | "Z" | "SH" | "ZH" | "CH" | "JH")) => &["IH", "Z"][..],
            Some(&("P" | "T" | "K" | "F" | "TH")) => &["S"],
            _ => &["Z"],
        });
    }
    *pronunciations = remove_duplicates(std::mem::take(pronunciations));
}

/// Splits `myTV` and `HDRadio` before the uppercase letter that starts a new part.
fn split_camel_case(word: &str) -> Vec<&str> {
    let bytes = word.as_bytes();
    let is_boundary = |&index: &usize| {
        let precedes_lowercase = bytes.get(index + 1).is_some_and(u8::is_ascii_lowercase);
        let previous = bytes[index - 1];
        bytes[index].is_ascii_uppercase()
            && (previous.is_ascii_lowercase()
                || previous.is_ascii_uppercase() && precedes_lowercase)
    };
    let offsets: Vec<usize> =
        [0].into_iter().chain((1..bytes.len()).filter(is_boundary)).chain([bytes.len()]).collect();
    offsets.array_windows().map(|&[start, end]| &word[start..end]).collect()
}
