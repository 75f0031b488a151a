//! Staging of source files for external tools.

use std::fs;
use std::path::Path;

pub(super) use sim::rtl::{SOC, SPEECH_UNIT, TEST_ENVIRONMENT};

use crate::HardwareError;
use crate::error::IoResultExt;

/// Writes `files` into a new temporary directory. Tools run there with relative paths, because
/// `make` and yosys fail on the spaces that a user's paths may contain.
pub(super) fn stage_sources(
    files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>,
) -> Result<tempfile::TempDir, HardwareError> {
    let directory = tempfile::tempdir().with_path(std::env::temp_dir())?;
    for (name, contents) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(directory.path())).with_path(&path)?;
        fs::write(&path, contents).with_path(&path)?;
    }
    Ok(directory)
}
