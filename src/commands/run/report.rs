//! What `run` reports, as its JSON document has it.

use recognizer::scoring::Cost;
use scenarios::technology::{Activity, Area, Consumption, Silicon, Technology};
use serde::Serialize;
use serde_json::Value;
use sim::chip::Chip;
use sim::counts::PerfCounters;
use sim::measure::{
    CycleStatistics, FrameCounters, Measurement, MemoryFootprint, TimedResult, UtteranceMeasurement,
};
use sim::units::Hertz;

use super::Args;
use crate::commands::target::Target;
use crate::commands::workload::{ClipSource, LabeledWorkload};

#[derive(Serialize)]
pub struct Report<'a> {
    pub chip: &'a str,
    pub rtl_verified: bool,
    /// Whether a board gave the cycles. It heard every sample, even if it would drop some live.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub on_board: bool,
    pub clock_hz: Hertz,
    pub min_clock_hz: Option<Hertz>,
    pub overruns: u64,
    pub passed: bool,
    #[serde(flatten)]
    pub sizes: MemoryFootprint,
    /// Of the frames that were decoded.
    pub cycles_per_frame: CycleStatistics,
    /// Of those in which the chip only waited for speech.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles_per_listening_frame: Option<CycleStatistics>,
    pub stages: FrameCounters,
    start_up: PerfCounters,
    /// An estimate. A board does not count the events that it needs.
    pub energy: Option<EnergyReport>,
    /// An estimate.
    pub area_mm2: Area,
    /// The sources of the unit costs behind both estimates.
    technology: &'a str,
    pub utterances: Vec<UtteranceReport<'a>>,
}

/// The fields of [`scenarios::technology::Energy`].
#[derive(Serialize)]
pub struct EnergyReport {
    pub utterance_uj: Consumption,
    pub listening_mw: Consumption,
    /// `None` where the image listens and every frame held speech.
    pub idle_mw: Option<Consumption>,
}

impl EnergyReport {
    fn new(
        silicon: &Silicon,
        workload: &LabeledWorkload,
        utterances: &[UtteranceMeasurement],
    ) -> Self {
        let stream = workload.setup.stream();
        let to_seconds = |sample_count: usize| sample_count.max(1) as f64 / stream.rate.0 as f64;
        let speech = Activity {
            counts: utterances.iter().map(UtteranceMeasurement::sum_frames).sum(),
            seconds: to_seconds(stream.get_sample_count()),
            clips: utterances.len(),
        };
        let loads = utterances.iter().flat_map(|utterance| &utterance.frame_loads);
        let idle_frame_count = loads.filter(|load| load.listening).count();
        let idle = Activity {
            counts: utterances.iter().map(|utterance| utterance.listening_counts).sum(),
            seconds: to_seconds(idle_frame_count * stream.endpointing_step.unwrap_or(0)),
            clips: 0,
        };
        let energy = silicon.energy(&speech, &idle);
        let is_idle_known = stream.endpointing_step.is_none() || idle_frame_count > 0;
        Self {
            utterance_uj: energy.utterance_uj,
            listening_mw: energy.listening_mw,
            idle_mw: is_idle_known.then_some(energy.idle_mw),
        }
    }
}

#[derive(Serialize)]
pub struct UtteranceReport<'a> {
    /// The recording's path, or the utterance's id in its corpus.
    pub file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<&'a str>,
    /// The first accepted answer, or else the first.
    #[serde(flatten)]
    pub answer: AnswerReport<'a>,
    #[serde(flatten)]
    pub counts: PerfCounters,
    pub overruns: u64,
    /// All answers, where listening gave more than one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<AnswerReport<'a>>,
    /// Frames are numbered through the whole run.
    pub first_frame: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frames: Option<&'a [FrameCounters]>,
}

#[derive(Clone, Default, Serialize)]
pub struct AnswerReport<'a> {
    pub word: Option<&'a str>,
    pub score: Option<f64>,
    pub confidence: Option<f64>,
    pub accepted: bool,
    pub start_seconds: Option<f64>,
    pub end_seconds: Option<f64>,
    pub latency_ms: Option<f64>,
    candidates: Vec<Candidate<'a>>,
}

#[derive(Clone, Serialize)]
struct Candidate<'a> {
    word: &'a str,
    score: f64,
}

impl<'a> AnswerReport<'a> {
    fn new(
        TimedResult { answer, latency }: &TimedResult,
        workload: &'a LabeledWorkload,
        clock: Hertz,
    ) -> Self {
        let nats = |bits| Cost::from_bits(bits).to_num::<f64>();
        let candidates: Vec<Candidate> = (answer.candidates.iter().take(answer.count as usize))
            .filter_map(|found| {
                let word = workload.labels.get(found.word as usize)?;
                Some(Candidate { word, score: nats(found.score) })
            })
            .collect();
        let best = candidates.first();
        let seconds = |frame: u32| best.map(|_| workload.setup.get_frame_start_seconds(frame));
        Self {
            word: best.map(|best| best.word),
            score: best.map(|best| best.score),
            confidence: best
                .filter(|_| answer.confidence > i32::MIN)
                .map(|_| nats(answer.confidence)),
            accepted: answer.accepted != 0,
            start_seconds: seconds(answer.first_frame),
            end_seconds: seconds(answer.end_frame),
            latency_ms: Some(1e3 * latency.to_seconds(clock)),
            candidates,
        }
    }
}

impl<'a> Report<'a> {
    pub fn new(
        args: &Args,
        chip: &'a Chip,
        technology: &'a Technology,
        workload: &'a LabeledWorkload,
        measurement: &'a Measurement,
    ) -> Self {
        let mut frames_so_far = 0;
        let describe = |(source, utterance): (&'a ClipSource, &'a UtteranceMeasurement)| {
            let answers: Vec<AnswerReport> = (utterance.answers.iter())
                .map(|heard| AnswerReport::new(heard, workload, chip.clock_hz))
                .collect();
            let first = answers.iter().find(|answer| answer.accepted).or(answers.first());
            frames_so_far += utterance.frame_loads.len();
            UtteranceReport {
                file: &source.name,
                transcript: source.transcript.as_deref(),
                answer: first.cloned().unwrap_or_default(),
                counts: utterance.sum_frames(),
                overruns: utterance.overruns,
                answers: if answers.len() > 1 { answers } else { Vec::new() },
                first_frame: frames_so_far - utterance.frame_loads.len(),
                frames: args.frames.then_some(&utterance.frames),
            }
        };
        let utterances = &measurement.utterances;
        let spread = |listening| {
            let loads = utterances.iter().flat_map(|utterance| &utterance.frame_loads).enumerate();
            let loads = loads.filter(|(_, load)| load.listening == listening);
            CycleStatistics::from_cycles(loads.map(|(number, load)| (number, load.cycles)))
        };
        let mut stages = FrameCounters::default();
        utterances.iter().for_each(|utterance| stages.accumulate(&utterance.stages));
        let on_board = matches!(args.target.target, Target::Serial { .. });
        let silicon = technology.silicon(chip, measurement.sizes);
        let mut answers = utterances.iter().flat_map(|utterance| &utterance.answers);
        let late =
            |budget| answers.any(|heard| 1e3 * heard.latency.to_seconds(chip.clock_hz) > budget);
        Self {
            chip: &chip.name,
            rtl_verified: chip.is_rtl_verified(),
            on_board,
            clock_hz: chip.clock_hz,
            min_clock_hz: measurement.min_clock_hz,
            overruns: measurement.overruns,
            passed: measurement.overruns == 0 && !args.max_latency_ms.is_some_and(late),
            sizes: measurement.sizes,
            cycles_per_frame: spread(false),
            cycles_per_listening_frame: Some(spread(true)).filter(|spread| spread.frames > 0),
            stages,
            start_up: measurement.start_up,
            energy: (!on_board).then(|| EnergyReport::new(&silicon, workload, utterances)),
            area_mm2: silicon.area(),
            technology: &technology.sources,
            utterances: workload.sources.iter().zip(utterances).map(describe).collect(),
        }
    }
}

/// A board counts only cycles, and a zero would pass for a count.
pub fn forget_uncounted(document: &mut Value) {
    match document {
        Value::Object(fields) => {
            let counts = serde_json::json!(PerfCounters::default());
            fields.retain(|key, _| key.ends_with("cycles") || counts.get(key).is_none());
            fields.values_mut().for_each(forget_uncounted);
        }
        Value::Array(items) => items.iter_mut().for_each(forget_uncounted),
        _ => {}
    }
}
