//! Recipes: all the choices that go into a model, written in RON.

use std::path::Path;

use recognizer::frontend::{MAX_DIMS, MAX_RADIUS};
use serde::{Deserialize, Serialize};

use crate::export::ExportOptions;
use crate::features::FeatureSpec;
pub use crate::perturbation::Perturbation;
pub use crate::training::{Mmi, Neural, Shares, Transform};
use crate::units::Attribute;
pub use crate::units::{Questions, Topology};

const PRESETS: [(&str, &str); 4] = [
    ("reference", include_str!("../recipes/reference.ron")),
    ("dialer", include_str!("../recipes/dialer.ron")),
    ("triphones", include_str!("../recipes/triphones.ron")),
    ("lvcsr", include_str!("../recipes/lvcsr.ron")),
];

/// A tree is not scaled below three states for each of 40 phones.
const MIN_SCALED_STATES: usize = 120;

/// How much of a phone's context its states depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Units {
    /// None: 208 states in Mandarin.
    Monophone,
    /// The next phone: 358 states. In Mandarin only initials depend on it.
    Biphone,
    /// Both neighbours, tied into this many states by decision trees.
    Tree(usize),
}

/// What becomes of Mandarin's tones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Tones {
    /// They are ignored.
    Toneless,
    /// Finals have states for each tone, and a word is listened for in its dictionary tones.
    Tonal,
    /// The same model, with a branch in each word for tone sandhi.
    Sandhi,
    /// The same model, with branches in each word for tone sandhi and the neutral tone.
    MultiTone,
}

/// The shape of every Gaussian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CovarianceKind {
    /// A variance for each dimension.
    Diagonal,
    /// A whole matrix.
    Full,
}

/// How Gaussians are shared among states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Sharing {
    /// Each state has the same number.
    Even,
    /// The total is the same, but states with more frames have more.
    ByNeed,
    /// The same, and at each step Gaussians with too few frames are merged and others split instead.
    SplitAndMerge,
}

/// How to train a model. The default has the shape of the name-dialing study's reference model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The front end.
    pub features: FeatureSpec,
    /// A trained projection of neighbouring frames, in place of deltas.
    pub transform: Option<Transform>,
    /// A small neural network, in place of deltas.
    pub neural: Option<Neural>,
    /// The unit set.
    pub units: Units,
    /// What its trees may ask.
    pub questions: Questions,
    /// Whether tri-phones, rather than mono-phones, choose pronunciations and make the alignments
    /// that the unit set is grown from.
    pub realign: bool,
    /// Its tones, in Mandarin.
    pub tones: Tones,
    /// States in a phone.
    pub topology: Topology,
    /// Gaussians a state.
    pub mixtures: usize,
    /// Gaussians in all, in place of `mixtures`.
    pub gaussians: Option<usize>,
    /// With fewer hours of speech than this, a tree's states and `gaussians` shrink in proportion.
    pub full_size_hours: Option<f32>,
    /// Whether `mixtures` holds for each state or on average.
    pub sharing: Sharing,
    /// The Gaussians' shape.
    pub covariance: CovarianceKind,
    /// Altered copies of the training speech.
    pub perturbation: Perturbation,
    /// Discriminative training, as the last step.
    pub mmi: Option<Mmi>,
    /// Whether to train a second set of states, which adaptation starts from.
    pub speaker_adaptive: bool,
    /// How much each corpus, accent or speaker counts.
    pub shares: Shares,
    /// How the model becomes an image, unless the caller says otherwise.
    pub export: ExportOptions,
    /// How its continuous speech is decoded, unless the caller says otherwise.
    pub decoding: Decoding,
}

/// How words are weighed against sound, and how hard the search looks. Costs are in nats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Decoding {
    /// Multiplies the log probabilities of words and pronunciations.
    pub lm_weight: f32,
    /// The cost of each word.
    pub word_penalty: f32,
    /// The cost of each silence or noise.
    pub filler_penalty: f32,
    /// Paths this far behind the best are dropped.
    pub beam: f32,
    /// At most about this many states stay active.
    pub max_active: usize,
}

impl Default for Decoding {
    fn default() -> Self {
        Self {
            lm_weight: 14.0,
            word_penalty: 0.0,
            filler_penalty: 5.0,
            beam: 160.0,
            max_active: 5000,
        }
    }
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            features: FeatureSpec::default(),
            transform: None,
            neural: None,
            units: Units::Biphone,
            questions: Questions::default(),
            realign: false,
            tones: Tones::Toneless,
            topology: Topology::default(),
            mixtures: 3,
            gaussians: None,
            full_size_hours: None,
            sharing: Sharing::Even,
            covariance: CovarianceKind::Diagonal,
            perturbation: Perturbation::default(),
            mmi: None,
            speaker_adaptive: false,
            shares: Shares::default(),
            export: ExportOptions::default(),
            decoding: Decoding::default(),
        }
    }
}

/// The size of an acoustic model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModelSize {
    /// Tied states.
    pub state_count: usize,
    /// Gaussians over all states.
    pub gaussian_count: usize,
}

/// Why a recipe cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RecipeError {
    #[error(transparent)]
    File(#[from] files::FileError),
    #[error("`{0}` is neither a recipe file nor a preset ({presets})", presets = Recipe::presets().collect::<Vec<_>>().join(", "))]
    Unknown(String),
    #[error("in the recipe, {0}")]
    Invalid(String),
}

impl Recipe {
    /// The names of the presets.
    pub fn presets() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().map(|(name, _)| *name)
    }

    /// The preset of this name.
    pub fn preset(name: &str) -> Option<Self> {
        let (_, text) = PRESETS.iter().find(|(known, _)| *known == name)?;
        Some(files::parse_ron(name, text).expect("presets are tested"))
    }

    /// A RON file, or else a preset.
    pub fn open(name_or_path: impl AsRef<Path>) -> Result<Self, RecipeError> {
        let path = name_or_path.as_ref();
        let name = path.to_string_lossy();
        let recipe = match path.exists() && !path.is_dir() {
            true => files::read_ron(path)?,
            false => Self::preset(&name).ok_or_else(|| RecipeError::Unknown(name.into()))?,
        };
        recipe.validate()?;
        Ok(recipe)
    }

    /// Features a frame.
    pub fn dims(&self) -> usize {
        let trained = self.neural.as_ref().map(Neural::features);
        trained.or(self.transform.map(|transform| transform.dims)).unwrap_or(self.features.dims())
    }

    /// What its trees may ask about, besides the position in a phone.
    pub fn attributes(&self) -> Vec<Attribute> {
        let is_tree = matches!(self.units, Units::Tree(_));
        let Questions { word_edges, wide, .. } = self.questions;
        let all = [
            (self.tones != Tones::Toneless, Attribute::Tone),
            (is_tree, Attribute::Left),
            (self.units != Units::Monophone, Attribute::Right),
            (is_tree && word_edges, Attribute::Edges),
            (is_tree && wide, Attribute::FarLeft),
            (is_tree && wide, Attribute::FarRight),
        ];
        all.into_iter().filter_map(|(asked, attribute)| asked.then_some(attribute)).collect()
    }

    /// The recipe without the choices that need no retraining: a key for cached models.
    pub fn trained_part(&self) -> Self {
        let tones = self.tones.min(Tones::Tonal);
        Self { tones, export: Default::default(), decoding: Default::default(), ..self.clone() }
    }

    /// The recipe that is trained on `hours` of speech, not counting perturbed copies.
    pub fn scale_to_hours(&self, hours: f32) -> Self {
        let scale = self.full_size_hours.map_or(1.0, |full| (hours / full).clamp(0.01, 1.0));
        let scale_count = |count: usize| (count as f32 * scale).ceil() as usize;
        let mut scaled = Self {
            gaussians: self.gaussians.map(scale_count),
            // A model stores this recipe, which must not shrink again when it is reused.
            full_size_hours: self.full_size_hours.map(|full| full.min(hours.max(0.01))),
            ..self.clone()
        };
        if let Units::Tree(states) = &mut scaled.units {
            *states = scale_count(*states).max(MIN_SCALED_STATES.min(*states));
        }
        if let Some(neural) = &mut scaled.neural {
            neural.epochs = ((neural.epochs as f32 / scale.sqrt()) as usize).min(1000);
        }
        scaled
    }

    /// The size that training on `hours` of speech aims at. A tree ends with fewer states if too few
    /// contexts occur, and never has fewer than one per phone. Returns `None` for `Monophone` and
    /// `Biphone`, whose state count depends on the language and not on `hours`.
    pub fn compute_tree_size(&self, hours: f32) -> Option<ModelSize> {
        let scaled = self.scale_to_hours(hours);
        let Units::Tree(state_count) = scaled.units else { return None };
        let gaussian_count = scaled.gaussians.unwrap_or(scaled.mixtures * state_count);
        Some(ModelSize { state_count, gaussian_count: gaussian_count.max(state_count) })
    }

    /// Says what, if anything, makes the recipe impossible.
    pub fn validate(&self) -> Result<(), RecipeError> {
        self.features.validate().map_err(|error| RecipeError::Invalid(error.to_string()))?;
        self.export.validate().map_err(|error| RecipeError::Invalid(error.to_string()))?;
        let is_full = self.covariance == CovarianceKind::Full;
        within("mixtures", self.mixtures, 1, if is_full { 8 } else { 32 })?;
        if let Units::Tree(states) = self.units {
            within("the tree's states", states, 3, 16_000)?;
        }
        if let Some(gaussians) = self.gaussians {
            within("gaussians", gaussians, 1, if is_full { 20_000 } else { 200_000 })?;
            if self.sharing == Sharing::Even {
                return Err(RecipeError::Invalid(
                    "a total of gaussians needs `sharing: ByNeed` or `SplitAndMerge`".into(),
                ));
            }
        }
        for shares in [&self.shares.tree, &self.shares.mixtures]
            .into_iter()
            .filter(|shares| !shares.is_empty())
        {
            shares.values().try_for_each(|&share| within("a share", share, 0.0, 1e6))?;
            within("the sum of the shares", shares.values().sum(), 1e-6, 1e9)?;
        }
        within("full_size_hours", self.full_size_hours.unwrap_or(1.0), 0.01, 1e6)?;
        let Topology { initial, rhyme, phone } = self.topology;
        [initial, rhyme, phone]
            .into_iter()
            .try_for_each(|n| within("states in a phone", n, 1, 8))?;
        if let Some(Transform { context, dims }) = self.transform {
            within("the transform's context", context, 0, MAX_RADIUS)?;
            let inputs = (2 * context + 1) * self.features.statics();
            within("the transform's dims", dims, 1, inputs.min(MAX_DIMS))?;
        }
        if let Some(neural) = &self.neural {
            if self.transform.is_some() {
                return Err(RecipeError::Invalid("choose a transform or neural, not both".into()));
            }
            within("neural's context", neural.context, 0, MAX_RADIUS)?;
            within("terms", neural.terms, 1, (2 * neural.context + 1).min(16))?;
            within("the number of hidden layers", neural.hidden.len(), 1, 8)?;
            let widest = neural.hidden.last().map_or(0, |&units| units.min(MAX_DIMS));
            (neural.hidden.iter()).try_for_each(|&units| within("hidden units", units, 8, 1024))?;
            within("neural's dims", neural.dims, 1, widest)?;
            let inputs = neural.terms * self.features.statics();
            within("tandem", neural.tandem, 0, inputs.min(MAX_DIMS - neural.dims))?;
            within("neural's epochs", neural.epochs, 1, 1000)?;
            within("neural's rate", neural.rate, 0.0, 0.02)?;
            within("sparsity", neural.sparsity, 0.0, 0.1)?;
            within("mean_error", neural.mean_error, 0.0, 2.0)?;
        }
        if let Some(Mmi { epochs, rate, acoustic_scale, boost, smoothing }) = self.mmi {
            if is_full {
                return Err(RecipeError::Invalid("mmi needs diagonal covariances".into()));
            }
            within("epochs", epochs, 0.0, 100.0)?;
            within("rate", rate, 0.0, 0.2)?;
            within("acoustic_scale", acoustic_scale, 0.01, 2.0)?;
            within("boost", boost, 0.0, 5.0)?;
            within("smoothing", smoothing, 0.0, 10.0)?;
        }
        let copies = self.perturbation;
        within("copies", copies.copies, 0, 64)?;
        within("women", copies.women, 0.0, 1.0)?;
        range_within("women_speed", copies.women_speed, 0.5, 2.0)?;
        within("noisy", copies.noisy, 0.0, 1.0)?;
        within("reverberant", copies.reverberant, 0.0, 1.0)?;
        within("disturbed", copies.disturbed, 0.0, 1.0)?;
        within("clipped", copies.clipped, 0.0, 1.0)?;
        range_within("overload_db", copies.overload_db, 0.0, 40.0)?;
        range_within("direct_db", copies.direct_db, -20.0, 40.0)?;
        range_within("speed", copies.speed, 0.5, 2.0)?;
        range_within("vocal_tract", copies.vocal_tract, 0.7, 1.4)?;
        range_within("duration", copies.duration, 0.5, 3.0)?;
        range_within("snr_db", copies.snr_db, -10.0, 80.0)?;
        range_within("decay_s", copies.decay_s, 0.05, 3.0)
    }
}

fn within<T>(name: &str, value: T, least: T, most: T) -> Result<(), RecipeError>
where
    T: PartialOrd + std::fmt::Display,
{
    if least <= value && value <= most {
        return Ok(());
    }
    Err(RecipeError::Invalid(format!("{name} must be from {least} to {most}, not {value}")))
}

fn range_within(name: &str, range: (f32, f32), least: f32, most: f32) -> Result<(), RecipeError> {
    within(name, range.0, least, most)?;
    within(&format!("the upper end of {name}"), range.1, range.0, most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decoding_presets_scale_with_the_hours_of_speech() {
        for recipe in ["triphones", "lvcsr"].map(|name| Recipe::preset(name).unwrap()) {
            let full_size = ModelSize { state_count: 2000, gaussian_count: 16_000 };
            assert_eq!(recipe.compute_tree_size(7.9), Some(full_size));
            assert_eq!(recipe.compute_tree_size(0.1).unwrap().state_count, MIN_SCALED_STATES);
            let half_hours = recipe.full_size_hours.unwrap() / 2.0;
            let half_size = ModelSize { state_count: 1000, gaussian_count: 8000 };
            assert_eq!(recipe.compute_tree_size(half_hours), Some(half_size));
            let scaled = recipe.scale_to_hours(half_hours);
            assert_eq!(scaled.scale_to_hours(half_hours), scaled);
        }
    }
}
