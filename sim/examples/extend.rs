//! Adds a user-defined instruction and device to a chip.
//!
//! `cargo run --release -p uttersim-sim --example extend`

use sim::chip::Chip;
use sim::extension::{DEVICE_SPACE, Device, Encoding};
use sim::isa::{Op, encode};
use sim::machine::{Engine, Machine};
use sim::program::Program;
use sim::units::Cycles;

/// Computes a square root in 16 cycles, concurrently with the core. An earlier load stalls.
#[derive(Default)]
struct SquareRoot {
    root: u32,
    ready_at: Cycles,
}

impl Device for SquareRoot {
    fn load(&mut self, _offset: u32, now: Cycles) -> Option<(u32, Cycles)> {
        Some((self.root, self.ready_at.max(now) - now))
    }

    fn store(&mut self, _offset: u32, bytes: u32, value: u32, now: Cycles) -> Option<Cycles> {
        (self.root, self.ready_at) = (value.isqrt(), now + Cycles(16));
        (bytes == 4).then_some(Cycles(0))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sum_of_squares = Encoding { custom: 1, funct3: 0, funct7: 0 };
    let (a0, a1, a2) = (10, 11, 12);
    // A real program would come from `Program::from_elf`.
    let code = [
        &encode::constant(a0, 3000)[..],
        &encode::constant(a1, 4000),
        &[encode::custom(sum_of_squares, a0, a0, a1)],
        &encode::constant(a2, DEVICE_SPACE.start),
        &[encode::store(Op::Sw, a0, a2, 0), encode::immediate(Op::Lw, a0, a2, 0)],
        &encode::EXIT,
    ];
    let program = Program::from_words(&code.concat());

    let mut machine = Machine::new(&Chip::default(), program)?;
    machine.add_instruction(sum_of_squares, 2, |_, a: u32, b: u32| {
        a.wrapping_mul(a).wrapping_add(b.wrapping_mul(b))
    })?;
    machine.add_device(DEVICE_SPACE.start..DEVICE_SPACE.start + 4, SquareRoot::default())?;
    let exit = machine.run(Engine::default())?;
    println!("{} in {} cycles", machine.registers()[usize::from(a0)], exit.counts.cycles);
    Ok(())
}
