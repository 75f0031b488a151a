//! The report's sentences, as plain text.

use super::numbers::{self, amount, budget_name, grouped, megahertz, rounded};
use super::{Point, Report};
use crate::budgets::Check;
use crate::choice;
use crate::figures::{Cost, Figures};

/// The most points that a sentence about one error names.
const MAX_LISTED_POINTS: usize = 10;

impl Report {
    /// The settings that tell `point` from the others.
    pub(super) fn describe(&self, point: &Point, axes: &[&str]) -> String {
        let setting =
            |&axis: &&str| Some(format!("{axis} {}", numbers::setting(point.settings.get(axis)?)));
        let settings: Vec<String> = axes.iter().filter_map(setting).collect();
        if settings.is_empty() {
            format!("#{}", point.id)
        } else {
            format!("#{} ({})", point.id, settings.join(", "))
        }
    }

    pub(super) fn all_varied_axes(&self) -> Vec<&str> {
        self.varied_axes(&self.points.iter().collect::<Vec<_>>())
    }

    /// What to build, what it costs and what more memory buys; then any points that went wrong.
    pub fn findings(&self) -> Vec<String> {
        let axes = self.all_varied_axes();
        let mut findings = self.describe_recommendation(&axes).unwrap_or_default();
        if self.synthetic {
            findings
                .push("The speech is synthetic: accuracy here says nothing of real speech.".into());
        }
        let partly_used = self.data.iter().filter(|source| source.off_list > 0);
        findings.extend(partly_used.map(|source| {
            format!(
                "{} utterances of {} are left out: their words are not on its list.",
                source.off_list, source.name
            )
        }));
        findings.extend(self.warnings.iter().cloned());
        let mut failures: Vec<(&str, Vec<String>)> = Vec::new();
        for point in &self.points {
            let Some(error) = &point.error else { continue };
            match failures.iter_mut().find(|(known, _)| known == error) {
                Some((_, ids)) => ids.push(format!("#{}", point.id)),
                None => failures.push((error, vec![format!("#{}", point.id)])),
            }
        }
        findings.extend(failures.iter().map(|(error, ids)| {
            let (listed, rest) = ids.split_at(ids.len().min(MAX_LISTED_POINTS));
            let rest =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            format!("{}{rest} could not be measured: {error}", listed.join(", "))
        }));
        findings
    }

    fn describe_recommendation(&self, axes: &[&str]) -> Option<Vec<String>> {
        let recommendation = self.recommendation.as_ref()?;
        let point = self.point(recommendation.point);
        let figures = point.figures.as_ref()?;
        let (conditions, choices): (Vec<&str>, Vec<&str>) =
            axes.iter().partition(|&&axis| self.conditions.iter().any(|name| name == axis));
        let (name, cost) = (self.describe(point, &choices), self.minimise.label().0);
        let design = || self.get_design_points(point).flat_map(|point| &point.figures);
        let development_accuracy =
            design().filter_map(|it| it.recognition.development_accuracy).reduce(f64::min);
        let meets_development =
            development_accuracy.zip(self.budgets.accuracy).map(|(value, limit)| value >= limit);

        let mut scope = String::new();
        if !conditions.is_empty() {
            scope += &format!(" at every {}", conditions.join(" and "));
        }
        if meets_development == Some(true) {
            scope += ", on the development and test sets";
        }
        let verdict = match (recommendation.meets_budgets, meets_development) {
            (true, Some(false)) => format!(
                "Build {name}: it meets the budgets{scope} on the test sets. No such design meets the accuracy budget on the development sets too, and its {}% there is the nearest.",
                numbers::percent(development_accuracy?)
            ),
            (true, _) => format!(
                "Build {name}: it has the least {cost} of the designs that meet the budgets{scope}."
            ),
            (false, _) => format!(
                "No point meets the budgets. The nearest is {name}, which breaks {}.",
                list_violations(&recommendation.margins)
            ),
        };
        let format_margin =
            |check: &Check| format!("{} {}", budget_name(check.budget), numbers::margin(check));
        let margins: Vec<String> = recommendation.margins.iter().map(format_margin).collect();
        let mut lines = vec![format!("{verdict} Margins: {}.", margins.join(", "))];

        lines.push(match self.get_design_points(point).all(|point| point.verified) {
            true => format!(
                "Verified: all {} test utterances ran on its chip.",
                grouped(figures.timing.utterances_simulated as u64)
            ),
            false => format!(
                "Not verified: {} of {} test utterances ran on its chip, and the others can need a faster clock.",
                figures.timing.utterances_simulated, figures.recognition.utterances
            ),
        });
        if !conditions.is_empty() {
            lines.push(format!(
                "Its lowest accuracy is at {}. The margins and the next figures are the worst under any condition.",
                self.describe(
                    self.get_design_points(point).min_by(|a, b| get_accuracy(a).total_cmp(&get_accuracy(b)))?,
                    &conditions
                )
            ));
        }
        lines.push(summarize_design(&design().collect::<Vec<_>>()));
        let is_within_noise = |figures: &Figures| {
            let [low, high] = figures.recognition.accuracy_interval;
            self.budgets.accuracy.is_some_and(|budget| (low..high).contains(&budget))
        };
        if design().any(is_within_noise) {
            lines.push("Its accuracy is within noise of the budget.".into());
        }
        let describe_upgrade = |&id: &usize| {
            let upgrade = self.point(id);
            let extra_kib = Cost::Bytes.of(upgrade.figures.as_ref()?) - Cost::Bytes.of(figures);
            let versus = upgrade.versus?;
            let noise = if versus.within_noise { ", which is within noise" } else { "" };
            let (gain, name) = (100.0 * versus.difference.value, self.describe(upgrade, &choices));
            let verdict = match upgrade.passed {
                true => "meets the budgets".into(),
                false => {
                    let checks = choice::find_worst_checks(self.get_design_points(upgrade));
                    format!("breaks {}", list_violations(&checks))
                }
            };
            Some(format!(
                "{extra_kib:.1} KiB more buys {gain:+.1} points{noise}: {name}. It {verdict}."
            ))
        };
        lines.extend(recommendation.upgrades.iter().filter_map(describe_upgrade));
        Some(lines)
    }

    /// How the figures were got, and how far to trust them.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some((_, figures)) = self.measured().next() {
            let budgets = &self.budgets;
            let checks = budgets
                .checks(figures, 0.0)
                .into_iter()
                .skip(1)
                .map(|check| (check.budget, check.limit));
            let clock =
                budgets.clock_hz.map(|clock| (crate::budgets::Budget::ClockHz, clock.0 as f64));
            let limits = clock.into_iter().chain(checks).map(|(budget, limit)| {
                format!("{} {}", budget_name(budget), amount(budget, limit))
            });
            let limits: Vec<String> =
                ["no sample dropped".into()].into_iter().chain(limits).collect();
            notes.push(format!("Budgets: {}.", limits.join("; ")));
            let hashes =
                |role| self.data.iter().filter(move |it| it.role == role).map(|it| &it.hash);
            if hashes("development").any(|hash| hashes("test").any(|other| other == hash)) {
                notes.push("A development set is also a test set, so the choice's accuracy is optimistically biased.".into());
            }
            if self.recommendation.is_some() && figures.recognition.development_accuracy.is_none() {
                notes.push("There is no development set, so the choice was made on the test data and its accuracy is optimistically biased.".into());
            }
            if figures.recognition.development_accuracy.is_some() && budgets.accuracy.is_some() {
                notes.push("Development accuracy ranks the designs, and the recommended one must also meet the accuracy budget on the test sets, which biases its test accuracy upward when it is near the budget.".into());
            }
        }
        notes.push(self.coverage());
        notes.push("Intervals resample speakers, or words where a set has one speaker. A difference is taken on the same utterances, and ~ marks one that is within noise.".into());
        let unverified =
            self.measured().filter(|(_, figures)| !figures.timing.rtl_verified).count();
        notes.push(match unverified {
            0 => "Every chip's cycle counts match the RTL.".into(),
            count => {
                format!("The chips of {count} points have no RTL to check their cycle counts.")
            }
        });
        notes.push(format!(
            "Energy and area are estimates, good for ranking designs and not for a datasheet. {}",
            self.technology.join(" ")
        ));
        notes.push(format!("Made by uttersim {} with firmware {}.", self.uttersim, self.firmware));
        notes
    }

    /// How much was measured.
    pub fn coverage(&self) -> String {
        let format_range = |verified: Option<bool>, count: fn(&Figures) -> usize| {
            let points = self.measured().filter(|it| verified.is_none_or(|v| it.0.verified == v));
            let counts = points.map(|(_, figures)| count(figures) as u64);
            Some(match (counts.clone().min()?, counts.max()?) {
                (min, max) if min == max => grouped(max),
                (min, max) => format!("{} to {}", grouped(min), grouped(max)),
            })
        };
        let [passed_count, verified_count] = [|it: &&Point| it.passed, |it: &&Point| it.verified]
            .map(|is_counted| self.points.iter().filter(is_counted).count());
        let sentences = [
            Some(format!("{passed_count} of {} points pass.", self.points.len())),
            self.search.map(|search| {
                format!(
                    "A search chose them from {} designs, and skipped {} for their size.",
                    grouped(search.space),
                    search.skipped
                )
            }),
            format_range(None, |it| it.recognition.utterances)
                .map(|count| format!("Accuracy covers {count} utterances per point.")),
            (verified_count > 0).then(|| {
                format!("Verified points ({verified_count}) ran all of them on the chip.")
            }),
            format_range(Some(false), |it| it.timing.utterances_simulated)
                .map(|count| format!("Sampled points ran {count}, the heaviest included.")),
        ];
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

fn get_accuracy(point: &Point) -> f64 {
    point.figures.as_ref().map_or(0.0, |figures| figures.recognition.accuracy)
}

fn list_violations(checks: &[Check]) -> String {
    let violations = checks.iter().filter(|check| check.is_broken()).map(numbers::breach);
    violations.collect::<Vec<_>>().join(" and ")
}

/// The worst of each figure over one design's conditions.
fn summarize_design(conditions: &[&Figures]) -> String {
    let find_max = |get: &dyn Fn(&Figures) -> f64| {
        conditions.iter().map(|figures| get(figures)).fold(f64::MIN, f64::max)
    };
    let clocks: Option<Vec<_>> = conditions.iter().map(|it| it.timing.min_clock_hz).collect();
    let clock = (clocks.into_iter().flatten().max())
        .map_or("no clock is enough".into(), |clock| format!("{} MHz is enough", megahertz(clock)));
    format!(
        "It is {}% right with {} bytes of model and {} of RAM ({} working); {clock}; about {} µJ per utterance and {} mm².",
        numbers::percent(-find_max(&|it| -it.recognition.accuracy)),
        grouped(find_max(&|it| it.model_bytes.0 as f64) as u64),
        grouped(find_max(&|it| it.timing.ram_bytes.0 as f64) as u64),
        grouped(find_max(&|it| it.timing.working_ram_bytes.0 as f64) as u64),
        rounded(find_max(&|it| Cost::Energy.of(it))),
        rounded(find_max(&|it| Cost::Area.of(it))),
    )
}
