//! Rebuilds the English data files of this crate, and measures the grapheme-to-phoneme model.
//!
//!     cargo run --release -p uttersim-lexicon --example train_english -- COMMAND
//!
//! | Command | Effect |
//! |---|---|
//! | `pack cmudict.dict` | Writes `data/cmudict.bin` from CMUdict's text file. |
//! | `train` | Writes `data/g2p.bin`, trained on all words of `data/cmudict.bin`. |
//! | `evaluate FOLD` | Trains without one of ten folds and prints the error rates on it. Settings were chosen on fold 1; fold 0 is for reporting. |

mod alignment;
mod ngram;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use lexicon::english::cmudict::{self, PHONE_FLAG, PHONES};
use lexicon::english::g2p::G2pModel;

const FOLD_COUNT: u32 = 10;

/// A word and one of its pronunciations.
type Example = (&'static [u8], Vec<u8>);

fn main() -> Result<(), Box<dyn Error>> {
    let data_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("data");
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["pack", path] => {
            let records = pack_dictionary(&files::read_text(path)?)?;
            files::write_atomic(data_directory.join("cmudict.bin"), records)?;
        }
        ["train"] => {
            files::write_atomic(data_directory.join("g2p.bin"), train_model(&load_examples()))?
        }
        ["evaluate", fold] => {
            let ErrorRates { word_count, phone, word } = evaluate_fold(fold.parse()?);
            println!(
                "{word_count} held-out words: {:.2}% phone error, {:.2}% word error",
                100.0 * phone,
                100.0 * word
            );
        }
        _ => return Err("usage: train_english (pack cmudict.dict | train | evaluate FOLD)".into()),
    }
    Ok(())
}

/// Drops stress marks and comments, and merges the pronunciations that then coincide.
fn pack_dictionary(text: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut words: BTreeMap<&str, Vec<Vec<u8>>> = BTreeMap::new();
    for (line, row) in files::lines(text) {
        let mut fields = row.split_whitespace().take_while(|&field| field != "#");
        let Some(word) = fields.next().map(lexicon::dictionary::without_variant) else { continue };
        let phones =
            fields.map(|name| PHONES.binary_search(&name.trim_end_matches(['0', '1', '2'])).ok());
        let phones: Option<Vec<u8>> = phones.map(|index| Some(PHONE_FLAG + index? as u8)).collect();
        let phones = phones.filter(|_| word.is_ascii());
        let phones =
            phones.ok_or(format!("line {line}: expected an ASCII word and ARPAbet phones"))?;
        let pronunciations = words.entry(word).or_default();
        if !pronunciations.contains(&phones) {
            pronunciations.push(phones);
        }
    }
    let records = words.iter().flat_map(|(word, pronunciations)| {
        pronunciations.iter().flat_map(|phones| [word.as_bytes(), phones, b"\n"].concat())
    });
    Ok(records.collect())
}

/// The words that have only letters and apostrophes, which is all that the model is asked for.
fn load_examples() -> Vec<Example> {
    let is_letter = |byte: &u8| byte.is_ascii_lowercase() || *byte == b'\'';
    cmudict::iter_records().filter(|(word, _)| word.iter().all(is_letter)).collect()
}

fn train_model(examples: &[Example]) -> Vec<u8> {
    let (graphones, sequences) = alignment::align_examples(examples);
    [&[graphones.len() as u8], graphones.as_flattened(), &ngram::estimate_trie(&sequences)].concat()
}

struct ErrorRates {
    word_count: usize,
    phone: f64,
    word: f64,
}

/// Scores the first prediction for each word of `fold` against its nearest reference.
fn evaluate_fold(fold: u32) -> ErrorRates {
    let crc = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    let (held_out, training): (Vec<_>, Vec<_>) =
        load_examples().into_iter().partition(|(word, _)| crc.checksum(word) % FOLD_COUNT == fold);
    let bytes = train_model(&training);
    let model = G2pModel::from_bytes(&bytes);
    let (mut word_count, mut word_errors, mut phone_count, mut phone_errors) = (0, 0, 0, 0);
    for references in held_out.chunk_by(|a, b| a.0 == b.0) {
        let predictions = model.predict_pronunciations(&String::from_utf8_lossy(references[0].0));
        let prediction = predictions.into_iter().next().unwrap_or_default();
        let score = |(_, phones): &Example| {
            (strsim::generic_levenshtein(&prediction, phones), phones.len())
        };
        let (distance, length) = references.iter().map(score).min().unwrap_or_default();
        word_count += 1;
        word_errors += usize::from(distance > 0);
        phone_count += length;
        phone_errors += distance;
    }
    ErrorRates {
        word_count,
        phone: phone_errors as f64 / phone_count as f64,
        word: word_errors as f64 / word_count as f64,
    }
}

#[test]
fn held_out_error_rates_meet_their_targets() {
    let ErrorRates { word_count, phone, word } = evaluate_fold(0);
    assert!(word_count > 12_000 && phone <= 0.07 && word <= 0.30, "{word_count} {phone} {word}");
}

#[test]
fn training_reproduces_the_builtin_model() {
    assert!(train_model(&load_examples()) == include_bytes!("../../data/g2p.bin"));
}
