//! Readings of Chinese characters: by the word that they stand in where that is known, and
//! otherwise every reading in common use.

use std::collections::HashMap;
use std::sync::LazyLock;

use ::pinyin::{ToPinyin, ToPinyinMulti};

use super::names::add_name_readings;
use super::{Readings, Surnames, Syllable, Unreadable, parse};

/// In characters; `words.txt` has none longer.
const LONGEST_WORD: usize = 4;

/// Characters with more than one everyday reading, the likeliest first.
const POLYPHONES: &str = "\
    长 chang2 zhang3,重 zhong4 chong2,乐 le4 yue4,行 xing2 hang2,朝 chao2 zhao1,都 du1 dou1,\
    藏 cang2 zang4,传 chuan2 zhuan4,调 diao4 tiao2,曾 ceng2 zeng1,还 hai2 huan2,地 di4 de5,\
    得 de2 de5 dei3,了 le5 liao3,着 zhe5 zhuo2 zhao2,差 cha1 chai1,弹 dan4 tan2,率 lv4 shuai4,\
    降 jiang4 xiang2,角 jiao3 jue2,觉 jue2 jiao4,薄 bo2 bao2,柏 bai3 bo2,泊 bo2 po1,\
    勒 le4 lei1,什 shi2 shen2,似 si4 shi4,卜 bu3 bo5,塞 sai4 sai1 se4,厦 sha4 xia4,\
    茜 qian4 xi1,莘 shen1 xin1,蔚 wei4 yu4,番 fan1 pan1,蚌 bang4 beng4,血 xue4 xie3,\
    谁 shei2 shui2,露 lu4 lou4,模 mo2 mu2,劲 jin4 jing4,奇 qi2 ji1,晟 sheng4 cheng2,\
    珲 hun2 hui1,莞 guan3 wan3,浚 jun4 xun4,堡 bao3 bu3 pu4,佛 fo2,子 zi3,\
    嗯 en4,呣 mu2";

struct Tables {
    words: HashMap<&'static str, &'static str>,
    simplified: HashMap<char, char>,
    polyphones: HashMap<&'static str, &'static str>,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let rows = |text: &'static str| text.lines().filter(|line| !line.starts_with('#'));
    let keyed = |row: &'static str| row.split_once(' ');
    Tables {
        words: rows(include_str!("words.txt")).filter_map(keyed).collect(),
        simplified: rows(include_str!("traditional.txt"))
            .filter_map(keyed)
            .flat_map(|(traditional, simplified)| traditional.chars().zip(simplified.chars()))
            .collect(),
        polyphones: POLYPHONES.split(',').filter_map(keyed).collect(),
    }
});

/// Whether it is a Chinese character with a known reading.
pub fn is_hanzi(character: char) -> bool {
    character >= '〇' && character.to_pinyin().is_some()
}

/// The simplified form of a traditional character. Any other stays.
pub fn simplified(character: char) -> char {
    if character < '〇' {
        return character;
    }
    TABLES.simplified.get(&character).copied().unwrap_or(character)
}

/// The readings of each character of an unbroken run.
pub(super) fn readings(run: &[char], surnames: Surnames) -> Vec<Result<Readings, Unreadable>> {
    let simplified: Vec<char> = run.iter().copied().map(simplified).collect();
    let mut readings: Vec<Readings> = Vec::with_capacity(run.len());
    let mut word_lengths = vec![1; run.len()];
    while readings.len() < run.len() {
        let at = readings.len();
        match longest_match(&TABLES.words, &simplified[at..]) {
            Some(word) => {
                word_lengths[at..at + word.len()].fill(word.len());
                readings.extend(word.into_iter().map(|syllable| vec![syllable]));
            }
            None => readings.push(character_readings(run[at], simplified[at])),
        }
    }
    if surnames != Surnames::Unlikely {
        add_name_readings(&simplified, &word_lengths, surnames, &mut readings);
    }
    let checked = |(readings, character): (Readings, &char)| match readings.is_empty() {
        true => Err(Unreadable(character.to_string())),
        false => Ok(readings),
    };
    readings.into_iter().zip(run).map(checked).collect()
}

/// Whether `syllable`, in any tone, is a dictionary reading of `character`.
pub fn is_reading_of(character: char, syllable: Syllable) -> bool {
    let all = character.to_pinyin_multi().into_iter().flatten();
    let mut all = all.flat_map(|reading| parse(reading.with_tone()).unwrap_or_default());
    all.any(|reading| reading.with_tone(syllable.tone) == syllable)
}

fn longest_match(table: &HashMap<&str, &str>, text: &[char]) -> Option<Vec<Syllable>> {
    let lookup = |length| table.get(String::from_iter(&text[..length]).as_str());
    parse((1..=LONGEST_WORD.min(text.len())).rev().find_map(lookup)?).ok()
}

fn character_readings(character: char, simplified: char) -> Readings {
    let listed = TABLES.polyphones.get(simplified.to_string().as_str());
    let in_dictionary = || {
        let mut all = character.to_pinyin_multi()?.into_iter();
        all.find_map(|reading| parse(reading.with_tone()).ok().filter(|one| one.len() == 1))
    };
    let mut readings = listed.and_then(|text| parse(text).ok()).or_else(in_dictionary);
    for syllable in readings.iter_mut().flatten().filter(|one| one.tone == super::Tone::Unmarked) {
        syllable.tone = super::Tone::Neutral;
    }
    readings.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_row_is_pinyin() {
        for (word, reading) in &TABLES.words {
            assert!(word.chars().count() <= LONGEST_WORD, "{word}");
            assert_eq!(parse(reading).unwrap().len(), word.chars().count(), "{word}");
        }
        assert!(TABLES.polyphones.values().all(|readings| parse(readings).is_ok()));
        assert!(TABLES.words.len() > 5000);
    }
}
