//! Any code, through the translator and the interpreter. The first byte picks the chip.
#![no_main]

#[path = "../../sim/tests/engines/invariants.rs"]
#[allow(dead_code, reason = "each target uses one check")]
mod invariants;

use std::sync::LazyLock;

static CHIPS: LazyLock<Vec<sim::chip::Chip>> = LazyLock::new(invariants::create_chips);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [chip, code @ ..] = bytes {
        invariants::check_code(&CHIPS[usize::from(*chip) % CHIPS.len()], code);
    }
});
