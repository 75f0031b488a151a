//! A real, disposable cluster named `test` that shares this machine's temporary directory. The
//! tests run as root, to add partitions, and start uttersim as an ordinary user.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::{assert_same_models, send_signal, wait_for, write_training_data};
use crate::desk::{Desk, Finished, GRID};

const NOBODY: u32 = 65534;
const SWEEP: &str = "sweep small.ron --executor slurm --cache cache --out cluster";

fn run_as_root(command_line: &str) -> String {
    Finished::of(Command::new("sh").args(["-c", command_line])).expect(0, "").stdout
}

fn create_partition(name: &str, settings: &str) {
    run_as_root("scontrol show config | grep -x 'ClusterName *= test'");
    run_as_root(&format!(
        "scontrol show partition {name} || scontrol create PartitionName={name} Nodes=ALL {settings}"
    ));
}

/// Starts uttersim with standard error in the file `stderr`, and with variables that would hide
/// its jobs from `squeue` and `scancel`.
fn start_as_user(desk: &Desk, arguments: &str) -> Child {
    // The build directory may be private to root.
    fs::copy(env!("CARGO_BIN_EXE_uttersim"), desk.path("uttersim")).unwrap();
    chown(desk.path(""), Some(NOBODY), Some(NOBODY)).unwrap();
    let mut command = Command::new("env");
    command.arg("--default-signal=HUP").arg(desk.path("uttersim"));
    command.args(arguments.split_whitespace()).current_dir(desk.path("")).uid(NOBODY).gid(NOBODY);
    command.envs([
        ("SQUEUE_USERS", "root"),
        ("SQUEUE_PARTITION", "other"),
        ("SCANCEL_USER", "root"),
    ]);
    let stderr = fs::File::create(desk.path("stderr")).unwrap();
    command.stdout(Stdio::null()).stderr(stderr).spawn().unwrap()
}

#[track_caller]
fn expect_exit(desk: &Desk, mut child: Child, status: i32, message: &str) {
    let (actual, stderr) = (child.wait().unwrap().code(), desk.read("stderr"));
    assert!(actual == Some(status) && stderr.contains(message), "{actual:?}: {stderr}");
}

/// The IDs of the jobs that were submitted from `desk`.
fn list_jobs(desk: &Desk, states: &str) -> Vec<String> {
    let listing =
        run_as_root(&format!("squeue --all --noheader --format='%i %Z' --states={states}"));
    let jobs = listing.lines().filter_map(|line| line.split_once(' '));
    jobs.filter(|(_, directory)| desk.path("") == std::path::Path::new(directory))
        .map(|(id, _)| id.into())
        .collect()
}

/// Cancels running jobs until uttersim has seen one fail: a short job may end first.
fn cancel_one_task(desk: &Desk, child: &mut Child) {
    let mut previous = None;
    wait_for(child, || {
        if previous.as_ref().is_none_or(|id| list_jobs(desk, "completed").contains(id)) {
            previous = list_jobs(desk, "running").pop();
            run_as_root(&format!("scancel --quiet {} || true", previous.as_ref()?));
        }
        (!list_jobs(desk, "cancelled").is_empty()).then_some(())
    });
}

#[test]
#[ignore = "needs Slurm"]
fn a_hidden_partition_gives_the_same_report_also_when_a_task_is_cancelled() {
    create_partition("hidden", "Hidden=YES");
    let desk = Desk::new(GRID);
    desk.sweep("--out local --threads 2").expect(0, "");
    let mut sweep = start_as_user(&desk, &format!("{SWEEP} --partition hidden --time 10"));
    cancel_one_task(&desk, &mut sweep);
    expect_exit(&desk, sweep, 0, "");
    desk.assert_same_reports("local", "cluster");
}

#[test]
#[ignore = "needs Slurm"]
fn a_task_without_retries_fails_its_points_with_the_reason() {
    create_partition("down", "Hidden=YES State=DOWN");
    let desk = Desk::new(GRID);
    let mut sweep = start_as_user(&desk, &format!("{SWEEP} --partition down --retries 0"));
    wait_for(&mut sweep, || list_jobs(&desk, "pending").pop());
    run_as_root("scancel --partition down");
    expect_exit(&desk, sweep, 1, "");
    assert!(desk.read("cluster/report.md").contains("its Slurm task failed: it was cancelled"));
    let sweep = start_as_user(&desk, &format!("{SWEEP} --partition nowhere"));
    expect_exit(&desk, sweep, 2, "nvalid partition");
}

#[test]
#[ignore = "needs Slurm"]
fn pending_jobs_show_their_reason_and_are_cancelled_by_a_signal() {
    create_partition("down", "Hidden=YES State=DOWN");
    for signal in ["INT", "TERM", "HUP"] {
        let desk = Desk::new(GRID);
        let mut sweep = start_as_user(&desk, &format!("{SWEEP} --partition down"));
        wait_for(&mut sweep, || {
            desk.read("stderr").contains("pending: PartitionDown").then_some(())
        });
        assert!(!list_jobs(&desk, "pending").is_empty());
        send_signal(&sweep, signal);
        expect_exit(&desk, sweep, 2, "jobs were cancelled");
        assert_eq!(list_jobs(&desk, "pending,running"), [""; 0]);
    }
}

#[test]
#[ignore = "needs Slurm"]
fn shards_train_the_same_model_also_when_one_is_cancelled() {
    create_partition("hidden", "Hidden=YES");
    let desk = Desk::new("");
    write_training_data(&desk);
    desk.run("train recipe.ron speech --out local.model").expect(0, "");
    let arguments = "train recipe.ron speech --out cluster.model --executor slurm --shards 3 --partition hidden";
    let mut training = start_as_user(&desk, arguments);
    cancel_one_task(&desk, &mut training);
    expect_exit(&desk, training, 0, "");
    assert_same_models(&desk);
}
