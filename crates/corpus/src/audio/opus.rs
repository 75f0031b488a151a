//! Opus, which symphonia demultiplexes but does not decode.

use std::ptr::NonNull;

use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::packet::Packet;
use unsafe_libopus::{
    OpusMSDecoder, opus_multistream_decode_float, opus_multistream_decoder_create,
    opus_multistream_decoder_destroy,
};

use super::DecodeError;
use super::sink::Spec;

/// Opus timestamps count samples at this rate, whatever the encoder's input was.
const RATE_HZ: u32 = 48_000;

/// 120 ms.
const MAX_PACKET_FRAMES: usize = 5760;

/// The identification header of RFC 7845, section 5.1.
struct Header {
    /// Frames to discard at the start.
    pre_skip: usize,
    gain_db: f32,
    stream_count: u8,
    stereo_stream_count: u8,
    /// The decoded channel of each output channel.
    mapping: Vec<u8>,
}

impl Header {
    fn with_one_stream(channel_count: u8) -> Self {
        Self {
            pre_skip: 0,
            gain_db: 0.0,
            stream_count: 1,
            stereo_stream_count: channel_count.saturating_sub(1),
            mapping: (0..channel_count).collect(),
        }
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (fixed, table) = bytes.strip_prefix(b"OpusHead")?.split_first_chunk::<11>()?;
        let (version, channel_count, mapping_family) = (fixed[0], fixed[1], fixed[10]);
        // MP4 stores version 0, with big-endian fields.
        let from_bytes = if version == 0 { u16::from_be_bytes } else { u16::from_le_bytes };
        let mut header = Self {
            pre_skip: from_bytes([fixed[2], fixed[3]]).into(),
            gain_db: f32::from(from_bytes([fixed[8], fixed[9]]).cast_signed()) / 256.0,
            ..Self::with_one_stream(channel_count)
        };
        if mapping_family != 0 {
            let (counts, mapping) = table.split_first_chunk()?;
            [header.stream_count, header.stereo_stream_count] = *counts;
            header.mapping = mapping.get(..channel_count.into())?.into();
        }
        Some(header)
    }
}

pub(super) struct OpusDecoder {
    state: NonNull<OpusMSDecoder>,
    spec: Spec,
    gain: f32,
    remaining_pre_skip: usize,
    buffer: Vec<f32>,
}

impl OpusDecoder {
    pub fn new(parameters: &AudioCodecParameters) -> Result<Self, DecodeError> {
        const INVALID_HEADER: DecodeError = DecodeError::Malformed("opus: invalid header");
        let header = match &parameters.extra_data {
            Some(bytes) if bytes.starts_with(b"OpusHead") => Header::parse(bytes),
            // CAF has no identification header.
            _ => (parameters.channels.as_ref())
                .and_then(|channels| channels.count().try_into().ok())
                .map(Header::with_one_stream),
        };
        let header = header.ok_or(INVALID_HEADER)?;
        let spec = Spec::new(RATE_HZ, header.mapping.len())?;
        let mut status = 0;
        // SAFETY: `mapping` has one entry for each channel, and is copied. The library validates
        // the counts and the entries, and returns null if they are inconsistent.
        let state = unsafe {
            opus_multistream_decoder_create(
                RATE_HZ as i32,
                spec.channel_count as i32,
                header.stream_count.into(),
                header.stereo_stream_count.into(),
                header.mapping.as_ptr(),
                &mut status,
            )
        };
        Ok(Self {
            state: NonNull::new(state).ok_or(INVALID_HEADER)?,
            spec,
            gain: libm::exp10f(header.gain_db / 20.0),
            remaining_pre_skip: header.pre_skip,
            buffer: vec![0.0; MAX_PACKET_FRAMES * spec.channel_count],
        })
    }

    /// Replaces `interleaved` with the samples of `packet`.
    pub fn decode(
        &mut self,
        packet: &Packet,
        interleaved: &mut Vec<f32>,
    ) -> Result<Spec, DecodeError> {
        const INVALID_PACKET: DecodeError = DecodeError::Malformed("opus: invalid packet");
        interleaved.clear();
        // The library would conceal an empty packet with `MAX_PACKET_FRAMES` frames.
        if packet.data.is_empty() {
            return Ok(self.spec);
        }
        let byte_count = i32::try_from(packet.data.len()).or(Err(INVALID_PACKET))?;
        // SAFETY: `state` is live until drop, `packet.data` has `byte_count` bytes, and `buffer`
        // holds `MAX_PACKET_FRAMES` frames of the channel count that `state` was created with.
        let frame_count = unsafe {
            opus_multistream_decode_float(
                self.state.as_ptr(),
                packet.data.as_ptr(),
                byte_count,
                self.buffer.as_mut_ptr(),
                MAX_PACKET_FRAMES as i32,
                0,
            )
        };
        let frame_count = usize::try_from(frame_count).or(Err(INVALID_PACKET))?;
        let start = self.remaining_pre_skip.min(frame_count);
        self.remaining_pre_skip -= start;
        let end = frame_count.saturating_sub(packet.trim_end.get() as usize).max(start);
        let valid = &self.buffer[start * self.spec.channel_count..end * self.spec.channel_count];
        interleaved.extend(valid.iter().map(|sample| sample * self.gain));
        Ok(self.spec)
    }
}

impl Drop for OpusDecoder {
    fn drop(&mut self) {
        // SAFETY: `state` came from `opus_multistream_decoder_create`, and is freed only here.
        unsafe { opus_multistream_decoder_destroy(self.state.as_ptr()) }
    }
}
