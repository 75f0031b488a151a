//! Writers whose trn, STM and CTM output sclite scores to the same counts as [`crate::scoring`].

use corpus::dataset::Utterance;

use super::format_trn_id;
use crate::speech::Word;
use crate::tokens::Token;

/// Kaldi's `text`: an utterance id and its words on each line.
pub fn format_kaldi_text(texts: &[(&Utterance, String)]) -> String {
    let format_line = |(utterance, text): &(&Utterance, String)| {
        format!("{} {text}", utterance.id).trim_end().to_owned() + "\n"
    };
    texts.iter().map(format_line).collect()
}

/// NIST's trn: the scored tokens of an utterance, and then its id in parentheses.
pub fn format_trn<'a>(
    token: Token,
    texts: impl IntoIterator<Item = (&'a Utterance, &'a str)>,
) -> String {
    let format_line = |(utterance, text)| {
        format!("{} ({})\n", token.split_for_scoring(text).join(" "), format_trn_id(utterance))
    };
    texts.into_iter().map(format_line).collect()
}

/// The recording id, the channel counted from 1, and the start of `utterance` in seconds.
fn locate_utterance(utterance: &Utterance) -> (&str, usize, f64) {
    match utterance.audio.span() {
        Some(span) => (&span.recording_id, span.channel.unwrap_or(0) + 1, span.start),
        None => (&utterance.id, 1, 0.0),
    }
}

/// Joins `rows` in the order that sclite requires: by recording, channel and start time.
fn join_sorted(mut rows: Vec<((&str, usize, f64), String)>) -> String {
    rows.sort_by(|(a, _), (b, _)| (a.0, a.1).cmp(&(b.0, b.1)).then(a.2.total_cmp(&b.2)));
    rows.into_iter().map(|(_, line)| line).collect()
}

/// NIST's STM, the reference for a CTM file, from utterances and their lengths in seconds.
pub fn format_stm<'a>(
    token: Token,
    utterances: impl IntoIterator<Item = (&'a Utterance, f64)>,
) -> String {
    let format_row = |(utterance, seconds): (&'a Utterance, f64)| {
        let location @ (recording, channel, start) = locate_utterance(utterance);
        let (speaker, end) = (&utterance.speaker, start + seconds);
        let tokens = token.split_for_scoring(&utterance.text).join(" ");
        (location, format!("{recording} {channel} {speaker} {start:.3} {end:.3} {tokens}\n"))
    };
    join_sorted(utterances.into_iter().map(format_row).collect())
}

/// NIST's CTM: a recording, a channel, a start time in the recording, a duration and a word.
pub fn format_ctm<'a, W: AsRef<[Word]>>(
    utterances: impl IntoIterator<Item = (&'a Utterance, W)>,
) -> String {
    let mut rows = Vec::new();
    for (utterance, words) in utterances {
        let (recording, channel, offset) = locate_utterance(utterance);
        rows.extend(words.as_ref().iter().map(|Word { word, start, duration }| {
            let (start, word) = (offset + start, word.replace(char::is_whitespace, "_"));
            let line = format!("{recording} {channel} {start:.3} {duration:.3} {word}\n");
            ((recording, channel, start), line)
        }));
    }
    join_sorted(rows)
}

/// Splits `words` into the tokens that are scored, dividing each word's duration equally.
pub fn split_words_for_scoring(token: Token, words: &[Word]) -> Vec<Word> {
    let split_word = |whole: &Word| {
        let parts = token.split_for_scoring(&whole.word);
        let (start, duration) = (whole.start, whole.duration / parts.len() as f64);
        let parts = parts.into_iter().enumerate();
        parts.map(move |(index, word)| Word {
            word,
            start: start + index as f64 * duration,
            duration,
        })
    };
    words.iter().flat_map(split_word).collect()
}
