//! Speech data: audio decoding, corpus layouts, noise and the synthesizer.

pub mod audio;
pub mod dataset;
pub mod noise;
pub mod synth;
