//! Pitch features for tones: selects the harmonic comb that best matches the low log spectrum.
//!
//! Frames are estimated independently. `PitchNormalizer` then weights each estimate by its voicing,
//! so that errors in consonants or noise have no effect.

use fixed::types::I16F16;

use super::StaticFeature;
use super::lanes::{Lanes, Pair};

/// The number of pitch features, which end a frame's static features: pitch, delta and voicing.
pub const PITCH_FEATURE_COUNT: usize = 3;
/// The number of comb filters, one semitone apart.
pub const PITCHES: usize = 32;
/// The maximum number of FFT bins that the combs cover.
pub const MAX_PITCH_BINS: usize = 96;
/// Fraction bits of a comb's weights, whose magnitudes sum to less than 1.
pub const COMB_BITS: u32 = 14;
/// The power spectrum is floored at its peak times 2^−`PITCH_RANGE`.
pub const PITCH_RANGE: i32 = 8;

/// The voicing (log-spectrum ripple) above which a frame has nonzero weight. Noise has about 0.5.
pub const MIN_VOICING: StaticFeature = StaticFeature::lit("0.625");
/// A frame's weight is `(voicing − MIN_VOICING) · VOICING_GAIN`, clamped to 0..=1.
pub const VOICING_GAIN: i16 = 2;
/// The deviation from the speaker's mean pitch is clamped to this many semitones.
pub const MAX_PITCH_DEVIATION: StaticFeature = StaticFeature::lit("9");
/// A change of more semitones than this between frames is an estimation error: its delta is 0.
pub const MAX_PITCH_DELTA: StaticFeature = StaticFeature::lit("2.5");

/// The tables of pitch estimation. Both are empty in a front end without pitch.
#[derive(Clone, Copy, Debug, Default)]
pub struct CombFilterBank<'a> {
    /// Per bin, starting at bin 1, the log₂ of the gain that undoes pre-emphasis.
    pub tilts: &'a [StaticFeature],
    /// For each of the [`PITCHES`] combs, one weight per bin.
    pub weights: &'a [i16],
}

impl CombFilterBank<'_> {
    /// Writes each frame's pitch features: semitones above the lowest comb, 0, and the voicing.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn estimate_pitch<const L: usize>(
        &self,
        powers: &[Pair<L>],
        output: &mut [StaticFeature],
        width: usize,
    ) {
        let mut levels = [Lanes::<L>::ZERO; MAX_PITCH_BINS];
        let (levels, mut peak) = (&mut levels[..self.tilts.len()], Lanes([i32::MIN; L]));
        for ((level, power), tilt) in levels.iter_mut().zip(&powers[1..]).zip(self.tilts) {
            Lanes::<L>::block_loop_vectorization();
            *level =
                power[0].map(|power| approximate_log2(power as u32) + i32::from(tilt.to_bits()));
            peak = peak.zip(*level, i32::max);
        }
        for level in levels.iter_mut() {
            Lanes::<L>::block_loop_vectorization();
            *level =
                (*level - peak).map(|level| level.max(-PITCH_RANGE << StaticFeature::FRAC_NBITS));
        }
        let mut scores = [Lanes::<L>::ZERO; PITCHES];
        let (mut best, mut best_scores) = ([0; L], [i32::MIN; L]);
        for (index, (score, comb)) in
            scores.iter_mut().zip(self.weights.chunks(levels.len())).enumerate()
        {
            let mut sum = Lanes::ZERO;
            let mut add = |levels: &[Lanes<L>], weights: &[i16]| {
                for (level, &weight) in levels.iter().zip(weights) {
                    Lanes::<L>::block_loop_vectorization();
                    sum = sum + level.map(|level| level.wrapping_mul(weight.into()));
                }
            };
            let (levels, comb) = (levels.as_chunks::<8>(), comb.as_chunks::<8>());
            for (levels, weights) in levels.0.iter().zip(comb.0) {
                add(levels, weights);
            }
            add(levels.1, comb.1);
            *score = sum >> COMB_BITS;
            for lane in 0..L {
                best[lane] =
                    if score.0[lane] > best_scores[lane] { index as u32 } else { best[lane] };
                best_scores[lane] = best_scores[lane].max(score.0[lane]);
            }
        }
        for (lane, frame) in output.chunks_exact_mut(width).enumerate() {
            // Parabolic interpolation through the best comb and its neighbors.
            let (index, max_score) = (best[lane] as usize, best_scores[lane]);
            let [below, above] = [index.abs_diff(1), PITCHES - 1 - index.abs_diff(PITCHES - 2)]
                .map(|neighbor| max_score - scores[neighbor].0[lane]);
            let pitch = ((index as i32) << 8) + ((below - above) << 7) / (below + above).max(1);
            let features = [pitch, 0, max_score]
                .map(|bits| StaticFeature::from_bits(super::saturate_to_i16(bits)));
            frame[width - PITCH_FEATURE_COUNT..].copy_from_slice(&features);
        }
    }
}

/// log₂ with 8 fraction bits, interpolated linearly between powers of two.
#[inline(always)]
fn approximate_log2(value: u32) -> i32 {
    let zeros = (value | 1).leading_zeros();
    (((30 - zeros as i32) << 8) as u32).wrapping_add((value | 1) << zeros >> 23) as i32
}

/// Subtracts one speaker's running mean pitch, and computes the delta.
#[derive(Clone, Copy, Debug)]
pub(super) struct PitchNormalizer {
    mean: I16F16,
    frame_count: u16,
    /// The previous frame's pitch and weight.
    last: (StaticFeature, StaticFeature),
}

impl PitchNormalizer {
    pub fn new(mean: StaticFeature, frame_count: u16) -> Self {
        Self { mean: mean.into(), frame_count, last: Default::default() }
    }

    /// Returns the pitch minus the speaker's mean, and its delta, each times the frame's weight.
    pub fn normalize_pitch(
        &mut self,
        pitch: StaticFeature,
        voicing: StaticFeature,
        is_speech: bool,
        memory_frames: u16,
    ) -> [StaticFeature; 2] {
        let weight = voicing.saturating_sub(MIN_VOICING).saturating_mul_int(VOICING_GAIN);
        let weight = weight.clamp(StaticFeature::ZERO, StaticFeature::ONE);
        if is_speech && weight == StaticFeature::ONE {
            self.frame_count = self.frame_count.saturating_add(1).min(memory_frames);
            self.mean += (I16F16::from(pitch) - self.mean) / i32::from(self.frame_count);
        }
        let deviation = pitch
            .saturating_sub(self.mean.to_num())
            .clamp(-MAX_PITCH_DEVIATION, MAX_PITCH_DEVIATION);
        let (last_pitch, last_weight) = core::mem::replace(&mut self.last, (pitch, weight));
        let delta = Some(pitch.saturating_sub(last_pitch))
            .filter(|delta| (-MAX_PITCH_DELTA..=MAX_PITCH_DELTA).contains(delta));
        [deviation * weight, delta.unwrap_or_default() * weight.min(last_weight)]
    }
}
