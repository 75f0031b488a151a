//! From a flat start to first alignments, by way of mono-phones.

use std::ops::Range;

use rayon::prelude::*;

use super::align::{Visit, align};
use super::checkpoints::Workplace;
use super::estimate::{Alignment, Alignments, Example, Examples, Run, initial_states, spans};
use super::graph::Graph;
use super::{Progress, Report, TrainError};
use crate::acoustic::State;
use crate::gmm::{self, Moments, StateScorers};
use crate::units::{self, Topology, Unit, UnitSet};
use lexicon::language::{Language, PhoneId, Segment};

/// Mono-phones are trained on an even sample of about this many frames.
const FRAMES: usize = 400_000;

/// The Gaussians of a state in each pass. Silence has twice as many.
const SCHEDULE: [usize; 14] = [1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 6, 6];

/// The first alignment of each utterance, and the transcript that it settles on: one way to say
/// each segment, and silence where a gap lasts `long_gap` frames. `loud` gives an utterance's
/// stretch of speech, as its energy suggests.
pub(super) fn bootstrap(
    all: &Examples,
    loud: impl Fn(usize) -> Range<usize>,
    language: &Language,
    topology: Topology,
    long_gap: usize,
    report: Report,
) -> Result<(Vec<Vec<Segment>>, Alignments), TrainError> {
    let units = UnitSet::monophones(language, topology);
    let scorers =
        StateScorers::new(all.simd, &train_monophones(all, loud, language, &units, report)?);
    let shelf = all.workplace.shelf();
    let settle = |clip: &Example| {
        let graph = Graph::new(clip.script, &units, PhoneId::SILENCE);
        let path = align(&scorers, &graph, &clip.features.get()).unwrap_or_default();
        let (script, alignment) = settle(clip.script, &graph, &path, &units, long_gap);
        Ok((script, shelf.put(&alignment)?))
    };
    all.clips.par_iter().map(settle).collect()
}

fn train_monophones(
    all: &Examples,
    loud: impl Fn(usize) -> Range<usize>,
    language: &Language,
    units: &UnitSet,
    report: Report,
) -> Result<Vec<State>, TrainError> {
    let stride = all.clips.iter().map(|clip| clip.frames).sum::<usize>().div_ceil(FRAMES).max(1);
    // The sample is too small to be worth a crew's while.
    let workplace = &Workplace { crew: None, ..*all.workplace };
    let clips = all.clips.iter().copied().step_by(stride).collect();
    let some = Examples { clips, workplace, ..*all };
    let shelf = workplace.shelf();
    let shared = |(index, clip): (usize, &Example)| {
        shelf.put(&share_equally(clip.script, units, &loud(index * stride), clip.frames))
    };
    let mut alignments: Alignments =
        some.clips.iter().enumerate().map(shared).collect::<Result<_, _>>()?;

    let seen = some.moments(&alignments, |unit| Unit::alone(unit.phone, unit.position));
    let priors: Vec<_> =
        units::priors(units, language, &seen, all.dims).iter().map(Moments::gaussian).collect();
    let mut states = initial_states(&priors);
    for (done, gaussians) in SCHEDULE.into_iter().enumerate() {
        report(Progress { stage: "flat start", done, total: SCHEDULE.len() });
        if done > 0 {
            alignments = some.align(units, &states, PhoneId::SILENCE)?;
        }
        states.iter_mut().for_each(|state| gmm::split(&mut state.gaussians, gaussians));
        gmm::split(&mut states[UnitSet::SILENCE.index()].gaussians, 2 * gaussians);
        states = some.fit(states, &priors, some.sorted(units, &alignments)?, 3)?;
    }
    Ok(states)
}

/// Gives each unit the same share of the loud frames, and silence the rest.
fn share_equally(
    segments: &[Segment],
    units: &UnitSet,
    loud: &Range<usize>,
    frames: usize,
) -> Alignment {
    let edge = PhoneId::SILENCE;
    let chain: Vec<Unit> =
        segments.iter().flat_map(|ways| units.chain(edge, &ways[0], edge)).collect();
    let loud = if loud.len() < chain.len() { 0..frames } else { loud.start..loud.end.min(frames) };
    let boundary = |index: usize| index * loud.len() / chain.len();
    let run = |unit, frames: usize| Run { unit, frames: frames as u32 };
    let mut runs = vec![run(Unit::alone(edge, 0), loud.start)];
    runs.extend(
        chain.iter().enumerate().map(|(i, &unit)| run(unit, boundary(i + 1) - boundary(i))),
    );
    runs.push(run(Unit::alone(edge, 0), frames - loud.end));
    runs.retain(|run| run.frames > 0);
    runs
}

/// The transcript that `path` took, and its alignment with every unit in its true context.
pub(super) fn settle(
    segments: &[Segment],
    graph: &Graph,
    path: &[Visit],
    units: &UnitSet,
    long_gap: usize,
) -> (Vec<Segment>, Alignment) {
    if path.is_empty() {
        return (segments.iter().map(|ways| vec![ways[0].clone()]).collect(), Alignment::new());
    }
    // The phones of each stretch of the path; none for a gap that stays optional.
    let same_choice = |a: &Visit, b: &Visit| graph.nodes[a.0].choice == graph.nodes[b.0].choice;
    let stretches: Vec<&[Visit]> = path.chunk_by(same_choice).collect();
    let is_inner = |index: usize| index > 0 && index + 1 < stretches.len();
    let phones = |(index, visits): (usize, &&[Visit])| match graph.nodes[visits[0].0].choice {
        Some((segment, way)) => Some(segments[segment][way].clone()),
        None => (is_inner(index) && visits[0].1 >= long_gap).then(|| vec![PhoneId::SILENCE.into()]),
    };
    let said: Vec<_> = stretches.iter().enumerate().map(phones).collect();

    let whole: Vec<_> = said.iter().flatten().flatten().copied().collect();
    let mut chain = units.chain(PhoneId::SILENCE, &whole, PhoneId::SILENCE);
    let mut alignment = Alignment::with_capacity(path.len());
    for (index, (visits, phones)) in stretches.iter().zip(&said).enumerate() {
        let gap = Unit::alone(if is_inner(index) { PhoneId::PAUSE } else { PhoneId::SILENCE }, 0);
        for &(_, frames) in *visits {
            let unit = phones.as_ref().and_then(|_| chain.next()).unwrap_or(gap);
            alignment.push(Run { unit, frames: frames as u32 });
        }
    }
    (said.into_iter().flatten().map(|phones| vec![phones]).collect(), alignment)
}

/// The alignment of a copy of an utterance that lasts `stretch` times as long, in `frames` frames.
pub(super) fn stretched(alignment: &[Run], stretch: f32, frames: usize) -> Alignment {
    let at = |frame: usize| ((frame as f32 * stretch + 0.5) as usize).min(frames) as u32;
    let run =
        |(unit, span): (Unit, Range<usize>)| Run { unit, frames: at(span.end) - at(span.start) };
    let mut runs: Alignment = spans(alignment).map(run).filter(|run| run.frames > 0).collect();
    let covered: u32 = runs.iter().map(|run| run.frames).sum();
    // A copy may go on for longer than its original.
    if let Some(last) = runs.last_mut().filter(|last| last.unit.phone == PhoneId::SILENCE) {
        last.frames += frames as u32 - covered;
    }
    runs
}
