//! `uttersim profile`

use std::path::PathBuf;

use anyhow::{Context, bail};
use serde::Serialize;
use sim::chip::Chip;
use sim::machine::{Engine, Machine};
use sim::measure::Options;
use sim::profile::{ProfileReport, ProfileRow};
use sim::units::{Cycles, Hertz};

use super::target::{ChipArgs, DEFAULT_MAX_CYCLES, caveat, read_program};
use super::workload::WorkloadArgs;
use crate::output::{Output, Verdict};
use crate::table::table;

/// Show exactly where the cycles go: by function, line, kind of instruction and stall
///
/// One file alone is a program, as for `exec`. Anything else runs the recognizer, as `run` does.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  uttersim profile names.img call.wav --frame 41 --flame frame-41.svg
  uttersim profile program.elf --chip picorv32")]
pub struct Args {
    #[command(flatten)]
    chip: ChipArgs,
    /// Only this frame, numbered as by `run --frames`
    #[arg(long, value_name = "N")]
    frame: Option<usize>,
    /// Rows in each table; --json has them all
    #[arg(long, default_value_t = 15, value_name = "ROWS")]
    top: usize,
    /// Write a flame graph
    #[arg(long, value_name = "SVG")]
    flame: Option<PathBuf>,
    /// Write a trace of all frames and stages, for Perfetto
    #[arg(long, value_name = "JSON")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    workload: WorkloadArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    chip: &'a str,
    rtl_verified: bool,
    clock_hz: Hertz,
    exit_code: u32,
    frames: usize,
    frame: Option<usize>,
    #[serde(flatten)]
    breakdown: &'a ProfileReport,
}

pub fn run(args: Args, out: &Output) -> anyhow::Result<Verdict> {
    for path in args.flame.iter().chain(&args.trace) {
        files::check_output_file(path)?;
    }
    let chip = args.chip.load()?;
    let mut machine = load(&args.workload, &chip, out)?;
    let (exit, profile) = machine.profile_run(Engine::Translator, args.frame)?;
    match (args.frame, profile.frame_count()) {
        (Some(frame), 0) => bail!("there is no frame {frame}: the program marks no frames"),
        (Some(frame), frames) if frame >= frames => {
            bail!("there is no frame {frame}: the run has frames 0 to {}", frames - 1)
        }
        _ => {}
    }
    if exit.exit_code != 0 {
        out.warn(format_args!("the program exited with code {}", exit.exit_code));
    }
    let recording = machine.take_recorder().map(|recorder| recorder.finish(&exit.counts));
    let dropped: u64 =
        recording.iter().flat_map(|all| &all.utterances).map(|one| one.overruns).sum();
    if dropped > 0 {
        out.warn(format_args!("the chip dropped {dropped} samples, which changes the work"));
    }
    let breakdown = profile.create_report();
    let scope = args.frame.map_or("the whole run".into(), |frame| format!("frame {frame}"));
    let verified = caveat(chip.is_rtl_verified());
    let title = format!("{scope} on {}{verified}", chip.name);
    if let Some(path) = &args.flame {
        files::write_atomic(path, &breakdown.render_flame_graph(&title)?)?;
    }
    if let Some(path) = &args.trace {
        files::write_atomic(path, &serde_json::to_vec(&profile.create_trace(chip.clock_hz))?)?;
    }
    let report = Report {
        chip: &chip.name,
        rtl_verified: chip.is_rtl_verified(),
        clock_hz: chip.clock_hz,
        exit_code: exit.exit_code,
        frames: profile.frame_count(),
        frame: args.frame,
        breakdown: &breakdown,
    };
    out.result(&report, || text(&title, &breakdown, args.top))?;
    Ok(Verdict::of(exit.exit_code == 0))
}

fn load(args: &WorkloadArgs, chip: &Chip, out: &Output) -> anyhow::Result<Machine> {
    let Some(elf) = args.lone_file() else {
        return Ok(args.load(Options::default(), out)?.setup.create_machine(chip)?);
    };
    let program = read_program(elf).context("with no recordings, the file must be a program")?;
    let mut machine = Machine::new(chip, program).with_context(|| elf.display().to_string())?;
    machine.set_max_cycles(Cycles(args.max_cycles.unwrap_or(DEFAULT_MAX_CYCLES)));
    Ok(machine)
}

fn text(title: &str, breakdown: &ProfileReport, top: usize) -> String {
    let ProfileReport { cycles, instructions, .. } = *breakdown;
    let percent = |part: u64| format!("{:.1}%", 100.0 * part as f64 / cycles.0.max(1) as f64);
    let section = |heading: &str, shares: &[ProfileRow]| {
        let row = |share: &ProfileRow| {
            let cells = [share.cycles.to_string(), percent(share.cycles)].into_iter();
            let cells = cells.chain(share.inclusive_cycles.map(percent));
            cells.chain(share.instructions.map(|count| count.to_string())).collect::<Vec<_>>()
        };
        let first = shares.first().cloned().unwrap_or_default();
        let header =
            ["cycles", "share"].into_iter().chain(first.inclusive_cycles.map(|_| "with callees"));
        let header: Vec<_> = header.chain(first.instructions.map(|_| "instructions")).collect();
        let (shown, rest) = shares.split_at(top.min(shares.len()));
        let mut rows: Vec<_> = shown.iter().map(row).collect();
        let mut names: Vec<String> = shown.iter().map(|share| share.name.clone()).collect();
        if !rest.is_empty() {
            let cycles = rest.iter().map(|share| share.cycles).sum();
            rows.push(row(&ProfileRow { cycles, ..ProfileRow::default() }));
            rows[shown.len()].resize(header.len(), String::new());
            names.push(format!("({} more)", rest.len()));
        }
        // Names go last, since some are very long.
        let numbers = table(&header, &rows);
        let width = numbers.lines().map(str::len).max().unwrap_or(0);
        let lines =
            numbers.lines().zip([heading].into_iter().chain(names.iter().map(String::as_str)));
        lines.map(|(numbers, name)| format!("{numbers:width$}  {name}\n")).collect::<String>()
    };
    let mut sections = vec![format!("{title}: {cycles} cycles, {instructions} instructions\n")];
    sections.push(section("function", &breakdown.functions));
    if breakdown.source_functions != breakdown.functions {
        sections.push(section("function, with inlined ones apart", &breakdown.source_functions));
    }
    sections.push(section("line", &breakdown.lines));
    sections.push(section("kind of instruction", &breakdown.classes));
    sections.push(section("stall", &breakdown.stalls));
    sections.join("\n")
}
