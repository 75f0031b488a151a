//! Schedules the alignment and the transform updates of [`crate::adaptation`] across frames.

use core::ops::Range;

use fixed::types::{I3F5, I24F8, U8F8};

use crate::adaptation::Adaptation;
use crate::adaptation::alignment::Alignment;
use crate::adaptation::transform::{MAX_RATE, RATE_BITS, Transform};
use crate::best_path::PathPosition;
use crate::frontend::{Feature, MAX_DIMS};
use crate::image::Image;
use crate::scoring::{Cost, Scorer};
use crate::workspace::Workspace;

/// The maximum work units per frame. Aligning a frame takes one, and updating the transform two.
const MAX_WORK_UNITS: usize = 8;
/// One work unit takes about as many cycles as scoring this many states.
const STATES_PER_WORK_UNIT: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Task {
    Align,
    Update,
}

pub(crate) struct Adapter<'a> {
    image: &'a Image<'a>,
    transform: Transform<'a>,
    update_count: u16,
    /// A ring buffer of transformed frames, indexed by frame number modulo its capacity.
    buffer: &'a mut [I3F5],
    frame_count: u64,
    /// The first frame of the word being decoded, including its margin.
    word_start: u64,
    /// The first frame of the current utterance.
    utterance_start: u64,
    alignment: Alignment<'a>,
    task: Task,
    /// The frames of the word being adapted to. `task` has yet to process those from `next_frame`.
    word: Range<u64>,
    next_frame: u64,
}

impl<'a> Adapter<'a> {
    pub fn new(image: &'a Image<'a>, workspace: &mut Workspace<'a>) -> Self {
        let (dims, capacity) = (
            usize::from(image.mixtures.settings.dims),
            image.adaptation.settings.buffer_frames.into(),
        );
        Self {
            image,
            transform: Transform::new(dims, workspace),
            update_count: 0,
            buffer: workspace.allocate_slice(capacity * dims),
            frame_count: 0,
            word_start: 0,
            utterance_start: 0,
            alignment: Alignment::new(capacity, workspace),
            task: Task::Align,
            word: 0..0,
            next_frame: 0,
        }
    }

    pub fn reset_speaker(&mut self) {
        self.transform.reset();
        (self.update_count, self.next_frame) = (0, self.word.end);
    }

    pub fn transform_features(&self, features: &mut [Feature]) {
        if self.update_count > 0 {
            self.transform.apply(features);
        }
    }

    fn locate_frame(&self, frame: u64) -> Range<usize> {
        let (dims, capacity) = (
            usize::from(self.image.mixtures.settings.dims),
            self.image.adaptation.settings.buffer_frames,
        );
        let first = (frame % u64::from(capacity)) as usize * dims;
        first..first + dims
    }

    /// Buffers a frame, unless the `trailing_frames` of silence after a word exceed the margin.
    pub fn buffer_frame(
        &mut self,
        features: &[Feature],
        position: PathPosition,
        trailing_frames: u32,
    ) {
        let margin = self.image.adaptation.settings.margin;
        if trailing_frames > u32::from(margin) {
            return;
        }
        let range = self.locate_frame(self.frame_count);
        for (stored, feature) in self.buffer[range].iter_mut().zip(features) {
            *stored = feature.saturating_add(Feature::from(I3F5::DELTA) / 2).saturating_to_num();
        }
        self.frame_count += 1;
        if position == PathPosition::LeadingSilence {
            self.word_start =
                self.frame_count.saturating_sub(margin.into()).max(self.utterance_start);
        }
    }

    /// Ends the utterance. `accepted` is the leaf node of the accepted word, if there is one.
    pub fn end_utterance(&mut self, accepted: Option<u32>) {
        let word = self.word_start..self.frame_count;
        (self.word_start, self.utterance_start) = (word.end, word.end);
        if let Some(leaf) = accepted {
            let fits = self.alignment.start_word(&self.image.network, leaf);
            self.next_frame = if fits { word.start } else { word.end };
            (self.task, self.word) = (Task::Align, word);
        }
    }

    /// Whether [`Adapter::run_pending`] has frames left that the buffer has not overwritten.
    pub fn is_busy(&self) -> bool {
        self.next_frame < self.word.end
            && self.frame_count - self.next_frame
                <= u64::from(self.image.adaptation.settings.buffer_frames)
    }

    /// Runs as many work units as fit in a frame that has scored `scored_count` states. `costs` is
    /// scratch space.
    #[inline(never)]
    pub fn run_pending(
        &mut self,
        scored_count: usize,
        scorer: &mut impl Scorer,
        costs: &mut [Cost],
    ) {
        let Image { mixtures, network, .. } = self.image;
        let spare = (network.settings.busy_states as usize).saturating_sub(scored_count);
        let budget = spare.div_ceil(STATES_PER_WORK_UNIT).min(MAX_WORK_UNITS);
        let (mut frame, mut work_units) = ([Feature::ZERO; MAX_DIMS], 0);
        let frame = &mut frame[..usize::from(self.image.mixtures.settings.dims)];
        while work_units < budget && self.is_busy() {
            let index = (self.next_frame - self.word.start) as usize;
            let buffered = &self.buffer[self.locate_frame(self.next_frame)];
            for (feature, &stored) in frame.iter_mut().zip(buffered) {
                *feature = stored.into();
            }
            self.next_frame += 1;
            if self.task == Task::Align {
                let background =
                    mixtures.score_frame(scorer, frame, self.alignment.get_active_states(), costs);
                self.alignment.align_frame(network, costs, background);
                if self.next_frame == self.word.end && self.alignment.trace_back() {
                    (self.task, self.next_frame) = (Task::Update, self.word.start);
                }
                work_units += 1;
            } else if let Some(state) = self.alignment.get_speech_state(index) {
                self.update_transform(state, frame);
                work_units += 2;
            }
        }
    }

    fn update_transform(&mut self, state: u16, frame: &[Feature]) {
        let Adaptation { settings, gains } = self.image.adaptation;
        let mut gradient = [I24F8::ZERO; MAX_DIMS];
        self.image.mixtures.compute_gradient(state, frame, &mut gradient[..frame.len()]);
        let weight =
            settings.prior_frames.saturating_add(self.update_count).min(settings.memory_frames);
        let scale = i32::from(settings.rate_scale.to_bits()) << (RATE_BITS - U8F8::FRAC_NBITS);
        let rate = (scale / i32::from(weight)).min(MAX_RATE);
        self.transform.update_weights(frame, &gradient, rate, gains);
        self.update_count = self.update_count.saturating_add(1);
    }
}
