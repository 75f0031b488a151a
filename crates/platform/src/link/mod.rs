//! The serial protocol between a host and a board.
//!
//! Flow control is stop-and-wait: the host retransmits one request until its reply arrives. For a
//! repeated sequence number the board resends its last reply, so a request takes effect once.

mod packet;

use bytemuck::{Pod, Zeroable};

pub use packet::{Frame, Header, MAX_PAYLOAD, Receiver};

/// The protocol's version.
pub const VERSION: u32 = 1;

/// The packet types. A reply has the type of its request, or [`kind::REFUSED`].
pub mod kind {
    /// Aborts any run. The reply's argument is the version, and its payload a `BoardInfo`.
    pub const HELLO: u32 = 1;
    /// Stores the payload in the image, at the offset in the argument.
    pub const WRITE: u32 = 2;
    /// Starts the recognizer. The argument is the image's length in bytes.
    pub const START: u32 = 3;
    /// Carries 16-bit samples. The board replies once it has consumed them, with `Event`s as the
    /// payload. The reply's argument is 1 if more events are pending for a [`CONTINUE`].
    pub const SAMPLES: u32 = 4;
    /// The argument is a control word of the audio stream. The reply is as for [`SAMPLES`].
    pub const CONTROL: u32 = 5;
    /// Requests the events that did not fit in the last reply. The reply is as for [`SAMPLES`].
    pub const CONTINUE: u32 = 6;
    /// An error reply. The argument is a firmware exit code, or 0 for an out-of-sequence request.
    pub const REFUSED: u32 = 7;
}

/// The payload of the reply to [`kind::HELLO`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct BoardInfo {
    /// RAM for the image and the recognizer's workspace together.
    pub free_bytes: u32,
}

/// A timestamped stage marker, result or end of stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Event {
    /// The value of a stage marker, [`Event::ANSWER`] or [`Event::END`].
    pub kind: u32,
    /// The board's cycle counter minus the cycles spent in the protocol, wrapping.
    pub cycle: u32,
    /// The number of audio words that the recognizer has read, wrapping.
    pub word_count: u32,
}

impl Event {
    /// The bytes of an `Answer` follow the event.
    pub const ANSWER: u32 = 0x100;
    /// The recognizer has reached the end of the stream.
    pub const END: u32 = 0x101;
}
