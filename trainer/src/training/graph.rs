//! The HMM of one utterance: its segments in order, with optional gaps between them.

use std::ops::Range;

use crate::acoustic::StateId;
use crate::units::{Unit, UnitSet};
use lexicon::language::{PhoneId, Segment};

pub(super) struct Node {
    pub unit: Unit,
    pub state: StateId,
    /// The segment, and the way of saying it, that this is part of; none in an optional gap.
    pub choice: Option<(usize, usize)>,
    /// In [`Graph::sources`].
    pub sources: Range<usize>,
    /// The last node that this or an earlier node leads to.
    pub reach: usize,
}

/// Nodes in an order in which arcs only go forward. The first is the start, and emits nothing.
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub sources: Vec<usize>,
    /// Where a path may end.
    pub exits: Vec<usize>,
}

impl Graph {
    /// Silence may open and close the utterance, and `gap` may part its segments. A segment's
    /// context is the first way of saying its neighbour.
    pub fn new(segments: &[Segment], units: &UnitSet, gap: PhoneId) -> Self {
        let (unit, state) = (Unit::alone(PhoneId::SILENCE, 0), UnitSet::SILENCE);
        let start = Node { unit, state, choice: None, sources: 0..0, reach: 0 };
        let mut graph = Self { nodes: vec![start], sources: Vec::new(), exits: vec![0] };
        let mut before = PhoneId::SILENCE;
        for (index, ways) in segments.iter().enumerate() {
            if index == 0 {
                graph.add_optional(PhoneId::SILENCE, units);
            } else if before != PhoneId::SILENCE && ways[0][0].id != PhoneId::SILENCE {
                graph.add_optional(gap, units);
            }
            let after = segments.get(index + 1).map_or(PhoneId::SILENCE, |next| next[0][0].id);
            let entries = std::mem::take(&mut graph.exits);
            for (way, phones) in ways.iter().enumerate() {
                let mut last = None;
                for unit in units.chain(before, phones, after) {
                    let sources = last.as_ref().map_or(&entries[..], std::slice::from_ref);
                    last = Some(graph.add(unit, units, Some((index, way)), sources));
                }
                graph.exits.extend(last);
            }
            before = ways[0][ways[0].len() - 1].id;
        }
        graph.add_optional(PhoneId::SILENCE, units);
        for index in 1..graph.nodes.len() {
            graph.nodes[index].reach = graph.nodes[index].reach.max(graph.nodes[index - 1].reach);
        }
        graph
    }

    fn add_optional(&mut self, phone: PhoneId, units: &UnitSet) {
        let node = self.add(Unit::alone(phone, 0), units, None, &self.exits.clone());
        self.exits.push(node);
    }

    fn add(
        &mut self,
        unit: Unit,
        units: &UnitSet,
        choice: Option<(usize, usize)>,
        sources: &[usize],
    ) -> usize {
        let (index, first) = (self.nodes.len(), self.sources.len());
        sources.iter().for_each(|&source| self.nodes[source].reach = index);
        self.sources.extend(sources);
        let sources = first..self.sources.len();
        self.nodes.push(Node { unit, state: units.state(unit), choice, sources, reach: index });
        index
    }
}
