//! Runs a search: proposes designs, measures them under every condition and feeds back the costs.

use std::collections::HashSet;

use super::SweepError;
use super::assemble::Assembler;
use super::plan::{Address, Candidate, check_point_count};
use super::schedule::Scheduler;
use super::search::{Reading, Search};
use crate::budgets::Check;
use crate::choice::WorstCase;
use crate::figures::Figures;
use crate::report::SearchSummary;
use crate::scenario::{Choice, SearchSettings, count_choices, enumerate_choices};

/// The points that the search measured, in the order of the grid.
pub(super) fn explore_space(
    scheduler: &mut Scheduler,
    settings: SearchSettings,
) -> Result<(Vec<Candidate>, SearchSummary), SweepError> {
    let plan = scheduler.plan;
    let (space, budgets) = (&plan.grids[0].space, &plan.scenario.budgets);
    let design_sizes = space.select_sizes(|axis| !axis.is_condition());
    let condition_sizes = space.select_sizes(|axis| axis.is_condition());
    let point_count = count_choices(&condition_sizes).saturating_mul(settings.evaluations as u64);
    check_point_count(point_count, "the search measures", "lower search.evaluations")?;
    let build_candidate = |choice: Choice| plan.build_candidate(Address { grid: 0, choice });
    let sample = Search::new(space.sizes(), 0).sample().into_iter().map(build_candidate);
    plan.check_axes(space, &sample.collect::<Vec<_>>()).map_err(SweepError::Invalid)?;
    // A design has index 0 on each condition axis, and a condition on each design axis.
    let expand_conditions = |design: &Choice| -> Vec<Candidate> {
        let add = |condition: Choice| design.iter().zip(condition).map(|(a, b)| a + b).collect();
        let candidates = enumerate_choices(condition_sizes.clone()).map(add).map(build_candidate);
        let mut seen = HashSet::new();
        candidates.filter(|candidate| seen.insert(candidate.settings.clone())).collect()
    };

    let mut search = Search::new(design_sizes.clone(), settings.seed);
    let size_budget = budgets.model_bytes.into_iter().chain(budgets.image_bytes).min();
    let (mut measured, mut seen) = (Vec::new(), HashSet::new());
    let mut summary =
        SearchSummary { space: count_choices(&design_sizes), evaluations: 0, skipped: 0 };
    loop {
        let mut is_allowed = |choice: &Choice| {
            let Candidate { settings, job: Ok(job), .. } = build_candidate(choice.clone()) else {
                return false;
            };
            let is_new = seen.insert(settings);
            let is_too_large = size_budget
                .is_some_and(|budget| job.design.compute_min_bytes(&plan.language) > budget);
            summary.skipped += usize::from(is_new && is_too_large);
            is_new && !is_too_large
        };
        let batch_size =
            settings.at_once.unwrap_or(1).min(settings.evaluations - summary.evaluations);
        let designs: Vec<Choice> =
            (0..batch_size).map_while(|_| search.propose(&mut is_allowed)).collect();
        if designs.is_empty() {
            break;
        }
        summary.evaluations += designs.len();
        let batch: Vec<Candidate> = designs.iter().flat_map(expand_conditions).collect();
        scheduler.measure(&batch)?;
        let figures = Assembler { plan, results: &scheduler.results }.compute_figures(&batch)?;
        for (design, figures) in designs.iter().zip(figures.chunks(batch.len() / designs.len())) {
            let figures: Result<Vec<&Figures>, _> = figures.iter().map(Result::as_ref).collect();
            let Ok(figures) = figures else { continue };
            let worst = WorstCase::new(&figures, budgets);
            let checks = worst.checks.iter().chain(&worst.development_check);
            let log_cost = libm::log(worst.get_cost(plan.scenario.minimise).clamp(1e-9, 1e9));
            search.learn(
                design.clone(),
                Reading { log_cost, excesses: checks.map(Check::excess).collect() },
            );
        }
        measured.extend(batch);
    }
    if measured.is_empty() {
        return Err(SweepError::Invalid(
            "every model of the space is larger than the budget".into(),
        ));
    }
    measured.sort_by(|a, b| a.address.choice.cmp(&b.address.choice));
    Ok((measured, summary))
}
