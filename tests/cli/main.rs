//! The command line, end to end.

mod axes;
mod bench;
mod desk;
mod dictation;
mod firmware;
mod hardware;
mod inputs;
mod lists;
mod manual;
mod outputs;
mod page;
mod recordings;
#[cfg(unix)]
mod slurm;
mod sweep;
mod transcripts;
mod verdicts;
