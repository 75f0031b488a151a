//! Mandarin syllables, and how to get them from pinyin or Chinese characters.

mod hanzi;
mod loanwords;
mod names;
mod spelling;
mod syllable;

pub use hanzi::{is_hanzi, is_reading_of, simplified};
pub use loanwords::approximate_english;
pub use spelling::{is_toned, parse};
pub use syllable::{Final, Initial, Syllable, Tone};

/// Text that is neither Chinese characters nor pinyin.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is neither pinyin nor a Chinese character with a known reading")]
pub struct Unreadable(pub String);

/// The ways to say one syllable of a text, likeliest first.
pub type Readings = Vec<Syllable>;

/// Whether a text may contain a surname, such as 单 (shàn) in 单雄信 or 老单.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Surnames {
    /// A contact's name.
    Likely,
    /// Part of a name that starts with something else, as 区 in 3区.
    NotInitial,
    /// Running text.
    Unlikely,
}

/// The likeliest reading of Chinese characters, pinyin or a mix of both. Punctuation is silent.
pub fn read(text: &str) -> Result<Vec<Syllable>, Unreadable> {
    readings(text, Surnames::Likely).into_iter().map(|readings| Ok(readings?[0])).collect()
}

/// The likeliest reading of running text; a piece that has none is an error in its place.
pub fn read_leniently(text: &str) -> impl Iterator<Item = Result<Syllable, Unreadable>> + use<> {
    readings(text, Surnames::Unlikely).into_iter().map(|readings| Ok(readings?[0]))
}

/// The readings of each syllable of `text`; a piece that has none is an error in its place.
pub fn readings(text: &str, surnames: Surnames) -> Vec<Result<Readings, Unreadable>> {
    let characters: Vec<char> = text.chars().collect();
    let mut syllables = Vec::new();
    for run in characters.chunk_by(|&a, &b| hanzi::is_hanzi(a) == hanzi::is_hanzi(b)) {
        if hanzi::is_hanzi(run[0]) {
            let surnames = if syllables.is_empty() { surnames } else { Surnames::Unlikely };
            syllables.extend(hanzi::readings(run, surnames));
            continue;
        }
        for word in String::from_iter(run).split_whitespace() {
            match parse(word) {
                Ok(parsed) => syllables.extend(parsed.into_iter().map(|one| Ok(vec![one]))),
                Err(unreadable) => syllables.push(Err(unreadable)),
            }
        }
    }
    syllables
}
