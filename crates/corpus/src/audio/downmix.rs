//! From interleaved channels to mono 16-bit samples.

/// Averages channels, and inverts the polarity of any that would cancel the ones before it.
pub(super) struct Downmixer {
    /// For each channel after the first, over the recording so far.
    statistics: Vec<PairStatistics>,
}

/// Second moments about each block's mean, so that DC offsets do not count, of a channel `b` and
/// the sum `a` of the channels before it.
#[derive(Clone, Copy, Default)]
struct PairStatistics {
    /// Σab.
    covariance: f64,
    /// Σa² + Σb².
    energy: f64,
}

impl PairStatistics {
    fn accumulate(&mut self, pairs: impl ExactSizeIterator<Item = (f32, f32)>) {
        let count = pairs.len() as f64;
        let (mut sum_a, mut sum_b, mut products, mut squares) = (0.0, 0.0, 0.0, 0.0);
        for (a, b) in pairs.map(|(a, b)| (f64::from(a), f64::from(b))) {
            (sum_a, sum_b) = (sum_a + a, sum_b + b);
            (products, squares) = (products + a * b, squares + (a * a + b * b));
        }
        self.covariance += products - sum_a * sum_b / count;
        self.energy += squares - (sum_a * sum_a + sum_b * sum_b) / count;
    }

    /// Whether `a + b` has under half the energy that uncorrelated channels would give.
    fn is_out_of_phase(self) -> bool {
        /// Under one 16-bit step squared, and over the rounding error of a constant block.
        const MIN_ENERGY: f64 = 5e-10;
        self.energy > MIN_ENERGY && self.energy + 2.0 * self.covariance < self.energy / 2.0
    }
}

impl Downmixer {
    pub fn new(channel_count: usize) -> Self {
        Self { statistics: vec![PairStatistics::default(); channel_count - 1] }
    }

    /// Polarity is decided after `interleaved` is measured, so it is right from the first sample.
    pub fn mix_block(&mut self, interleaved: &[f32]) -> Vec<i16> {
        let channel_count = self.statistics.len() + 1;
        let get_channel =
            |index| interleaved.chunks_exact(channel_count).map(move |frame| frame[index]);
        let mut sums: Vec<f32> = get_channel(0).collect();
        for (index, statistics) in (1..).zip(&mut self.statistics) {
            statistics.accumulate(sums.iter().copied().zip(get_channel(index)));
            let sign = if statistics.is_out_of_phase() { -1.0 } else { 1.0 };
            sums.iter_mut().zip(get_channel(index)).for_each(|(sum, sample)| *sum += sign * sample);
        }
        let gain = 1.0 / channel_count as f32;
        sums.iter().map(|sum| quantize_sample(sum * gain)).collect()
    }
}

/// Rounds a sample whose full scale is ±1 to 16 bits, with saturation.
pub(super) fn quantize_sample(sample: f32) -> i16 {
    (sample * 32768.0).round() as i16
}
