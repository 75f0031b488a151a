//! An encoder of 32-bit instructions, for generated programs and tests.

use super::{Encoding, Op, Register};

/// Returns the `funct3` field of `op`.
fn get_funct3(op: Op) -> u32 {
    use Op::*;
    match op {
        Bne | Lh | Sh | Sll | Mulh | FenceI | Csrrw => 1,
        Lw | Sw | Slt | Mulhsu | Csrrs => 2,
        Sltu | Mulhu | Csrrc => 3,
        Blt | Lbu | Xor | Div => 4,
        Bge | Lhu | Srl | Sra | Divu | Csrrwi => 5,
        Bltu | Or | Rem | Csrrsi => 6,
        Bgeu | And | Remu | Csrrci => 7,
        _ => 0,
    }
}

fn pack_fields(opcode: u32, op: Op, rd: Register, rs1: Register, rs2: Register) -> u32 {
    opcode | u32::from(rd) << 7 | get_funct3(op) << 12 | u32::from(rs1) << 15 | u32::from(rs2) << 20
}

/// Encodes `op rd, rs1, rs2`.
pub fn registers(op: Op, rd: Register, rs1: Register, rs2: Register) -> u32 {
    use Op::*;
    let funct7 = match op {
        Sub | Sra => 0x20,
        Mul | Mulh | Mulhsu | Mulhu | Div | Divu | Rem | Remu => 1,
        _ => 0,
    };
    pack_fields(0x33, op, rd, rs1, rs2) | funct7 << 25
}

/// Encodes an I-type instruction: arithmetic, a load, `jalr`, a fence, or an access to CSR `imm`.
pub fn immediate(op: Op, rd: Register, rs1: Register, imm: i32) -> u32 {
    use Op::*;
    let opcode = match op {
        Lb | Lh | Lw | Lbu | Lhu => 0x03,
        Fence | FenceI => 0x0f,
        Jalr => 0x67,
        Csrrw | Csrrs | Csrrc | Csrrwi | Csrrsi | Csrrci => 0x73,
        Sra => 0x4000_0013,
        _ => 0x13,
    };
    pack_fields(opcode, op, rd, rs1, 0) | (imm as u32) << 20
}

/// Encodes `op rs2, offset(rs1)`.
pub fn store(op: Op, rs2: Register, rs1: Register, offset: i32) -> u32 {
    pack_fields(0x23, op, offset as u8 & 31, rs1, rs2) | (offset as u32) >> 5 << 25
}

/// Encodes `op rs1, rs2, pc + offset`.
pub fn branch(op: Op, rs1: Register, rs2: Register, offset: i32) -> u32 {
    let offset = offset as u32;
    let low = (offset & 0x1e | offset >> 11 & 1) as u8;
    pack_fields(0x63, op, low, rs1, rs2) | (offset & 0x7e0) << 20 | (offset & 0x1000) << 19
}

/// Encodes `jal rd, pc + offset`.
pub fn jal(rd: Register, offset: i32) -> u32 {
    let offset = offset as u32;
    let high = (offset & 0x10_0000) << 11 | (offset & 0x7fe) << 20 | (offset & 0x800) << 9;
    0x6f | u32::from(rd) << 7 | offset & 0xf_f000 | high
}

/// Encodes `lui` or `auipc` with the top 20 bits of `value`.
pub fn upper(op: Op, rd: Register, value: u32) -> u32 {
    (if op == Op::Lui { 0x37 } else { 0x17 }) | u32::from(rd) << 7 | value & !0xfff
}

/// Encodes the `lui` and `addi` that load `value` into `rd`.
pub fn constant(rd: Register, value: u32) -> [u32; 2] {
    let low = (value as i32) << 20 >> 20;
    [upper(Op::Lui, rd, value.wrapping_sub(low as u32)), immediate(Op::Add, rd, rd, low)]
}

/// Encodes a custom instruction, or an illegal one if `encoding` is out of range.
pub fn custom(encoding: Encoding, rd: Register, rs1: Register, rs2: Register) -> u32 {
    encoding.to_bits().map_or(u32::MAX, |bits| pack_fields(bits, Op::Custom, rd, rs1, rs2))
}

/// Instructions that exit with code 0. They overwrite `t5` and `t6`.
pub const EXIT: [u32; 4] = [0x0010_0fb7, 0x0000_5f37, 0x555f_0f13, 0x01ef_a023];
/// `ecall`.
pub const ECALL: u32 = 0x0000_0073;
/// `ebreak`.
pub const EBREAK: u32 = 0x0010_0073;
/// `mret`.
pub const MRET: u32 = 0x3020_0073;
