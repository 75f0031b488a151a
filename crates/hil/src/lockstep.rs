//! Lockstep co-simulation: runs the simulator and the RTL together, up to the first mismatch.

use std::collections::VecDeque;

use sim::chip::Chip;
use sim::counts::PerfCounters;
use sim::fault::{Fault, FaultCause};
use sim::machine::{Engine, Machine, RunResult};
use sim::measure::RunTrace;

use crate::{HardwareError, RtlBuildCache, Soc, TraceRecord, WaveformConfig};

/// The number of instructions retained before a mismatch.
const HISTORY_LENGTH: usize = 12;
/// The second compiles every block that runs twice, so that short programs also test the JIT.
const TRANSLATORS: [Engine; 2] = [Engine::Translator, Engine::EagerTranslator(2)];

/// The result of a lockstep run.
#[derive(Clone, Debug, PartialEq)]
pub struct LockstepResult {
    /// The RTL's counters when the run stopped.
    pub counts: PerfCounters,
    /// The reason that the run stopped.
    pub stop_reason: StopReason,
}

/// The reason that a lockstep run stopped.
#[derive(Clone, Debug, PartialEq)]
pub enum StopReason {
    /// Both sides exited with this code.
    Exited(u32),
    /// Both sides trapped at this instruction, and the program has no handler for it.
    Trapped(Fault),
    /// Both sides matched until the simulator stopped the run, for example at the cycle limit.
    Stopped(Fault),
    /// The sides differ at an instruction.
    Mismatch(Box<Mismatch>),
    /// Every instruction matched, but the totals of the RTL or the JIT differ from the
    /// interpreter's. The text describes the difference.
    TotalsMismatch(String),
}

/// The first instruction on which the two sides differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    /// The instructions before it, oldest first.
    pub history: Vec<TraceRecord>,
    /// The simulator's instruction, or the fault that prevented it.
    pub simulator: Result<TraceRecord, Fault>,
    /// The RTL's instruction, or the fault that prevented it.
    pub rtl: Result<TraceRecord, Fault>,
}

impl LockstepResult {
    /// Whether no mismatch was found.
    pub fn is_match(&self) -> bool {
        !matches!(self.stop_reason, StopReason::Mismatch(_) | StopReason::TotalsMismatch(_))
    }
}

/// Compares the machine that `load` creates with the RTL of `chip`, per instruction. If they match,
/// also compares the JIT's totals. The machine's core may differ from that of `chip`.
pub fn run_program<E: From<HardwareError>>(
    cache: &RtlBuildCache,
    chip: &Chip,
    load: impl Fn() -> Result<Machine, E>,
    wave: Option<&WaveformConfig>,
) -> Result<LockstepResult, E> {
    let mut machine = load()?;
    let mut soc = Soc::new(cache, chip, &machine, wave)?;
    let mut ending = compare_instructions(&mut machine, &mut soc)?;
    let (counts, exit) = (*soc.counts(), soc.get_result());
    let rtl = RunSummary { exit, recording: soc.finish()?, counts };
    if matches!(ending, StopReason::Mismatch(_)) {
        return Ok(LockstepResult { counts, stop_reason: ending });
    }
    let interpreter = RunSummary::from_machine(machine);
    let mut summaries =
        Vec::from_iter(matches!(ending, StopReason::Exited(_)).then_some(("RTL", rtl)));
    // Engines may detect the cycle limit at different instructions.
    if !matches!(ending, StopReason::Stopped(Fault { cause: FaultCause::CycleLimit(_), .. })) {
        for engine in TRANSLATORS {
            let mut machine = load()?;
            // A fault is reflected in the totals, which are compared below.
            let _ = machine.run(engine);
            summaries.push(("translator", RunSummary::from_machine(machine)));
        }
    }
    if let Some(text) =
        summaries.iter().find_map(|(name, summary)| summary.describe_mismatch(name, &interpreter))
    {
        ending = StopReason::TotalsMismatch(text);
    }
    Ok(LockstepResult { counts, stop_reason: ending })
}

fn compare_instructions(machine: &mut Machine, soc: &mut Soc) -> Result<StopReason, HardwareError> {
    let mut history = VecDeque::with_capacity(HISTORY_LENGTH);
    loop {
        let simulator = machine.step().map(TraceRecord::from);
        if let Err(fault) = &simulator
            && !fault.cause.is_exception()
        {
            return Ok(StopReason::Stopped(fault.clone()));
        }
        let rtl = match soc.step() {
            Err(HardwareError::Fault(fault)) => Err(fault),
            result => Ok(result?),
        };
        match (simulator, rtl) {
            (Ok(expected), Ok(actual)) if is_match(expected, actual) => {
                if history.len() == HISTORY_LENGTH {
                    history.pop_front();
                }
                history.push_back(expected);
            }
            (Err(fault), Ok(actual)) if actual.trapped && actual.pc == fault.pc => {
                return Ok(StopReason::Trapped(fault));
            }
            (simulator, rtl) => {
                let mismatch = Mismatch { history: history.into(), simulator, rtl };
                return Ok(StopReason::Mismatch(Box::new(mismatch)));
            }
        }
        if machine.has_exited() {
            return Ok(StopReason::Exited(machine.get_result().map_or(0, |exit| exit.exit_code)));
        }
    }
}

/// Compares two retired instructions, ignoring the encoding after a failed fetch.
fn is_match(simulator: TraceRecord, rtl: TraceRecord) -> bool {
    let unfetched = simulator.trapped && simulator.bits == 0;
    simulator == TraceRecord { bits: if unfetched { 0 } else { rtl.bits }, ..rtl }
}

/// The data from which a run's report is computed.
struct RunSummary {
    counts: PerfCounters,
    exit: Option<RunResult>,
    recording: Option<RunTrace>,
}

impl RunSummary {
    fn from_machine(mut machine: Machine) -> Self {
        let counts = *machine.counts();
        let recording = machine.take_recorder().map(|recorder| recorder.finish(&counts));
        Self { counts, exit: machine.get_result(), recording }
    }

    fn describe_mismatch(&self, name: &str, interpreter: &Self) -> Option<String> {
        if self.counts != interpreter.counts {
            let (actual, expected) = (self.counts, interpreter.counts);
            return Some(format!(
                "{name} counters: {actual:?}\ninterpreter counters: {expected:?}"
            ));
        }
        let part = if self.exit != interpreter.exit {
            "exit code, peak stack or output"
        } else if self.recording != interpreter.recording {
            "frames or answers"
        } else {
            return None;
        };
        Some(format!("the {name} and the interpreter differ in their {part}"))
    }
}
