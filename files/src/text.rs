//! Text in UTF-8, or in UTF-16 with a byte-order mark, with any line ending.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::{FileError, read_bytes};

/// The longest line of a text file, in bytes of UTF-8: about 20 hours of transcribed speech.
pub const MAX_LINE_BYTES: usize = 1 << 20;

const BYTE_ORDER_MARK: char = '\u{feff}';

fn build_encoding_error(path: &Path, line_number: usize) -> FileError {
    FileError::at(path, line_number, "this is not UTF-8 text; save the file as UTF-8")
}

fn build_length_error(path: &Path, line_number: usize) -> FileError {
    let problem = format!("the line is longer than the limit of {MAX_LINE_BYTES} bytes");
    FileError::at(path, line_number, problem)
}

/// Reads a text file; see [`decode_text`].
pub fn read_text(path: impl AsRef<Path>) -> Result<String, FileError> {
    decode_text(&path, &read_bytes(&path)?)
}

/// [`read_text`] without the limit on lines, for JSON, which may be one long line.
pub fn read_document(path: impl AsRef<Path>) -> Result<String, FileError> {
    decode_document(path.as_ref(), &read_bytes(&path)?)
}

/// Decodes `bytes`, which errors call `name`, removing byte-order marks and turning CRLF and CR
/// into LF. A line may have up to [`MAX_LINE_BYTES`].
pub fn decode_text(name: impl AsRef<Path>, bytes: &[u8]) -> Result<String, FileError> {
    let text = decode_document(name.as_ref(), bytes)?;
    match text.lines().position(|line| line.len() > MAX_LINE_BYTES) {
        Some(index) => Err(build_length_error(name.as_ref(), index + 1)),
        None => Ok(text),
    }
}

fn decode_document(name: &Path, bytes: &[u8]) -> Result<String, FileError> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // No text has NUL; binary files and UTF-16 without a byte-order mark do.
    let malformed_offset = is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten();
    if let Some(offset) = malformed_offset.or_else(|| text.find('\0')) {
        return Err(build_encoding_error(name, 1 + text[..offset].matches('\n').count()));
    }
    // Concatenated files have byte-order marks in the middle.
    Ok(text.replace(BYTE_ORDER_MARK, "").replace("\r\n", "\n").replace('\r', "\n"))
}

/// The lines that are not blank, trimmed, each with its number counted from 1.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// Reads the lines of a stream as [`read_text`] would, in memory bounded by [`MAX_LINE_BYTES`].
pub struct LineReader<R> {
    name: PathBuf,
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    line: Vec<u8>,
    line_number: usize,
    /// The previous line ended in CR, so an LF that follows belongs to it.
    follows_carriage_return: bool,
}

impl<R: Read> LineReader<R> {
    /// Reads from `reader`, which errors call `name`.
    pub fn new(name: impl AsRef<Path>, reader: R) -> Self {
        let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(reader);
        Self {
            name: name.as_ref().into(),
            reader: BufReader::with_capacity(1 << 16, decoder),
            line: Vec::new(),
            line_number: 0,
            follows_carriage_return: false,
        }
    }

    /// The next line's number, counted from 1, and its text without the line ending.
    pub fn read_line(&mut self) -> Result<Option<(usize, &str)>, FileError> {
        self.line.clear();
        self.line_number += 1;
        loop {
            let buffer = self.reader.fill_buf();
            let buffer =
                buffer.map_err(|cause| FileError::Read { path: self.name.clone(), cause })?;
            match buffer.first() {
                None if self.line.is_empty() => return Ok(None),
                None => break,
                Some(&first) => {
                    if std::mem::take(&mut self.follows_carriage_return) && first == b'\n' {
                        self.reader.consume(1);
                        continue;
                    }
                }
            }
            let end = memchr::memchr3(b'\n', b'\r', 0, buffer);
            let length = end.unwrap_or(buffer.len());
            if self.line.len() + length > MAX_LINE_BYTES {
                return Err(build_length_error(&self.name, self.line_number));
            }
            self.line.extend_from_slice(&buffer[..length]);
            let terminator = end.map(|offset| buffer[offset]);
            self.reader.consume(length + usize::from(end.is_some()));
            match terminator {
                None => {}
                Some(0) => return Err(build_encoding_error(&self.name, self.line_number)),
                Some(byte) => {
                    self.follows_carriage_return = byte == b'\r';
                    break;
                }
            }
        }
        match str::from_utf8(&self.line) {
            Ok(line) => Ok(Some((self.line_number, line.trim_start_matches(BYTE_ORDER_MARK)))),
            Err(_) => Err(build_encoding_error(&self.name, self.line_number)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_stream(reader: impl Read) -> Result<Vec<String>, String> {
        let (mut reader, mut lines) = (LineReader::new("a.txt", reader), Vec::new());
        while let Some((line_number, line)) = reader.read_line().map_err(|e| e.to_string())? {
            lines.push(line.to_owned());
            assert_eq!(line_number, lines.len());
        }
        Ok(lines)
    }

    /// The lines of `bytes`, on which both readers must agree, wherever a read ends.
    fn read_lines(bytes: &[u8]) -> Result<Vec<String>, String> {
        let text = decode_text("a.txt", bytes).map_err(|error| error.to_string());
        let expected = text.map(|text| text.lines().map(String::from).collect());
        for offset in 0..bytes.len().min(40) {
            assert_eq!(read_stream(bytes[..offset].chain(&bytes[offset..])), expected);
        }
        expected
    }

    #[test]
    fn encodings_and_line_endings_give_the_same_lines() {
        let text = "\u{feff}北京\r\n\r\n𠮷\r\u{feff}two\nlast";
        let little_endian: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little_endian, &big_endian] {
            assert_eq!(read_lines(bytes).unwrap(), ["北京", "", "𠮷", "two", "last"]);
        }
    }

    #[test]
    fn blank_lines_are_skipped_but_counted() {
        assert_eq!(
            lines("北京\n\n  上海\u{3000}\n").collect::<Vec<_>>(),
            [(1, "北京"), (3, "上海")]
        );
    }

    #[test]
    fn another_encoding_is_named_by_line() {
        let expected = "a.txt:3: this is not UTF-8 text; save the file as UTF-8";
        assert_eq!(read_lines(b"one\ntwo\n\xb1\xb1\xbe\xa9\n").unwrap_err(), expected);
        assert_eq!(read_lines(b"one\ntwo\nM\0o\0m\0").unwrap_err(), expected);
    }

    #[test]
    fn a_line_past_the_limit_is_refused() {
        let line = "a".repeat(MAX_LINE_BYTES);
        assert_eq!(read_lines(format!("{line}\r\n").as_bytes()).unwrap(), [line.as_str()]);
        let expected = "a.txt:2: the line is longer than the limit of 1048576 bytes";
        assert_eq!(read_lines(format!("\n{line}a").as_bytes()).unwrap_err(), expected);
        assert_eq!(read_stream(b"\n".chain(std::io::repeat(b'a'))).unwrap_err(), expected);
    }
}
