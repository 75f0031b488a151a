//! The ARPA text format, plain or gzipped, as SRILM, KenLM and IRSTLM write it.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Read, Write as _};
use std::path::Path;

use files::{FileError, LineReader};
use flate2::{Compression, bufread::MultiGzDecoder, write::GzEncoder};

use super::listing::Listing;
use super::trie::Gram;
use super::{NEVER, NgramModel, Vocabulary, Weights, WordId};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The first bytes of files that are mistaken for ARPA, and the error for each.
const OTHER_FORMATS: [(&[u8], &str); 6] = [
    (b"mmap lm", "this is a KenLM binary model; use the ARPA file that it was built from"),
    (b"blmt", "this is an IRSTLM binary model; convert it with `compile-lm --text=yes`"),
    (b"Trie Language", "this is a Sphinx binary model; convert it with `sphinx_lm_convert`"),
    (b"\xd6\xfd\xb2\x7e", "this is an OpenFst file; use the ARPA file that it was built from"),
    (b"\xfd7zXZ", "this file is compressed with xz; decompress it, or use gzip"),
    (b"BZh", "this file is compressed with bzip2; decompress it, or use gzip"),
];

impl NgramModel {
    /// Reads an ARPA file.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let unreadable = |cause| FileError::Read { path: path.into(), cause };
        let mut file = BufReader::with_capacity(1 << 16, files::open_input(path)?);
        let start = file.fill_buf().map_err(unreadable)?;
        if let Some((_, problem)) = OTHER_FORMATS.iter().find(|(one, _)| start.starts_with(one)) {
            return Err(FileError::of(path, *problem));
        }
        match start.starts_with(&GZIP_MAGIC) {
            true => Self::read(path, MultiGzDecoder::new(file)),
            false => Self::read(path, file),
        }
    }

    /// Reads ARPA text, which errors call `name`.
    pub fn read(name: &Path, text: impl Read) -> Result<Self, FileError> {
        let mut parser = Parser {
            line: 0,
            section: Section::Preamble,
            declared: Vec::new(),
            latest: Vec::new(),
            vocabulary: Vocabulary::default(),
            listing: Listing::new(),
        };
        // Reading on past `\end\` also verifies gzip's checksum.
        let mut lines = LineReader::new(name, text);
        while let Some((_, line)) = lines.read_line()? {
            let result = parser.take(line.trim_ascii());
            result.map_err(|problem| FileError::at(name, parser.line, problem))?;
        }
        let problem = match parser.section {
            Section::End => return Ok(parser.finish()),
            Section::Preamble => "not an ARPA language model: there is no \\data\\ line",
            Section::Grams(_) => "the file is cut short: there is no \\end\\ line",
        };
        Err(FileError::at(name, parser.line + 1, problem))
    }

    /// Writes an ARPA file atomically, gzipped if its name ends in `.gz`.
    pub fn save(&self, path: &Path) -> Result<(), FileError> {
        let text = self.to_arpa();
        if path.extension().is_none_or(|extension| extension != "gz") {
            return files::write_atomic(path, text);
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        let bytes = encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish());
        files::write_atomic(path, bytes.expect("writing to memory cannot fail"))
    }

    /// The model as ARPA text.
    pub fn to_arpa(&self) -> String {
        let sizes = self.sizes();
        let mut text = String::from("\\data\\\n");
        text.extend((1..).zip(&sizes).map(|(order, size)| format!("ngram {order}={size}\n")));
        for order in 1..=sizes.len() {
            text += &format!("\n\\{order}-grams:\n");
            self.write_grams(Gram::EMPTY, order, &mut Vec::new(), &mut text);
        }
        text + "\n\\end\\\n"
    }

    /// Writes the n-grams of `order` that start with `prefix`, whose words are `words`.
    fn write_grams<'a>(
        &'a self,
        prefix: Gram,
        order: usize,
        words: &mut Vec<&'a str>,
        text: &mut String,
    ) {
        if words.len() == order {
            let Weights { probability, backoff } = self.weights[prefix.index()];
            let _ = match backoff {
                0.0 => writeln!(text, "{probability}\t{}", words.join(" ")),
                _ => writeln!(text, "{probability}\t{}\t{backoff}", words.join(" ")),
            };
            return;
        }
        for gram in self.trie.extensions(prefix) {
            words.push(&self.words()[self.trie.word(gram).0 as usize]);
            self.write_grams(gram, order, words, text);
            words.pop();
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Preamble,
    /// The n-grams of this order; the counts come first, as order 0.
    Grams(usize),
    End,
}

struct Parser {
    /// The number of the line in hand, or of the one to blame.
    line: usize,
    section: Section,
    /// The header's count for each order.
    declared: Vec<usize>,
    /// The last line's words. Most lines start as the last did.
    latest: Vec<WordId>,
    vocabulary: Vocabulary,
    listing: Listing,
}

impl Parser {
    fn take(&mut self, line: &str) -> Result<(), String> {
        self.line += 1;
        match self.section {
            Section::Preamble if line == "\\data\\" => self.section = Section::Grams(0),
            Section::Preamble if line.starts_with("iARPA") || line.starts_with("qARPA") => {
                return Err(format!(
                    "this is IRSTLM's {} format, whose probabilities are not ARPA's; convert it \
                     with `compile-lm --text=yes`",
                    &line[.."iARPA".len()]
                ));
            }
            Section::End if line == "\\data\\" => {
                return Err("a second model follows `\\end\\`".into());
            }
            Section::Grams(order) if line.starts_with('\\') => self.close(order, line)?,
            Section::Grams(0) if !line.is_empty() => self.declare(line)?,
            Section::Grams(order) if !line.is_empty() => self.add(order, line)?,
            _ => {}
        }
        Ok(())
    }

    fn declare(&mut self, line: &str) -> Result<(), String> {
        let expected = format!("ngram{}=", self.declared.len() + 1);
        let count = line.split_ascii_whitespace().collect::<String>();
        let count = count.strip_prefix(&expected).and_then(|count| count.parse().ok());
        let order = self.declared.len() + 1;
        self.declared.push(count.ok_or_else(|| format!("expected `ngram {order}=COUNT`"))?);
        Ok(())
    }

    fn close(&mut self, order: usize, line: &str) -> Result<(), String> {
        if order > 0 {
            let (listed, declared) = (self.listing.listed(), self.declared[order - 1]);
            if let Err(repeat) = self.listing.close() {
                self.line = repeat;
                return Err("this n-gram is listed twice".into());
            } else if listed != declared {
                return Err(format!(
                    "there are {listed} {order}-grams, but the header says {declared}"
                ));
            }
        }
        let next = format!("\\{}-grams:", order + 1);
        let is_complete = self.declared[order..].iter().all(|&count| count == 0);
        self.section = match line {
            _ if line == next && order < self.declared.len() => Section::Grams(order + 1),
            "\\end\\" if is_complete && self.vocabulary.words.is_empty() => {
                return Err("the model has no words".into());
            }
            "\\end\\" if is_complete => Section::End,
            _ if is_complete => return Err("expected `\\end\\`".into()),
            _ => return Err(format!("expected `{next}`")),
        };
        Ok(())
    }

    fn add(&mut self, order: usize, line: &str) -> Result<(), String> {
        let malformed = || {
            format!("expected a log probability, {order} word(s), and perhaps a back-off weight")
        };
        let mut fields = line.split_ascii_whitespace();
        let probability = logarithm(fields.next().ok_or_else(malformed)?)?;
        if probability > 0.0 {
            return Err(format!(
                "`{probability}` is a positive log probability; ARPA's are base-10 logarithms, at most 0"
            ));
        }
        for at in 0..order {
            let (word, words) = (fields.next().ok_or_else(malformed)?, &self.vocabulary.words);
            if self.latest.get(at).is_none_or(|id| words[id.0 as usize] != word) {
                let id = if order == 1 {
                    Some(self.vocabulary.add(word))
                } else {
                    self.vocabulary.id(word)
                };
                let id = id.ok_or_else(|| format!("`{word}` is not among the 1-grams"))?;
                self.latest.truncate(at);
                self.latest.push(id);
            }
        }
        let backoff = fields.next().map_or(Ok(0.0), logarithm)?;
        if fields.next().is_some() {
            return Err(malformed());
        }
        let backoff = if order < self.declared.len() { backoff } else { 0.0 };
        self.listing.add(&self.latest[..order], Weights { probability, backoff }, self.line);
        Ok(())
    }

    fn finish(self) -> NgramModel {
        let (trie, listed) = self.listing.finish();
        let blank = Weights { probability: 0.0, backoff: 0.0 };
        let weights = listed.iter().map(|weights| weights.unwrap_or(blank)).collect();
        let mut model = NgramModel { vocabulary: self.vocabulary, trie, weights };
        // A prefix that was left out gets the probability that backing off gave it.
        for prefix in model.trie.grams() {
            for gram in model.trie.extensions(prefix).filter(|gram| listed[gram.index()].is_none())
            {
                let (shorter, _) = model.step(model.trie.suffix(prefix), model.trie.word(gram));
                model.weights[gram.index()].probability = model.backoff(prefix) + shorter;
            }
        }
        model
    }
}

fn logarithm(field: &str) -> Result<f32, String> {
    let number = field.parse::<f32>().ok().filter(|&number| number < f32::INFINITY);
    Ok(number.ok_or_else(|| format!("`{field}` is not a number"))?.max(NEVER))
}
