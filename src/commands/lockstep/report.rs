//! What `lockstep` reports.

use hil::TraceRecord;
use hil::lockstep::{LockstepResult, Mismatch, StopReason};
use serde::Serialize;
use sim::fault::Fault;
use sim::isa::disassemble;
use sim::program::Program;
use sim::units::Cycles;

use crate::table::table;

#[derive(Default, Serialize)]
pub struct Report {
    pub chip: String,
    pub agrees: bool,
    /// False where the simulator stopped a program before its end, as at `--max-cycles`.
    pub complete: bool,
    pub programs: u64,
    pub instructions: u64,
    /// Idle cycles included.
    pub cycles: Cycles,
    /// Programs that ended in anything but an exit with code 0.
    endings: Vec<String>,
    difference: Option<DifferenceReport>,
}

#[derive(Serialize)]
struct DifferenceReport {
    program: String,
    what: String,
    /// The last instructions that agreed, and then the two sides.
    trace: Vec<TraceLine>,
}

#[derive(Serialize)]
struct TraceLine {
    side: &'static str,
    cycle: Option<Cycles>,
    pc: u32,
    function: Option<String>,
    instruction: Option<String>,
    effects: String,
}

fn what_differs(difference: &Mismatch) -> String {
    let (Ok(ours), Ok(theirs)) = (&difference.simulator, &difference.rtl) else {
        return "only one side goes on".into();
    };
    let parts = [
        (ours.pc != theirs.pc, "pc"),
        (ours.bits != theirs.bits, "instruction"),
        (ours.trapped != theirs.trapped, "trap"),
        (ours.written != theirs.written, "written register"),
        (ours.access != theirs.access, "memory access"),
        (ours.cycle != theirs.cycle, "cycle of retirement"),
    ];
    let parts: Vec<_> =
        parts.into_iter().filter_map(|(differs, part)| differs.then_some(part)).collect();
    format!("the sides differ in: {}", parts.join(", "))
}

fn trace(difference: &Mismatch, program: &Program) -> Vec<TraceLine> {
    let line = |side, step: Result<&TraceRecord, &Fault>| {
        let pc = step.map_or_else(|fault| fault.pc, |step| step.pc);
        TraceLine {
            side,
            cycle: step.ok().map(|step| step.cycle),
            pc,
            function: program.find_function_name(pc),
            instruction: step.ok().map(|step| disassemble(step.bits, pc)),
            effects: step
                .map_or_else(|fault| fault.cause.to_string(), TraceRecord::describe_effects),
        }
    };
    let sides =
        [line("simulator", difference.simulator.as_ref()), line("RTL", difference.rtl.as_ref())];
    difference.history.iter().map(|step| line("both", Ok(step))).chain(sides).collect()
}

impl Report {
    pub fn new(chip: &str) -> Self {
        Self { chip: chip.into(), agrees: true, complete: true, ..Self::default() }
    }

    /// Takes in the run of one more program.
    pub fn add(&mut self, name: &str, program: &Program, outcome: LockstepResult) {
        self.agrees = outcome.is_match();
        self.programs += 1;
        self.instructions += outcome.counts.instructions;
        self.cycles += outcome.counts.get_elapsed_cycles();
        let differs = |what, trace| Some(DifferenceReport { program: name.into(), what, trace });
        match outcome.stop_reason {
            StopReason::Exited(0) => {}
            StopReason::Exited(code) => {
                self.endings.push(format!("{name}: both exit with code {code}"))
            }
            StopReason::Trapped(fault) => self.endings.push(format!("{name}: both trap: {fault}")),
            StopReason::Stopped(fault) => {
                self.complete = false;
                self.endings.push(format!("{name}: stopped: {fault}"))
            }
            StopReason::Mismatch(found) => {
                self.difference = differs(what_differs(&found), trace(&found, program))
            }
            StopReason::TotalsMismatch(what) => self.difference = differs(what, Vec::new()),
        }
    }

    pub fn text(&self) -> String {
        let Self { chip, programs, instructions, cycles, .. } = self;
        let endings: String = self.endings.iter().map(|ending| format!("{ending}\n")).collect();
        let Some(DifferenceReport { program, what, trace }) = &self.difference else {
            let programs =
                if *programs == 1 { String::new() } else { format!(" of {programs} programs") };
            if !self.complete {
                return format!(
                    "{endings}{chip}: the check was cut short, with no difference in {instructions} instructions and {cycles} cycles{programs}"
                );
            }
            return format!(
                "{endings}{chip}: the simulator and the RTL agree on all {instructions} instructions and {cycles} cycles{programs}"
            );
        };
        let row = |line: &TraceLine| {
            vec![
                line.side.into(),
                line.cycle.map(|cycle| cycle.to_string()).unwrap_or_default(),
                format!("{:#010x}", line.pc),
                line.function.clone().unwrap_or_default(),
                line.instruction.clone().unwrap_or_default(),
                line.effects.clone(),
            ]
        };
        let rows: Vec<_> = trace.iter().map(row).collect();
        let header = ["side", "cycle", "pc", "function", "instruction", "effects"];
        let trace = if rows.is_empty() { String::new() } else { table(&header, &rows) };
        format!("{endings}{trace}{chip}: in {program}, {what}")
    }
}
