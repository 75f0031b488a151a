//! `sweep`, `compare`, `cache`, `inspect` and `estimate` on synthetic speech.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::desk::{Desk, Finished, GRID};

fn points(report: &Value) -> &[Value] {
    report["points"].as_array().unwrap()
}

#[test]
fn reports_match_their_snapshots() {
    let desk = Desk::new(GRID);
    let finished = desk.sweep("--out out").expect(0, "2 models, 2 accuracy runs, 4 chip runs");
    // The hash changes with any edit of the firmware's sources, even of a comment.
    let mut report: Value = serde_json::from_str(&desk.read("out/report.json")).unwrap();
    let firmware = report["firmware"].take();
    insta::assert_snapshot!("terminal", finished.stdout);
    insta::assert_snapshot!(
        "markdown",
        desk.read("out/report.md").replace(firmware.as_str().unwrap(), "HASH")
    );
    insta::assert_snapshot!("csv", desk.read("out/report.csv"));
    report["points"].as_array_mut().unwrap().truncate(1);
    insta::assert_snapshot!("json", serde_json::to_string_pretty(&report).unwrap());
}

#[test]
fn the_quick_start_recommends_the_smallest_point_that_passes() {
    let desk = Desk::new("");
    let scenario = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/quickstart.ron");
    let report =
        Finished::of(desk.command("--json sweep").arg(scenario)).expect(0, "uttersim-out").json();
    let (all, chosen) =
        (points(&report), report["recommendation"]["point"].as_u64().unwrap() as usize);
    assert!(all.len() >= 12 && report["synthetic"] == true);
    assert!(all[chosen - 1]["passed"] == true && all.iter().any(|point| point["passed"] == false));
    let area = |point: &Value| point["area_mm2"]["total"].as_f64().unwrap();
    let eligible = all.iter().filter(|point| {
        point["passed"] == true
            && point["development_accuracy"].as_f64() >= report["budgets"]["accuracy"].as_f64()
    });
    assert_eq!(eligible.map(area).reduce(f64::min), Some(area(&all[chosen - 1])));
}

#[test]
fn threads_reruns_and_kills_change_no_byte() {
    let desk = Desk::new(GRID);
    desk.sweep("--out one --threads 1").expect(0, "2 models");
    desk.sweep("--out again --cache one/cache").expect(0, "0 models, 0 accuracy runs, 0 chip runs");
    desk.assert_same_reports("one", "again");

    let start = |out: &str| {
        let mut command =
            desk.command(&format!("sweep small.ron --threads 3 --cache shared --out {out}"));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    for stage in ["model", "accuracy", "cycles"] {
        let mut sweep = start("killed");
        while !desk.path("shared").join(stage).exists() && sweep.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        sweep.kill().unwrap();
        assert!(
            !sweep.wait().unwrap().success(),
            "the sweep ended before its {stage} stage was killed"
        );
    }
    for mut sweep in [start("killed"), start("beside")] {
        assert!(sweep.wait().unwrap().success());
    }
    desk.assert_same_reports("one", "killed");
    desk.assert_same_reports("one", "beside");
}

#[test]
fn a_change_recomputes_only_what_depends_on_it() {
    let desk = Desk::new(GRID);
    desk.sweep("--out old --cache cache").expect(0, "2 models");
    for (from, to, recomputed) in [
        ("[1, 2]", "[1, 3]", "1 models, 1 accuracy runs, 2 chip runs"),
        ("speech-asic", "ibex-fast", "0 models, 0 accuracy runs, 2 chip runs"),
        ("30_000", "50_000", "0 models, 0 accuracy runs, 0 chip runs"),
        ("units", "beam: [80], units", "0 models, 2 accuracy runs, 4 chip runs"),
    ] {
        desk.rewrite(&GRID.replace(from, to));
        desk.sweep("--out new --cache cache").expect(0, recomputed);
    }
    assert_eq!(desk.run("cache cache --json").json()["stages"][1]["results"], 3);
    desk.run("cache cache --clear").expect(0, "Removed");
    assert_eq!(desk.run("cache cache --json").json()["bytes"], 0);
}

#[test]
fn a_set_that_moves_to_development_leaves_no_trace_in_a_shared_cache() {
    let desk = Desk::new("");
    let set = |seed| {
        format!(
            "(speech: Synthetic(seed: {seed}, speakers: 2, utterances_each: 3), list: Names(6))"
        )
    };
    let write = |sets: String| {
        let axes = r#"axes: (model: ["mandarin"], beam: [10, 150]), budgets: (latency_ms: 0.001)"#;
        fs::write(desk.path("small.ron"), format!("({sets}, {axes})")).unwrap();
    };
    write(format!("test: [{}, {}]", set(1), set(2)));
    desk.sweep("--out both --cache shared").expect(1, "0 models, 4 accuracy runs");
    write(format!("test: [{}], development: [{}]", set(1), set(2)));
    desk.sweep("--out moved --cache shared").expect(1, "0 accuracy runs");
    desk.sweep("--out fresh").expect(1, "4 accuracy runs");
    desk.assert_same_reports("moved", "fresh");
    // No clock is enough for that latency, so the beam has no effect on the clock to show.
    assert!(!desk.read("fresh/report.md").contains("NaN"));
}

#[test]
fn compare_fails_only_past_its_tolerance() {
    let desk = Desk::new("axes: (units: [Monophone], mixtures: [1], ram_wait_states: [0]),");
    let mut report = desk.sweep("--out old --json").json();
    assert_eq!(report["points"][0]["verified"], true);
    let mean = &mut report["points"][0]["cycles_per_frame"]["mean"];
    *mean = (mean.as_u64().unwrap() * 105 / 100).into();
    fs::write(desk.path("slower.json"), report.to_string()).unwrap();
    desk.run("compare old/report.json old/report.json").expect(0, "Nothing moved");
    desk.run("compare old/report.json slower.json").expect(1, "+5.00%");
    desk.run("compare old/report.json slower.json --tolerance 6").expect(0, "1 moved, 0 past");
    desk.run("compare slower.json old/report.json").expect(0, "cycles_per_frame.mean");
    desk.run("compare small.ron slower.json").expect(2, "small.ron:1: not a sweep's report.json");
}

#[test]
fn the_lowest_clock_passes_and_a_hertz_less_does_not() {
    let axes = |clocks: &str| {
        format!(
            "axes: (units: [Monophone], mixtures: [1], fifo_steps: [1, 6], clock_hz: [{clocks}]),"
        )
    };
    let desk = Desk::new(&axes("50_000_000"));
    let report = desk.sweep("--out out --json").json();
    let [shallow, deep] =
        [0, 1].map(|point| report["points"][point]["min_clock_hz"].as_u64().unwrap());
    assert!(deep < shallow);
    desk.rewrite(&axes(&format!("{}, {deep}, {}, {shallow}", deep - 1, shallow - 1)));
    let report = desk.sweep("--out out --json").json();
    let passed: Vec<bool> = points(&report).iter().map(|point| point["passed"] == true).collect();
    assert_eq!(passed, [false, false, false, true, false, true, true, true]);
    assert_eq!(report["points"][0]["broke"][0]["budget"], "clock_hz");
}

#[test]
fn a_point_that_fails_leaves_the_others_and_names_stay_text() {
    let name = "=<img src=x>|*";
    let desk = Desk::new(&format!(
        r#"name: "</script>{name}", axes: (units: [Monophone], mixtures: [1], chip: ["ibex-small", "{name}"]),"#
    ));
    fs::write(desk.path(name), "(core: IbexSmall, clock_hz: 50_000_000, ram: (bytes: 32_768))")
        .unwrap();
    let report = desk.sweep("--out out --json").expect(1, "").json();
    assert_eq!(report["points"][0]["passed"], true);
    assert!(report["points"][1]["error"].as_str().unwrap().contains("has 32768"));
    assert!(desk.read("out/report.csv").contains(&format!(",'{name},")));
    assert!(desk.read("out/report.md").contains(r"| =\<img src=x\>\|\* |"));
    let page = desk.read("out/report.html");
    assert!(!page.contains("<img") && page.matches("</script>").count() == 2);
}

#[test]
fn a_chip_that_listens_draws_more_when_idle_than_one_that_waits_and_less_than_on_speech() {
    let desk = Desk::new("axes: (units: [Monophone], mixtures: [1], listen: [false, true]),");
    let report = desk.sweep("--json").json();
    let mw = |point: usize, state: &str| {
        report["points"][point]["energy"][state]["total"].as_f64().unwrap()
    };
    assert!(mw(0, "idle_mw") < mw(1, "idle_mw") && mw(1, "idle_mw") < mw(1, "listening_mw"));
}

#[test]
fn with_no_point_in_budget_the_nearest_is_named() {
    let desk =
        Desk::new("axes: (units: [Monophone], mixtures: [2, 1]), budgets: (model_bytes: 1000),");
    desk.sweep("--out out").expect(1, "The nearest is #2 (mixtures 1), which breaks model size");
}

#[test]
fn a_search_finds_the_grids_choice_in_a_fifth_of_the_evaluations() {
    let grid = "axes: (units: [Monophone], dims: [15, 27], mixtures: [1, 2, 6], core: [IbexSmall, IbexFast], lanes: [0, 2], fifo_steps: [1, 2, 4, 8, 16]),
        budgets: (clock_hz: 9_000_000, model_bytes: 60_000),";
    let desk = Desk::new(grid);
    let chosen = |report: &Value| {
        report["points"][report["recommendation"]["point"].as_u64().unwrap() as usize - 1]["settings"].clone()
    };
    let listed = desk.sweep("--out out --json").expect(0, "").json();
    desk.rewrite(&format!("{grid} search: (evaluations: 24),"));
    let searched = desk.sweep("--out out --json").json();
    assert_eq!((points(&listed).len(), points(&searched).len()), (120, 24));
    assert!(points(&searched).iter().all(|point| point["settings"]["mixtures"] != 6));
    assert_eq!(chosen(&searched), chosen(&listed));
}

#[test]
fn a_trained_model_and_real_folders_need_no_training() {
    use corpus::synth::{Crowd, list_text, names, write_corpus};
    let desk = Desk::new("");
    let crowd = |seed| Crowd { seed, speakers: 4, utterances_each: 12, ..Crowd::default() };
    write_corpus(desk.path("data/train"), &crowd(1).sentences()).unwrap();
    write_corpus(desk.path("data/calls"), &crowd(2).words(&names(12, 0))).unwrap();
    fs::write(desk.path("data/list.txt"), list_text(&names(11, 0))).unwrap();
    desk.run("train reference data/train --out my.model").expect(0, "");
    let scenario = r#"(test: [(speech: Folder("calls"), list: File("list.txt"))], simulate: (typical: 1, heaviest: 1),
        axes: (model: ["my.model"]), comparisons: [(name: "Noise", axes: (snr_db: [None, -5], floats: [true]))])"#;
    fs::write(desk.path("small.ron"), scenario).unwrap();
    desk.sweep("").expect(2, "no corpus at calls; --data names");
    let report = desk.sweep("--data data --json").expect(0, "0 models, 2 accuracy runs").json();
    assert_eq!(
        (&report["data"][0]["utterances"], &report["data"][0]["off_list"]),
        (&44.into(), &4.into())
    );
    assert!(report["points"][1]["versus"]["difference"]["high"].as_f64().unwrap() < 0.0);
    assert!(report["points"][0]["float_accuracy"].as_f64() > Some(0.3));

    let [first, second] =
        ["0000", "0001"].map(|take| desk.path(&format!("data/calls/wav/synth2-000-{take}.wav")));
    fs::copy(second, first).unwrap();
    desk.sweep("--data data").expect(0, "2 accuracy runs");

    desk.run("export my.model --list data/list.txt --out my.img").expect(0, "");
    let inspect = |path: &str| desk.run(&format!("inspect {path} --json")).json();
    assert_eq!(inspect("my.model")["states"], 358);
    assert_eq!(inspect("my.img")["entries"], 11);
    assert_eq!(inspect("data/calls")["speakers"], 4);
    desk.run("inspect small.ron").expect(2, "not a model, an image or a readable recording");
}

#[test]
fn mistakes_are_named_before_any_work() {
    let desk = Desk::new("");
    let huge = format!("axes: (beam: {0:?}, max_active: {0:?}),", (1..200).collect::<Vec<_>>());
    for (fields, message) in [
        ("axes: (mixturs: [1]),", "small.ron:5: unknown field `mixturs`; did you mean `mixtures`?"),
        ("axes: (mixtures: [1, 0]),", "mixtures must be from 1 to 32, not 0"),
        ("axes: (mixtures: [1, 0]), search: (evaluations: 1),", "mixtures must be from 1"),
        (r#"axes: (recipe: ["lvcsr"]),"#, "network is too large for a chip"),
        ("axes: (mixtures: []),", "`mixtures` has no values"),
        ("axes: (dims: [27, 27]),", "`dims` has 27 twice"),
        ("axes: (dims: [27], deltas: [3]),", "set the same thing"),
        (r#"axes: (chip: ["ibex-small", "ibex"]),"#, "no chip file or preset ibex"),
        ("axes: (cache_bytes: [1024]),", "`cache_bytes` sets a part that no design has"),
        ("axes: (list_size: [10, 50]),", "list_size is 50, but"),
        ("axes: (mixtures: [1, 8], covariance: [Full]),", "takes at least 2,319,840 bytes"),
        ("axes: (frame_ms: [(32, 16), (10, 20)]),", "step"),
        ("axes: (lanes: [3]),", "lanes"),
        (r#"axes: (recipe: ["dialer"], deltas: [3]),"#, "`deltas` sets a part that no design has"),
        (r#"axes: (fields: {"recipe.export.bem": [1]}),"#, "did you mean `beam`?"),
        (r#"axes: (fields: {"export.beam": [1]}),"#, "starts with `recipe.` or `chip.`"),
        (r#"axes: (fields: {"recipe.mmi.boost": [1]}),"#, "sets a part that no design has"),
        (r#"axes: (beam: [1, 2], fields: {"recipe.export.beam": [3]}),"#, "`beam` changes nothing"),
        (
            r#"development: [(speech: Synthetic(seed: 3, speakers: 1, utterances_each: 1), list: Words(["北京", "☀"]))],"#,
            ":2: synthetic speakers say only Mandarin",
        ),
        ("budgets: (accuracy: 90),", "0.9 for 90%"),
        ("version: 2,", "reads up to 1"),
        (&huge, "39,601 points"),
    ] {
        desk.rewrite(fields);
        desk.sweep("--out out").expect(2, message);
        assert!(!desk.path("out").exists());
    }
}

#[test]
fn every_shipped_scenario_parses() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension() == Some("ron".as_ref())).collect();
    assert!(paths.len() >= 4);
    for path in paths {
        files::read_ron::<scenarios::scenario::Scenario>(path).unwrap();
    }
}

#[test]
fn estimate_gives_the_studys_figures_and_cycles_that_grow_with_the_model() {
    let desk = Desk::new("");
    let estimate = |options: &str| {
        desk.run(&format!("estimate --json --states 358 --dims 31 {options}")).expect(0, "").json()
    };
    let [one, three, full] =
        ["--mixtures 1", "--mixtures 3", "--mixtures 1 --covariance full"].map(estimate);
    assert_eq!(three["analytic"], serde_json::json!({ "bytes": 135_324, "instructions": 110_622 }));
    assert_eq!(full["analytic"], serde_json::json!({ "bytes": 378_048, "instructions": 699_174 }));
    let cycles = [one, three, full].map(|summary| summary["cycles_per_frame"].as_u64().unwrap());
    assert!(cycles.is_sorted() && cycles[0] > 33_294, "{cycles:?}");
    desk.run("estimate --states 9000 --mixtures 64 --dims 39").expect(1, "91,008,000");
}
