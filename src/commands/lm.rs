//! `uttersim lm`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use corpus::dataset::{Corpus, Opening};
use lexicon::dictionary::{key, read_words};
use lvcsr::lm::{Estimation, NgramModel, Perplexity, SpellingIndex};
use lvcsr::tokens::Token;
use lvcsr::transcripts::{Layout, read_sentences};
use rayon::prelude::*;
use serde::Serialize;

use super::score::TokenArg;
use crate::output::{Output, Verdict};

/// Estimate an n-gram language model, or measure one on text
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  uttersim lm estimate books.txt data/train --order 4 --out en.arpa.gz\n  \
                        uttersim lm perplexity en.arpa.gz data/test"
)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Estimate a pruned modified Kneser-Ney model
    #[command(after_help = "Example:\n  uttersim lm estimate books.txt --order 4 --out en.arpa.gz")]
    Estimate {
        #[command(flatten)]
        text: Text,
        /// Where to write the ARPA file; it is gzipped if the name ends in .gz
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Words in the longest n-grams
        #[arg(long, default_value_t = 3)]
        order: usize,
        /// Drop each n-gram that is worth less than this many nats a word; 0 keeps all
        #[arg(long, default_value_t = 1e-8, value_name = "NATS")]
        prune: f64,
        /// The model's words: the first on each line, so a lexicon will do
        #[arg(long, value_name = "FILE")]
        vocabulary: Option<PathBuf>,
    },
    /// Measure how well a model predicts text
    #[command(after_help = "Example:\n  uttersim lm perplexity en.arpa.gz held-out.txt")]
    Perplexity {
        /// An ARPA file, plain or gzipped
        lm: PathBuf,
        #[command(flatten)]
        text: Text,
    },
}

#[derive(clap::Args)]
struct Text {
    /// Corpus directories, or files: plain text, Kaldi `text`, trn, or tables such as Common Voice's
    #[arg(required = true)]
    text: Vec<PathBuf>,
    /// What to cut the text into
    #[arg(long, value_enum, default_value = "word")]
    tokens: TokenArg,
    /// How the files store their sentences [default: detected]
    #[arg(long, value_enum)]
    layout: Option<LayoutArg>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LayoutArg {
    /// One sentence on each line
    Plain,
    /// An utterance id, and then the sentence
    Kaldi,
    /// The sentence, and then an utterance id in parentheses
    Trn,
    /// TSV or CSV with a `sentence` or `text` column
    Table,
}

impl From<LayoutArg> for Layout {
    fn from(layout: LayoutArg) -> Self {
        match layout {
            LayoutArg::Plain => Self::Plain,
            LayoutArg::Kaldi => Self::Kaldi,
            LayoutArg::Trn => Self::Trn,
            LayoutArg::Table => Self::Table,
        }
    }
}

impl Text {
    /// The tokens of each sentence, in the spellings of `index` if there is one.
    fn read_tokens(
        &self,
        index: Option<&SpellingIndex>,
        out: &Output,
    ) -> anyhow::Result<Vec<Vec<String>>> {
        let (token, mut sentences) = (Token::from(self.tokens), Vec::new());
        for path in &self.text {
            let texts: Vec<String> = if path.is_dir() {
                let corpus = Corpus::open_as(path, Opening::TEXT_ONLY)?;
                corpus.utterances.into_iter().map(|utterance| utterance.text).collect()
            } else {
                let (texts, layout) = read_sentences(path, self.layout.map(Layout::from))?;
                if self.layout.is_none() && matches!(layout, Layout::Kaldi | Layout::Trn) {
                    let path = path.display();
                    out.note(format_args!(
                        "{path}: utterance ids skipped; `--layout plain` keeps them"
                    ));
                }
                texts
            };
            sentences.par_extend(texts.into_par_iter().map(|text| match index {
                Some(index) => index.split_sentence(token, &text),
                None => token.cut(&text),
            }));
        }
        sentences.retain(|sentence| !sentence.is_empty());
        ensure!(!sentences.is_empty(), "the text has no words");
        Ok(sentences)
    }

    fn read_vocabulary(&self, path: &Path) -> anyhow::Result<Vec<String>> {
        let words = read_words(path)?;
        Ok(match Token::from(self.tokens) {
            Token::Word => words.iter().map(|word| key(word)).collect(),
            token => words.iter().flat_map(|word| token.cut(word)).collect(),
        })
    }
}

#[derive(Serialize)]
struct Summary {
    /// By order, from 1.
    ngrams: Vec<usize>,
    #[serde(flatten)]
    fit: Perplexity,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let (path, model, sentences, whose) = match args.action {
        Action::Estimate { text, out: path, order, prune, vocabulary } => {
            files::check_output_file(&path)?;
            let vocabulary = vocabulary.map(|path| text.read_vocabulary(&path)).transpose()?;
            let index =
                vocabulary.as_ref().map(|all| SpellingIndex::new(all.iter().map(String::as_str)));
            let sentences = text.read_tokens(index.as_ref(), out)?;
            let model = Estimation { order, prune, vocabulary }.run(&sentences)?;
            model.save(&path)?;
            (path, model, sentences, "its own text")
        }
        Action::Perplexity { lm, text } => {
            let model = NgramModel::open(&lm)?;
            let sentences = text.read_tokens(Some(&model.build_spelling_index()), out)?;
            (lm, model, sentences, "the text")
        }
    };
    let summary = Summary { ngrams: model.sizes(), fit: model.perplexity(&sentences) };
    let Perplexity { perplexity, sentences, words, unknown, .. } = summary.fit;
    ensure!(unknown < words, "{} has no word of the text", path.display());
    out.result(&summary, || {
        let sizes: Vec<String> = (1..).zip(&summary.ngrams).map(|(order, size)| format!("{size} {order}-grams")).collect();
        format!(
            "{}: {}\nperplexity {perplexity:.1} on {whose}: {sentences} sentences, {words} words, of which {unknown} are unknown",
            path.display(),
            sizes.join(", ")
        )
    })?;
    Ok(Verdict::Passed)
}
