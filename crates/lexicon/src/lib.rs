//! From text to phones: dictionaries, pinyin, text normalization and word lists.

pub mod alternatives;
mod confusability;
pub mod dictionary;
pub mod english;
pub mod language;
pub mod list;
mod numbers;
mod phone_classes;
pub mod phonetics;
pub mod pinyin;
pub mod readings;
pub mod transcript;
pub mod verbalizer;
