//! A fixed-point isolated-word speech recognizer with no heap and no floats. The same source runs
//! on a host and as firmware, with bit-identical scores.
//!
//! The layers, from the bottom up: the [`frontend`] computes features from samples; [`scoring`]
//! computes their cost in each HMM state; the [`search`] finds the best words; an [`image`]
//! contains all their tables. [`Decoder`] runs them per frame, with [`confidence`] and
//! [`adaptation`]. [`Recognizer`] decodes a [`Board`]'s audio, per clip or with [`endpointing`].
#![no_std]
#![forbid(unsafe_code)]

pub mod adaptation;
mod adapter;
mod best_path;
pub mod confidence;
mod decoder;
mod dot;
pub mod endpointing;
pub mod frontend;
pub mod image;
pub mod link;
pub mod scoring;
pub mod search;
mod stream;
mod workspace;

pub use decoder::{Decoder, SearchStats};
pub use platform::board;
pub use stream::{Board, Recognizer, WorkspaceTooSmall};
pub use workspace::Workspace;

/// Where two loops compute the same result, selects the one tuned for a small in-order core.
const IS_BARE_METAL: bool = cfg!(target_os = "none");
