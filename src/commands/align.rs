//! `uttersim align`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::ensure;
use lexicon::dictionary::Lexicon;
use lvcsr::alignment::{UtteranceAlignment, align_utterances};
use lvcsr::transcripts::format_ctm;
use serde::Serialize;
use trainer::model::Model;

use super::corpora::Commands;
use crate::output::{Output, Verdict};

/// Find the times of the words and phones of transcribed speech
#[derive(clap::Args)]
#[command(after_help = "Example:\n  uttersim align english data/test --out alignments")]
pub struct Args {
    /// A model file, or a built-in model
    model: PathBuf,
    /// A corpus with transcripts
    data: PathBuf,
    /// The directory for words.ctm and phones.ctm
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Pronunciations to add to the model's own
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
    #[command(flatten)]
    commands: Commands,
}

#[derive(Serialize)]
struct Summary {
    utterances: usize,
    words: usize,
    phones: usize,
    unaligned: Vec<String>,
    unknown_words: Vec<String>,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let [words_path, phones_path] = ["words.ctm", "phones.ctm"].map(|name| args.out.join(name));
    [&words_path, &phones_path].into_iter().try_for_each(files::check_output_file)?;
    let mut model = Model::open(&args.model)?;
    if let Some(path) = &args.lexicon {
        model.add_words(&Lexicon::open(path)?)?;
    }
    let corpus = args.commands.open_for_training(&[args.data], out)?.remove(0);
    let bar = out.progress("aligning", corpus.utterances.len() as u64);
    let results = align_utterances(&model, &corpus.utterances, &|count| bar.inc(count as u64))?;
    drop(bar);

    let (mut aligned, mut unaligned) = (Vec::<(_, UtteranceAlignment)>::new(), Vec::new());
    for (utterance, result) in corpus.utterances.iter().zip(results) {
        match result {
            Some(alignment) => aligned.push((utterance, alignment)),
            None => unaligned.push(utterance.id.clone()),
        }
    }
    let alignments = || aligned.iter().map(|(_, alignment)| alignment);
    let unknown_words: BTreeSet<_> = alignments().flat_map(|one| &one.unknown_words).collect();
    let summary = Summary {
        utterances: aligned.len(),
        words: alignments().map(|one| one.words.len()).sum(),
        phones: alignments().map(|one| one.phones.len()).sum(),
        unaligned,
        unknown_words: unknown_words.into_iter().cloned().collect(),
    };
    ensure!(
        summary.words > 0,
        "no utterance could be aligned with its transcript: is it in the model's language?"
    );
    let words = aligned.iter().map(|(utterance, alignment)| (*utterance, &alignment.words));
    files::write_atomic(&words_path, format_ctm(words))?;
    let phones = aligned.iter().map(|(utterance, alignment)| (*utterance, &alignment.phones));
    files::write_atomic(&phones_path, format_ctm(phones))?;

    out.warn_of("utterances that cannot be pronounced or do not align", &summary.unaligned);
    out.warn_of("words with no pronunciation, aligned as `spn`", &summary.unknown_words);
    out.result(&summary, || {
        let Summary { utterances, words, phones, .. } = summary;
        format!(
            "{}: {words} words and {phones} phones in {utterances} utterances",
            args.out.display()
        )
    })?;
    Ok(Verdict::Passed)
}
