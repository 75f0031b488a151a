//! `lm`, `decode`, `score`, `adapt`, `tree`, `reduce` and `study`, on synthetic speech.

use std::path::Path;

use corpus::synth::{self, Accent, Crowd};

use crate::bench::Bench;

#[test]
fn a_system_is_trained_decoded_adapted_compared_and_reduced() {
    let bench = Bench::empty();
    let write = |name, takes: &[_]| synth::write_corpus(bench.0.path().join(name), takes).unwrap();
    let accents = vec![Accent::Standard];
    write("train", &Crowd { speakers: 10, accents, ..Crowd::default() }.sentences());
    let accents = vec![Accent::Southern];
    let own =
        Crowd { seed: 9, speakers: 1, utterances_each: 100, accents, snr_db: 12.0 }.sentences();
    write("own", &own[..80]);
    write("test", &own[80..]);
    bench
        .write("recipe.ron", "(units: Tree(200), mixtures: 2, decoding: (lm_weight: 4, beam: 80))");
    bench.json("train recipe.ron train --out general.model");
    assert!(
        bench.json("lm estimate train own test --order 1 --out loop.arpa.gz")["perplexity"]
            .as_f64()
            > Some(50.0)
    );

    let error = |rest: &str| {
        bench.json(&format!("decode --lm loop.arpa.gz {rest}"))["ser"].as_f64().unwrap()
    };
    let before = error("general.model test --out heard");
    bench.json("adapt general.model own --methods cmllr,mllr,pdts --out own.model");
    let (supervised, unsupervised) = (error("own.model test"), error("general.model test --adapt"));
    assert!(
        supervised < 0.8 * before && unsupervised < before,
        "{before} {supervised} {unsupervised}"
    );
    let ctm = std::fs::read_to_string(bench.0.path().join("heard/hyp.ctm")).unwrap();
    assert!(ctm.starts_with("synth9-000-0080 1 "), "{ctm}");

    // PDTS only splits leaves, so the new tree determines the old one.
    let trees = bench.json("tree general.model own.model --data train");
    assert!(trees["conditional_entropy"][0][1].as_f64().unwrap().abs() < 1e-9);
    assert!(trees["conditional_entropy"][1][0].as_f64() > Some(0.0));

    bench.json("reduce general.model train --kib 24 --out small.model");
    bench.write("names.txt", "北京\n上海");
    let bytes =
        bench.json("export small.model --list names.txt --out small.img")["model_bytes"].as_u64();
    assert!((24_000..=24 * 1024).contains(&bytes.unwrap()));
}

fn study(name: &str) {
    let bench = Bench::empty();
    let file = format!("scenarios/studies/{name}-synthetic.ron");
    let mut command = bench.command("study --out out");
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(file));
    assert_eq!(crate::bench::document(command)["synthetic"], true);
    let read = |name: &str| std::fs::read_to_string(bench.0.path().join("out").join(name)).unwrap();
    assert!(read("figure-1.svg").contains("on synthetic speech"));
    insta::assert_snapshot!(name, read("report.md"));
}

#[test]
fn the_accent_study_matches_its_snapshots() {
    study("accents");
}

#[test]
fn the_baseline_matches_its_snapshots() {
    study("baseline");
}

#[test]
fn the_bridge_matches_its_snapshots() {
    study("bridge");
}

#[test]
fn a_study_that_cannot_run_is_refused_before_any_speech_is_read() {
    let bench = Bench::empty();
    let study = |experiment: &str| {
        let head = r#"version: 1, name: "", recipe: (), general: Folder("absent")"#;
        bench.write("study.ron", format!("({head}, experiments: [{experiment}])"));
        bench.refusal("study study.ron")
    };
    assert!(study("Weights(states: 100, shares: [2])").contains("shares from 0 to 1"));
    assert!(study("Distances(states: [100])").contains("`accent`"));
    assert!(study("Baseline(held_out: 0)").contains("at least 2"));
    let group = r#"(name: "ann", train: Folder("absent"), test: Folder("absent"))"#;
    let twice = format!("Sizes(states: [100])], accent: {group}, speakers: [{group}");
    assert!(study(&twice).contains("the name `ann` is taken"));
}
