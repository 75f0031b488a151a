//! The memory configurations that each core is tested with. All use one Verilator build.

use sim::chip::{AccessLatency, CacheConfig, Chip, MemoryConfig, MemoryRegion};
use sim::units::Bytes;

fn build_memory(wait_states: u32) -> MemoryConfig {
    MemoryConfig {
        bytes: Bytes(1 << 20),
        access: AccessLatency::WaitStates(wait_states),
        cache: None,
    }
}

fn build_cached_memory(wait_states: u32, bytes: u64, line_bytes: u64) -> Option<MemoryConfig> {
    let cache = CacheConfig { bytes: Bytes(bytes), line_bytes: Bytes(line_bytes) };
    Some(MemoryConfig { cache: Some(cache), ..build_memory(wait_states) })
}

/// Returns `chip` unchanged, with wait states and with flash caches; the model is in each memory.
pub fn build_memory_variants(chip: &Chip) -> Vec<Chip> {
    let with_suffix = |suffix| Chip { name: format!("{} {suffix}", chip.name), ..chip.clone() };
    let slow = Chip {
        ram: build_memory(1),
        rom: Some(build_memory(2)),
        flash: Some(build_memory(5)),
        ..with_suffix("with wait states")
    };
    vec![
        chip.clone(),
        Chip { model_in: MemoryRegion::Rom, ..slow.clone() },
        slow,
        Chip {
            flash: build_cached_memory(3, 256, 16),
            model_in: MemoryRegion::Flash,
            ..with_suffix("with a flash cache")
        },
        Chip {
            ram: build_memory(2),
            flash: build_cached_memory(0, 64, 4),
            model_in: MemoryRegion::Flash,
            ..with_suffix("with one-word lines")
        },
        Chip {
            rom: Some(build_memory(0)),
            flash: build_cached_memory(1, 512, 256),
            ..with_suffix("with long lines")
        },
    ]
}
