//! `report.html` of sweeps and studies, and a study's cache and CSV.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::desk::{Desk, Finished};

const STUDY: &str = r#"(
    version: 1,
    name: "<b>Study</b>",
    recipe: (gaussians: 150, sharing: ByNeed, units: Tree(100), decoding: (lm_weight: 4, beam: 60)),
    general: Synthetic(seed: 1, speakers: 4, accent: Standard, sentences: (0, 8)),
    accent: (
        name: "=south",
        train: Synthetic(seed: 2, speakers: 3, accent: Southern, sentences: (0, 6)),
        test: Synthetic(seed: 3, speakers: 2, accent: Southern, sentences: (0, 2)),
    ),
    experiments: [Baseline(held_out: 4), Weights(states: 100, shares: [1])],
)"#;

/// `[first, first + step, ...]`, as RON.
fn format_sequence(first: u64, step: u64, count: u64) -> String {
    format!("{:?}", Vec::from_iter((0..count).map(|index| first + step * index)))
}

/// The name, exit status and scenario fields of each report that `tests/browser` opens.
fn list_browser_scenarios() -> [(&'static str, i32, String); 7] {
    let grid = format!(
        "development: [(speech: Synthetic(seed: 3, speakers: 4, utterances_each: 10), list: Names(20))],
        axes: (dims: [7, 15], units: [Monophone], mixtures: [1, 2, 3], snr_db: [20], lanes: [0, 2, 4],
            fifo_steps: [2, 3, 4, 6, 8, 12], clock_hz: {}),
        budgets: (clock_hz: 16_000_000, model_bytes: 12_000, latency_ms: 200), minimise: Energy,",
        format_sequence(5_000_000, 1_000_000, 12)
    );
    let large = format!(
        "axes: (units: [Monophone], mixtures: [1], lanes: [0, 2], fifo_steps: {}, clock_hz: {}),",
        format_sequence(2, 1, 20),
        format_sequence(5_000_000, 50_000, 500)
    );
    let one_model = "units: [Monophone], mixtures: [1]";
    let comparisons = format!(
        r#"axes: ({one_model}), comparisons: [
            (name: "Mixtures", axes: (mixtures: [1, 2])),
            (name: "Speech unit", axes: (lanes: [0, 2, 4])),
        ],"#
    );
    [
        ("grid", 0, grid),
        ("large", 0, large),
        ("comparisons", 0, comparisons),
        ("conditions", 0, format!("axes: ({one_model}, lanes: [0, 2], snr_db: [None, 5]),")),
        (
            "infeasible",
            1,
            format!("axes: ({one_model}, lanes: [0, 2]), budgets: (clock_hz: 3_000_000),"),
        ),
        (
            "errors",
            1,
            format!(
                r#"name: "</script><i>", axes: ({one_model}, chip: ["ibex-small", "<i>.ron"]),"#
            ),
        ),
        ("only-errors", 1, format!(r#"axes: ({one_model}, chip: ["<i>.ron"]),"#)),
    ]
}

#[test]
#[ignore = "needs Chromium, Node.js, pdftotext and `npm install --prefix tests/browser`"]
fn reports_pass_the_browser_tests() {
    let workspace = Desk::new("");
    let undersized_chip = "(core: IbexSmall, clock_hz: 50_000_000, ram: (bytes: 32_768))";
    fs::write(workspace.path("<i>.ron"), undersized_chip).unwrap();
    for (name, status, fields) in list_browser_scenarios() {
        workspace.rewrite(&fields);
        workspace.sweep(&format!("--out {name} --cache cache")).expect(status, "");
    }
    fs::write(workspace.path("study.ron"), STUDY).unwrap();
    workspace.run("study study.ron --out study").expect(0, "");

    let mut node = Command::new("node");
    node.arg("--test").current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser"));
    Finished::of(node.env("UTTERSIM_REPORTS", workspace.path(""))).expect(0, "");
}

#[test]
fn a_study_recomputes_only_what_its_changed_inputs_affect() {
    let workspace = Desk::new("");
    let run_study = |text: &str, options: &str, expected_misses: &str| {
        fs::write(workspace.path("study.ron"), text).unwrap();
        let note = format!("Not in the cache: {expected_misses} experiments.");
        workspace.run(&format!("study study.ron {options}")).expect(0, &note);
    };
    let assert_same_files = |first: &str, second: &str| {
        for name in ["report.html", "report.md", "report.csv", "report.json", "figure-1.svg"] {
            let read_file = |directory| workspace.read(&format!("{directory}/{name}"));
            assert!(read_file(first) == read_file(second), "{name} differs");
        }
    };
    run_study(STUDY, "--out cold", "4 models, 2");
    run_study(STUDY, "--out warm --cache cold/cache", "0 models, 0");
    assert_same_files("cold", "warm");

    let new_decoding = STUDY.replace("lm_weight: 4", "lm_weight: 20");
    run_study(&new_decoding, "--out reused --cache cold/cache", "0 models, 2");
    run_study(&new_decoding, "--out retrained", "4 models, 2");
    assert_same_files("reused", "retrained");
    assert_ne!(workspace.read("cold/report.csv"), workspace.read("reused/report.csv"));

    let options = "--out changed --cache cold/cache";
    run_study(&STUDY.replace("seed: 3", "seed: 4"), options, "0 models, 2");
    run_study(&STUDY.replace("held_out: 4", "held_out: 2"), options, "1 models, 1");
    run_study(&STUDY.replace("seed: 1", "seed: 5"), options, "4 models, 2");
}

#[test]
fn a_study_writes_every_measurement_to_csv_and_escapes_names() {
    let workspace = Desk::new("");
    fs::write(workspace.path("study.ron"), STUDY).unwrap();
    let report = workspace.run("study study.ron --out out --json").json();
    let csv = workspace.read("out/report.csv");
    let rows: Vec<&str> = csv.lines().collect();
    assert_eq!(rows[0], "figure,title,line,setting,step,quantity,value,low,high");
    // One baseline, four systems' errors and one tree distance.
    assert_eq!(rows.len(), 1 + 6);
    let baseline = &report["figures"][0]["lines"][0]["readings"][0];
    let [value, low, high] =
        [&baseline["value"], &baseline["interval"][0], &baseline["interval"][1]];
    assert!(rows[1].ends_with(&format!(",{value},{low},{high}")), "{csv}");
    assert!(rows[6].contains(",'=south,") && rows[6].ends_with(",,"), "{csv}");

    let html = workspace.read("out/report.html");
    assert_eq!(html.matches("<svg").count(), 3);
    assert!(html.contains("The speech is synthetic") && !html.contains("<b>"));
}
