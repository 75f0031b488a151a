//! Running a machine to its exit, on the interpreter or the JIT.

use crate::fault::{Fault, FaultCause};
use crate::jit::{self, ExecutionProfile, Instrumentation};
use crate::machine::{Machine, RunResult};

/// How instructions are executed. Every engine gives the same results and counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Interprets cold code and translates hot code.
    #[default]
    Translator,
    /// Interprets every instruction.
    Interpreter,
    /// Translates a block after this many executions, deterministically and without the shared
    /// code cache. For differential tests, whose programs are too short to become hot.
    EagerTranslator(u16),
}

/// Options and statistics of the JIT for one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct JitDiagnostics {
    /// Input: run Cranelift's verifier on every region. Debug builds always do.
    pub verify_ir: bool,
    /// Output: the number of instructions that retired in translated code.
    pub translated_instruction_count: u64,
}

impl Machine {
    /// Runs the program until it exits.
    pub fn run(&mut self, engine: Engine) -> Result<RunResult, Fault> {
        self.run_with_diagnostics(engine, &mut JitDiagnostics::default())
    }

    /// Runs the program until it exits, and updates `diagnostics`.
    pub fn run_with_diagnostics(
        &mut self,
        engine: Engine,
        diagnostics: &mut JitDiagnostics,
    ) -> Result<RunResult, Fault> {
        self.run_engine(engine, None, diagnostics)
    }

    pub(crate) fn run_engine(
        &mut self,
        engine: Engine,
        profiler: Option<&mut dyn Instrumentation>,
        diagnostics: &mut JitDiagnostics,
    ) -> Result<RunResult, Fault> {
        self.stop_cycle = if self.has_exited() { 0 } else { self.max_cycles().0 };
        let JitDiagnostics { verify_ir, translated_instruction_count: count } = diagnostics;
        match engine {
            Engine::Interpreter => {
                self.run_interpreter(profiler).map_err(|cause| self.create_fault(cause))
            }
            Engine::Translator => jit::run(self, None, *verify_ir, profiler, count),
            Engine::EagerTranslator(threshold) => {
                jit::run(self, Some(threshold), *verify_ir, profiler, count)
            }
        }?;
        let result = self.get_result().ok_or(FaultCause::CycleLimit(self.max_cycles()));
        self.bus.check_panic().and(result).map_err(|cause| self.create_fault(cause))
    }

    fn run_interpreter(
        &mut self,
        mut profiler: Option<&mut dyn Instrumentation>,
    ) -> Result<(), FaultCause> {
        let mut empty_profile = ExecutionProfile::default();
        while !self.is_stopped() {
            match &mut profiler {
                None => self.interpret_block(|machine| machine.execute_instruction(&mut ())),
                Some(profiler) => self.interpret_block(|machine| {
                    profiler.execute_instruction(machine, &mut empty_profile)
                }),
            }?;
        }
        Ok(())
    }
}
