//! Tree-tied states: every phone's tree grown at once, always by the split that gains the most
//! likelihood, with questions found by clustering the phones.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::cluster::{Cluster, merge, nearest_pair};
use super::{Attribute, Question, Unit, UnitMoments, UnitSet, pooled_by};
use crate::gmm::Moments;
use lexicon::language::{Language, PhoneId};

/// Splits that leave a state fewer frames than the first of these are made only when no other is left.
const LEAST_FRAMES: [f64; 3] = [100.0, 20.0, 2.0];

struct Leaf<'a> {
    node: usize,
    units: Vec<(Unit, &'a Moments)>,
    /// The gain of its best split, and the index of that question.
    best: Option<(f64, usize)>,
}

impl UnitSet {
    /// This set grown to `states` states, by asking about position and `attributes`, and about natural
    /// classes if `phonetic`. It has fewer if the data runs out of contexts.
    pub fn grown(
        &self,
        language: &Language,
        attributes: &[Attribute],
        phonetic: bool,
        states: usize,
        seen: &UnitMoments,
    ) -> Self {
        let (mut set, dims) = (self.clone(), seen.values().next().map_or(0, Moments::dims));
        let natural = if phonetic { language.natural_classes() } else { Vec::new() };
        let questions: Vec<Question> = (std::iter::once(&Attribute::Position).chain(attributes))
            .flat_map(|&attribute| {
                let sets = value_sets(&set, attribute, &natural, seen, dims);
                sets.into_iter().map(move |values| Question { attribute, values })
            })
            .collect();
        let mut by_leaf: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for (&unit, moments) in seen.iter().filter(|(unit, _)| unit.phone.is_spoken()) {
            by_leaf.entry(set.leaf(unit)).or_default().push((unit, moments));
        }
        let mut leaves: Vec<Leaf> =
            by_leaf.into_iter().map(|(node, units)| Leaf { node, units, best: None }).collect();
        for least_frames in LEAST_FRAMES {
            let assess =
                |leaf: &mut Leaf| leaf.best = best_split(leaf, &questions, least_frames, dims);
            if set.states() < states {
                leaves.par_iter_mut().for_each(assess);
            }
            while set.states() < states {
                let splits =
                    leaves.iter().enumerate().filter_map(|(at, leaf)| Some((at, leaf.best?)));
                let Some((at, (_, question))) = splits.max_by(|a, b| a.1.0.total_cmp(&b.1.0))
                else {
                    break;
                };
                let (parent, question) = (leaves.swap_remove(at), &questions[question]);
                let node = set.split(parent.node, question.clone());
                let (yes, no) =
                    parent.units.into_iter().partition(|(unit, _)| question.holds(*unit));
                let mut children = [(node, yes), (node + 1, no)].map(|(node, units)| Leaf {
                    node,
                    units,
                    best: None,
                });
                children.iter_mut().for_each(assess);
                leaves.extend(children);
            }
        }
        set
    }
}

fn best_split(
    leaf: &Leaf,
    questions: &[Question],
    least: f64,
    dims: usize,
) -> Option<(f64, usize)> {
    let whole = Moments::pooled(dims, leaf.units.iter().map(|(_, moments)| *moments));
    let unsplit = whole.log_likelihood();
    let mut best: Option<(f64, usize)> = None;
    let mut index = 0;
    for group in questions.chunk_by(|a, b| a.attribute == b.attribute) {
        let mut by_value: Vec<Option<Moments>> = vec![None; 256];
        for (unit, moments) in &leaf.units {
            let pool = &mut by_value[usize::from(unit.answer(group[0].attribute))];
            pool.get_or_insert_with(|| Moments::zero(dims)).add(moments, 1.0);
        }
        for question in group {
            let members = question.values.iter().flat_map(|&value| &by_value[usize::from(value)]);
            let yes = Moments::pooled(dims, members);
            if yes.count >= least && whole.count - yes.count >= least {
                let mut no = whole.clone();
                no.add(&yes, -1.0);
                let gain = yes.log_likelihood() + no.log_likelihood() - unsplit;
                if best.is_none_or(|(known, _)| gain > known) {
                    best = Some((gain, index));
                }
            }
            index += 1;
        }
    }
    best
}

/// The sets of values that are worth asking about.
fn value_sets(
    set: &UnitSet,
    attribute: Attribute,
    natural: &[Vec<u8>],
    seen: &UnitMoments,
    dims: usize,
) -> Vec<Vec<u8>> {
    match attribute {
        Attribute::Position => {
            let longest = set.spoken_phones().map(|phone| set.length(phone)).max().unwrap_or(1);
            (1..longest).map(|end| (0..end).collect()).collect()
        }
        // Each way to part the five tones in two.
        Attribute::Tone => (1..16)
            .map(|bits| (1..=4).filter(|tone| bits >> (tone - 1) & 1 == 1).collect())
            .collect(),
        // First, last, neither, and both.
        Attribute::Edges => vec![vec![1, 3], vec![2, 3], vec![0], vec![3]],
        // What matters of a neighbour is the end that touches.
        Attribute::Left | Attribute::FarLeft => {
            [&phone_classes(set, seen, dims, |phone| set.length(phone) - 1), natural].concat()
        }
        Attribute::Right | Attribute::FarRight => {
            [&phone_classes(set, seen, dims, |_| 0), natural].concat()
        }
    }
}

/// Each phone, and each class that forms as the phones are merged by how they sound at `edge`.
fn phone_classes(
    set: &UnitSet,
    seen: &UnitMoments,
    dims: usize,
    edge: impl Fn(PhoneId) -> u8,
) -> Vec<Vec<u8>> {
    let by_position = pooled_by(seen, |unit| (unit.phone, unit.position));
    // Equal weights, so that rare phones are not simply merged first.
    let cluster = |phone: PhoneId| {
        let moments = Moments::zero(dims).smoothed(by_position.get(&(phone, edge(phone)))?, 1.0);
        Some(Cluster { values: vec![phone.0], moments: vec![moments] })
    };
    let phones = std::iter::once(PhoneId::SILENCE).chain(set.spoken_phones());
    let mut clusters: Vec<Cluster> = phones.filter_map(cluster).collect();
    let mut classes: Vec<Vec<u8>> = clusters.iter().map(|one| one.values.clone()).collect();
    while let Some((_, first, second)) = nearest_pair(&clusters) {
        merge(&mut clusters, first, second);
        classes.push(clusters[first].values.clone());
    }
    classes
}
