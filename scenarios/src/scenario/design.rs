//! One model on one chip, built one axis value at a time.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use corpus::noise::Noise;
use lexicon::language::Language;
use recognizer::frontend::MAX_DIMS;
use sim::chip::{
    AccessLatency, CacheConfig, Chip, Core, MemoryConfig, MemoryRegion, SpeechUnitConfig,
};
use sim::units::{Bytes, Hertz};
use trainer::features::{Energy, FeatureSpec};
use trainer::model::{Model, ModelError};
use trainer::recipe::{Recipe, Tones, Topology, Units};

use super::Scenario;
use super::patch::{PatchError, patch_field};
use crate::analytic;
use crate::cache::Key;
use crate::technology::Technology;

/// The ROM that `model_in: [Rom]` gives a chip without one.
const DEFAULT_ROM: MemoryConfig =
    MemoryConfig { bytes: Bytes(2 << 20), access: AccessLatency::WaitStates(0), cache: None };
/// The flash that `model_in: [Flash]` gives a chip without one.
const DEFAULT_FLASH: MemoryConfig =
    MemoryConfig { bytes: Bytes(16 << 20), access: AccessLatency::Nanoseconds(50), cache: None };
/// The line size of a cache that `cache_bytes` adds.
const DEFAULT_LINE_BYTES: Bytes = Bytes(16);

/// A value of the `model` axis.
pub(crate) struct PretrainedModel {
    /// The hash of `bytes`.
    pub key: Key,
    pub bytes: Vec<u8>,
    pub model: Model,
}

/// Every input of one point's metrics.
#[derive(Clone)]
pub(crate) struct Design {
    pub recipe: Recipe,
    pub pretrained: Option<Arc<PretrainedModel>>,
    /// Each list is truncated to this many entries.
    pub list_size: Option<usize>,
    /// The noise mixed into the test speech, and the signal-to-noise ratio in decibels.
    pub noise: Option<(Noise, f32)>,
    /// Whether the floating-point reference runs too.
    pub floats: bool,
    pub chip: Chip,
    pub technology: Arc<Technology>,
}

impl Design {
    /// Equal for equal designs.
    pub fn compute_key(&self) -> Key {
        let Self { recipe, pretrained, list_size, noise, floats, chip, technology } = self;
        let model = pretrained.as_ref().map(|pretrained| pretrained.key);
        Key::of(&(recipe, model, list_size, noise, floats, chip, &**technology))
    }

    /// A lower bound on the bytes of its Gaussians, known before training.
    pub fn compute_min_bytes(&self, language: &Language) -> Bytes {
        // `full_size_hours` shrinks a recipe most when there is no speech.
        let Recipe { units, tones, topology, mixtures, gaussians, covariance, export, .. } =
            self.recipe.scale_to_hours(0.0);
        let has_standard_states =
            *language == Language::Mandarin && topology == Topology::default();
        let state_count = match (units, tones) {
            _ if !has_standard_states => 0,
            (Units::Monophone, _) => 208,
            // A tree stops splitting when the speech runs out, so only its roots are certain.
            (Units::Tree(states), _) => states.min(208),
            (Units::Biphone, Tones::Toneless) => 358,
            (Units::Biphone, _) => 790,
        };
        let trained_count = self.pretrained.as_ref().map(|pretrained| pretrained.model.gaussians());
        let gaussian_count = trained_count.or(gaussians).unwrap_or(state_count * mixtures);
        analytic::least_bytes(gaussian_count, self.recipe.dims(), covariance, export.bits)
    }
}

/// The base design, and the files that axes may name.
pub(crate) struct DesignContext {
    directory: PathBuf,
    base: Design,
    clock_budget: Option<Hertz>,
    models: BTreeMap<String, Arc<PretrainedModel>>,
}

impl DesignContext {
    /// For a scenario file in `directory`.
    pub fn new(scenario: &Scenario, directory: &Path) -> Result<Self, ModelError> {
        let (clock_budget, chip) = (scenario.budgets.clock_hz, Chip::default());
        let base = Design {
            recipe: Recipe::preset("reference").expect("it is a preset"),
            pretrained: None,
            list_size: None,
            noise: None,
            floats: false,
            chip: Chip { clock_hz: clock_budget.unwrap_or(chip.clock_hz), ..chip },
            technology: Arc::default(),
        };
        let mut context =
            Self { directory: directory.into(), base, clock_budget, models: BTreeMap::new() };
        for name in scenario.list_axes().flat_map(|axes| axes.get_models()) {
            let model = Model::open(context.resolve_path(name, Model::shipped()))?;
            let bytes = model.to_bytes();
            let key = blake3::hash(&bytes).into();
            context.models.insert(name.clone(), Arc::new(PretrainedModel { key, bytes, model }));
        }
        Ok(context)
    }

    /// Whether any pretrained model was trained on synthetic speech.
    pub fn has_synthetic_model(&self) -> bool {
        self.models.values().any(|pretrained| pretrained.model.provenance.synthetic)
    }

    /// The languages of the pretrained models.
    pub fn list_languages(&self) -> impl Iterator<Item = &Language> {
        self.models.values().map(|pretrained| &pretrained.model.language)
    }

    /// `name` itself if it is one of `presets`, or else a path beside the scenario.
    fn resolve_path<'a>(&self, name: &str, presets: impl IntoIterator<Item = &'a str>) -> PathBuf {
        if presets.into_iter().any(|preset| preset == name) {
            name.into()
        } else {
            self.directory.join(name)
        }
    }

    pub fn create_builder(&self) -> DesignBuilder<'_> {
        DesignBuilder { context: self, design: self.base.clone(), error: None, ignored: false }
    }
}

/// A design to which axis values are being applied.
pub(crate) struct DesignBuilder<'a> {
    context: &'a DesignContext,
    pub design: Design,
    /// The first error.
    error: Option<String>,
    /// Set by a value for a part that the design does not have.
    pub ignored: bool,
}

impl DesignBuilder<'_> {
    /// The design, or the reason why it is impossible.
    pub fn build(self) -> Result<Design, String> {
        let Self { design, error: None, .. } = self else {
            return Err(self.error.unwrap_or_default());
        };
        design.recipe.validate().map_err(|error| error.to_string())?;
        let Recipe { neural, features, .. } = &design.recipe;
        if neural.as_ref().is_some_and(|neural| !neural.fits_chip(features.statics())) {
            return Err("the recipe's network is too large for a chip".into());
        }
        design.chip.validate().map_err(|error| error.to_string())?;
        match &design.pretrained {
            Some(it) if it.model.recipe.trained_part() != design.recipe.trained_part() => {
                Err("a `model` is trained already, so it takes no training axis".into())
            }
            _ => Ok(design),
        }
    }

    fn record_error<T>(&mut self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| _ = self.error.get_or_insert(error.to_string())).ok()
    }

    pub fn load_recipe(&mut self, name: &str) {
        let path = self.context.resolve_path(name, Recipe::presets());
        if let Some(recipe) = self.record_error(Recipe::open(path)) {
            self.design.recipe = recipe;
        }
    }

    pub fn set_model(&mut self, name: &str) {
        let pretrained = &self.context.models[name];
        self.design.recipe = pretrained.model.recipe.clone();
        self.design.pretrained = Some(pretrained.clone());
    }

    pub fn set_dims(&mut self, dims: usize) {
        if let Some(transform) = &mut self.design.recipe.transform {
            transform.dims = dims;
        } else if let Some(neural) = &mut self.design.recipe.neural {
            neural.dims = dims.saturating_sub(neural.tandem);
        } else if let Some(features) = self.record_error(lay_out(self.design.recipe.features, dims))
        {
            self.design.recipe.features = features;
        }
    }

    fn has_trained_features(&self) -> bool {
        self.design.recipe.transform.is_some() || self.design.recipe.neural.is_some()
    }

    pub fn set_cepstra(&mut self, count: usize) {
        let has_trained_features = self.has_trained_features();
        let features = &mut self.design.recipe.features;
        features.cepstra = count;
        // The analysis keeps max(cepstra, deltas, delta_deltas) terms, and a projection reads all.
        if has_trained_features {
            features.deltas = features.deltas.min(count);
            features.delta_deltas = features.delta_deltas.min(count);
        }
    }

    /// Applies `update`, unless a transform or a network replaces the deltas and energy terms.
    pub fn update_deltas(&mut self, update: impl FnOnce(&mut FeatureSpec)) {
        self.ignored = self.has_trained_features();
        if !self.ignored {
            update(&mut self.design.recipe.features);
        }
    }

    pub fn set_snr_db(&mut self, snr_db: Option<f32>) {
        if snr_db.is_some_and(|snr_db| !(-20.0..=120.0).contains(&snr_db)) {
            self.error.get_or_insert("snr_db must be from -20 to 120, or None".into());
        }
        self.design.noise = snr_db.map(|snr_db| (Noise::default(), snr_db));
    }

    pub fn set_noise_color(&mut self, color: Noise) {
        self.ignored = self.design.noise.as_mut().map(|noise| noise.0 = color).is_none();
    }

    pub fn load_chip(&mut self, name: &str) {
        let path = self.context.resolve_path(name, sim::chip::PRESETS.map(|(name, _)| name));
        let Some(chip) = self.record_error(Chip::load(&path)) else { return };
        if let Some(table) = &chip.technology {
            self.open_technology(table, &path.with_file_name(table));
        }
        let clock_hz = self.context.clock_budget.unwrap_or(chip.clock_hz);
        self.design.chip = Chip { clock_hz, ..chip };
    }

    pub fn load_technology(&mut self, name: &str) {
        self.open_technology(name, &self.context.directory.join(name));
    }

    fn open_technology(&mut self, name: &str, path: &Path) {
        let table = if name == Technology::BUILT_IN {
            Ok(Technology::default())
        } else {
            Technology::open(path)
        };
        if let Some(table) = self.record_error(table) {
            self.design.technology = Arc::new(table);
        }
    }

    /// The port is 32 bits per lane, unless `port_bits` narrows it.
    pub fn set_lanes(&mut self, lanes: u32) {
        let unit = SpeechUnitConfig { lanes, port_bits: lanes.saturating_mul(32) };
        self.design.chip.speech_unit = (lanes > 0).then_some(unit);
    }

    pub fn set_port_bits(&mut self, bits: u32) {
        self.ignored =
            self.design.chip.speech_unit.as_mut().map(|unit| unit.port_bits = bits).is_none();
    }

    pub fn set_model_region(&mut self, region: MemoryRegion) {
        let chip = &mut self.design.chip;
        chip.model_in = region;
        match region {
            MemoryRegion::Ram => {}
            MemoryRegion::Rom => _ = chip.rom.get_or_insert(DEFAULT_ROM),
            MemoryRegion::Flash => _ = chip.flash.get_or_insert(DEFAULT_FLASH),
        }
    }

    /// The memory in `region`, if it holds the model.
    fn get_model_memory(&mut self, region: MemoryRegion) -> Option<&mut MemoryConfig> {
        let chip = &mut self.design.chip;
        self.ignored = chip.model_in != region;
        let memory = if region == MemoryRegion::Rom { &mut chip.rom } else { &mut chip.flash };
        memory.as_mut().filter(|_| !self.ignored)
    }

    pub fn set_access(&mut self, region: MemoryRegion, access: AccessLatency) {
        if let Some(memory) = self.get_model_memory(region) {
            memory.access = access;
        }
    }

    pub fn set_cache_bytes(&mut self, bytes: Bytes) {
        if let Some(flash) = self.get_model_memory(MemoryRegion::Flash) {
            let line_bytes = flash.cache.map_or(DEFAULT_LINE_BYTES, |cache| cache.line_bytes);
            flash.cache = (bytes > Bytes(0)).then_some(CacheConfig { bytes, line_bytes });
        }
    }

    /// Sets the recipe or chip field at the dotted `path` to the RON value `ron`.
    pub fn set_field(&mut self, path: &str, ron: &str) {
        let Design { recipe, chip, .. } = &mut self.design;
        let segments: Vec<&str> = path.split('.').collect();
        match segments[..] {
            ["recipe", "mixtures"] => recipe.gaussians = None,
            ["chip", "core", "Custom", _, ..] => chip.core = Core::Custom(chip.core.get_timing()),
            _ => {}
        }
        let result = match &segments[..] {
            ["recipe", rest @ ..] if !rest.is_empty() => {
                patch_field(recipe, rest, ron).map(|patched| *recipe = patched)
            }
            ["chip", rest @ ..] if !rest.is_empty() => {
                patch_field(chip, rest, ron).map(|patched| *chip = patched)
            }
            _ => Err(PatchError::Invalid("a path starts with `recipe.` or `chip.`".into())),
        };
        match result {
            Err(PatchError::AbsentPart) => self.ignored = true,
            Err(error) => _ = self.error.get_or_insert(format!("the axis `{path}`: {error}")),
            Ok(()) if path == "chip.model_in" => self.set_model_region(self.design.chip.model_in),
            Ok(()) if path == "chip.technology" => {
                let name = self.design.chip.technology.clone();
                self.load_technology(name.as_deref().unwrap_or(Technology::BUILT_IN));
            }
            Ok(()) => {}
        }
    }
}

/// `features` with `dims` dimensions, laid out as the studies do: three terms of energy, then
/// cepstra and their deltas, and from 38 dimensions on their delta-deltas too. 32 is the accent
/// study's 12, 11 and 9 with no energy.
pub(crate) fn lay_out(features: FeatureSpec, dims: usize) -> Result<FeatureSpec, String> {
    let none = Energy { level: false, delta: false, delta_delta: false };
    let (cepstra, deltas, delta_deltas, energy) = match dims {
        32 => (12, 11, 9, none),
        4..38 => ((dims - 2) / 2, (dims - 3) / 2, 0, Energy::default()),
        38..=MAX_DIMS => ((dims - 1) / 3, (dims - 2) / 3, (dims - 3) / 3, Energy::default()),
        _ => return Err(format!("dims must be from 4 to {MAX_DIMS}, not {dims}")),
    };
    Ok(FeatureSpec { cepstra, deltas, delta_deltas, energy, ..features })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_count_of_dimensions_has_a_layout() {
        let layout = |dims| lay_out(FeatureSpec::default(), dims).unwrap();
        for dims in 4..=64 {
            assert_eq!(layout(dims).dims(), dims);
            layout(dims).validate().unwrap();
        }
        let counts = [23, 31, 45].map(layout).map(|it| (it.cepstra, it.deltas, it.delta_deltas));
        assert_eq!(counts, [(10, 10, 0), (14, 14, 0), (14, 14, 14)]);
    }
}
