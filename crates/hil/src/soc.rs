//! Runs a program on the Verilated SoC.

use std::sync::Arc;

use sim::chip::{Chip, MemoryRegion};
use sim::counts::PerfCounters;
use sim::fault::{Fault, FaultCause};
use sim::isa::{self, Op, SP};
use sim::machine::{Machine, RunResult, StackMonitor};
use sim::measure::{Recorder, RunTrace};
use sim::program::Program;
use sim::units::Cycles;

use crate::audio_driver::AudioInputDriver;
use crate::monitor::RtlMonitor;
use crate::verilator_ffi::VerilatedModel;
use crate::waveform::TempWaveform;
use crate::{
    HardwareError, RtlBuildCache, RtlBuildConfig, RtlProgress, TraceRecord, WaveformConfig,
};

/// A core that neither retires nor uses the bus for this many cycles is asleep.
const SLEEP_TIMEOUT_CYCLES: u32 = 1000;
const PROGRESS_INTERVAL_CYCLES: i64 = 1 << 16;

/// A running instance of a chip's RTL, with a program loaded.
pub struct Soc<'a> {
    cache: &'a RtlBuildCache<'a>,
    model: VerilatedModel,
    /// The cycle of the model's current outputs. It is negative during the boot stub.
    cycle: i64,
    audio_driver: Option<AudioInputDriver>,
    monitor: RtlMonitor,
    wave: Option<TempWaveform>,
    program: Arc<Program>,
    max_cycles: Cycles,
    chip: Chip,
    halts_on_trap: bool,
    stack: StackMonitor,
    /// The register file, reconstructed from the retired instructions.
    registers: [u32; 32],
    /// The address of the last retired instruction.
    last_pc: u32,
}

impl<'a> Soc<'a> {
    /// Builds `chip` if it is not cached, and copies the memories, the audio and the cycle limit of
    /// `machine`, which must not have run yet.
    pub fn new(
        cache: &'a RtlBuildCache,
        chip: &Chip,
        machine: &Machine,
        wave: Option<&WaveformConfig>,
    ) -> Result<Self, HardwareError> {
        let audio = machine.get_audio_fifo();
        let audio_driver =
            audio.map(|fifo| AudioInputDriver::new(fifo.stream.clone(), chip.clock_hz));
        let audio_driver = audio_driver.transpose()?;
        // A FIFO with room for the whole stream behaves like any deeper one.
        let fifo_words = audio.map_or(0, |fifo| fifo.depth.min(fifo.stream.get_word_count()));
        let config = RtlBuildConfig::from_chip(chip, fifo_words as u32)?;
        let wave = wave.map(TempWaveform::new).transpose()?;
        let mut model = VerilatedModel::new(&config.build_library(cache, wave.is_some())?)?;
        if let Some(wave) = &wave {
            wave.attach_model(&mut model)?;
        }
        let cycle = config.boot_program(&mut model, machine, 0)?;
        let mut monitor = RtlMonitor::default();
        monitor.recorder = audio.map(|fifo| Recorder::new(fifo.stream.clone(), chip.clock_hz));
        let mut soc = Self {
            cache,
            model,
            cycle,
            audio_driver,
            monitor,
            wave,
            program: machine.program().clone(),
            max_cycles: machine.max_cycles(),
            chip: chip.clone(),
            halts_on_trap: chip.core.get_timing().privileged.is_none(),
            stack: StackMonitor::new(machine.program(), chip.ram.bytes),
            registers: *machine.registers(),
            last_pc: machine.pc(),
        };
        soc.monitor.sample_bus(&soc.model.outputs);
        Ok(soc)
    }

    /// Clocks the chip until an instruction retires or traps.
    pub fn step(&mut self) -> Result<TraceRecord, HardwareError> {
        let mut inactive_cycles = 0;
        loop {
            self.advance_clock()?;
            let outputs = &self.model.outputs;
            let cycle = Cycles(self.cycle.max(0) as u64);
            let step = (outputs.retire != 0).then(|| {
                self.monitor.retire_instruction(outputs, cycle, self.audio_driver.as_mut())
            });
            let has_audio = !outputs.is_reading_audio()
                || self
                    .audio_driver
                    .as_mut()
                    .is_some_and(|audio_driver| audio_driver.request_word(self.cycle));
            self.monitor.sample_bus(outputs);
            inactive_cycles = if outputs.bus_request == 0 { inactive_cycles + 1 } else { 0 };
            let cause = match step {
                _ if outputs.unit_error != 0 => FaultCause::AcceleratorAddressOutOfRange,
                Some(step) => return self.track_registers(step),
                None if !has_audio => FaultCause::InputExhausted,
                None if inactive_cycles == SLEEP_TIMEOUT_CYCLES => FaultCause::Deadlock,
                None => continue,
            };
            return Err(self.build_fault(cause, self.last_pc));
        }
    }

    #[inline]
    fn advance_clock(&mut self) -> Result<(), HardwareError> {
        self.cycle += 1;
        if self.cycle % PROGRESS_INTERVAL_CYCLES == 0 {
            (self.cache.on_progress)(RtlProgress::Ran(Cycles(self.cycle as u64)));
        }
        if let Some(audio_driver) = &mut self.audio_driver {
            audio_driver.drive_inputs(self.cycle, &mut self.model);
        }
        let in_wave = self.wave.as_ref().is_some_and(|wave| wave.contains_cycle(self.cycle));
        self.model.tick(in_wave.then_some(self.cycle));
        self.audio_driver
            .as_mut()
            .map_or(Ok(()), |audio_driver| audio_driver.sample_outputs(&self.model))
    }

    /// Updates the register file and the stack monitor with a retired instruction.
    fn track_registers(&mut self, step: TraceRecord) -> Result<TraceRecord, HardwareError> {
        self.last_pc = step.pc;
        if let Some((register, value)) = step.written {
            let old = std::mem::replace(&mut self.registers[usize::from(register)], value);
            if register == SP {
                let result =
                    self.stack.record_sp_change(step.pc, isa::decode(step.bits), old, value);
                result.map_err(|cause| self.build_fault(cause, step.pc))?;
            }
        }
        Ok(step)
    }

    /// Runs the program until it exits.
    pub fn run(&mut self) -> Result<RunResult, HardwareError> {
        let mut unhandled = None;
        while self.monitor.exit_code.is_none() {
            let step = self.step()?;
            if step.trapped {
                // Without a handler, Ibex traps again at its unmapped trap vector.
                let trap = self.build_fault(self.infer_trap_cause(step), step.pc);
                match unhandled.take() {
                    Some(first) => return Err(first),
                    None if self.halts_on_trap => return Err(trap),
                    None => unhandled = Some(trap),
                }
                continue;
            }
            unhandled = None;
            let instruction = isa::decode(step.bits);
            if instruction.op == Op::Jal && instruction.imm == 0 {
                return Err(self.build_fault(FaultCause::Deadlock, step.pc));
            }
            if self.monitor.exit_code.is_none() && self.monitor.counts.cycles >= self.max_cycles {
                return Err(self.build_fault(FaultCause::CycleLimit(self.max_cycles), step.pc));
            }
        }
        Ok(self.get_result().expect("the loop ends at the exit"))
    }

    /// Infers a trap's cause from the instruction, since the trace port has no cause field.
    fn infer_trap_cause(&self, step: TraceRecord) -> FaultCause {
        let instruction = isa::decode(step.bits);
        let address =
            self.registers[usize::from(instruction.rs1)].wrapping_add_signed(instruction.imm);
        let region = self.find_region(address).filter(|&region| region != MemoryRegion::Ram);
        match (instruction.op.get_access_size(), instruction.op.get_class(), region) {
            _ if self.find_region(step.pc).is_none() => FaultCause::InstructionAccessFault,
            (Some(bytes), ..) if self.halts_on_trap && !address.is_multiple_of(bytes) => {
                FaultCause::Misaligned(address)
            }
            (_, isa::Class::Load, _) => FaultCause::LoadAccessFault(address),
            (_, isa::Class::Store, Some(region)) => FaultCause::ReadOnly { region, address },
            (_, isa::Class::Store, None) => FaultCause::StoreAccessFault(address),
            _ if instruction.op == Op::Ecall => FaultCause::Ecall,
            _ if instruction.op == Op::Ebreak => FaultCause::Ebreak,
            _ => FaultCause::Illegal(step.bits),
        }
    }

    fn find_region(&self, address: u32) -> Option<MemoryRegion> {
        let region = MemoryRegion::from_address(address)?;
        (u64::from(address - region.get_base_address()) < self.chip.get_memory(region)?.bytes.0)
            .then_some(region)
    }

    fn build_fault(&self, cause: FaultCause, pc: u32) -> HardwareError {
        Fault::new(cause, &self.program, pc, self.registers[1], self.monitor.counts.cycles).into()
    }

    /// The counters, up to the last retired instruction.
    pub fn counts(&self) -> &PerfCounters {
        &self.monitor.counts
    }

    /// The bytes that the program has sent to the UART.
    pub fn uart(&self) -> &[u8] {
        &self.monitor.uart
    }

    /// The result of the run, or `None` before the program exits.
    pub fn get_result(&self) -> Option<RunResult> {
        Some(RunResult {
            exit_code: self.monitor.exit_code?,
            counts: self.monitor.counts,
            peak_stack_bytes: self.stack.get_peak_size(),
            uart: self.monitor.uart.clone(),
        })
    }

    /// Persists the waveform, if any, and returns the run's trace if the program had audio.
    pub fn finish(self) -> Result<Option<RunTrace>, HardwareError> {
        drop(self.model);
        self.wave.map(TempWaveform::persist).transpose()?;
        Ok(self.monitor.recorder.map(|recorder| recorder.finish(&self.monitor.counts)))
    }
}
