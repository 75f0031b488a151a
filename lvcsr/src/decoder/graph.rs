//! The search graph, unfolded only where the search goes.
//!
//! Each history has a tree of just the words that it lists, and a path may enter the tree of any
//! shorter history at the cost of backing off. So all histories share the one large tree, of
//! unigrams. Every node knows the least language-model cost *ahead* of it, and arcs charge the
//! increase, which prunes unlikely words from their first sound. A tail looks ahead to the next word.

use lexicon::language::PhoneId;
use rustc_hash::FxHashMap;
use trainer::acoustic::StateId;
use trainer::units::UnitSet;

use super::network::{Entry, Network, Span, Way};
use crate::lm::{Gram, WordId};

const NEVER: f32 = f32::INFINITY;

/// What a stretch of speech turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    Way(u32),
    Filler(u16),
    Pause,
}

/// `depth` counts states from the start of the head, body, tail or filler.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    /// Before the first frame.
    Start,
    /// Between two words. It emits nothing.
    Junction {
        left: PhoneId,
        first: PhoneId,
    },
    Head {
        branches: Span,
        depth: u8,
    },
    Body {
        entries: Span,
        depth: u16,
    },
    /// Where it becomes known which word this is. It emits nothing.
    Word {
        entry: u32,
        left: PhoneId,
    },
    Tail {
        way: u32,
        tails: Span,
        depth: u8,
    },
    /// A gap that lets the words around it colour each other.
    Pause {
        left: PhoneId,
        tails: Span,
    },
    Filler {
        filler: u16,
        depth: u16,
    },
}

/// What an arc leads to.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Emit(StateId),
    Junction,
    Word,
}

#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub target: u32,
    pub cost: f32,
    pub step: Step,
}

/// The part of a node that the search reads in every frame.
#[derive(Clone, Copy)]
pub(super) struct Node {
    /// Cheapest first; [`Self::FOLDED`] until they are needed.
    arcs: Span,
    /// Where the search last put a token for this node.
    pub slot: u32,
    /// Whether leaving it ends a word or a gap.
    pub closes: bool,
}

impl Node {
    const FOLDED: Span = Span(u32::MAX, 0);
}

#[derive(Clone, Copy)]
struct Place {
    history: Gram,
    kind: Kind,
    ahead: f32,
}

/// The entries of a history that share a head.
#[derive(Clone, Copy)]
struct Branch {
    head: Span,
    entries: Span,
    ahead: f32,
}

pub(super) struct Graph<'a> {
    network: &'a Network<'a>,
    pub nodes: Vec<Node>,
    pub arcs: Vec<Arc>,
    places: Vec<Place>,
    branches: Vec<Branch>,
    /// The nodes that more than one arc may lead to.
    shared: FxHashMap<(Gram, Kind), u32>,
    /// For a history, where its two tables by first phone start in `costs`: the least cost of a word
    /// that it lists, and of any word. Silence stands for whatever may follow a filler.
    outlooks: FxHashMap<Gram, u32>,
    costs: Vec<f32>,
}

/// The runs of `span` in which `key` of the index stays the same, each with its key.
fn runs<K: PartialEq>(span: Span, key: impl Fn(usize) -> K) -> impl Iterator<Item = (K, Span)> {
    let mut start = span.0;
    std::iter::from_fn(move || {
        let own = (start < span.1).then(|| key(start as usize))?;
        let end = (start + 1..span.1).find(|&at| key(at as usize) != own).unwrap_or(span.1);
        Some((own, Span(std::mem::replace(&mut start, end), end)))
    })
}

fn least(costs: impl IntoIterator<Item = f32>) -> f32 {
    costs.into_iter().fold(NEVER, |least, cost| if cost < least { cost } else { least })
}

impl<'a> Graph<'a> {
    /// The node where a sentence starts.
    pub const START: u32 = 0;

    pub fn new(network: &'a Network<'a>) -> Self {
        let mut graph = Self {
            network,
            nodes: Vec::new(),
            arcs: Vec::new(),
            places: Vec::new(),
            branches: Vec::new(),
            shared: FxHashMap::default(),
            outlooks: FxHashMap::default(),
            costs: Vec::new(),
        };
        graph.clear();
        graph
    }

    /// Folds the graph up again, keeping its memory.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.arcs.clear();
        self.places.clear();
        self.branches.clear();
        self.shared.clear();
        self.outlooks.clear();
        self.costs.clear();
        self.add(Place { history: self.network.lm.start(), kind: Kind::Start, ahead: 0.0 });
    }

    /// Where the arcs of `node` are in [`Self::arcs`].
    #[inline]
    pub fn arcs_of(&mut self, node: u32) -> Span {
        if self.nodes[node as usize].arcs.0 == Node::FOLDED.0 {
            self.unfold(node);
        }
        self.nodes[node as usize].arcs
    }

    /// What `node` is part of, if that is known yet, and the history after it.
    pub fn label(&self, node: u32) -> Option<(Label, Gram)> {
        let Place { history, kind, .. } = self.places[node as usize];
        match kind {
            Kind::Tail { way, .. } => Some((Label::Way(way), history)),
            Kind::Pause { .. } => Some((Label::Pause, history)),
            Kind::Filler { filler, .. } => Some((Label::Filler(filler), history)),
            _ => None,
        }
    }

    /// Whether a path whose history is `history` may take the word at `node`. It may not back off
    /// past a history that lists the word, so every path has its exact n-gram probability.
    pub fn allows(&self, node: u32, history: Gram) -> bool {
        let (place, trie) = (&self.places[node as usize], &self.network.lm.trie);
        let word = || -> WordId {
            let Kind::Word { entry, .. } = place.kind else {
                unreachable!("only words are checked")
            };
            trie.word(self.network.entries[entry as usize].gram)
        };
        let mut passed = trie.backing_off(history).take_while(|&longer| longer != place.history);
        passed.all(|longer| trie.find(longer, word()).is_none())
    }

    /// The cost of ending the sentence on leaving `node`, if it can end there.
    pub fn ending(&self, node: u32) -> Option<f32> {
        let Place { history, kind, ahead } = self.places[node as usize];
        let before_silence = match kind {
            Kind::Tail { tails, .. } => self.rights(tails).any(|right| right == PhoneId::SILENCE),
            other => matches!(other, Kind::Filler { .. }),
        };
        let cost = self.network.scale * self.network.lm.end(history) - ahead;
        (before_silence && self.nodes[node as usize].closes).then_some(cost)
    }

    fn add(&mut self, place: Place) -> u32 {
        let network = self.network;
        let closes = match place.kind {
            Kind::Tail { tails, depth, .. } => {
                usize::from(depth) + 1 == network.tails[tails.0 as usize].states.range().len()
            }
            Kind::Filler { filler, depth } => {
                usize::from(depth) + 1 == network.fillers[usize::from(filler)].states.len()
            }
            other => matches!(other, Kind::Pause { .. }),
        };
        self.nodes.push(Node { arcs: Node::FOLDED, slot: 0, closes });
        self.places.push(place);
        self.nodes.len() as u32 - 1
    }

    /// Adds an arc that costs `extra` beyond what is ahead of its target.
    fn link(&mut self, history: Gram, kind: Kind, step: Step, ahead: f32, extra: f32) {
        if ahead == NEVER {
            return;
        }
        let next = self.nodes.len() as u32;
        let target = match kind {
            Kind::Junction { .. }
            | Kind::Body { depth: 0, .. }
            | Kind::Tail { depth: 0, .. }
            | Kind::Filler { depth: 0, .. } => *self.shared.entry((history, kind)).or_insert(next),
            _ => next,
        };
        if target == next {
            self.add(Place { history, kind, ahead });
        }
        self.arcs.push(Arc { target, cost: ahead + extra, step });
    }

    #[inline(never)]
    fn unfold(&mut self, node: u32) {
        let Place { history, kind, ahead } = self.places[node as usize];
        let (network, start) = (self.network, self.arcs.len());
        match kind {
            Kind::Start => self.leave_gap(history, None),
            Kind::Junction { left, first } => self.enter_words(history, left, first),
            Kind::Head { branches, depth } => self.follow_heads(history, branches, depth + 1),
            Kind::Body { entries, depth } => self.follow_bodies(history, entries, depth + 1),
            Kind::Word { entry, left } => {
                let entry = &network.entries[entry as usize];
                let tails = network.fan(network.way(entry), left);
                self.follow_tails(network.lm.as_history(entry.gram), entry.way, tails, 0, ahead);
            }
            Kind::Tail { way, tails, depth } if !self.nodes[node as usize].closes => {
                self.follow_tails(history, way, tails, depth + 1, 0.0);
            }
            Kind::Tail { way, tails, .. } => {
                self.leave_word(history, &network.ways[way as usize], tails)
            }
            Kind::Pause { left, tails } => self.link_junctions(history, left, self.rights(tails)),
            Kind::Filler { filler, .. } if self.nodes[node as usize].closes => {
                self.leave_gap(history, Some(filler))
            }
            Kind::Filler { filler, depth } => self.link_filler(history, filler, depth + 1, 0.0),
        }
        let arcs = &mut self.arcs[start..];
        arcs.iter_mut().for_each(|arc| arc.cost -= ahead);
        arcs.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        self.nodes[node as usize].arcs = Span(start as u32, self.arcs.len() as u32);
    }

    fn enter_words(&mut self, history: Gram, left: PhoneId, first: PhoneId) {
        let (network, start) = (self.network, self.branches.len());
        for (head, entries) in
            runs(network.listed_from(history, first), |at| network.way(&network.entries[at]).head)
        {
            match head {
                Some(head) => self.branches.push(Branch {
                    head: network.heads[head as usize + left.index()],
                    entries,
                    ahead: self.cheapest(entries),
                }),
                None => self.link_words(history, entries, left),
            }
        }
        self.branches[start..].sort_by_key(|branch| network.chain(branch.head));
        self.follow_heads(history, Span(start as u32, self.branches.len() as u32), 0);
    }

    fn follow_heads(&mut self, history: Gram, mut rest: Span, depth: u8) {
        let network = self.network;
        // Linking changes the graph, so each run is found afresh.
        loop {
            let state_at =
                |at: usize| network.chain(self.branches[at].head).get(usize::from(depth)).copied();
            let Some((state, branches)) = runs(rest, state_at).next() else { return };
            rest.0 = branches.1;
            match state {
                Some(state) => {
                    let ahead =
                        least(self.branches[branches.range()].iter().map(|branch| branch.ahead));
                    self.link(
                        history,
                        Kind::Head { branches, depth },
                        Step::Emit(state),
                        ahead,
                        0.0,
                    );
                }
                None => branches
                    .range()
                    .for_each(|at| self.follow_bodies(history, self.branches[at].entries, 0)),
            }
        }
    }

    fn follow_bodies(&mut self, history: Gram, entries: Span, depth: u16) {
        let network = self.network;
        let state_at = |at: usize| {
            network.chain(network.way(&network.entries[at]).body).get(usize::from(depth))
        };
        for (state, entries) in runs(entries, state_at) {
            match state {
                Some(&state) => {
                    self.link(
                        history,
                        Kind::Body { entries, depth },
                        Step::Emit(state),
                        self.cheapest(entries),
                        0.0,
                    );
                }
                None => self.link_words(history, entries, PhoneId::SILENCE),
            }
        }
    }

    fn link_words(&mut self, history: Gram, entries: Span, left: PhoneId) {
        for entry in entries.0..entries.1 {
            self.link(
                history,
                Kind::Word { entry, left },
                Step::Word,
                self.network.entries[entry as usize].cost,
                0.0,
            );
        }
    }

    fn follow_tails(&mut self, history: Gram, way: u32, tails: Span, depth: u8, extra: f32) {
        let (network, any) = (self.network, self.outlook(history) + self.network.contexts);
        for (state, tails) in
            runs(tails, |at| network.chain(network.tails[at].states)[usize::from(depth)])
        {
            let penalty =
                |right| if right == PhoneId::SILENCE { network.filler_penalty } else { 0.0 };
            let ahead = least(
                self.rights(tails).map(|right| self.costs[any + right.index()] + penalty(right)),
            );
            self.link(history, Kind::Tail { way, tails, depth }, Step::Emit(state), ahead, extra);
        }
    }

    fn leave_word(&mut self, history: Gram, way: &Way, tails: Span) {
        let (left, penalty) = (way.last, self.network.filler_penalty);
        self.link_junctions(history, left, self.rights(tails));
        let any = self.outlook(history) + self.network.contexts;
        let spoken = self.rights(tails).filter(|right| right.is_spoken());
        let ahead = least(spoken.map(|right| self.costs[any + right.index()]));
        self.link(history, Kind::Pause { left, tails }, Step::Emit(UnitSet::PAUSE), ahead, penalty);
        if self.rights(tails).any(|right| right == PhoneId::SILENCE) {
            (0..self.network.fillers.len() as u16)
                .for_each(|filler| self.link_filler(history, filler, 0, penalty));
        }
    }

    fn leave_gap(&mut self, history: Gram, after: Option<u16>) {
        self.link_junctions(history, PhoneId::SILENCE, self.network.all_phones());
        for filler in (0..self.network.fillers.len() as u16).filter(|&filler| Some(filler) != after)
        {
            self.link_filler(history, filler, 0, self.network.filler_penalty);
        }
    }

    fn link_filler(&mut self, history: Gram, filler: u16, depth: u16, extra: f32) {
        let state = self.network.fillers[usize::from(filler)].states[usize::from(depth)];
        let any = self.outlook(history) + self.network.contexts;
        let ahead = self.costs[any + PhoneId::SILENCE.index()];
        self.link(history, Kind::Filler { filler, depth }, Step::Emit(state), ahead, extra);
    }

    fn link_junctions(
        &mut self,
        history: Gram,
        left: PhoneId,
        firsts: impl Iterator<Item = PhoneId> + Clone,
    ) {
        let (Network { lm, scale, .. }, mut backoff) = (self.network, 0.0);
        for shorter in lm.trie.backing_off(history) {
            let listed = self.outlook(shorter);
            for first in firsts.clone() {
                let ahead = self.costs[listed + first.index()];
                self.link(shorter, Kind::Junction { left, first }, Step::Junction, ahead, backoff);
            }
            backoff += scale * lm.backoff(shorter);
        }
    }

    fn rights(&self, tails: Span) -> impl Iterator<Item = PhoneId> + Clone + use<'a> {
        self.network.tails[tails.range()].iter().map(|tail| tail.right)
    }

    fn cheapest(&self, entries: Span) -> f32 {
        least(self.network.entries[entries.range()].iter().map(|entry| entry.cost))
    }

    fn outlook(&mut self, history: Gram) -> usize {
        if let Some(&start) = self.outlooks.get(&history) {
            return start as usize;
        }
        let network @ &Network { lm, scale, contexts, .. } = self.network;
        let shorter =
            (history != Gram::EMPTY).then(|| self.outlook(lm.trie.suffix(history)) + contexts);
        let start = self.costs.len();
        self.costs.resize(start + 2 * contexts, NEVER);
        let (earlier, tables) = self.costs.split_at_mut(start);
        let (listed, any) = tables.split_at_mut(contexts);
        for entry @ Entry { cost, .. } in &network.entries[network.listed(history).range()] {
            let known = &mut listed[network.way(entry).first.index()];
            *known = known.min(*cost);
        }
        any.copy_from_slice(listed);
        if let Some(shorter) = shorter {
            let backoff = scale * lm.backoff(history);
            any.iter_mut()
                .zip(&earlier[shorter..])
                .for_each(|(own, other)| *own = own.min(other + backoff));
        }
        any[PhoneId::SILENCE.index()] = scale * lm.end(history);
        any[PhoneId::SILENCE.index()] = least(any.iter().copied());
        self.outlooks.insert(history, start as u32);
        start
    }
}
