//! Errors in reading audio.

use std::io;
use std::path::{Path, PathBuf};

use files::FileError;
use symphonia::core::errors::Error as SymphoniaError;

use super::RATES;

/// Why a recording could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum AudioError {
    /// The operating system refused access to the file.
    #[error(transparent)]
    File(#[from] FileError),
    /// The content is invalid.
    #[error("{}: {cause}", path.display())]
    Invalid {
        /// The file, or the command that wrote the audio.
        path: PathBuf,
        /// What is wrong with it.
        cause: DecodeError,
    },
    /// The content is in an unsupported format, or too damaged to decode.
    #[error("{}: {cause}; convert it with `{command}`", path.display())]
    Undecodable {
        /// The file, or the command that wrote the audio.
        path: PathBuf,
        /// What the decoder reported.
        cause: DecodeError,
        /// An `ffmpeg` command line that converts it to WAV.
        command: String,
    },
}

/// What is wrong with the content of a recording.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum DecodeError {
    #[error("{0}")]
    Io(io::Error),
    #[error("the recording has no samples")]
    Empty,
    #[error("cannot decode it as WAV, AIFF, CAF, FLAC, MP3, M4A, Ogg or WebM audio ({0})")]
    Unsupported(&'static str),
    #[error("the file is truncated or damaged ({0})")]
    Malformed(&'static str),
    #[error("the file is truncated, or the length in its header is wrong")]
    UnexpectedEnd,
    #[error(
        "the file is truncated or damaged: it declares {declared_seconds:.2} s of audio and \
         holds {actual_seconds:.2} s"
    )]
    Truncated { declared_seconds: f64, actual_seconds: f64 },
    #[error("its sample rate, {0} Hz, is outside {min} to {max} Hz", min = RATES.start(), max = RATES.end())]
    SampleRate(u32),
    #[error("it has a floating-point sample of {0}, but full scale is 1")]
    FloatScale(f32),
    #[error(
        "it has no channel {channel}: its channel count is {channel_count}, and the first is 0"
    )]
    MissingChannel { channel: usize, channel_count: usize },
    #[error("the recording is longer than {max_seconds} s")]
    TooLong { max_seconds: f64 },
}

impl DecodeError {
    /// Attributes the error to `path`. `is_pipe` means that `ffmpeg` cannot open that path.
    pub(super) fn with_path(self, path: PathBuf, is_pipe: bool) -> AudioError {
        match self {
            Self::Io(cause) => FileError::Read { path, cause }.into(),
            Self::Unsupported(_) | Self::Malformed(_) | Self::UnexpectedEnd => {
                let command = match is_pipe {
                    true => "ffmpeg -i - -f wav -".into(),
                    false => format_ffmpeg_command(&path),
                };
                AudioError::Undecodable { path, cause: self, command }
            }
            cause => AudioError::Invalid { path, cause },
        }
    }
}

fn format_ffmpeg_command(path: &Path) -> String {
    let has_extension = |name| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(name));
    let output = path.with_extension(if has_extension("wav") { "converted.wav" } else { "wav" });
    // Headerless PCM does not state its format, so the user has to.
    let is_headerless = has_extension("raw") || has_extension("pcm");
    let options = if is_headerless { "-f s16le -ar 16000 -ac 1 " } else { "" };
    let quote = |path: &Path| {
        let name = path.to_string_lossy();
        // ffmpeg parses a leading `-` as an option, and `NAME:` as a protocol.
        let is_ambiguous = path.is_relative() && (name.starts_with('-') || name.contains(':'));
        let name = if is_ambiguous { format!("./{name}") } else { name.into() };
        shlex::try_quote(&name).unwrap_or_default().into_owned()
    };
    format!("ffmpeg {options}-i {} {}", quote(path), quote(&output))
}

impl From<io::Error> for DecodeError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::UnexpectedEnd,
            // Decoders report some bitstream errors as I/O errors, and seek to invalid offsets.
            io::ErrorKind::InvalidInput => Self::Malformed("invalid offset"),
            _ if error.raw_os_error().is_none() => Self::Malformed("invalid bitstream"),
            _ => Self::Io(error),
        }
    }
}

impl From<SymphoniaError> for DecodeError {
    fn from(error: SymphoniaError) -> Self {
        match error {
            SymphoniaError::IoError(error) => error.into(),
            // A truncated MP4 or WebM file is reported as unsupported, for a missing element.
            SymphoniaError::Unsupported(reason) if reason.contains(": missing ") => {
                Self::Malformed(reason)
            }
            SymphoniaError::Unsupported(reason) | SymphoniaError::LimitError(reason) => {
                Self::Unsupported(reason)
            }
            SymphoniaError::DecodeError(reason) => Self::Malformed(reason),
            _ => Self::Malformed("invalid stream structure"),
        }
    }
}
