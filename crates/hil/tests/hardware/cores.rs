//! Checks each core's timing table against its RTL.

use hil::build_riscv_tests;
use hil::lockstep::StopReason;
use rayon::prelude::*;
use sim::chip::{Chip, Core, CoreTiming, PRESETS};
use sim::fault::FaultCause;
use sim::isa::{Class, Op, decode};
use sim::machine::Machine;
use sim::program::Program;
use sim::random::{self, GeneratorOptions};

use crate::chips::build_memory_variants;
use crate::{BUILD_CACHE, assert_match, run_lockstep, select_size};

const GENERATOR_OPTIONS: GeneratorOptions =
    GeneratorOptions { fragment_count: 4000, iteration_count: 4 };

fn assert_random_programs_match(preset: &str) {
    let chips = build_memory_variants(&Chip::from_preset(preset).unwrap());
    let (mut instructions, mut seed) = (0, 0);
    while instructions < select_size(1_000_000, 10_000_000) {
        for chip in &chips {
            seed += 1;
            let result = assert_match(
                chip,
                &random::generate_program(seed, chip, GENERATOR_OPTIONS),
                &format!("seed {seed}"),
            );
            assert_eq!(result.stop_reason, StopReason::Exited(0));
            instructions += result.counts.instructions;
        }
    }
    println!("{preset}: {instructions} instructions of {seed} random programs agree");
}

#[test]
#[ignore = "needs Verilator"]
fn random_programs_match_on_ibex_small() {
    assert_random_programs_match("ibex-small");
}

#[test]
#[ignore = "needs Verilator"]
fn random_programs_match_on_ibex_fast() {
    assert_random_programs_match("ibex-fast");
}

#[test]
#[ignore = "needs Verilator"]
fn random_programs_match_on_picorv32() {
    assert_random_programs_match("picorv32");
}

#[test]
#[ignore = "needs Verilator"]
fn random_programs_match_on_speech_asic() {
    assert_random_programs_match("speech-asic");
}

#[test]
#[ignore = "needs Verilator and GCC for RISC-V"]
fn riscv_tests_pass_on_simulator_and_rtl() {
    let programs = build_riscv_tests(&BUILD_CACHE).unwrap();
    assert_eq!(programs.len(), 48);
    let chips = PRESETS.iter().flat_map(|(name, _)| {
        build_memory_variants(&Chip::from_preset(name).unwrap()).into_iter().take(select_size(2, 6))
    });
    chips.collect::<Vec<_>>().par_iter().for_each(|chip| {
        for (name, elf) in &programs {
            let ending = assert_match(chip, &Program::from_elf(elf).unwrap(), name).stop_reason;
            if chip.core == Core::Picorv32 && name == "rv32ui-fence_i" {
                let StopReason::Trapped(fault) = ending else { panic!("{ending:?}") };
                assert!(
                    matches!(fault.cause, FaultCause::Illegal(bits) if decode(bits).op == Op::FenceI)
                );
            } else {
                assert_eq!(ending, StopReason::Exited(0), "{name} on {}", chip.name);
            }
        }
    });
}

#[test]
#[ignore = "needs Verilator"]
fn wrong_latency_is_detected_at_first_affected_instruction() {
    type Change = fn(&mut CoreTiming);
    let changes: [(Class, Change); 5] = [
        (Class::Load, |costs| costs.load += 1),
        (Class::Store, |costs| costs.store -= 1),
        (Class::Shift, |costs| costs.shift += 1),
        (Class::MultiplyHigh, |costs| costs.multiply_high -= 1),
        (Class::IndirectJump, |costs| costs.indirect_jump.retire += 1),
    ];
    for preset in ["ibex-small", "ibex-fast", "picorv32"] {
        let chip = Chip::from_preset(preset).unwrap();
        let program = random::generate_program(1, &chip, GENERATOR_OPTIONS);
        for (class, change) in changes {
            let mut machine = Machine::new(&chip, program.clone()).unwrap();
            let mut steps = std::iter::repeat_with(|| machine.step().unwrap());
            let first = steps.find(|step| decode(step.bits).op.get_class() == class).unwrap();

            let mut costs = chip.core.get_timing();
            change(&mut costs);
            let wrong = Chip { core: Core::Custom(costs), ..chip.clone() };
            let StopReason::Mismatch(mismatch) = run_lockstep(&wrong, &chip, &program).stop_reason
            else {
                panic!("a wrong {class:?} latency was not detected on {preset}");
            };
            let (simulator, rtl) = (mismatch.simulator.unwrap(), mismatch.rtl.unwrap());
            assert_eq!(rtl, first.into());
            assert_eq!((simulator.pc, simulator.cycle.0.abs_diff(rtl.cycle.0)), (first.pc, 1));
        }
    }
}
