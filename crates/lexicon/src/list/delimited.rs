//! Splits a text file into rows and cells.

use std::collections::HashSet;

use super::cells::{clean_cell, is_contact_detail, is_data, is_department, is_pronunciation};
use super::header::{is_column_title, is_header_row};
use super::{ListError, ListReader, Row};
use crate::pinyin::is_hanzi;

/// The delimiter with which each line is one cell.
const NO_DELIMITER: char = '\n';
const PUNCTUATION_DELIMITERS: [char; 3] = [',', ';', '|'];
/// After a comma, these are part of a name.
const NAME_SUFFIXES: [&str; 10] =
    ["jr", "sr", "ii", "iii", "md", "phd", "esq", "inc", "llc", "ltd"];

impl ListReader<'_> {
    /// The rows of `text`, and whether tabs separate its cells.
    pub(super) fn read_delimited(&mut self, text: &str) -> Result<(Vec<Row>, bool), ListError> {
        // Excel's `sep=;` line names the delimiter.
        let declared = text.strip_prefix("sep=").and_then(|rest| rest.chars().next());
        let text =
            if declared.is_some() { &text[text.find('\n').unwrap_or(text.len())..] } else { text };
        let (mut rows, delimiter) = match self.format.delimiter.or(declared) {
            Some(delimiter) => (split_rows(text, delimiter), delimiter),
            None => self.infer_delimiter(text),
        };
        // An unclosed quotation mark takes in the rest of the file.
        if let Some(Row { line, cells }) = rows.last()
            && cells.iter().any(|cell| cell.trim().contains('\n'))
            && text.lines().skip(line - 1).map(|row| row.matches('"').count()).sum::<usize>() % 2
                == 1
        {
            return Err(ListError::UnclosedQuote { name: self.name.into(), line: *line });
        }
        rows.iter_mut().flat_map(|row| &mut row.cells).for_each(|cell| *cell = clean_cell(cell));
        // A row of dashes is a horizontal rule.
        rows.retain(|row| row.iter_filled().any(|cell| cell.contains(|c| !"-=_: ".contains(c))));
        Ok((rows, delimiter == '\t'))
    }

    fn infer_delimiter(&mut self, text: &str) -> (Vec<Row>, char) {
        let delimiters = ['\t'].into_iter().chain(PUNCTUATION_DELIMITERS).chain([' ']);
        let mut tables: Vec<_> =
            delimiters.map(|delimiter| (split_rows(text, delimiter), delimiter)).collect();
        let has_header = |rows: &[Row]| (0..rows.len()).any(|index| is_header_row(rows, index));
        let has_columns = |rows: &[Row]| rows.iter().any(|row| row.iter_filled().count() > 1);
        let with_header = tables.iter().position(|(rows, _)| has_header(rows));
        if let Some(index) = with_header.or(has_columns(&tables[0].0).then_some(0)) {
            return tables.swap_remove(index);
        }

        let is_column_given =
            !self.format.name_columns.is_empty() || !self.format.pronunciation_columns.is_empty();
        let [(lines, _), punctuated @ .., (spaced, _)] = &mut tables[..] else {
            unreachable!("there are five tables")
        };
        for (rows, delimiter) in punctuated.iter_mut().filter(|_| !is_column_given) {
            for row in rows.iter_mut().filter(|row| is_punctuated_name(row)) {
                row.cells = vec![row.cells.join(&delimiter.to_string())];
            }
        }
        let find_split_lines = |rows: &[Row]| -> Vec<usize> {
            rows.iter().filter(|row| row.cells.len() > 1).map(|row| row.line).collect()
        };
        let candidates = punctuated.iter_mut().rev();
        let (rows, delimiter) = candidates
            .max_by_key(|(rows, _)| find_split_lines(rows).len())
            .expect("there are three");
        let split_lines = find_split_lines(rows);
        // One line with a full-width comma is more probably a phrase, such as a wake word.
        let is_frequent = 2 * split_lines.len() >= rows.len()
            && (split_lines.len() > 1 || text.contains(*delimiter));
        if !split_lines.is_empty()
            && (is_column_given || is_frequent || rows.iter().any(has_typed_cell))
        {
            return (std::mem::take(rows), *delimiter);
        }
        if is_space_separated(spaced, text) || is_column_given && has_columns(spaced) {
            return (std::mem::take(spaced), ' ');
        }
        let message = format!(
            "`{delimiter}` is read as part of the name; pass --delimiter '{delimiter}' if it separates columns"
        );
        self.add_repeated_warning(&split_lines, &message);
        (std::mem::take(lines), '\t')
    }
}

/// Whether the cells of `row` are one name, as in `Smith, Ann`, `Acme Tools, Inc.` or `1,000 yen`.
fn is_punctuated_name(row: &Row) -> bool {
    let [first, second] = &row.cells[..] else { return false };
    let is_suffix = NAME_SUFFIXES.contains(&second.trim().replace('.', "").to_lowercase().as_str());
    let is_inverted = second.starts_with(' ')
        && !first.trim().contains(' ')
        && !first.contains(is_hanzi)
        && !is_data(first);
    let is_digit_group = first.ends_with(|c: char| c.is_ascii_digit())
        && second.bytes().take_while(u8::is_ascii_digit).count() == 3;
    (is_suffix || is_inverted && !is_data(second) || is_digit_group) && !has_typed_cell(row)
}

/// Whether a cell after the first is a contact detail, a department, a pronunciation or empty.
fn has_typed_cell(row: &Row) -> bool {
    let label = row.get_cell(0).trim();
    let is_typed = |cell: &str| {
        cell.is_empty()
            || is_contact_detail(cell)
            || is_department(cell)
            || is_pronunciation(label, cell)
    };
    row.cells.iter().skip(1).any(|cell| is_typed(cell.trim()))
}

/// Whether most rows have a contact detail or a department after a space, or are aligned with
/// spaces. `Call 555-0100` and `Call 555-0101` are commands, so the names must differ.
fn is_space_separated(rows: &[Row], text: &str) -> bool {
    let lines: Vec<&str> = text.lines().collect();
    let has_columns = |row: &&Row| {
        let has_detail =
            row.cells.iter().skip(1).any(|cell| {
                is_contact_detail(cell) || cell.contains(is_hanzi) && is_department(cell)
            });
        has_detail || row.cells.len() > 1 && lines[row.line - 1].trim().contains("  ")
    };
    let names: HashSet<&str> = rows.iter().filter(has_columns).map(|row| row.get_cell(0)).collect();
    names.len() > 1 && 2 * names.len() > rows.len()
}

/// The rows of `text` without comments, with cells unquoted but not trimmed. The full-width form of
/// `delimiter` separates cells too.
pub(super) fn split_rows(text: &str, delimiter: char) -> Vec<Row> {
    let lines =
        text.lines().map(|line| if line.trim_start().starts_with("# ") { "" } else { line });
    if matches!(delimiter, ' ' | NO_DELIMITER) {
        let split =
            |line: &str| if delimiter == ' ' { split_at_spaces(line) } else { vec![line.into()] };
        let rows = (1..).zip(lines).filter(|(_, text)| !text.trim().is_empty());
        return rows.map(|(line, text)| Row { line, cells: split(text) }).collect();
    }
    // The CSV reader takes a single-byte delimiter; this one does not occur in text.
    const UNIT_SEPARATOR: char = '\u{1f}';
    let is_delimiter = |c: char| c == delimiter || c != '、' && files::narrow(c) == delimiter;
    let ascii_delimiter =
        Some(files::narrow(delimiter)).filter(char::is_ascii).unwrap_or(UNIT_SEPARATOR);
    let mut normalized = String::with_capacity(text.len());
    for line in lines {
        let line = line.trim_start_matches(' ').replace(is_delimiter, &ascii_delimiter.to_string());
        normalized +=
            &line.replace(&format!("{ascii_delimiter} \""), &format!("{ascii_delimiter}\""));
        normalized.push('\n');
    }
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(ascii_delimiter as u8);
    let mut rows = Vec::new();
    for record in builder.from_reader(normalized.as_bytes()).into_records().flatten() {
        // A record's position precedes any blank lines before it.
        let (line, offset) =
            record.position().map_or((1, 0), |position| (position.line(), position.byte()));
        let blank_count =
            normalized.bytes().skip(offset as usize).take_while(|&byte| byte == b'\n').count();
        if record.iter().any(|cell| !cell.trim().is_empty()) {
            rows.push(Row {
                line: line as usize + blank_count,
                cells: record.iter().map(String::from).collect(),
            });
        }
    }
    rows
}

/// Splits at runs of spaces, at a space beside a Chinese character, and before a contact detail.
fn split_at_spaces(line: &str) -> Vec<String> {
    if line.split_whitespace().all(is_column_title) && !is_column_title(line) {
        return line.split_whitespace().map(String::from).collect();
    }
    let mut cells: Vec<String> = Vec::new();
    let mut is_after_run = false;
    for word in line.trim().split(char::is_whitespace) {
        if word.is_empty() {
            is_after_run = true;
            continue;
        }
        let is_lone_hanzi = |text: &str| text.chars().count() == 1 && text.contains(is_hanzi);
        let is_continuation = |cell: &&mut String| {
            let starts_detail =
                is_contact_detail(word) || word.starts_with(['+', '(']) && is_data(word);
            let is_boundary = is_after_run
                || cell.ends_with(is_hanzi)
                || word.starts_with(is_hanzi)
                || starts_detail && !is_data(cell);
            // Two-character names are often padded to the width of three.
            !is_boundary || is_lone_hanzi(cell) && is_lone_hanzi(word)
        };
        match cells.last_mut().filter(is_continuation) {
            Some(cell) => *cell += &format!(" {word}"),
            None => cells.push(word.into()),
        }
        is_after_run = false;
    }
    cells
}
