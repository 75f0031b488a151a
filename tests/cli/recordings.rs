//! Audio formats and corpus layouts.

use std::fs::File;

use corpus::audio::write_wav;
use serde_json::json;

use crate::bench::{Bench, document};

const M4A_TONE: &[u8] = include_bytes!("../../crates/corpus/fixtures/alac.m4a");

#[test]
fn inspect_describes_a_recording_or_gives_its_conversion() {
    let bench = Bench::empty();
    bench.write("memo.m4a", M4A_TONE);
    let expected = json!({"kind": "recording", "sample_rate": 8000, "channels": 1, "seconds": 1.0});
    assert_eq!(bench.json("inspect memo.m4a"), expected);
    let mut command = bench.command("inspect -");
    command.stdin(File::open(bench.0.path().join("memo.m4a")).unwrap());
    assert_eq!(document(command), expected);

    bench.write("call.amr", "#!AMR\n");
    assert!(bench.refusal("inspect call.amr").contains("`ffmpeg -i call.amr call.wav`"));
}

#[test]
fn standard_input_gives_the_result_of_the_file() {
    let bench = Bench::new();
    let expected = &bench.json("run small.img 0.wav 0.wav")["utterances"];
    let mut command = bench.command("run small.img - -");
    command.stdin(File::open(bench.0.path().join("0.wav")).unwrap());
    let actual = &document(command)["utterances"];
    for index in 0..2 {
        assert!(expected[index]["word"].is_string());
        assert_eq!(actual[index]["word"], expected[index]["word"]);
    }
}

#[test]
fn inspect_lists_damaged_and_skipped_recordings() {
    let bench = Bench::empty();
    for name in ["yes/a.wav", "_unknown_/b.wav", "_background_noise_/c.wav"] {
        write_wav(bench.0.path().join("words").join(name), &[1; 8000], 16_000).unwrap();
    }
    bench.write("words/yes/d.m4a", M4A_TONE);
    bench.write("words/yes/e.mp3", "");
    let summary = bench.json("inspect words");
    assert_eq!(summary["utterances"], 3);
    assert_eq!(summary["damaged"][0]["id"], "e-yes");
    assert_eq!(summary["skipped"][0]["reason"], "background_noise");
    let warnings =
        String::from_utf8(bench.command("inspect words").output().unwrap().stderr).unwrap();
    assert!(warnings.contains("e.mp3") && warnings.contains("c.wav"), "{warnings}");
}

#[test]
fn training_lists_damaged_clips_and_refuses_long_ones() {
    let bench = Bench::new();
    let corpus = corpus::dataset::Corpus::open(&bench.0.path().join("train")).unwrap();
    let (id, path) = (&corpus.utterances[3].id, corpus.utterances[3].audio.path().unwrap());
    let command = "train recipe.ron train --out new.model";
    std::fs::write(path, "").unwrap();
    let summary = bench.json(command);
    assert_eq!(summary["damaged"][0]["id"], json!(id));
    assert_eq!(summary["utterances"], corpus.utterances.len() - 1);

    write_wav(path, &vec![0; 301_000], 1000).unwrap();
    assert!(bench.refusal(command).contains(&format!("`{id}` is longer than 300 s")));
}

#[test]
fn inspect_shows_the_options_of_an_image() {
    let bench = Bench::empty();
    bench.write("list.txt", "上海\n北京\n");
    bench.json("export mandarin --list list.txt --out plain.img");
    bench.json(
        "export mandarin --list list.txt --out tuned.img --beam 40 --max-active 20 \
         --busy-states 10 --ceiling 5 --listen --adapt --threshold -1.5",
    );
    let (plain, tuned) = (bench.json("inspect plain.img"), bench.json("inspect tuned.img"));
    let text =
        String::from_utf8(bench.command("inspect tuned.img").output().unwrap().stdout).unwrap();
    for (name, expected) in [
        ("beam", json!(40.0)),
        ("max_active", json!(20)),
        ("busy_states", json!(10)),
        ("ceiling", json!(5.0)),
        ("listen", json!(true)),
        ("adapt", json!(true)),
        ("threshold", json!(-1.5)),
    ] {
        assert!(tuned[name] == expected && plain[name] != expected, "{name}: {}", tuned[name]);
        assert!(text.contains(&format!("\n{} ", name.replace('_', " "))), "{name}: {text}");
    }
}
