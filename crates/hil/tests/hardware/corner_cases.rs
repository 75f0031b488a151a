//! Corner cases that compilers rarely emit: all encodings, every CSR, user mode, memory boundaries.

use hil::lockstep::StopReason;
use platform::board::{RAM, UART};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sim::bus::CYCLE_COUNTER;
use sim::chip::{Chip, MemoryRegion};
use sim::isa::encode::{self, constant, immediate, store};
use sim::isa::{Class, Op, SP, decode, get_length};
use sim::program::{Program, Segment};

use crate::chips::build_memory_variants;
use crate::{assemble_program, assert_match, select_size};

const MSTATUS: i32 = 0x300;
const MTVEC: i32 = 0x305;
const MEPC: i32 = 0x341;
const NOP: u32 = 0x13;
const SHORT_NOP: u32 = 1;
const HANDLER: u32 = RAM + 0xf_0000;
/// The handler resumes at the address in this register.
const RESUME: u8 = 31;

fn list_ibex_chips() -> impl Iterator<Item = Chip> {
    ["ibex-small", "ibex-fast"]
        .into_iter()
        .map(|name| build_memory_variants(&Chip::from_preset(name).unwrap()).remove(1))
}

fn build_segment(address: u32, code: &[u32]) -> Segment {
    let bytes = code
        .iter()
        .flat_map(|&bits| bits.to_le_bytes().into_iter().take(get_length(bits) as usize));
    let bytes: Vec<u8> = bytes.collect();
    Segment { address, memory_bytes: bytes.len() as u32, bytes }
}

/// Builds a program that runs each case. Its trap handler reads the CSRs and skips to the next
/// case.
fn assemble_with_handler(cases: impl IntoIterator<Item = Vec<u32>>) -> Program {
    let cases = cases.into_iter().flat_map(|case| {
        let bytes = 8 + case.iter().map(|&bits| get_length(bits) as i32).sum::<i32>();
        [encode::upper(Op::Auipc, RESUME, 0), immediate(Op::Add, RESUME, RESUME, bytes)]
            .into_iter()
            .chain(case)
    });
    let install = constant(5, HANDLER).into_iter().chain([immediate(Op::Csrrw, 0, 5, MTVEC)]);
    let mut program = assemble_program(install.chain(cases));
    let reads =
        [MSTATUS, MEPC, 0x342, 0x343, 0xb00, 0xb02].map(|csr| immediate(Op::Csrrs, 30, 0, csr));
    program
        .segments
        .push(build_segment(HANDLER, &[&reads[..], &[immediate(Op::Jalr, 0, RESUME, 0)]].concat()));
    program
}

#[track_caller]
fn assert_exits_cleanly(chip: &Chip, program: &Program, label: &str) {
    assert_eq!(
        assert_match(chip, program, label).stop_reason,
        StopReason::Exited(0),
        "{label} on {}",
        chip.name
    );
}

#[track_caller]
fn assert_traps_at(chip: &Chip, program: &Program, pc: u32, label: &str) {
    let reason = assert_match(chip, program, label).stop_reason;
    std::assert_matches!(reason, StopReason::Trapped(fault) if fault.pc == pc, "{label}");
}

/// Every 16-bit encoding and random 32-bit ones, except those that may jump or store anywhere.
fn generate_encodings() -> Vec<u32> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut long = || {
        // Most fields that must be zero are in the upper bits, or name a register.
        let mask = [u32::MAX, 0x41ff_ffff, 0x03ff_ffff, 0x3070_707f, 0x0010_7fff]
            [random.random_range(0..5_u32) as usize];
        random.random::<u32>() & mask | 3
    };
    let all = (0..0x1_0000)
        .filter(|bits| bits & 3 != 3)
        .chain(std::iter::repeat_with(&mut long).take(50_000));
    all.filter(|&bits| {
        let instruction = decode(bits);
        let is_unconstrained = matches!(
            instruction.op.get_class(),
            Class::Branch | Class::Jump | Class::IndirectJump | Class::Store | Class::Csr
        );
        !is_unconstrained && !matches!(instruction.op, Op::Mret | Op::Wfi) && instruction.rd != SP
    })
    .collect()
}

#[test]
#[ignore = "needs Verilator"]
fn all_encodings_match_on_ibex() {
    for chip in list_ibex_chips() {
        for chunk in generate_encodings().chunks(20_000) {
            assert_exits_cleanly(
                &chip,
                &assemble_with_handler(chunk.iter().map(|&bits| vec![bits])),
                "encodings",
            );
        }
    }
}

/// PicoRV32 halts at an illegal instruction, so each one needs a separate run.
#[test]
#[ignore = "needs Verilator"]
fn all_encodings_match_on_picorv32() {
    let chip = Chip::from_preset("picorv32").unwrap();
    let halts = |bits: &u32| {
        let op = decode(*bits).op;
        matches!(op.get_class(), Class::Load | Class::System | Class::Custom) && op != Op::Fence
    };
    // A fence that names a destination is reserved, and PicoRV32 writes a stale value to it.
    let defined = generate_encodings()
        .into_iter()
        .filter(|&bits| decode(bits).op != Op::Fence || bits & 0xf80 == 0);
    let (halting, legal): (Vec<u32>, Vec<u32>) = defined.partition(halts);
    assert_exits_cleanly(&chip, &assemble_program(legal), "encodings");
    for bits in halting.into_iter().step_by(select_size(101, 7)) {
        let (program, label, load) = (assemble_program([bits]), format!("{bits:#x}"), decode(bits));
        // Only t0 holds a mapped address at the entry point: the start of RAM.
        let is_aligned =
            load.op.get_access_size().is_some_and(|bytes| load.imm % bytes as i32 == 0);
        if is_aligned && load.rs1 == 5 && load.imm >= 0 {
            assert_exits_cleanly(&chip, &program, &label);
        } else {
            assert_traps_at(&chip, &program, RAM, &label);
        }
    }
}

#[test]
#[ignore = "needs Verilator"]
fn csr_accesses_match() {
    use Op::*;
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let mut cases = Vec::new();
    let machine_mode = (0x300..0x345).chain(0xb00..0xb04).chain(0xb80..0xb84).cycle().take(4000);
    for csr in (0..4096).chain(machine_mode) {
        let op =
            [Csrrw, Csrrs, Csrrc, Csrrwi, Csrrsi, Csrrci][random.random_range(0..6_u32) as usize];
        let mut case = vec![
            [NOP, SHORT_NOP][random.random_range(0..2_u32) as usize],
            immediate(Csrrs, 10, 0, csr),
        ];
        case.extend(constant(11, random.random()));
        case.extend([immediate(op, 12, 11, csr), immediate(Csrrs, 13, 0, csr)]);
        case.extend((csr == MTVEC).then(|| immediate(Csrrw, 0, 10, csr)));
        cases.push(case);
    }
    let program = assemble_with_handler(cases);
    list_ibex_chips().for_each(|chip| assert_exits_cleanly(&chip, &program, "CSRs"));
    let picorv32 = Chip::from_preset("picorv32").unwrap();
    for csr in (0xc00..0xc04).chain(0xc80..0xc84).chain([MSTATUS, 0xb00]) {
        for (op, source) in [(Csrrs, 0), (Csrrs, 1), (Csrrc, 0), (Csrrsi, 0)] {
            let program = assemble_program([immediate(op, 10, source, csr)]);
            let label = format!("{op:?} of CSR {csr:#x} with source {source}");
            // PicoRV32 implements only `csrrs rd, csr, x0`, of cycle, time and instret.
            if (op, source) == (Csrrs, 0) && matches!(csr & !0x80, 0xc00..=0xc02) {
                assert_exits_cleanly(&picorv32, &program, &label);
            } else {
                assert_traps_at(&picorv32, &program, RAM, &label);
            }
        }
    }
}

#[test]
#[ignore = "needs Verilator"]
fn user_mode_traps_match() {
    use Op::*;
    const WFI: u32 = 0x1050_0073;
    const TRAP_WFI: u32 = 1 << 21;
    let instructions = [
        encode::ECALL,
        encode::EBREAK,
        encode::MRET,
        WFI,
        immediate(Csrrs, 10, 0, MSTATUS),
        immediate(Csrrs, 10, 0, 0xc00),
    ];
    let cases = instructions.into_iter().flat_map(|instruction| {
        [NOP, SHORT_NOP].map(|padding| {
            let status =
                [&[padding][..], &constant(10, TRAP_WFI), &[immediate(Csrrw, 0, 10, MSTATUS)]]
                    .concat();
            let enter = [
                encode::upper(Auipc, 10, 0),
                immediate(Add, 10, 10, 16),
                immediate(Csrrw, 0, 10, MEPC),
                encode::MRET,
            ];
            [&status[..], &enter, &[NOP, instruction]].concat()
        })
    });
    let program = assemble_with_handler(cases);
    list_ibex_chips().for_each(|chip| assert_exits_cleanly(&chip, &program, "user mode"));
}

#[test]
#[ignore = "needs Verilator"]
fn accesses_at_memory_boundaries_match() {
    use Op::*;
    for chip in list_ibex_chips() {
        let ends = MemoryRegion::ALL.map(|region| {
            region.get_base_address() + chip.get_memory(region).unwrap().bytes.0 as u32
        });
        let mut cases = Vec::new();
        for boundary in ends.into_iter().chain([
            MemoryRegion::Rom.get_base_address(),
            64,
            UART,
            UART + 8,
            CYCLE_COUNTER,
        ]) {
            for offset in -4..4 {
                let loads = [Lb, Lh, Lw].map(|op| immediate(op, 11, 10, offset));
                let stores = [Sb, Sh, Sw].map(|op| store(op, 10, 10, offset));
                let read_only = matches!(
                    MemoryRegion::from_address(boundary),
                    Some(MemoryRegion::Rom | MemoryRegion::Flash)
                );
                // The simulator rejects a device access that spans two words.
                let in_device = |bits| {
                    boundary >> 28 == UART >> 28
                        && (offset & 3) as u32 + decode(bits).op.get_access_size().unwrap() > 4
                };
                for access in loads
                    .into_iter()
                    .chain(stores.into_iter().filter(|_| !read_only))
                    .filter(|&bits| !in_device(bits))
                {
                    cases.push(
                        [&constant(10, boundary)[..], &[access, immediate(Lw, 11, 10, -4)]]
                            .concat(),
                    );
                }
            }
        }
        assert_exits_cleanly(&chip, &assemble_with_handler(cases), "edges");
    }
}

#[test]
#[ignore = "needs Verilator"]
fn fetches_at_memory_boundaries_match() {
    let ret = immediate(Op::Jalr, 0, 1, 0);
    let tails: [&[u32]; 5] =
        [&[NOP, ret], &[NOP, ret, SHORT_NOP], &[SHORT_NOP, NOP], &[NOP, SHORT_NOP], &[NOP, NOP]];
    for chip in list_ibex_chips()
        .chain([build_memory_variants(&Chip::from_preset("picorv32").unwrap()).remove(1)])
    {
        for (region, (case, code)) in MemoryRegion::ALL
            .into_iter()
            .flat_map(|region| std::iter::repeat(region).zip(tails.iter().enumerate()))
        {
            let end = region.get_base_address() + chip.get_memory(region).unwrap().bytes.0 as u32;
            let mut tail = build_segment(0, code);
            // The last case leaves half of an instruction outside the memory.
            tail.bytes.truncate(if case == tails.len() - 1 { 6 } else { 16 });
            tail.memory_bytes = tail.bytes.len() as u32;
            tail.address = end - tail.memory_bytes;
            let calls = [tail.address, end - 2, end, end + 2].map(|target| {
                [&constant(10, target)[..], &[immediate(Op::Jalr, 1, 10, 0)]].concat()
            });
            let mut program = match chip.core.get_timing().privileged {
                Some(_) => assemble_with_handler(calls),
                // PicoRV32 has no bus errors, and reads the missing half as zeros.
                None if case == tails.len() - 1 => continue,
                None => assemble_program(calls.concat()),
            };
            program.segments.push(tail);
            let label = format!("tail {case} of {region:?}");
            match chip.core.get_timing().privileged {
                Some(_) => assert_exits_cleanly(&chip, &program, &label),
                // After the first call returns, the second decodes the upper half of `ret`: illegal.
                None if case == 0 => assert_traps_at(&chip, &program, end - 2, &label),
                // Without a handler, the first fetch beyond the memory ends the run.
                None => assert_traps_at(&chip, &program, end, &label),
            }
        }
    }
}
