//! A study's report as HTML, Markdown, CSV and JSON.

use std::path::Path;

use askama::Template;
use files::FileError;
use serde_json::json;

use super::{Figure, Findings};
use crate::report::{Table, csv, html, lines, markdown};

const CSV_HEADER: [&str; 9] =
    ["figure", "title", "line", "setting", "step", "quantity", "value", "low", "high"];

#[derive(Template)]
#[template(path = "study.html")]
struct StudyPage<'a> {
    report: &'a Findings,
    /// The table and the SVG markup of each figure.
    figures: &'a [(Table, String)],
}

impl Findings {
    /// Writes `report.{html,md,csv,json}` and a plot of each figure.
    pub fn write(&self, output_directory: &Path) -> Result<(), FileError> {
        let render_figure = |figure: &Figure| (figure.table(), lines::plot(figure, self.synthetic));
        let figures: Vec<_> = self.figures.iter().map(render_figure).collect();
        let mut blocks = vec![format!("# {}", markdown::escape(&self.name)), self.caveat()];
        for ((table, plot), number) in figures.iter().zip(1..) {
            let file_name = format!("figure-{number}.svg");
            files::write_atomic(output_directory.join(&file_name), plot)?;
            blocks.extend([markdown::table(table), format!("![Figure {number}]({file_name})")]);
        }
        let page = StudyPage { report: self, figures: &figures };
        let documents = [
            ("report.json", serde_json::to_string_pretty(self).expect("keys are strings") + "\n"),
            ("report.csv", self.render_csv()),
            ("report.md", blocks.join("\n\n") + "\n"),
            ("report.html", html::render_page(&page)),
        ];
        documents
            .into_iter()
            .try_for_each(|(name, text)| files::write_atomic(output_directory.join(name), text))
    }

    /// One row for each measurement.
    fn render_csv(&self) -> String {
        let mut writer = ::csv::Writer::from_writer(Vec::new());
        writer.write_record(CSV_HEADER).expect("writing to memory cannot fail");
        for (figure, number) in self.figures.iter().zip(1..) {
            for line in &figure.lines {
                for (step, reading) in figure.steps.iter().zip(&line.readings) {
                    let row = [
                        json!(number),
                        json!(figure.title),
                        json!(line.name),
                        json!(figure.across),
                        json!(step),
                        json!(figure.up),
                        json!(reading.value),
                        json!(reading.interval.map(|[low, _]| low)),
                        json!(reading.interval.map(|[_, high]| high)),
                    ];
                    let cells = row.iter().map(|value| csv::cell(Some(value)));
                    writer.write_record(cells).expect("rows are as long as CSV_HEADER");
                }
            }
        }
        String::from_utf8(writer.into_inner().expect("writing to memory cannot fail"))
            .expect("cells are UTF-8")
    }
}
