//! `uttersim score`.

use std::path::{Path, PathBuf};

use lvcsr::scoring::{Breakdown, Edits, Errors, Tally};
use lvcsr::tokens::Token;
use lvcsr::transcripts::{read_hypotheses, read_references};
use serde::Serialize;
use trainer::intervals::Estimate;

use crate::output::{Output, Verdict};
use crate::table::table;

/// Count the errors in transcripts, and test whether two systems differ
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  uttersim score data/test adapted/text --against plain/text\n  \
                        uttersim score ref.trn hyp.trn"
)]
pub struct Args {
    /// The reference: a corpus, a Kaldi `text` or a trn file
    reference: PathBuf,
    /// A system's transcripts: a Kaldi `text` or a trn file
    hypothesis: PathBuf,
    /// The same from another system, for a paired test
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// What to count
    #[arg(long, value_enum, default_value = "word")]
    tokens: TokenArg,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TokenArg {
    /// Between spaces; each Chinese character is one
    Word,
    /// Letters, digits and Chinese characters
    Character,
    /// Mandarin syllables, without tones
    Syllable,
}

impl From<TokenArg> for Token {
    fn from(token: TokenArg) -> Self {
        match token {
            TokenArg::Word => Self::Word,
            TokenArg::Character => Self::Character,
            TokenArg::Syllable => Self::Syllable,
        }
    }
}

#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    errors: Breakdown,
    against: Option<Comparison>,
}

#[derive(Serialize)]
struct Comparison {
    other: Tally,
    /// This system's rate less the other's.
    difference: Estimate,
    significant: bool,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let (references, token) = (read_references(&args.reference)?, Token::from(args.tokens));
    let hypotheses = read_hypotheses(&args.hypothesis, &references)?;
    let compare = |path: &Path| -> anyhow::Result<Comparison> {
        let other = Errors::try_count(token, &read_hypotheses(path, &references)?)?;
        let difference = Errors::try_count(token, &hypotheses)?.difference(&other);
        Ok(Comparison { other: other.tally(), difference, significant: !difference.within_noise() })
    };
    let summary = Summary {
        errors: Breakdown::new(token, &hypotheses)?,
        against: args.against.as_deref().map(compare).transpose()?,
    };
    out.result(&summary, || {
        let mut text = error_table(&summary.errors);
        if let Some(Comparison { other, difference: Estimate { value, low, high }, significant }) =
            &summary.against
        {
            let [other, value, low, high] =
                [other.rate, *value, *low, *high].map(|share| 100.0 * share);
            let verdict = if *significant { "a real difference" } else { "within the noise" };
            text += &format!(
                "\n{value:+.2} points against {other:.2}% (95%: {low:+.2} to {high:+.2}): {verdict}"
            );
        }
        text
    })?;
    Ok(Verdict::Passed)
}

/// Errors by speaker and by accent, where there are several, and overall.
pub fn error_table(errors: &Breakdown) -> String {
    let row = |name: String, tally: &Tally| {
        let Edits { tokens, substitutions, deletions, insertions } = tally.edits;
        let [rate, low, high] =
            [tally.rate, tally.interval[0], tally.interval[1]].map(|share| 100.0 * share);
        let counts = [tokens, substitutions, deletions, insertions].map(|count| count.to_string());
        [name]
            .into_iter()
            .chain(counts)
            .chain([format!("{rate:.2}"), format!("{low:.1}–{high:.1}")])
            .collect()
    };
    let mut rows: Vec<Vec<String>> = Vec::new();
    for (kind, groups) in [("speaker", &errors.speakers), ("accent", &errors.accents)] {
        rows.extend(
            groups
                .iter()
                .filter(|_| groups.len() > 1)
                .map(|(name, tally)| row(format!("{kind} {name}"), tally)),
        );
    }
    rows.push(row("all".into(), &errors.overall));
    let tokens = format!("{:?}s", errors.token).to_lowercase();
    table(&["", &tokens, "substituted", "deleted", "inserted", "error %", "95%"], &rows)
}
