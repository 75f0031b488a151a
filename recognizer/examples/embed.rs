//! Embeds the recognizer in other firmware. A port needs only `run_dialer`, which uses only `core`;
//! `main` emulates the board.
//!
//! ```text
//! sox call.wav -t s16 -r 16000 -c 1 - | cargo run -p uttersim-recognizer --example embed names.img
//! ```

use std::error::Error;

use recognizer::board::{Answer, AudioWord, Mark};
use recognizer::image::Image;
use recognizer::scoring::Software;
use recognizer::{Board, Recognizer, WorkspaceTooSmall};

struct Handset<Microphone, Dialer> {
    microphone: Microphone,
    dialer: Dialer,
}

impl<Microphone: Iterator<Item = AudioWord>, Dialer: FnMut(usize)> Board
    for Handset<Microphone, Dialer>
{
    fn audio(&mut self) -> AudioWord {
        self.microphone.next().unwrap_or(AudioWord::EndOfStream)
    }

    fn mark(&mut self, _: Mark) {}

    fn answer(&mut self, answer: &Answer) {
        if answer.accepted != 0 {
            (self.dialer)(answer.candidates[0].word as usize);
        }
    }
}

/// Calls `dialer` with the word-list index of each accepted name.
fn run_dialer(
    image: &Image,
    samples: impl Iterator<Item = i16>,
    dialer: impl FnMut(usize),
) -> Result<(), WorkspaceTooSmall> {
    let mut ram = [0; 32 * 1024 / 4];
    let microphone = samples.map(AudioWord::Sample).chain([AudioWord::EndOfClip]);
    Recognizer::new(image, &mut ram)?.run(&mut Handset { microphone, dialer }, &mut Software);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let bytes = std::fs::read(std::env::args().nth(1).ok_or("usage: embed IMAGE")?)?;
    let (image, mut audio) = (Image::parse(&bytes)?, Vec::new());
    std::io::copy(&mut std::io::stdin(), &mut audio)?;
    let samples = audio.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair));
    let names: Vec<&str> = image.labels().collect();
    Ok(run_dialer(&image, samples, |word| println!("dialing {}", names[word]))?)
}
