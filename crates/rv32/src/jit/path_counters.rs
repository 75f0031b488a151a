//! The path counters that profiled code increments, one array per calling context.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::packed_counters::PackedCounters;

/// The bounds on the counters per context. Within them, there is one per halfword of code.
const COUNTER_LIMITS: RangeInclusive<usize> = 1 << 15..=1 << 20;
/// Calls beyond this many contexts are attributed to their caller's context.
pub(crate) const MAX_CONTEXTS: usize = 2048;
/// The size of the shadow call stack, a ring buffer indexed by a 16-bit depth.
const CALL_STACK_SIZE: usize = 1 << 16;

/// A cost of an instruction that is known at translation time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CostEvent {
    Work(PackedCounters),
    /// The target fetch penalty of a jump, in cycles.
    TargetFetchPenalty(u16),
}

impl CostEvent {
    pub fn to_counters(self) -> PackedCounters {
        match self {
            Self::Work(to_counters) => to_counters,
            Self::TargetFetchPenalty(cycles) => PackedCounters::from_cycles(cycles),
        }
    }
}

/// The counters of all contexts. Translated code identifies a context by its array's host address.
#[derive(Default)]
pub(crate) struct PathCounters {
    call_stack: Vec<u64>,
    /// Each context's counters. The system maps only the pages in use.
    contexts: Vec<Vec<u64>>,
    by_address: FxHashMap<u64, usize>,
    capacity: usize,
    /// Per counter, the events that one increment represents. Empty for a link.
    counter_events: Vec<Vec<(u32, CostEvent)>>,
    /// Maps a call's pc to its link: the offset of the slot that holds the callee's context, or 0.
    links: FxHashMap<u32, usize>,
}

impl PathCounters {
    pub(crate) fn new(code_bytes: usize) -> Self {
        let capacity = (code_bytes / 2).clamp(*COUNTER_LIMITS.start(), *COUNTER_LIMITS.end());
        let mut counters = Self { capacity, ..Self::default() };
        counters.call_stack = vec![counters.get_context_address(0); CALL_STACK_SIZE];
        counters
    }

    /// Allocates a counter for `events`, and returns its byte offset in a context.
    pub fn add_counter(&mut self, events: Vec<(u32, CostEvent)>) -> usize {
        self.counter_events.push(events);
        8 * (self.counter_events.len() - 1)
    }

    /// Returns the byte offset of the link of the call at `pc`, allocating it if necessary.
    pub fn get_link(&mut self, pc: u32) -> usize {
        let known = self.links.get(&pc).copied();
        let offset = known.unwrap_or_else(|| self.add_counter(Vec::new()));
        self.links.insert(pc, offset);
        offset
    }

    /// Whether every allocated counter is within `capacity`. Otherwise the new code must not run.
    pub fn is_within_capacity(&self) -> bool {
        self.counter_events.len() <= self.capacity
    }

    pub fn get_call_stack_address(&mut self) -> u64 {
        self.call_stack.as_mut_ptr().expose_provenance() as u64
    }

    /// Returns the host address of `context`. Contexts must be first requested in ascending order.
    pub(crate) fn get_context_address(&mut self, context: usize) -> u64 {
        if context == self.contexts.len() {
            self.contexts.push(vec![0; self.capacity]);
        }
        let address = self.contexts[context].as_mut_ptr().expose_provenance() as u64;
        self.by_address.insert(address, context);
        address
    }

    pub(crate) fn find_context(&self, address: u64) -> usize {
        self.by_address[&address]
    }

    pub(crate) fn get_caller_mut(&mut self, depth: u16) -> &mut u64 {
        &mut self.call_stack[usize::from(depth)]
    }

    /// Records that the call at `pc` in `context` enters the context at host address `callee`.
    pub(crate) fn set_link(&mut self, context: usize, pc: u32, callee: u64) {
        if let Some(offset) = self.links.get(&pc).filter(|&offset| offset / 8 < self.capacity) {
            self.contexts[context][offset / 8] = callee;
        }
    }

    /// Calls `visit(pc, event, count)` for each event counted in `context`, and resets the
    /// counters.
    pub(crate) fn drain_context(
        &mut self,
        context: usize,
        mut visit: impl FnMut(u32, CostEvent, u64),
    ) {
        for (counter, events) in self.contexts[context].iter_mut().zip(&self.counter_events) {
            if *counter != 0 && !events.is_empty() {
                let times = std::mem::take(counter);
                events.iter().for_each(|&(pc, event)| visit(pc, event, times));
            }
        }
    }
}
