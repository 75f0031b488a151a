//! Reads pinyin as people type it: `chong2 qing4`, `Chóngqìng`, `chongqing`, `Xi'an`, `lu:4`.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Syllable, Tone, Unreadable};

/// As in `zhuang`.
const LONGEST_SYLLABLE: usize = 6;

/// Letters with no break or tone number between them, and the tone written on each.
#[derive(Default)]
struct Run {
    letters: String,
    tones: Vec<Tone>,
}

/// Splits pinyin into syllables. In a word that has tones, a syllable without one is neutral.
pub fn parse(text: &str) -> Result<Vec<Syllable>, Unreadable> {
    let mut syllables = Vec::new();
    for word in text.split_whitespace() {
        let mut parsed = parse_word(word).ok_or_else(|| Unreadable(word.into()))?;
        if parsed.iter().any(|syllable| syllable.tone != Tone::Unmarked) {
            for syllable in parsed.iter_mut().filter(|one| one.tone == Tone::Unmarked) {
                syllable.tone = Tone::Neutral;
            }
        }
        syllables.extend(parsed);
    }
    Ok(syllables)
}

/// Whether `word` is pinyin with tone numbers or marks. `A4`, `Mike2` and `René` are not: the
/// first is a code, and the others have no tone on their first syllable.
pub fn is_toned(word: &str) -> bool {
    let is_code = matches!(word.as_bytes(), [b'A'..=b'Z', b'0'..=b'9', ..]);
    let first = parse_word(word).and_then(|syllables| syllables.first().copied());
    !is_code && first.is_some_and(|syllable| syllable.tone != Tone::Unmarked)
}

fn parse_word(word: &str) -> Option<Vec<Syllable>> {
    let mut syllables = Vec::new();
    let mut run = Run::default();
    for character in word.nfkd().flat_map(char::to_lowercase) {
        match character {
            'a'..='z' => {
                run.letters.push(character);
                run.tones.push(Tone::Unmarked);
            }
            '\u{308}' | ':' if run.letters.ends_with('u') => {
                run.letters.pop();
                run.letters.push('v');
            }
            '\u{304}' => *run.tones.last_mut()? = Tone::First,
            '\u{301}' => *run.tones.last_mut()? = Tone::Second,
            // A breve is a common stand-in for the caron.
            '\u{30c}' | '\u{306}' => *run.tones.last_mut()? = Tone::Third,
            '\u{300}' => *run.tones.last_mut()? = Tone::Fourth,
            '0'..='5' => {
                let number = character as usize - '0' as usize;
                *run.tones.last_mut()? = Tone::SPOKEN[(number + 4) % 5];
                syllables.extend(std::mem::take(&mut run).split()?);
            }
            _ if character.is_alphanumeric() || is_combining_mark(character) => return None,
            _ => syllables.extend(std::mem::take(&mut run).split()?),
        }
    }
    syllables.extend(run.split()?);
    Some(syllables)
}

impl Run {
    /// The split with the fewest syllables among those that need no apostrophe, if there is one:
    /// `fangan` is fan-gan, `xian` one syllable and `xīān` two.
    fn split(&self) -> Option<Vec<Syllable>> {
        let length = self.letters.len();
        // For each start: the cost of the rest, its first syllable, and where that ends.
        let mut best: Vec<Option<(usize, Syllable, usize)>> = vec![None; length];
        for start in (0..length).rev() {
            for end in (start + 1..=length.min(start + LONGEST_SYLLABLE)).rev() {
                let rest = if end == length { Some(0) } else { best[end].map(|(cost, ..)| cost) };
                let (Some(rest), Some((syllable, cost))) = (rest, self.syllable(start, end)) else {
                    continue;
                };
                if best[start].is_none_or(|(known, ..)| rest + cost < known) {
                    best[start] = Some((rest + cost, syllable, end));
                }
            }
        }
        let (mut syllables, mut start) = (Vec::new(), 0);
        while start < length {
            let (_, syllable, end) = best[start]?;
            syllables.push(syllable);
            start = end;
        }
        Some(syllables)
    }

    /// The syllable that these letters spell, and the cost of choosing it.
    fn syllable(&self, start: usize, end: usize) -> Option<(Syllable, usize)> {
        let letters = &self.letters[start..end];
        let mut tones = self.tones[start..end].iter().filter(|&&tone| tone != Tone::Unmarked);
        let tone = tones.next().copied().unwrap_or(Tone::Unmarked);
        if tones.next().is_some() {
            return None;
        }
        // The r of nǎr.
        if letters == "r" && end == self.letters.len() && (start > 0 || tone == Tone::Neutral) {
            return Some((Syllable::spelled("er")?.with_tone(tone), 2));
        }
        let needs_apostrophe = start > 0 && letters.starts_with(['a', 'o', 'e']);
        Some((Syllable::spelled(letters)?.with_tone(tone), if needs_apostrophe { 4 } else { 1 }))
    }
}
