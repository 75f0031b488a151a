//! The guard that keeps a process from replacing a file that it reads.
//!
//! Files are compared by identity, so links and other spellings of a path make no difference.
//! Caches and checkpoints are read with `std::fs`, which registers nothing, and stay rewritable.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::FileError;

#[cfg(unix)]
type FileId = (u64, u64);
#[cfg(not(unix))]
type FileId = PathBuf;

/// The identity of an existing regular file. Writing to a pipe or device replaces nothing.
fn get_file_id(path: &Path) -> Option<FileId> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            Some((metadata.dev(), metadata.ino()))
        }
        _ => { fs::canonicalize(path).ok().filter(|_| metadata.is_file()) }
    }
}

#[derive(Default)]
struct Registry {
    inputs: HashMap<FileId, PathBuf>,
    /// Existing files that the process is going to replace.
    outputs: HashMap<FileId, PathBuf>,
}

static REGISTRY: OnceLock<Mutex<Registry>> = OnceLock::new();

/// The registry and the identity of `path`, if the guard is enabled and `path` is a regular file.
fn lock_registry(path: &Path) -> Option<(MutexGuard<'static, Registry>, FileId)> {
    let (registry, id) = (REGISTRY.get()?, get_file_id(path)?);
    Some((registry.lock().unwrap_or_else(PoisonError::into_inner), id))
}

/// The path registered for `id`, unless that file was deleted and its inode reused.
fn find_path<'a>(paths: &'a HashMap<FileId, PathBuf>, id: &FileId) -> Option<&'a PathBuf> {
    paths.get(id).filter(|path| get_file_id(path).as_ref() == Some(id))
}

/// Enables the guard for the rest of the process. The command line calls it first; a program that
/// uses the libraries and updates files in place does not.
pub fn protect_inputs() {
    REGISTRY.get_or_init(Mutex::default);
}

/// Records `path` as an input. This crate's readers call it; call it directly for a file that is
/// opened elsewhere or later, such as a recording. A missing file is ignored.
///
/// # Errors
/// If [`check_output_file`](crate::check_output_file) has declared the same file as an output.
pub fn register_input(path: impl AsRef<Path>) -> Result<(), FileError> {
    let path = path.as_ref();
    let Some((mut registry, id)) = lock_registry(path) else { return Ok(()) };
    if let Some(output) = find_path(&registry.outputs, &id) {
        return Err(FileError::OutputIsInput { output: output.clone(), input: path.into() });
    }
    registry.inputs.insert(id, path.into());
    Ok(())
}

/// Fails if `path` is an input. Otherwise the file now at `path` cannot become one.
pub(crate) fn register_output(path: &Path) -> Result<(), FileError> {
    let Some((mut registry, id)) = lock_registry(path) else { return Ok(()) };
    if let Some(input) = find_path(&registry.inputs, &id) {
        return Err(FileError::OutputIsInput { output: path.into(), input: input.clone() });
    }
    registry.outputs.insert(id, path.into());
    Ok(())
}

/// Called after `path` was written: its new contents may be read back.
pub(crate) fn release_output(path: &Path) {
    if let Some((mut registry, id)) = lock_registry(path) {
        registry.outputs.remove(&id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{check_output_file, read_bytes, write_atomic};

    fn create_file() -> (tempfile::TempDir, PathBuf) {
        protect_inputs();
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("base.model");
        fs::write(&path, "old").unwrap();
        (directory, path)
    }

    #[cfg(unix)]
    #[test]
    fn an_input_is_not_replaced_under_any_name() {
        let (directory, path) = create_file();
        let join = |name| directory.path().join(name);
        std::os::unix::fs::symlink(&path, join("symbolic")).unwrap();
        fs::hard_link(&path, join("hard")).unwrap();
        read_bytes(&path).unwrap();
        for name in ["base.model", "symbolic", "hard", "missing/../base.model"] {
            let result = write_atomic(join(name), "new");
            assert!(matches!(result, Err(FileError::OutputIsInput { .. })), "{name}: {result:?}");
            assert!(check_output_file(join(name)).is_err(), "{name}");
        }
        assert_eq!(fs::read(&path).unwrap(), b"old");
    }

    #[test]
    fn a_declared_output_is_not_read_until_it_is_written() {
        let (_directory, path) = create_file();
        check_output_file(&path).unwrap();
        assert!(matches!(read_bytes(&path), Err(FileError::OutputIsInput { .. })));
        // The second write may get the inode of the original file.
        write_atomic(&path, "first").unwrap();
        write_atomic(&path, "second").unwrap();
        assert_eq!(read_bytes(&path).unwrap(), b"second");
    }

    #[test]
    fn a_deleted_input_does_not_protect_the_next_user_of_its_inode() {
        let (directory, path) = create_file();
        read_bytes(&path).unwrap();
        let other = directory.path().join("other");
        fs::rename(&path, &other).unwrap();
        write_atomic(&other, "new").unwrap();
    }
}
