//! Checks that an image's sections are consistent, so that no index into one is out of bounds.

use super::Image;
use crate::adaptation::MAX_BUFFER_FRAMES;
use crate::endpointing::MAX_DELAY;
use crate::frontend::pitch::{MAX_PITCH_BINS, PITCHES};
use crate::frontend::{
    AnalysisTables, FeatureKind, MAX_CEPSTRA, MAX_DIMS, MAX_FFT, MAX_FILTERS, MAX_RADIUS,
};
use crate::scoring::{MAX_SCALE, Mixtures, Parameters};
use crate::search::{MAX_BEAM, MAX_EXIT, MAX_NODES, MAX_STATES};

/// The name of the first section that is invalid.
pub(super) struct InvalidSection(pub &'static str);

pub(super) fn validate_image(image: &Image) -> Result<(), InvalidSection> {
    let require = |is_valid: bool, name| if is_valid { Ok(()) } else { Err(InvalidSection(name)) };
    require(is_framing_valid(&image.tables), "frame settings")?;
    require(
        image.tables.settings.kind() == FeatureKind::Lpcc || is_spectrum_valid(&image.tables),
        "spectrum tables",
    )?;
    require(is_projection_valid(image), "feature settings")?;
    require(is_acoustic_model_valid(&image.mixtures), "Gaussians")?;
    require(image.endpointing.delay <= MAX_DELAY, "listening settings")?;
    require(is_adaptation_valid(image), "adaptation settings")?;
    require(is_prefix_tree_valid(image), "search tables")
}

fn is_adaptation_valid(image: &Image) -> bool {
    let settings = image.adaptation.settings;
    (1..=MAX_BUFFER_FRAMES).contains(&settings.buffer_frames)
        && (1..=settings.memory_frames).contains(&settings.prior_frames)
        && image.adaptation.gains.len() == usize::from(image.mixtures.settings.dims)
}

fn is_framing_valid(tables: &AnalysisTables) -> bool {
    let settings = tables.settings;
    settings.sample_rate > 0
        && settings.kind == settings.kind() as u16
        && (settings.frame_samples | settings.step_samples).is_multiple_of(2)
        && (2..=settings.frame_samples).contains(&settings.step_samples)
        && (MAX_CEPSTRA + 1..=MAX_FFT).contains(&usize::from(settings.frame_samples))
        && (settings.cepstra..=MAX_CEPSTRA as u16).contains(&settings.order)
        && tables.combs.tilts.len() == settings.pitch_bins as usize
        && tables.combs.tilts.len() <= MAX_PITCH_BINS.min(settings.compute_fft_size() / 2 - 1)
        && tables.combs.weights.len() == PITCHES * tables.combs.tilts.len()
        && (settings.pitch_bins == 0 || settings.kind() != FeatureKind::Lpcc)
        && tables.window.len() == settings.compute_fft_size() / 2
}

fn is_spectrum_valid(tables: &AnalysisTables) -> bool {
    let (settings, points) = (tables.settings, tables.window.len());
    let peaks = tables.filters.iter().map(|filter| filter.peak_bin);
    tables.order.len() == points / AnalysisTables::select_first_radix(points)
        && tables.order.iter().all(|&first| usize::from(first) < tables.order.len())
        && tables.twiddles.len() == 3 * points / 2
        && tables.slopes.len() == points
        && (1..=MAX_FILTERS).contains(&tables.filters.len())
        && [1, settings.first_bin]
            .into_iter()
            .chain(peaks)
            .chain([settings.end_bin, points as u16])
            .is_sorted()
        && tables.cosines.len() == (usize::from(settings.order) + 1) * tables.filters.len()
}

fn is_projection_valid(image: &Image) -> bool {
    let (projection, statics) = (image.projection, image.tables.settings.count_static_features());
    let window = (2 * usize::from(*projection.radius) + 1) * statics;
    image.initial_mean.len() == statics
        && (1..=image.normalization.memory_frames).contains(&image.normalization.prior_frames)
        && (1..=image.normalization.memory_frames).contains(&image.normalization.level_prior_frames)
        && usize::from(*projection.radius) <= MAX_RADIUS
        && projection.layers.count_outputs(projection.rows.len())
            == Some(image.mixtures.settings.dims.into())
        && projection.weights.len()
            == projection.rows.iter().map(|row| usize::from(row.weights)).sum::<usize>()
        && projection.rows.iter().all(|row| {
            (1..32).contains(&row.shift)
                && row.weights > 0
                && usize::from(row.first) + usize::from(row.weights - 1) * usize::from(row.stride)
                    < window
        })
}

fn is_acoustic_model_valid(mixtures: &Mixtures) -> bool {
    let (settings, table) = (mixtures.settings, mixtures.first_gaussians);
    let (states, gaussians) = (usize::from(settings.states), mixtures.constants.len());
    let counts_match = match usize::from(settings.mixtures) {
        0 => {
            table.len() == states + 1
                && table.is_sorted_by(|a, b| a < b)
                && usize::from(table[states]) == gaussians
        }
        mixture_size => table.is_empty() && states * mixture_size == gaussians,
    };
    let scales_in_range = match mixtures.parameters {
        Parameters::Diagonal(terms) => {
            terms.iter().all(|term| term.scale.to_bits() as u16 <= MAX_SCALE.to_bits() as u16)
        }
        _ => true,
    };
    counts_match
        && scales_in_range
        && gaussians <= usize::from(u16::MAX)
        && (1..=MAX_DIMS).contains(&usize::from(settings.dims))
        && (1..=MAX_STATES).contains(&states)
        && matches!(settings.parameter_bits, 8 | 16)
        && mixtures.parameters.as_bytes().len()
            == gaussians
                * settings.count_gaussian_parameters()
                * usize::from(settings.parameter_bits / 8)
}

fn is_prefix_tree_valid(image: &Image) -> bool {
    let (network, states) = (image.network, usize::from(image.mixtures.settings.states));
    let (settings, nodes) = (network.settings, network.nodes);
    let word_count = image.labels.iter().filter(|&&byte| byte == b'\n').count();
    let leaves = (0..).zip(nodes).filter(|(_, node)| node.is_leaf()).map(|(index, _)| index);
    nodes.len() <= MAX_NODES
        && nodes.last().is_some_and(|node| node.is_leaf())
        && nodes.iter().all(|node| node.state() < states)
        && network
            .compute_stack_depth()
            .is_some_and(|depth| depth <= usize::from(settings.max_stack_depth))
        && leaves.eq(network.leaves.iter().map(|leaf| leaf.node))
        && network.leaves.iter().all(|leaf| (leaf.word as usize) < word_count)
        && network.exit_costs.len() == states
        && network.exit_costs.iter().all(|exit| (-MAX_EXIT..=MAX_EXIT).contains(exit))
        && (1..=settings.max_reached).contains(&settings.max_active)
        && settings.max_reached as usize <= nodes.len()
        && settings.beam > 0
        && settings.beam <= MAX_BEAM
}
