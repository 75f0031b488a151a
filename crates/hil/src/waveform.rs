//! Waveforms of the RTL.

use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::HardwareError;
use crate::error::IoResultExt;
use crate::verilator_ffi::VerilatedModel;

const TEMP_FILE_NAME: &str = "wave.vcd";

/// Requests a VCD file of every signal over a range of cycles. Cycle N starts at 10·N ns.
#[derive(Clone, Debug)]
pub struct WaveformConfig {
    /// The output file.
    pub path: PathBuf,
    /// The cycles to dump, counted with idle cycles included.
    pub cycles: Range<u64>,
}

/// A waveform in a temporary directory, so that a failed run does not overwrite an existing file.
pub(super) struct TempWaveform {
    config: WaveformConfig,
    directory: TempDir,
}

impl TempWaveform {
    pub fn new(config: &WaveformConfig) -> Result<Self, HardwareError> {
        let path = std::path::absolute(&config.path).with_path(&config.path)?;
        if path.exists() && !path.is_file() {
            return Err(std::io::Error::other("not a regular file")).with_path(&config.path);
        }
        let parent = path.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(parent).with_path(parent)?;
        Ok(Self {
            config: config.clone(),
            directory: tempfile::tempdir_in(parent).with_path(parent)?,
        })
    }

    pub fn attach_model(&self, model: &mut VerilatedModel) -> Result<(), HardwareError> {
        let opened = model.open_wave(&self.directory.path().join(TEMP_FILE_NAME));
        opened.then_some(()).ok_or(ErrorKind::PermissionDenied.into()).with_path(&self.config.path)
    }

    pub fn contains_cycle(&self, cycle: i64) -> bool {
        u64::try_from(cycle).is_ok_and(|cycle| self.config.cycles.contains(&cycle))
    }

    /// Moves the file to its destination. The model must have been dropped, which closes the file.
    pub fn persist(self) -> Result<(), HardwareError> {
        fs::rename(self.directory.path().join(TEMP_FILE_NAME), &self.config.path)
            .with_path(&self.config.path)
    }
}
