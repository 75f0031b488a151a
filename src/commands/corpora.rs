//! Opening the corpora that a command names, and reporting what is left out of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use corpus::dataset::{
    Corpus, CorpusError, DamagedClip, Opening, SkippedRecording, screen_for_training,
};

use crate::output::Output;

/// A warning lists at most this many recordings.
const MAX_LISTED_RECORDINGS: usize = 20;

#[derive(Clone, Copy, clap::Args)]
pub struct Commands {
    /// Run the shell commands that a corpus's wav.scp gives in place of files
    #[arg(long)]
    allow_commands: bool,
}

impl Commands {
    pub fn opening(self) -> Opening {
        Opening { allow_commands: self.allow_commands, ..Opening::default() }
    }

    /// Opens corpora without their few damaged clips, which it warns of and returns.
    pub fn open_and_screen(
        self,
        paths: &[PathBuf],
        out: &Output,
    ) -> Result<(Vec<Corpus>, Vec<DamagedClip>), CorpusError> {
        let corpora = paths.iter().map(|path| open_corpus(path, self.opening(), out));
        let mut corpora = corpora.collect::<Result<Vec<_>, _>>()?;
        let damaged = screen_for_training(&mut corpora)?;
        warn_of_damaged(out, &damaged);
        Ok((corpora, damaged))
    }

    /// [`Self::open_and_screen`], for a command whose result does not list the damaged clips.
    pub fn open_for_training(
        self,
        paths: &[PathBuf],
        out: &Output,
    ) -> Result<Vec<Corpus>, CorpusError> {
        Ok(self.open_and_screen(paths, out)?.0)
    }
}

/// Opens a corpus, and warns of the recordings that belong to no utterance.
pub fn open_corpus(path: &Path, opening: Opening, out: &Output) -> Result<Corpus, CorpusError> {
    let (corpus, skipped) = Corpus::open_with_skipped(path, opening)?;
    warn_of_skipped(out, &skipped);
    Ok(corpus)
}

pub fn warn_of_skipped(out: &Output, skipped: &[SkippedRecording]) {
    let mut paths_by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for recording in skipped {
        paths_by_reason.entry(recording.reason).or_default().push(recording.path.to_string_lossy());
    }
    for (reason, paths) in paths_by_reason {
        let listed = paths[..paths.len().min(MAX_LISTED_RECORDINGS)].join(" ");
        let is_complete = paths.len() <= MAX_LISTED_RECORDINGS;
        let rest = if is_complete { "" } else { " … (`inspect --json` lists them all)" };
        out.warn(format_args!("{reason} ({}): {listed}{rest}", paths.len()));
    }
}

pub fn warn_of_damaged(out: &Output, damaged: &[DamagedClip]) {
    for clip in damaged.iter().take(MAX_LISTED_RECORDINGS) {
        out.warn(format_args!("training leaves out utterance {clip}"));
    }
    if let Some(count @ 1..) = damaged.len().checked_sub(MAX_LISTED_RECORDINGS) {
        out.warn(format_args!("and {count} more damaged clips (`inspect --json` lists them all)"));
    }
}
