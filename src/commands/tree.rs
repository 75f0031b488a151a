//! `uttersim tree`.

use std::path::PathBuf;

use anyhow::ensure;
use corpus::dataset::{Corpus, Opening};
use lvcsr::trees::{self, Comparison, Contexts, Distance};
use serde::Serialize;
use trainer::model::Model;

use crate::output::{Output, Verdict};
use crate::table::table;

/// Measure how much the decision trees of models differ, or draw one
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  uttersim tree us.model scots.model french.model --data data/us-train\n  \
                        uttersim tree us.model --draw AA --out aa.svg"
)]
pub struct Args {
    /// Model files: two or more to compare, or one to draw
    #[arg(required = true)]
    models: Vec<PathBuf>,
    /// Corpora in the first model's language, whose text says how often each context occurs
    #[arg(long, num_args = 1.., required_unless_present = "draw", conflicts_with = "draw")]
    data: Vec<PathBuf>,
    /// Draw this phone's tree
    #[arg(long, value_name = "PHONE", requires = "out")]
    draw: Option<String>,
    /// Where to write the drawing
    #[arg(long, value_name = "SVG", requires = "draw")]
    out: Option<PathBuf>,
}

#[derive(Serialize)]
struct Summary {
    models: Vec<String>,
    /// Row by row.
    diff: Vec<Vec<f64>>,
    /// H(row | column).
    conditional_entropy: Vec<Vec<f64>>,
    pairs: Vec<Pair>,
}

#[derive(Serialize)]
struct Pair {
    first: usize,
    second: usize,
    #[serde(flatten)]
    comparison: Comparison,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let models = args.models.iter().map(Model::open).collect::<Result<Vec<_>, _>>()?;
    if let (Some(phone), Some(path)) = (&args.draw, &args.out) {
        ensure!(models.len() == 1, "--draw takes one model");
        files::check_output_file(path)?;
        files::write_atomic(path, trees::draw(&models[0], phone)?)?;
        out.result(&serde_json::json!({ "drawing": path.display().to_string() }), || {
            format!("{}: the tree of {phone}", path.display())
        })?;
        return Ok(Verdict::Passed);
    }
    ensure!(models.len() > 1, "give two or more models to compare");
    let corpora = args.data.iter().map(|folder| Corpus::open_as(folder, Opening::TEXT_ONLY));
    let contexts = Contexts::count(&models[0], &corpora.collect::<Result<Vec<_>, _>>()?)?;
    let zeros = vec![vec![0.0; models.len()]; models.len()];
    let names = args.models.iter().map(|path| path.display().to_string()).collect();
    let mut summary = Summary {
        models: names,
        diff: zeros.clone(),
        conditional_entropy: zeros,
        pairs: Vec::new(),
    };
    for (first, second) in (0..models.len())
        .flat_map(|first| (first + 1..models.len()).map(move |second| (first, second)))
    {
        let comparison = contexts.compare(&models[first], &models[second])?;
        let Distance { first_given_second, second_given_first, diff, .. } = comparison.distance;
        for (row, column, entropy) in
            [(first, second, first_given_second), (second, first, second_given_first)]
        {
            (summary.diff[row][column], summary.conditional_entropy[row][column]) = (diff, entropy);
        }
        summary.pairs.push(Pair { first, second, comparison });
    }
    out.result(&summary, || summary.text())?;
    Ok(Verdict::Passed)
}

impl Summary {
    fn text(&self) -> String {
        let mut blocks = vec![
            self.matrix("DIFF", &self.diff),
            self.matrix("H(row|column), nats", &self.conditional_entropy),
        ];
        for Pair { first, second, comparison } in &self.pairs {
            let Comparison { distance, paired, phones, contexts } = comparison;
            let mut phones: Vec<_> =
                phones.iter().map(|(name, distance)| (&name[..], distance)).collect();
            phones.sort_by(|a, b| b.1.diff.total_cmp(&a.1.diff));
            let row = |(name, apart): (&str, &Distance)| {
                row(
                    name,
                    &[
                        apart.first_given_second,
                        apart.second_given_first,
                        apart.mutual_information,
                        apart.diff,
                    ],
                )
            };
            let rows: Vec<_> = [("all", distance)].into_iter().chain(phones).map(row).collect();
            let contexts: Vec<&str> = contexts.iter().map(|(context, _)| &context[..]).collect();
            blocks.push(format!(
                "T1 {}, T2 {}, over {:.0}% of the text's phones\n{}Contexts that differ most: {}\n",
                self.models[*first],
                self.models[*second],
                100.0 * paired,
                table(&["phone", "H(T1|T2)", "H(T2|T1)", "mutual", "DIFF"], &rows),
                if contexts.is_empty() { "none".into() } else { contexts.join(" ") },
            ));
        }
        blocks.join("\n")
    }

    fn matrix(&self, title: &str, values: &[Vec<f64>]) -> String {
        let header: Vec<&str> =
            [title].into_iter().chain(self.models.iter().map(String::as_str)).collect();
        table(
            &header,
            &self
                .models
                .iter()
                .zip(values)
                .map(|(name, values)| row(name, values))
                .collect::<Vec<_>>(),
        )
    }
}

fn row(name: &str, values: &[f64]) -> Vec<String> {
    [name.into()].into_iter().chain(values.iter().map(|value| format!("{value:.3}"))).collect()
}
