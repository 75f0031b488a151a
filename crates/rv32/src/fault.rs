//! Errors that end a run.

use std::fmt;

use crate::address_map::MemoryRegion;
use crate::program::Program;
use crate::units::Cycles;

/// An error that ends a run, and its location.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault {
    /// The kind of error.
    pub cause: FaultCause,
    /// The instruction's address. For a jump to an unmapped address, the target.
    pub pc: u32,
    /// The function that contains `pc`, if the program has a symbol for it.
    pub function: Option<String>,
    /// The function that contains the return address, if `function` is `None`.
    pub caller: Option<String>,
    /// Busy cycles before the instruction.
    pub cycles: Cycles,
    /// The message of a device panic or a failed compilation.
    pub detail: Option<Box<str>>,
}

impl Fault {
    /// Creates a fault at `pc`, and looks up its function in `program`.
    pub fn new(
        cause: FaultCause,
        program: &Program,
        pc: u32,
        return_address: u32,
        cycles: Cycles,
    ) -> Self {
        let function = program.find_function_name(pc);
        let caller = program.find_function_name(return_address).filter(|_| function.is_none());
        Self { cause, pc, function, caller, cycles, detail: None }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} at pc {:#010x}", self.cause, self.pc)?;
        match (&self.function, &self.caller) {
            (Some(function), _) => write!(formatter, " in {function}")?,
            (None, Some(caller)) => write!(formatter, ", with the return address in {caller}")?,
            (None, None) => {}
        }
        write!(formatter, ", after {} cycles", self.cycles)?;
        self.detail.iter().try_for_each(|detail| write!(formatter, ": {detail}"))
    }
}

/// The kind of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultCause {
    /// The core does not implement this encoding.
    #[error("illegal instruction {0:#010x}{hint}", hint = get_illegal_hint(*.0))]
    Illegal(u32),
    /// The pc is not in any memory.
    #[error("instruction fetch from a bad address")]
    InstructionAccessFault,
    /// No memory or device accepts a load from this address.
    #[error("load from bad address {0:#010x}")]
    LoadAccessFault(u32),
    /// No memory or device accepts a store to this address.
    #[error("store to bad address {0:#010x}")]
    StoreAccessFault(u32),
    /// A misaligned access on a core that does not support them.
    #[error("misaligned access to {0:#010x}")]
    Misaligned(u32),
    /// A store into ROM or flash.
    #[error("store into read-only memory ({}) at {address:#010x}", region.get_name())]
    ReadOnly {
        /// The region of `address`.
        region: MemoryRegion,
        /// The store's address.
        address: u32,
    },
    /// An `ecall`.
    #[error("unhandled ecall")]
    Ecall,
    /// An `ebreak`.
    #[error("unhandled ebreak")]
    Ebreak,
    /// The stack pointer moved below the stack's limit.
    #[error("stack overflow (sp {sp:#010x} is below {limit:#010x})")]
    StackOverflow {
        /// The new stack pointer.
        sp: u32,
        /// The stack's lowest address.
        limit: u32,
    },
    /// The run reached its limit on busy cycles.
    #[error("ran past the limit of {0} cycles")]
    CycleLimit(Cycles),
    /// A `wfi` or a jump to self, which only an interrupt could end.
    #[error(
        "deadlock (wfi or jump to self with no interrupt source), which exceeds any cycle limit,"
    )]
    Deadlock,
    /// A load from an input FIFO after the end of its stream.
    #[error("deadlock (load from the FIFO after the end of its input)")]
    InputExhausted,
    /// An accelerator was programmed with an address that its memory port does not reach.
    #[error("accelerator read outside the memory that its port is connected to")]
    AcceleratorAddressOutOfRange,
    /// A device panicked during an access to this address.
    #[error("panic in the device at {0:#010x}")]
    DevicePanic(u32),
    /// The JIT could not compile a region. The interpreter can still run the program.
    #[error("JIT compilation failed (the interpreter is unaffected)")]
    CompilationFailed,
}

impl FaultCause {
    /// Whether the hardware raises an exception for it. The other causes are simulator checks.
    pub fn is_exception(self) -> bool {
        use FaultCause::*;
        matches!(
            self,
            Illegal(_)
                | InstructionAccessFault
                | LoadAccessFault(_)
                | StoreAccessFault(_)
                | Misaligned(_)
                | ReadOnly { .. }
                | Ecall
                | Ebreak
        )
    }
}

/// Returns a hint for an instruction that is valid RISC-V but missing from some core.
fn get_illegal_hint(bits: u32) -> &'static str {
    use crate::isa::{Class, Op, decode};
    let instruction = decode(bits);
    match (instruction.op, instruction.op.get_class(), instruction.imm & !0x83) {
        (Op::FenceI, ..) => " (this core has no fence.i)",
        (Op::Custom, ..) => " (the chip declares no such custom instruction)",
        (_, Class::Csr, 0xc00) => " (Ibex's counters are mcycle and minstret)",
        (_, Class::Csr, _) => " (this core does not allow that CSR access)",
        _ => "",
    }
}
