//! Transcripts, lexicons and language models as users write them.

use corpus::synth::{self, Crowd};

use crate::bench::Bench;

fn read_file(bench: &Bench, name: &str) -> String {
    std::fs::read_to_string(bench.0.path().join(name)).unwrap()
}

#[test]
fn score_normalizes_both_sides() {
    let bench = Bench::empty();
    for (reference, hypothesis, expected) in [
        ("[laugh]你好世界[noise]", "你好世界", (4, 0)),
        ("go [noise], home [door slam] now [laughter].", "go home now", (3, 0)),
        ("he said, ‘wait—come back’", "he said wait come back", (5, 0)),
        ("<s>call ann</s>", "call ann", (2, 0)),
        ("ไม่ தமிழ்", "ไม้ தமிழ", (2, 2)),
    ] {
        bench.write("reference", format!("u0 {reference}\n"));
        bench.write("hypothesis", format!("{hypothesis} (u0)\n"));
        let overall = &bench.json("score reference hypothesis")["overall"];
        let get_count = |name: &str| overall[name].as_u64().unwrap();
        let error_count: u64 =
            ["substitutions", "deletions", "insertions"].map(get_count).iter().sum();
        assert_eq!((get_count("tokens"), error_count), expected, "{reference}");
    }
}

#[test]
fn lm_estimate_gives_one_model_from_every_layout() {
    let bench = Bench::empty();
    let estimate = |name: &str, text: &str| {
        bench.write(name, text);
        bench.json(&format!("lm estimate {name} --order 2 --out model.arpa"));
        read_file(&bench, "model.arpa")
    };
    let expected = estimate("plain.txt", "CALL ANN\nCALL BOB\n");
    assert_eq!(estimate("text", "u1 <s>Call… Ann</s>\nu2 call [door slam] ‘Bob’\n"), expected);
    let table = "client_id\tpath\tsentence\nc0\ta.mp3\t\"Call Ann.\nc1\tb.mp3\tCall—Bob!\n";
    assert_eq!(estimate("train.tsv", table), expected);
    assert_eq!(estimate("a.csv", "Prompts\n\nid,text\n1,\"Call, Ann\"\n2,Call Bob\n"), expected);
    bench.write("a.csv", "u1,Call Ann\nu2,Call Bob\n");
    assert!(bench.refusal("lm estimate a.csv --out model.arpa").contains("header row"));
}

#[test]
fn a_vocabulary_of_chinese_words_segments_the_text() {
    let bench = Bench::empty();
    bench.write("words.txt", "<eps> 0\n打开 1\n空调 2\n#0 3\n");
    bench.write("a.txt", "打开空调。\n");
    bench.json("lm estimate a.txt --vocabulary words.txt --order 1 --out model.arpa");
    let result = bench.json("lm perplexity model.arpa a.txt");
    assert_eq!([&result["words"], &result["unknown"], &result["ngrams"][0]], [2, 0, 5]);
}

#[test]
fn annotated_transcripts_give_the_same_model_and_alignment() {
    let bench = Bench::empty();
    let takes = Crowd { speakers: 4, utterances_each: 10, ..Crowd::default() }.sentences();
    synth::write_corpus(bench.0.path().join("data"), &takes).unwrap();
    bench.write("recipe.ron", "(units: Monophone, mixtures: 1)");
    let train_and_align = || {
        bench.json("train recipe.ron data --out a.model");
        bench.json("align a.model data --out times");
        let model = std::fs::read(bench.0.path().join("a.model")).unwrap();
        (model, read_file(&bench, "times/words.ctm"), read_file(&bench, "times/phones.ctm"))
    };
    let (clean, text) = (train_and_align(), read_file(&bench, "data/text"));
    let annotate =
        |line: &str| format!("{}”[door slam]</s>\n", line.replacen(' ', " <s>[man]“", 1));
    bench.write("data/text", text.lines().map(annotate).collect::<String>());
    assert!(train_and_align() == clean);

    let (_, words, phones) = clean;
    let aligned_words = words.lines().filter_map(|line| line.split(' ').nth(4));
    assert!(aligned_words.eq(text.lines().flat_map(|line| line.split(' ').skip(1))));
    assert_eq!(phones.lines().count(), 2 * words.lines().count());
}
