//! HMM training and export for uttersim.

pub mod acoustic;
pub mod evaluate;
pub mod export;
pub mod features;
pub mod gmm;
pub mod intervals;
pub mod matrix;
pub mod model;
mod perceptron;
mod perturbation;
pub mod recipe;
mod spelling;
pub mod training;
pub mod units;
