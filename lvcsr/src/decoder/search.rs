//! One-pass Viterbi beam search, by passing tokens through the graph.

use std::ops::Range;

use trainer::acoustic::StateId;
use trainer::gmm::{Blocks, Emissions, LANES, Lanes, StateScorers};

use super::Settings;
use super::graph::{Graph, Label, Step};
use super::network::Network;
use crate::lm::Gram;

/// Expanded nodes that the threads' graphs share equally. A graph over its share is cleared before
/// the next segment, which changes no result.
const MAX_TOTAL_NODES: usize = 800_000;

/// When the cap on tokens narrows the beam, the next frame's is this many nats wider.
const BEAM_SLACK: f32 = 5.0;

#[derive(Clone, Copy)]
struct Token {
    node: u32,
    /// The last word or gap that its path has finished.
    trace: u32,
    cost: f32,
    state: StateId,
}

#[derive(Clone, Copy)]
struct Trace {
    label: Label,
    /// For the word after it.
    history: Gram,
    /// The frame after its last.
    end: u32,
    previous: u32,
}

/// The best way through some frames.
pub(super) struct Path {
    pub steps: Vec<(Label, Range<usize>)>,
    /// None if no path within the beam reached the end of a word.
    pub cost: Option<f64>,
}

/// One thread's graph and buffers. What is already unfolded changes no result.
pub(super) struct Search<'a> {
    graph: Graph<'a>,
    settings: Settings,
    start: Trace,
    tokens: Vec<Token>,
    next: Vec<Token>,
    junctions: Vec<Token>,
    traces: Vec<Trace>,
    costs: Vec<f32>,
}

/// What holds while tokens move into one frame.
struct Frame<'a, 'b> {
    emissions: &'a mut Emissions<'b>,
    block: &'a [Lanes],
    index: usize,
    /// For paths before this frame's sound is counted.
    cutoff: f32,
    /// The cheapest path after it, so far, and how far behind that a path may be.
    best: f32,
    beam: f32,
}

impl<'a> Search<'a> {
    pub fn new(network: &'a Network<'a>, settings: Settings) -> Self {
        Self {
            graph: Graph::new(network),
            settings,
            start: Trace { label: Label::Pause, history: network.lm.start(), end: 0, previous: 0 },
            tokens: Vec::new(),
            next: Vec::new(),
            junctions: Vec::new(),
            traces: Vec::new(),
            costs: Vec::new(),
        }
    }

    pub fn run(&mut self, scorers: &StateScorers, blocks: &Blocks) -> Path {
        if self.graph.nodes.len() > MAX_TOTAL_NODES / rayon::current_num_threads().max(2) {
            self.graph.clear();
        }
        self.tokens.clear();
        self.traces = vec![self.start];
        self.junctions = vec![Token { node: Graph::START, trace: 0, cost: 0.0, state: StateId(0) }];
        let (mut emissions, mut total) = (scorers.emissions(), 0.0);
        let by_frame = blocks.iter().flat_map(|(block, _)| std::iter::repeat_n(block, LANES));
        for (index, block) in by_frame.take(blocks.count()).enumerate() {
            let cutoff = if index == 0 { f32::INFINITY } else { self.cutoff() };
            let beam = self.settings.beam.min(cutoff + BEAM_SLACK);
            let mut frame = Frame {
                emissions: &mut emissions,
                block,
                index,
                cutoff,
                best: f32::INFINITY,
                beam,
            };
            self.advance(scorers, &mut frame);
            // The best stays at 0, where floats are finest.
            self.tokens.iter_mut().for_each(|token| token.cost -= frame.best);
            total += f64::from(frame.best);
        }
        self.best_path(scorers, blocks.count(), total)
    }

    fn cutoff(&mut self) -> f32 {
        let Settings { beam, max_active, .. } = self.settings;
        if self.tokens.len() <= max_active {
            return beam;
        }
        self.costs.clear();
        self.costs.extend(self.tokens.iter().map(|token| token.cost));
        // No cost is negative, so their bits sort as they do.
        self.costs.select_nth_unstable_by_key(max_active - 1, |cost| cost.to_bits()).1.min(beam)
    }

    fn advance(&mut self, scorers: &StateScorers, frame: &mut Frame) {
        let mut tokens = std::mem::take(&mut self.tokens);
        // With the best first, the beam is tight from the start.
        if let Some(best) = tokens.iter().position(|token| token.cost == 0.0) {
            tokens.swap(0, best);
        }
        for &token in &tokens {
            if token.cost <= frame.cutoff {
                let (stay, leave) = scorers.transitions(token.state);
                self.emit(Token { cost: token.cost - stay, ..token }, frame);
                self.leave(Token { cost: token.cost - leave, ..token }, frame);
            }
        }
        for at in 0..self.junctions.len() {
            self.leave(self.junctions[at], frame);
        }
        self.junctions.clear();
        tokens.clear();
        self.tokens = std::mem::replace(&mut self.next, tokens);
    }

    #[inline(always)]
    fn leave(&mut self, from: Token, frame: &mut Frame) {
        let arcs = self.graph.arcs_of(from.node);
        let (mut closes, mut trace) = (self.graph.nodes[from.node as usize].closes, from.trace);
        for at in arcs.range() {
            let arc = self.graph.arcs[at];
            let cost = from.cost + arc.cost;
            if cost > frame.cutoff {
                return;
            }
            if std::mem::take(&mut closes) {
                trace = self.close(from, frame.index);
            }
            let token = Token { node: arc.target, trace, cost, ..from };
            match arc.step {
                Step::Emit(state) => self.emit(Token { state, ..token }, frame),
                Step::Junction => place(&mut self.junctions, &mut self.graph, token),
                Step::Word => self.pass_word(token, frame),
            }
        }
    }

    #[inline(never)]
    fn pass_word(&mut self, token: Token, frame: &mut Frame) {
        if self.graph.allows(token.node, self.traces[token.trace as usize].history) {
            self.leave(token, frame);
        }
    }

    #[inline(always)]
    fn emit(&mut self, mut token: Token, frame: &mut Frame) {
        token.cost -= frame.emissions.get(token.state.index(), frame.index, frame.block);
        if token.cost <= frame.best + frame.beam {
            if token.cost < frame.best {
                frame.best = token.cost;
            }
            place(&mut self.next, &mut self.graph, token);
        }
    }

    /// Records that the word or gap of `token` ends before frame `end`, if it is known which it is.
    fn close(&mut self, token: Token, end: usize) -> u32 {
        let Some((label, history)) = self.graph.label(token.node) else { return token.trace };
        self.traces.push(Trace { label, history, end: end as u32, previous: token.trace });
        self.traces.len() as u32 - 1
    }

    fn best_path(&mut self, scorers: &StateScorers, frames: usize, offset: f64) -> Path {
        let cheaper = |a: &Token, b: &Token| a.cost.total_cmp(&b.cost);
        let ended = |token: &Token| {
            let cost =
                token.cost - scorers.transitions(token.state).1 + self.graph.ending(token.node)?;
            Some(Token { cost, ..*token })
        };
        let whole = self.tokens.iter().filter_map(ended).min_by(cheaper);
        let last = whole.or_else(|| self.tokens.iter().copied().min_by(cheaper));
        let (mut at, mut steps) = (last.map_or(0, |token| self.close(token, frames)), Vec::new());
        while at != 0 {
            let Trace { label, end, previous, .. } = self.traces[at as usize];
            steps.push((label, self.traces[previous as usize].end as usize..end as usize));
            at = previous;
        }
        steps.reverse();
        Path { steps, cost: whole.map(|token| offset + f64::from(token.cost)) }
    }
}

/// Puts `token` in `tokens`, unless its node has a cheaper one there.
#[inline(always)]
fn place(tokens: &mut Vec<Token>, graph: &mut Graph, token: Token) {
    let slot = &mut graph.nodes[token.node as usize].slot;
    match tokens.get_mut(*slot as usize).filter(|known| known.node == token.node) {
        Some(known) if known.cost <= token.cost => {}
        Some(known) => *known = token,
        None => {
            *slot = tokens.len() as u32;
            tokens.push(token);
        }
    }
}
