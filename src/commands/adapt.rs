//! `uttersim adapt`.

use std::path::PathBuf;

use lvcsr::adaptation::{Account, Adapted, Method, adapt};
use serde::Serialize;
use trainer::model::Model;

use super::corpora::Commands;
use crate::output::{Output, Verdict};

/// Adapt a model to one speaker or one accent, from transcribed speech
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  uttersim adapt en.model data/ann --out ann.model\n  \
                        uttersim adapt en.model data/scottish --methods mllr,pdts --leaves 300 --out scots.model")]
pub struct Args {
    /// A model file, or a built-in model
    model: PathBuf,
    /// Corpus folders
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Where to write the adapted model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Which methods to combine
    #[arg(long, value_delimiter = ',', default_value = "network,cmllr,mllr,map")]
    methods: Vec<MethodArg>,
    /// The most states that PDTS may add [default: a quarter more]
    #[arg(long, value_name = "N")]
    leaves: Option<usize>,
    #[command(flatten)]
    commands: Commands,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum MethodArg {
    /// Further training of a neural front end, where the model has one
    Network,
    /// One affine map of the features
    Cmllr,
    /// Affine maps of the means, by regression class
    Mllr,
    /// Grow the tree further, then MAP
    Pdts,
    /// Each Gaussian toward its own frames
    Map,
}

impl MethodArg {
    pub fn with_leaves(self, leaves: usize) -> Method {
        match self {
            Self::Network => Method::Network,
            Self::Cmllr => Method::Cmllr,
            Self::Mllr => Method::Mllr,
            Self::Pdts => Method::Pdts(leaves),
            Self::Map => Method::Map,
        }
    }
}

#[derive(Serialize)]
struct Summary {
    states: usize,
    gaussians: usize,
    #[serde(flatten)]
    account: Account,
    left_out: Vec<String>,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    files::check_output_file(&args.out)?;
    anyhow::ensure!(
        args.leaves.is_none() || args.methods.contains(&MethodArg::Pdts),
        "--leaves needs pdts among the --methods"
    );
    let (model, corpora) =
        (Model::open(&args.model)?, args.commands.open_for_training(&args.data, out)?);
    let leaves = args.leaves.unwrap_or(model.states() / 4);
    let methods: Vec<Method> =
        args.methods.iter().map(|method| method.with_leaves(leaves)).collect();
    let bar = out.progress("adapting", 1);
    let Adapted { model, account, left_out } = adapt(&model, &corpora, &methods)?;
    drop(bar);
    model.save(&args.out)?;

    out.warn_of("utterances left out, as they cannot be pronounced or do not align", &left_out);
    account.backed_off.iter().for_each(|note| out.warn(note));
    let summary =
        Summary { states: model.states(), gaussians: model.gaussians(), account, left_out };
    out.result(&summary, || {
        let Account { seconds, classes, new_states, retrained, .. } = summary.account;
        let counts = [
            (classes, "MLLR classes"),
            (new_states, "new states"),
            (retrained, "mixtures retrained outright"),
        ];
        let parts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("; {count} {what}"));
        format!(
            "{}: adapted on {seconds:.0} s of speech{}",
            args.out.display(),
            parts.collect::<String>()
        )
    })?;
    Ok(Verdict::Passed)
}
