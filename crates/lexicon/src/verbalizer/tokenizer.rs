//! Splits written text into words, numbers and spoken symbols. Other punctuation and emoji are
//! dropped.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::numbers::Number;
use crate::pinyin::is_hanzi;
use crate::transcript::normalize_characters;

/// Symbols that are spoken wherever they stand.
const SYMBOLS: &str = "&+@%#*=×÷°℃℉$€£¥";
/// These are written before an amount and spoken after it.
const CURRENCIES: &str = "$€£¥";
/// Groups of digits with this many in total are one telephone number.
const MIN_PHONE_DIGITS: usize = 7;

/// Pairs of a CJK Radicals Supplement character, as text copied from a PDF has, and its ideograph.
/// NFKC maps only the Kangxi radicals.
const RADICALS: &str = "⺠民⻄西⻅见⻆角⻉贝⻋车⻑長⻒長⻓长⻔门⻘青⻙韦⻚页⻛风⻜飞⻝食⻢马⻣骨⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻪黾⻫斉⻬齐⻭歯⻮齿⻯竜⻰龙⻲亀";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// Letters and inner apostrophes, or any text that the caller knows as one word.
    Word(String),
    /// A run of Chinese characters.
    Hanzi(String),
    Number(Number),
    /// One of [`SYMBOLS`], a final minus sign, a slash, or the dot of a domain name.
    Symbol(char),
    /// `+`, `-` or `#` directly before a number, where it may be left unspoken.
    Sign(char),
}

/// `is_known_word` is asked about text between spaces that has more than letters, such as `wi-fi`
/// or `zhang1`; if it accepts, the text is not split.
pub fn tokenize_text(text: &str, is_known_word: impl Fn(&str) -> bool) -> Vec<Token> {
    let characters = fold_characters(text);
    let is_separator = |c: &char| c.is_whitespace() || is_hanzi(*c);
    let (mut tokens, mut offset) = (Vec::new(), 0);
    while let Some(&first) = characters.get(offset) {
        let (before, rest) = characters.split_at(offset);
        let is_chunk_start = before.last().is_none_or(is_separator);
        if is_chunk_start {
            let chunk: String = rest.iter().take_while(|c| !is_separator(c)).collect();
            let bare = chunk.trim_matches(|c| "()[]\"'“”.,!?;:".contains(c));
            let is_compound = !chunk.trim_end_matches('.').chars().all(char::is_alphabetic)
                && chunk.contains(char::is_alphanumeric);
            if is_compound
                && let Some(word) = [&chunk, bare].into_iter().find(|word| is_known_word(word))
            {
                tokens.push(Token::Word(word.into()));
                offset += chunk.chars().count();
                continue;
            }
        }
        let (token, length) = if is_hanzi(first) {
            let length = count_while(rest, is_hanzi);
            (Some(Token::Hanzi(rest[..length].iter().collect())), length)
        } else if first.is_ascii_digit() {
            let (number, length) = scan_number(rest);
            (Some(Token::Number(number)), length)
        } else if first.is_alphanumeric() {
            let length = measure_word(rest);
            (Some(Token::Word(rest[..length].iter().collect())), length)
        } else if is_chunk_start
            && "+-#".contains(first)
            && rest.get(1).is_some_and(char::is_ascii_digit)
        {
            (Some(Token::Sign(first)), 1)
        } else {
            let is_spoken = match first {
                '-' => rest.len() == 1 && before.iter().any(|c| c.is_alphanumeric()),
                '.' => {
                    before.last().is_some_and(char::is_ascii_alphanumeric)
                        && count_while(&rest[1..], |c| c.is_ascii_lowercase()) >= 2
                }
                _ => first == '/' || SYMBOLS.contains(first),
            };
            (is_spoken.then_some(Token::Symbol(first)), 1)
        };
        tokens.extend(token);
        offset += length;
        if let [.., symbol @ Token::Symbol(_), number @ Token::Number(_)] = &mut tokens[..]
            && before.last().is_some_and(|&c| CURRENCIES.contains(c))
        {
            std::mem::swap(symbol, number);
        }
    }
    tokens
}

/// [`normalize_characters`] and NFKC, with ASCII digits and no decorative characters.
fn fold_characters(text: &str) -> Vec<char> {
    let mut folded = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let is_emoji =
            characters.peek() == Some(&'\u{fe0f}') && !character.is_ascii() && !is_hanzi(character);
        match character {
            '™' | '℠' | '®' | '©' | '\u{20e3}' | '\u{1f170}'..='\u{1f2ff}' => {
                folded.push(' ')
            }
            _ if is_emoji => folded.push(' '),
            '‘' | 'ʻ' | 'ʹ' | 'ʽ' | '`' | '´' | '′' | 'ꞌ' | '‛' => folded.push('\''),
            'º' | '˚' => folded.push('°'),
            '−' => folded.push('-'),
            '№' => folded.push('#'),
            '々' => folded.extend(folded.chars().last()),
            '⺀'..='⻳' => {
                let ideograph = RADICALS.chars().skip_while(|&radical| radical != character).nth(1);
                folded.push(ideograph.unwrap_or(character));
            }
            // The spaces keep 1½ and ①② from becoming 11⁄2 and 12.
            '¼'..='¾' | '⅐'..='⅞' | '①'..='⒛' => folded.extend([' ', character, ' ']),
            _ => folded.push(character),
        }
    }
    let folded: String = normalize_characters(&folded).nfkc().collect();
    let folded = folded.replace("°C", "℃").replace("°F", "℉").replace('⁄', "/");
    let to_ascii_digit = |c: char| match deunicode::deunicode_char(c).map(str::as_bytes) {
        Some(&[digit]) if c.is_numeric() && digit.is_ascii_digit() => char::from(digit),
        _ => c,
    };
    folded.chars().map(|c| if is_hanzi(c) { c } else { to_ascii_digit(c) }).collect()
}

fn count_while(characters: &[char], predicate: impl Fn(char) -> bool) -> usize {
    characters.iter().take_while(|&&c| predicate(c)).count()
}

/// The length of the word that `characters` starts with.
fn measure_word(characters: &[char]) -> usize {
    let is_letter = |c: char| c.is_alphabetic() && !is_hanzi(c) || is_combining_mark(c);
    let is_inner = |index: usize| {
        is_letter(characters[index])
            || characters[index] == '\'' && characters.get(index + 1).is_some_and(|&c| is_letter(c))
    };
    (1..characters.len()).find(|&index| !is_inner(index)).unwrap_or(characters.len())
}

/// The number that `characters` starts with, and its length.
fn scan_number(characters: &[char]) -> (Number, usize) {
    let take_digits = |start: usize| -> String {
        characters[start..].iter().take_while(|c| c.is_ascii_digit()).collect()
    };
    // The digits that follow a separator at `offset`.
    let take_group = |offset: usize, separators: &str| {
        characters.get(offset).filter(|&&c| separators.contains(c))?;
        Some(take_digits(offset + 1)).filter(|digits| !digits.is_empty())
    };
    let mut digits = take_digits(0);
    let mut length = digits.len();

    let (mut phone_digits, mut phone_length, mut group_count) = (digits.clone(), length, 1);
    loop {
        let gap = count_while(&characters[phone_length..], |c| " -‐–.()".contains(c));
        let group = take_digits(phone_length + gap);
        if gap > 2 || group.len() < 2 {
            break;
        }
        (phone_length, group_count) = (phone_length + gap + group.len(), group_count + 1);
        phone_digits += &group;
    }
    let is_decimal = group_count == 2 && characters[length] == '.';
    if phone_digits.len() >= MIN_PHONE_DIGITS && group_count > 1 && !is_decimal {
        return (Number::Digits(phone_digits), phone_length);
    }

    while let Some(group) = take_group(length, ",").filter(|group| group.len() == 3) {
        digits += &group;
        length += 4;
    }
    let Ok(value) = digits.parse::<u64>() else { return (Number::Digits(digits), length) };
    let parse_group = |separator| {
        take_group(length, separator)
            .and_then(|group| Some((group.parse::<u64>().ok()?, group.len())))
    };
    if let Some(fraction) = take_group(length, ".") {
        let end = length + 1 + fraction.len();
        return (Number::Decimal(value, fraction), end);
    }
    if let (..=24, Some((minutes @ ..60, 2))) = (value, parse_group(":")) {
        return (Number::Time(value, minutes), length + 3);
    }
    if let Some((denominator, 1)) = parse_group("/").filter(|group| (1..group.0).contains(&value)) {
        return (Number::Fraction(value, denominator), length + 2);
    }
    let suffix = characters[length..].iter().take_while(|&&c| c.is_ascii_alphabetic() || c == '\'');
    let suffix: String = suffix.take(3).collect();
    match suffix.to_ascii_lowercase().as_str() {
        "st" | "nd" | "rd" | "th" => (Number::Ordinal(value), length + 2),
        "s" | "'s" if value >= 10 && value % 10 == 0 => {
            (Number::Plural(value), length + suffix.len())
        }
        _ if length > digits.len() => (Number::Cardinal(value), length),
        _ => (Number::Digits(digits), length),
    }
}
