//! A set of n-grams as a tree of their prefixes, laid out level by level.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::WordId;

/// An n-gram of a model, or the history that it makes for the next word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gram(pub(crate) u32);

impl Gram {
    /// No words: the history of unigrams.
    pub const EMPTY: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// N-grams in any order, each with a value.
pub(super) struct Draft<T> {
    /// Each one's prefix and last word.
    links: Vec<(Gram, WordId)>,
    values: Vec<T>,
    known: FxHashMap<(Gram, WordId), Gram>,
}

impl<T: Copy + Default> Draft<T> {
    pub fn new() -> Self {
        let links = vec![(Gram::EMPTY, WordId(0))];
        Self { links, values: vec![T::default()], known: FxHashMap::default() }
    }

    /// `prefix` and then `word`, added with the default value if it is new.
    pub fn extend(&mut self, prefix: Gram, word: WordId) -> Gram {
        let new = Gram(self.links.len() as u32);
        let gram = *self.known.entry((prefix, word)).or_insert(new);
        if gram == new { self.push(prefix, word, T::default()) } else { gram }
    }

    /// Adds one that is new, and that [`Self::extend`] will not be asked for.
    pub fn push(&mut self, prefix: Gram, word: WordId, value: T) -> Gram {
        self.links.push((prefix, word));
        self.values.push(value);
        Gram(self.links.len() as u32 - 1)
    }

    pub fn value(&mut self, gram: Gram) -> &mut T {
        &mut self.values[gram.index()]
    }

    /// The tree, and the values in its order. Every word must have a unigram.
    pub fn finish(self) -> (Trie, Vec<T>) {
        let Self { links, values, known } = self;
        drop(known);
        let mut starts = vec![0u32; links.len() + 1];
        links[1..].iter().for_each(|(prefix, _)| starts[prefix.index()] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut by_prefix = vec![(WordId(0), 0); links.len() - 1];
        for (old, &(prefix, word)) in links.iter().enumerate().skip(1) {
            starts[prefix.index()] -= 1;
            by_prefix[starts[prefix.index()] as usize] = (word, old);
        }

        let mut olds = vec![0];
        let mut trie = Trie { words: vec![WordId(0)], firsts: Vec::new(), suffixes: Vec::new() };
        for new in 0..links.len() {
            let children =
                &mut by_prefix[starts[olds[new]] as usize..starts[olds[new] + 1] as usize];
            children.sort_unstable();
            trie.firsts.push(olds.len() as u32);
            trie.words.extend(children.iter().map(|child| child.0));
            olds.extend(children.iter().map(|child| child.1));
        }
        trie.firsts.push(olds.len() as u32);
        trie.link_suffixes();
        (trie, olds.into_iter().map(|old| values[old]).collect())
    }
}

/// Shorter n-grams come first, and those with one prefix stand together, sorted by their last word.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trie {
    words: Vec<WordId>,
    /// Where each one's extensions start, and then the end of all.
    firsts: Vec<u32>,
    suffixes: Vec<Gram>,
}

impl Trie {
    fn link_suffixes(&mut self) {
        self.suffixes = vec![Gram::EMPTY; self.len()];
        for prefix in self.grams().skip(1) {
            for gram in self.extensions(prefix) {
                let shorter = self.backing_off(self.suffix(prefix));
                let suffix = { shorter }.find_map(|history| self.find(history, self.word(gram)));
                self.suffixes[gram.index()] = suffix.expect("every word has a unigram");
            }
        }
    }

    /// With [`Gram::EMPTY`].
    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn grams(&self) -> impl DoubleEndedIterator<Item = Gram> + ExactSizeIterator + use<> {
        (0..self.len() as u32).map(Gram)
    }

    /// The indices of the unigrams, then those of the bigrams, and so on.
    pub fn levels(&self) -> impl Iterator<Item = Range<usize>> {
        let below = |level: &Range<usize>| {
            self.firsts[level.start] as usize..self.firsts[level.end] as usize
        };
        let levels = std::iter::successors(Some(0..1), move |level| Some(below(level)));
        levels.skip(1).take_while(|level| !level.is_empty())
    }

    /// The last word.
    pub fn word(&self, gram: Gram) -> WordId {
        self.words[gram.index()]
    }

    /// The longest shorter n-gram that ends as this one does.
    pub fn suffix(&self, gram: Gram) -> Gram {
        self.suffixes[gram.index()]
    }

    /// `history`, then each of its suffixes down to [`Gram::EMPTY`].
    pub fn backing_off(&self, history: Gram) -> impl Iterator<Item = Gram> {
        std::iter::successors(Some(history), |&gram| {
            (gram != Gram::EMPTY).then(|| self.suffix(gram))
        })
    }

    /// The n-grams that are `prefix` and one more word.
    pub fn extensions(&self, prefix: Gram) -> impl ExactSizeIterator<Item = Gram> + Clone + use<> {
        (self.firsts[prefix.index()]..self.firsts[prefix.index() + 1]).map(Gram)
    }

    /// `prefix` and then `word`, if that is in the set.
    pub fn find(&self, prefix: Gram, word: WordId) -> Option<Gram> {
        if prefix == Gram::EMPTY {
            return Some(Gram(1 + word.0));
        }
        let (first, end) = (self.firsts[prefix.index()], self.firsts[prefix.index() + 1]);
        let at = self.words[first as usize..end as usize].binary_search(&word).ok()?;
        Some(Gram(first + at as u32))
    }
}
