use corpus::dataset::{Audio, Utterance};
use corpus::synth::{Accent, Crowd};
use trainer::training::Trainer;

use super::*;
use crate::decoder::{Decoder, Settings, Transcript};
use crate::fixtures::{MODEL, TRAINING, corpus, lm};
use crate::lm::NgramModel;
use crate::scoring::Errors;
use crate::tokens::Token;

/// An accented speaker, played a sixth too fast.
fn stranger() -> Corpus {
    let crowd = Crowd {
        seed: 9,
        speakers: 1,
        utterances_each: 100,
        accents: vec![Accent::Southwestern],
        ..Crowd::default()
    };
    let mut corpus = corpus(crowd.sentences());
    for utterance in &mut corpus.utterances {
        let Audio::Memory { rate_hz, .. } = &mut utterance.audio else { unreachable!() };
        *rate_hz = 18_500;
    }
    corpus
}

fn word_error(model: &Model, lm: &NgramModel, test: &[Utterance], methods: &[Method]) -> f64 {
    let decoder = Decoder::new(model, lm, Settings::default()).unwrap();
    let decoded = decoder.decode(test, methods, &|_| ()).unwrap();
    let heard: Vec<_> = test.iter().zip(decoded.transcripts.iter().map(Transcript::text)).collect();
    Errors::count(Token::Word, &heard).tally().rate
}

#[test]
fn every_method_helps_a_stranger() {
    let mut enrolment = stranger();
    let lm = lm(1, enrolment.utterances.iter().map(|utterance| &utterance.text[..]));
    let test = enrolment.utterances.split_off(75);
    let error = |model: &Model, methods: &[Method]| word_error(model, &lm, &test, methods);
    let before = error(&MODEL, &[]);
    assert!(error(&MODEL, &[Method::Cmllr, Method::Mllr]) < 0.95 * before);
    let all = [Method::Cmllr, Method::Mllr, Method::Pdts(10), Method::Map];
    for methods in all.chunks(1).chain([&all[..]]) {
        let Adapted { model, account, .. } =
            adapt(&MODEL, std::slice::from_ref(&enrolment), methods).unwrap();
        let after = error(&Model::from_bytes(&model.to_bytes()).unwrap(), &[]);
        assert!(after < 0.92 * before, "{methods:?}: {before} to {after}");
        assert_eq!(account.classes > 2, methods.contains(&Method::Mllr), "{account:?}");
        assert_eq!(
            model.states() - MODEL.states(),
            if methods.contains(&Method::Pdts(10)) { 10 } else { 0 }
        );
        assert_eq!(
            account.retrained > 0,
            matches!(methods, [.., Method::Pdts(_) | Method::Map]),
            "{account:?}"
        );
    }
}

#[test]
fn a_network_learns_a_stranger() {
    let recipe = "(neural: (context: 3, epochs: 6, tandem: 4, natural_gradient: true), units: Tree(160), mixtures: 2, topology: (phone: 2))";
    let mut trainer = Trainer::new(&*TRAINING, &MODEL.language);
    let model = trainer.train(&files::parse_ron("recipe", recipe).unwrap(), &|_| ()).unwrap().model;
    let mut enrolment = [stranger()];
    let lm = lm(1, enrolment[0].utterances.iter().map(|utterance| &utterance.text[..]));
    let test = enrolment[0].utterances.split_off(75);
    let adapted = adapt(&model, &enrolment, &[Method::Network]).unwrap().model;
    assert!(adapted.acoustic == model.acoustic);
    let [before, after] = [&model, &adapted].map(|model| word_error(model, &lm, &test, &[]));
    assert!(after < 0.95 * before, "{before} to {after}");

    enrolment[0].utterances.truncate(3);
    let notes = adapt(&model, &enrolment, &[Method::Network]).unwrap().account.backed_off;
    assert!(notes[0].starts_with("the network is left as it is"));
}

#[test]
fn too_little_speech_backs_off_and_says_so() {
    let mut speech = [stranger()];
    speech[0].utterances.truncate(3);
    speech[0].utterances[2].text = "nothing like pinyin".into();
    let adapted = adapt(&MODEL, &speech, &[Method::Cmllr, Method::Pdts(50)]).unwrap();
    let notes = &adapted.account.backed_off;
    assert!(
        notes[0].starts_with("CMLLR only scales") && notes[1].starts_with("PDTS adds 0 states"),
        "{notes:?}"
    );
    assert_eq!(adapted.left_out, [speech[0].utterances[2].id.clone()]);
    speech[0].utterances.drain(..2);
    std::assert_matches!(
        adapt(&MODEL, &speech, &[Method::Map]).err(),
        Some(AdaptError::NothingAligned)
    );
}
