//! Endpoint detection: finds the utterances in a continuous audio stream.
//!
//! An energy VAD measures each frame step as it arrives, at a few cycles per sample. The decoder
//! reads the audio through a delay line, so that it can start before a low-energy onset.

use bytemuck::{Pod, Zeroable};

use crate::best_path::{BestPathTracker, PathPosition};
use crate::frontend::logarithm::ln;
use crate::frontend::{AnalysisSettings, EnergyVad, StaticFeature, VadSettings};
use crate::workspace::Workspace;

/// The maximum [`EndpointSettings::delay`], in frames.
pub const MAX_DELAY: u16 = 128;

/// The conditions for the start and end of an utterance. Durations are in frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct EndpointSettings {
    /// The VAD's thresholds. The level of a frame step is 2·ln Σ|first difference|.
    pub vad: VadSettings,
    /// The minimum level, which is also the initial noise estimate.
    pub floor: StaticFeature,
    /// The decoder's delay behind the VAD.
    pub delay: u16,
    /// An utterance ends when the best path has been in trailing silence for this long.
    pub trailing_timeout: u16,
    /// An utterance ends when the VAD has detected no speech for this long.
    pub silence_timeout: u16,
    /// Replaces `silence_timeout` while the best path is in a pause within a word.
    pub pause_timeout: u16,
    /// The maximum duration of an utterance.
    pub max_duration: u16,
}

/// The VAD and its delay line.
pub(crate) struct Endpointer<'a> {
    settings: &'a EndpointSettings,
    /// A ring buffer of whole frame steps, with room for one frame plus the delay.
    delay_line: &'a mut [i16],
    step_samples: usize,
    write_index: usize,
    read_index: usize,
    previous: Option<i16>,
    vad: EnergyVad,
    /// Frame steps since the VAD last detected speech.
    silent_steps: u16,
    /// Frame steps since the start of the clip.
    step_count: u32,
}

impl<'a> Endpointer<'a> {
    pub fn new(
        settings: &'a EndpointSettings,
        analysis: &AnalysisSettings,
        workspace: &mut Workspace<'a>,
    ) -> Self {
        let steps = settings.delay + analysis.frame_samples.div_ceil(analysis.step_samples);
        let step_samples = usize::from(analysis.step_samples);
        Self {
            settings,
            delay_line: workspace.allocate_slice(usize::from(steps) * step_samples),
            step_samples,
            write_index: 0,
            read_index: 0,
            previous: None,
            vad: EnergyVad::with_noise_level(settings.floor),
            silent_steps: u16::MAX,
            step_count: 0,
        }
    }

    /// Resets the VAD's noise and peak estimates.
    pub fn reset_vad(&mut self) {
        self.vad = EnergyVad::with_noise_level(self.settings.floor);
    }

    /// Empties the delay line for a new clip.
    pub fn clear(&mut self) {
        (self.previous, self.silent_steps, self.step_count) = (None, u16::MAX, 0);
    }

    /// Reads one frame step and updates the VAD. Propagates an error from `next_sample`.
    #[inline(never)]
    pub fn read_step<E>(
        &mut self,
        mut next_sample: impl FnMut() -> Result<i16, E>,
    ) -> Result<(), E> {
        let first = next_sample()?;
        let mut difference_sum = u32::from(first.abs_diff(self.previous.unwrap_or(first)));
        let step = &mut self.delay_line[self.write_index..][..self.step_samples];
        step[0] = first;
        let mut previous = i32::from(first);
        for slot in &mut step[1..] {
            *slot = next_sample()?;
            difference_sum += (i32::from(*slot) - previous).unsigned_abs();
            previous = (*slot).into();
        }
        self.previous = Some(previous as i16);
        self.write_index = (self.write_index + self.step_samples) % self.delay_line.len();
        self.step_count = self.step_count.wrapping_add(1);
        let level = ln(u64::from(difference_sum).pow(2), 0).max(self.settings.floor);
        let is_speech = self.vad.is_speech(&self.settings.vad, level);
        self.silent_steps = if is_speech { 0 } else { self.silent_steps.saturating_add(1) };
        Ok(())
    }

    /// Whether the delay line contains speech.
    pub fn has_speech(&self) -> bool {
        self.silent_steps <= self.settings.delay
    }

    /// If the delay line is full and contains speech, starts playback at its oldest sample and
    /// returns that sample's frame index within the clip.
    pub fn start_playback(&mut self) -> Option<u32> {
        self.read_index = self.write_index;
        let buffered_steps = (self.delay_line.len() / self.step_samples) as u32;
        self.step_count.checked_sub(buffered_steps).filter(|_| self.has_speech())
    }

    /// Returns the oldest unread sample of the delay line.
    #[inline(always)]
    pub fn pop_sample(&mut self) -> i16 {
        let index = if self.read_index < self.delay_line.len() { self.read_index } else { 0 };
        self.read_index = index + 1;
        self.delay_line[index]
    }

    /// Whether one of the end conditions of [`EndpointSettings`] is met.
    pub fn is_endpoint(&self, best_path: &BestPathTracker) -> bool {
        let EndpointSettings {
            trailing_timeout, silence_timeout, pause_timeout, max_duration, ..
        } = *self.settings;
        self.silent_steps
            >= if best_path.position == PathPosition::Pause {
                pause_timeout
            } else {
                silence_timeout
            }
            || best_path.current.frame - best_path.end.frame >= u32::from(trailing_timeout)
            || best_path.current.frame - best_path.start.frame >= u32::from(max_duration)
    }
}
