//! From measured points to a decision: verdicts, the Pareto front, a recommendation and each axis's
//! effect.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde_json::Value;
use trainer::intervals::Estimate;

use crate::budgets::{Budget, Budgets, Check};
use crate::figures::{Cost, Figures};
use crate::report::{Effect, Point, Recommendation, Report};

/// The most upgrades that a recommendation names.
const MAX_UPGRADES: usize = 3;

/// The budgets that an upgrade may violate: those that a larger model trades against.
const TRADABLE_BUDGETS: [Budget; 5] =
    [Budget::ModelBytes, Budget::ImageBytes, Budget::RamBytes, Budget::AreaMm2, Budget::Accuracy];

pub(crate) fn measured(points: &[Point]) -> impl Iterator<Item = (&Point, &Figures)> + Clone {
    points.iter().filter_map(|point| Some((point, point.figures.as_ref()?)))
}

/// Sets `margins`, `broke`, `fails_at` and `passed` from each point's figures.
pub(crate) fn assign_verdicts(points: &mut [Point], budgets: &Budgets) {
    let mut failures: HashMap<usize, Vec<usize>> = HashMap::new();
    for point in points.iter_mut() {
        let checks =
            point.figures.iter().flat_map(|it| budgets.checks(it, it.recognition.accuracy));
        point.margins = checks.collect();
        point.broke = point.margins.iter().copied().filter(Check::is_broken).collect();
        if point.figures.is_none() || !point.broke.is_empty() {
            failures.entry(point.design).or_default().push(point.id);
        }
    }
    for point in points {
        let failed_ids = failures.get(&point.design);
        point.passed = failed_ids.is_none();
        point.fails_at =
            failed_ids.into_iter().flatten().copied().filter(|&id| id != point.id).collect();
    }
}

/// Sets [`Point::pareto`], among the points of one comparison under the same conditions.
pub(crate) fn mark_pareto_front(report: &mut Report) {
    let mut groups: HashMap<_, Vec<(usize, [f64; 5])>> = HashMap::new();
    for (point, figures) in report.measured() {
        let [area, energy, clock, bytes] = Cost::ALL.map(|cost| cost.of(figures));
        let costs = [area, energy, clock, bytes, -figures.recognition.accuracy];
        let group = (&point.comparison, report.get_conditions(point));
        groups.entry(group).or_default().push((point.id, costs));
    }
    let dominates = |a: &[f64; 5], b: &[f64; 5]| a.iter().zip(b).all(|(a, b)| a <= b) && a != b;
    let mut front = Vec::new();
    for group in groups.values() {
        let undominated =
            group.par_iter().filter(|(_, costs)| !group.iter().any(|it| dominates(&it.1, costs)));
        front.par_extend(undominated.map(|(id, _)| *id));
    }
    front.into_iter().for_each(|id| report.points[id - 1].pareto = true);
}

/// For each budget, the check of `points` with the least margin.
pub(crate) fn find_worst_checks<'a>(points: impl IntoIterator<Item = &'a Point>) -> Vec<Check> {
    keep_worst_checks(points.into_iter().flat_map(|point| point.margins.iter().copied()))
}

fn keep_worst_checks(checks: impl Iterator<Item = Check>) -> Vec<Check> {
    let mut worst: BTreeMap<Budget, Check> = BTreeMap::new();
    for check in checks {
        let current = worst.entry(check.budget).or_insert(check);
        if check.margin() < current.margin() {
            *current = check;
        }
    }
    worst.into_values().collect()
}

/// One design's worst figures over its conditions.
pub(crate) struct WorstCase {
    /// On the test sets.
    pub checks: Vec<Check>,
    /// The accuracy budget on the development sets, if there are both.
    pub development_check: Option<Check>,
    /// By [`Cost::ALL`].
    costs: [f64; 4],
    /// On the development sets, or else the test sets.
    accuracy: f64,
    clock_hz: f64,
}

impl WorstCase {
    /// `conditions` is not empty.
    pub fn new(conditions: &[&Figures], budgets: &Budgets) -> Self {
        let checks = conditions.iter().flat_map(|it| budgets.checks(it, it.recognition.accuracy));
        let accuracy =
            conditions.iter().map(|it| it.recognition.for_choosing()).fold(1.0, f64::min);
        let limit = conditions[0].recognition.development_accuracy.and(budgets.accuracy);
        Self {
            checks: keep_worst_checks(checks),
            development_check: limit.map(|limit| Check {
                budget: Budget::Accuracy,
                limit,
                value: accuracy,
            }),
            costs: Cost::ALL
                .map(|cost| conditions.iter().map(|it| cost.of(it)).fold(0.0, f64::max)),
            accuracy,
            clock_hz: conditions[0].timing.clock_hz.0 as f64,
        }
    }

    pub fn get_cost(&self, cost: Cost) -> f64 {
        self.costs[cost as usize]
    }

    /// The sort key: violation on the test sets, then on the development sets, then the costs.
    fn compute_rank(&self, objective: Cost) -> Vec<f64> {
        let sum_excess = |checks: &[Check]| {
            let violations = checks.iter().filter(|check| check.is_broken());
            violations.fold(0.0, |sum, check| sum + check.excess())
        };
        let violations = [sum_excess(&self.checks), sum_excess(self.development_check.as_slice())];
        let tie_breaks = [-self.accuracy, self.clock_hz];
        [&violations[..], &[self.get_cost(objective)], &self.costs, &tie_breaks].concat()
    }
}

/// A design with figures under every condition.
struct RankedDesign<'a> {
    points: Vec<(&'a Point, &'a Figures)>,
    worst: WorstCase,
    rank: Vec<f64>,
}

fn compare_keys<T: PartialOrd>(a: T, b: T) -> Ordering {
    a.partial_cmp(&b).unwrap_or(Ordering::Equal)
}

/// The cheapest design that meets the budgets, or the one that violates them least.
pub(crate) fn recommend(report: &Report) -> Option<Recommendation> {
    let mut by_design: BTreeMap<usize, Vec<&Point>> = BTreeMap::new();
    report.points.iter().for_each(|point| by_design.entry(point.design).or_default().push(point));
    let designs = by_design.into_values().filter_map(|points| {
        let figures: Vec<_> = points.iter().map(|it| it.figures.as_ref()).collect::<Option<_>>()?;
        let worst = WorstCase::new(&figures, &report.budgets);
        let rank = worst.compute_rank(report.minimise);
        Some(RankedDesign { points: points.into_iter().zip(figures).collect(), worst, rank })
    });
    let designs: Vec<RankedDesign> = designs.collect();
    let best = designs.iter().min_by(|a, b| compare_keys(&a.rank, &b.rank))?;
    let rank_condition = |figures: &Figures| {
        WorstCase::new(&[figures], &report.budgets).compute_rank(report.minimise)
    };
    let &(point, _) =
        best.points.iter().max_by(|a, b| compare_keys(rank_condition(a.1), rank_condition(b.1)))?;

    let conditions = report.get_conditions(point);
    let upgrades = select_upgrades(&designs, best).into_iter().filter_map(|upgrade| {
        let mut points = upgrade.points.iter().map(|(point, _)| point);
        points.find(|point| report.get_conditions(point) == conditions).map(|point| point.id)
    });
    Some(Recommendation {
        point: point.id,
        meets_budgets: point.passed,
        margins: best.worst.checks.clone(),
        upgrades: upgrades.collect(),
    })
}

/// Evenly spaced steps of the size-accuracy staircase above `best`, ending with the most accurate.
fn select_upgrades<'a>(
    designs: &'a [RankedDesign<'a>],
    best: &'a RankedDesign<'a>,
) -> Vec<&'a RankedDesign<'a>> {
    let get_bytes = |design: &RankedDesign| design.worst.get_cost(Cost::Bytes);
    let is_eligible = |design: &&RankedDesign| {
        let mut violations = design.worst.checks.iter().filter(|check| check.is_broken());
        get_bytes(design) > get_bytes(best)
            && violations.all(|check| TRADABLE_BUDGETS.contains(&check.budget))
    };
    let mut staircase: Vec<_> = designs.iter().filter(is_eligible).collect();
    let get_key =
        |design: &'a RankedDesign| (get_bytes(design), -design.worst.accuracy, &design.rank);
    staircase.sort_by(|a, b| compare_keys(get_key(a), get_key(b)));
    staircase.insert(0, best);
    staircase.dedup_by(|next, previous| next.worst.accuracy <= previous.worst.accuracy);
    let step_count = staircase.len() - 1;
    let mut steps: Vec<_> =
        (1..=MAX_UPGRADES).map(|n| (n * step_count).div_ceil(MAX_UPGRADES)).collect();
    steps.dedup();
    steps.into_iter().filter(|&step| step > 0).map(|step| staircase[step]).collect()
}

/// The effect of changing `axis`, from `pairs` of figures before and after with the accuracy gain.
pub(crate) fn compute_effect(
    axis: &str,
    from: &Value,
    to: &Value,
    pairs: &[(&Figures, &Figures, Estimate)],
) -> Option<Effect> {
    let gains = || pairs.iter().map(|pair| pair.2);
    let compute_factor = |cost: Cost| {
        let logs =
            pairs.iter().map(|(before, after, _)| libm::log(cost.of(after) / cost.of(before)));
        let logs: Vec<f64> = logs.filter(|log| log.is_finite()).collect();
        (!logs.is_empty()).then(|| libm::exp(logs.iter().sum::<f64>() / logs.len() as f64))
    };
    (!pairs.is_empty()).then(|| Effect {
        axis: axis.into(),
        from: from.clone(),
        to: to.clone(),
        pairs: pairs.len(),
        accuracy: gains().map(|gain| gain.value).sum::<f64>() / pairs.len() as f64,
        better: gains().filter(|gain| gain.low > 0.0).count(),
        worse: gains().filter(|gain| gain.high < 0.0).count(),
        cost_factors: Cost::ALL.map(compute_factor),
    })
}
