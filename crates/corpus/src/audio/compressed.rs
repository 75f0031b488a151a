//! The containers and codecs that symphonia reads, with checks that no audio is lost.

use std::io::{ErrorKind, Read, Seek, SeekFrom};

use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_OPUS, CODEC_ID_VORBIS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error;
use symphonia::core::formats::well_known::{
    FORMAT_ID_ADTS, FORMAT_ID_CAF, FORMAT_ID_FLAC, FORMAT_ID_ISOMP4, FORMAT_ID_MKV, FORMAT_ID_MP3,
    FORMAT_ID_OGG,
};
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadBytes};
use symphonia::core::packet::Packet;
use symphonia::core::units::Duration;
use symphonia::default::{get_codecs, get_probe};

use super::DecodeError;
use super::opus::OpusDecoder;
use super::sink::{FrameCounter, Sink, Spec};

/// How much shorter than declared a lossy stream may be. Encoders differ on whether the declared
/// length counts their delay and padding.
const MAX_MISSING_LOSSY_SECONDS: f64 = 0.1;

const NO_AUDIO_TRACK: DecodeError = DecodeError::Unsupported("no audio track");

/// Why the packets of a stream ended.
#[derive(PartialEq)]
enum StreamEnd {
    EndOfFile,
    UnexpectedEndOfFile,
    /// The next link of a chained Ogg file starts.
    NewTracks,
    /// An MP3 reached the length in its LAME header. Another may be concatenated to it.
    DeclaredLength,
}

enum Decoder {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(OpusDecoder),
}

impl Decoder {
    fn new(parameters: &AudioCodecParameters) -> Result<Self, DecodeError> {
        Ok(match parameters.codec {
            CODEC_ID_OPUS => Self::Opus(OpusDecoder::new(parameters)?),
            _ => Self::Symphonia(get_codecs().make_audio_decoder(parameters, &Default::default())?),
        })
    }

    /// Replaces `interleaved` with the samples of `packet`.
    fn decode(&mut self, packet: &Packet, interleaved: &mut Vec<f32>) -> Result<Spec, DecodeError> {
        match self {
            Self::Opus(decoder) => decoder.decode(packet, interleaved),
            Self::Symphonia(decoder) => {
                let block = decoder.decode(packet)?;
                let spec = Spec::new(block.spec().rate(), block.num_planes())?;
                block.copy_to_vec_interleaved(interleaved);
                Ok(spec)
            }
        }
    }
}

pub(super) fn decode(
    bytes: Box<dyn MediaSource + '_>,
    sink: &mut dyn Sink,
) -> Result<(), DecodeError> {
    let mut reader = probe_format(MediaSourceStream::new(bytes, Default::default()))?;
    loop {
        match decode_stream(&mut *reader, sink)? {
            StreamEnd::NewTracks => {}
            StreamEnd::DeclaredLength => {
                let bytes = reader.into_inner();
                if bytes.byte_len() == Some(bytes.pos()) {
                    return Ok(());
                }
                reader = match probe_format(bytes) {
                    Ok(reader) => reader,
                    // Only tags follow.
                    Err(DecodeError::Unsupported(_) | DecodeError::UnexpectedEnd) => return Ok(()),
                    Err(error) => return Err(error),
                };
            }
            StreamEnd::UnexpectedEndOfFile if reader.format_info().format == FORMAT_ID_OGG => {
                return check_last_ogg_page(reader.into_inner());
            }
            StreamEnd::EndOfFile | StreamEnd::UnexpectedEndOfFile => return Ok(()),
        }
    }
}

fn probe_format(bytes: MediaSourceStream<'_>) -> Result<Box<dyn FormatReader + '_>, DecodeError> {
    Ok(get_probe().probe(&Default::default(), bytes, Default::default(), Default::default())?)
}

/// Decodes the packets of the default audio track until its parameters change or it ends.
fn decode_stream(
    reader: &mut dyn FormatReader,
    sink: &mut dyn Sink,
) -> Result<StreamEnd, DecodeError> {
    let format = reader.format_info().format;
    let track = reader.default_track(TrackType::Audio).ok_or(NO_AUDIO_TRACK)?.clone();
    let parameters = track.codec_params.as_ref().and_then(|codec| codec.audio());
    let parameters = parameters.ok_or(NO_AUDIO_TRACK)?;
    let mut decoder = Decoder::new(parameters)?;
    let declared_seconds = get_declared_seconds(reader, &track, parameters);
    let is_mp3 = format == FORMAT_ID_MP3;
    let mp3_frame_count = (track.num_frames.filter(|_| is_mp3 && declared_seconds.is_some()))
        .map(|count| count + u64::from(track.padding.unwrap_or(0)));
    let (mut interleaved, mut previous_spec) = (Vec::new(), None);
    let mut counter = FrameCounter::new(f64::INFINITY);
    let end = loop {
        let mut packet = match reader.next_packet() {
            Ok(Some(packet)) if packet.track_id != track.id => continue,
            Ok(Some(packet)) => packet,
            Ok(None) => break StreamEnd::EndOfFile,
            Err(Error::ResetRequired) => break StreamEnd::NewTracks,
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                break StreamEnd::UnexpectedEndOfFile;
            }
            Err(error) => return Err(error.into()),
        };
        if is_mp3 && mp3_frame_count.is_none() {
            // The reader trims at a length that it estimated from the first frames' bit rate.
            packet.trim_end = Duration::ZERO;
        }
        let spec = match decoder.decode(&packet, &mut interleaved) {
            // A decoder keeps the spec of its first frame, which a concatenated MP3 may change.
            Err(error) if is_mp3 => {
                decoder = Decoder::new(parameters)?;
                let spec = decoder.decode(&packet, &mut interleaved).ok();
                spec.filter(|&spec| Some(spec) != previous_spec).ok_or(error)?
            }
            result => result?,
        };
        previous_spec = Some(spec);
        counter.write_interleaved(spec, &interleaved)?;
        sink.write_interleaved(spec, &interleaved)?;
        let packet_frames = if spec.rate_hz >= 32_000 { 1152 } else { 576 };
        if mp3_frame_count.is_some_and(|count| packet.pts.get() + packet_frames >= count as i64) {
            break StreamEnd::DeclaredLength;
        }
    };

    // MP4 and Matroska declare a time span, which includes any pauses between packets.
    let may_have_gaps = matches!(format, FORMAT_ID_ISOMP4 | FORMAT_ID_MKV);
    let is_lossy =
        is_mp3 || matches!(parameters.codec, CODEC_ID_AAC | CODEC_ID_OPUS | CODEC_ID_VORBIS);
    let tolerance = if is_lossy || may_have_gaps { MAX_MISSING_LOSSY_SECONDS } else { 1e-3 };
    let actual_seconds = counter.get_seconds();
    match declared_seconds {
        Some(declared_seconds)
            if declared_seconds - actual_seconds > tolerance
                && (!may_have_gaps || end == StreamEnd::UnexpectedEndOfFile) =>
        {
            Err(DecodeError::Truncated { declared_seconds, actual_seconds })
        }
        // The reader skips frames of a FLAC file that is concatenated to another.
        Some(declared_seconds)
            if format == FORMAT_ID_FLAC && actual_seconds - declared_seconds > tolerance =>
        {
            Err(DecodeError::Malformed("flac: more audio than its header declares"))
        }
        _ => Ok(end),
    }
}

/// The duration in the file's header, unless it is absent or estimated.
fn get_declared_seconds(
    reader: &dyn FormatReader,
    track: &Track,
    parameters: &AudioCodecParameters,
) -> Option<f64> {
    match reader.format_info().format {
        FORMAT_ID_ADTS => None,
        // Only a LAME header, which gives the delay, shows that the length is not an estimate.
        FORMAT_ID_MP3 if track.delay.is_none() || track.num_frames == Some(0) => None,
        // ffmpeg counts the last packet of a CAF file as full.
        FORMAT_ID_CAF => {
            let padding = parameters.max_frames_per_packet.unwrap_or(0);
            let frame_count = track.num_frames?.saturating_sub(padding);
            Some(frame_count as f64 / f64::from(parameters.sample_rate?))
        }
        FORMAT_ID_MKV => {
            let media = reader.media_info();
            Some(media.time_base?.calc_duration(media.duration?)?.as_secs_f64())
        }
        FORMAT_ID_ISOMP4 => Some(track.time_base?.calc_duration(track.duration?)?.as_secs_f64()),
        // An Ogg file that was cut from a longer stream starts at a timestamp above 0.
        _ => {
            let frame_count = track.num_frames? as f64 - track.start_ts.get().max(0) as f64;
            Some(frame_count / f64::from(parameters.sample_rate?))
        }
    }
}

/// Checks that an Ogg file ends with a whole page. Phones often omit its end-of-stream flag.
fn check_last_ogg_page(mut bytes: MediaSourceStream<'_>) -> Result<(), DecodeError> {
    const HEADER_BYTES: usize = 27;
    const MAX_PAGE_BYTES: usize = HEADER_BYTES + 255 + 255 * 255;
    let start = bytes.byte_len().unwrap_or(0).saturating_sub(MAX_PAGE_BYTES as u64);
    bytes.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    bytes.read_to_end(&mut tail)?;
    let is_whole_page = |page: &[u8]| {
        let (header, rest) = page.split_first_chunk::<HEADER_BYTES>()?;
        let (lengths, body) = rest.split_at_checked(header[HEADER_BYTES - 1].into())?;
        Some(body.len() == lengths.iter().copied().map(usize::from).sum::<usize>())
    };
    let mut pages = (0..tail.len()).map(|start| &tail[start..]);
    match pages.any(|page| page.starts_with(b"OggS") && is_whole_page(page) == Some(true)) {
        true => Ok(()),
        false => Err(DecodeError::UnexpectedEnd),
    }
}
