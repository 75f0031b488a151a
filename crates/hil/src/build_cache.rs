//! The cache of downloaded cores and Verilator builds.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use sim::units::Cycles;

use crate::HardwareError;
use crate::error::IoResultExt;

/// A progress event of a long operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RtlProgress<'a> {
    /// The named core package is being downloaded.
    Downloading(&'a str),
    /// Verilator is building a chip.
    Building,
    /// The RTL has run this many cycles.
    Ran(Cycles),
}

/// The per-user cache of cores and Verilated chips.
pub struct RtlBuildCache<'a> {
    /// The cache directory.
    pub directory: PathBuf,
    /// A copy of the core's RTL to use instead of the pinned package.
    pub core_rtl: Option<PathBuf>,
    /// The callback for progress events.
    pub on_progress: Box<dyn Fn(RtlProgress) + Send + Sync + 'a>,
}

impl RtlBuildCache<'_> {
    /// Opens the cache: `rtl` under `$UTTERSIM_CACHE`, or else `uttersim/rtl` in the user's cache.
    pub fn new() -> Result<Self, HardwareError> {
        let configured = std::env::var_os("UTTERSIM_CACHE").filter(|path| !path.is_empty());
        let root =
            configured.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("uttersim")));
        let root = root.ok_or(HardwareError::NoCacheDirectory)?;
        let directory = std::path::absolute(&root).with_path(&root)?.join("rtl");
        Ok(Self { directory, core_rtl: None, on_progress: Box::new(|_| ()) })
    }

    /// Returns the path of entry `name`. If it is missing, `create` must create it atomically; a
    /// file lock blocks concurrent callers meanwhile.
    pub(super) fn get_or_create(
        &self,
        name: &str,
        create: impl FnOnce(&Path) -> Result<(), HardwareError>,
    ) -> Result<PathBuf, HardwareError> {
        let path = self.directory.join(name);
        if !path.exists() {
            fs::create_dir_all(&self.directory).with_path(&self.directory)?;
            let lock_path = self.directory.join(format!("{name}.lock"));
            let lock = File::create(&lock_path).with_path(&lock_path)?;
            lock.lock().with_path(&lock_path)?;
            if !path.exists() {
                create(&path)?;
            }
        }
        Ok(path)
    }
}
