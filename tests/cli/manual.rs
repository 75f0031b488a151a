//! The commands that the README and the walkthrough show, and the files that users keep.

use std::path::Path;

use corpus::synth::{self, Crowd, Name};

use crate::bench::{Bench, document};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A folder with `contacts.txt`, and `call.wav`, in which a synthetic voice says the first contact.
fn with_a_call() -> Bench {
    let bench = Bench::empty();
    bench.write("contacts.txt", "上海\n北京\n重庆\n");
    let name = Name { label: "上海".into(), pinyin: "shang4 hai3".into() };
    let samples = Crowd::default().words(&[name])[0].samples();
    corpus::audio::write_wav(bench.0.path().join("call.wav"), &samples, synth::RATE).unwrap();
    bench
}

#[test]
fn the_commands_of_the_manual_run() {
    let bench = with_a_call();
    for page in ["README.md", "docs/walkthrough.md"] {
        let text = std::fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
        let commands = text.lines().filter_map(|line| line.strip_prefix("    uttersim "));
        // Those with --data need corpora.
        let commands: Vec<&str> = commands.filter(|line| !line.contains("--data")).collect();
        assert!(!commands.is_empty(), "{page}");
        for arguments in commands {
            let output = bench.command(arguments).output().unwrap();
            assert!(
                output.status.success(),
                "{arguments}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
}

#[test]
fn the_built_in_models_need_only_a_list() {
    let bench = with_a_call();
    let heard = bench.json("run --model mandarin --list contacts.txt call.wav --clock 24MHz");
    assert!(heard["utterances"][0]["word"] == "上海" && heard["overruns"] == 0, "{heard}");
    bench.write("english.txt", "Mary Smith\nBen Carter\nPen Carter\n");
    let exported = bench.json("export english --list english.txt --out english.img");
    assert_eq!(exported["sound_alikes"], serde_json::json!([["Ben Carter", "Pen Carter"]]));
}

/// The samples are never regenerated: a later format gets samples of its own.
#[test]
fn files_of_every_format_still_open() {
    let bench = with_a_call();
    for entry in std::fs::read_dir(Path::new(ROOT).join("tests/formats")).unwrap() {
        let entry = entry.unwrap();
        std::fs::copy(entry.path(), bench.0.path().join(entry.file_name())).unwrap();
    }
    for source in ["v1.img", "--model v1.model --list contacts.txt"] {
        let heard = bench.json(&format!("run {source} call.wav --chip v1-chip.ron"));
        assert_eq!(heard["utterances"][0]["word"], "上海");
    }
    let swept = document(bench.command("sweep v1-scenario.ron --out out"));
    assert!(swept["points"][0]["accuracy"].as_f64() > Some(0.5), "{swept}");
    let studied = bench.json("study v1-study.ron --out out");
    assert_eq!(studied["figures"].as_array().unwrap().len(), 1);
}
