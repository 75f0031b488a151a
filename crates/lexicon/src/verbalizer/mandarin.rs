//! Spoken forms of Mandarin text with numbers, symbols, pinyin, Latin letters and English words.

use super::english::WordReader;
use super::tokenizer::{Token, tokenize_text};
use super::{Verbalization, find_spoken_forms};
use crate::alternatives::enumerate_paths;
use crate::english::is_vowel;
use crate::language::Unpronounceable;
use crate::numbers::Number;
use crate::pinyin::{self, Readings, Surnames, Unreadable};

/// An empty form means that the symbol may be left unspoken.
const SYMBOLS: &str = "&:和,;+:加;@:,艾特;%:百分之;#:井号,号;*:,星,星号;=:等于;×:乘;÷:除以;°:度;\
    ℃:度,摄氏度;℉:华氏度,度;$:美元,;€:欧元;£:英镑;¥:元,块;-:减;/:,杠;.:点,";

const SIGNS: &str = "+:,加;-:,负,零下,减;#:,井号";

/// Units after a number, and Roman numerals.
const UNITS: &str =
    "kg:公斤,千克;km:公里;cm:厘米;mm:毫米;m:米;ml:毫升;g:克;l:升;min:分钟;h:小时;s:秒";
const ROMAN_NUMERALS: &str = "II:二;III:三;IV:四;VI:六;VII:七;VIII:八;IX:九";

/// The names of the letters A to Z. Slashes separate the readings of one syllable.
const LETTERS: [&str; 26] = [
    "ei1",
    "bi4/bi1",
    "xi1/xi4",
    "di4/di1",
    "yi4/yi1",
    "ai2 fu5",
    "ji4/ji1",
    "ei2 chi5/qu5",
    "ai4/ai1",
    "zhei4/jie4",
    "kei4/kei1",
    "ai2 le5/lou5",
    "ai2 mu5",
    "en1",
    "ou1",
    "pi4/pi1",
    "qiu1/kou4",
    "a4 er5",
    "ai2 si5",
    "ti4/ti1",
    "you1",
    "wei1",
    "da2 bu5 liu5",
    "ai2 ke5 si5",
    "wai4/wai1",
    "zei4/zi1",
];

/// An uppercase word of up to this length may be read letter by letter.
const MAX_INITIALISM_LENGTH: usize = 5;
/// The most English pronunciations of one word that are approximated.
const MAX_LOANWORD_READINGS: usize = 2;

/// The alternative readings of one token.
type Slot = Vec<Vec<Readings>>;

/// The readings of `text`, in dictionary tones.
pub(crate) fn verbalize_mandarin(
    text: &str,
    surnames: Surnames,
) -> Result<Verbalization<Readings>, Unpronounceable> {
    let tokens = tokenize_in_spoken_order(text);
    let has_hanzi = tokens.iter().any(|token| matches!(token, Token::Hanzi(_)));
    let (mut slots, mut guessed_words) = (Vec::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let (previous, next) = (tokens[..index].last(), tokens.get(index + 1));
        let follows_number = matches!(previous, Some(Token::Number(_)));
        slots.push(match token {
            Token::Hanzi(run) => {
                // 3区 and B区 are not names.
                let follows_code = follows_number
                    || matches!(previous, Some(Token::Word(word)) if word.len() == 1);
                let is_demoted = follows_code && surnames == Surnames::Likely;
                vec![read_hanzi(run, if is_demoted { Surnames::NotInitial } else { surnames })?]
            }
            Token::Symbol(symbol) => read_forms(find_spoken_forms(SYMBOLS, &symbol.to_string()))?,
            Token::Sign(sign) => read_forms(find_spoken_forms(SIGNS, &sign.to_string()))?,
            Token::Number(number) => read_forms(spell_number(number, previous, next))?,
            Token::Word(word) => {
                let mut forms = find_spoken_forms(ROMAN_NUMERALS, word);
                if follows_number && word.contains(char::is_lowercase) {
                    forms.extend(find_spoken_forms(UNITS, &word.to_lowercase()));
                }
                match forms.is_empty() {
                    true => read_latin_word(word, has_hanzi, &mut guessed_words)?,
                    false => [read_forms(forms)?, vec![spell_letters(word)]].concat(),
                }
            }
        });
    }
    Verbalization::from_slots(slots, guessed_words)
}

/// The spoken forms of each token of `text`, with numbers and symbols in Chinese characters.
pub(super) fn spell_out_tokens(text: &str) -> Vec<Vec<String>> {
    let tokens = tokenize_in_spoken_order(text);
    let spell_out = |(index, token): (usize, &Token)| match token {
        Token::Symbol(symbol) => find_spoken_forms(SYMBOLS, &symbol.to_string()),
        Token::Number(number) => {
            spell_number(number, tokens[..index].last(), tokens.get(index + 1))
        }
        Token::Sign(sign) => find_spoken_forms(SIGNS, &sign.to_string()),
        Token::Word(text) | Token::Hanzi(text) => vec![text.clone()],
    };
    tokens.iter().enumerate().map(spell_out).collect()
}

fn tokenize_in_spoken_order(text: &str) -> Vec<Token> {
    let is_known =
        |word: &str| pinyin::is_toned(word) || word.contains("u:") && pinyin::parse(word).is_ok();
    let mut tokens = tokenize_text(text, is_known);
    // 50% is 百分之五十.
    for index in 1..tokens.len() {
        if let [Token::Number(_), Token::Symbol('%')] = tokens[index - 1..=index] {
            tokens.swap(index - 1, index);
        }
    }
    tokens
}

fn spell_number(number: &Number, previous: Option<&Token>, next: Option<&Token>) -> Vec<String> {
    let is_ordinal = matches!(previous, Some(Token::Hanzi(run)) if run.ends_with('第'));
    let is_quantity = is_ordinal || previous == Some(&Token::Symbol('%'));
    let mut forms = number
        .spell_mandarin(is_quantity || matches!(next, Some(Token::Hanzi(_) | Token::Symbol(_))));
    forms.retain(|form| !is_quantity || form != "两");
    forms
}

fn read_hanzi(run: &str, surnames: Surnames) -> Result<Vec<Readings>, Unreadable> {
    pinyin::readings(run, surnames).into_iter().collect()
}

fn read_forms(forms: Vec<String>) -> Result<Slot, Unreadable> {
    forms.iter().map(|form| read_hanzi(form, Surnames::Unlikely)).collect()
}

fn spell_letters(word: &str) -> Vec<Readings> {
    let letters = word.bytes().filter(u8::is_ascii_alphabetic);
    let names = letters.map(|letter| LETTERS[usize::from(letter.to_ascii_uppercase() - b'A')]);
    let parse = |readings| pinyin::parse(readings).expect("`LETTERS` is pinyin");
    names.flat_map(|name| name.split(' ').map(parse)).collect()
}

/// Reads `word` as whichever it can be of pinyin, letters and English.
fn read_latin_word(
    word: &str,
    has_hanzi: bool,
    guessed_words: &mut Vec<String>,
) -> Result<Slot, Unpronounceable> {
    let as_pinyin = pinyin::parse(word).ok();
    let as_pinyin: Option<Vec<Readings>> =
        as_pinyin.map(|syllables| syllables.into_iter().map(|one| vec![one]).collect());
    if pinyin::is_toned(word) {
        return Ok(as_pinyin.into_iter().collect());
    }
    let mut reader =
        WordReader { lexicon: None, is_case_significant: false, guessed_words: Vec::new() };
    let in_dictionary = reader.find_inflected_word(&deunicode::deunicode(word));
    // Mike has one syllable in English, so the two of "mi ke" are a coincidence.
    let as_pinyin = as_pinyin.filter(|syllables| {
        let has_enough_vowels = |phones: &Vec<&str>| {
            phones.iter().filter(|phone| is_vowel(phone)).count() >= syllables.len()
        };
        in_dictionary
            .as_ref()
            .is_none_or(|pronunciations| pronunciations.iter().any(has_enough_vowels))
    });
    let is_uppercase = word.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_unpronounceable = word.is_ascii() && !word.contains(|c| "aeiouyAEIOUY".contains(c));
    let is_letters = match &as_pinyin {
        Some(_) => is_uppercase && (word.len() == 1 || has_hanzi && word.len() <= 3),
        None if word.len() == 1 || is_unpronounceable => true,
        None => {
            is_uppercase
                && word.len() <= if in_dictionary.is_some() { 3 } else { MAX_INITIALISM_LENGTH }
        }
    };
    let is_english = match &as_pinyin {
        Some(syllables) => has_hanzi && syllables.len() > 1 && in_dictionary.is_some(),
        None => !is_letters || word.len() >= 3 && !is_unpronounceable,
    };
    let mut slot: Slot =
        is_letters.then(|| spell_letters(word)).into_iter().chain(as_pinyin).collect();
    if is_english {
        if slot.is_empty() {
            guessed_words.push(word.into());
        }
        let readings = reader.read_word(word).map_err(|_| Unreadable(word.into()))?;
        for path in enumerate_paths(&readings[0], MAX_LOANWORD_READINGS) {
            let syllables = path.into_iter().flat_map(|phones| pinyin::approximate_english(phones));
            slot.push(syllables.map(|one| vec![one]).collect());
        }
        // Short words such as "app" are also spelled out.
        if !is_letters && word.len() <= 3 && word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            slot.push(spell_letters(word));
        }
    }
    Ok(slot)
}
