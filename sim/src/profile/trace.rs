//! A timeline of frames and stages, in the Chrome trace event format that Perfetto opens.

use platform::board::Mark;
use serde::Serialize;

use super::{MarkerEvent, Profile};
use crate::counts::PerfCounters;
use crate::measure::Stage;
use crate::units::{Cycles, Hertz};

/// A trace, which serializes to the format's JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    #[serde(rename = "traceEvents")]
    events: Vec<Event>,
}

#[derive(Clone, Debug, Serialize)]
struct Event {
    name: String,
    pid: u32,
    tid: u32,
    #[serde(flatten)]
    phase: Phase,
}

/// Times are in microseconds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "ph")]
enum Phase {
    #[serde(rename = "M")]
    Metadata { args: MetadataArgs },
    #[serde(rename = "X")]
    Slice { ts: f64, dur: f64, args: SliceArgs },
    #[serde(rename = "C")]
    Counter { ts: f64, args: CounterArgs },
}

#[derive(Clone, Debug, Serialize)]
struct MetadataArgs {
    name: &'static str,
}

#[derive(Clone, Debug, Serialize)]
struct SliceArgs {
    cycles: Cycles,
    idle_cycles: Cycles,
    instructions: u64,
}

#[derive(Clone, Debug, Serialize)]
struct CounterArgs {
    cycles: Cycles,
}

impl Profile {
    /// Creates the timeline of the whole run at `clock`: a slice per frame, containing one per
    /// stage.
    pub fn create_trace(&self, clock: Hertz) -> Trace {
        // Rounding to Perfetto's resolution keeps every stage inside its frame.
        let to_nanoseconds =
            |totals: &PerfCounters| (1e9 * totals.get_elapsed_cycles().to_seconds(clock)).round();
        let create_event = |name: &str, phase| Event { name: name.into(), pid: 1, tid: 1, phase };
        let create_slice = |name: &str, from: &PerfCounters, to: &PerfCounters| {
            let PerfCounters { cycles, idle_cycles, instructions, .. } = *to - *from;
            let (start, args) =
                (to_nanoseconds(from), SliceArgs { cycles, idle_cycles, instructions });
            create_event(
                name,
                Phase::Slice { ts: start / 1e3, dur: (to_nanoseconds(to) - start) / 1e3, args },
            )
        };
        let mut events = vec![
            create_event("thread_name", Phase::Metadata { args: MetadataArgs { name: "core" } }),
            create_slice("start-up", &PerfCounters::default(), &self.markers[0].totals),
        ];
        let mut frame = 0;
        for (index, MarkerEvent { mark, totals }) in self.markers.iter().enumerate() {
            let (Some(mark), later) = (*mark, &self.markers[index + 1..]) else { break };
            let ends_frame =
                |marker: &&MarkerEvent| marker.mark.is_none_or(|mark| mark == Mark::FrontEnd);
            if mark == Mark::FrontEnd
                && let Some(end) = later.iter().find(ends_frame)
            {
                events.push(create_slice(&format!("frame {frame}"), totals, &end.totals));
                let (ts, cycles) =
                    (to_nanoseconds(totals) / 1e3, end.totals.cycles - totals.cycles);
                events.push(create_event(
                    "busy cycles a frame",
                    Phase::Counter { ts, args: CounterArgs { cycles } },
                ));
                frame += 1;
            }
            events.push(create_slice(
                Stage::from_marker(mark).get_name(),
                totals,
                &later[0].totals,
            ));
        }
        Trace { events }
    }
}
