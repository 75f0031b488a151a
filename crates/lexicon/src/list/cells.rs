//! Classifies the text of one cell.

use unicode_normalization::UnicodeNormalization;

use crate::english::is_vowel;
use crate::numbers::Number;
use crate::phonetics::is_arpabet;
use crate::pinyin::{self, is_hanzi};

const MIN_PHONE_DIGITS: usize = 7;

const DEPARTMENT_SUFFIXES: &str = "部 科 处 處 组 組 部门 部門 中心 公司 办公室 车间 团队";
const DEPARTMENTS: &str = "销售 财务 市场 研发 人事 行政 技术 客服 采购 运营 法务 家人 同事 朋友 同学 客户 \
    sales finance marketing engineering accounting accounts hr it legal support operations \
    purchasing research admin administration logistics production resources department dept team \
    family friends";

/// Trims `cell`, composes its characters, removes invisible ones and collapses its spaces. Line
/// feeds are kept.
pub fn clean_cell(cell: &str) -> String {
    let is_invisible = |c: char| matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
    let visible: String = cell.nfc().filter(|&c| !is_invisible(c)).collect();
    let words = visible.trim().split(|c: char| c != '\n' && (c.is_whitespace() || c.is_control()));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A telephone number or an e-mail address.
pub fn is_contact_detail(cell: &str) -> bool {
    let is_email =
        !cell.contains(' ') && cell.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    is_email
        || is_numeric(cell) && cell.chars().filter(|c| c.is_numeric()).count() >= MIN_PHONE_DIGITS
}

/// A number, date or code: digits, with at most two letters as in `E1024` or `1.38E+10`.
pub fn is_numeric(cell: &str) -> bool {
    let letter_count = cell.chars().filter(|c| c.is_alphabetic()).count();
    let digit_count = cell.chars().filter(|c| c.is_numeric()).count();
    digit_count > letter_count && letter_count <= 2 && !cell.contains(is_hanzi)
}

/// A value that no header has and that is seldom a name.
pub fn is_data(cell: &str) -> bool {
    is_numeric(cell) || is_contact_detail(cell)
}

pub fn is_department(cell: &str) -> bool {
    let last_word = cell.rsplit(' ').next().unwrap_or_default();
    cell.chars().count() > 2 && DEPARTMENT_SUFFIXES.split(' ').any(|suffix| cell.ends_with(suffix))
        || DEPARTMENTS.split_whitespace().any(|name| name.eq_ignore_ascii_case(last_word))
}

/// Whether `cell` is unmistakably a pronunciation of `label`: pinyin with tones, pinyin that
/// matches its characters, ARPAbet phones, or the words for its number.
pub fn is_pronunciation(label: &str, cell: &str) -> bool {
    let is_number_in_words = || {
        let number = Number::Digits(label.into());
        number
            .spell_english()
            .into_iter()
            .chain(number.spell_mandarin(false))
            .any(|form| form.eq_ignore_ascii_case(cell))
    };
    is_phone_string(cell)
        || is_pinyin_for(label, cell.split(['/', '|', ';']).next().unwrap_or(cell))
        || !label.is_empty()
            && label.bytes().all(|byte| byte.is_ascii_digit())
            && is_number_in_words()
}

fn is_phone_string(text: &str) -> bool {
    let mut phones = text.split_whitespace().map(|phone| phone.trim_end_matches(['0', '1', '2']));
    phones.clone().all(is_arpabet) && phones.clone().count() >= 2 && phones.any(is_vowel)
}

fn is_pinyin_for(label: &str, text: &str) -> bool {
    if text.contains(is_hanzi) {
        return false;
    }
    let Ok(syllables) = pinyin::parse(text) else { return false };
    let characters: Vec<char> = label.chars().filter(|&c| is_hanzi(c)).collect();
    let matches = characters
        .iter()
        .zip(&syllables)
        .filter(|(c, syllable)| pinyin::is_reading_of(**c, **syllable));
    text.split_whitespace().next().is_some_and(pinyin::is_toned)
        || syllables.len() == characters.len() && 2 * matches.count() > characters.len()
}

/// Splits `保护 bao3 hu4`, `保护（bǎohù）` or `Kevin K EH V IH N` into a label and its pronunciation.
pub fn split_inline_pronunciation(cell: &str) -> (&str, Option<&str>) {
    let is_separator = |c: char| " ,;:=|/([".contains(files::narrow(c));
    let hanzi_end =
        cell.char_indices().rfind(|(_, c)| is_hanzi(*c)).map(|(offset, c)| offset + c.len_utf8());
    let start = hanzi_end.unwrap_or(0);
    let separators = cell[start..].match_indices(is_separator).map(|(offset, _)| start + offset);
    for offset in hanzi_end.into_iter().chain(separators) {
        let label = cell[..offset].trim_end_matches(is_separator);
        let tail = cell[offset..]
            .trim_start_matches(is_separator)
            .trim_end_matches([')', '）', ']', '】', '/']);
        let is_pinyin = is_pinyin_for(label, tail.split(['/', '|', ';']).next().unwrap_or(tail))
            && {
                let syllable_count = pinyin::parse(tail).map_or(0, |syllables| syllables.len());
                match hanzi_end {
                    // 儿 may merge into the syllable before it.
                    Some(_) => {
                        syllable_count
                            >= label.chars().filter(|&c| is_hanzi(c) && c != '儿').count()
                    }
                    None => {
                        !label.split(' ').any(pinyin::is_toned)
                            && (syllable_count > 1 || pinyin::parse(label).is_err())
                    }
                }
            };
        let is_phones = is_phone_string(tail)
            && !is_phone_string(cell)
            && !is_arpabet(label)
            && (tail.split(' ').count() > 2 || tail.contains(['0', '1', '2']));
        // 李Li is one name in two scripts.
        let is_attached = cell[offset..].starts_with(char::is_uppercase);
        if !label.is_empty() && !is_attached && (is_pinyin || is_phones) {
            return (label, Some(tail));
        }
    }
    (cell, None)
}

/// Splits `yue4 le4 / le4 le4` into its alternatives. Any other `text` is one pronunciation.
pub fn split_alternatives<'a>(label: &str, text: &'a str) -> Vec<&'a str> {
    let parts: Vec<&str> =
        text.split(|c| "/|;,".contains(files::narrow(c))).map(str::trim).collect();
    let character_count = label.chars().filter(|&c| is_hanzi(c)).count();
    let is_whole = |part: &&str| {
        is_phone_string(part)
            || character_count > 0
                && pinyin::parse(part).is_ok_and(|syllables| syllables.len() == character_count)
    };
    if parts.len() > 1 && parts.iter().all(is_whole) { parts } else { vec![text] }
}
