//! Back-off n-gram language models: reading and writing ARPA, estimating from text, and perplexity.

mod arpa;
mod kneser_ney;
mod listing;
mod pruning;
mod spelling;
#[cfg(test)]
mod tests;
mod trie;

use rustc_hash::FxHashMap;
use serde::Serialize;

pub use kneser_ney::{Estimation, EstimationError, MAX_ORDER};
pub use spelling::SpellingIndex;
pub use trie::Gram;
use trie::Trie;

const SENTENCE_START: &str = "<s>";
const SENTENCE_END: &str = "</s>";
const UNKNOWN: &str = "<unk>";

/// ARPA's way to write the logarithm of 0.
const NEVER: f32 = -99.0;

/// Index into [`NgramModel::words`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WordId(pub(crate) u32);

#[derive(Clone, Debug, Default, PartialEq)]
struct Vocabulary {
    words: Vec<String>,
    ids: FxHashMap<String, WordId>,
}

impl Vocabulary {
    fn id(&self, word: &str) -> Option<WordId> {
        self.ids.get(word).copied()
    }

    fn add(&mut self, word: &str) -> WordId {
        self.id(word).unwrap_or_else(|| {
            let id = WordId(self.words.len() as u32);
            self.words.push(word.into());
            self.ids.insert(word.into(), id);
            id
        })
    }
}

/// An n-gram's numbers, as base-10 logarithms.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Weights {
    /// Of its last word after the others.
    probability: f32,
    /// Added when it is the history of a word that never follows it.
    backoff: f32,
}

/// A language model of any order.
#[derive(Clone, Debug, PartialEq)]
pub struct NgramModel {
    vocabulary: Vocabulary,
    pub(crate) trie: Trie,
    weights: Vec<Weights>,
}

/// How well a model predicts some text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Perplexity {
    /// Of the known words and the ends of sentences.
    pub perplexity: f64,
    /// Their base-10 log probability.
    pub log_probability: f64,
    /// In the text.
    pub sentences: usize,
    /// In the text, known or not.
    pub words: usize,
    /// Words that the model lacks. They are not scored.
    pub unknown: usize,
}

impl NgramModel {
    /// Every word, with the marks for the ends of a sentence.
    pub fn words(&self) -> &[String] {
        &self.vocabulary.words
    }

    /// The words that can be said, with their ids.
    pub fn spoken_words(&self) -> impl Iterator<Item = (WordId, &str)> {
        let all = (0..).map(WordId).zip(self.words().iter().map(String::as_str));
        all.filter(|(_, word)| !is_mark(word))
    }

    /// The number of unigrams, of bigrams, and so on.
    pub fn sizes(&self) -> Vec<usize> {
        self.trie.levels().map(|level| level.len()).collect()
    }

    /// `word` as written, or else in upper case, as some models spell `<s>` and `<unk>`.
    /// [`Self::build_spelling_index`] finds the words of running text.
    pub fn id(&self, word: &str) -> Option<WordId> {
        self.vocabulary.id(word).or_else(|| self.vocabulary.id(&word.to_uppercase()))
    }

    /// The history of a sentence's first word.
    pub fn start(&self) -> Gram {
        self.id(SENTENCE_START).map_or(Gram::EMPTY, |word| self.step(Gram::EMPTY, word).1)
    }

    /// The base-10 log probability that the sentence ends after `history`.
    pub fn end(&self, history: Gram) -> f32 {
        self.id(SENTENCE_END).map_or(0.0, |word| self.step(history, word).0)
    }

    /// The base-10 log probability of `word` after `history`, and the next word's history.
    pub fn step(&self, history: Gram, word: WordId) -> (f32, Gram) {
        let mut backoff = 0.0;
        for shorter in self.trie.backing_off(history) {
            match self.trie.find(shorter, word) {
                Some(gram) => return (backoff + self.probability(gram), self.as_history(gram)),
                None => backoff += self.backoff(shorter),
            }
        }
        unreachable!("every word has a unigram")
    }

    pub(crate) fn probability(&self, gram: Gram) -> f32 {
        self.weights[gram.index()].probability
    }

    pub(crate) fn backoff(&self, history: Gram) -> f32 {
        self.weights[history.index()].backoff
    }

    /// As much of `gram` as bears on the next word, so that like histories are one.
    pub(crate) fn as_history(&self, gram: Gram) -> Gram {
        let matters =
            |&gram: &Gram| self.trie.extensions(gram).len() > 0 || self.backoff(gram) != 0.0;
        self.trie.backing_off(gram).find(matters).unwrap_or(Gram::EMPTY)
    }

    /// Scores `sentences`. After an unknown word the history is `<unk>`, if the model has that.
    pub fn perplexity<S: AsRef<str>>(&self, sentences: &[Vec<S>]) -> Perplexity {
        let mut total = Perplexity { sentences: sentences.len(), ..Perplexity::default() };
        for sentence in sentences {
            let mut history = self.start();
            for word in sentence.iter().map(S::as_ref).filter(|word| !is_boundary(word)) {
                total.words += 1;
                history = match self.id(word).filter(|_| !is_mark(word)) {
                    Some(word) => {
                        let (probability, next) = self.step(history, word);
                        total.log_probability += f64::from(probability);
                        next
                    }
                    None => {
                        total.unknown += 1;
                        self.id(UNKNOWN).map_or(Gram::EMPTY, |word| self.step(history, word).1)
                    }
                };
            }
            total.log_probability += f64::from(self.end(history));
        }
        let scored = total.words - total.unknown + total.sentences;
        total.perplexity = libm::exp10(-total.log_probability / scored.max(1) as f64);
        total
    }
}

fn is_boundary(word: &str) -> bool {
    [SENTENCE_START, SENTENCE_END].iter().any(|mark| mark.eq_ignore_ascii_case(word))
}

fn is_mark(word: &str) -> bool {
    is_boundary(word) || UNKNOWN.eq_ignore_ascii_case(word)
}
