//! The decoder and disassembler against GNU binutils, which shares no code with them.

use std::process::Command;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rv32::isa::{Op, decode, disassemble, get_length};

/// `(encoding, text)` at address 0x1000. The encodings are GNU as's output for the text.
const KNOWN_ENCODINGS: &[(u32, &str)] = &[
    (0xffff_ffb7, "lui t6, 0xfffff"),
    (0x1234_5197, "auipc gp, 0x12345"),
    (0xffef_f0ef, "jal ra, 0x7fe"),
    (0x800d_82e7, "jalr t0, -2048(s11)"),
    (0x80b5_0063, "beq a0, a1, 0x0"),
    (0x7fc9_7fe3, "bgeu s2, t3, 0x1ffe"),
    (0xfff1_0603, "lb a2, -1(sp)"),
    (0x7ff2_5683, "lhu a3, 2047(tp)"),
    (0x80e4_2023, "sw a4, -2048(s0)"),
    (0x0204_80a3, "sb zero, 33(s1)"),
    (0xff98_0793, "addi a5, a6, -7"),
    (0x0013_3893, "sltiu a7, t1, 1"),
    (0x41f9_d393, "srai t2, s3, 31"),
    (0x001a_9a13, "slli s4, s5, 1"),
    (0x418b_8b33, "sub s6, s7, s8"),
    (0x0005_8533, "add a0, a1, zero"),
    (0x01dd_3cb3, "sltu s9, s10, t4"),
    (0x02b5_2f33, "mulhsu t5, a0, a1"),
    (0x02c5_f533, "remu a0, a1, a2"),
    (0xb000_2573, "csrrs a0, 0xb00, zero"),
    (0x3004_75f3, "csrrci a1, 0x300, 8"),
    (0x0000_100f, "fence.i"),
    (0x0000_0073, "ecall"),
    (0x0010_0073, "ebreak"),
    (0x3020_0073, "mret"),
    (0x1050_0073, "wfi"),
    (0x1fe0, "addi s0, sp, 1020"),
    (0x5cfc, "lw a5, 124(s1)"),
    (0xc1e8, "sw a0, 68(a1)"),
    (0x1501, "addi a0, a0, -32"),
    (0x3001, "jal ra, 0x800"),
    (0x42fd, "addi t0, zero, 31"),
    (0x7101, "addi sp, sp, -512"),
    (0x7581, "lui a1, 0xfffe0"),
    (0x84c5, "srai s1, s1, 17"),
    (0x9a75, "andi a2, a2, -3"),
    (0x8eb9, "xor a3, a3, a4"),
    (0xaffd, "jal zero, 0x17fe"),
    (0xf101, "bne a0, zero, 0xf00"),
    (0x0326, "slli t1, t1, 9"),
    (0x50fe, "lw ra, 252(sp)"),
    (0xc34a, "sw s2, 132(sp)"),
    (0x9572, "add a0, a0, t3"),
];

#[test]
fn known_encodings_disassemble_to_their_source() {
    for &(bits, expected) in KNOWN_ENCODINGS {
        assert_eq!(disassemble(bits, 0x1000), expected, "{bits:#010x}");
    }
}

fn run_tool(name: &str, arguments: &str, directory: &std::path::Path) {
    let mut command = Command::new(format!("riscv64-unknown-elf-{name}"));
    let output = command.args(arguments.split(' ')).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Assembles `lines`, one instruction each, and returns the machine code.
fn assemble(lines: &[String]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("a.s"), lines.join("\n") + "\n").unwrap();
    run_tool("as", "-march=rv32im_zicsr_zifencei -mno-relax a.s -o a.o", directory.path());
    run_tool("objcopy", "-O binary -j .text a.o a.bin", directory.path());
    std::fs::read(directory.path().join("a.bin")).unwrap()
}

#[test]
#[ignore = "needs riscv64-unknown-elf binutils"]
fn disassembly_of_random_instructions_assembles_to_the_same_bits() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    // Clearing bits makes valid `funct7` values frequent. Fence operands are not disassembled.
    let candidates =
        (0..400_000).map(|index| rng.random::<u32>() & [!0, 0x43ff_ffff][index % 2] | 3);
    let encodings: Vec<u32> = candidates
        .filter(|&bits| {
            !matches!(decode(bits).op, Op::Illegal | Op::Custom | Op::Fence | Op::FenceI)
        })
        .collect();
    assert!(encodings.len() > 50_000 && encodings.iter().all(|&bits| get_length(bits) == 4));
    // With a pc of 2²⁸ every target is positive, and can be written relative to `.`.
    let lines = encodings.iter().map(|&bits| match (bits & 0x7f, disassemble(bits, 1 << 28)) {
        (0x63 | 0x6f, text) => text.replace(" 0x", " . - 0x10000000 + 0x"),
        (_, text) => text,
    });
    let lines: Vec<String> = lines.collect();
    let code = assemble(&lines);
    assert_eq!(code.len(), 4 * encodings.len());
    for ((word, bits), line) in code.as_chunks().0.iter().zip(encodings).zip(lines) {
        assert_eq!(u32::from_le_bytes(*word), bits, "{line}");
    }
}
