//! The compiled regions of one program, and those being compiled.

use std::sync::mpsc::{Receiver, Sender, channel};

use cranelift_codegen::Context;
use rustc_hash::FxHashSet;

use super::block_decoder::BlockDecoder;
use super::emit;
use super::graph::ControlFlowGraph;
use super::native::{self, CompileError, CompiledCode, EntryFn};
use super::packed_counters::PackedCounters;
use super::path_counters::PathCounters;
use super::region::Region;
use super::region_selection::{RegionPlan, TieringPolicy};
use crate::machine::{CodeRanges, PcMap};

/// An entry point of a compiled region.
#[derive(Clone, Copy)]
pub(super) struct EntryPoint {
    pub function: EntryFn,
    pub region: u32,
    pub index: u16,
    /// The target fetch penalty of an indirect jump to this entry point.
    pub fetch_penalty: u16,
}

/// A region and the result of compiling it.
type CompileResult = (Region, Result<CompiledCode, CompileError>);

pub(super) struct CodeCache {
    pub policy: TieringPolicy,
    entries: PcMap<Option<EntryPoint>>,
    /// Indexed by region ID; `None` once a region is merged into another.
    regions: Vec<Option<(Region, CompiledCode)>>,
    /// The start addresses of the blocks that are being compiled.
    pending_blocks: FxHashSet<u32>,
    results: (Sender<CompileResult>, Receiver<CompileResult>),
    /// The maximum `max_pass_cycles` of any region.
    max_pass_cycles: u64,
    /// Set when the host is unsupported or a size limit is reached. No more regions are translated.
    pub is_disabled: bool,
}

/// The IR of a region, ready to be compiled on any thread.
pub(super) struct CompileJob {
    region: Region,
    context: Context,
    sender: Sender<CompileResult>,
}

impl CompileJob {
    pub fn compile(mut self, verify_ir: bool) {
        let code = CompiledCode::compile(&mut self.context, verify_ir);
        // The receiver is gone if the run has ended or the cache was invalidated.
        self.sender.send((self.region, code)).ok();
    }
}

impl CodeCache {
    pub fn new(code: &CodeRanges, policy: TieringPolicy) -> Self {
        Self {
            policy,
            entries: PcMap::new(code.iter()),
            regions: Vec::new(),
            pending_blocks: FxHashSet::default(),
            results: channel(),
            max_pass_cycles: 0,
            is_disabled: false,
        }
    }

    #[inline(always)]
    pub fn get_entry(&self, pc: u32) -> Option<EntryPoint> {
        *self.entries.get(pc)?
    }

    fn get_entry_mut(&mut self, pc: u32) -> &mut Option<EntryPoint> {
        self.entries.get_mut(pc).expect("only cached code ranges are translated")
    }

    /// Whether `pc` has an entry point, or starts a block that is being compiled.
    pub fn is_translated_or_pending(&self, pc: u32) -> bool {
        self.get_entry(pc).is_some() || self.pending_blocks.contains(&pc)
    }

    #[inline(always)]
    pub fn get_region(&self, id: u32) -> &Region {
        &self.regions[id as usize].as_ref().expect("entries lead to live regions").0
    }

    pub fn get_region_mut(&mut self, id: u32) -> &mut Region {
        &mut self.regions[id as usize].as_mut().expect("entries lead to live regions").0
    }

    /// Returns the maximum cycles, excluding wait states, by which a region can exceed its budget:
    /// the counts pending at a budget check, plus the path to the next check.
    pub fn get_max_overrun(&self) -> u64 {
        3 * self.max_pass_cycles
    }

    /// Emits the IR for `plan`. Also returns the addresses of the halfwords that the code depends
    /// on. Returns `None` if the host is unsupported, or the region exceeds a size limit.
    pub fn prepare_job(
        &mut self,
        plan: RegionPlan,
        decoder: BlockDecoder,
        counters: Option<&mut PathCounters>,
    ) -> Option<(CompileJob, Vec<u32>)> {
        let is_foreign = |entry: EntryPoint| !plan.replaces.contains(&entry.region);
        let is_translated_elsewhere =
            |pc| self.get_entry(pc).map_or_else(|| self.pending_blocks.contains(&pc), is_foreign);
        let graph =
            ControlFlowGraph::new(decoder, &plan.starts, &plan.roots, is_translated_elsewhere);
        // A block that ended at an interpreted instruction may have grown since it was planned.
        if graph.get_max_pass_cycles(decoder) > PackedCounters::MAX_PASS_CYCLES {
            return None;
        }
        let mut context = Context::new();
        context.func.signature = native::create_signature()?;
        let metadata = emit::emit_region(&mut context.func, &graph, decoder, counters)?;
        self.pending_blocks.extend(&plan.starts);
        plan.replaces.iter().for_each(|&id| self.get_region_mut(id).is_being_replaced = true);
        let region = Region::new(plan, &graph, metadata, decoder);
        Some((
            CompileJob { region, context, sender: self.results.0.clone() },
            graph.list_dependencies(),
        ))
    }

    /// Installs the next compiled region, if any, and frees the regions that it replaces.
    pub fn install_compiled(
        &mut self,
        decoder: BlockDecoder,
    ) -> Result<Option<&Region>, CompileError> {
        let Ok((region, code)) = self.results.1.try_recv() else { return Ok(None) };
        for start in region.get_block_starts() {
            self.pending_blocks.remove(start);
        }

        let (code, id) = (code?, self.regions.len() as u32);
        for &old in &region.plan.replaces {
            let (replaced, _) =
                self.regions[old as usize].take().expect("a region is replaced only once");
            for &pc in &replaced.metadata.entries {
                self.get_entry_mut(pc).take_if(|entry| entry.region == old);
            }
        }
        for (index, &pc) in (0..).zip(&region.metadata.entries) {
            let fetch_penalty = decoder.get_fetch_penalty(pc);
            *self.get_entry_mut(pc) =
                Some(EntryPoint { function: code.function, region: id, index, fetch_penalty });
        }
        self.max_pass_cycles = self.max_pass_cycles.max(region.max_pass_cycles);
        self.regions.push(Some((region, code)));
        Ok(Some(self.get_region(id)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address_map::PerRegion;
    use crate::engine::Engine;
    use crate::fault::FaultCause;
    use crate::isa::{Op, encode};
    use crate::jit::{ExecutionProfile, shared_cache};
    use crate::machine::{Machine, MachineConfig};
    use crate::memory::{MemoryConfig, MemoryMap};
    use crate::program::Program;
    use crate::units::{Bytes, Cycles, Hertz};

    #[test]
    fn invalid_ir_ends_the_run_with_the_verifier_message() {
        let timing = include_str!("../../../../sim/cores/ibex-small.ron");
        let ram =
            Some(MemoryConfig { bytes: Bytes(4096), access: Default::default(), cache: None });
        let config = MachineConfig {
            timing: files::parse_ron("core", timing).unwrap(),
            memory_map: MemoryMap {
                memories: PerRegion { ram, rom: None, flash: None },
                clock: Hertz(1),
            },
            custom_instructions: Default::default(),
        };
        let program =
            Program::from_words(&[encode::immediate(Op::Add, 10, 10, 1), encode::jal(0, -4)]);
        let mut machine = Machine::new(config, program).unwrap();
        machine.set_max_cycles(Cycles(100_000));
        let ranges = &machine.decode_cache.ranges;
        let profile = ExecutionProfile::new(ranges);
        let mut code_cache = CodeCache::new(ranges, TieringPolicy::default());
        let decoder = BlockDecoder::new(&machine, &profile);
        let plan = code_cache.plan_region(machine.pc(), machine.pc(), decoder);
        let (mut job, _) = code_cache.prepare_job(plan, decoder, None).unwrap();
        job.context.func.signature.returns.clear();
        job.compile(true);
        shared_cache::store_cache(&machine, profile, code_cache);

        let fault = machine.run(Engine::Translator).unwrap_err();
        assert_eq!(fault.cause, FaultCause::CompilationFailed);
        assert!(fault.to_string().contains("invalid IR"), "{fault}");
    }
}
