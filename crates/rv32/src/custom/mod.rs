//! User-defined instructions in the custom opcode space.

mod builtin;

use std::ops::Range;
use std::sync::Arc;

pub use self::builtin::{BuiltinOperation, CustomInstruction};
use crate::devices::DEVICE_SPACE;
use crate::isa::Encoding;

/// The function of a custom instruction. Closures of `rd`, `rs1` and `rs2` implement it.
///
/// Translated code calls it directly, so a panic in it aborts the process.
pub trait Operation: Send + Sync {
    /// Returns the new value of `rd` from the values of the three registers.
    fn compute(&self, rd: u32, rs1: u32, rs2: u32) -> u32;

    /// Whether it counts as a multiply in the energy model.
    fn multiplies(&self) -> bool {
        false
    }
}

impl<F: Fn(u32, u32, u32) -> u32 + Send + Sync> Operation for F {
    fn compute(&self, rd: u32, rs1: u32, rs2: u32) -> u32 {
        self(rd, rs1, rs2)
    }
}

/// An error in adding an instruction or a device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExtensionError {
    /// A field of the encoding is out of range.
    #[error("{0:?} is out of range (custom is 0 to 3, funct3 0 to 7, funct7 0 to 127)")]
    InvalidEncoding(Encoding),
    /// Another instruction has the same encoding.
    #[error("two instructions have {0:?}")]
    DuplicateEncoding(Encoding),
    /// The latency is 0.
    #[error("a custom instruction must cost a cycle or more")]
    ZeroLatency,
    /// The address range is misaligned, in use, or outside [`DEVICE_SPACE`].
    #[error(
        "device address range {0:#x?} must be 4-byte aligned, inside {DEVICE_SPACE:#x?}, and unused"
    )]
    InvalidAddressRange(Range<u32>),
}

/// One entry of a [`CustomInstructionTable`].
#[derive(Clone)]
pub(crate) struct CustomInstructionEntry {
    bits: u32,
    pub cycles: u8,
    pub operation: Arc<dyn Operation>,
}

impl CustomInstructionEntry {
    /// Calls the operation with the C ABI, for translated code.
    pub extern "C" fn compute(&self, rd: u32, rs1: u32, rs2: u32) -> u32 {
        self.operation.compute(rd, rs1, rs2)
    }
}

/// The custom instructions of a machine.
#[derive(Clone, Default)]
pub struct CustomInstructionTable(Vec<CustomInstructionEntry>);

impl CustomInstructionTable {
    /// Adds an instruction with a latency of `cycles`.
    pub fn add(
        &mut self,
        encoding: Encoding,
        cycles: u8,
        operation: Arc<dyn Operation>,
    ) -> Result<(), ExtensionError> {
        let bits = encoding.to_bits().ok_or(ExtensionError::InvalidEncoding(encoding))?;
        if self.find(bits).is_some() {
            return Err(ExtensionError::DuplicateEncoding(encoding));
        }
        if cycles == 0 {
            return Err(ExtensionError::ZeroLatency);
        }
        self.0.push(CustomInstructionEntry { bits, cycles, operation });
        Ok(())
    }

    pub(crate) fn find(&self, bits: u32) -> Option<&CustomInstructionEntry> {
        self.0.iter().find(|entry| entry.bits == bits & Encoding::MASK)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
