//! Stolcke's relative-entropy pruning. A history's probability comes from its count, since the lower
//! orders of a Kneser-Ney model misjudge it.

use super::kneser_ney::log10;
use super::trie::{Draft, Gram};
use super::{NgramModel, Weights};

/// Keeps the rounding error of a sum near 1 from making what is left of it negative.
const LEAST_MASS: f64 = 1e-9;

impl NgramModel {
    /// Without the n-grams that are worth less than `threshold` nats a word. One that is the prefix
    /// or suffix of another stays, as other tools require.
    pub(super) fn pruned(self, counts: &[u64], threshold: f64) -> Self {
        let trie = &self.trie;
        let mut kept = vec![false; trie.len()];
        for history in trie.grams().skip(1).rev() {
            let share = counts[history.index()] as f64 / counts[Gram::EMPTY.index()] as f64;
            let (spare, spare_below) = self.spare_mass(history);
            for gram in trie.extensions(history) {
                let (own, below) = (self.linear(gram), self.linear(trie.suffix(gram)));
                let backoff = (spare + own) / (spare_below + below);
                let loss = own * libm::log(own / (backoff * below))
                    + spare * libm::log(spare / spare_below / backoff);
                if kept[gram.index()] || share * loss >= threshold {
                    [gram, history, trie.suffix(gram)]
                        .iter()
                        .for_each(|gram| kept[gram.index()] = true);
                }
            }
        }

        let mut draft = Draft::<f32>::new();
        let mut renamed = vec![Gram::EMPTY; trie.len()];
        for prefix in trie.grams() {
            for gram in
                trie.extensions(prefix).filter(|gram| prefix == Gram::EMPTY || kept[gram.index()])
            {
                renamed[gram.index()] =
                    draft.push(renamed[prefix.index()], trie.word(gram), self.probability(gram));
            }
        }
        let (trie, probabilities) = draft.finish();
        let weights =
            probabilities.into_iter().map(|probability| Weights { probability, backoff: 0.0 });
        let mut model = Self { vocabulary: self.vocabulary, trie, weights: weights.collect() };
        for history in model.trie.grams().skip(1) {
            let (spare, spare_below) = model.spare_mass(history);
            model.weights[history.index()].backoff = log10(spare / spare_below);
        }
        model
    }

    fn linear(&self, gram: Gram) -> f64 {
        libm::exp10(self.probability(gram).into())
    }

    /// The probability of the words that never follow `history`: after it, and after its suffix.
    fn spare_mass(&self, history: Gram) -> (f64, f64) {
        let grams = self.trie.extensions(history);
        let own: f64 = grams.clone().map(|gram| self.linear(gram)).sum();
        let below: f64 = grams.map(|gram| self.linear(self.trie.suffix(gram))).sum();
        ((1.0 - own).max(LEAST_MASS), (1.0 - below).max(LEAST_MASS))
    }
}
