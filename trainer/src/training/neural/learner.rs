//! Passes of gradient descent over a pool of frames.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

use super::Neural;
use super::classifier::{Classifier, Pass};
use super::pool::{Example, Pool};
use crate::gmm::{Lanes, SimdLevel};
use crate::perceptron::{CHUNK, Courses, Table};

/// Chunks in one step of the gradient.
const CHUNKS: usize = 4;
/// The share of training over which the rate rises from 0.
const WARM_UP: f32 = 0.03;

pub(super) struct Learner<'a> {
    pub settings: &'a Neural,
    pub simd: SimdLevel,
    pub courses: Courses,
    pub classifier: Classifier,
}

impl Learner<'_> {
    /// One pass over `pool`, which moves the first `depth` layers. `progress` turns the share of it
    /// that is done into that of all training.
    pub fn learn(
        &mut self,
        pool: &Pool,
        depth: usize,
        progress: impl Fn(f32) -> f32,
        random: &mut Random,
    ) {
        let Neural { rate, sparsity, mean_error, .. } = *self.settings;
        // The difference of two uniform numbers has a variance of 1/6.
        let mut error =
            |_| 6f32.sqrt() * mean_error * (random.random::<f32>() - random.random::<f32>());
        let spreads = std::iter::repeat_n(&self.courses.spread, 1021).flatten();
        let shifts: Vec<Lanes> =
            spreads.map(|&spread| Lanes(std::array::from_fn(&mut error)) * spread).collect();
        let mut passes: Vec<_> = (0..CHUNKS).map(|_| self.classifier.pass()).collect();
        let batches = pool.examples.as_chunks::<CHUNK>().0.as_chunks::<CHUNKS>().0;
        let steps = batches.len() as f32;
        for (step, batch) in batches.iter().enumerate() {
            (batch, &mut passes).into_par_iter().for_each(|(chunk, pass)| {
                self.simd.run(
                    #[inline(always)]
                    || {
                        let (perceptron, values) = (&self.classifier.perceptron, &mut pass.values);
                        self.hear(pool, chunk, &shifts, &mut values[0]);
                        perceptron.forward(values, perceptron.layers.len());
                        let labels = chunk.map(|(_, state)| usize::from(state));
                        self.classifier.backward(pass, &labels, sparsity);
                    },
                );
            });
            let done = progress((step + 1) as f32 / steps);
            let rate = rate * (done / WARM_UP).min(1.0 - done);
            self.step(&mut passes, step, rate, depth);
        }
    }

    fn step(&mut self, passes: &mut [Pass], step: usize, rate: f32, depth: usize) {
        let Classifier { perceptron, momenta, .. } = &mut self.classifier;
        let mut by_layer: Vec<Vec<_>> = momenta.iter().map(|_| vec![]).collect();
        let mut inputs: Vec<(&Table, &Table)> = Vec::new();
        for Pass { values, transposed, gradients, .. } in passes {
            let (values, transposed): (&[Table], &[Table]) = (values, transposed);
            by_layer.iter_mut().zip(gradients).for_each(|(all, gradient)| all.push(gradient));
            inputs = values.iter().zip(transposed.iter()).collect();
        }
        let layers =
            (&mut perceptron.layers, momenta, by_layer, inputs).into_par_iter().take(depth);
        layers.for_each(|(layer, momentum, mut gradients, (inputs, turned))| {
            if let Some(whitening) = &mut momentum.whitening {
                whitening.observe(self.simd, step, inputs, turned);
            }
            self.simd.run(
                #[inline(always)]
                || momentum.step(layer, &mut gradients, rate),
            );
        });
    }

    /// Sets `inputs`, each with one of `shifts` added to its statics.
    #[inline(always)]
    pub fn hear(&self, pool: &Pool, examples: &[Example], shifts: &[Lanes], inputs: &mut Table) {
        let width = self.courses.spread.len();
        for (inputs, &(start, _)) in inputs.rows_mut().zip(examples) {
            let start = start as usize;
            self.courses.apply(
                &pool.frames,
                start,
                &shifts[start * width % shifts.len()..],
                inputs,
            );
        }
    }
}
