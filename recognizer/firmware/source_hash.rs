//! A hash of the firmware's sources. The build stores it in the ELF, and a simulator test
//! recomputes it to detect a stale ELF.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The hashed files and directories, relative to the firmware's directory.
pub const SOURCES: [&str; 8] = [
    "../../crates/platform/src",
    "../src",
    "src",
    "Cargo.toml",
    "Cargo.lock",
    "link.ld",
    "rebuild",
    "rust-toolchain.toml",
];

/// Hashes line by line, so that a checkout with CRLF line endings has the same hash.
pub fn compute_source_hash(firmware: &Path) -> io::Result<u64> {
    const HASH: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
    let mut digest = HASH.digest();
    let mut pending: Vec<PathBuf> = SOURCES.iter().map(|source| firmware.join(source)).collect();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            let mut entries = fs::read_dir(&path)?
                .map(|entry| Ok(entry?.path()))
                .collect::<io::Result<Vec<_>>>()?;
            entries.retain(|entry| {
                entry.is_dir() || entry.extension().is_some_and(|extension| extension == "rs")
            });
            entries.sort();
            pending.extend(entries);
        } else {
            for line in fs::read_to_string(&path)?.lines() {
                digest.update(line.as_bytes());
                digest.update(b"\n");
            }
        }
    }
    Ok(digest.finalize())
}
