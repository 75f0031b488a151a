//! Aligns letters with phones by expectation maximization. Each letter takes 0, 1 or 2 phones.

use lexicon::english::cmudict::PHONES;
use lexicon::english::g2p::{BOUNDARY, NO_PHONE};

use crate::Example;

const ITERATION_COUNT: usize = 8;
/// With the word boundary, the graphone count fits a byte.
const MAX_GRAPHONES: usize = 254;
/// Initial weights by phone count, which favour one phone per letter.
const INITIAL_WEIGHTS: [f64; 3] = [0.1, 1.0, 0.01];
const RADIX: usize = PHONES.len() + 1;
const TABLE_SIZE: usize = 128 * RADIX * RADIX;

/// The graphone inventory, sorted by letter, and the graphone indices of each example. Examples
/// that need a graphone outside the inventory, mostly abbreviations, are omitted.
pub fn align_examples(examples: &[Example]) -> (Vec<[u8; 3]>, Vec<Vec<u8>>) {
    let count_phones = |id| decode_id(id)[1..].iter().filter(|&&phone| phone != NO_PHONE).count();
    let mut weights: Vec<f64> =
        (0..TABLE_SIZE).map(|id| INITIAL_WEIGHTS[count_phones(id)]).collect();
    for _ in 0..ITERATION_COUNT {
        let mut counts = vec![0.0; TABLE_SIZE];
        examples.iter().for_each(|example| accumulate_counts(example, &weights, &mut counts));
        let total: f64 = counts.iter().sum();
        weights = counts.iter().map(|count| count / total).collect();
    }
    let mut ids: Vec<usize> = (0..TABLE_SIZE).collect();
    ids.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    ids.drain(MAX_GRAPHONES..).for_each(|id| weights[id] = 0.0);
    let paths: Vec<_> =
        examples.iter().filter_map(|example| find_best_path(example, &weights)).collect();
    ids.retain(|id| paths.iter().any(|path| path.contains(id)));
    ids.push(encode_id(BOUNDARY, &[]));
    ids.sort_unstable();
    let to_indices = |path: &Vec<usize>| {
        path.iter().map(|id| ids.partition_point(|other| other < id) as u8).collect()
    };
    (ids.iter().copied().map(decode_id).collect(), paths.iter().map(to_indices).collect())
}

fn encode_id(letter: u8, phones: &[u8]) -> usize {
    let digit = |index| phones.get(index).map_or(0, |&phone| usize::from(phone) + 1);
    (usize::from(letter) * RADIX + digit(0)) * RADIX + digit(1)
}

fn decode_id(id: usize) -> [u8; 3] {
    let phone = |digit: usize| digit.checked_sub(1).map_or(NO_PHONE, |phone| phone as u8);
    [(id / (RADIX * RADIX)) as u8, phone(id / RADIX % RADIX), phone(id % RADIX)]
}

/// The state count and the arcs (source, target, graphone id) of the alignment lattice, in
/// topological order. A state is a pair of a letter offset and a phone offset.
fn build_lattice((word, phones): &Example) -> (usize, Vec<(usize, usize, usize)>) {
    let width = phones.len() + 1;
    let mut arcs = Vec::with_capacity(3 * word.len() * width);
    for (row, &letter) in word.iter().enumerate() {
        for start in 0..width {
            for end in start..width.min(start + 3) {
                let id = encode_id(letter, &phones[start..end]);
                arcs.push((row * width + start, (row + 1) * width + end, id));
            }
        }
    }
    ((word.len() + 1) * width, arcs)
}

/// Adds each graphone's posterior count, by the forward-backward algorithm.
fn accumulate_counts(example: &Example, weights: &[f64], counts: &mut [f64]) {
    let (state_count, arcs) = build_lattice(example);
    let (mut forward, mut backward) = (vec![0.0; state_count], vec![0.0; state_count]);
    forward[0] = 1.0;
    for &(source, target, id) in &arcs {
        forward[target] += forward[source] * weights[id];
    }
    if forward[state_count - 1] == 0.0 {
        return;
    }
    backward[state_count - 1] = 1.0 / forward[state_count - 1];
    for &(source, target, id) in arcs.iter().rev() {
        backward[source] += weights[id] * backward[target];
        counts[id] += forward[source] * weights[id] * backward[target];
    }
}

/// The graphone ids of the Viterbi path, from the last letter to the first.
fn find_best_path(example: &Example, weights: &[f64]) -> Option<Vec<usize>> {
    let (state_count, arcs) = build_lattice(example);
    let (mut scores, mut backpointers) = (vec![0.0; state_count], vec![None; state_count]);
    scores[0] = 1.0;
    for (source, target, id) in arcs {
        // The margin breaks ties, as between the two letters of "ll", the same way in every word.
        if scores[source] * weights[id] > scores[target] * (1.0 + 1e-9) {
            scores[target] = scores[source] * weights[id];
            backpointers[target] = Some((source, id));
        }
    }
    let last = backpointers[state_count - 1]?;
    let path = std::iter::successors(Some(last), |&(source, _)| backpointers[source]);
    Some(path.map(|(_, id)| id).collect())
}
