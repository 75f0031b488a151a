//! A compressed trace of the busy cycles between FIFO reads. Firmware reads in bursts, and most
//! bursts have the same gaps.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A sequence of reads that are less than 256 cycles apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Burst {
    /// The busy cycles before the first read.
    #[serde(rename = "lead")]
    initial_gap: u64,
    #[serde(rename = "rhythm")]
    pattern: usize,
}

/// The busy cycles before each read of a burst after the first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Rhythm")]
pub(super) struct GapPattern {
    pub gaps: Vec<u8>,
    pub sum: u64,
    #[serde(rename = "longest")]
    pub max_gap: u64,
}

/// Every read of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Reads")]
pub(super) struct ReadTrace {
    bursts: Vec<Burst>,
    #[serde(rename = "rhythms")]
    patterns: Vec<GapPattern>,
}

impl ReadTrace {
    /// Iterates over each burst's initial gap and gap pattern.
    pub fn iter_bursts(&self) -> impl Iterator<Item = (u64, &GapPattern)> {
        self.bursts.iter().map(|burst| (burst.initial_gap, &self.patterns[burst.pattern]))
    }
}

/// Builds a [`ReadTrace`] incrementally.
#[derive(Default)]
pub(super) struct ReadTraceBuilder {
    reads: ReadTrace,
    pattern_indices: FxHashMap<Vec<u8>, usize>,
    /// The initial gap of the current burst.
    initial_gap: Option<u64>,
    gaps: Vec<u8>,
}

impl ReadTraceBuilder {
    /// Appends a read `gap` busy cycles after the previous one.
    #[inline(always)]
    pub fn push(&mut self, gap: u64) {
        match u8::try_from(gap) {
            Ok(gap) if self.initial_gap.is_some() => self.gaps.push(gap),
            _ => {
                self.end_burst();
                self.initial_gap = Some(gap);
            }
        }
    }

    #[cold]
    pub fn end_burst(&mut self) {
        let Some(initial_gap) = self.initial_gap.take() else { return };
        let pattern = self.pattern_indices.get(&self.gaps).copied().unwrap_or_else(|| {
            let gaps = || self.gaps.iter().map(|&gap| u64::from(gap));
            let (sum, max_gap) = (gaps().sum(), gaps().fold(0, u64::max));
            self.reads.patterns.push(GapPattern { gaps: self.gaps.clone(), sum, max_gap });
            self.pattern_indices.insert(self.gaps.clone(), self.pattern_indices.len());
            self.pattern_indices.len() - 1
        });
        self.reads.bursts.push(Burst { initial_gap, pattern });
        self.gaps.clear();
    }

    pub fn finish(mut self) -> ReadTrace {
        self.end_burst();
        self.reads
    }
}
