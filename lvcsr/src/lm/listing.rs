//! N-grams as a file lists them: in any order, and perhaps without some of their prefixes. Sorting
//! finds each one's prefix several times as fast as a hash table of millions would.

use rayon::prelude::*;

use super::trie::{Draft, Gram, Trie};
use super::{Weights, WordId};

/// The orders so far.
pub(super) struct Listing {
    /// A prefix that the file leaves out has no weights.
    draft: Draft<Option<Weights>>,
    /// For each order that is closed: its n-grams, sorted by their prefixes and last words.
    levels: Vec<Vec<(Gram, WordId, Gram)>>,
    /// Of the order in hand: all its words, and each n-gram's weights and line.
    words: Vec<WordId>,
    rows: Vec<(Weights, usize)>,
}

impl Listing {
    pub fn new() -> Self {
        Self { draft: Draft::new(), levels: Vec::new(), words: Vec::new(), rows: Vec::new() }
    }

    /// How many n-grams the order in hand has.
    pub fn listed(&self) -> usize {
        self.rows.len()
    }

    pub fn add(&mut self, words: &[WordId], weights: Weights, line: usize) {
        self.words.extend(words);
        self.rows.push((weights, line));
    }

    /// Ends the order in hand. An error is the line of an n-gram that is listed twice.
    pub fn close(&mut self) -> Result<(), usize> {
        let (words, rows) = (std::mem::take(&mut self.words), std::mem::take(&mut self.rows));
        let order = self.levels.len() + 1;
        let words_of = |row: usize| &words[row * order..][..order];
        let mut sorted: Vec<usize> = (0..rows.len()).collect();
        sorted.par_sort_by_key(|&row| words_of(row));
        if let Some(&[_, row]) = sorted.array_windows().find(|[a, b]| words_of(*a) == words_of(*b))
        {
            return Err(rows[row].1);
        }
        // The last n-gram's prefixes, each with its last word. Most n-grams start as the last did.
        let (mut level, mut path) = (Vec::with_capacity(rows.len()), Vec::<(WordId, Gram)>::new());
        for row in sorted {
            let (&word, prefix) = words_of(row).split_last().expect("an order is at least 1");
            path.truncate(path.iter().zip(prefix).take_while(|(old, new)| old.0 == **new).count());
            let end = |path: &[(WordId, Gram)]| path.last().map_or(Gram::EMPTY, |step| step.1);
            for (shorter, &word) in self.levels.iter().zip(prefix).skip(path.len()) {
                let key = (end(&path), word);
                let listed = shorter.binary_search_by_key(&key, |entry| (entry.0, entry.1));
                let gram =
                    listed.map_or_else(|_| self.draft.extend(key.0, word), |at| shorter[at].2);
                path.push((word, gram));
            }
            level.push((end(&path), word, self.draft.push(end(&path), word, Some(rows[row].0))));
        }
        level.par_sort();
        self.levels.push(level);
        Ok(())
    }

    /// The tree, and the weights in its order.
    pub fn finish(self) -> (Trie, Vec<Option<Weights>>) {
        drop(self.levels);
        self.draft.finish()
    }
}
