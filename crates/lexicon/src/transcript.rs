//! The text normalizer that training, adaptation, language models, decoding and scoring share.
//!
//! [`normalize_characters`] maps equivalent characters to one form. [`tokenize`] then splits a
//! transcript into words, tags and punctuation, and [`tokenize_with`] does so in the spellings of a
//! lexicon or a language model. Case is preserved, and time is linear in the length of the text.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

const TAG_DELIMITERS: [(&str, &str); 4] = [("<", ">"), ("[", "]"), ("{", "}"), ("++", "++")];

/// Between the delimiters. A longer bracketed passage is ordinary text.
const MAX_TAG_CHARACTERS: usize = 64;

/// The longest vocabulary entry that is searched for in unsegmented Chinese.
const MAX_WORD_CHARACTERS: usize = 8;

/// Names of tags, in lower case and with letters only, that stand for untranscribed speech.
const UNKNOWN_SPEECH_TAGS: [&str; 8] =
    ["unk", "unknown", "oov", "spn", "spokennoise", "unintelligible", "inaudible", "foreign"];

/// One element of a transcript.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// A word without the punctuation around it, or any spelling that the vocabulary lists.
    Word(String),
    /// A non-speech annotation with its delimiters, such as `[door slam]`. Never `<s>` or `</s>`.
    Tag(String),
    /// One punctuation mark or symbol, or a run of the same one.
    Punctuation(String),
}

impl Item {
    /// The text of a [`Self::Word`].
    pub fn into_word(self) -> Option<String> {
        match self {
            Self::Word(word) => Some(word),
            Self::Tag(_) | Self::Punctuation(_) => None,
        }
    }
}

/// Returns `text` in NFC, with one form of apostrophe and hyphen, plain forms for full-width and
/// compatibility characters, and no invisible formatting characters.
pub fn normalize_characters(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii() && byte != b'`') {
        return text.into();
    }
    let mut characters = Vec::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '’' | 'ʼ' => characters.push('\''),
            '\u{2010}' | '\u{2011}' => characters.push('-'),
            // Soft hyphen, zero-width space, bidirectional controls, keycap, variation selectors, BOM.
            '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' => {}
            '\u{2060}'..='\u{2069}' | '\u{20e3}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => {}
            '\u{e0100}'..='\u{e01ef}' => {}
            // Radicals, ligatures and width variants. Full NFKC would also decompose Thai vowels.
            '\u{2e80}'..='\u{2fdf}' | '\u{f900}'..='\u{ffef}' | '\u{1d400}'..='\u{1d7ff}' => {
                decompose_compatible(character, |part| characters.push(files::narrow(part)));
            }
            _ => characters.push(files::narrow(character)),
        }
    }
    for index in 1..characters.len().saturating_sub(1) {
        let is_inside_word = is_letter(characters[index - 1]) && is_letter(characters[index + 1]);
        if is_inside_word && matches!(characters[index], '‘' | '`' | '´' | '′') {
            characters[index] = '\'';
        }
    }
    characters.into_iter().nfc().collect()
}

/// Splits `text` into items. Hyphenated words and runs of Chinese characters stay whole.
pub fn tokenize(text: &str) -> Vec<Item> {
    tokenize_with(text, |_| false)
}

/// Splits `text` into items, preferring the spellings for which `is_known` returns true.
///
/// A word is tried as written, then without the punctuation around it, then as the parts of a
/// compound or as a sequence of Chinese words. If none of that is known, it stays whole.
pub fn tokenize_with(text: &str, is_known: impl Fn(&str) -> bool) -> Vec<Item> {
    let text = normalize_characters(text);
    let quote_offsets = find_single_quotes(&text);
    let (mut items, mut offset, mut is_field_start) = (Vec::new(), 0, true);
    while let Some(first) = text[offset..].chars().next() {
        let rest = &text[offset..];
        if first.is_whitespace() || first.is_control() {
            (offset, is_field_start) = (offset + first.len_utf8(), first.is_whitespace());
            continue;
        }
        let field = std::mem::take(&mut is_field_start)
            .then(|| rest.split(char::is_whitespace).next().unwrap_or(rest));
        let is_apostrophe = |index: usize| {
            rest[index..].starts_with('\'')
                && quote_offsets.binary_search(&(offset + index)).is_err()
        };
        let start = usize::from(is_apostrophe(0));
        offset += if let Some(field) = field.filter(|field| !is_tag(field) && is_known(field)) {
            items.push(Item::Word(field.into()));
            field.len()
        } else if let Some(tag) = match_tag(rest) {
            items.extend((!is_sentence_mark(tag)).then(|| Item::Tag(tag.into())));
            tag.len()
        } else if let length @ 1.. = match_word(&rest[start..]).len() {
            let end = start + length;
            let elided = &rest[..end + usize::from(is_apostrophe(end))];
            // The period of an abbreviation, as in `(Mr. Jones)`.
            let abbreviated = rest[end..].starts_with('.').then(|| &rest[start..=end]);
            match abbreviated.filter(|word| !rest[end..].starts_with("..") && is_known(word)) {
                Some(word) => {
                    items.push(Item::Word(word.into()));
                    start + word.len()
                }
                None => {
                    let words = resolve_word(elided, &rest[start..end], &is_known);
                    items.extend(words.into_iter().map(|word| Item::Word(word.into())));
                    elided.len()
                }
            }
        } else {
            let is_repeated = matches!(first, '.' | '-' | '—' | '…');
            let length = match is_repeated {
                true => rest.len() - rest.trim_start_matches(first).len(),
                false => first.len_utf8(),
            };
            items.push(Item::Punctuation(rest[..length].into()));
            length
        };
    }
    items
}

/// Splits normalized `text` at its tags, for readers that handle punctuation themselves, as that
/// of pinyin does. Each stretch of other text is one [`Item::Word`].
pub fn split_at_tags(text: &str) -> Vec<Item> {
    let text = normalize_characters(text);
    let (mut items, mut start) = (Vec::new(), 0);
    for (offset, _) in text.char_indices() {
        if let Some(tag) = match_tag(&text[offset..]).filter(|_| offset >= start) {
            items.extend((start < offset).then(|| Item::Word(text[start..offset].into())));
            items.extend((!is_sentence_mark(tag)).then(|| Item::Tag(tag.into())));
            start = offset + tag.len();
        }
    }
    items.extend((start < text.len()).then(|| Item::Word(text[start..].into())));
    items
}

/// Whether all of `word` is one tag: `<noise>`, `[door slam]`, `{LG}`, `++um++` or Kaldi's `!SIL`.
pub fn is_tag(word: &str) -> bool {
    match_tag(word) == Some(word)
}

/// Whether `tag` stands for speech that was not transcribed, as `<unk>` does, and not for a noise.
pub fn is_unknown_speech(tag: &str) -> bool {
    let name: String = tag.matches(char::is_alphabetic).collect();
    UNKNOWN_SPEECH_TAGS.iter().any(|known| known.eq_ignore_ascii_case(&name))
}

/// Whether `character` is a CJK ideograph, with or without a known reading.
pub fn is_ideograph(character: char) -> bool {
    matches!(character, '〇' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}')
        || matches!(character, '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Whether `character` is a letter, a digit or a combining mark.
pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || !character.is_ascii() && is_combining_mark(character)
}

/// Splits `word` into single ideographs and the runs of other characters between them.
pub fn split_ideographs(word: &str) -> impl Iterator<Item = &str> {
    split_between(word, |previous, next| is_ideograph(previous) || is_ideograph(next))
}

/// Splits `word` into its letters and digits, each with the combining marks that follow it.
pub fn split_characters(word: &str) -> impl Iterator<Item = &str> {
    split_between(word, |_, next| !is_combining_mark(next))
        .filter(|cluster| cluster.starts_with(is_word_character))
}

/// Splits `word` at its hyphens, periods, slashes and underscores. A decimal point stays.
pub fn split_compound(word: &str) -> impl Iterator<Item = &str> {
    let bytes = word.as_bytes();
    let is_digit = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_digit);
    let separators = word.match_indices(['-', '.', '/', '_']).filter(move |&(index, mark)| {
        !(mark == "." && is_digit(index.wrapping_sub(1)) && is_digit(index + 1))
    });
    let ends = separators.map(|(index, _)| index).chain([word.len()]);
    let parts = ends.scan(0, |start, end| Some(&word[std::mem::replace(start, end + 1)..end]));
    parts.filter(|part| !part.is_empty())
}

fn split_between(
    mut text: &str,
    is_boundary: impl Fn(char, char) -> bool,
) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut pairs = text.chars().zip(text.char_indices().skip(1));
        let boundary = pairs.find(|&(previous, (_, next))| is_boundary(previous, next));
        let part;
        (part, text) = text.split_at(boundary.map_or(text.len(), |(_, (index, _))| index));
        (!part.is_empty()).then_some(part)
    })
}

/// A word character of a script that puts spaces between words.
fn is_letter(character: char) -> bool {
    is_word_character(character) && !is_ideograph(character)
}

fn is_sentence_mark(tag: &str) -> bool {
    ["<s>", "</s>", "<eps>"].iter().any(|mark| mark.eq_ignore_ascii_case(tag))
}

/// The tag that `text` starts with.
fn match_tag(text: &str) -> Option<&str> {
    if let Some((tag, rest)) = text.split_at_checked(4)
        && matches!(tag, "!SIL" | "!sil")
        && !rest.starts_with(is_word_character)
    {
        return Some(tag);
    }
    let (open, close) = TAG_DELIMITERS.into_iter().find(|(open, _)| text.starts_with(open))?;
    let content = &text[open.len()..];
    // Operators, as in `a < b > c` and `C++ or C++`.
    if matches!(open, "<" | "++") && content.starts_with(char::is_whitespace) {
        return None;
    }
    let mut offsets = content.char_indices().take(MAX_TAG_CHARACTERS + 1).map(|(index, _)| index);
    let end = offsets.find(|&index| content[index..].starts_with(close))?;
    Some(&text[..open.len() + end + close.len()])
}

/// The word that `text` starts with, which is empty if there is none.
fn match_word(text: &str) -> &str {
    let (mut end, mut previous) = (0, ' ');
    let mut characters = text.char_indices().peekable();
    while let Some((index, character)) = characters.next() {
        let next = characters.peek().map_or(' ', |&(_, next)| next);
        let is_connector = match character {
            _ if is_word_character(character) => {
                end = index + character.len_utf8();
                true
            }
            ',' => previous.is_ascii_digit() && next.is_ascii_digit(),
            // A time, or pinyin's `lu:4`.
            ':' => is_letter(previous) && next.is_ascii_digit(),
            '\'' | '-' | '.' | '/' | '_' | '&' | '@' | '·' | '\u{200c}' | '\u{200d}' => {
                is_letter(previous) && is_letter(next)
            }
            _ => false,
        };
        if !is_connector {
            break;
        }
        previous = character;
    }
    &text[..end]
}

/// The sorted offsets of the apostrophes that pair up as quotation marks. Others belong to a word,
/// as in `'em` and `girls'`.
fn find_single_quotes(text: &str) -> Vec<usize> {
    let (mut offsets, mut opening) = (Vec::new(), None);
    for (offset, mark) in text.match_indices(['\'', '‘', '`']) {
        let (before, after) = (&text[..offset], &text[offset + mark.len()..]);
        if before.ends_with(is_ideograph) || after.starts_with(is_ideograph) {
            offsets.push(offset);
        } else if after.starts_with(is_letter) {
            if !before.ends_with(is_letter) {
                opening.get_or_insert(offset);
            }
        } else if let Some(opening) = opening.take() {
            offsets.extend([opening, offset]);
        }
    }
    offsets.sort_unstable();
    offsets
}

/// The known spelling of a word, or its parts if any is known. `elided` is `bare` with any
/// apostrophes at its ends.
fn resolve_word<'a>(
    elided: &'a str,
    bare: &'a str,
    is_known: &impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    if let Some(word) = [elided, bare].into_iter().find(|word| is_known(word)) {
        return vec![word];
    }
    let parts: Vec<&str> =
        split_compound(bare).flat_map(|part| segment_ideographs(part, is_known)).collect();
    if parts.iter().any(|part| is_known(part)) { parts } else { vec![elided] }
}

/// Segments `text` into the fewest unknown characters, and then the fewest words.
fn segment_ideographs<'a>(text: &'a str, is_known: &impl Fn(&str) -> bool) -> Vec<&'a str> {
    let mut offsets = vec![0];
    for part in split_ideographs(text) {
        offsets.push(offsets[offsets.len() - 1] + part.len());
    }
    let count = offsets.len() - 1;
    // For each start: the unknown count and word count of the rest, and the end of its first word.
    let mut best = vec![((0, 0), count); count + 1];
    for start in (0..count).rev() {
        let candidates = (start + 1..=count.min(start + MAX_WORD_CHARACTERS)).filter_map(|end| {
            let is_unknown = !is_known(&text[offsets[start]..offsets[end]]);
            let (unknown_count, word_count) = best[end].0;
            let cost = (unknown_count + usize::from(is_unknown), word_count + 1);
            (!is_unknown || end == start + 1).then_some((cost, end))
        });
        best[start] = candidates.rev().min_by_key(|&(cost, _)| cost).expect("one part is a word");
    }
    let starts = std::iter::successors(Some(0), |&start| Some(best[start].1));
    let starts = starts.take_while(|&start| start < count);
    starts.map(|start| &text[offsets[start]..offsets[best[start].1]]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words and tags of `text` under `vocabulary`, joined by `|`.
    fn join_items(text: &str, vocabulary: &str) -> String {
        let items = tokenize_with(text, |word| vocabulary.split(' ').any(|known| known == word));
        let texts = items.into_iter().filter_map(|item| match item {
            Item::Word(text) | Item::Tag(text) => Some(text),
            Item::Punctuation(_) => None,
        });
        texts.collect::<Vec<_>>().join("|")
    }

    #[test]
    fn tags_and_punctuation_are_separated_from_words() {
        for (text, expected) in [
            ("[laugh]你好世界[noise]", "[laugh]|你好世界|[noise]"),
            ("go [noise], home [door slam] now ++um++.", "go|[noise]|home|[door slam]|now|++um++"),
            ("<s>call ann</s> !SIL {LG}", "call|ann|!SIL|{LG}"),
            ("he said, ‘wait—come back’", "he|said|wait|come|back"),
            ("'wait--come...back,' «he»…said–no", "wait|come|back|he|said|no"),
            ("give ’em the girls", "give|'em|the|girls"),
            ("the girls' well‑known don´t", "the|girls'|well-known|don't"),
            ("a < b, c > d; C++ or C++", "a|b|c|d|C|or|C"),
            ("one,two 1,000 3.5 U.S. AT&T lu:4", "one|two|1,000|3.5|U.S|AT&T|lu:4"),
            ("【笑】他说‘好’。ＯＫ，\u{2f29}林☀️", "[笑]|他说|好|OK|小林"),
            ("ไม่ น้ำ தமிழ் cafe\u{301} ﬁ\u{ad}ne", "ไม่|น้ำ|தமிழ்|café|fine"),
        ] {
            assert_eq!(join_items(text, ""), expected);
        }
    }

    #[test]
    fn a_vocabulary_selects_the_spelling() {
        for (text, vocabulary, expected) in [
            ("'tis the dogs' C++ .", "'tis the dogs' C++ .", "'tis|the|dogs'|C++|."),
            ("girls' (Mr. Jones)", "girls Mr. Mr", "girls|Mr.|Jones"),
            ("well-known, x-ray y-z", "well known x-ray x", "well|known|x-ray|y-z"),
            ("打开空调吧 研究生命", "打开 空调 研究 研究生 生命", "打开|空调|吧|研究|生命"),
            ("买T恤 冰箱", "买 T恤", "买|T恤|冰箱"),
            ("<s> [noise] </s>", "<s> [noise] </s>", "[noise]"),
        ] {
            assert_eq!(join_items(text, vocabulary), expected);
        }
    }

    #[test]
    fn text_between_tags_keeps_its_punctuation() {
        let expected =
            [Item::Word("lu: 好,".into()), Item::Tag("[man]".into()), Item::Word("吗".into())];
        assert_eq!(split_at_tags("<s>lu: 好，[man]吗</s>"), expected);
        assert!(is_unknown_speech("<SPOKEN_NOISE>") && !is_unknown_speech("<NOISE>"));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn no_word_character_outside_a_tag_is_lost(text in "[ab1好é\u{301} '‘’`.,:—_+\\[\\]-]{0,24}") {
            let items = tokenize_with(&text, |word| word.len() % 3 == 0);
            let texts = items.into_iter().map(|(Item::Word(text) | Item::Tag(text) | Item::Punctuation(text))| text);
            let keep_letters = |text: String| text.replace(|c| !is_word_character(c), "");
            assert_eq!(keep_letters(texts.collect()), keep_letters(normalize_characters(&text)));
        }
    }
}
