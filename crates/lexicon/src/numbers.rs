//! Written numbers and their spoken forms in English and Mandarin, most common form first.

use std::fmt;

use crate::alternatives::remove_duplicates;

/// Longer digit strings are read only digit by digit.
const MAX_CARDINAL_DIGITS: usize = 12;

const ENGLISH_UNITS: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const ENGLISH_TENS: [&str; 8] =
    ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const ENGLISH_SCALES: [(u64, &str); 4] =
    [(1_000_000_000, "billion"), (1_000_000, "million"), (1000, "thousand"), (100, "hundred")];
const MANDARIN_DIGITS: [char; 10] = ['零', '一', '二', '三', '四', '五', '六', '七', '八', '九'];
const MANDARIN_SCALES: [(u64, char); 5] =
    [(100_000_000, '亿'), (10_000, '万'), (1000, '千'), (100, '百'), (10, '十')];

/// A number as it is written. Strings contain ASCII digits only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Number {
    /// `26`, `110`, `007` or `555-0100`: a quantity or a code.
    Digits(String),
    /// `1,200`.
    Cardinal(u64),
    /// `21st`.
    Ordinal(u64),
    /// `80s`.
    Plural(u64),
    /// `98.5`: the integer part, and the digits after the point.
    Decimal(u64, String),
    /// `7:30`: hours and minutes.
    Time(u64, u64),
    /// `1/2`: numerator and denominator.
    Fraction(u64, u64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Digits(digits) => f.write_str(digits),
            Self::Cardinal(value) | Self::Ordinal(value) | Self::Plural(value) => {
                write!(f, "{value}")
            }
            Self::Decimal(integer, digits) => write!(f, "{integer}.{digits}"),
            Self::Time(hours, minutes) => write!(f, "{hours}:{minutes:02}"),
            Self::Fraction(numerator, denominator) => write!(f, "{numerator}/{denominator}"),
        }
    }
}

impl Number {
    /// The spoken forms, as words separated by spaces.
    pub fn spell_english(&self) -> Vec<String> {
        let cardinal = |value| spell_english_cardinal(value, "");
        let forms = match *self {
            Self::Digits(ref digits) => {
                let by_digit = ["zero", "oh"].map(|zero| spell_english_digits(digits, zero));
                match parse_quantity(digits) {
                    Some(value @ ..100) => vec![cardinal(value), by_digit[0].clone()],
                    Some(value) => [spell_english_quantity(value), by_digit.into()].concat(),
                    None => by_digit.into(),
                }
            }
            Self::Cardinal(value) => spell_english_quantity(value),
            Self::Ordinal(value) => vec![spell_english_ordinal(value)],
            Self::Plural(value) => {
                let words = spell_english_pairs(value).unwrap_or_else(|| cardinal(value));
                vec![
                    words
                        .strip_suffix('y')
                        .map_or(format!("{words}'s"), |stem| format!("{stem}ies")),
                ]
            }
            Self::Decimal(integer, ref digits) => {
                let spell = |point, zero| {
                    format!("{} {point} {}", cardinal(integer), spell_english_digits(digits, zero))
                };
                vec![spell("point", "zero"), spell("point", "oh"), spell("", "oh")]
            }
            Self::Time(hours, 0) => vec![format!("{} o'clock", cardinal(hours)), cardinal(hours)],
            Self::Time(hours, minutes) => vec![spell_english_pair(hours, minutes)],
            Self::Fraction(numerator, denominator) => {
                let plural = if numerator > 1 { "s" } else { "" };
                let part = match denominator {
                    2 => "half".into(),
                    4 => format!("quarter{plural}"),
                    _ => spell_english_ordinal(denominator) + plural,
                };
                let count = cardinal(numerator);
                let mut forms =
                    vec![format!("{count} {part}"), format!("{count} {}", cardinal(denominator))];
                forms.extend((numerator == 1).then_some(part));
                forms
            }
        };
        remove_duplicates(forms)
    }

    /// The spoken forms, in Chinese characters. `has_measure_word` tells whether a Chinese
    /// character follows, as in 26度.
    pub fn spell_mandarin(&self, has_measure_word: bool) -> Vec<String> {
        let cardinal = spell_mandarin_cardinal;
        let forms = match *self {
            Self::Digits(ref digits) => {
                let by_digit = spell_mandarin_digits(digits);
                let by_digit = vec![by_digit.replace('一', "幺"), by_digit];
                match parse_quantity(digits) {
                    Some(value @ ..100) if has_measure_word => spell_mandarin_quantity(value),
                    Some(value) if has_measure_word || value < 100 || value % 100 == 0 => {
                        [spell_mandarin_quantity(value), by_digit].concat()
                    }
                    Some(value) => [by_digit, spell_mandarin_quantity(value)].concat(),
                    None => by_digit,
                }
            }
            Self::Cardinal(value) => spell_mandarin_quantity(value),
            Self::Ordinal(value) => vec![format!("第{}", cardinal(value))],
            Self::Plural(value) => vec![cardinal(value) + "秒", cardinal(value)],
            Self::Decimal(integer, ref digits) => {
                let fraction = spell_mandarin_digits(digits);
                let mut integers = spell_mandarin_quantity(integer);
                integers
                    .extend((integer >= 100).then(|| spell_mandarin_digits(&integer.to_string())));
                integers.iter().map(|integer| format!("{integer}点{fraction}")).collect()
            }
            Self::Time(hours, minutes) => {
                let hours = if hours == 2 { "两".into() } else { cardinal(hours) };
                let zero = if minutes < 10 { "零" } else { "" };
                let time = format!("{hours}点{zero}{}", cardinal(minutes));
                match minutes {
                    0 => vec![format!("{hours}点"), format!("{hours}点整")],
                    30 => vec![format!("{hours}点半"), format!("{time}分"), time],
                    _ => vec![format!("{time}分"), time],
                }
            }
            Self::Fraction(numerator, denominator) => {
                let [numerator, denominator] = [numerator, denominator].map(cardinal);
                vec![format!("{denominator}分之{numerator}"), numerator + &denominator]
            }
        };
        remove_duplicates(forms)
    }
}

/// The value of `digits`, unless it can only be a code: it has a leading zero, or is long and not
/// a round number.
fn parse_quantity(digits: &str) -> Option<u64> {
    let is_round = digits.len() <= MAX_CARDINAL_DIGITS && digits.trim_end_matches('0').len() <= 3;
    let is_quantity = digits == "0" || !digits.starts_with('0') && (digits.len() <= 5 || is_round);
    digits.parse().ok().filter(|_| is_quantity)
}

fn spell_english_digits(digits: &str, zero: &str) -> String {
    let spell =
        |digit: u8| if digit == b'0' { zero } else { ENGLISH_UNITS[usize::from(digit - b'0')] };
    digits.bytes().map(spell).collect::<Vec<_>>().join(" ")
}

fn spell_english_quantity(value: u64) -> Vec<String> {
    let plain = spell_english_cardinal(value, "");
    let indefinite = plain.strip_prefix("one ").map(|rest| format!("a {rest}"));
    let others =
        [spell_english_pairs(value), Some(spell_english_cardinal(value, "and ")), indefinite];
    [plain].into_iter().chain(others.into_iter().flatten()).collect()
}

/// `conjunction` precedes a final part below 100.
fn spell_english_cardinal(value: u64, conjunction: &str) -> String {
    let spell = |value| spell_english_cardinal(value, conjunction);
    let (head, remainder, conjunction) =
        match ENGLISH_SCALES.iter().find(|(scale, _)| value >= *scale) {
            Some((scale, name)) => {
                (format!("{} {name}", spell(value / scale)), value % scale, conjunction)
            }
            None if value >= 20 => (ENGLISH_TENS[value as usize / 10 - 2].into(), value % 10, ""),
            None => return ENGLISH_UNITS[value as usize].into(),
        };
    match remainder {
        0 => head,
        1..100 => format!("{head} {conjunction}{}", spell(remainder)),
        _ => format!("{head} {}", spell(remainder)),
    }
}

/// As years and room numbers are read: "nineteen eighty four", "one oh one".
fn spell_english_pairs(value: u64) -> Option<String> {
    let has_pairs = (100..10_000).contains(&value) && !value.is_multiple_of(1000);
    has_pairs.then(|| spell_english_pair(value / 100, value % 100))
}

fn spell_english_pair(first: u64, second: u64) -> String {
    let [first_words, second_words] =
        [first, second].map(|value| spell_english_cardinal(value, ""));
    match second {
        0 => format!("{first_words} hundred"),
        1..10 => format!("{first_words} oh {second_words}"),
        _ => format!("{first_words} {second_words}"),
    }
}

fn spell_english_ordinal(value: u64) -> String {
    const ENDINGS: [(&str, &str); 8] = [
        ("one", "first"),
        ("two", "second"),
        ("three", "third"),
        ("five", "fifth"),
        ("eight", "eighth"),
        ("nine", "ninth"),
        ("twelve", "twelfth"),
        ("y", "ieth"),
    ];
    let words = spell_english_cardinal(value, "");
    let replace = |(old, new): (&str, &str)| Some(format!("{}{new}", words.strip_suffix(old)?));
    ENDINGS.into_iter().find_map(replace).unwrap_or_else(|| format!("{words}th"))
}

fn spell_mandarin_digits(digits: &str) -> String {
    digits.bytes().map(|digit| MANDARIN_DIGITS[usize::from(digit - b'0')]).collect()
}

/// The cardinal, and its form with 两 where that replaces 二.
fn spell_mandarin_quantity(value: u64) -> Vec<String> {
    let cardinal = spell_mandarin_cardinal(value);
    let mut with_liang = cardinal.replace("二百", "两百").replace("二千", "两千");
    if value == 2 || cardinal.starts_with("二万") || cardinal.starts_with("二亿") {
        with_liang = with_liang.replacen('二', "两", 1);
    }
    vec![cardinal, with_liang]
}

fn spell_mandarin_cardinal(value: u64) -> String {
    let full = spell_mandarin_in_full(value);
    full.strip_prefix("一十").map(|rest| format!("十{rest}")).unwrap_or(full)
}

fn spell_mandarin_in_full(value: u64) -> String {
    let Some((scale, name)) = MANDARIN_SCALES.into_iter().find(|(scale, _)| value >= *scale) else {
        return MANDARIN_DIGITS[value as usize].into();
    };
    let head = format!("{}{name}", spell_mandarin_in_full(value / scale));
    match value % scale {
        0 => head,
        remainder if remainder < scale / 10 => {
            format!("{head}零{}", spell_mandarin_in_full(remainder))
        }
        remainder => head + &spell_mandarin_in_full(remainder),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cardinals_and_ordinals_are_spelled() {
        for (value, english, ordinal, mandarin) in [
            (0, "zero", "zeroth", "零"),
            (12, "twelve", "twelfth", "十二"),
            (40, "forty", "fortieth", "四十"),
            (101, "one hundred one", "one hundred first", "一百零一"),
            (110, "one hundred ten", "one hundred tenth", "一百一十"),
            (
                100_020,
                "one hundred thousand twenty",
                "one hundred thousand twentieth",
                "十万零二十",
            ),
        ] {
            assert_eq!(spell_english_cardinal(value, ""), english);
            assert_eq!(spell_english_ordinal(value), ordinal);
            assert_eq!(spell_mandarin_cardinal(value), mandarin);
        }
    }
}
