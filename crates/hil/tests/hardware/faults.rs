//! Faults occur at the same instruction in the simulator and the RTL.

use hil::lockstep::StopReason;
use hil::{HardwareError, Soc};
use platform::board::{AUDIO_FIFO, RAM};
use sim::chip::{Chip, MemoryRegion};
use sim::fault::FaultCause;
use sim::isa::Op;
use sim::isa::encode::{self, constant, immediate, store};
use sim::machine::{Engine, Machine};
use sim::program::Program;
use sim::units::Cycles;

use crate::chips::build_memory_variants;
use crate::{BUILD_CACHE, assemble_program, assert_match};

const NOP: u32 = 0x13;

/// Builds a program that runs `instruction` with `address` in x10.
fn assemble_with_address(address: u32, instruction: u32) -> Program {
    assemble_program(constant(10, address).into_iter().chain([instruction]))
}

fn list_chips() -> [Chip; 3] {
    ["ibex-small", "ibex-fast", "picorv32"]
        .map(|name| build_memory_variants(&Chip::from_preset(name).unwrap()).remove(1))
}

#[test]
#[ignore = "needs Verilator"]
fn unhandled_exceptions_match() {
    let (load, store) = (immediate(Op::Lw, 11, 10, 0), store(Op::Sw, 11, 10, 0));
    let rom = MemoryRegion::Rom.get_base_address();
    for chip in list_chips() {
        let mut cases = vec![
            (assemble_with_address(0, u32::MAX), FaultCause::Illegal(u32::MAX)),
            (assemble_with_address(0, encode::ECALL), FaultCause::Ecall),
            (assemble_with_address(0, encode::EBREAK), FaultCause::Ebreak),
            (assemble_with_address(64, load), FaultCause::LoadAccessFault(64)),
            (assemble_with_address(64, store), FaultCause::StoreAccessFault(64)),
            (
                assemble_with_address(RAM + (1 << 20), load),
                FaultCause::LoadAccessFault(RAM + (1 << 20)),
            ),
            (
                assemble_with_address(rom, store),
                FaultCause::ReadOnly { region: MemoryRegion::Rom, address: rom },
            ),
            (
                assemble_with_address(64, immediate(Op::Jalr, 1, 10, 0)),
                FaultCause::InstructionAccessFault,
            ),
            (
                assemble_with_address(RAM + (1 << 20), immediate(Op::Jalr, 1, 10, 0)),
                FaultCause::InstructionAccessFault,
            ),
        ];
        if chip.core.get_timing().second_word.is_none() {
            cases.push((
                assemble_with_address(RAM + 0x402, load),
                FaultCause::Misaligned(RAM + 0x402),
            ));
            cases.push((
                assemble_with_address(RAM + 0x401, store),
                FaultCause::Misaligned(RAM + 0x401),
            ));
        }
        for (program, cause) in cases {
            let ending = assert_match(&chip, &program, &cause.to_string()).stop_reason;
            let StopReason::Trapped(fault) = ending else { panic!("{cause}: {ending:?}") };
            assert_eq!(fault.cause, cause);
            let loaded = Machine::new(&chip, program).unwrap();
            let rtl_result = Soc::new(&BUILD_CACHE, &chip, &loaded, None).unwrap().run();
            let Err(HardwareError::Fault(rtl_result)) = rtl_result else {
                panic!("{cause}: {rtl_result:?}")
            };
            assert_eq!((rtl_result.cause, rtl_result.pc), (cause, fault.pc), "{}", chip.name);
        }
    }
}

#[test]
#[ignore = "needs Verilator"]
fn rtl_reports_deadlocks_and_cycle_limits() {
    const WFI: u32 = 0x1050_0073;
    let programs = [
        assemble_with_address(0, encode::jal(0, 0)),
        assemble_with_address(0, WFI),
        assemble_with_address(AUDIO_FIFO, immediate(Op::Lw, 11, 10, 0)),
        assemble_program([NOP, encode::jal(0, -4)]),
    ];
    for chip in list_chips() {
        for program in &programs {
            let mut machine = Machine::new(&chip, program.clone()).unwrap();
            machine.set_max_cycles(Cycles(5000));
            let result = Soc::new(&BUILD_CACHE, &chip, &machine, None).unwrap().run();
            let Err(HardwareError::Fault(fault)) = result else { panic!("{result:?}") };
            assert_eq!(fault.cause, machine.run(Engine::Interpreter).unwrap_err().cause);
        }
    }
}
