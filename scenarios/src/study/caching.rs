//! Caches a study's trained models, so that experiments and later runs share them.

use trainer::model::Model;
use trainer::recipe::Recipe;
use trainer::training::{Report, Trainer};

use super::StudyError;
use crate::cache::{Cache, Key, Stage};

/// What a run of a study computed because it was not in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheMisses {
    /// Models trained.
    pub model_count: usize,
    /// Experiments run.
    pub experiment_count: usize,
}

pub(super) struct ModelCache<'a> {
    cache: &'a Cache,
    on_progress: Report<'a>,
    pub miss_count: usize,
}

impl<'a> ModelCache<'a> {
    pub fn new(cache: &'a Cache, on_progress: Report<'a>) -> Self {
        Self { cache, on_progress, miss_count: 0 }
    }

    /// `data_key` is a hash of the corpora and the language of `trainer`.
    pub fn get_or_train(
        &mut self,
        trainer: &mut Trainer,
        data_key: Key,
        recipe: &Recipe,
    ) -> Result<Model, StudyError> {
        // Training does not read `export` or `decoding`, so changing them retrains nothing.
        let key = Key::of(&(data_key, recipe.trained_part(), recipe.tones));
        let cached = self.cache.bytes(Stage::Study, key);
        if let Some(mut model) = cached.and_then(|bytes| Model::from_bytes(&bytes).ok()) {
            (model.recipe.export, model.recipe.decoding) = (recipe.export, recipe.decoding);
            return Ok(model);
        }
        let model = trainer.train(recipe, self.on_progress)?.model;
        self.cache.put_bytes(Stage::Study, key, &model.to_bytes())?;
        self.miss_count += 1;
        Ok(model)
    }
}
