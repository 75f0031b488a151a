//! The output directory of a sweep or a study.

use std::path::{Path, PathBuf};

use anyhow::ensure;

/// `out`, or else a directory named after `scenario`. Fails if it cannot be written.
pub fn report_folder(out: Option<PathBuf>, scenario: &Path) -> anyhow::Result<PathBuf> {
    let build_default = || Path::new("uttersim-out").join(scenario.file_stem().unwrap_or_default());
    let directory = out.unwrap_or_else(build_default);
    ensure!(!directory.is_file(), "{} is a file; --out names a directory", directory.display());
    files::check_output_directory(&directory)?;
    Ok(directory)
}
