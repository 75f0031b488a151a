//! Sound with no speech in it, for counting false accepts.

use std::f32::consts::TAU;

use rand::RngExt;

use super::random;
use crate::noise::{Noise, amplitude, power, to_sample};

/// A minute in a room: steady noise, and every second or two a hiss, a whoosh, a knock, a beep, a
/// chirp or a buzz, each of its own pitch, length and level.
pub fn commotion(rate_hz: u32, seed: u64) -> Vec<i16> {
    let (random, rate) = (&mut random(seed, 7), rate_hz as f32);
    let room_db = random.random_range(10.0..55.0);
    let mut sound = coloured(60 * rate_hz as usize, rate_hz, random);
    set_level(&mut sound, room_db);
    let mut at = 0;
    loop {
        at += (random.random_range(0.2..2.0) * rate) as usize;
        let mut event = event(rate_hz, random);
        set_level(&mut event, random.random_range(room_db + 5.0..78.0));
        let Some(span) = sound.get_mut(at..at + event.len()) else { break };
        span.iter_mut().zip(&event).for_each(|(sample, added)| *sample += added);
        at += event.len();
    }
    sound.into_iter().map(to_sample).collect()
}

/// A hiss, a whoosh, a knock, a beep, a chirp or a buzz, of no particular level.
pub fn event(rate_hz: u32, random: &mut impl RngExt) -> Vec<f32> {
    let rate = rate_hz as f32;
    let count = (spread(random, 0.05, 2.0) * rate) as usize;
    // Frequencies are in turns a sample.
    let [from, to] = [(); 2].map(|()| spread(random, 150.0 / rate, 0.4));
    let hum = spread(random, 50.0, 400.0) / rate;
    let sine = |turns: f32| libm::sinf(TAU * turns.fract());
    let times = (0..count).map(|n| n as f32);
    let mut sound: Vec<f32> = match random.random_range(0..6) {
        0 => coloured(count, rate_hz, random),
        1 => ring(coloured(count, rate_hz, random), from, 0.95),
        2 => ring(times.map(|n| f32::from(n == 0.0)).collect(), from, 1.0 - 8.0 / count as f32),
        3 => times.map(|n| sine(from * n) + sine(to * n)).collect(),
        4 => times.map(|n| sine(n * (from + (to - from) * n / (2 * count) as f32))).collect(),
        _ => times.map(|n| (hum * n).fract() - 0.5).collect(),
    };
    let [rise, fall] = [(); 2].map(|()| spread(random, 0.005, 0.5) * count as f32);
    for (n, sample) in sound.iter_mut().enumerate() {
        *sample *= (n as f32 / rise).min((count - n) as f32 / fall).min(1.0);
    }
    sound
}

fn coloured(count: usize, rate_hz: u32, random: &mut impl RngExt) -> Vec<f32> {
    let colour = [Noise::White, Noise::Pink, Noise::Brown][random.random_range(0..3)];
    colour.samples(count, rate_hz, random.random())
}

/// Through a resonator whose poles are at `radius`, `turns` round the circle.
fn ring(mut sound: Vec<f32>, turns: f32, radius: f32) -> Vec<f32> {
    let (feedback, mut past) = (2.0 * radius * libm::cosf(TAU * turns), [0.0; 2]);
    for sample in &mut sound {
        *sample += feedback * past[0] - radius * radius * past[1];
        past = [*sample, past[0]];
    }
    sound
}

/// Even on a logarithmic scale.
fn spread(random: &mut impl RngExt, least: f32, most: f32) -> f32 {
    least * libm::powf(most / least, random.random())
}

/// In decibels above one step of a 16-bit sample.
fn set_level(sound: &mut [f32], decibels: f32) {
    let gain = amplitude(decibels) / power(sound).sqrt();
    sound.iter_mut().for_each(|sample| *sample *= gain);
}
