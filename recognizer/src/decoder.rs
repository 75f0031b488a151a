//! Per-frame decoding of static features: normalization, projection, scoring and search.

use crate::adapter::Adapter;
use crate::best_path::{BestPathTracker, PathPosition};
use crate::confidence::{ConfidenceAccumulator, ConfidenceFeatures};
use crate::frontend::{ContextWindow, Feature, Normalizer, StaticFeature};
use crate::image::Image;
use crate::scoring::{Cost, Scorer};
use crate::search::Search;
use crate::workspace::Workspace;
use platform::board::{Answer, Mark};

/// The workload of the last frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SearchStats {
    /// The number of states scored.
    pub state_count: usize,
    /// The number of prefix-tree nodes that a token reached.
    pub node_count: usize,
}

/// The cost of a state that was not scored in a busy frame (see `SearchSettings::busy_states`).
const UNSCORED: Cost = Cost::MAX;

/// The stages after spectral analysis. A host that analyzes frames in batches starts here.
pub struct Decoder<'a> {
    image: &'a Image<'a>,
    normalizer: Normalizer<'a>,
    context: ContextWindow<'a>,
    features: &'a mut [Feature],
    states: &'a mut [u16],
    costs: &'a mut [Cost],
    search: Search<'a>,
    confidence: ConfidenceAccumulator<'a>,
    adapter: Option<Adapter<'a>>,
    pub(crate) tracker: BestPathTracker,
    /// The index, within the clip, of this utterance's first frame.
    first_frame: u32,
    stats: SearchStats,
    /// After a busy frame, its lowest cost. The next frame reuses its features and costs.
    busy_min_cost: Option<Cost>,
    last_features: Option<ConfidenceFeatures>,
}

impl<'a> Decoder<'a> {
    /// Creates a decoder, which is usable only if `workspace` satisfied all its allocations.
    pub fn new(image: &'a Image<'a>, workspace: &mut Workspace<'a>) -> Self {
        let states = image.mixtures.settings.states.into();
        Self {
            image,
            normalizer: Normalizer::new(image.normalization, image.initial_mean, workspace),
            context: ContextWindow::new(
                (*image.projection.radius).into(),
                image.initial_mean.len(),
                workspace,
            ),
            features: workspace.allocate_slice(image.mixtures.settings.dims.into()),
            states: workspace.allocate_slice(states),
            costs: workspace.allocate_slice(states),
            search: Search::new(image.network, workspace),
            confidence: ConfidenceAccumulator::new(states, workspace),
            adapter: (image.mode.adapt != 0).then(|| Adapter::new(image, workspace)),
            tracker: BestPathTracker::default(),
            first_frame: 0,
            stats: SearchStats::default(),
            busy_min_cost: None,
            last_features: None,
        }
    }

    /// Decodes one frame. `static_features` is normalized in place; `mark` receives each stage.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn decode_frame(
        &mut self,
        static_features: &mut [StaticFeature],
        scorer: &mut impl Scorer,
        mark: &mut impl FnMut(Mark),
    ) {
        let Image { mixtures, network, projection, .. } = self.image;
        self.stats = SearchStats::default();
        self.normalizer.normalize_frame(static_features);
        let Some(window) = self.context.push(static_features) else { return };
        let busy_min_cost = self.busy_min_cost.take();
        if busy_min_cost.is_none() {
            projection.apply(window, self.features);
            if let Some(adapter) = &self.adapter {
                adapter.transform_features(self.features);
            }
            mixtures.match_precision(self.features);
        }

        mark(Mark::Search);
        let states = match busy_min_cost {
            None => self.search.expand_tokens(self.states, |_| true),
            Some(_) => {
                self.search.expand_tokens(self.states, |state| self.costs[state] == UNSCORED)
            }
        };
        let is_busy =
            busy_min_cost.is_none() && states.len() > network.settings.busy_states as usize;
        if is_busy {
            self.costs.fill(UNSCORED);
        }

        mark(Mark::Scoring);
        let background = mixtures.score_frame(scorer, self.features, states, self.costs);

        mark(Mark::Search);
        // Capping the silence cost keeps noise that fits silence badly from starting a word.
        let silence = network.nodes[0].state();
        if states.binary_search(&(silence as u16)).is_ok() {
            let ceiling = background + Cost::from(mixtures.settings.silence_ceiling);
            self.costs[silence] = self.costs[silence].min(ceiling);
        }
        let costs = states.iter().map(|&state| self.costs[usize::from(state)]);
        let min_cost = costs.chain(busy_min_cost).min().unwrap_or(background);
        self.busy_min_cost = is_busy.then_some(min_cost);
        self.confidence.update_gaps(states, self.costs, min_cost);
        let path_gap = self.search.score_and_prune(self.costs, min_cost, background);
        let best = self.search.best_node();
        let position = PathPosition::from_node(best, network.nodes[best as usize]);
        self.tracker.add_frame(position, path_gap, background - min_cost - path_gap);
        self.stats =
            SearchStats { state_count: states.len(), node_count: self.search.reached_count() };

        if let Some(adapter) = &mut self.adapter {
            mark(Mark::Adaptation);
            let trailing_frames = self.tracker.current.frame - self.tracker.end.frame;
            adapter.buffer_frame(self.features, position, trailing_frames);
            // Does nothing in a busy frame, so the costs that the next frame reuses stay intact.
            adapter.run_pending(states.len(), scorer, self.costs);
        }
    }

    /// Runs any pending adaptation during a frame without speech.
    pub(crate) fn run_idle_frame(&mut self, scorer: &mut impl Scorer, mark: &mut impl FnMut(Mark)) {
        self.stats = SearchStats::default();
        if let Some(adapter) = self.adapter.as_mut().filter(|adapter| adapter.is_busy()) {
            mark(Mark::Adaptation);
            adapter.run_pending(0, scorer, self.costs);
        }
    }

    /// Returns the result for the frames since the last result. The context window is retained.
    #[inline(never)]
    pub(crate) fn end_utterance(&mut self) -> Answer {
        let (settings, tracker) = (self.image.confidence, core::mem::take(&mut self.tracker));
        let n_best = self.search.rank_words();
        let score = Cost::from_bits(n_best.candidates[0].score);
        let score_gap = self.search.get_best_score().saturating_sub(score);
        // Confidence is undefined unless a complete word scored above silence.
        let end_leaf = n_best.leaf.filter(|_| tracker.position != PathPosition::LeadingSilence);
        self.last_features = end_leaf.map(|leaf| {
            self.confidence.compute_features(
                &self.image.network,
                leaf,
                score_gap,
                &tracker,
                &n_best,
            )
        });
        let confidence =
            self.last_features.map_or(Cost::MIN, |features| settings.compute_confidence(features));
        let accepted = end_leaf.filter(|_| confidence >= settings.threshold);
        self.confidence.reset();
        if let Some(adapter) = &mut self.adapter {
            adapter.end_utterance(accepted);
        }
        self.search.restart();
        self.busy_min_cost = None;
        let first_frame = self.first_frame;
        self.first_frame = first_frame.wrapping_add(tracker.current.frame);
        Answer {
            count: n_best.count as u32,
            candidates: n_best.candidates,
            confidence: confidence.to_bits(),
            accepted: accepted.is_some().into(),
            first_frame: first_frame.wrapping_add(tracker.start.frame),
            end_frame: first_frame.wrapping_add(tracker.end.frame),
        }
    }

    /// Continues after a gap in the audio: the next frame has index `frame` within the clip.
    pub(crate) fn resume_at(&mut self, frame: u32) {
        self.context.clear();
        self.first_frame = frame;
    }

    /// Returns the clip's result, and prepares for the same speaker's next clip.
    pub fn end_clip(&mut self) -> Answer {
        let answer = self.end_utterance();
        self.resume_at(0);
        answer
    }

    /// Discards the current clip, the running mean and the speaker transform.
    pub fn reset_speaker(&mut self) {
        self.end_clip();
        self.normalizer.reset_speaker();
        if let Some(adapter) = &mut self.adapter {
            adapter.reset_speaker();
        }
    }

    /// The confidence features of the last result, or `None` if it had no complete word.
    pub fn last_features(&self) -> Option<ConfidenceFeatures> {
        self.last_features
    }

    /// The workload of the last frame.
    pub fn stats(&self) -> SearchStats {
        self.stats
    }
}
