//! Any file, through the ELF loader, a short run and its profile.
#![no_main]

#[path = "../../sim/tests/engines/invariants.rs"]
#[allow(dead_code, reason = "each target uses one check")]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    invariants::check_elf(bytes);
});
