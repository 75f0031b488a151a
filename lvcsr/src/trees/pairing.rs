//! Which phone of one language stands for which of another.

use std::mem::discriminant;

use lexicon::language::{Language, PhoneId};
use trainer::units::Unit;

/// For each phone of one language, its partner in another, if it has one.
pub(super) struct Pairing(Vec<Option<PhoneId>>);

impl Pairing {
    /// Pairs phones one to one: those of one name, then those that the IPA describes alike, then
    /// those whose descriptions differ in one attribute.
    pub fn new(from: &Language, to: &Language) -> Self {
        let (own, theirs) = (from.phone_names(), to.phone_names());
        let mut candidates = Vec::new();
        for (index, name) in own.iter().enumerate() {
            let phone = PhoneId(index as u8);
            // Pinyin's `b` is not the IPA's.
            let is_comparable = discriminant(from) == discriminant(to) || !phone.is_spoken();
            let namesake = theirs.iter().position(|other| other == name).filter(|_| is_comparable);
            candidates.extend(namesake.map(|other| (0, phone, PhoneId(other as u8))));
        }
        let described = to.descriptions();
        for (phone, sound) in from.descriptions() {
            let all =
                described.iter().map(|(other, theirs)| (1 + sound.distance(theirs), phone, *other));
            candidates.extend(all.filter(|(rank, ..)| *rank <= 2));
        }
        candidates.sort();
        let mut partners = vec![None; own.len()];
        for (_, phone, other) in candidates {
            if partners[phone.index()].is_none() && !partners.contains(&Some(other)) {
                partners[phone.index()] = Some(other);
            }
        }
        Self(partners)
    }

    /// `unit` in the other language, if its phone and both neighbours have partners.
    pub fn translate(&self, unit: Unit) -> Option<Unit> {
        let partner = |phone: PhoneId| self.0[phone.index()];
        Some(Unit {
            phone: partner(unit.phone)?,
            left: partner(unit.left)?,
            right: partner(unit.right)?,
            far_left: partner(unit.far_left).unwrap_or(PhoneId::SILENCE),
            far_right: partner(unit.far_right).unwrap_or(PhoneId::SILENCE),
            ..unit
        })
    }
}

#[cfg(test)]
mod tests {
    use lexicon::dictionary::Lexicon;

    use super::*;

    #[test]
    fn english_and_french_pair_within_one_attribute() {
        let [english, french] = ["w B P IY IH TH HH AA", "w b p i y ɑ̃ f"]
            .map(|text| Language::Lexicon(Lexicon::parse("", text).unwrap()));
        let (Pairing(partners), names) = (Pairing::new(&english, &french), french.phone_names());
        let pairs = english.phone_names().into_iter().zip(partners).skip(3);
        let pairs: Vec<String> = pairs
            .filter_map(|(own, partner)| Some(format!("{own}:{}", names[partner?.index()])))
            .collect();
        assert_eq!(pairs, ["AA:ɑ̃", "B:b", "HH:f", "IY:i", "P:p"]);
    }
}
