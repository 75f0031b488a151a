//! Linear prediction: from an autocorrelation to cepstra, for LPCC and PLP.

use fixed::types::{I2F30, I8F24};

use super::{MAX_CEPSTRA, StaticFeature};

/// LPC cepstra are about 8 times smaller than MFCCs; multiplying by this preserves their precision.
pub const PREDICTION_GAIN: i32 = 8;
/// Lag 0 is scaled by 1 + 2^−16: white noise at −48 dB, which keeps the predictor within ±128.
pub const WHITE_NOISE_SHIFT: u32 = 16;

/// A predictor coefficient or a cepstrum.
type Coefficient = I8F24;

/// Fits a predictor to `lags` (lag 0 first) and writes its first cepstra.
pub(super) fn compute_cepstra(lags: &[i64], cepstra: &mut [StaticFeature]) {
    let predictor = solve_predictor(lags);
    let mut unscaled = [Coefficient::ZERO; MAX_CEPSTRA];
    for (index, cepstrum) in cepstra.iter_mut().enumerate() {
        // c[n] = a[n] + Σ (k/n)·c[k]·a[n − k]
        let earlier = unscaled[..index].iter().zip(predictor[..index].iter().rev()).zip(1..);
        let sum = earlier.fold(Coefficient::ZERO, |sum, ((c, a), k)| {
            sum.wrapping_add(c.wrapping_mul(*a).wrapping_mul_int(k))
        });
        unscaled[index] = predictor[index].wrapping_add(sum / (index as i32 + 1));
        *cepstrum =
            StaticFeature::saturating_from_num(unscaled[index].saturating_mul_int(PREDICTION_GAIN));
    }
}

/// Solves for the predictor coefficients by the Levinson-Durbin recursion.
fn solve_predictor(lags: &[i64]) -> [Coefficient; MAX_CEPSTRA] {
    let mut predictor = [Coefficient::ZERO; MAX_CEPSTRA];
    let power = lags[0] + (lags[0] >> WHITE_NOISE_SHIFT);
    if power <= 0 {
        return predictor;
    }
    let normalize =
        |lag: i64| I2F30::from_bits(((lag << (power.leading_zeros() - 1)) >> 33) as i32);
    let mut scaled = [I2F30::ZERO; MAX_CEPSTRA];
    for (scaled, &lag) in scaled.iter_mut().zip(&lags[1..]) {
        *scaled = normalize(lag);
    }
    let mut error = normalize(power);
    for order in 0..lags.len() - 1 {
        let terms = predictor[..order].iter().zip(scaled[..order].iter().rev());
        let residual = terms.fold(scaled[order].wide_mul(Coefficient::ONE), |sum, (&a, lag)| {
            sum.wrapping_sub(lag.wide_mul(a))
        });
        let residual = I2F30::saturating_from_num(residual);
        // A reflection coefficient of magnitude ≥ 1 is rounding error on a fully predicted signal.
        if residual.saturating_abs() >= error {
            break;
        }
        let reflection = residual / error;
        let previous = predictor;
        for (a, mirrored) in predictor.iter_mut().zip(previous[..order].iter().rev()) {
            *a = a.wrapping_sub(Coefficient::wrapping_from_num(mirrored.wide_mul(reflection)));
        }
        predictor[order] = reflection.to_num();
        error -= residual * reflection;
    }
    predictor
}
