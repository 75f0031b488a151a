//! Settings in RON. An optional field takes a bare value, with no `Some(…)` around it.

use std::path::Path;

use ron::extensions::Extensions;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{FileError, read_text, retype};

/// Each name in another case costs one more parse.
const MOST_RETYPINGS: usize = 500;

fn options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

/// Reads a RON file.
pub fn read_ron<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T, FileError> {
    parse_ron(&path, &read_text(&path)?)
}

/// Parses RON text, which errors call `name`. Names may be in any case, and punctuation full-width.
pub fn parse_ron<T: DeserializeOwned>(name: impl AsRef<Path>, text: &str) -> Result<T, FileError> {
    let (mut parsed, mut text) = (options().from_str(text), text.to_owned());
    for _ in 0..MOST_RETYPINGS {
        let Err(error) = &parsed else { break };
        let plain = Some(retype::in_ascii(&text)).filter(|plain| *plain != text);
        let Some(retyped) = plain.or_else(|| retype::recased(&text, error)) else { break };
        (parsed, text) = (options().from_str(&retyped), retyped);
    }
    parsed.map_err(|error| FileError::at(name, error.span.end.line, explain(&error.code)))
}

/// [`parse_ron`] for a format with a `version` field. A file from a later release is refused as
/// that, and not for the fields that this one does not know.
pub fn parse_versioned_ron<T: DeserializeOwned>(
    name: impl AsRef<Path>,
    text: &str,
    newest: u32,
) -> Result<T, FileError> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    match parse_ron(&name, text) {
        Ok(Versioned { version }) if !(1..=newest).contains(&version) => {
            let problem =
                format!("its version is {version}, and this release reads up to {newest}");
            Err(FileError::of(name, problem))
        }
        _ => parse_ron(name, text),
    }
}

/// Indented RON that [`parse_ron`] reads back.
///
/// # Panics
/// If `value`'s `Serialize` fails, which derived ones do only for a path that is not UTF-8.
pub fn to_ron<T: Serialize>(value: &T) -> String {
    let layout = ron::ser::PrettyConfig::new().compact_arrays(true).new_line("\n");
    options().to_string_pretty(value, layout).expect("settings are plain data") + "\n"
}

fn explain(error: &ron::Error) -> String {
    let Some((kind, found, expected)) = retype::unknown_name(error) else {
        return error.to_string();
    };
    match nearest(found, expected.iter().copied()) {
        Some(name) => format!("unknown {kind} `{found}`; did you mean `{name}`?"),
        None => format!("unknown {kind} `{found}`; expected one of: {}", expected.join(", ")),
    }
}

/// The candidate that `name` is most likely a slip for, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    candidates
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate))
        .filter(|&(likeness, _)| likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq, Serialize, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Example {
        mixtures: Option<u32>,
        clock: u32,
    }

    fn problem(text: &str) -> String {
        parse_ron::<Example>("a.ron", text).unwrap_err().to_string()
    }

    #[test]
    fn a_slip_gets_its_line_and_the_nearest_name() {
        assert_eq!(
            problem("(\n  clock: 1,\n  mixturs: 2,\n)"),
            "a.ron:3: unknown field `mixturs`; did you mean `mixtures`?"
        );
        assert_eq!(
            problem("(beam: 2)"),
            "a.ron:1: unknown field `beam`; expected one of: mixtures, clock"
        );
    }

    #[test]
    fn another_case_and_full_width_forms_change_nothing_but_are_kept_in_strings() {
        #[derive(Debug, PartialEq, serde::Deserialize)]
        enum Units {
            Biphone,
            Tree(u32),
        }
        #[derive(Debug, PartialEq, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Axes {
            names: Vec<String>,
            units: Vec<Units>,
        }
        let clean = r#"(names: ["甲，\"乙", "（丙）"], units: [Biphone, Tree(40), Biphone])"#;
        let typed = r#"（ // 名字，“未完
            Names：【"甲，\"乙"、“（丙）”】，　/* ， */ UNITS：［biphone，tree（４０）, BIPHONE］）"#;
        let [clean, typed] = [clean, typed].map(|text| parse_ron::<Axes>("a.ron", text).unwrap());
        assert_eq!(clean, typed);
        assert!(
            problem("（\nClock：1，\nmixturs：2）").starts_with("a.ron:3: unknown field `mixturs`")
        );
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(0),
            failure_persistence: None,
            ..Default::default()
        })]
        #[test]
        fn no_text_panics(text in r#"(Clock|mixtures|/\*|[(（)：:，,“”"\\/*1北\n]){0,12}"#) {
            let _ = parse_ron::<Example>("a.ron", &text);
            proptest::prop_assert_eq!(retype::in_ascii(&text).lines().count(), text.lines().count());
        }
    }

    #[test]
    fn a_later_version_is_named_before_its_new_fields() {
        let error = parse_versioned_ron::<Example>("a.ron", "(novelty: [Yes], version: 3)", 2);
        assert_eq!(
            error.unwrap_err().to_string(),
            "a.ron: its version is 3, and this release reads up to 2"
        );
    }

    #[test]
    fn what_is_written_reads_back() {
        let example = Example { mixtures: Some(3), clock: 24 };
        assert!(!to_ron(&example).contains("Some"));
        assert_eq!(parse_ron::<Example>("a.ron", &to_ron(&example)).unwrap(), example);
    }
}
