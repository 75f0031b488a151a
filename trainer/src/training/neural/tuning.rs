//! Adapts a trained network to new speech. Its softmax is rebuilt from the model's states and held
//! still, so the features move toward where those states expect them.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

use super::Neural;
use super::classifier::Classifier;
use super::learner::Learner;
use super::pool::Pool;
use crate::acoustic::{Gaussian, State};
use crate::features::{FeatureRow, FrontEnd, Statics};
use crate::gmm::{self, SimdLevel};
use crate::perceptron::{Courses, Parameters, Perceptron};
use crate::training::Alignment;
use crate::units::UnitSet;

const EPOCHS: u64 = 6;
const RATE: f32 = 0.001;
/// Scales log likelihoods into the softmax: a frame's features are less sure than a Gaussian thinks.
const SHARPNESS: f32 = 0.5;
/// The weight of a frame's own log likelihood in the objective. Without it the features drift.
const ANCHOR: f32 = 0.2;

impl Neural {
    /// `front_end`, whose layers were trained this way, moved toward some aligned speech. `sessions`
    /// holds each speaker's clips, and `alignments` has one for each clip in turn.
    pub fn tune(
        &self,
        front_end: &FrontEnd,
        units: &UnitSet,
        states: &[State],
        sessions: &[Vec<Statics>],
        alignments: &[Alignment],
    ) -> FrontEnd {
        let mut rest = alignments;
        let sessions: Vec<_> = (sessions.iter())
            .map(|clips| (clips, rest.split_off(..clips.len()).unwrap_or_default()))
            .collect();
        let pool = |epoch: u64| {
            let of_session = |&(clips, own): &(&Vec<Statics>, &[Alignment])| {
                Pool::of_session(
                    front_end,
                    front_end.lost_frames(),
                    units,
                    clips,
                    own.iter().cloned(),
                    epoch,
                )
            };
            Pool::shuffled(front_end, sessions.par_iter().map(of_session).collect(), !epoch)
        };
        let courses = Courses::of(front_end);
        let mut perceptron = Perceptron::of(front_end, &courses);
        let (depth, precisions) = (perceptron.layers.len(), precisions(states));
        let first = pool(0);
        let softmax = softmax(states, &precisions, &first);
        perceptron.layers.push(Parameters::of(&softmax, front_end.dims(), Some));
        perceptron.sizes.push(states.len());
        let anchor = precisions.iter().map(|precision| (ANCHOR * precision, 1.0 / precision));
        let mut learner = Learner {
            settings: &Self { rate: RATE, ..self.clone() },
            simd: SimdLevel::default(),
            courses,
            classifier: Classifier {
                anchor: anchor.collect(),
                ..Classifier::new(perceptron, true)
            },
        };
        let mut random = Random::seed_from_u64(0);
        for (epoch, pool) in [first].into_iter().chain((1..EPOCHS).map(pool)).enumerate() {
            let progress = |share| (epoch as f32 + share) / EPOCHS as f32;
            learner.learn(&pool, depth, progress, &mut random);
        }
        let layers = learner.classifier.perceptron.units(&learner.courses);
        FrontEnd { layers, ..front_end.clone() }
    }
}

/// For each feature: the inverse of its mean variance within a state, softened.
fn precisions(states: &[State]) -> Vec<f32> {
    let wholes: Vec<Gaussian> = states.iter().map(|state| gmm::merged(&state.gaussians)).collect();
    let precision = |dim: usize| {
        SHARPNESS * wholes.len() as f32 / wholes.iter().map(|one| one.variance(dim)).sum::<f32>()
    };
    (0..wholes[0].mean.len()).map(precision).collect()
}

/// The log posterior of each state, if it were one Gaussian with these `precisions`.
fn softmax(states: &[State], precisions: &[f32], pool: &Pool) -> Vec<FeatureRow> {
    let mut counts =
        vec![1.0 + 0.1 * pool.examples.len() as f32 / states.len() as f32; states.len()];
    pool.examples.iter().for_each(|&(_, state)| counts[usize::from(state)] += 1.0);
    let unit = |(state, count): (&State, f32)| {
        let mean = &gmm::merged(&state.gaussians).mean;
        let weights: Vec<f32> = mean.iter().zip(precisions).map(|(mean, p)| mean * p).collect();
        let energy: f32 = weights.iter().zip(mean).map(|(weight, mean)| weight * mean).sum();
        FeatureRow { first: 0, stride: 1, weights, offset: libm::logf(count) - energy / 2.0 }
    };
    states.iter().zip(counts).map(unit).collect()
}
