//! Splits a lexicon file into words and phone names, in the layouts of CMUdict, Kaldi, HTK, the
//! Montreal Forced Aligner and spreadsheets.

use std::borrow::Cow;

use super::LexiconError;

const WORD_HEADERS: &str =
    "word words headword grapheme graphemes spelling orthography term entry name 词 词语 单词 词条";
const PHONE_HEADERS: &str = "pronunciation pronunciations pron phones phonemes phone phoneme \
    phonetic transcription arpabet ipa 发音 读音 音素 音标";

/// A header is searched for in this many lines; those above it are a title.
const HEADER_SEARCH_LINES: usize = 5;

/// One pronunciation, as the file spells it.
pub(super) struct Entry<'a> {
    pub line: usize,
    pub word: &'a str,
    pub phones: Vec<&'a str>,
}

/// The line number and the cells of a row. A row with no delimiter is one cell.
pub(super) type Row<'a> = (usize, Vec<Cow<'a, str>>);

/// Splits `text` into rows, omitting comments and empty rows.
pub(super) fn split_rows(text: &str) -> Vec<Row<'_>> {
    let is_comment = |row: &str| {
        [";;;", "##", "//", "sep="].iter().any(|mark| row.starts_with(mark))
            || row.split_whitespace().next() == Some("#")
    };
    let lines: Vec<_> = files::lines(text).filter(|(_, row)| !is_comment(row)).collect();
    // Other tools' lexicons have commas and semicolons too, but not in most of their rows.
    let delimiter = (*b",;").into_iter().find(|&delimiter| {
        let prefixes = lines.iter().filter_map(|(_, row)| row.split(['\t', '#']).next());
        2 * prefixes.filter(|prefix| prefix.as_bytes().contains(&delimiter)).count() > lines.len()
    });
    let rows = lines.into_iter().map(|(line, row)| (line, split_cells(row, delimiter)));
    rows.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty())).collect()
}

fn split_cells(row: &str, delimiter: Option<u8>) -> Vec<Cow<'_, str>> {
    if let Some(delimiter) = delimiter.filter(|_| row.contains('"')) {
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder.has_headers(false).delimiter(delimiter).from_reader(row.as_bytes());
        let record = reader.into_records().flatten().next();
        let cells = record.iter().flatten();
        return cells.map(|cell| remove_quotes(cell).to_owned().into()).collect();
    }
    row.split(delimiter.map_or('\t', char::from)).map(|cell| remove_quotes(cell).into()).collect()
}

/// A quote at only one end is not removed: it is a stress mark in X-SAMPA.
fn remove_quotes(cell: &str) -> &str {
    let cell = cell.trim();
    let content = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    content.filter(|content| !content.contains('"')).map_or(cell, str::trim)
}

/// The entries of `rows`. Errors call the file `name`.
pub(super) fn parse_entries<'a>(
    name: &str,
    rows: &'a [Row],
) -> Result<Vec<Entry<'a>>, LexiconError> {
    let header = rows.iter().take(HEADER_SEARCH_LINES).enumerate().find_map(|(index, row)| {
        let titles: Vec<&str> = match &row.1[..] {
            [only] => only.split_whitespace().collect(),
            cells => cells.iter().map(AsRef::as_ref).collect(),
        };
        let find_column = |headers: &str| {
            let is_header =
                |title: &&str| headers.split(' ').any(|header| header.eq_ignore_ascii_case(title));
            titles.iter().position(is_header)
        };
        Some((index, find_column(WORD_HEADERS)?, find_column(PHONE_HEADERS)?, titles.len()))
    });
    let rows = &rows[header.map_or(0, |(index, ..)| index + 1)..];
    // If every first cell has spaces, the word ends at a space and not at the delimiter.
    let has_word_column = rows.iter().any(|(_, cells)| cells.len() > 1 && !cells[0].contains(' '));
    let mut entries = Vec::with_capacity(rows.len());
    for (line, cells) in rows {
        let mut cells: Vec<&str> = cells.iter().map(AsRef::as_ref).collect();
        if let Some((_, word_column, phone_column, column_count)) = header
            && (2..=column_count).contains(&cells.len())
        {
            let get_cell = |column: usize| cells.get(column).copied().unwrap_or_default();
            cells = vec![get_cell(word_column), get_cell(phone_column)];
        }
        if let Some(index) = cells.iter().skip(1).position(|cell| cell.starts_with('#')) {
            cells.truncate(index + 1);
        }
        cells.retain(|cell| !cell.is_empty());
        let Some(&first_cell) = cells.first() else { continue };
        let (word, rest) = match has_word_column && cells.len() > 1 {
            true => (first_cell, ""),
            false => first_cell.split_once(char::is_whitespace).unwrap_or((first_cell, "")),
        };
        let phone_cells = cells[1..].iter().skip_while(|cell| cell.split(' ').all(is_number));
        if phone_cells.clone().count() > 1 && phone_cells.clone().any(|cell| cell.contains(' ')) {
            return Err(LexiconError::AmbiguousColumns { name: name.into(), line: *line });
        }
        let fields = [rest].into_iter().chain(cells[1..].iter().copied());
        let fields = fields.flat_map(str::split_whitespace);
        let phones = fields.take_while(|field| !field.starts_with('#')).collect();
        entries.push(Entry { line: *line, word, phones });
    }
    remove_annotations(&mut entries);
    match entries.iter().find(|entry| entry.phones.is_empty()) {
        Some(&Entry { line, word, .. }) => {
            Err(LexiconError::NoPhones { name: name.into(), line, word: word.into() })
        }
        None => Ok(entries),
    }
}

fn is_number(field: &str) -> bool {
    field.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'))
        && field.replace(',', ".").parse::<f32>().is_ok()
}

/// Removes variant numbers, HTK's output symbols, probabilities, and slashes around the phones.
fn remove_annotations(entries: &mut [Entry]) {
    // Single digits are phones in some alphabets, but never directly before ARPAbet's, and never at
    // the start of most pronunciations.
    let starts_with_number = |entry: &&Entry| entry.phones.len() > 1 && is_number(entry.phones[0]);
    let has_probabilities = 2 * entries.iter().filter(starts_with_number).count() > entries.len();
    let is_enclosed = |field: &str, open, close| field.starts_with(open) && field.ends_with(close);
    for Entry { phones, .. } in entries {
        let is_annotation = |index: usize| {
            let (field, next) = (phones[index], phones[index + 1]);
            let precedes_arpabet = || next.len() > 1 && super::is_arpabet_phone(next);
            is_number(field) && (has_probabilities || field.len() > 1 || precedes_arpabet())
                || is_enclosed(field, '[', ']')
                || is_enclosed(field, '(', ')')
        };
        let candidates = 0..phones.len().saturating_sub(1);
        let count = candidates.take_while(|&index| is_annotation(index)).count();
        phones.drain(..count);
        if let [only] = phones[..]
            && is_number(only)
            && only.contains('.')
        {
            phones.clear();
        }
        if let (Some(first), Some(last)) = (phones.first(), phones.last())
            && [('/', '/'), ('[', ']')]
                .iter()
                .any(|&(open, close)| first.starts_with(open) && last.ends_with(close))
        {
            phones.iter_mut().for_each(|phone| *phone = phone.trim_matches(['/', '[', ']']));
            phones.retain(|phone| !phone.is_empty());
        }
    }
}
