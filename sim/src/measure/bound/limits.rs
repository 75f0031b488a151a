//! How often each loop of the firmware can run, and which calls it can make, for one image.
//!
//! Loops and calls are named by their line in `recognizer/src`, as the ELF's line table gives it.
//! After a rebuild, a loop without an entry here panics with its line, and `tests/dialer/bound.rs`
//! checks every entry against the interpreter.

use std::collections::BTreeSet;

use platform::speech_unit::QUEUE_DEPTH;
use recognizer::board::ANSWER_CANDIDATES;
use recognizer::frontend::pitch::PITCHES;
use recognizer::frontend::{AnalysisTables, BLOCK, FeatureKind};
use recognizer::image::Image;
use recognizer::search::PrefixTree;

use super::graph::{Call, Loop};
use crate::bus::SpeechUnitDevice;
use crate::chip::Chip;

/// `recognizer::adaptation` has `ceil(spare states / 20)` units of effort per frame, at most 8.
/// Aligning a frame takes one, and learning from a frame two.
const STATES_PER_EFFORT: usize = 20;
const MAX_EFFORT: usize = 8;
/// The maximum number of nodes per word that adaptation aligns.
const MAX_ALIGNED_NODES: usize = 64;
/// The bins of the search's cost histogram.
const HISTOGRAM_BINS: usize = 128;

/// The task of one iteration of the adaptation loop.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Task {
    /// Code outside the adaptation loop.
    #[default]
    Decode,
    Align,
    /// Aligns a word's last frame, and traces the path back.
    FinishAlignment,
    Learn,
    /// Skips a silence frame, which uses none of the work budget.
    Skip,
}

/// The parameters that the enclosing loops and calls determine.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Scope {
    /// The length of an inner loop: elements of a dot product, bytes of a copy, an FFT's span.
    length: usize,
    /// A second length: a state's Gaussians, a layer's outputs, a strided row's weights.
    count: usize,
    /// The size of a dot product's weights, or 0 where they are not in the image.
    weight_bytes: usize,
    task: Task,
}

/// A loop's own loads from the image.
#[derive(Clone, Copy)]
pub(super) struct ImageLoads {
    pub per_iteration: usize,
    /// The bytes per iteration, where they are one sequential scan.
    pub stride_bytes: Option<usize>,
}

pub(super) struct LoopBound {
    /// Groups of iterations, each with its size and the scope of its body.
    pub iterations: Vec<(usize, Scope)>,
    /// `None` where every load that is not from the stack may read the image.
    pub image_loads: Option<ImageLoads>,
}

impl LoopBound {
    /// One iteration for each of `scopes`.
    fn from_scopes(scopes: impl IntoIterator<Item = Scope>) -> Self {
        let scopes: Vec<Scope> = scopes.into_iter().collect();
        let iterations = scopes.chunk_by(Scope::eq).map(|run| (run.len(), run[0])).collect();
        Self { iterations, image_loads: None }
    }

    fn with_loads(self, per_iteration: usize) -> Self {
        Self { image_loads: Some(ImageLoads { per_iteration, stride_bytes: None }), ..self }
    }

    fn with_scan(self, per_iteration: usize, stride_bytes: usize) -> Self {
        let stride_bytes = Some(stride_bytes);
        Self { image_loads: Some(ImageLoads { per_iteration, stride_bytes }), ..self }
    }
}

/// The limits in one case of a frame.
#[derive(Clone)]
pub(super) struct Limits<'a> {
    image: &'a Image<'a>,
    /// The chip, if its speech unit does the scoring.
    unit_chip: Option<&'a Chip>,
    /// The Gaussian count of each scored state, in descending order.
    state_sizes: Vec<usize>,
    /// The maximum child count of a node at each depth of the word network.
    level_widths: Vec<usize>,
    /// The number of frames that adaptation aligns, and that it uses for updates.
    aligned_frames: usize,
    learned_frames: usize,
}

fn compute_level_widths(network: &PrefixTree) -> Vec<usize> {
    let (mut widths, mut pending) = (Vec::new(), vec![(0, 0, 1)]);
    while let Some((index, depth, rank)) = pending.pop() {
        widths.resize(widths.len().max(depth + 1), 0);
        widths[depth] = rank.max(widths[depth]);
        let node = network.nodes[index];
        pending.extend(node.sibling().map(|sibling| (sibling as usize, depth, rank + 1)));
        pending.extend((!node.is_leaf()).then_some((index + 1, depth + 1, 1)));
    }
    widths
}

impl<'a> Limits<'a> {
    /// Returns a set of cases whose limits together cover every possible frame.
    pub fn list_cases(image: &'a Image<'a>, chip: &'a Chip) -> Vec<Self> {
        let Image { mixtures, network, .. } = image;
        // A frame scores each state once, and only those of the nodes that it reaches.
        let states: BTreeSet<usize> = network.nodes.iter().map(|node| node.state()).collect();
        let mut state_sizes: Vec<usize> =
            states.iter().map(|&state| mixtures.get_gaussian_range(state as u16).len()).collect();
        state_sizes.sort_unstable_by(|a, b| b.cmp(a));
        state_sizes.truncate(network.settings.max_reached as usize);
        let busiest = Self {
            image,
            unit_chip: (chip.speech_unit.is_some() && mixtures.settings.full == 0).then_some(chip),
            state_sizes,
            level_widths: compute_level_widths(network),
            aligned_frames: 0,
            learned_frames: 0,
        };
        let busy_states = network.settings.busy_states as usize;
        let effort = busy_states.div_ceil(STATES_PER_EFFORT).min(MAX_EFFORT);
        let mut cases = vec![busiest.clone()];
        if image.mode.adapt != 0 && effort > 0 {
            // Adaptation works only in a frame that scores fewer than `busy_states`. Its last step
            // may exceed the effort by one. Cycles are linear in the mix, so the extremes suffice.
            let max_learned = effort.div_ceil(2);
            let mixes = [(effort, 0), (effort - 1, 1), (effort + 1 - 2 * max_learned, max_learned)];
            cases.extend(mixes.map(|(aligned_frames, learned_frames)| {
                let mut case = Self { aligned_frames, learned_frames, ..busiest.clone() };
                case.state_sizes.truncate(busy_states - 1);
                case
            }));
        }
        cases
    }

    fn count_dims(&self) -> usize {
        self.image.mixtures.settings.dims.into()
    }

    fn count_aligned_nodes(&self) -> usize {
        self.level_widths.len().min(MAX_ALIGNED_NODES)
    }

    fn count_max_gaussians(&self) -> usize {
        let mixtures = &self.image.mixtures;
        let sizes =
            (0..mixtures.settings.states).map(|state| mixtures.get_gaussian_range(state).len());
        sizes.max().unwrap_or(0)
    }

    /// The Gaussians of each state of one request to the scorer.
    fn list_state_sizes(&self, task: Task) -> Vec<usize> {
        match task {
            Task::Decode => self.state_sizes.clone(),
            _ => vec![self.count_max_gaussians(); self.count_aligned_nodes()],
        }
    }

    /// The scope of a callee and the cycles that it stalls, or `None` if the call is never made.
    pub fn get_call_bound(&self, call: &Call, scope: Scope) -> Option<(Scope, u64)> {
        let Image { tables, projection, mixtures, mode, .. } = self.image;
        let (dims, states) = (self.count_dims(), usize::from(mixtures.settings.states));
        let (kind, statics) = (tables.settings.kind(), tables.settings.count_static_features());
        let (is_full, is_narrow) =
            (mixtures.settings.full != 0, mixtures.settings.parameter_bits == 8);
        let is_software = self.unit_chip.is_none();
        let source_line = call.source_line.as_str();
        let is_made = match source_line {
            "stream.rs:96" | "stream.rs:111" => mode.listen != 0,
            "stream.rs:97" => mode.listen == 0,
            "frontend/analysis.rs:33" => kind == FeatureKind::Lpcc,
            "frontend/analysis.rs:39" => tables.settings.pitch_bins > 0,
            "frontend/analysis.rs:111" | "frontend/analysis.rs:119" => kind == FeatureKind::Plp,
            "frontend/spectrum.rs:38" => kind != FeatureKind::Lpcc,
            "frontend/projection.rs:45" => !projection.layers.layers.is_empty(),
            "scoring/software.rs:17" => is_software && !is_full && !is_narrow,
            "scoring/software.rs:28" => is_software && !is_full && is_narrow,
            "scoring/software.rs:35" => is_full && !is_narrow,
            "scoring/software.rs:40" => is_full && is_narrow,
            "scoring/unit.rs:42" => !is_software && mixtures.settings.mixtures == 0,
            "scoring/unit.rs:46" => !is_software && mixtures.settings.mixtures != 0,
            "scoring/mod.rs:174" => !matches!(scope.task, Task::Learn | Task::Skip),
            "adapter.rs:164" | "adapter.rs:170" => scope.task == Task::Learn,
            "adapter.rs:73"
            | "adapter.rs:82"
            | "adaptation/transform.rs:42"
            | "decoder.rs:131"
            | "decoder.rs:140" => mode.adapt != 0,
            _ => true,
        };
        let length = match source_line {
            _ if !is_made => return None,
            "adaptation/transform.rs:42" => 4 * dims * (dims + 1),
            "search/mod.rs:287" | "confidence.rs:78" => states,
            "frontend/projection.rs:55" => 2 * dims,
            "frontend/projection.rs:105" => 2 * 2 * usize::from(*projection.radius) * statics,
            "frontend/projection.rs:107" => 2 * statics,
            "scoring/gradient.rs:113" => 4 * dims,
            "frontend/spectrum.rs:38" => tables.window.len() / 4,
            // Long division takes one step per bit. A frame number below 2^32 needs none.
            "frontend/lpc.rs:55" => 64,
            "adapter.rs:82" => 0,
            _ if matches!(call.callee_name.as_str(), "memset" | "memcpy" | "memmove") => call
                .constant_length
                .unwrap_or_else(|| panic!("no length for the call at {source_line}")),
            _ => scope.length,
        };
        let unit = self.unit_chip.and_then(SpeechUnitDevice::from_chip);
        let stall = match (source_line, unit) {
            ("scoring/unit.rs:42" | "scoring/unit.rs:46", Some(unit)) => {
                let sizes = self.list_state_sizes(scope.task).into_iter();
                sizes.map(|count| unit.bound_stall(count as u32, dims as u32, is_narrow)).sum()
            }
            _ => 0,
        };
        Some((Scope { length, ..scope }, stall))
    }

    /// Returns the bound on `current_loop`'s iterations per entry, within `scope`.
    pub fn get_loop_bound(&self, current_loop: &Loop, scope: Scope) -> LoopBound {
        let source_line = current_loop.source_line.as_str();
        let bound = (self.bound_front_end_loop(source_line, scope))
            .or_else(|| self.bound_scoring_loop(source_line, scope))
            .or_else(|| self.bound_search_loop(source_line, scope))
            .or_else(|| self.bound_adaptation_loop(source_line, scope))
            .or_else(|| bound_library_loop(current_loop, scope));
        bound.unwrap_or_else(|| panic!("no bound for the loop at {source_line}"))
    }

    fn bound_front_end_loop(&self, source_line: &str, scope: Scope) -> Option<LoopBound> {
        let Image { tables, projection, .. } = self.image;
        let settings = tables.settings;
        let (frame_samples, statics) =
            (usize::from(settings.frame_samples), settings.count_static_features());
        let (order, cepstra) = (usize::from(settings.order), usize::from(settings.cepstra));
        let (points, filters) = (tables.window.len(), tables.filters.len());
        let (radix, pitch_bins) =
            (AnalysisTables::select_first_radix(points), settings.pitch_bins as usize);
        let only_for =
            |kind: FeatureKind, count: usize| if settings.kind() == kind { count } else { 0 };
        let with_length = |length| Scope { length, ..scope };
        let cosine_row = Scope { length: filters, weight_bytes: 2, ..scope };
        Some(match source_line.strip_prefix("frontend/").unwrap_or(source_line) {
            "endpointing.rs:94" => scope.repeat(self.image.step_samples() - 1),
            // The first frame of a clip is read whole.
            "framing.rs:56" => scope.repeat(frame_samples / 2),

            "analysis.rs:24" => {
                scope.repeat(only_for(FeatureKind::Lpcc, frame_samples / 2)).with_scan(2, 4)
            }
            "analysis.rs:131" | "analysis.rs:133" => {
                scope.repeat(only_for(FeatureKind::Lpcc, frame_samples))
            }
            "analysis.rs:139" => LoopBound::from_scopes(
                (0..only_for(FeatureKind::Lpcc, order + 1))
                    .map(|lag| with_length(frame_samples - lag)),
            )
            .with_loads(0),
            "analysis.rs:156" => scope.repeat(scope.length / 16),
            "analysis.rs:142" => scope.repeat(scope.length % 16),

            "spectrum.rs:55" => scope.repeat(if radix == 4 { points / 4 } else { 0 }).with_loads(9),
            "spectrum.rs:65" => scope.repeat(if radix == 2 { points / 2 } else { 0 }).with_loads(5),
            "spectrum.rs:33" => {
                let spans = std::iter::successors(Some(radix), |span| Some(4 * span));
                LoopBound::from_scopes(spans.take_while(|span| 4 * span < points).map(with_length))
            }
            "spectrum.rs:123" => scope.repeat(points / (4 * scope.length)),
            "spectrum.rs:127" => scope.repeat(scope.length).with_loads(6),
            "spectrum.rs:160" => scope.repeat(points / 2 - 1).with_scan(2, 8),

            "pitch.rs:52" => scope.repeat(pitch_bins).with_scan(1, 2),
            "pitch.rs:58" => scope.repeat(pitch_bins),
            "pitch.rs:66" => scope.repeat(PITCHES),
            "pitch.rs:76" => scope.repeat(pitch_bins / 8).with_scan(8, 16),
            "pitch.rs:70" => scope.repeat(pitch_bins % 8).with_scan(1, 2),

            "analysis.rs:85" => {
                let peaks = tables.filters.iter().map(|filter| filter.peak_bin);
                let edges = [settings.first_bin].into_iter().chain(peaks).chain([settings.end_bin]);
                let edges: Vec<usize> = edges.map(usize::from).collect();
                // One additional iteration detects the end of the edges.
                let widths = edges.array_windows().map(|[low, high]| high - low).chain([0]);
                LoopBound::from_scopes(widths.map(with_length))
            }
            "analysis.rs:72" => scope.repeat(scope.length).with_scan(1, 4),
            "analysis.rs:44" => LoopBound::from_scopes([scope]),
            "analysis.rs:48" => scope.repeat(filters).with_loads(4),
            "analysis.rs:101" => cosine_row.repeat(only_for(FeatureKind::Mfcc, cepstra)),
            "analysis.rs:110" | "analysis.rs:112" => {
                scope.repeat(only_for(FeatureKind::Plp, filters))
            }
            "analysis.rs:116" => cosine_row.repeat(only_for(FeatureKind::Plp, order + 1)),

            "lpc.rs:19" => LoopBound::from_scopes((0..cepstra).map(with_length)).with_loads(0),
            "lpc.rs:45" => LoopBound::from_scopes((0..order).map(with_length)).with_loads(0),
            "lpc.rs:22" | "lpc.rs:47" => scope.repeat(scope.length),
            "lpc.rs:41" => scope.repeat(order),

            "normalization.rs:105" => scope.repeat(statics).with_scan(1, 2),
            "normalization.rs:130" | "normalization.rs:135" => scope.repeat(statics),
            "projection.rs:106" => scope.repeat(2 * usize::from(*projection.radius) + 1),
            "projection.rs:61" => LoopBound::from_scopes(projection.rows.iter().map(|row| {
                let weights = usize::from(row.weights);
                let (length, count) = if row.stride == 1 { (weights, 0) } else { (0, weights) };
                Scope { length, count, weight_bytes: 2, ..scope }
            })),
            "projection.rs:75" => scope.repeat(scope.count).with_scan(1, 2),
            "projection.rs:54" => {
                let mut inputs = projection.rows.len();
                LoopBound::from_scopes(projection.layers.layers.iter().map(|layer| {
                    let count = usize::from(layer.outputs);
                    Scope { length: std::mem::replace(&mut inputs, count), count, ..scope }
                }))
            }
            "layers.rs:67" => scope.repeat(scope.length),
            "layers.rs:75" => scope.repeat(scope.count.div_ceil(BLOCK)),
            "layers.rs:79" => scope.repeat(BLOCK).with_scan(1, 2),
            // Every hidden unit may be active.
            "layers.rs:97" => scope.repeat(scope.length).with_scan(BLOCK, BLOCK),
            _ => return None,
        })
    }

    fn bound_scoring_loop(&self, source_line: &str, scope: Scope) -> Option<LoopBound> {
        let settings = self.image.mixtures.settings;
        let (dims, weight_bytes) = (self.count_dims(), usize::from(settings.parameter_bits / 8));
        // Diagonal terms, with their padding.
        let terms = settings.count_gaussian_parameters() / 2;
        let table_loads = if settings.mixtures == 0 { 2 } else { 0 };
        let count_states = || self.list_state_sizes(scope.task).len();
        let triangle = || (1..=dims).map(|length| Scope { length, weight_bytes, ..scope });
        Some(match source_line.strip_prefix("scoring/")? {
            "mod.rs:183" | "mod.rs:192" | "software.rs:26" | "unit.rs:38" => scope.repeat(dims),
            "software.rs:60" => {
                let sizes = self.list_state_sizes(scope.task).into_iter();
                LoopBound::from_scopes(sizes.map(|count| Scope { count, ..scope }))
                    .with_loads(table_loads)
            }
            "software.rs:64" => scope.repeat(scope.count).with_loads(1),
            // No distance exits early.
            "diagonal.rs:94" => scope.repeat(terms / 4).with_scan(8, 8 * weight_bytes),
            "diagonal.rs:84" => scope.repeat(terms % 4).with_scan(2, 2 * weight_bytes),
            "full.rs:42" => scope.repeat(dims).with_scan(1, weight_bytes),
            "full.rs:0" => LoopBound::from_scopes(triangle()),
            "unit.rs:64" | "unit.rs:69" => {
                scope.repeat(count_states().min(QUEUE_DEPTH - 1)).with_loads(3)
            }
            "unit.rs:65" => {
                let state_count = count_states().saturating_sub(QUEUE_DEPTH - 1);
                scope.repeat(state_count).with_loads(if settings.mixtures == 0 { 3 } else { 0 })
            }
            "gradient.rs:96" => scope.repeat(self.count_max_gaussians()).with_loads(1),
            "gradient.rs:98" | "gradient.rs:114" if settings.full != 0 => {
                LoopBound::from_scopes(triangle())
            }
            "gradient.rs:98" | "gradient.rs:114" => {
                Scope { length: 0, ..scope }.repeat(dims).with_loads(2)
            }
            "gradient.rs:99" | "gradient.rs:116" => scope.repeat(scope.length).with_loads(2),
            _ => return None,
        })
    }

    fn bound_search_loop(&self, source_line: &str, scope: Scope) -> Option<LoopBound> {
        let network = &self.image.network;
        let (reached, scored) = (network.settings.max_reached as usize, self.state_sizes.len());
        let count_bisections = |length: usize| length.max(1).ilog2() as usize + 2;
        Some(match source_line {
            "search/mod.rs:178" => scope.repeat(reached).with_loads(2),
            "search/mod.rs:225" => scope.repeat(reached).with_loads(1),
            "search/mod.rs:246" => scope.repeat(reached),
            "search/mod.rs:154" | "decoder.rs:102" => scope.repeat(network.exit_costs.len()),
            "search/mod.rs:322" => scope.repeat(HISTOGRAM_BINS),
            "decoder.rs:111" => scope.repeat(count_bisections(scored)),
            "decoder.rs:116" | "confidence.rs:85" => scope.repeat(scored),

            // Only a leaf is offered to the ranking: `count` is 1 for one.
            "search/mod.rs:288" => {
                let leaves = network.leaves.len().min(reached);
                let [other, leaf] = [0, 1].map(|count| Scope { count, ..scope });
                let iterations = vec![(reached - leaves, other), (leaves, leaf)];
                LoopBound { iterations, image_loads: None }.with_loads(3)
            }
            "search/mod.rs:82" | "search/mod.rs:83" | "search/mod.rs:90" => {
                scope.repeat(scope.count * (ANSWER_CANDIDATES + 1))
            }
            "search/prefix_tree.rs:133" => {
                scope.repeat(count_bisections(network.leaves.len())).with_loads(1)
            }
            // The path to a leaf: each step goes through the siblings of one level.
            "confidence.rs:104" | "adaptation/alignment.rs:44" => {
                let widths = self.level_widths.iter().chain(&[1]);
                LoopBound::from_scopes(widths.map(|&length| Scope { length, ..scope }))
            }
            "search/prefix_tree.rs:126" => scope.repeat(scope.length + 1).with_loads(1),
            _ => return None,
        })
    }

    fn bound_adaptation_loop(&self, source_line: &str, scope: Scope) -> Option<LoopBound> {
        let (dims, kept) =
            (self.count_dims(), usize::from(self.image.adaptation.settings.buffer_frames));
        let only_for = |task: Task, count: usize| if scope.task == task { count } else { 0 };
        Some(match source_line.strip_prefix("adaptation/").unwrap_or(source_line) {
            "adapter.rs:140" => {
                let finished = self.aligned_frames.min(1);
                // At most `kept` frames are pending, and one more iteration finds none.
                let skipped =
                    if self.aligned_frames + self.learned_frames > 0 { kept + 1 } else { 0 };
                let tasks = [
                    (self.aligned_frames - finished, Task::Align),
                    (finished, Task::FinishAlignment),
                    (self.learned_frames, Task::Learn),
                    (skipped, Task::Skip),
                ];
                let iterations = tasks.map(|(count, task)| (count, Scope { task, ..scope })).into();
                LoopBound { iterations, image_loads: None }
            }
            "adapter.rs:98" | "adapter.rs:143" | "transform.rs:49" | "transform.rs:72" => {
                scope.repeat(dims)
            }
            "alignment.rs:50" => scope.repeat(MAX_ALIGNED_NODES),
            "alignment.rs:63" => scope.repeat(self.count_aligned_nodes()).with_loads(1),
            "alignment.rs:72" => scope.repeat(self.count_aligned_nodes()),
            "alignment.rs:81" => scope.repeat(only_for(Task::FinishAlignment, kept)),
            "transform.rs:52" => Scope { length: dims, weight_bytes: 0, ..scope }.repeat(dims),
            "transform.rs:83" => scope.repeat(dims).with_scan(1, 2),
            "transform.rs:43" | "transform.rs:74" | "transform.rs:78" | "transform.rs:80"
            | "transform.rs:88" => scope.repeat(dims + 1),
            _ => return None,
        })
    }
}

/// The loops of `recognizer::dot` and of the compiler's runtime, whose callers give the length.
fn bound_library_loop(current_loop: &Loop, scope: Scope) -> Option<LoopBound> {
    let (name, loads) = (current_loop.source_line.as_str(), scope.weight_bytes.min(1));
    Some(match name.rsplit("::").next()? {
        "dot.rs:20" => scope.repeat(scope.length / 4).with_scan(4 * loads, 4 * scope.weight_bytes),
        "dot.rs:13" => scope.repeat(scope.length % 4).with_scan(loads, scope.weight_bytes),
        "memset" | "memcpy" | "memmove" if current_loop.stores_words => {
            scope.repeat(scope.length / 4)
        }
        // Under 16 bytes are moved one by one, as are the unaligned ends of more.
        "memset" | "memcpy" | "memmove" => scope.repeat(scope.length.min(15)),
        "u64_div_rem" => scope.repeat(scope.length),
        _ => return None,
    })
}

impl Scope {
    /// `count` iterations in this scope, whose own loads do not read the image.
    fn repeat(self, count: usize) -> LoopBound {
        LoopBound { iterations: vec![(count, self)], image_loads: None }.with_loads(0)
    }
}
