//! Chip configurations: the core, memories and devices that a RON file describes.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use rv32::address_map::{MemoryRegion, PerRegion};
use rv32::custom::ExtensionError;
pub use rv32::custom::{BuiltinOperation, CustomInstruction};
use rv32::machine::{ConfigError, MachineConfig};
use rv32::memory::MemoryMap;
pub use rv32::memory::{AccessLatency, CacheConfig, MemoryConfig};
pub use rv32::timing::CoreTiming;

use crate::units::Hertz;

/// The name and RON text of each preset. The first is the default.
pub const PRESETS: [(&str, &str); 4] = [
    ("ibex-small", include_str!("../chips/ibex-small.ron")),
    ("ibex-fast", include_str!("../chips/ibex-fast.ron")),
    ("picorv32", include_str!("../chips/picorv32.ron")),
    ("speech-asic", include_str!("../chips/speech-asic.ron")),
];

/// A core with its memories and devices. After changing a field, call [`Chip::validate`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chip {
    /// The version of the file format.
    #[serde(default = "get_first_version")]
    pub version: u32,
    /// The name in reports. It defaults to the file's stem.
    #[serde(default)]
    pub name: String,
    /// The processor.
    pub core: Core,
    /// The clock of the core, the memories and the devices.
    pub clock_hz: Hertz,
    /// The memory for code, data and stack.
    pub ram: MemoryConfig,
    /// On-chip read-only memory.
    #[serde(default)]
    pub rom: Option<MemoryConfig>,
    /// Flash memory.
    #[serde(default)]
    pub flash: Option<MemoryConfig>,
    /// The memory that holds the image.
    #[serde(default)]
    pub model_in: MemoryRegion,
    /// The depth of the audio FIFO.
    #[serde(default)]
    pub fifo: FifoDepth,
    /// The Gaussian scoring accelerator, if any.
    #[serde(default)]
    pub speech_unit: Option<SpeechUnitConfig>,
    /// Custom instructions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<CustomInstruction>,
    /// The preset or file of the technology table for energy and area, if not the default.
    #[serde(default)]
    pub technology: Option<String>,
}

fn get_first_version() -> u32 {
    1
}

/// An RV32IMC processor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Core {
    /// Ibex with two stages and the three-cycle multiplier.
    IbexSmall,
    /// Ibex with two stages, the single-cycle multiplier and the branch-target ALU.
    IbexFast,
    /// PicoRV32 with compressed instructions, fast multiply, divide and the barrel shifter.
    Picorv32,
    /// A user-defined timing table, which no RTL verifies.
    Custom(CoreTiming),
}

impl Core {
    /// Returns the core's timing table.
    pub fn get_timing(&self) -> CoreTiming {
        let text = match self {
            Self::IbexSmall => include_str!("../cores/ibex-small.ron"),
            Self::IbexFast => include_str!("../cores/ibex-fast.ron"),
            Self::Picorv32 => include_str!("../cores/picorv32.ron"),
            Self::Custom(costs) => return *costs,
        };
        files::parse_ron("built-in core", text).expect("the built-in cores are valid")
    }
}

/// The depth of the audio FIFO.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FifoDepth {
    /// A number of frame steps of the loaded image.
    Steps(u32),
    /// A number of words.
    Words(u32),
}

impl Default for FifoDepth {
    fn default() -> Self {
        Self::Steps(2)
    }
}

impl FifoDepth {
    /// Returns the depth in words for an image whose frame step is `step_samples`.
    pub fn to_words(self, step_samples: u32) -> u32 {
        match self {
            Self::Steps(steps) => steps.saturating_mul(step_samples),
            Self::Words(words) => words,
        }
    }
}

/// The size of the speech unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "SpeechUnit", deny_unknown_fields)]
pub struct SpeechUnitConfig {
    /// Dimensions scored in one cycle: 1, 2, 4 or 8.
    pub lanes: u32,
    /// The width of its port to the memory that holds the model: 32, 64, 128 or 256.
    pub port_bits: u32,
}

/// An error in loading or validating a chip.
#[derive(Debug, thiserror::Error)]
pub enum ChipError {
    /// The name is neither a preset nor a file.
    #[error("there is no chip file or preset {0} (the presets are {presets})", presets = list_presets())]
    Unknown(String),
    /// The file cannot be read, or is not a chip in RON.
    #[error(transparent)]
    File(#[from] files::FileError),
    /// A setting is out of range.
    #[error("chip {chip}: {error}")]
    Invalid {
        /// The chip's name.
        chip: String,
        /// The setting and its valid range.
        error: SettingError,
    },
}

/// A chip setting that is out of range.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum SettingError {
    #[error("version is {0}, and this release reads up to {max}", max = Chip::VERSION)]
    Version(u32),
    #[error("clock_hz is {0}, and must be from 1 to {max}", max = Chip::MAX_CLOCK)]
    Clock(Hertz),
    #[error(transparent)]
    Machine(#[from] ConfigError),
    #[error("model_in is {0:?}, but there is no {name}", name = .0.get_name())]
    ModelRegion(MemoryRegion),
    #[error("fifo is {0:?}, and must be 1 to 1024 steps or 1 to 1048576 words")]
    FifoDepth(FifoDepth),
    #[error("speech_unit.lanes is {0}, and must be 1, 2, 4 or 8")]
    Lanes(u32),
    #[error("speech_unit.port_bits is {0}, and must be 32, 64, 128 or 256")]
    PortBits(u32),
    #[error("instructions: {0}")]
    Instruction(#[from] ExtensionError),
}

fn list_presets() -> String {
    PRESETS.map(|(name, _)| name).join(", ")
}

impl Default for Chip {
    fn default() -> Self {
        Self::from_preset(PRESETS[0].0).expect("the first preset exists")
    }
}

impl Chip {
    /// The newest version of the file format.
    pub const VERSION: u32 = 1;
    /// The maximum clock frequency.
    pub const MAX_CLOCK: Hertz = Hertz(100_000_000_000);

    /// Returns the preset called `name`.
    pub fn from_preset(name: &str) -> Option<Self> {
        let (_, text) = PRESETS.iter().find(|(preset, _)| *preset == name)?;
        Some(Self::from_ron(text, name).expect("presets are valid"))
    }

    /// Loads the preset of that name, or else the chip file at that path.
    pub fn load(preset_or_path: impl AsRef<Path>) -> Result<Self, ChipError> {
        let path = preset_or_path.as_ref();
        if let Some(chip) = path.to_str().and_then(Self::from_preset) {
            return Ok(chip);
        }
        let display_path = path.display().to_string();
        if !path.exists() {
            return Err(ChipError::Unknown(display_path));
        }
        Self::from_ron(&files::read_text(path)?, &display_path)
    }

    /// Parses and validates a chip file. `path` names it in errors.
    pub fn from_ron(text: &str, path: &str) -> Result<Self, ChipError> {
        let mut chip: Self = files::parse_versioned_ron(path, text, Self::VERSION)?;
        if chip.name.is_empty() {
            chip.name = Path::new(path).file_stem().unwrap_or_default().to_string_lossy().into();
        }
        chip.validate()?;
        Ok(chip)
    }

    /// Returns the memory in `region`, if any.
    pub fn get_memory(&self, region: MemoryRegion) -> Option<&MemoryConfig> {
        match region {
            MemoryRegion::Ram => Some(&self.ram),
            MemoryRegion::Rom => self.rom.as_ref(),
            MemoryRegion::Flash => self.flash.as_ref(),
        }
    }

    /// Returns the wait states of `region` at the chip's clock, or 0 if it has no memory.
    pub fn get_wait_states(&self, region: MemoryRegion) -> u32 {
        self.get_memory_map().get_wait_states(region)
    }

    /// Whether lockstep tests verify the simulator against RTL for this kind of chip.
    pub fn is_rtl_verified(&self) -> bool {
        !matches!(self.core, Core::Custom(_)) && self.instructions.is_empty()
    }

    /// Returns the memories and their clock.
    pub fn get_memory_map(&self) -> MemoryMap {
        MemoryMap {
            memories: PerRegion::from_fn(|region| self.get_memory(region).copied()),
            clock: self.clock_hz,
        }
    }

    /// Checks that every setting is in range.
    pub fn validate(&self) -> Result<(), ChipError> {
        self.to_machine_config().map(drop)
    }

    /// Validates the chip, and returns the configuration of its core and memories.
    pub fn to_machine_config(&self) -> Result<MachineConfig, ChipError> {
        self.check_settings().map_err(|error| ChipError::Invalid { chip: self.name.clone(), error })
    }

    fn check_settings(&self) -> Result<MachineConfig, SettingError> {
        let require = |is_valid: bool, error| if is_valid { Ok(()) } else { Err(error) };
        let Self { version, clock_hz, model_in, fifo, .. } = *self;
        require((1..=Self::VERSION).contains(&version), SettingError::Version(version))?;
        require((Hertz(1)..=Self::MAX_CLOCK).contains(&clock_hz), SettingError::Clock(clock_hz))?;
        let (timing, memory_map) = (self.core.get_timing(), self.get_memory_map());
        let mut config =
            MachineConfig { timing, memory_map, custom_instructions: Default::default() };
        config.validate()?;
        require(self.get_memory(model_in).is_some(), SettingError::ModelRegion(model_in))?;
        let is_valid = matches!(fifo, FifoDepth::Steps(1..=1024) | FifoDepth::Words(1..=1_048_576));
        require(is_valid, SettingError::FifoDepth(fifo))?;
        if let Some(SpeechUnitConfig { lanes, port_bits }) = self.speech_unit {
            require(matches!(lanes, 1 | 2 | 4 | 8), SettingError::Lanes(lanes))?;
            require(matches!(port_bits, 32 | 64 | 128 | 256), SettingError::PortBits(port_bits))?;
        }
        for &CustomInstruction { operation, encoding, cycles } in &self.instructions {
            config.custom_instructions.add(encoding, cycles, Arc::new(operation))?;
        }
        Ok(config)
    }
}

impl From<&Chip> for MachineConfig {
    /// Panics if `chip` is invalid.
    fn from(chip: &Chip) -> Self {
        chip.to_machine_config().expect("the chip is valid")
    }
}
