//! The report's tables, as plain text cells.

use super::numbers::{self, grouped, megahertz, percent, rounded};
use super::{Effect, Point, Report};
use crate::budgets::Check;
use crate::figures::{Cost, Figures};

/// Rows of text under a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    /// What it shows.
    pub title: String,
    /// One name a column.
    pub header: Vec<String>,
    /// As many cells each as `header` has.
    pub rows: Vec<Vec<String>>,
}

type Cell = fn(&Figures) -> String;

const BRIEF: &[(&str, Cell)] = &[
    ("accuracy % (95%)", |f| {
        numbers::share(f.recognition.accuracy, f.recognition.accuracy_interval)
    }),
    ("model B", |f| grouped(f.model_bytes.0)),
    ("cycles/frame", |f| grouped(f.timing.cycles_per_frame.mean.0)),
    ("min MHz", |f| f.timing.min_clock_hz.map_or("-".into(), megahertz)),
];

const MORE: &[(&str, Cell)] = &[
    ("worst frame", |f| grouped(f.timing.cycles_per_frame.worst.0)),
    ("latency ms", |f| format!("{:.1}", f.timing.latency_ms)),
    ("RAM B", |f| grouped(f.timing.ram_bytes.0)),
    ("working RAM B", |f| grouped(f.timing.working_ram_bytes.0)),
    ("analytic B", |f| grouped(f.analytic.bytes.0)),
    ("analytic instr.", |f| grouped(f.analytic.instructions)),
    ("est. µJ", |f| rounded(Cost::Energy.of(f))),
    ("est. mm²", |f| rounded(Cost::Area.of(f))),
];

/// A terminal shows only the best points of a longer table.
const MOST_BRIEF_ROWS: usize = 40;

impl Report {
    /// The points in one table, or in one a comparison, with as few columns as a terminal holds.
    pub fn brief_tables(&self) -> Vec<Table> {
        let table = |(title, points): (String, Vec<&Point>)| {
            if points.len() <= MOST_BRIEF_ROWS {
                return self.point_table(title, &points, BRIEF);
            }
            let mut best = points.clone();
            let cost = |point: &Point| {
                point.figures.as_ref().map_or(f64::INFINITY, |f| self.minimise.of(f))
            };
            best.sort_by(|a, b| {
                (b.passed, b.pareto).cmp(&(a.passed, a.pareto)).then(cost(a).total_cmp(&cost(b)))
            });
            best.truncate(MOST_BRIEF_ROWS / 2);
            self.point_table(
                format!("{title}: the best {} of {}", best.len(), points.len()),
                &best,
                BRIEF,
            )
        };
        self.groups().into_iter().map(table).collect()
    }

    /// The same with every point and every column. Each row begins with its point's id.
    pub(super) fn point_tables(&self) -> Vec<Table> {
        let columns = [BRIEF, MORE].concat();
        self.groups()
            .into_iter()
            .map(|(title, points)| self.point_table(title, &points, &columns))
            .collect()
    }

    /// The tables that follow the points, where they have rows.
    pub(super) fn further_tables(&self) -> Vec<Table> {
        let sets =
            self.groups().into_iter().filter_map(|(title, points)| self.set_table(&title, &points));
        sets.chain([self.effect_table(), self.data_table()])
            .filter(|table| !table.rows.is_empty())
            .collect()
    }

    pub(super) fn groups(&self) -> Vec<(String, Vec<&Point>)> {
        let groups = self.points.chunk_by(|a, b| a.comparison == b.comparison);
        let title =
            |points: &[Point]| points[0].comparison.clone().unwrap_or_else(|| "Points".into());
        groups.map(|points| (title(points), points.iter().collect())).collect()
    }

    /// The axes on which `points` differ.
    pub(super) fn varied_axes(&self, points: &[&Point]) -> Vec<&str> {
        let varies = |axis: &&str| {
            points.iter().any(|point| point.settings.get(*axis) != points[0].settings.get(*axis))
        };
        self.axes.iter().map(String::as_str).filter(varies).collect()
    }

    /// A table whose rows begin with the id and settings of each of `points`.
    fn by_point(
        &self,
        title: String,
        points: &[&Point],
        header: &[&str],
        cells: impl Fn(&Point) -> Vec<String>,
    ) -> Table {
        let axes = self.varied_axes(points);
        let row = |point: &&Point| {
            let settings = axes
                .iter()
                .map(|&axis| point.settings.get(axis).map_or("-".into(), numbers::setting));
            [point.id.to_string()].into_iter().chain(settings).chain(cells(point)).collect()
        };
        let header = [&["#"], &axes[..], header].concat().into_iter().map(String::from).collect();
        Table { title, header, rows: points.iter().map(row).collect() }
    }

    fn point_table(&self, title: String, points: &[&Point], columns: &[(&str, Cell)]) -> Table {
        let compared = points[0].comparison.is_some() || columns.len() > BRIEF.len();
        let mut header: Vec<&str> = columns.iter().map(|column| column.0).collect();
        if compared {
            header.insert(1, "difference (95%)");
        }
        header.extend(["basis", "result"]);
        self.by_point(title, points, &header, |point| {
            let cell = |(_, cell): &(_, Cell)| point.figures.as_ref().map_or("-".into(), cell);
            let mut cells: Vec<String> = columns.iter().map(cell).collect();
            if compared {
                cells.insert(
                    1,
                    point.versus.map_or("-".into(), |versus| {
                        format!("{} on #{}", numbers::difference(versus.difference), versus.point)
                    }),
                );
            }
            let basis = if point.verified { "verified" } else { "sampled" };
            cells.push(point.figures.as_ref().map_or("-", |_| basis).into());
            cells.push(self.result(point));
            cells
        })
    }

    pub(super) fn result(&self, point: &Point) -> String {
        let broken: Vec<_> =
            point.broke.iter().map(|check| numbers::budget_name(check.budget)).collect();
        let chosen = self.recommendation.as_ref().filter(|chosen| chosen.point == point.id);
        let result = match point {
            Point { error: Some(_), .. } => "error".into(),
            Point { passed: true, .. } => "pass".into(),
            _ if broken.is_empty() => format!("fail: as #{}", point.fails_at[0]),
            _ => format!("fail: {}", broken.join(", ")),
        };
        let fails_development = (point.figures.as_ref())
            .and_then(|figures| figures.recognition.development_accuracy.zip(self.budgets.accuracy))
            .is_some_and(|(accuracy, budget)| accuracy < budget);
        match chosen {
            Some(chosen) if chosen.meets_budgets => result + " (recommended)",
            Some(_) => result + " (nearest)",
            None if point.passed && fails_development => result + " (not on development sets)",
            None => result,
        }
    }

    /// Each budget beside the recommended design's worst value.
    pub(super) fn margin_table(&self) -> Option<Table> {
        let format_row = |check: &Check| {
            let [limit, value] =
                [check.limit, check.value].map(|it| numbers::amount(check.budget, it));
            vec![numbers::budget_name(check.budget).into(), limit, value, numbers::margin(check)]
        };
        let recommendation = self.recommendation.as_ref()?;
        Some(Table {
            title: format!("Budgets and margins of #{}", recommendation.point),
            header: ["budget", "limit", "value", "margin"].map(String::from).into(),
            rows: recommendation.margins.iter().map(format_row).collect(),
        })
    }

    /// Accuracy by test set, if there is more to show than the pooled figure.
    fn set_table(&self, title: &str, points: &[&Point]) -> Option<Table> {
        // Chips do not change accuracy, so in a grid the first stands for those after it.
        let mut points = points.to_vec();
        points.dedup_by(|a, b| {
            let both = a.figures.as_ref().zip(b.figures.as_ref());
            a.comparison.is_none()
                && both.is_some_and(|(a, b)| {
                    a.recognition == b.recognition && a.model_bytes == b.model_bytes
                })
        });
        let first = &points.iter().find_map(|point| point.figures.as_ref())?.recognition;
        let mut header: Vec<&str> = first.sets.iter().map(|set| set.name.as_str()).collect();
        header.extend((first.sets.len() > 1).then_some("mean of sets"));
        header.extend(first.float_accuracy.map(|_| "unpruned floats, pooled"));
        header.extend(first.development_accuracy.map(|_| "development"));
        let cells = |point: &Point| {
            let Some(Figures { recognition, .. }) = &point.figures else {
                return vec!["-".into(); header.len()];
            };
            let sets = recognition.sets.iter().map(|set| set.accuracy);
            let mean = (recognition.sets.len() > 1).then_some(recognition.mean_accuracy);
            let plain = [mean, recognition.float_accuracy, recognition.development_accuracy];
            sets.map(|set| numbers::share(set.value, [set.low, set.high]))
                .chain(plain.into_iter().flatten().map(percent))
                .collect()
        };
        (header.len() > 1)
            .then(|| self.by_point(format!("{title}: accuracy % by set"), &points, &header, cells))
    }

    pub(super) fn effect_table(&self) -> Table {
        let row = |effect: &Effect| {
            let change =
                format!("{} → {}", numbers::setting(&effect.from), numbers::setting(&effect.to));
            let within_noise = effect.pairs - effect.better - effect.worse;
            let tally = format!("{} / {within_noise} / {}", effect.better, effect.worse);
            let factors = effect
                .cost_factors
                .map(|factor| factor.map_or("-".into(), |by| format!("×{by:.2}")));
            [effect.axis.clone(), change, format!("{:+.1}", 100.0 * effect.accuracy), tally]
                .into_iter()
                .chain(factors)
                .collect()
        };
        let header = ["axis", "change", "accuracy, points", "pairs better / within noise / worse"];
        let header = header
            .into_iter()
            .chain(Cost::ALL.map(|cost| cost.label().0))
            .map(String::from)
            .collect();
        Table {
            title: "The effect of each axis".into(),
            header,
            rows: self.effects.iter().map(row).collect(),
        }
    }

    pub(super) fn data_table(&self) -> Table {
        let rows = self.data.iter().map(|source| {
            vec![
                source.name.clone(),
                source.role.into(),
                grouped(source.utterances as u64),
                source.hash.clone(),
            ]
        });
        let header = ["corpus", "role", "utterances", "hash"].map(String::from).into();
        Table { title: "Data".into(), header, rows: rows.collect() }
    }
}
