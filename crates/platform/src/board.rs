//! The interface between firmware and SoC: memory map, boot block, audio words, stage markers and
//! recognition results. The memory map is a superset of QEMU's `virt` board.

use bytemuck::{Pod, Zeroable};

/// Start of RAM, and the firmware's entry point.
pub const RAM: u32 = 0x8000_0000;
/// Storing `0x5555` here ends the run with code 0, and `code << 16 | 0x3333` with `code`.
pub const EXIT: u32 = 0x0010_0000;
/// The UART's data register.
pub const UART: u32 = 0x1000_0000;
/// A word load pops one [`AudioWord`]. It stalls the bus while the FIFO is empty.
pub const AUDIO_FIFO: u32 = 0x1001_0000;
/// A word store of a [`Mark`] starts a processing stage.
pub const MARK: u32 = 0x1001_0004;
/// Byte stores here send [`Answer`]s to the host, without stalling.
pub const ANSWERS: u32 = 0x1001_0008;
/// A word load reads the low half of the chip's cycle count.
pub const CYCLE_COUNTER: u32 = 0x1001_000c;
/// The base address of the speech unit.
pub const SPEECH_UNIT: u32 = 0x1002_0000;

/// The ELF symbol of the [`BootBlock`]. The firmware neither initializes nor clears it.
pub const BOOT_SYMBOL: &str = "uttersim_boot";
/// The ELF symbol of the lowest address that the stack may use.
pub const STACK_LIMIT_SYMBOL: &str = "__stack_limit";
/// The ELF symbol of the initial stack pointer.
pub const STACK_TOP_SYMBOL: &str = "__stack_top";

/// The parameters that the loader passes to the firmware. I/O ports are passed as addresses, so
/// that the same binary runs on a board without them, such as QEMU's.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct BootBlock {
    /// Must be [`BootBlock::MAGIC`].
    pub magic: u32,
    /// Address of the image, a multiple of 32.
    pub image: u32,
    /// Length of the image in bytes.
    pub image_bytes: u32,
    /// Address of free RAM for the recognizer's state, a multiple of 4.
    pub workspace: u32,
    /// Length of the workspace in bytes.
    pub workspace_bytes: u32,
    /// The audio input: [`AUDIO_FIFO`], or the address of preloaded [`AudioWord`]s.
    pub audio: u32,
    /// Added to `audio` after each load: 0 for the FIFO, 4 for preloaded words.
    pub audio_stride: u32,
    /// The stage marker port: [`MARK`], or any unused word.
    pub mark: u32,
    /// The result port: [`ANSWERS`] or [`UART`].
    pub answers: u32,
    /// [`SPEECH_UNIT`], or 0 if the chip has no speech unit.
    pub speech_unit: u32,
}

impl BootBlock {
    /// Indicates that a loader initialized the block.
    pub const MAGIC: u32 = u32::from_le_bytes(*b"UTB1");
}

/// One word of the audio stream. A full FIFO drops samples but never a control word: that waits for
/// a free slot, and samples that arrive during the wait are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AudioWord {
    /// A PCM sample, sign-extended to 32 bits.
    Sample(i16),
    /// Ends the clip that began at the last control word, and requests its result.
    EndOfClip,
    /// Resets the running mean and the speaker transform.
    NewSpeaker,
    /// Makes the firmware exit.
    EndOfStream,
}

impl AudioWord {
    const END_OF_CLIP: u32 = 0x1_0000;
    const NEW_SPEAKER: u32 = 0x1_0001;
    const END_OF_STREAM: u32 = 0x1_0002;

    /// Encodes the word as the FIFO stores it.
    pub const fn to_bits(self) -> u32 {
        match self {
            Self::Sample(sample) => sample as i32 as u32,
            Self::EndOfClip => Self::END_OF_CLIP,
            Self::NewSpeaker => Self::NEW_SPEAKER,
            Self::EndOfStream => Self::END_OF_STREAM,
        }
    }

    /// Decodes a FIFO word. As a signed integer, every sample is less than every control word.
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        match bits {
            _ if (bits as i32) < Self::END_OF_CLIP as i32 => Self::Sample(bits as i16),
            Self::END_OF_CLIP => Self::EndOfClip,
            Self::NEW_SPEAKER => Self::NewSpeaker,
            _ => Self::EndOfStream,
        }
    }
}

/// The processing stage from this marker to the next. Cycles before the first marker are start-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Mark {
    /// Starts a frame: reading one frame shift of audio and computing its features.
    FrontEnd = 1,
    /// Gaussian scoring.
    Scoring = 2,
    /// Viterbi search.
    Search = 3,
    /// Ranking the words and sending the result.
    Answer = 4,
    /// Speaker adaptation.
    Adaptation = 5,
    /// The VAD found no speech in the current frame, so scoring and search were skipped.
    Listening = 6,
}

/// The capacity of [`Answer::candidates`].
pub const ANSWER_CANDIDATES: usize = 5;

/// One ranked entry of the word list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Candidate {
    /// Index into the image's word list.
    pub word: u32,
    /// The log-likelihood, as the bits of the recognizer's `Cost` type. Higher is better.
    pub score: i32,
}

/// A recognition result. The firmware sends its bytes in memory order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Answer {
    /// The number of valid `candidates`; 0 if no word matches the audio.
    pub count: u32,
    /// The best words, best first.
    pub candidates: [Candidate; ANSWER_CANDIDATES],
    /// The first candidate's confidence, in score units; `i32::MIN` without a complete word.
    pub confidence: i32,
    /// 1 if `confidence` reaches the image's threshold, otherwise 0.
    pub accepted: u32,
    /// First frame of the speech, counted from the start of the clip.
    pub first_frame: u32,
    /// One past the last frame of the speech.
    pub end_frame: u32,
}

/// The firmware's exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ExitCode {
    /// The firmware read [`AudioWord::EndOfStream`].
    Done = 0,
    /// No loader initialized the [`BootBlock`].
    NoBootBlock = 1,
    /// The image is corrupt, or its format version is too new.
    BadImage = 2,
    /// The image requires more than [`BootBlock::workspace_bytes`].
    WorkspaceTooSmall = 3,
    /// An internal check failed.
    Panic = 4,
}

impl ExitCode {
    /// The value to store at [`EXIT`].
    pub const fn to_bits(self) -> u32 {
        match self {
            Self::Done => 0x5555,
            code => (code as u32) << 16 | 0x3333,
        }
    }
}
