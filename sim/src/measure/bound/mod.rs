//! An upper bound on the busy cycles of one frame, for any audio, by static timing analysis.
//!
//! [`graph`] recovers the firmware's control flow from its ELF. [`limits`] bounds each loop from
//! the image's shape and caps. [`paths`] finds the longest path from one frame mark to the next
//! with the chip's costs. Nothing is simulated.

mod graph;
mod limits;
mod paths;

use std::sync::LazyLock;

use recognizer::image::Image;

use self::graph::Graph;
use self::limits::Limits;
pub use self::paths::LoopLimit;
use self::paths::PathFinder;
use super::workload::{FIRMWARE, align_image};
use super::{MeasureError, Options};
use crate::chip::Chip;
use crate::machine::LoadError;
use crate::units::Cycles;

static GRAPH: LazyLock<Graph> = LazyLock::new(|| Graph::build(&FIRMWARE));

/// The result of the analysis.
#[derive(Clone, Debug)]
pub struct FrameBound {
    /// The upper bound on busy cycles per frame.
    pub cycles: Cycles,
    /// The assumed limits of each firmware loop, which tests check against runs.
    pub loops: Vec<LoopLimit>,
}

impl FrameBound {
    /// Analyzes the built-in firmware with `image` on `chip`.
    pub fn analyze(image: &Image, chip: &Chip) -> Self {
        let mut finder = PathFinder::new(&GRAPH, chip);
        let cases = Limits::list_cases(image, chip);
        let cycles = cases.iter().filter_map(|limits| finder.find_longest_frame(limits)).max();
        let cycles = Cycles(cycles.expect("some path leads from one frame mark to the next"));
        Self { cycles, loops: finder.into_loop_limits() }
    }
}

/// Returns an upper bound on the busy cycles per frame with `image` on `chip`, over all stages and
/// for any audio. Returns `None` for a custom firmware, whose loop bounds are unknown.
pub fn compute_frame_bound(
    image: &[u8],
    chip: &Chip,
    options: &Options,
) -> Result<Option<Cycles>, MeasureError> {
    chip.validate().map_err(LoadError::from)?;
    let words = align_image(image);
    let image = Image::parse(&bytemuck::cast_slice(&words)[..image.len()])?;
    let is_built_in = options.firmware.as_ref().is_none_or(|program| program.elf == FIRMWARE.elf);
    Ok(is_built_in.then(|| FrameBound::analyze(&image, chip).cycles))
}
