//! Profiles of the recognizer's firmware: [`rv32::profile`] per frame, and a timeline of stages.

mod trace;

use std::ops::Deref;

use platform::board::{MARK, Mark};
use rv32::profile::{IntervalBoundary, ProfileOptions};
pub use rv32::profile::{ProfileReport, ProfileRow, Stall};

pub use self::trace::Trace;
use crate::bus::SpeechUnitDevice;
use crate::counts::PerfCounters;
use crate::fault::Fault;
use crate::machine::{DataAccess, Engine, Machine, RunResult};
use crate::measure::decode_marker;

/// A store to the marker register; `mark` is `None` for the end of the run.
#[derive(Clone, Copy, Debug)]
struct MarkerEvent {
    mark: Option<Mark>,
    totals: PerfCounters,
}

/// An [`rv32::profile::Profile`], to which it dereferences, with the run's stage markers.
pub struct Profile {
    inner: rv32::profile::Profile,
    markers: Vec<MarkerEvent>,
    frame_count: usize,
}

impl Profile {
    /// The number of frames in the whole run.
    pub fn frame_count(&self) -> usize {
        self.frame_count
    }
}

impl Deref for Profile {
    type Target = rv32::profile::Profile;
    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl Machine {
    /// Runs the program until it exits, and profiles the whole run or the zero-based `frame`. The
    /// profile is empty if the run has no such frame.
    pub fn profile_run(
        &mut self,
        engine: Engine,
        frame: Option<usize>,
    ) -> Result<(RunResult, Profile), Fault> {
        let (mut markers, mut frame_count) = (Vec::new(), 0_usize);
        let mut on_store = |store: DataAccess, counts: &PerfCounters| {
            let mark = (store.address == MARK).then(|| decode_marker(store.value))??;
            markers.push(MarkerEvent { mark: Some(mark), totals: *counts });
            if mark != Mark::FrontEnd {
                return None;
            }
            frame_count += 1;
            match (frame_count - 1).checked_sub(frame?)? {
                0 => Some(IntervalBoundary::Start),
                1 => Some(IntervalBoundary::End),
                _ => None,
            }
        };
        let options = ProfileOptions {
            accelerator_addresses: SpeechUnitDevice::ADDRESSES,
            accelerator_name: "speech unit",
            on_store: &mut on_store,
        };
        let (result, mut inner) = self.run_profiled(engine, options)?;
        if frame.is_some_and(|frame| frame >= frame_count) {
            inner.entries.clear();
        }
        markers.push(MarkerEvent { mark: None, totals: result.counts });
        Ok((result, Profile { inner, markers, frame_count }))
    }
}
