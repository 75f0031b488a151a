//! The designs that a set of axes spans.

use std::collections::BTreeMap;

use serde_json::Value;

use super::axes::Axis;
use super::{Axes, Design, DesignContext};
use crate::report::numbers;

/// The index of a design's value on each axis.
pub(crate) type Choice = Vec<usize>;

/// A design's value on each axis that applies to it.
pub(crate) type Settings = BTreeMap<String, Value>;

pub(crate) struct Space {
    pub axes: Vec<Axis>,
}

impl Space {
    /// Spanned by `axes`, and by those of `base` that they do not replace.
    pub fn new(axes: &Axes, base: &Axes) -> Result<Self, String> {
        let axes = axes.merge_over(base);
        for Axis { name, values } in &axes {
            let mut seen = std::collections::HashSet::new();
            if let Some(duplicate) = values.iter().find(|value| !seen.insert(&value.label)) {
                return Err(format!(
                    "the axis `{name}` has {} twice",
                    numbers::setting(&duplicate.label)
                ));
            } else if values.is_empty() {
                return Err(format!("the axis `{name}` has no values"));
            }
        }
        let has = |name: &str| axes.iter().any(|axis| axis.name == name);
        let exclusive = [("recipe", "model"), ("flash_wait_states", "flash_ns")];
        let counts = ["cepstra", "deltas", "delta_deltas", "energy"].map(|count| ("dims", count));
        match exclusive.into_iter().chain(counts).find(|&(one, other)| has(one) && has(other)) {
            Some((one, other)) => {
                Err(format!("the axes `{one}` and `{other}` set the same thing; keep one"))
            }
            None => Ok(Self { axes }),
        }
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.values.len()).collect()
    }

    /// [`Self::sizes`], with 1 for each axis that `is_selected` rejects.
    pub fn select_sizes(&self, is_selected: impl Fn(&Axis) -> bool) -> Vec<usize> {
        self.axes.iter().map(|axis| if is_selected(axis) { axis.values.len() } else { 1 }).collect()
    }

    /// How many combinations there are, some of which may be the same design.
    pub fn size(&self) -> u64 {
        count_choices(&self.sizes())
    }

    /// The settings of `choice`, and its design or what makes that impossible.
    pub fn build_design(
        &self,
        choice: &Choice,
        context: &DesignContext,
    ) -> (Settings, Result<Design, String>) {
        let (mut builder, mut settings) = (context.create_builder(), Settings::new());
        for (axis, &index) in self.axes.iter().zip(choice) {
            (axis.values[index].apply)(&mut builder);
            if !std::mem::take(&mut builder.ignored) {
                settings.insert(axis.name.clone(), axis.values[index].label.clone());
            }
        }
        (settings, builder.build())
    }
}

/// The product of `sizes`, saturated.
pub(crate) fn count_choices(sizes: &[usize]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size as u64))
}

/// Every combination of indices below `sizes`, the last axis varying fastest.
pub(crate) fn enumerate_choices(sizes: Vec<usize>) -> impl Iterator<Item = Choice> {
    std::iter::successors(Some(vec![0; sizes.len()]), move |choice: &Choice| {
        let axis = (0..sizes.len()).rfind(|&axis| choice[axis] + 1 < sizes[axis])?;
        let mut next = choice.clone();
        next[axis] += 1;
        next[axis + 1..].fill(0);
        Some(next)
    })
}
