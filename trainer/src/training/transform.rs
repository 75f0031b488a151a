//! A trained projection in place of deltas: linear discriminant analysis (LDA) of neighbouring
//! frames, then the rotation that best suits diagonal Gaussians (MLLT).

use files::FileError;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::TrainError;
use super::estimate::Alignments;
use super::shards::{Sample, Tally};
use super::shelf::{Shelf, Shelved};
use super::speech::Session;
use super::stages::{Heard, Job};
use crate::acoustic::Gaussian;
use crate::features::{Feature, Features, FrontEnd, StaticFeature};
use crate::gmm::{Blocks, MixtureScorer, MixtureStatistics, Moments, SimdLevel};
use crate::matrix::{Matrix, dot};
use crate::units::UnitSet;

/// A state's covariance is measured on at most this many frames.
const MOST_FRAMES: usize = 3000;

/// Silence counts as this many average states, however much of it there is.
const SILENCE_STATES: f64 = 10.0;

/// Added to each variance, as a share of it, so that no covariance is singular.
const RIDGE: f64 = 1e-4;

const MLLT_PASSES: usize = 20;

/// The shape of a trained projection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transform {
    /// Frames on each side of the one whose features are made.
    pub context: usize,
    /// Features a frame.
    pub dims: usize,
}

impl Default for Transform {
    fn default() -> Self {
        Self { context: 3, dims: 28 }
    }
}

impl Transform {
    /// `front_end` with the projection that suits the states of `units`, as they are aligned with the
    /// clips of `sessions`. There is none if the speech is too little or too uniform.
    pub(super) fn train(
        self,
        job: Job,
        front_end: &FrontEnd,
        sessions: &[Session],
        units: &UnitSet,
        alignments: &Alignments,
    ) -> Result<Option<FrontEnd>, TrainError> {
        let (dims, shelf) = (front_end.starting_mean.len(), job.workplace.shelf());
        let frame_by_frame = front_end.with_transform(0, []).quantise();
        // Normalised statics, read as features, with the first frame standing for those before it.
        let normalise = |session: &Session| {
            let mut padded = vec![Features { dims, values: Vec::new() }; session.len()];
            frame_by_frame.for_each_window(&job.speech.statics(session), |clip, frame| {
                let values = &mut padded[clip].values;
                let times = if values.is_empty() { self.context + 1 } else { 1 };
                (0..times).for_each(|_| values.extend(bytemuck::cast_slice::<_, Feature>(frame)));
            });
            padded.iter().map(|clip| shelf.put(clip)).collect::<Vec<_>>()
        };
        let clips: Vec<_> =
            sessions.par_iter().flat_map_iter(normalise).collect::<Result<_, _>>()?;
        let padded = Heard { dims, lost_frames: 0, clips };
        let examples = job.pair(&padded, &job.transcripts.segments);
        let sorted = examples.by_state(units, alignments, MOST_FRAMES, 2 * self.context + 1)?;
        let class = |(tally, sample): &(Tally, Sample)| {
            Class::of(job.simd, &sample.blocks(), tally.frames, &shelf)
        };
        let classes = sorted[..units.states()].par_iter().map(class).collect::<Result<_, _>>()?;
        let Some(Discriminants { matrix, offsets }) = Discriminants::of(classes, self.dims) else {
            return Ok(None);
        };

        let scale = Feature::DELTA.to_num::<f64>() / StaticFeature::DELTA.to_num::<f64>();
        let row = |i| matrix.row(i).iter().map(|&entry| (entry * scale) as f32).collect();
        let mut trained = front_end.with_transform(self.context, (0..self.dims).map(row));
        trained.rows.iter_mut().zip(offsets).for_each(|(row, offset)| row.offset = offset as f32);
        Ok(Some(trained))
    }
}

/// The frames of one state.
pub(super) struct Class {
    weight: f64,
    mean: Vec<f64>,
    /// Those of all states may take gigabytes.
    covariance: Shelved<Matrix>,
}

impl Class {
    /// From a sample of a state's `frames`, if that has two or more.
    pub fn of(
        simd: SimdLevel,
        sample: &Blocks,
        frames: usize,
        shelf: &Shelf,
    ) -> Result<Option<Self>, FileError> {
        let anything: Gaussian = Moments::standard(sample.dims()).gaussian();
        let scorer = MixtureScorer::new(&[anything]);
        let statistics = MixtureStatistics::collect_full(simd, &scorer, sample);
        if sample.count() < 2 {
            return Ok(None);
        }
        let covariance = shelf.put(&statistics.covariance(0))?;
        Ok(Some(Self { weight: frames as f64, mean: statistics.mean(0), covariance }))
    }
}

/// The projection that best tells states apart. Its features have zero mean and unit variance.
pub(super) struct Discriminants {
    pub matrix: Matrix,
    pub offsets: Vec<f64>,
}

impl Discriminants {
    /// To `dims` features, from the class of each state.
    pub fn of(mut classes: Vec<Option<Class>>, dims: usize) -> Option<Self> {
        let total = |classes: &[Option<Class>]| -> f64 {
            classes.iter().flatten().map(|class| class.weight).sum()
        };
        let most = SILENCE_STATES * total(&classes) / classes.len() as f64;
        if let Some(silence) = &mut classes[UnitSet::SILENCE.index()] {
            silence.weight = silence.weight.min(most);
        }
        let total = total(&classes);
        let mut classes: Vec<Class> = classes.into_iter().flatten().collect();
        classes.iter_mut().for_each(|class| class.weight /= total);

        let width = classes.first()?.mean.len();
        let mean_of = |i: usize| classes.iter().map(|class| class.weight * class.mean[i]).sum();
        let mean: Vec<f64> = (0..width).map(mean_of).collect();
        let (mut within, mut between) = (Matrix::zero(width, width), Matrix::zero(width, width));
        for Class { weight, mean: own, covariance } in &classes {
            within.add(&covariance.get(), *weight);
            let spread =
                Matrix::from_fn(width, width, |i, j| (own[i] - mean[i]) * (own[j] - mean[j]));
            between.add(&spread, *weight);
        }
        (0..width).for_each(|i| within[(i, i)] *= 1.0 + RIDGE);
        let whitener = within.whitener()?;
        let directions = sandwich(&whitener, &between).eigenvectors().times(&whitener);
        let lda = Matrix::from_fn(dims, width, |i, j| directions[(i, j)]);

        let project = |class: &Class| (class.weight, sandwich(&lda, &class.covariance.get()));
        let rotated = mllt(&classes.par_iter().map(project).collect::<Vec<_>>(), dims)?.times(&lda);
        between.add(&within, 1.0);
        let spread = sandwich(&rotated, &between);
        let matrix = Matrix::from_fn(dims, width, |i, j| rotated[(i, j)] / spread[(i, i)].sqrt());
        Some(Self { offsets: matrix.apply(&mean).iter().map(|value| -value).collect(), matrix })
    }
}

/// A·S·Aᵀ.
fn sandwich(outer: &Matrix, inner: &Matrix) -> Matrix {
    outer.times(inner).times(&outer.transposed())
}

/// The square A that maximises ln|A| − ½ Σ weight · ln|diag(A·Σ·Aᵀ)|, a row at a time (Gales's
/// semi-tied covariances). The weights sum to 1.
fn mllt(classes: &[(f64, Matrix)], dims: usize) -> Option<Matrix> {
    let mut rotation = Matrix::identity(dims);
    for row in (0..MLLT_PASSES).flat_map(|_| 0..dims) {
        let mut scatter = Matrix::zero(dims, dims);
        for (weight, covariance) in classes {
            let variance = dot(rotation.row(row), &covariance.apply(rotation.row(row)));
            scatter.add(covariance, weight / variance.max(0.01));
        }
        let cofactors = rotation.inverse()?.transposed();
        let direction = scatter.inverse()?.apply(cofactors.row(row));
        let scale = 1.0 / dot(&direction, cofactors.row(row)).sqrt();
        rotation.row_mut(row).iter_mut().zip(direction).for_each(|(entry, d)| *entry = scale * d);
    }
    Some(rotation)
}
