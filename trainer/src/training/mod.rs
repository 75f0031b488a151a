//! From corpora and a recipe to a model, in stages:
//!
//! 1. `speech`: transcripts become phones, and audio (with perturbed copies) becomes statics.
//! 2. `bootstrap`: mono-phones from a flat start give the first alignments.
//! 3. `stages`: those give the trained `transform`, if any, and the unit set.
//! 4. `mixtures`: Gaussians are split, refitted and realigned, a rung at a time.
//! 5. Covariances are filled in, or `mmi` sharpens the states against each other.
//! 6. `adaptive` fits a second set of states, for features that are mapped for each speaker.
//!
//! Frames and alignments wait on a `shelf` and are read in `shards`; `checkpoints` outlive a kill,
//! and other machines can run `errands`.
//! A [`Trainer`] keeps each stage until a recipe needs it otherwise. The model is the same bytes
//! whatever was trained before it, on any number of threads and at any level of SIMD.

mod adaptive;
mod align;
mod bootstrap;
mod checkpoint_file;
mod checkpoints;
mod errands;
mod estimate;
mod forced;
mod graph;
mod mixtures;
mod mmi;
mod neural;
mod shards;
mod shares;
mod shelf;
mod speech;
mod stages;
mod stowing;
mod transform;

use std::collections::BTreeMap;
use std::path::Path;

pub use adaptive::Target;
pub use checkpoints::remove_checkpoints;
pub use errands::{Crew, run_order};
pub use estimate::{Alignment, Places, Run, places, self_loop, spans};
pub use forced::Aligner;
pub use mmi::Mmi;
pub use neural::Neural;
pub use shares::Shares;
pub use speech::apply_third_tone_sandhi;
pub use transform::Transform;

use self::checkpoints::Workplace;
use self::estimate::Examples;
use self::mixtures::{Climb, Rung, ladder};
use self::speech::{Speech, Transcripts};
use self::stages::{Aligned, Job, Tied, alignment_features};
use crate::acoustic::AcousticModel;
use crate::features::{Cepstra, FeatureSpec};
use crate::gmm::SimdLevel;
use crate::model::{Model, Provenance};
use crate::recipe::{CovarianceKind, Recipe, RecipeError, Sharing, Tones};
use crate::units::UnitSet;
use corpus::dataset::{Corpus, CorpusError};
use lexicon::language::Language;
use lexicon::pinyin::Tone;

/// How far a stage of training has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// In a word or two.
    pub stage: &'static str,
    /// Steps finished.
    pub done: usize,
    /// Steps in the stage.
    pub total: usize,
}

/// Hears of progress, from any thread.
pub type Report<'a> = &'a (dyn Fn(Progress) + Sync);

/// Why training stopped.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TrainError {
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    #[error(transparent)]
    Corpus(#[from] CorpusError),
    #[error(transparent)]
    File(#[from] files::FileError),
    #[error(transparent)]
    Crew(Box<dyn std::error::Error + Send + Sync>),
    #[error("there are no transcripts to train on")]
    NoTranscripts,
    #[error("most transcripts are neither Chinese characters nor pinyin ({}); other languages need a lexicon", quoted(.0))]
    NotMandarin(Vec<String>),
    #[error("most words of the transcripts are not in the lexicon ({})", quoted(.0))]
    WrongLexicon(Vec<String>),
    #[error("a tonal recipe needs Mandarin transcripts that give the tones")]
    NoTones,
    #[error("no utterance could be aligned with its transcript: is the audio too short?")]
    NothingAligned,
    #[error(
        "the speech is too little or too uniform to train a transform; leave it out of the recipe"
    )]
    TooLittleForTransform,
    #[error(
        "the recipe gives `{0}` a share, but no speech falls to a speaker, accent or corpus of that name"
    )]
    UnknownShare(String),
}

fn quoted(words: &[String]) -> String {
    words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

/// A model, and what its training had to work around.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The result.
    pub model: Model,
    /// Utterances left out because even the wider beam found no path through their transcript.
    pub unaligned: Vec<String>,
    /// Utterances left out because most of their transcript has no pronunciation.
    pub unreadable: Vec<String>,
    /// Words with no pronunciation, whose frames trained no state.
    pub unknown_words: Vec<String>,
    /// Phones that the speech lacks; they sound like their nearest neighbours.
    pub unseen_phones: Vec<String>,
}

/// Trains models on one body of speech, sharing what stages it can between them. Recipes sorted by
/// their features and then their units share the most.
pub struct Trainer<'a> {
    corpora: &'a [Corpus],
    language: &'a Language,
    simd: SimdLevel,
    folder: Option<&'a Path>,
    crew: Option<&'a dyn Crew>,
    transcripts: Transcripts<'a>,
    /// Each stage, with the recipe that it was made for.
    speech: Option<(Recipe, Speech)>,
    aligned: Option<(Recipe, Aligned)>,
    tied: Option<(Recipe, Tied)>,
    rungs: BTreeMap<(Sharing, usize), Rung>,
}

impl<'a> Trainer<'a> {
    /// Reads no audio yet.
    pub fn new(corpora: &'a [Corpus], language: &'a Language) -> Self {
        Self {
            corpora,
            language,
            simd: SimdLevel::default(),
            folder: None,
            crew: None,
            transcripts: Transcripts::new(corpora, language),
            speech: None,
            aligned: None,
            tied: None,
            rungs: BTreeMap::new(),
        }
    }

    /// The same, held to a level of SIMD.
    pub fn with_simd(self, simd: SimdLevel) -> Self {
        Self { simd, ..self }
    }

    /// The same, with temporary files and checkpoints in `folder`, which must exist. A training
    /// that finds its own checkpoints there goes on from the last.
    pub fn working_in(self, folder: &'a Path) -> Self {
        Self { folder: Some(folder), ..self }
    }

    /// The same, working in `folder` with a `crew` that takes the passes over all the speech.
    pub fn sharing(self, folder: &'a Path, crew: &'a dyn Crew) -> Self {
        Self { crew: Some(crew), ..self.working_in(folder) }
    }

    /// Trains one model, on all cores.
    pub fn train(&mut self, recipe: &Recipe, report: Report) -> Result<Trained, TrainError> {
        recipe.validate()?;
        let recipe = &match self.language {
            Language::Mandarin => recipe.clone(),
            Language::Lexicon(_) => Recipe { tones: Tones::Toneless, ..recipe.clone() },
        };
        self.check_transcripts(recipe)?;
        self.forget_what_differs(recipe);
        let Self { simd, language, folder, crew, ref transcripts, .. } = *self;
        let place = Workplace { folder, crew, key: transcripts.digest };
        let speech = kept(&mut self.speech, recipe, || {
            let Recipe { features, perturbation, .. } = recipe;
            Speech::analyse(&transcripts.utterances, features, perturbation, &place.shelf(), report)
        })?;
        let step_hours = recipe.features.step_ms / 3_600_000.0;
        let (asked, hours) = (recipe, speech.frames(speech.sessions(0)) as f32 * step_hours);
        let recipe = &asked.scale_to_hours(hours);
        let key = format!("{} {} {:?}", speech.digest, transcripts.digest, recipe.trained_part());
        let workplace = &Workplace { key: blake3::hash(key.as_bytes()), ..place };
        let job = Job { simd, language, recipe, transcripts, speech, workplace, report };
        let aligned = kept(&mut self.aligned, asked, || job.align())?;
        let tied = kept(&mut self.tied, asked, || job.tie(aligned))?;

        let examples = job.examples(aligned, tied)?;
        let climb = Climb { examples: &examples, units: &tied.units, priors: &tied.priors };
        let total = recipe.gaussians.unwrap_or(recipe.mixtures * tied.units.states());
        let (sizes, sharing) = (ladder(tied.units.states(), total), recipe.sharing);
        for (done, &size) in sizes.iter().enumerate() {
            report(Progress { stage: "mixtures", done, total: sizes.len() });
            if !self.rungs.contains_key(&(sharing, size)) {
                let (states, alignments) =
                    workplace.resume(&format!("{size} Gaussians"), || {
                        let rung = match sizes[..done].last() {
                            Some(&below) => {
                                climb.grow(&self.rungs[&(sharing, below)], size, sharing)
                            }
                            None => climb.grow(&climb.ground(&tied.alignments), size, sharing),
                        }?;
                        Ok((rung.states, rung.alignments))
                    })?;
                self.rungs.insert((sharing, size), Rung { states, alignments });
            }
        }
        let top = &self.rungs[&(sharing, sizes[sizes.len() - 1])];
        let finish = |examples: &Examples, rung: Rung| {
            let Rung { mut states, alignments } = match recipe.covariance {
                CovarianceKind::Diagonal => rung,
                CovarianceKind::Full => Climb { examples, ..climb }.fill_covariances(&rung)?,
            };
            if let Some(settings) = recipe.mmi {
                mmi::sharpen(settings, examples, &tied.units, &alignments, &mut states, report);
            }
            states.truncate(tied.units.states());
            Ok((states, alignments))
        };
        let (states, alignments) = workplace.resume("states", || finish(&examples, top.clone()))?;
        let adaptive = recipe
            .speaker_adaptive
            .then(|| job.adaptive(aligned, tied, top, finish))
            .transpose()?;

        let originals = transcripts.utterances.iter().zip(&alignments).zip(&examples.clips);
        let (mut utterances, mut frames, mut unaligned) = (0, 0, Vec::new());
        for ((utterance, alignment), clip) in originals.filter(|(_, clip)| clip.weight > 0.0) {
            match alignment.get().is_empty() {
                true => unaligned.push(utterance.id.clone()),
                false => (utterances, frames) = (utterances + 1, frames + clip.frames),
            }
        }
        let model = Model {
            recipe: recipe.clone(),
            language: self.language.clone(),
            front_end: tied.front_end.clone(),
            units: tied.units.clone(),
            acoustic: AcousticModel { states, silence: UnitSet::SILENCE, pause: UnitSet::PAUSE },
            adaptive: adaptive.map(|(states, _)| states),
            preferences: if recipe.realign { job.preferences(aligned) } else { Default::default() },
            provenance: Provenance {
                utterances,
                seconds: frames as f64 * f64::from(recipe.features.step_ms) / 1000.0,
                synthetic: self.corpora.iter().any(|corpus| corpus.synthetic),
                credit: String::new(),
            },
        };
        Ok(Trained {
            model,
            unaligned,
            unreadable: transcripts.unreadable.clone(),
            unknown_words: transcripts.unknown_words.iter().cloned().collect(),
            unseen_phones: tied.unseen_phones.clone(),
        })
    }

    fn check_transcripts(&self, recipe: &Recipe) -> Result<(), TrainError> {
        let Transcripts { utterances, segments, unreadable, unknown_words, .. } = &self.transcripts;
        if utterances.len() <= unreadable.len() {
            let examples: Vec<String> = unknown_words.iter().take(5).cloned().collect();
            match self.language {
                _ if examples.is_empty() && !utterances.is_empty() => {}
                _ if examples.is_empty() => return Err(TrainError::NoTranscripts),
                Language::Mandarin => return Err(TrainError::NotMandarin(examples)),
                Language::Lexicon(_) => return Err(TrainError::WrongLexicon(examples)),
            }
        }
        let mut phones = segments.iter().flatten().flatten().flatten();
        if recipe.tones != Tones::Toneless && phones.all(|phone| phone.tone == Tone::Unmarked) {
            return Err(TrainError::NoTones);
        }
        Ok(())
    }

    fn forget_what_differs(&mut self, new: &Recipe) {
        self.speech.take_if(|(old, _)| {
            old.perturbation != new.perturbation || !has_statics_for(&old.features, &new.features)
        });
        let start = |recipe: &Recipe| (alignment_features(recipe), recipe.topology, recipe.realign);
        self.aligned.take_if(|(old, _)| start(old) != start(new));
        let tying = |recipe: &Recipe| {
            let tree = (
                recipe.units,
                recipe.full_size_hours,
                recipe.tones == Tones::Toneless,
                recipe.questions,
                recipe.shares.clone(),
            );
            (recipe.features, recipe.perturbation, recipe.transform, recipe.neural.clone(), tree)
        };
        if self
            .tied
            .take_if(|(old, _)| (start(old), tying(old)) != (start(new), tying(new)))
            .is_some()
        {
            self.rungs.clear();
        }
    }
}

/// Whether statics made for `old` serve `new`: further mel cepstra do not change the first ones.
fn has_statics_for(old: &FeatureSpec, new: &FeatureSpec) -> bool {
    let (old, mut new) = (old.analysis(), new.analysis());
    if new.kind == Cepstra::Mfcc && !new.pitch {
        new.cepstra = new.cepstra.max(old.cepstra);
    }
    old == new
}

/// The stage in `slot`, made first if it is missing.
fn kept<'s, T, E>(
    slot: &'s mut Option<(Recipe, T)>,
    recipe: &Recipe,
    make: impl FnOnce() -> Result<T, E>,
) -> Result<&'s T, E> {
    let stage = match slot.take() {
        Some(stage) => stage,
        None => (recipe.clone(), make()?),
    };
    Ok(&slot.insert(stage).1)
}
