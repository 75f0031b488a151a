//! The recognizer's own fixed-point front end, run over whole recordings. Models are trained on
//! exactly the features that the chip will compute.
//!
//! A [`FeatureSpec`] gives an [`Analyzer`], which does the costly step from samples to
//! [`Statics`]. A [`FrontEnd`] adds what is learned from data, and gives [`Features`].

mod analyzer;
mod front_end;
mod layers;
mod spec;
pub(crate) mod tables;

pub use analyzer::{Analyzer, Statics};
pub use front_end::{FeatureRow, Features, FixedFrontEnd, FrontEnd};
pub use recognizer::frontend::{Feature, StaticFeature};
pub use spec::{Cepstra, Energy, FeatureSpec, MeanNormalisation, SpecError};
