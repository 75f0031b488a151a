//! Splits the sample stream into overlapping frames.

use super::lanes::{Lanes, Pair};
use super::{AnalysisTables, StaticFeature, analyze_frames};
use crate::workspace::Workspace;

/// Pre-emphasis is the first difference, which is exact and also removes any DC offset. A clip's
/// first sample counts as its own predecessor.
#[inline(always)]
pub fn pre_emphasize(sample: i16, previous: i16) -> i32 {
    i32::from(sample) - i32::from(previous)
}

/// The latest frame of pre-emphasized samples, in a ring buffer of the FFT size.
pub struct Framer<'a> {
    tables: AnalysisTables<'a>,
    ring: &'a mut [Pair<1>],
    points: &'a mut [Pair<1>],
    /// The ring index of the next sample pair.
    end: usize,
    /// The last sample read; `None` at the start of a clip.
    previous: Option<i16>,
}

impl<'a> Framer<'a> {
    /// Creates a framer at the start of a clip.
    pub fn new(tables: AnalysisTables<'a>, workspace: &mut Workspace<'a>) -> Self {
        let pairs = tables.window.len();
        Self {
            tables,
            ring: workspace.allocate_slice(pairs),
            points: workspace.allocate_slice(pairs),
            end: 0,
            previous: None,
        }
    }

    /// Reads up to the end of the next frame: a whole frame at first, then one frame shift. An
    /// error from `next_sample` ends the clip and is propagated.
    #[inline]
    pub fn read_frame<E>(
        &mut self,
        mut next_sample: impl FnMut() -> Result<i16, E>,
    ) -> Result<(), E> {
        let settings = self.tables.settings;
        let mask = self.ring.len() - 1;
        let (mut previous, mut end, last);
        if let Some(sample) = self.previous.take() {
            (previous, end, last) =
                (sample, self.end, self.end + usize::from(settings.step_samples) / 2);
        } else {
            let first = next_sample()?;
            (previous, end, last) = (next_sample()?, 1, usize::from(settings.frame_samples) / 2);
            self.ring[0] = [Lanes::ZERO, Lanes([pre_emphasize(previous, first)])];
        }
        while end < last {
            let (first, second) = (next_sample()?, next_sample()?);
            self.ring[end & mask] =
                [Lanes([pre_emphasize(first, previous)]), Lanes([pre_emphasize(second, first)])];
            (previous, end) = (second, end + 1);
        }
        (self.previous, self.end) = (Some(previous), end & mask);
        Ok(())
    }

    /// Restarts framing: the next sample is not contiguous with the last.
    pub fn clear(&mut self) {
        self.previous = None;
    }

    /// Computes the static features of the frame last read.
    #[inline(never)]
    pub fn analyze_frame(&mut self, static_features: &mut [StaticFeature]) {
        let start = self.end.wrapping_sub(usize::from(self.tables.settings.frame_samples) / 2);
        let ring = &*self.ring;
        analyze_frames(
            &self.tables,
            |n| ring[start.wrapping_add(n) & (ring.len() - 1)],
            self.points,
            static_features,
        );
    }
}
