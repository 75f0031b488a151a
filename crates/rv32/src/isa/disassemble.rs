//! The disassembler.

use super::{Class, Instruction, Op, decode, get_length};

/// The ABI name of each register.
pub const REGISTER_NAMES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
    "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
    "t5", "t6",
];

/// Formats the instruction `bits` at `pc` in assembly syntax, without aliases. A compressed
/// instruction is shown expanded.
pub fn disassemble(bits: u32, pc: u32) -> String {
    let Instruction { op, rd, rs1, rs2, imm } = decode(bits);
    let [d, a, b] = [rd, rs1, rs2].map(|register| REGISTER_NAMES[usize::from(register)]);
    let name = format!("{op:?}").to_lowercase();
    let target = pc.wrapping_add_signed(imm);
    let has_immediate = if get_length(bits) == 4 { bits & 0x7f == 0x13 } else { rs2 == 0 };
    match (op, op.get_class()) {
        (Op::Illegal, _) if get_length(bits) == 2 => format!(".half {:#06x}", bits & 0xffff),
        (Op::Illegal, _) => format!(".word {bits:#010x}"),
        (Op::FenceI, _) => "fence.i".into(),
        (Op::Lui | Op::Auipc, _) => format!("{name} {d}, {:#x}", imm as u32 >> 12),
        (Op::Sltu, _) if has_immediate => format!("sltiu {d}, {a}, {imm}"),
        (Op::Csrrwi | Op::Csrrsi | Op::Csrrci, _) => format!("{name} {d}, {imm:#x}, {rs1}"),
        (_, Class::Csr) => format!("{name} {d}, {imm:#x}, {a}"),
        (_, Class::System) => name,
        (_, Class::Jump) => format!("{name} {d}, {target:#x}"),
        (_, Class::Branch) => format!("{name} {a}, {b}, {target:#x}"),
        (_, Class::Load | Class::IndirectJump) => format!("{name} {d}, {imm}({a})"),
        (_, Class::Store) => format!("{name} {b}, {imm}({a})"),
        (_, Class::Alu | Class::Shift) if has_immediate => format!("{name}i {d}, {a}, {imm}"),
        _ => format!("{name} {d}, {a}, {b}"),
    }
}
