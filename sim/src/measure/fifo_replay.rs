//! Replays a run's FIFO reads at any clock and depth, without running the firmware again.

use serde::{Deserialize, Serialize};

use super::read_trace::ReadTrace;
use crate::bus::ArrivalTimes;
use crate::chip::Chip;
use crate::units::{Cycles, Hertz};

/// The busy-cycle times of every FIFO read and result in a run that dropped nothing. They are the
/// same at every clock that gives the memories the same wait states.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Demand")]
pub struct FifoReadTrace {
    /// The stream's rate in words per second.
    pub(super) rate: Hertz,
    /// The length of the stream in words.
    pub(super) words: usize,
    /// The indices of the control words, which are never dropped.
    pub(super) controls: Vec<usize>,
    /// For each frame of each clip, the number of words read when the frame ended.
    pub(super) frame_ends: Vec<Vec<usize>>,
    pub(super) reads: ReadTrace,
    pub(super) answers: Vec<ResultTiming>,
}

/// The time at which a result was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Reply")]
pub(super) struct ResultTiming {
    /// The index of the word whose arrival starts the latency.
    pub since: usize,
    /// The index of the last word read before the result, and the busy cycles since that read.
    pub last_word: usize,
    pub busy: u64,
}

/// The real-time constraints on a chip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deadlines {
    /// The FIFO depth at which no sample may be dropped.
    pub fifo_words: usize,
    /// The maximum latency in seconds from the end of a clip or of its speech to the result.
    pub latency: Option<f64>,
}

/// `busy` cycles, starting at the arrival of word `from`, must end within `slack_seconds` of the
/// arrival of word `until`.
#[derive(Clone, Copy)]
struct TimingConstraint {
    from: usize,
    until: usize,
    busy: u64,
    slack_seconds: f64,
}

impl TimingConstraint {
    fn is_met(&self, clock: Hertz, rate: Hertz) -> bool {
        let arrival_cycle = |index| ArrivalTimes::starting_at(index, clock, rate).cycle;
        arrival_cycle(self.from) + self.busy
            <= arrival_cycle(self.until) + to_cycles(self.slack_seconds, clock)
    }

    fn get_duration(&self, rate: Hertz) -> f64 {
        (self.until as f64 - self.from as f64) / rate.0 as f64 + self.slack_seconds
    }

    /// Returns the minimum clock above `failed` that meets the constraint. Rounding the arrival
    /// times changes the interval by less than two cycles.
    fn find_min_clock(&self, failed: Hertz, rate: Hertz) -> Option<Hertz> {
        let bound = (self.busy.saturating_sub(2) as f64 / self.get_duration(rate)) as u64;
        let clocks = (bound.max(failed.0 + 1)..=Chip::MAX_CLOCK.0).map(Hertz);
        clocks.take_while(|_| self.get_duration(rate) > 0.0).find(|&clock| self.is_met(clock, rate))
    }
}

fn to_cycles(seconds: f64, clock: Hertz) -> u64 {
    (seconds * clock.0 as f64).min(1e18) as u64
}

/// One read in a replay.
#[derive(Clone, Copy, Default)]
struct ReplayedRead {
    index: usize,
    retired: u64,
    /// The index of the last word that the core waited for, and the busy cycles since.
    waited_for: usize,
    busy_since: u64,
}

impl FifoReadTrace {
    /// Calls `visit` with each read and whether words may arrive faster than its burst reads them.
    /// If `visit` returns `true`, the replay skips to the last read of the burst. Skipping is exact
    /// if the burst keeps up, and otherwise underestimates the times of later reads.
    #[inline(always)]
    fn replay_reads(&self, clock: Hertz, mut visit: impl FnMut(&ReplayedRead, bool) -> bool) {
        let (mut read, mut next) = (ReplayedRead::default(), 0);
        let (mut arrivals, period) =
            (ArrivalTimes::starting_at(0, clock, self.rate), clock.0 / self.rate.0);
        for (initial_gap, pattern) in self.reads.iter_bursts() {
            let (mut gaps, mut rest) = (pattern.gaps.as_slice(), pattern.sum);
            let (mut skipped, mut busy) = (0, initial_gap);
            loop {
                read.index = next + skipped;
                (read.retired, read.busy_since) = (read.retired + busy, read.busy_since + busy);
                if skipped > 0 {
                    arrivals = ArrivalTimes::starting_at(read.index, clock, self.rate);
                }
                let arrival_cycle = arrivals.cycle;
                arrivals.advance();
                if arrival_cycle >= read.retired {
                    (read.retired, read.waited_for, read.busy_since) =
                        (arrival_cycle, read.index, 0);
                }
                let skip = visit(&read, pattern.max_gap > period);
                next = read.index + 1;
                let Some((&gap, later)) = gaps.split_first() else { break };
                // Either the core waits for a burst's last word, or it waits for no more of them.
                (skipped, busy, gaps) =
                    if skip { (later.len(), rest, &[][..]) } else { (0, gap.into(), later) };
                rest -= busy;
            }
        }
    }

    /// Returns the constraint violated at `clock` that requires the highest clock.
    fn find_worst_violation(&self, clock: Hertz, deadlines: Deadlines) -> Option<TimingConstraint> {
        let mut worst: Option<(f64, TimingConstraint)> = None;
        let depth = deadlines.fifo_words.min(self.words);
        let (mut answers, mut controls) =
            (self.answers.iter().peekable(), self.controls.iter().peekable());
        self.replay_reads(clock, |read, falls_behind| {
            let mut record_violation = |constraint: TimingConstraint| {
                let required_clock =
                    constraint.busy as f64 / constraint.get_duration(self.rate).max(0.0);
                if worst.is_none_or(|(max_clock, _)| required_clock > max_clock) {
                    worst = Some((required_clock, constraint));
                }
            };
            let (from, until) = (read.waited_for, read.index + depth);
            // The read must retire before the arrival of the word that needs its FIFO slot.
            let is_late = until < self.words
                && ArrivalTimes::has_arrived(read.retired, until, clock, self.rate);
            while controls.next_if(|&&control| control < until).is_some() {}
            if is_late && controls.peek() != Some(&&until) {
                record_violation(TimingConstraint {
                    from,
                    until,
                    busy: read.busy_since + 1,
                    slack_seconds: 0.0,
                });
            }
            while let Some(timing) = answers.next_if(|timing| timing.last_word == read.index) {
                if let Some(slack_seconds) = deadlines.latency
                    && self.get_latency(timing, read, clock).0 > to_cycles(slack_seconds, clock)
                {
                    record_violation(TimingConstraint {
                        from,
                        until: timing.since,
                        busy: read.busy_since + timing.busy,
                        slack_seconds,
                    });
                }
            }
            // One violation suffices to reject this clock, and a burst that keeps up only gains
            // slack.
            worst.is_some() || !(falls_behind || is_late || clock < self.rate)
        });
        worst.map(|(_, constraint)| constraint)
    }

    fn get_latency(&self, timing: &ResultTiming, last: &ReplayedRead, clock: Hertz) -> Cycles {
        Cycles(
            last.retired + timing.busy
                - ArrivalTimes::starting_at(timing.since, clock, self.rate).cycle,
        )
    }

    /// Whether a chip at `clock` meets `deadlines`.
    pub fn meets_deadlines(&self, clock: Hertz, deadlines: Deadlines) -> bool {
        self.find_worst_violation(clock, deadlines).is_none()
    }

    /// Returns the minimum clock at or above `floor` that meets `deadlines`, to the hertz.
    pub fn find_min_clock(&self, floor: Hertz, deadlines: Deadlines) -> Option<Hertz> {
        let mut clock = floor.max(Hertz(1));
        // Each step skips only clocks that violate the same constraint.
        while let Some(constraint) = self.find_worst_violation(clock, deadlines) {
            clock = constraint.find_min_clock(clock, self.rate)?;
        }
        Some(clock)
    }

    /// Returns each result's latency at `clock`, with an unbounded FIFO.
    pub fn compute_latencies(&self, clock: Hertz) -> Vec<Cycles> {
        let mut answers = self.answers.iter().peekable();
        let mut latencies = Vec::new();
        self.replay_reads(clock, |read, falls_behind| {
            while let Some(timing) = answers.next_if(|timing| timing.last_word == read.index) {
                latencies.push(self.get_latency(timing, read, clock));
            }
            !falls_behind
        });
        latencies
    }

    /// Returns the peak FIFO occupancy at `clock` for each frame of each clip, from just after the
    /// frame's first read through the next frame's first. The FIFO is unbounded here; a FIFO
    /// smaller than a peak overflows in that frame.
    pub fn compute_fifo_peaks(&self, clock: Hertz) -> Vec<Vec<usize>> {
        let frame_ends = self.frame_ends.concat();
        let (mut peaks, mut frame) = (vec![0; frame_ends.len()], 0);
        self.replay_reads(clock, |read, falls_behind| {
            frame += frame_ends[frame..].iter().take_while(|&&end| end < read.index).count();
            let arrived = u128::from(read.retired) * u128::from(self.rate.0) / u128::from(clock.0);
            let occupancy = arrived.min(self.words as u128) as usize - read.index;
            if let Some(peak) = peaks.get_mut(frame) {
                *peak = occupancy.max(*peak);
            }
            // A frame's first read ends the previous frame's interval, so the second is needed too.
            !falls_behind && frame_ends.get(frame) != Some(&read.index)
        });
        let mut peaks = peaks.into_iter();
        self.frame_ends.iter().map(|ends| peaks.by_ref().take(ends.len()).collect()).collect()
    }
}
