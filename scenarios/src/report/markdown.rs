//! `report.md`.

use super::{Report, Table, plot};
use crate::figures::Cost;

impl Report {
    /// The report as GitHub's Markdown.
    pub fn markdown(&self) -> String {
        let mut blocks = vec![format!("# {}", escape(&self.name))];
        blocks.extend(self.findings().iter().map(|finding| escape(finding)));
        blocks.extend(self.margin_table().iter().map(table));
        blocks.push(format!("![Accuracy against model size]({})", plot::file_name(Cost::Bytes)));
        blocks.extend(self.point_tables().iter().chain(&self.further_tables()).map(table));
        let notes: Vec<String> =
            self.notes().iter().map(|note| format!("- {}", escape(note))).collect();
        blocks.push(format!("## Notes\n\n{}\n", notes.join("\n")));
        blocks.join("\n\n")
    }
}

pub(crate) fn table(table: &Table) -> String {
    let row = |cells: &Vec<String>| {
        format!("\n| {} |", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    };
    let (rule, rows) = ("---|".repeat(table.header.len()), table.rows.iter().map(row));
    format!(
        "## {}\n{}\n|{rule}{}",
        escape(&table.title),
        row(&table.header),
        rows.collect::<String>()
    )
}

/// Keeps text from becoming markup, or from leaving its line or cell.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\`*_[]<>|&~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}
