//! Attributes every cycle of a run to an instruction and its calling context.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{CycleBreakdown, Profile, ProfileEntry, Stall};
use crate::address_map::MemoryRegion;
use crate::counters::PerfCounters;
use crate::engine::{Engine, JitDiagnostics};
use crate::fault::{Fault, FaultCause};
use crate::interpreter::{DataAccess, RetiredInstruction};
use crate::isa::{Class, decode};
use crate::jit::{
    CostEvent, ExecutionProfile, Instrumentation, JitContext, MAX_CONTEXTS, PathCounters,
};
use crate::machine::{Machine, RunResult};
use crate::memory::WaitStates;
use crate::timing::Fetch;

/// Keyed by context index and pc.
type CycleTable = FxHashMap<(u32, u32), CycleBreakdown>;

/// A bound of the profiled interval. By default the interval is the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalBoundary {
    /// Discards the cycles so far.
    Start,
    /// Ignores the cycles from here on.
    End,
}

/// The chip-specific inputs of a profiled run.
pub struct ProfileOptions<'a> {
    /// Stalls at these device addresses are attributed to [`Stall::Accelerator`].
    pub accelerator_addresses: Range<u32>,
    /// The name of that stall cause in reports.
    pub accelerator_name: &'static str,
    /// Called with the counters after each interpreted store, which includes every device store.
    pub on_store: &'a mut dyn FnMut(DataAccess, &PerfCounters) -> Option<IntervalBoundary>,
}

struct Profiler<'a> {
    options: ProfileOptions<'a>,
    path_counters: PathCounters,
    /// The call sites of each context, outermost first.
    contexts: Vec<Vec<u32>>,
    /// Maps a context and a call site to the callee's context.
    callees: FxHashMap<(usize, u32), usize>,
    /// Until the run ends, [`Stall::None`] holds all cycles not yet attributed to a cause.
    table: CycleTable,
    /// The table at [`IntervalBoundary::End`].
    interval_table: Option<CycleTable>,
}

impl Machine {
    /// Runs the program until it exits, and profiles it.
    pub fn run_profiled(
        &mut self,
        engine: Engine,
        options: ProfileOptions,
    ) -> Result<(RunResult, Profile), Fault> {
        let mut path_counters = PathCounters::new(self.decode_cache.ranges.get_total_size());
        JitContext::from_hart(&mut self.hart).call_context = path_counters.get_context_address(0);
        let (callees, table, interval_table) = Default::default();
        let contexts = vec![Vec::new()];
        let mut profiler =
            Profiler { options, path_counters, contexts, callees, table, interval_table };
        let result =
            self.run_engine(engine, Some(&mut profiler), &mut JitDiagnostics::default())?;
        Ok((result, profiler.into_profile(self)))
    }
}

impl CycleBreakdown {
    /// Splits the cycles in `counts` into wait states, cache misses and unattributed cycles.
    fn from_counts(counts: &PerfCounters, wait_states: &WaitStates) -> Self {
        let count_waits =
            |region| (counts.reads[region] + counts.writes[region]) * wait_states.per_word[region];
        let mut cycles = Self { instructions: counts.instructions, ..Self::default() };
        cycles[Stall::None] = counts.cycles.0;
        cycles.attribute_cycles(Stall::WaitStates, MemoryRegion::ALL.map(count_waits).iter().sum());
        cycles.attribute_cycles(Stall::CacheMiss, counts.cache_misses * wait_states.cache_miss);
        cycles
    }

    /// Moves up to `cycles` unattributed cycles to `stall`.
    fn attribute_cycles(&mut self, stall: Stall, cycles: u64) {
        let cycles = cycles.min(self[Stall::None]);
        self[Stall::None] -= cycles;
        self[stall] += cycles;
    }
}

impl Instrumentation for Profiler<'_> {
    fn get_path_counters(&mut self) -> &mut PathCounters {
        &mut self.path_counters
    }

    fn execute_instruction(
        &mut self,
        machine: &mut Machine,
        observer: &mut ExecutionProfile,
    ) -> Result<RetiredInstruction, FaultCause> {
        let before = *machine.counts();
        let retired = machine.execute_instruction(observer)?;
        let context =
            self.path_counters.find_context(JitContext::from_hart(&mut machine.hart).call_context);
        let (memory, timing) = (&machine.memory, &machine.timing);
        let mut cycles =
            CycleBreakdown::from_counts(&(*machine.counts() - before), &memory.wait_states);
        let accelerator = &self.options.accelerator_addresses;
        if retired.trapped {
            cycles.attribute_cycles(Stall::Other, u64::MAX);
        } else if retired.redirected {
            let penalty = timing.get_target_fetch_penalty(memory.is_straddling(retired.next_pc));
            cycles.attribute_cycles(Stall::Fetch, penalty.into());
            self.switch_context(machine, context, &retired);
        } else if retired.access.is_some_and(|access| accelerator.contains(&access.address)) {
            let base_cycles =
                memory.decode_at(retired.pc, timing).unwrap_or_default().latency.base_cycles;
            let stall = cycles.get_total_cycles().saturating_sub(base_cycles.into());
            cycles.attribute_cycles(Stall::Accelerator, stall);
        }
        self.table.entry((context as u32, retired.pc)).or_default().add_scaled(&cycles, 1);
        let store = retired.access.filter(|access| access.store);
        if let Some(boundary) =
            store.and_then(|store| (self.options.on_store)(store, machine.counts()))
        {
            let table = self.take_table(machine);
            self.interval_table = (boundary == IntervalBoundary::End).then_some(table);
        }
        Ok(retired)
    }
}

impl Profiler<'_> {
    /// Updates the calling context on a call or return, as instrumented code does.
    fn switch_context(
        &mut self,
        machine: &mut Machine,
        context: usize,
        retired: &RetiredInstruction,
    ) {
        let instruction = decode(retired.bits);
        if instruction.is_call() {
            let callee = self.find_callee(machine, context, retired.pc);
            let callee = self.path_counters.get_context_address(callee);
            self.path_counters.set_link(context, retired.pc, callee);
            let JitContext { call_context, call_depth, .. } =
                JitContext::from_hart(&mut machine.hart);
            *self.path_counters.get_caller_mut(*call_depth) =
                std::mem::replace(call_context, callee);
            *call_depth = call_depth.wrapping_add(1);
        } else if instruction.is_return() {
            let JitContext { call_context, call_depth, .. } =
                JitContext::from_hart(&mut machine.hart);
            *call_depth = call_depth.wrapping_sub(1);
            *call_context = *self.path_counters.get_caller_mut(*call_depth);
        }
    }

    /// Returns the context that the call at `pc` enters. Recursion reuses the outermost context.
    fn find_callee(&mut self, machine: &Machine, context: usize, pc: u32) -> usize {
        *self.callees.entry((context, pc)).or_insert_with(|| {
            let get_function = |pc| machine.program().find_function_start(pc).unwrap_or(pc);
            let outer = self.contexts[context].iter().copied();
            let calls: Vec<u32> = outer
                .take_while(|&call| get_function(call) != get_function(pc))
                .chain([pc])
                .collect();
            match self.contexts.iter().position(|existing| *existing == calls) {
                Some(index) => index,
                None if self.contexts.len() == MAX_CONTEXTS => context,
                None => {
                    self.contexts.push(calls);
                    self.contexts.len() - 1
                }
            }
        })
    }

    /// Returns the cycles of interpreted and translated code so far, and resets both.
    fn take_table(&mut self, machine: &Machine) -> CycleTable {
        let (mut table, wait_states) =
            (std::mem::take(&mut self.table), &machine.memory.wait_states);
        for context in 0..self.contexts.len() {
            self.path_counters.drain_context(context, |pc, event, count| {
                let mut counts = PerfCounters::default();
                event.to_counters().add_to(&mut counts, wait_states);
                let mut cycles = CycleBreakdown::from_counts(&counts, wait_states);
                if let CostEvent::TargetFetchPenalty(penalty) = event {
                    cycles.attribute_cycles(Stall::Fetch, penalty.into());
                }
                table.entry((context as u32, pc)).or_default().add_scaled(&cycles, count);
            });
        }
        table
    }

    fn into_profile(mut self, machine: &Machine) -> Profile {
        let table = self.interval_table.take().unwrap_or_else(|| self.take_table(machine));
        let entries = table.into_iter().map(|((context, pc), mut cycles)| {
            let class = attribute_latency(machine, pc, &mut cycles);
            ProfileEntry { context: context as usize, pc, class, cycles }
        });
        let mut entries: Vec<ProfileEntry> = entries.collect();
        entries.sort_unstable_by_key(|entry| (entry.context, entry.pc));
        let (program, accelerator_name) =
            (machine.program().clone(), self.options.accelerator_name);
        Profile { program, contexts: self.contexts, entries, accelerator_name }
    }
}

/// Attributes the unattributed `cycles` of the instruction at `pc`, beyond the core's minimum
/// latency, to the instruction's class. Returns that class.
fn attribute_latency(machine: &Machine, pc: u32, cycles: &mut CycleBreakdown) -> Class {
    let timing = &machine.timing;
    let decoded = machine.memory.decode_at(pc, timing).unwrap_or_default();
    let (op, count) = (decoded.instruction.op, cycles.instructions);
    let fetch_penalty =
        decoded.latency.base_cycles.saturating_sub(timing.get_latency(op, false).base_cycles);
    cycles.attribute_cycles(Stall::Fetch, count * u64::from(fetch_penalty));
    let stall = match op.get_class() {
        Class::Load | Class::Store => Stall::Access,
        Class::Branch | Class::Jump | Class::IndirectJump => Stall::Branch,
        Class::Multiply | Class::MultiplyHigh => Stall::Multiply,
        Class::Divide => Stall::Divide,
        _ => Stall::Other,
    };
    let min_cycles = count * u64::from(timing.get_min_latency());
    cycles.attribute_cycles(stall, cycles[Stall::None].saturating_sub(min_cycles));
    op.get_class()
}
