//! Reads the names of vCard 2.1, 3.0 and 4.0 contacts, as phones export them.

use std::collections::HashMap;

use files::FileError;
use quoted_printable::ParseMode;

use super::cells::{clean_cell, is_pronunciation};
use super::columns::join_name_parts;
use super::{ListEntry, ListError, ListReader};
use crate::pinyin::is_hanzi;

const NAME_PROPERTIES: [&str; 6] =
    ["FN", "N", "ORG", "NICKNAME", "X-PHONETIC-LAST-NAME", "X-PHONETIC-FIRST-NAME"];

/// The components of each name property of one contact.
type Card = HashMap<String, Vec<String>>;

pub fn is_vcard(text: &str) -> bool {
    files::lines(text).next().is_some_and(|(_, line)| line.eq_ignore_ascii_case("BEGIN:VCARD"))
}

impl ListReader<'_> {
    /// An entry for each contact that has a name.
    pub(super) fn read_vcards(&mut self, text: &str) -> Result<Vec<ListEntry>, ListError> {
        let mut cards: Vec<(usize, Card)> = Vec::new();
        for (line, property) in unfold_lines(text) {
            let Some((parameters, value)) = property.split_once(':') else { continue };
            let parameters = parameters.trim().to_ascii_uppercase();
            // A group may precede the property name, as in `item1.ORG`.
            let name = parameters
                .split(';')
                .next()
                .and_then(|name| name.rsplit('.').next())
                .unwrap_or_default();
            if name == "BEGIN" {
                cards.push((line, Card::new()));
            } else if let Some((_, card)) =
                cards.last_mut().filter(|_| NAME_PROPERTIES.contains(&name))
            {
                let decoded = match parameters.contains("QUOTED-PRINTABLE") {
                    true => quoted_printable::decode(value, ParseMode::Robust)
                        .ok()
                        .and_then(|bytes| String::from_utf8(bytes).ok()),
                    false => Some(value.into()),
                };
                let message = "the name is not UTF-8 text; export the contacts as UTF-8";
                let decoded = decoded.ok_or_else(|| FileError::at(self.name, line, message))?;
                card.entry(name.into()).or_insert_with(|| split_components(&decoded));
            }
        }
        let (mut entries, mut unnamed_lines) = (Vec::new(), Vec::new());
        for (line, card) in cards {
            match build_entry(&card, line) {
                Some(entry) => entries.push(entry),
                None => unnamed_lines.push(line),
            }
        }
        self.add_repeated_warning(&unnamed_lines, "skipped a contact with no name");
        Ok(entries)
    }
}

/// Joins continuation lines, which start with white space or follow a quoted-printable `=`.
fn unfold_lines(text: &str) -> Vec<(usize, String)> {
    let mut properties: Vec<(usize, String)> = Vec::new();
    let mut is_quoted_printable = false;
    for (number, line) in (1..).zip(text.lines()) {
        match properties.last_mut() {
            Some((_, property)) if is_quoted_printable && property.ends_with('=') => {
                property.pop();
                *property += line;
            }
            Some((_, property)) if line.starts_with([' ', '\t']) => *property += &line[1..],
            _ => {
                is_quoted_printable = line
                    .split(':')
                    .next()
                    .is_some_and(|head| head.to_ascii_uppercase().contains("QUOTED-PRINTABLE"));
                properties.push((number, line.into()));
            }
        }
    }
    properties
}

/// Splits `value` at unescaped semicolons, and removes the escapes.
fn split_components(value: &str) -> Vec<String> {
    let (mut components, mut current) = (Vec::new(), String::new());
    let mut characters = value.chars().chain([';']);
    while let Some(character) = characters.next() {
        match character {
            ';' => components.push(clean_cell(&std::mem::take(&mut current).replace('\n', " "))),
            '\\' => current
                .extend(characters.next().map(|c| if matches!(c, 'n' | 'N') { ' ' } else { c })),
            _ => current.push(character),
        }
    }
    components
}

fn build_entry(card: &Card, line: usize) -> Option<ListEntry> {
    let get = |property: &str, index: usize| {
        card.get(property).and_then(|parts| parts.get(index)).map_or("", String::as_str)
    };
    let [family, given, middle] = [0, 1, 2].map(|index| get("N", index));
    let formatted = card.get("FN").map_or_default(|parts| parts.join(";"));
    // Phones with an English locale write FN as "伟 张"; N has the order in which it is spoken.
    let is_chinese = !family.is_empty()
        && !given.is_empty()
        && [family, middle, given].concat().chars().all(is_hanzi);
    let candidates = match is_chinese {
        true => vec![[family, middle, given].concat()],
        false => vec![
            formatted,
            join_name_parts(&[given, middle, family]),
            get("NICKNAME", 0).into(),
            get("ORG", 0).into(),
        ],
    };
    let label = candidates.into_iter().find(|label| !label.is_empty())?;
    let phonetic =
        join_name_parts(&[get("X-PHONETIC-LAST-NAME", 0), get("X-PHONETIC-FIRST-NAME", 0)]);
    let syllable_count = crate::pinyin::parse(&phonetic).map_or(0, |syllables| syllables.len());
    let is_complete =
        syllable_count == label.chars().count() && is_pronunciation(&label, &phonetic);
    // Phones fill these fields automatically, so the default reading is kept beside them.
    let pronunciations = if is_complete { vec![label.clone(), phonetic] } else { Vec::new() };
    Some(ListEntry { label, pronunciations, line })
}
