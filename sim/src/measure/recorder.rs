//! Converts the firmware's bus accesses into frames, results and overruns. The simulator, the RTL
//! and a board all report through it.

use std::any::Any;
use std::sync::Arc;

use platform::board::{Answer, Mark};

use super::fifo_replay::ResultTiming;
use super::read_trace::ReadTraceBuilder;
use super::{
    FifoReadTrace, FrameCounters, FrameLoad, Stage, TimedResult, UtteranceMeasurement,
    decode_marker,
};
use crate::bus::{ArrivalTimes, AudioFifo, AudioPort, AudioPortObserver, AudioStream};
use crate::counts::PerfCounters;
use crate::machine::Machine;
use crate::units::{Cycles, Hertz};

/// Records a run's events in order. Each has the counters after its instruction retired.
pub struct Recorder {
    stream: Arc<AudioStream>,
    clock: Hertz,
    utterances: Vec<UtteranceMeasurement>,
    /// The index of the clip of the last word read; past the last clip after the end of the stream.
    clip: usize,
    /// The number of words read or dropped.
    next_word: usize,
    last_read: Cycles,
    /// The cycle of the first read. No idle cycles precede it.
    audio_start: Cycles,
    demand: FifoReadTrace,
    reads: ReadTraceBuilder,
    start_up: Option<PerfCounters>,
    frame: Option<FrameCounters>,
    /// The current stage, which started at the counters `stage_start`.
    stage: Stage,
    stage_start: PerfCounters,
    answer: Vec<u8>,
    /// Whether to skip storing per-frame counters; see [`super::Options::omit_frames`].
    pub(super) omit_frames: bool,
}

impl Machine {
    /// Feeds `stream` through a FIFO of `depth` words, and records the firmware's frames.
    pub fn attach_audio(&mut self, stream: Arc<AudioStream>, depth: usize) {
        self.attach_recorder(Recorder::new(stream, self.clock), depth);
    }

    pub(super) fn attach_recorder(&mut self, recorder: Recorder, depth: usize) {
        let fifo = AudioFifo::new(recorder.stream.clone(), depth, self.clock);
        *self.get_audio_port() = AudioPort { fifo: Some(fifo), observer: Some(Box::new(recorder)) };
    }

    /// Detaches and returns the recorder of [`Machine::attach_audio`].
    pub fn take_recorder(&mut self) -> Option<Recorder> {
        let observer: Box<dyn Any> = self.get_audio_port().observer.take()?;
        observer.downcast().ok().map(|recorder| *recorder)
    }
}

/// The output of a [`Recorder`].
#[derive(Clone, Debug, PartialEq)]
pub struct RunTrace {
    /// The measurements of each clip.
    pub utterances: Vec<UtteranceMeasurement>,
    /// The counters at the first marker.
    pub start_up: PerfCounters,
    /// The FIFO read trace. `None` if samples were dropped, which changes the firmware's work.
    pub demand: Option<FifoReadTrace>,
    /// Whether the firmware read the stream to its end.
    pub complete: bool,
}

impl Recorder {
    /// Creates a recorder for a run over `stream` at `clock`.
    pub fn new(stream: Arc<AudioStream>, clock: Hertz) -> Self {
        let words = stream.get_word_count();
        let controls = stream.iter_control_indices().collect();
        let frame_ends = vec![Vec::new(); stream.clip_ends.len()];
        Self {
            utterances: vec![UtteranceMeasurement::default(); stream.clip_ends.len()],
            demand: FifoReadTrace {
                rate: stream.rate,
                words,
                controls,
                frame_ends,
                ..FifoReadTrace::default()
            },
            reads: ReadTraceBuilder::default(),
            stream,
            clock,
            clip: 0,
            next_word: 0,
            last_read: Cycles(0),
            audio_start: Cycles(0),
            start_up: None,
            frame: None,
            stage: Stage::FrontEnd,
            stage_start: PerfCounters::default(),
            answer: Vec::new(),
            omit_frames: false,
        }
    }

    /// Records a read of the stream's word `index` after `busy` busy cycles. Any words between the
    /// previous read and this one were dropped.
    pub fn record_read(&mut self, index: usize, busy: Cycles) {
        if self.next_word == 0 {
            (self.audio_start, self.last_read) = (busy, busy);
        }
        // `EndOfClip` is never dropped, so all dropped words belong to this word's clip.
        while self.stream.clip_ends.get(self.clip).is_some_and(|&end| index > end) {
            self.clip += 1;
        }
        if index != self.next_word
            && let Some(utterance) = self.utterances.get_mut(self.clip)
        {
            utterance.overruns += (index - self.next_word) as u64;
        }
        self.reads.push((busy - self.last_read).0);
        (self.next_word, self.last_read) = (index + 1, busy);
    }

    /// Records a store of `value` to the marker register. An invalid value is ignored.
    pub fn record_marker(&mut self, value: u32, totals: &PerfCounters) {
        let Some(mark) = decode_marker(value) else { return };
        self.close_stage(totals);
        if mark == Mark::FrontEnd {
            self.close_frame();
        }
        self.frame.get_or_insert_default().listening |= mark == Mark::Listening;
        self.stage = Stage::from_marker(mark);
    }

    /// Records a store of `byte` to the result port.
    pub fn record_result_byte(&mut self, byte: u8, totals: &PerfCounters) {
        self.answer.push(byte);
        if self.answer.len() < size_of::<Answer>() {
            return;
        }
        let answer = bytemuck::pod_read_unaligned(&self.answer);
        self.answer.clear();
        let Some(last_word) = self.next_word.checked_sub(1) else { return };
        // A result after the end of the stream belongs to the last clip.
        let clip = self.clip.min(self.utterances.len().saturating_sub(1));
        let Some(utterance) = self.utterances.get_mut(clip) else { return };
        let since = self.stream.find_speech_end(clip, &answer).unwrap_or(last_word).min(last_word);
        let arrived = self.audio_start.0
            + ArrivalTimes::starting_at(since, self.clock, self.stream.rate).cycle;
        let latency = Cycles(totals.get_elapsed_cycles().0.saturating_sub(arrived));
        utterance.answers.push(TimedResult { answer, latency });
        let busy = (totals.cycles - self.last_read).0;
        self.demand.answers.push(ResultTiming { since, last_word, busy });
        // A replay skips the middle of a burst of reads, so a result must end its burst.
        self.reads.end_burst();
    }

    fn close_stage(&mut self, totals: &PerfCounters) {
        match &mut self.frame {
            Some(frame) => frame[self.stage] += *totals - self.stage_start,
            None => self.start_up = Some(*totals),
        }
        self.stage_start = *totals;
    }

    fn close_frame(&mut self) {
        if let (Some(frame), Some(utterance)) =
            (self.frame.take(), self.utterances.get_mut(self.clip))
        {
            let (cycles, listening) = (frame.get_busy_cycles(), frame.listening);
            utterance.frame_loads.push(FrameLoad { cycles, listening });
            utterance.stages.accumulate(&frame);
            if listening {
                utterance.listening_counts += frame.sum_stages();
            }
            if !self.omit_frames {
                utterance.frames.push(frame);
            }
            self.demand.frame_ends[self.clip].push(self.next_word);
        }
        // A burst across frames would have a unique gap pattern, at one byte per sample.
        self.reads.end_burst();
    }

    /// Ends the recording at the final counters `totals`.
    pub fn finish(mut self, totals: &PerfCounters) -> RunTrace {
        self.close_stage(totals);
        self.close_frame();
        let is_lossless = self.utterances.iter().all(|utterance| utterance.overruns == 0);
        RunTrace {
            complete: self.next_word == self.stream.get_word_count(),
            utterances: self.utterances,
            start_up: self.start_up.unwrap_or_default(),
            demand: is_lossless
                .then(|| FifoReadTrace { reads: self.reads.finish(), ..self.demand }),
        }
    }
}

impl AudioPortObserver for Recorder {
    fn on_read(&mut self, index: usize, busy: Cycles) {
        self.record_read(index, busy);
    }

    fn on_read_burst(&mut self, busy: &[Cycles]) {
        let mut last = self.last_read;
        for &busy in busy {
            self.reads.push((busy - std::mem::replace(&mut last, busy)).0);
        }
        (self.next_word, self.last_read) = (self.next_word + busy.len(), last);
    }

    fn on_marker(&mut self, value: u32, counts: &PerfCounters) {
        self.record_marker(value, counts);
    }

    fn on_result_byte(&mut self, byte: u8, counts: &PerfCounters) {
        self.record_result_byte(byte, counts);
    }
}
