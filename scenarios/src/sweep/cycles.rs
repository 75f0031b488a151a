//! The cycles and verification stages: a sample of each test set, or all of it, through the
//! firmware on the simulated chip.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sim::bus::Clip;
use sim::chip::{AccessLatency, Chip, FifoDepth, MemoryConfig, MemoryRegion};
use sim::measure::{
    self, CycleStatistics, Deadlines, FrameCounters, Measurement, MemoryFootprint, Options,
    UtteranceMeasurement,
};
use sim::units::{Cycles, Hertz};

use super::StageResult;
use super::accuracy::{AccuracyRun, Evaluation};
use crate::cache::Key;
use crate::figures::{FrameCycles, Stages, Timeline, Timing};
use crate::scenario::Sample;
use crate::technology::Activity;

/// What one design did on its chip.
#[derive(Serialize, Deserialize)]
pub(super) struct ChipRun {
    pub timing: Timing,
    pub timeline: Timeline,
    /// The maximum over the sets.
    pub sizes: MemoryFootprint,
    /// Over the typical utterances.
    pub speech: Activity,
    /// While nobody speaks.
    pub idle: Activity,
}

/// Equal for chips that differ only in clock, FIFO depth or technology. The firmware does the same
/// work on those at equal wait states, so its FIFO reads can be replayed.
pub(super) fn compute_hardware_key(chip: &Chip) -> Key {
    let fifo = FifoDepth::default();
    Key::of(&Chip { technology: None, clock_hz: Hertz(0), fifo, ..chip.clone() })
}

pub(super) fn get_wait_states(chip: &Chip) -> [u32; 3] {
    MemoryRegion::ALL.map(|region| chip.get_wait_states(region))
}

/// `chip` with each access time replaced by the wait states that it takes at the chip's clock.
pub(super) fn fix_wait_states(chip: &Chip) -> Chip {
    let fix = |memory: MemoryConfig| MemoryConfig {
        access: AccessLatency::WaitStates(memory.access.get_wait_states(chip.clock_hz)),
        ..memory
    };
    Chip { ram: fix(chip.ram), rom: chip.rom.map(fix), flash: chip.flash.map(fix), ..chip.clone() }
}

/// The utterances of one set that run on the chip.
struct Selection<'a> {
    evaluation: Evaluation<'a>,
    image: Vec<u8>,
    /// Ascending playlist indices.
    indices: Vec<usize>,
    /// The subset of `indices` that gives means and energy.
    typical: BTreeSet<usize>,
}

impl<'a> Selection<'a> {
    fn new(evaluation: Evaluation<'a>, run: &AccuracyRun, sample: Sample) -> StageResult<Self> {
        let total = evaluation.set.playlist.len();
        let count = sample.typical.min(total);
        let mut typical: BTreeSet<usize> =
            (0..count).map(|nth| (2 * nth + 1) * total / (2 * count)).collect();
        let heaviest = run.by_load.iter().take(sample.heaviest);
        let indices: BTreeSet<usize> = typical.iter().chain(heaviest).copied().collect();
        if indices.len() == total {
            typical.clone_from(&indices);
        }
        let indices = indices.into_iter().collect();
        Ok(Self { image: evaluation.export_image()?, evaluation, indices, typical })
    }

    fn measure(&self, clips: &[Clip], chip: &Chip, options: &Options) -> StageResult<Measurement> {
        measure::measure(&self.image, clips, chip, options).map_err(|error| error.to_string())
    }

    /// Each typical utterance of `measurement`, with its sample count.
    fn list_typical<'m>(
        &'m self,
        measurement: &'m Measurement,
    ) -> impl Iterator<Item = (&'m UtteranceMeasurement, usize)> + Clone {
        let Evaluation { set, samples, .. } = self.evaluation;
        let utterances = measurement.utterances.iter().zip(&self.indices);
        (utterances.filter(|(_, index)| self.typical.contains(index))).map(
            move |(utterance, &index)| {
                (utterance, samples[set.playlist[index].utterance_index].len())
            },
        )
    }
}

/// Every selection played on one chip, at fixed wait states and with an unbounded FIFO.
struct Simulation {
    /// One per selection.
    measurements: Vec<Measurement>,
    mean_load_hz: Hertz,
}

impl Simulation {
    /// The lowest clock from `floor` up that sustains the mean load and meets `deadlines`.
    fn find_min_clock(&self, floor: Hertz, deadlines: Deadlines) -> Option<Hertz> {
        let mut clock = floor.max(self.mean_load_hz);
        // Arrival times round to whole cycles, so a set is rechecked after another raises the clock.
        let mut pass_count = 0;
        for measurement in self.measurements.iter().cycle() {
            let lowest = measurement.demand.find_min_clock(clock, deadlines)?;
            pass_count = if lowest == clock { pass_count + 1 } else { 1 };
            clock = lowest;
            if pass_count == self.measurements.len() {
                break;
            }
        }
        Some(clock)
    }
}

/// The results that depend on the wait states but not on the clock or the FIFO depth.
struct Summary {
    cycles_per_frame: FrameCycles,
    instructions_per_frame: u64,
    speech: Activity,
    idle: Activity,
    /// The selection, and the position in it, of the utterance with the worst frame.
    worst_utterance: (usize, usize),
}

/// Measures one image on chips with the same [`compute_hardware_key`], simulating each combination
/// of wait states once.
pub(super) struct ChipEvaluator<'a> {
    selections: Vec<Selection<'a>>,
    options: &'a Options,
    sample_rate: u32,
    step_samples: u32,
    simulations: HashMap<[u32; 3], Rc<Simulation>>,
    summaries: HashMap<[u32; 3], Rc<Summary>>,
}

impl<'a> ChipEvaluator<'a> {
    /// `sets` is not empty.
    pub fn new(
        sets: &[(Evaluation<'a>, &AccuracyRun)],
        sample: Sample,
        options: &'a Options,
    ) -> StageResult<Self> {
        let selections =
            sets.iter().map(|&(evaluation, run)| Selection::new(evaluation, run, sample));
        let features = sets[0].0.design.recipe.features;
        Ok(Self {
            selections: selections.collect::<Result<_, _>>()?,
            options,
            sample_rate: features.sample_rate,
            step_samples: features.step_samples() as u32,
            simulations: HashMap::new(),
            summaries: HashMap::new(),
        })
    }

    fn simulate(&mut self, chip: &Chip) -> StageResult<Rc<Simulation>> {
        if let Some(simulation) = self.simulations.get(&get_wait_states(chip)) {
            return Ok(simulation.clone());
        }
        let (chip, options) = (fix_wait_states(chip), self.options);
        let measure = |selection: &Selection| {
            selection.measure(
                &selection.evaluation.select_clips(&selection.indices),
                &chip,
                options,
            )
        };
        // Collected first, so that the error reported does not depend on thread timing.
        let measurements: Vec<_> = self.selections.par_iter().map(measure).collect();
        let measurements: Vec<Measurement> = measurements.into_iter().collect::<Result<_, _>>()?;
        let mut mean_load = 0;
        for (selection, measurement) in self.selections.iter().zip(&measurements) {
            let frames = selection.list_typical(measurement).flat_map(|(it, _)| &it.frames);
            let cycles: Cycles = frames.clone().map(|frame| frame.sum_stages().cycles).sum();
            let sample_count = frames.count() as u128 * u128::from(self.step_samples);
            if sample_count == 0 {
                return Err("the firmware marked no frame".into());
            }
            let load = (u128::from(cycles.0) * u128::from(self.sample_rate)).div_ceil(sample_count);
            mean_load = mean_load.max(load as u64);
        }
        let simulation = Rc::new(Simulation { measurements, mean_load_hz: Hertz(mean_load) });
        self.simulations.insert(get_wait_states(&chip), simulation.clone());
        Ok(simulation)
    }

    /// An access time takes more wait states as the clock rises, and so more cycles. Iterating from
    /// the fewest finds the lowest clock at which every set passes with that clock's wait states.
    fn find_min_clock(&mut self, chip: &Chip, deadlines: Deadlines) -> StageResult<Option<Hertz>> {
        let mut trial = Chip { clock_hz: Hertz(1), ..chip.clone() };
        loop {
            let wait_states = get_wait_states(&trial);
            let lowest = self.simulate(&trial)?.find_min_clock(trial.clock_hz, deadlines);
            let Some(lowest) = lowest else { return Ok(None) };
            trial.clock_hz = lowest;
            if trial.validate().is_err() {
                return Ok(None);
            } else if get_wait_states(&trial) == wait_states {
                return Ok(Some(lowest));
            }
        }
    }

    /// One second in which nobody speaks. Without `listen`, the core is stalled throughout.
    fn measure_idle(&self, chip: &Chip) -> StageResult<Activity> {
        let selection = &self.selections[0];
        let mut activity = Activity { seconds: 1.0, ..Activity::default() };
        if selection.evaluation.design.recipe.export.listen {
            let mut random = ChaCha8Rng::seed_from_u64(0);
            let noise: Vec<i16> =
                (0..self.sample_rate).map(|_| random.random_range(-30..=30)).collect();
            // The eighth second: at 6 dB per second, the gate has then risen to the noise floor.
            let clips = [Clip { samples: &noise, new_speaker: false }; 8];
            activity.counts =
                selection.measure(&clips, chip, self.options)?.utterances[7].sum_frames();
        }
        Ok(activity)
    }

    fn summarize(&mut self, chip: &Chip, simulation: &Simulation) -> StageResult<Rc<Summary>> {
        if let Some(summary) = self.summaries.get(&get_wait_states(chip)) {
            return Ok(summary.clone());
        }
        let chip = &fix_wait_states(chip);
        let typical = (self.selections.iter().zip(&simulation.measurements))
            .flat_map(|(selection, measurement)| selection.list_typical(measurement));
        let frames = typical.clone().flat_map(|(utterance, _)| &utterance.frames);
        let worst_frames =
            simulation.measurements.iter().enumerate().flat_map(|(set, measurement)| {
                measurement.utterances.iter().enumerate().map(move |(position, utterance)| {
                    (
                        CycleStatistics::from_frames(utterance.frames.iter().enumerate()).worst,
                        (set, position),
                    )
                })
            });
        let (worst, worst_utterance) = worst_frames.max().expect("a set has an utterance");
        let mut at_cap = None;
        for Selection { image, .. } in &self.selections {
            let bound = measure::compute_frame_bound(image, chip, self.options);
            at_cap = at_cap.max(bound.map_err(|error| error.to_string())?);
        }
        let (stages, p99) = (
            Stages::mean(frames.clone()),
            CycleStatistics::from_frames(frames.clone().enumerate()).p99,
        );
        let sample_count: usize = typical.clone().map(|(_, sample_count)| sample_count).sum();
        let speech = Activity {
            counts: frames.clone().map(FrameCounters::sum_stages).sum(),
            seconds: sample_count as f64 / f64::from(self.sample_rate),
            clips: typical.count(),
        };
        let summary = Rc::new(Summary {
            cycles_per_frame: FrameCycles { mean: stages.total(), p99, worst, at_cap, stages },
            instructions_per_frame: speech.counts.instructions / frames.count() as u64,
            idle: self.measure_idle(chip)?,
            speech,
            worst_utterance,
        });
        self.summaries.insert(get_wait_states(chip), summary.clone());
        Ok(summary)
    }

    /// The results on `chip`. `latency_budget` is in seconds.
    pub fn evaluate(&mut self, chip: &Chip, latency_budget: Option<f64>) -> StageResult<ChipRun> {
        let simulation = self.simulate(chip)?;
        let summary = self.summarize(chip, &simulation)?;
        let fifo_words = chip.fifo.to_words(self.step_samples) as usize;
        let measurements = simulation.measurements.iter();
        let latency =
            measurements.clone().flat_map(|it| it.demand.compute_latencies(chip.clock_hz)).max();
        let sizes = measurements
            .clone()
            .map(|it| it.sizes.with_fifo(fifo_words))
            .reduce(MemoryFootprint::max);
        let sizes = sizes.expect("there is a test set");
        let utterances = measurements.clone().flat_map(|measurement| &measurement.utterances);
        let timing = Timing {
            clock_hz: chip.clock_hz,
            rtl_verified: chip.is_rtl_verified(),
            min_clock_hz: self
                .find_min_clock(chip, Deadlines { fifo_words, latency: latency_budget })?,
            mean_load_hz: simulation.mean_load_hz,
            drops_samples: !measurements.clone().all(|it| {
                it.demand.meets_deadlines(chip.clock_hz, Deadlines { fifo_words, latency: None })
            }),
            latency_ms: 1e3 * latency.unwrap_or_default().to_seconds(chip.clock_hz),
            cycles_per_frame: summary.cycles_per_frame,
            instructions_per_frame: summary.instructions_per_frame,
            code_bytes: sizes.code_bytes,
            ram_bytes: sizes.ram_bytes,
            working_ram_bytes: sizes.working_ram_bytes,
            utterances_simulated: utterances.clone().count(),
            frames_simulated: utterances.map(|utterance| utterance.frames.len()).sum(),
        };

        let (set_index, position) = summary.worst_utterance;
        let Selection { evaluation: Evaluation { set, .. }, indices, .. } =
            &self.selections[set_index];
        let Measurement { utterances, demand, .. } = &simulation.measurements[set_index];
        let fifo_peaks = demand.compute_fifo_peaks(chip.clock_hz).swap_remove(position);
        let timeline = Timeline {
            utterance: set.get_utterance(&set.playlist[indices[position]]).id.clone(),
            step_seconds: f64::from(self.step_samples) / f64::from(self.sample_rate),
            frames: utterances[position].frames.iter().map(|it| Stages::of(it).each()).collect(),
            fifo_occupancy: fifo_peaks.into_iter().map(|words| words as u32).collect(),
            fifo_capacity: fifo_words as u32,
        };
        Ok(ChipRun { timing, timeline, sizes, speech: summary.speech, idle: summary.idle })
    }
}
