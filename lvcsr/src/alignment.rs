//! Forced alignment of transcripts, as the times of their words and phones.

use std::ops::Range;

use corpus::dataset::{CorpusError, Utterance, speakers};
use lexicon::language::{Language, Phone, PhoneId, Segment};
use lexicon::pinyin::{Surnames, Tone};
use lexicon::transcript::{self, Item};
use rayon::prelude::*;
use serde::Serialize;
use trainer::gmm::SimdLevel;
use trainer::model::Model;
use trainer::recipe::Tones;
use trainer::training::{Aligner, Run, spans};

use crate::speech::{Aligned, Word, analyse, frames_to_seconds, pronounce_transcript};

/// Kaldi's name for the phone of a word that has no pronunciation.
const UNKNOWN_PHONE: &str = "spn";

/// The times of one utterance's words and phones. Silence is not listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct UtteranceAlignment {
    /// As the transcript spells them. In Mandarin each character is a word.
    pub words: Vec<Word>,
    /// Finals have the digit of their spoken tone if the model is tonal.
    pub phones: Vec<Word>,
    /// Words with no pronunciation, each of which is aligned to one `spn` phone.
    pub unknown_words: Vec<String>,
}

/// Aligns each of `utterances`, which are grouped by speaker. The result is `None` for one whose
/// transcript is mostly unknown or does not fit its audio. `on_progress` receives utterance counts.
pub fn align_utterances(
    model: &Model,
    utterances: &[Utterance],
    on_progress: &(dyn Fn(usize) + Sync),
) -> Result<Vec<Option<UtteranceAlignment>>, CorpusError> {
    let spec = &model.front_end.spec;
    let aligner = Aligner::new(SimdLevel::default(), spec, &model.units, &model.acoustic.states);
    let align_speaker = |utterances: &[Utterance]| {
        let features = model.front_end.features(&analyse(spec, utterances)?);
        let pronounce = |one: &Utterance| pronounce_transcript(&model.language, &one.text);
        let transcripts: Vec<_> = utterances.iter().map(pronounce).collect();
        let Aligned { scripts, alignments, .. } = Aligned::new(&aligner, features, &transcripts);
        on_progress(utterances.len());
        let convert = |index: usize| {
            let text = &utterances[index].text;
            let words = locate_words(model, text, &scripts[index], &alignments[index])?;
            Some(convert_to_seconds(model, words))
        };
        Ok((0..utterances.len()).map(convert).collect::<Vec<_>>())
    };
    let parts: Vec<Result<_, CorpusError>> =
        Vec::from_iter(speakers(utterances)).into_par_iter().map(align_speaker).collect();
    Ok(parts.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// A word or tag of a transcript, with the frames of each of its phones. There is at least one.
pub(crate) struct AlignedWord {
    pub text: String,
    pub phones: Vec<(Phone, Range<usize>)>,
}

impl AlignedWord {
    pub fn get_frames(&self) -> Range<usize> {
        self.phones[0].1.start..self.phones[self.phones.len() - 1].1.end
    }

    pub fn is_unknown(&self) -> bool {
        self.phones.iter().any(|(phone, _)| phone.id == PhoneId::UNKNOWN)
    }
}

/// The words and tags of `text`, each with the number of segments that it is pronounced as.
fn count_segments(language: &Language, text: &str) -> Vec<(String, usize)> {
    let mut words = Vec::new();
    for item in language.tokenize(text) {
        let parts = match &item {
            Item::Word(text) if *language == Language::Mandarin => {
                let parts = transcript::split_ideographs(text).flat_map(str::split_whitespace);
                parts.map(|part| Item::Word(part.into())).collect()
            }
            _ => vec![item],
        };
        for part in parts {
            let segment_count = language.pronounce_item(&part, Surnames::Unlikely).len();
            let text = match part {
                Item::Word(text) if *language == Language::Mandarin => {
                    text.trim_matches(|c| !transcript::is_word_character(c)).into()
                }
                Item::Word(text) | Item::Tag(text) | Item::Punctuation(text) => text,
            };
            words.push((text, segment_count));
        }
    }
    words
}

/// Assigns the runs of `alignment` to the words of `text`, whose chosen pronunciations are `script`.
/// Returns `None` if the utterance did not align.
pub(crate) fn locate_words(
    model: &Model,
    text: &str,
    script: &[Segment],
    alignment: &[Run],
) -> Option<Vec<AlignedWord>> {
    let is_gap = |id: PhoneId| id == PhoneId::SILENCE || id == PhoneId::PAUSE;
    let pronunciations = script.iter().map(|segment| &segment[0]);
    let mut pronunciations = pronunciations.filter(|one| !one.iter().all(|phone| is_gap(phone.id)));
    let mut runs = spans(alignment).filter(|(unit, _)| !is_gap(unit.phone));
    let mut words = Vec::new();
    for (text, segment_count) in count_segments(&model.language, text) {
        let mut phones: Vec<(Phone, Range<usize>)> = Vec::new();
        for _ in 0..segment_count {
            for &phone in pronunciations.next()?.iter().filter(|phone| !is_gap(phone.id)) {
                let mut frames = runs.next().filter(|(unit, _)| unit.phone == phone.id)?.1;
                for _ in 1..model.units.length(phone.id) {
                    frames.end = runs.next()?.1.end;
                }
                match phones.last_mut() {
                    Some((last, earlier)) if [last.id, phone.id] == [PhoneId::UNKNOWN; 2] => {
                        earlier.end = frames.end;
                    }
                    _ => phones.push((phone, frames)),
                }
            }
        }
        words.extend((!phones.is_empty()).then_some(AlignedWord { text, phones }));
    }
    pronunciations.next().is_none().then_some(words)
}

fn convert_to_seconds(model: &Model, words: Vec<AlignedWord>) -> UtteranceAlignment {
    let (spec, phone_names) = (&model.front_end.spec, model.language.phone_names());
    let time_label = |word: String, frames: Range<usize>| Word {
        word,
        start: frames_to_seconds(spec, frames.start),
        duration: frames_to_seconds(spec, frames.len()),
    };
    let format_phone = |Phone { id, tone, .. }: Phone| match phone_names[id.index()] {
        _ if id == PhoneId::UNKNOWN => UNKNOWN_PHONE.into(),
        name if tone == Tone::Unmarked || model.recipe.tones == Tones::Toneless => name.into(),
        name => format!("{name}{}", tone as u8),
    };
    let mut result = UtteranceAlignment::default();
    for word in words {
        if word.is_unknown() && !transcript::is_tag(&word.text) {
            result.unknown_words.push(word.text.clone());
        }
        result.words.push(time_label(word.text.clone(), word.get_frames()));
        let phones = word.phones.into_iter();
        result.phones.extend(phones.map(|(phone, frames)| time_label(format_phone(phone), frames)));
    }
    result
}

#[cfg(test)]
mod tests {
    use corpus::dataset::Audio;

    use super::*;
    use crate::fixtures::{MODEL, saying};

    #[test]
    fn words_fall_within_the_clips_that_were_concatenated() {
        let parts = saying(&["ni3 hao3", "zhong1 wen2", "bei3 jing1"]).utterances;
        let clips: Vec<Vec<i16>> = parts.iter().map(|part| part.samples(16_000).unwrap()).collect();
        let texts: Vec<&str> = parts.iter().map(|part| part.text.as_str()).collect();
        let audio = Audio::Memory { rate_hz: 16_000, samples: clips.concat().into() };
        let text = format!("<s>{}.</s>", texts.join(", [cough] "));
        let whole = Utterance { text, audio, ..parts[0].clone() };
        let unreadable = Utterance { text: "hello world".into(), ..whole.clone() };
        let one_unknown = Utterance { text: whole.text.replace("wen", "when"), ..whole.clone() };
        let results = align_utterances(&MODEL, &[whole, unreadable, one_unknown], &|_| ()).unwrap();
        let [Some(aligned), None, Some(with_unknown)] = &results[..] else { panic!("{results:?}") };

        let mut start = 0.0;
        for (text, clip) in texts.iter().zip(&clips) {
            let end = start + clip.len() as f64 / 16_000.0;
            let is_inside = |word: &&Word| start <= word.start && word.start + word.duration <= end;
            let words = aligned.words.iter().filter(is_inside).map(|word| word.word.as_str());
            assert!(words.eq(text.split(' ')), "{aligned:?}");
            start = end;
        }
        // The fixture's lexicon has one phone for each letter.
        let phones: String = aligned.phones.iter().map(|phone| phone.word.as_str()).collect();
        assert_eq!(phones.to_lowercase(), texts.concat().replace(' ', ""));
        assert_eq!(with_unknown.unknown_words, ["when"]);
        assert_eq!(with_unknown.phones.iter().filter(|phone| phone.word == "spn").count(), 1);
    }
}
