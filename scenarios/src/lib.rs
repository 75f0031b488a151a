//! From a scenario to a report: which model, on which chip, keeps the budgets?
//!
//! A [`scenario::Scenario`] names speech, axes and [`budgets`]. A [`sweep::Sweep`] trains, tests and
//! simulates its designs through a [`cache`], here or on [`slurm`]; [`technology`] turns what it
//! counted into energy and area; and a [`report::Report`] says what to build. [`estimate`] gives
//! the cycles of a model's shape with no speech at all, and a [`study`] runs experiments on
//! large-vocabulary systems.

pub mod analytic;
pub mod archive;
pub mod budgets;
pub mod cache;
mod choice;
mod corpora;
pub mod estimate;
pub mod figures;
pub mod report;
pub mod scenario;
pub mod slurm;
pub mod study;
pub mod sweep;
pub mod technology;
