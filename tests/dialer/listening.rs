use corpus::noise::{Noise, add_noise};
use corpus::synth::{Accent, RATE, Voice};
use trainer::export::ExportOptions;

use crate::{hear, say};

const STEP: usize = 256;
const SAID: [usize; 6] = [3, 17, 8, 25, 0, 11];

fn listening() -> ExportOptions {
    ExportOptions { listen: true, ..ExportOptions::default() }
}

/// The names with `gap` samples after each, and the samples that each one's clip covers.
fn stream(gap: usize) -> (Vec<i16>, Vec<std::ops::Range<usize>>) {
    let (mut samples, mut spans) = (Vec::new(), Vec::new());
    for clip in say(&Voice::new(900, Accent::Standard, 60.0), SAID) {
        spans.push(samples.len()..samples.len() + clip.len());
        samples.extend(clip.into_iter().chain(std::iter::repeat_n(0, gap)));
    }
    add_noise(&mut samples, RATE, Noise::Pink, 25.0, 1);
    (samples, spans)
}

#[test]
fn each_name_in_a_stream_is_found_in_its_place_from_the_first_on() {
    let (samples, spans) = stream(RATE as usize);
    let heard = hear(&listening(), vec![samples]).remove(0);
    let accepted: Vec<_> = heard.answers.iter().filter(|answer| answer.accepted != 0).collect();
    let words: Vec<_> = accepted.iter().map(|answer| answer.candidates[0].word as usize).collect();
    assert_eq!(words, SAID);
    for (answer, span) in accepted.iter().zip(spans) {
        let [first, end] = [answer.first_frame, answer.end_frame].map(|at| at as usize * STEP);
        assert!(span.contains(&first) && span.contains(&end), "{first}..{end} in {span:?}");
        assert!(end - first > span.len() / 4, "{first}..{end} in {span:?}");
    }
}

#[test]
fn longer_silences_cost_no_more_scoring() {
    let [short, long] = [2, 20].map(|seconds| {
        hear(&listening(), vec![stream(seconds * RATE as usize).0]).remove(0).work.state_count
    });
    assert!(long < short * 5 / 4, "{short} states, then {long}");
}

#[test]
fn silence_gets_no_answer() {
    assert!(hear(&listening(), vec![vec![0; 10 * RATE as usize]])[0].answers.is_empty());
}
