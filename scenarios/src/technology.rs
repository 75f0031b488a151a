//! Estimates of energy and area, from what the simulator counted and a table of unit costs.
//!
//! Each memory is charged at the size that the run needed, not at the size that the chip allows.

use std::path::Path;

use files::FileError;
use serde::{Deserialize, Serialize};
use sim::chip::{Chip, MemoryRegion};
use sim::counts::PerfCounters;
use sim::gates::GateCounts;
use sim::measure::MemoryFootprint;
use sim::units::Bytes;

/// Unit costs in one process. `technology/45nm.ron` explains each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Technology {
    version: u32,
    /// Where the figures come from, in a sentence that reports repeat.
    pub sources: String,
    gate_um2: f64,
    sram_bit_um2: f64,
    rom_bit_um2: f64,
    flash_bit_um2: f64,
    flash_fixed_um2: f64,
    instruction_fj: f64,
    busy_cycle_fj: f64,
    idle_cycle_fj: f64,
    multiply_pj: f64,
    unit_operation_pj: f64,
    sram_word_pj: f64,
    rom_word_pj: f64,
    flash_word_pj: f64,
    gate_leakage_nw: f64,
    sram_bit_leakage_nw: f64,
}

impl Default for Technology {
    fn default() -> Self {
        files::parse_ron(Self::BUILT_IN, include_str!("../technology/45nm.ron"))
            .expect("it is tested")
    }
}

/// Square millimetres by component.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Area {
    /// With the bus and the devices.
    pub core: f64,
    /// 0 without one.
    pub speech_unit: f64,
    /// Code, working memory, the flash's cache, and the image if it lives here.
    pub sram: f64,
    /// The image, if it lives here.
    pub rom_or_flash: f64,
    /// Their sum.
    pub total: f64,
}

/// Energy or power by component.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Consumption {
    /// Instructions, multiplies and the running clock.
    pub core: f64,
    /// Its arithmetic and its clock.
    pub speech_unit: f64,
    /// Fetches, reads and writes.
    pub memory: f64,
    /// The gated clock, while the core waits for audio.
    pub waiting: f64,
    /// Of logic and SRAM.
    pub leakage: f64,
    /// Their sum.
    pub total: f64,
}

impl Consumption {
    fn of([core, speech_unit, memory, waiting, leakage]: [f64; 5]) -> Self {
        Self {
            core,
            speech_unit,
            memory,
            waiting,
            leakage,
            total: core + speech_unit + memory + waiting + leakage,
        }
    }
}

/// What a design draws.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Energy {
    /// From the start of a typical clip to its end.
    pub utterance_uj: Consumption,
    /// The mean over the same time.
    pub listening_mw: Consumption,
    /// While nobody speaks.
    pub idle_mw: Consumption,
}

/// What a chip did while it heard some audio.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// Its idle cycles are not used: they follow from the clock.
    pub counts: PerfCounters,
    /// The length of the audio.
    pub seconds: f64,
    /// How many clips that is.
    pub clips: usize,
}

/// A chip with its memories cut to size, in one technology.
pub struct Silicon<'a> {
    table: &'a Technology,
    chip: &'a Chip,
    sizes: MemoryFootprint,
    /// In gate equivalents.
    core: f64,
    bus: f64,
    unit: f64,
}

impl Technology {
    /// The name of the default table.
    pub const BUILT_IN: &str = "45nm";

    /// Reads a user's table.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let table: Self = files::parse_versioned_ron(path, &files::read_text(path)?, 1)?;
        let fields = serde_json::to_value(&table).expect("a table is plain data");
        let absurd = |value: &serde_json::Value| {
            value.is_null() || value.as_f64().is_some_and(|value| value < 0.0)
        };
        match fields.as_object().into_iter().flatten().find(|(_, value)| absurd(value)) {
            Some((name, _)) => {
                Err(FileError::of(path, format!("{name} must be a number from 0 up")))
            }
            None => Ok(table),
        }
    }

    /// The table that `chip` names, which is found beside the chip's file at `chip_path`.
    pub fn load_for_chip(chip: &Chip, chip_path: &Path) -> Result<Self, FileError> {
        match chip.technology.as_deref() {
            None | Some(Self::BUILT_IN) => Ok(Self::default()),
            Some(name) => Self::open(&chip_path.with_file_name(name)),
        }
    }

    /// `chip`, with just enough memory for `sizes`.
    pub fn silicon<'a>(&'a self, chip: &'a Chip, sizes: MemoryFootprint) -> Silicon<'a> {
        static GATES: std::sync::LazyLock<GateCounts> =
            std::sync::LazyLock::new(GateCounts::load_stored);
        let gates = GATES.get_chip_gates(chip);
        let [core, bus, unit] =
            [gates.core, gates.bus, gates.speech_unit].map(|gates| f64::from(gates.0));
        Silicon { table: self, chip, sizes, core, bus, unit }
    }
}

fn bits(Bytes(bytes): Bytes) -> f64 {
    8.0 * bytes as f64
}

/// From a cost for 8 KiB: word and bit lines grow as the root of the size, down to 512 bytes.
fn scaled(word_pj: f64, Bytes(bytes): Bytes) -> f64 {
    word_pj * (bytes.max(512) as f64 / 8192.0).sqrt()
}

impl Silicon<'_> {
    fn image_in(&self, region: MemoryRegion) -> Bytes {
        if self.chip.model_in == region { self.sizes.image_bytes } else { Bytes(0) }
    }

    fn cache(&self) -> Option<sim::chip::CacheConfig> {
        self.chip.get_memory(self.chip.model_in)?.cache
    }

    /// The SRAM that loads and stores reach. Code has a bank of its own.
    fn data_ram(&self) -> Bytes {
        self.sizes.working_ram_bytes + self.image_in(MemoryRegion::Ram)
    }

    fn sram_bits(&self) -> f64 {
        bits(
            self.sizes.code_bytes
                + self.data_ram()
                + self.cache().map_or(Bytes(0), |cache| cache.bytes),
        )
    }

    /// Its area.
    pub fn area(&self) -> Area {
        let table = self.table;
        let rom_or_flash = match self.chip.model_in {
            MemoryRegion::Ram => 0.0,
            MemoryRegion::Rom => bits(self.sizes.image_bytes) * table.rom_bit_um2,
            MemoryRegion::Flash => {
                bits(self.sizes.image_bytes) * table.flash_bit_um2 + table.flash_fixed_um2
            }
        };
        let logic = [self.core + self.bus, self.unit].map(|gates| gates * table.gate_um2);
        let [core, speech_unit, sram, rom_or_flash] =
            [logic[0], logic[1], self.sram_bits() * table.sram_bit_um2, rom_or_flash]
                .map(|um2| um2 / 1e6);
        Area {
            core,
            speech_unit,
            sram,
            rom_or_flash,
            total: core + speech_unit + sram + rom_or_flash,
        }
    }

    /// Its energy over `speech`, and its power then and over `quiet`.
    pub fn energy(&self, speech: &Activity, quiet: &Activity) -> Energy {
        let milliwatts = |activity| {
            let (picojoules, seconds) = self.picojoules(activity);
            Consumption::of(picojoules.map(|pj| pj / 1e9 / seconds))
        };
        Energy {
            utterance_uj: Consumption::of(
                self.picojoules(speech).0.map(|pj| pj / 1e6 / speech.clips as f64),
            ),
            listening_mw: milliwatts(speech),
            idle_mw: milliwatts(quiet),
        }
    }

    /// By the components of [`Consumption`], and the seconds that it takes.
    fn picojoules(&self, Activity { counts, seconds, .. }: &Activity) -> ([f64; 5], f64) {
        let (table, clock) = (self.table, self.chip.clock_hz.0 as f64);
        let (busy, gates) = (counts.cycles.0 as f64, self.core + self.bus + self.unit);
        let seconds = seconds.max(busy / clock);
        let clocked = |gates: f64| gates * busy * table.busy_cycle_fj / 1e3;
        let instructions = counts.instructions as f64 * self.core * table.instruction_fj / 1e3;
        let leakage_nw =
            gates * table.gate_leakage_nw + self.sram_bits() * table.sram_bit_leakage_nw;
        let parts = [
            instructions
                + counts.multiplies as f64 * table.multiply_pj
                + clocked(self.core + self.bus),
            counts.unit_operations as f64 * table.unit_operation_pj + clocked(self.unit),
            self.memory_picojoules(counts),
            (seconds * clock - busy).max(0.0) * gates * table.idle_cycle_fj / 1e3,
            leakage_nw * seconds * 1e3,
        ];
        (parts, seconds)
    }

    fn memory_picojoules(&self, counts: &PerfCounters) -> f64 {
        let table = self.table;
        let sram = |bytes| scaled(table.sram_word_pj, bytes);
        let mut words = counts.reads;
        // Only the core reads through the cache: the speech unit's port is on the flash itself.
        let cached_words = self.cache().map_or(0, |_| std::mem::take(&mut words.flash));
        let port_words =
            self.chip.speech_unit.map_or(0, |unit| unit.lanes.min(unit.port_bits / 32));
        words[self.chip.model_in] += counts.unit_reads * u64::from(port_words);
        let cache = self.cache().map_or(0.0, |cache| {
            let filled = (counts.cache_misses * cache.line_bytes.0 / 4) as f64;
            (cached_words as f64 + filled) * sram(cache.bytes) + filled * table.flash_word_pj
        });
        // One fetch an instruction: compressed code needs fewer, and taken branches waste some.
        counts.instructions as f64 * sram(self.sizes.code_bytes)
            + (words.ram + counts.writes.ram) as f64 * sram(self.data_ram())
            + words.rom as f64 * scaled(table.rom_word_pj, self.image_in(MemoryRegion::Rom))
            + words.flash as f64 * table.flash_word_pj
            + cache
    }
}

#[cfg(test)]
mod tests {
    use sim::units::{Cycles, Hertz};

    use super::*;

    #[test]
    fn a_worked_example() {
        let (table, chip) =
            (Technology::default(), Chip { clock_hz: Hertz(2_000_000), ..Chip::default() });
        let sizes = MemoryFootprint {
            code_bytes: Bytes(8192),
            ram_bytes: Bytes(40_960),
            working_ram_bytes: Bytes(8192),
            image_bytes: Bytes(24_576),
            ..MemoryFootprint::default()
        };
        let silicon =
            Silicon { table: &table, chip: &chip, sizes, core: 20_000.0, bus: 5_000.0, unit: 0.0 };
        let mut counts = PerfCounters {
            cycles: Cycles(1_000_000),
            instructions: 500_000,
            multiplies: 100_000,
            ..PerfCounters::default()
        };
        counts.reads.ram = 200_000;
        let quiet = Activity { seconds: 1.0, ..Activity::default() };
        let energy = silicon.energy(&Activity { counts, seconds: 1.0, clips: 2 }, &quiet);
        let close =
            |value: f64, wanted: f64| assert!((value - wanted).abs() < 1e-9, "{value} {wanted}");
        // In µJ: instructions 2, multiplies 0.31, clock 2; fetches 2.5, reads at twice 5 pJ 2.
        close(energy.utterance_uj.core, 4.31 / 2.0);
        close(energy.utterance_uj.memory, 4.5 / 2.0);
        close(energy.utterance_uj.waiting, 0.2 / 2.0);
        close(energy.listening_mw.leakage, 0.0125 + 0.0032768);
        close(energy.idle_mw.total, 0.0004 + 0.0125 + 0.0032768);
        close(silicon.area().total, 0.025 + 0.32768 * 0.494);
    }

    #[test]
    fn only_the_cores_flash_reads_are_priced_as_cache_hits() {
        let chip = "(core: IbexFast, clock_hz: 1, ram: (bytes: 4), model_in: Flash,
            flash: (bytes: 4, cache: (bytes: 8192, line_bytes: 16)),
            speech_unit: (lanes: 4, port_bits: 128))";
        let (table, chip) = (Technology::default(), Chip::from_ron(chip, "chip").unwrap());
        let silicon = table.silicon(&chip, MemoryFootprint::default());
        // 10 reads of 4 words at 40 pJ.
        let mut counts = PerfCounters { unit_reads: 10, ..PerfCounters::default() };
        assert_eq!(silicon.memory_picojoules(&counts), 1600.0);
        // 100 hits at 5 pJ, and one line of 4 words read at 40 pJ and written at 5 pJ.
        (counts.reads.flash, counts.cache_misses) = (100, 1);
        assert_eq!(silicon.memory_picojoules(&counts), 1600.0 + 500.0 + 180.0);
    }

    #[test]
    fn a_negative_cost_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let table = Technology { multiply_pj: -1.0, ..Technology::default() };
        std::fs::write(&file, files::to_ron(&table)).unwrap();
        assert!(
            Technology::open(file.path()).unwrap_err().to_string().contains("multiply_pj must be")
        );
    }
}
