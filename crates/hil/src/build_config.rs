//! Builds a chip's RTL into a Verilated shared library, and boots a program on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sim::chip::{Chip, Core, MemoryRegion};
use sim::machine::{Fetch, Machine};

use crate::cores::{CoreRtlPackage, IBEX, PICORV32};
use crate::external_tool::ExternalTool;
use crate::verilator_ffi::VerilatedModel;
use crate::{HardwareError, RtlBuildCache, RtlProgress, sources};

/// The minimum capacities, as log₂ of words, so that most chips use the same build.
const MIN_ADDRESS_BITS: u32 = 20;
const MIN_CACHE_BITS: u32 = 12;
const MIN_FIFO_BITS: u32 = 13;

/// The boot stub's instruction count, and an upper bound on its cycles on any core.
const BOOT_INSTRUCTIONS: usize = 3;
const MAX_BOOT_CYCLES: i64 = 100;

const BUILD_ARGUMENTS: &str = "--cc --exe --build -j 0 -O3 --x-assign fast --x-initial fast -Wno-fatal \
    -CFLAGS -fPIC -CFLAGS -fvisibility=hidden -LDFLAGS -shared \
    -MAKEFLAGS OPT_FAST=-O2 -MAKEFLAGS OPT_GLOBAL=-O1 --Mdir build -o soc.so ../harness.cpp";

/// A chip's build-time parameters. Its other properties are loaded as settings at each boot.
#[derive(Debug)]
pub struct RtlBuildConfig {
    package: &'static CoreRtlPackage,
    parameters: Vec<String>,
    chip: Chip,
    fifo_words: u32,
    /// The reset duration that clears the flash cache.
    reset_cycles: u32,
}

impl RtlBuildConfig {
    /// Derives the parameters for `chip` with an audio FIFO of `fifo_words` words.
    pub fn from_chip(chip: &Chip, fifo_words: u32) -> Result<Self, HardwareError> {
        let no_rtl = || HardwareError::NoRtl { chip: chip.name.clone() };
        let (package, mut parameters) = match chip.core {
            _ if !chip.instructions.is_empty() => return Err(no_rtl()),
            Core::IbexSmall => (&IBEX, vec![]),
            Core::IbexFast => (&IBEX, vec!["-DIBEX_FAST".to_owned()]),
            Core::Picorv32 => (&PICORV32, vec![]),
            Core::Custom(_) => return Err(no_rtl()),
        };
        let bits = |words: u64, min_bits: u32| words.next_power_of_two().ilog2().max(min_bits);
        let memories = MemoryRegion::ALL.iter().filter_map(|&region| chip.get_memory(region));
        let largest = memories.map(|memory| memory.bytes.0).max().unwrap_or(0);
        let cache_bytes = chip.flash.and_then(|flash| flash.cache).map_or(0, |cache| cache.bytes.0);
        let cache_bits = bits(cache_bytes / 4, MIN_CACHE_BITS);
        let (lanes, port_bits) =
            chip.speech_unit.map_or((0, 32), |unit| (unit.lanes, unit.port_bits));
        parameters.extend([
            format!("-GLanes={lanes}"),
            format!("-GPortWords={}", port_bits / 32),
            format!("-GAddrBits={}", bits(largest / 4, MIN_ADDRESS_BITS)),
            format!("-GCacheBits={cache_bits}"),
            // The slots beyond the depth are for control words.
            format!("-GFifoBits={}", bits(2 * u64::from(fifo_words), MIN_FIFO_BITS)),
        ]);
        Ok(Self {
            package,
            parameters,
            chip: chip.clone(),
            fifo_words,
            reset_cycles: 1 << cache_bits,
        })
    }

    /// Checks the SoC's RTL with `verilator --lint_rtl-only -Wall`.
    pub fn lint_rtl(&self, cache: &RtlBuildCache) -> Result<(), HardwareError> {
        let directory = sources::stage_sources(self.collect_sources(cache)?)?;
        ExternalTool::VERILATOR
            .run(directory.path(), self.build_arguments("--lint-only -Wall"))
            .map(drop)
    }

    /// Returns the cached shared library, building it if needed. `traced` enables waveforms.
    pub(super) fn build_library(
        &self,
        cache: &RtlBuildCache,
        traced: bool,
    ) -> Result<PathBuf, HardwareError> {
        let version = ExternalTool::VERILATOR.run(Path::new("."), ["--version"])?;
        let files = self.collect_sources(cache)?;
        let mut arguments = self.build_arguments(BUILD_ARGUMENTS);
        arguments.extend(traced.then_some("--trace"));
        let mut hash = blake3::Hasher::new();
        hash.update(version.as_bytes()).update(arguments.join(" ").as_bytes());
        for contents in files.values() {
            hash.update(contents);
        }
        let name = format!("soc-{}-{}.so", std::env::consts::ARCH, &hash.finalize().to_hex()[..32]);
        cache.get_or_create(&name, |library| {
            let directory = sources::stage_sources(&files)?;
            (cache.on_progress)(RtlProgress::Building);
            ExternalTool::VERILATOR.run(directory.path(), &arguments)?;
            let built = files::read_bytes(directory.path().join("build/soc.so"))?;
            Ok(files::write_atomic(library, built)?)
        })
    }

    /// Loads the settings and the memories of `machine`, and runs the boot stub. Returns the cycle
    /// in which the stub's last instruction retires, relative to the start of the program's first.
    pub(super) fn boot_program(
        &self,
        model: &mut VerilatedModel,
        machine: &Machine,
        uart_divisor: u32,
    ) -> Result<i64, HardwareError> {
        // Ibex gates its clock, so only the falling edge of its reset clears it.
        for run in [1, 0] {
            model.inputs.run = run;
            model.tick(None);
        }
        let released =
            -self.package.boot_cycles - i64::from(machine.memory().is_straddling(machine.pc()));
        // A load from the cycle register returns the cycle in which the load retires.
        let first_cycle = (released + self.package.grant_to_retirement) as u32;
        for (address, word) in
            (0..).step_by(4).zip(self.encode_settings(machine.pc(), first_cycle, uart_divisor))
        {
            model.load_word(address, word);
        }
        for region in MemoryRegion::ALL {
            let words = machine.memory().get_region(region).as_chunks().0.iter();
            for (address, &word) in (region.get_base_address()..).step_by(4).zip(words) {
                // Verilator's memories start at zero, as the simulator's do.
                if word != [0; 4] {
                    model.load_word(address, u32::from_le_bytes(word));
                }
            }
        }
        (0..self.reset_cycles).for_each(|_| model.tick(None));
        model.inputs.run = 1;
        let mut retirements = (released..MAX_BOOT_CYCLES).filter(|_| {
            model.tick(None);
            model.outputs.retire != 0
        });
        retirements.nth(BOOT_INSTRUCTIONS - 1).ok_or(HardwareError::BootTimeout)
    }

    /// The SoC's settings words, in the order of `rtl/soc_pkg.sv`.
    fn encode_settings(&self, entry: u32, first_cycle: u32, uart_divisor: u32) -> Vec<u32> {
        let chip = &self.chip;
        let words =
            |region| chip.get_memory(region).map_or(0, |memory| (memory.bytes.0 / 4) as u32);
        let cache = chip
            .flash
            .and_then(|flash| flash.cache)
            .map_or([0, 0], |cache| [(cache.bytes.0 / 4) as u32, (cache.line_bytes.0 / 4).ilog2()]);
        [
            &[entry, first_cycle][..],
            &MemoryRegion::ALL.map(words),
            &MemoryRegion::ALL.map(|region| chip.get_wait_states(region)),
            &cache,
            &[chip.model_in as u32, self.fifo_words, uart_divisor],
        ]
        .concat()
    }

    fn collect_sources(
        &self,
        cache: &RtlBuildCache,
    ) -> Result<BTreeMap<PathBuf, Vec<u8>>, HardwareError> {
        let mut files = self.package.read_sources(cache)?;
        let soc_sources = sources::SOC.iter().chain(sources::SPEECH_UNIT);
        files.extend(soc_sources.map(|&(name, text)| (name.into(), text.into())));
        Ok(files)
    }

    fn build_arguments<'a>(&'a self, mode_arguments: &'a str) -> Vec<&'a str> {
        let common = "--timescale 1ns/1ns -DSYNTHESIS --top-module soc -Ithird_party cores.vlt";
        (mode_arguments.split_whitespace().chain(common.split(' ')))
            .chain(self.package.arguments.iter().copied())
            .chain(self.parameters.iter().map(String::as_str))
            .chain(["soc_pkg.sv", "soc.sv"])
            .collect()
    }
}
