//! The instruction decoder.

use super::{CUSTOM_OPCODES, Instruction, Op, compressed, get_length};

/// Decodes `bits`. A compressed instruction uses only the low halfword.
pub fn decode(bits: u32) -> Instruction {
    let decoded = if get_length(bits) == 4 {
        decode_32_bit(bits)
    } else {
        compressed::expand_compressed(bits & 0xffff)
    };
    decoded.unwrap_or_default()
}

fn decode_32_bit(bits: u32) -> Option<Instruction> {
    use Op::*;
    let get_register = |shift: u32| (bits >> shift & 31) as u8;
    let (rd, rs1, rs2) = (get_register(7), get_register(15), get_register(20));
    let (funct3, funct7) = ((bits >> 12 & 7) as usize, bits >> 25);
    let sign = bits as i32 >> 31;
    let i_type = |op| Instruction { op, rd, rs1, rs2: 0, imm: bits as i32 >> 20 };
    let u_type = |op, imm| Instruction { op, rd, rs1: 0, rs2: 0, imm };
    let s_type = |op, imm| Instruction { op, rd: 0, rs1, rs2, imm };
    let no_operands = |op| Instruction { op, ..Instruction::default() };
    const ALU: [Op; 8] = [Add, Sll, Slt, Sltu, Xor, Srl, Or, And];

    let instruction = match bits & 0x7f {
        0x37 => u_type(Lui, (bits & !0xfff) as i32),
        0x17 => u_type(Auipc, (bits & !0xfff) as i32),
        0x6f => {
            let low = bits & 0xf_f000 | bits >> 9 & 0x800 | bits >> 20 & 0x7fe;
            u_type(Jal, sign << 20 | low as i32)
        }
        0x67 if funct3 == 0 => i_type(Jalr),
        0x63 => {
            let low = bits << 4 & 0x800 | bits >> 20 & 0x7e0 | bits >> 7 & 0x1e;
            let op = [Beq, Bne, Illegal, Illegal, Blt, Bge, Bltu, Bgeu][funct3];
            s_type(op, sign << 12 | low as i32)
        }
        0x03 => i_type(*[Lb, Lh, Lw, Illegal, Lbu, Lhu].get(funct3)?),
        0x23 => s_type(*[Sb, Sh, Sw].get(funct3)?, bits as i32 >> 25 << 5 | i32::from(rd)),
        0x13 => match (ALU[funct3], funct7) {
            (op @ (Sll | Srl), 0) => i_type(op),
            (Srl, 0x20) => Instruction { imm: rs2.into(), ..i_type(Sra) },
            (Sll | Srl, _) => return None,
            (op, _) => i_type(op),
        },
        0x33 => {
            let op = match (funct7, ALU[funct3]) {
                (0, op) => op,
                (1, _) => [Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu][funct3],
                (0x20, Add) => Sub,
                (0x20, Srl) => Sra,
                _ => return None,
            };
            Instruction { op, rd, rs1, rs2, imm: 0 }
        }
        0x0f => no_operands(*[Fence, FenceI].get(funct3)?),
        0x73 if funct3 == 0 => no_operands(match bits {
            0x0000_0073 => Ecall,
            0x0010_0073 => Ebreak,
            0x3020_0073 => Mret,
            0x1050_0073 => Wfi,
            _ => return None,
        }),
        0x73 => {
            let op = [Illegal, Csrrw, Csrrs, Csrrc, Illegal, Csrrwi, Csrrsi, Csrrci][funct3];
            Instruction { imm: (bits >> 20) as i32, ..i_type(op) }
        }
        opcode if CUSTOM_OPCODES.contains(&opcode) => {
            Instruction { op: Custom, rd, rs1, rs2, imm: 0 }
        }
        _ => return None,
    };
    (instruction.op != Illegal).then_some(instruction)
}
