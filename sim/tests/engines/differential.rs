use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sim::isa::Op::*;
use sim::isa::encode::{branch, constant, immediate, registers, store, upper};
use sim::random::{self, GeneratorOptions};
use sim::units::Cycles;

use super::*;

fn check_random_programs(seeds: std::ops::Range<u64>) {
    for (seed, chip) in seeds.zip(create_chips().iter().cycle()) {
        println!("seed {seed}");
        let program = random::generate_program(
            seed,
            chip,
            GeneratorOptions { fragment_count: 20 + seed as usize % 150, iteration_count: 60 },
        );
        let (outcome, _) = run_everywhere(|| Machine::new(chip, program.clone()).unwrap());
        assert!(outcome.unwrap().counts.instructions > 1000);
    }
}

#[test]
fn random_programs_agree_on_every_register_and_count() {
    check_random_programs(0..60);
}

#[test]
#[ignore = "takes a minute"]
fn many_more_random_programs_agree() {
    check_random_programs(1000..3000);
}

#[test]
fn a_cycle_limit_stops_every_engine_at_the_same_instruction() {
    for (seed, chip) in (0..).zip(create_chips()) {
        let program = random::generate_program(
            seed,
            &chip,
            GeneratorOptions { fragment_count: 30, iteration_count: 100_000 },
        );
        let limit = Cycles(400_000 + 77_777 * seed);
        let (outcome, _) = run_everywhere(|| {
            let mut machine = Machine::new(&chip, program.clone()).unwrap();
            machine.set_max_cycles(limit);
            machine
        });
        assert_eq!(outcome.unwrap_err().cause, sim::fault::FaultCause::CycleLimit(limit));
    }
}

#[test]
fn counts_are_exact_over_many_budgets() {
    let body = [immediate(Lw, A1, A0, 0), registers(Mul, A1, A1, A1), store(Sw, A1, A0, 4)];
    let program = build_loop(&constant(A0, DATA), &body, 3_000_000);
    let counts =
        Machine::new(&create_chips()[1], program).unwrap().run(Engine::Translator).unwrap().counts;
    assert_eq!(
        (counts.reads.ram, counts.multiplies, counts.writes.ram),
        (3_000_000, 3_000_000, 3_000_000)
    );
    assert_eq!(counts.instructions, 4 + 5 * 3_000_000 + 4);
    // Load 2 + 1, multiply 3, store 2 + 1, add 1, and a branch that is taken in 3 or else in 1.
    assert_eq!(counts.cycles, Cycles(4 + 13 * 3_000_000 - 2 + 5));
}

#[test]
fn code_that_rewrites_itself_runs_as_rewritten() {
    // Every 64th iteration increments the immediate of the first `addi`.
    let body = [
        immediate(Add, A0, A0, 0),
        immediate(And, A1, LOOP_COUNTER, 63),
        branch(Bne, A1, 0, 24),
        upper(Auipc, A1, 0),
        immediate(Lh, A2, A1, -10),
        immediate(Add, A2, A2, 16),
        store(Sh, A2, A1, -10),
        immediate(FenceI, 0, 0, 0),
    ];
    let (_, machine) =
        run_everywhere(|| Machine::new(&create_chips()[0], build_loop(&[], &body, 6400)).unwrap());
    assert_eq!(machine.registers()[usize::from(A0)], 64 * (1..=100).sum::<u32>() - 100);
}

#[test]
fn shared_translations_are_valid_for_other_wait_states_and_data() {
    let body = [immediate(Lw, A1, A0, 0), registers(Add, A2, A2, A1)];
    let setup = [&constant(A0, DATA)[..], &[immediate(Lw, A0, A0, 0)]].concat();
    for (waits, address) in
        [(0, DATA), (3, DATA), (1, MemoryRegion::Flash.get_base_address()), (2, DATA + 1)]
    {
        let mut chip = create_chips()[2].clone();
        chip.ram.access = sim::chip::AccessLatency::WaitStates(waits);
        let (outcome, _) = run_everywhere(|| {
            let mut machine = Machine::new(&chip, build_loop(&setup, &body, 5000)).unwrap();
            machine.write_memory(DATA, &address.to_le_bytes()).unwrap();
            machine
        });
        assert!(outcome.is_ok());
    }
}

#[test]
fn deferred_flash_reads_miss_as_in_program_order() {
    for offsets in
        [[0, 4, 8, 12, 16], [30, 2, 18, 14, 64], [0, 256, 0, 240, 512], [6, 6, 22, 38, 8]]
    {
        let mut body = offsets.map(|offset| immediate(Lh, A1, A0, offset)).to_vec();
        body.push(immediate(Add, A0, A0, 6));
        for chip in &create_chips()[2..4] {
            let program =
                build_loop(&constant(A0, MemoryRegion::Flash.get_base_address()), &body, 500);
            let (outcome, _) = run_everywhere(|| Machine::new(chip, program.clone()).unwrap());
            assert!(outcome.unwrap().counts.cache_misses > 100);
        }
    }
}

#[test]
fn long_blocks_agree_however_they_are_reordered() {
    for (seed, chip) in (0..60).zip(create_chips().iter().cycle()) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut instruction = || {
            let [rd, rs1, rs2] =
                [(); 3].map(|()| random.random_range(A1..A1 + 3 + seed as u8 % 12));
            let offset = 4 * random.random_range(0..16);
            match random.random_range(0..40) {
                0 => registers(Divu, rd, rs1, rs2),
                1 => immediate(Add, A0, A0, 4),
                2..14 => immediate(Lw, rd, A0, offset),
                14..18 => store(Sw, rs2, A0, offset),
                18..24 => immediate(Xor, rd, rs1, offset + 1),
                kind => registers([Add, Sub, Mul][kind % 3], rd, rs1, rs2),
            }
        };
        let body: Vec<u32> = std::iter::repeat_with(&mut instruction).take(120).collect();
        // The pointer may run off the end of RAM, in the middle of the block.
        let program =
            build_loop(&constant(A0, MemoryRegion::Ram.get_base_address() + 58_000), &body, 400);
        let (_, machine) = run_everywhere(|| Machine::new(chip, program.clone()).unwrap());
        assert!(machine.counts().instructions > 2000);
    }
}

#[test]
fn calls_by_pointer_cost_the_same_between_regions() {
    const FUNCTIONS: i32 = 1024;
    // Each function is 18 bytes long, so every second one starts with a straddling instruction.
    let function = |number: i32| {
        let code = [
            immediate(Xor, A2, A2, number),
            immediate(Add, A2, A2, 3),
            registers(Mul, A2, A2, A2),
            immediate(Jalr, 0, 1, 0),
        ];
        [bytemuck::cast_slice(&code), &[1, 0][..]].concat()
    };
    let (table, stride) = (MemoryRegion::Ram.get_base_address() + 256, 13);
    let setup = [&constant(A0, table)[..], &[immediate(Add, stride, 0, 18)]].concat();
    let body = [
        registers(Mul, A1, LOOP_COUNTER, LOOP_COUNTER),
        immediate(Srl, A1, A1, 3),
        immediate(And, A1, A1, FUNCTIONS - 1),
        registers(Mul, A1, A1, stride),
        registers(Add, A1, A1, A0),
        immediate(Jalr, 1, A1, 0),
    ];
    let mut code = build_loop(&setup, &body, 300_000).segments.remove(0).bytes;
    code.resize(256, 0);
    code.extend((0..FUNCTIONS).flat_map(function));
    let program = sim::program::Program::from_code(MemoryRegion::Ram.get_base_address(), code);
    for chip in create_chips().iter().step_by(4) {
        let (outcome, _) = run_everywhere(|| Machine::new(chip, program.clone()).unwrap());
        assert!(outcome.unwrap().counts.instructions > 12 * 300_000);
    }
}

#[test]
fn code_in_flash_calls_and_rewrites_code_in_ram() {
    const ITERATION_COUNT: u32 = 16 * 4096;
    let function = |number| [immediate(Add, A2, A2, number), immediate(Jalr, 0, 1, 0)];
    let functions: Vec<u32> = (0..16).flat_map(function).collect();
    let (in_flash, in_ram) = (
        MemoryRegion::Flash.get_base_address() + 1024,
        MemoryRegion::Ram.get_base_address() + 1024,
    );
    let (ram, table, table_toggle) = (13, 14, 15);
    let setup = [
        constant(ram, in_ram),
        constant(table, in_flash),
        constant(table_toggle, in_ram ^ in_flash),
    ];
    let body = [
        // One call site reaches all 32 functions, alternating between the two memories.
        registers(Xor, table, table, table_toggle),
        immediate(And, A1, LOOP_COUNTER, 30),
        immediate(Sll, A1, A1, 2),
        registers(Add, A1, A1, table),
        immediate(Jalr, 1, A1, 0),
        // Half way, the first function in RAM starts to add 1.
        upper(Lui, A1, 0x8000),
        branch(Bne, A1, LOOP_COUNTER, 16),
        immediate(Add, A1, 0, 0x10 | i32::from(A2 >> 1)),
        store(Sh, A1, ram, 2),
        immediate(Fence, 0, 0, 0),
    ];
    let code = build_loop(&setup.concat(), &body, ITERATION_COUNT).segments.remove(0).bytes;
    let mut program =
        sim::program::Program::from_code(MemoryRegion::Flash.get_base_address(), code);
    for address in [in_flash, in_ram] {
        let more =
            sim::program::Program::from_code(address, bytemuck::cast_slice(&functions).into());
        program.segments.extend(more.segments);
        program.sections.extend(more.sections);
    }
    for chip in &create_chips()[2..4] {
        let (outcome, machine) = run_everywhere(|| Machine::new(chip, program.clone()).unwrap());
        assert!(outcome.is_ok());
        let added_by_the_rewrite = ITERATION_COUNT / 2 / 32 - 1;
        assert_eq!(
            machine.registers()[usize::from(A2)],
            ITERATION_COUNT * 15 / 2 + added_by_the_rewrite
        );
    }
}
