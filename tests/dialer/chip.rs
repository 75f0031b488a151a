//! A property over settings: the chip answers as the host does, to the bit.

use std::sync::LazyLock;

use corpus::synth::{Accent, Crowd, Voice};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use recognizer::image::Image;
use sim::bus::Clip;
use sim::chip::{Chip, FifoDepth, PRESETS};
use sim::measure::{Options, measure};
use trainer::evaluate::recognise;
use trainer::recipe::Recipe;

use crate::{MODEL, image_of, say, train};

const CASES: usize = 16;

/// One value for each case, such that every value is in some case.
fn axis<T: Copy>(random: &mut ChaCha8Rng, values: &[T]) -> Vec<T> {
    let mut column = values.to_vec();
    column.resize_with(CASES, || *values.choose(random).unwrap());
    rand::seq::SliceRandom::shuffle(&mut column[..], random);
    column
}

/// Recipes in RON, which between them take every value of every axis.
fn recipes(random: &mut ChaCha8Rng) -> Vec<String> {
    let template: [&[&str]; 13] = [
        &["(features: (kind: Mfcc", "(features: (kind: Lpcc", "(features: (kind: Plp"],
        &["sample_rate: 16000", "sample_rate: 8000"],
        &["frame_ms: 32, step_ms: 16", "frame_ms: 25, step_ms: 10", "frame_ms: 20, step_ms: 20"],
        &["cepstra: 10, deltas: 10", "deltas: 12", "cepstra: 14, deltas: 14, delta_deltas: 14"],
        &["energy: ()", "energy: (level: false)", "energy: (delta_delta: false)"],
        &["normalisation: ())", "normalisation: (speech_only: true))"],
        &["transform: None", "transform: None", "transform: (context: 2, dims: 21)"],
        &["units: Monophone", "units: Biphone", "units: Tree(260)"],
        &["tones: Toneless", "tones: Tonal", "tones: Sandhi", "tones: MultiTone"],
        &[
            "mixtures: 1",
            "mixtures: 3, sharing: ByNeed",
            "mixtures: 2",
            "mixtures: 1, covariance: Full",
        ],
        &["export: (bits: 16", "export: (bits: 8"],
        &[
            "log_add: true, beam: 40",
            "log_add: false",
            "max_active: 30",
            "busy_states: 20",
            "pauses: false",
        ],
        &[
            "listen: false))",
            "listen: true))",
            "adapt: true, threshold: -500))",
            "listen: true, adapt: true))",
        ],
    ];
    let columns = template.map(|values| axis(random, values));
    (0..CASES).map(|case| columns.each_ref().map(|column| column[case]).join(", ")).collect()
}

/// The recipe, chip and voice of each case. The first recipe is the `dialer` preset.
fn draw_cases() -> (Vec<Recipe>, Vec<&'static str>, Vec<u64>) {
    let random = &mut ChaCha8Rng::seed_from_u64(4);
    let mut recipes: Vec<Recipe> =
        recipes(random).iter().map(|text| files::parse_ron("recipe", text).unwrap()).collect();
    recipes[0] = Recipe::preset("dialer").unwrap();
    let chips = axis(random, &PRESETS.map(|(name, _)| name));
    (recipes, chips, (0..CASES).map(|_| random.random()).collect())
}

/// Each case's recipe and image.
pub static IMAGES: LazyLock<Vec<(Recipe, Vec<u8>)>> = LazyLock::new(|| {
    let (recipes, ..) = draw_cases();
    let crowd = Crowd { seed: 1, speakers: 4, utterances_each: 12, ..Crowd::default() };
    let export = |recipe: Recipe| {
        let bytes = image_of(&train(&recipe, &crowd), &recipe.export);
        (recipe, bytes)
    };
    recipes.into_par_iter().map(export).collect()
});

#[test]
fn the_chip_answers_as_the_host_does_on_every_axis() {
    let (_, chips, voices) = draw_cases();
    (&*IMAGES, chips, voices).into_par_iter().for_each(|((recipe, bytes), chip, voice)| {
        let clips = say(&Voice::new(voice, Accent::Standard, 20.0), [1, 2, 3]);
        let played: Vec<_> =
            clips.iter().map(|samples| Clip { samples, new_speaker: false }).collect();

        let options = Options { unbounded_fifo: true, ..Options::default() };
        let run = measure(bytes, &played, &Chip::from_preset(chip).unwrap(), &options).unwrap();
        let on_chip = run.utterances.iter().flat_map(|clip| &clip.answers).map(|it| it.answer);
        let native = recognise(&Image::parse(bytes).unwrap(), &[clips]).remove(0);
        let native: Vec<_> = native.into_iter().flat_map(|heard| heard.answers).collect();
        assert!(native.iter().any(|answer| answer.count > 0), "{recipe:?}");
        assert_eq!(on_chip.collect::<Vec<_>>(), native, "{chip}: {recipe:?}");
    });
}

#[test]
fn the_highest_fifo_peak_is_the_least_depth_that_drops_nothing() {
    let image = image_of(&MODEL, &Default::default());
    let recordings = say(&Voice::new(1, Accent::Standard, 20.0), [1, 2, 3]);
    let clips: Vec<_> =
        recordings.iter().map(|samples| Clip { samples, new_speaker: true }).collect();
    for clock_hz in [6_000_000, 11_000_003, 40_000_000].map(sim::units::Hertz) {
        let run = |fifo_words: usize| {
            let chip =
                Chip { clock_hz, fifo: FifoDepth::Words(fifo_words as u32), ..Chip::default() };
            measure(&image, &clips, &chip, &Options::default()).unwrap()
        };
        let lossless = run(1 << 20);
        let peaks = lossless.demand.compute_fifo_peaks(clock_hz);
        let frame_counts = lossless.utterances.iter().map(|utterance| utterance.frames.len());
        assert!(peaks.iter().map(Vec::len).eq(frame_counts));
        // Words arrive throughout a frame's scoring and search, and none is read.
        let frames = lossless.utterances[0].frames.iter();
        for (frame, &peak) in frames.zip(&peaks[0]) {
            let unread = (frame.scoring.cycles + frame.search.cycles).0 * 16_000 / clock_hz.0;
            assert!(peak as u64 >= unread, "{peak} words, {unread} arrived");
        }
        let highest = peaks.concat().into_iter().max().unwrap();
        assert_eq!(run(highest).overruns, 0, "{clock_hz} Hz");
        assert!(run(highest - 1).overruns > 0, "{clock_hz} Hz");
    }
}
