//! One small system for the tests, trained on synthetic speech. Its lexicon spells pinyin letter by
//! letter, so that words have from one phone to six.

use std::sync::LazyLock;

use corpus::dataset::{Corpus, Utterance};
use corpus::synth::{Crowd, Name, Take};
use lexicon::dictionary::Lexicon;
use lexicon::language::Language;
use lexicon::pinyin::Syllable;
use trainer::model::Model;
use trainer::recipe::Recipe;
use trainer::training::Trainer;

use crate::lm::{Estimation, NgramModel};

const RECIPE: &str =
    "(units: Tree(160), questions: (phonetic: true, word_edges: true, wide: true), realign: true,
    topology: (phone: 2), gaussians: 500, sharing: SplitAndMerge, speaker_adaptive: true)";

pub static TRAINING: LazyLock<[Corpus; 1]> = LazyLock::new(|| {
    [corpus(Crowd { speakers: 12, utterances_each: 25, ..Crowd::default() }.sentences())]
});

pub static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let spell = |word: String| {
        format!("{word}{}\n", word.chars().flat_map(|letter| [' ', letter]).collect::<String>())
    };
    let text: String = Syllable::all().map(|syllable| spell(syllable.to_string())).collect();
    let language = Language::Lexicon(Lexicon::parse("letters", &(text + "[hum] m a n\n")).unwrap());
    let recipe: Recipe = files::parse_ron("recipe", RECIPE).unwrap();
    Trainer::new(&*TRAINING, &language).train(&recipe, &|_| ()).unwrap().model
});

pub fn corpus(takes: Vec<Take>) -> Corpus {
    let utterance = |take: Take| Utterance {
        text: take.text.replace(char::is_numeric, ""),
        ..take.utterance(take.samples())
    };
    Corpus {
        name: "synthetic".into(),
        utterances: takes.into_iter().map(utterance).collect(),
        synthetic: true,
    }
}

/// A new speaker says each of `sentences`, which are in pinyin with tones.
pub fn saying(sentences: &[&str]) -> Corpus {
    let names: Vec<Name> =
        sentences.iter().map(|&text| Name { label: text.into(), pinyin: text.into() }).collect();
    corpus(
        Crowd { seed: 5, speakers: 1, utterances_each: names.len() as u32, ..Crowd::default() }
            .words(&names),
    )
}

pub fn lm<'a>(order: usize, sentences: impl IntoIterator<Item = &'a str>) -> NgramModel {
    let sentences: Vec<Vec<&str>> =
        sentences.into_iter().map(|text| text.split(' ').collect()).collect();
    Estimation { order, prune: 0.0, vocabulary: None }.run(&sentences).unwrap()
}
