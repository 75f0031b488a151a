//! Word lists and their pronunciations.

use serde_json::json;

use crate::bench::Bench;

#[test]
fn pronounce_shows_each_entry_and_marks_guesses() {
    let bench = Bench::empty();
    bench.write("english.csv", "Name,Phone\nKevin,555-0100\nunmute,\n");
    let expected = json!([
        {"label": "Kevin", "line": 2, "guessed": false, "guessed_words": [], "pronunciations": ["K EH V IH N"]},
        {"label": "unmute", "line": 3, "guessed": true, "guessed_words": ["unmute"], "pronunciations": ["AH N M Y UW T"]},
    ]);
    assert_eq!(bench.json("pronounce english --list english.csv")["entries"], expected);
    let guessed = bench.json("pronounce english --list english.csv --guessed");
    assert_eq!(guessed["entries"], json!([expected[1]]));
    bench.write("mandarin.txt", "老单\n");
    let report = bench.json("pronounce mandarin --list mandarin.txt");
    assert_eq!(report["entries"][0]["pronunciations"][0], "lao3 shan4");
}

#[test]
fn export_reports_guesses_and_succeeds() {
    let bench = Bench::empty();
    for (model, list, guessed) in [
        ("english", "Mom\nOK\nTV on\nJennifer's office\nunmute\n", json!(["unmute"])),
        (
            "mandarin",
            "B超室\n张伟2\nTony老师\n打开WiFi\n拨打110\n",
            json!(["Tony老师", "打开WiFi"]),
        ),
    ] {
        bench.write("list.txt", list);
        let arguments = format!("export {model} --list list.txt --out list.img");
        let summary = bench.json(&arguments);
        assert_eq!((&summary["entries"], &summary["guessed"]), (&json!(5), &guessed));
        let stderr = String::from_utf8(bench.command(&arguments).output().unwrap().stderr).unwrap();
        assert!(stderr.contains("guessed the pronunciation of"), "{stderr}");
    }
}

#[test]
fn a_table_exports_the_same_image_as_the_plain_list() {
    let bench = Bench::empty();
    let export = |list: &str, options: &str| {
        bench.write("list.csv", list);
        bench.json(&format!("export mandarin --list list.csv --out list.img {options}"));
        std::fs::read(bench.0.path().join("list.img")).unwrap()
    };
    let expected = export("张伟\n王芳\n", "");
    assert!(export("张伟 zhang1 wei3\n王芳 wang2 fang1\n", "") == expected);
    assert!(export("通讯录\n\n序号,姓名,部门\n1,张伟,销售部\n2,王芳,财务部\n", "") == expected);
    assert!(export("北京,张伟\n上海,王芳\n", "--name-column 2") == expected);
    let message = bench.refusal("export mandarin --list list.csv --out list.img");
    assert!(message.contains("list.csv:1: ambiguous columns"), "{message}");
    assert!(message.contains("--name-column"), "{message}");
}
