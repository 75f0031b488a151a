//! Memory-mapped I/O: the [`Device`] trait, the bus, and the devices that every machine has.

mod builtin;
mod bus;

use std::any::Any;
use std::ops::Range;

pub(crate) use self::builtin::Uart;
pub use self::builtin::{MAX_UART_BYTES, decode_exit_code};
pub(crate) use self::bus::get_panic_message;
pub use self::bus::{AddressRangeError, MmioBus};
use crate::address_map::MemoryRegion;
use crate::counters::PerfCounters;
use crate::fault::FaultCause;
use crate::memory::GuestMemory;
use crate::units::Cycles;

/// The addresses of all devices except the exit register. No memory overlaps them.
pub const MMIO_SPACE: Range<u32> = platform::board::UART..MemoryRegion::Flash.get_base_address();
/// The part of [`MMIO_SPACE`] that is reserved for user-defined devices on every chip.
pub const DEVICE_SPACE: Range<u32> = 0x1100_0000..0x2000_0000;

/// One load or store on the bus.
pub struct Transaction<'a> {
    /// The guest address. The access does not cross a word boundary.
    pub address: u32,
    /// The access size in bytes: 1, 2 or 4.
    pub size: u32,
    /// The counters as if the instruction retired with no stall. The device adds its stall.
    pub counts: &'a mut PerfCounters,
    /// Guest memory, for devices that are bus masters.
    pub memory: &'a GuestMemory,
    pub(crate) exit_code: &'a mut Option<u32>,
}

/// A memory-mapped device, built-in or user-defined.
///
/// A simple device implements `load` and `store`. One that needs the whole [`Transaction`]
/// implements `read` and `write`, which the bus calls. `offset` is relative to the device's base
/// address. A failed access may be retried, so it must have no side effect. A panic ends the run
/// with [`FaultCause::DevicePanic`].
#[allow(unused_variables, reason = "the default methods document their parameters")]
pub trait Device: Any + Send {
    /// Returns the word at `offset`, a multiple of 4, and the stall cycles; `None` is a bus error.
    /// `now` is the cycle at which the load would retire with no stall.
    fn load(&mut self, offset: u32, now: Cycles) -> Option<(u32, Cycles)> {
        None
    }

    /// Stores the low `bytes` bytes of `value`. Returns the stall cycles; `None` is a bus error.
    fn store(&mut self, offset: u32, bytes: u32, value: u32, now: Cycles) -> Option<Cycles> {
        None
    }

    /// Returns the word at `offset`, a multiple of 4.
    fn read(&mut self, offset: u32, transaction: Transaction) -> Result<u32, FaultCause> {
        let response = self.load(offset, transaction.counts.get_elapsed_cycles());
        let (word, stall) = response.ok_or(FaultCause::LoadAccessFault(transaction.address))?;
        transaction.counts.cycles += stall;
        Ok(word)
    }

    /// Writes `value`, which is zero-extended from `transaction.size` bytes.
    fn write(
        &mut self,
        offset: u32,
        value: u32,
        transaction: Transaction,
    ) -> Result<(), FaultCause> {
        let stall =
            self.store(offset, transaction.size, value, transaction.counts.get_elapsed_cycles());
        transaction.counts.cycles +=
            stall.ok_or(FaultCause::StoreAccessFault(transaction.address))?;
        Ok(())
    }

    /// Returns the device as a [`SampleStream`] if its register at offset 0 is one. Translated
    /// code batches the reads of the first such device on the bus.
    fn as_sample_stream(&mut self) -> Option<&mut dyn SampleStream> {
        None
    }
}

/// A FIFO register whose next values are known in advance, so that translated code can read them
/// without a callback. Its reads add idle cycles only.
pub trait SampleStream {
    /// Returns the values, before sign extension, that the next word loads return at any time.
    fn peek_samples(&self) -> &[i16];

    /// Applies one read of a peeked sample at each busy-cycle count in `read_cycles`, and adds
    /// the waits to `idle_cycles`.
    fn commit_reads(&mut self, read_cycles: &[Cycles], idle_cycles: &mut Cycles);
}
