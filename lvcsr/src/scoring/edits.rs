//! The alignment of a hypothesis with its reference, as NIST's sclite makes it.

use std::hash::Hash;
use std::iter::Sum;
use std::ops::Add;

use rustc_hash::FxHashMap;
use serde::Serialize;

const SUBSTITUTION_COST: i32 = 4;
const GAP_COST: i32 = 3;

/// The cost of a cell outside the band. Adding an edit's cost to it does not overflow.
const UNREACHABLE: i32 = i32::MAX / 2;

/// The first band's margin, in diagonals, and the factor by which it grows.
const INITIAL_MARGIN: usize = 32;
const MARGIN_GROWTH: usize = 8;

/// What it takes to turn a reference into a hypothesis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Edits {
    /// Tokens in the reference.
    pub tokens: usize,
    /// Reference tokens that the hypothesis replaces.
    pub substitutions: usize,
    /// Reference tokens that the hypothesis omits.
    pub deletions: usize,
    /// Hypothesis tokens that the reference lacks.
    pub insertions: usize,
}

impl Edits {
    /// The cheapest edits, or `None` if finding them takes a band of over `max_cell_count` cells.
    ///
    /// This is Ukkonen's algorithm: only a band around the diagonal is computed, and it is widened
    /// until every path that leaves it must cost more. Time is proportional to length × errors.
    pub fn compute<T: Hash + Eq>(
        reference: &[T],
        hypothesis: &[T],
        max_cell_count: u64,
    ) -> Option<Self> {
        let mut ids = FxHashMap::default();
        let [reference, hypothesis] = [reference, hypothesis].map(|tokens| {
            let intern = |token| {
                let next_id = ids.len() as u32;
                *ids.entry(token).or_insert(next_id)
            };
            tokens.iter().map(intern).collect::<Vec<u32>>()
        });
        let length_difference = reference.len().abs_diff(hypothesis.len());
        let shorter_length = reference.len().min(hypothesis.len());
        let count_cells = |margin: usize| {
            let width =
                (length_difference + 2 * margin + 1).min(shorter_length + length_difference);
            shorter_length as u64 * width as u64
        };
        let mut margin = INITIAL_MARGIN;
        while count_cells(margin) <= max_cell_count {
            let (cost, substitutions) = align_in_band(&reference, &hypothesis, margin);
            // A path that strays `margin` diagonals has `length_difference + 2 * margin` gaps.
            let max_gap_count = (cost / GAP_COST) as usize;
            let sufficient_margin = ((max_gap_count - length_difference) / 2).min(shorter_length);
            if sufficient_margin <= margin {
                let gap_count = ((cost - SUBSTITUTION_COST * substitutions) / GAP_COST) as usize;
                let deletions = (gap_count + reference.len() - hypothesis.len()) / 2;
                return Some(Self {
                    tokens: reference.len(),
                    substitutions: substitutions as usize,
                    deletions,
                    insertions: gap_count - deletions,
                });
            }
            margin = match count_cells(sufficient_margin) <= max_cell_count {
                true => sufficient_margin.min(MARGIN_GROWTH * margin),
                // A cheaper path may yet lie just outside the band; a tenth of the limit is tried.
                false if count_cells(MARGIN_GROWTH * margin) <= max_cell_count / 10 => {
                    MARGIN_GROWTH * margin
                }
                false => return None,
            };
        }
        None
    }

    /// Edits of every kind.
    pub fn errors(&self) -> usize {
        self.substitutions + self.deletions + self.insertions
    }

    /// Errors for each token of the reference, which may be above 1.
    pub fn rate(&self) -> f64 {
        self.errors() as f64 / self.tokens.max(1) as f64
    }
}

/// The cost and substitution count of the best path within `margin` diagonals of the two corners.
///
/// Cell (i, j) aligns i reference tokens with j hypothesis tokens, and is stored at index i + 1 of
/// anti-diagonal i + j. The cells of an anti-diagonal are independent, so the inner loop vectorizes.
fn align_in_band(reference: &[u32], hypothesis: &[u32], margin: usize) -> (i32, i32) {
    let (row_count, column_count) = (reference.len(), hypothesis.len());
    let reference: Vec<u32> = [0].iter().chain(reference).copied().collect();
    let reversed: Vec<u32> = hypothesis.iter().rev().chain(&[0]).copied().collect();
    let max_insertions = column_count.saturating_sub(row_count) + margin;
    let max_deletions = row_count.saturating_sub(column_count) + margin;
    let mut costs = [(); 3].map(|()| vec![UNREACHABLE; row_count + 3]);
    let mut counts = [(); 3].map(|()| vec![0i32; row_count + 3]);
    costs[2][1] = 0;
    for diagonal in 1..=row_count + column_count {
        costs.rotate_left(1);
        counts.rotate_left(1);
        let first = diagonal.saturating_sub(max_insertions).div_ceil(2);
        let first = first.max(diagonal.saturating_sub(column_count));
        let last = ((diagonal + max_deletions) / 2).min(diagonal).min(row_count);
        let ([older_costs, old_costs, new_costs], [older_counts, old_counts, new_counts]) =
            (&mut costs, &mut counts);
        (new_costs[first], new_costs[last + 2]) = (UNREACHABLE, UNREACHABLE);
        let length = last + 1 - first;
        let expected = &reference[first..][..length];
        let actual = &reversed[column_count + first - diagonal..][..length];
        let [diagonal_costs, diagonal_counts, upper_costs, upper_counts] =
            [&*older_costs, older_counts, old_costs, old_counts].map(|one| &one[first..][..length]);
        let [left_costs, left_counts] =
            [&*old_costs, old_counts].map(|cells| &cells[first + 1..][..length]);
        let new_costs = &mut new_costs[first + 1..][..length];
        let new_counts = &mut new_counts[first + 1..][..length];
        for index in 0..length {
            let mismatch = i32::from(expected[index] != actual[index]);
            let mut cost = diagonal_costs[index].wrapping_add(SUBSTITUTION_COST * mismatch);
            let mut count = diagonal_counts[index].wrapping_add(mismatch);
            // Ties go to a substitution and then to an insertion, as in sclite.
            for (source_cost, source_count) in
                [(left_costs[index], left_counts[index]), (upper_costs[index], upper_counts[index])]
            {
                let gap_cost = source_cost.wrapping_add(GAP_COST);
                count = std::hint::select_unpredictable(gap_cost < cost, source_count, count);
                cost = cost.min(gap_cost);
            }
            (new_costs[index], new_counts[index]) = (cost, count);
        }
    }
    (costs[2][row_count + 1], counts[2][row_count + 1])
}

impl Add for Edits {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tokens: self.tokens + other.tokens,
            substitutions: self.substitutions + other.substitutions,
            deletions: self.deletions + other.deletions,
            insertions: self.insertions + other.insertions,
        }
    }
}

impl Sum for Edits {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
