//! Measurements of the recognizer's firmware on a chip.

mod bound;
mod fifo_replay;
mod footprint;
mod frames;
mod read_trace;
mod recorder;
mod workload;

use serde::{Deserialize, Serialize};

pub use self::bound::{FrameBound, LoopLimit, compute_frame_bound};
pub use self::fifo_replay::{Deadlines, FifoReadTrace};
pub use self::footprint::MemoryFootprint;
pub(crate) use self::frames::decode_marker;
pub use self::frames::{
    CycleStatistics, FrameCounters, FrameLoad, Stage, TimedResult, UtteranceMeasurement,
};
pub use self::recorder::{Recorder, RunTrace};
pub use self::workload::{MeasureError, Options, Workload, measure};
use crate::counts::PerfCounters;
use crate::units::Hertz;

/// The results of one run of the firmware over a sequence of clips.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The chip's name.
    pub chip: String,
    /// The clock frequency of the run.
    pub clock_hz: Hertz,
    /// The depth of the audio FIFO.
    pub fifo_words: usize,
    /// The counters before the first frame, while the audio input was off.
    pub start_up: PerfCounters,
    /// The results of each clip.
    pub utterances: Vec<UtteranceMeasurement>,
    /// The total number of samples dropped.
    pub overruns: u64,
    /// The minimum clock that drops no sample and meets any latency budget. `None` if there is
    /// none, as with a memory that is too slow.
    pub min_clock_hz: Option<Hertz>,
    /// The memory footprint.
    pub sizes: MemoryFootprint,
    /// The FIFO read trace, for evaluating other clocks and FIFO depths.
    pub demand: FifoReadTrace,
}
