//! From a trained classifier to features that suit diagonal Gaussians: LDA and MLLT of its
//! bottleneck and, for tandem features, of its inputs too.

use files::FileError;
use rayon::prelude::*;

use super::learner::Learner;
use super::pool::{Example, Pool};
use crate::features::{Feature, FeatureRow};
use crate::gmm::Blocks;
use crate::perceptron::{CHUNK, Courses, Table};
use crate::training::shelf::Shelf;
use crate::training::transform::{Class, Discriminants};

/// The rotation is fitted to at most this many frames of a state.
const MOST_FRAMES: usize = 512;
/// Brings the bottleneck's values within a feature's range.
const SHRINK: f32 = 1.0 / 16.0;

impl Learner<'_> {
    /// The layers of the front end, whose features have zero mean and unit variance.
    pub fn rotated_layers(&self, classes: Vec<Option<Class>>) -> Option<Vec<Vec<FeatureRow>>> {
        let Discriminants { matrix, offsets } =
            Discriminants::of(classes, self.settings.features())?;

        let mut layers = self.classifier.perceptron.units(&self.courses);
        let bottleneck = layers.pop()?;
        let rotated = |(index, offset): (usize, &f64)| {
            let mix = |value: &dyn Fn(&FeatureRow) -> f32| {
                let shares = matrix.row(index).iter().zip(&bottleneck);
                SHRINK * shares.map(|(&share, unit)| share as f32 * value(unit)).sum::<f32>()
            };
            let bypass = matrix.row(index)[bottleneck.len()..].iter().map(|&w| SHRINK * w as f32);
            let inputs = 0..bottleneck[0].weights.len();
            FeatureRow {
                weights: inputs
                    .map(|input| mix(&|unit| unit.weights[input]))
                    .chain(bypass)
                    .collect(),
                offset: *offset as f32 + mix(&|unit| unit.offset),
                ..bottleneck[0]
            }
        };
        layers.push(offsets.iter().enumerate().map(rotated).collect());
        Some(layers)
    }

    /// The statistics of each state, from which [`Self::rotated_layers`] are computed.
    pub fn collect_classes(
        &self,
        pool: &Pool,
        states: usize,
        shelf: &Shelf,
    ) -> Result<Vec<Option<Class>>, FileError> {
        let perceptron = &self.classifier.perceptron;
        let depth = perceptron.hidden + 1;
        let rows = if self.settings.tandem > 0 { self.courses.rows() } else { 0 };
        let sources: Vec<(usize, usize)> = (0..self.settings.dims)
            .map(|dim| (depth, dim))
            .chain((0..rows).map(|row| (0, self.courses.place(row))))
            .collect();
        let mut by_state = vec![Vec::new(); states];
        pool.examples.iter().for_each(|&example| by_state[usize::from(example.1)].push(example));
        let class = |values: &mut Vec<Table>, examples: &Vec<Example>| {
            let mut rows: Vec<i16> = Vec::new();
            for chunk in examples.chunks(CHUNK).take(MOST_FRAMES / CHUNK) {
                self.simd.run(
                    #[inline(always)]
                    || {
                        self.hear(pool, chunk, &Courses::UNSHIFTED, &mut values[0]);
                        perceptron.forward(values, depth);
                    },
                );
                for frame in 0..chunk.len() {
                    let value =
                        |&(depth, at): &(usize, usize)| SHRINK * values[depth].at(frame, at);
                    let bits = |value| Feature::saturating_from_num::<f32>(value).to_bits();
                    rows.extend(sources.iter().map(value).map(bits));
                }
            }
            let sample = Blocks::gather(sources.len(), rows.chunks(sources.len()));
            Class::of(self.simd, &sample, examples.len(), shelf)
        };
        by_state.par_iter().map_init(|| perceptron.tables(), class).collect()
    }
}
