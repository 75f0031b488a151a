//! The front end in floats.

use realfft::RealFftPlanner;
use recognizer::frontend::pitch::{
    MAX_PITCH_DELTA, MAX_PITCH_DEVIATION, MIN_VOICING, PITCH_FEATURE_COUNT, PITCH_RANGE,
    VOICING_GAIN,
};
use recognizer::frontend::{PREDICTION_GAIN, WHITE_NOISE_SHIFT};

use crate::features::tables::Design;
use crate::features::{Cepstra, FeatureSpec, FrontEnd};

/// One vector a frame.
pub type Frames = Vec<Vec<f64>>;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Each frame's log energy and cepstra.
pub fn statics(spec: &FeatureSpec, samples: &[i16]) -> Frames {
    let design = Design::new(spec, 1.0);
    let (floor, cepstra) = (f64::from(design.settings.energy_floor), spec.last_cepstrum());
    let previous = samples.iter().take(1).chain(samples);
    let emphasised: Vec<f64> = samples
        .iter()
        .zip(previous)
        .map(|(&now, &before)| f64::from(now) - f64::from(before))
        .collect();
    let fft = RealFftPlanner::new().plan_fft_forward(design.settings.compute_fft_size());
    let filters: Frames = (0..design.floors.len())
        .map(|filter| (1..design.places.len()).map(|bin| design.weight(filter, bin)).collect())
        .collect();
    let analyse = |frame: &[f64]| {
        let mut frame: Vec<f64> =
            frame.iter().zip(&design.window).map(|(sample, weight)| sample * weight).collect();
        if spec.kind == Cepstra::Lpcc {
            let lags: Vec<f64> = (0..=spec.order()).map(|lag| dot(&frame, &frame[lag..])).collect();
            return [vec![lags[0].ln().max(floor)], prediction_cepstra(&lags, cepstra)].concat();
        }
        frame.resize(fft.len(), 0.0);
        let mut spectrum = fft.make_output_vec();
        fft.process(&mut frame, &mut spectrum).expect("both buffers have the plan's lengths");
        let powers: Vec<f64> = spectrum[1..].iter().map(|bin| bin.norm_sqr()).collect();
        let energies: Vec<f64> = filters.iter().map(|filter| dot(filter, &powers)).collect();
        let logs: Vec<f64> = (0..energies.len())
            .map(|j| energies[j].ln().max(design.floors[j]) + design.gains[j])
            .collect();
        let transform =
            |values: &[f64]| design.cosines.iter().map(|row| dot(row, values)).collect::<Vec<_>>();
        let cepstra = match spec.kind {
            Cepstra::Plp => prediction_cepstra(
                &transform(&logs.iter().map(|log| (log / 3.0).exp()).collect::<Vec<_>>()),
                cepstra,
            ),
            _ => transform(&logs)[1..].to_vec(),
        };
        [vec![energies.iter().sum::<f64>().ln().max(floor)], cepstra, pitch(&design, &powers)]
            .concat()
    };
    emphasised.windows(spec.frame_samples()).step_by(spec.step_samples()).map(analyse).collect()
}

/// The statics of the pitch, if the design has it, from the power of each bin after the first.
fn pitch(design: &Design, powers: &[f64]) -> Vec<f64> {
    let levels: Vec<f64> = (design.tilts.iter().zip(powers))
        .map(|(tilt, power)| tilt + power.max(1e-9).ln())
        .collect();
    let floor =
        levels.iter().copied().fold(f64::MIN, f64::max) - f64::from(PITCH_RANGE) * 2f64.ln();
    let levels: Vec<f64> = levels.iter().map(|level| (level - floor).max(0.0)).collect();
    let fits: Vec<f64> = design.combs.iter().map(|comb| dot(comb, &levels)).collect();
    let Some(at) = (0..fits.len()).max_by(|&a, &b| fits[a].total_cmp(&fits[b])) else {
        return Vec::new();
    };
    let last = fits.len() - 1;
    let [below, above] = [at.abs_diff(1), last - at.abs_diff(last - 1)].map(|i| fits[at] - fits[i]);
    vec![at as f64 + 0.5 * (below - above) / (below + above).max(1e-9), 0.0, fits[at]]
}

fn prediction_cepstra(lags: &[f64], count: usize) -> Vec<f64> {
    let mut error =
        (lags[0] * (1.0 + 0.5f64.powi(WHITE_NOISE_SHIFT as i32))).max(f64::MIN_POSITIVE);
    let mut predictor: Vec<f64> = Vec::new();
    for order in 1..lags.len() {
        let reflection = (lags[order]
            - (1..order).map(|j| predictor[j - 1] * lags[order - j]).sum::<f64>())
            / error;
        predictor = predictor
            .iter()
            .zip(predictor.iter().rev())
            .map(|(a, b)| a - reflection * b)
            .chain([reflection])
            .collect();
        error *= 1.0 - reflection * reflection;
    }
    let mut cepstra: Vec<f64> = Vec::new();
    for n in 1..=count {
        cepstra.push(
            predictor[n - 1]
                + (1..n)
                    .map(|k| k as f64 / n as f64 * cepstra[k - 1] * predictor[n - k - 1])
                    .sum::<f64>(),
        );
    }
    cepstra.iter().map(|cepstrum| cepstrum * f64::from(PREDICTION_GAIN)).collect()
}

struct Melody {
    mean: f64,
    frames: f64,
    last: (f64, f64),
}

impl Melody {
    fn follow(&mut self, pitch: f64, voicing: f64, speech: bool, memory: f64) -> [f64; 2] {
        let weight = ((voicing - f64::from(MIN_VOICING)) * f64::from(VOICING_GAIN)).clamp(0.0, 1.0);
        if speech && weight == 1.0 {
            self.frames = (self.frames + 1.0).min(memory);
            self.mean += (pitch - self.mean) / self.frames;
        }
        let (last_pitch, last_weight) = std::mem::replace(&mut self.last, (pitch, weight));
        let (step, widest) = (pitch - last_pitch, f64::from(MAX_PITCH_DEVIATION));
        let step = if step.abs() <= f64::from(MAX_PITCH_DELTA) { step } else { 0.0 };
        [(pitch - self.mean).clamp(-widest, widest) * weight, step * weight.min(last_weight)]
    }
}

/// The features of one speaker's clips, from their statics.
pub fn features(front_end: &FrontEnd, clips: &[Frames]) -> Vec<Frames> {
    let settings = front_end.spec.normalisation_settings();
    let [drift, above_noise, below_peak] =
        [settings.vad.drift, settings.vad.above_noise, settings.vad.below_peak].map(f64::from);
    let mut mean: Vec<f64> = front_end.starting_mean.iter().map(|&mean| mean.into()).collect();
    let mut weights = vec![f64::from(settings.prior_frames); mean.len()];
    weights[0] = settings.level_prior_frames.into();
    let (mut noise, mut peak, memory) = (f64::MAX, f64::MIN, f64::from(settings.memory_frames));
    let mut melody = front_end.spec.pitch.then(|| Melody {
        mean: mean[mean.len() - PITCH_FEATURE_COUNT],
        frames: weights[0],
        last: (0.0, 0.0),
    });
    let mut normalise = |statics: &Vec<f64>| {
        (noise, peak) = ((noise + drift).min(statics[0]), (peak - drift).max(statics[0]));
        let speech = statics[0] >= (noise + above_noise).max(peak - below_peak);
        if speech || settings.speech_only == 0 {
            for ((mean, weight), value) in mean.iter_mut().zip(&mut weights).zip(statics) {
                *weight = (*weight + 1.0).min(memory);
                *mean += (value - *mean) / *weight;
            }
        }
        let mut values: Vec<f64> =
            statics.iter().zip(&mean).map(|(value, mean)| value - mean).collect();
        if let (Some(melody), [.., pitch, _, voicing]) = (&mut melody, &statics[..]) {
            values[statics.len() - PITCH_FEATURE_COUNT..][..2]
                .copy_from_slice(&melody.follow(*pitch, *voicing, speech, memory));
        }
        values
    };
    let of_clip = |clip: &Frames| {
        let normalised: Frames = clip.iter().map(&mut normalise).collect();
        let padded: Frames = normalised
            .iter()
            .take(1)
            .cycle()
            .take(front_end.radius)
            .chain(&normalised)
            .cloned()
            .collect();
        let project = |window: &[Vec<f64>]| front_end.apply(&window.concat());
        padded.windows(2 * front_end.radius + 1).map(project).collect()
    };
    clips.iter().map(of_clip).collect()
}
