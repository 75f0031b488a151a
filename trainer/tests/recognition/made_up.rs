//! Untrained models and word lists: enough to exercise every formula.

use std::sync::LazyLock;

use corpus::synth::{Accent, Voice};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use trainer::acoustic::{AcousticModel, Covariance, Entry, Gaussian, State, StateId};
use trainer::export::{ExportOptions, compile};
use trainer::features::{Analyzer, FeatureSpec, FrontEnd};

pub static SPEECH: LazyLock<Vec<Vec<i16>>> = LazyLock::new(|| {
    let voice = Voice::new(1, Accent::Standard, 30.0);
    let words = ["bei3 jing1", "si4 chuan1 sheng3", "fu2 zhou1", "wu1 lu3 mu4 qi2"];
    words.iter().zip(0..).map(|(word, take)| voice.say(word, take)).collect()
});

pub struct System {
    pub front_end: FrontEnd,
    pub model: AcousticModel,
    pub entries: Vec<Entry>,
}

impl System {
    pub fn new(spec: &FeatureSpec, full: bool, words: usize) -> Self {
        const STATES: u16 = 40;
        let random = &mut ChaCha8Rng::seed_from_u64(words as u64);
        let analyzer = Analyzer::new(spec);
        let statics: Vec<_> = SPEECH.iter().map(|clip| analyzer.statics(clip)).collect();
        let front_end = FrontEnd::calibrate(spec, &[statics.iter().collect()]);
        let state = |_| {
            let count = random.random_range(1..=3);
            let gaussians =
                (0..count).map(|_| gaussian(random, spec.dims(), full, count)).collect();
            State { gaussians, self_loop: random.random_range(0.3..0.9) }
        };
        let states = (0..STATES).map(state).collect();
        let mut segment = || {
            let first = 2 + 2 * random.random_range(0..STATES / 2 - 2);
            (first..first + 3).map(StateId).collect()
        };
        let entry = |word: usize| Entry {
            label: format!("word {word}"),
            pronunciations: (0..=word % 2)
                .map(|_| (0..=word % 3).map(|_| segment()).collect())
                .collect(),
        };
        let entries = (0..words).map(entry).collect();
        let model = AcousticModel { states, silence: StateId(0), pause: StateId(1) };
        Self { front_end, model, entries }
    }

    pub fn plain() -> Self {
        Self::new(&FeatureSpec::default(), false, 30)
    }

    pub fn image(&self, options: &ExportOptions) -> Vec<u8> {
        compile(&self.front_end, &self.model, &self.entries, options).unwrap().bytes
    }
}

fn gaussian(random: &mut ChaCha8Rng, dims: usize, full: bool, count: usize) -> Gaussian {
    let mut draw = |range: std::ops::Range<f32>| -> Vec<f32> {
        (0..dims).map(|_| random.random_range(range.clone())).collect()
    };
    let (mean, variances, shared) = (draw(-0.8..0.8), draw(0.4..1.2), draw(-0.4..0.4));
    let entry = |at: usize| {
        let (row, column) = (at / dims, at % dims);
        shared[row] * shared[column] + if row == column { variances[row] } else { 0.0 }
    };
    let covariance = if full {
        Covariance::Full((0..dims * dims).map(entry).collect())
    } else {
        Covariance::Diagonal(variances)
    };
    Gaussian { weight: 1.0 / count as f32, mean, covariance }
}
