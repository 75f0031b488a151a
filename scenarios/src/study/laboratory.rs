//! Trains and tests a study's systems. They share one trainer, and so its features and first alignments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use corpus::dataset::{Corpus, Utterance};
use lexicon::dictionary::Lexicon;
use lexicon::language::Language;
use lexicon::pinyin;
use lvcsr::adaptation::Method;
use lvcsr::decoder::{Decoder, Transcript};
use lvcsr::lm::{Estimation, NgramModel};
use lvcsr::scoring::Errors;
use lvcsr::tokens::Token;
use trainer::model::Model;
use trainer::recipe::{Recipe, Shares};
use trainer::training::{Progress, Report, Trainer};

use super::caching::ModelCache;
use super::speech::parts;
use super::{Group, Reading, Study, StudyError};
use crate::cache::{Cache, Key};
use crate::corpora::CorpusRole;

/// The share of a speaker's own speech in their system; the rest is the accent's.
const OWN_SHARE: f32 = 0.7;

/// Shares of the training weight, by the names of pools or their parts.
pub(super) type Mix = BTreeMap<String, f32>;

/// Speech to learn from, and any to report on.
pub(super) struct Pool {
    /// What figures call it.
    pub name: String,
    /// What shares call it.
    pub key: String,
    pub train: [Corpus; 1],
    pub test: Vec<Utterance>,
}

impl Pool {
    /// All the weight on this pool.
    pub fn alone(&self) -> Mix {
        Mix::from([(self.key.clone(), 1.0)])
    }

    /// `share` of the weight on this pool, and the rest on `other`.
    pub fn mixed(&self, share: f32, other: &Self) -> Mix {
        Mix::from([(self.key.clone(), share), (other.key.clone(), 1.0 - share)])
    }
}

/// A study's data, opened.
pub(super) struct Materials {
    pub language: Language,
    lm: NgramModel,
    /// The general pool, any accent, then the speakers.
    pools: Vec<Pool>,
    parts: Vec<Corpus>,
    /// Whether any speech is, to train or to test on.
    pub synthetic: bool,
    /// A hash of the language and of all training speech, since the pools share first alignments.
    pub training_key: Key,
    /// A hash of `training_key`, the test speech, the pools' names and the language model.
    pub key: Key,
}

impl Materials {
    pub fn open(
        study: &Study,
        data: &Path,
        cache: &Cache,
        warnings: &mut Vec<String>,
    ) -> Result<Self, StudyError> {
        let lexicon = study.lexicon.as_ref().map(|path| Lexicon::open(&data.join(path)));
        let language = lexicon.transpose()?.map_or(Language::Mandarin, Language::Lexicon);
        let (name, key) = ("general".into(), "pool 0".into());
        let (general, general_key) =
            study.general.open(CorpusRole::Training, data, cache, warnings)?;
        let mut pools = vec![Pool { name, key, train: [general], test: vec![] }];
        let (mut train_keys, mut test_keys) = (vec![general_key], Vec::new());
        let mut synthetic = pools[0].train[0].synthetic;
        for Group { name, train, test } in study.accent.iter().chain(&study.speakers) {
            let (name, key) = (name.clone(), format!("pool {}", pools.len()));
            let (train, train_key) = train.open(CorpusRole::Training, data, cache, warnings)?;
            let (test, test_key) = test.open(CorpusRole::Evaluation, data, cache, warnings)?;
            train_keys.push(train_key);
            test_keys.push((name.clone(), test_key));
            synthetic |= train.synthetic || test.synthetic;
            pools.push(Pool { name, key, train: [train], test: test.utterances });
        }
        let all = pools.iter().map(|pool| parts(&pool.key, pool.train[0].clone()));
        let parts = all.collect::<Result<Vec<_>, _>>()?.concat();
        let lm = match &study.lm {
            Some(path) => NgramModel::open(&data.join(path))?,
            None => free_loop(&language, &parts)?,
        };
        let lm_bytes = study.lm.as_ref().map(|path| files::read_bytes(data.join(path)));
        let lm_key = lm_bytes.transpose()?.map(|bytes| Key::from(blake3::hash(&bytes)));
        let training_key = Key::of(&(&language, train_keys));
        let key = Key::of(&(training_key, test_keys, lm_key));
        Ok(Self { language, lm, pools, parts, synthetic, training_key, key })
    }

    pub fn general(&self) -> &Pool {
        &self.pools[0]
    }

    /// The study's check has seen to it that there is one.
    pub fn accent(&self) -> &Pool {
        &self.pools[1]
    }

    pub fn speakers(&self) -> &[Pool] {
        &self.pools[2..]
    }

    /// What a system for `speaker` is trained on.
    pub fn own_mix(&self, speaker: &Pool) -> Mix {
        speaker.mixed(OWN_SHARE, self.accent())
    }

    /// What errors are counted in.
    pub fn token(&self) -> Token {
        if self.language == Language::Mandarin { Token::Syllable } else { Token::Word }
    }

    pub fn error_name(&self) -> String {
        format!("{:?} error, %", self.token()).to_lowercase()
    }

    /// The error in what was heard, in percent.
    pub fn error(&self, heard: &[(&Utterance, String)]) -> Reading {
        let tally = Errors::count(self.token(), heard).tally();
        Reading::percent(tally.rate, tally.interval)
    }
}

/// Every syllable or word of `corpora`, each as likely as any other.
fn free_loop(language: &Language, corpora: &[Corpus]) -> Result<NgramModel, StudyError> {
    let tokens = |utterance: &Utterance| match language {
        Language::Mandarin => {
            pinyin::read_leniently(&utterance.text).flatten().map(|one| one.to_string()).collect()
        }
        Language::Lexicon(_) => Token::Word.cut(&utterance.text),
    };
    let all: BTreeSet<String> =
        corpora.iter().flat_map(|corpus| &corpus.utterances).flat_map(tokens).collect();
    Ok(Estimation { order: 1, prune: 0.0, vocabulary: None }.run(&[Vec::from_iter(all)])?)
}

pub(super) struct Laboratory<'a> {
    pub study: &'a Study,
    pub materials: &'a Materials,
    pub report: Report<'a>,
    pub models: ModelCache<'a>,
    trainer: Trainer<'a>,
}

impl<'a> Laboratory<'a> {
    pub fn new(
        study: &'a Study,
        materials: &'a Materials,
        cache: &'a Cache,
        report: Report<'a>,
    ) -> Self {
        let trainer = Trainer::new(&materials.parts, &materials.language);
        Self { study, materials, report, models: ModelCache::new(cache, report), trainer }
    }

    fn train_model(&mut self, recipe: &Recipe) -> Result<Model, StudyError> {
        self.models.get_or_train(&mut self.trainer, self.materials.training_key, recipe)
    }

    /// A system whose tree is grown on one mix, and whose Gaussians are fitted to another.
    pub fn system(&mut self, states: usize, tree: Mix, mixtures: Mix) -> Result<Model, StudyError> {
        let recipe = Recipe { shares: Shares { tree, mixtures }, ..self.study.recipe_with(states) };
        self.train_model(&recipe)
    }

    /// A system that is only good for its tree.
    pub fn tree(&mut self, states: usize, mix: Mix) -> Result<Model, StudyError> {
        let shares = Shares { tree: mix.clone(), mixtures: mix };
        self.train_model(&Recipe { shares, ..self.tree_recipe(states) })
    }

    pub fn tree_recipe(&self, states: usize) -> Recipe {
        let recipe = self.study.recipe_with(states);
        Recipe { gaussians: None, mixtures: 1, mmi: None, speaker_adaptive: false, ..recipe }
    }

    /// What `model` hears in `utterances`, after adapting to each speaker with any `methods`.
    pub fn hear<'u>(
        &self,
        model: &Model,
        utterances: &'u [Utterance],
        methods: &[Method],
    ) -> Result<Vec<(&'u Utterance, String)>, StudyError> {
        (self.report)(Progress { stage: "decoding", done: 0, total: 1 });
        let decoder = Decoder::new(model, &self.materials.lm, self.study.recipe.decoding)?;
        let transcripts = decoder.decode(utterances, methods, &|_| ())?.transcripts;
        Ok(utterances.iter().zip(transcripts.iter().map(Transcript::text)).collect())
    }
}
