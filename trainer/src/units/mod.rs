//! Which HMM state stands for a phone in its context. Mono-phones, clustered bi-phones, tonal finals
//! and tree-tied tri-phones are all one thing here: a decision tree for each phone.

mod backoff;
mod cluster;
mod grow;
mod prune;

use std::collections::BTreeMap;

use bytemuck::{CheckedBitPattern, NoUninit};
use serde::{Deserialize, Serialize};

pub use backoff::priors;
pub(crate) use backoff::unseen_phones;
pub(crate) use cluster::clustered;

use crate::acoustic::StateId;
use crate::gmm::Moments;
use lexicon::language::{Edges, Language, Phone, PhoneId};
use lexicon::pinyin::{Initial, Tone};

/// One place in the chain of a phone that stands between two others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Unit {
    /// Whose chain it is.
    pub phone: PhoneId,
    /// From 0.
    pub position: u8,
    /// The phone's.
    pub tone: Tone,
    /// The phone before, in this word or the last.
    pub left: PhoneId,
    /// The phone after.
    pub right: PhoneId,
    /// Where the phone stands in its word.
    pub edges: Edges,
    /// The phone before `left` if that is in this word too, or else silence.
    pub far_left: PhoneId,
    /// Likewise the phone after `right`.
    pub far_right: PhoneId,
}

impl Unit {
    /// With silence on both sides and no tone.
    pub fn alone(phone: PhoneId, position: u8) -> Self {
        let [left, right, far_left, far_right] = [PhoneId::SILENCE; 4];
        Self {
            phone,
            position,
            tone: Tone::Unmarked,
            left,
            right,
            edges: Edges::default(),
            far_left,
            far_right,
        }
    }

    /// The same with no context but `attributes`.
    pub fn keeping(self, attributes: &[Attribute]) -> Self {
        let mut kept = Self::alone(self.phone, self.position);
        for attribute in attributes {
            match attribute {
                Attribute::Position => {}
                Attribute::Tone => kept.tone = self.tone,
                Attribute::Left => kept.left = self.left,
                Attribute::Right => kept.right = self.right,
                Attribute::Edges => kept.edges = self.edges,
                Attribute::FarLeft => kept.far_left = self.far_left,
                Attribute::FarRight => kept.far_right = self.far_right,
            }
        }
        kept
    }

    fn answer(self, attribute: Attribute) -> u8 {
        match attribute {
            Attribute::Position => self.position,
            Attribute::Tone => self.tone as u8,
            Attribute::Left => self.left.0,
            Attribute::Right => self.right.0,
            Attribute::Edges => self.edges.0,
            Attribute::FarLeft => self.far_left.0,
            Attribute::FarRight => self.far_right.0,
        }
    }
}

/// The frames that training saw of each unit.
pub type UnitMoments = BTreeMap<Unit, Moments>;

/// What a tree can ask about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are the fields of a unit")]
pub enum Attribute {
    Position,
    Tone,
    Left,
    Right,
    Edges,
    FarLeft,
    FarRight,
}

/// What trees may ask, beyond classes of the two neighbours that are found in the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Questions {
    /// About natural classes, such as nasals and front vowels.
    pub phonetic: bool,
    /// Whether the phone starts or ends its word.
    pub word_edges: bool,
    /// About the second neighbour on each side, within the word.
    pub wide: bool,
}

/// Whether an attribute has one of some values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// What is asked about.
    pub attribute: Attribute,
    /// Those for which the answer is yes.
    pub values: Vec<u8>,
}

impl Question {
    fn holds(&self, unit: Unit) -> bool {
        self.values.contains(&unit.answer(self.attribute))
    }
}

/// A place in a tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Node {
    /// Where the questions end.
    Leaf(StateId),
    /// The node for yes is at `yes`, and that for no follows it. Both come after this one.
    Split {
        /// What it asks.
        question: Question,
        /// Index into [`UnitSet::nodes`].
        yes: usize,
    },
}

/// States in the chain of each kind of phone. Silence and pause have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Topology {
    /// In a Mandarin initial.
    pub initial: u8,
    /// In a Mandarin final.
    #[serde(rename = "final")]
    pub rhyme: u8,
    /// In a phone of a lexicon.
    pub phone: u8,
}

impl Default for Topology {
    fn default() -> Self {
        Self { initial: 2, rhyme: 4, phone: 3 }
    }
}

/// A map from every phone, in every context, to states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitSet {
    /// States in the chain of each phone.
    lengths: Vec<u8>,
    /// The first are the roots, by phone.
    nodes: Vec<Node>,
    states: usize,
}

impl UnitSet {
    /// The state of [`PhoneId::SILENCE`].
    pub const SILENCE: StateId = StateId(0);
    /// The state of [`PhoneId::PAUSE`].
    pub const PAUSE: StateId = StateId(1);

    /// One state for each phone, which all its positions share.
    pub(crate) fn stumps(language: &Language, topology: Topology) -> Self {
        let phones = (0..language.phone_names().len()).map(|index| PhoneId(index as u8));
        let last_initial = Initial::all().last().map(PhoneId::from);
        let length = |phone: PhoneId| match language {
            _ if !phone.is_spoken() => 1,
            Language::Lexicon(_) => topology.phone,
            Language::Mandarin if Some(phone) <= last_initial => topology.initial,
            Language::Mandarin => topology.rhyme,
        };
        Self::with_lengths(phones.map(length).collect())
    }

    fn with_lengths(lengths: Vec<u8>) -> Self {
        let mut set = Self { lengths, nodes: vec![], states: 0 };
        for phone in (0..set.lengths.len()).map(|index| PhoneId(index as u8)) {
            set.nodes.push(Node::Leaf(StateId(set.states as u16)));
            set.states += usize::from(phone != PhoneId::UNKNOWN);
        }
        set
    }

    /// A state for each position of each phone, whatever its context.
    pub(crate) fn monophones(language: &Language, topology: Topology) -> Self {
        let mut set = Self::stumps(language, topology);
        set.spoken_phones().for_each(|phone| set.split_positions(phone.index(), phone));
        set
    }

    /// Gives the leaf at `node` two children, and returns the first. The second gets a new state.
    fn split(&mut self, node: usize, question: Question) -> usize {
        let yes = self.nodes.len();
        let leaf = std::mem::replace(&mut self.nodes[node], Node::Split { question, yes });
        self.nodes.extend([leaf, Node::Leaf(StateId(self.states as u16))]);
        self.states += 1;
        yes
    }

    fn split_positions(&mut self, mut node: usize, phone: PhoneId) {
        for position in 0..self.length(phone) - 1 {
            let question = Question { attribute: Attribute::Position, values: vec![position] };
            node = self.split(node, question) + 1;
        }
    }

    fn spoken_phones(&self) -> impl Iterator<Item = PhoneId> + use<> {
        (0..self.lengths.len()).map(|index| PhoneId(index as u8)).filter(|phone| phone.is_spoken())
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.states
    }

    /// Every node. The first are the roots, by phone.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// What its trees ask about.
    pub fn attributes(&self) -> Vec<Attribute> {
        let mut asked = Vec::new();
        for node in &self.nodes {
            if let Node::Split { question, .. } = node
                && !asked.contains(&question.attribute)
            {
                asked.push(question.attribute);
            }
        }
        asked
    }

    /// The states in a phone's chain.
    pub fn length(&self, phone: PhoneId) -> u8 {
        self.lengths[phone.index()]
    }

    /// Unknown words have the state after the last, which exists only during training.
    pub fn state(&self, unit: Unit) -> StateId {
        if unit.phone == PhoneId::UNKNOWN {
            return StateId(self.states as u16);
        }
        match self.nodes[self.leaf(unit)] {
            Node::Leaf(state) => state,
            Node::Split { .. } => unreachable!("a walk ends at a leaf"),
        }
    }

    fn leaf(&self, unit: Unit) -> usize {
        let mut node = unit.phone.index();
        while let Node::Split { question, yes } = &self.nodes[node] {
            node = yes + usize::from(!question.holds(unit));
        }
        node
    }

    /// The units of `phones`, which stand between `before` and `after`.
    pub fn chain(
        &self,
        before: PhoneId,
        phones: &[Phone],
        after: PhoneId,
    ) -> impl Iterator<Item = Unit> {
        phones.iter().enumerate().flat_map(move |(index, &Phone { id: phone, tone, edges })| {
            let left = index.checked_sub(1).map_or(before, |index| phones[index].id);
            let right = phones.get(index + 1).map_or(after, |next| next.id);
            let far_left = match phones[..index] {
                [.., far, near] if !edges.is_first() && !near.edges.is_first() => far.id,
                _ => PhoneId::SILENCE,
            };
            let far_right = match phones[index + 1..] {
                [near, far, ..] if !edges.is_last() && !near.edges.is_last() => far.id,
                _ => PhoneId::SILENCE,
            };
            (0..self.length(phone)).map(move |position| match phone.is_spoken() {
                true => Unit { phone, position, tone, left, right, edges, far_left, far_right },
                false => Unit::alone(phone, position),
            })
        })
    }

    /// Whether every walk of a stored set ends, in one of its states, for each of `phones` phones.
    pub(crate) fn is_consistent(&self, phones: usize) -> bool {
        let sound = |(index, node): (usize, &Node)| match node {
            Node::Leaf(state) => state.index() < self.states,
            Node::Split { yes, .. } => (index + 1..self.nodes.len() - 1).contains(yes),
        };
        self.lengths.len() == phones
            && self.nodes.len() >= phones
            && !self.lengths.contains(&0)
            && self.nodes.iter().enumerate().all(sound)
    }
}

/// Pools the units that `key` does not tell apart.
fn pooled_by<K: Ord>(seen: &UnitMoments, key: impl Fn(Unit) -> K) -> BTreeMap<K, Moments> {
    let mut pools = BTreeMap::new();
    for (&unit, moments) in seen {
        pools.entry(key(unit)).or_insert_with(|| Moments::zero(moments.dims())).add(moments, 1.0);
    }
    pools
}
