//! The longest path through the control-flow graph, with a chip's costs and an image's limits.
//!
//! A loop of n iterations costs n − 1 times its longest cycle, and then its longest path to each
//! exit. With its inner loops and calls so reduced, a loop's body or a function is acyclic.

use std::collections::BTreeMap;

use super::graph::{END, Edge, Function, Graph, Node};
use super::limits::{ImageLoads, Limits, Scope};
use crate::chip::{CacheConfig, Chip, CoreTiming};
use crate::isa::{Class, SP};
use rv32::memory::WaitStates;

/// The limits that the analysis assumes for one loop.
#[derive(Clone, Debug)]
pub struct LoopLimit {
    /// `FILE:LINE` in the recognizer, or the name of a library function.
    pub source_line: String,
    /// The address at which it is entered.
    pub header_pc: u32,
    /// The source and destination addresses of the edges that start another iteration.
    pub back_edges: Vec<(u32, u32)>,
    /// The addresses of its loads, without those of inner loops.
    pub load_pcs: Vec<u32>,
    /// The maximum iteration count per entry; 0 if the loop is never entered.
    pub max_iterations: usize,
    /// The maximum number of image loads per iteration; `None` if every load may be one.
    pub max_image_loads: Option<usize>,
}

/// The longest paths from the start of a function or of an iteration.
#[derive(Default)]
struct Paths {
    /// The cycles to the start of the next iteration.
    cycle: Option<u64>,
    /// The cycles to each node outside the loop, or to [`END`], in the order of the edges' sources.
    exits: Vec<(usize, u64)>,
}

pub(super) struct PathFinder<'a> {
    graph: &'a Graph,
    costs: CoreTiming,
    ram_wait: u64,
    /// The longest wait of a load from the image: that of a miss, if there is a cache.
    image_wait: u64,
    cache: Option<CacheConfig>,
    /// By function and loop index: [`LoopLimit::max_iterations`] and `max_image_loads`.
    assumptions: BTreeMap<(usize, usize), (usize, Option<usize>)>,
}

impl<'a> PathFinder<'a> {
    pub fn new(graph: &'a Graph, chip: &Chip) -> Self {
        let waits = WaitStates::new(&chip.get_memory_map());
        let cache = chip.get_memory(chip.model_in).and_then(|memory| memory.cache);
        Self {
            graph,
            costs: chip.core.get_timing(),
            ram_wait: waits.per_word.ram,
            image_wait: cache.map_or(waits.per_word[chip.model_in], |_| waits.cache_miss),
            cache,
            assumptions: BTreeMap::new(),
        }
    }

    /// The busy cycles of the longest frame within `limits`.
    pub fn find_longest_frame(&mut self, limits: &Limits) -> Option<u64> {
        let functions = self.graph.frame_functions.iter();
        functions.filter_map(|&index| self.bound_function(limits, index, Scope::default())).max()
    }

    /// `None` where `limits` allow no path through the function.
    fn bound_function(&mut self, limits: &Limits, index: usize, scope: Scope) -> Option<u64> {
        let paths = self.find_paths(limits, (index, None), scope, true);
        paths.exits.iter().map(|&(_, cycles)| cycles).max()
    }

    /// The paths through a function, or through one iteration of its loop at `loop_index`.
    fn find_paths(
        &mut self,
        limits: &Limits,
        (function_index, loop_index): (usize, Option<usize>),
        scope: Scope,
        may_load_image: bool,
    ) -> Paths {
        let Function { nodes, loops } = &self.graph.functions[function_index];
        let current_loop = loop_index.map(|index| &loops[index]);
        let mut paths = Paths::default();
        // Nodes are taken in topological order, so a distance is final when it is taken.
        let mut distances = BTreeMap::from([(current_loop.map_or(0, |current| current.header), 0)]);
        while let Some((index, distance)) = distances.pop_first() {
            let node = &nodes[index];
            let successors = match node.loop_index {
                Some(inner) if node.loop_index != loop_index => {
                    self.bound_loop(limits, (function_index, inner), scope)
                }
                _ => self.bound_instruction(limits, node, scope, may_load_image),
            };
            for (target, cycles) in successors {
                let total = distance + cycles;
                if target == END
                    || current_loop.is_some_and(|current| !current.body.contains(&target))
                {
                    paths.exits.push((target, total));
                } else if target <= index {
                    paths.cycle = paths.cycle.max(Some(total));
                } else {
                    let maximum = distances.entry(target).or_default();
                    *maximum = total.max(*maximum);
                }
            }
        }
        paths
    }

    /// Returns the maximum cycles from a loop's entry to each of its exits.
    fn bound_loop(
        &mut self,
        limits: &Limits,
        (function_index, loop_index): (usize, usize),
        scope: Scope,
    ) -> Vec<(usize, u64)> {
        let current_loop = &self.graph.functions[function_index].loops[loop_index];
        let bound = limits.get_loop_bound(current_loop, scope);
        let iteration_count: usize = bound.iterations.iter().map(|&(count, _)| count).sum();
        let max_image_loads = bound.image_loads.map(|loads| loads.per_iteration);
        let assumed = self.assumptions.entry((function_index, loop_index)).or_default();
        assumed.0 = assumed.0.max(iteration_count + usize::from(current_loop.is_top_tested));
        assumed.1 = assumed.1.max(max_image_loads);

        let mut total =
            bound.image_loads.map_or(0, |it| self.bound_image_waits(it, iteration_count));
        // Per exit, the maximum cycles by which the exit path exceeds the iteration that it
        // replaces.
        let mut excesses: BTreeMap<usize, i64> = BTreeMap::new();
        for (count, scope) in bound.iterations {
            if count == 0 && !current_loop.is_top_tested {
                continue;
            }
            let region = (function_index, Some(loop_index));
            let paths = self.find_paths(limits, region, scope, max_image_loads.is_none());
            let cycle = paths.cycle.unwrap_or(0);
            total += count as u64 * cycle;
            for (exit_index, (target, cycles)) in paths.exits.into_iter().enumerate() {
                let excess = match exit_index {
                    0 if current_loop.is_top_tested => cycles as i64,
                    _ if count == 0 => continue,
                    _ => cycles as i64 - cycle as i64,
                };
                let maximum = excesses.entry(target).or_insert(excess);
                *maximum = excess.max(*maximum);
            }
        }
        let add_total = |(target, excess)| (target, total.saturating_add_signed(excess));
        excesses.into_iter().map(add_total).collect()
    }

    /// Returns the additional wait states of a loop's image loads, relative to RAM.
    fn bound_image_waits(&self, loads: ImageLoads, iteration_count: usize) -> u64 {
        let mut slow_loads = (loads.per_iteration * iteration_count) as u64;
        if let Some((cache, stride)) = self.cache.zip(loads.stride_bytes) {
            let count_lines =
                |bytes: usize| (bytes as u64).saturating_sub(1).div_ceil(cache.line_bytes.0) + 1;
            // A sequential scan misses once per line, unless one iteration's lines evict each other.
            if count_lines(stride) <= cache.get_line_count() as u64 {
                slow_loads = slow_loads.min(count_lines(stride * iteration_count));
            }
        }
        slow_loads * self.image_wait.saturating_sub(self.ram_wait)
    }

    /// Returns the maximum cycles from the start of an instruction to each successor, callees
    /// included.
    fn bound_instruction(
        &mut self,
        limits: &Limits,
        node: &Node,
        scope: Scope,
        may_load_image: bool,
    ) -> Vec<(usize, u64)> {
        let class = node.instruction.op.get_class();
        let extra = match (&node.call, class) {
            (Some(call), _) => {
                let callee = limits.get_call_bound(call, scope).and_then(|(scope, stall)| {
                    Some(self.bound_function(limits, call.function, scope)? + stall)
                });
                let Some(callee) = callee else { return Vec::new() };
                callee + u64::from(self.costs.get_target_fetch_penalty(node.next_straddles))
            }
            (_, Class::Load) if may_load_image && node.instruction.rs1 != SP => {
                self.ram_wait.max(self.image_wait)
            }
            (_, Class::Load | Class::Store) => self.ram_wait,
            _ => 0,
        };
        let cost = self.costs.get_latency(node.instruction.op, node.next_straddles);
        let bound_edge = |&Edge { target, redirect }: &Edge| {
            let cycles = match class {
                Class::Branch if redirect.is_some() => cost.alternate_cycles,
                Class::Divide => cost.base_cycles.max(cost.alternate_cycles),
                _ => cost.base_cycles,
            };
            let fetch =
                redirect.map_or(0, |straddles| self.costs.get_target_fetch_penalty(straddles));
            (target, u64::from(cycles + fetch) + extra)
        };
        node.edges.iter().map(bound_edge).collect()
    }

    /// Returns the limits assumed for every loop.
    pub fn into_loop_limits(self) -> Vec<LoopLimit> {
        let mut limits = Vec::new();
        for (function_index, Function { nodes, loops }) in self.graph.functions.iter().enumerate() {
            for (loop_index, current) in loops.iter().enumerate() {
                let assumed = self.assumptions.get(&(function_index, loop_index));
                let (max_iterations, max_image_loads) = assumed.copied().unwrap_or_default();
                let loads = current.body.iter().map(|&index| &nodes[index]).filter(|node| {
                    node.loop_index == Some(loop_index)
                        && node.instruction.op.get_class() == Class::Load
                });
                let to_pcs = |&(from, to): &(usize, usize)| (nodes[from].pc, nodes[to].pc);
                limits.push(LoopLimit {
                    source_line: current.source_line.clone(),
                    header_pc: nodes[current.header].pc,
                    back_edges: current.back_edges.iter().map(to_pcs).collect(),
                    load_pcs: loads.map(|node| node.pc).collect(),
                    max_iterations,
                    max_image_loads,
                });
            }
        }
        limits
    }
}
