//! From a recording to its statics, many frames at a time in SIMD lanes.

use pulp::{Arch, Simd, WithSimd};
use recognizer::frontend::{AnalysisTables, Lanes, StaticFeature, analyze_frames, pre_emphasize};

use super::FeatureSpec;
use super::tables::{Design, FixedTables};

/// Frames analysed together: one AVX2 register of 32-bit values. More make the compiler shuffle.
const LANES: usize = 8;

/// Each frame's log energy and cepstra, before normalisation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statics {
    /// Values a frame.
    pub width: usize,
    /// Frame after frame.
    pub values: Vec<StaticFeature>,
}

impl Statics {
    /// The frames in order.
    pub fn frames(&self) -> std::slice::ChunksExact<'_, StaticFeature> {
        self.values.chunks_exact(self.width)
    }
}

/// The spectral analysis of one front end.
#[derive(Clone, Debug)]
pub struct Analyzer {
    tables: FixedTables,
}

impl Analyzer {
    /// For a spec that [`FeatureSpec::validate`] accepts.
    pub fn new(spec: &FeatureSpec) -> Self {
        Self::warped(spec, 1.0)
    }

    /// As if the formants were `warp` times as high, from about 0.7 to 1.4. LPCC ignores it.
    pub fn warped(spec: &FeatureSpec, warp: f32) -> Self {
        Self { tables: Design::new(spec, warp.into()).quantise() }
    }

    /// The analysis that an image holds.
    pub fn of_tables(tables: &AnalysisTables) -> Self {
        Self { tables: FixedTables::copy_of(tables) }
    }

    /// The statics of every whole frame, exactly as the chip computes them.
    pub fn statics(&self, samples: &[i16]) -> Statics {
        self.statics_on(Arch::new(), samples)
    }

    /// The same at a chosen SIMD level.
    pub fn statics_on(&self, arch: Arch, samples: &[i16]) -> Statics {
        arch.dispatch(Analysis { tables: self.tables.view(), samples })
    }
}

struct Analysis<'a> {
    tables: AnalysisTables<'a>,
    samples: &'a [i16],
}

impl WithSimd for Analysis<'_> {
    type Output = Statics;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Statics {
        let Self { tables, samples } = self;
        let (frame, step) =
            (usize::from(tables.settings.frame_samples), usize::from(tables.settings.step_samples));
        let width = tables.settings.count_static_features();
        let frames = samples.len().checked_sub(frame).map_or(0, |spare| spare / step + 1);
        let mut values = vec![StaticFeature::ZERO; frames * width];
        let mut inputs = vec![[Lanes::<LANES>::ZERO; 2]; tables.window.len()];
        let mut points = inputs.clone();
        let mut emphasised = vec![0; (LANES - 1) * step + frame];
        for (batch, statics) in values.chunks_mut(LANES * width).enumerate() {
            let start = batch * LANES * step;
            emphasised[0] = pre_emphasize(samples[start], samples[start.saturating_sub(1)]);
            for ((value, &sample), &previous) in
                emphasised[1..].iter_mut().zip(&samples[start + 1..]).zip(&samples[start..])
            {
                *value = pre_emphasize(sample, previous);
            }
            for lane in 0..LANES {
                for (input, &value) in
                    inputs.as_flattened_mut().iter_mut().zip(&emphasised[lane * step..][..frame])
                {
                    input.0[lane] = value;
                }
            }
            analyze_frames(&tables, |n| inputs[n], &mut points, statics);
        }
        Statics { width, values }
    }
}
