use std::process::Command;

use corpus::dataset::Utterance;
use tempfile::TempDir;

use super::*;
use crate::scoring::Breakdown;
use crate::speech::Word;
use crate::tokens::Token;

fn write_files(contents: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, text) in contents {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    directory
}

#[test]
fn sentences_are_read_without_ids_or_other_columns() {
    for (name, text, expected) in [
        ("a.txt", "call ann\ncall bob", Layout::Plain),
        ("text", "u1 call ann\nu2\tcall bob", Layout::Kaldi),
        ("19-2.trans.txt", "19-2-0 call ann\n\n19-2-1 call bob", Layout::Kaldi),
        ("a.transcription", "call ann(a1)\ncall bob(a2 -1234)", Layout::Trn),
        ("a.tsv", "path\tsentence\tage\na.mp3\tcall ann\t\nb.mp3\tcall bob\t9", Layout::Table),
        ("a.csv", "\"id\",\"Text\"\n1,\"call ann\"\n2,call bob", Layout::Table),
    ] {
        let directory = write_files(&[(name, text)]);
        let (sentences, layout) = read_sentences(&directory.path().join(name), None).unwrap();
        assert_eq!((sentences.join("|").as_str(), layout), ("call ann|call bob", expected));
    }
    for text in ["ni3 hao3\nzai4 jian4", "2020年 好\n5个 人", "911 is busy", "Call, text, write"]
    {
        let directory = write_files(&[("a.txt", text)]);
        assert_eq!(read_sentences(&directory.path().join("a.txt"), None).unwrap().1, Layout::Plain);
    }
}

/// Three segments of two recordings, with speakers that their ids do not name, and hypotheses.
fn build_segmented_corpus() -> (TempDir, Vec<Utterance>, [&'static str; 3]) {
    let directory = write_files(&[
        ("wav.scp", "r1 a.wav\nr2 b.wav"),
        ("segments", "u1 r2 0 5\nu2 r1 10 15\nu3 r1 2 7"),
        ("utt2spk", "u1 ann-b\nu2 ann-b\nu3 bob"),
        ("text", "u1 [laugh]中國，你好\nu2 a well-known Éclair\nu3 go home"),
    ]);
    let utterances = read_references(directory.path()).unwrap();
    (directory, utterances, ["中国 你 们 好", "well known éclair", "go hum"])
}

#[test]
fn trn_files_read_back_against_the_corpus_or_each_other() {
    let (directory, utterances, texts) = build_segmented_corpus();
    let path = |name: &str| directory.path().join(name);
    let references = utterances.iter().map(|one| (one, one.text.as_str()));
    std::fs::write(path("ref.trn"), format_trn(Token::Word, references)).unwrap();
    std::fs::write(path("hyp"), format_trn(Token::Word, utterances.iter().zip(texts))).unwrap();
    let pairs: Vec<_> = utterances.iter().zip(texts.map(String::from)).collect();
    std::fs::write(path("hyp.txt"), format_kaldi_text(&pairs)).unwrap();
    for reference in ["", "text", "ref.trn"] {
        let references = read_references(&path(reference)).unwrap();
        for hypothesis in ["hyp", "hyp.txt"] {
            let pairs = read_hypotheses(&path(hypothesis), &references).unwrap();
            let errors = Breakdown::new(Token::Word, &pairs).unwrap();
            let edits = errors.overall.edits;
            assert_eq!((edits.tokens, edits.errors(), errors.speakers.len()), (10, 3, 2));
        }
    }
}

#[test]
#[ignore = "needs sctk"]
fn sclite_gives_the_same_counts_from_trn_and_ctm() {
    let (directory, utterances, texts) = build_segmented_corpus();
    let time_words = |text: &str| {
        let time_word = |(word, start): (&str, u8)| Word {
            word: word.into(),
            start: start.into(),
            duration: 1.0,
        };
        let words: Vec<Word> = text.split(' ').zip(0..).map(time_word).collect();
        split_words_for_scoring(Token::Word, &words)
    };
    let references = utterances.iter().map(|one| (one, one.text.as_str()));
    for (name, text) in [
        ("ref.trn", format_trn(Token::Word, references)),
        ("hyp.trn", format_trn(Token::Word, utterances.iter().zip(texts))),
        ("ref.stm", format_stm(Token::Word, utterances.iter().zip([5.0; 3]))),
        ("hyp.ctm", format_ctm(utterances.iter().zip(texts.map(time_words)))),
    ] {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    for inputs in ["-r ref.trn trn -h hyp.trn trn -i rm", "-r ref.stm stm -h hyp.ctm ctm"] {
        let mut command = Command::new("sctk");
        command.arg("sclite").args(inputs.split(' ')).args(["-o", "rsum", "stdout"]);
        let output = command.current_dir(&directory).output().unwrap();
        let report = String::from_utf8(output.stdout).unwrap().replace('|', " ");
        let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
        // Sentences, words, correct words, substitutions, deletions and insertions.
        for expected in ["bob 1 2 1 1 0 0", "Sum 3 10 8 1 1 1"] {
            assert!(report.contains(expected), "{report}");
        }
    }
}
