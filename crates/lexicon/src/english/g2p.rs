//! Grapheme-to-phoneme conversion by beam search over a joint-sequence n-gram model.
//!
//! A graphone pairs one letter with up to two phones. The model is a backoff n-gram over graphones,
//! from the last letter of a word to the first. `examples/train_english` trains it.
//!
//! The file has a byte with the graphone count; three bytes per graphone (letter, phone, phone),
//! sorted by letter; and four byte arrays over the nodes of the n-gram trie in breadth-first order:
//! graphone, cost, backoff cost and child count. Graphone 0 is the word boundary.

use std::ops::Range;
use std::sync::LazyLock;

/// The longest n-gram, in graphones.
pub const ORDER: usize = 8;
/// A stored cost is −ln(probability) times this.
pub const COST_SCALE: f64 = 8.0;
/// Fills the unused phone bytes of a graphone.
pub const NO_PHONE: u8 = u8::MAX;
/// The letter of the word-boundary graphone.
pub const BOUNDARY: u8 = 0;

const MAX_HYPOTHESES: usize = 24;
/// Hypotheses that cost this much more than the best are pruned.
const BEAM: u32 = 9 * COST_SCALE as u32;
/// The second-best pronunciation is returned if it is at least 1/e as probable as the best.
const ALTERNATIVE_MARGIN: u32 = COST_SCALE as u32;

/// A view of a model file.
pub struct G2pModel<'a> {
    graphones: &'a [[u8; 3]],
    node_graphones: &'a [u8],
    costs: &'a [u8],
    backoff_costs: &'a [u8],
    /// The children of node `i` are `child_offsets[i]..child_offsets[i + 1]`.
    child_offsets: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Hypothesis {
    cost: u32,
    /// Element `n` is the trie node of the last `n` graphones, if the model has that n-gram.
    contexts: [Option<u32>; ORDER],
    /// Index in the previous step's hypotheses.
    parent_index: usize,
    graphone: usize,
}

impl<'a> G2pModel<'a> {
    /// The model that was trained on all of CMUdict.
    pub fn get_builtin() -> &'static G2pModel<'static> {
        static MODEL: LazyLock<G2pModel> =
            LazyLock::new(|| G2pModel::from_bytes(include_bytes!("../../data/g2p.bin")));
        &MODEL
    }

    /// # Panics
    /// If `bytes` is not the training program's output.
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        let (graphones, nodes) = bytes[1..].split_at(3 * usize::from(bytes[0]));
        let node_count = nodes.len() / 4;
        let [node_graphones, costs, backoff_costs, child_counts] =
            std::array::from_fn(|index| &nodes[index * node_count..][..node_count]);
        let mut offset = 1;
        let mut child_offsets = vec![offset];
        child_offsets.extend(child_counts.iter().map(|&count| {
            offset += u32::from(count);
            offset
        }));
        Self {
            graphones: graphones.as_chunks().0,
            node_graphones,
            costs,
            backoff_costs,
            child_offsets,
        }
    }

    /// The most probable pronunciation of `word` as CMUdict phone indices, and the second if it is
    /// nearly as probable. Characters other than ASCII letters and apostrophes are ignored.
    pub fn predict_pronunciations(&self, word: &str) -> Vec<Vec<u8>> {
        let mut contexts = [None; ORDER];
        contexts[..2].copy_from_slice(&[Some(0), Some(1)]);
        let mut steps = vec![vec![Hypothesis { cost: 0, contexts, parent_index: 0, graphone: 0 }]];
        let letters = word.bytes().filter(|&byte| byte.is_ascii_alphabetic() || byte == b'\'');
        for letter in letters.rev().chain([BOUNDARY]) {
            steps
                .push(self.extend_hypotheses(&steps[steps.len() - 1], letter.to_ascii_lowercase()));
        }
        let mut best_cost = None;
        let mut pronunciations = Vec::new();
        for (mut index, hypothesis) in steps[steps.len() - 1].iter().enumerate() {
            let mut phones = Vec::new();
            for step in steps.iter().rev() {
                let [_, pair @ ..] = self.graphones[step[index].graphone];
                phones.extend(pair.into_iter().filter(|&phone| phone != NO_PHONE));
                index = step[index].parent_index;
            }
            if phones.is_empty() || pronunciations.contains(&phones) {
                continue;
            }
            let max_cost = *best_cost.get_or_insert(hypothesis.cost) + ALTERNATIVE_MARGIN;
            if hypothesis.cost > max_cost || pronunciations.len() == 2 {
                break;
            }
            pronunciations.push(phones);
        }
        pronunciations
    }

    /// The best extensions of `parents` by a graphone of `letter`, in order of cost.
    fn extend_hypotheses(&self, parents: &[Hypothesis], letter: u8) -> Vec<Hypothesis> {
        let first = self.graphones.partition_point(|graphone| graphone[0] < letter);
        let graphones = first..self.graphones.partition_point(|graphone| graphone[0] <= letter);
        let mut hypotheses = Vec::with_capacity(parents.len() * graphones.len());
        for (parent_index, parent) in parents.iter().enumerate() {
            let start = hypotheses.len();
            let mut contexts = [None; ORDER];
            contexts[0] = Some(0);
            let create = |graphone| Hypothesis { cost: 0, contexts, parent_index, graphone };
            hypotheses.extend(graphones.clone().map(create));
            let extensions = &mut hypotheses[start..];
            // From the shortest context up: an explicit n-gram overrides the backed-off cost.
            for (length, context) in parent.contexts.into_iter().enumerate() {
                let Some(context) = context else { continue };
                let backoff_cost = u32::from(self.backoff_costs[context as usize]);
                extensions.iter_mut().for_each(|extension| extension.cost += backoff_cost);
                for node in self.find_children(context as usize, &graphones) {
                    let extension = &mut extensions[usize::from(self.node_graphones[node]) - first];
                    extension.cost = parent.cost + u32::from(self.costs[node]);
                    if let Some(longer) = extension.contexts.get_mut(length + 1) {
                        *longer = Some(node as u32);
                    }
                }
            }
        }
        let best_cost = hypotheses.iter().map(|hypothesis| hypothesis.cost).min().unwrap_or(0);
        hypotheses.retain(|hypothesis| hypothesis.cost <= best_cost + BEAM);
        hypotheses.sort_by_key(|hypothesis| hypothesis.cost);
        hypotheses.truncate(MAX_HYPOTHESES);
        hypotheses
    }

    /// The children of `node` whose graphones are in `graphones`.
    fn find_children(&self, node: usize, graphones: &Range<usize>) -> Range<usize> {
        let start = self.child_offsets[node] as usize;
        let children = &self.node_graphones[start..self.child_offsets[node + 1] as usize];
        let find = |bound| start + children.partition_point(|&child| usize::from(child) < bound);
        find(graphones.start)..find(graphones.end)
    }
}
