//! The name-dialing study's unit sets: initials clustered by the final that follows, and finals by
//! tone, from the bottom up.

use std::collections::BTreeMap;

use super::{Attribute, Question, Topology, UnitMoments, UnitSet, pooled_by};
use crate::gmm::Moments;
use lexicon::language::{Language, PhoneId};
use lexicon::pinyin::{Final, Syllable, Tone};

/// Of about 410 pairs of an initial and a final.
const BIPHONE_INITIALS: usize = 102;
/// Of 190 pairs of a final and a tone.
const TONAL_FINALS: usize = 146;
/// A pair borrows this many frames from its like, so that one never seen joins the nearest.
const BORROWED_FRAMES: f64 = 2.0;

/// Values of an attribute that share their states, and the frames of each of those states.
#[derive(Clone)]
pub(super) struct Cluster {
    pub values: Vec<u8>,
    pub moments: Vec<Moments>,
}

impl Cluster {
    fn merge_loss(&self, other: &Self) -> f64 {
        self.moments.iter().zip(&other.moments).map(|(own, other)| own.merge_loss(other)).sum()
    }
}

/// The least loss of likelihood from merging two of `clusters`, and which two.
pub(super) fn nearest_pair(clusters: &[Cluster]) -> Option<(f64, usize, usize)> {
    let pairs =
        (0..clusters.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let losses = pairs.map(|(a, b)| (clusters[a].merge_loss(&clusters[b]), a, b));
    losses.min_by(|a, b| a.0.total_cmp(&b.0))
}

/// Merges cluster `second` into the earlier `first`.
pub(super) fn merge(clusters: &mut Vec<Cluster>, first: usize, second: usize) {
    let Cluster { values, moments } = clusters.remove(second);
    clusters[first].values.extend(values);
    clusters[first].moments.iter_mut().zip(&moments).for_each(|(own, other)| own.add(other, 1.0));
}

/// Mandarin's units: 208 states, 150 more with bi-phones and 432 more with tones.
pub(crate) fn clustered(
    topology: Topology,
    biphones: bool,
    tones: bool,
    seen: &UnitMoments,
    dims: usize,
) -> UnitSet {
    let mut set = UnitSet::stumps(&Language::Mandarin, topology);
    let mut partitions = BTreeMap::new();
    if biphones {
        let pair = |s: Syllable| (s.initial.into(), PhoneId::from(s.rhyme).0, first_vowel(s.rhyme));
        let pairs: Vec<_> = Syllable::all().map(pair).collect();
        partitions.extend(partition(&set, Attribute::Right, &pairs, BIPHONE_INITIALS, seen, dims));
    }
    if tones {
        let pairs = |rhyme: Final| Tone::SPOKEN.map(|tone| (rhyme.into(), tone as u8, 0));
        let pairs: Vec<_> = Final::all().flat_map(pairs).collect();
        partitions.extend(partition(&set, Attribute::Tone, &pairs, TONAL_FINALS, seen, dims));
    }
    for phone in set.spoken_phones() {
        let mut node = phone.index();
        for question in partitions.remove(&phone).unwrap_or_default() {
            let yes = set.split(node, question);
            set.split_positions(yes, phone);
            node = yes + 1;
        }
        set.split_positions(node, phone);
    }
    set
}

/// Finals that start alike colour an initial alike.
fn first_vowel(rhyme: Final) -> u8 {
    match rhyme.name() {
        "ii" | "iii" => b'e',
        "ong" => b'u',
        "iong" => b'v',
        name => name.as_bytes()[0],
    }
}

/// Clusters `pairs` (a phone, a value of `attribute`, and a label that like values share) into
/// `target` clusters. A phone gets a question for each of its clusters but the largest.
fn partition(
    set: &UnitSet,
    attribute: Attribute,
    pairs: &[(PhoneId, u8, u8)],
    target: usize,
    seen: &UnitMoments,
    dims: usize,
) -> Vec<(PhoneId, Vec<Question>)> {
    let by_value = pooled_by(seen, |unit| (unit.phone, unit.answer(attribute), unit.position));
    let mut phones: BTreeMap<PhoneId, Vec<Cluster>> = BTreeMap::new();
    for &(phone, value, label) in pairs {
        let moments = (0..set.length(phone)).map(|position| {
            let pool = |wanted: &dyn Fn(u8, u8) -> bool| {
                let members = pairs.iter().filter(|pair| pair.0 == phone && wanted(pair.1, pair.2));
                let found = members.filter_map(|pair| by_value.get(&(phone, pair.1, position)));
                Moments::pooled(dims, found)
            };
            let like =
                pool(&|_, other| other == label).smoothed(&pool(&|_, _| true), BORROWED_FRAMES);
            pool(&|other, _| other == value).smoothed(&like, BORROWED_FRAMES)
        });
        let cluster = Cluster { values: vec![value], moments: moments.collect() };
        phones.entry(phone).or_default().push(cluster);
    }

    let mut phones: Vec<_> =
        phones.into_iter().map(|(phone, all)| (phone, nearest_pair(&all), all)).collect();
    for _ in target..pairs.len() {
        let candidates = phones.iter().enumerate().filter_map(|(at, phone)| Some((at, phone.1?)));
        let nearest = candidates.min_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let (at, (_, first, second)) = nearest.expect("the target is above the number of phones");
        let (_, nearest, clusters) = &mut phones[at];
        merge(clusters, first, second);
        *nearest = nearest_pair(clusters);
    }
    let questions = |mut clusters: Vec<Cluster>| {
        clusters.sort_by(|a, b| a.moments[0].count.total_cmp(&b.moments[0].count));
        clusters.pop();
        clusters.into_iter().map(|Cluster { values, .. }| Question { attribute, values }).collect()
    };
    phones.into_iter().map(|(phone, _, clusters)| (phone, questions(clusters))).collect()
}
