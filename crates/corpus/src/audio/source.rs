//! Encoded audio from a file, a pipe or memory.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use files::FileError;
use symphonia::core::io::{MediaSource, ReadOnlySource};

use super::convert::Converter;
use super::sink::{FrameCounter, Measurement, Sink};
use super::{AudioError, DecodeError, compressed, wav};

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

const ID3V1_TAG_BYTES: u64 = 128;

/// A copy of standard input, so that it can be read again and M4A's index can be sought.
static STANDARD_INPUT_COPY: Mutex<Option<File>> = Mutex::new(None);

/// An open recording in any supported format, which is told from its content.
pub struct Source {
    name: PathBuf,
    bytes: Box<dyn MediaSource>,
    byte_count: u64,
    is_pipe: bool,
    /// Clones of [`STANDARD_INPUT_COPY`] share one file offset, so they are read one at a time.
    _lock: Option<MutexGuard<'static, Option<File>>>,
}

impl Source {
    /// Opens a file, a named pipe or [`STANDARD_INPUT`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, AudioError> {
        let path = path.as_ref();
        let is_standard_input = path == Path::new(STANDARD_INPUT);
        if !is_standard_input {
            files::register_input(path)?;
        }
        let name = if is_standard_input { Path::new("standard input") } else { path };
        let source =
            if is_standard_input { Self::open_standard_input(name) } else { Self::open_file(path) };
        Ok(source.map_err(|cause| FileError::Read { path: name.into(), cause })?)
    }

    /// The content of a file in memory. Errors call it `name`.
    pub fn from_bytes(name: impl Into<PathBuf>, bytes: Vec<u8>) -> Self {
        let (byte_count, bytes) = (bytes.len() as u64, Box::new(Cursor::new(bytes)));
        Self { name: name.into(), bytes, byte_count, is_pipe: false, _lock: None }
    }

    /// A temporary file that holds all the output of a pipe. Errors call it `name`.
    pub(crate) fn from_pipe_copy(name: &Path, mut file: File) -> io::Result<Self> {
        file.rewind()?;
        let byte_count = file.metadata()?.len();
        Ok(Self {
            name: name.into(),
            bytes: Box::new(file),
            byte_count,
            is_pipe: true,
            _lock: None,
        })
    }

    fn open_file(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::from_pipe_copy(path, copy_to_temporary_file(file)?);
        }
        let (bytes, byte_count) = (Box::new(file), metadata.len());
        Ok(Self { name: path.into(), bytes, byte_count, is_pipe: false, _lock: None })
    }

    fn open_standard_input(name: &Path) -> io::Result<Self> {
        if io::stdin().is_terminal() {
            return Err(io::Error::other("it is a terminal; pipe a recording into it"));
        }
        let mut lock = STANDARD_INPUT_COPY.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &*lock {
            Some(file) => file.try_clone()?,
            None => lock.insert(copy_to_temporary_file(io::stdin().lock())?).try_clone()?,
        };
        Ok(Self { _lock: Some(lock), ..Self::from_pipe_copy(name, file)? })
    }

    /// Passes the audio to `consume` in blocks of mono samples at `rate_hz`: the zero-based
    /// `channel`, or else the mean of all channels. Damage may be found after some blocks.
    pub fn stream(
        self,
        rate_hz: u32,
        channel: Option<usize>,
        consume: impl FnMut(&[i16]),
    ) -> Result<(), AudioError> {
        self.decode(Converter::new(rate_hz, channel, consume), Converter::finish)
    }

    /// All the samples of [`Self::stream`].
    pub fn read(self, rate_hz: u32, channel: Option<usize>) -> Result<Vec<i16>, AudioError> {
        let mut samples = Vec::new();
        self.stream(rate_hz, channel, |block| samples.extend_from_slice(block))?;
        samples.shrink_to_fit();
        Ok(samples)
    }

    /// Validates and measures the recording, or stops with [`DecodeError::TooLong`] after
    /// `max_seconds`. Integer WAV needs only its header read.
    pub fn measure(self, max_seconds: f64) -> Result<Measurement, AudioError> {
        self.decode(FrameCounter::new(max_seconds), FrameCounter::finish)
    }

    /// Adds the encoded bytes to `hasher`.
    pub(crate) fn hash_bytes(self, hasher: &mut blake3::Hasher) -> Result<(), AudioError> {
        let result = hasher.update_reader(self.bytes).map(drop);
        Ok(result.map_err(|cause| FileError::Read { path: self.name, cause })?)
    }

    fn decode<S: Sink, T>(
        self,
        mut sink: S,
        finish: impl FnOnce(S) -> Result<T, DecodeError>,
    ) -> Result<T, AudioError> {
        decode_bytes(self.bytes, self.byte_count, &mut sink)
            .and_then(|()| finish(sink))
            .map_err(|error| error.with_path(self.name, self.is_pipe))
    }
}

fn decode_bytes(
    bytes: Box<dyn MediaSource>,
    byte_count: u64,
    sink: &mut dyn Sink,
) -> Result<(), DecodeError> {
    if byte_count == 0 {
        return Err(DecodeError::Empty);
    }
    let mut reader = io::BufReader::with_capacity(wav::HEADER_BUFFER_BYTES, bytes);
    if wav::starts_with_header(&mut reader)? {
        return wav::decode(&mut reader, byte_count, sink);
    }
    let may_be_flac = [&b"fLaC"[..], b"ID3"].iter().any(|one| reader.buffer().starts_with(one));
    let mut bytes = reader.into_inner();
    // The FLAC reader takes a trailing tag for part of the last frame, and drops that frame.
    let has_tag = may_be_flac && ends_with_id3v1_tag(&mut *bytes, byte_count)?;
    bytes.rewind()?;
    if has_tag {
        bytes = Box::new(ReadOnlySource::new(bytes.take(byte_count - ID3V1_TAG_BYTES)));
    }
    compressed::decode(bytes, sink)
}

fn ends_with_id3v1_tag(bytes: &mut dyn MediaSource, byte_count: u64) -> io::Result<bool> {
    let Some(offset) = byte_count.checked_sub(ID3V1_TAG_BYTES) else { return Ok(false) };
    let mut signature = [0; 3];
    bytes.seek(SeekFrom::Start(offset))?;
    bytes.read_exact(&mut signature)?;
    Ok(signature == *b"TAG")
}

fn copy_to_temporary_file(mut pipe: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file)?;
    Ok(file)
}
