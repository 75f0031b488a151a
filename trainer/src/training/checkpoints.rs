//! Each finished stage is written down, so that a training that was killed goes on from there.
//!
//! A checkpoint is named by a hash of all that it depends on, the build of the program included.

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::TrainError;
use super::checkpoint_file::CheckpointFile;
use super::errands::{Crew, Errand, delegate};
use super::estimate::Alignments;
use super::shelf::{SHARED_EXTENSION, Shelf, Shelved};
use crate::gmm::SimdLevel;

const EXTENSION: &str = "checkpoint";

/// Where one training keeps its shelves and, if it has a folder, its checkpoints.
#[derive(Clone, Copy)]
pub(super) struct Workplace<'a> {
    pub folder: Option<&'a Path>,
    /// Only with a folder.
    pub crew: Option<&'a dyn Crew>,
    /// Of the speech, its transcripts and the recipe.
    pub key: blake3::Hash,
}

impl Workplace<'_> {
    pub fn shelf(&self) -> Shelf {
        let folder = self.folder.map_or_else(std::env::temp_dir, PathBuf::from);
        if self.crew.is_some() { Shelf::shared(folder) } else { Shelf::new(folder) }
    }

    /// What `errand` makes of `items`, here or through the crew.
    pub fn run<E: Errand>(
        &self,
        simd: SimdLevel,
        errand: &E,
        items: &[E::Item],
    ) -> Result<Vec<Shelved<E::Made>>, TrainError> {
        match self.crew.zip(self.folder) {
            Some((crew, folder)) => delegate(crew, folder, errand, items),
            None => Ok(errand.run(simd, items, &self.shelf())?),
        }
    }

    /// What `make` gave for `stage` in an earlier run, or else what it gives now.
    pub fn resume<T: Serialize + DeserializeOwned>(
        &self,
        stage: &str,
        make: impl FnOnce() -> Result<(T, Alignments), TrainError>,
    ) -> Result<(T, Alignments), TrainError> {
        let Some(folder) = self.folder else { return make() };
        let mut hasher = blake3::Hasher::new_keyed(&files::get_build_hash()?);
        let key = hasher.update(self.key.as_bytes()).update(stage.as_bytes()).finalize();
        let path = folder.join(&key.to_hex()[..32]).with_extension(EXTENSION);
        let file = CheckpointFile { path, key };
        if let Some(earlier) = file.read(&self.shelf())? {
            return Ok(earlier);
        }
        let (result, alignments) = make()?;
        file.write(&result, &alignments)?;
        Ok((result, alignments))
    }
}

/// Removes the checkpoints and shards in `folder`, and then the folder if nothing else is in it.
pub fn remove_checkpoints(folder: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path
            .extension()
            .is_some_and(|extension| extension == EXTENSION || extension == SHARED_EXTENSION)
        {
            std::fs::remove_file(path)?;
        }
    }
    std::fs::remove_dir(folder)
}
