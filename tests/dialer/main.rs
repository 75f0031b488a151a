//! What a dialer needs beyond a first choice, on a model trained on synthetic speech.

mod adaptation;
mod bound;
mod chip;
mod eval;
mod listening;
mod rejection;

use std::sync::LazyLock;

use corpus::dataset::Corpus;
use corpus::synth::{self, Crowd, Name, Voice};
use lexicon::language::Language;
use lexicon::list::WordList;
use recognizer::image::Image;
use tempfile::TempDir;
use trainer::evaluate::{Heard, recognise};
use trainer::export::ExportOptions;
use trainer::model::Model;
use trainer::recipe::Recipe;
use trainer::training::Trainer;

/// How many of [`NAMES`] are on the list.
const LISTED: usize = 30;

static NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| synth::names(2 * LISTED, 1));
static MODEL: LazyLock<Model> = LazyLock::new(|| {
    train(&Recipe::default(), &Crowd { seed: 1, speakers: 24, ..Crowd::default() })
});

fn train(recipe: &Recipe, crowd: &Crowd) -> Model {
    let folder = TempDir::new().unwrap();
    synth::write_corpus(&folder, &crowd.sentences()).unwrap();
    let corpora = [Corpus::open(folder.path()).unwrap()];
    Trainer::new(&corpora, &Language::Mandarin).train(recipe, &|_| ()).unwrap().model
}

fn image_of(model: &Model, options: &ExportOptions) -> Vec<u8> {
    let list = WordList::parse("names", &synth::list_text(&NAMES[..LISTED])).unwrap();
    model.export(&list, options).unwrap().bytes
}

/// What [`MODEL`] makes of one speaker's clips.
fn hear(options: &ExportOptions, clips: Vec<Vec<i16>>) -> Vec<Heard> {
    recognise(&Image::parse(&image_of(&MODEL, options)).unwrap(), &[clips]).remove(0)
}

fn say(voice: &Voice, names: impl IntoIterator<Item = usize>) -> Vec<Vec<i16>> {
    names.into_iter().zip(0..).map(|(name, take)| voice.say(&NAMES[name].pinyin, take)).collect()
}
