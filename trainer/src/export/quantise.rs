//! Rounds an acoustic model to fixed point, counting the values that do not fit.

use fixed::traits::Fixed;
use recognizer::scoring::{Cost16, DiagonalTerm16, ScoringSettings};
use recognizer::scoring::{
    DiagonalTerm8, FullParameter, MAX_ROW_SUM, MAX_SCALE, Mixtures, Parameters,
};
use recognizer::search::MAX_EXIT;
use serde::Serialize;

use super::{ExportError, ExportOptions};
use crate::acoustic::{AcousticModel, Covariance, Gaussian, State};
use crate::matrix::Matrix;

/// How many values were beyond their fixed-point range, and were set to its nearest end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Saturation {
    /// Means.
    pub means: usize,
    /// Inverse standard deviations, or entries of a full covariance's factor.
    pub scales: usize,
    /// Gaussians' constants and transition costs.
    pub costs: usize,
}

impl Saturation {
    /// All of them.
    pub fn total(&self) -> usize {
        self.means + self.scales + self.costs
    }
}

enum Stored {
    Diagonal(Vec<DiagonalTerm16>),
    NarrowDiagonal(Vec<DiagonalTerm8>),
    Full(Vec<i16>),
    NarrowFull(Vec<i8>),
}

/// Owns what [`Mixtures`] borrows.
pub(super) struct Quantised {
    settings: ScoringSettings,
    stored: Stored,
    constants: Vec<Cost16>,
    first_gaussians: Vec<u16>,
    pub exits: Vec<Cost16>,
    pub saturation: Saturation,
}

fn clamped(value: f64, low: f64, high: f64, saturated: &mut usize) -> f64 {
    *saturated += usize::from(!(low..=high).contains(&value));
    if value.is_nan() { low } else { value.clamp(low, high) }
}

fn rounded<F: Fixed>(value: f64, low: F, high: F, saturated: &mut usize) -> F {
    F::from_num(clamped(value, low.to_num(), high.to_num(), saturated))
}

/// The rows of the lower triangular L with LᵀL = Σ⁻¹/2, or `None` if Σ is not positive definite.
pub(crate) fn whitening_factor(covariance: &[f32], dims: usize) -> Option<Vec<Vec<f64>>> {
    let doubled = Matrix::from_fn(dims, dims, |i, j| 2.0 * f64::from(covariance[i * dims + j]));
    let factor = doubled.whitener()?;
    Some((0..dims).map(|row| factor.row(row)[..=row].to_vec()).collect())
}

impl Quantised {
    pub fn new(
        model: &AcousticModel,
        dims: usize,
        options: &ExportOptions,
    ) -> Result<Self, ExportError> {
        let counts = || model.states.iter().map(|state| state.gaussians.len());
        let uniform = counts().min().filter(|&least| Some(least) == counts().max());
        let full = matches!(model.states[0].gaussians[0].covariance, Covariance::Full(_));
        let mut quantised = Self {
            settings: ScoringSettings {
                dims: dims as u16,
                states: model.states.len() as u16,
                mixtures: uniform.unwrap_or(0) as u16,
                full: full.into(),
                parameter_bits: options.bits.into(),
                best_only: (!options.log_add).into(),
                ceiling: Cost16::from_num(options.ceiling),
                silence_ceiling: Cost16::from_num(options.silence_ceiling),
            },
            stored: match (full, options.bits) {
                (false, 8) => Stored::NarrowDiagonal(Vec::new()),
                (false, _) => Stored::Diagonal(Vec::new()),
                (true, 8) => Stored::NarrowFull(Vec::new()),
                (true, _) => Stored::Full(Vec::new()),
            },
            constants: Vec::new(),
            first_gaussians: vec![0],
            exits: Vec::new(),
            saturation: Saturation::default(),
        };
        for (index, state) in model.states.iter().enumerate() {
            let (stay, leave) = transition_costs(state);
            for gaussian in &state.gaussians {
                let log_determinant =
                    quantised.store(gaussian).ok_or(ExportError::BadGaussian { state: index })?;
                let cost = stay
                    - libm::log(gaussian.weight.into())
                    - log_determinant
                    - 0.5 * dims as f64 * std::f64::consts::LN_2;
                quantised.constants.push(rounded(
                    cost,
                    Cost16::MIN,
                    Cost16::MAX,
                    &mut quantised.saturation.costs,
                ));
            }
            quantised.first_gaussians.push(quantised.constants.len() as u16);
            quantised.exits.push(rounded(
                leave - stay,
                -MAX_EXIT,
                MAX_EXIT,
                &mut quantised.saturation.costs,
            ));
        }
        if uniform.is_some() {
            quantised.first_gaussians.clear();
        }
        Ok(quantised)
    }

    /// Returns Σ ln(scale) of the values as stored, so that each Gaussian still integrates to 1.
    fn store(&mut self, gaussian: &Gaussian) -> Option<f64> {
        let Saturation { means, scales, .. } = &mut self.saturation;
        let centres = gaussian.mean.iter().map(|&mean| f64::from(mean));
        let inverse = |variance: &f32| (0.5 / f64::from(*variance)).sqrt();
        let mut log_determinant = 0.0;
        match (&mut self.stored, &gaussian.covariance) {
            (Stored::Diagonal(terms), Covariance::Diagonal(variances)) => {
                for (mean, scale) in centres.zip(variances.iter().map(inverse)) {
                    let scale = rounded(scale, Fixed::DELTA, MAX_SCALE, scales);
                    terms.push(DiagonalTerm16 {
                        mean: rounded(mean, Fixed::MIN, Fixed::MAX, means),
                        scale,
                    });
                    log_determinant += libm::log(scale.into());
                }
            }
            (Stored::NarrowDiagonal(terms), Covariance::Diagonal(variances)) => {
                for (mean, scale) in centres.zip(variances.iter().map(inverse)) {
                    let scale = rounded(scale, Fixed::DELTA, Fixed::MAX, scales);
                    terms.push(DiagonalTerm8 {
                        mean: rounded(mean, Fixed::MIN, Fixed::MAX, means),
                        scale,
                    });
                    log_determinant += libm::log(scale.into());
                }
                terms.resize(terms.len().next_multiple_of(2), bytemuck::Zeroable::zeroed());
            }
            (Stored::Full(values), Covariance::Full(matrix)) => {
                return store_full(values, &gaussian.mean, matrix, &mut self.saturation);
            }
            (Stored::NarrowFull(values), Covariance::Full(matrix)) => {
                return store_full(values, &gaussian.mean, matrix, &mut self.saturation);
            }
            _ => return None,
        }
        Some(log_determinant)
    }

    pub fn view(&self) -> Mixtures<'_> {
        let parameters = match &self.stored {
            Stored::Diagonal(terms) => Parameters::Diagonal(terms),
            Stored::NarrowDiagonal(terms) => Parameters::NarrowDiagonal(terms),
            Stored::Full(values) => Parameters::Full(values),
            Stored::NarrowFull(values) => Parameters::NarrowFull(values),
        };
        Mixtures {
            settings: &self.settings,
            parameters,
            constants: &self.constants,
            first_gaussians: &self.first_gaussians,
        }
    }
}

fn store_full<P>(
    values: &mut Vec<P>,
    means: &[f32],
    covariance: &[f32],
    saturation: &mut Saturation,
) -> Option<f64>
where
    P: FullParameter + TryFrom<i32>,
{
    let largest = f64::from((1u32 << (8 * size_of::<P>() - 1)) - 1);
    let mut push = |value: f64, fraction_bits: u32, least: f64, saturated: &mut usize| {
        let unit = f64::from(1u32 << fraction_bits);
        let stored = clamped((value * unit).round(), least, largest, saturated);
        values.push(P::try_from(stored as i32).ok()?);
        Some(stored / unit)
    };
    for &mean in means {
        push(mean.into(), P::MEAN_BITS, -largest, &mut saturation.means)?;
    }
    let mut log_determinant = 0.0;
    for row in whitening_factor(covariance, means.len())? {
        let shrink =
            (f64::from(MAX_ROW_SUM) / row.iter().map(|value| value.abs()).sum::<f64>()).min(1.0);
        saturation.scales += usize::from(shrink < 1.0);
        let (diagonal, others) = row.split_last()?;
        for value in others {
            push(value * shrink, P::FACTOR_BITS, -largest, &mut saturation.scales)?;
        }
        log_determinant +=
            libm::log(push(diagonal * shrink, P::FACTOR_BITS, 1.0, &mut saturation.scales)?);
    }
    Some(log_determinant)
}

/// The costs of staying in a state for a frame, and of leaving it.
pub(crate) fn transition_costs(state: &State) -> (f64, f64) {
    let stay = f64::from(state.self_loop).clamp(0.001, 0.999);
    (-libm::log(stay), -libm::log1p(-stay))
}
