//! Columns for the terminal, aligned also where cells hold Chinese.

use console::{Alignment, measure_text_width, pad_str};
use scenarios::report::Table;

/// Lays out `rows` under `header`. Columns of numbers are flush right.
pub fn table(header: &[impl AsRef<str>], rows: &[Vec<String>]) -> String {
    // Escaped first, so that widths are those of what is shown.
    let escape = |cell: &str| files::escape_controls(cell).into_owned();
    let header: Vec<String> = header.iter().map(|cell| escape(cell.as_ref())).collect();
    let rows: &Vec<Vec<String>> =
        &rows.iter().map(|row| row.iter().map(|cell| escape(cell)).collect()).collect();
    let layout: Vec<(usize, Alignment)> = (0..header.len())
        .map(|column| {
            let mut cells = rows.iter().map(|row| row[column].as_str());
            let width =
                cells.clone().chain([header[column].as_str()]).map(measure_text_width).max();
            let numeric = cells.all(|cell| !cell.trim_start().starts_with(char::is_alphabetic));
            (width.unwrap_or(0), if numeric { Alignment::Right } else { Alignment::Left })
        })
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&layout);
        let cells: Vec<_> =
            cells.map(|(cell, &(width, side))| pad_str(cell, width, side, None)).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    [&header].into_iter().chain(rows).map(line).collect()
}

/// A report's table under its title, and a blank line.
pub fn titled(Table { title, header, rows }: Table) -> String {
    format!("{title}\n{}\n", table(&header, &rows))
}

#[cfg(test)]
mod tests {
    #[test]
    fn wide_characters_take_two_columns() {
        let rows = [vec!["北京".into(), "5".into()], vec!["a".into(), "1,200".into()]];
        assert_eq!(super::table(&["word", "n"], &rows), "word      n\n北京      5\na     1,200\n");
    }

    #[test]
    fn a_control_character_is_measured_as_its_escape() {
        let rows = [vec!["a\n".into(), "5".into()]];
        assert_eq!(super::table(&["word", "n"], &rows), "word     n\na\\u000a  5\n");
    }
}
