//! The identity of the running build, which stored intermediate results are tied to.

use std::fs::File;
use std::sync::OnceLock;

use crate::FileError;

/// The environment variable that replaces the executable's hash with a name.
pub const BUILD_VARIABLE: &str = "UTTERSIM_BUILD";

/// The BLAKE3 hash of the running executable, or of `$UTTERSIM_BUILD` if that is set.
pub fn get_build_hash() -> Result<[u8; 32], FileError> {
    static HASH: OnceLock<[u8; 32]> = OnceLock::new();
    if let Some(hash) = HASH.get() {
        return Ok(*hash);
    }
    let mut hasher = blake3::Hasher::new();
    match std::env::var_os(BUILD_VARIABLE) {
        Some(name) => hasher.update(name.as_encoded_bytes()),
        None => std::env::current_exe()
            .and_then(File::open)
            .and_then(|file| hasher.update_reader(file))
            .map_err(|cause| FileError::Read { path: "the executable".into(), cause })?,
    };
    Ok(*HASH.get_or_init(|| hasher.finalize().into()))
}
