//! Turns a float model and a word list into the image that the recognizer runs.

mod dialing;
mod network;
mod ordering;
pub(crate) mod quantise;

use recognizer::adaptation::Adaptation;
use recognizer::image::{Image, ImageError, Mode};
use recognizer::scoring::Cost16;
use recognizer::search::{
    MAX_BEAM, MAX_BRANCHINGS, MAX_NODES, MAX_STATES, PrefixTree, SearchSettings,
};
use serde::{Deserialize, Serialize};

use crate::acoustic::{AcousticModel, Covariance, Entry};
use crate::features::tables::Design;
use crate::features::{FeatureSpec, FrontEnd, SpecError};
pub use dialing::{ConfidenceWeights, Switches, switched};
use network::Tree;
use quantise::Quantised;
pub use quantise::Saturation;

/// The choices made when a model becomes an image.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExportOptions {
    /// Bits in each mean and scale: 16 or 8.
    pub bits: u8,
    /// Whether a state adds its Gaussians' likelihoods, or takes the best.
    pub log_add: bool,
    /// No state costs a frame more than this many nats above the background. It keeps one odd
    /// frame from ruling a word out, and lets scoring give up on distant Gaussians.
    pub ceiling: f32,
    /// A lower ceiling for the silence around a word, so that it also stands for noise.
    pub silence_ceiling: f32,
    /// Paths this many nats behind the best are dropped.
    pub beam: f32,
    /// The most states of the word network that stay active.
    pub max_active: usize,
    /// A frame that scores more states than this also stands for the next, which then scores only
    /// the states that it adds. It nearly halves the cost of the heaviest stretches.
    pub busy_states: usize,
    /// Whether a speaker may pause between syllables, or between the words of a phrase.
    pub pauses: bool,
    /// Whether the chip finds the words in a stream, instead of answering once for each clip.
    pub listen: bool,
    /// Whether it adapts to the speaker from the words that it accepts.
    pub adapt: bool,
    /// How confidence is reckoned.
    pub confidence: ConfidenceWeights,
    /// The least confidence at which it accepts a word.
    pub threshold: f32,
}

impl Default for ExportOptions {
    fn default() -> Self {
        Self {
            bits: 16,
            log_add: true,
            ceiling: 6.0,
            silence_ceiling: 1.0,
            confidence: ConfidenceWeights::default(),
            beam: 150.0,
            max_active: 300,
            busy_states: 160,
            pauses: true,
            listen: false,
            adapt: false,
            threshold: 0.0,
        }
    }
}

impl ExportOptions {
    /// The same with the widest beam, no cap and every frame scored.
    pub fn unpruned(self) -> Self {
        Self { beam: MAX_BEAM.into(), max_active: MAX_NODES, busy_states: MAX_STATES, ..self }
    }

    /// Says what, if anything, makes these options impossible.
    pub fn validate(&self) -> Result<(), ExportError> {
        let fault = if !matches!(self.bits, 8 | 16) {
            format!("parameters have 8 or 16 bits, not {}", self.bits)
        } else if !(0.0..=f32::from(MAX_BEAM)).contains(&self.ceiling) {
            format!("a ceiling of {} is outside 0 to {MAX_BEAM}", self.ceiling)
        } else if !(-100.0..=f32::from(MAX_BEAM)).contains(&self.silence_ceiling) {
            format!("a silence_ceiling of {} is outside -100 to {MAX_BEAM}", self.silence_ceiling)
        } else if !(1.0..=f32::from(MAX_BEAM)).contains(&self.beam) {
            format!("a beam of {} is outside 1 to {MAX_BEAM}", self.beam)
        } else if self.max_active == 0 {
            "max_active must be at least 1".to_owned()
        } else {
            return dialing::confidence(&FeatureSpec::default(), self).map(drop);
        };
        Err(ExportError::Options(fault))
    }
}

/// Why no image could be made.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// An option is out of range.
    #[error("{0}")]
    Options(String),
    /// The front end is impossible.
    #[error(transparent)]
    FrontEnd(#[from] SpecError),
    /// The network is one for the host.
    #[error(
        "the model's network is too large for a chip; `uttersim reduce` makes a model that fits"
    )]
    HostOnly,
    /// There is nothing to recognise.
    #[error("the word list is empty")]
    NoWords,
    /// An entry has no sounds, or ones that the model lacks.
    #[error("the entry {0:?} has no pronunciation in this model's states")]
    BadEntry(String),
    /// A state is unusable.
    #[error(
        "state {state} of the model has no Gaussian, or one of the wrong size or with no valid covariance"
    )]
    BadGaussian {
        /// Its index.
        state: usize,
    },
    /// The format's limits are exceeded.
    #[error("an image holds at most {limit} {what}, and this one needs {wanted}")]
    TooLarge {
        /// What there are too many of.
        what: &'static str,
        /// How many.
        wanted: usize,
        /// How many fit.
        limit: usize,
    },
    /// The model's parts contradict each other.
    #[error("the model cannot be exported: {0}")]
    Invalid(#[from] ImageError),
}

/// An image, and what making it showed.
#[derive(Clone, Debug)]
pub struct Exported {
    /// The file.
    pub bytes: Vec<u8>,
    /// All that scoring reads.
    pub model_bytes: usize,
    /// The recognizer's buffers; its stack comes on top.
    pub workspace_bytes: usize,
    /// States in the word network.
    pub nodes: usize,
    /// Values that did not fit.
    pub saturation: Saturation,
    /// Pairs of entries, by index, that the model cannot tell apart. The earlier one always wins.
    pub homophones: Vec<(usize, usize)>,
}

fn encoded(image: &Image) -> Vec<u8> {
    let mut bytes = vec![0; image.image_bytes()];
    image.encode(&mut bytes);
    bytes
}

fn within(what: &'static str, wanted: usize, limit: usize) -> Result<(), ExportError> {
    if wanted <= limit { Ok(()) } else { Err(ExportError::TooLarge { what, wanted, limit }) }
}

fn check(
    front_end: &FrontEnd,
    model: &AcousticModel,
    entries: &[Entry],
) -> Result<(), ExportError> {
    front_end.spec.validate()?;
    if !front_end.fits_chip() {
        return Err(ExportError::HostOnly);
    }
    let (dims, states) = (front_end.dims(), model.states.len());
    within("states", states, MAX_STATES)?;
    within(
        "Gaussians",
        model.states.iter().map(|state| state.gaussians.len()).sum(),
        u16::MAX.into(),
    )?;
    let sized = |gaussian: &crate::acoustic::Gaussian| match &gaussian.covariance {
        Covariance::Diagonal(variances) => [gaussian.mean.len(), variances.len()] == [dims, dims],
        Covariance::Full(matrix) => [gaussian.mean.len(), matrix.len()] == [dims, dims * dims],
    };
    let unusable = model
        .states
        .iter()
        .position(|state| state.gaussians.is_empty() || !state.gaussians.iter().all(sized));
    let missing =
        Some(usize::from(model.silence.max(model.pause).0)).filter(|&state| state >= states);
    if let Some(state) = unusable.or(missing) {
        return Err(ExportError::BadGaussian { state });
    }
    let spoken = |segment: &Vec<_>| {
        !segment.is_empty()
            && segment.iter().all(|crate::acoustic::StateId(id)| usize::from(*id) < states)
    };
    let sayable = |entry: &Entry| {
        !entry.pronunciations.is_empty()
            && entry.pronunciations.iter().all(|way| !way.is_empty() && way.iter().all(spoken))
    };
    match entries.iter().find(|entry| !sayable(entry)) {
        Some(entry) => Err(ExportError::BadEntry(entry.label.clone())),
        None if entries.is_empty() => Err(ExportError::NoWords),
        None => Ok(()),
    }
}

/// Quantises `model` and compiles `entries` into its network.
pub fn compile(
    front_end: &FrontEnd,
    model: &AcousticModel,
    entries: &[Entry],
    options: &ExportOptions,
) -> Result<Exported, ExportError> {
    options.validate()?;
    check(front_end, model, entries)?;
    let tree = Tree::new(model, entries, options.pauses);
    within("states in its word network", tree.nodes.len(), MAX_NODES)?;
    let (front_end, model) = ordering::most_telling_first(front_end, model);
    let quantised = Quantised::new(&model, front_end.dims(), options)?;

    let max_active = options.max_active.min(tree.nodes.len());
    let mut search = SearchSettings {
        max_active: max_active as u32,
        max_reached: tree.max_reached(max_active) as u32,
        busy_states: options.busy_states.min(MAX_STATES) as u32,
        max_stack_depth: 0,
        beam: Cost16::from_num(options.beam),
    };
    let network = PrefixTree {
        settings: &search.clone(),
        nodes: &tree.nodes,
        leaves: &tree.leaves,
        exit_costs: &quantised.exits,
    };
    let waiting = network.compute_stack_depth().unwrap_or(MAX_BRANCHINGS + 1);
    within("branchings on the way to one word", waiting, MAX_BRANCHINGS)?;
    search.max_stack_depth = waiting as u16;

    let (tables, fixed) = (Design::new(&front_end.spec, 1.0).quantise(), front_end.quantise());
    let labels: String =
        entries.iter().map(|entry| entry.label.replace('\n', " ") + "\n").collect();
    let image = Image {
        tables: tables.view(),
        normalization: &fixed.normalisation,
        initial_mean: &fixed.starting_mean,
        projection: fixed.projection(),
        mixtures: quantised.view(),
        network: PrefixTree { settings: &search, ..network },
        confidence: &dialing::confidence(&front_end.spec, options)?,
        mode: &Mode { listen: options.listen.into(), adapt: options.adapt.into() },
        endpointing: &dialing::listening(&front_end.spec, front_end.radius),
        adaptation: Adaptation {
            settings: &dialing::adaptation(&front_end.spec),
            gains: &dialing::adaptation_gains(&model),
        },
        labels: labels.as_bytes(),
    };
    let bytes = encoded(&image);
    Image::parse(&bytes)?;
    Ok(Exported {
        bytes,
        model_bytes: image.model_bytes(),
        workspace_bytes: recognizer::Recognizer::compute_workspace_bytes(&image),
        nodes: tree.nodes.len(),
        saturation: quantised.saturation,
        homophones: tree.homophones.clone(),
    })
}
