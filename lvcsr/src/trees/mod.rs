//! How much decision trees differ: each parts the contexts of phones into states, and text says how
//! often each context occurs.

mod drawing;
mod entropy;
mod pairing;

use std::collections::BTreeMap;

use corpus::dataset::Corpus;
use lexicon::language::{Language, Phone, PhoneId};
use serde::Serialize;
use trainer::model::Model;
use trainer::units::Unit;

pub use drawing::draw;
pub use entropy::Distance;

use self::entropy::Joint;
use self::pairing::Pairing;
use crate::speech::transcripts;

/// How many of the contexts that differ most are reported.
const WORST_CONTEXTS: usize = 10;

/// Why trees cannot be compared or drawn.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TreeError {
    #[error("the first model cannot pronounce the text: is it in that model's language?")]
    NoContexts,
    #[error(
        "the two models share no context: their phones pair only if named in IPA, ARPAbet or pinyin"
    )]
    NothingPaired,
    #[error("the model has no phone `{phone}`; it has {known}")]
    UnknownPhone { phone: String, known: String },
}

/// How often each phone occurs in each context, in some text.
pub struct Contexts<'a> {
    language: &'a Language,
    /// By the first unit of the phone.
    counts: BTreeMap<Unit, u32>,
}

/// Two trees, side by side.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// Over every context that counts.
    #[serde(flatten)]
    pub distance: Distance,
    /// The share of the text's phones that count: all, unless the languages differ.
    pub paired: f64,
    /// Within each phone.
    pub phones: BTreeMap<String, Distance>,
    /// The contexts, as `left-phone+right`, that add most to H(T1|T2) + H(T2|T1), and how much.
    pub contexts: Vec<(String, f64)>,
}

impl<'a> Contexts<'a> {
    /// From the transcripts of `corpora`, in the language of `model`, each word said its first way.
    pub fn count(model: &'a Model, corpora: &[Corpus]) -> Result<Self, TreeError> {
        let mut counts = BTreeMap::new();
        for said in transcripts(&model.language, corpora) {
            let phones: Vec<Phone> = said.iter().flat_map(|ways| &ways[0]).copied().collect();
            let is_known = |unit: &Unit| ![unit.left, unit.right].contains(&PhoneId::UNKNOWN);
            let units =
                model.units.chain(PhoneId::SILENCE, &phones, PhoneId::SILENCE).filter(is_known);
            for unit in units.filter(|unit| unit.position == 0 && unit.phone.is_spoken()) {
                *counts.entry(unit).or_default() += 1;
            }
        }
        if counts.is_empty() {
            Err(TreeError::NoContexts)
        } else {
            Ok(Self { language: &model.language, counts })
        }
    }

    /// Compares the trees of two models, of any languages.
    pub fn compare(&self, first: &Model, second: &Model) -> Result<Comparison, TreeError> {
        let (cells, names) = (self.cells([first, second]), self.language.phone_names());
        let (mut whole, mut phones) = (Joint::default(), BTreeMap::<_, Joint>::new());
        for &(unit, states, weight) in &cells {
            whole.add(states, weight);
            phones.entry(names[unit.phone.index()]).or_default().add(states, weight);
        }
        if cells.is_empty() {
            return Err(TreeError::NothingPaired);
        }
        let mut blame = BTreeMap::<_, f64>::new();
        for &(Unit { left, phone, right, .. }, states, weight) in &cells {
            *blame.entry([left, phone, right]).or_default() +=
                weight / whole.total * whole.surprise(states).iter().sum::<f64>();
        }
        let mut blame: Vec<_> = blame.into_iter().filter(|(_, nats)| *nats > 0.0).collect();
        blame.sort_by(|a, b| b.1.total_cmp(&a.1));
        let spell = |(context, nats): ([PhoneId; 3], f64)| {
            let [left, phone, right] = context.map(|phone| names[phone.index()]);
            (format!("{left}-{phone}+{right}"), nats)
        };
        Ok(Comparison {
            distance: whole.distance(),
            paired: (1e9 * whole.total
                / self.counts.values().map(|&count| f64::from(count)).sum::<f64>())
            .round()
                / 1e9,
            phones: phones
                .into_iter()
                .map(|(name, joint)| (name.into(), joint.distance()))
                .collect(),
            contexts: blame.into_iter().take(WORST_CONTEXTS).map(spell).collect(),
        })
    }

    /// The two states of each slice of each context, and its weight. A phone is sliced so finely
    /// that chains of different lengths line up.
    fn cells(&self, models: [&Model; 2]) -> Vec<(Unit, [u16; 2], f64)> {
        let pairings = models.map(|model| Pairing::new(self.language, &model.language));
        let mut cells = Vec::new();
        for (&unit, &count) in &self.counts {
            let [Some(first), Some(second)] =
                pairings.each_ref().map(|pairing| pairing.translate(unit))
            else {
                continue;
            };
            let units = [first, second];
            let lengths = [0, 1].map(|side| models[side].units.length(units[side].phone));
            let slices =
                if lengths[0] == lengths[1] { lengths[0] } else { lengths[0] * lengths[1] };
            for slice in 0..slices {
                let state = |side: usize| {
                    models[side]
                        .units
                        .state(Unit { position: slice / (slices / lengths[side]), ..units[side] })
                        .0
                };
                cells.push((unit, [0, 1].map(state), f64::from(count) / f64::from(slices)));
            }
        }
        cells
    }
}
