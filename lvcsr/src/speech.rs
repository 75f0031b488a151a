//! Speech as adaptation and decoding hold it.

use corpus::dataset::{ClipReader, Corpus, CorpusError, Utterance, speakers};
use lexicon::language::{Language, Segment, unknown_segment};
use rayon::prelude::*;
use serde::Serialize;
use trainer::acoustic::State;
use trainer::features::{Analyzer, FeatureSpec, Features, FrontEnd, Statics};
use trainer::gmm::{Blocks, MixtureScorer, MixtureStatistics, Moments, SimdLevel};
use trainer::training::{Aligner, Alignment, Places, apply_third_tone_sandhi, places, spans};
use trainer::units::{Attribute, UnitMoments, UnitSet};

/// Audio is analysed in blocks of at least this many samples.
const BLOCK_SAMPLES: usize = 1 << 18;

/// A word or a phone, with its time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Word {
    /// As the language model or the transcript spells it.
    pub word: String,
    /// In seconds from the start of the utterance.
    pub start: f64,
    /// In seconds.
    pub duration: f64,
}

/// Rounded to 0.1 ms.
pub(crate) fn frames_to_seconds(spec: &FeatureSpec, frame_count: usize) -> f64 {
    let step_seconds = spec.step_samples() as f64 / f64::from(spec.sample_rate);
    (frame_count as f64 * step_seconds * 1e4).round() / 1e4
}

/// The statics of each utterance. Audio is streamed, so memory grows only with the frame count.
pub(crate) fn analyse(
    spec: &FeatureSpec,
    utterances: &[Utterance],
) -> Result<Vec<Statics>, CorpusError> {
    let analyzer = Analyzer::new(spec);
    let compute_statics = |reader: &mut ClipReader, utterance| {
        let (mut statics, mut pending) = (analyzer.statics(&[]), Vec::new());
        // A block starts with the previous block's last frame, which is computed again and skipped,
        // because pre-emphasis reads the sample before a frame.
        let mut flush = |pending: &mut Vec<i16>| {
            let block = analyzer.statics(pending);
            let skipped_count = if statics.values.is_empty() { 0 } else { block.width };
            statics.values.extend(&block.values[skipped_count..]);
            pending.drain(..block.frames().len().saturating_sub(1) * spec.step_samples());
        };
        reader.stream(utterance, |samples: &[i16]| {
            for samples in samples.chunks(BLOCK_SAMPLES) {
                pending.extend(samples);
                if pending.len() >= BLOCK_SAMPLES {
                    flush(&mut pending);
                }
            }
        })?;
        flush(&mut pending);
        Ok(statics)
    };
    let create_reader = || ClipReader::new(spec.sample_rate);
    let all: Vec<_> = utterances.par_iter().map_init(create_reader, compute_statics).collect();
    all.into_iter().collect()
}

/// Clips, by speaker.
pub(crate) struct Sessions(pub Vec<Vec<Statics>>);

impl Sessions {
    pub fn of(spec: &FeatureSpec, corpora: &[Corpus]) -> Result<Self, CorpusError> {
        let all: Vec<_> = corpora.iter().flat_map(|corpus| speakers(&corpus.utterances)).collect();
        let analysed: Vec<_> = all.par_iter().map(|utterances| analyse(spec, utterances)).collect();
        Ok(Self(analysed.into_iter().collect::<Result<_, _>>()?))
    }

    pub fn features(&self, front_end: &FrontEnd) -> Vec<Features> {
        self.0.par_iter().flat_map_iter(|clips| front_end.features(clips)).collect()
    }
}

/// The segments of `text` in their spoken tones, or none if under half have a pronunciation.
pub(crate) fn pronounce_transcript(language: &Language, text: &str) -> Vec<Segment> {
    let reading = language.transcript(text);
    if 2 * reading.iter().flatten().count() < reading.len() {
        return Vec::new();
    }
    let mut segments: Vec<Segment> =
        reading.into_iter().map(|segment| segment.unwrap_or_else(|_| unknown_segment())).collect();
    apply_third_tone_sandhi(&mut segments);
    segments
}

/// [`pronounce_transcript`] for each utterance of `corpora`.
pub(crate) fn transcripts(language: &Language, corpora: &[Corpus]) -> Vec<Vec<Segment>> {
    let utterances = corpora.iter().flat_map(|corpus| &corpus.utterances);
    utterances.map(|utterance| pronounce_transcript(language, &utterance.text)).collect()
}

/// Clips, and where each unit is said in them.
pub(crate) struct Aligned {
    pub features: Vec<Features>,
    pub scripts: Vec<Vec<Segment>>,
    /// Empty for a clip with no script, or no way through it.
    pub alignments: Vec<Alignment>,
}

impl Aligned {
    /// Chooses pronunciations and gaps, and aligns.
    pub fn new(aligner: &Aligner, features: Vec<Features>, transcripts: &[Vec<Segment>]) -> Self {
        let scripts = transcripts
            .par_iter()
            .zip(&features)
            .map(|(said, heard)| aligner.settle(said, heard))
            .collect();
        let mut aligned = Self { features, scripts, alignments: Vec::new() };
        aligned.realign(aligner);
        aligned
    }

    pub fn realign(&mut self, aligner: &Aligner) {
        let align = |(script, features): (&Vec<Segment>, _)| match script.is_empty() {
            true => Alignment::new(),
            false => aligner.align(script, features),
        };
        self.alignments = self.scripts.par_iter().zip(&self.features).map(align).collect();
    }

    /// Frames of the language's own sounds.
    pub fn spoken_frames(&self) -> usize {
        let spoken = self.alignments.iter().flatten().filter(|run| run.unit.phone.is_spoken());
        spoken.map(|run| run.frames as usize).sum()
    }

    /// The frames of each state of `units`.
    pub fn by_state(&self, units: &UnitSet) -> impl IndexedParallelIterator<Item = Blocks> {
        let gather = |places: Places| {
            let rows =
                places.into_iter().flat_map(|(clip, frames)| self.features[clip].rows(frames));
            Blocks::gather(self.features[0].dims, rows)
        };
        places(units, &self.alignments).into_par_iter().take(units.states()).map(gather)
    }

    /// The frames of each unit, told apart by `attributes`.
    pub fn moments(&self, attributes: &[Attribute]) -> UnitMoments {
        let mut seen = UnitMoments::new();
        for (features, alignment) in self.features.iter().zip(&self.alignments) {
            for (unit, frames) in spans(alignment) {
                let moments = seen
                    .entry(unit.keeping(attributes))
                    .or_insert_with(|| Moments::zero(features.dims));
                features.rows(frames).for_each(|row| moments.observe(row, 1.0));
            }
        }
        seen
    }
}

pub(crate) fn statistics(state: &State, frames: &Blocks) -> MixtureStatistics {
    MixtureStatistics::collect(SimdLevel::default(), &MixtureScorer::new(&state.gaussians), frames)
}

#[cfg(test)]
mod tests {
    use corpus::dataset::Audio;
    use lexicon::pinyin::Tone;

    use super::*;

    #[test]
    fn streamed_statics_equal_those_of_the_whole_recording() {
        let generate_sample = |index: usize| (index.wrapping_mul(index) % 9973) as i16;
        let samples: Vec<i16> = (0..2 * BLOCK_SAMPLES + 12_345).map(generate_sample).collect();
        let utterance = Utterance {
            id: "u".into(),
            speaker: "s".into(),
            accent: None,
            text: String::new(),
            audio: Audio::Memory { rate_hz: 16_000, samples: samples.clone().into() },
        };
        let spec = FeatureSpec { pitch: true, ..FeatureSpec::default() };
        assert!(analyse(&spec, &[utterance]).unwrap() == [Analyzer::new(&spec).statics(&samples)]);
    }

    #[test]
    fn transcripts_have_the_tone_sandhi_of_training() {
        let segments = pronounce_transcript(&Language::Mandarin, "[noise]你好");
        let tones: Vec<Tone> = segments.iter().map(|segment| segment[0][1].tone).collect();
        assert_eq!(tones, [Tone::Second, Tone::Third]);
    }
}
