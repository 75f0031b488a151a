//! Packets on the wire: a header, a payload and their CRC-32, COBS-encoded between zero bytes.

use bytemuck::{Pod, Zeroable};

/// The maximum payload of a packet, in bytes.
pub const MAX_PAYLOAD: usize = 512;

const CHECKSUM: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
const MAX_PACKET: usize = size_of::<Header>() + MAX_PAYLOAD + size_of::<u32>();
const MAX_ENCODED: usize = cobs::max_encoding_length(MAX_PACKET);

/// The start of every packet, little-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The sequence number, which changes with each request. A reply repeats its request's.
    pub sequence: u32,
    /// One of [`kind`](super::kind).
    pub kind: u32,
    /// A parameter whose meaning depends on `kind`.
    pub argument: u32,
}

/// An encoded packet, with its delimiters.
pub struct Frame {
    bytes: [u8; MAX_ENCODED + 2],
    length: usize,
}

impl Frame {
    /// `payload` must not exceed [`MAX_PAYLOAD`].
    pub fn new(header: Header, payload: &[u8]) -> Self {
        let mut packet = [0; MAX_PACKET];
        let body = size_of::<Header>() + payload.len();
        packet[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        packet[size_of::<Header>()..body].copy_from_slice(payload);
        let checksum = CHECKSUM.checksum(&packet[..body]);
        packet[body..body + 4].copy_from_slice(&checksum.to_le_bytes());
        // The leading zero terminates any line noise that precedes the frame.
        let mut bytes = [0; MAX_ENCODED + 2];
        let length = cobs::encode(&packet[..body + 4], &mut bytes[1..]) + 2;
        Self { bytes, length }
    }

    /// The bytes to transmit.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

/// Decodes the packets with a valid CRC from a byte stream.
pub struct Receiver {
    bytes: [u8; MAX_ENCODED],
    length: usize,
    payload_end: usize,
}

impl Default for Receiver {
    fn default() -> Self {
        Self { bytes: [0; MAX_ENCODED], length: 0, payload_end: size_of::<Header>() }
    }
}

impl Receiver {
    /// Appends `byte`. If it completes a valid packet, returns the packet's header.
    #[inline]
    pub fn push(&mut self, byte: u8) -> Option<Header> {
        if byte == 0 {
            return self.decode_frame();
        }
        // An oversized frame is truncated, and then fails its CRC.
        *self.bytes.get_mut(self.length)? = byte;
        self.length += 1;
        None
    }

    /// The payload of the packet that [`Receiver::push`] last returned.
    pub fn payload(&self) -> &[u8] {
        &self.bytes[size_of::<Header>()..self.payload_end]
    }

    fn decode_frame(&mut self) -> Option<Header> {
        let encoded = core::mem::take(&mut self.length);
        let length = cobs::decode_in_place(&mut self.bytes[..encoded]).ok()?;
        let (body, checksum) = self.bytes[..length].split_last_chunk()?;
        let (header, payload) = body.split_at_checked(size_of::<Header>())?;
        if payload.len() > MAX_PAYLOAD || CHECKSUM.checksum(body) != u32::from_le_bytes(*checksum) {
            return None;
        }
        self.payload_end = body.len();
        Some(bytemuck::pod_read_unaligned(header))
    }
}
