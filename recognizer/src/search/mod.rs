//! Viterbi beam search over the prefix tree.
//!
//! In each frame, [`Search::expand_tokens`] propagates the surviving tokens and lists the states to
//! score; [`Search::score_and_prune`] then adds the states' costs and prunes. Tokens are sorted by
//! node, so they merge in one pass, and RAM depends on `max_active`, not on the list's size.

mod prefix_tree;

use core::hint::cold_path;

use bytemuck::{Pod, Zeroable};

use crate::scoring::{Cost, Cost16};
use crate::workspace::Workspace;
use platform::board::{ANSWER_CANDIDATES, Candidate};
use prefix_tree::NODE_BITS;
pub use prefix_tree::{
    Leaf, MAX_BRANCHINGS, MAX_NODES, MAX_STATES, Node, PrefixTree, SearchSettings,
};

/// The maximum beam, limited by a token's 15 cost bits.
pub const MAX_BEAM: Cost16 = Cost16::lit("480");
/// The maximum magnitude of an element of [`PrefixTree::exit_costs`].
pub const MAX_EXIT: Cost16 = Cost16::lit("8");

const COST_BITS: u32 = u32::BITS - NODE_BITS;
const COST_MASK: u32 = (1 << COST_BITS) - 1;
/// The best survivor's cost, an offset that keeps costs nonnegative after a negative exit cost.
const BEST_COST: u32 = MAX_EXIT.to_bits() as u32;
/// Histogram pruning uses bins of 2^`BIN_BITS` cost units, which is a cost of 4.
const BIN_BITS: u32 = 8;
type Histogram = [u32; 1 << (COST_BITS - BIN_BITS)];

/// `node << COST_BITS | cost`, so that the smaller of two tokens at one node is the better path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
struct Token(u32);

impl Token {
    /// The sentinel that terminates a token list.
    const END: Self = Self(u32::MAX);

    #[inline(always)]
    fn new(node: u32, cost: u32) -> Self {
        Self(node << COST_BITS | cost)
    }

    #[inline(always)]
    fn node(self) -> u32 {
        self.0 >> COST_BITS
    }

    #[inline(always)]
    fn cost(self) -> u32 {
        self.0 & COST_MASK
    }

    /// The token at the node's first child, with `exit` added to its cost.
    #[inline(always)]
    fn enter_child(self, exit: Cost16) -> Self {
        Self(self.0.wrapping_add_signed((1 << COST_BITS) + i32::from(exit.to_bits())))
    }
}

/// The best-scoring distinct words.
#[derive(Clone, Copy, Debug, Default)]
pub struct NBestList {
    /// The first `count` elements are valid, best first.
    pub candidates: [Candidate; ANSWER_CANDIDATES],
    /// The number of valid candidates.
    pub count: usize,
    /// The leaf of the best word's best pronunciation, or `None` if no token reached a leaf.
    pub leaf: Option<u32>,
}

impl NBestList {
    /// Inserts `new` and returns whether it ranks first. Ties go to the lower word index.
    fn insert_candidate(&mut self, new: Candidate) -> bool {
        let outranks =
            |existing: &Candidate| (new.score, existing.word) > (existing.score, new.word);
        let existing = &self.candidates[..self.count];
        let index = existing.iter().position(outranks).unwrap_or(self.count);
        let duplicate = existing.iter().position(|existing| existing.word == new.word);
        if index > duplicate.unwrap_or(ANSWER_CANDIDATES - 1) {
            return false;
        }
        if duplicate.is_none() {
            self.count = ANSWER_CANDIDATES.min(self.count + 1);
        }
        for slot in (index..duplicate.unwrap_or(self.count - 1)).rev() {
            self.candidates[slot + 1] = self.candidates[slot];
        }
        self.candidates[index] = new;
        index == 0
    }
}

/// The token-passing state of one utterance.
pub struct Search<'a> {
    network: PrefixTree<'a>,
    /// Terminated by [`Token::END`]; empty before the first frame.
    survivors: &'a mut [Token],
    reached: &'a mut [Token],
    reached_count: usize,
    sibling_stack: &'a mut [Token],
    /// Per state, nonzero if a token reached it. All flags are 0 between frames.
    state_flags: &'a mut [u8],
    /// The best path's log-likelihood ratio to the background model, as the bits of a [`Cost`].
    best_score: i64,
    best_node: u32,
}

impl<'a> Search<'a> {
    /// Creates a search at the start of an utterance.
    pub fn new(network: PrefixTree<'a>, workspace: &mut Workspace<'a>) -> Self {
        let settings = network.settings;
        let mut search = Self {
            network,
            survivors: workspace.allocate_slice(settings.max_active as usize + 1),
            reached: workspace.allocate_slice(settings.max_reached as usize),
            reached_count: 0,
            sibling_stack: workspace.allocate_slice(settings.max_stack_depth.into()),
            state_flags: workspace.allocate_slice(network.exit_costs.len()),
            best_score: 0,
            best_node: 0,
        };
        search.restart();
        search
    }

    /// Discards all tokens.
    pub fn restart(&mut self) {
        if let Some(first) = self.survivors.first_mut() {
            *first = Token::END;
        }
        (self.best_score, self.best_node) = (0, 0);
    }

    /// The number of nodes that tokens reached in the last frame.
    pub fn reached_count(&self) -> usize {
        self.reached_count
    }

    /// Propagates every token by one frame. Writes the reached states for which `needs_score` is
    /// true to `states`, in ascending order, and returns that prefix.
    #[inline(never)]
    pub fn expand_tokens<'s>(
        &mut self,
        states: &'s mut [u16],
        needs_score: impl Fn(usize) -> bool,
    ) -> &'s [u16] {
        self.propagate_tokens();
        let mut count = 0;
        for (state, flag) in self.state_flags.iter_mut().enumerate() {
            if *flag != 0 {
                *flag = 0;
                if needs_score(state) {
                    states[count] = state as u16;
                    count += 1;
                }
            }
        }
        &states[..count]
    }

    /// Merges the self-loop tokens with those that enter a node. `entering` is the next of the
    /// latter; its later siblings are on `sibling_stack`, which preorder keeps sorted.
    #[inline(never)]
    fn propagate_tokens(&mut self) {
        let PrefixTree { nodes, exit_costs, .. } = self.network;
        let (state_flags, sibling_stack) =
            (&mut self.state_flags[..exit_costs.len()], &mut *self.sibling_stack);
        let mut survivors = self.survivors.iter().copied();
        let mut staying = survivors.next().unwrap_or(Token::END);
        let mut entering =
            if staying == Token::END { Token::new(0, BEST_COST) } else { Token::END };
        let (mut depth, mut count) = (0, 0);
        for reached in self.reached.iter_mut() {
            let best = staying.min(entering);
            let Some(&node) = nodes.get(best.node() as usize) else { break };
            (*reached, state_flags[node.state()]) = (best, 1);
            count += 1;
            // Fast path: a chain node that has both a self-loop token and an entering token.
            if staying.node() == entering.node() && node.is_plain() {
                entering = staying.enter_child(exit_costs[node.state()]);
                staying = survivors.next().unwrap_or(Token::END);
                continue;
            }
            let mut leaving = Token::END;
            if staying.node() == best.node() {
                leaving = staying.enter_child(exit_costs[node.state()]);
                staying = survivors.next().unwrap_or(Token::END);
            }
            if entering.node() == best.node() {
                if node.is_optional() {
                    cold_path();
                    leaving = leaving.min(entering.enter_child(Cost16::ZERO));
                }
                entering = node
                    .sibling()
                    .map_or(Token::END, |sibling| Token::new(sibling, entering.cost()));
            }
            if leaving != Token::END && !node.is_leaf() {
                if entering != Token::END {
                    sibling_stack[depth] = entering;
                    depth += 1;
                }
                entering = leaving;
            } else if entering == Token::END && depth > 0 {
                depth -= 1;
                entering = sibling_stack[depth];
            }
        }
        self.reached_count = count;
    }

    /// Adds each token's state cost from `costs`, whose minimum is `min_cost`, and prunes. Returns
    /// the growth of the best path's cost minus `min_cost`.
    #[inline(never)]
    pub fn score_and_prune(&mut self, costs: &[Cost], min_cost: Cost, background: Cost) -> Cost {
        let PrefixTree { nodes, settings, .. } = self.network;
        let reached = &mut self.reached[..self.reached_count];
        let (mut best, mut best_node) = (COST_MASK, 0);
        let mut histogram: Histogram = [0; _];
        for token in reached.iter_mut() {
            let emission = costs[nodes[token.node() as usize].state()] - min_cost;
            let mut cost = token.cost() + emission.to_bits() as u32;
            if cost > COST_MASK {
                cold_path();
                cost = COST_MASK;
            }
            *token = Token::new(token.node(), cost);
            histogram[(cost >> BIN_BITS) as usize] += 1;
            if cost < best {
                cold_path();
                (best, best_node) = (cost, token.node());
            }
        }
        self.best_node = best_node;
        self.best_score +=
            i64::from((background - min_cost).to_bits()) + i64::from(BEST_COST) - i64::from(best);

        let PruningThreshold { keep_below, boundary_end, mut remaining_slots } =
            PruningThreshold::new(&histogram, best, settings);
        let mut count = 0;
        for token in reached.iter() {
            if token.cost() >= keep_below {
                if token.cost() >= boundary_end {
                    continue;
                }
                cold_path();
                if token.node() != best_node {
                    let Some(remaining) = remaining_slots.checked_sub(1) else { continue };
                    remaining_slots = remaining;
                }
            }
            self.survivors[count] = Token(token.0.wrapping_add(BEST_COST.wrapping_sub(best)));
            count += 1;
        }
        self.survivors[count] = Token::END;
        Cost::from_bits(best as i32 - BEST_COST as i32)
    }

    /// The log-likelihood ratio of the best path to the background model.
    pub fn get_best_score(&self) -> Cost {
        self.convert_to_score(BEST_COST)
    }

    fn convert_to_score(&self, cost: u32) -> Cost {
        let score = self.best_score + i64::from(BEST_COST) - i64::from(cost);
        Cost::from_bits(score.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
    }

    /// The node index of the best token.
    pub fn best_node(&self) -> u32 {
        self.best_node
    }

    /// Ranks the words that can end in this frame. If there is none, as when the audio stops within
    /// a word, returns the first word in the subtree of the best token.
    pub fn rank_words(&mut self) -> NBestList {
        let mut n_best = NBestList::default();
        if self.survivors[0] == Token::END {
            return n_best;
        }
        self.propagate_tokens();
        self.state_flags.fill(0);
        for token in &self.reached[..self.reached_count] {
            if self.network.nodes[token.node() as usize].is_leaf() {
                let word = self.network.find_first_leaf(token.node()).word;
                if n_best.insert_candidate(Candidate {
                    word,
                    score: self.convert_to_score(token.cost()).to_bits(),
                }) {
                    n_best.leaf = Some(token.node());
                }
            }
        }
        if n_best.count == 0 && self.best_node != 0 {
            n_best.insert_candidate(Candidate {
                word: self.network.find_first_leaf(self.best_node).word,
                score: self.get_best_score().to_bits(),
            });
        }
        n_best
    }
}

/// The result of beam and histogram pruning, as thresholds on token costs.
struct PruningThreshold {
    /// Every token that costs less than this survives.
    keep_below: u32,
    /// Of the other tokens below this cost, the best one and the first `remaining_slots` survive.
    boundary_end: u32,
    remaining_slots: u32,
}

impl PruningThreshold {
    fn new(histogram: &Histogram, best: u32, settings: &SearchSettings) -> Self {
        let beam_end = (best + settings.beam.to_bits() as u32).min(COST_MASK) + 1;
        let mut remaining_slots = settings.max_active;
        for bin in best >> BIN_BITS..=(beam_end - 1) >> BIN_BITS {
            let Some(remaining) = remaining_slots.checked_sub(histogram[bin as usize]) else {
                let keep_below = bin << BIN_BITS;
                let boundary_end = (keep_below + (1 << BIN_BITS)).min(beam_end);
                return Self {
                    keep_below,
                    boundary_end,
                    remaining_slots: remaining_slots - u32::from(best >= keep_below),
                };
            };
            remaining_slots = remaining;
        }
        Self { keep_below: beam_end, boundary_end: 0, remaining_slots: 0 }
    }
}
