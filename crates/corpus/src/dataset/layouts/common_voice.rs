//! Common Voice: a table of tab-separated values with no quoting, and `clips/` beside it.

use std::path::Path;

use files::FileError;

use super::{Contents, create_utterance};
use crate::dataset::{CorpusError, Opening, Utterance};

pub fn read(table: &Path, opening: Opening) -> Result<Contents, CorpusError> {
    let text = files::read_text(table)?;
    let mut rows = (1..).zip(text.lines()).filter(|(_, row)| !row.trim().is_empty());
    let header: Vec<&str> = rows.next().map_or(Vec::new(), |(_, row)| row.split('\t').collect());
    let clips_directory = table.with_file_name("clips");
    let parse_row = |(line, row): (usize, &str)| {
        let get_cell = |name: &str| {
            let cell = header.iter().zip(row.split('\t')).find(|(column, _)| **column == name);
            let missing = || FileError::at(table, line, format!("there is no `{name}` column"));
            cell.map(|(_, cell)| cell).ok_or_else(missing)
        };
        let path = clips_directory.join(get_cell("path")?);
        if opening.needs_audio && !path.is_file() {
            let message = format!("there is no audio file `{}`", path.display());
            return Err(FileError::at(table, line, message));
        }
        let accent = get_cell("accents").or_else(|_| get_cell("accent")).ok();
        Ok(Utterance {
            speaker: get_cell("client_id")?.into(),
            accent: accent.filter(|accent| !accent.is_empty()).map(String::from),
            ..create_utterance(&path, get_cell("sentence")?)
        })
    };
    let utterances = rows.map(parse_row).collect::<Result<_, _>>()?;
    let mut contents = Contents { utterances, skipped: Vec::new() };
    contents.deduplicate_ids();
    Ok(contents)
}
