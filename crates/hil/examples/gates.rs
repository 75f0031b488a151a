//! Synthesizes the RTL with yosys and rewrites `sim/technology/gates.ron`.

use hil::{RtlBuildCache, synthesize_gate_counts};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let counts = files::to_ron(&synthesize_gate_counts(&RtlBuildCache::new()?)?);
    let heading =
        "// Gate equivalents, from `cargo run --release -p uttersim-hil --example gates`.";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sim/technology/gates.ron");
    files::write_atomic(path, format!("{heading}\n{}\n", counts.trim_end()))?;
    println!("{counts}");
    Ok(())
}
