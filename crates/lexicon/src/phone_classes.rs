//! The phonetic descriptions and natural classes of a language's phones.

use std::collections::BTreeMap;

use crate::language::{Language, PhoneId};
use crate::phonetics::{ARPABET, Description, MANDARIN, ipa_in};

impl Language {
    /// The phones whose names are in a known alphabet.
    pub fn descriptions(&self) -> Vec<(PhoneId, Description)> {
        let table = if matches!(self, Self::Mandarin) { MANDARIN } else { ARPABET };
        let describe = |(index, name): (usize, &str)| {
            let known = ipa_in(table, name);
            Some((PhoneId(index as u8), Description::of_ipa(known.unwrap_or(name))?))
        };
        self.phone_names().into_iter().enumerate().filter_map(describe).collect()
    }

    /// The sets of phones that share an attribute, or a manner and a voicing; vowels; consonants.
    pub fn natural_classes(&self) -> Vec<Vec<u8>> {
        let mut classes: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        for (phone, Description { is_vowel, attributes: [row, column, kind, rest] }) in
            self.descriptions()
        {
            for name in [
                format!("{row} {kind}"),
                format!("{is_vowel} {rest}"),
                is_vowel.to_string(),
                row,
                column,
                kind,
            ] {
                classes.entry(name).or_default().push(phone.0);
            }
        }
        classes.into_values().filter(|class| class.len() > 1).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_mandarin_unit_is_described() {
        assert_eq!(super::Language::Mandarin.descriptions().len(), 27 + 38);
    }
}
