//! Dynamic binary translation of hot code, through Cranelift.
//!
//! The interpreter runs first and fills the [`execution_profile`]. Hot blocks ([`block_decoder`])
//! are grouped into regions ([`region_selection`], [`graph`]), across calls and returns, and each
//! region becomes one host function ([`emit`], [`native`]), compiled in the background if a core
//! is idle ([`compile_pool`]). Translated code implements only the fast paths. Before anything else
//! (a CSR access, a misaligned address, a zero divisor, an exception) it exits with the exact
//! architectural state, and the [`dispatcher`] interprets that instruction.

mod block_decoder;
mod code_cache;
mod compile_pool;
mod context;
mod dispatcher;
mod emit;
mod execution_profile;
mod graph;
mod native;
mod packed_counters;
mod path_counters;
mod region;
mod region_selection;
mod runtime;
mod shared_cache;

use self::code_cache::CodeCache;
use self::compile_pool::CompilePoolGuard;
pub(crate) use self::context::JitContext;
use self::dispatcher::Dispatcher;
pub(crate) use self::execution_profile::ExecutionProfile;
pub(crate) use self::path_counters::{CostEvent, MAX_CONTEXTS, PathCounters};
use self::region_selection::TieringPolicy;
use self::runtime::Runtime;
use crate::fault::{Fault, FaultCause};
use crate::interpreter::RetiredInstruction;
use crate::machine::Machine;

/// A profiler, as the engines see it.
pub(crate) trait Instrumentation {
    /// Returns the counters that translated code is instrumented to increment.
    fn get_path_counters(&mut self) -> &mut PathCounters;

    /// Interprets and records one instruction.
    fn execute_instruction(
        &mut self,
        machine: &mut Machine,
        observer: &mut ExecutionProfile,
    ) -> Result<RetiredInstruction, FaultCause>;
}

/// Runs `machine` until it stops. `eager_threshold` overrides the hot threshold. Adds the number of
/// instructions retired in translated code to `translated_count`.
pub(crate) fn run(
    machine: &mut Machine,
    eager_threshold: Option<u16>,
    verify_ir: bool,
    profiler: Option<&mut dyn Instrumentation>,
    translated_count: &mut u64,
) -> Result<(), Fault> {
    // Code that points to a profiler or a custom instruction must not outlive the run.
    let is_shared =
        eager_threshold.is_none() && profiler.is_none() && machine.custom_instructions.is_empty();
    let base_policy =
        if profiler.is_some() { TieringPolicy::for_profiling() } else { TieringPolicy::default() };
    let policy = eager_threshold.map_or(base_policy, TieringPolicy::for_eager_translation);
    let ranges = &machine.decode_cache.ranges;
    let (profile, code_cache) = (is_shared.then(|| shared_cache::take_cache(machine)).flatten())
        .unwrap_or_else(|| (ExecutionProfile::new(ranges), CodeCache::new(ranges, policy)));
    let mut dispatcher = Dispatcher {
        origin: machine.pc(),
        exits_until_sample: code_cache.policy.sampling_interval,
        runtime: Runtime::new(machine, code_cache.get_max_overrun()),
        profile,
        code_cache,
        profiler,
        // Eager runs compile synchronously, so that they are reproducible.
        compile_pool: eager_threshold.is_none().then(CompilePoolGuard::register_run),
        verify_ir: verify_ir || cfg!(debug_assertions),
        compile_error: None,
        translated_count: 0,
    };
    let result = dispatcher.run();
    let Dispatcher { profile, code_cache, compile_error, translated_count: count, .. } = dispatcher;
    *translated_count += count;
    if let Some(error) = compile_error {
        let detail = Some(error.to_string().into());
        return Err(Fault { detail, ..machine.create_fault(FaultCause::CompilationFailed) });
    }
    if is_shared && !profile.is_stale {
        shared_cache::store_cache(machine, profile, code_cache);
    }
    result.map_err(|cause| machine.create_fault(cause))
}
