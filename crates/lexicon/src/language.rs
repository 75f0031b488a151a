//! From text to phones: Mandarin by rule and table, any other language through a lexicon.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::dictionary::Lexicon;
use crate::pinyin::{self, Final, Initial, Surnames, Syllable, Tone};
use crate::transcript::{self, Item};

/// A sound of a [`Language`], or one of three that stand for no sound in particular.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Pod, Zeroable,
)]
#[repr(transparent)]
pub struct PhoneId(pub u8);

impl PhoneId {
    /// Before and after speech, and in long gaps.
    pub const SILENCE: Self = Self(0);
    /// A gap too short to keep its neighbours from colouring each other.
    pub const PAUSE: Self = Self(1);
    /// A word of a transcript that has no pronunciation.
    pub const UNKNOWN: Self = Self(2);
    const FIRST_SPOKEN: u8 = 3;

    /// For tables by phone.
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Whether it is a sound of the language.
    pub fn is_spoken(self) -> bool {
        self.0 >= Self::FIRST_SPOKEN
    }

    fn spoken(index: usize) -> Self {
        Self(Self::FIRST_SPOKEN + index as u8)
    }
}

impl From<Initial> for PhoneId {
    fn from(initial: Initial) -> Self {
        Self::spoken(initial.index())
    }
}

impl From<Final> for PhoneId {
    fn from(rhyme: Final) -> Self {
        Self::spoken(Initial::COUNT + rhyme.index())
    }
}

/// A phone, with its tone if it is a Mandarin final.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Phone {
    /// Which.
    pub id: PhoneId,
    /// Unmarked in other phones.
    pub tone: Tone,
    /// Where it stands in its segment.
    pub edges: Edges,
}

/// Whether a phone is the first of its [`Segment`], and whether the last.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Pod,
    Zeroable,
)]
#[repr(transparent)]
pub struct Edges(pub u8);

impl Edges {
    /// No phone comes before it.
    pub fn is_first(self) -> bool {
        self.0 & 1 != 0
    }

    /// None comes after it.
    pub fn is_last(self) -> bool {
        self.0 & 2 != 0
    }
}

/// One way to say a segment.
fn way(phones: impl IntoIterator<Item = Phone>) -> Vec<Phone> {
    let mut phones: Vec<Phone> = phones.into_iter().collect();
    phones.first_mut().into_iter().for_each(|first| first.edges.0 |= 1);
    phones.last_mut().into_iter().for_each(|last| last.edges.0 |= 2);
    phones
}

impl From<PhoneId> for Phone {
    fn from(id: PhoneId) -> Self {
        Self { id, tone: Tone::Unmarked, edges: Edges::default() }
    }
}

/// The ways to say one syllable (in Mandarin) or one word, likeliest first. Never empty.
pub type Segment = Vec<Vec<Phone>>;

/// Stands for a word that has no pronunciation. It lasts at least four frames.
pub fn unknown_segment() -> Segment {
    vec![vec![PhoneId::UNKNOWN.into(); 4]]
}

/// For each pronunciation that is one of several: how often it was chosen, and how often offered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preferences(BTreeMap<Vec<PhoneId>, (u32, u32)>);

impl Preferences {
    /// From transcripts, each with the script that alignment settled on.
    pub fn count<'a>(pairs: impl Iterator<Item = (&'a Vec<Segment>, &'a Vec<Segment>)>) -> Self {
        let mut counts: BTreeMap<_, (u32, u32)> = BTreeMap::new();
        for (segments, script) in pairs {
            let chosen = script
                .iter()
                .map(|ways| &ways[0])
                .filter(|way| way[..] != [PhoneId::SILENCE.into()]);
            for (ways, chosen) in segments.iter().zip(chosen).filter(|(ways, _)| ways.len() > 1) {
                for way in ways {
                    let count =
                        counts.entry(way.iter().map(|phone| phone.id).collect()).or_default();
                    *count = (count.0 + u32::from(way == chosen), count.1 + 1);
                }
            }
        }
        Self(counts)
    }

    /// The log probability that `way` is chosen, by Laplace's rule.
    pub fn log_probability(&self, way: &[Phone]) -> f32 {
        let ids: Vec<PhoneId> = way.iter().map(|phone| phone.id).collect();
        let (chosen, offered) = self.0.get(&ids).copied().unwrap_or_default();
        libm::logf((chosen + 1) as f32 / (offered + 2) as f32)
    }
}

/// A piece of text that has no pronunciation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unpronounceable {
    /// In Mandarin.
    #[error(transparent)]
    Unreadable(#[from] pinyin::Unreadable),
    /// In any other language.
    #[error("`{0}` is not in the lexicon")]
    NotInLexicon(String),
    /// In a pronunciation from a word list or from CMUdict.
    #[error("the model has no phone `{0}`")]
    UnknownPhone(String),
    /// Only punctuation.
    #[error("there is nothing in it to say")]
    Silent,
}

/// How text is pronounced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Language {
    /// Chinese characters or pinyin, as initials and finals.
    Mandarin,
    /// Words between spaces, as the lexicon's phones.
    Lexicon(Lexicon),
}

impl Language {
    /// The name of each phone, by [`PhoneId::index`].
    pub fn phone_names(&self) -> Vec<&str> {
        let mut names = vec!["<silence>", "<pause>", "<unknown>"];
        match self {
            Self::Mandarin => {
                names.extend(Initial::all().map(|initial| -> &str { initial.name() }));
                names.extend(Final::all().map(|rhyme| -> &str { rhyme.name() }));
            }
            Self::Lexicon(lexicon) => names.extend(lexicon.phones().iter().map(String::as_str)),
        }
        names
    }

    /// Silence, and then each way to say each filler of the lexicon.
    pub fn fillers(&self) -> Vec<Vec<Phone>> {
        let mut fillers = vec![vec![PhoneId::SILENCE.into()]];
        if let Self::Lexicon(lexicon) = self {
            fillers.extend(
                lexicon.fillers().flat_map(|word| self.transcript(word)).flatten().flatten(),
            );
        }
        fillers.dedup();
        fillers
    }

    /// The segments of a transcript; a piece that has no pronunciation is an error in its place.
    pub fn transcript(&self, text: &str) -> Vec<Result<Segment, Unpronounceable>> {
        self.segments(text, Surnames::Unlikely)
    }

    /// The segments of `text`; a piece that has no pronunciation is an error in its place.
    pub fn segments(
        &self,
        text: &str,
        surnames: Surnames,
    ) -> Vec<Result<Segment, Unpronounceable>> {
        self.tokenize(text).iter().flat_map(|item| self.pronounce_item(item, surnames)).collect()
    }

    /// Splits `text` into the items that are pronounced one at a time. In Mandarin that is all the
    /// text between two tags, as a character's reading depends on its neighbours.
    pub fn tokenize(&self, text: &str) -> Vec<Item> {
        match self {
            Self::Mandarin => transcript::split_at_tags(text),
            Self::Lexicon(lexicon) => {
                transcript::tokenize_with(text, |word| lexicon.pronunciations(word).is_some())
            }
        }
    }

    /// The segments of one item. A noise tag that has no pronunciation has none, and is aligned to
    /// the optional silence between words.
    pub fn pronounce_item(
        &self,
        item: &Item,
        surnames: Surnames,
    ) -> Vec<Result<Segment, Unpronounceable>> {
        let look_up = |word: &str| -> Option<Segment> {
            let Self::Lexicon(lexicon) = self else { return None };
            let pronunciations = lexicon.pronunciations(word)?.iter();
            Some(pronunciations.map(|indices| convert_lexicon_phones(indices)).collect())
        };
        match item {
            Item::Word(text) if *self == Self::Mandarin => pinyin::readings(text, surnames)
                .into_iter()
                .map(|readings| Ok(readings?.into_iter().map(syllable_phones).collect()))
                .collect(),
            Item::Word(word) => {
                vec![look_up(word).ok_or_else(|| Unpronounceable::NotInLexicon(word.clone()))]
            }
            Item::Tag(tag) => {
                // Silence on both sides keeps a noise from being the context of its neighbours.
                let silence = [Phone::from(PhoneId::SILENCE)];
                let isolate = |phones: Vec<Phone>| [&silence[..], &phones, &silence].concat();
                let filler = look_up(tag).map(|segment| segment.into_iter().map(isolate).collect());
                let unknown = || transcript::is_unknown_speech(tag).then(unknown_segment);
                filler.or_else(unknown).into_iter().map(Ok).collect()
            }
            Item::Punctuation(_) => Vec::new(),
        }
    }
}

/// The initial and the final of `syllable`.
pub fn syllable_phones(syllable: Syllable) -> Vec<Phone> {
    let rhyme = Phone { tone: syllable.tone, ..PhoneId::from(syllable.rhyme).into() };
    way([PhoneId::from(syllable.initial).into(), rhyme])
}

impl Syllable {
    /// The inverse of [`syllable_phones`].
    pub(crate) fn from_phones(phones: &[Phone]) -> Option<Self> {
        let [first, last] = phones else { return None };
        let initial = Initial::all().find(|&initial| first.id == initial.into())?;
        let rhyme = Final::all().find(|&rhyme| last.id == rhyme.into())?;
        Some(Self { initial, rhyme, tone: last.tone })
    }
}

/// One pronunciation of a word, from indices into [`Lexicon::phones`].
pub(crate) fn convert_lexicon_phones(indices: &[u8]) -> Vec<Phone> {
    way(indices.iter().map(|&index| PhoneId::spoken(index.into()).into()))
}
