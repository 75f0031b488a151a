use std::path::Path;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;

const SRILM: &str = "\n\\data\\\nngram 1=4\nngram 2=3\nngram 3=1\n\n\\1-grams:\n-99\t<s>\t-0.5\n-0.6\t</s>\n\
    -0.4\ta\t-0.25\n-0.5\tb\t-0.125\n\n\\2-grams:\n-0.2\t<s> a\t-0.0625\n-0.3\ta b\n-0.1\tb </s>\n\n\
    \\3-grams:\n-0.05\t<s> a b\n\n\\end\\\n";

fn read(text: &str) -> Result<NgramModel, String> {
    NgramModel::read(Path::new("x.arpa"), text.as_bytes()).map_err(|error| error.to_string())
}

fn score(model: &NgramModel, sentence: &str) -> f64 {
    model.perplexity(&[sentence.split(' ').collect()]).log_probability
}

/// Sentences in which each of 40 words has a few favourite followers.
fn text(seed: u64, sentences: usize) -> Vec<Vec<String>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut sentence = |_| {
        let mut word = 0;
        let length = random.random_range(1..9);
        let mut next = |_| {
            word = (word * 7 + (random.random::<f32>().powi(6) * 40.0) as u32 + 1) % 40;
            format!("w{word}")
        };
        (0..length).map(&mut next).collect()
    };
    (0..sentences).map(&mut sentence).collect()
}

fn estimate(order: usize, prune: f64, text: &[Vec<String>]) -> NgramModel {
    Estimation { order, prune, vocabulary: None }.run(text).unwrap()
}

#[test]
fn backing_off_adds_the_weights_of_the_histories_that_it_leaves() {
    let model = read(SRILM).unwrap();
    assert!((score(&model, "a b") - (-0.2 - 0.05 - 0.1)).abs() < 1e-6);
    assert!((score(&model, "a a") - (-0.2 - (0.0625 + 0.25 + 0.4) - (0.25 + 0.6))).abs() < 1e-6);
    let with_unknown = model.perplexity(&[vec!["a", "zebra", "b"]]);
    assert_eq!((with_unknown.words, with_unknown.unknown), (3, 1));
    assert!((with_unknown.perplexity - libm::exp10((0.2 + 0.5 + 0.1) / 3.0)).abs() < 1e-6);
}

#[test]
fn other_writers_layouts_give_the_same_model() {
    let irstlm = SRILM.replace("ngram 1=", "ngram  1=     ").replace("\n\n", "\n\n\n");
    let kenlm = SRILM.replace("a b\n-0.1", "a b\t0\n-0.1").replace("-99", "-inf");
    let edited = format!("\u{feff}A note.\n{}", SRILM.replace('\t', "  ").replace('\n', " \r\n"));
    let empty_order = SRILM.replace("ngram 3=1", "ngram 3=1\nngram 4=0");
    for text in [irstlm, kenlm, edited, empty_order, SRILM.replace('\n', "\r")] {
        assert_eq!(read(&text), read(SRILM), "{text}");
    }
}

#[test]
fn a_missing_prefix_changes_no_probability() {
    let model =
        read(&SRILM.replace("ngram 2=3", "ngram 2=2").replace("-0.2\t<s> a\t-0.0625\n", ""))
            .unwrap();
    assert!((score(&model, "a b") - (-(0.5 + 0.4) - 0.05 - 0.1)).abs() < 1e-6);
}

#[test]
fn damage_is_named_with_its_line() {
    let cases = [
        (
            SRILM.replace("\\end\\\n", ""),
            "x.arpa:21: the file is cut short: there is no \\end\\ line",
        ),
        (SRILM.replace("-0.3\ta b\n", ""), "x.arpa:17: there are 2 2-grams, but the header says 3"),
        (SRILM.replace("-0.3\ta b", "-0.3\ta c"), "x.arpa:15: `c` is not among the 1-grams"),
        (SRILM.replace("-0.3\ta b", "NaN\ta b"), "x.arpa:15: `NaN` is not a number"),
        (SRILM.replace("b </s>", "a b"), "x.arpa:16: this n-gram is listed twice"),
        (
            format!("iARPA\n{SRILM}"),
            "x.arpa:1: this is IRSTLM's iARPA format, whose probabilities are not ARPA's; convert it with `compile-lm --text=yes`",
        ),
        (
            SRILM.replace("-0.3\ta b", "0.3\ta b"),
            "x.arpa:15: `0.3` is a positive log probability; ARPA's are base-10 logarithms, at most 0",
        ),
        (SRILM.repeat(2), "x.arpa:23: a second model follows `\\end\\`"),
        ("a b c\n".into(), "x.arpa:2: not an ARPA language model: there is no \\data\\ line"),
    ];
    for (text, message) in cases {
        assert_eq!(read(&text).unwrap_err(), message);
    }
}

#[test]
fn a_saved_model_reads_back_plain_or_gzipped() {
    let (model, folder) = (estimate(5, 1e-5, &text(1, 300)), tempfile::tempdir().unwrap());
    let sizes = ["a.arpa", "a.arpa.gz"].map(|name| {
        let path = folder.path().join(name);
        model.save(&path).unwrap();
        assert_eq!(NgramModel::open(&path).unwrap().to_arpa(), model.to_arpa());
        path.metadata().unwrap().len()
    });
    assert!(sizes[1] < sizes[0] / 2);
}

#[test]
fn kneser_ney_matches_a_case_worked_on_paper() {
    // Unigrams count the words that they follow: a 1, b 2, </s> 1. The discounts 0.5, 1 and 0.5
    // leave half for the four words alike, so p(b) = 1/4 + 1/8. After a come b b, discounted by 1.
    let text = [vec!["a", "b"], vec!["a", "b"], vec!["b"]];
    let model = Estimation { order: 2, prune: 0.0, vocabulary: None }.run(&text).unwrap();
    let [a, b] = ["a", "b"].map(|word| model.id(word).unwrap());
    let probability = |history, word| libm::exp10f(model.step(history, word).0);
    assert!((probability(Gram::EMPTY, b) - 0.375).abs() < 1e-6);
    assert!((probability(model.step(Gram::EMPTY, a).1, b) - (0.5 + 0.5 * 0.375)).abs() < 1e-6);
}

#[test]
fn probabilities_sum_to_one_after_every_history() {
    for (order, prune, sentences) in
        [(1, 0.0, 50), (3, 0.0, 2), (4, 0.0, 400), (4, 1e-4, 400), (10, 1e-3, 50)]
    {
        let model = estimate(order, prune, &text(2, sentences));
        for history in model.trie.grams() {
            let words = (0..model.words().len() as u32).map(WordId);
            let total: f32 = words.map(|word| libm::exp10f(model.step(history, word).0)).sum();
            assert!((total - 1.0).abs() < 1e-4, "{total} at order {order}, pruned by {prune}");
        }
    }
}

#[test]
fn pruning_drops_most_n_grams_and_little_else() {
    let (train, test) = (text(3, 3000), text(4, 300));
    let [unigram, whole, pruned] =
        [(1, 0.0), (3, 0.0), (3, 3e-5)].map(|(order, prune)| estimate(order, prune, &train));
    let perplexity = |model: &NgramModel| model.perplexity(&test).perplexity;
    assert!(perplexity(&whole) < 0.6 * perplexity(&unigram));
    assert!(pruned.sizes()[2] < whole.sizes()[2] / 2, "{:?} {:?}", pruned.sizes(), whole.sizes());
    assert!(perplexity(&pruned) < 1.05 * perplexity(&whole));
}

#[test]
fn a_vocabulary_adds_unseen_words_and_hides_others() {
    let estimation =
        Estimation { order: 2, prune: 0.0, vocabulary: Some(vec!["a".into(), "c".into()]) };
    let model = estimation.run(&[vec!["a", "b"]]).unwrap();
    assert_eq!(model.spoken_words().map(|(_, word)| word).collect::<Vec<_>>(), ["a", "c"]);
    assert_eq!(estimation.run(&[vec!["b"]]), Err(EstimationError::NoKnownWords));
    assert_eq!(estimation.run(&[vec!["<s>"]]), Err(EstimationError::NoWords));
}
