//! What every command shares: results on stdout, as text or JSON; all else on stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Context;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use trainer::training::Progress;

/// How a command that did its job ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Exit status 0.
    Passed,
    /// Exit status 1: a budget or a check failed.
    Failed,
}

impl Verdict {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Failed }
    }
}

/// The progress bars on stderr, which are hidden while a line is written.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// All text reaches the terminal through here, so no name can send it a control sequence.
fn write_line(mut stream: impl Write, text: &str) -> io::Result<()> {
    let text = files::escape_controls_multiline(&text.replace("\r\n", "\n")) + "\n";
    BARS.suspend(|| stream.write_all(text.as_bytes()))
}

/// A line on stderr.
pub fn print_note(message: impl Display) {
    // With stderr gone there is nowhere to report an error.
    let _ = write_line(io::stderr(), &message.to_string());
}

/// The only way to the terminal: `println!` panics on a closed pipe.
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints the command's one result: `document` under `--json`, otherwise `text()`.
    pub fn result(
        &self,
        document: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        let body = if self.json { serde_json::to_string_pretty(document)? } else { text() };
        let body = body.trim_end_matches('\n');
        match write_line(io::stdout(), body) {
            // The reader has seen enough, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other.context("cannot write the result"),
        }
    }

    /// A line on stderr.
    pub fn note(&self, message: impl Display) {
        print_note(message);
    }

    pub fn warn(&self, message: impl Display) {
        self.note(format_args!("warning: {message}"));
    }

    /// A warning that names the first of `items`, if there are any.
    pub fn warn_of(&self, what: &str, items: &[String]) {
        const SHOWN: usize = 20;
        if !items.is_empty() {
            let shown = items[..items.len().min(SHOWN)].join(" ");
            let rest = if items.len() > SHOWN { " … (--json lists them all)" } else { "" };
            self.warn(format_args!("{what} ({}): {shown}{rest}", items.len()));
        }
    }

    /// Reports bad input, leaving out causes that the message already quotes.
    pub fn error(&self, error: &anyhow::Error) {
        let mut message = error.to_string();
        for cause in error.chain().skip(1).map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        self.note(format_args!("error: {message}"));
    }

    /// A bar of `steps` steps on stderr, if that is a terminal. It goes away when dropped.
    pub fn progress(&self, label: &str, steps: u64) -> ProgressBar {
        self.bar("{prefix} [{bar:30}] {pos}/{len} {elapsed} {wide_msg}", label, steps)
    }

    /// The same for work of unknown length, which shows only its message.
    pub fn spinner(&self, label: &str) -> ProgressBar {
        self.bar("{prefix} {elapsed} {wide_msg}", label, 0)
    }

    fn bar(&self, template: &str, label: &str, steps: u64) -> ProgressBar {
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let style = style.progress_chars("=> ");
        let bar = BARS.add(ProgressBar::new(steps)).with_style(style);
        let bar = bar
            .with_prefix(files::escape_controls(label).into_owned())
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        bar
    }
}

pub fn show_progress(bar: &ProgressBar, Progress { stage, done, total }: Progress) {
    bar.set_length(total as u64);
    bar.set_position(done as u64);
    bar.set_message(stage);
}
