//! Approximates an English pronunciation with Mandarin syllables.

use super::{Syllable, Tone};

/// An ARPAbet consonant, its nearest initials, and the syllable for it where no vowel follows.
const CONSONANTS: [(&str, &str, &str); 24] = [
    ("B", "b", "bu"),
    ("CH", "ch q", "qi"),
    ("D", "d", "de"),
    ("DH", "z d", "zi"),
    ("F", "f", "fu"),
    ("G", "g", "ge"),
    ("HH", "h", "he"),
    ("JH", "zh j", "ji"),
    ("K", "k", "ke"),
    ("L", "l", "er"),
    ("M", "m", "mu"),
    ("N", "n", "en"),
    ("NG", "g", "en"),
    ("P", "p", "pu"),
    ("R", "r l", ""),
    ("S", "s x", "si"),
    ("SH", "sh x", "shi"),
    ("T", "t", "te"),
    ("TH", "s x", "si"),
    ("V", "w", "fu"),
    ("W", "w", "wu"),
    ("Y", "y", "yi"),
    ("Z", "z j", "zi"),
    ("ZH", "r j", "ri"),
];

/// An ARPAbet vowel, its nearest finals, and the nearest finals when a nasal closes the syllable.
const VOWELS: [(&str, &str, &str); 15] = [
    ("AA", "a ao", "ang an"),
    ("AE", "ai a", "an ian"),
    ("AH", "e a", "en un an eng"),
    ("AO", "ao o uo", "ang ong"),
    ("AW", "ao a", "ang"),
    ("AY", "ai ei a", "an"),
    ("EH", "ai ei e", "en an"),
    ("ER", "er e o", "en un eng"),
    ("EY", "ei ai e", "en an"),
    ("IH", "i ei ui", "in ing en"),
    ("IY", "i ei ui", "in ing en"),
    ("OW", "ou o uo", "ong eng"),
    ("OY", "uo o ou", "un en"),
    ("UH", "u ou", "un ong en"),
    ("UW", "u ou", "un ong en"),
];

/// The initials that are tried for a vowel with no consonant before it.
const ZERO_INITIALS: &str = " w y";

/// The syllables nearest to ARPAbet `phones`. Their tones are unmarked, except that a syllable for a
/// lone consonant is neutral.
pub fn approximate_english(mut phones: &[&str]) -> Vec<Syllable> {
    let find_vowel = |phone: Option<&&str>| VOWELS.iter().find(|vowel| Some(&vowel.0) == phone);
    let mut syllables = Vec::new();
    while let Some(&first) = phones.first() {
        let consonant = CONSONANTS.iter().find(|consonant| consonant.0 == first);
        let onset_length = usize::from(consonant.is_some());
        let initials = consonant.map_or(ZERO_INITIALS, |consonant| consonant.1);
        let full_syllable = find_vowel(phones.get(onset_length)).and_then(|&(_, open, nasal)| {
            let rest = &phones[onset_length + 1..];
            let has_nasal_coda =
                matches!(rest, ["N" | "NG", ..]) && find_vowel(rest.get(1)).is_none();
            let closed = find_syllable(initials, nasal).filter(|_| has_nasal_coda);
            closed
                .map(|syllable| (syllable, 2))
                .or_else(|| Some((find_syllable(initials, open)?, 1)))
        });
        let length = match full_syllable {
            Some((syllable, rhyme_length)) => {
                syllables.push(syllable);
                onset_length + rhyme_length
            }
            None => {
                let lone = consonant.and_then(|consonant| Syllable::spelled(consonant.2));
                syllables.extend(lone.map(|syllable| syllable.with_tone(Tone::Neutral)));
                1
            }
        };
        phones = &phones[length..];
    }
    syllables
}

/// The first valid syllable, trying `finals` in order.
fn find_syllable(initials: &str, finals: &str) -> Option<Syllable> {
    let spellings = finals
        .split(' ')
        .flat_map(|rhyme| initials.split(' ').map(move |initial| format!("{initial}{rhyme}")));
    // In zhi and ju, the letters i and u stand for vowels that English lacks.
    let is_near = |syllable: &Syllable| {
        !syllable.rhyme.name().starts_with('v') && !syllable.rhyme.name().starts_with("ii")
    };
    spellings.filter_map(|spelling| Syllable::spelled(&spelling)).find(is_near)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_consonant_and_vowel_pair_has_syllables() {
        for (vowel, ..) in VOWELS {
            assert_eq!(approximate_english(&[vowel]).len(), 1, "{vowel}");
            for (consonant, ..) in CONSONANTS {
                assert!(
                    (1..=2).contains(&approximate_english(&[consonant, vowel]).len()),
                    "{consonant} {vowel}"
                );
            }
        }
    }
}
