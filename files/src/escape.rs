//! Escaping that keeps users' text inert in a terminal, a CSV file or markup.

use std::borrow::Cow;

/// C0 and C1 controls and DEL; the line separators, bidirectional overrides and isolates, which
/// rearrange the text around them; and the two noncharacters that XML forbids.
fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` with each control character, tab and newline included, written as in JSON: `\u001b`.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match is_control(character) {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped.into()
}

/// [`escape_controls`] for a document: newlines and tabs are kept. Valid JSON keeps its value.
pub fn escape_controls_multiline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for piece in text.split_inclusive(['\n', '\t']) {
        let content = piece.trim_end_matches(['\n', '\t']);
        escaped += &escape_controls(content);
        escaped += &piece[content.len()..];
    }
    escaped
}

/// `text` as it must be written to stay text in HTML or SVG.
pub fn escape_markup(text: impl AsRef<str>) -> String {
    let printable = escape_controls_multiline(text.as_ref());
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_visible() {
        let text = "\x1b[2J北\u{9b}\x7f\u{202e}\r\t\n";
        assert_eq!(escape_controls(text), r"\u001b[2J北\u009b\u007f\u202e\u000d\u0009\u000a");
        assert_eq!(escape_controls_multiline("a\x07\t\tb\r\n\n"), "a\\u0007\t\tb\\u000d\n\n");
        assert_eq!(escape_markup("<a\x0c\u{ffff}>"), r"&lt;a\u000c\uffff&gt;");
    }
}
