//! The Verilated SoC running the serial monitor, accessed through its UART pins.

use std::collections::VecDeque;

use platform::board::{self, BootBlock};
use sim::chip::{Chip, Core, MemoryRegion};
use sim::firmware::MONITOR_ELF;
use sim::machine::Machine;
use sim::program::Program;

use crate::verilator_ffi::VerilatedModel;
use crate::{HardwareError, RtlBuildCache, RtlBuildConfig};

/// The bits of an 8N1 frame: start, eight data bits, stop.
const FRAME_BITS: u32 = 10;

/// An emulated board. Bytes are serialized bit by bit on the RTL's UART pins.
pub struct VirtualBoard {
    model: VerilatedModel,
    cycles_per_bit: u32,
    tx_queue: VecDeque<u8>,
    /// The cycles since the start of the frame for the first byte of `tx_queue`.
    tx_cycles: u32,
    /// The cycles since the board's start bit began, and the bits sampled so far.
    rx_state: Option<(u32, u32)>,
}

impl VirtualBoard {
    /// Builds `chip` and boots the monitor, which stores the image in RAM.
    pub fn new(cache: &RtlBuildCache, chip: &Chip) -> Result<Self, HardwareError> {
        let chip = &Chip { model_in: MemoryRegion::Ram, ..chip.clone() };
        let monitor = Program::from_elf(MONITOR_ELF).expect("the built-in monitor is an ELF");
        let symbol =
            |name| monitor.find_symbol(name).expect("the monitor's linker script defines it");
        let (boot_address, workspace) =
            (symbol(board::BOOT_SYMBOL), symbol(board::STACK_TOP_SYMBOL));
        let boot = BootBlock {
            magic: BootBlock::MAGIC,
            workspace,
            workspace_bytes: (chip.ram.bytes.0 as u32).saturating_sub(workspace - board::RAM),
            speech_unit: chip.speech_unit.map_or(0, |_| board::SPEECH_UNIT),
            ..BootBlock::default()
        };
        let mut loaded = Machine::new(chip, monitor)?;
        loaded.write_memory(boot_address, bytemuck::bytes_of(&boot))?;

        // The highest bit rate at which the monitor's polling loop loses no bytes.
        let polling_cycles = if chip.core == Core::Picorv32 { 16 } else { 6 };
        let cycles_per_bit = polling_cycles + chip.get_wait_states(MemoryRegion::Ram);
        let config = RtlBuildConfig::from_chip(chip, 0)?;
        let mut model = VerilatedModel::new(&config.build_library(cache, false)?)?;
        config.boot_program(&mut model, &loaded, cycles_per_bit)?;
        Ok(Self { model, cycles_per_bit, tx_queue: VecDeque::new(), tx_cycles: 0, rx_state: None })
    }

    /// Queues `bytes` for the board's receiver.
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.tx_queue.extend(bytes);
    }

    /// Runs `cycles` clock cycles, and returns the bytes that the board transmitted.
    pub fn run_cycles(&mut self, cycles: u32) -> Vec<u8> {
        let mut received = Vec::new();
        for _ in 0..cycles {
            self.model.inputs.uart_rx = self.drive_rx_pin();
            self.model.tick(None);
            received.extend(self.sample_tx_pin(self.model.outputs.uart_tx));
        }
        received
    }

    /// Advances the host's transmitter by one cycle, and returns the line level.
    fn drive_rx_pin(&mut self) -> u32 {
        let Some(&byte) = self.tx_queue.front() else { return 1 };
        let frame = 1 << (FRAME_BITS - 1) | u32::from(byte) << 1;
        let level = frame >> (self.tx_cycles / self.cycles_per_bit) & 1;
        self.tx_cycles = (self.tx_cycles + 1) % (FRAME_BITS * self.cycles_per_bit);
        if self.tx_cycles == 0 {
            self.tx_queue.pop_front();
        }
        level
    }

    /// Samples each bit at its midpoint, and returns the byte at the stop bit.
    fn sample_tx_pin(&mut self, level: u32) -> Option<u8> {
        let (cycles, mut frame) = self.rx_state.take().or((level == 0).then_some((0, 0)))?;
        let bit = cycles / self.cycles_per_bit;
        if cycles % self.cycles_per_bit == self.cycles_per_bit / 2 {
            if bit == FRAME_BITS - 1 {
                return Some((frame >> 1) as u8);
            }
            frame |= level << bit;
        }
        self.rx_state = Some((cycles + 1, frame));
        None
    }
}
