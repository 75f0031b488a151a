//! Limits that a design must keep, and how far past them it is.

use serde::{Deserialize, Serialize};
use sim::units::{Bytes, Hertz};

use crate::figures::Figures;

/// Each is optional. With or without them, a design must drop no sample at its chip's clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// The fastest clock allowed. Chips run at it unless an axis sets their clock.
    pub clock_hz: Option<Hertz>,
    /// The largest acoustic model.
    pub model_bytes: Option<Bytes>,
    /// The largest image.
    pub image_bytes: Option<Bytes>,
    /// The limit on all that lies in RAM.
    pub ram_bytes: Option<Bytes>,
    /// The limit on data, workspace, stack and FIFO.
    pub working_ram_bytes: Option<Bytes>,
    /// The longest wait for an answer.
    pub latency_ms: Option<f64>,
    /// The least accuracy, from 0 to 1.
    pub accuracy: Option<f64>,
    /// The most estimated energy for an utterance.
    pub energy_uj: Option<f64>,
    /// The largest estimated area.
    pub area_mm2: Option<f64>,
}

/// A field of [`Budgets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "named after the fields")]
pub enum Budget {
    ClockHz,
    ModelBytes,
    ImageBytes,
    RamBytes,
    WorkingRamBytes,
    LatencyMs,
    Accuracy,
    EnergyUj,
    AreaMm2,
}

/// A figure beside its limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Check {
    /// Which.
    pub budget: Budget,
    /// What is allowed.
    pub limit: f64,
    /// What the design needs or reaches.
    pub value: f64,
}

impl Check {
    /// Whether the value is on the wrong side.
    pub fn is_broken(&self) -> bool {
        if self.budget == Budget::Accuracy {
            self.value < self.limit
        } else {
            self.value > self.limit
        }
    }

    /// The headroom, below 0 when broken: `value - limit` for accuracy, else `1 - value / limit`.
    pub fn margin(&self) -> f64 {
        match self.budget {
            Budget::Accuracy => self.value - self.limit,
            _ => 1.0 - self.value / self.limit,
        }
    }

    /// The logarithm of value over limit (for accuracy, of the errors): above 0 when broken.
    pub fn excess(&self) -> f64 {
        let ratio = match self.budget {
            // One point is added so that a budget of no errors still ranks designs.
            Budget::Accuracy => (1.01 - self.value) / (1.01 - self.limit),
            _ => self.value / self.limit,
        };
        libm::log(ratio.clamp(1e-3, 1e3))
    }
}

impl Budgets {
    /// Every limit beside its figure, with `accuracy` as the design's accuracy.
    pub fn checks(&self, figures: &Figures, accuracy: f64) -> Vec<Check> {
        let timing = &figures.timing;
        let clock = timing.clock_hz.0 as f64;
        let needed = timing.min_clock_hz.map_or(f64::INFINITY, |hz| hz.0 as f64);
        let (clock_limit, clock_value) = match self.clock_hz {
            Some(budget) if budget < timing.clock_hz => (budget.0 as f64, clock),
            // A clock just past the lowest may drop samples if it adds a wait state.
            _ if timing.drops_samples || timing.clock_hz < timing.mean_load_hz => {
                (clock, needed.max(clock + 1.0))
            }
            // Too slow only for the latency budget, which then takes the blame.
            _ => (clock, needed.min(clock)),
        };
        let size = |budget, limit: Option<Bytes>, value: Bytes| {
            (budget, limit.map(|limit| limit.0 as f64), value.0 as f64)
        };
        let all = [
            (Budget::ClockHz, Some(clock_limit), clock_value),
            size(Budget::ModelBytes, self.model_bytes, figures.model_bytes),
            size(Budget::ImageBytes, self.image_bytes, figures.image_bytes),
            size(Budget::RamBytes, self.ram_bytes, timing.ram_bytes),
            size(Budget::WorkingRamBytes, self.working_ram_bytes, timing.working_ram_bytes),
            (Budget::LatencyMs, self.latency_ms, timing.latency_ms),
            (Budget::Accuracy, self.accuracy, accuracy),
            (Budget::EnergyUj, self.energy_uj, figures.energy.utterance_uj.total),
            (Budget::AreaMm2, self.area_mm2, figures.area_mm2.total),
        ];
        let check = |(budget, limit, value): (_, Option<f64>, _)| {
            Some(Check { budget, limit: limit?, value })
        };
        all.into_iter().filter_map(check).collect()
    }

    /// The first limit that nothing could keep.
    pub(crate) fn problem(&self) -> Option<String> {
        if let Some(accuracy) = self.accuracy.filter(|accuracy| !(0.0..=1.0).contains(accuracy)) {
            return Some(format!(
                "budgets.accuracy is {accuracy}, and must be from 0 to 1 (0.9 for 90%)"
            ));
        }
        let size = |bytes: Option<Bytes>| bytes.map(|bytes| bytes.0 as f64);
        let limits = [
            ("clock_hz", self.clock_hz.map(|hz| hz.0 as f64)),
            ("model_bytes", size(self.model_bytes)),
            ("image_bytes", size(self.image_bytes)),
            ("ram_bytes", size(self.ram_bytes)),
            ("working_ram_bytes", size(self.working_ram_bytes)),
            ("latency_ms", self.latency_ms),
            ("energy_uj", self.energy_uj),
            ("area_mm2", self.area_mm2),
        ];
        let absurd = |limit: f64| !(limit.is_finite() && limit > 0.0);
        let (name, _) = limits.into_iter().find(|(_, limit)| limit.is_some_and(absurd))?;
        Some(format!("budgets.{name} must be a number above 0"))
    }
}
