use tempfile::TempDir;

use super::*;
use crate::audio::write_wav;

fn create_files(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (path, text) in files {
        files::write_atomic_unsynced(directory.path().join(path), text).unwrap();
    }
    directory
}

/// Each utterance of the corpus `name` as `id|speaker|accent|text`, then each skipped recording.
fn list_corpus(files: &[(&str, &str)], name: &str) -> Result<Vec<String>, CorpusError> {
    let directory = create_files(files);
    let (corpus, skipped) =
        Corpus::open_with_skipped(&directory.path().join(name), Opening::default())?;
    let utterances = (corpus.utterances.into_iter())
        .map(|one| [one.id, one.speaker, one.accent.unwrap_or_default(), one.text].join("|"));
    let skipped = (skipped.iter())
        .map(|one| format!("{:?} {}", one.reason, one.path.file_name().unwrap().display()));
    Ok(utterances.chain(skipped).collect())
}

fn get_error(files: &[(&str, &str)], name: &str) -> String {
    list_corpus(files, name).unwrap_err().to_string()
}

/// A corpus of `segments` of two seconds of 1 kHz stereo, whose frame `n` is `[n, -n]`.
fn create_segmented_corpus(segments: &str) -> (TempDir, Corpus) {
    let directory = create_files(&[("wav.scp", "r r.wav"), ("segments", segments)]);
    let spec = hound::WavSpec {
        channels: 2,
        sample_rate: 1000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut writer = hound::WavWriter::create(directory.path().join("r.wav"), spec).unwrap();
    (0..2000i16).flat_map(|n| [n, -n]).for_each(|sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    let opening = Opening { needs_text: false, ..Opening::default() };
    let corpus = Corpus::open_as(directory.path(), opening).unwrap();
    (directory, corpus)
}

/// A directory for one word, with 1 kHz clips of these lengths. A length of 0 is a damaged clip.
fn create_word_corpus(sample_counts: &[usize]) -> (TempDir, Corpus) {
    let directory = create_files(&[]);
    for (index, &count) in sample_counts.iter().enumerate() {
        write_wav(directory.path().join(format!("go/{index:03}.wav")), &vec![1; count], 1000)
            .unwrap();
    }
    let corpus = Corpus::open(directory.path()).unwrap();
    (directory, corpus)
}

#[test]
fn librispeech_is_read_by_speaker() {
    let files = [
        ("dev/19/2/19-2.trans.txt", "19-2-0 A B\n19-2-1 C\n"),
        ("dev/19/2/19-2-0.flac", ""),
        ("dev/19/2/19-2-1.flac", ""),
        ("dev/19/2/19-2-2.flac", ""),
    ];
    let expected = ["19-2-0|19||A B", "19-2-1|19||C", "NoTranscript 19-2-2.flac"];
    assert_eq!(list_corpus(&files, "").unwrap(), expected);
    let error = get_error(&files[..2], "dev");
    assert!(error.ends_with("19-2.trans.txt:2: there is no audio file `19-2-1.flac`"), "{error}");
}

#[test]
fn common_voice_is_read_one_table_at_a_time() {
    let table = "client_id\tpath\tsentence\taccents\r\n\
                 zed\ta.mp3\t\"Hello,\" I replied.\tScottish English\r\nann\tb.mp3\tBye.\t\r\n";
    let files = [("train.tsv", table), ("test.tsv", ""), ("clips/a.mp3", ""), ("clips/b.mp3", "")];
    assert_eq!(
        list_corpus(&files, "train.tsv").unwrap(),
        ["b|ann||Bye.", "a|zed|Scottish English|\"Hello,\" I replied."]
    );
    assert!(get_error(&files, "").contains("name one of its tables"));
    let without_clips = create_files(&files[..1]);
    let corpus = Corpus::open_as(&without_clips.path().join("train.tsv"), Opening::TEXT_ONLY);
    assert_eq!(corpus.unwrap().utterances.len(), 2);
}

#[test]
fn word_directories_keep_or_report_every_recording() {
    let files = [
        "README.md",
        "loose.wav",
        "go/ann_0.wav",
        "go/ann_0.oga",
        "go/._ann_0.wav",
        "go/notes.txt",
        "go/blob",
        "go/phone/bob_0.m4a",
        "turn_on/ann_0.WAV",
        "_unknown_/ann_1.wav",
        "_silence_/room.wav",
        "_background_noise_/tap.wav",
    ];
    let expected = [
        "ann_0-go|ann||go",
        "ann_0-go-2|ann||go",
        "ann_0-turn_on|ann||turn on",
        "ann_1-_unknown_|ann||<unk>",
        "bob_0-go|bob||go",
        "room-_silence_|room||<sil>",
        "BackgroundNoise tap.wav",
        "NoTranscript loose.wav",
        "UnknownExtension blob",
    ];
    assert_eq!(list_corpus(&files.map(|path| (path, "")), "").unwrap(), expected);
}

#[test]
fn other_layouts_are_not_mistaken_for_words() {
    for path in ["wavs/LJ001-0001.wav", "part1/yes/a.wav", "a.wav"] {
        assert!(get_error(&[(path, "")], "").contains("no transcripts"), "{path}");
    }
    assert!(get_error(&[("ann/a.wav", ""), ("ann/a.TextGrid", "")], "").contains("TextGrid"));
}

#[test]
fn aishell_is_read_from_any_level() {
    let files = [
        ("a/transcript/aishell_transcript_v0.8.txt", "BAC1 打开  空调 \nBAC3 关灯\nBAC4 你好\n"),
        ("a/wav/train/S0002/BAC1.wav", ""),
        ("a/wav/train/S0002/BAC2.wav", ""),
        ("a/wav/test/S0764/BAC3.wav", ""),
    ];
    let (train, test) = ("BAC1|S0002||打开 空调", "BAC3|S0764||关灯");
    for name in ["", "a", "a/wav"] {
        assert_eq!(list_corpus(&files, name).unwrap(), [train, test, "NoTranscript BAC2.wav"]);
    }
    assert_eq!(list_corpus(&files, "a/wav/test").unwrap(), [test]);
    assert!(get_error(&[files[0], ("a/wav/S0002.tar.gz", "")], "a").contains("unpack them"));

    let files = [("train/content.txt", "B1.wav\t关 guan1 灯 deng1\n"), ("train/wav/B/B1.wav", "")];
    assert_eq!(list_corpus(&files, "train").unwrap(), ["B1|B||关灯"]);
}

#[test]
fn thchs_30_follows_its_links_and_counts_each_recording_once() {
    let files = [
        ("data/A2_0.wav", ""),
        ("data/A2_0.wav.trn", "打开 空调\nda3 kai1 kong1 tiao2\nd a3 k ai1 k ong1 t iao2\n"),
        ("data/D4_1.wav", ""),
        ("data/D4_1.wav.trn", "关灯\nguan1 deng1\ng uan1 d eng1\n"),
        ("train/A2_0.wav", ""),
        ("train/A2_0.wav.trn", "../data/A2_0.wav.trn\n"),
    ];
    assert_eq!(list_corpus(&files, "").unwrap(), ["A2_0|A2||打开 空调", "D4_1|D4||关灯"]);
    assert_eq!(list_corpus(&files, "train").unwrap(), ["A2_0|A2||打开 空调"]);
}

#[test]
fn a_transcript_beside_each_recording_is_read() {
    let files = [("ann/a.wav", ""), ("ann/a.lab", "call\nhome\n"), ("ann/b.wav", "")];
    assert_eq!(list_corpus(&files, "").unwrap(), ["a|ann||call home", "NoTranscript b.wav"]);
}

#[test]
fn segments_select_a_range_and_a_channel() {
    let (_directory, corpus) = create_segmented_corpus(
        "a r 0.5 0.503 0\nb r 0.5 0.503 B\nc r 1.998 -1 1\nd r 1.998 2.3 1",
    );
    let expected: [&[i16]; 4] =
        [&[500, 501, 502], &[-500, -501, -502], &[-1998, -1999], &[-1998, -1999]];
    assert_eq!(corpus.clips(1000).unwrap(), expected);
    assert_eq!(validate(&corpus).unwrap().shortened, ["d"]);
}

#[test]
fn segments_outside_their_recording_are_refused() {
    for (segment, expected) in [
        ("a r 1 2.6", "ends at 2.6 s, but its recording lasts only 2.00 s"),
        ("a r 1 900", "ends at 900 s, but its recording lasts only 2.00 s"),
        ("a r 2 -1", "starts at 2 s, but its recording lasts only 2.00 s"),
        ("a r 0 1 2", "no channel 2"),
    ] {
        let (_directory, corpus) = create_segmented_corpus(segment);
        for error in [corpus.clips(1000).unwrap_err(), validate(&corpus).unwrap_err()] {
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}

#[test]
fn training_leaves_out_a_few_damaged_clips() {
    let (directory, corpus) = create_word_corpus(&[100, 0, 100, 100, 100]);
    std::fs::write(directory.path().join("go/003.wav"), "<html>").unwrap();
    let mut corpora = [corpus];
    let damaged = screen_for_training(&mut corpora).unwrap();
    assert_eq!(damaged.iter().map(|clip| &clip.id).collect::<Vec<_>>(), ["001-go", "003-go"]);
    assert!(damaged[0].reason.ends_with("001.wav: the recording has no samples"));
    assert_eq!(corpora[0].clips(1000).unwrap().len(), 3);
}

#[test]
fn training_refuses_many_damaged_clips() {
    let (_directory, corpus) = create_word_corpus(&[[0; 6].as_slice(), &[100; 14]].concat());
    let error = screen_for_training(&mut [corpus]).unwrap_err().to_string();
    assert!(error.contains("6 of 20 utterances cannot be read"), "{error}");
}

#[test]
fn training_refuses_the_first_utterance_over_the_limit() {
    let (_directory, corpus) = create_word_corpus(&[300_000, 300_001, 400_000]);
    assert_eq!(validate(&corpus).unwrap().durations, [Some(300.0), Some(300.001), Some(400.0)]);
    let error = screen_for_training(&mut [corpus]).unwrap_err().to_string();
    assert!(error.starts_with("utterance `001-go` is longer than 300 s"), "{error}");
}

#[cfg(unix)]
#[test]
fn a_command_runs_only_when_allowed() {
    let directory = create_files(&[]);
    let wav = directory.path().join("a.wav");
    write_wav(&wav, &[1, 2, 3], 16_000).unwrap();
    let table = format!("a cat '{}' |\nb exit 3 |\n", wav.display());
    std::fs::write(directory.path().join("wav.scp"), table).unwrap();
    let open = |allow_commands| {
        let opening = Opening { allow_commands, needs_text: false, ..Opening::default() };
        Corpus::open_as(directory.path(), opening)
    };
    assert!(open(false).unwrap_err().to_string().contains("--allow-commands"));
    let utterances = open(true).unwrap().utterances;
    assert_eq!(utterances[0].samples(16_000).unwrap(), [1, 2, 3]);
    assert!(utterances[1].samples(16_000).unwrap_err().to_string().contains("`exit 3` failed"));
}
