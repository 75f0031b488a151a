//! The `reference` model with 200 names, on real speech. `UTTERSIM_DATA` names a folder with the
//! corpora `zh-train`, `zh-dial` and `zh-words-b`, and `lists/dial-200.txt`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sim::chip::{AccessLatency, CacheConfig, Chip, MemoryConfig, MemoryRegion, PRESETS};
use sim::units::Bytes;

use super::{Bench, document};

/// A bench with `reference.img`, and the folder of the data.
fn reference() -> (Bench, PathBuf) {
    let data = std::env::var_os("UTTERSIM_DATA").expect("UTTERSIM_DATA names the corpora's folder");
    let (bench, data) = (Bench::empty(), std::path::absolute(data).unwrap());
    for (arguments, path) in [
        ("train reference --out reference.model", "zh-train"),
        ("export reference.model --out reference.img --list", "lists/dial-200.txt"),
    ] {
        let mut command = bench.command(arguments);
        command.arg(data.join(path));
        document(command);
    }
    (bench, data)
}

fn recordings(corpus: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(corpus.join("wav")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[test]
#[ignore = "needs real speech in UTTERSIM_DATA"]
fn speech_asic_drops_no_sample_at_8_mhz() {
    let (bench, data) = reference();
    let mut command = bench.command("run reference.img --chip speech-asic --clock 8MHz");
    command.args(recordings(&data.join("zh-dial")));
    let report = document(command);
    println!("lowest clock {} Hz, frames {}", report["min_clock_hz"], report["cycles_per_frame"]);
    assert_eq!(report["utterances"].as_array().unwrap().len(), 561);
    assert_eq!(report["overruns"], 0);
}

#[test]
#[ignore = "needs Verilator, and real speech in UTTERSIM_DATA"]
fn whole_utterances_agree() {
    let (bench, data) = reference();
    let full = std::env::var_os("UTTERSIM_FULL").is_some_and(|value| value == "1");
    let shortest = recordings(&data.join("zh-words-b"))
        .into_iter()
        .min_by_key(|path| path.metadata().unwrap().len());
    let mut clips = vec![shortest.unwrap()];
    clips.extend(recordings(&data.join("zh-dial")).pop().filter(|_| full));

    let memory = |waits, cache| MemoryConfig {
        bytes: Bytes(1 << 20),
        access: AccessLatency::WaitStates(waits),
        cache,
    };
    let cache = Some(CacheConfig { bytes: Bytes(4096), line_bytes: Bytes(32) });
    let mut chips = Vec::new();
    for chip in PRESETS.map(|(name, _)| Chip::from_preset(name).unwrap()) {
        let named = |how| Chip { name: format!("{}-{how}", chip.name), ..chip.clone() };
        if full || chip.speech_unit.is_some() {
            chips.push(Chip { ram: memory(1, None), ..named("waits") });
            chips.push(Chip {
                flash: Some(memory(3, cache)),
                model_in: MemoryRegion::Flash,
                ..named("cache")
            });
        }
        chips.push(chip);
    }
    chips.par_iter().for_each(|chip| {
        bench.write(&format!("{}.ron", chip.name), files::to_ron(chip));
        let mut command =
            bench.command(&format!("lockstep reference.img --chip {}.ron", chip.name));
        command.args(&clips);
        let report = document(command);
        println!("{report}");
        assert!(
            report["agrees"] == true && report["endings"] == serde_json::json!([]),
            "{report:#}"
        );
    });
}
