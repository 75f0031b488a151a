//! The testbench driver that feeds an audio stream into the RTL's FIFO at the sample rate.

use std::collections::VecDeque;
use std::sync::Arc;

use sim::bus::{ArrivalTimes, AudioStream};
use sim::units::Hertz;

use crate::HardwareError;
use crate::verilator_ffi::VerilatedModel;

/// The FIFO's input has 16 bits of sample, and one that marks a control word.
const SAMPLE_MASK: u32 = 0xffff;

pub(super) struct AudioInputDriver {
    stream: Arc<AudioStream>,
    /// The cycle of the core's first FIFO read, which starts the stream.
    start_cycle: Option<i64>,
    /// The stream index of the next word to arrive.
    next_index: usize,
    arrivals: ArrivalTimes,
    /// The stream indices of the words in the FIFO.
    queued: VecDeque<usize>,
}

impl AudioInputDriver {
    pub fn new(stream: Arc<AudioStream>, clock: Hertz) -> Result<Self, HardwareError> {
        // A word takes two cycles to become readable: one in the input register, one to be stored.
        if clock.0 < 2 * stream.rate.0 {
            return Err(HardwareError::ClockTooSlow { rate: stream.rate });
        }
        let arrivals = ArrivalTimes::starting_at(0, clock, stream.rate);
        Ok(Self { stream, start_cycle: None, next_index: 0, arrivals, queued: VecDeque::new() })
    }

    /// Sets the model's audio inputs for the clock edge that starts `cycle`.
    #[inline]
    pub fn drive_inputs(&mut self, cycle: i64, model: &mut VerilatedModel) {
        let is_due = self
            .start_cycle
            .is_some_and(|start_cycle| start_cycle + self.arrivals.cycle as i64 == cycle + 1);
        let word = self.stream.get(self.next_index).filter(|_| is_due).map(|word| word.to_bits());
        model.inputs.audio_push = word.is_some().into();
        if let Some(word) = word {
            let is_sample = self.stream.is_sample(self.next_index);
            model.inputs.audio_word = if is_sample { word & SAMPLE_MASK } else { word };
        }
    }

    /// Records whether the FIFO accepted the word from [`AudioInputDriver::drive_inputs`].
    #[inline]
    pub fn sample_outputs(&mut self, model: &VerilatedModel) -> Result<(), HardwareError> {
        if model.inputs.audio_push != 0 {
            if model.outputs.audio_overflow != 0 {
                return Err(HardwareError::FifoOverflow);
            }
            self.queued.extend((model.outputs.audio_dropped == 0).then_some(self.next_index));
            self.next_index += 1;
            self.arrivals.advance();
        }
        Ok(())
    }

    /// Records a FIFO read in `cycle`. Returns `false` if the stream is exhausted.
    #[inline]
    pub fn request_word(&mut self, cycle: i64) -> bool {
        self.start_cycle.get_or_insert(cycle);
        !self.queued.is_empty() || self.next_index < self.stream.get_word_count()
    }

    /// Removes and returns the stream index of the word that the core has just read.
    pub fn pop_index(&mut self) -> Option<usize> {
        self.queued.pop_front()
    }
}
