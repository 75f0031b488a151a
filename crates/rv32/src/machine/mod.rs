//! The state of a core, its memories and its devices, with a program loaded.

mod code_ranges;
pub(crate) mod csr;
mod decode_cache;
mod hart;
mod stack;

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::code_ranges::{CodeRanges, PcMap};
use self::csr::Csrs;
use self::decode_cache::DecodeCache;
pub(crate) use self::hart::Hart;
pub use self::stack::StackMonitor;
use crate::address_map::MemoryRegion;
use crate::counters::PerfCounters;
use crate::custom::{CustomInstructionTable, ExtensionError, Operation};
use crate::devices::{DEVICE_SPACE, Device, MmioBus, Uart};
use crate::fault::{Fault, FaultCause};
use crate::isa::Encoding;
use crate::memory::{GuestMemory, Mapped, MemoryConfigError, MemoryMap};
use crate::program::Program;
use crate::timing::{CoreTiming, Fetch};
use crate::units::{Bytes, Cycles};

/// The hardware of a machine, apart from its devices.
#[derive(Clone)]
pub struct MachineConfig {
    /// The core's instruction latencies.
    pub timing: CoreTiming,
    /// The memories.
    pub memory_map: MemoryMap,
    /// The core's extensions to RV32IMC.
    pub custom_instructions: CustomInstructionTable,
}

/// A [`MachineConfig`] setting that is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    /// A latency in the timing table is 0.
    #[error("every instruction must cost a cycle or more")]
    ZeroLatency,
    /// A memory is invalid.
    #[error(transparent)]
    Memory(#[from] MemoryConfigError),
}

impl MachineConfig {
    /// Checks that every setting is in range.
    pub fn validate(&self) -> Result<(), ConfigError> {
        if self.timing.get_min_latency() == 0 {
            return Err(ConfigError::ZeroLatency);
        }
        Ok(self.memory_map.validate()?)
    }
}

/// The result of a program that exited.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Exit")]
pub struct RunResult {
    /// The code stored to the exit register.
    pub exit_code: u32,
    /// The counters from the entry point through the exit store.
    pub counts: PerfCounters,
    /// The peak stack size.
    pub peak_stack_bytes: Bytes,
    /// The UART output.
    pub uart: Vec<u8>,
}

/// An error in creating a machine or loading its memory.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The configuration is invalid.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The host could not map the guest's memories.
    #[error("cannot allocate guest memory: {0}")]
    Allocation(#[from] std::io::Error),
    /// An address range is not inside any one memory.
    #[error("{size} bytes at {address:#010x} do not fit the chip, which has {memory_map}")]
    OutOfRange {
        /// The start of the range.
        address: u32,
        /// Its length in bytes.
        size: usize,
        /// The size and base address of each memory, as text.
        memory_map: String,
    },
}

/// A core with its memories and devices, and a loaded program.
pub struct Machine {
    pub(crate) hart: Mapped<Hart>,
    pub(crate) csrs: Csrs,
    pub(crate) memory: GuestMemory,
    /// The memory-mapped devices.
    pub bus: MmioBus,
    pub(crate) timing: CoreTiming,
    pub(crate) custom_instructions: CustomInstructionTable,
    pub(crate) decode_cache: DecodeCache,
    pub(crate) stack_monitor: StackMonitor,
    program: Arc<Program>,
    max_cycles: Cycles,
    /// Engines return at this busy-cycle count. A store to the exit register sets it to 0.
    pub(crate) stop_cycle: u64,
}

impl Machine {
    /// Creates a machine with `program` loaded and the pc at its entry point.
    pub fn new(config: MachineConfig, program: impl Into<Arc<Program>>) -> Result<Self, LoadError> {
        config.validate()?;
        let MachineConfig { timing, memory_map, custom_instructions } = config;
        let program: Arc<Program> = program.into();
        let stack_monitor =
            StackMonitor::new(&program, Bytes(memory_map.get_size(MemoryRegion::Ram)));
        let hart = Hart::new(program.entry, stack_monitor.min_sp, stack_monitor.limit);
        let (hart, mut memory) = GuestMemory::map_with_header(&memory_map, hart)?;
        for segment in &program.segments {
            let target =
                get_load_target(&mut memory, segment.address, segment.memory_bytes as usize)?;
            target[..segment.bytes.len()].copy_from_slice(&segment.bytes);
        }
        Ok(Self {
            hart,
            csrs: Csrs::new(timing.privileged.is_some(), memory.is_straddling(program.entry)),
            decode_cache: DecodeCache::new(CodeRanges::new(&program, &memory)),
            memory,
            bus: MmioBus::new(),
            timing,
            custom_instructions,
            stack_monitor,
            program,
            max_cycles: Cycles(u64::MAX),
            stop_cycle: 0,
        })
    }

    /// Makes it a fault to start an instruction at or after `limit` busy cycles.
    pub fn set_max_cycles(&mut self, limit: Cycles) {
        self.max_cycles = limit;
    }

    /// The limit on busy cycles.
    pub fn max_cycles(&self) -> Cycles {
        self.max_cycles
    }

    /// Adds a custom instruction with a latency of `cycles`.
    pub fn add_instruction(
        &mut self,
        encoding: Encoding,
        cycles: u8,
        operation: impl Operation + 'static,
    ) -> Result<(), ExtensionError> {
        self.custom_instructions.add(encoding, cycles, Arc::new(operation))
    }

    /// Attaches a user-defined device at `addresses`, which must be inside [`DEVICE_SPACE`].
    pub fn add_device(
        &mut self,
        addresses: Range<u32>,
        device: impl Device,
    ) -> Result<(), ExtensionError> {
        let is_attached = DEVICE_SPACE.contains(&addresses.start)
            && self.bus.attach(addresses.clone(), device).is_ok();
        is_attached.then_some(()).ok_or(ExtensionError::InvalidAddressRange(addresses))
    }

    /// Writes `bytes` to any memory, as a loader or debugger does, without counting cycles.
    pub fn write_memory(&mut self, address: u32, bytes: &[u8]) -> Result<(), LoadError> {
        get_load_target(&mut self.memory, address, bytes.len())?;
        self.overwrite_memory(address, bytes);
        Ok(())
    }

    /// Writes `bytes`, which one memory must hold, and invalidates the decoded instructions that
    /// they modify. Returns whether there were any.
    pub(crate) fn overwrite_memory(&mut self, address: u32, bytes: &[u8]) -> bool {
        let Ok(target) = get_load_target(&mut self.memory, address, bytes.len()) else {
            return false;
        };
        let end = address + bytes.len() as u32;
        let overlaps = |range: Range<u32>| address.max(range.start) < end.min(range.end);
        let modifies_code = self.decode_cache.ranges.iter().any(overlaps) && target != bytes;
        if modifies_code {
            self.decode_cache.invalidate(address..end);
        }
        target.copy_from_slice(bytes);
        modifies_code
    }

    /// The guest's memories.
    pub fn memory(&self) -> &GuestMemory {
        &self.memory
    }

    /// The loaded program.
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The integer registers.
    pub fn registers(&self) -> &[u32; 32] {
        &self.hart.x
    }

    /// The address of the next instruction.
    #[inline]
    pub fn pc(&self) -> u32 {
        self.hart.pc
    }

    /// The performance counters since the entry point.
    #[inline]
    pub fn counts(&self) -> &PerfCounters {
        &self.hart.counts
    }

    /// Returns the UART output so far.
    pub fn get_uart_output(&self) -> &[u8] {
        self.bus.find_device::<Uart>().map_or(&[], |uart| &uart.output)
    }

    /// Whether the program has stored an exit code.
    pub fn has_exited(&self) -> bool {
        self.bus.exit_code.is_some()
    }

    /// Returns the result of the run, if the program has exited.
    pub fn get_result(&self) -> Option<RunResult> {
        Some(RunResult {
            exit_code: self.bus.exit_code?,
            counts: *self.counts(),
            peak_stack_bytes: self.stack_monitor.get_peak_size(),
            uart: self.get_uart_output().to_vec(),
        })
    }

    /// Whether the busy-cycle count has reached `stop_cycle`.
    #[inline(always)]
    pub(crate) fn is_stopped(&self) -> bool {
        self.hart.counts.cycles.0 >= self.stop_cycle
    }

    /// Creates the fault for `cause` at the current pc.
    #[cold]
    pub(crate) fn create_fault(&self, cause: FaultCause) -> Fault {
        let fault =
            Fault::new(cause, &self.program, self.pc(), self.hart.x[1], self.counts().cycles);
        Fault {
            detail: self.bus.panic.as_ref().map(|(_, message)| message.as_str().into()),
            ..fault
        }
    }
}

/// Returns the `size` bytes at `address` for writing, in any memory.
fn get_load_target(
    memory: &mut GuestMemory,
    address: u32,
    size: usize,
) -> Result<&mut [u8], LoadError> {
    if let Some(region) = memory.find_region(address, size) {
        return Ok(memory.get_mut(region, address, size).expect("the region holds the range"));
    }
    let descriptions = MemoryRegion::ALL.into_iter().filter_map(|region| {
        let (size, name, base) =
            (memory.get_region(region).len(), region.get_name(), region.get_base_address());
        (size > 0).then(|| format!("{size} bytes of {name} at {base:#010x}"))
    });
    let memory_map = descriptions.collect::<Vec<_>>().join(" and ");
    Err(LoadError::OutOfRange { address, size, memory_map })
}
