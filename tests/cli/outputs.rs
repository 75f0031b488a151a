//! Outputs never replace inputs, are checked before the work, and hold no control characters.

use std::fs;

use corpus::synth::{self, Crowd};

use crate::desk::{Desk, Finished};

const RECIPE: &str = "(units: Monophone, mixtures: 1)";

/// Writes `speech/` and `recipe.ron`, and returns the path of one recording.
fn write_training_data(desk: &Desk) -> String {
    synth::write_corpus(desk.path("speech"), &Crowd::default().sentences()).unwrap();
    fs::write(desk.path("recipe.ron"), RECIPE).unwrap();
    let table = desk.read("speech/wav.scp");
    format!("speech/{}", table.split_whitespace().nth(1).unwrap())
}

#[test]
fn no_command_replaces_a_file_that_it_reads() {
    let desk = Desk::new("");
    let recording = write_training_data(&desk);
    desk.run("init").expect(0, "");
    desk.run("init").expect(0, "");
    desk.run("train recipe.ron speech --out base.model").expect(0, "");
    fs::hard_link(desk.path("base.model"), desk.path("link.model")).unwrap();
    let profile = format!("profile --model mandarin --list names.txt {recording} --chip chip.ron");
    for (arguments, input) in [
        ("train recipe.ron speech --out", &*recording),
        ("train recipe.ron speech --out", "speech/text"),
        ("train recipe.ron speech --out", "./recipe.ron"),
        ("adapt base.model speech --out", "base.model"),
        ("adapt base.model speech --out", "link.model"),
        ("export base.model --list names.txt --out", "names.txt"),
        (&format!("{profile} --flame"), "chip.ron"),
        (&format!("{profile} --trace"), &recording),
    ] {
        let expected = fs::read(desk.path(input)).unwrap();
        desk.run(&format!("{arguments} {input}")).expect(2, "is an input too");
        assert!(fs::read(desk.path(input)).unwrap() == expected, "{arguments} {input}");
    }
}

#[test]
fn an_unwritable_output_is_reported_before_any_input_is_read() {
    let desk = Desk::new("");
    for output in ["small.ron/model", ".", "new/"] {
        desk.run(&format!("train reference missing --out {output}")).expect(2, "cannot write");
    }
    desk.sweep("--out small.ron/reports").expect(2, "cannot write small.ron/reports");
}

#[cfg(unix)]
#[test]
fn training_stops_when_the_disk_refuses_a_write() {
    let desk = Desk::new("");
    write_training_data(&desk);
    // With SIGXFSZ ignored, a write past the size limit fails as on a full disk.
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" train recipe.ron speech --out a.model";
    let mut command = std::process::Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_uttersim")]).current_dir(desk.path(""));
    Finished::of(&mut command).expect(2, "cannot write");
    assert!(!desk.path("a.model").exists() && !desk.path("a.model.training").exists());
}

#[test]
fn control_characters_are_shown_as_escapes() {
    let desk = Desk::new("");
    for arguments in
        ["inspect a\x1b[2J\u{9b}", "a\x1b[2J\u{9b}", "sweep a --threads a\x1b[2J\u{9b}"]
    {
        let finished = desk.run(arguments).expect(2, r"a\u001b[2J\u009b");
        assert!(!finished.stderr.contains(['\x1b', '\u{9b}']));
    }
    let finished = desk.run("init a\u{9b} --json").expect(0, r"a\u009b");
    assert!(finished.json()["files"][0].as_str().unwrap().starts_with("a\u{9b}"));
}

#[test]
fn too_many_threads_are_refused() {
    let desk = Desk::new("");
    desk.sweep("--threads 1025").expect(2, "limit of 1024");
    Finished::of(desk.command("sweep small.ron").env("RAYON_NUM_THREADS", "1025"))
        .expect(2, "RAYON_NUM_THREADS: 1025 threads");
}
