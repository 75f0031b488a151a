//! Source and filter: glottal pulses and breath through four formants, and a hiss beside them.

use std::f32::consts::{PI, TAU};

use rand::Rng;

use super::{RATE, Random};

/// What the vocal tract moves toward for a while. Levels are 0 to about 1; frequencies are hertz.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Target {
    pub ms: f32,
    pub formants: [f32; 3],
    pub voicing: f32,
    pub breath: f32,
    pub hiss: f32,
    pub hiss_hz: f32,
    /// 1 damps the upper formants, as an open nose does.
    pub nasality: f32,
    /// At the target's start and end.
    pub pitch: [f32; 2],
}

impl Target {
    pub const SILENT: Self = Self {
        ms: 0.0,
        formants: [500.0, 1500.0, 2500.0],
        voicing: 0.0,
        breath: 0.0,
        hiss: 0.0,
        hiss_hz: 4000.0,
        nasality: 0.0,
        pitch: [120.0; 2],
    };

    /// Formants glide over some 25 ms, which is the coarticulation; sources switch in 5 ms.
    fn approach(&mut self, goal: &Self) {
        for (formant, goal) in self.formants.iter_mut().zip(goal.formants) {
            *formant += 0.1 * (goal - *formant);
        }
        // The floor keeps silence out of subnormal numbers, which are slow.
        let switch = |level: &mut f32, goal: f32| *level += 0.4 * (goal + 1e-6 - *level);
        switch(&mut self.voicing, goal.voicing);
        switch(&mut self.breath, goal.breath);
        switch(&mut self.hiss, goal.hiss);
        switch(&mut self.hiss_hz, goal.hiss_hz);
        switch(&mut self.nasality, goal.nasality);
    }
}

/// Two poles, with a gain of 1 at 0 Hz.
#[derive(Clone, Copy, Default)]
pub(super) struct Resonator {
    weights: [f32; 3],
    past: [f32; 2],
}

impl Resonator {
    pub fn tune(&mut self, hertz: f32, bandwidth: f32) {
        let radius = libm::expf(-PI * bandwidth / RATE as f32);
        let first = 2.0 * radius * libm::cosf(TAU * hertz.min(7600.0) / RATE as f32);
        let second = -radius * radius;
        self.weights = [1.0 - first - second, first, second];
    }

    pub fn filter(&mut self, input: f32) -> f32 {
        let [gain, first, second] = self.weights;
        let output = gain * input + second * self.past[1] + first * self.past[0];
        self.past = [output, self.past[0]];
        output
    }
}

/// White noise within ±1.
pub(super) fn noise(random: &mut Random) -> f32 {
    random.next_u32() as i32 as f32 / 2_147_483_648.0
}

/// The filters are retuned every 2.5 ms.
const SAMPLES_A_TICK: usize = RATE as usize / 400;

/// Speaks `targets`. The glottis is open for `open_share` of each period.
pub(super) fn render(targets: &[Target], open_share: f32, random: &mut Random) -> Vec<f32> {
    let mut samples = Vec::new();
    let mut now = targets.first().copied().unwrap_or(Target::SILENT);
    let (mut formants, mut hiss) = ([Resonator::default(); 4], Resonator::default());
    let (mut phase, mut last_noise) = (0.0, 0.0);
    for target in targets {
        let ticks = (target.ms * 0.4) as usize;
        for tick in 0..ticks {
            now.approach(target);
            let [f1, f2, f3] = now.formants;
            formants[0].tune(f1, 80.0 + 40.0 * now.nasality);
            formants[1].tune(f2, 100.0 + 250.0 * now.nasality);
            formants[2].tune(f3, 150.0 + 250.0 * now.nasality);
            formants[3].tune(2400.0 + 0.5 * f3, 300.0);
            hiss.tune(now.hiss_hz, 0.25 * now.hiss_hz);
            let [from, to] = target.pitch;
            let advance = (from + (to - from) * tick as f32 / ticks as f32) / RATE as f32;
            samples.extend((0..SAMPLES_A_TICK).map(|_| {
                phase += advance;
                phase -= if phase >= 1.0 { 1.0 } else { 0.0 };
                // The slope of Rosenberg's flow pulse, t² − t³.
                let open = phase / open_share;
                let pulse = if open < 1.0 { open * (2.0 - 3.0 * open) } else { 0.0 };
                let white = noise(random);
                let rising = white - std::mem::replace(&mut last_noise, white);
                let source = now.voicing * (pulse + 0.02 * white) + 0.12 * now.breath * white;
                let voiced =
                    formants.iter_mut().fold(source, |sound, formant| formant.filter(sound));
                voiced + 0.04 * hiss.filter(now.hiss * rising)
            }));
        }
    }
    samples
}
