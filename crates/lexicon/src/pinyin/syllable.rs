//! A syllable as the recognizer models it: one of 27 initials, one of 38 finals, and a tone.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

/// Each initial, with the syllables that it opens as pinyin spells them. The six zero initials are
/// named after the vowel that follows.
const INITIALS: [(&str, &str); Initial::COUNT] = [
    ("b", "a ai an ang ao ei en eng i ian iang iao ie in ing o u"),
    ("p", "a ai an ang ao ei en eng i ian iao ie in ing o ou u"),
    ("m", "a ai an ang ao e ei en eng i ian iao ie in ing iu o ou u"),
    ("f", "a an ang ei en eng iao o ou u"),
    ("d", "a ai an ang ao e ei en eng i ia ian iao ie ing iu ong ou u uan ui un uo"),
    ("t", "a ai an ang ao e ei eng i ian iao ie ing ong ou u uan ui un uo"),
    ("n", "a ai an ang ao e ei en eng i ian iang iao ie in ing iu ong ou u uan un uo v ve"),
    ("l", "a ai an ang ao e ei eng i ia ian iang iao ie in ing iu o ong ou u uan un uo v ve"),
    ("g", "a ai an ang ao e ei en eng ong ou u ua uai uan uang ui un uo"),
    ("k", "a ai an ang ao e ei en eng ong ou u ua uai uan uang ui un uo"),
    ("h", "a ai an ang ao e ei en eng ong ou u ua uai uan uang ui un uo"),
    ("j", "i ia ian iang iao ie in ing iong iu u uan ue un"),
    ("q", "i ia ian iang iao ie in ing iong iu u uan ue un"),
    ("x", "i ia ian iang iao ie in ing iong iu u uan ue un"),
    ("zh", "a ai an ang ao e ei en eng i ong ou u ua uai uan uang ui un uo"),
    ("ch", "a ai an ang ao e en eng i ong ou u ua uai uan uang ui un uo"),
    ("sh", "a ai an ang ao e ei en eng i ou u ua uai uan uang ui un uo"),
    ("r", "an ang ao e en eng i ong ou u ua uan ui un uo"),
    ("z", "a ai an ang ao e ei en eng i ong ou u uan ui un uo"),
    ("c", "a ai an ang ao e ei en eng i ong ou u uan ui un uo"),
    ("s", "a ai an ang ao e en eng i ong ou u uan ui un uo"),
    ("_a", "a ai an ang ao"),
    ("_o", "o ou"),
    ("_e", "e ei en eng er"),
    ("_i", "ya yan yang yao ye yi yin ying yo yong you"),
    ("_u", "wa wai wan wang wei wen weng wo wu"),
    ("_v", "yu yuan yue yun"),
];

/// `v` is ü; `ii` is the vowel of zi, and `iii` that of zhi.
const FINALS: [&str; Final::COUNT] = [
    "a", "o", "e", "i", "u", "v", "ii", "iii", "er", "ai", "ei", "ao", "ou", "an", "en", "ang",
    "eng", "ong", "ia", "ie", "iao", "iu", "ian", "in", "iang", "ing", "iong", "ua", "uo", "uai",
    "ui", "uan", "un", "uang", "ueng", "ve", "van", "vn",
];

static SPELLINGS: LazyLock<BTreeMap<String, Syllable>> = LazyLock::new(|| {
    let mut spellings = BTreeMap::new();
    for (initial, (name, endings)) in Initial::all().zip(INITIALS) {
        for ending in endings.split(' ') {
            let spelling = if name.starts_with('_') { ending } else { &format!("{name}{ending}") };
            let rhyme = Final::named(&final_of(name, ending)).expect("the tables agree");
            spellings.insert(spelling.into(), Syllable { initial, rhyme, tone: Tone::Unmarked });
        }
    }
    spellings
});

/// Undoes pinyin's spelling rules.
fn final_of(initial: &str, ending: &str) -> String {
    match (initial, ending) {
        ("z" | "c" | "s", "i") => "ii".into(),
        ("zh" | "ch" | "sh" | "r", "i") => "iii".into(),
        ("j" | "q" | "x", _) if ending.starts_with('u') => format!("v{}", &ending[1..]),
        (_, "yi" | "yin" | "ying" | "yo" | "wu") => ending[1..].into(),
        (_, "you") => "iu".into(),
        (_, "wei") => "ui".into(),
        (_, "wen") => "un".into(),
        ("_i", _) => format!("i{}", &ending[1..]),
        ("_u", _) => format!("u{}", &ending[1..]),
        ("_v", _) => format!("v{}", &ending[2..]),
        _ => ending.into(),
    }
}

/// The consonant that opens a syllable, or one of six zero initials.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Initial(u8);

impl Initial {
    /// 21 consonants and 6 zero initials.
    pub const COUNT: usize = 27;

    /// In the order of [`Self::index`].
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// Below [`Self::COUNT`].
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// As in pinyin; the zero initials are `_a`, `_o`, `_e`, `_i`, `_u` and `_v`.
    pub fn name(self) -> &'static str {
        INITIALS[self.index()].0
    }
}

/// All of a syllable that follows its initial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Final(u8);

impl Final {
    /// Without tones.
    pub const COUNT: usize = 38;

    /// In the order of [`Self::index`].
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// Below [`Self::COUNT`].
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// As pinyin spells it after a consonant; `v` is ü, `ii` ends zi and `iii` ends zhi.
    pub fn name(self) -> &'static str {
        FINALS[self.index()]
    }

    fn named(name: &str) -> Option<Self> {
        Self::all().find(|rhyme| rhyme.name() == name)
    }
}

/// Numbered as in pinyin.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    bytemuck::NoUninit,
    bytemuck::CheckedBitPattern,
)]
#[repr(u8)]
pub enum Tone {
    /// The text does not say, or the language has no tones.
    Unmarked,
    /// High and level.
    First,
    /// Rising.
    Second,
    /// Low or dipping.
    Third,
    /// Falling.
    Fourth,
    /// Short and unstressed; written 5 or 0.
    Neutral,
}

impl Tone {
    /// The five that can be spoken.
    pub const SPOKEN: [Self; 5] =
        [Self::First, Self::Second, Self::Third, Self::Fourth, Self::Neutral];
}

/// One syllable of Standard Mandarin. It prints as numbered pinyin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Syllable {
    /// How it opens.
    pub initial: Initial,
    /// Its final.
    pub rhyme: Final,
    /// Its tone in the dictionary.
    pub tone: Tone,
}

impl Syllable {
    /// Every syllable of the language, with its tone unmarked.
    pub fn all() -> impl Iterator<Item = Self> {
        SPELLINGS.values().copied()
    }

    /// From lower-case letters alone, with `v` for ü.
    pub(super) fn spelled(letters: &str) -> Option<Self> {
        let standard = match letters.as_bytes() {
            // People type ü both where pinyin drops the dots and where it keeps them.
            [b'j' | b'q' | b'x' | b'y', b'v', ..] => &letters.replace('v', "u"),
            b"lue" => "lve",
            b"nue" => "nve",
            _ => letters,
        };
        SPELLINGS.get(standard).copied()
    }

    /// The same sounds in another tone.
    pub fn with_tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

impl fmt::Display for Syllable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match SPELLINGS.iter().find(|(_, known)| known.with_tone(self.tone) == *self) {
            Some((spelling, _)) => f.write_str(spelling)?,
            None => write!(f, "{}{}", self.initial.name(), self.rhyme.name())?,
        }
        match self.tone {
            Tone::Unmarked => Ok(()),
            tone => write!(f, "{}", tone as u8),
        }
    }
}
