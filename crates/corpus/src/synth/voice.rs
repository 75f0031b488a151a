//! One speaker, with their accent, microphone and room.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::sounds::{Spoken, tone_level};
use super::tract::{self, Resonator, Target};
use super::{Random, random, wobble};

/// A regional habit of speech.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Accent {
    /// As the dictionary has it.
    Standard,
    /// Says `zh ch sh` as `z c s`, and `ing eng` as `in en`.
    Southern,
    /// Says `n` as `l`, and `hu` as `fu`.
    Southwestern,
}

impl Accent {
    fn bend(self, syllable: &mut Spoken) {
        match (self, syllable.onset) {
            (Self::Southern, "zh" | "ch" | "sh") => syllable.onset = &syllable.onset[..1],
            (Self::Southwestern, "n") => syllable.onset = "l",
            (Self::Southwestern, "h") if syllable.rime == "u" => syllable.onset = "f",
            _ => {}
        }
        if self == Self::Southern && matches!(syllable.rime.as_str(), "ing" | "eng") {
            syllable.rime.pop();
        }
    }
}

/// A synthetic speaker.
#[derive(Clone, Debug)]
pub struct Voice {
    accent: Accent,
    /// A shorter vocal tract raises every formant.
    formant_scale: [f32; 3],
    pitch_hz: f32,
    tempo: f32,
    open_share: f32,
    microphone_hz: f32,
    snr_db: f32,
}

impl Voice {
    /// A man for an even `seed` and a woman for an odd one, in noise about `snr_db` below them.
    pub fn new(seed: u64, accent: Accent, snr_db: f32) -> Self {
        let random = &mut random(seed, 0);
        let (tract, pitch_hz) = if seed.is_multiple_of(2) { (1.0, 120.0) } else { (1.16, 210.0) };
        let tract = tract * wobble(random, 0.08);
        Self {
            accent,
            formant_scale: std::array::from_fn(|_| tract * wobble(random, 0.05)),
            pitch_hz: pitch_hz * wobble(random, 0.25),
            tempo: wobble(random, 0.25),
            open_share: 0.6 * wobble(random, 0.3),
            microphone_hz: 3000.0 * wobble(random, 0.6),
            snr_db: snr_db + 6.0 * tract::noise(random),
        }
    }

    /// Says `pinyin`, such as `"bei3 jing1"`, at [`RATE`](super::RATE) with silence around it.
    /// Each `take` comes out a little differently.
    pub fn say(&self, pinyin: &str, take: u64) -> Vec<i16> {
        let random = &mut random(take, self.pitch_hz.to_bits().into());
        let speech = tract::render(&self.plan(pinyin, random), self.open_share, random);
        self.record(&speech, random)
    }

    fn plan(&self, pinyin: &str, random: &mut Random) -> Vec<Target> {
        let silence = |random: &mut Random, ms: f32| Target {
            ms: ms * wobble(random, 0.4),
            ..Target::SILENT
        };
        let syllables: Vec<Spoken> = pinyin.split_whitespace().map(Spoken::parse).collect();
        let mut targets = vec![silence(random, 200.0)];
        for (index, mut syllable) in syllables.iter().cloned().enumerate() {
            if random.random_bool(0.7) {
                self.accent.bend(&mut syllable);
            }
            let next_tone = syllables.get(index + 1).map(|next| next.tone);
            let rime_ms = if next_tone.is_some() { 190.0 } else { 240.0 };
            let key = self.pitch_hz * wobble(random, 0.08);
            // One step of Chao's scale is two and a half semitones.
            let pitch = |ms: f32| {
                key * libm::exp2f((tone_level(syllable.tone, next_tone, ms / rime_ms) - 3.0) / 4.8)
            };
            let (mut onset, mut rime) = syllable.targets(rime_ms);
            onset.iter_mut().for_each(|target| target.pitch = [pitch(0.0); 2]);
            // Halves, so that even a single vowel can dip and rise.
            rime = rime
                .iter()
                .flat_map(|whole| [Target { ms: whole.ms / 2.0, ..*whole }; 2])
                .collect();
            let mut elapsed = 0.0;
            for target in &mut rime {
                target.pitch = [pitch(elapsed), pitch(elapsed + target.ms)];
                elapsed += target.ms;
            }
            targets.extend(self.personalise([onset, rime].concat(), random));
            if next_tone.is_some() && random.random_bool(0.1) {
                targets.push(silence(random, 90.0));
            }
        }
        targets.push(silence(random, 200.0));
        targets
    }

    /// Fits one syllable to this speaker, who never says it twice alike.
    fn personalise(&self, mut syllable: Vec<Target>, random: &mut Random) -> Vec<Target> {
        let scale = self.formant_scale.map(|scale| scale * wobble(random, 0.12));
        let (tempo, effort) = (self.tempo * wobble(random, 0.3), wobble(random, 0.4));
        let slur = 0.3 * random.random::<f32>();
        for target in &mut syllable {
            let rest = Target::SILENT.formants;
            target.formants = std::array::from_fn(|n| {
                scale[n] * (target.formants[n] + slur * (rest[n] - target.formants[n]))
            });
            target.hiss_hz *= scale[2];
            target.ms *= tempo * wobble(random, 0.3);
            target.voicing *= effort;
            target.hiss *= effort * wobble(random, 0.5);
        }
        syllable
    }

    /// Adds the room's noise and the microphone's colour, at about −26 dB of full scale.
    fn record(&self, speech: &[f32], random: &mut Random) -> Vec<i16> {
        let power = speech.iter().map(|sample| sample * sample).sum::<f32>() / speech.len() as f32;
        let level = 1600.0 * wobble(random, 0.4);
        // With nothing said there is no speech to bring up to that level.
        let gain = level / power.sqrt().max(0.01);
        // Uniform noise has a power of 1/3, which the rumble filter multiplies by 1/0.6².
        let noise = level * libm::exp10f(-self.snr_db / 20.0) * 3f32.sqrt() * 0.6;
        let mut microphone = Resonator::default();
        microphone.tune(self.microphone_hz, self.microphone_hz);
        let mut rumble = 0.0;
        let sample = |&speech: &f32| {
            rumble = 0.8 * rumble + tract::noise(random);
            let sound = gain * speech + noise * rumble;
            (0.5 * (sound + microphone.filter(sound))) as i16
        };
        speech.iter().map(sample).collect()
    }
}
