//! A seeded random program generator, for differential tests of the interpreter, JIT and RTL.
//!
//! A program is a loop around a random body that calls random functions. It has forward branches,
//! counted inner loops, jump tables, compressed and 32-bit instructions at either alignment, and
//! data accesses to every memory. It always exits.

use platform::board::{CYCLE_COUNTER, EXIT, RAM, UART};
use rand::rngs::ChaCha8Rng;
use rand::{Rng, RngExt, SeedableRng};

use crate::address_map::MemoryRegion;
use crate::isa::{Class, Op, Register, SP, decode, encode};
use crate::machine::MachineConfig;
use crate::program::{Program, Segment};
use crate::timing::CoreTiming;

/// The size of a random program.
#[derive(Clone, Copy, Debug)]
pub struct GeneratorOptions {
    /// The number of fragments in the body, at most 20,000. Each executes about four instructions.
    pub fragment_count: usize,
    /// The number of iterations of the body.
    pub iteration_count: u32,
}

/// The size of the random data in each memory. RAM must also hold the code.
pub const DATA_BYTES: u32 = 2048;

// Registers that random instructions never write. Compressed instructions can encode s0 and s1.
const RA: Register = 1;
const LOOP_COUNTER: Register = 3;
const INNER_LOOP_COUNTER: Register = 4;
/// Points into the middle of RAM's data.
const DATA: Register = 8;
/// Holds computed addresses.
const POINTER: Register = 9;
/// The trap handler's scratch register.
const HANDLER_SCRATCH: Register = 31;

const HANDLER: u32 = RAM + 0x1000;
const FUNCTION_COUNT: usize = 6;

/// Generates the program for `seed`, using only instructions that `config`'s core can execute.
pub fn generate_program(
    seed: u64,
    config: impl Into<MachineConfig>,
    options: GeneratorOptions,
) -> Program {
    let config = config.into();
    let holds_data =
        |region: &MemoryRegion| config.memory_map.get_size(*region) >= u64::from(DATA_BYTES);
    let mut generator = ProgramGenerator {
        rng: ChaCha8Rng::seed_from_u64(seed),
        timing: config.timing,
        regions: MemoryRegion::ALL.into_iter().filter(holds_data).collect(),
        code: Vec::new(),
        functions: Vec::new(),
        data: Vec::new(),
    };
    let entry = generator.emit_program(options);
    let mut program = Program::from_code(HANDLER, generator.code);
    program.entry = entry;
    for address in generator.data {
        let mut bytes = vec![0; DATA_BYTES as usize];
        generator.rng.fill_bytes(&mut bytes);
        program.segments.push(Segment { address, bytes, memory_bytes: DATA_BYTES });
    }
    program
}

struct ProgramGenerator {
    rng: ChaCha8Rng,
    timing: CoreTiming,
    regions: Vec<MemoryRegion>,
    code: Vec<u8>,
    functions: Vec<u32>,
    /// The start address of each block of random data.
    data: Vec<u32>,
}

/// The nesting context of a fragment, which limits its contents.
#[derive(Clone, Copy)]
struct Nesting {
    depth: u32,
    in_loop: bool,
}

impl ProgramGenerator {
    fn get_pc(&self) -> u32 {
        HANDLER + self.code.len() as u32
    }

    fn emit_instruction(&mut self, bits: u32) {
        self.code.extend(&bits.to_le_bytes()[..crate::isa::get_length(bits) as usize]);
    }

    fn patch_instruction(&mut self, address: u32, bits: u32) {
        let length = crate::isa::get_length(bits) as usize;
        self.code[(address - HANDLER) as usize..][..length]
            .copy_from_slice(&bits.to_le_bytes()[..length]);
    }

    fn emit_constant(&mut self, rd: Register, value: u32) {
        encode::constant(rd, value).into_iter().for_each(|bits| self.emit_instruction(bits));
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len() as u32) as usize]
    }

    fn is_one_in(&mut self, count: u32) -> bool {
        self.rng.random_ratio(1, count)
    }

    fn is_free(register: Register) -> bool {
        !matches!(
            register,
            RA | SP | LOOP_COUNTER | INNER_LOOP_COUNTER | DATA | POINTER | HANDLER_SCRATCH
        )
    }

    /// Picks a source register. Half are from a0 to a3, to create data dependencies.
    fn pick_source(&mut self) -> Register {
        if self.is_one_in(2) { self.rng.random_range(10..14) } else { self.rng.random_range(0..32) }
    }

    fn pick_destination(&mut self) -> Register {
        std::iter::repeat_with(|| self.pick_source())
            .find(|&register| Self::is_free(register))
            .unwrap_or(0)
    }

    /// Returns a random compressed instruction that satisfies `predicate`.
    fn pick_compressed(&mut self, predicate: impl Fn(crate::isa::Instruction) -> bool) -> u32 {
        let mut candidates = std::iter::repeat_with(|| self.rng.random_range(0..0x1_0000_u32));
        candidates.find(|&bits| bits & 3 != 3 && predicate(decode(bits))).unwrap_or(1)
    }

    fn emit_program(&mut self, options: GeneratorOptions) -> u32 {
        use Op::*;
        // The handler resumes at `mepc` + 4, so every trapping instruction is 4 bytes long or
        // padded.
        self.emit_instruction(encode::immediate(Csrrs, HANDLER_SCRATCH, 0, 0x341));
        self.emit_instruction(encode::immediate(Add, HANDLER_SCRATCH, HANDLER_SCRATCH, 4));
        self.emit_instruction(encode::immediate(Csrrw, 0, HANDLER_SCRATCH, 0x341));
        self.emit_instruction(encode::immediate(Csrrs, HANDLER_SCRATCH, 0, 0x342));
        self.emit_instruction(encode::immediate(Csrrs, 30, 0, 0x343));
        self.emit_instruction(encode::MRET);
        for _ in 0..FUNCTION_COUNT {
            self.emit_function();
        }
        let entry = self.get_pc();
        // Placeholders for the addresses of the data and the stack, which follow the code.
        self.emit_constant(DATA, 0);
        self.emit_constant(SP, 0);
        if self.timing.privileged.is_some() {
            self.emit_constant(POINTER, HANDLER);
            self.emit_instruction(encode::immediate(Csrrw, 0, POINTER, 0x305));
        }
        for register in (0..32).filter(|&register| Self::is_free(register)) {
            let value = self.rng.random();
            self.emit_constant(register, value);
        }
        self.emit_constant(LOOP_COUNTER, options.iteration_count.max(1));
        let body = self.get_pc();
        for _ in 0..options.fragment_count.min(20_000) {
            self.emit_fragment(Nesting { depth: 0, in_loop: false });
        }
        self.emit_instruction(encode::immediate(Add, LOOP_COUNTER, LOOP_COUNTER, -1));
        self.emit_instruction(encode::branch(Beq, LOOP_COUNTER, 0, 8));
        self.emit_instruction(encode::jal(0, body.wrapping_sub(self.get_pc()) as i32));
        self.emit_constant(POINTER, EXIT);
        self.emit_constant(10, 0x5555);
        self.emit_instruction(encode::store(Sw, 10, POINTER, 0));
        self.emit_instruction(encode::jal(0, 0));

        let data = (self.get_pc() + 64).next_multiple_of(64);
        let stack_top = data + DATA_BYTES + 1024;
        let pointers =
            [encode::constant(DATA, data + DATA_BYTES / 2), encode::constant(SP, stack_top)];
        for (address, bits) in (entry..).step_by(4).zip(pointers.into_iter().flatten()) {
            self.patch_instruction(address, bits);
        }
        self.data =
            self.regions.iter().map(|region| region.get_base_address()).chain([data]).collect();
        entry
    }

    /// Emits a function, which may call earlier ones. Compressed stores reach 256 bytes above `sp`,
    /// so `ra` is saved beyond the reach of every frame.
    fn emit_function(&mut self) {
        let start = self.get_pc();
        let frame = 16 * self.rng.random_range(1..5);
        self.emit_instruction(encode::immediate(Op::Add, SP, SP, -frame));
        self.emit_instruction(encode::store(Op::Sw, RA, SP, 768));
        for _ in 0..self.rng.random_range(0..10) {
            self.emit_fragment(Nesting { depth: 1, in_loop: true });
        }
        self.emit_instruction(encode::immediate(Op::Lw, RA, SP, 768));
        self.emit_instruction(encode::immediate(Op::Add, SP, SP, frame));
        let ret = self.choose(&[0x8082, encode::immediate(Op::Jalr, 0, RA, 0)]);
        self.emit_instruction(ret);
        self.functions.push(start);
    }

    fn emit_fragments(&mut self, outer: Nesting, in_loop: bool) {
        for _ in 0..self.rng.random_range(0..5) {
            self.emit_fragment(Nesting { depth: outer.depth + 1, in_loop });
        }
    }

    fn emit_fragment(&mut self, nesting: Nesting) {
        let may_nest = nesting.depth < 3;
        match self.rng.random_range(0..100) {
            0..22 => self.emit_data_access(),
            22..32 if may_nest => self.emit_forward_branch(nesting),
            32..35 if may_nest && !nesting.in_loop => self.emit_inner_loop(nesting),
            35..37 if nesting.depth < 2 => self.emit_jump_table(nesting),
            37..40 if !self.functions.is_empty() => self.emit_call(),
            40..42 => self.emit_system(),
            42..48 => {
                let (rd, any) = (self.pick_destination(), self.rng.random());
                let value = self.choose(&[0, 1, u32::MAX, 1 << 31, u32::MAX >> 1, any, any, any]);
                self.emit_constant(rd, value);
            }
            _ => self.emit_arithmetic(),
        }
    }

    fn emit_arithmetic(&mut self) {
        use Op::*;
        let (rd, rs1, rs2) = (self.pick_destination(), self.pick_source(), self.pick_source());
        let imm = self.rng.random_range(-2048..2048);
        let bits = match self.rng.random_range(0..12) {
            0..4 => self.pick_compressed(|instruction| {
                matches!(instruction.op.get_class(), Class::Alu | Class::Shift)
                    && Self::is_free(instruction.rd)
            }),
            4..6 => encode::registers(
                self.choose(&[Add, Sub, Sll, Slt, Sltu, Xor, Srl, Sra, Or, And]),
                rd,
                rs1,
                rs2,
            ),
            6..8 => encode::registers(
                self.choose(&[Mul, Mul, Mulh, Mulhsu, Mulhu, Div, Divu, Rem, Remu]),
                rd,
                rs1,
                rs2,
            ),
            8..10 => {
                encode::immediate(self.choose(&[Add, Add, Slt, Sltu, Xor, Or, And]), rd, rs1, imm)
            }
            10 => encode::immediate(self.choose(&[Sll, Srl, Sra]), rd, rs1, imm & 31),
            _ => encode::upper(self.choose(&[Lui, Auipc]), rd, self.rng.random()),
        };
        self.emit_instruction(bits);
    }

    /// Emits 1 to 3 loads and stores through a fixed or computed pointer.
    fn emit_data_access(&mut self) {
        use Op::*;
        let (mut base, mut writable) = (DATA, true);
        let misaligned = self.timing.second_word.is_some() && self.is_one_in(6);
        if self.is_one_in(2) {
            let (index, region) = (self.pick_source(), self.choose(&self.regions.clone()));
            let mask = if misaligned { 0x3ff } else { 0x3fc };
            self.emit_instruction(encode::immediate(And, POINTER, index, mask));
            self.emit_instruction(encode::upper(Lui, 30, region.get_base_address()));
            (base, writable) = (POINTER, region == MemoryRegion::Ram);
            if !writable && self.is_one_in(3) {
                // The same instructions access this memory or RAM, depending on the data.
                let other = self.pick_source();
                self.emit_instruction(encode::branch(Blt, index, other, 8));
                self.emit_instruction(encode::upper(Lui, 30, RAM));
            }
            self.emit_instruction(encode::registers(Add, POINTER, POINTER, 30));
        }
        for _ in 0..self.rng.random_range(1..4) {
            let store = writable && self.is_one_in(3);
            let op = if store {
                self.choose(&[Sb, Sh, Sw])
            } else {
                self.choose(&[Lb, Lh, Lw, Lbu, Lhu])
            };
            let alignment = if misaligned { 1 } else { op.get_access_size().unwrap_or(1) as i32 };
            let offset =
                self.rng.random_range(if base == DATA { -512..512 } else { 0..512 }) & -alignment;
            let bits = if self.is_one_in(3) {
                self.pick_compressed(|instruction| {
                    instruction.op == if store { Sw } else { Lw }
                        && (instruction.rs1 == base || instruction.rs1 == SP)
                        && Self::is_free(instruction.rd)
                })
            } else if store {
                encode::store(op, self.pick_source(), base, offset)
            } else {
                encode::immediate(op, self.pick_destination(), base, offset)
            };
            self.emit_instruction(bits);
            if base == POINTER && self.is_one_in(4) {
                self.emit_instruction(encode::immediate(Add, POINTER, POINTER, 4));
            }
        }
    }

    /// Emits a forward branch or jump over 0 to 4 fragments.
    fn emit_forward_branch(&mut self, nesting: Nesting) {
        use Op::*;
        let address = self.get_pc();
        if self.is_one_in(3) {
            let op = self.choose(&[Beq, Bne, Beq, Bne, Jal]);
            self.emit_instruction(1);
            (0..self.rng.random_range(0..4)).for_each(|_| self.emit_arithmetic());
            let offset = (self.get_pc() - address) as i32;
            let bits = self
                .pick_compressed(|found| found.op == op && found.imm == offset && found.rd == 0);
            return self.patch_instruction(address, bits);
        }
        self.emit_instruction(0x13);
        self.emit_fragments(nesting, nesting.in_loop);
        let offset = (self.get_pc() - address) as i32;
        let bits = match self.choose(&[Beq, Bne, Blt, Bge, Bltu, Bgeu, Jal]) {
            Jal => encode::jal(self.pick_destination(), offset),
            op => encode::branch(op, self.pick_source(), self.pick_source(), offset),
        };
        self.patch_instruction(address, bits);
    }

    fn emit_inner_loop(&mut self, nesting: Nesting) {
        let count = self.rng.random_range(1..8);
        self.emit_instruction(encode::immediate(Op::Add, INNER_LOOP_COUNTER, 0, count));
        let top = self.get_pc();
        self.emit_fragments(nesting, true);
        self.emit_instruction(encode::immediate(
            Op::Add,
            INNER_LOOP_COUNTER,
            INNER_LOOP_COUNTER,
            -1,
        ));
        self.emit_instruction(encode::branch(
            Op::Bne,
            INNER_LOOP_COUNTER,
            0,
            top.wrapping_sub(self.get_pc()) as i32,
        ));
    }

    /// Emits an indirect jump into a four-entry jump table whose cases fall through.
    fn emit_jump_table(&mut self, nesting: Nesting) {
        let (index, link) = (self.pick_source(), self.pick_destination());
        self.emit_instruction(encode::immediate(Op::And, 30, index, 12));
        self.emit_instruction(encode::upper(Op::Auipc, POINTER, 0));
        self.emit_instruction(encode::registers(Op::Add, POINTER, POINTER, 30));
        let odd = self.rng.random_range(0..2);
        self.emit_instruction(encode::immediate(Op::Jalr, link, POINTER, 12 + odd));
        let table = self.get_pc();
        (0..4).for_each(|_| self.emit_instruction(0x13));
        for address in (table..table + 16).step_by(4) {
            self.patch_instruction(address, encode::jal(0, (self.get_pc() - address) as i32));
            self.emit_fragments(Nesting { depth: 2, ..nesting }, nesting.in_loop);
        }
    }

    fn emit_call(&mut self) {
        let function = self.choose(&self.functions.clone());
        if self.is_one_in(2) {
            return self
                .emit_instruction(encode::jal(RA, function.wrapping_sub(self.get_pc()) as i32));
        }
        self.emit_constant(POINTER, function);
        let bits = self.choose(&[0x9482, encode::immediate(Op::Jalr, RA, POINTER, 0)]);
        self.emit_instruction(bits);
    }

    /// Emits a fence, a counter read, a device access or, if the core has them, a CSR access or
    /// trap.
    fn emit_system(&mut self) {
        use Op::*;
        let (rd, rs1) = (self.pick_destination(), self.pick_source());
        let privileged = self.timing.privileged.is_some();
        let bits = match self.rng.random_range(0..9) {
            0 if self.timing.fence_i.is_some() => encode::immediate(FenceI, 0, 0, 0),
            1 => {
                self.emit_constant(POINTER, CYCLE_COUNTER);
                encode::immediate(Lw, rd, POINTER, 0)
            }
            2 => {
                self.emit_constant(POINTER, UART);
                encode::store(Sb, rs1, POINTER, 0)
            }
            3 | 4 => {
                let counter = self.choose(&[0, 2, 0x80, 0x82]);
                encode::immediate(Csrrs, rd, 0, counter + if privileged { 0xb00 } else { 0xc00 })
            }
            5 if privileged => {
                let op = self.choose(&[Csrrw, Csrrs, Csrrc, Csrrwi, Csrrsi, Csrrci]);
                encode::immediate(op, rd, rs1, self.choose(&[0x340, 0x304, 0x342, 0x343]))
            }
            6 if privileged => self.choose(&[encode::ECALL, encode::EBREAK, u32::MAX, 0x0000_302f]),
            7 if privileged => {
                self.choose(&[encode::immediate(Lw, rd, 0, -64), encode::store(Sh, rs1, 0, -64)])
            }
            _ => encode::immediate(Fence, 0, 0, 0xff),
        };
        self.emit_instruction(bits);
    }
}
