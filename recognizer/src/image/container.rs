//! The image's container format: a header, section lengths, sections. All fields are little-endian.

use bytemuck::{Pod, Zeroable};
use crc::{CRC_32_ISO_HDLC, Crc};

use super::ImageError;

/// The format version that this recognizer writes, and the newest that it reads.
pub const VERSION: u32 = 1;
const MAGIC: [u8; 8] = *b"UTTERIMG";
/// The alignment of each section, in bytes.
const ALIGNMENT: usize = 4;

static CHECKSUM: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    /// The length of the whole image in bytes.
    length: u32,
    /// The CRC-32 of everything after the header: one `u32` length per section, then the sections.
    checksum: u32,
    section_count: u32,
}

/// Reads the sections of an image in order, after verifying its checksum.
pub(super) struct SectionReader<'a> {
    lengths: &'a [u32],
    remaining: &'a [u8],
}

impl<'a> SectionReader<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, ImageError> {
        if !bytes.starts_with(&MAGIC) {
            return Err(ImageError::NotAnImage);
        }
        let truncated =
            |length| ImageError::Truncated { actual_bytes: bytes.len(), expected_bytes: length };
        let header = bytes.get(..size_of::<Header>()).ok_or(truncated(size_of::<Header>()))?;
        let header: &Header =
            bytemuck::try_from_bytes(header).map_err(|_| ImageError::Misaligned)?;
        if header.version > VERSION {
            return Err(ImageError::Newer { version: header.version });
        }
        let image = bytes.get(..header.length as usize).ok_or(truncated(header.length as usize))?;
        let body = image
            .get(size_of::<Header>()..)
            .filter(|body| CHECKSUM.checksum(body) == header.checksum);
        let (lengths, remaining) = body
            .filter(|_| header.version > 0)
            .and_then(|body| body.split_at_checked((header.section_count as usize).checked_mul(4)?))
            .ok_or(ImageError::Damaged)?;
        Ok(Self { lengths: bytemuck::cast_slice(lengths), remaining })
    }

    #[inline(never)]
    fn read_bytes(&mut self) -> Result<&'a [u8], ImageError> {
        let length = *self.lengths.split_off_first().ok_or(ImageError::Damaged)? as usize;
        let section = self.remaining.get(..length).ok_or(ImageError::Damaged)?;
        self.remaining =
            self.remaining.get(length.next_multiple_of(ALIGNMENT)..).ok_or(ImageError::Damaged)?;
        Ok(section)
    }

    pub fn read_slice<T: Pod>(&mut self) -> Result<&'a [T], ImageError> {
        bytemuck::try_cast_slice(self.read_bytes()?).map_err(|_| ImageError::Damaged)
    }

    pub fn read_value<T: Pod>(&mut self) -> Result<&'a T, ImageError> {
        bytemuck::try_from_bytes(self.read_bytes()?).map_err(|_| ImageError::Damaged)
    }

    pub fn check_end(self) -> Result<(), ImageError> {
        if self.lengths.is_empty() && self.remaining.is_empty() {
            Ok(())
        } else {
            Err(ImageError::Damaged)
        }
    }
}

pub(super) fn compute_encoded_len(sections: &[&[u8]]) -> usize {
    size_of::<Header>()
        + sections
            .iter()
            .map(|section| 4 + section.len().next_multiple_of(ALIGNMENT))
            .sum::<usize>()
}

/// Writes the header and `sections` to `output`, whose length must be [`compute_encoded_len`].
pub(super) fn encode_sections(sections: &[&[u8]], output: &mut [u8]) {
    output.fill(0);
    let length = output.len() as u32;
    let (header, body) = output.split_at_mut(size_of::<Header>());
    let (lengths, mut remaining) = body.split_at_mut(4 * sections.len());
    for (section, length) in sections.iter().zip(lengths.as_chunks_mut().0) {
        *length = (section.len() as u32).to_le_bytes();
        remaining[..section.len()].copy_from_slice(section);
        remaining = &mut remaining[section.len().next_multiple_of(ALIGNMENT)..];
    }
    let (checksum, section_count) = (CHECKSUM.checksum(body), sections.len() as u32);
    header.copy_from_slice(bytemuck::bytes_of(&Header {
        magic: MAGIC,
        version: VERSION,
        length,
        checksum,
        section_count,
    }));
}
