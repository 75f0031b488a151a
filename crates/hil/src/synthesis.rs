//! Gate counts of the RTL, by synthesis with yosys.

use rayon::prelude::*;
use sim::chip::SpeechUnitConfig;
use sim::gates::{GateCounts, GateEquivalents, clamp_port_width, list_verilog_sources};
use tempfile::TempDir;

use crate::cores::PICORV32;
use crate::external_tool::ExternalTool;
use crate::sources::{SPEECH_UNIT, stage_sources};
use crate::{HardwareError, RtlBuildCache};

/// A gate equivalent is a two-input NAND.
const TRANSISTORS_PER_GATE: u32 = 4;
/// Transistors in each static CMOS cell that synthesis may use.
const CELLS: [(&str, u32); 14] = [
    ("$_NOT_", 2),
    ("$_NAND_", 4),
    ("$_NOR_", 4),
    ("$_AOI3_", 6),
    ("$_OAI3_", 6),
    ("$_AOI4_", 8),
    ("$_OAI4_", 8),
    ("$_NMUX_", 10),
    ("$_MUX_", 12),
    ("$_XOR_", 12),
    ("$_XNOR_", 12),
    ("$_AND_", 6),
    ("$_OR_", 6),
    ("$_DFF_P_", 24),
];

/// Synthesizes PicoRV32, the bus and every speech unit size, which takes a minute or two.
pub fn synthesize_gate_counts(cache: &RtlBuildCache) -> Result<GateCounts, HardwareError> {
    let sizes = [1, 2, 4, 8].into_iter().flat_map(|lanes| {
        [32, 64, 128, 256].map(|port_bits| SpeechUnitConfig { lanes, port_bits })
    });
    let sizes: Vec<_> = sizes.filter(|&size| clamp_port_width(size) == size).collect();
    let speech_units = sizes.into_par_iter().map(|size| Ok((size, synthesize_unit(size)?)));
    let picorv32 = "read_verilog third_party/picorv32.v; chparam -set COMPRESSED_ISA 1 \
            -set ENABLE_FAST_MUL 1 -set ENABLE_DIV 1 -set BARREL_SHIFTER 1 picorv32";
    let modules =
        list_verilog_sources().map(|(name, _)| name).filter(|name| !name.ends_with("core.sv"));
    let bus = format!(
        "read_verilog -sv -lib picorv32/core.sv; read_verilog -sv {}",
        modules.collect::<Vec<_>>().join(" ")
    );
    Ok(GateCounts {
        tool: ExternalTool::YOSYS.run(&std::env::temp_dir(), ["-V"])?.trim().into(),
        rtl_hash: GateCounts::hash_rtl(),
        picorv32: synthesize_module(
            &stage_sources(PICORV32.read_sources(cache)?)?,
            picorv32,
            "picorv32",
        )?,
        bus: synthesize_module(&stage_sources(list_verilog_sources())?, &bus, "soc")?,
        speech_units: speech_units.collect::<Result<_, HardwareError>>()?,
    })
}

fn synthesize_unit(size: SpeechUnitConfig) -> Result<GateEquivalents, HardwareError> {
    let modules = SPEECH_UNIT.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(" ");
    let (lanes, words) = (size.lanes, size.port_bits / 32);
    let read_commands = format!(
        "read_verilog -sv {modules}; chparam -set Lanes {lanes} -set PortWords {words} speech_unit"
    );
    synthesize_module(&stage_sources(list_verilog_sources())?, &read_commands, "speech_unit")
}

/// Synthesizes module `top`. Enables and resets are mapped to gates, so that they are counted.
fn synthesize_module(
    directory: &TempDir,
    read_commands: &str,
    top: &str,
) -> Result<GateEquivalents, HardwareError> {
    let script = format!(
        "{read_commands}; synth -flatten -top {top} -run :fine; opt -fast -full; memory_map -attr !macro; \
         opt -full; techmap; opt -fast; dfflegalize -cell $_DFF_P_ 01; abc -g cmos; opt_clean; \
         delete t:$mem_v2; tee -o cells.txt stat"
    );
    ExternalTool::YOSYS.run(directory.path(), ["-q", "-p", &script])?;
    let mut transistors = 0;
    for line in files::read_text(directory.path().join("cells.txt"))?.lines() {
        let words = || line.split_whitespace();
        let Some(cell) = words().find(|word| word.starts_with('$')) else { continue };
        let entry = CELLS.iter().find(|(name, _)| *name == cell);
        let count = words().find_map(|word| word.parse::<u32>().ok());
        let (Some((_, cell_transistors)), Some(count)) = (entry, count) else {
            return Err(HardwareError::UnknownCell { line: line.trim().into() });
        };
        transistors += cell_transistors * count;
    }
    Ok(GateEquivalents(transistors.div_ceil(TRANSISTORS_PER_GATE)))
}
