//! Designs the front end's window, filters and transforms, and rounds them to fixed point.

use std::f64::consts::{LN_2, PI, TAU};

use fixed::traits::ToFixed;
use recognizer::frontend::pitch::{COMB_BITS, CombFilterBank, MAX_PITCH_BINS, PITCHES};
use recognizer::frontend::{
    AnalysisSettings, AnalysisTables, Cosine, FeatureKind, Filter, Slope, StaticFeature, Twiddle,
    WindowWeight,
};

use super::{Cepstra, FeatureSpec};

/// Energies are floored at those of white noise of this variance after pre-emphasis: about what
/// rounding to 16 bits leaves, so that digital silence looks like the quietest real recording.
const FLOOR_VARIANCE: f64 = 0.25;

/// The pitch of the lowest comb, and the top of the band that combs cover.
const PITCH_BAND_HZ: (f64, f64) = (70.0, 1400.0);

/// The front end's tables in floats.
pub(crate) struct Design {
    pub settings: AnalysisSettings,
    /// Hamming, as long as the frame.
    pub window: Vec<f64>,
    /// Each bin's place among the filters: filter j rises from j to j + 1 and falls to j + 2.
    pub places: Vec<f64>,
    pub floors: Vec<f64>,
    pub gains: Vec<f64>,
    /// Rows of the orthonormal DCT-II, with row 0 left as large as the others.
    pub cosines: Vec<Vec<f64>>,
    /// The log gain of each of the pitch's bins.
    pub tilts: Vec<f64>,
    /// A row for each pitch.
    pub combs: Vec<Vec<f64>>,
}

fn mel(hertz: f64) -> f64 {
    1127.0 * libm::log1p(hertz / 700.0)
}

/// Scales frequencies by `warp` up to a knee, and from there runs straight to the band's end.
fn warped(hertz: f64, warp: f64, top: f64) -> f64 {
    let knee = 0.8 * top / warp.max(1.0);
    if hertz <= knee {
        hertz * warp
    } else {
        top - (top - hertz) * (top - knee * warp) / (top - knee)
    }
}

/// Hermansky's curve, less the rise of 6 dB an octave that pre-emphasis has already given.
fn log_equal_loudness(hertz: f64) -> f64 {
    let squared = hertz * hertz;
    libm::log(
        1.6e5 * squared * (squared + 1.44e6)
            / ((squared + 1.6e5) * (squared + 1.6e5) * (squared + 9.61e6)),
    )
}

/// Peaks at the first few harmonics of `pitch` and troughs between them, blind to the spectrum's level.
fn comb(pitch: f64, bins_hz: &[f64]) -> Vec<f64> {
    let envelope = |hertz: &f64| {
        let harmonic = hertz / pitch;
        let edges = [
            2.0 * harmonic - 0.5,
            1.0 - harmonic * harmonic / 49.0,
            (PITCH_BAND_HZ.1 + 1.0 - hertz) / 300.0,
        ];
        edges.iter().map(|edge| edge.clamp(0.0, 1.0)).product::<f64>() / harmonic.max(1.0).sqrt()
    };
    let ripple = |hertz: &f64| libm::cos(TAU * hertz / pitch);
    let sum = |term: &dyn Fn(&f64) -> f64| bins_hz.iter().map(term).sum::<f64>();
    let mean = sum(&|hertz| envelope(hertz) * ripple(hertz)) / sum(&envelope);
    let weight = |hertz: &f64| envelope(hertz) * (ripple(hertz) - mean);
    let total = sum(&|hertz| weight(hertz).abs());
    bins_hz.iter().map(|hertz| weight(hertz) / total).collect()
}

impl Design {
    /// A `warp` above 1 raises the formants, as a shorter vocal tract would. LPCC ignores it.
    pub fn new(spec: &FeatureSpec, warp: f64) -> Self {
        let frame = spec.frame_samples();
        let window: Vec<f64> = (0..frame)
            .map(|n| 0.54 - 0.46 * libm::cos(TAU * n as f64 / (frame - 1) as f64))
            .collect();
        let bin_floor = FLOOR_VARIANCE * window.iter().map(|weight| weight * weight).sum::<f64>();
        let kind = match spec.kind {
            Cepstra::Mfcc => FeatureKind::Mfcc,
            Cepstra::Lpcc => FeatureKind::Lpcc,
            Cepstra::Plp => FeatureKind::Plp,
        };
        let settings = AnalysisSettings {
            sample_rate: spec.sample_rate,
            frame_samples: frame as u16,
            step_samples: spec.step_samples() as u16,
            kind: kind as u16,
            cepstra: spec.last_cepstrum() as u16,
            pitch_bins: 0,
            order: spec.order() as u16,
            first_bin: 0,
            end_bin: 0,
            energy_floor: libm::log(bin_floor).to_fixed(),
        };
        let mut design = Self {
            settings,
            window,
            places: vec![],
            floors: vec![],
            gains: vec![],
            cosines: vec![],
            tilts: vec![],
            combs: vec![],
        };
        if kind != FeatureKind::Lpcc {
            design.add_filters(spec, warp, bin_floor);
        }
        if spec.pitch {
            design.add_combs();
        }
        design
    }

    fn add_combs(&mut self) {
        let spacing =
            f64::from(self.settings.sample_rate) / self.settings.compute_fft_size() as f64;
        let bins = 1..=MAX_PITCH_BINS.min((PITCH_BAND_HZ.1 / spacing) as usize);
        let bins_hz: Vec<f64> = bins.map(|bin| bin as f64 * spacing).collect();
        self.settings.pitch_bins = bins_hz.len() as u32;
        // Flat below 100 Hz, so that a rumble does not set the floor.
        self.tilts = bins_hz.iter().map(|hertz| -libm::log1p(hertz * hertz / 1e4)).collect();
        let pitch = |semitones: usize| PITCH_BAND_HZ.0 * libm::exp2(semitones as f64 / 12.0);
        self.combs = (0..PITCHES).map(|semitones| comb(pitch(semitones), &bins_hz)).collect();
    }

    fn add_filters(&mut self, spec: &FeatureSpec, warp: f64, bin_floor: f64) {
        let (bins, filters) = (self.settings.compute_fft_size() / 2, spec.filters as f64);
        let nyquist = f64::from(spec.sample_rate) / 2.0;
        let low = mel(spec.low_hz.into());
        let spacing = (mel(nyquist * f64::from(spec.bandwidth)) - low) / (filters + 1.0);
        self.places = (0..bins)
            .map(|bin| {
                (mel(warped(nyquist * bin as f64 / bins as f64, warp, nyquist)) - low) / spacing
            })
            .collect();
        (self.settings.first_bin, self.settings.end_bin) =
            (self.first_bin_from(0.0), self.first_bin_from(filters + 1.0));
        self.settings.energy_floor = libm::log(bin_floor * bins as f64).to_fixed();
        for filter in 0..spec.filters {
            let width: f64 = (1..bins).map(|bin| self.weight(filter, bin)).sum();
            let centre = 700.0 * libm::expm1((low + spacing * (filter + 1) as f64) / 1127.0);
            self.floors.push(libm::log(bin_floor * width.max(1.0)));
            self.gains.push(if spec.kind == Cepstra::Plp {
                log_equal_loudness(centre)
            } else {
                0.0
            });
        }
        let cosine = |row: usize, filter: usize| {
            (2.0 / filters).sqrt() * libm::cos(PI * row as f64 * (filter as f64 + 0.5) / filters)
        };
        self.cosines = (0..=spec.order())
            .map(|row| (0..spec.filters).map(|filter| cosine(row, filter)).collect())
            .collect();
    }

    fn first_bin_from(&self, place: f64) -> u16 {
        self.places.partition_point(|&other| other < place).max(1) as u16
    }

    /// A filter's triangle at a bin.
    pub fn weight(&self, filter: usize, bin: usize) -> f64 {
        (1.0 - (self.places[bin] - (filter + 1) as f64).abs()).max(0.0)
    }

    pub fn quantise(&self) -> FixedTables {
        let (size, bins) = (self.settings.compute_fft_size(), self.places.len());
        let weight =
            |n: usize| self.window.get(n).map_or(WindowWeight::ZERO, |weight| weight.to_fixed());
        let blocks = bins / AnalysisTables::select_first_radix(bins);
        let twiddle = |angle: f64| Twiddle {
            cos: libm::cos(angle).saturating_to_fixed(),
            sin: libm::sin(angle).saturating_to_fixed(),
        };
        let filter = |(index, (floor, gain)): (usize, (&f64, &f64))| Filter {
            peak_bin: self.first_bin_from((index + 1) as f64),
            floor: floor.to_fixed(),
            gain: gain.to_fixed::<StaticFeature>(),
        };
        FixedTables {
            settings: self.settings,
            window: (0..size / 2).map(|pair| [weight(2 * pair), weight(2 * pair + 1)]).collect(),
            order: (0..blocks as u16)
                .map(|block| block.reverse_bits() >> (16 - blocks.ilog2()))
                .collect(),
            twiddles: (0..3 * bins / 2).map(|k| twiddle(TAU * k as f64 / size as f64)).collect(),
            filters: self.floors.iter().zip(&self.gains).enumerate().map(filter).collect(),
            slopes: self.places.iter().map(|place| place.fract().saturating_to_fixed()).collect(),
            cosines: self.cosines.iter().flatten().map(|cosine| cosine.to_fixed()).collect(),
            tilts: self.tilts.iter().map(|tilt| (tilt / LN_2).to_fixed()).collect(),
            combs: (self.combs.iter().flatten())
                .map(|weight| (weight * LN_2 * f64::from(1 << COMB_BITS)).round() as i16)
                .collect(),
        }
    }
}

/// Owns what [`Tables`] borrows.
#[derive(Clone, Debug)]
pub(crate) struct FixedTables {
    settings: AnalysisSettings,
    window: Vec<[WindowWeight; 2]>,
    order: Vec<u16>,
    twiddles: Vec<Twiddle>,
    filters: Vec<Filter>,
    slopes: Vec<Slope>,
    cosines: Vec<Cosine>,
    tilts: Vec<StaticFeature>,
    combs: Vec<i16>,
}

impl FixedTables {
    pub fn view(&self) -> AnalysisTables<'_> {
        let Self { settings, window, order, twiddles, filters, slopes, cosines, .. } = self;
        let combs = CombFilterBank { tilts: &self.tilts, weights: &self.combs };
        AnalysisTables { settings, window, order, twiddles, filters, slopes, cosines, combs }
    }

    pub fn copy_of(tables: &AnalysisTables) -> Self {
        Self {
            settings: *tables.settings,
            window: tables.window.to_vec(),
            order: tables.order.to_vec(),
            twiddles: tables.twiddles.to_vec(),
            filters: tables.filters.to_vec(),
            slopes: tables.slopes.to_vec(),
            cosines: tables.cosines.to_vec(),
            tilts: tables.combs.tilts.to_vec(),
            combs: tables.combs.weights.to_vec(),
        }
    }
}
