//! From pinyin letters to acoustic targets, for an average man. It shares nothing with the
//! trainer's own analysis of pinyin, so that tests of the one do not lean on the other.

use super::tract::Target;

/// A syllable as it is said, not as it is spelled: `you3` is `iou`, and `jun1` is `j` and `vn`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Spoken {
    pub onset: &'static str,
    pub rime: String,
    /// 1 to 4, or 5 for neutral.
    pub tone: u8,
}

const ONSETS: [&str; 21] = [
    "zh", "ch", "sh", "b", "p", "m", "f", "d", "t", "n", "l", "g", "k", "h", "j", "q", "x", "r",
    "z", "c", "s",
];

impl Spoken {
    /// Reads lower-case pinyin with a tone digit, such as `lv4`.
    pub fn parse(syllable: &str) -> Self {
        let letters = syllable.trim_end_matches(['1', '2', '3', '4', '5']);
        let tone = syllable[letters.len()..].parse().unwrap_or(5);
        let onset = ONSETS.into_iter().find(|onset| letters.starts_with(onset)).unwrap_or("");
        let mut rime = letters[onset.len()..].to_owned();
        if matches!(onset, "j" | "q" | "x") && rime.starts_with('u') {
            rime.replace_range(..1, "v");
        }
        for (spelled, said) in [("yu", "v"), ("yi", "i"), ("y", "i"), ("wu", "u"), ("w", "u")] {
            rime = rime.replace(spelled, said);
        }
        Self { onset, rime, tone }
    }

    /// The rime with one letter a sound. E is [ɛ], N is [ŋ], U is [ʊ], and Z and R are the
    /// apical vowels of `zi` and `zhi`.
    fn rime_sounds(&self) -> String {
        let sounds = match (self.onset, self.rime.as_str()) {
            ("z" | "c" | "s", "i") => "Z",
            ("zh" | "ch" | "sh" | "r", "i") => "R",
            ("b" | "p" | "m" | "f", "o") => "uo",
            (_, "iu") => "iou",
            (_, "ui" | "uei") => "uEi",
            (_, "un") => "uen",
            (_, "ie") => "iE",
            (_, "ve") => "vE",
            (_, "ei") => "Ei",
            (_, "ian") => "iEn",
            (_, "van") => "vEn",
            (_, "ao") => "aU",
            (_, "iao") => "iaU",
            (_, "ing") => "iiieN",
            (_, "er") => "eR",
            (_, other) => other,
        };
        sounds.replace("ong", "UN").replace("ng", "N")
    }

    /// The onset's targets and then the rime's, which last `rime_ms` together.
    pub fn targets(&self, rime_ms: f32) -> (Vec<Target>, Vec<Target>) {
        let mut rime: Vec<Target> = self.rime_sounds().chars().map(sonorant).collect();
        let shares: f32 = rime.iter().map(|target| target.ms).sum();
        rime.iter_mut().for_each(|target| target.ms *= rime_ms / shares);
        (onset(self.onset, rime.first().unwrap_or(&Target::SILENT).formants), rime)
    }
}

/// A vowel or a nasal ending. Its `ms` is only its share of the rime.
fn sonorant(sound: char) -> Target {
    let (formants, share, nasality) = match sound {
        'a' => ([820.0, 1280.0, 2600.0], 2.0, 0.0),
        'o' => ([520.0, 860.0, 2550.0], 2.0, 0.0),
        'E' => ([520.0, 1900.0, 2600.0], 2.0, 0.0),
        'i' => ([290.0, 2250.0, 3050.0], 1.0, 0.0),
        'u' => ([330.0, 680.0, 2450.0], 1.0, 0.0),
        'U' => ([420.0, 820.0, 2450.0], 1.2, 0.0),
        'v' => ([290.0, 1950.0, 2350.0], 1.0, 0.0),
        'Z' => ([370.0, 1350.0, 2750.0], 1.0, 0.0),
        'R' => ([400.0, 1600.0, 2050.0], 1.0, 0.0),
        'n' => ([270.0, 1600.0, 2600.0], 1.1, 1.0),
        'N' => ([270.0, 1050.0, 2350.0], 1.3, 1.0),
        _ => ([520.0, 1250.0, 2500.0], 2.0, 0.0),
    };
    Target { ms: share, formants, voicing: 1.0 - 0.4 * nasality, nasality, ..Target::SILENT }
}

/// A consonant, coloured by the `vowel` that follows it.
fn onset(letters: &str, vowel: [f32; 3]) -> Vec<Target> {
    let (place, hiss_hz) = match letters {
        "b" | "p" | "m" => ([250.0, 800.0, 2200.0], 1100.0),
        "f" => ([300.0, 1000.0, 2200.0], 7000.0),
        "d" | "t" | "n" | "l" => ([270.0, 1750.0, 2700.0], 4000.0),
        "g" | "k" | "h" => ([300.0, 1.2 * vowel[1], 2200.0], 600.0 + vowel[1]),
        "j" | "q" | "x" => ([260.0, 2200.0, 3000.0], 4500.0),
        "zh" | "ch" | "sh" | "r" => ([320.0, 1750.0, 2100.0], 3100.0),
        _ => ([300.0, 1450.0, 2700.0], 6000.0),
    };
    let formants = std::array::from_fn(|n| 0.7 * place[n] + 0.3 * vowel[n]);
    let base = Target { formants, hiss_hz: hiss_hz + 0.3 * (vowel[1] - 1500.0), ..Target::SILENT };
    let closure = Target { ms: 40.0, ..base };
    let hiss = |ms, hiss| Target { ms, hiss, ..base };
    let breath = |ms| Target { ms, formants: vowel, breath: 1.0, ..base };
    let voiced = |ms, voicing, nasality| Target { ms, voicing, nasality, ..base };
    match letters {
        "b" | "d" | "g" => vec![closure, hiss(15.0, 1.0)],
        "p" | "t" | "k" => vec![closure, hiss(15.0, 1.0), breath(70.0)],
        "j" | "zh" | "z" => vec![closure, hiss(50.0, 1.0)],
        "q" | "ch" | "c" => vec![closure, hiss(70.0, 1.0), breath(45.0)],
        "x" | "sh" | "s" => vec![hiss(130.0, 1.0)],
        "f" => vec![hiss(100.0, 0.15)],
        "h" => vec![Target { hiss: 0.6, ..breath(100.0) }],
        "m" | "n" => vec![voiced(70.0, 0.6, 1.0)],
        "l" => vec![voiced(60.0, 0.6, 0.2)],
        "r" => vec![Target { hiss: 0.2, ..voiced(65.0, 0.6, 0.0) }],
        _ => vec![Target { formants: vowel, ..voiced(35.0, 0.35, 0.0) }],
    }
}

/// Pitch on Chao's scale, 1 (low) to 5 (high), at `progress` from 0 to 1 through a rime.
pub(super) fn tone_level(tone: u8, next_tone: Option<u8>, progress: f32) -> f32 {
    let [start, middle, end] = match (tone, next_tone) {
        (1, _) => [5.0, 5.0, 5.0],
        (2, _) | (3, Some(3)) => [3.0, 3.3, 5.0],
        (3, Some(_)) => [2.0, 1.2, 1.0],
        (3, None) => [2.0, 1.0, 4.0],
        (4, _) => [5.0, 3.5, 1.0],
        _ => [3.0, 2.5, 2.0],
    };
    let edge = if progress < 0.5 { start } else { end };
    middle + (edge - middle) * (2.0 * progress - 1.0).abs()
}
