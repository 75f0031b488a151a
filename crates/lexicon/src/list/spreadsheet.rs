//! Reads the rows of an Excel or OpenDocument workbook.

use std::io::Cursor;

use calamine::{Data, Range, Reader, SheetType, SheetVisible};

use super::cells::clean_cell;
use super::{ListError, ListReader, Row};

/// Whether `bytes` starts as a ZIP archive (xlsx, ods) or a compound file (xls) does.
pub fn is_spreadsheet(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0")
}

impl ListReader<'_> {
    /// The rows of the requested worksheet, or of the first visible one that has any.
    pub(super) fn read_spreadsheet(&mut self, bytes: &[u8]) -> Result<Vec<Row>, ListError> {
        let name = self.name;
        let to_error = |cause| ListError::Spreadsheet { name: name.into(), cause: Box::new(cause) };
        let mut workbook =
            calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(to_error)?;
        if let Some(sheet) = &self.format.sheet {
            let available = workbook.sheet_names();
            if !available.contains(sheet) {
                return Err(ListError::UnknownSheet {
                    name: name.into(),
                    sheet: sheet.clone(),
                    available,
                });
            }
            return Ok(collect_rows(&workbook.worksheet_range(sheet).map_err(to_error)?));
        }
        let mut first_rows = Vec::new();
        for sheet in workbook.sheets_metadata().to_vec() {
            if sheet.typ != SheetType::WorkSheet || sheet.visible != SheetVisible::Visible {
                continue;
            }
            let rows = collect_rows(&workbook.worksheet_range(&sheet.name).map_err(to_error)?);
            if first_rows.is_empty() {
                first_rows = rows;
            } else if !rows.is_empty() {
                self.warnings.push(format!(
                    "{name}: sheet `{}` is not read; select it with --sheet",
                    sheet.name
                ));
            }
        }
        Ok(first_rows)
    }
}

/// Rows and columns are numbered as the spreadsheet shows them.
fn collect_rows(range: &Range<Data>) -> Vec<Row> {
    let (first_row, first_column) = range.start().unwrap_or_default();
    let rows = (first_row as usize + 1..).zip(range.rows()).map(|(line, values)| {
        let mut cells = vec![String::new(); first_column as usize];
        cells.extend(values.iter().map(|value| match value {
            Data::Error(_) => String::new(),
            _ => clean_cell(&value.to_string().replace('\n', " ")),
        }));
        Row { line, cells }
    });
    rows.filter(|row| row.iter_filled().next().is_some()).collect()
}
