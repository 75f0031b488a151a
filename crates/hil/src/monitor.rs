//! Derives the performance counters from the RTL's trace port alone, without a timing model.

use std::collections::VecDeque;
use std::fmt;

use platform::board::{ANSWERS, AUDIO_FIFO, EXIT, MARK, SPEECH_UNIT, UART};
use platform::speech_unit::RESULT;
use sim::bus::{MAX_UART_BYTES, decode_exit_code};
use sim::chip::MemoryRegion;
use sim::counts::PerfCounters;
use sim::isa::{self, Class, Register};
use sim::machine::{DataAccess, RetiredInstruction};
use sim::measure::Recorder;
use sim::units::Cycles;

use crate::audio_driver::AudioInputDriver;
use crate::verilator_ffi::Outputs;

/// The properties of one retired instruction that lockstep compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceRecord {
    /// The instruction's address.
    pub pc: u32,
    /// The encoding; the upper half is 0 for a compressed instruction.
    pub bits: u32,
    /// The register that it wrote, other than `x0`, and the value.
    pub written: Option<(Register, u32)>,
    /// The load or store that it performed.
    pub access: Option<DataAccess>,
    /// Whether it raised an exception, and so had no effect.
    pub trapped: bool,
    /// The cycle of retirement, idle cycles included.
    pub cycle: Cycles,
}

impl From<RetiredInstruction> for TraceRecord {
    fn from(
        RetiredInstruction { pc, bits, written, access, trapped, cycle, .. }: RetiredInstruction,
    ) -> Self {
        Self { pc, bits, written, access, trapped, cycle }
    }
}

impl TraceRecord {
    /// Describes the register write, the memory access and any trap.
    pub fn describe_effects(&self) -> String {
        let written = self.written.map(|(register, value)| {
            format!("{} = {value:#x}", isa::REGISTER_NAMES[usize::from(register)])
        });
        let access = self.access.map(|DataAccess { address, bytes, value, store }| {
            let (verb, preposition) = if store { ("stores", "to") } else { ("loads", "from") };
            format!(
                "{verb} {value:#0width$x} {preposition} {address:#010x}",
                width = 2 + 2 * bytes as usize
            )
        });
        let trapped = self.trapped.then(|| "traps".to_owned());
        [written, access, trapped].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for TraceRecord {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (cycle, pc, text) = (self.cycle, self.pc, isa::disassemble(self.bits, self.pc));
        write!(
            formatter,
            "{cycle:>10}  {pc:#010x}  {:08x}  {text:<28}{}",
            self.bits,
            self.describe_effects()
        )
    }
}

/// One bus transaction.
#[derive(Clone, Copy)]
struct Transfer {
    address: u32,
    byte_enables: u32,
    data: u32,
    store: bool,
}

#[derive(Clone, Copy, Default)]
struct SpeechUnitCounters {
    reads: u64,
    operations: u64,
}

#[derive(Default)]
pub(super) struct RtlMonitor {
    pub counts: PerfCounters,
    pub uart: Vec<u8>,
    pub exit_code: Option<u32>,
    pub recorder: Option<Recorder>,
    /// The transactions of the next instruction to retire; a misaligned access has two.
    transfers: Vec<Transfer>,
    /// Whether the last transaction is a load whose data arrives in the next cycle.
    awaiting_data: bool,
    unit_counters: SpeechUnitCounters,
    /// The speech unit's counters for each cost that the core has not read yet.
    pending_results: VecDeque<SpeechUnitCounters>,
}

impl RtlMonitor {
    /// Samples the bus for one cycle. An instruction that retires in it must be processed first.
    #[inline]
    pub fn sample_bus(&mut self, outputs: &Outputs) {
        if std::mem::take(&mut self.awaiting_data)
            && let Some(load) = self.transfers.last_mut()
        {
            load.data = outputs.bus_read_data;
        }
        if outputs.bus_grant != 0 {
            let store = outputs.bus_write != 0;
            self.transfers.push(Transfer {
                address: outputs.bus_address,
                byte_enables: outputs.bus_byte_enables,
                data: outputs.bus_write_data,
                store,
            });
            self.awaiting_data = !store;
        } else if outputs.is_reading_audio() {
            self.counts.idle_cycles.0 += 1;
        }
        self.counts.cache_misses += u64::from(outputs.cache_filled);
        self.unit_counters.reads += u64::from(outputs.unit_read);
        self.unit_counters.operations += u64::from(outputs.unit_lanes.count_ones());
        if outputs.unit_last_read != 0 {
            self.pending_results.push_back(std::mem::take(&mut self.unit_counters));
        }
    }

    /// Merges the current instruction's transactions into one access.
    fn merge_transfers(&self) -> Option<DataAccess> {
        let first = self.transfers.first()?;
        let address = first.address + first.byte_enables.trailing_zeros();
        let mut access = DataAccess { address, bytes: 0, value: 0, store: first.store };
        for transfer in &self.transfers {
            for lane in (0..4).filter(|lane| transfer.byte_enables >> lane & 1 != 0) {
                let byte = transfer.data >> (8 * lane) & 0xff;
                access.value |= byte.unbounded_shl(8 * access.bytes);
                access.bytes += 1;
            }
        }
        Some(access)
    }

    /// Counts the instruction that retires in `cycle`.
    pub fn retire_instruction(
        &mut self,
        outputs: &Outputs,
        cycle: Cycles,
        audio_driver: Option<&mut AudioInputDriver>,
    ) -> TraceRecord {
        let trapped = outputs.retire_trap != 0;
        let register = outputs.retire_register as Register;
        let step = TraceRecord {
            pc: outputs.retire_pc,
            bits: outputs.get_retired_bits(),
            written: (register != 0 && !trapped).then_some((register, outputs.retire_value)),
            access: self.merge_transfers().filter(|_| !trapped),
            trapped,
            cycle,
        };
        self.counts.cycles = Cycles(cycle.0.saturating_sub(self.counts.idle_cycles.0));
        if !trapped {
            let class = isa::decode(step.bits).op.get_class();
            self.counts.instructions += 1;
            self.counts.multiplies +=
                u64::from(matches!(class, Class::Multiply | Class::MultiplyHigh));
        }
        if let Some(access) = step.access {
            self.count_access(access, audio_driver);
        }
        self.transfers.clear();
        step
    }

    fn count_access(
        &mut self,
        DataAccess { address, value, store, .. }: DataAccess,
        audio_driver: Option<&mut AudioInputDriver>,
    ) {
        let counts = &mut self.counts;
        if let Some(region) = MemoryRegion::from_address(address) {
            let words = if store { &mut counts.writes } else { &mut counts.reads };
            words[region] += self.transfers.len() as u64;
            return;
        }
        match (address, store, &mut self.recorder) {
            (MARK, true, Some(recorder)) => recorder.record_marker(value, counts),
            (ANSWERS, true, Some(recorder)) => recorder.record_result_byte(value as u8, counts),
            (EXIT, true, _) => self.exit_code = decode_exit_code(value),
            (UART, true, _) if self.uart.len() < MAX_UART_BYTES => self.uart.push(value as u8),
            (_, false, Some(recorder)) if address & !3 == AUDIO_FIFO => {
                if let Some(index) = audio_driver.and_then(AudioInputDriver::pop_index) {
                    recorder.record_read(index, counts.cycles);
                }
            }
            (_, false, _) if address == SPEECH_UNIT + RESULT => {
                let counters = self.pending_results.pop_front().unwrap_or_default();
                counts.unit_reads += counters.reads;
                counts.unit_operations += counters.operations;
            }
            _ => {}
        }
    }
}
