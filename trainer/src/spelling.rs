//! Spells the entries of a word list in a model's states.

use crate::acoustic::{Entry, Pronunciation};
use crate::model::Model;
use crate::recipe::Tones;
use lexicon::alternatives::enumerate_paths;
use lexicon::language::{Phone, PhoneId, Segment, Unpronounceable};
use lexicon::list::{ListEntry, ListError, WordList};
use lexicon::pinyin::{Syllable, Tone};
use lexicon::readings::{EntryReadings, MAX_PRONUNCIATIONS};
use rayon::prelude::*;

impl Model {
    /// Every entry of `list` with all its pronunciations, or an error that names the lines of those
    /// that have none.
    pub fn entries(&self, list: &WordList) -> Result<Vec<Entry>, ListError> {
        Ok(self.build_entries(list, self.language.list_readings(list)?))
    }

    /// [`Self::entries`] for `readings` that the model's language has already returned for `list`.
    pub(crate) fn build_entries(
        &self,
        list: &WordList,
        readings: Vec<EntryReadings>,
    ) -> Vec<Entry> {
        let entry = |(entry, readings): (&ListEntry, EntryReadings)| Entry {
            label: entry.label.clone(),
            pronunciations: self.pronunciations(readings.readings),
        };
        list.entries.par_iter().zip(readings).map(entry).collect()
    }

    /// The ways to say a word of running speech, each with its log probability against the likeliest.
    pub fn ways(&self, word: &str) -> Result<Vec<(Vec<Phone>, f32)>, Unpronounceable> {
        let mut segments =
            self.language.transcript(word).into_iter().collect::<Result<Vec<_>, _>>()?;
        if segments.is_empty() {
            return Err(Unpronounceable::Silent);
        }
        vary_tones(&mut segments, self.recipe.tones);
        let weigh = |path: Vec<&Vec<Phone>>| {
            (
                concatenate_path(&path),
                path.iter().map(|way| self.preferences.log_probability(way)).sum(),
            )
        };
        let mut ways: Vec<(Vec<Phone>, f32)> =
            enumerate_paths(&segments, MAX_PRONUNCIATIONS).into_iter().map(weigh).collect();
        let best = ways.iter().map(|way| way.1).fold(f32::MIN, f32::max);
        ways.iter_mut().for_each(|way| way.1 -= best);
        Ok(ways)
    }

    fn pronunciations(&self, readings: Vec<Vec<Segment>>) -> Vec<Pronunciation> {
        let mut pronunciations = Vec::new();
        for mut segments in readings {
            vary_tones(&mut segments, self.recipe.tones);
            for path in enumerate_paths(&segments, MAX_PRONUNCIATIONS) {
                let pronunciation = self.spell(&path);
                if !pronunciations.contains(&pronunciation) {
                    pronunciations.push(pronunciation);
                }
            }
        }
        pronunciations
    }

    fn spell(&self, path: &[&Vec<Phone>]) -> Pronunciation {
        let whole = concatenate_path(path);
        let mut chain = self.units.chain(PhoneId::SILENCE, &whole, PhoneId::SILENCE);
        let segment = |phones: &&Vec<Phone>| {
            let length = phones.iter().map(|phone| usize::from(self.units.length(phone.id))).sum();
            chain.by_ref().take(length).map(|unit| self.units.state(unit)).collect()
        };
        path.iter().map(segment).collect()
    }
}

fn concatenate_path(path: &[&Vec<Phone>]) -> Vec<Phone> {
    path.iter().copied().flatten().copied().collect()
}

/// Gives each syllable a branch for each tone that the model should listen for.
fn vary_tones(segments: &mut [Segment], tones: Tones) {
    let tone_of = |phones: &[Phone]| phones[phones.len() - 1].tone;
    for index in 0..segments.len() {
        let next = segments.get(index + 1).map(|ways| tone_of(&ways[0]));
        let ends_word = next.is_none() && index > 0;
        let mut branches = Segment::new();
        for mut phones in std::mem::take(&mut segments[index]) {
            let spoken = match (tones, tone_of(&phones)) {
                (Tones::Toneless, _) => vec![Tone::Unmarked],
                (_, Tone::Unmarked) => Tone::SPOKEN[..4].to_vec(),
                (Tones::Tonal, tone) => vec![tone],
                (Tones::Sandhi | Tones::MultiTone, tone) => {
                    let may_fade = ends_word && tones == Tones::MultiTone;
                    let neutral = may_fade.then_some(Tone::Neutral);
                    [Some(tone), sandhi(&phones, next), neutral].into_iter().flatten().collect()
                }
            };
            for tone in spoken {
                phones.last_mut().expect("a segment has phones").tone = tone;
                if !branches.contains(&phones) {
                    branches.push(phones.clone());
                }
            }
        }
        segments[index] = branches;
    }
}

/// The tone that a syllable changes to before the tone `next`. Pinyin cannot tell 一 and 不 from
/// their homophones, so those get the branch too.
fn sandhi(phones: &[Phone], next: Option<Tone>) -> Option<Tone> {
    let is = |pinyin| {
        let is_same = |syllable: &Syllable| lexicon::language::syllable_phones(*syllable) == phones;
        lexicon::pinyin::parse(pinyin).is_ok_and(|parsed| parsed.iter().any(is_same))
    };
    match next? {
        Tone::Third if phones[phones.len() - 1].tone == Tone::Third => Some(Tone::Second),
        Tone::Fourth => is("yi1 bu4").then_some(Tone::Second),
        _ => is("yi1").then_some(Tone::Fourth),
    }
}
