//! Word lists: the names or commands that a recognizer chooses among.
//!
//! `delimited` and `spreadsheet` turn a file into rows, `header` and `columns` find the names and
//! pronunciations in them, and `vcard` reads contacts directly.

mod cells;
mod columns;
mod delimited;
mod header;
mod index;
mod spreadsheet;
mod vcard;

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use index::ListIndex;

/// The longest label or pronunciation, in characters.
pub const MAX_ENTRY_LENGTH: usize = 1000;

/// Why a word list cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ListError {
    #[error(transparent)]
    File(#[from] files::FileError),
    #[error("{name}: the list has no entries")]
    Empty { name: String },
    #[error("{name}:{line}: the entry is longer than the limit of {MAX_ENTRY_LENGTH} characters")]
    EntryTooLong { name: String, line: usize },
    #[error("{name}:{line}: a quotation mark opens a cell and is not closed on this line")]
    UnclosedQuote { name: String, line: usize },
    #[error(
        "{name}:{line}: ambiguous columns: column {} (`{}`) and column {} (`{}`) could each be the \
         name. Add a header row, or pass --name-column N (N,M joins two columns), \
         --pronunciation-column N, or --delimiter none if each line is one name. In a scenario, set \
         `list_format`.",
        columns[0].0, columns[0].1, columns[1].0, columns[1].1
    )]
    AmbiguousColumns { name: String, line: usize, columns: [(usize, String); 2] },
    #[error("{name}: there is no column `{column}`; the columns are {}", available.join(", "))]
    UnknownColumn { name: String, column: String, available: Vec<String> },
    #[error("{name}: the header row is given as line {line}, which is empty or past the end")]
    MissingHeader { name: String, line: usize },
    #[error("{name}: there is no sheet `{sheet}`; the sheets are {}", available.join(", "))]
    UnknownSheet { name: String, sheet: String, available: Vec<String> },
    #[error("{name}: cannot read the spreadsheet: {cause}")]
    Spreadsheet { name: String, cause: Box<calamine::Error> },
    #[error("{name}: most entries are in Chinese characters; use a Mandarin model")]
    WrongLanguage { name: String },
    /// Every such entry, one a line.
    #[error("{}\nGive a pronunciation after a tab.", .0.join("\n"))]
    Unpronounceable(Vec<String>),
}

/// One name or command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListEntry {
    /// What the recognizer returns.
    pub label: String,
    /// As the list gives them; with none, the label itself is read.
    pub pronunciations: Vec<String>,
    /// The first line with the label, from 1.
    pub line: usize,
}

/// Entries with distinct labels, in the order of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WordList {
    /// For messages.
    pub name: String,
    /// At least one.
    pub entries: Vec<ListEntry>,
}

/// Overrides for the layout of a list file. What is not set is inferred.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListFormat {
    /// The columns that are joined into the label, by header text or by number from 1.
    pub name_columns: Vec<String>,
    /// The columns that contain pronunciations, named likewise.
    pub pronunciation_columns: Vec<String>,
    /// The line number of the header; 0 if every line is an entry.
    pub header_row: Option<usize>,
    /// The column separator of a text file; `'\n'` if each line is one name.
    pub delimiter: Option<char>,
    /// The worksheet of a spreadsheet.
    pub sheet: Option<String>,
}

/// A row of a table, with at least one non-empty cell.
struct Row {
    line: usize,
    cells: Vec<String>,
}

impl Row {
    fn get_cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn iter_filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

/// The state that the stages of reading one file share.
struct ListReader<'a> {
    name: &'a str,
    format: &'a ListFormat,
    warnings: Vec<String>,
}

impl ListReader<'_> {
    fn add_warning(&mut self, line: usize, message: impl std::fmt::Display) {
        self.warnings.push(format!("{}:{line}: {message}", self.name));
    }

    /// One warning for all of `lines`.
    fn add_repeated_warning(&mut self, lines: &[usize], message: &str) {
        match lines {
            [] => {}
            [line] => self.add_warning(*line, message),
            [line, more @ ..] => {
                self.add_warning(*line, format_args!("{message} (and {} more)", more.len()))
            }
        }
    }
}

impl WordList {
    /// Reads a list file with the default [`ListFormat`], discarding warnings.
    pub fn open(path: &Path) -> Result<Self, ListError> {
        Ok(Self::open_with(path, &path.display().to_string(), &ListFormat::default())?.0)
    }

    /// Reads a text, CSV, vCard or spreadsheet file, which messages call `name`. Also returns
    /// warnings about rows and columns that were skipped.
    pub fn open_with(
        path: &Path,
        name: &str,
        format: &ListFormat,
    ) -> Result<(Self, Vec<String>), ListError> {
        Self::from_bytes(name, &files::read_bytes(path)?, format)
    }

    /// [`Self::open_with`] for the contents of a file.
    pub fn from_bytes(
        name: &str,
        bytes: &[u8],
        format: &ListFormat,
    ) -> Result<(Self, Vec<String>), ListError> {
        let mut reader = ListReader { name, format, warnings: Vec::new() };
        let entries = if spreadsheet::is_spreadsheet(bytes) {
            let rows = reader.read_spreadsheet(bytes)?;
            reader.extract_entries(&rows, false)?
        } else {
            let text = files::decode_text(name, bytes)?;
            if vcard::is_vcard(&text) {
                reader.read_vcards(&text)?
            } else {
                let (rows, is_tab_separated) = reader.read_delimited(&text)?;
                reader.extract_entries(&rows, is_tab_separated)?
            }
        };
        Ok((Self::merge_entries(name, entries)?, reader.warnings))
    }

    /// Reads the basic format, with no header and no other columns: each line is a label, then any
    /// pronunciations, each after a tab. A line that starts with `# ` is a comment.
    pub fn parse(name: &str, text: &str) -> Result<Self, ListError> {
        let rows = delimited::split_rows(text, '\t');
        let entries = rows.iter().filter_map(|row| {
            let mut cells = row
                .cells
                .iter()
                .map(|cell| cells::clean_cell(cell))
                .filter(|cell| !cell.is_empty());
            Some(ListEntry {
                label: cells.next()?,
                pronunciations: cells.collect(),
                line: row.line,
            })
        });
        Self::merge_entries(name, entries.collect())
    }

    /// Separates pronunciations that share a cell, and merges the entries that have one label.
    fn merge_entries(name: &str, unmerged: Vec<ListEntry>) -> Result<Self, ListError> {
        let mut entries: Vec<ListEntry> = Vec::new();
        let mut indices = HashMap::new();
        for ListEntry { label, pronunciations, line } in unmerged {
            if label.contains('\n') {
                return Err(ListError::UnclosedQuote { name: name.into(), line });
            }
            if pronunciations
                .iter()
                .chain([&label])
                .any(|text| text.chars().count() > MAX_ENTRY_LENGTH)
            {
                return Err(ListError::EntryTooLong { name: name.into(), line });
            }
            let (label, inline) = cells::split_inline_pronunciation(&label);
            let texts = inline.into_iter().chain(pronunciations.iter().map(String::as_str));
            let mut pronunciations: Vec<String> = texts
                .flat_map(|text| cells::split_alternatives(label, text))
                .map(String::from)
                .collect();
            let index = *indices.entry(label.to_owned()).or_insert(entries.len());
            let Some(earlier) = entries.get_mut(index) else {
                entries.push(ListEntry { label: label.into(), pronunciations, line });
                continue;
            };
            // A line with the label alone still stands for its default reading.
            if earlier.pronunciations.is_empty() != pronunciations.is_empty() {
                pronunciations.push(label.into());
            }
            earlier.pronunciations.extend(pronunciations);
        }
        if entries.is_empty() {
            return Err(ListError::Empty { name: name.into() });
        }
        Ok(Self { name: name.into(), entries })
    }

    /// The list that an image holds, which has labels only.
    pub fn of_labels<'a>(labels: impl Iterator<Item = &'a str>) -> Self {
        let entry = |(label, line): (&str, usize)| ListEntry {
            label: label.into(),
            pronunciations: Vec::new(),
            line,
        };
        Self { name: "the image".into(), entries: labels.zip(1..).map(entry).collect() }
    }

    /// The first `count` entries, or all if there are fewer.
    pub fn truncated(&self, count: usize) -> Self {
        Self {
            name: self.name.clone(),
            entries: self.entries.iter().take(count).cloned().collect(),
        }
    }
}
