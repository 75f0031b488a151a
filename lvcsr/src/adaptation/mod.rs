//! Moves a model toward one speaker or accent. The methods run from the fewest parameters to the
//! most, each starting from the last, after any network has been trained further: CMLLR, MLLR, PDTS, MAP.

mod map;
mod mllr;
#[cfg(test)]
mod tests;

use corpus::dataset::{Corpus, CorpusError};
use lexicon::language::Segment;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use trainer::acoustic::{AcousticModel, State};
use trainer::features::FrontEnd;
use trainer::gmm::{SimdLevel, Stiffness};
use trainer::model::Model;
use trainer::recipe::{Recipe, Units};
use trainer::training::{Aligner, Target};
use trainer::units::UnitSet;

use crate::speech::{Aligned, Sessions, statistics, transcripts};

/// The frames of speech that a map needs to mix dimensions, and to exist at all.
const FULL_MAP_FRAMES: f64 = 500.0;
const DIAGONAL_MAP_FRAMES: f64 = 50.0;

/// The frames of speech that a network needs to be trained further.
const NETWORK_FRAMES: usize = 3000;

/// PDTS adds at most a state for this many frames of speech.
const FRAMES_PER_NEW_STATE: usize = 300;

/// Estimates, each after a new alignment.
const CMLLR_ROUNDS: usize = 3;
const MAP_ROUNDS: usize = 3;

/// A way to adapt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// Further training of a neural front end, where the model has one.
    Network,
    /// One affine map of the features, which becomes part of the front end.
    Cmllr,
    /// Affine maps of the means, for as many classes of Gaussians as the speech supports.
    Mllr,
    /// Polyphone decision tree specialisation: grows the tree by up to this many states, which MAP
    /// then tells apart.
    Pdts(usize),
    /// Each Gaussian toward its own frames; a mixture with over 1,000 is retrained.
    Map,
}

/// What adaptation did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Account {
    /// Of speech, without its gaps.
    pub seconds: f64,
    /// Classes of Gaussians that had their own MLLR map.
    pub classes: usize,
    /// States that PDTS added.
    pub new_states: usize,
    /// Mixtures that were retrained by maximum likelihood.
    pub retrained: usize,
    /// Where there was too little speech for what was asked, and what was done instead.
    pub backed_off: Vec<String>,
}

/// An adapted model.
#[derive(Clone, Debug)]
pub struct Adapted {
    /// The result.
    pub model: Model,
    /// How it came about.
    pub account: Account,
    /// Utterances left out, as they cannot be pronounced or do not align with their text.
    pub left_out: Vec<String>,
}

/// Why a model was not adapted.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum AdaptError {
    #[error(transparent)]
    Corpus(#[from] CorpusError),
    #[error("no utterance could be aligned with its text: is it in the model's language?")]
    NothingAligned,
}

/// The parts of a model that adaptation changes.
pub(crate) struct Hearing {
    pub front_end: FrontEnd,
    pub units: UnitSet,
    pub states: Vec<State>,
}

impl Hearing {
    pub fn of(model: &Model) -> Self {
        Self {
            front_end: model.front_end.clone(),
            units: model.units.clone(),
            states: model.acoustic.states.clone(),
        }
    }

    pub fn aligner(&self) -> Aligner<'_> {
        Aligner::new(SimdLevel::default(), &self.front_end.spec, &self.units, &self.states)
    }
}

/// `model` adapted to transcribed speech.
pub fn adapt(model: &Model, corpora: &[Corpus], methods: &[Method]) -> Result<Adapted, AdaptError> {
    let sessions = Sessions::of(&model.front_end.spec, corpora)?;
    let mut adaptation = Adaptation::new(model, &sessions, &transcripts(&model.language, corpora));
    if adaptation.aligned.spoken_frames() == 0 {
        return Err(AdaptError::NothingAligned);
    }
    adaptation.apply(methods);
    let Adaptation { hearing: Hearing { front_end, units, states }, aligned, account, .. } =
        adaptation;
    let utterances = corpora.iter().flat_map(|corpus| &corpus.utterances).zip(&aligned.alignments);
    let left_out = utterances
        .filter(|(_, runs)| runs.is_empty())
        .map(|(utterance, _)| utterance.id.clone())
        .collect();
    let acoustic = AcousticModel { states, ..model.acoustic };
    let mut model = Model { front_end, units, acoustic, adaptive: None, ..model.clone() };
    model.provenance.synthetic |= corpora.iter().any(|corpus| corpus.synthetic);
    Ok(Adapted { model, account, left_out })
}

fn stiffness_for(frames: f64) -> Option<Stiffness> {
    match frames {
        FULL_MAP_FRAMES.. => Some(Stiffness::FULL),
        DIAGONAL_MAP_FRAMES.. => Some(Stiffness::DIAGONAL),
        _ => None,
    }
}

/// A model on its way toward some speech.
pub(crate) struct Adaptation<'a> {
    model: &'a Model,
    sessions: &'a Sessions,
    pub hearing: Hearing,
    pub aligned: Aligned,
    pub account: Account,
}

impl<'a> Adaptation<'a> {
    pub fn new(model: &'a Model, sessions: &'a Sessions, said: &[Vec<Segment>]) -> Self {
        let hearing = Hearing::of(model);
        let aligned = Aligned::new(&hearing.aligner(), sessions.features(&hearing.front_end), said);
        let seconds =
            aligned.spoken_frames() as f64 * f64::from(model.front_end.spec.step_ms) / 1000.0;
        Self {
            model,
            sessions,
            hearing,
            aligned,
            account: Account { seconds, ..Account::default() },
        }
    }

    pub fn apply(&mut self, methods: &[Method]) {
        if methods.contains(&Method::Network) {
            self.tune_network();
        }
        if methods.contains(&Method::Cmllr)
            && let Some(stiffness) = self.stiffness("CMLLR")
        {
            self.cmllr(stiffness);
        }
        if methods.contains(&Method::Mllr) && self.stiffness("MLLR").is_some() {
            let Hearing { units, states, .. } = &mut self.hearing;
            let frames = self.aligned.by_state(units).zip(&*states);
            let statistics: Vec<_> =
                frames.map(|(frames, state)| statistics(state, &frames)).collect();
            self.account.classes = mllr::adapt_means(states, &statistics);
        }
        for method in methods {
            if let Method::Pdts(more) = method {
                self.specialise(*more);
            }
        }
        if methods.iter().any(|method| matches!(method, Method::Map | Method::Pdts(_))) {
            self.map();
        }
    }

    fn stiffness(&mut self, method: &str) -> Option<Stiffness> {
        let frames = self.aligned.spoken_frames();
        let stiffness = stiffness_for(frames as f64);
        self.account.backed_off.extend(match stiffness {
            Some(Stiffness::FULL) => None,
            Some(_) => Some(format!("{method} only scales and shifts: it has {frames} frames of speech, and a full map needs {FULL_MAP_FRAMES}")),
            None => Some(format!("{method} is left out: it has {frames} frames of speech, and needs {DIAGONAL_MAP_FRAMES}")),
        });
        stiffness
    }

    fn tune_network(&mut self) {
        let Some(neural) = &self.model.recipe.neural else { return };
        let frames = self.aligned.spoken_frames();
        if frames < NETWORK_FRAMES {
            let why = format!(
                "the network is left as it is: it has {frames} frames of speech, and needs {NETWORK_FRAMES}"
            );
            return self.account.backed_off.push(why);
        }
        let Hearing { front_end, units, states } = &mut self.hearing;
        *front_end =
            neural.tune(front_end, units, states, &self.sessions.0, &self.aligned.alignments);
        self.aligned.features = self.sessions.features(front_end);
    }

    fn cmllr(&mut self, stiffness: Stiffness) {
        // One map cannot take away the differences between several speakers, as SAT's states expect.
        if let (Some(states), [_]) = (&self.model.adaptive, &self.sessions.0[..]) {
            self.hearing.states = states.clone();
        }
        let Hearing { front_end, units, states } = &mut self.hearing;
        let simd = SimdLevel::default();
        let (target, aligner) =
            (Target::new(simd, units, states), Aligner::new(simd, &front_end.spec, units, states));
        for _ in 0..CMLLR_ROUNDS {
            let regression = target.regression(&self.aligned.features, &self.aligned.alignments);
            let Some(map) = regression.of_features(stiffness) else { return };
            *front_end = front_end.mapped(&map);
            self.aligned.features.par_iter_mut().for_each(|clip| *clip = clip.mapped(&map));
            self.aligned.realign(&aligner);
        }
    }

    fn specialise(&mut self, wanted: usize) {
        let Hearing { units, states, .. } = &mut self.hearing;
        let room = usize::from(u16::MAX - 1) - units.states();
        let total = units.states()
            + wanted.min(self.aligned.spoken_frames() / FRAMES_PER_NEW_STATE).min(room);
        let asked = Recipe { units: Units::Tree(total), ..self.model.recipe.clone() }.attributes();
        let grown =
            units.grown(&self.model.language, &asked, true, total, &self.aligned.moments(&asked));
        *states = grown
            .ancestors(units)
            .into_iter()
            .map(|ancestor| states[ancestor.index()].clone())
            .collect();
        let added = grown.states() - std::mem::replace(units, grown).states();
        self.account.new_states += added;
        if added < wanted {
            let why = format!(
                "PDTS adds {added} states, not {wanted}: each needs {FRAMES_PER_NEW_STATE} frames of speech"
            );
            self.account.backed_off.push(why);
        }
    }

    fn map(&mut self) {
        let priors = self.hearing.states.clone();
        for round in 0..MAP_ROUNDS {
            if round > 0 {
                self.aligned.realign(&self.hearing.aligner());
            }
            let Hearing { units, states, .. } = &mut self.hearing;
            let all = self.aligned.by_state(units).zip(states).zip(&priors);
            self.account.retrained = all
                .map(|((frames, state), prior)| {
                    usize::from(map::adapt_state(state, prior, &frames))
                })
                .sum();
        }
    }
}
