//! The C extension: each 16-bit instruction expands to one 32-bit instruction.

use super::{Instruction, Op, SP};

/// Returns the expansion of `bits`, or `None` for a reserved encoding.
pub(super) fn expand_compressed(bits: u32) -> Option<Instruction> {
    use Op::*;
    // Moves bits `high..=low` of the encoding to bit `to` of the immediate.
    let extract_bits =
        |high: u32, low: u32, to: u32| ((bits >> low & ((2 << (high - low)) - 1)) << to) as i32;
    let extend_sign = |to: u32| -extract_bits(12, 12, 0) << to;
    let build = |op, rd, rs1, rs2, imm| Some(Instruction { op, rd, rs1, rs2, imm });

    let (rd, rs2) = (extract_bits(11, 7, 0) as u8, extract_bits(6, 2, 0) as u8);
    let (short_rs1, short_rs2) = (8 + (rd & 7), 8 + (rs2 & 7));
    let imm6 = extend_sign(5) | extract_bits(6, 2, 0);
    let word_offset = extract_bits(12, 10, 3) | extract_bits(6, 6, 2) | extract_bits(5, 5, 6);

    match (bits & 3, bits >> 13) {
        (0, 0) => match extract_bits(12, 11, 4)
            | extract_bits(10, 7, 6)
            | extract_bits(6, 6, 2)
            | extract_bits(5, 5, 3)
        {
            0 => None,
            offset => build(Add, short_rs2, SP, 0, offset),
        },
        (0, 2) => build(Lw, short_rs2, short_rs1, 0, word_offset),
        (0, 6) => build(Sw, 0, short_rs1, short_rs2, word_offset),
        (1, 0) => build(Add, rd, rd, 0, imm6),
        (1, funct3 @ (1 | 5)) => {
            let high = extend_sign(11)
                | extract_bits(8, 8, 10)
                | extract_bits(10, 9, 8)
                | extract_bits(6, 6, 7);
            let low = extract_bits(7, 7, 6)
                | extract_bits(2, 2, 5)
                | extract_bits(11, 11, 4)
                | extract_bits(5, 3, 1);
            build(Jal, u8::from(funct3 == 1), 0, 0, high | low)
        }
        (1, 2) => build(Add, rd, 0, 0, imm6),
        (1, 3) if imm6 == 0 => None,
        (1, 3) if rd == SP => {
            let low = extract_bits(4, 3, 7)
                | extract_bits(5, 5, 6)
                | extract_bits(2, 2, 5)
                | extract_bits(6, 6, 4);
            build(Add, SP, SP, 0, extend_sign(9) | low)
        }
        (1, 3) => build(Lui, rd, 0, 0, imm6 << 12),
        (1, 4) => match extract_bits(11, 10, 0) {
            2 => build(And, short_rs1, short_rs1, 0, imm6),
            _ if imm6 < 0 => None,
            0 => build(Srl, short_rs1, short_rs1, 0, imm6),
            1 => build(Sra, short_rs1, short_rs1, 0, imm6),
            _ => {
                let op = [Sub, Xor, Or, And][extract_bits(6, 5, 0) as usize];
                build(op, short_rs1, short_rs1, short_rs2, 0)
            }
        },
        (1, funct3 @ (6 | 7)) => {
            let low = extract_bits(6, 5, 6)
                | extract_bits(2, 2, 5)
                | extract_bits(11, 10, 3)
                | extract_bits(4, 3, 1);
            build(if funct3 == 6 { Beq } else { Bne }, 0, short_rs1, 0, extend_sign(8) | low)
        }
        (2, 0) if imm6 >= 0 => build(Sll, rd, rd, 0, imm6),
        (2, 2) if rd != 0 => build(
            Lw,
            rd,
            SP,
            0,
            extract_bits(3, 2, 6) | extract_bits(12, 12, 5) | extract_bits(6, 4, 2),
        ),
        (2, 4) => match (extract_bits(12, 12, 0), rd, rs2) {
            (0, 0, 0) => None,
            (0, _, 0) => build(Jalr, 0, rd, 0, 0),
            (0, _, _) => build(Add, rd, 0, rs2, 0),
            (_, 0, 0) => build(Ebreak, 0, 0, 0, 0),
            (_, _, 0) => build(Jalr, 1, rd, 0, 0),
            _ => build(Add, rd, rd, rs2, 0),
        },
        (2, 6) => build(Sw, 0, SP, rs2, extract_bits(8, 7, 6) | extract_bits(12, 9, 2)),
        _ => None,
    }
}
