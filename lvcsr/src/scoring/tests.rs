use std::process::Command;

use corpus::dataset::Audio;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;

fn kinds(reference: &str, hypothesis: &str) -> [usize; 3] {
    let [reference, hypothesis] = [reference, hypothesis].map(|text| Token::Word.cut(text));
    let edits = Edits::compute(&reference, &hypothesis, u64::MAX).unwrap();
    [edits.substitutions, edits.deletions, edits.insertions]
}

#[test]
fn edits_are_weighed_as_sclite_weighs_them() {
    assert_eq!(kinds("a b c", "A x c d"), [1, 0, 1]);
    assert_eq!(kinds("a b", ""), [0, 2, 0]);
    assert_eq!(kinds("", "a"), [0, 0, 1]);
    // A deletion and an insertion cost less than two substitutions.
    assert_eq!(kinds("a b", "b c"), [0, 1, 1]);
}

/// The reference implementation, which fills the whole matrix.
fn align_exhaustively(reference: &[u8], hypothesis: &[u8]) -> Edits {
    let empty = Edits { tokens: reference.len(), ..Edits::default() };
    let compute_cost = |one: &Edits| 4 * one.substitutions + 3 * (one.deletions + one.insertions);
    let mut row: Vec<Edits> =
        (0..=hypothesis.len()).map(|insertions| Edits { insertions, ..empty }).collect();
    for expected in reference {
        let mut diagonal = row[0];
        row[0].deletions += 1;
        for (index, actual) in hypothesis.iter().enumerate() {
            let (mut inserted, mut deleted) = (row[index], row[index + 1]);
            diagonal.substitutions += usize::from(expected != actual);
            inserted.insertions += 1;
            deleted.deletions += 1;
            let best = [diagonal, inserted, deleted].into_iter().min_by_key(compute_cost);
            diagonal = std::mem::replace(&mut row[index + 1], best.unwrap());
        }
    }
    row[hypothesis.len()]
}

#[test]
fn the_banded_alignment_equals_the_exhaustive_one() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..300 {
        let (length, alphabet_size) = (random.random_range(0..400), random.random_range(2..30));
        let reference: Vec<u8> =
            (0..length).map(|_| random.random_range(0..alphabet_size)).collect();
        let mut hypothesis = reference.clone();
        hypothesis.rotate_left(random.random_range(0..=length / 3));
        hypothesis.retain(|_| random.random_bool(0.9));
        hypothesis.extend((0..random.random_range(0..90)).map(|_| random.random_range(0..3)));
        let expected = align_exhaustively(&reference, &hypothesis);
        assert_eq!(Edits::compute(&reference, &hypothesis, u64::MAX), Some(expected));
    }
}

#[test]
fn similar_texts_need_a_linear_number_of_cells_and_others_hit_the_limit() {
    let reference: Vec<u32> = (0..100_000).collect();
    let mut hypothesis = reference.clone();
    hypothesis.retain(|token| token % 10_000 != 0);
    let max_cell_count = 100 * reference.len() as u64;
    assert_eq!(Edits::compute(&reference, &hypothesis, max_cell_count).unwrap().errors(), 10);
    hypothesis.reverse();
    assert_eq!(Edits::compute(&reference, &hypothesis, max_cell_count), None);
}

fn utterances() -> Vec<Utterance> {
    let utterance = |number: usize| Utterance {
        id: number.to_string(),
        speaker: format!("s{}", number / 10),
        accent: Some(if number < 50 { "north" } else { "south" }.into()),
        text: "a b c d".into(),
        audio: Audio::Memory { rate_hz: 16_000, samples: [].into() },
    };
    (0..100).map(utterance).collect()
}

#[test]
fn traditional_and_full_width_forms_are_no_errors() {
    let said = Utterance { text: "中國的ＧＤＰ，長了".into(), ..utterances().remove(0) };
    let edits = Errors::count(Token::Word, &[(&said, "中国 的 gdp 涨 了".into())]).tally().edits;
    assert_eq!((edits.tokens, edits.errors()), (6, 1));
}

#[test]
fn pairing_finds_a_gain_that_the_spread_of_speakers_hides() {
    let utterances = utterances();
    let system = |better: bool| -> Vec<(&Utterance, String)> {
        let text = |n: usize| {
            if better && n.is_multiple_of(10) {
                "a b c d"
            } else if n < 50 {
                "a b c"
            } else {
                "a"
            }
        };
        utterances.iter().enumerate().map(|(n, utterance)| (utterance, text(n).into())).collect()
    };
    let old = Breakdown::new(Token::Word, &system(false)).unwrap();
    assert_eq!(
        (old.overall.rate, old.accents["north"].rate, old.speakers["s7"].rate),
        (0.5, 0.25, 0.75)
    );
    let [old_errors, new] = [false, true].map(|better| Errors::count(Token::Word, &system(better)));
    assert!(old.overall.interval[0] < new.tally().rate);
    let gain = new.difference(&old_errors);
    assert!(gain.value == -0.05 && !gain.within_noise(), "{gain:?}");
    assert!(new.difference(&new).within_noise());
}

#[test]
#[ignore = "needs sctk"]
fn counts_agree_with_sclite() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut sentence = |_| -> String {
        (0..random.random_range(1..12))
            .map(|_| ["a ", "b ", "c ", "d ", "e "][random.random_range(0..5)])
            .collect()
    };
    let [references, hypotheses]: [Vec<String>; 2] =
        [(); 2].map(|()| (0..3000).map(&mut sentence).collect());
    let folder = tempfile::tempdir().unwrap();
    for (name, lines) in [("ref", &references), ("hyp", &hypotheses)] {
        let text: String =
            lines.iter().enumerate().map(|(n, line)| format!("{line}(s-{n:04})\n")).collect();
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let arguments = "sclite -r ref trn -h hyp trn -i rm -o pra stdout".split(' ');
    let output = Command::new("sctk").args(arguments).current_dir(&folder).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let theirs: Vec<&str> =
        report.lines().filter_map(|line| line.strip_prefix("Scores: (#C #S #D #I) ")).collect();
    assert_eq!(theirs.len(), references.len());
    for ((reference, hypothesis), theirs) in references.iter().zip(&hypotheses).zip(theirs) {
        let theirs: Vec<usize> =
            theirs.split_whitespace().skip(1).map(|count| count.parse().unwrap()).collect();
        assert_eq!(kinds(reference, hypothesis)[..], theirs, "{reference}/ {hypothesis}");
    }
}
