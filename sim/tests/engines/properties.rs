use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use sim::chip::PRESETS;
use sim::firmware::RECOGNIZER_ELF;

use super::invariants::{check_code, check_elf};
use super::*;

const CASE_COUNT: u32 = 400;

/// Runs `check` on seeded values of `strategy`, and returns for how many it returned `true`.
fn count_accepted<S: Strategy>(strategy: S, check: impl Fn(S::Value) -> bool) -> u32 {
    let config = ProptestConfig::with_cases(CASE_COUNT);
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..config };
    let count = Cell::new(0);
    let result = TestRunner::new(config).run(&strategy, |value| {
        count.update(|count| count + u32::from(check(value)));
        Ok(())
    });
    result.unwrap();
    count.get()
}

#[test]
fn a_corrupted_elf_is_rejected_or_runs() {
    assert!(check_elf(RECOGNIZER_ELF));
    // Offsets in the ELF and program headers, in the section table, or anywhere.
    let end = RECOGNIZER_ELF.len();
    let offset = prop_oneof![0..256_usize, end - 800..end, 0..end];
    let byte = prop_oneof![Just(0), Just(0xff), any::<u8>()];
    let exited_count = count_accepted(vec((offset, byte), 1..12), |edits| {
        let mut bytes = RECOGNIZER_ELF.to_vec();
        edits.into_iter().for_each(|(offset, byte)| bytes[offset] = byte);
        check_elf(&bytes)
    });
    assert!((CASE_COUNT / 4..CASE_COUNT).contains(&exited_count), "{exited_count} exited");
}

#[test]
fn a_truncated_elf_is_rejected() {
    let is_accepted = |length| sim::program::Program::from_elf(&RECOGNIZER_ELF[..length]).is_ok();
    assert_eq!(count_accepted(0..RECOGNIZER_ELF.len(), is_accepted), 0);
}

#[test]
fn any_code_ends_the_same_way_in_every_engine() {
    let strategy = (select(create_chips()), vec(any::<u8>(), 0..60));
    let translated_count = count_accepted(strategy, |(chip, code)| check_code(&chip, &code) > 0);
    assert!(translated_count > CASE_COUNT / 4, "{translated_count} ran translated code");
}

#[test]
fn a_chip_with_any_number_is_rejected_or_runs() {
    let text = "(version: #1#, core: IbexSmall, clock_hz: #1000#, fifo: Steps(#2#),
        ram: (bytes: #65536#, access: Nanoseconds(#10#)), speech_unit: (lanes: #1#, port_bits: #32#),
        flash: (bytes: #4096#, access: WaitStates(#1#), cache: (bytes: #256#, line_bytes: #16#)),
        instructions: [(operation: Add16, encoding: (custom: #0#), cycles: #1#)])";
    let number = prop_oneof![0..300_u64, (0..64_u32).prop_map(|bit| 1 << bit), any::<u64>()];
    let run_count = count_accepted((any::<Index>(), number), |(field, number)| {
        let mut parts: Vec<String> = text.split('#').map(String::from).collect();
        let index = 2 * field.index(parts.len() / 2) + 1;
        parts[index] = number.to_string();
        let Ok(chip) = Chip::from_ron(&parts.concat(), "any") else { return false };
        let read = [encode::immediate(Op::Lw, A1, A0, 0)];
        let program =
            build_loop(&encode::constant(A0, MemoryRegion::Flash.get_base_address()), &read, 20);
        let Ok(mut machine) = Machine::new(&chip, program) else { return false };
        assert_eq!(machine.run(Engine::EagerTranslator(1)).unwrap().counts.reads.flash, 20);
        true
    });
    assert!((CASE_COUNT / 10..CASE_COUNT / 2).contains(&run_count), "{run_count} ran");
}

#[test]
fn invalid_chips_are_rejected_with_the_setting_named() {
    let (_, valid) = PRESETS[3];
    for (old, new, expected) in [
        ("lanes: 4", "lanes: 0", "speech_unit.lanes is 0"),
        ("port_bits: 128", "port_bits: 100", "speech_unit.port_bits is 100"),
        ("8_000_000", "0", "clock_hz is 0"),
        ("2_097_152", "1001", "ram.bytes is 1001"),
        ("WaitStates(0)", "Nanoseconds(1_000_000)", "ram has 7999 wait states"),
        ("WaitStates(0)", "WaitStates(0), cache: (bytes: 64, line_bytes: 4)", "only flash"),
        ("model_in: Ram", "model_in: Flash", "there is no flash"),
        ("Steps(2)", "Words(0)", "fifo is Words(0)"),
        ("version: 1", "version: 2", "version is 2"),
        ("fifo:", "fifos:", "fifo"),
    ] {
        let message = Chip::from_ron(&valid.replace(old, new), "mine.ron").unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
