//! Cuts a large system down to one that a chip can hold: prunes its tree, merges its Gaussians, and
//! re-estimates them on the chip's front end.

use corpus::dataset::{Corpus, CorpusError};
use rayon::prelude::*;
use trainer::acoustic::{AcousticModel, Entry, Gaussian, State, StateId};
use trainer::export::{self, ExportError, ExportOptions};
use trainer::features::{FeatureSpec, FrontEnd};
use trainer::gmm::{self, Blocks, LANES, Lanes, MixtureScorer, Moments, SimdLevel};
use trainer::model::Model;
use trainer::recipe::{Recipe, RecipeError, Units};
use trainer::training::{Aligner, Alignment, Run, places, spans};
use trainer::units::{self, UnitMoments, UnitSet};

use crate::adaptation::Hearing;
use crate::speech::{Aligned, Sessions, statistics, transcripts};

/// Alignments, and passes of expectation-maximisation after each.
const ROUNDS: usize = 2;
const PASSES: usize = 5;

/// Why a model was not reduced.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ReduceError {
    #[error(transparent)]
    Corpus(#[from] CorpusError),
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    #[error(transparent)]
    Export(#[from] ExportError),
    #[error("no utterance could be aligned with its text: is it in the model's language?")]
    NothingAligned,
    #[error("{bytes} bytes are too few: one state for each phone takes {least}")]
    TooFewBytes { bytes: usize, least: usize },
}

/// A large model, and what its states and Gaussians look like through a chip's front end.
pub struct Reducer<'a> {
    model: &'a Model,
    front_end: FrontEnd,
    aligned: Aligned,
    seen: UnitMoments,
    /// By state and Gaussian of the large model.
    gaussians: Vec<Vec<Moments>>,
    synthetic: bool,
}

impl<'a> Reducer<'a> {
    /// Aligns `corpora` with `model`, and hears them again through `chip`.
    pub fn new(
        model: &'a Model,
        corpora: &[Corpus],
        chip: &FeatureSpec,
    ) -> Result<Self, ReduceError> {
        Recipe { features: *chip, ..Recipe::default() }.validate()?;
        let own = &model.front_end;
        let features = Sessions::of(&own.spec, corpora)?.features(own);
        let large = Aligned::new(
            &Hearing::of(model).aligner(),
            features,
            &transcripts(&model.language, corpora),
        );
        if large.spoken_frames() == 0 {
            return Err(ReduceError::NothingAligned);
        }
        let sessions = Sessions::of(chip, corpora)?;
        let front_end = FrontEnd::calibrate(
            chip,
            &sessions.0.iter().map(|clips| clips.iter().collect()).collect::<Vec<_>>(),
        );
        let features = sessions.features(&front_end);

        // The large model's frame whose middle is nearest that of a frame of the chip's.
        let frame_of = |frame: usize| {
            let start_ms = frame as f32 * chip.step_ms + (chip.frame_ms - own.spec.frame_ms) / 2.0;
            (start_ms / own.spec.step_ms).round() as usize
        };
        let carried = large
            .alignments
            .iter()
            .zip(&features)
            .map(|(runs, heard)| retimed(runs, heard.count(), frame_of));
        let alignments: Vec<Alignment> = carried.collect();
        let by_gaussian = |(state, places): (&State, Vec<(usize, std::ops::Range<usize>)>)| {
            let frames = places
                .into_iter()
                .flat_map(|(clip, frames)| frames.map(move |frame| (clip, frame)));
            let rows = frames.map(|(clip, frame)| {
                [large.features[clip].row(frame_of(frame)), features[clip].row(frame)]
            });
            carry_over(&state.gaussians, &rows.collect::<Vec<_>>(), front_end.dims())
        };
        let gaussians = model
            .acoustic
            .states
            .par_iter()
            .zip(places(&model.units, &alignments))
            .map(by_gaussian)
            .collect();
        let aligned = Aligned { features, scripts: large.scripts, alignments };
        let (seen, synthetic) = (
            aligned.moments(&model.units.attributes()),
            corpora.iter().any(|corpus| corpus.synthetic),
        );
        Ok(Self { model, front_end, aligned, seen, gaussians, synthetic })
    }

    /// The model with `mixtures` Gaussians a state, and as many states as fit in `bytes` when it is
    /// exported with `export`.
    pub fn reduce(
        &mut self,
        bytes: usize,
        mixtures: usize,
        export: ExportOptions,
    ) -> Result<Model, ReduceError> {
        let (large, dims) = (self.model, self.front_end.dims());
        let Recipe { tones, topology, questions, .. } = large.recipe;
        let features = self.front_end.spec;
        let mut recipe =
            Recipe { features, tones, topology, questions, mixtures, export, ..Recipe::default() };
        recipe.validate()?;
        let units = large.units.pruned(self.most_states(bytes, &recipe)?, &self.seen, dims);
        recipe.units = Units::Tree(units.states());

        let mut pools = vec![Vec::new(); units.states()];
        for (state, gaussians) in large.units.ancestors(&units).into_iter().zip(&self.gaussians) {
            pools[state.index()]
                .extend(gaussians.iter().filter(|moments| moments.count > 0.0).cloned());
        }
        let priors: Vec<Gaussian> = units::priors(&units, &large.language, &self.seen, dims)
            .iter()
            .map(Moments::gaussian)
            .collect();
        let state =
            |(pool, prior)| State { gaussians: merged(pool, prior, mixtures), self_loop: 0.5 };
        let mut states: Vec<State> = pools.into_par_iter().zip(&priors).map(state).collect();
        let carried = self.aligned.alignments.clone();
        for round in 0..=ROUNDS {
            if round > 0 {
                self.aligned.realign(&Aligner::new(
                    SimdLevel::default(),
                    &features,
                    &units,
                    &states,
                ));
            }
            self.fit(&units, &mut states, &priors);
        }
        self.aligned.alignments = carried;

        let acoustic = AcousticModel { states, ..large.acoustic };
        let mut model = Model {
            recipe,
            front_end: self.front_end.clone(),
            units,
            acoustic,
            adaptive: None,
            ..large.clone()
        };
        model.provenance.synthetic |= self.synthetic;
        Ok(model)
    }

    fn fit(&self, units: &UnitSet, states: &mut [State], priors: &[Gaussian]) {
        let all = self
            .aligned
            .by_state(units)
            .zip(places(units, &self.aligned.alignments))
            .zip(states)
            .zip(priors);
        all.for_each(|(((frames, places), state), prior)| {
            state.self_loop = trainer::training::self_loop(places.len(), frames.count());
            for _ in 0..PASSES {
                let statistics = statistics(state, &frames);
                gmm::update(&mut state.gaussians, &statistics, prior);
            }
        });
    }

    /// Found by exporting stand-ins, so that it holds for whatever an image stores.
    fn most_states(&self, bytes: usize, recipe: &Recipe) -> Result<usize, ReduceError> {
        let dims = self.front_end.dims();
        let size = |states: usize| {
            let state = State {
                gaussians: merged(Vec::new(), &Moments::standard(dims).gaussian(), recipe.mixtures),
                self_loop: 0.5,
            };
            let chain = (2..states as u16).map(StateId).collect();
            let acoustic = AcousticModel { states: vec![state; states], ..self.model.acoustic };
            let entry = Entry { label: "any".into(), pronunciations: vec![vec![chain]] };
            export::compile(&self.front_end, &acoustic, &[entry], &recipe.export)
                .map(|image| image.model_bytes)
        };
        let fewest = self.model.units.pruned(0, &self.seen, dims).states();
        let least = size(fewest)?;
        if bytes < least {
            return Err(ReduceError::TooFewBytes { bytes, least });
        }
        let counts: Vec<usize> = (fewest..=self.model.states()).collect();
        Ok(counts
            [counts.partition_point(|&states| size(states).is_ok_and(|size| size <= bytes)) - 1])
    }
}

/// `alignment` in `frames` other frames, each of which is `frame_of` the old ones.
fn retimed(alignment: &[Run], frames: usize, frame_of: impl Fn(usize) -> usize) -> Alignment {
    let mut frames = (0..frames).map(frame_of).peekable();
    let mut count_before =
        |end: usize| std::iter::from_fn(|| frames.next_if(|&frame| frame < end)).count() as u32;
    spans(alignment)
        .map(|(unit, span)| Run { unit, frames: count_before(span.end) })
        .filter(|run| run.frames > 0)
        .collect()
}

/// For each of `gaussians`: the moments of the second rows, where the first is likeliest under it.
fn carry_over(gaussians: &[Gaussian], rows: &[[&[i16]; 2]], dims: usize) -> Vec<Moments> {
    let (scorer, mut moments) =
        (MixtureScorer::new(gaussians), vec![Moments::zero(dims); gaussians.len()]);
    let blocks = Blocks::gather(gaussians[0].mean.len(), rows.iter().map(|pair| pair[0]));
    let mut shares = vec![Lanes::ZERO; gaussians.len()];
    for ((block, _), rows) in blocks.iter().zip(rows.chunks(LANES)) {
        SimdLevel::default().run(
            #[inline(always)]
            || scorer.score(block, &mut shares),
        );
        for (lane, [_, row]) in rows.iter().enumerate() {
            let likeliest =
                moments.iter_mut().zip(&shares).max_by(|a, b| a.1.0[lane].total_cmp(&b.1.0[lane]));
            likeliest.expect("a mixture has a Gaussian").0.observe(row, 1.0);
        }
    }
    moments
}

/// `count` Gaussians: the lightest of `pool` joins the one that loses least by it, until that many
/// are left. With too few, some are split.
fn merged(mut pool: Vec<Moments>, prior: &Gaussian, count: usize) -> Vec<Gaussian> {
    while pool.len() > count {
        pool.sort_by(|a, b| b.count.total_cmp(&a.count));
        let lightest = pool.pop().expect("there are more than enough");
        let losses = pool.iter_mut().map(|other| (other.merge_loss(&lightest), other));
        losses.min_by(|a, b| a.0.total_cmp(&b.0)).expect("one is left").1.add(&lightest, 1.0);
    }
    let total: f64 = pool.iter().map(|moments| moments.count).sum();
    let gaussian = |moments: &Moments| Gaussian {
        weight: (moments.count / total) as f32,
        ..moments.gaussian()
    };
    let mut gaussians =
        if pool.is_empty() { vec![prior.clone()] } else { pool.iter().map(gaussian).collect() };
    gmm::split(&mut gaussians, count);
    gaussians
}

#[cfg(test)]
mod tests {
    use lexicon::list::WordList;

    use super::*;
    use crate::fixtures::{MODEL, TRAINING};
    use crate::trees::Contexts;

    #[test]
    fn a_reduced_model_fills_its_bytes_with_a_coarser_cut_of_the_same_tree() {
        let chip = FeatureSpec { frame_ms: 25.0, step_ms: 20.0, ..FeatureSpec::default() };
        let mut reducer = Reducer::new(&MODEL, &*TRAINING, &chip).unwrap();
        let small = reducer.reduce(20_000, 2, ExportOptions::default()).unwrap();
        let image = small
            .export(&WordList::parse("list", "ni hao").unwrap(), &small.recipe.export)
            .unwrap();
        assert!((19_500..=20_000).contains(&image.model_bytes), "{}", image.model_bytes);
        assert_eq!(small.gaussians(), 2 * small.states());

        let contexts = Contexts::count(&MODEL, &*TRAINING).unwrap();
        let apart = contexts.compare(&MODEL, &small).unwrap().distance;
        assert!(
            apart.first_given_second > 0.1 && apart.second_given_first.abs() < 1e-9,
            "{apart:?}"
        );
        assert_eq!(contexts.compare(&small, &small).unwrap().distance.diff, 0.0);
        assert_eq!(reducer.reduce(20_000, 2, ExportOptions::default()).unwrap(), small);
        std::assert_matches!(
            reducer.reduce(900, 2, ExportOptions::default()),
            Err(ReduceError::TooFewBytes { .. })
        );
    }
}
