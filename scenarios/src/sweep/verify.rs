//! Runs every test utterance for the designs that a report is about to recommend.

use std::collections::HashSet;

use super::SweepError;
use super::assemble;
use super::cycles::get_wait_states;
use super::plan::Candidate;
use super::schedule::Scheduler;
use crate::choice;
use crate::figures::SampledFigures;
use crate::report::{Point, Report};

/// Sets the verdicts and the recommendation of `report`, whose points are `candidates`. Verifying a
/// design can fail it or change its cost, so this repeats until the choice is verified.
pub(super) fn recommend_verified(
    scheduler: &mut Scheduler,
    candidates: &[Candidate],
    report: &mut Report,
) -> Result<(), SweepError> {
    loop {
        choice::assign_verdicts(&mut report.points, &report.budgets);
        if !scheduler.plan.scenario.comparisons.is_empty() {
            return Ok(());
        }
        report.recommendation = choice::recommend(report);
        let ids = select_unverified(report, candidates);
        if ids.is_empty() || !scheduler.plan.scenario.simulate.verify {
            return Ok(());
        }
        scheduler.verify(&Vec::from_iter(ids.iter().map(|id| &candidates[id - 1])))?;
        for id in ids {
            let point = &mut report.points[id - 1];
            let job = candidates[id - 1].job.as_ref().expect("the point has figures");
            let sampled = point.figures.take().expect("the point has figures");
            match &scheduler.results.chip_runs[&job.verification] {
                Ok(run) => {
                    let recognition = sampled.recognition;
                    point.figures =
                        Some(assemble::build_figures(&scheduler.results, job, run, recognition));
                    let (timing, energy, area_mm2) =
                        (sampled.timing, sampled.energy, sampled.area_mm2);
                    point.sampled = Some(SampledFigures { timing, energy, area_mm2 });
                    point.verified = true;
                }
                Err(error) => point.error = Some(error.clone()),
            }
        }
    }
}

/// The ids to verify next: the recommended design's, or once those are verified its upgrades', with
/// every point that the same simulations serve.
fn select_unverified(report: &Report, candidates: &[Candidate]) -> Vec<usize> {
    let Some(recommendation) = &report.recommendation else { return Vec::new() };
    let get_simulation = |point: &Point| {
        let job = candidates[point.id - 1].job.as_ref().ok()?;
        (point.figures.is_some() && !point.verified)
            .then(|| (job.simulation, get_wait_states(&job.design.chip)))
    };
    let list_simulations = |ids: &[usize]| -> HashSet<_> {
        let points = ids.iter().flat_map(|&id| report.get_design_points(report.point(id)));
        points.filter_map(get_simulation).collect()
    };
    let mut simulations = list_simulations(&[recommendation.point]);
    if simulations.is_empty() {
        simulations = list_simulations(&recommendation.upgrades);
    }
    let is_selected =
        |point: &&Point| get_simulation(point).is_some_and(|it| simulations.contains(&it));
    report.points.iter().filter(is_selected).map(|point| point.id).collect()
}
