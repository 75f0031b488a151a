//! A small source-filter synthesizer of Mandarin, for the quick start and for tests.
//!
//! It sounds like a robot, and accuracy on it says nothing of real speech. It does vary as speech
//! does, by speaker, accent, context, microphone and noise, so larger models do better on it.
//! A seed gives the same samples on every machine.
//!
//! From the bottom up: `tract` turns acoustic targets into samples, `sounds` turns pinyin into
//! targets, a [`Voice`] bends them its own way, and a [`Crowd`] of voices records a corpus.

mod commotion;
mod crowd;
mod script;
mod sounds;
#[cfg(test)]
mod tests;
mod tract;
mod voice;

pub use commotion::commotion;
pub use commotion::event;
pub use crowd::{Crowd, Take, write_corpus};
pub use script::{MOST_NAMES, Name, list_text, names};
pub use voice::{Accent, Voice};

/// The sample rate of synthetic speech, in hertz.
pub const RATE: u32 = 16_000;

type Random = rand::rngs::ChaCha8Rng;

/// Independent numbers for each `purpose` of one seed.
fn random(seed: u64, purpose: u64) -> Random {
    let mut random = <Random as rand::SeedableRng>::seed_from_u64(seed);
    random.set_stream(purpose);
    random
}

/// A factor within 1 ± `spread`, most often near 1.
fn wobble(random: &mut Random, spread: f32) -> f32 {
    use rand::RngExt;
    1.0 + spread * (random.random::<f32>() - random.random::<f32>())
}
