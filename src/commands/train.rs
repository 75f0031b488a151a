//! `uttersim train`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Context;
use corpus::dataset::DamagedClip;
use lexicon::dictionary::Lexicon;
use lexicon::language::Language;
use serde::Serialize;
use trainer::recipe::{Recipe, Units};
use trainer::training::{Trained, Trainer, remove_checkpoints};

use super::cluster::{Cluster, SlurmCrew};
use super::corpora::Commands;
use crate::output::{Output, Verdict, show_progress};

/// Train an acoustic model on transcribed speech
///
/// It works in the folder MODEL.training. If it is killed, the same command goes on from there.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  uttersim train reference data/zh-train --out zh.model\n  \
                        uttersim train dialer data/en-train --lexicon cmudict.txt --out en.model")]
pub struct Args {
    /// A RON file, or a preset: reference, dialer, triphones, lvcsr
    recipe: PathBuf,
    /// Corpus folders
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Where to write the model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// A word and its phones on each line, as in CMUdict; without it, transcripts are Mandarin
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
    /// Whose speech this is, and under what licence; it is kept in the model
    #[arg(long, value_name = "TEXT")]
    credit: Option<String>,
    #[command(flatten)]
    commands: Commands,
    #[command(flatten)]
    cluster: Cluster,
    /// The most tasks that a pass over the speech is cut into [default: 16]
    #[arg(long, value_name = "N", help_heading = "With --executor slurm")]
    shards: Option<NonZeroUsize>,
}

const USUAL_SHARDS: NonZeroUsize = NonZeroUsize::new(16).unwrap();

#[derive(Serialize)]
struct Summary<'a> {
    states: usize,
    gaussians: usize,
    dims: usize,
    utterances: usize,
    hours: f64,
    synthetic: bool,
    damaged: &'a [DamagedClip],
    unaligned: &'a [String],
    unreadable: &'a [String],
    unknown_words: &'a [String],
    unseen_phones: &'a [String],
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    files::check_output_file(&args.out)?;
    let recipe = Recipe::open(&args.recipe)?;
    let slurm = args.cluster.slurm("shard")?;
    anyhow::ensure!(slurm.is_some() || args.shards.is_none(), "--shards needs --executor slurm");
    let lexicon = args.lexicon.as_deref().map(Lexicon::open).transpose()?;
    let language = lexicon.map_or(Language::Mandarin, Language::Lexicon);
    let (corpora, damaged) = args.commands.open_and_screen(&args.data, out)?;

    let folder = std::path::absolute(args.out.with_added_extension("training"))?;
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot write beside {}", args.out.display()))?;
    let bar = out.progress("training", 1);
    let shards = args.shards.unwrap_or(USUAL_SHARDS);
    let crew = slurm.map(|slurm| SlurmCrew { slurm, folder: &folder, shards });
    let trained = match &crew {
        Some(crew) => Trainer::new(&corpora, &language).sharing(&folder, crew),
        None => Trainer::new(&corpora, &language).working_in(&folder),
    }
    .train(&recipe, &|progress| show_progress(&bar, progress));
    drop(bar);
    if trained.is_err() {
        // It stays if it holds checkpoints.
        let _ = std::fs::remove_dir(&folder);
    }
    let Trained { mut model, unaligned, unreadable, unknown_words, unseen_phones } = trained?;
    model.provenance.credit = args.credit.unwrap_or_default();
    model.save(&args.out)?;
    if let Err(cause) = remove_checkpoints(&folder) {
        out.warn(format_args!("cannot remove {}: {cause}", folder.display()));
    }

    out.warn_of("utterances left out, as they do not align with their text", &unaligned);
    out.warn_of("utterances left out, as their text cannot be pronounced", &unreadable);
    out.warn_of("words with no pronunciation, which trained nothing", &unknown_words);
    out.warn_of("phones never heard, which borrow from their nearest", &unseen_phones);
    let summary = Summary {
        states: model.states(),
        gaussians: model.gaussians(),
        dims: model.front_end.dims(),
        utterances: model.provenance.utterances,
        hours: model.provenance.seconds / 3600.0,
        synthetic: model.provenance.synthetic,
        damaged: &damaged,
        unaligned: &unaligned,
        unreadable: &unreadable,
        unknown_words: &unknown_words,
        unseen_phones: &unseen_phones,
    };
    let Summary { states, gaussians, dims, utterances, hours, .. } = summary;
    if let Units::Tree(wanted) = model.recipe.units
        && wanted != states
    {
        out.warn(format_args!(
            "the tree has {states} states, not {wanted}: it has at least one for each phone, \
             and at most one for each context in the speech"
        ));
    }
    out.result(&summary, || {
        format!(
            "{}: {states} states, {gaussians} Gaussians in {dims} dimensions, \
             from {utterances} utterances ({hours:.2} h)",
            args.out.display()
        )
    })?;
    Ok(Verdict::Passed)
}
