//! Maps a window of normalized static features to features. Deltas and trained transforms such as
//! LDA are both rows of weights over that window. A neural front end feeds the rows to [`Layers`].

use bytemuck::{Pod, Zeroable};

use super::{Feature, Layers, MAX_UNITS, StaticFeature, round_to_i16};
use crate::workspace::Workspace;

/// One feature: `bias + (Σ weight[i] · window[first + i·stride] >> shift)`, saturating. The
/// weights' magnitudes sum to less than 2^16, so the sum fits 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Row {
    /// The window index of the first input. The window starts with the oldest frame.
    pub first: u16,
    /// 1 for a dense row; the frame width for a row over one coefficient's time series.
    pub stride: u16,
    /// The number of [`Projection::weights`] that belong to this row.
    pub weights: u16,
    /// The right shift of the sum, from 1 to 31.
    pub shift: u16,
    /// The offset that gives the feature zero mean.
    pub bias: Feature,
}

/// The projection sections of an image.
#[derive(Clone, Copy, Debug)]
pub struct Projection<'a> {
    /// The number of context frames on each side of the center frame.
    pub radius: &'a u16,
    /// One row per feature, or per input of `layers`.
    pub rows: &'a [Row],
    /// The weights of all rows, concatenated.
    pub weights: &'a [i16],
    /// The network that maps the rows' outputs to the features; may be empty.
    pub layers: Layers<'a>,
}

impl Projection<'_> {
    /// Computes the `features` of the center frame of `window`.
    #[inline(always)]
    pub fn apply(&self, window: &[StaticFeature], features: &mut [Feature]) {
        match self.layers.layers {
            [] => self.apply_rows(window, features),
            _ => self.apply_layers(window, features),
        }
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn apply_layers(&self, window: &[StaticFeature], features: &mut [Feature]) {
        let mut values = [0; MAX_UNITS];
        self.apply_rows(window, bytemuck::cast_slice_mut(&mut values));
        self.layers.apply(&mut values, self.rows.len());
        features.copy_from_slice(bytemuck::cast_slice(&values[..features.len()]));
    }

    #[inline(always)]
    fn apply_rows(&self, window: &[StaticFeature], features: &mut [Feature]) {
        let mut remaining = self.weights;
        for (feature, row) in features.iter_mut().zip(self.rows) {
            let weights;
            (weights, remaining) = remaining.split_at(row.weights.into());
            let values = &window[row.first.into()..];
            let add = |sum: i32, weight: i16, value: StaticFeature| {
                sum.wrapping_add(i32::from(weight) * i32::from(value.to_bits()))
            };
            let sum = match usize::from(row.stride) {
                1 => {
                    crate::dot::compute_dot(weights, bytemuck::cast_slice(&values[..weights.len()]))
                }
                stride => weights
                    .iter()
                    .enumerate()
                    .fold(0, |sum, (i, &weight)| add(sum, weight, values[i * stride])),
            };
            *feature =
                Feature::from_bits(round_to_i16(sum, row.shift.into())).saturating_add(row.bias);
        }
    }
}

/// The last `2·radius + 1` frames of static features, left-padded with the clip's first frame. A
/// clip's last `radius` frames are not decoded: flushing them would stall the audio input.
pub struct ContextWindow<'a> {
    window: &'a mut [StaticFeature],
    radius: usize,
    frame_count: usize,
}

impl<'a> ContextWindow<'a> {
    /// Creates an empty window over frames of `width` values.
    pub fn new(radius: usize, width: usize, workspace: &mut Workspace<'a>) -> Self {
        Self { window: workspace.allocate_slice((2 * radius + 1) * width), radius, frame_count: 0 }
    }

    /// Empties the window for a new clip.
    pub fn clear(&mut self) {
        self.frame_count = 0;
    }

    /// Appends a frame. Returns the window once `radius` frames of right context are available.
    pub fn push(&mut self, new_frame: &[StaticFeature]) -> Option<&[StaticFeature]> {
        let retained = if self.frame_count == 0 { 0 } else { self.window.len() - new_frame.len() };
        self.window.copy_within(self.window.len() - retained.., 0);
        for frame in self.window[retained..].chunks_exact_mut(new_frame.len()) {
            frame.copy_from_slice(new_frame);
        }
        self.frame_count = self.frame_count.saturating_add(1);
        (self.frame_count > self.radius).then_some(self.window)
    }
}
