//! Opens the corpus directories that sweeps and studies name.

use std::collections::BTreeSet;
use std::path::Path;

use corpus::dataset::{Corpus, CorpusError, Opening, screen_for_training};
use files::FileError;

use crate::cache::{Cache, Key, Stage};

/// What a corpus is used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CorpusRole {
    /// A few damaged clips are omitted.
    Training,
    /// A damaged clip is an error when it is read, since omitting it would change the result.
    Evaluation,
}

/// The corpus at `path` and its content hash. Appends to `warnings` a sentence for each kind of
/// recording that is not used; these hold no path, since reports repeat them.
pub(crate) fn open_corpus<E: From<FileError> + From<CorpusError>>(
    path: &Path,
    role: CorpusRole,
    cache: &Cache,
    warnings: &mut Vec<String>,
) -> Result<(Corpus, Key), E> {
    let (mut corpus, skipped) = Corpus::open_with_skipped(path, Opening::default())?;
    let key = cache.fingerprint::<E>(&corpus)?;
    if !skipped.is_empty() {
        warnings.push(format!(
            "{} recordings of {} belong to no utterance; `uttersim inspect` lists them.",
            skipped.len(),
            corpus.name
        ));
    }
    if role == CorpusRole::Training {
        let damaged_ids: BTreeSet<String> =
            cache.get_or(Stage::Fingerprint, Key::of(&("damaged", key)), || {
                let damaged = screen_for_training(&mut [corpus.clone()])?;
                Ok::<_, E>(damaged.into_iter().map(|clip| clip.id).collect())
            })?;
        corpus.utterances.retain(|utterance| !damaged_ids.contains(&utterance.id));
        warnings.extend(damaged_ids.first().map(|first| {
            format!(
                "Training omits {} empty or damaged clips of {}, such as {first}; `uttersim inspect` lists them.",
                damaged_ids.len(),
                corpus.name
            )
        }));
    }
    Ok((corpus, key))
}
