use corpus::dataset::Audio;
use lexicon::language::{Phone, PhoneId};
use trainer::gmm::LANES;
use trainer::units::UnitSet;

use super::*;
use crate::fixtures::{MODEL, lm, saying};

fn decode(lm: &NgramModel, settings: Settings, utterances: &[Utterance]) -> Vec<Transcript> {
    Decoder::new(&MODEL, lm, settings)
        .unwrap()
        .decode(utterances, &[], &|_| ())
        .unwrap()
        .transcripts
}

/// The cost of the best alignment of one chain of states, by plain Viterbi.
fn chain_cost(
    scorers: &StateScorers,
    scores: &[Vec<f32>],
    chain: &[trainer::acoustic::StateId],
) -> f32 {
    let mut leaving = vec![f32::INFINITY; chain.len() + 1];
    let mut staying = leaving.clone();
    leaving[0] = 0.0;
    for frame in scores {
        for (at, &state) in chain.iter().enumerate().rev() {
            let (cost, (stay, leave)) = (
                leaving[at].min(staying[at + 1]) - frame[state.index()],
                scorers.transitions(state),
            );
            (staying[at + 1], leaving[at + 1]) = (cost - stay, cost - leave);
        }
        leaving[0] = f32::INFINITY;
    }
    leaving[chain.len()]
}

/// The least cost of any sentence of up to three words, with each kind of gap in each place.
fn exhaustive(lm: &NgramModel, settings: Settings, features: &Features) -> f32 {
    let scorers = StateScorers::new(SimdLevel::default(), &MODEL.acoustic.states);
    let (blocks, mut emissions) =
        (Blocks::gather(features.dims, features.rows(0..features.count())), scorers.emissions());
    let blocks: Vec<_> = blocks.iter().collect();
    let mut score = |frame: usize| {
        (0..MODEL.states())
            .map(|state| emissions.get(state, frame, blocks[frame / LANES].0))
            .collect()
    };
    let scores: Vec<Vec<f32>> = (0..features.count()).map(&mut score).collect();

    let words: Vec<&str> = lm.spoken_words().map(|(_, word)| word).collect();
    let (mut sentences, mut best) = (vec![vec![]], f32::INFINITY);
    for length in 1..=3 {
        sentences = sentences
            .iter()
            .flat_map(|start| words.iter().map(|word| [start, &[*word][..]].concat()))
            .collect();
        for (sentence, gaps) in sentences
            .iter()
            .flat_map(|one| (0..3usize.pow(length + 1)).map(move |gaps| (one, gaps)))
        {
            // Before each word and after the last: 0 for no gap, 1 for silence, 2 for a pause.
            let gaps: Vec<usize> = (0..=length).map(|at| gaps / 3usize.pow(at) % 3).collect();
            if gaps[0] == 2 || gaps[length as usize] == 2 {
                continue;
            }
            let (mut phones, mut pauses): (Vec<Phone>, _) = (Vec::new(), Vec::new());
            for (at, gap) in gaps.iter().enumerate() {
                phones.extend((*gap == 1).then_some(Phone::from(PhoneId::SILENCE)));
                pauses.extend((*gap == 2).then(|| {
                    phones
                        .iter()
                        .map(|phone| usize::from(MODEL.units.length(phone.id)))
                        .sum::<usize>()
                }));
                phones.extend(
                    sentence
                        .get(at)
                        .into_iter()
                        .flat_map(|word| MODEL.ways(word).unwrap().remove(0).0),
                );
            }
            let units = MODEL.units.chain(PhoneId::SILENCE, &phones, PhoneId::SILENCE);
            let mut chain: Vec<_> = units.map(|unit| MODEL.units.state(unit)).collect();
            pauses.into_iter().rev().for_each(|at| chain.insert(at, UnitSet::PAUSE));
            let text = -lm.perplexity(std::slice::from_ref(sentence)).log_probability as f32
                * std::f32::consts::LN_10;
            let penalties = settings.word_penalty * length as f32
                + settings.filler_penalty * gaps.iter().filter(|&&gap| gap > 0).count() as f32;
            best = best
                .min(chain_cost(&scorers, &scores, &chain) + settings.lm_weight * text + penalties);
        }
    }
    best
}

#[test]
fn with_no_pruning_it_finds_the_best_of_all_sentences() {
    let lm = lm(3, ["ma a zhong", "a zhong e", "zhong ma", "a a ma", "ma a e"]);
    let settings = Settings {
        lm_weight: 8.0,
        word_penalty: 30.0,
        filler_penalty: 7.0,
        beam: 10_000.0,
        max_active: 100_000,
    };
    let corpus = saying(&[
        "ma1 a1 zhong1",
        "e2 zhong4 a1",
        "zhong1",
        "a1 e4",
        "zhong3 zhong1 ma2",
        "ma4 ma1",
    ]);
    let features = Sessions::of(&MODEL.front_end.spec, std::slice::from_ref(&corpus))
        .unwrap()
        .features(&MODEL.front_end);
    let mut decoder = Decoder::new(&MODEL, &lm, settings).unwrap();
    decoder.network.fillers.truncate(1);
    let mut matched = 0;
    for (heard, features) in
        decoder.decode(&corpus.utterances, &[], &|_| ()).unwrap().transcripts.iter().zip(&features)
    {
        let (found, best) = (heard.cost.unwrap() as f32, exhaustive(&lm, settings, features));
        let is_listed = heard.words.len() <= 3;
        assert!(found < best + 0.05, "{}: {found} against {best}", heard.text());
        assert!(found > best - 0.05 || !is_listed, "{}: {found} against {best}", heard.text());
        matched += usize::from(is_listed);
    }
    assert!(matched >= 4);
}

const SENTENCES: [&str; 3] =
    ["ni3 hao3 shi4 jie4", "wo3 men1 qu4 bei3 jing1", "ta1 shuo1 zhong1 wen2"];

fn sentence_lm() -> NgramModel {
    let texts = SENTENCES.map(|text| text.replace(char::is_numeric, ""));
    lm(2, texts.iter().map(String::as_str).chain(["unsayable"]))
}

#[test]
fn a_long_recording_gives_every_word_at_its_time() {
    let (parts, lm) = (saying(&SENTENCES.repeat(25)).utterances, sentence_lm());
    let clips: Vec<Vec<i16>> = parts.iter().map(|part| part.samples(16_000).unwrap()).collect();
    let whole = Utterance {
        audio: Audio::Memory { rate_hz: 16_000, samples: clips.concat().into() },
        ..parts[0].clone()
    };
    let heard = decode(&lm, Settings::default(), &[whole]).remove(0);
    assert!(heard.seconds > 90.0, "{}", heard.seconds);
    let (mut start, mut wrong) = (0.0, 0);
    for (part, clip) in parts.iter().zip(&clips) {
        let end = start + clip.len() as f64 / 16_000.0;
        let within = heard
            .words
            .iter()
            .filter(|word| start <= word.start && word.start + word.duration <= end);
        wrong += usize::from(!within.map(|word| &word.word[..]).eq(part.text.split(' ')));
        start = end;
    }
    assert!(wrong <= 3, "{wrong} of {}", parts.len());
}

#[test]
fn threads_change_nothing() {
    let (corpus, lm) = (saying(&SENTENCES.repeat(4)), sentence_lm());
    let on = |threads| {
        let decoder =
            Decoder::new(&MODEL, &lm, Settings { max_active: 30, ..Settings::default() }).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            decoder.decode(&corpus.utterances, &[Method::Cmllr, Method::Mllr], &|_| ()).unwrap()
        })
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn silence_and_scraps_of_audio_give_no_words_and_no_adaptation() {
    let (template, lm) = (saying(&["a1"]).utterances.remove(0), sentence_lm());
    let scrap = |length| Utterance {
        audio: Audio::Memory { rate_hz: 16_000, samples: vec![0; length].into() },
        ..template.clone()
    };
    let decoder = Decoder::new(&MODEL, &lm, Settings::default()).unwrap();
    let decoded = decoder
        .decode(&[0, 100, 1100].map(scrap), &[Method::Cmllr, Method::Mllr, Method::Map], &|_| ())
        .unwrap();
    assert!(decoded.transcripts.iter().all(|heard| heard.words.is_empty()));
    assert!(decoded.backed_off[0].contains("CMLLR is left out"), "{:?}", decoded.backed_off);
    assert_eq!(decoder.unpronounced(), ["unsayable"]);
}

#[test]
fn a_filler_is_heard_but_not_written() {
    let (corpus, lm) = (saying(&["ni3 hao3 man1 shi4 jie4"]), lm(2, ["ni hao shi jie"; 5]));
    let settings =
        Settings { filler_penalty: 0.0, word_penalty: 200.0, beam: 900.0, ..Settings::default() };
    let mut decoder = Decoder::new(&MODEL, &lm, settings).unwrap();
    decoder.network.fillers.truncate(1);
    let without = decoder.decode(&corpus.utterances, &[], &|_| ()).unwrap().transcripts.remove(0);
    let with = decode(&lm, settings, &corpus.utterances).remove(0);
    assert!(with.cost.unwrap() + 1.0 < without.cost.unwrap(), "{with:?} {without:?}");
    assert!(!with.text().contains("hum"));
}
