//! Selects the columns of a table that contain names and pronunciations.

use std::collections::HashSet;

use super::cells::{is_contact_detail, is_data, is_department, is_pronunciation};
use super::header::{Role, find_role, normalize_title};
use super::{ListEntry, ListError, ListReader, Row};
use crate::pinyin::is_hanzi;

/// The rows of entries, and the header above them.
struct Table<'a> {
    header: Option<&'a Row>,
    /// By column; `None` for an absent or unknown title.
    roles: Vec<Option<Role>>,
    rows: Vec<&'a Row>,
}

/// Column indices.
struct Layout {
    /// A row's label is made of the first of these groups in which it has text.
    name_groups: Vec<Vec<usize>>,
    pronunciations: Vec<usize>,
}

impl<'a> Table<'a> {
    /// The columns that are not empty.
    fn iter_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&column| self.iter_cells(column).next().is_some())
    }

    fn iter_cells(&self, column: usize) -> impl Iterator<Item = &'a str> {
        self.rows.iter().map(move |row| row.get_cell(column)).filter(|cell| !cell.is_empty())
    }

    /// Whether `predicate` holds for more than half of the rows that have text in `column`.
    fn holds_for_most(&self, column: usize, predicate: impl Fn(&Row, &str) -> bool) -> bool {
        let rows = self.rows.iter().filter(|row| !row.get_cell(column).is_empty());
        2 * rows.clone().filter(|row| predicate(row, row.get_cell(column))).count() > rows.count()
    }

    fn is_data_column(&self, column: usize) -> bool {
        self.holds_for_most(column, |_, cell| is_data(cell))
    }

    fn is_pronunciation_column(&self, column: usize, name_column: usize) -> bool {
        self.holds_for_most(column, |row, cell| is_pronunciation(row.get_cell(name_column), cell))
    }

    /// Whether `column` counts the rows.
    fn is_index_column(&self, column: usize) -> bool {
        let parse = |cell: &str| cell.trim_end_matches(['.', ')', '、']).parse::<u64>().ok();
        let values: Option<Vec<u64>> = self.iter_cells(column).map(parse).collect();
        values.is_some_and(|values| {
            values.len() > 1 && values[0] <= 1 && values.is_sorted_by(|a, b| a < b)
        })
    }

    fn find_columns(&self, roles: &[Role]) -> Vec<usize> {
        let has_role =
            |&column: &usize| self.roles[column].is_some_and(|role| roles.contains(&role));
        self.iter_columns().filter(has_role).collect()
    }

    /// Whether a column of words respells the names, as `Dr. Smith<TAB>doctor smith` does, and is
    /// not another attribute of them.
    fn is_respelling_column(&self, column: usize, name_column: usize) -> bool {
        let resembles_name = |row: &Row, cell: &str| {
            let name = row.get_cell(name_column);
            let get_initial = |text: &str| text.chars().next().map(|c| c.to_ascii_lowercase());
            get_initial(name) == get_initial(cell)
                || cell.chars().any(|c| is_hanzi(c) && name.contains(c))
                || cell.starts_with(char::is_lowercase)
                || cell.contains(is_hanzi) && !name.contains(is_hanzi)
                || is_pronunciation(name, cell)
                || !cell.contains(char::is_lowercase)
                    && !cell.contains(is_hanzi)
                    && cell.contains(' ')
        };
        let cell_count = self.iter_cells(column).count();
        let distinct_count = self.iter_cells(column).collect::<HashSet<_>>().len();
        let is_sparse = cell_count == 1 || 2 * cell_count <= self.rows.len();
        4 * distinct_count >= 3 * cell_count
            && (is_sparse || self.holds_for_most(column, resembles_name))
    }
}

impl ListReader<'_> {
    /// The entries of a table. In a tab-separated file with no header, the columns after the name
    /// are pronunciations unless their contents show otherwise.
    pub(super) fn extract_entries(
        &mut self,
        rows: &[Row],
        is_tab_separated: bool,
    ) -> Result<Vec<ListEntry>, ListError> {
        let (header, mut rows) = self.split_header(rows)?;
        // Tabs that indent or align a typed list do not delimit empty columns.
        let is_ragged = rows.iter().any(|row| row.cells.len() != rows[0].cells.len());
        let compacted: Vec<Row>;
        if is_tab_separated && header.is_none() && is_ragged && self.format.name_columns.is_empty()
        {
            let compact = |row: &&Row| Row {
                line: row.line,
                cells: row.iter_filled().map(String::from).collect(),
            };
            compacted = rows.iter().map(compact).collect();
            rows = compacted.iter().collect();
        }
        let Some(width) = rows.iter().map(|row| row.cells.len()).max() else {
            return Ok(Vec::new());
        };
        let width = width.max(header.map_or(0, |header| header.cells.len()));
        let roles = (0..width).map(|column| find_role(header?.get_cell(column))).collect();
        let table = Table { header, roles, rows };
        let Layout { name_groups, pronunciations } =
            self.select_layout(&table, is_tab_separated)?;

        let (mut entries, mut unnamed_lines) = (Vec::new(), Vec::new());
        for row in &table.rows {
            let join = |group: &Vec<usize>| {
                let mut parts: Vec<&str> =
                    group.iter().map(|&column| row.get_cell(column)).collect();
                let has_family_name = group
                    .last()
                    .is_some_and(|&column| table.roles[column] == Some(Role::FamilyName));
                if has_family_name
                    && self.format.name_columns.is_empty()
                    && parts.iter().all(|part| part.chars().all(is_hanzi))
                {
                    parts.rotate_right(1);
                }
                join_name_parts(&parts)
            };
            let Some(label) = name_groups.iter().map(join).find(|label| !label.is_empty()) else {
                unnamed_lines.push(row.line);
                continue;
            };
            // Spreadsheets mark a missing value with a dash or N/A.
            let is_given = |cell: &&str| {
                cell.contains(char::is_alphanumeric)
                    && !["N/A", "#N/A", "n/a", "NULL"].contains(cell)
            };
            let cells = pronunciations.iter().map(|&column| row.get_cell(column)).filter(is_given);
            entries.push(ListEntry {
                label,
                pronunciations: cells.map(String::from).collect(),
                line: row.line,
            });
        }
        self.add_repeated_warning(&unnamed_lines, "skipped a row with no name");
        strip_numbering(&mut entries);
        Ok(entries)
    }

    fn select_layout(
        &mut self,
        table: &Table,
        is_tab_separated: bool,
    ) -> Result<Layout, ListError> {
        let resolve = |columns: &[String]| {
            columns
                .iter()
                .map(|column| self.resolve_column(table, column))
                .collect::<Result<Vec<_>, _>>()
        };
        let (given_names, given_pronunciations) =
            (resolve(&self.format.name_columns)?, resolve(&self.format.pronunciation_columns)?);
        let mut name_groups = match given_names.is_empty() {
            true => self.find_titled_names(table)?,
            false => vec![given_names],
        };
        let is_inferred = name_groups.is_empty();
        if is_inferred {
            name_groups.push(vec![self.infer_name_column(
                table,
                &given_pronunciations,
                is_tab_separated,
            )?]);
        }
        if !given_pronunciations.is_empty() {
            return Ok(Layout { name_groups, pronunciations: given_pronunciations });
        }

        let name_column = name_groups[0][0];
        let (mut pronunciations, mut ignored) = (Vec::new(), Vec::new());
        let has_data = table
            .iter_columns()
            .any(|column| column != name_column && table.is_data_column(column));
        for column in table
            .iter_columns()
            .filter(|column| !name_groups.iter().any(|group| group.contains(column)))
        {
            let role = table.roles[column];
            let is_untitled = table.header.is_none_or(|header| header.get_cell(column).is_empty());
            if table.is_data_column(column) {
                ignored.push(column);
            } else if role == Some(Role::Pronunciation)
                || role.is_none() && table.is_pronunciation_column(column, name_column)
            {
                pronunciations.push(column);
            } else if !is_inferred
                || role.is_some()
                || table.holds_for_most(column, |_, cell| is_department(cell))
            {
                ignored.push(column);
            } else if is_tab_separated
                && is_untitled
                && !has_data
                && table.is_respelling_column(column, name_column)
            {
                pronunciations.push(column);
            } else {
                return Err(self.build_ambiguity_error(table, [name_column, column]));
            }
        }
        if is_inferred && !ignored.is_empty() {
            let numbers: Vec<String> =
                ignored.iter().map(|column| (column + 1).to_string()).collect();
            let message = format!(
                "names are read from column {}, and column {} is ignored; see --name-column and --pronunciation-column",
                name_column + 1,
                numbers.join(" and column ")
            );
            self.add_warning(table.rows[0].line, message);
        }
        Ok(Layout { name_groups, pronunciations })
    }

    /// The groups of name columns that the header identifies.
    fn find_titled_names(&self, table: &Table) -> Result<Vec<Vec<usize>>, ListError> {
        let mut names = table.find_columns(&[Role::FullName]);
        if names.is_empty() {
            names = table.find_columns(&[Role::Name, Role::GenericName]);
        }
        if names.len() > 1 {
            names.retain(|&column| !table.is_data_column(column));
        }
        if let [first, second, ..] = names[..] {
            return Err(self.build_ambiguity_error(table, [first, second]));
        }
        let [given, middle, family] = [Role::GivenName, Role::MiddleName, Role::FamilyName]
            .map(|role| table.find_columns(&[role]));
        // Beside a surname column, "Name" is the given name.
        let is_given_name = given.is_empty()
            && !family.is_empty()
            && table.find_columns(&[Role::FullName]).is_empty();
        let mut groups = match is_given_name {
            true => vec![[names, middle, family].concat()],
            false => vec![names, [given, middle, family].concat()],
        };
        groups.retain(|group| !group.is_empty());
        if groups.is_empty() {
            // An empty name column leaves its rows unnamed; another column does not replace it.
            let is_name = |role: &Option<Role>| {
                matches!(
                    role,
                    Some(Role::FullName | Role::Name | Role::GivenName | Role::FamilyName)
                )
            };
            groups.extend(table.roles.iter().position(is_name).map(|column| vec![column]));
        }
        if !groups.is_empty() {
            groups.extend(
                table.find_columns(&[Role::Company]).into_iter().map(|column| vec![column]),
            );
        }
        Ok(groups)
    }

    /// The first column of text, unless it is the pronunciation of a neighbouring column.
    fn infer_name_column(
        &self,
        table: &Table,
        pronunciations: &[usize],
        is_tab_separated: bool,
    ) -> Result<usize, ListError> {
        let mut columns: Vec<usize> =
            table.iter_columns().filter(|column| !pronunciations.contains(column)).collect();
        let is_text = |&column: &usize| !table.is_data_column(column);
        if columns.iter().any(|column| table.roles[*column].is_none() && is_text(column)) {
            columns.retain(|&column| table.roles[column].is_none());
        }
        let Some(position) = columns.iter().position(is_text) else {
            return Ok(columns.first().copied().unwrap_or(0));
        };
        let column = columns[position];
        if let Some(&next) = columns.get(position + 1)
            && !is_tab_separated
            && table.holds_for_most(next, |_, cell| cell.contains(is_hanzi))
            && table.is_pronunciation_column(column, next)
        {
            return Ok(next);
        }
        match columns[..position].last() {
            Some(&previous) if table.is_pronunciation_column(column, previous) => Ok(previous),
            // `911<TAB>emergency` may be a label and its respelling, or an extension and its name.
            Some(&previous)
                if is_tab_separated
                    && table.header.is_none()
                    && columns.len() == 2
                    && !table.is_index_column(previous)
                    && !is_contact_column(table, previous) =>
            {
                Err(self.build_ambiguity_error(table, [previous, column]))
            }
            _ => Ok(column),
        }
    }

    /// The index of the column with the title or number `column`.
    fn resolve_column(&self, table: &Table, column: &str) -> Result<usize, ListError> {
        let width = table.roles.len();
        let get_title = |index: usize| table.header.map_or("", |header| header.get_cell(index));
        let title = normalize_title(column);
        let by_number = column.parse::<usize>().ok().filter(|number| (1..=width).contains(number));
        let index = (by_number.map(|number| number - 1))
            .or_else(|| (0..width).find(|&index| get_title(index) == column))
            .or_else(|| {
                (0..width)
                    .find(|&index| !title.is_empty() && normalize_title(get_title(index)) == title)
            });
        index.ok_or_else(|| ListError::UnknownColumn {
            name: self.name.into(),
            column: column.into(),
            available: (0..width)
                .map(|index| format!("{} {}", index + 1, get_title(index)).trim_end().into())
                .collect(),
        })
    }

    fn build_ambiguity_error(&self, table: &Table, columns: [usize; 2]) -> ListError {
        let row = table
            .rows
            .iter()
            .find(|row| !row.get_cell(columns[1]).is_empty())
            .unwrap_or(&table.rows[0]);
        let columns =
            columns.map(|column| (column + 1, row.get_cell(column).chars().take(40).collect()));
        ListError::AmbiguousColumns { name: self.name.into(), line: row.line, columns }
    }
}

fn is_contact_column(table: &Table, column: usize) -> bool {
    table.holds_for_most(column, |_, cell| is_contact_detail(cell))
}

/// Joins the non-empty `parts` with spaces, except between Chinese characters.
pub(super) fn join_name_parts(parts: &[&str]) -> String {
    let mut name = String::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        if !(name.is_empty() || name.ends_with(is_hanzi) && part.starts_with(is_hanzi)) {
            name.push(' ');
        }
        name += part;
    }
    name
}

/// Removes `1.`, `2.` and so on from the labels of a numbered list.
fn strip_numbering(entries: &mut [ListEntry]) {
    let strip = |(number, entry): (usize, &ListEntry)| {
        let rest = entry
            .label
            .strip_prefix(&number.to_string())?
            .strip_prefix(|c| ".,):".contains(files::narrow(c)))?;
        let is_name = !rest.is_empty() && !rest.starts_with(|c: char| c.is_ascii_digit());
        is_name.then(|| rest.trim_start().to_owned())
    };
    let labels: Option<Vec<String>> = (1..).zip(entries.iter()).map(strip).collect();
    for (entry, label) in entries.iter_mut().zip(labels.unwrap_or_default()) {
        entry.label = label;
    }
}
