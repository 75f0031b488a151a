//! The semantics of each instruction.

use super::{BusObserver, DataAccess, RetiredInstruction};
use crate::fault::FaultCause;
use crate::isa::{Instruction, Op, SP};
use crate::machine::Machine;
use crate::machine::csr::CounterSnapshot;
use crate::timing::{DecodedInstruction, Fetch, MisalignedFetchPenalty};
use crate::units::Cycles;

impl Machine {
    /// Executes the instruction at the pc. On error, the machine's state is unchanged.
    #[inline(always)]
    pub(crate) fn execute_instruction(
        &mut self,
        observer: &mut impl BusObserver,
    ) -> Result<RetiredInstruction, FaultCause> {
        let pc = self.hart.pc;
        let Some(&decoded) = self.decode_cache.fetch_instruction(pc, &self.memory, &self.timing)
        else {
            return self.take_trap(FaultCause::InstructionAccessFault, 0, observer);
        };
        // Devices observe the counters with this instruction included.
        let counts = &mut self.hart.counts;
        let before = counts.cycles;
        counts.cycles.0 += u64::from(decoded.latency.base_cycles);
        counts.instructions += 1;
        match self.execute_decoded(pc, decoded, observer) {
            Ok(retired) => Ok(retired),
            Err(cause) => {
                self.hart.counts.cycles = before;
                self.hart.counts.instructions -= 1;
                self.take_trap(cause, decoded.bits, observer)
            }
        }
    }

    #[inline(always)]
    fn execute_decoded(
        &mut self,
        pc: u32,
        decoded: DecodedInstruction,
        observer: &mut impl BusObserver,
    ) -> Result<RetiredInstruction, FaultCause> {
        use Op::*;
        let DecodedInstruction { instruction, bits, latency, length } = decoded;
        let hart = &mut *self.hart;
        let (a, rs2_value) =
            (hart.x[instruction.rs1 as usize % 32], hart.x[instruction.rs2 as usize % 32]);
        let imm = instruction.imm as u32;
        let (b, address) = (rs2_value.wrapping_add(imm), a.wrapping_add(imm));
        let next_pc = pc.wrapping_add(length.into());
        let (mut target, mut access, mut refetch_cycles) = (None, None, 0);

        macro_rules! branch {
            ($taken:expr) => {{
                if $taken {
                    hart.counts.cycles.0 = hart.counts.cycles.0
                        + u64::from(latency.alternate_cycles)
                        - u64::from(latency.base_cycles);
                    target = Some(pc.wrapping_add(imm));
                }
                0
            }};
        }
        macro_rules! load {
            ($type:ty) => {{
                let bytes = size_of::<$type>() as u32;
                let value = self.load_data(pc, address, bytes, observer)?;
                access = Some(DataAccess { address, bytes, value, store: false });
                value as $type as u32
            }};
        }
        macro_rules! store {
            ($type:ty) => {{
                let (bytes, value) = (size_of::<$type>() as u32, rs2_value as $type as u32);
                self.store_data(pc, address, bytes, value, observer)?;
                access = Some(DataAccess { address, bytes, value, store: true });
                0
            }};
        }
        macro_rules! multiply {
            ($product:expr) => {{
                hart.counts.multiplies += 1;
                $product as u32
            }};
        }

        let value = match instruction.op {
            Lui => imm,
            Auipc => pc.wrapping_add(imm),
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Sll => a.wrapping_shl(b),
            Srl => a.wrapping_shr(b),
            Sra => (a as i32).wrapping_shr(b) as u32,
            Slt => u32::from((a as i32) < b as i32),
            Sltu => u32::from(a < b),
            Xor => a ^ b,
            Or => a | b,
            And => a & b,
            Mul => multiply!(a.wrapping_mul(b)),
            Mulh => multiply!((i64::from(a as i32) * i64::from(b as i32)) >> 32),
            Mulhsu => multiply!((i64::from(a as i32) * i64::from(b)) >> 32),
            Mulhu => multiply!((u64::from(a) * u64::from(b)) >> 32),
            Div | Divu | Rem | Remu if b == 0 => {
                hart.counts.cycles.0 = hart.counts.cycles.0 + u64::from(latency.alternate_cycles)
                    - u64::from(latency.base_cycles);
                if matches!(instruction.op, Div | Divu) { u32::MAX } else { a }
            }
            Div => (a as i32).wrapping_div(b as i32) as u32,
            Rem => (a as i32).wrapping_rem(b as i32) as u32,
            Divu => a / b,
            Remu => a % b,
            Lb => load!(i8),
            Lh => load!(i16),
            Lw => load!(u32),
            Lbu => load!(u8),
            Lhu => load!(u16),
            Sb => store!(u8),
            Sh => store!(u16),
            Sw => store!(u32),
            Beq => branch!(a == rs2_value),
            Bne => branch!(a != rs2_value),
            Blt => branch!((a as i32) < rs2_value as i32),
            Bge => branch!(a as i32 >= rs2_value as i32),
            Bltu => branch!(a < rs2_value),
            Bgeu => branch!(a >= rs2_value),
            Jal if imm == 0 => return Err(FaultCause::Deadlock),
            Jal => {
                target = Some(pc.wrapping_add(imm));
                next_pc
            }
            Jalr => {
                target = Some(address & !1);
                next_pc
            }
            Fence => 0,
            Custom => {
                let custom =
                    self.custom_instructions.find(bits).ok_or(FaultCause::Illegal(bits))?;
                hart.counts.cycles.0 += u64::from(custom.cycles);
                hart.counts.multiplies += u64::from(custom.operation.multiplies());
                custom.compute(hart.x[instruction.rd as usize % 32], a, b)
            }
            Csrrw | Csrrs | Csrrc | Csrrwi | Csrrsi | Csrrci => {
                let value;
                (value, refetch_cycles) = self.access_csr(bits, latency.base_cycles, a)?;
                value
            }
            FenceI | Mret | Ecall | Ebreak | Wfi | Illegal => {
                target = Some(self.execute_system(instruction.op, bits, next_pc)?);
                0
            }
        };

        if instruction.rd == SP {
            self.check_stack(pc, instruction, value)?;
        }
        let hart = &mut *self.hart;
        hart.x[instruction.rd as usize % 32] = value;
        hart.x[0] = 0;
        if let Some(target) = target {
            let fetch_penalty =
                self.timing.get_target_fetch_penalty(self.memory.is_straddling(target));
            hart.counts.cycles.0 += u64::from(fetch_penalty);
            let late_penalty = if self.timing.straddle == MisalignedFetchPenalty::Always {
                0
            } else {
                fetch_penalty
            };
            refetch_cycles = u64::from(latency.refetch_cycles) + u64::from(late_penalty);
        }
        hart.pc = target.unwrap_or(next_pc);
        Ok(RetiredInstruction {
            pc,
            bits,
            next_pc: hart.pc,
            written: (instruction.rd != 0).then_some((instruction.rd, value)),
            access,
            trapped: false,
            redirected: target.is_some(),
            cycle: hart.counts.get_elapsed_cycles() - Cycles(refetch_cycles),
        })
    }

    #[inline(never)]
    fn check_stack(
        &mut self,
        pc: u32,
        instruction: Instruction,
        new: u32,
    ) -> Result<(), FaultCause> {
        let hart = &mut *self.hart;
        self.stack_monitor.record_sp_change(pc, instruction, hart.x[usize::from(SP)], new)?;
        (hart.min_sp, hart.stack_limit) = (self.stack_monitor.min_sp, self.stack_monitor.limit);
        Ok(())
    }

    /// Executes a CSR instruction. Returns the old value and the flush cycles after retirement.
    #[inline(never)]
    fn access_csr(
        &mut self,
        bits: u32,
        cycles: u16,
        register: u32,
    ) -> Result<(u32, u64), FaultCause> {
        let instruction = crate::isa::decode(bits);
        let counts = &mut self.hart.counts;
        let mut now = CounterSnapshot {
            cycle: counts.get_elapsed_cycles().0,
            instructions: counts.instructions - 1,
        };
        let illegal = FaultCause::Illegal(bits);
        let Some(privileged) = self.timing.privileged else {
            now.cycle -= u64::from(cycles);
            return Ok((self.csrs.read_counter(instruction, now).ok_or(illegal)?, 0));
        };
        let (value, flushes) =
            self.csrs.execute_access(instruction, register, now).ok_or(illegal)?;
        let refetch_cycles = if flushes { privileged.flush.into() } else { 0 };
        counts.cycles.0 += refetch_cycles;
        Ok((value, refetch_cycles))
    }

    /// Executes an instruction that always redirects or traps. Returns the next pc.
    #[cold]
    fn execute_system(&mut self, op: Op, bits: u32, next_pc: u32) -> Result<u32, FaultCause> {
        let privileged = self.timing.privileged.is_some();
        match op {
            // Stores already invalidate the decode cache.
            Op::FenceI if self.timing.fence_i.is_some() => Ok(next_pc),
            Op::Mret if privileged => self.csrs.execute_mret().ok_or(FaultCause::Illegal(bits)),
            Op::Wfi if privileged && !self.csrs.forbids_wfi() => Err(FaultCause::Deadlock),
            Op::Ecall => Err(FaultCause::Ecall),
            Op::Ebreak => Err(FaultCause::Ebreak),
            _ => Err(FaultCause::Illegal(bits)),
        }
    }

    /// Enters the program's trap handler for `cause`, or returns `cause` if there is none.
    #[cold]
    fn take_trap(
        &mut self,
        cause: FaultCause,
        bits: u32,
        observer: &mut impl BusObserver,
    ) -> Result<RetiredInstruction, FaultCause> {
        let pc = self.hart.pc;
        let latency = self.timing.privileged.ok_or(cause)?.trap;
        let half_fetched = self.memory.read_halfword(pc).is_some();
        let fetch_address = if half_fetched { pc.wrapping_add(2) } else { pc };
        self.hart.pc = self.csrs.enter_trap(cause, pc, fetch_address).ok_or(cause)?;
        let retire = match cause {
            FaultCause::LoadAccessFault(_) => {
                u64::from(self.timing.load) + self.complete_faulting_access(bits, observer)
            }
            FaultCause::StoreAccessFault(_) => {
                u64::from(self.timing.store) + self.complete_faulting_access(bits, observer)
            }
            // The instruction's length is unknown, so the core fetches a second word.
            FaultCause::InstructionAccessFault if !half_fetched => {
                u64::from(latency.retire)
                    + u64::from(self.timing.get_target_fetch_penalty(pc & 2 != 0))
            }
            _ => latency.retire.into(),
        };
        let hart = &mut *self.hart;
        let cycle = hart.counts.get_elapsed_cycles() + Cycles(retire);
        hart.counts.cycles.0 += retire + u64::from(latency.after);
        Ok(RetiredInstruction {
            pc,
            bits,
            next_pc: hart.pc,
            written: None,
            access: None,
            trapped: true,
            redirected: true,
            cycle,
        })
    }
}
