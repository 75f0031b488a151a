//! Writes that readers see whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{FileError, guard};

/// Replaces `path` with `bytes` in one step, creating its directory. If this fails, or the process or
/// the machine dies, the old file is whole. An input of the process is never replaced: see
/// [`protect_inputs`](crate::protect_inputs).
pub fn write_atomic(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<(), FileError> {
    write(path.as_ref(), bytes.as_ref(), fs::File::sync_all)
}

/// [`write_atomic`] without the wait for the disk: safe against a dying process but not against a
/// power cut, so for files that can be checked and made again.
pub fn write_atomic_unsynced(
    path: impl AsRef<Path>,
    bytes: impl AsRef<[u8]>,
) -> Result<(), FileError> {
    write(path.as_ref(), bytes.as_ref(), |_| Ok(()))
}

/// Checks, before any work, that [`write_atomic`] can write `path`, and declares it as an output:
/// from now on, reading the file that is there fails. Nothing is created.
pub fn check_output_file(path: impl AsRef<Path>) -> Result<(), FileError> {
    let path = path.as_ref();
    guard::register_output(path)?;
    let probe = || match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(metadata) if !metadata.is_file() => Ok(()),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ if path.to_string_lossy().ends_with(std::path::is_separator) => {
            Err(io::ErrorKind::IsADirectory.into())
        }
        _ => probe_directory(get_parent(&resolve_links(path)?)?),
    };
    probe().map_err(|cause| FileError::Write { path: path.into(), cause })
}

/// Checks, before any work, that files can be written in the directory `path`, which need not
/// exist. Nothing is created.
pub fn check_output_directory(path: impl AsRef<Path>) -> Result<(), FileError> {
    let path = path.as_ref();
    std::path::absolute(Path::new(".").join(path))
        .and_then(|directory| probe_directory(&directory))
        .map_err(|cause| FileError::Write { path: path.into(), cause })
}

/// Writes a byte to a temporary file in the nearest existing ancestor of the absolute `directory`.
fn probe_directory(directory: &Path) -> io::Result<()> {
    match fs::symlink_metadata(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            probe_directory(get_parent(directory)?)
        }
        _ => create_temporary_file(directory)?.as_file().write_all(b"\n"),
    }
}

fn get_parent(path: &Path) -> io::Result<&Path> {
    Ok(path.parent().ok_or(io::ErrorKind::InvalidFilename)?)
}

/// A rename would replace a symbolic link, not the file behind it.
fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

fn create_temporary_file(directory: &Path) -> io::Result<tempfile::NamedTempFile> {
    // `File::create_new` honours the umask; tempfile's own files are private to their owner.
    tempfile::Builder::new().make_in(directory, |name| fs::File::create_new(name))
}

type Flush = fn(&fs::File) -> io::Result<()>;

fn write(path: &Path, bytes: &[u8], flush: Flush) -> Result<(), FileError> {
    let to_error = |cause| FileError::Write { path: path.into(), cause };
    // Before the guard: `missing/../input` names a file only once `missing` exists.
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(to_error)?;
    guard::register_output(path)?;
    replace_file(path, bytes, flush).map_err(to_error)?;
    guard::release_output(path);
    Ok(())
}

fn replace_file(path: &Path, bytes: &[u8], flush: Flush) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    // A rename would put a regular file in place of a pipe or of /dev/null.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    let path = resolve_links(path)?;
    let temporary = create_temporary_file(get_parent(&path)?)?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file().write_all(bytes)?;
    flush(temporary.as_file())?;
    temporary.persist(&path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_temporary_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("new/report.csv");
        write_atomic(&path, "old").unwrap();
        assert!(write(&path, b"new", |_| Err(io::ErrorKind::StorageFull.into())).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn unwritable_outputs_are_found_and_nothing_is_created() {
        let directory = tempfile::tempdir().unwrap();
        let join = |name: &str| directory.path().join(name);
        fs::write(join("file"), "old").unwrap();
        check_output_file(join("file")).unwrap();
        check_output_file(join("new/deeper/file")).unwrap();
        check_output_directory(join("new/deeper")).unwrap();
        for name in [".", "new/", "file/child", &"n".repeat(300)] {
            assert!(check_output_file(join(name)).is_err(), "{name}");
        }
        for name in ["file", "file/child"] {
            assert!(check_output_directory(join(name)).is_err(), "{name}");
        }
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_a_link() {
        let directory = tempfile::tempdir().unwrap();
        let (file, link) = (directory.path().join("file"), directory.path().join("link"));
        fs::write(&file, "old").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write_atomic(&link, "new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");
    }
}
