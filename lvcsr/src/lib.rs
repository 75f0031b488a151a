//! Large-vocabulary recognition with the trainer's models, in floats on the host.
//!
//! From the bottom up: [`tokens`] cuts text, [`lm`] models it and [`scoring`] counts errors in it;
//! [`adaptation`] moves a model toward some speech; the [`decoder`] transcribes, adapting if asked.
//! [`alignment`] times known words, and [`transcripts`] reads and writes other tools' files.
//! [`trees`] measures how models differ, and [`reduction`] cuts one down for a chip,
//! which [`phrases`] can test.

pub mod adaptation;
pub mod alignment;
pub mod decoder;
#[cfg(test)]
mod fixtures;
pub mod lm;
pub mod phrases;
pub mod reduction;
pub mod scoring;
mod speech;
pub mod tokens;
pub mod transcripts;
pub mod trees;
