//! The custom instructions that a chip file may declare.

use serde::{Deserialize, Serialize};

use super::Operation;
use crate::isa::Encoding;

/// One instruction in the custom opcode space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomInstruction {
    /// The function that it computes.
    pub operation: BuiltinOperation,
    /// The opcode and function fields.
    #[serde(default)]
    pub encoding: Encoding,
    /// The latency in cycles.
    pub cycles: u8,
}

/// Predefined operations. All are signed; those whose names end in 16 operate on packed halfwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "BuiltIn")]
pub enum BuiltinOperation {
    /// rd + rs1 × rs2, wrapping.
    MultiplyAccumulate,
    /// rd + the products of the low halves and of the high halves, wrapping.
    MultiplyAccumulate16,
    /// rs1 + rs2, saturating.
    SaturatingAdd,
    /// rs1 − rs2, saturating.
    SaturatingSubtract,
    /// rs1 + rs2, wrapping.
    Add16,
    /// rs1 − rs2, wrapping.
    Subtract16,
    /// rs1 + rs2, saturating.
    SaturatingAdd16,
    /// rs1 − rs2, saturating.
    SaturatingSubtract16,
    /// (rs1 × rs2) >> 15, saturating: the product of Q15 numbers.
    SaturatingMultiply16,
}

impl Operation for BuiltinOperation {
    fn compute(&self, rd: u32, a: u32, b: u32) -> u32 {
        let [low, high] = [0, 16].map(|shift| ((a >> shift) as i16, (b >> shift) as i16));
        let map_halves = |half: fn(i16, i16) -> i16| {
            u32::from(half(low.0, low.1) as u16) | u32::from(half(high.0, high.1) as u16) << 16
        };
        fn multiply_pair((a, b): (i16, i16)) -> i32 {
            i32::from(a) * i32::from(b)
        }
        match self {
            Self::MultiplyAccumulate => rd.wrapping_add(a.wrapping_mul(b)),
            Self::MultiplyAccumulate16 => {
                rd.wrapping_add_signed(multiply_pair(low).wrapping_add(multiply_pair(high)))
            }
            Self::SaturatingAdd => (a as i32).saturating_add(b as i32) as u32,
            Self::SaturatingSubtract => (a as i32).saturating_sub(b as i32) as u32,
            Self::Add16 => map_halves(i16::wrapping_add),
            Self::Subtract16 => map_halves(i16::wrapping_sub),
            Self::SaturatingAdd16 => map_halves(i16::saturating_add),
            Self::SaturatingSubtract16 => map_halves(i16::saturating_sub),
            Self::SaturatingMultiply16 => {
                map_halves(|a, b| (multiply_pair((a, b)) >> 15).min(i16::MAX.into()) as i16)
            }
        }
    }

    fn multiplies(&self) -> bool {
        matches!(
            self,
            Self::MultiplyAccumulate | Self::MultiplyAccumulate16 | Self::SaturatingMultiply16
        )
    }
}

#[cfg(test)]
mod tests {
    use super::BuiltinOperation::*;
    use super::*;

    #[test]
    fn operations_wrap_or_saturate_at_their_limits() {
        for (operation, rd, a, b, expected) in [
            (MultiplyAccumulate, 10, -3_i32 as u32, 5, -5_i32 as u32),
            (MultiplyAccumulate16, 100, 0x0002_fffd, 0x0007_0005, 99),
            (MultiplyAccumulate16, 0, 0x8000_8000, 0x8000_8000, 0x8000_0000),
            (SaturatingAdd, 9, 0x7fff_ffff, 1, 0x7fff_ffff),
            (SaturatingSubtract, 9, 0x8000_0000, 1, 0x8000_0000),
            (Add16, 9, 0x7fff_ffff, 0x0001_0001, 0x8000_0000),
            (Subtract16, 9, 0x8000_0000, 0x0001_0001, 0x7fff_ffff),
            (SaturatingAdd16, 9, 0x7fff_ffff, 0x0001_0001, 0x7fff_0000),
            (SaturatingSubtract16, 9, 0x8000_0000, 0x0001_0001, 0x8000_ffff),
            (SaturatingMultiply16, 9, 0x8000_4000, 0x8000_c000, 0x7fff_e000),
        ] {
            assert_eq!(operation.compute(rd, a, b), expected, "{operation:?}");
        }
    }
}
