//! The power spectrum of a windowed frame: N real samples as one complex FFT of N/2 points.
//!
//! Samples have 17 bits and gain 8 fraction bits in the window. A stage with twiddles halves its
//! outputs, so up to 512 points grow at most 32√2-fold, and every value stays below 2^30.

use super::lanes::{Lanes, Pair, map_lanes};
use super::{AnalysisTables, Twiddle, WindowWeight};

pub(super) const WINDOWED_FRACTION_BITS: u32 = 8;

#[inline(always)]
pub(super) fn apply_window<const L: usize>(
    samples: Pair<L>,
    weights: [WindowWeight; 2],
) -> Pair<L> {
    let apply_weight = |half: usize| {
        samples[half].map(|sample| sample.wrapping_mul(weights[half].to_bits().into()))
            >> (WindowWeight::FRAC_NBITS - WINDOWED_FRACTION_BITS)
    };
    [apply_weight(0), apply_weight(1)]
}

/// Writes the power of bin k, for 0 < k < N/2, to `points[k][0]`, and returns the power of two that
/// scales it to squared sample units. `samples(n)` returns samples 2n and 2n + 1.
#[inline(always)]
pub(super) fn compute_power_spectrum<const L: usize>(
    tables: &AnalysisTables,
    samples: impl Fn(usize) -> Pair<L>,
    points: &mut [Pair<L>],
) -> Lanes<L> {
    let mut span = run_first_stage(tables, samples, points);
    let mut halvings = 1;
    while 4 * span < points.len() {
        run_stage::<L, false>(tables.twiddles, span, points);
        span *= 4;
        halvings += 1;
    }
    let peak = run_stage::<L, true>(tables.twiddles, span, points);
    let headroom = peak.map(|bits| (bits.leading_zeros() as i32 - 2).max(0));
    split_to_power(tables.twiddles, headroom, points);
    headroom.map(|shift| 32 + 2 * (halvings - shift - WINDOWED_FRACTION_BITS as i32))
}

/// Windows the frame into bit-reversed order, through a stage that needs no twiddles. Returns
/// that stage's radix, which leaves a power of four for the others.
#[inline(always)]
fn run_first_stage<const L: usize>(
    tables: &AnalysisTables,
    samples: impl Fn(usize) -> Pair<L>,
    points: &mut [Pair<L>],
) -> usize {
    let (half, quarter) = (points.len() / 2, points.len() / 4);
    let radix = AnalysisTables::select_first_radix(points.len());
    if radix == 4 {
        for (block, &first) in points.as_chunks_mut::<4>().0.iter_mut().zip(tables.order) {
            Lanes::<L>::block_loop_vectorization();
            let mut inputs = [[Lanes::ZERO; 2]; 4];
            for (index, input) in inputs.iter_mut().enumerate() {
                let n = usize::from(first) + index * quarter;
                *input = apply_window(samples(n), tables.window[n]);
            }
            *block = compute_butterfly(inputs);
        }
    } else {
        for (block, &first) in points.as_chunks_mut::<2>().0.iter_mut().zip(tables.order) {
            Lanes::<L>::block_loop_vectorization();
            let n = usize::from(first);
            let a = apply_window(samples(n), tables.window[n]);
            let b = apply_window(samples(n + half), tables.window[n + half]);
            *block = [[a[0] + b[0], a[1] + b[1]], [a[0] - b[0], a[1] - b[1]]];
        }
    }
    radix
}

/// The four-point DFT.
#[inline(always)]
fn compute_butterfly<const L: usize>([a, b, c, d]: [Pair<L>; 4]) -> [Pair<L>; 4] {
    let (even_sum, even_diff) = ([a[0] + c[0], a[1] + c[1]], [a[0] - c[0], a[1] - c[1]]);
    let (odd_sum, odd_diff) = ([b[0] + d[0], b[1] + d[1]], [b[0] - d[0], b[1] - d[1]]);
    [
        [even_sum[0] + odd_sum[0], even_sum[1] + odd_sum[1]],
        [even_diff[0] + odd_diff[1], even_diff[1] - odd_diff[0]],
        [even_sum[0] - odd_sum[0], even_sum[1] - odd_sum[1]],
        [even_diff[0] - odd_diff[1], even_diff[1] + odd_diff[0]],
    ]
}

/// z · (cos − j·sin) / 2
#[inline(always)]
fn rotate_and_halve<const L: usize>([re, im]: Pair<L>, twiddle: Twiddle) -> Pair<L> {
    let (cos, sin) = (twiddle.cos.to_bits(), twiddle.sin.to_bits());
    [re.mul_high(cos) + im.mul_high(sin), im.mul_high(cos) - re.mul_high(sin)]
}

/// A radix-4 butterfly with twiddles. Bit reversal has left its inputs in the order 0, 2, 1, 3.
#[inline(always)]
fn merge_points<const L: usize>(
    [a, b, c, d]: [&Pair<L>; 4],
    [w1, w2, w3]: [&[Twiddle]; 3],
) -> [Pair<L>; 4] {
    compute_butterfly([
        [a[0] >> 1, a[1] >> 1],
        rotate_and_halve(*c, w1[0]),
        rotate_and_halve(*b, w2[0]),
        rotate_and_halve(*d, w3[0]),
    ])
}

/// Merges each four DFTs of `span` points into one. With `PEAK`, returns the OR of the magnitudes.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn run_stage<const L: usize, const PEAK: bool>(
    twiddles: &[Twiddle],
    span: usize,
    points: &mut [Pair<L>],
) -> Lanes<L> {
    let stride = points.len() >> (span.trailing_zeros() + 1);
    let mut peak = Lanes::ZERO;
    let factors = |multiple: usize| twiddles.chunks_exact(multiple * stride);
    let factors = factors(1).zip(factors(2)).zip(factors(3));
    let mut remaining = points;
    while let Some(group) = remaining.split_off_mut(..4 * span) {
        let (lower, upper) = group.split_at_mut(2 * span);
        let ((a, b), (c, d)) = (lower.split_at_mut(span), upper.split_at_mut(span));
        let quarters = a.iter_mut().zip(b).zip(c.iter_mut().zip(d));
        for (((a, b), (c, d)), ((w1, w2), w3)) in quarters.zip(factors.clone()) {
            // A single frame needs no lane loop. The firmware's cycle count depends on this form.
            if L == 1 {
                [*a, *b, *c, *d] = merge_points([a, b, c, d], [w1, w2, w3]);
            } else {
                [*a, *b, *c, *d] = map_lanes(
                    [*a, *b, *c, *d],
                    #[inline(always)]
                    |inputs, _| *inputs = merge_points(inputs.each_ref(), [w1, w2, w3]),
                );
            }
            if PEAK {
                for output in [*a, *b, *c, *d] {
                    peak = peak | output[0].get_magnitude_bits() | output[1].get_magnitude_bits();
                }
            }
        }
    }
    peak
}

/// With A = Z[k] and B = conj Z[N/2 − k], bins k and N/2 − k are (A + B)/2 ∓ j·W^k·(A − B)/2.
/// Parts below 2^30 give a power below 2^62, of which the upper word is kept.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn split_to_power<const L: usize>(
    twiddles: &[Twiddle],
    headroom: Lanes<L>,
    points: &mut [Pair<L>],
) {
    let (lower, upper) = points.split_at_mut(points.len() / 2);
    let middle = upper[0];
    for ((low, high), &twiddle) in
        lower[1..].iter_mut().zip(upper.iter_mut().rev()).zip(&twiddles[1..])
    {
        if L == 1 {
            split_bin_pair([low, high], headroom, twiddle);
        } else {
            [*low, *high] = map_lanes(
                [*low, *high],
                #[inline(always)]
                |bins, lane| split_bin_pair(bins.each_mut(), Lanes([headroom.0[lane]]), twiddle),
            );
        }
    }
    upper[0][0] = (middle[0] << headroom).square_high() + (middle[1] << headroom).square_high();
}

#[inline(always)]
fn split_bin_pair<const L: usize>(
    [low, high]: [&mut Pair<L>; 2],
    headroom: Lanes<L>,
    twiddle: Twiddle,
) {
    let (a, b) =
        ([low[0] << headroom, low[1] << headroom], [high[0] << headroom, high[1] << headroom]);
    let even = [(a[0] + b[0]) >> 1, (a[1] - b[1]) >> 1];
    let odd = rotate_and_halve([a[1] + b[1], b[0] - a[0]], twiddle);
    low[0] = (even[0] + odd[0]).square_high() + (even[1] + odd[1]).square_high();
    high[0] = (even[0] - odd[0]).square_high() + (even[1] - odd[1]).square_high();
}
