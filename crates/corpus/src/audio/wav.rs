//! WAV and RF64.
//!
//! The chunks are located here because decoder libraries trust their lengths, which a recorder
//! that writes to a pipe or is interrupted leaves unset.

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use hound::{SampleFormat, WavSpec, WavWriter};
use symphonia::core::io::{MediaSource, ReadOnlySource};

use super::sink::{Sink, Spec};
use super::{DecodeError, compressed};

/// Holds most headers, so that one takes one read.
pub(super) const HEADER_BUFFER_BYTES: usize = 512;

/// Samples that are read at once: 16 s at 16 kHz.
const BLOCK_SAMPLES: usize = 1 << 18;

/// The least length that writers use as a placeholder: GStreamer's. SoX's is 0x7fff_f000.
const MIN_PLACEHOLDER_LENGTH: u64 = 0x7fff_0000;

/// Some writers count the header in the data's length, or estimate a resampled length.
const MAX_MISSING_SECONDS: f64 = 0.01;

/// 40 dB over full scale. Larger values are integers that were saved as floats without scaling.
const MAX_FLOAT_SAMPLE: f32 = 100.0;

const FORMAT_PCM: u16 = 1;
const FORMAT_FLOAT: u16 = 3;
const FORMAT_EXTENSIBLE: u16 = 0xfffe;

type Reader = BufReader<Box<dyn MediaSource>>;

/// The `fmt ` chunk, and the extent of the `data` chunk.
struct Header {
    format_chunk: Vec<u8>,
    /// The offset of the first sample.
    data_start: u64,
    /// `None` if the data runs to the end of the file.
    data_length: Option<u64>,
    /// The offset after the RIFF chunk, as declared.
    riff_end: u64,
}

pub(super) fn starts_with_header(reader: &mut Reader) -> io::Result<bool> {
    let bytes = reader.fill_buf()?;
    Ok(matches!(bytes.get(..4), Some(b"RIFF" | b"RF64" | b"BW64"))
        && bytes.get(8..12) == Some(b"WAVE"))
}

/// Decodes the file of `byte_count` bytes, and any WAV files that are concatenated to it.
pub(super) fn decode(
    reader: &mut Reader,
    byte_count: u64,
    sink: &mut dyn Sink,
) -> Result<(), DecodeError> {
    let mut start = 0;
    loop {
        let header = read_header(reader, start, byte_count)?;
        let data_length = decode_data(reader, &header, byte_count - header.data_start, sink)?;
        start = header.riff_end.max(header.data_start + data_length);
        if start >= byte_count {
            return Ok(());
        }
        reader.seek(SeekFrom::Start(start))?;
        if !starts_with_header(reader)? {
            return Ok(());
        }
    }
}

fn read_array<const N: usize>(reader: &mut Reader) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

fn read_chunk_header(reader: &mut Reader) -> io::Result<([u8; 4], u64)> {
    Ok((read_array(reader)?, u32::from_le_bytes(read_array(reader)?).into()))
}

/// Reads from the RIFF chunk at offset `start` up to the first sample.
fn read_header(reader: &mut Reader, start: u64, byte_count: u64) -> Result<Header, DecodeError> {
    let (_, mut riff_length) = read_chunk_header(reader)?;
    read_array::<4>(reader)?;
    let (mut offset, mut format_chunk, mut rf64_data_length) = (start + 12, Vec::new(), None);
    let data_length = loop {
        let (id, length) = read_chunk_header(reader)?;
        offset += 8;
        let consumed_length = match &id {
            b"data" => break rf64_data_length.unwrap_or(length),
            b"fmt " => {
                format_chunk.clear();
                reader.take(length.min(u16::MAX.into())).read_to_end(&mut format_chunk)? as u64
            }
            b"ds64" if length >= 16 => {
                riff_length = u64::from_le_bytes(read_array(reader)?);
                rf64_data_length = Some(u64::from_le_bytes(read_array(reader)?));
                16
            }
            _ => 0,
        };
        reader.seek_relative((length - consumed_length) as i64)?;
        offset += length;
        // A chunk of odd length is followed by a padding byte, which some writers omit.
        if length % 2 == 1 && !reader.fill_buf()?.first().is_some_and(u8::is_ascii_alphabetic) {
            reader.seek_relative(1)?;
            offset += 1;
        }
    };
    let available_length = byte_count.checked_sub(offset).ok_or(DecodeError::UnexpectedEnd)?;
    let is_unset = match data_length {
        0 => !starts_with_chunk(reader, available_length)?,
        // Files from pipes may outgrow a placeholder, after which no chunk follows.
        MIN_PLACEHOLDER_LENGTH.. if rf64_data_length.is_none() => {
            data_length > available_length || riff_length != byte_count - start - 8
        }
        _ => false,
    };
    Ok(Header {
        format_chunk,
        data_start: offset,
        data_length: (!is_unset).then_some(data_length),
        riff_end: (start + 8).saturating_add(riff_length),
    })
}

/// Whether a chunk of at most `available_length` bytes follows, rather than samples.
fn starts_with_chunk(reader: &mut Reader, available_length: u64) -> io::Result<bool> {
    if available_length < 8 {
        return Ok(false);
    }
    let (id, length) = read_chunk_header(reader)?;
    reader.seek_relative(-8)?;
    let is_name = id.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b' ');
    Ok(is_name && length + 8 <= available_length)
}

/// Decodes the `data` chunk, and returns its length in bytes.
fn decode_data(
    reader: &mut Reader,
    header: &Header,
    available_length: u64,
    sink: &mut dyn Sink,
) -> Result<u64, DecodeError> {
    let format = header.format_chunk.as_slice();
    if format.len() < 16 {
        return Err(DecodeError::Malformed("wav: no format chunk precedes the data"));
    }
    let get_u16 = |offset: usize| u16::from_le_bytes([format[offset], format[offset + 1]]);
    let get_u32 = |offset| u32::from(get_u16(offset)) | u32::from(get_u16(offset + 2)) << 16;
    let spec = Spec::new(get_u32(4), get_u16(2).into())?;
    let (frame_bytes, sample_bits) = (usize::from(get_u16(12)), get_u16(14));
    let is_extensible = get_u16(0) == FORMAT_EXTENSIBLE && format.len() >= 40;
    let tag = get_u16(if is_extensible { 24 } else { 0 });
    let is_linear = matches!(tag, FORMAT_PCM | FORMAT_FLOAT);

    let declared_length = header.data_length.unwrap_or(available_length);
    let length = declared_length.min(available_length);
    let bytes_per_second = match is_linear {
        true => f64::from(spec.rate_hz) * frame_bytes as f64,
        false => get_u32(8).into(),
    };
    let [declared_seconds, actual_seconds] =
        [declared_length, length].map(|length| length as f64 / bytes_per_second.max(1.0));
    if declared_seconds - actual_seconds > MAX_MISSING_SECONDS {
        return Err(DecodeError::Truncated { declared_seconds, actual_seconds });
    }
    if !is_linear {
        decode_encoded_data(format, reader.take(length), sink)?;
        return Ok(length);
    }

    let sample_bytes = frame_bytes / spec.channel_count;
    if frame_bytes % spec.channel_count != 0 || usize::from(sample_bits) > 8 * sample_bytes {
        return Err(DecodeError::Malformed("wav: the block size does not match the samples"));
    }
    // Valid bits are the high bits of their container, so its width alone gives the scale.
    let convert: fn(&[u8]) -> Vec<f32> = match (tag, sample_bytes) {
        (FORMAT_PCM, 1) => |data| convert_integers(data, |[a]| [0, 0, 0, a ^ 0x80]),
        (FORMAT_PCM, 2) => |data| convert_integers(data, |[a, b]| [0, 0, a, b]),
        (FORMAT_PCM, 3) => |data| convert_integers(data, |[a, b, c]| [0, a, b, c]),
        // The exception is ALSA's S24_LE, as `arecord` writes it.
        (FORMAT_PCM, 4) if sample_bits == 24 && !is_extensible => {
            |data| convert_integers(data, |[a, b, c, _]| [0, a, b, c])
        }
        (FORMAT_PCM, 4) => |data| convert_integers(data, |bytes| bytes),
        (FORMAT_FLOAT, 4) => |data| convert_samples(data, f32::from_le_bytes),
        (FORMAT_FLOAT, 8) => |data| convert_samples(data, |bytes| f64::from_le_bytes(bytes) as f32),
        _ => return Err(DecodeError::Unsupported("wav: unsupported sample size")),
    };
    let mut frame_count = length / frame_bytes as u64;
    if tag == FORMAT_PCM && sink.skip_frames(spec, frame_count)? {
        return Ok(length);
    }
    let block_frames = frame_count.min((BLOCK_SAMPLES / spec.channel_count) as u64) as usize;
    // Of `i16`, so that mono 16-bit samples need no copy.
    let mut buffer = vec![0i16; (block_frames * frame_bytes).div_ceil(2)];
    while frame_count > 0 {
        let count = frame_count.min(block_frames as u64) as usize;
        frame_count -= count as u64;
        let data = &mut bytemuck::cast_slice_mut(&mut buffer)[..count * frame_bytes];
        reader.read_exact(data)?;
        if (spec.channel_count, sample_bytes) == (1, 2) && cfg!(target_endian = "little") {
            sink.write_mono(spec, &buffer[..count])?;
            continue;
        }
        let samples = convert(data);
        let is_invalid = |sample: &&f32| sample.is_nan() || sample.abs() > MAX_FLOAT_SAMPLE;
        if tag == FORMAT_FLOAT
            && let Some(&sample) = samples.iter().find(is_invalid)
        {
            return Err(DecodeError::FloatScale(sample));
        }
        sink.write_interleaved(spec, &samples)?;
    }
    Ok(length)
}

fn convert_samples<const N: usize>(data: &[u8], convert: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    data.as_chunks().0.iter().copied().map(convert).collect()
}

/// `widen` gives the little-endian bytes of a sample as a signed 32-bit integer.
fn convert_integers<const N: usize>(data: &[u8], widen: impl Fn([u8; N]) -> [u8; 4]) -> Vec<f32> {
    convert_samples(data, |bytes| i32::from_le_bytes(widen(bytes)) as f32 / 2_147_483_648.0)
}

/// Decodes µ-law, A-law or ADPCM, as a WAV file whose lengths are correct.
fn decode_encoded_data(
    format_chunk: &[u8],
    data: io::Take<&mut Reader>,
    sink: &mut dyn Sink,
) -> Result<(), DecodeError> {
    let format_length = format_chunk.len() as u32;
    let data_length = u32::try_from(data.limit()).unwrap_or(u32::MAX);
    let header: [&[u8]; 6] = [
        b"RIFF\xff\xff\xff\xffWAVEfmt ",
        &format_length.to_le_bytes(),
        format_chunk,
        if format_length % 2 == 1 { &[0] } else { &[] },
        b"data",
        &data_length.to_le_bytes(),
    ];
    compressed::decode(
        Box::new(ReadOnlySource::new(Cursor::new(header.concat()).chain(data))),
        sink,
    )
}

pub(super) fn encode(samples: &[i16], rate_hz: u32) -> Vec<u8> {
    let spec = WavSpec {
        channels: 1,
        sample_rate: rate_hz,
        bits_per_sample: 16,
        sample_format: SampleFormat::Int,
    };
    let mut bytes = Cursor::new(Vec::new());
    let mut write = || {
        let mut file = WavWriter::new(&mut bytes, spec)?;
        let mut data = file.get_i16_writer(samples.len() as u32);
        samples.iter().for_each(|&sample| data.write_sample(sample));
        data.flush()?;
        file.finalize()
    };
    write().expect("writing to memory cannot fail");
    bytes.into_inner()
}
