//! A feed-forward network between the projection's rows and the features: 8-bit weights, 16-bit
//! activations and ReLU. Most hidden activations are 0 in any frame, and are skipped.

use bytemuck::{Pod, Zeroable};
use fixed::types::I8F8;

use super::saturate_to_i16;

/// A hidden unit's value: ±128, saturating. Trained units stay below about 30.
pub type Activation = I8F8;

/// The maximum inputs or outputs of a layer. 256 products of 8 and 16 bits sum to at most 2^30.
pub const MAX_UNITS: usize = 256;
/// The number of outputs accumulated together, each in a register.
pub const BLOCK: usize = 12;

/// Each output is `bias + (Σ weight · input >> shift)`, saturating.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Layer {
    /// The number of outputs, which are the inputs of the next layer.
    pub outputs: u16,
    /// The right shift of the sum, from 1 to 30.
    pub shift: u16,
}

/// The network's parameters. Inputs and outputs are features; hidden values are [`Activation`]s.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layers<'a> {
    /// The layers' shapes; empty in a linear front end.
    pub layers: &'a [Layer],
    /// Ordered by layer, then block of outputs, then input. A layer's last block is zero-padded.
    pub weights: &'a [[i8; BLOCK]],
    /// Ordered by layer, then output.
    pub biases: &'a [i16],
}

impl Layers<'_> {
    /// The output dimension for `inputs` values, or `None` if the shapes are inconsistent.
    pub fn count_outputs(&self, mut inputs: usize) -> Option<usize> {
        let (mut weights, mut biases) = (0, 0);
        for layer in self.layers {
            let outputs = usize::from(layer.outputs);
            if inputs.max(outputs) > MAX_UNITS || outputs == 0 || !(1..31).contains(&layer.shift) {
                return None;
            }
            weights += inputs * outputs.div_ceil(BLOCK);
            biases += outputs;
            inputs = outputs;
        }
        (weights == self.weights.len() && biases == self.biases.len()).then_some(inputs)
    }

    /// The size of the parameters in bytes.
    pub fn count_bytes(&self) -> usize {
        size_of_val(self.layers) + size_of_val(self.weights) + size_of_val(self.biases)
    }

    /// Replaces the first `inputs` of `values` by the last layer's outputs.
    #[inline(always)]
    pub(super) fn apply(&self, values: &mut [i16; MAX_UNITS], mut inputs: usize) {
        let (mut weights, mut biases) = (self.weights, self.biases);
        let mut active = [(0u16, 0i16); MAX_UNITS];
        for (depth, layer) in self.layers.iter().enumerate() {
            let min_active = if depth == 0 { i16::MIN } else { 1 };
            let mut count = 0;
            for (index, &value) in values[..inputs].iter().enumerate() {
                active[count % MAX_UNITS] = (index as u16, value);
                count += usize::from(value >= min_active);
            }
            let outputs = &mut values[..layer.outputs.into()];
            let (half, mut sums) = (1i32 << (layer.shift - 1), [0; BLOCK]);
            let layer_biases;
            (layer_biases, biases) = biases.split_at(outputs.len());
            for (outputs, biases) in outputs.chunks_mut(BLOCK).zip(layer_biases.chunks(BLOCK)) {
                let block;
                (block, weights) = weights.split_at(inputs);
                compute_weighted_sums(block, &active[..count], &mut sums);
                for ((output, &bias), &sum) in outputs.iter_mut().zip(biases).zip(&sums) {
                    *output =
                        saturate_to_i16((sum.wrapping_add(half) >> layer.shift) + i32::from(bias));
                }
            }
            inputs = layer.outputs.into();
        }
    }
}

#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn compute_weighted_sums(
    weights: &[[i8; BLOCK]],
    inputs: &[(u16, i16)],
    totals: &mut [i32; BLOCK],
) {
    let mut sums = [0i32; BLOCK];
    for &(index, value) in inputs {
        let weights = &weights[usize::from(index)];
        for output in 0..BLOCK {
            sums[output] = sums[output].wrapping_add(i32::from(weights[output]) * i32::from(value));
        }
    }
    *totals = sums;
}
