use corpus::synth::{Accent, Voice};
use recognizer::image::Image;
use trainer::evaluate::{OperatingPoint, Outcome, answers_to_noise};
use trainer::export::ExportOptions;

use crate::{LISTED, MODEL, hear, image_of, say};

#[test]
fn listed_names_are_kept_and_others_are_not() {
    let options = ExportOptions::default();
    let of_speaker = |seed| {
        let heard = hear(&options, say(&Voice::new(seed, Accent::Standard, 25.0), 0..2 * LISTED));
        let outcome = |(name, heard)| Outcome::new((name < LISTED).then_some(name), &heard);
        heard.into_iter().enumerate().map(outcome)
    };
    let outcomes: Vec<_> = (900..904).flat_map(of_speaker).collect();
    let point = OperatingPoint::at(options.threshold.into(), &outcomes);
    assert!(point.right.accepted > 4 * LISTED * 85 / 100, "{point:?}");
    assert!(point.unlisted.accepted < 4 * LISTED * 15 / 100, "{point:?}");
}

#[test]
fn noise_wakes_the_recognizer_but_is_not_accepted() {
    let bytes = image_of(&MODEL, &ExportOptions::default());
    let answers = answers_to_noise(&Image::parse(&bytes).unwrap(), 5);
    assert!(!answers.is_empty());
    assert!(answers.iter().all(|answer| answer.accepted == 0), "{answers:?}");
}
