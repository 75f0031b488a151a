//! Runs the recognizer natively, with the scores that the chip would give.

mod playlist;
mod tally;
pub mod twin;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use recognizer::board::{Answer, AudioWord, Mark};
use recognizer::frontend::StaticFeature;
use recognizer::image::{Image, Mode};
use recognizer::scoring::{Cost, Mixtures, Request, Scorer, Software};
use recognizer::{Board, Decoder, Recognizer, SearchStats, Workspace};

use crate::features::{Analyzer, Statics};
use corpus::synth::commotion;
pub use playlist::{Playlist, PlaylistEntry, split_by_speaker};
pub use tally::{OperatingPoint, Outcome, Tally, trade_off};

/// What the recognizer made of one clip.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heard {
    /// Exactly one, unless the image listens for words in a stream.
    pub answers: Vec<Answer>,
    /// Frames of audio.
    pub frames: usize,
    /// Summed over the frames.
    pub work: SearchStats,
    /// The most of each kind of work in one frame.
    pub peak: SearchStats,
}

impl Heard {
    /// The answer with the most confidence, if any names a word.
    pub fn surest(&self) -> Option<&Answer> {
        self.answers.iter().filter(|answer| answer.count > 0).max_by_key(|answer| answer.confidence)
    }

    /// The first choice with rejection off, as an index into the word list.
    pub fn word(&self) -> Option<usize> {
        self.surest().map(|answer| answer.candidates[0].word as usize)
    }

    fn count(&mut self, SearchStats { state_count: states, node_count: nodes }: SearchStats) {
        self.frames += 1;
        self.work = SearchStats {
            state_count: self.work.state_count + states,
            node_count: self.work.node_count + nodes,
        };
        self.peak = SearchStats {
            state_count: self.peak.state_count.max(states),
            node_count: self.peak.node_count.max(nodes),
        };
    }
}

/// Recognises each speaker's clips in order, on all cores. The running mean carries over from
/// clip to clip within a speaker.
pub fn recognise<C: AsRef<[i16]> + Sync>(image: &Image, speakers: &[Vec<C>]) -> Vec<Vec<Heard>> {
    if image.mode.listen != 0 {
        return speakers.par_iter().map(|clips| listen(image, clips)).collect();
    }
    let analyzer = Analyzer::of_tables(&image.tables);
    let of_speaker = |clips: &Vec<C>| {
        let statics: Vec<Statics> =
            clips.par_iter().map(|clip| analyzer.statics(clip.as_ref())).collect();
        recognise_statics(image, &statics)
    };
    speakers.par_iter().map(of_speaker).collect()
}

/// The answers that `image` gives to this many minutes of synthetic noise, each in a new room.
pub fn answers_to_noise(image: &Image, minutes: u32) -> Vec<Answer> {
    let image = &Image { mode: &Mode { listen: 1, ..*image.mode }, ..*image };
    let hear = |minute: u32| listen(image, &[commotion(image.sample_rate(), minute.into())]);
    (0..minutes).into_par_iter().flat_map_iter(hear).flat_map_iter(|heard| heard.answers).collect()
}

/// Plays a clip to the recognizer.
struct Player<'a> {
    samples: std::slice::Iter<'a, i16>,
    heard: Heard,
}

impl Board for Player<'_> {
    fn audio(&mut self) -> AudioWord {
        self.samples.next().map_or(AudioWord::EndOfClip, |&sample| AudioWord::Sample(sample))
    }

    fn mark(&mut self, _: Mark) {}

    fn answer(&mut self, answer: &Answer) {
        self.heard.answers.push(*answer);
    }
}

/// Which frames are analysed depends on what was heard, so they are taken one at a time.
fn listen(image: &Image, clips: &[impl AsRef<[i16]>]) -> Vec<Heard> {
    let mut ram = vec![0; Recognizer::compute_workspace_bytes(image) / 4];
    let mut recognizer = Recognizer::new(image, &mut ram).expect("the RAM is sized for it");
    let mut scorer = Vectorised(Arch::new());
    let hear = |clip: &[i16]| {
        let mut player = Player { samples: clip.iter(), heard: Heard::default() };
        while let Ok(work) = recognizer.process_frame(&mut player, &mut scorer) {
            player.heard.count(work);
        }
        player.heard
    };
    clips.iter().map(AsRef::as_ref).map(hear).collect()
}

/// Recognises one speaker's clips from their statics, which must come from the image's analysis.
/// It gives one answer a clip, even if the image listens.
pub fn recognise_statics<'s>(
    image: &Image,
    clips: impl IntoIterator<Item = &'s Statics>,
) -> Vec<Heard> {
    let mut ram = vec![0; Recognizer::compute_workspace_bytes(image) / 4];
    let mut decoder = Decoder::new(image, &mut Workspace::new(&mut ram));
    let mut scorer = Vectorised(Arch::new());
    let mut statics = vec![StaticFeature::ZERO; image.initial_mean.len()];
    let hear = |clip: &Statics| {
        let mut heard = Heard::default();
        for frame in clip.frames() {
            statics.copy_from_slice(&frame[..image.initial_mean.len()]);
            decoder.decode_frame(&mut statics, &mut scorer, &mut |_| ());
            heard.count(decoder.stats());
        }
        heard.answers.push(decoder.end_clip());
        heard
    };
    clips.into_iter().map(hear).collect()
}

/// The software scorer, compiled for each SIMD level.
#[derive(Clone, Copy, Debug)]
pub struct Vectorised(pub Arch);

impl Scorer for Vectorised {
    fn score(&mut self, mixtures: &Mixtures, request: Request, costs: &mut [Cost]) {
        struct Job<'a, 'b>(&'a Mixtures<'b>, Request<'a>, &'a mut [Cost]);
        impl WithSimd for Job<'_, '_> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) {
                Software.score(self.0, self.1, self.2);
            }
        }
        self.0.dispatch(Job(mixtures, request, costs));
    }
}
