//! Results of stages on disk, named by a hash of all that went into them.
//!
//! A file appears whole or not at all, and opens with a hash of the rest, so sweeps can share a
//! cache without locks and can be killed at any moment.

use std::fs;
use std::path::{Path, PathBuf};

use corpus::dataset::{Audio, Corpus, CorpusError, Utterance};
use files::FileError;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sim::units::Bytes;

/// A kind of cached result. Each depends only on those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// A hash of a corpus's content.
    Fingerprint,
    /// A trained model.
    Model,
    /// What one image answers to every utterance of one set.
    Accuracy,
    /// What a sample of those utterances costs on one chip.
    Cycles,
    /// What all of them cost there.
    Verification,
    /// The resampled intervals of one accuracy, or of a difference between two.
    Interval,
    /// One trained system or experiment of a study.
    Study,
}

impl Stage {
    /// In order.
    pub const ALL: [Self; 7] = [
        Self::Fingerprint,
        Self::Model,
        Self::Accuracy,
        Self::Cycles,
        Self::Verification,
        Self::Interval,
        Self::Study,
    ];

    /// Its folder in the cache.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fingerprint => "fingerprint",
            Self::Model => "model",
            Self::Accuracy => "accuracy",
            Self::Cycles => "cycles",
            Self::Verification => "verification",
            Self::Interval => "interval",
            Self::Study => "study",
        }
    }
}

/// A hash of content or of settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key([u8; 16]);

impl Key {
    /// Equal for equal `inputs`.
    pub fn of(inputs: &impl Serialize) -> Self {
        blake3::hash(&serde_json::to_vec(inputs).expect("inputs are plain data")).into()
    }
}

impl From<blake3::Hash> for Key {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// A folder of results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cache {
    folder: PathBuf,
    build: Key,
}

/// How much of one stage a cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// Which.
    pub stage: Stage,
    /// How many results.
    pub results: usize,
    /// Their size.
    pub bytes: Bytes,
}

const EXTENSION: &str = "stage";

impl Cache {
    /// The cache in `folder`, which need not exist yet. Results of another build of the program
    /// are never used: any change to the code may change them.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, FileError> {
        let build = blake3::Hash::from(files::get_build_hash()?).into();
        Ok(Self { folder: folder.into(), build })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, stage: Stage, key: Key) -> PathBuf {
        self.folder.join(stage.name()).join(format!("{}.{EXTENSION}", Key::of(&(self.build, key))))
    }

    /// A stored result, unless it is missing or damaged.
    pub(crate) fn bytes(&self, stage: Stage, key: Key) -> Option<Vec<u8>> {
        let file = fs::read(self.path(stage, key)).ok()?;
        let (hash, content) = file.split_first_chunk()?;
        (blake3::hash(content) == *hash).then(|| content.to_vec())
    }

    pub(crate) fn put_bytes(&self, stage: Stage, key: Key, bytes: &[u8]) -> Result<(), FileError> {
        let file = [blake3::hash(bytes).as_bytes(), bytes].concat();
        files::write_atomic_unsynced(self.path(stage, key), file)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, stage: Stage, key: Key) -> Option<T> {
        serde_json::from_slice(&self.bytes(stage, key)?).ok()
    }

    pub(crate) fn put(
        &self,
        stage: Stage,
        key: Key,
        value: &impl Serialize,
    ) -> Result<(), FileError> {
        self.put_bytes(stage, key, &serde_json::to_vec(value).expect("results are plain data"))
    }

    pub(crate) fn has(&self, stage: Stage, key: Key) -> bool {
        self.bytes(stage, key).is_some()
    }

    /// The stored result, or else what `make` gives, which is then stored.
    pub(crate) fn get_or<T, E>(
        &self,
        stage: Stage,
        key: Key,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
        E: From<FileError>,
    {
        if let Some(stored) = self.get(stage, key) {
            return Ok(stored);
        }
        let made = make()?;
        self.put(stage, key, &made)?;
        Ok(made)
    }

    /// The content hash of `corpus`, recomputed only when a table or a recording has changed.
    pub(crate) fn fingerprint<E>(&self, corpus: &Corpus) -> Result<Key, E>
    where
        E: From<FileError> + From<CorpusError>,
    {
        let describe_file = |utterance: &Utterance| {
            let metadata = match &utterance.audio {
                Audio::File { path, .. } => path.metadata().ok(),
                _ => None,
            };
            // Unlike mtime, a copy cannot preserve ctime.
            #[cfg(unix)]
            let get_change_time = |metadata| {
                use std::os::unix::fs::MetadataExt;
                (MetadataExt::ctime(metadata), MetadataExt::ctime_nsec(metadata))
            };
            #[cfg(not(unix))]
            let get_change_time = |metadata: &fs::Metadata| metadata.modified().ok();
            format!(
                "{utterance:?} {:?}",
                metadata.as_ref().map(|it| (it.len(), get_change_time(it)))
            )
        };
        let key = Key::of(&corpus.utterances.par_iter().map(describe_file).collect::<Vec<_>>());
        self.get_or(Stage::Fingerprint, key, || Ok(corpus.fingerprint()?.into()))
    }

    fn results(&self, stage: Stage) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = fs::read_dir(self.folder.join(stage.name())).into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(|path| path.extension() == Some(EXTENSION.as_ref()))
    }

    /// What it holds, from every build.
    pub fn usage(&self) -> [Usage; 7] {
        Stage::ALL.map(|stage| {
            let files = self.results(stage).filter_map(|path| path.metadata().ok());
            let sizes: Vec<Bytes> = files.map(|file| Bytes(file.len())).collect();
            Usage { stage, results: sizes.len(), bytes: sizes.into_iter().sum() }
        })
    }

    /// Removes every result, and nothing else that is in the folder.
    pub fn clear(&self) -> Result<(), FileError> {
        let mut results = Stage::ALL.into_iter().flat_map(|stage| self.results(stage));
        results.try_for_each(|path| {
            fs::remove_file(&path).map_err(|cause| FileError::Write { path, cause })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_result_of_this_build_is_used() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache::open(folder.path()).unwrap(), Key::of(&1));
        cache.put(Stage::Model, key, &1234).unwrap();
        assert_eq!(cache.get(Stage::Model, key), Some(1234));
        let rebuilt = Cache { build: Key::of(&"other"), ..cache.clone() };
        assert_eq!(rebuilt.get::<u32>(Stage::Model, key), None);

        let path = cache.path(Stage::Model, key);
        let file = fs::read(&path).unwrap();
        fs::write(&path, &file[..file.len() - 1]).unwrap();
        assert_eq!(cache.get::<u32>(Stage::Model, key), None);
    }

    #[test]
    fn clearing_spares_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path()).unwrap();
        cache.put(Stage::Model, Key::of(&1), &1).unwrap();
        let theirs = folder.path().join("model/mine.model");
        fs::write(&theirs, "precious").unwrap();
        assert_eq!(cache.usage()[1].results, 1);
        cache.clear().unwrap();
        assert_eq!(cache.usage()[1].results, 0);
        assert!(theirs.exists());
    }
}
