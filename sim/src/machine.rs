//! A speech chip with a program loaded.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

pub use rv32::engine::{Engine, JitDiagnostics};
pub use rv32::interpreter::{DataAccess, RetiredInstruction};
pub use rv32::machine::{RunResult, StackMonitor};
use rv32::program::Program;
pub use rv32::timing::Fetch;
use rv32::units::Hertz;

use crate::bus::{AudioFifo, AudioPort, SpeechUnitDevice};
use crate::chip::{Chip, ChipError};

/// An error in creating a machine or loading its memory.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The chip is invalid.
    #[error(transparent)]
    Chip(#[from] ChipError),
    /// The data does not fit the chip's memories, or the host cannot allocate them.
    #[error(transparent)]
    Memory(#[from] rv32::machine::LoadError),
}

/// An [`rv32::machine::Machine`], to which it dereferences, with a chip's speech devices attached.
pub struct Machine {
    inner: rv32::machine::Machine,
    pub(crate) clock: Hertz,
}

impl Machine {
    /// Creates `chip` with `program` loaded and the pc at its entry point.
    pub fn new(chip: &Chip, program: impl Into<Arc<Program>>) -> Result<Self, LoadError> {
        let mut inner = rv32::machine::Machine::new(chip.to_machine_config()?, program)?;
        inner.bus.attach(AudioPort::ADDRESSES, AudioPort::default()).expect("the range is unused");
        if let Some(unit) = SpeechUnitDevice::from_chip(chip) {
            inner.bus.attach(SpeechUnitDevice::ADDRESSES, unit).expect("the range is unused");
        }
        Ok(Self { inner, clock: chip.clock_hz })
    }

    /// Writes `bytes` to any memory, as a loader does, without counting cycles.
    pub fn write_memory(&mut self, address: u32, bytes: &[u8]) -> Result<(), LoadError> {
        Ok(self.inner.write_memory(address, bytes)?)
    }

    /// Returns the audio FIFO, if audio is attached.
    pub fn get_audio_fifo(&self) -> Option<&AudioFifo> {
        self.bus.find_device::<AudioPort>()?.fifo.as_ref()
    }

    pub(crate) fn get_audio_port(&mut self) -> &mut AudioPort {
        self.bus.find_device_mut().expect("every machine has an audio port")
    }
}

impl Deref for Machine {
    type Target = rv32::machine::Machine;
    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl DerefMut for Machine {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.inner
    }
}
