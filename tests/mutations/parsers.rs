//! Each parser of text, and a first use of what it read. The fuzzer shares this.

use std::path::Path;

use corpus::dataset::{Corpus, Opening};
use lexicon::dictionary::Lexicon;
use lexicon::language::Language;
use lexicon::list::{ListFormat, WordList};
use lvcsr::lm::NgramModel;
use sim::chip::Chip;
use trainer::recipe::Recipe;

/// Whether the `parser` of that name takes `text`.
pub fn accepts(parser: &str, text: &str) -> bool {
    match parser {
        "list" => WordList::from_bytes("list", text.as_bytes(), &ListFormat::default())
            .and_then(|(list, _)| Language::Mandarin.list_readings(&list))
            .map(|readings| Language::Mandarin.find_confusable_pairs(&readings))
            .is_ok(),
        "lexicon" => {
            let read = |lexicon| Language::Lexicon(lexicon).transcript("read [noise]");
            Lexicon::parse("lexicon", text).map(read).is_ok_and(|segments| segments[0].is_ok())
        }
        "arpa" => {
            let model = NgramModel::read(Path::new("lm"), text.as_bytes());
            model.map(|model| model.perplexity(&[vec!["a", "b", "a"], vec!["b", "c"]])).is_ok()
        }
        "recipe" => {
            files::parse_ron::<Recipe>("recipe", text).is_ok_and(|recipe| recipe.validate().is_ok())
        }
        "chip" => Chip::from_ron(text, "chip").is_ok(),
        "corpus" => {
            let folder = tempfile::tempdir().unwrap();
            let names = ["wav.scp", "segments", "text", "utt2spk"];
            for (name, table) in names.into_iter().zip(text.split('|')) {
                std::fs::write(folder.path().join(name), table).unwrap();
            }
            Corpus::open_as(folder.path(), Opening::TEXT_ONLY).is_ok()
        }
        _ => false,
    }
}
