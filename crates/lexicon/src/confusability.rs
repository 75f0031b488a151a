//! Finds the entries of a list that are easily confused.

use std::collections::{BTreeMap, HashMap};

use crate::language::{Language, PhoneId};
use crate::readings::EntryReadings;

impl Language {
    /// Pairs of entries, by index and the earlier first, whose most probable readings differ only in
    /// tones and in one attribute of one consonant. Each entry is paired with the first such entry.
    pub fn find_confusable_pairs(&self, entries: &[EntryReadings]) -> Vec<(usize, usize)> {
        let descriptions: BTreeMap<_, _> = self.descriptions().into_iter().collect();
        // Mandarin's `in` and `ing` then have one name.
        let names: Vec<String> =
            self.phone_names().iter().map(|name| name.replace("ng", "n")).collect();
        let are_similar = |a: PhoneId, b: PhoneId| {
            let described = descriptions.get(&a).zip(descriptions.get(&b));
            names[a.index()] == names[b.index()]
                || described.is_some_and(|(a, b)| !a.is_vowel && a.distance(b) <= 1)
        };
        let (mut prefixes, mut suffixes) = (HashMap::new(), HashMap::new());
        // For each prefix and suffix: the phones seen between them, and the first entry of each.
        let mut contexts: HashMap<(usize, usize), BTreeMap<PhoneId, usize>> = HashMap::new();
        let mut pairs = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let phones = entry.readings[0].iter().flat_map(|segment| &segment[0]);
            let phones: Vec<PhoneId> = phones.map(|phone| phone.id).collect();
            let prefix_ids = intern_prefixes(&mut prefixes, phones.iter());
            let suffix_ids = intern_prefixes(&mut suffixes, phones.iter().rev());
            let mut first = index;
            for (&phone, context) in
                phones.iter().zip(prefix_ids.into_iter().zip(suffix_ids.into_iter().rev()))
            {
                let seen = contexts.entry(context).or_default();
                let similar = seen.iter().filter(|(other, _)| are_similar(phone, **other));
                first = similar.map(|(_, &earlier)| earlier).fold(first, usize::min);
                seen.entry(phone).or_insert(index);
            }
            pairs.extend((first < index).then_some((first, index)));
        }
        pairs.sort_unstable();
        pairs
    }
}

/// For each of `phones`, the node of `trie` for the phones before it. Equal prefixes have equal nodes.
fn intern_prefixes<'a>(
    trie: &mut HashMap<(usize, PhoneId), usize>,
    phones: impl Iterator<Item = &'a PhoneId>,
) -> Vec<usize> {
    let mut node = 0;
    let advance = |&phone| {
        let new_node = trie.len() + 1;
        let child = *trie.entry((node, phone)).or_insert(new_node);
        std::mem::replace(&mut node, child)
    };
    phones.map(advance).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::list::WordList;

    #[test]
    fn tones_and_similar_phones_make_entries_confusable() {
        let text = "北京\n张三\n背景\nzang1 san1\n王三\n上海\n宾馆\nbing1 guan3\nban1 guan3";
        let readings = Language::Mandarin.list_readings(&WordList::parse("list", text).unwrap());
        assert_eq!(
            Language::Mandarin.find_confusable_pairs(&readings.unwrap()),
            [(0, 2), (1, 3), (6, 7)]
        );
    }
}
