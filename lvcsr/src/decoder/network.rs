//! What the search graph is unfolded from: every way to say a word, in states, and the words that
//! each history lists.
//!
//! A way has a *head* (its first phone, which depends on the word before), a *body*, and a *tail*
//! (its last phone, which depends on the word after). A word of one phone has only a tail. Ways are
//! sorted so that those that start alike stand together, which makes any sorted list of them a tree.

use std::ops::Range;

use lexicon::language::{Phone, PhoneId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use trainer::acoustic::StateId;
use trainer::model::Model;
use trainer::units::{Unit, UnitSet};

use super::Settings;
use crate::lm::{Gram, NgramModel, WordId};

/// A range that is cheap to copy and to hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Span(pub u32, pub u32);

impl Span {
    pub fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }

    /// Appends `items` to `pool`, and says where they are.
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len() as u32;
        pool.extend(items);
        Self(start, pool.len() as u32)
    }
}

/// One pronunciation of a word.
pub(super) struct Way {
    pub word: WordId,
    pub phones: Span,
    pub first: PhoneId,
    pub last: PhoneId,
    /// Where its heads start in [`Network::heads`].
    pub head: Option<u32>,
    pub body: Span,
    /// Where its fan starts in [`Network::tails`]; with no head, the first of one fan for each phone.
    fan: u32,
    /// Of this pronunciation among the word's, and the word penalty.
    cost: f32,
}

/// A way to say a word that a history lists.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub way: u32,
    /// The history and the word.
    pub gram: Gram,
    pub cost: f32,
}

/// The states of a last phone before one phone. A *fan* is those before every phone, sorted.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    pub states: Span,
    pub right: PhoneId,
}

/// Something that may stand between any two words, and leaves the history alone.
pub(super) struct Filler {
    pub phones: Vec<Phone>,
    pub states: Vec<StateId>,
}

/// Costs are in nats of acoustic log likelihood.
pub(super) struct Network<'a> {
    pub lm: &'a NgramModel,
    /// From a base-10 log probability of the language model to a cost.
    pub scale: f32,
    pub filler_penalty: f32,
    /// The size of a table by phone.
    pub contexts: usize,
    pub ways: Vec<Way>,
    pub phones: Vec<Phone>,
    pub states: Vec<StateId>,
    /// For each kind of head, its states after each phone.
    pub heads: Vec<Span>,
    pub tails: Vec<Tail>,
    /// Silence is the first.
    pub fillers: Vec<Filler>,
    /// By history, then by way.
    pub entries: Vec<Entry>,
    entry_starts: Vec<u32>,
    /// The words of the language model that have no pronunciation.
    pub unpronounced: Vec<String>,
}

/// A way, before heads and tails are shared.
struct Spelling {
    word: WordId,
    phones: Vec<Phone>,
    log_probability: f32,
    head: Option<Unit>,
    body: Vec<StateId>,
    tail: Unit,
}

impl Spelling {
    fn new(units: &UnitSet, word: WordId, phones: Vec<Phone>, log_probability: f32) -> Self {
        let chain: Vec<Unit> = units.chain(PhoneId::SILENCE, &phones, PhoneId::SILENCE).collect();
        let length = |phone: &Phone| usize::from(units.length(phone.id));
        let end = chain.len() - length(&phones[phones.len() - 1]);
        let body =
            chain[length(&phones[0]).min(end)..end].iter().map(|&unit| units.state(unit)).collect();
        Self {
            word,
            phones,
            log_probability,
            head: (end > 0).then(|| chain[0]),
            body,
            tail: chain[end],
        }
    }
}

impl<'a> Network<'a> {
    pub fn new(model: &Model, lm: &'a NgramModel, settings: &Settings) -> Self {
        let units = &model.units;
        let words: Vec<(WordId, &str)> = lm.spoken_words().collect();
        let spell = |&(id, word): &(WordId, &str)| -> Vec<Spelling> {
            let ways = model.ways(word).unwrap_or_default().into_iter();
            ways.map(|(phones, log_probability)| Spelling::new(units, id, phones, log_probability))
                .collect()
        };
        let spellings: Vec<Vec<Spelling>> = words.par_iter().map(spell).collect();
        let unpronounced = words.iter().zip(&spellings).filter(|(_, ways)| ways.is_empty());
        let filler = |phones: Vec<Phone>| {
            let chain = units.chain(PhoneId::SILENCE, &phones, PhoneId::SILENCE);
            Filler { states: chain.map(|unit| units.state(unit)).collect(), phones }
        };
        let mut network = Self {
            lm,
            scale: -settings.lm_weight * std::f32::consts::LN_10,
            filler_penalty: settings.filler_penalty,
            contexts: model.language.phone_names().len(),
            ways: Vec::new(),
            phones: Vec::new(),
            states: Vec::new(),
            heads: Vec::new(),
            tails: Vec::new(),
            fillers: model.language.fillers().into_iter().map(filler).collect(),
            entries: Vec::new(),
            entry_starts: Vec::new(),
            unpronounced: unpronounced.map(|((_, word), _)| (*word).into()).collect(),
        };
        network.add_ways(units, spellings.into_iter().flatten().collect(), settings);
        network.add_entries();
        network
    }

    fn add_ways(&mut self, units: &UnitSet, mut spellings: Vec<Spelling>, settings: &Settings) {
        let asked = units.attributes();
        for Spelling { head, tail, .. } in &mut spellings {
            (*head, *tail) = (head.map(|head| head.keeping(&asked)), tail.keeping(&asked));
        }
        spellings.par_sort_by(|a, b| {
            (a.phones[0].id, a.head, &a.body).cmp(&(b.phones[0].id, b.head, &b.body))
        });
        let (mut heads, mut fans) = (FxHashMap::default(), FxHashMap::default());
        for Spelling { word, phones, log_probability, head, body, tail } in spellings {
            let way = Way {
                word,
                first: phones[0].id,
                last: tail.phone,
                phones: Span::append(&mut self.phones, phones),
                head: head
                    .map(|unit| *heads.entry(unit).or_insert_with(|| self.add_heads(units, unit))),
                body: Span::append(&mut self.states, body),
                fan: *fans.entry((tail, head.is_some())).or_insert_with(|| {
                    let start = self.tails.len() as u32;
                    match head {
                        Some(_) => self.add_fan(units, tail),
                        None => self
                            .all_phones()
                            .for_each(|left| self.add_fan(units, Unit { left, ..tail })),
                    }
                    start
                }),
                cost: settings.word_penalty - settings.lm_weight * log_probability,
            };
            self.ways.push(way);
        }
    }

    pub fn all_phones(&self) -> impl Iterator<Item = PhoneId> + Clone + use<> {
        (0..self.contexts).map(|index| PhoneId(index as u8))
    }

    fn add_phone(&mut self, units: &UnitSet, unit: Unit) -> Span {
        let states =
            (0..units.length(unit.phone)).map(|position| units.state(Unit { position, ..unit }));
        Span::append(&mut self.states, states)
    }

    fn add_heads(&mut self, units: &UnitSet, unit: Unit) -> u32 {
        let heads: Vec<Span> =
            self.all_phones().map(|left| self.add_phone(units, Unit { left, ..unit })).collect();
        Span::append(&mut self.heads, heads).0
    }

    fn add_fan(&mut self, units: &UnitSet, unit: Unit) {
        let rights = self.all_phones();
        let tail = |right| Tail { states: self.add_phone(units, Unit { right, ..unit }), right };
        let mut fan: Vec<Tail> = rights.map(tail).collect();
        fan.sort_by_key(|tail| self.chain(tail.states));
        self.tails.extend(fan);
    }

    fn add_entries(&mut self) {
        let mut by_word = vec![Vec::new(); self.lm.words().len()];
        for (index, way) in self.ways.iter().enumerate() {
            by_word[way.word.0 as usize].push((index as u32, way.cost));
        }
        let trie = &self.lm.trie;
        for history in trie.grams() {
            let start = self.entries.len();
            self.entry_starts.push(start as u32);
            for gram in trie.extensions(history) {
                let word_cost = self.scale * self.lm.probability(gram);
                let ways = by_word[trie.word(gram).0 as usize].iter();
                self.entries.extend(ways.map(|&(way, cost)| Entry {
                    way,
                    gram,
                    cost: cost + word_cost,
                }));
            }
            self.entries[start..].sort_unstable_by_key(|entry| entry.way);
        }
        self.entry_starts.push(self.entries.len() as u32);
    }

    pub fn chain(&self, states: Span) -> &[StateId] {
        &self.states[states.range()]
    }

    pub fn way(&self, entry: &Entry) -> &Way {
        &self.ways[entry.way as usize]
    }

    /// The entries of `history`.
    pub fn listed(&self, history: Gram) -> Span {
        Span(self.entry_starts[history.index()], self.entry_starts[history.index() + 1])
    }

    /// Those of them that start with `first`.
    pub fn listed_from(&self, history: Gram, first: PhoneId) -> Span {
        let all = self.listed(history);
        let entries = &self.entries[all.range()];
        let start = entries.partition_point(|entry| self.way(entry).first < first);
        let end = entries.partition_point(|entry| self.way(entry).first <= first);
        Span(all.0 + start as u32, all.0 + end as u32)
    }

    /// The tails of `way` after a word that ends in `left`.
    pub fn fan(&self, way: &Way, left: PhoneId) -> Span {
        let start =
            way.fan + if way.head.is_some() { 0 } else { (left.index() * self.contexts) as u32 };
        Span(start, start + self.contexts as u32)
    }
}
