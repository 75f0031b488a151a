//! Estimates the graphone n-gram with interpolated modified Kneser-Ney smoothing.

use lexicon::english::g2p::{COST_SCALE, ORDER};

/// From this order up, an n-gram is pruned if its context occurs only once.
const MIN_PRUNED_ORDER: usize = 5;

struct Ngram {
    /// One byte per graphone, the latest in the lowest byte.
    key: u64,
    occurrence_count: u32,
    /// The number of distinct preceding graphones; `occurrence_count` where none can precede.
    adjusted_count: u32,
    probability: f64,
    backoff_weight: f64,
    child_count: u8,
}

/// The four node arrays of a model file, for `sequences` of graphone indices.
pub fn estimate_trie(sequences: &[Vec<u8>]) -> Vec<u8> {
    let padded: Vec<_> = sequences.iter().map(|word| [&[0][..], word, &[0]].concat()).collect();
    let mut levels = vec![vec![create_ngram(0, 0)]];
    levels.extend((1..=ORDER).map(|order| count_ngrams(&padded, order)));
    for order in 1..ORDER {
        let (shorter, longer) = levels.split_at_mut(order + 1);
        let ngrams = &mut shorter[order];
        let is_initial = |ngram: &Ngram| order > 1 && ngram.key >> (8 * (order - 1)) == 0;
        ngrams
            .iter_mut()
            .filter(|ngram| !is_initial(ngram))
            .for_each(|ngram| ngram.adjusted_count = 0);
        for extension in &longer[0] {
            let index = find_index(ngrams, take_suffix(extension.key, order));
            ngrams[index].adjusted_count += 1;
        }
    }
    levels[0][0].probability = 1.0 / levels[1].len() as f64;
    for order in 1..=ORDER {
        let (shorter, longer) = levels.split_at_mut(order);
        estimate_level(&mut longer[0], &mut shorter[order - 1], order);
    }
    let quantize = |probability: f64| (-libm::log(probability) * COST_SCALE).round() as u8;
    let nodes = || levels.iter().flatten();
    (nodes().map(|node| node.key as u8))
        .chain(nodes().map(|node| quantize(node.probability)))
        .chain(nodes().map(|node| quantize(node.backoff_weight)))
        .chain(nodes().map(|node| node.child_count))
        .collect()
}

fn create_ngram(key: u64, count: usize) -> Ngram {
    let (occurrence_count, adjusted_count) = (count as u32, count as u32);
    Ngram {
        key,
        occurrence_count,
        adjusted_count,
        probability: 0.0,
        backoff_weight: 1.0,
        child_count: 0,
    }
}

/// The distinct n-grams of length `order`, sorted by key.
fn count_ngrams(sequences: &[Vec<u8>], order: usize) -> Vec<Ngram> {
    let pack = |window: &[u8]| window.iter().fold(0, |key, &symbol| key << 8 | u64::from(symbol));
    let mut keys: Vec<u64> =
        sequences.iter().flat_map(|word| word.windows(order)).map(pack).collect();
    keys.sort_unstable();
    keys.chunk_by(u64::eq).map(|run| create_ngram(run[0], run.len())).collect()
}

/// Prunes `ngrams`, and sets their probabilities and the backoff weights of `shorter`.
fn estimate_level(ngrams: &mut Vec<Ngram>, shorter: &mut [Ngram], order: usize) {
    // Chen and Goodman: D(k) = k − (k + 1)·Y·n(k + 1)/n(k), with Y = n(1)/(n(1) + 2·n(2)).
    let n =
        |count| ngrams.iter().filter(|ngram| ngram.adjusted_count == count).count().max(1) as f64;
    let y = n(1) / (n(1) + 2.0 * n(2));
    let discounts =
        [1, 2, 3].map(|k| (f64::from(k) - f64::from(k + 1) * y * n(k + 1) / n(k)).max(0.1));
    let get_discount = |ngram: &Ngram| discounts[ngram.adjusted_count.min(3) as usize - 1];
    if order >= MIN_PRUNED_ORDER {
        ngrams.retain(|ngram| {
            let context = shorter.binary_search_by_key(&(ngram.key >> 8), |context| context.key);
            context.is_ok_and(|index| shorter[index].occurrence_count > 1)
        });
    }
    for siblings in ngrams.chunk_by_mut(|a, b| a.key >> 8 == b.key >> 8) {
        let total = f64::from(siblings.iter().map(|ngram| ngram.adjusted_count).sum::<u32>());
        let backoff_weight = siblings.iter().map(get_discount).sum::<f64>() / total;
        for ngram in siblings.iter_mut() {
            let lower_order = &shorter[find_index(shorter, take_suffix(ngram.key, order - 1))];
            ngram.probability = (f64::from(ngram.adjusted_count) - get_discount(ngram)) / total
                + backoff_weight * lower_order.probability;
        }
        let context = &mut shorter[find_index(shorter, siblings[0].key >> 8)];
        (context.backoff_weight, context.child_count) = (backoff_weight, siblings.len() as u8);
    }
}

fn take_suffix(key: u64, length: usize) -> u64 {
    key & ((1 << (8 * length)) - 1)
}

fn find_index(ngrams: &[Ngram], key: u64) -> usize {
    let index = ngrams.binary_search_by_key(&key, |ngram| ngram.key);
    index.expect("every prefix and suffix of a retained n-gram is retained")
}
