use fixed::types::I16F16;
use pulp::Arch;
use recognizer::Workspace;
use recognizer::frontend::logarithm::{exp_of_negative, ln};
use recognizer::frontend::{Framer, StaticFeature};
use recognizer::image::Image;
use trainer::evaluate::twin;
use trainer::export::ExportOptions;
use trainer::features::{Analyzer, Cepstra, FeatureSpec};

use crate::made_up::{SPEECH, System};

/// Every kind, and FFTs from 64 to 1,024 points, full and padded.
pub fn specs() -> impl Iterator<Item = FeatureSpec> {
    let framings =
        [(16_000, 32.0, 16.0), (16_000, 20.0, 10.0), (8_000, 25.0, 10.0), (16_000, 64.0, 64.0)];
    let framings = framings.into_iter().chain([(8_000, 16.0, 8.0), (8_000, 8.0, 8.0)]);
    framings.flat_map(|(sample_rate, frame_ms, step_ms)| {
        [Cepstra::Mfcc, Cepstra::Lpcc, Cepstra::Plp].map(|kind| FeatureSpec {
            kind,
            sample_rate,
            frame_ms,
            step_ms,
            filters: if frame_ms < 10.0 { 14 } else { 24 },
            ..FeatureSpec::default()
        })
    })
}

/// The root mean square of the differences, and the largest.
pub fn errors<'a, T: Copy + Into<f64> + 'a>(
    fixed: impl IntoIterator<Item = &'a T>,
    floats: &[f64],
) -> (f64, f64) {
    let fixed: Vec<f64> = fixed.into_iter().map(|&value| value.into()).collect();
    assert_eq!(fixed.len(), floats.len());
    let gaps = fixed.iter().zip(floats).map(|(a, b)| (a - b).abs());
    let mean_square = gaps.clone().map(|gap| gap * gap).sum::<f64>() / floats.len() as f64;
    (mean_square.sqrt(), gaps.fold(0.0, f64::max))
}

#[test]
fn the_logarithm_is_within_its_bound() {
    let values = (0..4_400).map(|step| 1.01f64.powi(step) as u64);
    for (value, exponent) in values.zip([-20, 0, 13].into_iter().cycle()) {
        let exact = (value as f64).ln() + f64::from(exponent) * std::f64::consts::LN_2;
        assert!((f64::from(ln(value, exponent)) - exact).abs() < 0.003, "{value} {exponent}");
    }
}

#[test]
fn the_exponential_is_within_its_bound() {
    for drop in (0..4_000).map(|step| f64::from(step) / 100.0) {
        let found = f64::from(exp_of_negative(I16F16::from_num(drop)));
        assert!((found - (-drop).exp()).abs() < 0.0004, "{drop}");
    }
}

#[test]
fn statics_follow_the_floats_from_a_whisper_to_clipping() {
    for spec in specs() {
        for gain in [0.01, 1.0, 30.0] {
            let clip: Vec<i16> = SPEECH[1].iter().map(|&x| (f64::from(x) * gain) as i16).collect();
            let fixed = Analyzer::new(&spec).statics(&clip);
            let (typical, worst) = errors(&fixed.values, &twin::statics(&spec, &clip).concat());
            assert!(typical < 0.02 && worst < 0.3, "{typical} {worst} at {gain} for {spec:?}");
        }
    }
}

#[test]
fn features_follow_the_floats() {
    for speech_only in [false, true] {
        let mut spec = FeatureSpec { delta_deltas: 9, ..FeatureSpec::default() };
        spec.normalisation.speech_only = speech_only;
        let front_end = System::new(&spec, false, 1).front_end;
        let statics: Vec<_> =
            SPEECH.iter().map(|clip| Analyzer::new(&spec).statics(clip)).collect();
        let floats: Vec<_> = SPEECH.iter().map(|clip| twin::statics(&spec, clip)).collect();
        let fixed = front_end.features(&statics);
        let floats = twin::features(&front_end, &floats).concat().concat();
        let (typical, worst) = errors(fixed.iter().flat_map(|clip| &clip.values), &floats);
        assert!(typical < 0.005 && worst < 0.05, "{typical} {worst}");
    }
}

#[test]
fn every_simd_level_gives_what_the_chip_streams() {
    for spec in specs() {
        let bytes = System::new(&spec, false, 1).image(&ExportOptions::default());
        let image = Image::parse(&bytes).unwrap();
        let mut ram = vec![0; 4096];
        let mut framer = Framer::new(image.tables, &mut Workspace::new(&mut ram));
        for clip in &SPEECH[..2] {
            let (mut samples, mut streamed) = (clip.iter().copied(), Vec::new());
            while framer.read_frame(|| samples.next().ok_or(())).is_ok() {
                let mut statics = vec![StaticFeature::ZERO; spec.statics()];
                framer.analyze_frame(&mut statics);
                streamed.extend(statics);
            }
            for arch in simd_levels() {
                assert_eq!(Analyzer::new(&spec).statics_on(arch, clip).values, streamed);
            }
        }
    }
}

fn simd_levels() -> Vec<Arch> {
    #[cfg(target_arch = "x86_64")]
    let middle = pulp::x86::V3::try_new().map(Arch::V3);
    #[cfg(not(target_arch = "x86_64"))]
    let middle = None;
    [Arch::Scalar, Arch::new()].into_iter().chain(middle).collect()
}
