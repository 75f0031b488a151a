use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sim::fault::FaultCause;
use sim::isa::Op::*;
use sim::isa::SP;
use sim::isa::encode::{constant, immediate, jal, store};
use sim::program::Program;
use sim::units::Cycles;

use super::*;

/// Runs `program` to its fault. Unless that comes in the first iterations, the JIT must have run.
fn run_to_fault(chip: usize, program: Program) -> Fault {
    let (outcome, machine, translated_count) =
        compare_engines(|| Machine::new(&create_chips()[chip], program.clone()).unwrap());
    assert!(translated_count + 30 > machine.counts().instructions / 2);
    outcome.unwrap_err()
}

/// Advances a pointer from `start` by `step` until `access` faults.
fn walk_pointer(chip: usize, start: u32, step: i32, access: &[u32]) -> FaultCause {
    let body = [access, &[immediate(Add, A0, A0, step)]].concat();
    run_to_fault(chip, build_loop(&constant(A0, start), &body, 1_000_000)).cause
}

#[test]
fn hot_loops_stop_at_the_first_byte_outside_a_memory() {
    let (ram, flash) =
        (MemoryRegion::Ram.get_base_address(), MemoryRegion::Flash.get_base_address());
    let pair = [immediate(Lw, A1, A0, 0), immediate(Lb, A1, A0, 9)];
    assert_eq!(walk_pointer(1, DATA, 4, &pair), FaultCause::LoadAccessFault(ram + 60_005));
    assert_eq!(
        walk_pointer(1, DATA, 1, &[store(Sb, 0, A0, 0)]),
        FaultCause::StoreAccessFault(ram + 60_004)
    );
    assert_eq!(
        walk_pointer(0, DATA, -2, &[immediate(Lh, A1, A0, 0)]),
        FaultCause::LoadAccessFault(ram - 2)
    );
    assert_eq!(
        walk_pointer(2, flash, 2, &[immediate(Lhu, A1, A0, 0)]),
        FaultCause::LoadAccessFault(flash + 4096)
    );
    assert_eq!(
        walk_pointer(2, flash + 4092, -4, &[immediate(Lw, A1, A0, 0)]),
        FaultCause::LoadAccessFault(flash - 4)
    );
}

#[test]
fn stores_into_rom_and_misaligned_data_on_picorv32_are_faults() {
    let address = MemoryRegion::Rom.get_base_address();
    assert_eq!(
        walk_pointer(1, address, 4, &[store(Sw, 0, A0, 0)]),
        FaultCause::ReadOnly { region: MemoryRegion::Rom, address }
    );
    assert_eq!(
        walk_pointer(8, DATA, 2, &[immediate(Lw, A1, A0, 0)]),
        FaultCause::Misaligned(DATA + 2)
    );
}

#[test]
fn endless_recursion_overflows_the_stack_before_it_reaches_the_code() {
    let [high, low] = constant(SP, DATA);
    let code = [high, low, immediate(Add, SP, SP, -16), store(Sw, 1, SP, 12), jal(1, -8)];
    let Fault { cause, pc, .. } = run_to_fault(0, Program::from_words(&code));
    assert_eq!(
        (cause, pc),
        (FaultCause::StackOverflow { sp: 0x8000_0010, limit: 0x8000_0014 }, 0x8000_0008)
    );
}

#[test]
fn faults_name_the_pc_and_the_function() {
    let program = Program::from_elf(sim::firmware::RECOGNIZER_ELF).unwrap();
    let main = program.find_symbol("main").unwrap();
    let mut machine = Machine::new(&Chip::default(), program).unwrap();
    machine.write_memory(main, &[0xff; 4]).unwrap();
    let message = machine.run(Engine::Translator).unwrap_err().to_string();
    assert!(
        message.starts_with(&format!("illegal instruction 0xffffffff at pc {main:#x} in main")),
        "{message}"
    );
}

#[test]
fn programs_with_damaged_instructions_end_the_same_way_in_every_engine() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut translated_runs = 0;
    for (seed, chip) in (0..150).zip(create_chips().iter().cycle()) {
        println!("seed {seed}");
        let mut program = sim::random::generate_program(
            seed,
            chip,
            sim::random::GeneratorOptions { fragment_count: 25, iteration_count: 40 },
        );
        let code = &mut program.segments[0].bytes;
        for _ in 0..4 {
            let index = random.random_range(0..code.len() as u32) as usize;
            code[index] ^= 1 << random.random_range(0..8);
        }
        let (_, machine, translated_count) = compare_engines(|| {
            let mut machine = Machine::new(chip, program.clone()).unwrap();
            machine.set_max_cycles(Cycles(500_000));
            machine
        });
        assert!(machine.counts().cycles < Cycles(501_000));
        translated_runs += usize::from(translated_count > 0);
    }
    assert!(translated_runs > 75, "{translated_runs} runs used translated code");
}
