//! `--executor slurm`, on a real cluster and on a mock of Slurm's commands.

mod cluster;
mod mock;

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use corpus::synth::{self, Crowd};

use crate::desk::{Desk, Finished};

/// Polls `get_value` until it gives one, while `child` runs.
fn wait_for<T>(child: &mut Child, mut get_value: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(600);
    loop {
        if let Some(value) = get_value() {
            return value;
        }
        assert!(child.try_wait().unwrap().is_none(), "the command ended early");
        assert!(Instant::now() < deadline, "timeout");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn send_signal(child: &Child, signal: &str) {
    let script = format!("kill -{signal} {}", child.id());
    Finished::of(Command::new("sh").args(["-c", &script])).expect(0, "");
}

/// Writes `speech/` and `recipe.ron`.
fn write_training_data(desk: &Desk) {
    synth::write_corpus(desk.path("speech"), &Crowd::default().sentences()).unwrap();
    std::fs::write(desk.path("recipe.ron"), "(units: Monophone, mixtures: 1)").unwrap();
}

#[track_caller]
fn assert_same_models(desk: &Desk) {
    let read = |name| std::fs::read(desk.path(name)).unwrap();
    assert!(read("local.model") == read("cluster.model"));
    assert!(!desk.path("cluster.model.training").exists());
}
