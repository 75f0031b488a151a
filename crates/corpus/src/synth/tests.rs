use super::sounds::Spoken;
use super::*;

/// The pitch of 40 ms of speech, by autocorrelation.
fn pitch(samples: &[i16]) -> f32 {
    let likeness = |lag: usize| -> i64 {
        samples[..640].iter().zip(&samples[lag..]).map(|(&a, &b)| i64::from(a) * i64::from(b)).sum()
    };
    RATE as f32 / (70..240).max_by_key(|&lag| likeness(lag)).unwrap() as f32
}

#[test]
fn the_second_tone_rises_and_the_fourth_falls() {
    let glide = |pinyin| {
        let samples = Voice::new(0, Accent::Standard, 60.0).say(pinyin, 0);
        let loud = |sample: &i16| sample.abs() > 1500;
        let (start, end) =
            (samples.iter().position(loud).unwrap(), samples.iter().rposition(loud).unwrap());
        pitch(&samples[end - 1000..]) / pitch(&samples[start + 300..])
    };
    assert!((0.95..1.05).contains(&glide("ba1")));
    assert!(glide("ba2") > 1.15);
    assert!(glide("ba4") < 0.8);
}

#[test]
fn spelling_is_undone() {
    let said = |pinyin| {
        let Spoken { onset, rime, tone } = Spoken::parse(pinyin);
        format!("{onset}-{rime}-{tone}")
    };
    assert_eq!(
        ["jun1", "you3", "yuan2", "zhu4", "wu", "lv4"].map(said),
        ["j-vn-1", "-iou-3", "-van-2", "zh-u-4", "-u-5", "l-v-4"]
    );
}

#[test]
fn a_longer_list_begins_with_the_shorter_one() {
    assert_eq!(names(2000, 1)[..200], names(200, 1));
    assert_eq!(names(usize::MAX, 1).len(), 20_000);
}

#[test]
fn speech_is_loud_but_never_clips() {
    for take in (Crowd { utterances_each: 2, ..Crowd::default() }).sentences() {
        let peak = take.samples().iter().map(|sample| sample.unsigned_abs()).max().unwrap();
        assert!((2_000..32_767).contains(&peak), "{}: {peak}", take.id);
    }
}

#[test]
fn a_corpus_is_the_same_bytes_everywhere() {
    let folder = tempfile::tempdir().unwrap();
    let takes = Crowd { speakers: 4, utterances_each: 2, ..Crowd::default() }.words(&names(8, 0));
    write_corpus(&folder, &takes).unwrap();
    let mut hash = blake3::Hasher::new();
    for file in ["text", "wav.scp", "spk2accent", "wav/synth0-003-0001.wav"] {
        hash.update(&std::fs::read(folder.path().join(file)).unwrap());
    }
    assert_eq!(&hash.finalize().to_hex()[..16], "b22852ce4efc9cee");
}
