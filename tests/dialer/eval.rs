use assert_cmd::cargo::cargo_bin_cmd;
use corpus::synth::{self, Crowd};
use serde_json::Value;
use tempfile::TempDir;
use trainer::export::ExportOptions;

use crate::{LISTED, MODEL, NAMES, image_of};

#[test]
fn eval_counts_right_answers_false_accepts_and_noise() {
    let folder = TempDir::new().unwrap();
    let crowd = Crowd { seed: 9, speakers: 2, utterances_each: 20, ..Crowd::default() };
    synth::write_corpus(folder.path().join("calls"), &crowd.words(&NAMES)).unwrap();
    let image = image_of(&MODEL, &ExportOptions::default());
    std::fs::write(folder.path().join("names.img"), image).unwrap();
    let eval = |more: &str| -> Value {
        let mut command = cargo_bin_cmd!("uttersim");
        command.current_dir(&folder).args(["eval", "names.img", "calls", "--json"]);
        let done = command.args(more.split_whitespace()).assert().success();
        serde_json::from_slice(&done.get_output().stdout).unwrap()
    };

    let report = eval("--errors --noise 1");
    let right = report["right"].as_u64().unwrap();
    assert!(right >= 27, "{report}");
    assert_eq!(report["utterances"], 40);
    assert_eq!(report["unlisted"], 40 - LISTED);
    assert_eq!(report["accuracy"], right as f64 / LISTED as f64);
    let false_accepts = report["rejection"]["unlisted"]["accepted"].as_u64().unwrap();
    let error_count = report["errors"].as_array().unwrap().len() as u64;
    assert_eq!(error_count, LISTED as u64 - right + false_accepts);
    assert_eq!(report["noise"]["minutes"], 1);

    let strict = eval("--threshold 500 --adapt --shuffle 1");
    assert_eq!(strict["rejection"]["right"]["accepted"], 0);
    assert!(strict["right"].as_u64() >= Some(27), "{strict}");
}

#[test]
fn off_list_utterances_change_no_on_list_result_in_eval_or_run() {
    let directory = TempDir::new().unwrap();
    let crowd = Crowd { seed: 9, speakers: 2, utterances_each: 8, ..Crowd::default() };
    // On-list and off-list names alternate.
    let names: Vec<_> =
        (0..16).map(|index| NAMES[index / 2 + index % 2 * LISTED].clone()).collect();
    let takes = crowd.words(&names);
    let on_list: Vec<_> = crowd.words(&names).into_iter().step_by(2).collect();
    synth::write_corpus(directory.path().join("mixed"), &takes).unwrap();
    synth::write_corpus(directory.path().join("listed"), &on_list).unwrap();
    let image = image_of(&MODEL, &ExportOptions { adapt: true, ..ExportOptions::default() });
    std::fs::write(directory.path().join("names.img"), image).unwrap();
    let run_json = |arguments: &str| -> Value {
        let mut command = cargo_bin_cmd!("uttersim");
        command.current_dir(&directory).args(arguments.split_whitespace()).arg("--json");
        serde_json::from_slice(&command.assert().success().get_output().stdout).unwrap()
    };

    let [mixed, listed] =
        ["mixed", "listed"].map(|data| run_json(&format!("eval names.img {data}")));
    assert_eq!((&mixed["unlisted"], &mixed["accuracy"]), (&8.into(), &listed["accuracy"]));
    for index in 0..7 {
        assert_eq!(mixed["trade_off"][index]["right"], listed["trade_off"][index]["right"]);
    }

    let run = run_json("run names.img mixed");
    assert!(run == run_json("run names.img listed"));
    let utterances = run["utterances"].as_array().unwrap();
    let right = utterances.iter().filter(|utterance| utterance["word"] == utterance["transcript"]);
    assert_eq!(mixed["right"], right.count());
    // The second speaker starts from a reset, and so scores as when played alone.
    let alone = run_json(&format!("run names.img mixed --speakers {}", takes[15].speaker));
    for index in 0..4 {
        assert_eq!(alone["utterances"][index]["score"], utterances[4 + index]["score"]);
    }
    let all = run_json("run names.img mixed --all-utterances");
    assert_eq!(all["utterances"].as_array().unwrap().len(), 16);
}
