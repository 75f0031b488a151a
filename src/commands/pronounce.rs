//! `uttersim pronounce`, and the list arguments that it shares with `export`.

use std::path::{Path, PathBuf};

use lexicon::dictionary::Lexicon;
use lexicon::list::{ListFormat, WordList};
use serde::Serialize;
use trainer::model::Model;

use crate::output::{Output, Verdict};
use crate::table::table;

/// Show how each entry of a word list is pronounced
#[derive(clap::Args)]
#[command(after_help = "Example:\n  uttersim pronounce english --list contacts.vcf")]
pub struct Args {
    /// A model file, or a built-in model
    model: PathBuf,
    /// The word list: text, CSV, a spreadsheet or vCard
    #[arg(long, value_name = "FILE")]
    list: PathBuf,
    /// More words for a model that was trained with a lexicon
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
    /// Show only the entries whose pronunciation is guessed
    #[arg(long)]
    guessed: bool,
    #[command(flatten)]
    format: ListFormatArgs,
}

// Overrides for the layout of a word list.
#[derive(clap::Args, Default, PartialEq)]
pub struct ListFormatArgs {
    /// The list's column of names, by title or by number from 1; several are joined
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    name_column: Vec<String>,
    /// The list's columns of pronunciations, by title or by number from 1
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    pronunciation_column: Vec<String>,
    /// The line number of the list's header; 0 if every line is an entry
    #[arg(long, value_name = "LINE")]
    header_row: Option<usize>,
    /// The list's column separator: one character, `tab`, `space` or `none`
    #[arg(long, value_name = "CHARACTER", value_parser = parse_delimiter)]
    delimiter: Option<char>,
    /// The worksheet that contains the list
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

fn parse_delimiter(text: &str) -> Result<char, std::char::ParseCharError> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        "none" => Ok('\n'),
        _ => text.parse(),
    }
}

impl ListFormatArgs {
    /// Reads the list at `path`, and prints the reader's warnings.
    pub fn open_list(&self, path: &Path, out: &Output) -> anyhow::Result<WordList> {
        let format = ListFormat {
            name_columns: self.name_column.clone(),
            pronunciation_columns: self.pronunciation_column.clone(),
            header_row: self.header_row,
            delimiter: self.delimiter,
            sheet: self.sheet.clone(),
        };
        let (list, warnings) = WordList::open_with(path, &path.display().to_string(), &format)?;
        warnings.iter().for_each(|warning| out.warn(warning));
        Ok(list)
    }
}

/// Opens a model, and adds the words of `lexicon` to it.
pub fn open_model(model: &Path, lexicon: Option<&Path>) -> anyhow::Result<Model> {
    let mut model = Model::open(model)?;
    if let Some(path) = lexicon {
        model.add_words(&Lexicon::open(path)?)?;
    }
    Ok(model)
}

#[derive(Serialize)]
struct Report<'a> {
    entries: Vec<EntryReport<'a>>,
}

#[derive(Serialize)]
struct EntryReport<'a> {
    label: &'a str,
    line: usize,
    guessed: bool,
    guessed_words: &'a [String],
    pronunciations: Vec<String>,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    let Model { language, .. } = open_model(&args.model, args.lexicon.as_deref())?;
    let list = args.format.open_list(&args.list, out)?;
    let readings = language.list_readings(&list)?;
    let entries = list.entries.iter().zip(&readings).map(|(entry, readings)| EntryReport {
        label: &entry.label,
        line: entry.line,
        guessed: !readings.guessed_words.is_empty(),
        guessed_words: &readings.guessed_words,
        pronunciations: language.format_pronunciations(readings),
    });
    let report =
        Report { entries: entries.filter(|entry| entry.guessed || !args.guessed).collect() };
    out.result(&report, || {
        let mut rows = Vec::new();
        for entry in &report.entries {
            let mut cells =
                [entry.line.to_string(), entry.label.into(), entry.guessed_words.join(" ")];
            for pronunciation in &entry.pronunciations {
                let [line, label, guessed] = std::mem::take(&mut cells);
                rows.push(vec![line, label, pronunciation.clone(), guessed]);
            }
        }
        table(&["line", "entry", "pronunciation", "guessed"], &rows)
    })?;
    Ok(Verdict::Passed)
}
