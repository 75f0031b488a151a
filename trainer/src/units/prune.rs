//! Cuts a unit set's trees back, always undoing the split that gains the least likelihood.

use super::{Node, UnitMoments, UnitSet, pooled_by};
use crate::acoustic::StateId;
use crate::gmm::Moments;

impl UnitSet {
    /// The set with `states` states, or one for each phone if that is more.
    pub fn pruned(&self, states: usize, seen: &UnitMoments, dims: usize) -> Self {
        let mut below = vec![Moments::zero(dims); self.nodes.len()];
        pooled_by(seen, |unit| self.leaf(unit))
            .into_iter()
            .for_each(|(leaf, moments)| below[leaf] = moments);
        // For each split that is left: its loss, itself, and its first child.
        let mut splits = Vec::new();
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let Node::Split { yes, .. } = *node {
                splits.push((below[yes].merge_loss(&below[yes + 1]), index, yes));
                below[index] = Moments::pooled(dims, &below[yes..yes + 2]);
            }
        }
        splits.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut is_leaf: Vec<bool> =
            self.nodes.iter().map(|node| matches!(node, Node::Leaf(_))).collect();
        for _ in states..self.states {
            let Some(at) = splits.iter().position(|&(_, _, yes)| is_leaf[yes] && is_leaf[yes + 1])
            else {
                break;
            };
            is_leaf[splits.remove(at).1] = true;
        }

        let mut set = Self::with_lengths(self.lengths.clone());
        let mut pending: Vec<(usize, usize)> =
            (0..self.lengths.len()).map(|root| (root, root)).collect();
        while let Some((old, new)) = pending.pop() {
            if let (Node::Split { question, yes }, false) = (&self.nodes[old], is_leaf[old]) {
                let first = set.split(new, question.clone());
                pending.extend([(*yes, first), (yes + 1, first + 1)]);
            }
        }
        set
    }

    /// For each state of this set, its state in `other`, of which this is a further growth.
    pub fn ancestors(&self, other: &Self) -> Vec<StateId> {
        let mut ancestors = vec![Self::SILENCE; self.states];
        let roots = (0..self.lengths.len())
            .filter(|&root| root != lexicon::language::PhoneId::UNKNOWN.index());
        let mut pending: Vec<(usize, usize)> = roots.map(|root| (root, root)).collect();
        while let Some((own, theirs)) = pending.pop() {
            match (&self.nodes[own], &other.nodes[theirs]) {
                (Node::Leaf(state), Node::Leaf(ancestor)) => ancestors[state.index()] = *ancestor,
                (&Node::Split { yes, .. }, Node::Leaf(_)) => {
                    pending.extend([(yes, theirs), (yes + 1, theirs)])
                }
                (&Node::Split { yes, .. }, &Node::Split { yes: their, .. }) => {
                    pending.extend([(yes, their), (yes + 1, their + 1)]);
                }
                (Node::Leaf(_), Node::Split { .. }) => panic!("the other set is not an ancestor"),
            }
        }
        ancestors
    }
}
