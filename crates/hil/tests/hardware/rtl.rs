//! Static checks of the RTL: lint and gate counts.

use hil::RtlBuildConfig;
use sim::chip::{Chip, PRESETS, SpeechUnitConfig};
use sim::gates::GateCounts;

use crate::BUILD_CACHE;

fn list_speech_unit_chips() -> impl Iterator<Item = Chip> {
    let sizes = [1, 2, 4, 8].into_iter().flat_map(|lanes| {
        [32, 64, 128, 256].map(|port_bits| SpeechUnitConfig { lanes, port_bits })
    });
    sizes.map(|size| Chip { speech_unit: Some(size), ..Chip::from_preset("picorv32").unwrap() })
}

#[test]
#[ignore = "needs Verilator"]
fn every_configuration_passes_lint() {
    let presets = PRESETS.map(|(name, _)| Chip::from_preset(name).unwrap());
    for chip in presets.into_iter().chain(list_speech_unit_chips()) {
        if let Err(error) = RtlBuildConfig::from_chip(&chip, 512).unwrap().lint_rtl(&BUILD_CACHE) {
            panic!("{} with {:?}: {error}", chip.name, chip.speech_unit);
        }
    }
}

#[test]
fn stored_gate_counts_match_rtl_hash() {
    let stale = "run: cargo run --release -p uttersim-hil --example gates";
    assert_eq!(GateCounts::load_stored().rtl_hash, GateCounts::hash_rtl(), "{stale}");
}

#[test]
fn every_speech_unit_has_gate_count_and_preset_is_under_40k() {
    let gates = |chip: &Chip| GateCounts::load_stored().get_chip_gates(chip).speech_unit.0;
    assert!(list_speech_unit_chips().all(|chip| gates(&chip) > 0));
    assert!(gates(&Chip::from_preset("speech-asic").unwrap()) < 40_000);
}
