//! Any file, as a recording.
#![no_main]

use corpus::audio::Source;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Source::from_bytes("recording", bytes.to_vec()).stream(16_000, None, |_| {});
});
