//! Readers of references, hypotheses and language-model text.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use corpus::dataset::{Audio, Corpus, CorpusError, Opening, Utterance};
use files::FileError;
use lexicon::pinyin;

use super::{format_trn_id, parse_trn_speaker};

/// Titles of the column that holds the text, in order of preference.
const SENTENCE_HEADERS: [&str; 4] = ["sentence", "transcript", "transcription", "text"];

/// A table's header is searched for in this many lines; those above it are a title.
const HEADER_SEARCH_LINES: usize = 5;

/// How a text file stores its sentences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One sentence on each line.
    Plain,
    /// An utterance id, and then the sentence.
    Kaldi,
    /// The sentence, and then an utterance id in parentheses.
    Trn,
    /// A TSV or CSV table with a header row, as Common Voice has.
    Table,
}

/// One line of a Kaldi `text` or a trn file.
struct Row<'a> {
    line: usize,
    id: &'a str,
    text: &'a str,
}

/// The non-blank lines of `text`, without trn's comments.
fn split_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    files::lines(text).filter(|(_, row)| !row.starts_with(";;"))
}

fn parse_kaldi_row((line, row): (usize, &str)) -> Row<'_> {
    let (id, text) = row.split_once(char::is_whitespace).unwrap_or((row, ""));
    Row { line, id, text: text.trim_start() }
}

/// Sphinx writes a score after the id.
fn parse_trn_row((line, row): (usize, &str)) -> Option<Row<'_>> {
    let (text, label) = row.strip_suffix(')')?.rsplit_once('(')?;
    let mut fields = label.split_whitespace();
    let id = fields.next()?;
    fields.all(|score| score.parse::<f64>().is_ok()).then_some(Row { line, id, text })
}

fn parse_rows<'a>(path: &Path, text: &'a str, layout: Layout) -> Result<Vec<Row<'a>>, FileError> {
    let parse_row = |(line, row)| {
        if layout != Layout::Trn {
            return Ok(parse_kaldi_row((line, row)));
        }
        let problem = match parse_trn_row((line, row)) {
            Some(row) if !(row.text.contains("{ ") && row.text.contains(" / ")) => return Ok(row),
            Some(_) => "trn alternatives (`{ a / b }`) are not supported; keep one of them",
            None => "expected an utterance id in parentheses at the end of a trn line",
        };
        Err(FileError::at(path, line, problem))
    };
    split_lines(text).map(parse_row).collect()
}

fn is_trn(path: &Path, text: &str) -> bool {
    let rows: Option<Vec<Row>> = split_lines(text).map(parse_trn_row).collect();
    let has_distinct_ids =
        |rows: Vec<Row>| rows.iter().map(|row| row.id).collect::<HashSet<_>>().len() == rows.len();
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("trn"))
        || !is_in_kaldi_directory(path) && rows.is_some_and(has_distinct_ids)
}

fn is_in_kaldi_directory(path: &Path) -> bool {
    path.ends_with("text")
        && ["wav.scp", "utt2spk", "feats.scp"].iter().any(|name| path.with_file_name(name).exists())
}

/// Whether the lines start with distinct fields that look like utterance ids and not like words.
fn is_kaldi_text(path: &Path, text: &str) -> bool {
    let ids: Vec<&str> = split_lines(text).map(|row| parse_kaldi_row(row).id).collect();
    let is_named_text = path.ends_with("text");
    let looks_like_id = |id: &&str| {
        id.contains(|c: char| c.is_ascii_digit() || is_named_text && c == '_')
            && !id.contains([',', ';'])
            && !id.ends_with(|c| !char::is_alphanumeric(c))
    };
    // Pinyin with tone digits starts prose, and so does a line of Chinese, which has no spaces.
    let is_prose = |id: &&str| pinyin::parse(id).is_ok() || id.contains(pinyin::is_hanzi);
    is_in_kaldi_directory(path)
        || (ids.len() > 1 || is_named_text)
            && ids.iter().all(looks_like_id)
            && !ids.iter().all(is_prose)
            && 2 * ids.iter().collect::<HashSet<_>>().len() > ids.len()
}

/// The delimiter and the index of the sentence column, if `header` is a table's header row.
fn find_sentence_column(header: &str) -> Option<(u8, usize)> {
    (*b"\t,;").into_iter().find_map(|delimiter| {
        let titles: Vec<&str> =
            header.split(char::from(delimiter)).map(|title| title.trim_matches('"')).collect();
        // In prose, a space follows a comma.
        let is_header = titles.len() > 1 && !titles.iter().any(|title| title.starts_with(' '));
        let find_title = |name: &&str| titles.iter().position(|one| one.eq_ignore_ascii_case(name));
        Some((delimiter, SENTENCE_HEADERS.iter().find_map(find_title).filter(|_| is_header)?))
    })
}

/// The delimiter, the index of the sentence column, and `text` from its header row on.
fn find_table(text: &str) -> Option<(u8, usize, &str)> {
    let mut offset = 0;
    text.split_inclusive('\n').take(HEADER_SEARCH_LINES).find_map(|line| {
        let table = &text[offset..];
        offset += line.len();
        find_sentence_column(line.trim()).map(|(delimiter, column)| (delimiter, column, table))
    })
}

fn parse_table(path: &Path, text: &str) -> Result<Vec<String>, FileError> {
    let (delimiter, column, table) = find_table(text).ok_or_else(|| {
        let problem = "expected a header row with a `sentence` or `text` column; \
                       `--layout plain` reads whole lines";
        FileError::at(path, 1, problem)
    })?;
    // Common Voice does not escape the quotation marks in its sentences.
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).quoting(delimiter != b'\t').flexible(true);
    let mut sentences = Vec::new();
    for record in builder.from_reader(table.as_bytes()).into_records() {
        let record = record.map_err(|error| FileError::of(path, error.to_string()))?;
        sentences.extend(record.get(column).map(String::from));
    }
    Ok(sentences)
}

/// Reads the sentences of a text file, and returns them with its layout, which is detected if
/// `layout` is `None`.
pub fn read_sentences(
    path: &Path,
    layout: Option<Layout>,
) -> Result<(Vec<String>, Layout), FileError> {
    let text = files::read_text(path)?;
    let has_columns =
        [("tsv", '\t'), ("csv", ','), ("csv", ';')].iter().any(|&(name, delimiter)| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name))
                && files::lines(&text).all(|(_, row)| row.contains(delimiter))
        });
    let layout = match layout {
        Some(layout) => layout,
        None if find_table(&text).is_some() => Layout::Table,
        None if is_trn(path, &text) => Layout::Trn,
        None if is_kaldi_text(path, &text) => Layout::Kaldi,
        None if has_columns => Layout::Table,
        None => Layout::Plain,
    };
    let sentences = match layout {
        Layout::Plain => text.lines().map(String::from).collect(),
        Layout::Table => parse_table(path, &text)?,
        Layout::Kaldi | Layout::Trn => {
            parse_rows(path, &text, layout)?.into_iter().map(|row| row.text.into()).collect()
        }
    };
    Ok((sentences, layout))
}

fn build_duplicate_error(path: &Path, row: &Row) -> FileError {
    FileError::at(path, row.line, format!("`{}` is listed twice", row.id))
}

/// Reads the utterances of a corpus, a Kaldi `text` or a trn file, without their audio. In a trn
/// file the speaker is the prefix of the id, as in sclite.
pub fn read_references(path: &Path) -> Result<Vec<Utterance>, CorpusError> {
    let open_corpus = |path| Ok(Corpus::open_as(path, Opening::TEXT_ONLY)?.utterances);
    if path.is_dir() || Corpus::is_table(path) {
        return open_corpus(path);
    } else if let Some(directory) = path.parent().filter(|one| Corpus::is_kaldi(one))
        && path.ends_with("text")
    {
        return open_corpus(&Path::new(".").join(directory));
    }
    let text = files::read_text(path)?;
    let layout = if is_trn(path, &text) { Layout::Trn } else { Layout::Kaldi };
    let (mut utterances, mut ids) = (Vec::new(), HashSet::new());
    for row in parse_rows(path, &text, layout)? {
        if !ids.insert(row.id) {
            return Err(build_duplicate_error(path, &row).into());
        }
        let speaker = parse_trn_speaker(row.id).filter(|_| layout == Layout::Trn);
        utterances.push(Utterance {
            id: row.id.into(),
            speaker: speaker.unwrap_or(row.id).into(),
            accent: None,
            text: row.text.into(),
            audio: Audio::Memory { rate_hz: 16_000, samples: Default::default() },
        });
    }
    if utterances.is_empty() { Err(CorpusError::Empty(path.into())) } else { Ok(utterances) }
}

/// Reads a Kaldi `text` or a trn file that has exactly one line for each of `references`.
pub fn read_hypotheses<'a>(
    path: &Path,
    references: &'a [Utterance],
) -> Result<Vec<(&'a Utterance, String)>, FileError> {
    // Either file may be a trn whose ids were prefixed with the speaker. Exact ids take precedence.
    let mut indices: HashMap<String, usize> = HashMap::new();
    let numbered = || references.iter().zip(0..);
    indices.extend(numbered().filter_map(|(one, index)| {
        Some((one.id.strip_prefix(&one.speaker)?.strip_prefix('-')?.into(), index))
    }));
    indices.extend(numbered().map(|(one, index)| (format_trn_id(one), index)));
    indices.extend(numbered().map(|(one, index)| (one.id.clone(), index)));

    let text = files::read_text(path)?;
    let ends_in_id = |row| parse_trn_row(row).is_some_and(|row| indices.contains_key(row.id));
    let starts_with_id = |row| indices.contains_key(parse_kaldi_row(row).id) && !ends_in_id(row);
    let is_kaldi = split_lines(&text).all(starts_with_id)
        || !is_trn(path, &text) && !split_lines(&text).any(ends_in_id);
    let mut hypotheses = vec![None; references.len()];
    for row in parse_rows(path, &text, if is_kaldi { Layout::Kaldi } else { Layout::Trn })? {
        let Some(&index) = indices.get(row.id) else {
            let problem = format!("`{}` is not an utterance of the reference", row.id);
            return Err(FileError::at(path, row.line, problem));
        };
        if hypotheses[index].replace(row.text).is_some() {
            return Err(build_duplicate_error(path, &row));
        }
    }
    let pair = |(utterance, text): (&'a Utterance, Option<&str>)| match text {
        Some(text) => Ok((utterance, text.into())),
        None => Err(FileError::of(path, format!("there is no line for `{}`", utterance.id))),
    };
    references.iter().zip(hypotheses).map(pair).collect()
}
