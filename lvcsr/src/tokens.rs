//! Text as the words, characters or syllables that are modelled and counted.

use lexicon::dictionary::key;
use lexicon::pinyin::{self, Syllable, Tone, Unreadable};
use lexicon::transcript::{self, Item};
use serde::{Deserialize, Serialize};

/// The unit that text is split into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Token {
    /// What stands between spaces. Chinese has no spaces, so each of its characters is a word.
    Word,
    /// Letters and digits with their combining marks, and Chinese characters.
    Character,
    /// Mandarin syllables without their tones, from characters or pinyin.
    Syllable,
}

impl Token {
    /// The tokens of `text` in upper case, without tags or the punctuation around words.
    pub fn cut(self, text: &str) -> Vec<String> {
        let items = match self {
            Self::Word | Self::Character => transcript::tokenize(text),
            Self::Syllable => transcript::split_at_tags(text),
        };
        let spell_syllable = |syllable: Result<Syllable, Unreadable>| match syllable {
            Ok(syllable) => vec![syllable.with_tone(Tone::Unmarked).to_string().to_uppercase()],
            Err(Unreadable(text)) => Self::Word.cut(&text),
        };
        let mut tokens = Vec::new();
        for word in items.into_iter().filter_map(Item::into_word) {
            match self {
                Self::Word => tokens.extend(transcript::split_ideographs(&word).map(key)),
                Self::Character => {
                    tokens.extend(transcript::split_characters(&key(&word)).map(String::from));
                }
                Self::Syllable => {
                    tokens.extend(pinyin::read_leniently(&word).flat_map(spell_syllable));
                }
            }
        }
        tokens
    }

    /// The tokens that scoring compares. Inaudible differences are removed: compounds are split,
    /// apostrophes at the ends of words are dropped, and traditional characters are simplified.
    pub fn split_for_scoring(self, text: &str) -> Vec<String> {
        let tokens = self.cut(&simplify_characters(&transcript::normalize_characters(text)));
        let parts = tokens.iter().flat_map(|token| transcript::split_compound(token));
        parts.map(|part| part.trim_matches('\'').into()).collect()
    }
}

/// Replaces each traditional Chinese character of `text` with its simplified form.
pub(crate) fn simplify_characters(text: &str) -> String {
    text.chars().map(pinyin::simplified).collect()
}

#[cfg(test)]
mod tests {
    use super::Token;

    #[test]
    fn case_punctuation_and_fillers_do_not_count() {
        assert_eq!(
            Token::Word.cut("“Don’t,” [cough] she said — <NOISE> 'em."),
            ["DON'T", "SHE", "SAID", "'EM"]
        );
        assert_eq!(Token::Character.cut("It's ++um++ 北京。"), ["I", "T", "S", "北", "京"]);
        assert_eq!(Token::Character.cut("ไม่"), ["ไ", "ม่"]);
    }

    #[test]
    fn mandarin_is_the_same_however_it_is_spaced_or_spelled() {
        assert_eq!(Token::Word.cut("重庆 GDP，好"), Token::Word.cut("重 庆gdp 好"));
        for text in ["[man]重庆，绿", "chong2 qing4 lv4", "Chóngqìng lǜ", "<s>CHONG QING LV</s>"]
        {
            assert_eq!(Token::Syllable.cut(text), ["CHONG", "QING", "LV"], "{text}");
        }
    }

    #[test]
    fn scoring_ignores_inaudible_differences() {
        assert_eq!(
            Token::Word.split_for_scoring("well-known U.S. girls' 3.5 國"),
            ["WELL", "KNOWN", "U", "S", "GIRLS", "3.5", "国"]
        );
    }
}
