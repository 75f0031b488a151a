//! The main loop: reads [`AudioWord`]s from a board and sends it recognition results.

use core::convert::Infallible;
use core::fmt;

use crate::best_path::PathPosition;
use crate::decoder::{Decoder, SearchStats};
use crate::endpointing::Endpointer;
use crate::frontend::{Framer, StaticFeature};
use crate::image::Image;
use crate::scoring::Scorer;
use crate::workspace::Workspace;
use platform::board::{Answer, AudioWord, Mark};

/// The hardware interface that a port of the recognizer implements.
pub trait Board {
    /// Blocks until the next word of the audio stream is available, and returns it.
    fn audio(&mut self) -> AudioWord;
    /// Records the start of a processing stage, for profiling.
    fn mark(&mut self, mark: Mark);
    /// Outputs a recognition result.
    fn answer(&mut self, answer: &Answer);
}

/// The `ram` passed to [`Recognizer::new`] is too small for the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkspaceTooSmall {
    /// The workspace size that the image requires.
    pub required_bytes: usize,
}

impl fmt::Display for WorkspaceTooSmall {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the image needs {} bytes of working RAM", self.required_bytes)
    }
}

impl core::error::Error for WorkspaceTooSmall {}

/// The complete pipeline: endpointing, framing, spectral analysis and decoding.
pub struct Recognizer<'a> {
    framer: Framer<'a>,
    static_features: &'a mut [StaticFeature],
    decoder: Decoder<'a>,
    endpointer: Option<Endpointer<'a>>,
    /// Whether the decoder is reading from the endpointer's delay line.
    is_decoding: bool,
}

impl<'a> Recognizer<'a> {
    fn allocate_buffers(image: &'a Image<'a>, workspace: &mut Workspace<'a>) -> Self {
        Self {
            framer: Framer::new(image.tables, workspace),
            static_features: workspace
                .allocate_slice(image.tables.settings.count_static_features()),
            decoder: Decoder::new(image, workspace),
            endpointer: (image.mode.listen != 0)
                .then(|| Endpointer::new(image.endpointing, image.tables.settings, workspace)),
            is_decoding: false,
        }
    }

    /// The size of `ram` that [`Recognizer::new`] requires, the same on a host as on the chip.
    pub fn compute_workspace_bytes(image: &'a Image<'a>) -> usize {
        let mut workspace = Workspace::new(&mut []);
        Self::allocate_buffers(image, &mut workspace);
        workspace.get_required_bytes()
    }

    /// Creates a recognizer that allocates all its buffers from `ram`.
    pub fn new(image: &'a Image<'a>, ram: &'a mut [u32]) -> Result<Self, WorkspaceTooSmall> {
        let ram_bytes = size_of_val(ram);
        let mut workspace = Workspace::new(ram);
        let recognizer = Self::allocate_buffers(image, &mut workspace);
        let bytes = workspace.get_required_bytes();
        if bytes <= ram_bytes {
            Ok(recognizer)
        } else {
            Err(WorkspaceTooSmall { required_bytes: bytes })
        }
    }

    /// Runs until [`AudioWord::EndOfStream`].
    pub fn run(&mut self, board: &mut impl Board, scorer: &mut impl Scorer) {
        while self.process_frame(board, scorer) != Err(AudioWord::EndOfStream) {}
    }

    /// Processes one frame of audio. A control word that precedes its end is returned as `Err`.
    pub fn process_frame(
        &mut self,
        board: &mut impl Board,
        scorer: &mut impl Scorer,
    ) -> Result<SearchStats, AudioWord> {
        board.mark(Mark::FrontEnd);
        let status = match &mut self.endpointer {
            Some(endpointer) => endpointer.read_step(|| read_sample(board)),
            None => read_frame(&mut self.framer, board),
        };
        match status {
            Ok(()) if self.endpointer.is_some() => self.process_endpointed_frame(board, scorer),
            Ok(()) => self.decode_frame(board, scorer),
            Err(AudioWord::EndOfClip) => self.end_clip(board),
            Err(AudioWord::NewSpeaker) => self.reset_speaker(),
            Err(_) => {}
        }
        status.map(|()| self.decoder.stats())
    }

    fn decode_frame(&mut self, board: &mut impl Board, scorer: &mut impl Scorer) {
        if let Some(endpointer) = &mut self.endpointer {
            read_delayed_frame(&mut self.framer, endpointer);
        }
        self.framer.analyze_frame(self.static_features);
        self.decoder.decode_frame(self.static_features, scorer, &mut |mark| board.mark(mark));
    }

    fn process_endpointed_frame(&mut self, board: &mut impl Board, scorer: &mut impl Scorer) {
        if !self.is_decoding {
            let Some(frame) = self.endpointer.as_mut().and_then(Endpointer::start_playback) else {
                board.mark(Mark::Listening);
                return self.decoder.run_idle_frame(scorer, &mut |mark| board.mark(mark));
            };
            self.framer.clear();
            self.decoder.resume_at(frame);
            self.is_decoding = true;
        }
        self.decode_frame(board, scorer);
        if let Some(endpointer) = &self.endpointer
            && endpointer.is_endpoint(&self.decoder.tracker)
        {
            self.is_decoding = endpointer.has_speech();
            self.finish_utterance(board);
        }
    }

    fn finish_utterance(&mut self, board: &mut impl Board) {
        board.mark(Mark::Answer);
        let has_speech = self.decoder.tracker.position != PathPosition::LeadingSilence;
        let answer = self.decoder.end_utterance();
        if has_speech {
            board.answer(&answer);
        }
    }

    fn end_clip(&mut self, board: &mut impl Board) {
        let Some(endpointer) = &mut self.endpointer else {
            board.mark(Mark::Answer);
            return board.answer(&self.decoder.end_clip());
        };
        // Discards the buffered audio: decoding it now would stall the audio input.
        endpointer.clear();
        if core::mem::take(&mut self.is_decoding) {
            self.finish_utterance(board);
        }
    }

    fn reset_speaker(&mut self) {
        self.decoder.reset_speaker();
        if let Some(endpointer) = &mut self.endpointer {
            endpointer.clear();
            endpointer.reset_vad();
            self.is_decoding = false;
        }
    }
}

#[inline(always)]
fn read_sample(board: &mut impl Board) -> Result<i16, AudioWord> {
    match board.audio() {
        AudioWord::Sample(sample) => Ok(sample),
        control => Err(control),
    }
}

/// Not inlined, so that the per-sample loop has all the registers.
#[inline(never)]
fn read_frame(framer: &mut Framer, board: &mut impl Board) -> Result<(), AudioWord> {
    framer.read_frame(|| read_sample(board))
}

#[inline(never)]
fn read_delayed_frame(framer: &mut Framer, endpointer: &mut Endpointer) {
    let Ok(()) = framer.read_frame(|| Ok::<_, Infallible>(endpointer.pop_sample()));
}
