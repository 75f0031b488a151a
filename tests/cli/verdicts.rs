//! A sweep's verdict holds for the design that it names.

use std::fs;
use std::process::Command;

use corpus::synth::{Crowd, list_text, names, write_corpus};
use serde_json::{Value, json};

use crate::desk::Desk;

/// A directory with 40 synthetic calls in `calls`, and their 20 names in `list.txt`.
fn create_calls() -> Desk {
    let directory = Desk::new("");
    let spec = Crowd { seed: 2, speakers: 4, utterances_each: 10, ..Crowd::default() };
    write_corpus(directory.path("calls"), &spec.words(&names(20, 0))).unwrap();
    fs::write(directory.path("list.txt"), list_text(&names(20, 0))).unwrap();
    directory
}

/// Sweeps the built-in model over `calls`, into `out`.
fn run_sweep(directory: &Desk, axes: &str, fields: &str, options: &str) -> (i32, Value) {
    let sample =
        if fields.contains("simulate") { "" } else { "simulate: (typical: 1, heaviest: 1)," };
    let scenario = format!(
        r#"(test: [(speech: Folder("calls"), list: File("list.txt"))], {sample}
            axes: (model: ["mandarin"], {axes}), {fields})"#
    );
    fs::write(directory.path("small.ron"), scenario).unwrap();
    let output = directory.sweep(&format!("--out out --json {options}"));
    (output.status, output.json())
}

fn get_recommended(report: &Value) -> &Value {
    &report["points"][report["recommendation"]["point"].as_u64().unwrap() as usize - 1]
}

fn get_min_clock(point: &Value) -> u64 {
    point["min_clock_hz"].as_u64().unwrap()
}

#[test]
fn a_point_that_passes_on_its_sample_only_is_not_recommended() {
    let directory = create_calls();
    let axes = "core: [IbexSmall, IbexFast], fifo_steps: [8]";
    let unverified = "simulate: (typical: 1, heaviest: 1, verify: false),";
    let (_, sampled) = run_sweep(&directory, axes, unverified, "");
    let (_, complete) = run_sweep(&directory, axes, "simulate: (typical: 1000),", "");
    assert_eq!([&sampled, &complete].map(|it| &it["points"][0]["verified"]), [false, true]);
    let clock = get_min_clock(&sampled["points"][0]);
    assert!(clock < get_min_clock(&complete["points"][0]), "the sample must underestimate");

    let budgets = format!("budgets: (clock_hz: {clock}),");
    let (_, report) = run_sweep(&directory, axes, &format!("{budgets} {unverified}"), "");
    assert_eq!(report["recommendation"]["point"], 1);
    assert!(directory.read("out/report.md").contains("Not verified: 2 of 40"));
    let (status, report) = run_sweep(&directory, axes, &budgets, "");
    assert_eq!((status, &report["recommendation"]["point"]), (0, &json!(2)));
    for index in 0..2 {
        let point = &report["points"][index];
        assert_eq!([&point["verified"], &point["passed"]], [true, index == 1]);
        assert_eq!(point["min_clock_hz"], complete["points"][index]["min_clock_hz"]);
    }
    assert!(directory.read("out/report.md").contains("Margins: clock +"));
}

#[test]
fn an_exported_design_drops_no_sample_at_its_clock_and_does_one_hertz_below() {
    let directory = create_calls();
    // The flash's access time adds a wait state at 20 MHz, and another at 40.
    for (axes, out) in [("fifo_steps: [2]", "ram"), ("model_in: [Flash], fifo_steps: [3]", "flash")]
    {
        let (_, report) = run_sweep(&directory, axes, "budgets: (clock_hz: 90_000_000)", "");
        fs::remove_dir_all(directory.path("out/cache")).unwrap();
        let design =
            directory.run(&format!("export-design out --point 1 --out {out} --json")).json();
        let [image, chip] = [&design["images"][0], &design["chip"]].map(|it| it.as_str().unwrap());
        let point = get_recommended(&report);
        let run_at = |clock: u64| {
            directory.run(&format!("run {image} calls --chip {chip} --clock {clock} --json")).json()
        };
        let result = run_at(get_min_clock(point));
        assert_eq!(result["overruns"], 0);
        for key in ["ram_bytes", "working_ram_bytes"] {
            assert_eq!(result[key], point[key], "{key}");
        }
        assert_ne!(run_at(get_min_clock(point) - 1)["overruns"], 0);
        let evaluated = directory.run(&format!("eval {image} calls --json")).json();
        assert_eq!(evaluated["accuracy"], point["accuracy"]);
    }
    directory.run("export ram/design.model --list list.txt --out again.img").expect(0, "");
    let [again, image] =
        ["again.img", "ram/1-calls.img"].map(|it| fs::read(directory.path(it)).unwrap());
    assert!(again == image);

    directory.run("export-design out --point 2 --out x").expect(2, "the report has points 1 to 1");
    directory.run("export-design calls --point 1 --out x").expect(2, "no designs/index.json");
    fs::write(directory.path("chip.ron"), "mine").unwrap();
    directory.run("export-design out --point 1 --out .").expect(2, "would be lost");
    assert_eq!(directory.read("chip.ron"), "mine");
}

#[test]
fn a_deep_fifo_does_not_pass_below_the_mean_load() {
    let directory = create_calls();
    let (_, report) = run_sweep(&directory, "fifo_steps: [1024]", "", "");
    let point = &report["points"][0];
    let frame_rate = 1000.0 / 16.0;
    let mean_load = point["cycles_per_frame"]["mean"].as_f64().unwrap() * frame_rate;
    assert!(get_min_clock(point) as f64 >= mean_load, "{point}");
    let budgets = format!("budgets: (clock_hz: {})", (0.98 * mean_load) as u64);
    let (status, report) = run_sweep(&directory, "fifo_steps: [1024]", &budgets, "");
    let point = &report["points"][0];
    assert_eq!((status, &point["drops_samples"]), (1, &json!(false)));
    assert_eq!(point["broke"][0]["budget"], "clock_hz");
}

#[test]
fn a_design_passes_only_under_all_its_conditions() {
    let directory = create_calls();
    let axes = "snr_db: [None, -10], list_size: [20, 10], core: [IbexFast, IbexSmall]";
    let (status, report) = run_sweep(&directory, axes, "budgets: (clock_hz: 90_000_000)", "");
    let (points, recommended) = (report["points"].as_array().unwrap(), get_recommended(&report));
    assert_eq!((status, &recommended["settings"]["core"]), (0, &json!("IbexSmall")));
    assert_eq!(recommended["settings"]["list_size"], 20);
    let design: Vec<_> = points.iter().filter(|it| it["design"] == recommended["design"]).collect();
    assert!(design.len() == 4 && design.iter().all(|point| point["verified"] == true));

    let clean_accuracy = points[0]["accuracy"].as_f64().unwrap();
    let budgets = format!("budgets: (clock_hz: 90_000_000, accuracy: {clean_accuracy}),");
    for search in ["", "search: (evaluations: 1)"] {
        let (status, report) = run_sweep(&directory, axes, &format!("{budgets} {search}"), "");
        assert_eq!((status, &report["recommendation"]["meets_budgets"]), (1, &json!(false)));
        assert_eq!(get_recommended(&report)["settings"]["snr_db"], -10);
        let clean = &report["points"][0];
        assert_eq!([&clean["passed"], &clean["broke"]], [&json!(false), &json!([])]);
    }
}

#[test]
fn upgrades_are_verified_and_name_the_budgets_that_they_break() {
    let directory = Desk::new(
        "axes: (units: [Monophone], mixtures: [1], dims: [5, 27]), budgets: (model_bytes: 10_000),",
    );
    let output = directory.sweep("--out out").expect(0, "It breaks model size");
    let report: Value = serde_json::from_str(&directory.read("out/report.json")).unwrap();
    assert_eq!(report["recommendation"]["upgrades"], json!([2]), "{}", output.stdout);
    assert_eq!(report["points"][1]["verified"], true);
}

#[test]
fn the_ram_budget_counts_code_and_model() {
    let directory = create_calls();
    let (status, report) =
        run_sweep(&directory, "", "budgets: (clock_hz: 90_000_000, ram_bytes: 32_768)", "");
    assert_eq!((status, &report["points"][0]["broke"][0]["budget"]), (1, &json!("ram_bytes")));
    let ram_bytes = &report["points"][0]["ram_bytes"];
    let axes = format!(r#"fields: {{"chip.ram.bytes": [{ram_bytes}]}}"#);
    let budgets = format!(
        "budgets: (clock_hz: 90_000_000, ram_bytes: {ram_bytes}, working_ram_bytes: 32_768)"
    );
    assert_eq!(run_sweep(&directory, &axes, &budgets, "").0, 0);
}

#[test]
fn compare_matches_points_across_a_fixed_axis_and_reports_idle_power_and_other_data() {
    let directory = create_calls();
    let save =
        |name: &str, report: &Value| fs::write(directory.path(name), report.to_string()).unwrap();
    let (_, mut old) = run_sweep(&directory, "core: [IbexSmall, IbexFast]", "", "");
    save("old.json", &old);
    // The objective changes which point is verified, and that alone is no difference.
    let axes = "core: [IbexSmall, IbexFast], ram_wait_states: [0]";
    let (_, new) = run_sweep(&directory, axes, "minimise: Clock", "");
    assert_ne!(old["points"][1]["verified"], new["points"][1]["verified"]);
    let output = directory.run("compare old.json out/report.json").expect(0, "Nothing moved");
    assert!(!output.stdout.contains("differ"));

    old["points"][0]["energy"]["idle_mw"]["total"] = json!(1e3);
    old["data"][0]["hash"] = json!("0");
    save("edited.json", &old);
    directory
        .run("compare old.json edited.json")
        .expect(1, "energy.idle_mw.total")
        .expect(1, "The test data differ: calls");
}

#[test]
fn compare_reads_the_ram_of_a_format_1_report_as_working_ram() {
    let directory = Desk::new("");
    let formats = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");
    for name in ["v1-scenario.ron", "v1-report.json", "v1.model", "v1-chip.ron"] {
        fs::copy(format!("{formats}/{name}"), directory.path(name)).unwrap();
    }
    fs::write(directory.path("contacts.txt"), "上海\n北京\n重庆\n").unwrap();
    directory.run("sweep v1-scenario.ron --out out").expect(0, "");
    let result = directory.run("compare v1-report.json out/report.json --json").json();
    assert_eq!(result["test_data_differences"], json!([]));
    let changes = result["changes"].as_array().unwrap();
    let figures: Vec<_> = changes.iter().map(|it| it["figure"].as_str().unwrap()).collect();
    let is_format_change =
        |it: &&str| it.ends_with("ram_bytes") || it.ends_with("at_cap") || *it == "point";
    assert!(!figures.iter().any(is_format_change), "{result}");
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn firmware_that_answers_nothing_has_no_accuracy() {
    let directory = create_calls();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/silent_firmware.c");
    let mut compiler = Command::new("riscv64-unknown-elf-gcc");
    compiler.args([
        "-march=rv32imc",
        "-mabi=ilp32",
        "-O2",
        "-nostdlib",
        "-Wl,-Ttext=0x80000000,-n,--no-relax",
    ]);
    assert!(
        compiler
            .arg(source)
            .arg("-o")
            .arg(directory.path("silent.elf"))
            .status()
            .unwrap()
            .success()
    );
    let (status, report) =
        run_sweep(&directory, "", "budgets: (accuracy: 0.5)", "--firmware silent.elf");
    let point = &report["points"][0];
    assert_eq!((status, point["accuracy"].as_f64()), (1, Some(0.0)), "{point}");
    assert_eq!(point["cycles_per_frame"]["at_cap"], Value::Null);
}
