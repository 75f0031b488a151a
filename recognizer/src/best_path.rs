//! Tracks the best path, to find a word's start and end frames and its acoustic fit.

use crate::scoring::Cost;
use crate::search::Node;

/// The part of the prefix tree that the best path is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum PathPosition {
    /// The silence before any word.
    #[default]
    LeadingSilence,
    Word,
    Pause,
    /// The silence after a word.
    TrailingSilence,
}

impl PathPosition {
    pub fn from_node(index: u32, node: Node) -> Self {
        match index {
            0 => Self::LeadingSilence,
            _ if node.is_leaf() => Self::TrailingSilence,
            _ if node.is_optional() => Self::Pause,
            _ => Self::Word,
        }
    }
}

/// Cumulative values since the start of the utterance.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PathTotals {
    pub frame: u32,
    /// Σ (cost of the best path's step − cost of the frame's best state). It wraps: only
    /// differences over a word are used.
    pub path_gap: Cost,
    /// The log-likelihood ratio of the best path to the background model. It also wraps.
    pub llr: Cost,
}

/// The current totals, and those at the frames where the best path left and re-entered silence.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BestPathTracker {
    pub position: PathPosition,
    pub current: PathTotals,
    pub start: PathTotals,
    /// Equal to `current`, except in trailing silence, where it is frozen.
    pub end: PathTotals,
}

impl BestPathTracker {
    /// Adds one frame's values to the totals.
    pub fn add_frame(&mut self, position: PathPosition, path_gap: Cost, llr: Cost) {
        self.position = position;
        self.current = PathTotals {
            frame: self.current.frame.saturating_add(1),
            path_gap: self.current.path_gap.wrapping_add(path_gap),
            llr: self.current.llr.wrapping_add(llr),
        };
        if position == PathPosition::LeadingSilence {
            self.start = self.current;
        }
        if position != PathPosition::TrailingSilence {
            self.end = self.current;
        }
    }
}
