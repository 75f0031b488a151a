//! A study's pools of speech, and their parts.

use std::path::{Path, PathBuf};

use corpus::dataset::{Corpus, Utterance};
use corpus::synth::{Accent, Crowd};
use rayon::prelude::*;
use serde::Deserialize;

use super::StudyError;
use crate::cache::{Cache, Key};
use crate::corpora::{CorpusRole, open_corpus};
use crate::scenario::MOST_SYNTHETIC_UTTERANCES;

/// Each pool is cut into this many parts, for the controls of tree distances.
pub(super) const PARTS: usize = 3;

/// Where continuous speech comes from.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Source {
    /// A corpus folder.
    Folder(PathBuf),
    /// The built-in synthesizer of Mandarin.
    Synthetic {
        /// Different seeds share no speaker.
        seed: u32,
        /// How many speak.
        speakers: u32,
        /// How they all speak.
        accent: Accent,
        /// Of each speaker's sentences: the first, and the one after the last.
        sentences: (u32, u32),
    },
}

impl Source {
    /// Returns the corpus and a hash of its content, and appends to `warnings`.
    pub(super) fn open(
        &self,
        role: CorpusRole,
        data: &Path,
        cache: &Cache,
        warnings: &mut Vec<String>,
    ) -> Result<(Corpus, Key), StudyError> {
        let (seed, speakers, accent, (first, end)) = match *self {
            Self::Folder(ref path) => return open_corpus(&data.join(path), role, cache, warnings),
            Self::Synthetic { seed, speakers, accent, sentences } => {
                (seed, speakers, accent, sentences)
            }
        };
        let most = MOST_SYNTHETIC_UTTERANCES;
        if first >= end || !(1..=most).contains(&(u64::from(speakers) * u64::from(end))) {
            return Err(StudyError::Invalid(format!("synthetic speech has 1 to {most} sentences")));
        }
        let accents = vec![accent];
        let takes =
            Crowd { seed, speakers, utterances_each: end, accents, ..Crowd::default() }.sentences();
        let wanted = takes.par_chunks(end as usize).flat_map(|own| &own[first as usize..]);
        let utterances = wanted.map(|take| take.utterance(take.samples())).collect();
        let corpus = Corpus { name: format!("synthetic-{seed}"), utterances, synthetic: true };
        Ok((corpus, Key::of(&format!("{self:?}"))))
    }
}

/// What a recipe's shares call one part of a pool.
pub(super) fn part_name(pool: &str, part: usize) -> String {
    format!("{pool}, part {part}")
}

/// `corpus` in parts that share no speaker, or no utterance if it has too few speakers. Its accent
/// becomes `pool`, so that shares can name the whole or a part.
pub(super) fn parts(pool: &str, mut corpus: Corpus) -> Result<Vec<Corpus>, StudyError> {
    if corpus.utterances.len() < PARTS {
        let problem = format!("{} has fewer than {PARTS} utterances", corpus.name);
        return Err(StudyError::Invalid(problem));
    }
    corpus.utterances.iter_mut().for_each(|utterance| utterance.accent = Some(pool.into()));
    let mut groups: Vec<&[Utterance]> = corpus::dataset::speakers(&corpus.utterances).collect();
    if groups.len() < PARTS {
        groups = corpus.utterances.chunks(1).collect();
    }
    let part = |part: usize| Corpus {
        name: part_name(pool, part),
        utterances: groups.iter().skip(part).step_by(PARTS).flat_map(|own| own.to_vec()).collect(),
        synthetic: corpus.synthetic,
    };
    Ok((0..PARTS).map(part).collect())
}
