//! The dot product used by the front end and the scorers.

/// Σ aᵢ·bᵢ over slices of equal length, wrapping. Each caller documents why its sum fits `i32`.
#[inline(always)]
pub(crate) fn compute_dot<T: Copy + Into<i32>>(a: &[T], b: &[i16]) -> i32 {
    compute_dot_by(a, b, T::into)
}

/// Σ widen(aᵢ)·bᵢ, wrapping.
#[inline(always)]
pub(crate) fn compute_dot_by<T: Copy>(a: &[T], b: &[i16], widen: impl Fn(T) -> i32) -> i32 {
    let add = |sum: i32, a: &[T], b: &[i16]| {
        a.iter().zip(b).fold(sum, |sum, (&a, &b)| sum.wrapping_add(widen(a).wrapping_mul(b.into())))
    };
    if !crate::IS_BARE_METAL {
        return add(0, a, b);
    }
    // A taken branch costs the small cores as much as a multiply, and LLVM leaves the loop rolled.
    let (a, b) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
    add(a.0.iter().zip(b.0).fold(0, |sum, (a, b)| add(sum, a, b)), a.1, b.1)
}
