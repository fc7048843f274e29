//! The linear law `Δγ = −DΔu` that stands in for a block's bounds during one Newton step.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! γ is their impulses, u their speeds, and J their Jacobian. The interior-point iteration fills in
//! D⁻¹ and factors it. D itself is never formed.

#![allow(clippy::needless_range_loop)]

use super::bounds::{MAX_ROWS, RowValues};
use crate::solver::dense::{self, Vector};

/// The floor on a pivot, as a share of its diagonal entry. Near a cone's boundary the matrix is
/// singular to within rounding.
const MIN_PIVOT_SHARE: f64 = 1e-14;

/// The stiffness matrix D of one block, stored as its inverse. A zero on the diagonal switches a
/// row off: it takes no impulse.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct InverseStiffness {
    /// The lower triangle of D⁻¹. After [`factor`](Self::factor), the L of `D⁻¹ = LLᵀ`, with its
    /// diagonal inverted.
    pub lower: [RowValues; MAX_ROWS],
    /// The number of rows in the block.
    pub dimension: usize,
}

impl InverseStiffness {
    /// Replaces D⁻¹ with its Cholesky factor.
    pub fn factor(&mut self) {
        let lower = &mut self.lower;
        for i in 0..self.dimension {
            let mut pivot = lower[i][i];
            let min_pivot = MIN_PIVOT_SHARE * pivot;
            for j in 0..i {
                let entry = (0..j).fold(lower[i][j], |rest, k| rest - lower[i][k] * lower[j][k]);
                lower[i][j] = entry * lower[j][j];
                pivot -= lower[i][j] * lower[i][j];
            }
            lower[i][i] = if min_pivot > 0.0 { pivot.max(min_pivot).sqrt().recip() } else { 0.0 };
        }
    }

    /// Dv, by forward and back substitution.
    #[inline]
    pub fn apply(&self, v: &[f64]) -> RowValues {
        // With a constant dimension the loops unroll, and x stays in registers.
        match self.dimension {
            1 => self.substitute(v, 1),
            3 => self.substitute(v, 3),
            MAX_ROWS => self.substitute(v, MAX_ROWS),
            dimension => self.substitute(v, dimension),
        }
    }

    #[inline(always)]
    fn substitute(&self, v: &[f64], dimension: usize) -> RowValues {
        let (lower, mut x) = (&self.lower, [0.0; MAX_ROWS]);
        for i in 0..dimension {
            x[i] = (0..i).fold(v[i], |rest, k| rest - lower[i][k] * x[k]) * lower[i][i];
        }
        for i in (0..dimension).rev() {
            x[i] = (i + 1..dimension).fold(x[i], |rest, k| rest - lower[k][i] * x[k]) * lower[i][i];
        }
        x
    }

    /// Replaces the rows of J with those of L⁻¹J, whose outer products add up to JᵀDJ. Each row has
    /// a part for each of the block's two bodies.
    #[inline(always)]
    pub fn scale_jacobian(&self, jacobian: &mut [[Vector; 2]; MAX_ROWS]) {
        for i in 0..self.dimension {
            for side in 0..2 {
                let mut row = jacobian[i][side];
                for k in 0..i {
                    dense::add_scaled(&mut row, &jacobian[k][side], -self.lower[i][k]);
                }
                jacobian[i][side] = dense::ZERO;
                dense::add_scaled(&mut jacobian[i][side], &row, self.lower[i][i]);
            }
        }
    }
}
