//! The CMU Pronouncing Dictionary, searched in place so that loading it costs nothing.

/// One record per pronunciation, sorted by word: the word in lowercase ASCII, a byte of
/// [`PHONE_FLAG`] + index for each phone, and a line feed.
static RECORDS: &[u8] = include_bytes!("../../data/cmudict.bin");

/// Set in the bytes of a record that are phones.
pub const PHONE_FLAG: u8 = 0x80;

/// CMUdict's phones without stress marks. A pronunciation is a sequence of indices into this.
pub const PHONES: [&str; 39] = [
    "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY", "F", "G", "HH",
    "IH", "IY", "JH", "K", "L", "M", "N", "NG", "OW", "OY", "P", "R", "S", "SH", "T", "TH", "UH",
    "UW", "V", "W", "Y", "Z", "ZH",
];

/// Every word with each of its pronunciations, sorted by word.
pub fn iter_records() -> impl Iterator<Item = (&'static [u8], Vec<u8>)> {
    parse_records(RECORDS)
}

/// The pronunciations of `word` in any letter case, in CMUdict's order; empty if it is absent.
pub fn find_pronunciations(word: &str) -> Vec<Vec<u8>> {
    let word = word.to_ascii_lowercase().into_bytes();
    // Invariant: `low` and `high` are offsets at which records start.
    let (mut low, mut high) = (0, RECORDS.len());
    while low < high {
        let before_middle = &RECORDS[..low.midpoint(high)];
        let start = before_middle.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let record = RECORDS[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
        if split_record(record).0 < &word[..] {
            low = start + record.len() + 1;
        } else {
            high = start;
        }
    }
    let matches = parse_records(&RECORDS[low..]).take_while(|(found, _)| *found == word);
    matches.map(|(_, phones)| phones).collect()
}

fn parse_records(bytes: &[u8]) -> impl Iterator<Item = (&[u8], Vec<u8>)> {
    let records = bytes.split(|&byte| byte == b'\n').filter(|record| !record.is_empty());
    records
        .map(split_record)
        .map(|(word, phones)| (word, phones.iter().map(|byte| byte - PHONE_FLAG).collect()))
}

fn split_record(record: &[u8]) -> (&[u8], &[u8]) {
    record.split_at(record.iter().take_while(|&&byte| byte < PHONE_FLAG).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_search_finds_first_last_and_sampled_records() {
        let records: Vec<_> = iter_records().collect();
        assert!(records.len() > 134_000);
        for (word, phones) in records.iter().step_by(101).chain(records.last()) {
            assert!(find_pronunciations(str::from_utf8(word).unwrap()).contains(phones));
        }
        for absent in ["", "zorblat", "zzzzzz", "é"] {
            assert!(find_pronunciations(absent).is_empty(), "{absent}");
        }
    }
}
