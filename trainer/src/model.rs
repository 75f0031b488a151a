//! A trained model, and its file.
//!
//! The file is [`MAGIC`], a 16-bit format version, the model as deflated CBOR, and a CRC-32 of all
//! that. CBOR names its fields, so a later release reads an old file by giving new fields defaults.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::acoustic::{AcousticModel, State};
use crate::export::{self, ExportError, ExportOptions, Exported};
use crate::features::FrontEnd;
use crate::recipe::Recipe;
use crate::units::UnitSet;
use lexicon::dictionary::{Lexicon, LexiconError};
use lexicon::language::{Language, Preferences};
use lexicon::list::{ListError, WordList};
use lexicon::readings::EntryReadings;

/// How every model file starts.
pub const MAGIC: &[u8; 14] = b"uttersim model";
const VERSION: u16 = 1;
const CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
const LARGEST_BODY: usize = 1 << 30;

/// The models that are built into the program.
const SHIPPED: [(&str, &[u8]); 2] = [
    ("mandarin", include_bytes!("../models/mandarin.model")),
    ("english", include_bytes!("../models/english.model")),
];

/// What a model was trained on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// Not counting perturbed copies, or utterances that were left out.
    pub utterances: usize,
    /// Their length.
    pub seconds: f64,
    /// Whether any of them was synthesized.
    pub synthetic: bool,
    /// Whose speech it was, and under what licence.
    pub credit: String,
}

/// All that is needed to recognise any list of words in a language.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// How it was trained, and how it is exported by default.
    pub recipe: Recipe,
    /// How text is pronounced.
    pub language: Language,
    /// From samples to features.
    pub front_end: FrontEnd,
    /// From phones to states.
    pub units: UnitSet,
    /// The states.
    pub acoustic: AcousticModel,
    /// After speaker-adaptive training: the states for features that are mapped for their speaker.
    #[serde(default)]
    pub adaptive: Option<Vec<State>>,
    /// Which pronunciations its training speech preferred.
    #[serde(default)]
    pub preferences: Preferences,
    /// Its training speech.
    pub provenance: Provenance,
}

/// Why bytes are not a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum FormatError {
    #[error("not a model file")]
    NotAModel,
    #[error("the model has format {0}, from a later release; this one reads up to {VERSION}")]
    TooNew(u16),
    #[error("the model is damaged or cut short")]
    Damaged,
}

/// Why a model cannot be opened or turned into an image.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ModelError {
    #[error(transparent)]
    File(#[from] files::FileError),
    #[error("`{0}` is neither a model file nor a built-in model ({names})", names = Model::shipped().collect::<Vec<_>>().join(", "))]
    Unknown(String),
    #[error("{name}: {problem}")]
    Format { name: String, problem: FormatError },
    #[error("a Mandarin model takes no lexicon; a word list may give pinyin, after a tab")]
    NeedsNoLexicon,
    #[error(transparent)]
    Lexicon(#[from] LexiconError),
    #[error(transparent)]
    List(#[from] ListError),
    #[error(transparent)]
    Export(#[from] ExportError),
}

impl Model {
    /// The names of the models that are built in.
    pub fn shipped() -> impl Iterator<Item = &'static str> {
        SHIPPED.iter().map(|(name, _)| *name)
    }

    /// A model file, or else a built-in model.
    pub fn open(name_or_path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let path = name_or_path.as_ref();
        let name = path.display().to_string();
        let parsed = match SHIPPED.iter().find(|(known, _)| *known == name) {
            Some((_, bytes)) if !path.is_file() => Self::from_bytes(bytes),
            _ if path.exists() => Self::from_bytes(&files::read_bytes(path)?),
            _ => return Err(ModelError::Unknown(name)),
        };
        parsed.map_err(|problem| ModelError::Format { name, problem })
    }

    /// Writes the model's file, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), files::FileError> {
        files::write_atomic(path, self.to_bytes())
    }

    /// The model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut body = Vec::new();
        ciborium::into_writer(self, &mut body).expect("writing to memory cannot fail");
        let body = miniz_oxide::deflate::compress_to_vec(&body, 4);
        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes(), &body].concat();
        bytes.extend(CRC.checksum(&bytes).to_le_bytes());
        bytes
    }

    /// Reads a model's file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(FormatError::NotAModel)?;
        let (version, rest) = rest.split_first_chunk().ok_or(FormatError::Damaged)?;
        let (body, checksum) = rest.split_last_chunk().ok_or(FormatError::Damaged)?;
        if CRC.checksum(&bytes[..bytes.len() - checksum.len()]) != u32::from_le_bytes(*checksum) {
            return Err(FormatError::Damaged);
        }
        if u16::from_le_bytes(*version) > VERSION {
            return Err(FormatError::TooNew(u16::from_le_bytes(*version)));
        }
        let body = miniz_oxide::inflate::decompress_to_vec_with_limit(body, LARGEST_BODY).ok();
        let model = body.and_then(|body| ciborium::from_reader(&body[..]).ok());
        model.filter(Self::is_consistent).ok_or(FormatError::Damaged)
    }

    fn is_consistent(&self) -> bool {
        self.units.is_consistent(self.language.phone_names().len())
            && self.units.states() == self.states()
            && self.adaptive.as_ref().is_none_or(|states| states.len() == self.states())
            && !matches!(&self.language, Language::Lexicon(lexicon) if !lexicon.is_consistent())
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.acoustic.states.len()
    }

    /// The number of Gaussians in all.
    pub fn gaussians(&self) -> usize {
        self.acoustic.states.iter().map(|state| state.gaussians.len()).sum()
    }

    /// Teaches a model that was trained with a lexicon how to say the words of `more`.
    pub fn add_words(&mut self, more: &Lexicon) -> Result<(), ModelError> {
        match &mut self.language {
            Language::Lexicon(lexicon) => Ok(lexicon.extend(more)?),
            Language::Mandarin => Err(ModelError::NeedsNoLexicon),
        }
    }

    /// The image that recognises `list`. The recipe's own options are `self.recipe.export`.
    pub fn export(&self, list: &WordList, options: &ExportOptions) -> Result<Exported, ModelError> {
        self.export_readings(list, self.language.list_readings(list)?, options)
    }

    /// [`Self::export`] for `readings` that the model's language has already returned for `list`.
    pub fn export_readings(
        &self,
        list: &WordList,
        readings: Vec<EntryReadings>,
        options: &ExportOptions,
    ) -> Result<Exported, ModelError> {
        let entries = self.build_entries(list, readings);
        Ok(export::compile(&self.front_end, &self.acoustic, &entries, options)?)
    }
}
