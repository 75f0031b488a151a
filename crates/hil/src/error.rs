//! The error type of building and running the RTL.

use std::io;
use std::path::{Path, PathBuf};

use sim::fault::Fault;
use sim::machine::LoadError;
use sim::units::Hertz;

/// An error in building or running the RTL.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its case")]
pub enum HardwareError {
    #[error("chip {chip} has a custom core or custom instructions, for which there is no RTL")]
    NoRtl { chip: String },
    #[error(
        "cannot start {program}: {cause}; install it (on Debian: apt-get install {debian_packages})"
    )]
    MissingTool { program: &'static str, debian_packages: &'static str, cause: io::Error },
    #[error("{program} failed (on Debian it needs {debian_packages}):\n{output}")]
    ToolFailed { program: &'static str, debian_packages: &'static str, output: String },
    #[error("cannot download {package}; unpack it manually and pass --core-rtl DIR: {cause}")]
    Download { package: String, cause: Box<HardwareError> },
    #[error("{} does not contain this core's RTL: {top_file} is missing", directory.display())]
    NoCore { directory: PathBuf, top_file: &'static str },
    #[error("cannot determine the cache directory; set UTTERSIM_CACHE")]
    NoCacheDirectory,
    #[error("cannot load {} (delete it to force a rebuild): {cause}", path.display())]
    Library { path: PathBuf, cause: libloading::Error },
    #[error("the yosys netlist has a cell with no known transistor count: {line}")]
    UnknownCell { line: String },
    #[error("the RTL needs a clock of at least twice the sample rate of {rate} Hz")]
    ClockTooSlow { rate: Hertz },
    #[error(
        "the RTL's audio FIFO overflowed with end-of-clip control words: the clips are too short"
    )]
    FifoOverflow,
    #[error("the core did not finish the boot stub")]
    BootTimeout,
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    File(#[from] files::FileError),
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

/// Adds the path to an I/O error.
pub(super) trait IoResultExt<T> {
    fn with_path(self, path: impl AsRef<Path>) -> Result<T, HardwareError>;
}

impl<T> IoResultExt<T> for io::Result<T> {
    fn with_path(self, path: impl AsRef<Path>) -> Result<T, HardwareError> {
        self.map_err(|cause| HardwareError::Io { path: path.as_ref().into(), cause })
    }
}
