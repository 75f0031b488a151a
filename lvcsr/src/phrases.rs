//! Cuts continuous speech into words and short phrases, to test a chip's recognizer on. The
//! boundaries are model-labelled, by forced alignment.

use std::collections::HashSet;
use std::ops::Range;

use corpus::dataset::{Audio, Corpus, CorpusError, Utterance};
use lexicon::dictionary::key;
use lexicon::transcript::is_tag;
use trainer::model::Model;

use crate::adaptation::Hearing;
use crate::alignment::{AlignedWord, locate_words};
use crate::speech::{Aligned, Sessions, transcripts};

/// Words are joined until they have this many phones: about two syllables.
const LEAST_PHONES: usize = 6;
/// Kept on each side of a phrase, for the front end's context.
const MARGIN_SECONDS: f32 = 0.04;

/// Up to `most` phrases of `corpus`, no two with the same text, spread evenly over it.
pub fn cut(model: &Model, corpus: &Corpus, most: usize) -> Result<Corpus, CorpusError> {
    let (spec, corpora) = (&model.front_end.spec, std::slice::from_ref(corpus));
    let features = Sessions::of(spec, corpora)?.features(&model.front_end);
    let aligned = Aligned::new(
        &Hearing::of(model).aligner(),
        features,
        &transcripts(&model.language, corpora),
    );
    let (mut found, mut known) = (Vec::new(), HashSet::new());
    for (at, utterance) in corpus.utterances.iter().enumerate() {
        let words =
            locate_words(model, &utterance.text, &aligned.scripts[at], &aligned.alignments[at]);
        let all = words.and_then(join_phrases);
        let fresh = all.into_iter().flatten().filter(|(text, _)| known.insert(text.clone()));
        found.extend(fresh.map(|(text, frames)| (utterance, text, frames)));
    }
    let count = most.min(found.len());
    let margin = (MARGIN_SECONDS * spec.sample_rate as f32) as usize;
    let excerpt = |number: usize| {
        let (whole, text, frames) = &found[number * found.len() / count];
        let samples = whole.samples(spec.sample_rate)?;
        let start = (frames.start * spec.step_samples()).saturating_sub(margin);
        let end = frames.end * spec.step_samples() + spec.frame_samples() + margin;
        let samples = samples[start..end.min(samples.len())].into();
        Ok(Utterance {
            id: format!("{}-{number:04}", whole.id),
            text: text.clone(),
            audio: Audio::Memory { rate_hz: spec.sample_rate, samples },
            ..(*whole).clone()
        })
    };
    let utterances = (0..count).map(excerpt).collect::<Result<_, CorpusError>>()?;
    Ok(Corpus { name: corpus.name.clone(), utterances, synthetic: corpus.synthetic })
}

/// The text and frames of each phrase, unless the utterance has fillers or unknown words.
fn join_phrases(words: Vec<AlignedWord>) -> Option<Vec<(String, Range<usize>)>> {
    let (mut phrases, mut texts, mut phone_count, mut start) = (Vec::new(), Vec::new(), 0, None);
    for word in words {
        if word.is_unknown() || is_tag(&word.text) {
            return None;
        }
        let frames = word.get_frames();
        let phrase_start = *start.get_or_insert(frames.start);
        texts.push(key(&word.text));
        phone_count += word.phones.len();
        if phone_count >= LEAST_PHONES {
            phrases.push((std::mem::take(&mut texts).join(" "), phrase_start..frames.end));
            (phone_count, start) = (0, None);
        }
    }
    Some(phrases)
}
