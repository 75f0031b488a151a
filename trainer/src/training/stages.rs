//! The stages between statics and mixtures: first alignments, then the unit set and the features
//! that it is trained on.

use std::borrow::Cow;
use std::collections::BTreeMap;

use files::FileError;
use rayon::prelude::*;

use super::adaptive::Approach;
use super::bootstrap::{bootstrap, stretched};
use super::checkpoints::Workplace;
use super::estimate::{Alignments, Example, Examples};
use super::forced::Aligner;
use super::mixtures::{Climb, Rung, ladder};
use super::neural::Lessons;
use super::shares::weights;
use super::shelf::Shelved;
use super::speech::{Clip, Hear, Session, Speech, Transcripts, loud_stretch};
use super::{Progress, Report, TrainError};
use crate::acoustic::Gaussian;
use crate::features::{Cepstra, FeatureSpec, Features, FrontEnd};
use crate::gmm::{Moments, SimdLevel};
use crate::recipe::{Recipe, Sharing, Tones, Units};
use crate::units::{self, Questions, UnitMoments, UnitSet};
use lexicon::language::{Language, Preferences, Segment};

/// A gap of this many seconds counts as silence, and so as the context of its neighbours.
pub(super) const LONG_GAP_SECONDS: f32 = 0.12;

/// The study's bi-phone count, which a lexicon's right-context tree is grown to.
const BIPHONE_STATES: usize = 358;

/// The model that realigns has a state for about this many frames, and this many Gaussians in each.
const REALIGNER: (usize, usize) = (2500, 4);

/// How often speakers' maps and the states are fitted in turn.
const ADAPTIVE_ROUNDS: usize = 3;
/// Behind a neural front end, mixtures are fitted to this many copies besides the original.
const NEURAL_COPIES: usize = 2;

/// What every stage works from.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub simd: SimdLevel,
    pub language: &'a Language,
    pub recipe: &'a Recipe,
    pub transcripts: &'a Transcripts<'a>,
    pub speech: &'a Speech,
    pub workplace: &'a Workplace<'a>,
    pub report: Report<'a>,
}

/// The features of the first clips.
#[derive(Clone)]
pub(super) struct Heard {
    pub dims: usize,
    /// How many fewer frames a clip has than it has statics.
    pub lost_frames: usize,
    pub clips: Vec<Shelved<Features>>,
}

/// The original utterances, aligned with mono-phones.
pub(super) struct Aligned {
    front_end: FrontEnd,
    features: Heard,
    scripts: Vec<Vec<Segment>>,
    alignments: Alignments,
}

/// A unit set, and all the clips that its states are fitted to.
pub(super) struct Tied {
    pub front_end: FrontEnd,
    features: Heard,
    pub alignments: Alignments,
    pub units: UnitSet,
    pub priors: Vec<Gaussian>,
    pub unseen_phones: Vec<String>,
}

/// The features that the first alignments are made with. They are the same for most layouts of one
/// analysis, which therefore share them.
pub(super) fn alignment_features(recipe: &Recipe) -> FeatureSpec {
    let (own, usual) = (recipe.features, FeatureSpec::default());
    if recipe.realign || own.kind != Cepstra::Mfcc {
        return own;
    }
    let cepstra = usual.cepstra.min(own.last_cepstrum());
    FeatureSpec {
        cepstra,
        deltas: cepstra,
        delta_deltas: 0,
        energy: usual.energy,
        pitch: false,
        ..own
    }
}

impl<'a> Job<'a> {
    fn hear(self, front_end: &FrontEnd, sessions: &[Session]) -> Result<Heard, TrainError> {
        let statics = |session: &Session| {
            self.speech.clips[session.clone()].iter().map(|clip| clip.statics.clone()).collect()
        };
        let sessions: Vec<_> = sessions.iter().map(statics).collect();
        let clips = self.workplace.run(self.simd, &Hear(front_end.clone()), &sessions)?;
        Ok(Heard { dims: front_end.dims(), lost_frames: front_end.lost_frames(), clips })
    }

    fn calibrated(self, spec: &FeatureSpec, sessions: &[Session]) -> FrontEnd {
        self.speech.sampled(sessions, |sample| FrontEnd::calibrate(spec, sample))
    }

    /// Pairs features with what is said in them.
    pub fn pair(self, heard: &'a Heard, scripts: &'a [Vec<Segment>]) -> Examples<'a> {
        let example = |(features, clip): (&'a Shelved<Features>, &Clip)| Example {
            features,
            frames: clip.frames.saturating_sub(heard.lost_frames),
            script: &scripts[clip.utterance],
            weight: 1.0,
        };
        let clips = heard.clips.iter().zip(&self.speech.clips).map(example).collect();
        Examples { simd: self.simd, workplace: self.workplace, dims: heard.dims, clips }
    }

    /// `examples`, weighted by `shares`.
    fn weighted(
        self,
        mut examples: Examples<'a>,
        shares: &BTreeMap<String, f32>,
    ) -> Result<Examples<'a>, TrainError> {
        let Transcripts { utterances, corpora, .. } = self.transcripts;
        let speech: Vec<_> = (self.speech.clips.iter().zip(&examples.clips))
            .map(|(&Clip { utterance: at, .. }, clip)| (utterances[at], corpora[at], clip.frames))
            .collect();
        for (clip, weight) in examples.clips.iter_mut().zip(weights(shares, &speech)?) {
            clip.weight = weight;
        }
        Ok(examples)
    }

    pub fn examples(
        self,
        aligned: &'a Aligned,
        tied: &'a Tied,
    ) -> Result<Examples<'a>, TrainError> {
        self.weighted(self.pair(&tied.features, &aligned.scripts), &self.recipe.shares.mixtures)
    }

    pub fn align(self) -> Result<Aligned, TrainError> {
        let (spec, originals) = (alignment_features(self.recipe), self.speech.sessions(0));
        let front_end = self.calibrated(&spec, originals);
        let features = self.hear(&front_end, originals)?;
        let (scripts, alignments) = self.workplace.resume("first alignments", || {
            let (scripts, alignments) = bootstrap(
                &self.pair(&features, &self.transcripts.segments),
                |clip| loud_stretch(&self.speech.clips[clip].statics.get()),
                self.language,
                self.recipe.topology,
                spec.frames_in(LONG_GAP_SECONDS).into(),
                self.report,
            )?;
            if alignments.iter().all(|alignment| alignment.get().is_empty()) {
                return Err(TrainError::NothingAligned);
            }
            Ok(match self.recipe.realign {
                true => self.realign(&self.pair(&features, &scripts), &alignments)?,
                false => (scripts, alignments),
            })
        })?;
        Ok(Aligned { front_end, features, scripts, alignments })
    }

    /// Chooses pronunciations and gaps again, and aligns, with small tri-phones.
    fn realign(
        self,
        examples: &Examples,
        alignments: &Alignments,
    ) -> Result<(Vec<Vec<Segment>>, Alignments), TrainError> {
        (self.report)(Progress { stage: "realigning", done: 0, total: 1 });
        let frames: usize = examples.clips.iter().map(|clip| clip.frames).sum();
        let recipe = Recipe {
            units: Units::Tree((frames / REALIGNER.0).clamp(250, 1500)),
            topology: self.recipe.topology,
            questions: Questions { phonetic: true, word_edges: true, wide: false },
            ..Recipe::default()
        };
        let (units, seen) = Job { recipe: &recipe, ..self }.unit_set(examples, alignments);
        let priors: Vec<_> = units::priors(&units, self.language, &seen, examples.dims)
            .iter()
            .map(Moments::gaussian)
            .collect();
        let climb = Climb { examples, units: &units, priors: &priors };
        let mut totals = ladder(units.states(), units.states() * REALIGNER.1).into_iter();
        let top = totals.try_fold(climb.ground(alignments), |below, total| {
            climb.grow(&below, total, Sharing::ByNeed)
        })?;
        let aligner = Aligner::new(self.simd, &self.recipe.features, &units, &top.states);
        let shelf = self.workplace.shelf();
        let realign = |(clip, segments): (&Example, &Vec<Segment>)| {
            let features = clip.features.get();
            let script = aligner.settle(segments, &features);
            let alignment = shelf.put(&aligner.align(&script, &features))?;
            Ok((script, alignment))
        };
        examples.clips.par_iter().zip(&self.transcripts.segments).map(realign).collect()
    }

    /// How often each pronunciation was chosen where there was a choice.
    pub fn preferences(self, aligned: &Aligned) -> Preferences {
        Preferences::count(self.transcripts.segments.iter().zip(&aligned.scripts))
    }

    /// `plain` fitted again to features that are mapped for each session, and then given to `finish`.
    pub fn adaptive<T>(
        self,
        aligned: &Aligned,
        tied: &Tied,
        plain: &Rung,
        finish: impl FnOnce(&Examples, Rung) -> Result<T, TrainError>,
    ) -> Result<T, TrainError> {
        let sessions = self.fitted_sessions();
        let (mut features, mut rung) = (tied.features.clone(), plain.clone());
        for done in 0.. {
            (self.report)(Progress {
                stage: "speaker-adaptive training",
                done,
                total: ADAPTIVE_ROUNDS,
            });
            let approach =
                Approach { units: Cow::Borrowed(&tied.units), states: rung.states[..].into() };
            let item = |session: &Session| {
                (
                    features.clips[session.clone()].to_vec(),
                    rung.alignments[session.clone()].to_vec(),
                )
            };
            let items: Vec<_> = sessions.iter().map(item).collect();
            features.clips = self.workplace.run(self.simd, &approach, &items)?;
            drop(items);
            let examples = self
                .weighted(self.pair(&features, &aligned.scripts), &self.recipe.shares.mixtures)?;
            let climb = Climb { examples: &examples, units: &tied.units, priors: &tied.priors };
            rung = climb.refit(rung.states, &rung.alignments, 3)?;
            if done + 1 == ADAPTIVE_ROUNDS {
                return finish(&examples, rung);
            }
        }
        unreachable!("the last round returns")
    }

    /// The sessions that mixtures are fitted to.
    fn fitted_sessions(self) -> &'a [Session] {
        let most = if self.recipe.neural.is_some() { NEURAL_COPIES } else { usize::MAX };
        self.speech.sessions(self.recipe.perturbation.copies.min(most))
    }

    /// A copy starts from its original's alignment, which noise has not blurred.
    fn carried_over(
        self,
        aligned: &Aligned,
        sessions: &[Session],
        lost: usize,
    ) -> Result<Alignments, FileError> {
        let (shelf, count) = (self.workplace.shelf(), sessions.last().map_or(0, |last| last.end));
        let carry = |clip: &Clip| {
            let original = aligned.alignments[clip.utterance].get();
            shelf.put(&stretched(&original, clip.stretch, clip.frames.saturating_sub(lost)))
        };
        self.speech.clips[..count].par_iter().map(carry).collect()
    }

    /// The front end that the recipe asks for, with its transform or network trained.
    fn front_end(self, aligned: &Aligned) -> Result<FrontEnd, TrainError> {
        let sessions = self.speech.sessions(self.recipe.perturbation.copies);
        let plain = self.calibrated(&self.recipe.features, sessions);
        let originals = self.pair(&aligned.features, &aligned.scripts);
        let classes = || self.unit_set(&originals, &aligned.alignments).0;
        let trained = match (self.recipe.transform, &self.recipe.neural) {
            (Some(transform), _) => {
                let alignments = self.carried_over(aligned, sessions, transform.context)?;
                transform.train(self, &plain, sessions, &classes(), &alignments)?
            }
            (_, Some(neural)) => {
                let lost = neural.lost_frames(self.recipe.features.statics());
                let alignments = self.carried_over(aligned, sessions, lost)?;
                neural.train(
                    &plain,
                    &Lessons { job: self, alignments: &alignments, units: &classes() },
                )?
            }
            (None, None) => Some(plain),
        };
        trained.ok_or(TrainError::TooLittleForTransform)
    }

    pub fn tie(self, aligned: &Aligned) -> Result<Tied, TrainError> {
        let (front_end, _) =
            self.workplace.resume("front end", || Ok((self.front_end(aligned)?, Vec::new())))?;
        (self.report)(Progress { stage: "units", done: 0, total: 1 });
        let sessions = self.fitted_sessions();
        let features = match front_end == aligned.front_end && sessions == self.speech.sessions(0) {
            true => aligned.features.clone(),
            false => self.hear(&front_end, sessions)?,
        };
        let alignments = self.carried_over(aligned, sessions, front_end.lost_frames())?;
        let examples = self.pair(&features, &aligned.scripts);
        let examples = self.weighted(examples, &self.recipe.shares.tree)?;
        let (units, seen) = self.unit_set(&examples, &alignments);
        let priors = units::priors(&units, self.language, &seen, examples.dims);
        Ok(Tied {
            priors: priors.iter().map(Moments::gaussian).collect(),
            unseen_phones: units::unseen_phones(&units, self.language, &seen),
            front_end,
            features,
            alignments,
            units,
        })
    }

    fn unit_set(self, examples: &Examples, alignments: &Alignments) -> (UnitSet, UnitMoments) {
        let Recipe { units: kind, tones, topology, questions, .. } = *self.recipe;
        let (tonal, right, asked) =
            (tones != Tones::Toneless, kind != Units::Monophone, self.recipe.attributes());
        let seen = examples.moments(alignments, |unit| unit.keeping(&asked));
        let stumps = UnitSet::stumps(self.language, topology);
        let grow = |states| stumps.grown(self.language, &asked, questions.phonetic, states, &seen);
        let set = match (kind, self.language) {
            (Units::Tree(states), _) => grow(states),
            (_, Language::Mandarin) => {
                units::clustered(topology, right, tonal, &seen, examples.dims)
            }
            (Units::Biphone, _) => grow(BIPHONE_STATES),
            (Units::Monophone, _) => UnitSet::monophones(self.language, topology),
        };
        (set, seen)
    }
}
