//! A profile aggregated by function, line, instruction class and stall cause, and as a flame graph.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::symbols::{SourceLocation, Symbols};
use super::{CycleBreakdown, Profile, Stall};
use crate::units::Cycles;

/// Tables in descending order of `cycles`, which sum to the total in each.
#[derive(Clone, Debug, Serialize)]
pub struct ProfileReport {
    /// The total busy cycles.
    pub cycles: Cycles,
    /// The total instructions retired.
    pub instructions: u64,
    /// By linked function, including the code inlined into it.
    pub functions: Vec<ProfileRow>,
    /// By source function, with inlined functions listed separately.
    pub source_functions: Vec<ProfileRow>,
    /// By source line.
    pub lines: Vec<ProfileRow>,
    /// By instruction class.
    pub classes: Vec<ProfileRow>,
    /// By [`Stall`].
    pub stalls: Vec<ProfileRow>,
    /// Cycles by folded stack: source function names joined by semicolons.
    #[serde(skip)]
    pub stacks: BTreeMap<String, u64>,
}

/// One row of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ProfileRow {
    /// The function, line, class or cause.
    pub name: String,
    /// The exclusive cycles.
    pub cycles: u64,
    /// For a function, the inclusive cycles.
    #[serde(rename = "with_callees", skip_serializing_if = "Option::is_none")]
    pub inclusive_cycles: Option<u64>,
    /// The exclusive instruction count; `None` for a stall cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<u64>,
}

#[derive(Default)]
struct Table<'a>(FxHashMap<&'a str, ProfileRow>);

impl<'a> Table<'a> {
    fn add_row(&mut self, name: &'a str, cycles: &CycleBreakdown) {
        let row = self.0.entry(name).or_default();
        row.cycles += cycles.get_total_cycles();
        *row.instructions.get_or_insert(0) += cycles.instructions;
    }

    /// Adds `cycles` to the last function of `stack` exclusively, and once to each function
    /// inclusively.
    fn add_stack(&mut self, stack: &[&'a str], cycles: &CycleBreakdown) {
        for (depth, &name) in stack.iter().enumerate() {
            self.add_row(
                name,
                &if depth + 1 == stack.len() { *cycles } else { CycleBreakdown::default() },
            );
            if !stack[..depth].contains(&name) {
                *self.0.entry(name).or_default().inclusive_cycles.get_or_insert(0) +=
                    cycles.get_total_cycles();
            }
        }
    }

    fn into_rows(self) -> Vec<ProfileRow> {
        sort_by_cycles(
            self.0.into_iter().map(|(name, row)| ProfileRow { name: name.into(), ..row }),
        )
    }
}

fn sort_by_cycles(rows: impl Iterator<Item = ProfileRow>) -> Vec<ProfileRow> {
    let mut rows: Vec<ProfileRow> = rows.collect();
    rows.sort_by(|a, b| b.cycles.cmp(&a.cycles).then_with(|| a.name.cmp(&b.name)));
    rows
}

impl Profile {
    /// Aggregates the entries, with names from the program's symbols and debug information.
    pub fn create_report(&self) -> ProfileReport {
        let symbols = Symbols::new(&self.program);
        let mut locations = FxHashMap::<u32, SourceLocation>::default();
        let calls = self.contexts.iter().flatten().copied();
        for pc in self.entries.iter().map(|entry| entry.pc).chain(calls) {
            locations.entry(pc).or_insert_with(|| symbols.find_location(pc));
        }
        let [mut functions, mut source_functions, mut lines, mut classes] =
            [(); 4].map(|()| Table::default());
        let mut stacks = BTreeMap::new();
        let get_stack_key =
            |entry: &super::ProfileEntry| (entry.context, &locations[&entry.pc].functions);
        for group in self.entries.chunk_by(|a, b| get_stack_key(a) == get_stack_key(b)) {
            let mut cycles = CycleBreakdown::default();
            for entry in group {
                lines.add_row(
                    locations[&entry.pc].line.as_deref().unwrap_or("(no line)"),
                    &entry.cycles,
                );
                classes.add_row(entry.class.get_name(), &entry.cycles);
                cycles.add_scaled(&entry.cycles, 1);
            }
            let chain = self.contexts[group[0].context].iter().chain([&group[0].pc]);
            let chain = chain.map(|pc| &locations[pc].functions);
            let linked: Vec<&str> = chain.clone().map(|names| names[0].as_str()).collect();
            let written: Vec<&str> = chain.flatten().map(String::as_str).collect();
            functions.add_stack(&linked, &cycles);
            source_functions.add_stack(&written, &cycles);
            let names: Vec<String> = written.iter().map(|name| name.replace(';', ",")).collect();
            *stacks.entry(names.join(";")).or_default() += cycles.get_total_cycles();
        }
        let total = self.sum_entries();
        let stalls = Stall::NAMED.iter().filter(|&&(stall, _)| total[stall] > 0);
        let stalls = stalls.map(|&(stall, name)| ProfileRow {
            name: if stall == Stall::Accelerator { self.accelerator_name } else { name }.into(),
            cycles: total[stall],
            ..ProfileRow::default()
        });
        ProfileReport {
            cycles: Cycles(total.get_total_cycles()),
            instructions: total.instructions,
            functions: functions.into_rows(),
            source_functions: source_functions.into_rows(),
            lines: lines.into_rows(),
            classes: classes.into_rows(),
            stalls: sort_by_cycles(stalls),
            stacks,
        }
    }
}

impl ProfileReport {
    /// Renders an interactive SVG flame graph whose widths are cycles.
    pub fn render_flame_graph(&self, title: &str) -> std::io::Result<Vec<u8>> {
        let mut options = inferno::flamegraph::Options::default();
        (options.title, options.count_name) =
            (files::escape_controls(title).into(), "cycles".into());
        options.deterministic = true;
        let lines: Vec<String> = self
            .stacks
            .iter()
            .map(|(stack, cycles)| format!("{} {cycles}", files::escape_controls(stack)))
            .collect();
        let mut svg = Vec::new();
        inferno::flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;
        Ok(svg)
    }
}
