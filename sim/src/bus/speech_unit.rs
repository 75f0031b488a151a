//! A cycle-exact model of the speech unit, `rtl/speech_unit.sv`.
//!
//! The unit stalls while the core occupies the model's memory. On a clock that excludes those
//! cycles, each state takes a fixed time, so its cost and completion cycle are known when it is
//! queued.

use std::collections::VecDeque;
use std::ops::Range;

use platform::board::SPEECH_UNIT;
use platform::speech_unit::{
    BEST_ONLY, CEILING, CONSTANTS, FEATURE_SLOTS, FEATURES, NARROW, PARAMETERS, QUEUE_DEPTH,
    RESULT, SCORE, SHAPE,
};
use recognizer::frontend::Feature;
use recognizer::scoring::{
    Cost, Cost16, DiagonalTerm8, DiagonalTerm16, MixtureReduction, Scale, compute_gaussian_cost,
    compute_squared_deviation,
};
use rv32::devices::{Device, Transaction};
use rv32::memory::GuestMemory;

use crate::chip::{self, Chip, MemoryRegion};

use crate::fault::FaultCause;

/// Cycles from a state's last read of the model until its cost can be loaded.
const PIPELINE_CYCLES: u64 = 3;
/// The lanes use the low 14 bits of a 16-bit term's scale.
const SCALE_MASK: i16 = 0x3fff;

fn get_term_bits(narrow: bool) -> u32 {
    if narrow { 16 } else { 32 }
}

/// The result of a queued state that the core has not read yet.
struct PendingResult {
    cost: Cost,
    /// The cycle, on the unit's clock, at which the result can be read.
    ready_at: u64,
    reads: u64,
    operations: u64,
}

pub(crate) struct SpeechUnitDevice {
    size: chip::SpeechUnitConfig,
    model_in: MemoryRegion,
    cycles_per_read: u64,
    simd: pulp::Arch,
    shape: u32,
    parameters: u32,
    constants: u32,
    ceiling: Cost,
    features: [Feature; FEATURE_SLOTS],
    pending_results: VecDeque<PendingResult>,
    /// The cycle, on the unit's clock, at which the sequencer accepts another state.
    free_at: u64,
}

impl SpeechUnitDevice {
    pub const ADDRESSES: Range<u32> = SPEECH_UNIT..SPEECH_UNIT + 0x200;

    pub fn from_chip(chip: &Chip) -> Option<Self> {
        Some(Self {
            size: chip.speech_unit?,
            model_in: chip.model_in,
            cycles_per_read: u64::from(chip.get_wait_states(chip.model_in)) + 1,
            simd: pulp::Arch::new(),
            shape: 0,
            parameters: 0,
            constants: 0,
            ceiling: Cost::ZERO,
            features: [Feature::ZERO; FEATURE_SLOTS],
            pending_results: VecDeque::with_capacity(QUEUE_DEPTH),
            free_at: 0,
        })
    }

    /// Returns the cycle on the unit's clock, which stops while the core occupies the model's memory.
    fn get_unit_cycle(&self, Transaction { counts, memory, .. }: &Transaction) -> u64 {
        counts.get_elapsed_cycles().0 - memory.count_occupied_cycles(self.model_in, counts)
    }

    /// Returns the port reads of a state: per Gaussian, one per beat of terms and one for the
    /// constant.
    fn count_reads(&self, gaussian_count: u32, dims: u32, narrow: bool) -> u64 {
        let dims_per_beat = self.size.lanes.min(self.size.port_bits / get_term_bits(narrow));
        u64::from(gaussian_count * (dims.div_ceil(dims_per_beat) + 1))
    }

    /// Returns an upper bound on the core's stall for one state, assuming no overlap with the core.
    pub fn bound_stall(&self, gaussian_count: u32, dims: u32, narrow: bool) -> u64 {
        1 + self.count_reads(gaussian_count, dims, narrow) * self.cycles_per_read + PIPELINE_CYCLES
    }

    /// Scores `count` Gaussians from index `first`, queued at cycle `now` of the unit's clock.
    fn enqueue_state(
        &mut self,
        first: u32,
        count: u32,
        now: u64,
        memory: &GuestMemory,
    ) -> Result<(), FaultCause> {
        let (dims, narrow) = (self.shape % NARROW + 1, self.shape & NARROW != 0);
        let read_model = |base: u32, stride: u32| {
            let address = base.wrapping_add(first * stride);
            let bytes = memory.read(address, (count * stride) as usize);
            let bytes =
                bytes.filter(|_| MemoryRegion::from_address(address) == Some(self.model_in));
            bytes.ok_or(FaultCause::AcceleratorAddressOutOfRange)
        };
        let terms = read_model(self.parameters, (dims * get_term_bits(narrow)).div_ceil(32) * 4)?;
        let constants = bytemuck::cast_slice(read_model(self.constants, 2)?);
        let features = &self.features[..dims as usize];
        let combine = if self.shape & BEST_ONLY == 0 {
            MixtureReduction::LogAdd
        } else {
            MixtureReduction::Best
        };
        let request =
            GmmScoreRequest { features, terms, constants, narrow, combine, ceiling: self.ceiling };
        let cost = self.simd.dispatch(request);

        let reads = self.count_reads(count, dims, narrow);
        let last_read = self.free_at.max(now + 1) + reads * self.cycles_per_read;
        self.free_at = last_read + 1;
        self.pending_results.push_back(PendingResult {
            cost,
            ready_at: last_read + PIPELINE_CYCLES,
            reads,
            operations: u64::from(count * dims),
        });
        Ok(())
    }
}

impl Device for SpeechUnitDevice {
    /// Pops the oldest result, stalling until it is ready, and counts the work behind it.
    fn read(&mut self, offset: u32, transaction: Transaction) -> Result<u32, FaultCause> {
        let is_result = offset == RESULT && transaction.size == 4;
        let oldest = if is_result { self.pending_results.pop_front() } else { None };
        let oldest = oldest.ok_or(FaultCause::LoadAccessFault(transaction.address))?;
        let stall = oldest.ready_at.saturating_sub(self.get_unit_cycle(&transaction));
        transaction.counts.cycles.0 += stall;
        transaction.counts.unit_reads += oldest.reads;
        transaction.counts.unit_operations += oldest.operations;
        Ok(oldest.cost.to_bits() as u32)
    }

    /// A store never stalls.
    fn write(
        &mut self,
        offset: u32,
        value: u32,
        transaction: Transaction,
    ) -> Result<(), FaultCause> {
        let bus_error = Err(FaultCause::StoreAccessFault(transaction.address));
        match offset {
            _ if transaction.size != 4 => return bus_error,
            SCORE if self.pending_results.len() < QUEUE_DEPTH && value >> 16 != 0 => {
                let now = self.get_unit_cycle(&transaction);
                self.enqueue_state(value & 0xffff, value >> 16, now, transaction.memory)?;
            }
            _ if !self.pending_results.is_empty() => return bus_error,
            SHAPE => self.shape = value,
            PARAMETERS => self.parameters = value & !3,
            CONSTANTS => self.constants = value & !1,
            CEILING => self.ceiling = Cost::from_bits(value as i32),
            FEATURES.. => {
                self.features[(offset - FEATURES) as usize / 4] = Feature::from_bits(value as i16);
            }
            _ => return bus_error,
        }
        Ok(())
    }
}

/// The inputs for scoring one state.
struct GmmScoreRequest<'a> {
    features: &'a [Feature],
    terms: &'a [u8],
    constants: &'a [Cost16],
    narrow: bool,
    combine: MixtureReduction,
    ceiling: Cost,
}

impl pulp::WithSimd for GmmScoreRequest<'_> {
    type Output = Cost;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Cost {
        // Reading terms as integers lets them load as vectors instead of field by field.
        match self.narrow {
            true => self.compute_cost(|bits: u16| bytemuck::cast::<_, DiagonalTerm8>(bits).widen()),
            false => self.compute_cost(|bits: u32| {
                let DiagonalTerm16 { mean, scale } = bytemuck::cast(bits);
                DiagonalTerm16 { mean, scale: scale & Scale::from_bits(SCALE_MASK) }
            }),
        }
    }
}

impl GmmScoreRequest<'_> {
    #[inline(always)]
    fn compute_cost<T: bytemuck::Pod>(&self, decode_term: impl Fn(T) -> DiagonalTerm16) -> Cost {
        let terms: &[T] = bytemuck::cast_slice(self.terms);
        let stride = self.features.len().next_multiple_of(4 / size_of::<T>());
        let mut cost = self.ceiling;
        for (terms, &constant) in terms.chunks(stride).zip(self.constants) {
            let mut distance = 0_u32;
            for (&feature, &bits) in self.features.iter().zip(terms) {
                distance =
                    distance.wrapping_add(compute_squared_deviation(feature, decode_term(bits)));
            }
            cost = self.combine.apply(cost, compute_gaussian_cost(constant, distance));
        }
        cost
    }
}
