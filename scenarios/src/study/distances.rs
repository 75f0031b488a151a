//! How far apart trees are, beside trees grown on like speech.

use std::path::Path;

use corpus::dataset::Corpus;
use lexicon::dictionary::Lexicon;
use lexicon::language::Language;
use lvcsr::trees::Contexts;
use trainer::model::Model;
use trainer::training::Trainer;

use super::laboratory::{Laboratory, Pool};
use super::speech::{PARTS, part_name};
use super::{Figure, Reading, Source, StudyError};
use crate::cache::{Cache, Key};
use crate::corpora::CorpusRole;

/// Training speech in another language.
pub(super) struct ForeignData {
    corpora: [Corpus; 1],
    language: Language,
    /// A hash of the speech and the lexicon.
    pub key: Key,
}

impl ForeignData {
    pub fn open(
        source: &Source,
        lexicon_path: &Path,
        data: &Path,
        cache: &Cache,
        warnings: &mut Vec<String>,
    ) -> Result<Self, StudyError> {
        let (corpus, corpus_key) = source.open(CorpusRole::Training, data, cache, warnings)?;
        let language = Language::Lexicon(Lexicon::open(&data.join(lexicon_path))?);
        Ok(Self { corpora: [corpus], key: Key::of(&(corpus_key, &language)), language })
    }
}

impl Laboratory<'_> {
    pub(super) fn distances(
        &mut self,
        sizes: &[usize],
        foreign: Option<&ForeignData>,
    ) -> Result<Vec<Figure>, StudyError> {
        let materials = self.materials;
        let (general, accent) = (materials.general(), materials.accent());
        let mut foreign_trainer =
            foreign.map(|data| (Trainer::new(&data.corpora, &data.language), data.key));
        let mut entropies = Figure::new("Tree distances: H(T1|T2)", "states", "nats", sizes);
        let mut diffs = Figure::new("Tree distances: DIFF", "states", "DIFF", sizes);
        for &states in sizes {
            let (common, accented) =
                (self.tree(states, general.alone())?, self.tree(states, accent.alone())?);
            let contexts = Contexts::count(&common, &general.train)?;
            let mut note = |name: String, pairs: &[[&Model; 2]]| {
                let mut mean = [0.0; 2];
                for [first, second] in pairs {
                    let apart = contexts.compare(first, second)?.distance;
                    mean[0] += apart.first_given_second / pairs.len() as f64;
                    mean[1] += apart.diff / pairs.len() as f64;
                }
                entropies.push(&name, Reading::exact(mean[0]));
                diffs.push(&name, Reading::exact(mean[1]));
                Ok::<_, StudyError>(())
            };
            for pool in [general, accent] {
                note(
                    format!("{}, disjoint thirds", pool.name),
                    &pairs(&self.trees_of_parts(states, pool, 1)?),
                )?;
            }
            note(format!("general, {}", accent.name), &[[&common, &accented]])?;
            for speaker in materials.speakers() {
                let (name, own) = (&speaker.name, self.tree(states, speaker.alone())?);
                note(
                    format!("{name}, overlapping two-thirds"),
                    &pairs(&self.trees_of_parts(states, speaker, 2)?),
                )?;
                note(format!("{name}, {}", accent.name), &[[&own, &accented]])?;
                note(format!("{name}, general"), &[[&own, &common]])?;
            }
            if let Some((trainer, data_key)) = &mut foreign_trainer {
                let recipe = self.tree_recipe(states);
                let model = self.models.get_or_train(trainer, *data_key, &recipe)?;
                note("general, foreign".into(), &[[&common, &model]])?;
            }
        }
        Ok(vec![entropies, diffs])
    }

    /// A tree for each run of `count` of the pool's parts.
    fn trees_of_parts(
        &mut self,
        states: usize,
        pool: &Pool,
        count: usize,
    ) -> Result<Vec<Model>, StudyError> {
        let mix =
            |first| (first..first + count).map(|part| (part_name(&pool.key, part % PARTS), 1.0));
        (0..PARTS).map(|first| self.tree(states, mix(first).collect())).collect()
    }
}

/// Each with the next, round in a ring.
fn pairs(models: &[Model]) -> Vec<[&Model; 2]> {
    models
        .iter()
        .zip(models.iter().cycle().skip(1))
        .map(|(first, second)| [first, second])
        .collect()
}
