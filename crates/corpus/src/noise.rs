//! Seeded noise at a stated signal-to-noise ratio, for testing and for perturbed training copies.

use serde::{Deserialize, Serialize};

/// The spectrum of steady noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Noise {
    /// Flat: hiss.
    White,
    /// Falling about 3 dB an octave: a room with machines in it.
    #[default]
    Pink,
    /// Falling 6 dB an octave above 100 Hz: a car.
    Brown,
}

impl Noise {
    /// `count` samples of no particular power.
    pub fn samples(self, count: usize, rate_hz: u32, seed: u64) -> Vec<f32> {
        use rand::{Rng, SeedableRng};
        // Low-pass filters two octaves apart, each with half the gain of the last, add up to pink.
        let poles: &[(f32, f32)] = match self {
            Self::White => &[(f32::INFINITY, 1.0)],
            Self::Pink => &[(60.0, 1.0), (240.0, 0.5), (960.0, 0.25), (3840.0, 0.2)],
            Self::Brown => &[(100.0, 1.0)],
        };
        let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(seed);
        let follow = |hertz: f32| 1.0 - libm::expf(-std::f32::consts::TAU * hertz / rate_hz as f32);
        let mut filters: Vec<_> = poles.iter().map(|&(hz, gain)| (follow(hz), gain, 0.0)).collect();
        let sample = |_| {
            // The sum of four uniform numbers is near enough to normal.
            let parts: [i16; 4] = bytemuck::cast(random.next_u64());
            let white: f32 = parts.map(f32::from).iter().sum();
            let filter = |(follow, gain, level): &mut (f32, f32, f32)| {
                *level += *follow * (white - *level);
                *gain * *level
            };
            filters.iter_mut().map(filter).sum()
        };
        (0..count).map(sample).collect()
    }
}

/// Adds noise `snr_db` below the power of the speech, which is measured without its silences.
pub fn add_noise(samples: &mut [i16], rate_hz: u32, noise: Noise, snr_db: f32, seed: u64) {
    let mut signal: Vec<f32> = samples.iter().map(|&sample| sample.into()).collect();
    mix(&mut signal, &noise.samples(samples.len(), rate_hz, seed), rate_hz, snr_db);
    samples.iter_mut().zip(signal).for_each(|(sample, mixed)| *sample = to_sample(mixed));
}

/// Adds `noise`, which is as long as `signal`, at `snr_db` below the speech in it.
pub fn mix(signal: &mut [f32], noise: &[f32], rate_hz: u32, snr_db: f32) {
    let noise_power = power(noise);
    if noise_power > 0.0 {
        let gain = (speech_power(signal, rate_hz) / noise_power).sqrt() * amplitude(-snr_db);
        signal.iter_mut().zip(noise).for_each(|(sample, noise)| *sample += gain * noise);
    }
}

/// The nearest 16-bit sample.
pub fn to_sample(value: f32) -> i16 {
    (value + 0.5f32.copysign(value)) as i16
}

/// The ratio of amplitudes that is `decibels`.
pub fn amplitude(decibels: f32) -> f32 {
    libm::exp10f(decibels / 20.0)
}

/// The mean square.
pub fn power(signal: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    let (whole, rest) = signal.as_chunks::<8>();
    for chunk in whole.iter().map(|chunk| &chunk[..]).chain([rest]) {
        sums.iter_mut().zip(chunk).for_each(|(sum, x)| *sum += x * x);
    }
    sums.iter().sum::<f32>() / signal.len().max(1) as f32
}

/// The mean power of the 20 ms stretches that are within 20 dB of the loudest.
fn speech_power(signal: &[f32], rate_hz: u32) -> f32 {
    let mut powers: Vec<f32> = signal.chunks((rate_hz as usize / 50).max(1)).map(power).collect();
    let loudest = powers.iter().copied().fold(0.0, f32::max);
    powers.retain(|&power| power >= loudest / 100.0);
    powers.iter().sum::<f32>() / powers.len().max(1) as f32
}
