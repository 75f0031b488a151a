//! Failures and limits that a one-node cluster without accounting cannot produce.

use std::fs;
use std::process::{Command, Stdio};

use super::{assert_same_models, send_signal, wait_for, write_training_data};
use crate::desk::{Desk, Finished};

/// Three front ends, so three tasks in each stage.
const THREE_TASKS: &str =
    "axes: (units: [Monophone], mixtures: [1], frame_ms: [(32, 16), (32, 20), (32, 24)]),";
const ONE_TASK: &str = "axes: (units: [Monophone], mixtures: [1]),";
const SWEEP: &str = "sweep small.ron --executor slurm --cache cache --out cluster";
const TRAIN: &str = "train recipe.ron speech --out cluster.model --executor slurm --shards 2";
const SOCKET_TIMEOUT: &str = "Batch job submission failed: Socket timed out on send/recv operation";

/// Installs `mock.sh` with `hooks`, and returns a command that finds it.
fn build_command(desk: &Desk, hooks: &str, arguments: &str) -> Command {
    let _ = fs::remove_dir_all(desk.path("mock"));
    fs::create_dir_all(desk.path("mock/jobs")).unwrap();
    fs::write(desk.path("mock/hooks.sh"), hooks).unwrap();
    for program in ["sbatch", "squeue", "scancel"] {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/slurm/mock.sh");
        std::os::unix::fs::symlink(script, desk.path("mock").join(program)).unwrap();
    }
    let mut command = desk.command(arguments);
    let path = format!("{}:{}", desk.path("mock").display(), std::env::var("PATH").unwrap());
    command.env("PATH", path);
    command
}

fn run_with_hooks(desk: &Desk, hooks: &str, arguments: &str) -> Finished {
    Finished::of(&mut build_command(desk, hooks, arguments))
}

fn list_job_states(desk: &Desk) -> Vec<String> {
    let jobs = desk.path("mock/jobs").read_dir().unwrap();
    jobs.map(|job| fs::read_to_string(job.unwrap().path()).unwrap().trim().into()).collect()
}

#[test]
fn timeouts_limits_and_late_files_change_no_result_and_repeat_no_job() {
    let desk = Desk::new(THREE_TASKS);
    desk.sweep("--out local").expect(0, "");
    run_with_hooks(&desk, "", SWEEP).expect(0, "");
    let expected_jobs = list_job_states(&desk);
    assert!(expected_jobs.len() >= 9, "{expected_jobs:?}");

    let timeouts = format!(
        "before_sbatch() {{ [ $call != 1 ] || fail '{SOCKET_TIMEOUT}'; }}
         after_sbatch() {{ [ $call != 2 ] || fail '{SOCKET_TIMEOUT}'; }}
         before_squeue() {{ [ $call != 2 ] || fail 'Unable to contact slurm controller'; }}"
    );
    let array_limit = "before_sbatch() { [ $1 -le 2 ] || fail 'Invalid job array specification'; }";
    let submit_limit = "before_sbatch() {
        [ $(($1 + $(list_pending | wc -l))) -le 2 ] || fail QOSMaxSubmitJobPerUserLimit
    }";
    // What a job writes, its log included, appears three polls after its end.
    let late_files = "run_job() {
        find cache -type f | sort >mock/before
        sh $1 && echo 'COMPLETED|None'
        find cache -type f | sort | comm -13 mock/before - | while read -r file; do
            mv $file mock/$(basename $file)
            echo mv mock/$(basename $file) $file >>mock/due.$((call + 3))
        done
    }
    before_squeue() { [ ! -e mock/due.$call ] || sh mock/due.$call; }";
    for (hooks, notice) in [
        (&*timeouts, "Socket timed out on send/recv operation; retrying"),
        (array_limit, ""),
        (submit_limit, "QOSMaxSubmitJobPerUserLimit; the other tasks are submitted as jobs end"),
        (late_files, ""),
    ] {
        for directory in ["cache", "cluster"] {
            fs::remove_dir_all(desk.path(directory)).unwrap();
        }
        run_with_hooks(&desk, hooks, SWEEP).expect(0, notice);
        desk.assert_same_reports("local", "cluster");
        assert_eq!(list_job_states(&desk), expected_jobs, "{hooks}");
    }
}

#[test]
fn training_waits_for_shards_whose_contents_appear_late() {
    let desk = Desk::new("");
    write_training_data(&desk);
    desk.run("train recipe.ron speech --out local.model").expect(0, "");
    let hooks = "run_job() {
        empty=$(find cluster.model.training -name '*.shard' -size 0)
        sh $1 && echo 'COMPLETED|None'
        for file in $empty; do
            [ -s $file ] || continue
            cp $file mock/ && : >$file
            echo cp mock/$(basename $file) $file >>mock/due.$((call + 1))
        done
    }
    before_squeue() { [ ! -e mock/due.$call ] || sh mock/due.$call; }";
    run_with_hooks(&desk, hooks, TRAIN).expect(0, "");
    assert_same_models(&desk);
}

#[test]
fn a_failed_task_is_reported_with_slurms_reason() {
    let desk = Desk::new(ONE_TASK);
    for (state, expected) in [
        ("TIMEOUT|TimeLimit", "failed 3 times: it reached its time limit"),
        ("OUT_OF_MEMORY|OutOfMemory", "failed 3 times: it ran out of memory"),
        ("PREEMPTED|None", "failed 3 times: it was preempted"),
        ("COMPLETED|None", "failed: it completed, but its results did not appear within 1 s"),
    ] {
        let hooks = format!("run_job() {{ echo '{state}'; }}");
        run_with_hooks(&desk, &hooks, &format!("{SWEEP} --latency-wait 1")).expect(1, expected);
        assert!(desk.read("cluster/report.md").contains(expected));
    }
    write_training_data(&desk);
    let other_build = "export UTTERSIM_BUILD=other";
    run_with_hooks(&desk, other_build, &format!("{TRAIN} --retries 0 --latency-wait 1"))
        .expect(2, "not the build of uttersim that started");
}

#[test]
fn options_reach_sbatch_and_a_refusal_is_final() {
    let desk = Desk::new(ONE_TASK);
    let hooks = "before_sbatch() { fail 'Invalid qos specification'; }";
    run_with_hooks(&desk, hooks, &format!("{SWEEP} --account speech --qos long"))
        .expect(2, "Invalid qos specification");
    let calls = desk.read("mock/sbatch.calls");
    assert!(calls.starts_with("--account=speech --qos=long ") && calls.lines().count() == 1);
}

#[cfg(target_os = "linux")]
#[test]
fn sighup_cancels_pending_jobs_and_says_so_if_it_cannot() {
    let desk = Desk::new(ONE_TASK);
    for (scancel_hook, expected, expected_state) in [
        ("[ $call != 1 ] || fail 'Socket timed out'", "jobs were cancelled", "CANCELLED|None"),
        ("fail 'Socket timed out'", "run `scancel --name uttersim-", "PENDING|PartitionTimeLimit"),
    ] {
        let hooks = format!(
            "run_job() {{ echo 'PENDING|PartitionTimeLimit'; }}
             before_scancel() {{ {scancel_hook}; }}"
        );
        let mut command = build_command(&desk, &hooks, SWEEP);
        // The test runner may itself have been started with SIGHUP ignored.
        let mut with_default_signals = Command::new("env");
        with_default_signals.arg("--default-signal=HUP").arg(command.get_program());
        with_default_signals.args(command.get_args()).current_dir(desk.path(""));
        with_default_signals.envs(command.get_envs().map(|(name, value)| (name, value.unwrap())));
        command = with_default_signals;
        let stderr = fs::File::create(desk.path("stderr")).unwrap();
        let mut sweep = command.stdout(Stdio::null()).stderr(stderr).spawn().unwrap();
        let notice = "pending: PartitionTimeLimit; they request more than the cluster allows";
        wait_for(&mut sweep, || desk.read("stderr").contains(notice).then_some(()));
        send_signal(&sweep, "HUP");
        assert_eq!(sweep.wait().unwrap().code(), Some(2));
        assert!(desk.read("stderr").contains(expected), "{}", desk.read("stderr"));
        assert_eq!(list_job_states(&desk), [expected_state]);
    }
}
