//! Many voices recording a corpus.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Accent, Name, RATE, Voice, random, script};
use crate::audio::{self, AudioError};
use crate::dataset::{Audio, Corpus, Utterance};

/// Synthetic speakers, men and women by turns. Crowds with different seeds share no speaker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Crowd {
    /// Chooses the voices and their words.
    pub seed: u32,
    /// How many speak.
    pub speakers: u32,
    /// How many utterances each records.
    pub utterances_each: u32,
    /// Given to pairs of speakers in turn.
    pub accents: Vec<Accent>,
    /// Speech over room noise, in decibels; each speaker's is within 6 of it.
    pub snr_db: f32,
}

impl Default for Crowd {
    fn default() -> Self {
        let accents =
            vec![Accent::Standard, Accent::Southern, Accent::Standard, Accent::Southwestern];
        Self { seed: 0, speakers: 24, utterances_each: 20, accents, snr_db: 20.0 }
    }
}

/// One utterance, not yet spoken.
#[derive(Clone, Debug)]
pub struct Take {
    /// Unique among crowds, and beginning with `speaker`.
    pub id: String,
    /// Who says it.
    pub speaker: String,
    /// How they speak.
    pub accent: Accent,
    /// The transcript.
    pub text: String,
    pinyin: String,
    voice: Voice,
    number: u64,
}

impl Take {
    /// The recording, at [`RATE`].
    pub fn samples(&self) -> Vec<i16> {
        self.voice.say(&self.pinyin, self.number)
    }

    /// As part of a corpus, with `samples` for its sound.
    pub fn utterance(&self, samples: Vec<i16>) -> Utterance {
        Utterance {
            id: self.id.clone(),
            speaker: self.speaker.clone(),
            accent: None,
            text: self.text.clone(),
            audio: Audio::Memory { rate_hz: RATE, samples: samples.into() },
        }
    }
}

impl Crowd {
    /// Speech to train on: random syllables, transcribed in pinyin.
    pub fn sentences(&self) -> Vec<Take> {
        let (syllables, random) = (script::syllables(), &mut random(self.seed.into(), 2));
        self.takes(|_| {
            let pinyin = script::sentence(&syllables, random);
            Name { label: pinyin.clone(), pinyin }
        })
    }

    /// Speech to test on: `names` in turn, round and round, transcribed by their labels.
    ///
    /// # Panics
    /// If there are no names.
    pub fn words(&self, names: &[Name]) -> Vec<Take> {
        self.takes(|number| names[number as usize % names.len()].clone())
    }

    fn takes(&self, mut line: impl FnMut(u64) -> Name) -> Vec<Take> {
        let mut takes = Vec::new();
        let mut accents = self.accents.iter().flat_map(|&accent| [accent; 2]).cycle();
        for index in 0..self.speakers {
            let accent = accents.next().unwrap_or(Accent::Standard);
            let voice =
                Voice::new(u64::from(self.seed) << 32 | u64::from(index), accent, self.snr_db);
            let speaker = format!("synth{}-{index:03}", self.seed);
            for utterance in 0..self.utterances_each {
                let number = takes.len() as u64;
                let Name { label: text, pinyin } = line(number);
                let id = format!("{speaker}-{utterance:04}");
                takes.push(Take {
                    id,
                    speaker: speaker.clone(),
                    accent,
                    text,
                    pinyin,
                    voice: voice.clone(),
                    number,
                });
            }
        }
        takes
    }
}

/// Records `takes` into `folder` as a Kaldi data directory, with paths relative to it.
pub fn write_corpus(folder: impl AsRef<Path>, takes: &[Take]) -> Result<(), AudioError> {
    let folder = folder.as_ref();
    let wav = |take: &Take| format!("wav/{}.wav", take.id);
    takes
        .par_iter()
        .try_for_each(|take| audio::write_wav(folder.join(wav(take)), &take.samples(), RATE))?;
    let table = |name: &str, line: &dyn Fn(&Take) -> String| {
        let mut lines: Vec<String> = takes.iter().map(|take| line(take) + "\n").collect();
        lines.dedup();
        files::write_atomic_unsynced(folder.join(name), lines.concat())
    };
    table("text", &|take| format!("{} {}", take.id, take.text))?;
    table("utt2spk", &|take| format!("{} {}", take.id, take.speaker))?;
    table("spk2accent", &|take| format!("{} {:?}", take.speaker, take.accent).to_lowercase())?;
    files::write_atomic_unsynced(folder.join(Corpus::SYNTHETIC_MARK), "")?;
    // Last, so that a folder with this file is complete.
    Ok(table("wav.scp", &|take| format!("{} {}", take.id, wav(take)))?)
}
