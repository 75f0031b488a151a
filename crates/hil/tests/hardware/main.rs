//! Compares the simulator with the RTL. The ignored tests need Verilator, pip, and GCC for RISC-V.
//! With `UTTERSIM_FULL=1` they run at full length.

mod chips;
mod cores;
mod corner_cases;
mod faults;
mod rtl;
mod speech_unit;

use std::sync::{Arc, LazyLock};

use hil::lockstep::{self, LockstepResult, StopReason};
use hil::{HardwareError, RtlBuildCache};
use sim::chip::Chip;
use sim::machine::Machine;
use sim::program::Program;

static BUILD_CACHE: LazyLock<RtlBuildCache> = LazyLock::new(|| RtlBuildCache::new().unwrap());

fn select_size<T>(quick: T, full: T) -> T {
    if std::env::var_os("UTTERSIM_FULL").is_some_and(|value| value == "1") { full } else { quick }
}

/// Runs `program` in lockstep on the simulator of `simulated` and the RTL of `chip`.
fn run_lockstep(simulated: &Chip, chip: &Chip, program: &Program) -> LockstepResult {
    let program = Arc::new(program.clone());
    let load = || Ok::<_, HardwareError>(Machine::new(simulated, program.clone())?);
    lockstep::run_program(&BUILD_CACHE, chip, load, None).unwrap()
}

/// Asserts that the simulator and the RTL match, and returns the result.
#[track_caller]
#[must_use]
fn assert_match(chip: &Chip, program: &Program, label: &str) -> LockstepResult {
    let result = run_lockstep(chip, chip, program);
    if let StopReason::Mismatch(mismatch) = &result.stop_reason {
        let history: String = mismatch.history.iter().map(|step| format!("{step}\n")).collect();
        let [simulator, rtl] = [&mismatch.simulator, &mismatch.rtl]
            .map(|side| side.as_ref().map_or_else(ToString::to_string, ToString::to_string));
        panic!("{label} on {}:\n{history}simulator:\n{simulator}\nRTL:\n{rtl}", chip.name);
    }
    assert!(result.is_match(), "{label} on {}: {:?}", chip.name, result.stop_reason);
    result
}

/// Builds a program of `instructions` at the start of RAM, followed by an exit with code 0.
fn assemble_program(instructions: impl IntoIterator<Item = u32>) -> Program {
    use sim::isa::{Op, encode, get_length};
    let exit = [encode::constant(5, platform::board::EXIT), encode::constant(6, 0x5555)];
    let exit =
        exit.into_iter().flatten().chain([encode::store(Op::Sw, 6, 5, 0), encode::jal(0, 0)]);
    let bytes = (instructions.into_iter().chain(exit))
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(get_length(bits) as usize));
    Program::from_code(platform::board::RAM, bytes.collect())
}
