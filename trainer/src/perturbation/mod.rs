//! Copies of the training speech as other people might have said it, in other rooms.

mod octave;

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use crate::features::{Analyzer, FeatureSpec};
use corpus::noise::{self, Noise};
use corpus::synth;

/// Seconds of each kind of noise that copies cut theirs from.
const NOISE_SECONDS: usize = 30;
/// Sounds after a disturbed copy.
const DISTURBANCES: usize = 2;

/// How many perturbed copies to train on, and the ranges that their settings are drawn from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Perturbation {
    /// Besides the original.
    pub copies: usize,
    /// Playing faster raises pitch and formants by this factor.
    pub speed: (f32, f32),
    /// Raises formants by this further factor, by warping the filter bank.
    pub vocal_tract: (f32, f32),
    /// The share of copies in which a man's voice becomes a woman's: an octave higher, and faster.
    pub women: f32,
    /// Their speed, in place of `speed`.
    pub women_speed: (f32, f32),
    /// How many times as long as the original the copy lasts, whatever its speed.
    pub duration: (f32, f32),
    /// The share of copies with added noise.
    pub noisy: f32,
    /// Speech over that noise.
    pub snr_db: (f32, f32),
    /// The share of copies with reverberation.
    pub reverberant: f32,
    /// Seconds that it takes to fall by 60 dB.
    pub decay_s: (f32, f32),
    /// The direct sound over the reverberation.
    pub direct_db: (f32, f32),
    /// The share of copies that are followed by knocks, beeps and the like, to be learned as silence.
    pub disturbed: f32,
    /// The share of copies that overload the microphone.
    pub clipped: f32,
    /// How far their peaks would have passed its limit.
    pub overload_db: (f32, f32),
}

impl Default for Perturbation {
    fn default() -> Self {
        Self {
            copies: 0,
            speed: (0.92, 1.08),
            women: 0.4,
            women_speed: (1.05, 1.25),
            vocal_tract: (1.0, 1.0),
            duration: (0.75, 1.5),
            noisy: 0.5,
            snr_db: (5.0, 30.0),
            reverberant: 0.5,
            decay_s: (0.2, 0.7),
            direct_db: (0.0, 12.0),
            disturbed: 0.0,
            clipped: 0.15,
            overload_db: (3.0, 20.0),
        }
    }
}

/// One imagined speaker in one room.
pub(crate) struct Scene {
    speed: f32,
    is_woman: bool,
    vocal_tract: f32,
    duration: f32,
    /// The amplitude of each noise in the mix, and the SNR.
    noise: Option<([f32; 3], f32)>,
    room: Option<Room>,
    overload_db: Option<f32>,
    is_disturbed: bool,
    random: Random,
}

struct Room {
    decay_s: f32,
    /// The direct sound over the reverberation.
    direct_db: f32,
    delays_s: [f32; 6],
}

/// Long stretches of each noise, at one sample rate.
pub(crate) struct NoiseBank {
    rate_hz: u32,
    noises: [Vec<f32>; 3],
}

impl NoiseBank {
    pub fn new(rate_hz: u32) -> Self {
        let stretch = |kind: Noise| {
            let samples = kind.samples(NOISE_SECONDS * rate_hz as usize, rate_hz, kind as u64);
            let scale = 1.0 / noise::power(&samples).sqrt();
            samples.into_iter().map(|sample| sample * scale).collect()
        };
        Self { rate_hz, noises: [Noise::White, Noise::Pink, Noise::Brown].map(stretch) }
    }
}

impl Perturbation {
    /// The scene that `seed` picks. Each setting has its own draw, so changing one range leaves the
    /// other settings of every scene as they were.
    pub(crate) fn scene(&self, seed: u64) -> Scene {
        let mut random = Random::seed_from_u64(seed);
        let mut draw = |(low, high): (f32, f32)| low + (high - low) * random.random::<f32>();
        let noise = (
            [-8.0, 0.0, 0.0].map(|most| noise::amplitude(draw((most - 30.0, most)))),
            draw(self.snr_db),
        );
        let room = Room {
            decay_s: draw(self.decay_s),
            direct_db: draw(self.direct_db),
            delays_s: [(); 6].map(|()| draw((0.007, 0.045))),
        };
        let is_woman = draw((0.0, 1.0)) < self.women;
        Scene {
            speed: draw(if is_woman { self.women_speed } else { self.speed }),
            is_woman,
            vocal_tract: draw(self.vocal_tract),
            duration: draw(self.duration),
            noise: (draw((0.0, 1.0)) < self.noisy).then_some(noise),
            room: (draw((0.0, 1.0)) < self.reverberant).then_some(room),
            overload_db: {
                let overload_db = draw(self.overload_db);
                (draw((0.0, 1.0)) < self.clipped).then_some(overload_db)
            },
            is_disturbed: draw((0.0, 1.0)) < self.disturbed,
            random,
        }
    }
}

impl Scene {
    /// The analysis for what [`Self::record`] gives, and how many times as many frames it finds as
    /// the original has. A shorter step is what makes a copy last longer.
    pub fn analyzer(&self, spec: &FeatureSpec) -> (Analyzer, f32) {
        let step_ms = (spec.step_ms / self.frame_stretch()).clamp(1.0, spec.frame_ms);
        let own = FeatureSpec { step_ms, ..*spec };
        let stretch = spec.step_samples() as f32 / own.step_samples() as f32 / self.speed;
        (Analyzer::warped(&own, self.vocal_tract), stretch)
    }

    fn frame_stretch(&self) -> f32 {
        self.duration * self.speed
    }

    /// `samples` at this scene's speed, in its room and noise.
    pub fn record(&mut self, samples: &[i16], bank: &NoiseBank) -> Vec<i16> {
        let mut signal: Vec<f32> = samples.iter().map(|&sample| sample.into()).collect();
        if self.is_woman {
            signal = octave::raised(&signal, bank.rate_hz);
        }
        signal = at_speed(signal, self.speed);
        if self.is_disturbed {
            self.disturb(&mut signal, bank.rate_hz);
        }
        if let Some(room) = &self.room {
            // Stretching the frames will lengthen the decay too.
            room.reverberate(&mut signal, bank.rate_hz as f32 / self.frame_stretch());
        }
        if let Some((gains, snr_db)) = self.noise {
            let mut cut = vec![0.0; signal.len()];
            for (source, gain) in bank.noises.iter().zip(gains) {
                for part in cut.chunks_mut(source.len() / 2) {
                    let start = self.random.random_range(0..source.len() as u32 / 2) as usize;
                    part.iter_mut().zip(&source[start..]).for_each(|(sum, x)| *sum += gain * x);
                }
            }
            noise::mix(&mut signal, &cut, bank.rate_hz, snr_db);
        }
        let limit = self.overload_db.map_or(f32::MAX, |overload_db| {
            let peak = signal.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
            peak * noise::amplitude(-overload_db)
        });
        signal.into_iter().map(|sample| noise::to_sample(sample.clamp(-limit, limit))).collect()
    }

    /// Appends sounds that are not speech, over the last tenth of a second repeated.
    fn disturb(&mut self, signal: &mut Vec<f32>, rate_hz: u32) {
        let Some(start) = signal.len().checked_sub(rate_hz as usize / 10) else { return };
        let (room, power) = (signal[start..].to_vec(), noise::power(signal));
        for _ in 0..DISTURBANCES {
            let mut event = synth::event(rate_hz, &mut self.random);
            event.truncate(rate_hz as usize);
            let level = noise::amplitude(self.random.random_range(-15.0..10.0));
            let gain = level * (power / noise::power(&event).max(1e-12)).sqrt();
            let gap = std::iter::repeat_n(0.0, room.len());
            let sound = gap.clone().chain(event).chain(gap).zip(room.iter().cycle());
            signal.extend(sound.map(|(sample, room)| room + gain * sample));
        }
    }
}

/// Resamples by cubic interpolation. What little it aliases is one more perturbation.
fn at_speed(samples: Vec<f32>, speed: f32) -> Vec<f32> {
    const ONE: u64 = 1 << 16;
    let step = (speed * ONE as f32) as u64;
    if step == ONE {
        return samples;
    }
    let interpolate = |index: u64| {
        let (at, t) = ((index * step / ONE) as usize, (index * step % ONE) as f32 / ONE as f32);
        let [a, b, c, d] = *samples[at..].first_chunk().expect("the count leaves three over");
        b + 0.5 * t * (c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a)))
    };
    (0..samples.len().saturating_sub(3) as u64 * ONE / step).map(interpolate).collect()
}

impl Room {
    /// Adds the echoes of parallel comb filters, as in Schroeder's reverberator.
    fn reverberate(&self, signal: &mut [f32], rate_hz: f32) {
        let mut echoes = vec![0.0; signal.len()];
        for (index, delay_s) in self.delays_s.into_iter().enumerate() {
            let delay = ((delay_s * rate_hz) as usize).max(1);
            let sign = if index % 2 == 0 { 1.0 } else { -1.0 };
            let feedback = sign * noise::amplitude(-60.0 * delay_s / self.decay_s);
            let mut line = vec![0.0; delay];
            for (dry, echoes) in signal.chunks(delay).zip(echoes.chunks_mut(delay)) {
                for ((dry, echo), held) in dry.iter().zip(echoes).zip(&mut line) {
                    *echo += *held;
                    // The offset keeps a dying echo out of the slow subnormal numbers.
                    *held = feedback * (*held + dry) + 1e-9;
                }
            }
        }
        let ratio = (noise::power(signal) / noise::power(&echoes).max(1.0)).sqrt();
        let gain = ratio * noise::amplitude(-self.direct_db);
        signal.iter_mut().zip(echoes).for_each(|(sample, echo)| *sample += gain * echo);
    }
}
