//! A process-wide store of code caches, so that a sweep compiles each combination of program and
//! chip once per thread.

use std::sync::{Mutex, PoisonError};

use super::code_cache::CodeCache;
use super::execution_profile::ExecutionProfile;
use crate::machine::Machine;
use crate::memory::MemoryLayout;
use crate::timing::CoreTiming;

/// The oldest entry is evicted beyond this count. An entry takes about 1 MB for the recognizer.
const CAPACITY: usize = 256;

/// Everything compiled into translated code. Clocks, wait states and devices are run-time data.
#[derive(PartialEq)]
struct Key {
    code: Vec<(u32, blake3::Hash)>,
    timing: CoreTiming,
    layout: MemoryLayout,
}

impl Key {
    fn from_machine(machine: &Machine) -> Self {
        let memory = &machine.memory;
        let hash_range = |range: std::ops::Range<u32>| {
            (range.start, blake3::hash(memory.read(range.start, range.len()).unwrap_or_default()))
        };
        Self {
            code: machine.decode_cache.ranges.iter().map(hash_range).collect(),
            timing: machine.timing,
            layout: memory.layout.clone(),
        }
    }
}

static SHARED_CACHE: Mutex<Vec<(Key, ExecutionProfile, CodeCache)>> = Mutex::new(Vec::new());

/// Removes and returns a code cache that matches `machine`. A run owns it, so it needs no locks.
pub(super) fn take_cache(machine: &Machine) -> Option<(ExecutionProfile, CodeCache)> {
    let key = Key::from_machine(machine);
    let mut entries = SHARED_CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let index = entries.iter().rposition(|(stored, ..)| *stored == key)?;
    let (_, profile, code_cache) = entries.remove(index);
    Some((profile, code_cache))
}

/// Stores a code cache that is valid for `machine`'s current code.
pub(super) fn store_cache(machine: &Machine, profile: ExecutionProfile, code_cache: CodeCache) {
    let key = Key::from_machine(machine);
    let mut entries = SHARED_CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if entries.len() == CAPACITY {
        entries.remove(0);
    }
    entries.push((key, profile, code_cache));
}
