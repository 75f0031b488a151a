//! The uttersim command line: parsing and printing only.

mod commands;
mod output;
mod table;
mod threads;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use crate::output::{Output, Verdict};

/// Which speech model, on which chip, meets a real-time, memory and energy budget?
///
/// uttersim trains models, runs the real firmware on a cycle-exact chip, and reports.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Print one JSON document instead of text
    #[arg(long, global = true)]
    json: bool,
}

const AFTER_HELP: &str = "Example:
  uttersim init
  uttersim sweep scenario.ron

Exit status: 0 done, 1 a budget or check failed, 2 bad input.";

fn parse_arguments() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        // clap quotes arguments as they are, so its message comes from the escaped ones.
        let escape =
            |argument: OsString| files::escape_controls(&argument.to_string_lossy()).into_owned();
        Cli::try_parse_from(std::env::args_os().map(escape)).err().unwrap_or(error).exit()
    })
}

fn main() -> ExitCode {
    files::protect_inputs();
    let cli = parse_arguments();
    let out = Output::new(cli.json);
    match threads::check_environment().and_then(|()| cli.command.run(&out)) {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::from(1),
        Err(error) => {
            out.error(&error);
            ExitCode::from(2)
        }
    }
}
