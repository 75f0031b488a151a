//! One recipe with every stage gives one model, wherever it is trained.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use corpus::dataset::Corpus;
use corpus::synth::{self, Crowd};
use lexicon::language::Language;
use lexicon::list::WordList;
use trainer::features::{Analyzer, Feature};
use trainer::gmm::SimdLevel;
use trainer::model::Model;
use trainer::training::{Crew, TrainError, Trainer, remove_checkpoints, run_order};

const RECIPE: &str = "(
    features: (cepstra: 18, normalisation: (rehearsal_seconds: 10)),
    perturbation: (copies: 1),
    neural: (context: 2, terms: 3, hidden: [32, 32], dims: 8, tandem: 4, natural_gradient: true),
    realign: true, units: Tree(150), mixtures: 2, covariance: Full, speaker_adaptive: true,
)";

static SPEECH: LazyLock<[Corpus; 1]> = LazyLock::new(|| {
    let takes = Crowd { speakers: 6, utterances_each: 20, ..Crowd::default() }.sentences();
    let utterances = takes.iter().map(|take| take.utterance(take.samples())).collect();
    [Corpus { name: "synthetic".into(), utterances, synthetic: true }]
});

static MODEL: LazyLock<Model> = LazyLock::new(|| train(trainer()).unwrap());

fn trainer() -> Trainer<'static> {
    Trainer::new(&*SPEECH, &Language::Mandarin)
}

fn train(mut trainer: Trainer) -> Result<Model, TrainError> {
    Ok(trainer.train(&files::parse_ron("recipe", RECIPE).unwrap(), &|_| ())?.model)
}

/// Runs every order twice, as if it had been killed once, and gives up after `patience` passes.
struct Helpers {
    passes: AtomicUsize,
    patience: usize,
}

impl Crew for Helpers {
    fn shards(&self) -> NonZeroUsize {
        NonZeroUsize::new(3).unwrap()
    }

    fn run(
        &self,
        orders: &[Vec<u8>],
        has_result: &dyn Fn(usize) -> bool,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        if self.passes.fetch_add(1, Ordering::Relaxed) == self.patience {
            return Err("the power failed".into());
        }
        assert!(!(0..orders.len()).any(has_result));
        orders.iter().rev().chain(&orders[..1]).try_for_each(|order| run_order(order))?;
        assert!((0..orders.len()).all(has_result));
        Ok(())
    }
}

#[test]
fn a_crew_gives_the_same_model_also_when_training_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let crew = Helpers { passes: 0.into(), patience: 28 };
    let failure = train(trainer().sharing(folder.path(), &crew)).unwrap_err();
    assert_eq!(failure.to_string(), "the power failed");
    assert!(train(trainer().sharing(folder.path(), &crew)).unwrap() == *MODEL);
    let resumed = crew.passes.into_inner() - 29;
    remove_checkpoints(folder.path()).unwrap();

    let (folder, crew) =
        (tempfile::tempdir().unwrap(), Helpers { passes: 0.into(), patience: 999 });
    assert!(train(trainer().sharing(folder.path(), &crew)).unwrap() == *MODEL);
    assert!(resumed + 20 < crew.passes.into_inner());
}

#[test]
fn narrower_simd_gives_the_same_model() {
    let levels = SimdLevel::available();
    let narrower = levels[levels.len().saturating_sub(2)];
    assert!(train(trainer().with_simd(narrower)).unwrap() == *MODEL);
}

#[test]
fn a_network_for_the_host_follows_its_plain_twin_and_is_not_exported() {
    let front_end = &MODEL.front_end;
    let samples = SPEECH[0].utterances[0].samples(synth::RATE).unwrap();
    let statics = Analyzer::new(&front_end.spec).statics(&samples);
    let features = front_end.features([&statics]).remove(0);
    assert_eq!((features.dims, features.count()), (12, statics.frames().len()));
    let mut frames = features.frames();
    front_end.quantise().for_each_window([&statics], |_, window| {
        let window: Vec<f64> = window.iter().map(|&value| value.into()).collect();
        for (plain, &fast) in front_end.apply(&window).into_iter().zip(frames.next().unwrap()) {
            assert!(Feature::saturating_from_num(plain).dist(fast) < 0.002, "{plain} {fast}");
        }
    });
    assert_eq!(frames.len(), front_end.radius);

    let list = WordList::parse("list", "北京").unwrap();
    let refusal = MODEL.export(&list, &MODEL.recipe.export).unwrap_err();
    assert!(refusal.to_string().contains("too large for a chip"));
}
