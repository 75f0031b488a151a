//! Control and status registers: Ibex's machine mode, and PicoRV32's counters.

use crate::fault::FaultCause;
use crate::isa::{Instruction, Op};

const MSTATUS: i32 = 0x300;
const MIE: i32 = 0x304;

const STATUS_MIE: u32 = 1 << 3;
const STATUS_MPIE: u32 = 1 << 7;
const STATUS_MPP: u32 = 3 << 11;
const STATUS_MPRV: u32 = 1 << 17;
const STATUS_TW: u32 = 1 << 21;

/// Bits of Ibex's `cpuctrlsts`: an exception is being handled; a second one occurred in the
/// handler.
const IN_EXCEPTION: u32 = 1 << 6;
const DOUBLE_FAULT: u32 = 1 << 7;
/// `mret`, `wfi` and `dret`, which Ibex counts as retired even where they trap.
const COUNTED_THOUGH_ILLEGAL: [u32; 3] = [0x3020_0073, 0x1050_0073, 0x7b20_0073];

/// The cycle and retired-instruction counts at a CSR access.
#[derive(Clone, Copy)]
pub(crate) struct CounterSnapshot {
    pub cycle: u64,
    pub instructions: u64,
}

/// A 64-bit counter that a program may set or stop.
#[derive(Clone, Copy, Debug)]
struct Counter {
    /// The value minus the source counter while running; the value itself while stopped.
    offset: u64,
    running: bool,
}

impl Counter {
    fn read(self, source: u64) -> u64 {
        if self.running { self.offset.wrapping_add(source) } else { self.offset }
    }

    /// Sets the counter to `value` as of the next increment of `source`.
    fn restart(&mut self, source: u64, value: u64, running: bool) {
        let offset = if running { value.wrapping_sub(source + 1) } else { value };
        *self = Self { offset, running };
    }

    fn write(&mut self, source: u64, high: bool, word: u32) {
        let shift = if high { 32 } else { 0 };
        let value = self.read(source) & !(0xffff_ffff << shift) | u64::from(word) << shift;
        self.restart(source, value, self.running);
    }

    fn set_running(&mut self, source: u64, running: bool) {
        self.restart(source, self.read(source + 1), running);
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Csrs {
    cycle: Counter,
    instret: Counter,
    user_mode: bool,
    mstatus: u32,
    mie: u32,
    /// `None` until the program installs a handler.
    handler: Option<u32>,
    mscratch: u32,
    mepc: u32,
    mcause: u32,
    mtval: u32,
    cpuctrlsts: u32,
}

impl Csrs {
    /// The counters start at the boot stub's totals, plus one cycle for a straddling entry point.
    pub fn new(privileged: bool, entry_straddles: bool) -> Self {
        let (cycles, instructions) = if privileged { (6, 3) } else { (16, 4) };
        Self {
            cycle: Counter { offset: cycles + u64::from(entry_straddles), running: true },
            instret: Counter { offset: instructions, running: true },
            user_mode: false,
            mstatus: STATUS_MPIE,
            mie: 0,
            handler: None,
            mscratch: 0,
            mepc: 0,
            mcause: 0,
            mtval: 0,
            cpuctrlsts: 0,
        }
    }

    /// Executes `rdcycle`, `rdtime`, `rdinstret` or their high halves, on a core with no other
    /// CSRs.
    pub fn read_counter(&self, instruction: Instruction, now: CounterSnapshot) -> Option<u32> {
        let value = match (instruction.op, instruction.rs1, instruction.imm & !0x80) {
            (Op::Csrrs, 0, 0xc00 | 0xc01) => self.cycle.read(now.cycle),
            (Op::Csrrs, 0, 0xc02) => self.instret.read(now.instructions),
            _ => return None,
        };
        Some(select_half(value, instruction.imm))
    }

    /// Executes a CSR instruction whose `rs1` holds `register`. Returns the old value and whether
    /// the pipeline flushes, or `None` if the access is illegal.
    pub fn execute_access(
        &mut self,
        Instruction { op, rs1, imm: number, .. }: Instruction,
        register: u32,
        now: CounterSnapshot,
    ) -> Option<(u32, bool)> {
        let old = self.read(number, now).filter(|_| !self.user_mode)?;
        let immediate = matches!(op, Op::Csrrwi | Op::Csrrsi | Op::Csrrci);
        let operand = if immediate { rs1.into() } else { register };
        let (new, may_enable) = match op {
            Op::Csrrw | Op::Csrrwi => (operand, true),
            _ if rs1 == 0 => return Some((old, false)),
            Op::Csrrs | Op::Csrrsi => (old | operand, true),
            _ => (old & !operand, false),
        };
        let read_only = number >> 10 == 3;
        (!read_only).then(|| {
            self.write(number, new, now);
            (old, may_enable && matches!(number, MSTATUS | MIE))
        })
    }

    fn read(&self, number: i32, now: CounterSnapshot) -> Option<u32> {
        Some(match number {
            MSTATUS => self.mstatus,
            0x301 => 0x4010_1104, // misa
            MIE => self.mie,
            0x305 => self.handler.unwrap_or(0x1000) | 1,
            0x320 => u32::from(!self.cycle.running) | u32::from(!self.instret.running) << 2,
            0x340 => self.mscratch,
            0x341 => self.mepc,
            0x342 => self.mcause,
            0x343 => self.mtval,
            0x7c0 => self.cpuctrlsts,
            0xb00 | 0xb80 => select_half(self.cycle.read(now.cycle), number),
            0xb02 | 0xb82 => select_half(self.instret.read(now.instructions), number),
            0xf12 => 22, // marchid
            // mcounteren, menvcfg(h), mstatush, mip, secureseed and the other identifiers.
            0x306 | 0x30a | 0x31a | 0x310 | 0x344 | 0x7c1 | 0xf11 | 0xf13..=0xf15 => 0,
            // Performance counters and event selectors that this configuration omits.
            0x323..=0x33f | 0xb03..=0xb1f | 0xb83..=0xb9f => 0,
            _ => return None,
        })
    }

    fn write(&mut self, number: i32, value: u32, now: CounterSnapshot) {
        match number {
            MSTATUS => {
                let mode = if value & STATUS_MPP == STATUS_MPP { STATUS_MPP } else { 0 };
                self.mstatus = value & (STATUS_MIE | STATUS_MPIE | STATUS_MPRV | STATUS_TW) | mode;
            }
            MIE => self.mie = value & 0x7fff_0888,
            0x305 => self.handler = Some(value & !0xff),
            0x320 => {
                self.cycle.set_running(now.cycle, value & 1 == 0);
                self.instret.set_running(now.instructions, value & 4 == 0);
            }
            0x340 => self.mscratch = value,
            0x341 => self.mepc = value & !1,
            0x342 if value >> 30 == 3 => self.mcause = value | !31,
            0x342 => self.mcause = value & (1 << 31 | 31),
            0x343 => self.mtval = value,
            0x7c0 => self.cpuctrlsts = value & (IN_EXCEPTION | DOUBLE_FAULT),
            0xb00 | 0xb80 => self.cycle.write(now.cycle, number == 0xb80, value),
            0xb02 | 0xb82 => self.instret.write(now.instructions, number == 0xb82, value),
            _ => {}
        }
    }

    /// Takes the exception `cause` at `pc` and returns the handler's address. Returns `None` if
    /// `cause` is not an exception, no handler is installed, or the handler's first instruction
    /// trapped. `fetch_address` is the `mtval` of an instruction access fault.
    pub fn enter_trap(&mut self, cause: FaultCause, pc: u32, fetch_address: u32) -> Option<u32> {
        let handler = self.handler.filter(|&handler| handler != pc)?;
        (self.mcause, self.mtval) = match cause {
            FaultCause::InstructionAccessFault => (1, fetch_address),
            FaultCause::Illegal(bits) => (2, bits),
            FaultCause::Ebreak => (3, 0),
            FaultCause::LoadAccessFault(address) => (5, address),
            FaultCause::StoreAccessFault(address) => (7, address),
            FaultCause::Ecall => (if self.user_mode { 8 } else { 11 }, 0),
            _ => return None,
        };
        let enabled = if self.mstatus & STATUS_MIE != 0 { STATUS_MPIE } else { 0 };
        let mode = if self.user_mode { 0 } else { STATUS_MPP };
        self.mstatus = self.mstatus & (STATUS_MPRV | STATUS_TW) | enabled | mode;
        self.user_mode = false;
        self.mepc = pc;
        self.cpuctrlsts |= IN_EXCEPTION | (self.cpuctrlsts & IN_EXCEPTION) << 1;
        let counted =
            matches!(cause, FaultCause::Illegal(bits) if COUNTED_THOUGH_ILLEGAL.contains(&bits));
        self.instret.offset =
            self.instret.offset.wrapping_add((counted && self.instret.running).into());
        Some(handler)
    }

    /// Executes `mret`. Returns `mepc`, or `None` in user mode.
    pub fn execute_mret(&mut self) -> Option<u32> {
        if self.user_mode {
            return None;
        }
        self.user_mode = self.mstatus & STATUS_MPP == 0;
        let preserved = if self.user_mode { STATUS_TW } else { STATUS_TW | STATUS_MPRV };
        let enabled = if self.mstatus & STATUS_MPIE != 0 { STATUS_MIE } else { 0 };
        self.mstatus = self.mstatus & preserved | STATUS_MPIE | enabled;
        self.cpuctrlsts &= !IN_EXCEPTION;
        Some(self.mepc)
    }

    /// Whether `wfi` is illegal now.
    pub fn forbids_wfi(&self) -> bool {
        self.user_mode && self.mstatus & STATUS_TW != 0
    }
}

/// Returns the half of the 64-bit counter `value` that CSR `number` reads.
fn select_half(value: u64, number: i32) -> u32 {
    (if number & 0x80 == 0 { value } else { value >> 32 }) as u32
}
