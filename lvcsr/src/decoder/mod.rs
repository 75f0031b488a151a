//! Continuous speech to words, under an n-gram model.
//!
//! `network` spells the vocabulary in states, `graph` unfolds the search space from that as it is
//! needed, and `search` passes tokens through it. Nothing is compiled beforehand.

mod graph;
mod network;
mod pieces;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Mutex;

use corpus::dataset::{CorpusError, Utterance, speakers};
use lexicon::language::{Language, Phone, Segment};
use rayon::prelude::*;
use serde::Serialize;
use trainer::features::{Features, Statics};
use trainer::gmm::{Blocks, SimdLevel, StateScorers};
use trainer::model::Model;
pub use trainer::recipe::Decoding as Settings;
use trainer::training::apply_third_tone_sandhi;

use self::graph::Label;
use self::network::Network;
use self::search::{Path, Search};
use crate::adaptation::{Adaptation, Method};
use crate::lm::NgramModel;
pub use crate::speech::Word;
use crate::speech::{Sessions, analyse, frames_to_seconds};

/// Without adaptation, features are computed for at most this many frames of a speaker at a time,
/// which bounds memory. The running mean restarts for each such batch.
const MAX_BATCH_FRAMES: usize = 200_000;

/// Why nothing can be decoded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum DecodeError {
    #[error(transparent)]
    Corpus(#[from] CorpusError),
    #[error("the {name} must be from {least} to {most}, not {value}")]
    Setting { name: &'static str, value: f32, least: f32, most: f32 },
    #[error("the model can pronounce no word of the language model: are they of one language?")]
    NoWords,
    #[error("PDTS needs transcripts; use it with `uttersim adapt`")]
    UnsupervisedPdts,
}

/// What was heard in one utterance.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Transcript {
    /// The utterance's.
    pub id: String,
    /// Without fillers.
    pub words: Vec<Word>,
    /// Of the best path, in nats. There is none if no path within the beam reached the end of a word.
    pub cost: Option<f64>,
    /// The length of the audio.
    pub seconds: f64,
}

impl Transcript {
    /// The words, with spaces between.
    pub fn text(&self) -> String {
        self.words.iter().map(|word| &word.word[..]).collect::<Vec<_>>().join(" ")
    }
}

/// What was heard in some utterances.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decoded {
    /// In the order of the utterances.
    pub transcripts: Vec<Transcript>,
    /// For each speaker with too little speech for the adaptation that was asked: what was done.
    pub backed_off: Vec<String>,
}

/// A model and a language model, ready to transcribe on all cores.
pub struct Decoder<'a> {
    model: &'a Model,
    scorers: StateScorers,
    network: Network<'a>,
    settings: Settings,
}

/// Searches that no thread is using, with the graphs that they have unfolded.
type Idle<'a> = Mutex<Vec<Search<'a>>>;

impl<'a> Decoder<'a> {
    /// Spells the words of `lm` in the states of `model`.
    pub fn new(
        model: &'a Model,
        lm: &'a NgramModel,
        settings: Settings,
    ) -> Result<Self, DecodeError> {
        let limits = [
            ("language-model weight", settings.lm_weight, 0.0, 100.0),
            ("word penalty", settings.word_penalty, -100.0, 1000.0),
            ("filler penalty", settings.filler_penalty, -100.0, 1000.0),
            ("beam", settings.beam, 1.0, 10_000.0),
            ("cap on active states", settings.max_active as f32, 1.0, 100_000.0),
        ];
        if let Some((name, value, least, most)) =
            limits.into_iter().find(|limit| !(limit.2..=limit.3).contains(&limit.1))
        {
            return Err(DecodeError::Setting { name, value, least, most });
        }
        let scorers = || StateScorers::new(SimdLevel::default(), &model.acoustic.states);
        let (network, scorers) = rayon::join(|| Network::new(model, lm, &settings), scorers);
        if network.ways.is_empty() {
            return Err(DecodeError::NoWords);
        }
        Ok(Self { model, scorers, network, settings })
    }

    /// The words of the language model that cannot be heard, as they have no pronunciation.
    pub fn unpronounced(&self) -> &[String] {
        &self.network.unpronounced
    }

    /// Transcribes `utterances`, in which each speaker's stand together. With any `methods`, it adapts
    /// to what it heard of each speaker and listens again. `advance` hears of each utterance done.
    pub fn decode(
        &self,
        utterances: &[Utterance],
        methods: &[Method],
        advance: &(dyn Fn(usize) + Sync),
    ) -> Result<Decoded, DecodeError> {
        if methods.iter().any(|method| matches!(method, Method::Pdts(_))) {
            return Err(DecodeError::UnsupervisedPdts);
        }
        let idle = Idle::default();
        let of_speaker = |own: &[Utterance]| {
            self.decode_speaker(own, methods, &idle).inspect(|_| advance(own.len()))
        };
        let parts: Vec<_> = speakers(utterances)
            .collect::<Vec<_>>()
            .into_par_iter()
            .with_max_len(1)
            .map(of_speaker)
            .collect();
        let mut all = Decoded::default();
        for part in parts {
            let Decoded { transcripts, backed_off } = part?;
            all.transcripts.extend(transcripts);
            all.backed_off.extend(backed_off);
        }
        Ok(all)
    }

    fn decode_speaker<'s>(
        &'s self,
        utterances: &[Utterance],
        methods: &[Method],
        idle: &Idle<'s>,
    ) -> Result<Decoded, CorpusError> {
        let spec = &self.model.front_end.spec;
        let seconds = |frame_count: usize| frames_to_seconds(spec, frame_count);
        let (mut decoded, mut clips, mut origins) = (Decoded::default(), Vec::new(), Vec::new());
        for (index, (utterance, statics)) in
            utterances.iter().zip(analyse(spec, utterances)?).enumerate()
        {
            let (id, width) = (utterance.id.clone(), statics.width);
            decoded.transcripts.push(Transcript {
                id,
                words: Vec::new(),
                cost: Some(0.0),
                seconds: seconds(statics.frames().len()),
            });
            for frames in pieces::pieces(spec, &statics) {
                clips.push(Statics {
                    width,
                    values: statics.values[frames.start * width..frames.end * width].to_vec(),
                });
                origins.push((index, frames.start));
            }
        }
        let (mut paths, mut remaining) = (Vec::new(), &clips[..]);
        while !remaining.is_empty() {
            let totals = remaining.iter().scan(0, |total, clip| {
                *total += clip.frames().len();
                Some(*total)
            });
            let fits = |total: &usize| *total <= MAX_BATCH_FRAMES || !methods.is_empty();
            let batch;
            (batch, remaining) = remaining.split_at(totals.take_while(fits).count().max(1));
            paths.extend(self.search(&self.scorers, &self.model.front_end.features(batch), idle));
        }
        if !methods.is_empty() {
            let sessions = Sessions(vec![clips]);
            let said: Vec<Vec<Segment>> = paths.iter().map(|path| self.script(path)).collect();
            let mut adaptation = Adaptation::new(self.model, &sessions, &said);
            adaptation.apply(methods);
            let scorers = StateScorers::new(SimdLevel::default(), &adaptation.hearing.states);
            paths = self.search(&scorers, &adaptation.aligned.features, idle);
            let notes = adaptation.account.backed_off.iter();
            decoded
                .backed_off
                .extend(notes.map(|note| format!("{}: {note}", utterances[0].speaker)));
        }
        for (path, (index, offset)) in paths.into_iter().zip(origins) {
            let total = &mut decoded.transcripts[index].cost;
            *total = total.zip(path.cost).map(|(earlier, own)| earlier + own);
            for (label, frames) in path.steps {
                if let Label::Way(way) = label {
                    let word = self.network.lm.words()
                        [self.network.ways[way as usize].word.0 as usize]
                        .clone();
                    let (start, duration) = (seconds(offset + frames.start), seconds(frames.len()));
                    decoded.transcripts[index].words.push(Word { word, start, duration });
                }
            }
        }
        Ok(decoded)
    }

    fn search<'s>(
        &'s self,
        scorers: &StateScorers,
        clips: &[Features],
        idle: &Idle<'s>,
    ) -> Vec<Path> {
        let idle = || idle.lock().expect("no thread panics while it holds the lock");
        let run = |features: &Features| {
            let spare = idle().pop();
            let mut search = spare.unwrap_or_else(|| Search::new(&self.network, self.settings));
            let path = search
                .run(scorers, &Blocks::gather(features.dims, features.rows(0..features.count())));
            idle().push(search);
            path
        };
        clips.par_iter().with_max_len(1).map(run).collect()
    }

    /// The phones of the words and noises on `path`, with the tone sandhi that training applies.
    fn script(&self, path: &Path) -> Vec<Segment> {
        let Network { ways, phones, fillers, .. } = &self.network;
        let segment = |(label, _): &(Label, _)| match *label {
            Label::Way(way) => Some(vec![phones[ways[way as usize].phones.range()].to_vec()]),
            Label::Filler(noise @ 1..) => Some(vec![fillers[usize::from(noise)].phones.clone()]),
            Label::Filler(0) | Label::Pause => None,
        };
        let words = path.steps.iter().filter_map(segment);
        if self.model.language != Language::Mandarin {
            return words.collect();
        }
        let phones: Vec<Phone> = words.flatten().flatten().collect();
        let syllables = phones.split_inclusive(|phone| phone.edges.is_last());
        let mut segments: Vec<Segment> = syllables.map(|one| vec![one.to_vec()]).collect();
        apply_third_tone_sandhi(&mut segments);
        segments
    }
}
