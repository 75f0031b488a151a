use sim::isa::Op::*;
use sim::isa::encode::{branch, constant, immediate, registers, store};

use super::*;

const MIN: u32 = 1 << 31;
const MINUS_ONE: u32 = u32::MAX;

/// Returns a0 after 30 iterations of `body`, with `a` in a1 and `b` in a2.
fn evaluate_body(body: &[u32], a: u32, b: u32) -> u32 {
    let program = build_loop(&[constant(A1, a), constant(A2, b)].concat(), body, 30);
    let (outcome, machine) =
        run_everywhere(|| Machine::new(&create_chips()[0], program.clone()).unwrap());
    assert!(outcome.is_ok());
    machine.registers()[usize::from(A0)]
}

#[test]
fn arithmetic_follows_the_specification_at_its_edges() {
    for (op, a, b, expected) in [
        (Add, MINUS_ONE, 2, 1),
        (Sub, 0, 1, MINUS_ONE),
        (Sll, 1, 63, MIN),
        (Srl, MIN, 33, MIN >> 1),
        (Sra, MIN, 31, MINUS_ONE),
        (Slt, MIN, 0, 1),
        (Sltu, MIN, 0, 0),
        (Mul, MIN + 3, 2, 6),
        (Mulh, MIN, MIN, 1 << 30),
        (Mulhsu, MINUS_ONE, MINUS_ONE, MINUS_ONE),
        (Mulhu, MINUS_ONE, MINUS_ONE, MINUS_ONE - 1),
        (Div, -7_i32 as u32, 2, -3_i32 as u32),
        (Div, MIN, MINUS_ONE, MIN),
        (Div, 5, 0, MINUS_ONE),
        (Divu, MIN, MINUS_ONE, 0),
        (Divu, 5, 0, MINUS_ONE),
        (Rem, -7_i32 as u32, 2, MINUS_ONE),
        (Rem, MIN, MINUS_ONE, 0),
        (Rem, 5, 0, 5),
        (Remu, 5, 0, 5),
    ] {
        assert_eq!(
            evaluate_body(&[registers(op, A0, A1, A2)], a, b),
            expected,
            "{op:?} {a:#x} {b:#x}"
        );
    }
}

#[test]
fn branches_compare_their_registers() {
    let cases = [(5, 5), (MINUS_ONE, 1), (1, MINUS_ONE)];
    for (op, expected) in [
        (Beq, [1, 0, 0]),
        (Bne, [0, 1, 1]),
        (Blt, [0, 1, 0]),
        (Bge, [1, 0, 1]),
        (Bltu, [0, 0, 1]),
        (Bgeu, [1, 1, 0]),
    ] {
        let body = [immediate(Add, A0, 0, 1), branch(op, A1, A2, 8), immediate(Add, A0, 0, 0)];
        assert_eq!(cases.map(|(a, b)| evaluate_body(&body, a, b)), expected, "{op:?}");
    }
}

#[test]
fn loads_sign_or_zero_extend() {
    for (op, offset, expected) in [
        (Lb, 1, 0xffff_ff83),
        (Lbu, 1, 0x83),
        (Lh, 2, 0xffff_8182),
        (Lhu, 1, 0x8283),
        (Lw, 0, 0x8182_8384),
        (Lw, 3, 0x81),
    ] {
        let body = [store(Sw, A2, A1, 0), immediate(op, A0, A1, offset)];
        assert_eq!(evaluate_body(&body, DATA, 0x8182_8384), expected, "{op:?} at {offset}");
    }
}
