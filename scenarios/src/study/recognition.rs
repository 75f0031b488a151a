//! The experiments that decode continuous speech.

use corpus::dataset::{Corpus, Utterance, speakers};
use lvcsr::adaptation::{Method, adapt};
use lvcsr::trees::Contexts;
use trainer::training::Trainer;

use super::laboratory::Laboratory;
use super::{Figure, Reading, StudyError};
use crate::cache::Key;

impl Laboratory<'_> {
    pub(super) fn weights(
        &mut self,
        states: usize,
        shares: &[f32],
    ) -> Result<Vec<Figure>, StudyError> {
        let materials = self.materials;
        let (general, accent) = (materials.general(), materials.accent());
        let across = format!("share of {} in training", accent.name);
        let title = format!("Training weight, tested on {}", accent.name);
        let mut errors = Figure::new(&title, &across, &materials.error_name(), shares);
        let up = "H(other tree | this tree), nats";
        let mut entropies = Figure::new("Trees along the training weight", &across, up, shares);
        let mut others = vec![(&accent.name, self.tree(states, accent.alone())?)];
        for speaker in materials.speakers() {
            others.push((&speaker.name, self.tree(states, speaker.alone())?));
        }
        for &share in shares {
            let mix = accent.mixed(share, general);
            let systems = [
                ("Gaussians only", self.system(states, general.alone(), mix.clone())?),
                ("tree too", self.system(states, mix.clone(), mix)?),
            ];
            for (what, model) in &systems {
                for (when, methods) in [("", &[][..]), (", adapted", &[Method::Cmllr])] {
                    let heard = self.hear(model, &accent.test, methods)?;
                    errors.push(&format!("{what}{when}"), materials.error(&heard));
                }
            }
            let (_, own) = &systems[1];
            let contexts = Contexts::count(own, &general.train)?;
            for (name, other) in &others {
                let apart = contexts.compare(other, own)?.distance;
                entropies.push(name, Reading::exact(apart.first_given_second));
            }
        }
        Ok(vec![errors, entropies])
    }

    pub(super) fn sizes(&mut self, sizes: &[usize]) -> Result<Vec<Figure>, StudyError> {
        let materials = self.materials;
        let figure = |who: &str| {
            let title = format!("Adapted systems by tree size, tested on {who}");
            Figure::new(&title, "states", &materials.error_name(), sizes)
        };
        let mut overall = figure("all speakers");
        let mut each: Vec<_> = materials.speakers().iter().map(|one| figure(&one.name)).collect();
        for &states in sizes {
            let pools =
                [("general", Some(materials.general())), ("accent", Some(materials.accent()))];
            for (kind, pool) in pools.into_iter().chain([("speaker", None)]) {
                let shared = pool.map(|pool| self.system(states, pool.alone(), pool.alone()));
                let (shared, mut pooled) = (shared.transpose()?, Vec::new());
                for (speaker, figure) in materials.speakers().iter().zip(&mut each) {
                    let mix = materials.own_mix(speaker);
                    let start =
                        shared.clone().map_or_else(|| self.system(states, mix.clone(), mix), Ok)?;
                    let model = adapt(&start, &speaker.train, &[Method::Map])?.model;
                    let heard = self.hear(&model, &speaker.test, &[])?;
                    figure.push(kind, materials.error(&heard));
                    pooled.extend(heard);
                }
                overall.push(kind, materials.error(&pooled));
            }
        }
        Ok([overall].into_iter().chain(each).collect())
    }

    pub(super) fn baseline(&mut self, held_out: usize) -> Result<Vec<Figure>, StudyError> {
        let (materials, [whole]) = (self.materials, &self.materials.general().train);
        let part = |tested: bool| -> Vec<Utterance> {
            let chosen = speakers(&whole.utterances)
                .zip(1..)
                .filter(|(_, at)| (at % held_out == 0) == tested);
            chosen.flat_map(|(own, _)| own.to_vec()).collect()
        };
        let (train, test) = ([Corpus { utterances: part(false), ..whole.clone() }], part(true));
        if test.is_empty() {
            let problem = format!("{} has fewer than {held_out} speakers", whole.name);
            return Err(StudyError::Invalid(problem));
        }
        let trainer = &mut Trainer::new(&train, &materials.language);
        let data_key = Key::of(&(materials.training_key, held_out));
        let model = self.models.get_or_train(trainer, data_key, &self.study.recipe)?;
        let title = format!("Baseline, tested on {} utterances of held-out speakers", test.len());
        let mut figure = Figure::new(&title, "states", &materials.error_name(), &[model.states()]);
        figure.push("unadapted", materials.error(&self.hear(&model, &test, &[])?));
        Ok(vec![figure])
    }
}
