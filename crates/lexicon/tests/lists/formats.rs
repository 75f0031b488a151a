//! File formats, headers and columns.

use lexicon::list::{ListError, ListFormat, MAX_ENTRY_LENGTH, WordList};

/// The entries as `label=pronunciation=pronunciation|label`, and the warnings.
fn read_with(
    bytes: impl AsRef<[u8]>,
    format: &ListFormat,
) -> Result<(String, Vec<String>), ListError> {
    let (list, warnings) = WordList::from_bytes("list", bytes.as_ref(), format)?;
    let entries = list
        .entries
        .into_iter()
        .map(|entry| [vec![entry.label], entry.pronunciations].concat().join("="));
    Ok((entries.collect::<Vec<_>>().join("|"), warnings))
}

#[track_caller]
fn assert_entries(expected: &str, texts: &[&str]) {
    let read = |text: &&str| {
        read_with(text, &ListFormat::default())
            .map_or_else(|error| error.to_string(), |read| read.0)
    };
    let mismatches: Vec<_> = texts
        .iter()
        .map(|text| (text, read(text)))
        .filter(|(_, actual)| actual != expected)
        .collect();
    assert!(mismatches.is_empty(), "expected {expected}: {mismatches:#?}");
}

#[test]
fn pinyin_follows_any_separator() {
    assert_entries(
        "张伟=zhang1 wei3|王芳",
        &[
            "张伟\tzhang1 wei3\n王芳",
            "张伟 zhang1 wei3\n王芳",
            "张伟\u{3000}zhang1 wei3\n王芳",
            "张伟，zhang1 wei3\n王芳",
            "张伟：zhang1 wei3\n王芳",
            "张伟（zhang1 wei3）\n王芳",
            "张伟zhang1 wei3\n王芳",
            "张伟, zhang1 wei3\n王芳,",
            "\"张伟\";\"zhang1 wei3\"\n王芳;",
            "\"张伟\"\t\"zhang1 wei3\"\n\"王芳\"\t",
            "\t张伟\t\tzhang1 wei3\n王芳",
            "# comment\n张伟|zhang1 wei3\n\n王芳",
            "sep=;\n张伟;zhang1 wei3\n王芳;",
            "姓名,拼音\n张伟,zhang1 wei3\n王芳,-",
            "姓名 拼音\n张伟 zhang1 wei3\n王芳",
            "Pinyin,Name,Phone\nzhang1 wei3,张伟,555-0100\n,王芳,555-0101",
            "张伟,销售部,zhang1 wei3\n王芳,财务部,",
            "zhang1 wei3,张伟\n,王芳",
        ],
    );
    assert_entries("张伟=Zhāng Wěi", &["张伟 Zhāng Wěi"]);
    assert_entries("张伟=zhangwei", &["张伟 zhangwei", "张伟,zhangwei"]);
    assert_entries(
        "乐乐=le4 le4=yue4 le4",
        &["乐乐 le4 le4/yue4 le4", "乐乐\tle4 le4\tyue4 le4", "乐乐,le4 le4,yue4 le4"],
    );
    assert_entries("Mike=mai4 ke4", &["Mike mai4 ke4", "Mike,mai4 ke4"]);
}

#[test]
fn titles_headers_and_other_columns_are_skipped() {
    assert_entries(
        "张伟|王芳",
        &[
            "通讯录\n\n序号,姓名,部门,电话\n1,张伟,销售部,555-0100\n2,王芳,财务部,555-0101",
            "2024年员工,,\n部门,姓名（必填）,备注\n销售部,张伟,\"line one\nline two\"\n,,\n财务部,王芳,\n合计,2,",
            "姓名\n张伟\n王芳",
            "通讯录\n\n张伟\n王芳",
            "姓,名\n张,伟\n王,芳",
            "First Name,Last Name\n伟,张\n芳,王",
            "张伟,销售部\n王芳,财务部",
            "张伟\t销售部\n王芳\t财务部",
            "张伟 销售部\n王芳 财务部",
            "张伟 138 0013 8000\n王芳 13800138001",
            "张伟，13800138000\n王芳，13800138001",
            "1\t张伟\n2\t王芳",
            "1. 张伟\n2. 王芳",
            "1、张伟\n2、王芳",
            "张伟\u{200b}\n\u{202a}王芳\u{202c}",
        ],
    );
    assert_entries(
        "Ann Smith|Bob Jones",
        &[
            "Name,Phone\nAnn Smith,555-0100\nBob Jones,555-0101",
            "Name Phone\nAnn Smith 555-0100\nBob Jones +1 (202) 555-0101",
            "Ann Smith, ann@example.com\nBob Jones, bob@example.com",
            "Ann Smith\tSales\nBob Jones\tFinance",
            "Kontakt;Nummer\nAnn Smith;555-0100\nBob Jones;555-0101",
            "Name,Surname\nAnn,Smith\nBob,Jones",
            "First Name,Middle Name,Last Name,Phonetic First Name,Organization Name,Phone 1 - Value\nAnn,,Smith,,Acme,555-0100\n,,,,Bob Jones,555-0101\n,,,,,555-0102",
            "| Name | Phone |\n|---|---|\n| Ann Smith | 555-0100 |\n| Bob Jones | 555-0101 |",
        ],
    );
}

#[test]
fn punctuation_and_header_words_stay_in_names() {
    for text in [
        "Smith, Ann\nJones, Bob",
        "Acme Tools, Inc.\nSend 1,000 yen",
        "你好，小度\n打开空调",
        "打开 空调\n关闭 电视",
        "张 伟\n王 芳",
        "张伟 Mike\n会议室 A1\n张伟2\n李Li",
        "Contacts\nMessages\nName\nPhone",
        "Call 555-0100\nCall 555-0101",
        "110\n119",
        "zhang1 wei3\nni hao3",
        "Plan B\nJohn F K",
    ] {
        assert_entries(&text.replace('\n', "|"), &[text]);
    }
    assert_entries("名字=ming2 zi5|电话=dian4 hua4", &["名字\tming2 zi5\n电话\tdian4 hua4"]);
}

#[test]
fn tab_separated_words_and_phones_are_pronunciations() {
    assert_entries(
        "Kevin=K EH V IH N|Smith, Ann",
        &[
            "Kevin\tK EH V IH N\nSmith, Ann",
            "Kevin K EH V IH N\nSmith, Ann",
            "Kevin, K EH V IH N\nSmith, Ann",
        ],
    );
    for text in [
        "Dr. Smith\tdoctor smith\nHome\tmy house",
        "911\tnine one one\n411\tfour one one",
        "1\tone\n2\ttwo",
        "妈妈\t老妈\n爸爸\t老爸",
    ] {
        assert_entries(&text.replace('\t', "=").replace('\n', "|"), &[text]);
    }
}

#[test]
fn ambiguous_columns_are_rejected_until_an_option_selects_them() {
    for text in [
        "张伟,北京\n王芳,上海",
        "张伟\t北京\n王芳\t上海",
        "张伟，北京\n王芳，上海",
        "Ann,Smith\nBob,Jones",
        "Ann\tSmith\nBob\tJones",
        "8001\tAnn\n8417\tBob",
        "Name,Command\nlights,lights on",
    ] {
        let result = read_with(text, &ListFormat::default());
        assert!(matches!(result, Err(ListError::AmbiguousColumns { .. })), "{text}: {result:?}");
    }
    let to_strings = |columns: &[&str]| columns.iter().map(ToString::to_string).collect();
    let names = |columns| ListFormat { name_columns: to_strings(columns), ..ListFormat::default() };
    let text = "Ann,Smith\nBob,Jones";
    for (format, expected) in [
        (names(&["2"]), "Smith|Jones"),
        (names(&["1", "2"]), "Ann Smith|Bob Jones"),
        (names(&["Smith"]), "Jones"),
        (ListFormat { header_row: Some(1), ..names(&["1"]) }, "Bob"),
        (
            ListFormat { pronunciation_columns: to_strings(&["2"]), ..ListFormat::default() },
            "Ann=Smith|Bob=Jones",
        ),
        (ListFormat { delimiter: Some('\n'), ..ListFormat::default() }, "Ann,Smith|Bob,Jones"),
    ] {
        assert_eq!(read_with(text, &format).unwrap().0, expected, "{format:?}");
    }
    assert!(matches!(read_with(text, &names(&["3"])), Err(ListError::UnknownColumn { .. })));
    let headerless = ListFormat { header_row: Some(0), ..ListFormat::default() };
    assert_eq!(read_with("name\nphone", &headerless).unwrap().0, "name|phone");
}

#[test]
fn inferred_omissions_are_reported_with_their_lines() {
    for (text, expected) in [
        ("name\nphone", "list:1: skipped `name` as a header"),
        ("\n\nAnn,555-0100", "list:3: names are read from column 1, and column 2 is ignored"),
        ("Name,Phone\nAnn,555-0100\n\n,555-0101", "list:4: skipped a row with no name"),
        ("北京\n上海\n张伟,北京", "list:3: `,` is read as part of the name"),
    ] {
        let (_, warnings) = read_with(text, &ListFormat::default()).unwrap();
        assert!(
            matches!(&warnings[..], [warning] if warning.starts_with(expected)),
            "{warnings:?}"
        );
    }
}

#[test]
fn malformed_lists_are_rejected() {
    let read = |bytes: &[u8]| read_with(bytes, &ListFormat::default()).unwrap_err();
    assert!(matches!(read(b"Ann\n\"Bob\nCy"), ListError::UnclosedQuote { line: 2, .. }));
    assert!(matches!(
        read(b"Name,Notes\nAnn,\"hi\nBob,x"),
        ListError::UnclosedQuote { line: 2, .. }
    ));
    assert!(matches!(read(&[b'a'; MAX_ENTRY_LENGTH + 1]), ListError::EntryTooLong { line: 1, .. }));
    assert!(matches!(read(b"Name,Phone\n"), ListError::Empty { .. }));
    assert!(matches!(read(b"PK\x03\x04truncated"), ListError::Spreadsheet { .. }));
}

#[test]
fn utf16_and_workbooks_are_read() {
    let utf16: Vec<u8> =
        "\u{feff}张伟\r\n王芳\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_with(utf16, &ListFormat::default()).unwrap().0, "张伟|王芳");
    let workbook = include_bytes!("contacts.xlsx");
    let (entries, warnings) = read_with(workbook, &ListFormat::default()).unwrap();
    assert_eq!(entries, "张伟=zhang1 wei3|王芳");
    assert!(warnings[0].contains("sheet `Emergency` is not read"), "{warnings:?}");
    let format = ListFormat { sheet: Some("Emergency".into()), ..ListFormat::default() };
    assert_eq!(read_with(workbook, &format).unwrap().0, "110|119");
}

#[test]
fn vcards_of_each_version_are_read() {
    assert_entries(
        "张伟|Smith, Ann|Acme|Bob Jones",
        &["\
        BEGIN:VCARD\r\nVERSION:2.1\r\nFN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=E5=BC=A0=E4=\r\n=BC=9F\r\nEND:VCARD\r\n\
        BEGIN:VCARD\r\nVERSION:3.0\r\nPHOTO;ENCODING=b:AAA=\r\nFN:Smith\\, A\r\n nn\r\nEND:VCARD\r\n\
        begin:vcard\r\nfn:\r\nitem1.org:Acme;Sales\r\nend:vcard\r\n\
        BEGIN:VCARD\r\nTEL:555-0100\r\nEND:VCARD\r\n\
        BEGIN:VCARD\r\nVERSION:4.0\r\nN:Jones;Bob;;;\r\nEND:VCARD\r\n\
        BEGIN:VCARD\r\nFN:伟 张\r\nN:张;伟;;;\r\nEND:VCARD\r\n"],
    );
}

#[test]
fn transcripts_find_their_entries_in_any_spelling() {
    let list = WordList::parse("list", "中国\nCall Zoë\n长城\n長城\nChannel 5\n拨打110").unwrap();
    let index = list.index();
    for (transcript, expected) in [
        ("中國。", Some(0)),
        ("zhong1 guo2", Some(0)),
        ("ＣＡＬＬ　zoe\u{308}!", Some(1)),
        ("[noise] call zoe", Some(1)),
        ("长 城", Some(2)),
        ("長城", Some(3)),
        ("CHANNEL FIVE", Some(4)),
        ("bo1 da3 yao1 yao1 ling2", Some(5)),
        ("拨打幺幺零", Some(5)),
        ("上海", None),
        ("[noise]", None),
    ] {
        assert_eq!(index.find(transcript), expected, "{transcript}");
    }
}

#[test]
fn an_empty_name_column_is_not_replaced_by_another() {
    let error = read_with("Name,Phone\n,555-0100\n,555-0101", &ListFormat::default()).unwrap_err();
    assert!(error.to_string().contains("no entries"), "{error}");
    assert_entries("Acme|Initech", &["Name,Company,Phone\n,Acme,555-0100\n,Initech,555-0101"]);
}
