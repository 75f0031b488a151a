//! The order in which a corpus is played. `run`, `eval` and the sweep share it, so they agree.

use corpus::dataset::Utterance;

/// One utterance of a [`Playlist`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlaylistEntry {
    /// Its index in the corpus.
    pub utterance_index: usize,
    /// The index of its transcript in the word list, if it is on the list.
    pub word_index: Option<usize>,
    /// Whether its speaker differs from that of the previous entry. False for the first.
    pub new_speaker: bool,
}

/// A corpus as two independent runs, each in corpus order. The recognizer's running mean and
/// adaptation carry over within a speaker, so off-list utterances must not come between the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Playlist {
    /// The utterances whose transcript is on the word list. They measure accuracy and timing.
    pub on_list: Vec<PlaylistEntry>,
    /// The others. They measure false accepts only.
    pub off_list: Vec<PlaylistEntry>,
}

impl Playlist {
    /// Sorts `(index, utterance)` pairs by `find_word`, which maps a transcript to a list index.
    pub fn new<'a>(
        utterances: impl IntoIterator<Item = (usize, &'a Utterance)>,
        find_word: impl Fn(&str) -> Option<usize>,
    ) -> Self {
        let mut runs: [(Vec<PlaylistEntry>, Option<&str>); 2] = Default::default();
        for (utterance_index, Utterance { speaker, text, .. }) in utterances {
            let word_index = find_word(text);
            let (entries, last_speaker) = &mut runs[usize::from(word_index.is_none())];
            let new_speaker = last_speaker.replace(speaker).is_some_and(|last| last != speaker);
            entries.push(PlaylistEntry { utterance_index, word_index, new_speaker });
        }
        let [(on_list, _), (off_list, _)] = runs;
        Self { on_list, off_list }
    }
}

/// The runs of `entries` that have one speaker.
pub fn split_by_speaker(entries: &[PlaylistEntry]) -> impl Iterator<Item = &[PlaylistEntry]> {
    entries.chunk_by(|_, next| !next.new_speaker)
}
