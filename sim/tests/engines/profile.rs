use platform::board::{MARK, Mark};
use sim::isa::Op::*;
use sim::isa::encode::{constant, immediate, registers, store};
use sim::profile::Stall;
use sim::random::{self, GeneratorOptions};

use super::*;

#[test]
fn both_engines_attribute_every_cycle_to_the_same_instruction_context_and_cause() {
    for (seed, chip) in (100..124).zip(create_chips().iter().cycle()) {
        let program = random::generate_program(
            seed,
            chip,
            GeneratorOptions { fragment_count: 80, iteration_count: 60 },
        );
        let load = || Machine::new(chip, program.clone()).unwrap();
        let plain = load().run(Engine::Interpreter).unwrap();
        let [interpreted, translated] =
            [Engine::Interpreter, Engine::EagerTranslator(2)].map(|engine| {
                let (exit, profile) = load().profile_run(engine, None).unwrap();
                assert_eq!(exit, plain);
                profile
            });
        assert!(
            interpreted.contexts == translated.contexts
                && interpreted.entries == translated.entries,
            "seed {seed}"
        );
        let tables = translated.create_report();
        assert_eq!(
            (tables.cycles, tables.instructions),
            (plain.counts.cycles, plain.counts.instructions)
        );
        for table in
            [tables.functions, tables.source_functions, tables.lines, tables.classes, tables.stalls]
        {
            assert_eq!(table.iter().map(|row| row.cycles).sum::<u64>(), plain.counts.cycles.0);
        }
        assert_eq!(tables.stacks.values().sum::<u64>(), plain.counts.cycles.0);
    }
}

#[test]
fn one_frame_is_profiled_from_its_mark_to_the_next() {
    let setup =
        [constant(A0, MARK), constant(A1, Mark::FrontEnd as u32), constant(A2, DATA)].concat();
    let body = [store(Sw, A1, A0, 0), immediate(Lw, 13, A2, 0), registers(Mul, 13, 13, 13)];
    let profile = |frame| {
        let mut machine = Machine::new(&create_chips()[1], build_loop(&setup, &body, 50)).unwrap();
        machine.profile_run(Engine::EagerTranslator(1), Some(frame)).unwrap().1
    };
    for frame in [0, 1, 48] {
        let cycles = profile(frame).sum_entries();
        let stalls =
            [Stall::None, Stall::Access, Stall::WaitStates, Stall::Multiply, Stall::Branch];
        assert_eq!(
            (cycles.get_total_cycles(), stalls.map(|stall| cycles[stall])),
            (12, [5, 2, 1, 2, 2])
        );
    }
    let missing = profile(50);
    assert_eq!((missing.frame_count(), missing.entries.len()), (50, 0));
}
