//! A board receives audio at the speed of the serial link. This module replays its events against
//! the sample clock, to compute the waits and overruns of a chip with a real-time input.

use std::sync::Arc;

use platform::board::Answer;
use platform::link::Event;
use sim::bus::{ArrivalTimes, AudioFifo, AudioStream};
use sim::counts::PerfCounters;
use sim::measure::{Recorder, RunTrace};
use sim::units::Hertz;

use super::LinkError;

pub(super) struct EventReplay {
    stream: Arc<AudioStream>,
    recorder: Recorder,
    /// Unbounded, since the board received every word.
    fifo: AudioFifo,
    /// The arrival time of the word that would overflow the chip's FIFO before the next read.
    overflow: ArrivalTimes,
    depth: usize,
    /// Per clip, the samples that would have arrived at a full FIFO.
    overruns: Vec<u64>,
    start_cycle: Option<u64>,
    counters: PerfCounters,
    last_event: Event,
}

impl EventReplay {
    pub fn new(stream: Arc<AudioStream>, clock: Hertz, depth: usize) -> Self {
        Self {
            recorder: Recorder::new(stream.clone(), clock),
            fifo: AudioFifo::new(stream.clone(), usize::MAX, clock),
            overflow: ArrivalTimes::starting_at(depth, clock, stream.rate),
            overruns: vec![0; stream.clip_ends.len()],
            start_cycle: None,
            counters: PerfCounters::default(),
            last_event: Event { kind: 0, cycle: 0, word_count: 0 },
            stream,
            depth,
        }
    }

    /// Processes the events in a reply's payload.
    pub fn process_events(&mut self, mut events: &[u8]) -> Result<(), LinkError> {
        while !events.is_empty() {
            let event =
                events.split_off(..size_of::<Event>()).ok_or(LinkError::ProtocolViolation)?;
            let event: Event = bytemuck::pod_read_unaligned(event);
            // The firmware reads a frame's audio before it processes the frame.
            for _ in 0..event.word_count.wrapping_sub(self.last_event.word_count) {
                self.read_word()?;
            }
            self.counters.cycles.0 += u64::from(event.cycle.wrapping_sub(self.last_event.cycle));
            self.last_event = event;
            if event.kind == Event::ANSWER {
                for &byte in
                    events.split_off(..size_of::<Answer>()).ok_or(LinkError::ProtocolViolation)?
                {
                    self.recorder.record_result_byte(byte, &self.counters);
                }
            } else {
                self.recorder.record_marker(event.kind, &self.counters);
            }
        }
        Ok(())
    }

    fn read_word(&mut self) -> Result<(), LinkError> {
        let now = self.counters.get_elapsed_cycles().0;
        let start_cycle = *self.start_cycle.get_or_insert(now);
        let popped = self.fifo.pop(now).ok_or(LinkError::ProtocolViolation)?;
        self.counters.idle_cycles.0 += popped.wait;
        self.recorder.record_read(popped.index, self.counters.cycles);

        let successor = popped.index.saturating_add(self.depth);
        let is_late = now + popped.wait - start_cycle >= self.overflow.cycle;
        if is_late && self.stream.is_sample(successor) {
            self.overruns[self.stream.clip_ends.partition_point(|&end| end < successor)] += 1;
        }
        self.overflow.advance();
        Ok(())
    }

    pub fn finish(self) -> Result<RunTrace, LinkError> {
        let mut recording = self.recorder.finish(&self.counters);
        for (utterance, overruns) in recording.utterances.iter_mut().zip(self.overruns) {
            utterance.overruns = overruns;
        }
        (self.last_event.kind == Event::END && recording.complete)
            .then_some(recording)
            .ok_or(LinkError::ProtocolViolation)
    }
}
