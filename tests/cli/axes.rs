//! Every axis changes the figures that it should, and no others.

use std::fs;
use std::path::Path;

use scenarios::scenario::Axes;
use serde_json::Value;

use crate::desk::Desk;

const MODEL_BYTES: &str = "/model_bytes";
const CYCLES: &str = "/cycles_per_frame/mean";
const FRONT_END: &str = "/cycles_per_frame/stages/front_end";
const SCORING: &str = "/cycles_per_frame/stages/scoring";
const SEARCH: &str = "/cycles_per_frame/stages/search";
const AREA: &str = "/area_mm2/total";

/// The axis, its two values, other settings, a figure that changes, and one that does not.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, &str, &str)] = &[
    ("recipe", r#""reference", "total.ron""#, "sharing: [ByNeed], dims: [15]", FRONT_END, "/dims"),
    ("model", r#""mandarin", "small.model""#, "", MODEL_BYTES, "/utterances"),
    ("features", "Mfcc, Lpcc", "", FRONT_END, MODEL_BYTES),
    ("sample_rate", "16000, 8000", "", FRONT_END, MODEL_BYTES),
    ("frame_ms", "(32, 16), (24, 12)", "", "/frames_simulated", MODEL_BYTES),
    ("dims", "27, 15", "", "/dims", "/states"),
    ("cepstra", "12, 8", "", "/dims", "/states"),
    ("deltas", "12, 6", "", "/dims", "/states"),
    ("delta_deltas", "0, 2", "", "/dims", "/states"),
    ("energy", "(), (level: false)", "", "/dims", "/states"),
    ("units", "Monophone, Biphone", "", "/states", "/dims"),
    ("tones", "Toneless, Tonal", "units: [Biphone]", "/states", "/dims"),
    ("covariance", "Diagonal, Full", "dims: [9]", MODEL_BYTES, "/gaussians"),
    ("mixtures", "1, 3", r#"recipe: ["total.ron"]"#, "/gaussians", "/states"),
    ("sharing", "Even, ByNeed", "mixtures: [2]", SCORING, "/gaussians"),
    ("bits", "16, 8", "", MODEL_BYTES, "/gaussians"),
    ("log_add", "true, false", "mixtures: [2]", SCORING, MODEL_BYTES),
    ("beam", "150, 20", "", SEARCH, MODEL_BYTES),
    ("max_active", "300, 10", "", SEARCH, MODEL_BYTES),
    ("busy_states", "160, 5", "", SCORING, MODEL_BYTES),
    ("listen", "false, true", "", "/energy/idle_mw/total", MODEL_BYTES),
    ("adapt", "false, true", "", "/working_ram_bytes", "/gaussians"),
    ("list_size", "20, 5", "", "/image_bytes", MODEL_BYTES),
    ("snr_db", "None, -5", "", "/accuracy", "/image_bytes"),
    ("noise", "Pink, White", "snr_db: [5]", CYCLES, "/image_bytes"),
    ("floats", "false, true", "", "/float_accuracy", CYCLES),
    ("chip", r#""ibex-small", "speech-asic""#, "", SCORING, "/accuracy"),
    ("core", "IbexSmall, Picorv32", "", CYCLES, "/instructions_per_frame"),
    ("lanes", "1, 4", "", SCORING, FRONT_END),
    ("port_bits", "128, 32", "lanes: [4]", SCORING, FRONT_END),
    ("model_in", "Ram, Rom", "", "/ram_bytes", "/working_ram_bytes"),
    ("ram_wait_states", "0, 1", "", CYCLES, AREA),
    ("rom_wait_states", "0, 2", "model_in: [Rom]", CYCLES, AREA),
    ("flash_wait_states", "0, 2", "model_in: [Flash]", CYCLES, AREA),
    ("flash_ns", "5, 40", "model_in: [Flash]", CYCLES, AREA),
    ("cache_bytes", "0, 4096", "model_in: [Flash]", CYCLES, "/accuracy"),
    ("fifo_steps", "1, 8", "", "/min_clock_hz", CYCLES),
    ("clock_hz", "30_000_000, 60_000_000", "", "/latency_ms", "/min_clock_hz"),
    ("technology", r#""45nm", "table.ron""#, "", AREA, CYCLES),
    ("recipe.export.pauses", "true, false", "", SEARCH, MODEL_BYTES),
    ("recipe.topology.final", "4, 3", "", "/states", "/dims"),
    ("chip.flash.cache.line_bytes", "8, 64", "model_in: [Flash], cache_bytes: [1024]", CYCLES, "/accuracy"),
    ("chip.fifo.Words", "300, 3_000", "", "/min_clock_hz", CYCLES),
    ("chip.core.Custom.multiply", "3, 1", "", CYCLES, "/instructions_per_frame"),
];

fn format_comparison(axis: &str, values: &str, settings: &str) -> String {
    let mut axes = vec![match axis.contains('.') {
        true => format!(r#"fields: {{"{axis}": [{values}]}}"#),
        false => format!("{axis}: [{values}]"),
    }];
    axes.extend((!settings.is_empty()).then(|| settings.to_owned()));
    // The smallest model, unless the case sets these.
    for (name, default) in [("units", "Monophone"), ("mixtures", "1")] {
        if axis != name && axis != "model" && !settings.contains(name) {
            axes.push(format!("{name}: [{default}]"));
        }
    }
    format!(r#"(name: "{axis}", axes: ({}))"#, axes.join(", "))
}

#[test]
fn every_axis_changes_what_it_should() {
    let named: Vec<_> =
        CASES.iter().map(|case| case.0).filter(|axis| !axis.contains('.')).collect();
    assert_eq!(named, Axes::NAMES);
    let comparisons: Vec<_> = CASES.iter().map(|it| format_comparison(it.0, it.1, it.2)).collect();
    let directory = Desk::new(&format!("comparisons: [{}],", comparisons.join(",\n")));
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let recipe = "(gaussians: 300, sharing: ByNeed, features: (kind: Plp))";
    fs::write(directory.path("total.ron"), recipe).unwrap();
    fs::copy(root.join("tests/formats/v1.model"), directory.path("small.model")).unwrap();
    let table = fs::read_to_string(root.join("scenarios/technology/45nm.ron")).unwrap();
    fs::write(directory.path("table.ron"), table.replace("gate_um2: ", "gate_um2: 1")).unwrap();

    let report = directory.sweep("--json").expect(0, "").json();
    let points = report["points"].as_array().unwrap();
    assert_eq!(points.len(), 2 * CASES.len());
    let mut errors = Vec::new();
    for (&(axis, _, _, changed, unchanged), pair) in CASES.iter().zip(points.chunks(2)) {
        let get_values = |path| [0, 1].map(|index| pair[index].pointer(path).expect(path));
        let ([a, b], [c, d]) = (get_values(changed), get_values(unchanged));
        if a == b || c != d {
            errors.push(format!("{axis}: {changed} is {a} and {b}; {unchanged} is {c} and {d}"));
        }
    }
    assert!(errors.is_empty(), "{}", errors.join("\n"));
    let fifo = points.iter().rfind(|point| point["comparison"] == "chip.fifo.Words").unwrap();
    assert_eq!(fifo["settings"]["chip.fifo.Words"], Value::from(3000));
}

#[test]
fn the_size_check_allows_for_a_recipe_that_shrinks_with_its_speech() {
    let directory = Desk::new(r#"axes: (recipe: ["large.ron"]),"#);
    let recipe = "(units: Tree(2000), gaussians: 30000, sharing: ByNeed, full_size_hours: 20)";
    fs::write(directory.path("large.ron"), recipe).unwrap();
    let report = directory.sweep("--json").json();
    assert_eq!(report["points"][0]["gaussians"], 300, "{report}");
}
