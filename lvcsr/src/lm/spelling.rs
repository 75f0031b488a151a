//! Splits text into the words of a given vocabulary, as that vocabulary spells them.

use lexicon::dictionary::key;
use lexicon::transcript::{self, Item};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Gram, NgramModel, is_boundary};
use crate::tokens::{Token, simplify_characters};

/// Finds the words of a vocabulary regardless of case, character width and Chinese script.
pub struct SpellingIndex<'a> {
    words: FxHashSet<&'a str>,
    words_by_folded_form: FxHashMap<String, &'a str>,
}

fn fold_word(word: &str) -> String {
    simplify_characters(&key(word))
}

impl<'a> SpellingIndex<'a> {
    /// Of two `words` that differ only in form, the earlier is found unless the text has the later.
    pub fn new(words: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut exact, mut words_by_folded_form) = (FxHashSet::default(), FxHashMap::default());
        for word in words {
            exact.insert(word);
            words_by_folded_form.entry(fold_word(word)).or_insert(word);
        }
        Self { words: exact, words_by_folded_form }
    }

    fn find_word(&self, word: &str) -> Option<&'a str> {
        self.words.get(word).or_else(|| self.words_by_folded_form.get(&fold_word(word))).copied()
    }

    /// Splits `text` into tokens. Tags and punctuation count only if the vocabulary has them; other
    /// tokens that it lacks are returned as written.
    pub fn split_sentence(&self, token: Token, text: &str) -> Vec<String> {
        let respell = |word: String| self.find_word(&word).map_or(word, String::from);
        if token != Token::Word {
            return token.cut(text).into_iter().map(respell).collect();
        }
        let fields = text.split_ascii_whitespace().filter(|field| !is_boundary(field));
        if fields.clone().all(|field| self.words.contains(field)) {
            return fields.map(String::from).collect();
        }
        let items = transcript::tokenize_with(text, |word| self.find_word(word).is_some());
        let spell_item = |item| match item {
            Item::Word(word) => Some(respell(word)),
            Item::Tag(text) | Item::Punctuation(text) => self.find_word(&text).map(String::from),
        };
        items.into_iter().filter_map(spell_item).collect()
    }
}

impl NgramModel {
    /// Indexes the model's words, preferring the likelier of two that differ only in form.
    pub fn build_spelling_index(&self) -> SpellingIndex<'_> {
        let mut unigrams: Vec<Gram> = self.trie.extensions(Gram::EMPTY).collect();
        unigrams.sort_by(|&a, &b| self.probability(b).total_cmp(&self.probability(a)));
        let get_word = |gram| self.words()[self.trie.word(gram).0 as usize].as_str();
        SpellingIndex::new(unigrams.into_iter().map(get_word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_takes_the_spellings_of_the_vocabulary() {
        for (vocabulary, text, expected) in [
            ("Anna went to London", "ANNA went to london.", "Anna went to London"),
            ("us US", "US, us, Us", "US us us"),
            ("打开 空调 。", "打開空調。", "打开 空调 。"),
            ("打 开", "打开 冰箱", "打 开 冰箱"),
            ("go , . [noise]", "<s> Go, [cough] go [NOISE]. </s>", "go , go [noise] ."),
        ] {
            let index = SpellingIndex::new(vocabulary.split(' '));
            assert_eq!(index.split_sentence(Token::Word, text).join(" "), expected);
        }
    }
}
