//! A folder with speech and a small image, for the commands that run the firmware.

use std::process::{Command, Output};

use corpus::synth::{self, Crowd};
use serde_json::Value;
use tempfile::TempDir;

/// A folder to run commands in.
pub struct Bench(pub TempDir);

impl Bench {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With synthetic speech in `train`, `names.txt`, the recordings `0.wav` and `1.wav`, and a
    /// small image, `small.img`.
    pub fn new() -> Self {
        let bench = Self::empty();
        let crowd = Crowd { seed: 1, speakers: 4, utterances_each: 10, ..Crowd::default() };
        synth::write_corpus(bench.0.path().join("train"), &crowd.sentences()).unwrap();
        let names = synth::names(8, 1);
        bench.write("names.txt", synth::list_text(&names));
        for (index, take) in crowd.words(&names).iter().take(2).enumerate() {
            let path = bench.0.path().join(format!("{index}.wav"));
            corpus::audio::write_wav(path, &take.samples(), synth::RATE).unwrap();
        }
        bench.make_image("small.img", "(units: Monophone, mixtures: 1)");
        bench
    }

    pub fn make_image(&self, image: &str, recipe: &str) {
        self.write("recipe.ron", recipe);
        self.json("train recipe.ron train --out trained.model");
        self.json(&format!("export trained.model --list names.txt --out {image}"));
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_uttersim"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// The document of a command that does its job, whether or not its check passes.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        document(self.command(arguments))
    }

    /// The message of a command that is refused.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        refusal(self.command(arguments))
    }
}

#[track_caller]
pub fn document(mut command: Command) -> Value {
    let Output { status, stdout, stderr } = command.arg("--json").output().unwrap();
    assert!(
        matches!(status.code(), Some(0 | 1)),
        "{command:?}: {}",
        String::from_utf8_lossy(&stderr)
    );
    serde_json::from_slice(&stdout).unwrap()
}

#[track_caller]
pub fn refusal(mut command: Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    assert_eq!(status.code(), Some(2), "{command:?}");
    String::from_utf8(stderr).unwrap()
}
