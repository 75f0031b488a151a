//! Word lists as users save them, and the pronunciations of their entries.

mod formats;
mod pronunciations;
