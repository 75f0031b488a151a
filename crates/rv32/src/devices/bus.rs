//! Address decoding, and isolation of device panics.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use platform::board::{CYCLE_COUNTER, EXIT, UART};

use super::builtin::{CycleCounter, ExitRegister, Uart};
use super::{Device, MMIO_SPACE, Transaction};
use crate::counters::PerfCounters;
use crate::fault::FaultCause;
use crate::memory::GuestMemory;
use crate::units::Cycles;

/// An address range at which no device can be attached.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("device address range {0:#x?} must be 4-byte aligned, inside {MMIO_SPACE:#x?}, and unused")]
pub struct AddressRangeError(pub Range<u32>);

/// The devices of a machine.
pub struct MmioBus {
    /// Searched from the end, since the built-in devices at the front are rarely accessed.
    devices: Vec<(Range<u32>, Box<dyn Device>)>,
    /// The index in `devices` and the address of the sample stream whose reads are batched.
    sample_stream: Option<(usize, u32)>,
    pub(crate) exit_code: Option<u32>,
    /// The address and message of a device panic. Once set, every access fails.
    pub(crate) panic: Option<(u32, String)>,
}

impl MmioBus {
    pub(crate) fn new() -> Self {
        let devices: Vec<(_, Box<dyn Device>)> = vec![
            (EXIT..EXIT + 4, Box::new(ExitRegister)),
            (UART..UART + 8, Box::new(Uart::default())),
            (CYCLE_COUNTER..CYCLE_COUNTER + 4, Box::new(CycleCounter)),
        ];
        Self { devices, sample_stream: None, exit_code: None, panic: None }
    }

    /// Attaches `device` at `range`, which must be inside [`MMIO_SPACE`].
    pub fn attach(
        &mut self,
        range: Range<u32>,
        mut device: impl Device,
    ) -> Result<(), AddressRangeError> {
        let Range { start, end } = range;
        let is_inside = MMIO_SPACE.start <= start && start < end && end <= MMIO_SPACE.end;
        let is_unused = self.devices.iter().all(|(used, _)| used.end <= start || end <= used.start);
        if !(is_inside && is_unused && (start | end).is_multiple_of(4)) {
            return Err(AddressRangeError(range));
        }
        if device.as_sample_stream().is_some() {
            self.sample_stream.get_or_insert((self.devices.len(), start));
        }
        self.devices.push((range, Box::new(device)));
        Ok(())
    }

    /// Returns the first device of type `T`.
    pub fn find_device<T: Device>(&self) -> Option<&T> {
        self.devices.iter().find_map(|(_, device)| (&**device as &dyn Any).downcast_ref())
    }

    /// Returns the first device of type `T`, mutably.
    pub fn find_device_mut<T: Device>(&mut self) -> Option<&mut T> {
        self.devices
            .iter_mut()
            .find_map(|(_, device)| (&mut **device as &mut dyn Any).downcast_mut())
    }

    /// Returns the aligned word that contains `address`, for a load of `size` bytes.
    #[inline(always)]
    pub(crate) fn load(
        &mut self,
        address: u32,
        size: u32,
        memory: &GuestMemory,
        counts: &mut PerfCounters,
    ) -> Result<u32, FaultCause> {
        let (index, offset) =
            self.decode_address(address).ok_or(FaultCause::LoadAccessFault(address))?;
        self.call_device(index, address, |device, exit_code| {
            device.read(offset & !3, Transaction { address, size, counts, memory, exit_code })
        })?
    }

    /// Stores `value`, which is zero-extended from `size` bytes.
    #[inline(always)]
    pub(crate) fn store(
        &mut self,
        address: u32,
        size: u32,
        value: u32,
        memory: &GuestMemory,
        counts: &mut PerfCounters,
    ) -> Result<(), FaultCause> {
        let (index, offset) =
            self.decode_address(address).ok_or(FaultCause::StoreAccessFault(address))?;
        self.call_device(index, address, |device, exit_code| {
            device.write(offset, value, Transaction { address, size, counts, memory, exit_code })
        })?
    }

    /// Returns the next samples if `address` is the batched stream's register. The pointer is
    /// valid until the next call of any device.
    #[inline(always)]
    pub(crate) fn peek_samples(&mut self, address: u32) -> Option<*const [i16]> {
        let (index, _) = self.sample_stream.filter(|&(_, register)| register == address)?;
        let samples = self.call_device(index, address, |device, _| {
            device.as_sample_stream().map(|stream| std::ptr::from_ref(stream.peek_samples()))
        });
        samples.ok()?
    }

    /// Applies batched reads of the sample stream. A panic is reported by the next access or at
    /// the end of the run.
    pub(crate) fn commit_reads(&mut self, read_cycles: &[Cycles], idle_cycles: &mut Cycles) {
        let Some((index, address)) = self.sample_stream else { return };
        let _ = self.call_device(index, address, |device, _| {
            device.as_sample_stream().map(|stream| stream.commit_reads(read_cycles, idle_cycles))
        });
    }

    /// Fails if any device has panicked.
    #[inline(always)]
    pub(crate) fn check_panic(&self) -> Result<(), FaultCause> {
        self.panic.as_ref().map_or(Ok(()), |&(address, _)| Err(FaultCause::DevicePanic(address)))
    }

    /// Returns the index of the device at `address`, and the offset into it.
    #[inline(always)]
    fn decode_address(&self, address: u32) -> Option<(usize, u32)> {
        let index = self.devices.iter().rposition(|(range, _)| range.contains(&address))?;
        Some((index, address - self.devices[index].0.start))
    }

    /// Runs `call` on device `index`. A panic must not unwind into generated code.
    #[inline(always)]
    fn call_device<T>(
        &mut self,
        index: usize,
        address: u32,
        call: impl FnOnce(&mut dyn Device, &mut Option<u32>) -> T,
    ) -> Result<T, FaultCause> {
        self.check_panic()?;
        let (device, exit_code) = (&mut *self.devices[index].1, &mut self.exit_code);
        catch_unwind(AssertUnwindSafe(|| call(device, exit_code))).map_err(|payload| {
            self.panic = Some((address, get_panic_message(&*payload)));
            FaultCause::DevicePanic(address)
        })
    }
}

#[cold]
pub(crate) fn get_panic_message(payload: &(dyn Any + Send)) -> String {
    let literal = payload.downcast_ref::<&str>().map(|&message| message.into());
    literal.or_else(|| payload.downcast_ref().cloned()).unwrap_or_else(|| "no message".into())
}
