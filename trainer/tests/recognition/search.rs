use recognizer::board::ANSWER_CANDIDATES;
use recognizer::image::Image;
use recognizer::scoring::{Cost, LOG_ADD_TABLE};
use trainer::evaluate::twin::{self, Twin};
use trainer::evaluate::{Heard, recognise};
use trainer::export::ExportOptions;
use trainer::features::FeatureSpec;

use crate::made_up::{SPEECH, System};

fn hear(system: &System, options: &ExportOptions, clips: &[Vec<i16>]) -> Vec<Heard> {
    let bytes = system.image(options);
    recognise(&Image::parse(&bytes).unwrap(), &[clips.to_vec()]).remove(0)
}

#[test]
fn the_log_add_table_holds_its_formula() {
    for (step, &entry) in LOG_ADD_TABLE.iter().enumerate() {
        let exact = 64.0 * (-(step as f64 + 0.5) / 8.0).exp().ln_1p();
        assert!((f64::from(entry) - exact).abs() <= 0.52, "{step}");
    }
}

#[test]
fn the_best_words_and_scores_follow_the_floats() {
    for variant in 0..16 {
        let [full, narrow, log_add, pauses] = [1, 2, 4, 8].map(|bit| variant & bit != 0);
        let system = System::new(&FeatureSpec::default(), full, 30);
        let bits = if narrow { 8 } else { 16 };
        let options = ExportOptions { bits, log_add, pauses, ..Default::default() }.unpruned();
        let spec = &system.front_end.spec;
        let statics: Vec<_> = SPEECH.iter().map(|clip| twin::statics(spec, clip)).collect();
        let twin = Twin::new(&system.model, &options).unwrap();
        let features = twin::features(&system.front_end, &statics);
        for (heard, features) in hear(&system, &options, &SPEECH).iter().zip(&features) {
            let tolerance = features.len() as f64 * if narrow { 0.15 } else { 0.05 };
            let exact = twin.scores(features, &system.entries);
            let mut ranked = exact.clone();
            ranked.sort_by(|a, b| b.total_cmp(a));
            assert_eq!(heard.answers[0].count as usize, ANSWER_CANDIDATES);
            for (candidate, wanted) in heard.answers[0].candidates.iter().zip(ranked) {
                let score = f64::from(Cost::from_bits(candidate.score));
                let own = exact[candidate.word as usize];
                assert!((score - own).abs() < tolerance, "{variant}: {score} for {own}");
                assert!((score - wanted).abs() < tolerance, "{variant}: {score} for {wanted}");
            }
        }
    }
}

#[test]
fn pruning_saves_work_and_never_raises_a_score() {
    let system = System::new(&FeatureSpec::default(), false, 300);
    let unpruned = ExportOptions::default().unpruned();
    let exact = hear(&system, &unpruned, &SPEECH);
    let caps = [1, 7, 100].map(|max_active| ExportOptions { max_active, ..unpruned });
    for options in caps.into_iter().chain([ExportOptions { beam: 10.0, ..unpruned }]) {
        for (pruned, exact) in hear(&system, &options, &SPEECH).iter().zip(&exact) {
            assert!(pruned.work.node_count < exact.work.node_count / 2, "{options:?}");
            let [pruned, exact] = [pruned, exact].map(|heard| heard.answers[0]);
            if pruned.count > 1 {
                assert!(pruned.candidates[0].score <= exact.candidates[0].score);
            }
        }
    }
}

#[test]
fn a_clip_without_a_whole_frame_has_no_answer() {
    let clips = [vec![], vec![5], vec![5; 511], SPEECH[0].clone()];
    let heard = hear(&System::plain(), &ExportOptions::default(), &clips);
    let answered: Vec<bool> = heard.iter().map(|heard| heard.word().is_some()).collect();
    assert_eq!(answered, [false, false, false, true]);
}
