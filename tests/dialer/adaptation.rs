use corpus::synth::{Accent, Voice};
use trainer::evaluate::Heard;
use trainer::export::ExportOptions;

use crate::{LISTED, hear, say};

const ROUNDS: usize = 4;

/// A voice with a shorter vocal tract than any in training: played a twelfth too fast.
fn stranger() -> Vec<Vec<i16>> {
    let clips = say(&Voice::new(901, Accent::Standard, 30.0), (0..ROUNDS).flat_map(|_| 0..LISTED));
    let faster = |clip: Vec<i16>| {
        let between = |n: usize| {
            let (at, share) = (n * 13 / 12, (n * 13 % 12) as i32);
            ((i32::from(clip[at]) * (12 - share) + i32::from(clip[at + 1]) * share) / 12) as i16
        };
        (0..(clip.len() - 1) * 12 / 13).map(between).collect()
    };
    clips.into_iter().map(faster).collect()
}

fn adapting() -> ExportOptions {
    ExportOptions { adapt: true, ..ExportOptions::default() }
}

#[test]
fn a_strange_voice_is_understood_better_after_a_while() {
    let right = |heard: &[Heard]| {
        let last = &heard[heard.len() - LISTED..];
        let sure = |heard: &Heard| heard.answers[0].accepted != 0;
        (0..LISTED).filter(|&name| last[name].word() == Some(name) && sure(&last[name])).count()
    };
    let before = right(&hear(&ExportOptions::default(), stranger()));
    let after = right(&hear(&adapting(), stranger()));
    assert!(after > before && after >= LISTED * 9 / 10, "{before}, then {after}");
}

#[test]
fn rejected_words_teach_nothing() {
    let answers = |options| {
        let heard = hear(&ExportOptions { threshold: 500.0, ..options }, stranger());
        heard.into_iter().map(|heard| heard.answers).collect::<Vec<_>>()
    };
    assert_eq!(answers(adapting()), answers(ExportOptions::default()));
}
