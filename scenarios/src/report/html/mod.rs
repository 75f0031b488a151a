//! `report.html` of a sweep or a study: one file that needs no network.
//!
//! The templates in `templates/` lay out the text. A sweep's points are embedded as JSON (`data`),
//! from which the scripts in this directory render the table, the plot and the details.

mod columns;
mod data;

use askama::Template;

use self::data::PageData;
use super::{Report, Table, plot, svg};

pub(crate) const STYLES: [&str; 2] = [svg::STYLE, include_str!("page.css")];

/// In dependency order: the files share one global scope.
const SCRIPT: &str = concat!(
    include_str!("dom.js"),
    include_str!("data.js"),
    include_str!("state.js"),
    include_str!("query.js"),
    include_str!("scatter.js"),
    include_str!("timeline.js"),
    include_str!("details.js"),
    include_str!("tables.js"),
    include_str!("main.js"),
);

/// The plot for readers without JavaScript adds about 110 bytes a point.
const MAX_STATIC_PLOT_POINTS: usize = 2_000;

#[derive(Template)]
#[template(path = "sweep.html")]
struct SweepPage<'a> {
    report: &'a Report,
    meets_budgets: bool,
    margin_table: Option<Table>,
    /// SVG markup.
    static_plot: Option<String>,
    tables: Vec<Table>,
    data: PageData<'a>,
}

impl Report {
    /// The report as a page.
    pub fn html(&self) -> String {
        let tables = [self.effect_table(), self.data_table()];
        let page = SweepPage {
            report: self,
            meets_budgets: match &self.recommendation {
                Some(recommendation) => recommendation.meets_budgets,
                None => self.succeeded(),
            },
            margin_table: self.margin_table(),
            static_plot: (self.points.len() <= MAX_STATIC_PLOT_POINTS)
                .then(|| plot::standalone(self, self.minimise)),
            tables: tables.into_iter().filter(|table| !table.rows.is_empty()).collect(),
            data: PageData::new(self),
        };
        render_page(&page)
    }
}

/// Control characters, which HTML does not allow, become `\u001b` and the like. JSON reads those too.
pub(crate) fn render_page(page: &impl Template) -> String {
    let html = page.render().expect("a page's data has only string keys");
    // A checkout on Windows may give the scripts CRLF endings.
    files::escape_controls_multiline(&html.replace("\r\n", "\n"))
}
