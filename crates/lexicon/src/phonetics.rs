//! Phones as the International Phonetic Alphabet describes them: for the questions of a tree, and
//! to pair the phones of two languages. IPA, CMUdict's ARPAbet and Mandarin's units are known.

use unicode_normalization::UnicodeNormalization;

/// A manner, then a place with its voiceless and voiced symbols.
const CONSONANTS: &str = "\
    affricate alveolar:ts:dz postalveolar:tʃ:dʒ retroflex:ʈʂ:ɖʐ palatal:tɕ:dʑ
    plosive labial:p:b alveolar:t:d retroflex:ʈ:ɖ palatal:c:ɟ velar:k:ɡ velar::g uvular:q:ɢ glottal:ʔ:
    nasal labial::m labiodental::ɱ alveolar::n retroflex::ɳ palatal::ɲ velar::ŋ uvular::ɴ
    fricative labial:ɸ:β labiodental:f:v dental:θ:ð alveolar:s:z postalveolar:ʃ:ʒ retroflex:ʂ:ʐ
    fricative palatal:ɕ:ʑ palatal:ç:ʝ velar:x:ɣ uvular:χ:ʁ pharyngeal:ħ:ʕ glottal:h:ɦ
    approximant labial:ʍ:w labial::ɥ labiodental::ʋ alveolar::ɹ retroflex::ɻ palatal::j velar::ɰ
    lateral alveolar:ɬ:l alveolar::ɫ retroflex::ɭ palatal::ʎ
    trill alveolar::r uvular::ʀ
    tap alveolar::ɾ retroflex::ɽ";

/// A height, then a backness with its unrounded and rounded symbols.
const VOWELS: &str = "\
    close front:i:y central:ɨ:ʉ back:ɯ:u
    near-close front:ɪ:ʏ back::ʊ
    close-mid front:e:ø central:ɘ:ɵ back:ɤ:o
    mid central:ə: central:ɚ:
    open-mid front:ɛ:œ central:ɜ:ɞ central:ɝ: back:ʌ:ɔ
    near-open front:æ: central:ɐ:
    open front:a:ɶ back:ɑ:ɒ";

pub(crate) const ARPABET: &str = "AA:ɑ AE:æ AH:ʌ AO:ɔ AW:aʊ AX:ə AY:aɪ B:b CH:tʃ D:d DH:ð DX:ɾ EH:ɛ ER:ɜ˞ EY:eɪ F:f G:ɡ \
    HH:h IH:ɪ IX:ɨ IY:i JH:dʒ K:k L:l M:m N:n NG:ŋ OW:oʊ OY:ɔɪ P:p R:ɹ S:s SH:ʃ T:t TH:θ UH:ʊ UW:u V:v \
    W:w Y:j Z:z ZH:ʒ";

/// Units that are left out, such as `m` and `in`, are their own IPA.
pub(crate) const MANDARIN: &str = "b:p p:pʰ d:t t:tʰ g:k k:kʰ h:x j:tɕ q:tɕʰ x:ɕ zh:ʈʂ ch:ʈʂʰ sh:ʂ r:ʐ z:ts c:tsʰ \
    _a:ʔ _o:ʔ _e:ʔ _i:j _u:w _v:ɥ e:ɤ er:ə˞ v:y ii:ɨ iii:ɨ˞ ai:aɪ ei:eɪ ao:aʊ ou:oʊ en:ən ang:ɑŋ eng:əŋ \
    ong:ʊŋ ing:iŋ iong:yʊŋ ve:yɛ van:yɛn vn:yn";

/// Whether ARPAbet has a phone of this name.
pub fn is_arpabet(name: &str) -> bool {
    ipa_in(ARPABET, name).is_some()
}

pub(crate) fn ipa_in(table: &'static str, name: &str) -> Option<&'static str> {
    table.split_whitespace().find_map(|pair| pair.strip_prefix(name)?.strip_prefix(':'))
}

/// What sets a sound apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// False for a consonant.
    pub is_vowel: bool,
    /// Manner, place and voicing, or height, backness and rounding; then whatever follows the first
    /// symbol, such as length, aspiration, nasalisation or a glide.
    pub(crate) attributes: [String; 4],
}

impl Description {
    /// In how many attributes two sounds differ. A vowel and a consonant differ in all.
    pub fn distance(&self, other: &Self) -> usize {
        let pairs = self.attributes.iter().zip(&other.attributes);
        pairs.filter(|(a, b)| a != b || self.is_vowel != other.is_vowel).count()
    }

    pub(crate) fn of_ipa(symbols: &str) -> Option<Self> {
        let is_sound = |c: &char| !matches!(c, '\u{361}' | 'ˈ' | 'ˌ');
        let symbols: String = symbols.nfd().filter(is_sound).collect();
        let tables = [
            (false, CONSONANTS, ["voiceless", "voiced"]),
            (true, VOWELS, ["unrounded", "rounded"]),
        ];
        let mut matches = Vec::new();
        for (is_vowel, table, kinds) in tables {
            for (row, cells) in table.lines().filter_map(|line| line.trim().split_once(' ')) {
                for (column, pair) in cells.split(' ').filter_map(|cell| cell.split_once(':')) {
                    for (symbol, kind) in
                        pair.split(':').zip(kinds).filter(|(symbol, _)| !symbol.is_empty())
                    {
                        let rest = symbols.strip_prefix(&symbol.nfd().collect::<String>());
                        let attributes =
                            rest.map(|rest| [row, column, kind, rest].map(String::from));
                        matches.extend(attributes.map(|attributes| Self { is_vowel, attributes }));
                    }
                }
            }
        }
        matches.into_iter().min_by_key(|description| description.attributes[3].len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sounds_differ_by_their_attributes() {
        let distance =
            |a, b| Description::of_ipa(a).unwrap().distance(&Description::of_ipa(b).unwrap());
        let cases = [
            ("p", "b", 1),
            ("p", "ɡ", 2),
            ("ɑ̃", "ɑ", 1),
            ("t͡ʃ", "ʃ", 1),
            ("ç", "x", 1),
            ("g", "ɡ", 0),
            ("i", "j", 4),
        ];
        for (a, b, expected) in cases {
            assert_eq!(distance(a, b), expected, "{a} {b}");
        }
    }

    #[test]
    fn every_arpabet_phone_is_described() {
        assert!(
            ARPABET
                .split_whitespace()
                .all(|pair| Description::of_ipa(pair.split(':').nth(1).unwrap()).is_some())
        );
    }
}
