//! `uttersim export`.

use std::path::{Path, PathBuf};

use lexicon::list::WordList;
use recognizer::Recognizer;
use recognizer::image::Image;
use serde::Serialize;
use trainer::export::{ExportOptions, Exported, Saturation};

use super::pronounce::{ListFormatArgs, open_model};
use super::switches::SwitchArgs;
use crate::output::{Output, Verdict};

/// Warnings name at most this many pairs of entries.
const PAIRS_SHOWN: usize = 20;

/// Quantise a model and compile a word list into an image for the chip
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  uttersim export zh.model --list contacts.txt --out contacts.img"
)]
pub struct Args {
    /// A model file, or a built-in model
    model: PathBuf,
    /// The word list: text, CSV, a spreadsheet or vCard
    #[arg(long, value_name = "FILE")]
    list: PathBuf,
    /// Where to write the image
    #[arg(long, value_name = "IMAGE")]
    out: PathBuf,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    switches: SwitchArgs,
}

/// What any command that makes an image lets the user change. The defaults are the recipe's.
#[derive(clap::Args, Default, PartialEq)]
pub struct Choices {
    /// More words for a model that was trained with a lexicon
    #[arg(long, value_name = "FILE")]
    pub lexicon: Option<PathBuf>,
    #[command(flatten)]
    list_format: ListFormatArgs,
    /// Bits in each parameter: 16 or 8
    #[arg(long)]
    bits: Option<u8>,
    /// Add a state's Gaussians (true), or take the best (false)
    #[arg(long, value_name = "BOOL")]
    log_add: Option<bool>,
    /// Drop paths this many nats behind the best
    #[arg(long, value_name = "NATS")]
    beam: Option<f32>,
    /// The most states that stay active
    #[arg(long, value_name = "STATES")]
    max_active: Option<usize>,
    /// A frame that scores more states than this also stands for the next
    #[arg(long, value_name = "STATES")]
    busy_states: Option<usize>,
    /// Search with the widest beam and no cap, and score every frame
    #[arg(long, conflicts_with_all = ["beam", "max_active", "busy_states"])]
    unpruned: bool,
    /// The most that a state may cost a frame, above the background
    #[arg(long, value_name = "NATS")]
    ceiling: Option<f32>,
}

pub struct Compiled {
    list: WordList,
    pub exported: Exported,
    sound_alikes: Vec<(usize, usize)>,
    /// The indices of the entries whose pronunciation is guessed.
    guessed: Vec<usize>,
}

impl Choices {
    /// The image of `list` for `model`, after any warnings about it.
    pub fn compile(&self, model: &Path, list: &Path, out: &Output) -> anyhow::Result<Compiled> {
        let model = open_model(model, self.lexicon.as_deref())?;
        let list = self.list_format.open_list(list, out)?;
        let readings = model.language.list_readings(&list)?;
        model.language.format_guesses(&list, &readings).iter().for_each(|guess| out.warn(guess));
        let usual = model.recipe.export;
        let usual = if self.unpruned { usual.unpruned() } else { usual };
        let options = ExportOptions {
            bits: self.bits.unwrap_or(usual.bits),
            log_add: self.log_add.unwrap_or(usual.log_add),
            beam: self.beam.unwrap_or(usual.beam),
            max_active: self.max_active.unwrap_or(usual.max_active),
            busy_states: self.busy_states.unwrap_or(usual.busy_states),
            ceiling: self.ceiling.unwrap_or(usual.ceiling),
            ..usual
        };
        let mut sound_alikes = model.language.find_confusable_pairs(&readings);
        let guessed = (0..readings.len())
            .filter(|&index| !readings[index].guessed_words.is_empty())
            .collect();
        let exported = model.export_readings(&list, readings, &options)?;
        let Saturation { means, scales, costs } = exported.saturation;
        if exported.saturation.total() > 0 {
            out.warn(format_args!(
                "{means} means, {scales} scales and {costs} costs saturate in {} bits",
                options.bits
            ));
        }
        warn_of_pairs(out, &list, &exported.homophones, "sounds the same as");
        sound_alikes.retain(|pair| exported.homophones.binary_search(pair).is_err());
        warn_of_pairs(out, &list, &sound_alikes, "sounds much like");
        Ok(Compiled { list, exported, sound_alikes, guessed })
    }
}

#[derive(Serialize)]
struct Summary<'a> {
    entries: usize,
    model_bytes: usize,
    image_bytes: usize,
    workspace_bytes: usize,
    nodes: usize,
    saturation: Saturation,
    homophones: Vec<[&'a str; 2]>,
    sound_alikes: Vec<[&'a str; 2]>,
    guessed: Vec<&'a str>,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    files::check_output_file(&args.out)?;
    let Compiled { list, exported, sound_alikes, guessed } =
        args.choices.compile(&args.model, &args.list, out)?;
    let bytes = args.switches.apply(&exported.bytes, &args.model)?;
    files::write_atomic(&args.out, &bytes)?;
    let labels = |&(a, b): &(usize, usize)| [a, b].map(|at| list.entries[at].label.as_str());
    let summary = Summary {
        entries: list.entries.len(),
        model_bytes: exported.model_bytes,
        image_bytes: exported.bytes.len(),
        workspace_bytes: Recognizer::compute_workspace_bytes(&Image::parse(&bytes)?),
        nodes: exported.nodes,
        saturation: exported.saturation,
        homophones: exported.homophones.iter().map(labels).collect(),
        sound_alikes: sound_alikes.iter().map(labels).collect(),
        guessed: guessed.iter().map(|&index| list.entries[index].label.as_str()).collect(),
    };
    let Summary { entries, model_bytes, image_bytes, .. } = summary;
    out.result(&summary, || {
        format!(
            "{}: {entries} entries in {image_bytes} bytes, of which the model is {model_bytes}",
            args.out.display()
        )
    })?;
    Ok(Verdict::Passed)
}

fn warn_of_pairs(out: &Output, list: &WordList, pairs: &[(usize, usize)], relation: &str) {
    for &(first, second) in pairs.iter().take(PAIRS_SHOWN) {
        let (first, second) = (&list.entries[first], &list.entries[second]);
        out.warn(format_args!(
            "{}:{}: `{}` {relation} `{}` (line {})",
            list.name, second.line, second.label, first.label, first.line
        ));
    }
    if pairs.len() > PAIRS_SHOWN {
        let more = pairs.len() - PAIRS_SHOWN;
        out.warn(format_args!("and {more} more such pairs (`export --json` lists them all)"));
    }
}
