//! The trained part of the front end: the starting mean, and the rows that make features.

use fixed::traits::ToFixed;
use rayon::prelude::*;
use recognizer::Workspace;
use recognizer::frontend::{
    ContextWindow, EnergyVad, Feature, MAX_UNITS, NormalizationSettings, Normalizer, Projection,
    Row, StaticFeature,
};
use serde::{Deserialize, Serialize};

use super::layers::FixedLayers;
use super::{FeatureSpec, Statics};
use crate::gmm::SimdLevel;
use crate::matrix::Matrix;

/// Slopes and curvatures are fitted over about this long on each side of a frame.
const DELTA_REACH_SECONDS: f32 = 0.03;

/// A clip's features.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Features {
    /// Values a frame.
    pub dims: usize,
    /// Frame after frame.
    pub values: Vec<Feature>,
}

impl Features {
    /// The frames in order.
    pub fn frames(&self) -> std::slice::ChunksExact<'_, Feature> {
        self.values.chunks_exact(self.dims)
    }

    /// `map` of each frame, much as [`FrontEnd::mapped`] would give them.
    pub fn mapped(&self, map: &Matrix) -> Self {
        let column = |j: usize| (0..self.dims).map(|i| map[(i, j)] as f32).collect::<Vec<_>>();
        let (columns, offsets): (Vec<_>, _) =
            ((0..self.dims).map(column).collect(), column(self.dims));
        let (mut values, mut sums) = (Vec::with_capacity(self.values.len()), offsets.clone());
        let one = f32::from(Feature::ONE.to_bits());
        for frame in self.frames() {
            sums.iter_mut().zip(&offsets).for_each(|(sum, offset)| *sum = offset * one);
            for (feature, column) in frame.iter().zip(&columns) {
                let feature = f32::from(feature.to_bits());
                sums.iter_mut().zip(column).for_each(|(sum, weight)| *sum += weight * feature);
            }
            values.extend(sums.iter().map(|sum| Feature::from_bits(*sum as i16)));
        }
        Self { dims: self.dims, values }
    }
}

/// One feature: `offset + Σ weights[i] · window[first + i·stride]`, where the window holds the
/// normalised statics of `2·radius + 1` frames, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureRow {
    /// Index of the first value read.
    pub first: usize,
    /// Distance between the values read.
    pub stride: usize,
    /// One for each value read.
    pub weights: Vec<f32>,
    /// Centres the feature.
    pub offset: f32,
}

impl FeatureRow {
    /// The feature in floats.
    pub fn apply<T: Copy + Into<f64>>(&self, window: &[T]) -> f64 {
        let values = window[self.first..].iter().step_by(self.stride);
        self.weights.iter().zip(values).fold(self.offset.into(), |sum, (&weight, &value)| {
            sum + f64::from(weight) * value.into()
        })
    }
}

/// A whole front end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontEnd {
    /// The settings.
    pub spec: FeatureSpec,
    /// The mean of the training speech's statics, where each speaker's running mean starts.
    pub starting_mean: Vec<f32>,
    /// Frames of context on each side.
    pub radius: usize,
    /// One a feature, or one an input of the layers.
    pub rows: Vec<FeatureRow>,
    /// The units of each layer of a neural front end. Each reads all of the layer before, and
    /// those of hidden layers give 0 for less. Any further weights of the last are for the rows.
    #[serde(default)]
    pub layers: Vec<Vec<FeatureRow>>,
}

impl FrontEnd {
    /// Whether the recognizer can run it. If not, it is a network that runs on the host, in floats.
    pub fn fits_chip(&self) -> bool {
        !self.has_bypass()
            && self.layers.iter().chain([&self.rows]).all(|all| all.len() <= MAX_UNITS)
    }

    /// Whether the last layer reads the rows too.
    pub(crate) fn has_bypass(&self) -> bool {
        matches!(&self.layers[..], [.., hidden, last] if last[0].weights.len() > hidden.len())
    }

    /// How many fewer features a clip has than statics: a chip cannot catch up on its last frames.
    pub fn lost_frames(&self) -> usize {
        if self.fits_chip() { self.radius } else { 0 }
    }

    /// Statics and their deltas, each of zero mean and unit variance over `speakers`' clips.
    pub fn calibrate(spec: &FeatureSpec, speakers: &[Vec<&Statics>]) -> Self {
        let (settings, width) = (spec.normalisation_settings(), spec.statics());
        let (mut sums, mut count) = (vec![0.0; width], 0.0f64);
        for clips in speakers {
            let mut levels = EnergyVad::default();
            for frame in clips.iter().flat_map(|clip| clip.frames()) {
                if levels.is_speech(&settings.vad, frame[0]) || !spec.normalisation.speech_only {
                    sums.iter_mut().zip(frame).for_each(|(sum, &value)| *sum += f64::from(value));
                    count += 1.0;
                }
            }
        }
        let starting_mean = sums.iter().map(|sum| (sum / count.max(1.0)) as f32).collect();
        Self { starting_mean, ..Self::untrained(spec) }.standardised(speakers)
    }

    /// Statics and their deltas, unscaled, with a starting mean of 0.
    pub fn untrained(spec: &FeatureSpec) -> Self {
        let (radius, width) =
            (usize::from(spec.frames_in(DELTA_REACH_SECONDS)).clamp(2, 4), spec.statics());
        let times = || (0..=2 * radius).map(|frame| frame as f32 - radius as f32);
        let mean_square = (radius * (radius + 1)) as f32 / 3.0;
        // Least-squares slope and curvature, up to a scale.
        let row = |(index, order)| {
            let (first, weights) = match order {
                0 => (radius * width + index, vec![1.0]),
                1 => (index, times().collect()),
                _ => (index, times().map(|time| time * time - mean_square).collect()),
            };
            FeatureRow { first, stride: width, weights, offset: 0.0 }
        };
        Self {
            spec: *spec,
            starting_mean: vec![0.0; width],
            radius,
            rows: spec.terms().map(row).collect(),
            layers: Vec::new(),
        }
    }

    /// Replaces the rows by a trained transform of the whole window, such as LDA. Follow with
    /// [`FrontEnd::standardised`]: the recognizer expects zero mean and unit variance.
    pub fn with_transform(
        &self,
        radius: usize,
        matrix: impl IntoIterator<Item = Vec<f32>>,
    ) -> Self {
        let rows = matrix
            .into_iter()
            .map(|weights| FeatureRow { first: 0, stride: 1, weights, offset: 0.0 })
            .collect();
        let (spec, starting_mean) = (self.spec, self.starting_mean.clone());
        Self { spec, starting_mean, radius, rows, layers: Vec::new() }
    }

    /// The front end whose features are `map` of these; a row's last entry is its offset.
    pub fn mapped(&self, map: &Matrix) -> Self {
        let (dims, last) = (self.dims(), self.layers.last().unwrap_or(&self.rows));
        let window = (2 * self.radius + 1) * self.starting_mean.len();
        let width = if self.layers.is_empty() { window } else { last[0].weights.len() };
        let row = |index: usize| {
            let (mut weights, mut offset) = (vec![0.0; width], map[(index, dims)]);
            for (old, factor) in last.iter().zip(map.row(index)) {
                offset += factor * f64::from(old.offset);
                for (weight, &own) in
                    weights[old.first..].iter_mut().step_by(old.stride).zip(&old.weights)
                {
                    *weight += (factor * f64::from(own)) as f32;
                }
            }
            FeatureRow { first: 0, stride: 1, weights, offset: offset as f32 }
        };
        self.with_outputs((0..dims).map(row).collect())
    }

    /// Shifts and scales each feature to zero mean and unit variance over `speakers`' clips.
    pub fn standardised(mut self, speakers: &[Vec<&Statics>]) -> Self {
        // Neighbouring frames say much the same, and the scale need not be exact.
        const FRAME_STRIDE: usize = 7;
        let fixed = self.quantise();
        let moments_of = |clips: &Vec<&Statics>| {
            let (mut moments, mut seen) = (vec![[0.0; 3]; self.rows.len()], 0);
            fixed.for_each_window(clips.iter().copied(), |_, window| {
                for (sums, row) in
                    moments.iter_mut().zip(&self.rows).filter(|_| seen % FRAME_STRIDE == 0)
                {
                    let value = row.apply(window);
                    *sums = [sums[0] + 1.0, sums[1] + value, sums[2] + value * value];
                }
                seen += 1;
            });
            moments
        };
        let by_speaker: Vec<_> = speakers.par_iter().map(moments_of).collect();
        for (index, row) in self.rows.iter_mut().enumerate() {
            let [count, sum, squares] = [0, 1, 2]
                .map(|power| by_speaker.iter().map(|moments| moments[index][power]).sum::<f64>());
            let mean = sum / count.max(1.0);
            // A feature that never moves keeps a scale that fixed point can hold.
            let least = 0.01
                * row
                    .weights
                    .iter()
                    .map(|&weight| f64::from(weight).abs())
                    .fold(f64::MIN_POSITIVE, f64::max);
            let scale = 1.0 / (squares / count.max(1.0) - mean * mean).max(0.0).sqrt().max(least);
            row.weights.iter_mut().for_each(|weight| *weight = (f64::from(*weight) * scale) as f32);
            row.offset = ((f64::from(row.offset) - mean) * scale) as f32;
        }
        self
    }

    /// Features a frame.
    pub fn dims(&self) -> usize {
        self.layers.last().unwrap_or(&self.rows).len()
    }

    /// The features of a window of normalised statics, in floats.
    pub fn apply(&self, window: &[f64]) -> Vec<f64> {
        let rows: Vec<f64> = self.rows.iter().map(|row| row.apply(window)).collect();
        let mut values = rows.clone();
        for (depth, units) in (1..).zip(&self.layers) {
            values.extend(&rows);
            let least = if depth < self.layers.len() { 0.0 } else { f64::MIN };
            values = units.iter().map(|unit| unit.apply(&values).max(least)).collect();
        }
        values
    }

    /// The same with feature `order[i]` in place i.
    pub fn reordered(&self, order: &[usize]) -> Self {
        let last = self.layers.last().unwrap_or(&self.rows);
        self.with_outputs(order.iter().map(|&dim| last[dim].clone()).collect())
    }

    fn with_outputs(&self, outputs: Vec<FeatureRow>) -> Self {
        let mut result = self.clone();
        *result.layers.last_mut().unwrap_or(&mut result.rows) = outputs;
        result
    }

    /// The same in fixed point, as an image holds it.
    pub fn quantise(&self) -> FixedFrontEnd {
        let (mut rows, mut weights) = (Vec::new(), Vec::new());
        for row in &self.rows {
            let magnitudes = row.weights.iter().map(|weight| f64::from(weight.abs()));
            let (largest, total) =
                (magnitudes.clone().fold(0.0, f64::max), magnitudes.sum::<f64>());
            let gain = |shift: u16| {
                f64::from(
                    1u32 << (u32::from(shift) + Feature::FRAC_NBITS - StaticFeature::FRAC_NBITS),
                )
            };
            let fits = |&shift: &u16| {
                largest * gain(shift) < 32_767.0
                    && total * gain(shift) + row.weights.len() as f64 <= 65_535.0
            };
            let shift = (1..24).rev().find(fits).unwrap_or(1);
            weights.extend(
                row.weights.iter().map(|&weight| (f64::from(weight) * gain(shift)).round() as i16),
            );
            let (first, stride, count) =
                (row.first as u16, row.stride as u16, row.weights.len() as u16);
            rows.push(Row {
                first,
                stride,
                weights: count,
                shift,
                bias: row.offset.saturating_to_fixed(),
            });
        }
        FixedFrontEnd {
            normalisation: self.spec.normalisation_settings(),
            starting_mean: self
                .starting_mean
                .iter()
                .map(|mean| mean.saturating_to_fixed())
                .collect(),
            rehearsal_frames: (1000.0 * self.spec.normalisation.rehearsal_seconds
                / self.spec.step_ms) as usize,
            radius: self.radius as u16,
            rows,
            weights,
            layers: FixedLayers::new(&self.layers),
        }
    }

    /// The features of one speaker's clips, heard in this order.
    pub fn features<'s>(&self, clips: impl IntoIterator<Item = &'s Statics>) -> Vec<Features> {
        let clips: Vec<&Statics> = clips.into_iter().collect();
        if !self.fits_chip() {
            return crate::perceptron::features(self, &clips);
        }
        let (fixed, dims) = (self.quantise(), self.dims());
        let sized = |clip: &&Statics| Features {
            dims,
            values: Vec::with_capacity(clip.frames().len().saturating_sub(self.radius) * dims),
        };
        let mut features: Vec<Features> = clips.iter().map(sized).collect();
        let (projection, simd) = (fixed.projection(), SimdLevel::default());
        fixed.for_each_window(clips, |clip, window| {
            let values = &mut features[clip].values;
            let start = values.len();
            values.resize(start + dims, Feature::ZERO);
            simd.run(
                #[inline(always)]
                || projection.apply(window, &mut values[start..]),
            );
        });
        features
    }
}

/// A [`FrontEnd`] in fixed point.
#[derive(Clone, Debug)]
pub struct FixedFrontEnd {
    pub(crate) normalisation: NormalizationSettings,
    pub(crate) starting_mean: Vec<StaticFeature>,
    rehearsal_frames: usize,
    radius: u16,
    rows: Vec<Row>,
    weights: Vec<i16>,
    layers: FixedLayers,
}

impl FixedFrontEnd {
    pub(crate) fn projection(&self) -> Projection<'_> {
        Projection {
            radius: &self.radius,
            rows: &self.rows,
            weights: &self.weights,
            layers: self.layers.view(),
        }
    }

    /// Visits the window of normalised statics behind each feature frame of one speaker's clips,
    /// with the index of its clip.
    pub fn for_each_window<'s>(
        &self,
        clips: impl IntoIterator<Item = &'s Statics>,
        mut visit: impl FnMut(usize, &[StaticFeature]),
    ) {
        let (width, radius) = (self.starting_mean.len(), usize::from(self.radius));
        let mut ram = vec![0; (2 * radius + 2) * width];
        let mut workspace = Workspace::new(&mut ram);
        let mut normaliser =
            Normalizer::new(&self.normalisation, &self.starting_mean, &mut workspace);
        let mut context = ContextWindow::new(radius, width, &mut workspace);
        let mut statics = vec![StaticFeature::ZERO; width];
        let clips: Vec<&Statics> = clips.into_iter().collect();
        for frame in clips.iter().flat_map(|clip| clip.frames()).take(self.rehearsal_frames) {
            statics.copy_from_slice(&frame[..width]);
            normaliser.normalize_frame(&mut statics);
        }
        for (index, clip) in clips.into_iter().enumerate() {
            context.clear();
            for frame in clip.frames() {
                statics.copy_from_slice(&frame[..width]);
                normaliser.normalize_frame(&mut statics);
                if let Some(window) = context.push(&statics) {
                    visit(index, window);
                }
            }
        }
    }
}
