//! A neural front end. A small network learns to tell states apart in every perturbed copy, and its
//! bottleneck, rotated to suit diagonal Gaussians, gives the features. A linear transform cannot
//! undo noise, a room or another voice; this learns to.

mod classifier;
mod learner;
mod pool;
mod rotation;
mod tuning;
mod whitening;

use files::FileError;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;
use recognizer::frontend::MAX_UNITS;
use serde::{Deserialize, Serialize};

use self::classifier::Classifier;
use self::learner::Learner;
use self::pool::Pool;
use super::Progress;
use super::estimate::Alignments;
use super::shelf::Shelved;
use super::speech::Session;
use super::stages::Job;
use crate::features::FrontEnd;
use crate::perceptron::{Courses, Perceptron, course_rows};
use crate::units::UnitSet;

/// Frames that are shuffled together.
const POOL_FRAMES: usize = 1_500_000;

/// The shape and training of a neural front end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Neural {
    /// Frames on each side of the one whose features are made.
    pub context: usize,
    /// Inputs for each static, which sum up its course over those frames.
    pub terms: usize,
    /// Units in each hidden layer.
    pub hidden: Vec<usize>,
    /// Units in the bottleneck, each of which gives a feature.
    pub dims: usize,
    /// Further features, which bypass the hidden layers. They keep what the network has learned to
    /// ignore, which adaptation needs.
    pub tandem: usize,
    /// Passes over the speech and its copies.
    pub epochs: usize,
    /// The largest step of a weight. It falls to 0.
    pub rate: f32,
    /// Whether each layer's gradient is whitened by its inputs, which learns more from each frame.
    pub natural_gradient: bool,
    /// The cost of a hidden unit's value. More of it leaves more units at 0, which saves cycles.
    pub sparsity: f32,
    /// Random error in the running mean, in standard deviations of the statics.
    pub mean_error: f32,
}

impl Default for Neural {
    fn default() -> Self {
        Self {
            context: 6,
            terms: 5,
            hidden: vec![128, 128],
            dims: 24,
            tandem: 0,
            epochs: 1,
            rate: 0.004,
            natural_gradient: false,
            sparsity: 0.001,
            mean_error: 0.25,
        }
    }
}

/// The speech that a network learns from.
pub(super) struct Lessons<'a> {
    pub job: Job<'a>,
    /// Of every clip, up to the last frame that has a whole window.
    pub alignments: &'a Alignments,
    pub units: &'a UnitSet,
}

impl Neural {
    /// Features a frame.
    pub fn features(&self) -> usize {
        self.dims + self.tandem
    }

    /// What [`FrontEnd::fits_chip`] will say, on so many statics a frame.
    pub fn fits_chip(&self, statics: usize) -> bool {
        let mut widths = self.hidden.iter().copied().chain([self.terms * statics]);
        self.tandem == 0 && widths.all(|width| width <= MAX_UNITS)
    }

    pub(super) fn lost_frames(&self, statics: usize) -> usize {
        if self.fits_chip(statics) { self.context } else { 0 }
    }

    /// `front_end` with rows and layers that suit `lessons`. There is none if the speech is too
    /// little or too uniform.
    pub(super) fn train(
        &self,
        front_end: &FrontEnd,
        lessons: &Lessons,
    ) -> Result<Option<FrontEnd>, FileError> {
        let Job { simd, recipe, speech, workplace, report, .. } = lessons.job;
        let sessions = speech.sessions(recipe.perturbation.copies);
        let pools = speech.frames(sessions).div_ceil(POOL_FRAMES).max(1);

        let statics = front_end.starting_mean.len();
        let rows = course_rows(statics, self.context, self.terms);
        let unscaled = FrontEnd { radius: self.context, rows, ..front_end.clone() };
        let front_end = speech.sampled(sessions, |sample| unscaled.standardised(sample));
        let (courses, mut random) = (Courses::of(&front_end), Random::seed_from_u64(0));
        let sizes = [&[courses.inputs()], &self.hidden[..], &[self.dims, lessons.units.states()]];
        let classifier =
            Classifier::new(Perceptron::random(sizes.concat(), &mut random), self.natural_gradient);
        let lost_frames = self.lost_frames(statics);
        let mut learner = Learner { settings: self, simd, courses, classifier };
        let (total, mut last) = (self.epochs * pools, None);
        for done in 0..total {
            report(Progress { stage: "neural front end", done, total });
            drop(last);
            let some: Vec<_> = sessions.iter().skip(done % pools).step_by(pools).collect();
            let of_session = |(index, session): (usize, &Session)| {
                let alignments = lessons.alignments[session.clone()].iter().map(Shelved::get);
                let (clips, seed) = (speech.statics(session), (done as u64) << 32 | index as u64);
                Pool::of_session(&front_end, lost_frames, lessons.units, &clips, alignments, seed)
            };
            let parts = some.into_par_iter().enumerate().map(of_session).collect();
            let pool = Pool::shuffled(&front_end, parts, !(done as u64));
            let progress = |share| (done as f32 + share) / total as f32;
            learner.learn(&pool, usize::MAX, progress, &mut random);
            last = Some(pool);
        }
        let Some(pool) = last else { return Ok(None) };
        let classes = learner.collect_classes(&pool, lessons.units.states(), &workplace.shelf())?;
        Ok(learner.rotated_layers(classes).map(|layers| FrontEnd { layers, ..front_end }))
    }
}
