//! Stored gate counts of the RTL, from synthesis with yosys.

use serde::{Deserialize, Serialize};

use crate::chip::{Chip, Core, SpeechUnitConfig};
use crate::rtl::{SOC, SPEECH_UNIT, Source};

/// The output of `cargo run --release -p uttersim-hil --example gates`.
const STORED: &str = include_str!("../technology/gates.ron");

/// An area, in two-input NAND gates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GateEquivalents(pub u32);

/// A chip's logic, without its memory arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ChipGates {
    /// The processor.
    pub core: GateEquivalents,
    /// The bus and peripherals; see [`GateCounts::bus`].
    pub bus: GateEquivalents,
    /// The speech unit, or 0 if the chip has none.
    pub speech_unit: GateEquivalents,
}

/// Synthesis results, excluding memory arrays, which are macros on a chip.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateCounts {
    /// The synthesizer and its version.
    pub tool: String,
    /// [`GateCounts::hash_rtl`] at the time of synthesis.
    pub rtl_hash: String,
    /// PicoRV32 as the `picorv32` preset has it, with its registers in flip-flops.
    pub picorv32: GateEquivalents,
    /// The bus, the settings, the boot stub, the UART, and control of the cache and the FIFO.
    pub bus: GateEquivalents,
    /// The gate count of each speech unit configuration.
    pub speech_units: Vec<(SpeechUnitConfig, GateEquivalents)>,
}

impl GateCounts {
    /// Loads the counts that ship with uttersim.
    pub fn load_stored() -> Self {
        files::parse_ron("gates.ron", STORED).expect("the stored counts parse")
    }

    /// Returns the gate counts of a valid `chip`.
    ///
    /// yosys cannot read Ibex, so its figures are from its README, with a latch-based register
    /// file. The fast core's figure includes a writeback stage that this configuration lacks. A
    /// custom core is assumed to be the size of the small Ibex.
    pub fn get_chip_gates(&self, chip: &Chip) -> ChipGates {
        let core = match chip.core {
            Core::IbexSmall | Core::Custom(_) => GateEquivalents(26_600),
            Core::IbexFast => GateEquivalents(32_480),
            Core::Picorv32 => self.picorv32,
        };
        let size = chip.speech_unit.map(clamp_port_width);
        let unit = self.speech_units.iter().find(|(listed, _)| Some(*listed) == size);
        ChipGates { core, bus: self.bus, speech_unit: unit.map(|unit| unit.1).unwrap_or_default() }
    }

    /// Returns a hash of the SystemVerilog sources, independent of line endings.
    pub fn hash_rtl() -> String {
        let mut hash = blake3::Hasher::new();
        for (_, text) in list_verilog_sources() {
            text.lines().for_each(|line| _ = hash.update(line.as_bytes()));
        }
        hash.finalize().to_hex()[..16].into()
    }
}

/// Limits `port_bits` to 32 × `lanes`, since a wider port adds no logic.
pub fn clamp_port_width(size: SpeechUnitConfig) -> SpeechUnitConfig {
    SpeechUnitConfig { port_bits: size.port_bits.min(32 * size.lanes), ..size }
}

/// Returns the SystemVerilog sources, which the gate counts cover.
pub fn list_verilog_sources() -> impl Iterator<Item = Source> {
    SOC.iter().chain(SPEECH_UNIT).copied().filter(|(name, _)| name.ends_with(".sv"))
}
