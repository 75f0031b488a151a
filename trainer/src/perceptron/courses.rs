//! What a network hears: a few terms of each static's course in time, finest around the frame
//! itself. They are the front end's rows; here they are computed for all statics at once.

use std::f32::consts::PI;

use crate::features::{FeatureRow, FrontEnd, StaticFeature, Statics};
use crate::gmm::{LANES, Lanes};

/// A frame this many steps from the middle counts half as much.
const HALF_WIDTH: f32 = 2.0;

/// A value for each static of a frame. There are at most 28: energy, cepstra and pitch.
type Shift = [Lanes; 2];

/// Rows for `terms` cosines in a time that runs slowest in the middle of the window.
pub(crate) fn course_rows(statics: usize, radius: usize, terms: usize) -> Vec<FeatureRow> {
    let angle = |edge: usize| libm::atanf((edge as f32 - radius as f32 - 0.5) / HALF_WIDTH);
    let phase = |edge: usize| PI / 2.0 * (1.0 - angle(edge) / angle(0));
    let integral = |term: usize, edge: usize| match term {
        0 => phase(edge),
        _ => libm::sinf(term as f32 * phase(edge)),
    };
    let row = |term: usize, first: usize| FeatureRow {
        first,
        stride: statics,
        weights: (0..=2 * radius).map(|at| integral(term, at + 1) - integral(term, at)).collect(),
        offset: 0.0,
    };
    (0..terms).flat_map(|term| (0..statics).map(move |first| row(term, first))).collect()
}

/// The rows of [`course_rows`], once standardised, with a lane for each static.
pub(crate) struct Courses {
    statics: usize,
    /// For each term and each [`LANES`] statics: the offsets, then the weights of each frame.
    terms: Vec<(Lanes, Vec<Lanes>)>,
    /// The shift of each static that moves its first term by a standard deviation.
    pub spread: Vec<Lanes>,
}

impl Courses {
    pub const UNSHIFTED: Shift = [Lanes::ZERO; 2];

    pub fn of(front_end: &FrontEnd) -> Self {
        let lanes = |rows: &[FeatureRow], value: &dyn Fn(&FeatureRow) -> f32| {
            Lanes(std::array::from_fn(|lane| rows.get(lane).map_or(0.0, value)))
        };
        let step = StaticFeature::DELTA.to_num::<f32>();
        let term = |rows| {
            let weights = |at: usize| lanes(rows, &|row| step * row.weights[at]);
            (lanes(rows, &|row| row.offset), (0..=2 * front_end.radius).map(weights).collect())
        };
        let statics = front_end.starting_mean.len();
        let level = |row: &FeatureRow| 1.0 / (step * row.weights.iter().sum::<f32>());
        let groups = front_end.rows.chunks(statics).flat_map(|rows| rows.chunks(LANES));
        let first = front_end.rows[..statics].chunks(LANES);
        Self {
            statics,
            terms: groups.map(term).collect(),
            spread: first.map(|rows| lanes(rows, &level)).collect(),
        }
    }

    /// Of the front end.
    pub fn rows(&self) -> usize {
        self.terms.len() / self.spread.len() * self.statics
    }

    /// The rows, and the zeros that fill their lanes.
    pub fn inputs(&self) -> usize {
        self.terms.len() * LANES
    }

    /// Where a row stands among the inputs.
    pub fn place(&self, row: usize) -> usize {
        row / self.statics * self.spread.len() * LANES + row % self.statics
    }

    /// The terms of the window from frame `start` of a [`Track`], with `shift` added to each frame.
    #[inline(always)]
    pub fn apply(
        &self,
        frames: &[[i16; LANES]],
        start: usize,
        shift: &[Lanes],
        inputs: &mut [Lanes],
    ) {
        let width = self.spread.len();
        for (index, (input, (offsets, weights))) in inputs.iter_mut().zip(&self.terms).enumerate() {
            let (mut sum, group) = (*offsets, index % width);
            for (&weights, frame) in weights.iter().zip(frames[start * width..].chunks_exact(width))
            {
                sum = (Lanes::from_integers(&frame[group]) + shift[group]).mul_add(weights, sum);
            }
            *input = sum;
        }
    }
}

/// One speaker's normalised statics, each frame padded to whole lanes. A clip's first and last
/// frames also stand for those beyond it, as far as the front end's windows reach.
pub(crate) struct Track {
    pub frames: Vec<[i16; LANES]>,
    /// The frame where each clip's first window starts.
    pub starts: Vec<usize>,
}

impl Track {
    /// The last `lost_frames` of each clip get no window.
    pub fn new(front_end: &FrontEnd, lost_frames: usize, clips: &[&Statics]) -> Self {
        let width = front_end.starting_mean.len().div_ceil(LANES);
        let (before, after) = (front_end.radius, front_end.radius - lost_frames);
        let mut track = Self { frames: Vec::new(), starts: vec![0; clips.len()] };
        let mut heard = 0;
        let frame_by_frame = front_end.with_transform(0, []).quantise();
        frame_by_frame.for_each_window(clips.iter().copied(), |clip, statics| {
            let mut frame = [[0; LANES]; 2];
            frame.as_flattened_mut()[..statics.len()]
                .copy_from_slice(bytemuck::cast_slice(statics));
            let mut times = 1;
            if heard == 0 {
                (track.starts[clip], times) = (track.frames.len() / width, times + before);
            }
            heard += 1;
            if heard == clips[clip].frames().len() {
                (heard, times) = (0, times + after);
            }
            (0..times).for_each(|_| track.frames.extend(&frame[..width]));
        });
        track
    }
}
