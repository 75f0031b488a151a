//! The speech unit's driver.

use platform::speech_unit::{
    BEST_ONLY, CEILING, CONSTANTS, FEATURES, NARROW, PARAMETERS, QUEUE_DEPTH, RESULT, SCORE, SHAPE,
};

use super::{Cost, MixtureReduction, Mixtures, Parameters, Request, Scorer, Software};

/// Access to the registers of one speech unit.
pub trait Registers: Copy {
    /// Stores `value` in the register at byte `offset`.
    fn write(self, offset: u32, value: u32);
    /// Loads the register at byte `offset`.
    fn read(self, offset: u32) -> u32;
}

/// Scores on the speech unit if one is present and supports the model, and otherwise in software.
#[derive(Clone, Copy, Debug)]
pub struct UnitOrSoftware<R>(pub Option<R>);

impl<R: Registers> Scorer for UnitOrSoftware<R> {
    fn score(&mut self, mixtures: &Mixtures, request: Request, costs: &mut [Cost]) {
        let terms = match mixtures.parameters {
            _ if mixtures.constants.len() > usize::from(u16::MAX) => None,
            Parameters::Diagonal(terms) => Some((terms.as_ptr().addr(), 0)),
            Parameters::NarrowDiagonal(terms) => Some((terms.as_ptr().addr(), NARROW)),
            _ => None,
        };
        let (Some(unit), Some((terms, narrow))) = (self.0, terms) else {
            return Software.score(mixtures, request, costs);
        };
        let best_only =
            if mixtures.get_reduction() == MixtureReduction::Best { BEST_ONLY } else { 0 };
        unit.write(SHAPE, (request.features.len() as u32 - 1) | narrow | best_only);
        unit.write(PARAMETERS, terms as u32);
        unit.write(CONSTANTS, mixtures.constants.as_ptr().addr() as u32);
        unit.write(CEILING, request.ceiling.to_bits() as u32);
        for (offset, feature) in (FEATURES..).step_by(4).zip(request.features) {
            unit.write(offset, feature.to_bits() as u32);
        }
        match u32::from(mixtures.settings.mixtures) {
            0 => score_pipelined(unit, request.states, costs, |state| {
                let gaussians = mixtures.get_gaussian_range(state);
                (gaussians.end.wrapping_sub(gaussians.start) << 16 | gaussians.start) as u32
            }),
            count => score_pipelined(unit, request.states, costs, |state| {
                (count << 16) + count * u32::from(state)
            }),
        }
    }
}

/// Scores `states` with the unit's queue kept full, so that scoring overlaps the CPU's stores.
#[inline(never)]
fn score_pipelined(
    unit: impl Registers,
    states: &[u16],
    costs: &mut [Cost],
    command: impl Fn(u16) -> u32,
) {
    let mut read_result =
        |state: u16| costs[usize::from(state)] = Cost::from_bits(unit.read(RESULT) as i32);
    let (first, remaining) = states.split_at(states.len().min(QUEUE_DEPTH - 1));
    first.iter().for_each(|&state| unit.write(SCORE, command(state)));
    for (&next, &oldest) in remaining.iter().zip(states) {
        unit.write(SCORE, command(next));
        read_result(oldest);
    }
    states[remaining.len()..].iter().copied().for_each(read_result);
}
