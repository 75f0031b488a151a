//! The firmware's I/O registers: the audio FIFO, the stage marker and the result port.

use std::any::Any;
use std::ops::Range;

use platform::board::{ANSWERS, AUDIO_FIFO, MARK};
use rv32::devices::{Device, SampleStream, Transaction};

use super::AudioFifo;
use crate::counts::PerfCounters;
use crate::fault::FaultCause;
use crate::units::Cycles;

/// Receives the firmware's accesses to the [`AudioPort`], in order.
pub(crate) trait AudioPortObserver: Any + Send {
    /// The stream's word `index` was read after `busy_cycles`.
    fn on_read(&mut self, index: usize, busy_cycles: Cycles);
    /// The next words were read at these busy-cycle counts. An `on_read` follows.
    fn on_read_burst(&mut self, busy_cycles: &[Cycles]);
    /// `value` was stored to the marker register.
    fn on_marker(&mut self, value: u32, counts: &PerfCounters);
    /// `byte` was stored to the result port.
    fn on_result_byte(&mut self, byte: u8, counts: &PerfCounters);
}

#[derive(Default)]
pub(crate) struct AudioPort {
    pub fifo: Option<AudioFifo>,
    pub observer: Option<Box<dyn AudioPortObserver>>,
}

impl AudioPort {
    pub const ADDRESSES: Range<u32> = AUDIO_FIFO..ANSWERS + 4;

    /// Pops a word after `busy_cycles`, and adds the wait for it to `idle_cycles`.
    fn pop_word(&mut self, busy_cycles: Cycles, idle_cycles: &mut Cycles) -> Option<u32> {
        let read = self.fifo.as_mut()?.pop((busy_cycles + *idle_cycles).0)?;
        idle_cycles.0 += read.wait;
        if let Some(observer) = &mut self.observer {
            observer.on_read(read.index, busy_cycles);
        }
        Some(read.word)
    }
}

impl Device for AudioPort {
    fn read(
        &mut self,
        offset: u32,
        Transaction { address, counts, .. }: Transaction,
    ) -> Result<u32, FaultCause> {
        if offset != 0 {
            return Err(FaultCause::LoadAccessFault(address));
        }
        self.pop_word(counts.cycles, &mut counts.idle_cycles).ok_or(FaultCause::InputExhausted)
    }

    fn write(
        &mut self,
        offset: u32,
        value: u32,
        Transaction { address, counts, .. }: Transaction,
    ) -> Result<(), FaultCause> {
        match (address, &mut self.observer) {
            _ if offset < 4 => return Err(FaultCause::StoreAccessFault(address)),
            (MARK, Some(observer)) => observer.on_marker(value, counts),
            (ANSWERS, Some(observer)) => observer.on_result_byte(value as u8, counts),
            _ => {}
        }
        Ok(())
    }

    fn as_sample_stream(&mut self) -> Option<&mut dyn SampleStream> {
        Some(self)
    }
}

impl SampleStream for AudioPort {
    fn peek_samples(&self) -> &[i16] {
        self.fifo.as_ref().map_or(&[], AudioFifo::peek_samples)
    }

    fn commit_reads(&mut self, mut read_cycles: &[Cycles], idle_cycles: &mut Cycles) {
        while let Some(&first) = read_cycles.first() {
            self.pop_word(first, idle_cycles);
            let Some(fifo) = &mut self.fifo else { return };
            let max_gap = fifo.get_max_burst_gap();
            let burst =
                read_cycles.array_windows().take_while(|&&[read, next]| next - read <= max_gap);
            // Only the last read of a burst has to be simulated.
            let skip_count = burst.count().saturating_sub(1);
            fifo.skip_samples(skip_count);
            if let Some(observer) = &mut self.observer {
                observer.on_read_burst(&read_cycles[1..=skip_count]);
            }
            read_cycles = &read_cycles[skip_count + 1..];
        }
    }
}
