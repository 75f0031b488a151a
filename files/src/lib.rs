//! Files as users really save them, errors that name the file and line, and writes that never
//! leave half a file.

mod atomic;
mod build;
mod escape;
mod guard;
mod retype;
mod settings;
mod text;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub use atomic::{check_output_directory, check_output_file, write_atomic, write_atomic_unsynced};
pub use build::{BUILD_VARIABLE, get_build_hash};
pub use escape::{escape_controls, escape_controls_multiline, escape_markup};
pub use guard::{protect_inputs, register_input};
pub use retype::narrow;
pub use settings::{nearest, parse_ron, parse_versioned_ron, read_ron, to_ron};
pub use text::{LineReader, MAX_LINE_BYTES, decode_text, lines, read_document, read_text};

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The system refused a read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The system refused a write; any older file is whole.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A write would replace a file that the process reads.
    #[error(
        "{} is an input too{}, and would be lost; name another file to write",
        output.display(),
        if input == output { String::new() } else { format!(" (as {})", input.display()) }
    )]
    OutputIsInput {
        /// The path to be written.
        output: PathBuf,
        /// The path by which the same file is read.
        input: PathBuf,
    },
    /// The content is wrong.
    #[error("{}:{line}: {problem}", path.display())]
    Line {
        /// The file.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        problem: String,
    },
    /// The content is wrong, but on no one line.
    #[error("{}: {problem}", path.display())]
    Whole {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
}

impl FileError {
    /// A fault on `line` (counted from 1) of `path`.
    pub fn at(path: impl AsRef<Path>, line: usize, problem: impl Into<String>) -> Self {
        Self::Line { path: path.as_ref().into(), line, problem: problem.into() }
    }

    /// A fault of `path` as a whole.
    pub fn of(path: impl AsRef<Path>, problem: impl Into<String>) -> Self {
        Self::Whole { path: path.as_ref().into(), problem: problem.into() }
    }
}

/// Opens an input file for streaming, and registers it with [`register_input`].
pub fn open_input(path: impl AsRef<Path>) -> Result<File, FileError> {
    let path = path.as_ref();
    register_input(path)?;
    File::open(path).map_err(|cause| FileError::Read { path: path.into(), cause })
}

/// Reads a whole input file, and registers it with [`register_input`].
pub fn read_bytes(path: impl AsRef<Path>) -> Result<Vec<u8>, FileError> {
    let path = path.as_ref();
    register_input(path)?;
    std::fs::read(path).map_err(|cause| FileError::Read { path: path.into(), cause })
}
