//! The main loop, which alternates between the interpreter and compiled regions.

use super::Instrumentation;
use super::block_decoder::BlockDecoder;
use super::code_cache::{CodeCache, EntryPoint};
use super::compile_pool::CompilePoolGuard;
use super::emit::{ExitReason, ExitToken, SideExit};
use super::execution_profile::ExecutionProfile;
use super::native::CompileError;
use super::region_selection::RegionPlan;
use super::runtime::Runtime;
use crate::fault::FaultCause;
use crate::interpreter::BlockExit;

pub(super) struct Dispatcher<'a, 'p> {
    pub runtime: Runtime<'a>,
    pub profile: ExecutionProfile,
    pub code_cache: CodeCache,
    pub profiler: Option<&'p mut dyn Instrumentation>,
    /// `None` to compile synchronously.
    pub compile_pool: Option<CompilePoolGuard>,
    pub verify_ir: bool,
    /// The pc after the last region exit, call or indirect jump.
    pub origin: u32,
    pub exits_until_sample: u32,
    /// The first failed compilation, which stops the machine.
    pub compile_error: Option<CompileError>,
    /// The number of instructions retired in translated code.
    pub translated_count: u64,
}

impl Dispatcher<'_, '_> {
    pub fn run(&mut self) -> Result<(), FaultCause> {
        while !self.runtime.machine.is_stopped() {
            if self.profile.is_stale {
                let ranges = &self.runtime.machine.decode_cache.ranges;
                self.profile = ExecutionProfile::new(ranges);
                self.code_cache = CodeCache::new(ranges, self.code_cache.policy);
            }
            let pc = self.runtime.machine.pc();
            match self.code_cache.get_entry(pc) {
                Some(entry) if self.runtime.reset_budget() => self.run_translated(entry)?,
                None if self.count_execution(pc) => {
                    let decoder = BlockDecoder::new(self.runtime.machine, &self.profile);
                    self.translate_region(self.code_cache.plan_region(self.origin, pc, decoder))
                }
                _ => self.interpret_block()?,
            }
        }
        Ok(())
    }

    /// Counts an execution of the block at `pc`. Returns whether it should be translated now.
    #[inline(always)]
    fn count_execution(&mut self, pc: u32) -> bool {
        let Some(instruction) = self.profile.get_mut(pc) else { return false };
        instruction.execution_count = instruction.execution_count.saturating_add(1);
        let (count, policy) = (instruction.execution_count, self.code_cache.policy);
        if count <= policy.background_threshold {
            return false;
        }
        self.install_regions();
        !self.code_cache.is_disabled
            && !self.code_cache.is_translated_or_pending(pc)
            && (count > policy.hot_threshold
                || self.compile_pool.as_ref().is_some_and(CompilePoolGuard::has_capacity))
    }

    #[cold]
    fn translate_region(&mut self, plan: RegionPlan) {
        let counters = self.profiler.as_mut().map(|profiler| profiler.get_path_counters());
        let decoder = BlockDecoder::new(self.runtime.machine, &self.profile);
        let Some((job, dependencies)) = self.code_cache.prepare_job(plan, decoder, counters) else {
            self.code_cache.is_disabled = true;
            return;
        };
        for pc in dependencies {
            if let Some(instruction) = self.profile.get_mut(pc) {
                instruction.is_translated = true;
            }
        }
        let verify_ir = self.verify_ir;
        match &self.compile_pool {
            Some(pool) => pool.run_job(move || job.compile(verify_ir)),
            None => job.compile(verify_ir),
        }
        self.install_regions();
    }

    /// Installs every region whose compilation has finished.
    fn install_regions(&mut self) {
        let warm_threshold = self.code_cache.policy.get_warm_threshold();
        loop {
            let decoder = BlockDecoder::new(self.runtime.machine, &self.profile);
            let region = match self.code_cache.install_compiled(decoder) {
                Ok(Some(region)) => region,
                Ok(None) => return,
                Err(error) => {
                    self.compile_error.get_or_insert(error);
                    self.runtime.machine.stop_cycle = 0;
                    return;
                }
            };
            // A block of the region gets its own entry point only if it becomes hot again.
            for &start in region.get_block_starts() {
                if let Some(instruction) = self.profile.get_mut(start) {
                    instruction.execution_count = instruction.execution_count.min(warm_threshold);
                }
            }
            self.runtime.max_overrun = self.code_cache.get_max_overrun();
        }
    }

    #[inline(always)]
    fn interpret_block(&mut self) -> Result<(), FaultCause> {
        let (machine, profile) = (&mut *self.runtime.machine, &mut self.profile);
        let last = match &mut self.profiler {
            None => machine.interpret_block(|machine| machine.execute_instruction(profile)),
            Some(profiler) => {
                machine.interpret_block(|machine| profiler.execute_instruction(machine, profile))
            }
        }?;
        if profile.record_block_exit(&last) || last.is_call() {
            self.origin = last.next_pc;
        }
        Ok(())
    }

    #[inline(always)]
    fn interpret_instruction(&mut self) -> Result<BlockExit, FaultCause> {
        let (machine, profile) = (&mut *self.runtime.machine, &mut self.profile);
        match &mut self.profiler {
            None => machine.execute_instruction(profile).map(BlockExit::from),
            Some(profiler) => profiler.execute_instruction(machine, profile).map(BlockExit::from),
        }
    }

    /// Runs regions back to back within the budget. Returns the last one's ID and exit token.
    #[inline(never)]
    fn chain_regions(&mut self, mut entry: EntryPoint) -> (u32, ExitToken) {
        let mut fetch_penalty = 0;
        loop {
            // SAFETY: the code cache was created for this machine's memory layout, or stored under
            // an equal one. Entry points refer to live regions, which own their jump tables and
            // point to no profiler or custom instruction of another run.
            let token =
                unsafe { entry.function.call(&mut self.runtime, entry.index, fetch_penalty) };
            self.exits_until_sample -= 1;
            match token.get_destination().and_then(|pc| self.code_cache.get_entry(pc)) {
                Some(next) if self.exits_until_sample > 0 && self.runtime.has_budget() => {
                    fetch_penalty = if token.is_indirect() { next.fetch_penalty } else { 0 };
                    entry = next;
                }
                _ => return (entry.region, token),
            }
        }
    }

    /// Runs translated code from `entry`, and interprets the instruction at a fallback exit.
    #[inline(always)]
    fn run_translated(&mut self, entry: EntryPoint) -> Result<(), FaultCause> {
        let instructions_before = self.runtime.machine.counts().instructions;
        let (id, token) = self.chain_regions(entry);
        let SideExit { pc, reason, pending } =
            self.code_cache.get_region(id).metadata.exits[token.get_exit_index()];
        self.runtime.flush_counters(pending);
        let (machine, mut destination) = (&mut *self.runtime.machine, token.get_destination());
        self.translated_count += machine.counts().instructions - instructions_before;
        machine.hart.pc = destination.unwrap_or(pc);
        if let Some(target) = destination.filter(|_| token.is_indirect()) {
            let penalty = BlockDecoder::new(machine, &self.profile).get_fetch_penalty(target);
            machine.hart.counts.cycles.0 += u64::from(penalty);
            self.profile.record_indirect_jump(pc, target);
        } else if reason == ExitReason::Fallback {
            let last = self.interpret_instruction()?;
            let is_indirect = last.redirected && self.profile.record_block_exit(&last);
            destination = is_indirect.then_some(last.next_pc);
        }
        self.origin = self.runtime.machine.pc();
        if self.exits_until_sample == 0 {
            self.exits_until_sample = self.code_cache.policy.sampling_interval;
            if reason != ExitReason::BudgetExhausted {
                self.sample_exit(id, destination);
            }
            self.install_regions();
        }
        Ok(())
    }

    /// Records an exit of region `id`, and merges the region with its successors if that is due.
    #[inline(never)]
    fn sample_exit(&mut self, id: u32, destination: Option<u32>) {
        let policy = self.code_cache.policy;
        if self.code_cache.get_region_mut(id).record_exit(destination, policy)
            && !self.code_cache.is_disabled
            && let Some(plan) = self.code_cache.plan_merge(id, &self.profile)
        {
            self.translate_region(plan);
        }
    }
}
