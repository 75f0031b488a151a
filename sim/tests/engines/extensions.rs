use sim::extension::{DEVICE_SPACE, Device, Encoding, ExtensionError};
use sim::fault::FaultCause;
use sim::isa::Op::*;
use sim::isa::encode::{constant, custom, immediate, store};
use sim::units::Cycles;

use super::*;

const MAC: Encoding = Encoding { custom: 2, funct3: 5, funct7: 100 };

fn parse_chip(instructions: &str) -> Result<Chip, sim::chip::ChipError> {
    let text = format!(
        "(core: IbexSmall, clock_hz: 1, ram: (bytes: 65536), instructions: [{instructions}])"
    );
    Chip::from_ron(&text, "mine")
}

#[test]
fn a_custom_instruction_has_its_declared_result_and_latency() {
    let chip = parse_chip(
        "(operation: MultiplyAccumulate, encoding: (custom: 2, funct3: 5, funct7: 100), cycles: 7)",
    )
    .unwrap();
    assert!(!chip.is_rtl_verified());
    let program = build_loop(&[], &[custom(MAC, A0, LOOP_COUNTER, LOOP_COUNTER)], 2000);
    let (outcome, machine) = run_everywhere(|| Machine::new(&chip, program.clone()).unwrap());
    assert_eq!(machine.registers()[usize::from(A0)], (1..=2000_u32).map(|n| n * n).sum::<u32>());
    let counts = outcome.unwrap().counts;
    assert_eq!((counts.cycles, counts.multiplies), (Cycles(2 + 2000 * (7 + 1 + 3) - 2 + 5), 2000));

    let plain = Machine::new(&Chip::default(), program).unwrap().run(Engine::Translator);
    assert_eq!(
        plain.unwrap_err().cause,
        FaultCause::Illegal(custom(MAC, A0, LOOP_COUNTER, LOOP_COUNTER))
    );
}

#[test]
fn invalid_declarations_are_rejected() {
    for (instructions, expected) in [
        ("(operation: Add16, cycles: 0)", "a cycle or more"),
        ("(operation: Add16, encoding: (custom: 4), cycles: 1)", "out of range"),
        ("(operation: Add16, cycles: 1), (operation: Subtract16, cycles: 1)", "two instructions"),
    ] {
        let message = parse_chip(instructions).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// Accumulates stored values. A load stalls for three cycles.
struct Adder(u32);

impl Device for Adder {
    fn load(&mut self, offset: u32, _: Cycles) -> Option<(u32, Cycles)> {
        (offset == 4).then_some((self.0, Cycles(3)))
    }

    fn store(&mut self, _: u32, _: u32, value: u32, _: Cycles) -> Option<Cycles> {
        self.0 += value;
        Some(Cycles(0))
    }
}

#[test]
fn a_users_device_and_closure_work_in_every_engine() {
    let base = DEVICE_SPACE.start;
    let body = [custom(MAC, A1, LOOP_COUNTER, 0), store(Sw, A1, A2, 0), immediate(Lw, A0, A2, 4)];
    let (outcome, mut machine) = run_everywhere(|| {
        let mut machine =
            Machine::new(&create_chips()[0], build_loop(&constant(A2, base), &body, 2047)).unwrap();
        machine.add_instruction(MAC, 1, |_, a: u32, _| a.count_ones()).unwrap();
        machine.add_device(base..base + 8, Adder(0)).unwrap();
        machine
    });
    assert_eq!(machine.registers()[usize::from(A0)], 11 * 1024);
    assert_eq!(outcome.unwrap().counts.cycles, Cycles(4 + 2047 * (1 + 2 + 5 + 1 + 3) - 2 + 5));
    for range in [base + 4..base + 12, 0x1000_0000..0x1000_0004, base + 16..base + 18] {
        assert_eq!(
            machine.add_device(range.clone(), Adder(0)),
            Err(ExtensionError::InvalidAddressRange(range))
        );
    }
}

/// Panics on its 1,000th store, and would accept the store if it were retried.
struct Faulty(u32);

impl Device for Faulty {
    fn store(&mut self, _: u32, _: u32, _: u32, _: Cycles) -> Option<Cycles> {
        self.0 += 1;
        assert!(self.0 != 1000, "store {} failed", self.0);
        Some(Cycles(0))
    }
}

#[test]
fn a_panic_in_a_device_is_a_fault_in_every_engine() {
    let base = DEVICE_SPACE.start;
    let (outcome, machine) = run_everywhere(|| {
        let program = build_loop(&constant(A2, base), &[store(Sw, A1, A2, 0)], 2000);
        let mut machine = Machine::new(&create_chips()[0], program).unwrap();
        machine.add_device(base..base + 4, Faulty(0)).unwrap();
        machine
    });
    let fault = outcome.unwrap_err();
    assert_eq!(fault.cause, FaultCause::DevicePanic(base));
    assert!(fault.to_string().ends_with(": store 1000 failed"), "{fault}");
    assert_eq!(machine.registers()[usize::from(LOOP_COUNTER)], 1001);
}
