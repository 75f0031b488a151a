//! The host's inner loops, on synthetic speech: front end, scoring, search and training.
#![allow(missing_docs, reason = "criterion's macros define public items")]

use corpus::dataset::Corpus;
use corpus::synth::{self, Crowd};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use lexicon::language::Language;
use lexicon::list::WordList;
use recognizer::Workspace;
use recognizer::frontend::Feature;
use recognizer::image::Image;
use recognizer::scoring::{Cost, Request, Scorer};
use recognizer::search::Search;
use trainer::evaluate::{Vectorised, recognise};
use trainer::features::{Analyzer, Cepstra, FeatureSpec};
use trainer::gmm::SimdLevel;
use trainer::model::Model;
use trainer::recipe::Recipe;
use trainer::training::{Aligner, Trainer};

fn speech() -> [Corpus; 1] {
    let takes = Crowd { speakers: 8, ..Crowd::default() }.sentences();
    let utterances = takes.iter().map(|take| take.utterance(take.samples())).collect();
    [Corpus { name: "synthetic".into(), utterances, synthetic: true }]
}

fn train(speech: &[Corpus], recipe: &Recipe) -> Model {
    Trainer::new(speech, &Language::Mandarin).train(recipe, &|_| ()).unwrap().model
}

fn front_end(criterion: &mut Criterion) {
    let samples = synth::commotion(synth::RATE, 0);
    let mut group = criterion.benchmark_group("front end");
    group.throughput(Throughput::Elements(samples.len() as u64));
    for kind in [Cepstra::Mfcc, Cepstra::Lpcc, Cepstra::Plp] {
        let analyzer = Analyzer::new(&FeatureSpec { kind, ..FeatureSpec::default() });
        group
            .bench_function(format!("{kind:?}"), |bench| bench.iter(|| analyzer.statics(&samples)));
    }
}

fn recognition(criterion: &mut Criterion) {
    let (model, names) = (train(&speech(), &Recipe::default()), synth::names(200, 0));
    let list = WordList::parse("names", &synth::list_text(&names)).unwrap();
    let bytes = model.export(&list, &model.recipe.export).unwrap().bytes;
    let image = Image::parse(&bytes).unwrap();

    let states: Vec<u16> = (0..model.states() as u16).collect();
    let (features, mut costs) =
        (vec![Feature::ZERO; model.front_end.dims()], vec![Cost::ZERO; states.len()]);
    let request = Request { features: &features, ceiling: Cost::from_num(100), states: &states };
    let mut scorer = Vectorised(pulp::Arch::new());
    criterion.bench_function("scoring, every state of a frame", |bench| {
        bench.iter(|| scorer.score(&image.mixtures, request, &mut costs));
    });

    let (mut ram, mut wanted) = (vec![0; 1 << 16], states.clone());
    let mut search = Search::new(image.network, &mut Workspace::new(&mut ram));
    let lowest = *costs.iter().min().unwrap();
    criterion.bench_function("search, 100 frames", |bench| {
        bench.iter(|| {
            search.restart();
            for _ in 0..100 {
                search.expand_tokens(&mut wanted, |_| true);
                search.score_and_prune(&costs, lowest, lowest);
            }
        });
    });

    let takes = Crowd { speakers: 1, ..Crowd::default() }.words(&names);
    let clips = [takes.iter().map(|take| take.samples()).collect::<Vec<_>>()];
    criterion
        .bench_function("recognition, 20 names", |bench| bench.iter(|| recognise(&image, &clips)));
}

fn training(criterion: &mut Criterion) {
    let speech = speech();
    let mut group = criterion.benchmark_group("training");
    group.sample_size(10);
    let Model { front_end, units, acoustic, language, .. } = train(&speech, &Recipe::default());
    let said = &speech[0].utterances[0];
    let statics = Analyzer::new(&front_end.spec).statics(&said.samples(synth::RATE).unwrap());
    let features = front_end.features([&statics]).remove(0);
    let script: Vec<_> = language.transcript(&said.text).into_iter().flatten().collect();
    let aligner = Aligner::new(SimdLevel::default(), &front_end.spec, &units, &acoustic.states);
    group.bench_function("aligning a sentence", |bench| {
        bench.iter(|| aligner.align(&script, &features))
    });
    for (name, recipe) in [
        ("flat start", "(units: Monophone, mixtures: 1)"),
        ("bi-phones", "()"),
        ("trees and a transform", "(units: Tree(400), transform: ())"),
        ("neural and MMI", "(neural: (), mmi: ())"),
    ] {
        let recipe: Recipe = files::parse_ron(name, recipe).unwrap();
        group.bench_function(name, |bench| bench.iter(|| train(&speech, &recipe)));
    }
}

criterion_group!(benches, front_end, recognition, training);
criterion_main!(benches);
