//! Computes the static features of a frame of pre-emphasized samples: log energy, then cepstra.

use fixed::types::I16F16;

use super::lanes::{Lanes, Pair};
use super::logarithm::{exp_of_negative, ln};
use super::spectrum::{WINDOWED_FRACTION_BITS, apply_window, compute_power_spectrum};
use super::{AnalysisTables, Cosine, FeatureKind, MAX_CEPSTRA, MAX_FILTERS, StaticFeature, lpc};

/// Analyzes `L` frames, and writes their static features consecutively to `output`. `samples(n)`
/// returns samples 2n and 2n + 1 of each frame; values beyond the frame length are ignored.
/// `points` is scratch space with the length of `tables.window`.
#[inline(always)]
pub fn analyze_frames<const L: usize>(
    tables: &AnalysisTables,
    samples: impl Fn(usize) -> Pair<L>,
    points: &mut [Pair<L>],
    output: &mut [StaticFeature],
) {
    let (width, cepstra) =
        (tables.settings.count_static_features(), 1..usize::from(tables.settings.cepstra) + 1);
    if tables.settings.kind() == FeatureKind::Lpcc {
        let points = &mut points[..usize::from(tables.settings.frame_samples) / 2];
        for (n, (point, &weights)) in points.iter_mut().zip(tables.window).enumerate() {
            Lanes::<L>::block_loop_vectorization();
            *point = apply_window(samples(n), weights);
        }
        let (lags, exponent) =
            compute_autocorrelation(points.as_flattened_mut(), tables.settings.order.into());
        for (lane, output) in output.chunks_exact_mut(width).enumerate() {
            let lags = &lags.map(|lag| lag[lane])[..=tables.settings.order.into()];
            output[0] = ln(lags[0] as u64, exponent.0[lane]).max(tables.settings.energy_floor);
            lpc::compute_cepstra(lags, &mut output[1..]);
        }
        return;
    }
    let exponent = compute_power_spectrum(tables, samples, points);
    if tables.settings.pitch_bins > 0 {
        tables.combs.estimate_pitch(points, output, width);
    }
    let mut energies = [[0; L]; MAX_FILTERS];
    let energies = &mut energies[..tables.filters.len()];
    apply_filters(tables, points, energies);
    for (lane, output) in output.chunks_exact_mut(width).enumerate() {
        let mut logs = [StaticFeature::ZERO; MAX_FILTERS];
        let logs = &mut logs[..energies.len()];
        let mut total = 0;
        for ((log, energy), filter) in logs.iter_mut().zip(&*energies).zip(tables.filters) {
            *log = ln(energy[lane], exponent.0[lane]).max(filter.floor).saturating_add(filter.gain);
            total += energy[lane];
        }
        output[0] = ln(total, exponent.0[lane]).max(tables.settings.energy_floor);
        match tables.settings.kind() {
            FeatureKind::Plp => compute_plp(tables, logs, &mut output[cepstra.clone()]),
            _ => compute_mfcc(tables, logs, &mut output[cepstra.clone()]),
        }
    }
}

/// Each bin is on the rising edge of one mel filter and the falling edge of the previous one.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn apply_filters<const L: usize>(
    tables: &AnalysisTables,
    points: &[Pair<L>],
    energies: &mut [[u64; L]],
) {
    let mut start = usize::from(tables.settings.first_bin);
    let ends = tables.filters.iter().map(|filter| filter.peak_bin).chain([tables.settings.end_bin]);
    for (index, end) in ends.map(usize::from).enumerate() {
        let (mut total, mut rising) = ([0u64; L], [0u64; L]);
        for (point, slope) in points[start..end].iter().zip(&tables.slopes[start..end]) {
            Lanes::<L>::block_loop_vectorization();
            for lane in 0..L {
                let power = u64::from(point[0].0[lane] as u32);
                total[lane] += power;
                rising[lane] += (power * u64::from(slope.to_bits())) >> 32;
            }
        }
        if let Some(previous) = index.checked_sub(1) {
            for lane in 0..L {
                energies[previous][lane] += total[lane] - rising[lane];
            }
        }
        if let Some(energy) = energies.get_mut(index) {
            *energy = rising;
        }
        start = end;
    }
}

/// One DCT output. Σ|cosines| ≤ √(2·filters) ≤ 9 and |values| < 2^13.5, so the sum fits `i32`.
#[inline(always)]
fn apply_dct_row(cosines: &[Cosine], values: &[i16]) -> i32 {
    crate::dot::compute_dot::<i16>(bytemuck::cast_slice(cosines), &values[..cosines.len()])
}

#[inline(always)]
fn compute_mfcc(tables: &AnalysisTables, logs: &[StaticFeature], cepstra: &mut [StaticFeature]) {
    for (cepstrum, cosines) in
        cepstra.iter_mut().zip(tables.cosines.chunks_exact(logs.len()).skip(1))
    {
        let sum = apply_dct_row(cosines, bytemuck::cast_slice(logs));
        *cepstrum = StaticFeature::from_bits(super::round_to_i16(sum, Cosine::FRAC_NBITS));
    }
}

/// PLP: the cube root converts intensity to loudness, whose DCT is an autocorrelation.
fn compute_plp(tables: &AnalysisTables, logs: &[StaticFeature], cepstra: &mut [StaticFeature]) {
    let max_log = I16F16::from(logs.iter().copied().max().unwrap_or_default());
    let mut loudness = [0; MAX_FILTERS];
    for (loudness, &log) in loudness.iter_mut().zip(logs) {
        *loudness = exp_of_negative((max_log - I16F16::from(log)) / 3).to_bits() as i16;
    }
    let mut lags = [0; MAX_CEPSTRA + 1];
    for (lag, cosines) in lags.iter_mut().zip(tables.cosines.chunks_exact(logs.len())) {
        *lag = apply_dct_row(cosines, &loudness).into();
    }
    lpc::compute_cepstra(&lags[..=tables.settings.order.into()], cepstra);
}

/// Returns lags 0 to `order`, and the power of two that scales them to squared sample units.
#[inline(always)]
fn compute_autocorrelation<const L: usize>(
    frame: &mut [Lanes<L>],
    order: usize,
) -> ([[i64; L]; MAX_CEPSTRA + 1], Lanes<L>) {
    // With 13-bit samples, a sum of 16 products fits 32 bits.
    const SAMPLE_BITS: u32 = 13;
    const CHUNK: usize = 16;
    let peak = frame.iter().fold(Lanes::ZERO, |peak, sample| peak | sample.get_magnitude_bits());
    let headroom = peak.map(|bits| (bits.leading_zeros() as i32 - 2).max(0));
    for sample in frame.iter_mut() {
        Lanes::<L>::block_loop_vectorization();
        *sample =
            ((*sample << headroom) + Lanes([1 << (29 - SAMPLE_BITS); L])) >> (30 - SAMPLE_BITS);
    }
    let mut lags = [[0; L]; MAX_CEPSTRA + 1];
    for (delay, lag) in lags.iter_mut().enumerate().take(order + 1) {
        let mut add = |early: &[Lanes<L>], late: &[Lanes<L>]| {
            let mut sum = [0i32; L];
            for (early, late) in early.iter().zip(late) {
                Lanes::<L>::block_loop_vectorization();
                for (lane, sum) in sum.iter_mut().enumerate() {
                    *sum = sum.wrapping_add(early.0[lane].wrapping_mul(late.0[lane]));
                }
            }
            for (lag, sum) in lag.iter_mut().zip(sum) {
                *lag += i64::from(sum);
            }
        };
        let (early, late) = (
            frame[..frame.len() - delay].as_chunks::<CHUNK>(),
            frame[delay..].as_chunks::<CHUNK>(),
        );
        for (early, late) in early.0.iter().zip(late.0) {
            add(early, late);
        }
        add(early.1, late.1);
    }
    (lags, headroom.map(|shift| 2 * ((30 - SAMPLE_BITS - WINDOWED_FRACTION_BITS) as i32 - shift)))
}
