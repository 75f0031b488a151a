//! The recognizer firmware, for any chip that the boot block describes.
#![no_std]
#![no_main]

use core::slice;

use firmware::{create_scorer, exit, get_boot_block};
use recognizer::board::{Answer, AudioWord, ExitCode, Mark};
use recognizer::image::Image;
use recognizer::{Board, Recognizer};

/// The I/O addresses from the boot block.
struct Ports {
    audio: *const u32,
    audio_stride: usize,
    mark: *mut u32,
    answers: *mut u8,
}

impl Board for Ports {
    #[inline(always)]
    fn audio(&mut self) -> AudioWord {
        // SAFETY: this is the FIFO, or a preloaded stream that is not read past its last word.
        let bits = unsafe { self.audio.read_volatile() };
        self.audio = self.audio.wrapping_byte_add(self.audio_stride);
        AudioWord::from_bits(bits)
    }

    #[inline(always)]
    fn mark(&mut self, mark: Mark) {
        // SAFETY: the loader reserved this word for stage markers.
        unsafe { self.mark.write_volatile(mark as u32) }
    }

    fn answer(&mut self, answer: &Answer) {
        for &byte in bytemuck::bytes_of(answer) {
            // SAFETY: the loader reserved this port for results.
            unsafe { self.answers.write_volatile(byte) }
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let boot = get_boot_block();
    // SAFETY: the image, the aligned workspace and this program do not overlap, by the loader's
    // contract, and no other reference to them exists.
    let (image, ram) = unsafe {
        (
            slice::from_raw_parts(boot.image as *const u8, boot.image_bytes as usize),
            slice::from_raw_parts_mut(
                boot.workspace as *mut u32,
                boot.workspace_bytes as usize / 4,
            ),
        )
    };
    let Ok(image) = &Image::parse(image) else { exit(ExitCode::BadImage) };
    let Ok(recognizer) = &mut Recognizer::new(image, ram) else {
        exit(ExitCode::WorkspaceTooSmall)
    };
    let mut ports = Ports {
        audio: boot.audio as *const u32,
        audio_stride: boot.audio_stride as usize,
        mark: boot.mark as *mut u32,
        answers: boot.answers as *mut u8,
    };
    recognizer.run(&mut ports, &mut create_scorer(boot));
    exit(ExitCode::Done)
}
