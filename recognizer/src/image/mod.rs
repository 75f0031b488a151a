//! The image: front-end tables, acoustic model and prefix tree in one checksummed, versioned file,
//! which the recognizer reads without copying.

mod container;
mod validation;

use core::fmt;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use crate::adaptation::Adaptation;
use crate::confidence::ConfidenceSettings;
use crate::endpointing::EndpointSettings;
use crate::frontend::pitch::CombFilterBank;
use crate::frontend::{AnalysisTables, Layers, NormalizationSettings, Projection, StaticFeature};
use crate::scoring::{Mixtures, Parameters, ScoringSettings};
use crate::search::PrefixTree;
use container::SectionReader;
pub use container::VERSION;

/// An error from [`Image::parse`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageError {
    /// The magic number is wrong.
    NotAnImage,
    /// The bytes are not 4-byte aligned in memory.
    Misaligned,
    /// The image is shorter than its header declares.
    Truncated {
        /// The length of the input.
        actual_bytes: usize,
        /// The length that the header requires.
        expected_bytes: usize,
    },
    /// The format version is newer than [`VERSION`].
    Newer {
        /// The image's format version.
        version: u32,
    },
    /// The checksum or the section directory is invalid.
    Damaged,
    /// The named section is inconsistent with another or exceeds a limit.
    Inconsistent(&'static str),
}

impl fmt::Display for ImageError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotAnImage => {
                write!(f, "not an uttersim image (`uttersim export` makes one from a model)")
            }
            Self::Misaligned => {
                write!(f, "the image does not start on a multiple of 4 bytes in memory")
            }
            Self::Truncated { actual_bytes, expected_bytes } => {
                write!(f, "the image is truncated: {actual_bytes} of {expected_bytes} bytes")
            }
            Self::Newer { version } => {
                write!(f, "the image has format {version}, newer than this release's {VERSION}")
            }
            Self::Damaged => write!(
                f,
                "the image is damaged: its contents do not match its checksum or directory"
            ),
            Self::Inconsistent(section) => {
                write!(f, "the image is damaged: its {section} are not valid")
            }
        }
    }
}

impl core::error::Error for ImageError {}

/// Optional features. Each is enabled by a nonzero value, and needs more workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Mode {
    /// Endpointing: one result per detected utterance instead of one per clip.
    pub listen: u16,
    /// Online speaker adaptation.
    pub adapt: u16,
}

/// The sections of an image. [`Image::parse`] checks that they are consistent.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    /// The tables that compute static features from samples.
    pub tables: AnalysisTables<'a>,
    /// The settings of mean normalization.
    pub normalization: &'a NormalizationSettings,
    /// The initial value of the running mean.
    pub initial_mean: &'a [StaticFeature],
    /// The transform from static features to the features that are scored.
    pub projection: Projection<'a>,
    /// The acoustic model.
    pub mixtures: Mixtures<'a>,
    /// The word list's search network.
    pub network: PrefixTree<'a>,
    /// The confidence model.
    pub confidence: &'a ConfidenceSettings,
    /// Enables endpointing and adaptation.
    pub mode: &'a Mode,
    /// The settings of endpoint detection.
    pub endpointing: &'a EndpointSettings,
    /// The settings of speaker adaptation.
    pub adaptation: Adaptation<'a>,
    /// The word list in UTF-8, each label ended by a line feed. The firmware never reads it.
    pub labels: &'a [u8],
}

impl<'a> Image<'a> {
    /// Validates `bytes` and borrows the sections from them.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ImageError> {
        let mut reader = SectionReader::open(bytes)?;
        let image = Self {
            tables: AnalysisTables {
                settings: reader.read_value()?,
                window: reader.read_slice()?,
                order: reader.read_slice()?,
                twiddles: reader.read_slice()?,
                filters: reader.read_slice()?,
                slopes: reader.read_slice()?,
                cosines: reader.read_slice()?,
                combs: CombFilterBank {
                    tilts: reader.read_slice()?,
                    weights: reader.read_slice()?,
                },
            },
            normalization: reader.read_value()?,
            initial_mean: reader.read_slice()?,
            projection: Projection {
                radius: reader.read_value()?,
                rows: reader.read_slice()?,
                weights: reader.read_slice()?,
                layers: Layers {
                    layers: reader.read_slice()?,
                    weights: reader.read_slice()?,
                    biases: reader.read_slice()?,
                },
            },
            mixtures: {
                let settings: &ScoringSettings = reader.read_value()?;
                let parameters = match (settings.full, settings.parameter_bits) {
                    (0, 8) => Parameters::NarrowDiagonal(reader.read_slice()?),
                    (0, _) => Parameters::Diagonal(reader.read_slice()?),
                    (_, 8) => Parameters::NarrowFull(reader.read_slice()?),
                    _ => Parameters::Full(reader.read_slice()?),
                };
                Mixtures {
                    settings,
                    parameters,
                    constants: reader.read_slice()?,
                    first_gaussians: reader.read_slice()?,
                }
            },
            network: PrefixTree {
                settings: reader.read_value()?,
                nodes: reader.read_slice()?,
                leaves: reader.read_slice()?,
                exit_costs: reader.read_slice()?,
            },
            confidence: reader.read_value()?,
            mode: reader.read_value()?,
            endpointing: reader.read_value()?,
            adaptation: Adaptation { settings: reader.read_value()?, gains: reader.read_slice()? },
            labels: reader.read_slice()?,
        };
        reader.check_end()?;
        validation::validate_image(&image)
            .map_err(|section| ImageError::Inconsistent(section.0))?;
        Ok(image)
    }

    /// The sections' bytes, in the order that [`Image::parse`] reads them.
    fn list_sections(&self) -> impl AsRef<[&'a [u8]]> {
        let Self { tables, projection, mixtures, network, .. } = *self;
        [
            bytes_of(tables.settings),
            cast_slice(tables.window),
            cast_slice(tables.order),
            cast_slice(tables.twiddles),
            cast_slice(tables.filters),
            cast_slice(tables.slopes),
            cast_slice(tables.cosines),
            cast_slice(tables.combs.tilts),
            cast_slice(tables.combs.weights),
            bytes_of(self.normalization),
            cast_slice(self.initial_mean),
            bytes_of(projection.radius),
            cast_slice(projection.rows),
            cast_slice(projection.weights),
            cast_slice(projection.layers.layers),
            cast_slice(projection.layers.weights),
            cast_slice(projection.layers.biases),
            bytes_of(mixtures.settings),
            mixtures.parameters.as_bytes(),
            cast_slice(mixtures.constants),
            cast_slice(mixtures.first_gaussians),
            bytes_of(network.settings),
            cast_slice(network.nodes),
            cast_slice(network.leaves),
            cast_slice(network.exit_costs),
            bytes_of(self.confidence),
            bytes_of(self.mode),
            bytes_of(self.endpointing),
            bytes_of(self.adaptation.settings),
            cast_slice(self.adaptation.gains),
            self.labels,
        ]
    }

    /// The length of the encoded image in bytes.
    pub fn image_bytes(&self) -> usize {
        container::compute_encoded_len(self.list_sections().as_ref())
    }

    /// Encodes the image into `output`, whose length must be [`Image::image_bytes`].
    pub fn encode(&self, output: &mut [u8]) {
        container::encode_sections(self.list_sections().as_ref(), output);
    }

    /// The model's size in bytes: Gaussians, their index, and a trained transform (not deltas).
    pub fn model_bytes(&self) -> usize {
        let Mixtures { parameters, constants, first_gaussians, .. } = self.mixtures;
        let Projection { rows, layers, .. } = self.projection;
        let trained = rows.iter().filter(|row| row.stride == 1 || !layers.layers.is_empty());
        let transform = trained.map(|row| 2 * usize::from(row.weights));
        parameters.as_bytes().len()
            + size_of_val(constants)
            + size_of_val(first_gaussians)
            + transform.sum::<usize>()
            + layers.count_bytes()
    }

    /// The labels of the word list, in the order of `Candidate::word`.
    pub fn labels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let lines = self.labels.split_inclusive(|&byte| byte == b'\n');
        lines.map(|line| str::from_utf8(line).unwrap_or("\u{fffd}").trim_end_matches('\n'))
    }

    /// The sample rate in hertz.
    pub fn sample_rate(&self) -> u32 {
        self.tables.settings.sample_rate
    }

    /// The frame shift in samples.
    pub fn step_samples(&self) -> usize {
        self.tables.settings.step_samples.into()
    }

    /// The frame length in samples.
    pub fn frame_samples(&self) -> usize {
        self.tables.settings.frame_samples.into()
    }
}
