//! Written text to spoken forms.

use std::sync::LazyLock;

use lexicon::dictionary::Lexicon;
use lexicon::english::cmudict::PHONES;
use lexicon::language::Language;
use lexicon::list::{ListError, ListFormat, WordList};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// All of ARPAbet, and one word that CMUdict lacks.
static ENGLISH: LazyLock<Language> = LazyLock::new(|| {
    create_language(&format!("ALLPHONES {}\nZORBLAT Z AO R B L AE T", PHONES.join(" ")))
});

fn create_language(lexicon: &str) -> Language {
    Language::Lexicon(Lexicon::parse("lexicon", lexicon).unwrap())
}

/// The pronunciations of the first entry of `text`, and whether they are guessed.
fn pronounce(language: &Language, text: &str) -> Result<(Vec<String>, bool), ListError> {
    let entry = &language.list_readings(&WordList::parse("list", text)?)?[0];
    Ok((language.format_pronunciations(entry), !entry.guessed_words.is_empty()))
}

/// Each row is `written=spoken=spoken`. Every spoken form must share a pronunciation with the
/// written one, which must not be a guess.
#[track_caller]
fn assert_spoken_forms(language: &Language, rows: &[&str]) {
    let mut mismatches = Vec::new();
    for row in rows {
        let (written, spoken_forms) = row.split_once('=').unwrap();
        let (actual, is_guessed) = pronounce(language, written).unwrap();
        for spoken in spoken_forms.split('=') {
            let (expected, _) = pronounce(language, &format!("label\t{spoken}")).unwrap();
            if is_guessed || !expected.iter().any(|pronunciation| actual.contains(pronunciation)) {
                mismatches.push(format!(
                    "{written}: expected {expected:?}, got {actual:?}, guessed: {is_guessed}"
                ));
            }
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn english_words_are_found_in_any_written_form() {
    assert_spoken_forms(
        &ENGLISH,
        &[
            "Kevin=K EH V IH N",
            "Mom=M AA M",
            "OK=OW K EY",
            "José García=jose garcia",
            "Bjørn=bjorn",
            "Strauß=strauss",
            "Sean OʼBrien=sean o'brien",
            "O´Neil=o'neil",
            "Mary–Jane=mary jane",
            "Dad(work)=dad work",
            "Dad [work]=dad work",
            "Mom ❤️=mom",
            "Ｍｏｍ™=mom",
            "Zorblat’s=Z AO R B L AE T S",
            "Nguyen's=N UW Y EH N Z",
            "James' car=james car",
            "Wi-Fi=W AY F AY",
            "myTV=my tv",
            "J.R. Smith=jay are smith",
            "A. Smith=EY S M IH TH",
            "KTLX=kay tee el ex",
            "Call IT=call eye tee=call it",
            "Dr. Smith=doctor smith",
            "Elm St=elm street",
            "Prof Lee=professor lee",
            "Henry VIII=henry the eighth",
        ],
    );
}

#[test]
fn english_numbers_and_symbols_have_each_spoken_form() {
    assert_spoken_forms(
        &ENGLISH,
        &[
            "Channel 5=channel five",
            "Tom & Jerry=tom and jerry",
            "21st floor=twenty first floor",
            "Room 101=room one oh one=room one hundred one=room one hundred and one=room one zero one",
            "1984=nineteen eighty four",
            "007=oh oh seven=zero zero seven",
            "1,200=one thousand two hundred=twelve hundred",
            "555-0100=five five five oh one oh oh",
            "98.5=ninety eight point five",
            "7:30=seven thirty",
            "7:00=seven o'clock=seven",
            "50%=fifty percent",
            "$5=five dollars",
            "-5°C=minus five degrees=minus five degrees celsius",
            "#1=number one",
            "80s=eighties",
            "1½=one one half",
            "MP3=em pee three",
            "amazon.com=amazon dot com",
            "5 min=five minutes",
            "1️⃣=one",
        ],
    );
}

#[test]
fn unknown_english_words_are_guessed_and_reported() {
    for (word, expected) in [
        ("unmute", "AH N M Y UW T"),
        ("Blorkington", "B L AO R K IH NG T AH N"),
        ("Иван", "AY V AH N"),
    ] {
        let (pronunciations, is_guessed) = pronounce(&ENGLISH, word).unwrap();
        assert!(
            is_guessed && pronunciations.iter().any(|actual| actual == expected),
            "{pronunciations:?}"
        );
    }
    let list = WordList::parse("list", "Mom\nunmute").unwrap();
    let expected = "list:2: guessed the pronunciation of `unmute`: AH N M Y UW T";
    assert_eq!(ENGLISH.describe_guesses(&list).unwrap(), [expected]);
}

#[test]
fn commands_that_differ_in_a_final_symbol_share_no_pronunciation() {
    for (language, first, second) in [
        (&*ENGLISH, "Volume +", "Volume -"),
        (&*ENGLISH, "Press #", "Press *"),
        (&Language::Mandarin, "音量+", "音量-"),
    ] {
        let [first, second] = [first, second].map(|text| pronounce(language, text).unwrap().0);
        assert!(first.iter().all(|pronunciation| !second.contains(pronunciation)), "{first:?}");
    }
}

#[test]
fn uppercase_command_lists_are_not_spelled_out() {
    assert_eq!(pronounce(&ENGLISH, "GO\nUP").unwrap().0, ["G OW"]);
    assert_eq!(pronounce(&ENGLISH, "Max").unwrap().0, ["M AE K S"]);
}

#[test]
fn other_languages_get_no_english_pronunciations() {
    let french = create_language("l' l\nécole e k ɔ l\n2 d ø");
    assert_eq!(pronounce(&french, "L’école (2)").unwrap().0, ["l e k ɔ l d ø"]);
    assert!(
        pronounce(&french, "école 3")
            .unwrap_err()
            .to_string()
            .contains("`3` is not in the lexicon")
    );
    assert!(pronounce(&french, "Kevin").is_err());
    let other = create_language("น้ำ n a m\n打开 d a k\n空调 k o t");
    assert_eq!(pronounce(&other, "น้ำ").unwrap().0, ["n a m"]);
    assert_eq!(pronounce(&other, "打开空调").unwrap().0, ["d a k k o t"]);
}

#[test]
fn invalid_entries_are_rejected_with_the_cause() {
    for (language, text, expected) in [
        (&*ENGLISH, "Kevin\tK EH V XX N", "the model has no phone `XX`"),
        (&*ENGLISH, "张伟\n王芳", "use a Mandarin model"),
        (&create_language("GO G OW"), "Kevin", "the model has no phone `K`"),
        (&Language::Mandarin, "张伟\tzhagn1 wei3", "`zhagn1` is neither pinyin"),
        (&Language::Mandarin, "北京\n☀️", "list:2: cannot pronounce"),
    ] {
        let message = pronounce(language, text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn mandarin_numbers_symbols_and_letters_have_each_spoken_form() {
    assert_spoken_forms(
        &Language::Mandarin,
        &[
            "调到26度=tiao2 dao4 er4 shi2 liu4 du4",
            "拨打110=拨打幺幺零=拨打一一零=拨打一百一十",
            "拨打一一零=拨打幺幺零",
            "2点=两点=二点",
            "200元=两百元=二百元",
            "第2首=第二首",
            "音量50%=音量百分之五十",
            "26.5℃=二十六点五度",
            "7:30=七点半=七点三十分",
            "138-0013-8000=幺三八零零幺三八零零零",
            "张伟2=张伟二",
            "张伟②=张伟二",
            "１０号=十号",
            "B超室=bi4 chao1 shi4",
            "A4纸=ei1 si4 zhi3",
            "KTV=kei4 ti4 wei1",
            "小林☀️=xiao3 lin2",
            "\u{2f29}林=xiao3 lin2",
            "\u{2ee9}河=黄河",
            "葛\u{e0100}明=ge3 ming2",
            "佐々木=佐佐木",
            "Zhang Wei=zhang wei",
            "Xi'an=xi an",
            "lu:4 se4=lv4 se4",
            "Chóngqìng=chong2 qing4",
            "beijing=bei jing",
        ],
    );
}

#[test]
fn every_letter_has_a_name_in_both_languages() {
    for letter in 'A'..='Z' {
        for language in [&ENGLISH, &Language::Mandarin] {
            assert!(!pronounce(language, &letter.to_string()).unwrap().1, "{letter}");
        }
    }
}

#[test]
fn surname_readings_come_first_where_a_surname_is_probable() {
    for (text, expected) in [
        ("老单", "lao3 shan4"),
        ("打给仇明", "da3 gei3 qiu2 ming2"),
        ("葛明远", "ge3 ming2 yuan3"),
        ("贠明远", "yun4 ming2 yuan3"),
        ("曾经理", "zeng1 jing1 li3"),
        ("销售部单经理", "xiao1 shou4 bu4 shan4 jing1 li3"),
        ("呼叫尉迟恭", "hu1 jiao4 yu4 chi2 gong1"),
        ("小区", "xiao3 qu1"),
        ("菜单", "cai4 dan1"),
        ("3单元", "san1 dan1 yuan2"),
        ("重庆", "chong2 qing4"),
        ("长按", "chang2 an4"),
    ] {
        assert_eq!(pronounce(&Language::Mandarin, text).unwrap().0[0], expected);
    }
    assert_spoken_forms(
        &Language::Mandarin,
        &[
            "张靓=zhang1 liang4",
            "快递小解=kuai4 di4 xiao3 xie4",
            "销售部查明=xiao1 shou4 bu4 zha1 ming2",
        ],
    );
}

#[test]
fn english_words_in_mandarin_are_approximated_and_reported() {
    for (text, expected) in
        [("Mike", "mai ke5"), ("Tony老师", "tou ni lao3 shi1"), ("打开WiFi", "da3 kai1 wai fei")]
    {
        let (pronunciations, is_guessed) = pronounce(&Language::Mandarin, text).unwrap();
        assert_eq!((&pronunciations[0][..], is_guessed), (expected, true));
        assert!(!pronunciations.contains(&"mi ke".into()));
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() })]

    #[test]
    fn any_list_is_rejected_or_has_phones_for_every_entry(
        text in "([a-zA-Z]{1,4}|[0-9]{1,5}|[ -/:;|\t\n]|[单张一，’é\u{301}°½々]|name|'s|\\PC){1,12}"
    ) {
        let Ok((list, _)) = WordList::from_bytes("list", text.as_bytes(), &ListFormat::default()) else { return Ok(()) };
        prop_assert_eq!(list.index().find(&list.entries[0].label), Some(0));
        for language in [&ENGLISH, &Language::Mandarin] {
            for entry in language.list_readings(&list).unwrap_or_default() {
                prop_assert!(!entry.readings.is_empty());
                for segment in entry.readings.iter().flatten() {
                    prop_assert!(!segment.is_empty() && segment.iter().all(|phones| !phones.is_empty()));
                }
            }
        }
    }
}
