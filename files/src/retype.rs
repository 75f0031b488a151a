//! RON as it comes from a keyboard set to Chinese, or with its names in another case.

/// `text` with ASCII for the full-width forms and punctuation outside its strings and comments.
pub(crate) fn in_ascii(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let kept = match first {
            '/' if after.starts_with('/') => through("\n"),
            '/' if after.starts_with('*') => through("*/"),
            '"' => 1 + string_length(after, &['"']),
            '“' | '＂' => {
                let (content, tail) = after.split_at(string_length(after, &['”', '＂', '"']));
                plain += &format!("\"{}\"", content.trim_end_matches(['”', '＂', '"']));
                rest = tail;
                continue;
            }
            _ => 0,
        };
        if kept == 0 {
            plain.push(narrow(first));
            rest = after;
        } else {
            plain += &rest[..kept];
            rest = &rest[kept..];
        }
    }
    plain
}

/// The bytes of `text` up to and with the first of `quotes` that is not escaped.
fn string_length(text: &str, quotes: &[char]) -> usize {
    let mut escaped = false;
    let closing = text.char_indices().find(|&(_, c)| {
        let closes = !escaped && quotes.contains(&c);
        escaped = !escaped && c == '\\';
        closes
    });
    closing.map_or(text.len(), |(at, quote)| at + quote.len_utf8())
}

/// The ASCII for a full-width form or for Chinese punctuation. Any other character stays.
pub fn narrow(c: char) -> char {
    match c {
        '！'..='～' => char::from((c as u32 - '！' as u32) as u8 + b'!'),
        '、' => ',',
        '。' => '.',
        '【' => '[',
        '】' => ']',
        '\u{3000}' | '\u{a0}' => ' ',
        other => other,
    }
}

/// `text` with the name at which `error` stopped put right, if only its case was wrong.
pub(crate) fn recased(text: &str, error: &ron::error::SpannedError) -> Option<String> {
    let (_, found, expected) = unknown_name(&error.code)?;
    let name = expected.iter().find(|name| name.eq_ignore_ascii_case(found) && **name != found)?;
    let ron::error::Position { line, col } = error.span.end;
    let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let end = start + text[start..].chars().take(col - 1).map(char::len_utf8).sum::<usize>();
    let at = text[..end].rfind(found)?;
    Some([&text[..at], name, &text[at + found.len()..]].concat())
}

/// What kind of name `error` does not know, the name, and those that it would have taken.
pub(crate) fn unknown_name(
    error: &ron::Error,
) -> Option<(&'static str, &str, &'static [&'static str])> {
    match error {
        ron::Error::NoSuchStructField { found, expected, .. } => Some(("field", found, expected)),
        ron::Error::NoSuchEnumVariant { found, expected, .. } => Some(("value", found, expected)),
        _ => None,
    }
}
