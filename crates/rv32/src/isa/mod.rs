//! The RV32IMC instruction set: one decoder for every engine, a disassembler and an encoder.

mod compressed;
mod decode;
mod disassemble;
pub mod encode;

use serde::{Deserialize, Serialize};

pub use self::decode::decode;
pub use self::disassemble::{REGISTER_NAMES, disassemble};

/// The number of an integer register, below 32.
pub type Register = u8;

/// The stack pointer.
pub const SP: Register = 2;

/// The opcodes custom-0 to custom-3.
pub const CUSTOM_OPCODES: [u32; 4] = [0x0b, 0x2b, 0x5b, 0x7b];

/// An operation. Immediate and compressed forms share the operation of their register form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the specification's")]
pub enum Op {
    #[default]
    Illegal,
    Lui,
    Auipc,
    Jal,
    Jalr,
    Beq,
    Bne,
    Blt,
    Bge,
    Bltu,
    Bgeu,
    Lb,
    Lh,
    Lw,
    Lbu,
    Lhu,
    Sb,
    Sh,
    Sw,
    Add,
    Sub,
    Sll,
    Slt,
    Sltu,
    Xor,
    Srl,
    Sra,
    Or,
    And,
    Mul,
    Mulh,
    Mulhsu,
    Mulhu,
    Div,
    Divu,
    Rem,
    Remu,
    Fence,
    FenceI,
    Ecall,
    Ebreak,
    Mret,
    Wfi,
    Csrrw,
    Csrrs,
    Csrrc,
    Csrrwi,
    Csrrsi,
    Csrrci,
    /// Any instruction in the custom opcode space, decoded as R-type.
    Custom,
}

/// Operations grouped by latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// Arithmetic, logic, comparisons, `lui` and `auipc`.
    Alu,
    /// Shifts.
    Shift,
    /// Loads.
    Load,
    /// Stores.
    Store,
    /// Conditional branches.
    Branch,
    /// `jal`.
    Jump,
    /// `jalr`.
    IndirectJump,
    /// `mul`.
    Multiply,
    /// `mulh`, `mulhsu` and `mulhu`.
    MultiplyHigh,
    /// Divisions and remainders.
    Divide,
    /// Reads and writes of control and status registers.
    Csr,
    /// Fences, traps, `mret` and `wfi`.
    System,
    /// Instructions in the custom opcode space.
    Custom,
}

impl Class {
    /// Returns the name used in reports.
    pub fn get_name(self) -> &'static str {
        match self {
            Self::Alu => "arithmetic",
            Self::Shift => "shift",
            Self::Load => "load",
            Self::Store => "store",
            Self::Branch => "branch",
            Self::Jump => "jump",
            Self::IndirectJump => "indirect jump",
            Self::Multiply => "multiply",
            Self::MultiplyHigh => "multiply high",
            Self::Divide => "divide",
            Self::Csr => "CSR",
            Self::System => "system",
            Self::Custom => "custom",
        }
    }
}

impl Op {
    /// Returns the operation's latency class.
    pub fn get_class(self) -> Class {
        use Op::*;
        match self {
            Lui | Auipc | Add | Sub | Slt | Sltu | Xor | Or | And => Class::Alu,
            Sll | Srl | Sra => Class::Shift,
            Lb | Lh | Lw | Lbu | Lhu => Class::Load,
            Sb | Sh | Sw => Class::Store,
            Beq | Bne | Blt | Bge | Bltu | Bgeu => Class::Branch,
            Jal => Class::Jump,
            Jalr => Class::IndirectJump,
            Mul => Class::Multiply,
            Mulh | Mulhsu | Mulhu => Class::MultiplyHigh,
            Div | Divu | Rem | Remu => Class::Divide,
            Csrrw | Csrrs | Csrrc | Csrrwi | Csrrsi | Csrrci => Class::Csr,
            Illegal | Fence | FenceI | Ecall | Ebreak | Mret | Wfi => Class::System,
            Custom => Class::Custom,
        }
    }

    /// Returns the size in bytes of a load or store, or `None` for other operations.
    pub fn get_access_size(self) -> Option<u32> {
        match self {
            Op::Lb | Op::Lbu | Op::Sb => Some(1),
            Op::Lh | Op::Lhu | Op::Sh => Some(2),
            Op::Lw | Op::Sw => Some(4),
            _ => None,
        }
    }
}

/// A decoded instruction. Absent fields are 0, so the second ALU operand is always `x[rs2] + imm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    /// The operation.
    pub op: Op,
    /// The destination register.
    pub rd: Register,
    /// The first source, or the five-bit operand of `csrrwi`, `csrrsi` and `csrrci`.
    pub rs1: Register,
    /// The second source register.
    pub rs2: Register,
    /// The sign-extended immediate, or the number of a CSR.
    pub imm: i32,
}

impl Instruction {
    /// Whether it is a call: a jump that links in `ra` or `t0`.
    pub fn is_call(self) -> bool {
        matches!(self.op, Op::Jal | Op::Jalr) && matches!(self.rd, 1 | 5)
    }

    /// Whether it is a return: `jalr x0` through `ra` or `t0`.
    pub fn is_return(self) -> bool {
        self.op == Op::Jalr && self.rd == 0 && matches!(self.rs1, 1 | 5)
    }

    /// Whether it adds a register or a negative immediate to `sp`, or subtracts a register.
    pub fn may_grow_stack(self) -> bool {
        self.rd == SP
            && self.rs1 == SP
            && matches!(self.op, Op::Add | Op::Sub)
            && (self.imm < 0 || self.rs2 != 0)
    }
}

/// Returns the length in bytes of the instruction whose low halfword is in `bits`.
pub fn get_length(bits: u32) -> u32 {
    if bits & 3 == 3 { 4 } else { 2 }
}

/// An R-type encoding in the custom opcode space. In assembly: `.insn r CUSTOM_n, funct3, funct7,
/// rd, rs1, rs2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Encoding {
    /// The opcode: 0 to 3, for custom-0 to custom-3.
    pub custom: u8,
    /// The `funct3` field, 0 to 7.
    pub funct3: u8,
    /// The `funct7` field, 0 to 127.
    pub funct7: u8,
}

impl Encoding {
    pub(crate) const MASK: u32 = 0xfe00_707f;

    /// Returns the instruction with all registers `x0`, or `None` if a field is out of range.
    pub fn to_bits(self) -> Option<u32> {
        let opcode = CUSTOM_OPCODES.get(usize::from(self.custom))?;
        (self.funct3 < 8 && self.funct7 < 128)
            .then(|| opcode | u32::from(self.funct3) << 12 | u32::from(self.funct7) << 25)
    }
}
