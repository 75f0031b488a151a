//! Tests of the interpreter against the specification, and of the JIT against the interpreter.

mod audio;
mod differential;
mod extensions;
mod faults;
mod instructions;
mod invariants;
mod profile;
mod properties;

use sim::chip::{Chip, MemoryRegion};
use sim::fault::Fault;
use sim::isa::{Op, Register, encode};
use sim::machine::{Engine, Machine};

use self::invariants::{compare_engines, create_chips, run_everywhere};

const A0: Register = 10;
const A1: Register = 11;
const A2: Register = 12;
const LOOP_COUNTER: Register = 27;
/// An address in RAM above the code.
const DATA: u32 = 0x8000_8000;

/// Builds a program that runs `setup`, then `body` `iteration_count` times, and exits.
fn build_loop(setup: &[u32], body: &[u32], iteration_count: u32) -> sim::program::Program {
    let back = [
        encode::immediate(Op::Add, LOOP_COUNTER, LOOP_COUNTER, -1),
        encode::branch(Op::Bne, LOOP_COUNTER, 0, -4 * (body.len() as i32 + 1)),
    ];
    let code =
        [setup, &encode::constant(LOOP_COUNTER, iteration_count), body, &back, &encode::EXIT];
    sim::program::Program::from_words(&code.concat())
}
