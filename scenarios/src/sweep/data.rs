//! A scenario's speech and word lists, each with a hash of its content.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use corpus::dataset::{Corpus, Utterance};
use corpus::synth::{self, Crowd, MOST_NAMES, Name, Take};
use files::FileError;
use lexicon::list::{ListEntry, WordList};
use rayon::prelude::*;
use trainer::evaluate::{Playlist, PlaylistEntry};
use trainer::intervals::Trial;

use super::SweepError;
use crate::cache::{Cache, Key};
use crate::corpora::{CorpusRole, open_corpus};
use crate::report::DataSource;
use crate::scenario::{List, MOST_SYNTHETIC_UTTERANCES, Speech, TestSet};

/// A corpus whose audio is read, or synthesized, only when a stage needs it.
pub(super) struct LazyCorpus {
    /// Synthetic utterances have no samples yet.
    pub tables: Corpus,
    takes: Vec<Take>,
    pub hash: Key,
    /// About the recordings that are not used. They hold no path, since reports repeat them.
    pub warnings: Vec<String>,
}

impl LazyCorpus {
    /// Synthetic speakers say `prompts`, or random sentences if there are none.
    pub fn open(
        speech: &Speech,
        role: CorpusRole,
        prompts: &[Name],
        directory: &Path,
        cache: &Cache,
    ) -> Result<Self, SweepError> {
        match *speech {
            Speech::Folder(ref path) => {
                let mut warnings = Vec::new();
                let (tables, hash) =
                    open_corpus::<SweepError>(&directory.join(path), role, cache, &mut warnings)?;
                Ok(Self { tables, takes: Vec::new(), hash, warnings })
            }
            Speech::Synthetic { seed, speakers, utterances_each } => {
                let utterance_count = u64::from(speakers) * u64::from(utterances_each);
                if !(1..=MOST_SYNTHETIC_UTTERANCES).contains(&utterance_count) {
                    return Err(SweepError::Invalid(format!(
                        "synthetic speech has 1 to {MOST_SYNTHETIC_UTTERANCES} utterances in all"
                    )));
                }
                let spec = Crowd { seed, speakers, utterances_each, ..Crowd::default() };
                let takes = if prompts.is_empty() { spec.sentences() } else { spec.words(prompts) };
                let utterances = takes.iter().map(|take| take.utterance(Vec::new())).collect();
                let tables =
                    Corpus { name: format!("synthetic-{seed}"), utterances, synthetic: true };
                let hash = Key::of(&(spec, synth::list_text(prompts)));
                Ok(Self { tables, takes, hash, warnings: Vec::new() })
            }
        }
    }

    /// The corpus, with any synthetic audio generated.
    pub fn materialize(&self) -> Corpus {
        let mut corpus = self.tables.clone();
        let pairs = corpus.utterances.par_iter_mut().zip(&self.takes);
        pairs.for_each(|(utterance, take)| *utterance = take.utterance(take.samples()));
        corpus
    }

    pub fn describe(&self, role: &'static str) -> DataSource {
        let (name, utterances) = (self.tables.name.clone(), self.tables.utterances.len());
        DataSource { name, role, utterances, off_list: 0, hash: self.hash.to_string() }
    }
}

/// What synthetic speakers say for each entry of `list`: its likeliest reading.
fn build_prompts(list: &WordList) -> Result<Vec<Name>, SweepError> {
    let build_prompt = |entry @ ListEntry { label, line, .. }: &ListEntry| {
        let syllables = entry.read_mandarin().map_err(|error| {
            let message = format!("synthetic speakers say only Mandarin: {error}");
            FileError::at(&list.name, *line, message)
        })?;
        let syllables: Vec<String> = syllables.iter().map(ToString::to_string).collect();
        Ok(Name { label: label.clone(), pinyin: syllables.join(" ") })
    };
    list.entries.iter().map(build_prompt).collect()
}

/// The list of `set`, and the reader's warnings.
fn open_list(set: &TestSet, directory: &Path) -> Result<(WordList, Vec<String>), SweepError> {
    let list = match &set.list {
        List::Names(count) if !(1..=MOST_NAMES).contains(count) => {
            let message = format!("Names({count}): there are 1 to {MOST_NAMES} invented names");
            return Err(SweepError::Invalid(message));
        }
        List::Names(count) => {
            WordList::parse("the invented names", &synth::list_text(&synth::names(*count, 0)))?
        }
        List::Words(lines) => WordList::parse("the list of `Words`", &lines.join("\n"))?,
        // Named as in the scenario, so that reports hold no absolute path.
        List::File(path) => {
            let name = path.to_string_lossy();
            return Ok(WordList::open_with(&directory.join(path), &name, &set.list_format)?);
        }
    };
    Ok((list, Vec::new()))
}

/// A corpus, a word list, and the utterances whose word is on that list.
pub(super) struct EvaluationSet {
    pub corpus: Arc<LazyCorpus>,
    pub list: WordList,
    speakers: Option<Vec<String>>,
    /// In playback order. Never empty.
    pub playlist: Vec<PlaylistEntry>,
    off_list_count: usize,
    /// Of the speech, the list and the speaker selection.
    pub hash: Key,
}

impl EvaluationSet {
    pub fn open(set: &TestSet, directory: &Path, cache: &Cache) -> Result<Self, SweepError> {
        let (list, warnings) = open_list(set, directory)?;
        let prompts = match set.speech {
            Speech::Synthetic { .. } => build_prompts(&list)?,
            Speech::Folder(_) => Vec::new(),
        };
        let mut corpus =
            LazyCorpus::open(&set.speech, CorpusRole::Evaluation, &prompts, directory, cache)?;
        corpus.warnings.extend(warnings);
        let Corpus { name, utterances, .. } = &mut corpus.tables;
        *name = set.name.clone().unwrap_or(name.clone());
        let is_unknown = |speaker: &&String| utterances.iter().all(|it| it.speaker != **speaker);
        if let Some(speaker) = set.speakers.iter().flatten().find(is_unknown) {
            return Err(SweepError::Invalid(format!("{name} has no speaker `{speaker}`")));
        }
        let error = SweepError::Invalid(format!("no word of {name} is on {}", list.name));
        Self::new(Arc::new(corpus), list, set.speakers.clone()).ok_or(error)
    }

    /// `None` if no utterance is on `list`.
    fn new(corpus: Arc<LazyCorpus>, list: WordList, speakers: Option<Vec<String>>) -> Option<Self> {
        let is_selected = |(_, utterance): &(usize, &Utterance)| {
            speakers.as_ref().is_none_or(|speakers| speakers.contains(&utterance.speaker))
        };
        let utterances = corpus.tables.utterances.iter().enumerate().filter(is_selected);
        // An image holds labels only, so `eval` and `run` match transcripts against those.
        let labels = WordList::of_labels(list.entries.iter().map(|entry| entry.label.as_str()));
        let index = labels.index();
        let Playlist { on_list, off_list } = Playlist::new(utterances, |text| index.find(text));
        let entries: Vec<_> =
            list.entries.iter().map(|it| (&it.label, &it.pronunciations)).collect();
        let hash = Key::of(&(corpus.hash, entries, &speakers));
        let off_list_count = off_list.len();
        (!on_list.is_empty()).then_some(Self {
            corpus,
            list,
            speakers,
            playlist: on_list,
            off_list_count,
            hash,
        })
    }

    /// The set with only the first `size` entries of its list, or the reason why there is none.
    pub fn truncate_list(&self, size: usize) -> Result<Self, String> {
        let (list_name, entry_count) = (&self.list.name, self.list.entries.len());
        if size > entry_count {
            return Err(format!("list_size is {size}, but {list_name} has {entry_count} entries"));
        }
        Self::new(self.corpus.clone(), self.list.truncated(size), self.speakers.clone()).ok_or_else(
            || format!("no word of {} is among the first {size} of {list_name}", self.get_name()),
        )
    }

    pub fn get_name(&self) -> &str {
        &self.corpus.tables.name
    }

    pub fn get_utterance(&self, entry: &PlaylistEntry) -> &Utterance {
        &self.corpus.tables.utterances[entry.utterance_index]
    }

    /// Scores one hypothesis per playlist entry. Trials are grouped by speaker, or else by word.
    pub fn score_hypotheses(&self, hypotheses: &[Option<usize>]) -> Vec<Trial> {
        let mut speakers = BTreeMap::new();
        for entry in &self.playlist {
            let next_index = speakers.len();
            speakers.entry(&self.get_utterance(entry).speaker).or_insert(next_index);
        }
        let score = |(entry, hypothesis): (&PlaylistEntry, &Option<usize>)| Trial {
            utterance: entry.utterance_index,
            group: match speakers.len() {
                1 => entry.word_index.unwrap_or_default(),
                _ => speakers[&self.get_utterance(entry).speaker],
            },
            right: *hypothesis == entry.word_index,
        };
        self.playlist.iter().zip(hypotheses).map(score).collect()
    }

    pub fn describe(&self, role: &'static str) -> DataSource {
        let (utterances, hash) = (self.playlist.len(), self.hash.to_string());
        DataSource { utterances, off_list: self.off_list_count, hash, ..self.corpus.describe(role) }
    }
}

/// The first corpus of `speech` that is not in `directory`.
pub(super) fn find_missing_corpus<'a>(
    directory: &Path,
    speech: impl Iterator<Item = &'a Speech>,
) -> Option<PathBuf> {
    let mut paths = speech.filter_map(|speech| {
        if let Speech::Folder(path) = speech { Some(directory.join(path)) } else { None }
    });
    paths.find(|path| !path.exists())
}
