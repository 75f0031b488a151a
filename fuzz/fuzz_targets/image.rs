//! Any changes to an image, under a true checksum. It is refused, or else it runs.
#![no_main]

use std::sync::LazyLock;

use corpus::synth::{Accent, Voice};
use recognizer::image::Image;

const IMAGE: &[u8] = include_bytes!("../../tests/formats/v1.img");
const HEADER_BYTES: usize = 24;
const CHECKSUM: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
/// No chip of the tests has more.
const MOST_RAM: usize = 1 << 21;

static SPEECH: LazyLock<Vec<i16>> =
    LazyLock::new(|| Voice::new(0, Accent::Standard, 20.0).say("li3", 0));

libfuzzer_sys::fuzz_target!(|changes: Vec<(u16, u8)>| {
    let mut bytes = IMAGE.to_vec();
    for (place, byte) in changes {
        bytes[usize::from(place) % IMAGE.len()] = byte;
    }
    let checksum = CHECKSUM.checksum(&bytes[HEADER_BYTES..]);
    bytes[16..20].copy_from_slice(&checksum.to_le_bytes());
    if let Ok(image) = Image::parse(&bytes)
        && recognizer::Recognizer::compute_workspace_bytes(&image) <= MOST_RAM
    {
        trainer::evaluate::recognise(&image, &[vec![&SPEECH[..]; 2]]);
    }
});
