//! The first stage: transcripts as phones, and audio as statics, with any perturbed copies.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use files::FileError;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::TrainError;
use super::errands::{Errand, Kind};
use super::shelf::{Shelf, Shelved};
use super::{Progress, Report};
use crate::features::{Analyzer, FeatureSpec, Features, FrontEnd, Statics};
use crate::gmm::SimdLevel;
use crate::perturbation::{NoiseBank, Perturbation};
use corpus::dataset::{ClipReader, Corpus, CorpusError, Utterance};
use lexicon::language::{Language, Phone, Segment, Unpronounceable, unknown_segment};
use lexicon::pinyin::Tone;

/// Perturbed copies change scene after this many utterances of a speaker.
const SCENE_UTTERANCES: usize = 6;

/// A speaker's session ends after this many batches of those, so that one fits in memory.
const SESSION_BATCHES: usize = 40;

/// Means and scales of features are measured on whole sessions with about this many frames.
const SAMPLE_FRAMES: usize = 400_000;

/// What is said in the utterances that can be trained on.
pub(super) struct Transcripts<'a> {
    /// Each speaker's stand together.
    pub utterances: Vec<&'a Utterance>,
    /// The name of each one's corpus.
    pub corpora: Vec<&'a str>,
    pub segments: Vec<Vec<Segment>>,
    /// The ids of utterances in which less than half has a pronunciation.
    pub unreadable: Vec<String>,
    pub unknown_words: BTreeSet<String>,
    /// Of the segments, and of all that groups utterances.
    pub digest: blake3::Hash,
}

impl<'a> Transcripts<'a> {
    pub fn new(corpora: &'a [Corpus], language: &Language) -> Self {
        let all: Vec<&Utterance> = corpora.iter().flat_map(|corpus| &corpus.utterances).collect();
        let read = |utterance: &&Utterance| language.transcript(&utterance.text);
        let readings: Vec<_> = all.par_iter().map(read).collect();
        let mut this = Self {
            utterances: Vec::new(),
            corpora: Vec::new(),
            segments: Vec::new(),
            unreadable: Vec::new(),
            unknown_words: BTreeSet::new(),
            digest: blake3::hash(&[]),
        };
        let mut hasher = blake3::Hasher::new();
        let names =
            corpora.iter().flat_map(|corpus| corpus.utterances.iter().map(|_| &corpus.name[..]));
        for ((utterance, reading), corpus) in all.into_iter().zip(readings).zip(names) {
            let known = reading.iter().flatten().count();
            let mut stand_in = |why| {
                this.unknown_words.extend(match why {
                    Unpronounceable::Unreadable(word) => Some(word.0),
                    Unpronounceable::NotInLexicon(word) => Some(word),
                    Unpronounceable::UnknownPhone(_) | Unpronounceable::Silent => None,
                });
                unknown_segment()
            };
            let mut segments: Vec<Segment> =
                reading.into_iter().map(|segment| segment.unwrap_or_else(&mut stand_in)).collect();
            apply_third_tone_sandhi(&mut segments);
            if known > 0 && 2 * known >= segments.len() {
                let said = (corpus, &utterance.speaker, &utterance.accent, &segments);
                ciborium::into_writer(&said, &mut hasher).expect("hashing cannot fail");
                this.utterances.push(utterance);
                this.corpora.push(corpus);
                this.segments.push(segments);
            } else {
                this.unreadable.push(utterance.id.clone());
            }
        }
        Self { digest: hasher.finalize(), ..this }
    }
}

/// A third tone before another is spoken as a second, and so must train the second's states.
pub fn apply_third_tone_sandhi(segments: &mut [Segment]) {
    let is_third = |phone: &Phone| phone.tone == Tone::Third;
    for next in 1..segments.len() {
        if segments[next][0].iter().any(is_third) {
            let phones = segments[next - 1].iter_mut().flatten();
            phones.filter(|phone| is_third(phone)).for_each(|phone| phone.tone = Tone::Second);
        }
    }
}

/// An utterance, or a perturbed copy of one.
pub(super) struct Clip {
    /// Index into [`Transcripts::utterances`].
    pub utterance: usize,
    /// Its length over the original's.
    pub stretch: f32,
    pub frames: usize,
    pub statics: Shelved<Statics>,
}

/// Clips in a row, within which the running mean carries over.
pub(super) type Session = Range<usize>;

/// All the clips to train on.
pub(super) struct Speech {
    /// The originals in order, then each copy of them all.
    pub clips: Vec<Clip>,
    /// Those of the originals, by speaker; then those of the copies, by scene.
    sessions: Vec<Session>,
    originals: usize,
    /// Of the originals' statics.
    pub digest: blake3::Hash,
}

impl Speech {
    pub fn analyse(
        utterances: &[&Utterance],
        spec: &FeatureSpec,
        perturbation: &Perturbation,
        shelf: &Shelf,
        report: Report,
    ) -> Result<Self, TrainError> {
        let indices: Vec<usize> = (0..utterances.len()).collect();
        let same_speaker = |a: usize, b: usize| utterances[a].speaker == utterances[b].speaker;
        let batches: Vec<&[usize]> = (indices.chunk_by(|&a, &b| same_speaker(a, b)))
            .flat_map(|speaker| speaker.chunks(SCENE_UTTERANCES))
            .collect();
        let analyzer = Analyzer::new(spec);
        let bank = (perturbation.copies > 0).then(|| NoiseBank::new(spec.sample_rate));
        let finished = AtomicUsize::new(0);

        // The batch as it is, then in each of its scenes.
        let analyse = |reader: &mut ClipReader, batch: &&[usize]| {
            let sounds = batch.iter().map(|&index| Ok((index, reader.read(utterances[index])?)));
            let sounds: Vec<(usize, Vec<i16>)> = sounds.collect::<Result<_, CorpusError>>()?;
            let mut hasher = blake3::Hasher::new();
            let clip = |utterance: usize, stretch: f32, statics: &Statics| {
                let frames = statics.frames().len();
                shelf.put(statics).map(|statics| Clip { utterance, stretch, frames, statics })
            };
            let original = |(utterance, samples): &(usize, Vec<i16>)| {
                let statics = analyzer.statics(samples);
                hasher.update(bytemuck::cast_slice(&statics.values));
                clip(*utterance, 1.0, &statics)
            };
            let mut versions: Vec<Vec<Clip>> =
                vec![sounds.iter().map(original).collect::<Result<_, _>>()?];
            for (copy, bank) in (0..perturbation.copies).zip(bank.iter().cycle()) {
                let mut scene = perturbation.scene((batch[0] << 8 | copy) as u64);
                let (warped, stretch) = scene.analyzer(spec);
                let perturbed = |(utterance, samples): &(usize, Vec<i16>)| {
                    clip(*utterance, stretch, &warped.statics(&scene.record(samples, bank)))
                };
                versions.push(sounds.iter().map(perturbed).collect::<Result<_, _>>()?);
            }
            let done = finished.fetch_add(batch.len(), Ordering::Relaxed) + batch.len();
            report(Progress { stage: "features", done, total: utterances.len() });
            Ok((hasher.finalize(), versions))
        };
        // Batches after a failed one are skipped; those before it run, so the error is the first.
        let first_failure = AtomicUsize::new(usize::MAX);
        let analyse_until_failure = |reader: &mut ClipReader, (index, batch)| {
            (index < first_failure.load(Ordering::Relaxed)).then(|| {
                let result: Result<_, TrainError> = analyse(reader, batch);
                result.inspect_err(|_| _ = first_failure.fetch_min(index, Ordering::Relaxed))
            })
        };
        let analysed: Vec<_> = (batches.par_iter().enumerate())
            .map_init(|| ClipReader::new(spec.sample_rate), analyse_until_failure)
            .collect();
        let mut analysed = analysed.into_iter().flatten().collect::<Result<Vec<_>, _>>()?;

        let mut hasher = blake3::Hasher::new();
        analysed.iter().for_each(|(digest, _)| _ = hasher.update(digest.as_bytes()));
        let mut clips = Vec::new();
        for version in 0..=perturbation.copies {
            analysed.iter_mut().for_each(|(_, versions)| clips.append(&mut versions[version]));
        }
        let span = |batches: &[&[usize]], copy: usize| {
            let start = copy * utterances.len() + batches[0][0];
            start..start + batches.iter().map(|batch| batch.len()).sum::<usize>()
        };
        let speakers = batches.chunk_by(|a, b| same_speaker(a[0], b[0]));
        let originals =
            speakers.flat_map(|all| all.chunks(SESSION_BATCHES)).map(|all| span(all, 0));
        let scenes = |copy| batches.chunks(1).map(move |batch| span(batch, copy));
        let sessions = originals.chain((1..=perturbation.copies).flat_map(scenes)).collect();
        Ok(Self { clips, sessions, originals: utterances.len(), digest: hasher.finalize() })
    }

    /// The sessions of the originals and of their first `copies` copies.
    pub fn sessions(&self, copies: usize) -> &[Session] {
        let end = (copies + 1) * self.originals;
        &self.sessions[..self.sessions.partition_point(|session| session.end <= end)]
    }

    pub fn statics(&self, session: &Session) -> Vec<Statics> {
        self.clips[session.clone()].iter().map(|clip| clip.statics.get()).collect()
    }

    pub fn frames(&self, sessions: &[Session]) -> usize {
        sessions.iter().cloned().flatten().map(|clip| self.clips[clip].frames).sum()
    }

    /// Hands `measure` an even sample of `sessions`.
    pub fn sampled<T>(
        &self,
        sessions: &[Session],
        measure: impl FnOnce(&[Vec<&Statics>]) -> T,
    ) -> T {
        let stride = self.frames(sessions).div_ceil(SAMPLE_FRAMES).max(1);
        let sample: Vec<_> = sessions.iter().step_by(stride).map(|one| self.statics(one)).collect();
        measure(&sample.iter().map(|clips| clips.iter().collect()).collect::<Vec<_>>())
    }
}

/// Turns the statics of each session's clips into features.
#[derive(Serialize, Deserialize)]
pub(super) struct Hear(pub FrontEnd);

impl Errand for Hear {
    const KIND: Kind = Kind::Hear;
    type Item = Vec<Shelved<Statics>>;
    type Made = Features;

    fn run(
        &self,
        _: SimdLevel,
        sessions: &[Self::Item],
        shelf: &Shelf,
    ) -> Result<Vec<Shelved<Features>>, FileError> {
        let hear = |clips: &Self::Item| {
            self.0.features(&clips.iter().map(Shelved::get).collect::<Vec<_>>())
        };
        sessions.par_iter().flat_map_iter(hear).map(|clip| shelf.put(&clip)).collect()
    }
}

/// From the first frames that are nearer the clip's loud level than its quiet one, to the last.
pub(super) fn loud_stretch(statics: &Statics) -> Range<usize> {
    /// A click is shorter than this many frames.
    const LEAST_FRAMES: usize = 4;
    /// 40 dB: digital silence must not drag the threshold under the room's noise.
    const WIDEST_RANGE: f32 = 9.2;
    let energies: Vec<f32> = statics.frames().map(|frame| frame[0].to_num()).collect();
    let mut sorted = energies.clone();
    sorted.sort_by(f32::total_cmp);
    let Some(&loud) = sorted.get(sorted.len() * 19 / 20) else { return 0..0 };
    let threshold = (loud + sorted[sorted.len() / 20].max(loud - WIDEST_RANGE)) / 2.0;
    let is_loud = |frames: &[f32]| frames.iter().all(|&energy| energy >= threshold);
    let runs = || energies.windows(LEAST_FRAMES);
    match (runs().position(is_loud), runs().rposition(is_loud)) {
        (Some(first), Some(last)) => first..last + LEAST_FRAMES,
        _ => 0..energies.len(),
    }
}
