//! Invariants that hold for any input. The fuzz targets use them too.

use sim::chip::{Chip, MemoryRegion};
use sim::fault::Fault;
use sim::isa::{Op, encode};
use sim::machine::{Engine, JitDiagnostics, Machine, RunResult};
use sim::program::Program;
use sim::units::Cycles;

/// Returns small chips that combine every core with every kind of memory.
pub fn create_chips() -> Vec<Chip> {
    let memories = [
        "ram: (bytes: 65536)",
        "ram: (bytes: 60004, access: WaitStates(1)), rom: (bytes: 4096, access: WaitStates(2)),
         flash: (bytes: 4096, access: WaitStates(5))",
        "ram: (bytes: 65536),
         flash: (bytes: 4096, access: WaitStates(3), cache: (bytes: 256, line_bytes: 16))",
        "ram: (bytes: 65536), flash: (bytes: 4096, cache: (bytes: 8, line_bytes: 4))",
    ];
    let chip = |core, memories| {
        Chip::from_ron(&format!("(core: {core}, clock_hz: 1000000, {memories})"), core).unwrap()
    };
    let cores = ["IbexSmall", "IbexFast", "Picorv32"];
    cores.iter().flat_map(|core| memories.map(|memories| chip(core, memories))).collect()
}

/// Runs a machine on each engine with Cranelift's verifier on, and asserts that all end in the same
/// state. Returns that result and state, and the most instructions that one engine ran translated.
#[track_caller]
pub fn compare_engines(load: impl Fn() -> Machine) -> (Result<RunResult, Fault>, Machine, u64) {
    let mut reference = load();
    let result = reference.run(Engine::Interpreter);
    let mut translated_count = 0;
    for engine in [Engine::EagerTranslator(1), Engine::EagerTranslator(9), Engine::Translator] {
        let mut machine = load();
        let mut diagnostics = JitDiagnostics { verify_ir: true, ..JitDiagnostics::default() };
        assert_eq!(machine.run_with_diagnostics(engine, &mut diagnostics), result, "{engine:?}");
        assert_eq!(machine.registers(), reference.registers(), "{engine:?}");
        assert_eq!(
            (machine.pc(), machine.counts()),
            (reference.pc(), reference.counts()),
            "{engine:?}"
        );
        let [actual, expected] =
            [&machine, &reference].map(|machine| machine.memory().get_region(MemoryRegion::Ram));
        assert!(actual == expected, "RAM differs on {engine:?}");
        translated_count = translated_count.max(diagnostics.translated_instruction_count);
    }
    (result, reference, translated_count)
}

/// Like [`compare_engines`], and asserts that at least half of the instructions ran translated.
#[track_caller]
pub fn run_everywhere(load: impl Fn() -> Machine) -> (Result<RunResult, Fault>, Machine) {
    let (result, machine, translated_count) = compare_engines(load);
    let total = machine.counts().instructions;
    assert!(2 * translated_count >= total.max(1), "{translated_count} of {total} were translated");
    (result, machine)
}

/// Loads, runs and profiles `bytes` as an ELF file. Returns whether it loaded and ran to its exit.
pub fn check_elf(bytes: &[u8]) -> bool {
    let Ok(program) = Program::from_elf(bytes) else { return false };
    let Ok(mut machine) = Machine::new(&Chip::default(), program) else { return false };
    machine.set_max_cycles(Cycles(2000));
    let Ok((exit, profile)) = machine.profile_run(Engine::Translator, None) else { return false };
    assert_eq!(profile.create_report().cycles, exit.counts.cycles);
    true
}

/// Compares the engines on `bytes` as a loop body, and returns the translated instruction count. On
/// Ibex a handler skips each halfword that traps. Registers initially point to the start, middle
/// and end of each memory.
pub fn check_code(chip: &Chip, bytes: &[u8]) -> u64 {
    const HANDLER: u32 = MemoryRegion::Ram.get_base_address();
    const SCRATCH: u8 = 31;
    let csr = |op, rd, number, rs1| encode::immediate(op, rd, rs1, number);
    let (mtvec, mepc, mret) = (0x305, 0x341, 0x3020_0073);
    let mut words = vec![
        csr(Op::Csrrs, SCRATCH, mepc, 0),
        encode::immediate(Op::Add, SCRATCH, SCRATCH, 2),
        csr(Op::Csrrw, 0, mepc, SCRATCH),
        mret,
    ];
    let entry = HANDLER + 4 * words.len() as u32;
    if chip.core.get_timing().privileged.is_some() {
        words.extend(encode::constant(SCRATCH, HANDLER));
        words.push(csr(Op::Csrrw, 0, mtvec, SCRATCH));
    }
    let addresses = MemoryRegion::ALL.into_iter().flat_map(|region| {
        let bytes = chip.get_memory(region).map_or(0, |memory| memory.bytes.0 as u32);
        [bytes / 2, bytes, 0].map(|offset| region.get_base_address() + offset)
    });
    for (register, address) in (2..SCRATCH).zip(addresses.cycle()) {
        words.extend(encode::constant(register, address));
    }
    let body = &bytes[..bytes.len().min(1024) & !1];
    // Two `c.nop`s complete any partial instruction at the end of the body.
    let close = [0x0001_0001, encode::jal(0, -(body.len() as i32) - 4)];
    let code = [bytemuck::cast_slice(&words), body, bytemuck::cast_slice(&close)].concat();
    let mut program = Program::from_code(HANDLER, code);
    program.entry = entry;
    let (.., translated_count) = compare_engines(|| {
        let mut machine = Machine::new(chip, program.clone()).unwrap();
        machine.set_max_cycles(Cycles(30_000));
        machine
    });
    translated_count
}
