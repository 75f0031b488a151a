//! The memory footprint of a design.

use serde::{Deserialize, Serialize};

use crate::units::Bytes;

/// The memory required to run an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Sizes")]
pub struct MemoryFootprint {
    /// The firmware's instructions and constants.
    pub code_bytes: Bytes,
    /// The acoustic model's parameters.
    pub model_bytes: Bytes,
    /// The model with the word network and the front end's tables.
    pub image_bytes: Bytes,
    /// Total RAM: the firmware with its padding and reserved stack, the image if it is in RAM, the
    /// workspace and the FIFO. A chip with this much RAM can load the design.
    pub ram_bytes: Bytes,
    /// Writable RAM: the sum of the next four fields.
    pub working_ram_bytes: Bytes,
    /// The firmware's static variables.
    pub data_bytes: Bytes,
    /// The recognizer's buffers.
    pub workspace_bytes: Bytes,
    /// The peak stack size.
    pub peak_stack_bytes: Bytes,
    /// The FIFO's samples.
    pub fifo_bytes: Bytes,
}

impl MemoryFootprint {
    /// Returns the footprint with a FIFO of `fifo_words`. `ram_bytes` is rounded up to a multiple
    /// of 4, so that it stays a valid memory size.
    pub fn with_fifo(self, fifo_words: usize) -> Self {
        let fifo_bytes = Bytes((fifo_words * size_of::<i16>()) as u64);
        let align = |bytes: Bytes| Bytes(bytes.0.next_multiple_of(4));
        Self {
            ram_bytes: self.ram_bytes - align(self.fifo_bytes) + align(fifo_bytes),
            working_ram_bytes: self.working_ram_bytes - self.fifo_bytes + fifo_bytes,
            fifo_bytes,
            ..self
        }
    }

    /// Returns a footprint that suffices for either design. Both must have the same FIFO.
    pub fn max(self, other: Self) -> Self {
        Self {
            code_bytes: self.code_bytes.max(other.code_bytes),
            model_bytes: self.model_bytes.max(other.model_bytes),
            image_bytes: self.image_bytes.max(other.image_bytes),
            ram_bytes: self.ram_bytes.max(other.ram_bytes),
            ..std::cmp::max_by_key(self, other, |sizes| sizes.working_ram_bytes)
        }
    }
}
