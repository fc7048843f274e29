//! The linear law `Δγ = −DΔu` that stands in for a block's bounds during one Newton step.

#![allow(clippy::needless_range_loop)]

use super::bound::{MAX_ROWS, Rows};
use crate::solver::dense::{self, Vector};

/// D⁻¹ by its lower triangle, and after [`factor`](Self::factor) the L of `D⁻¹ = LLᵀ` with its diagonal
/// inverted. A row with a zero on the diagonal can bear no impulse.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stiffness {
    pub lower: [Rows; MAX_ROWS],
    pub rows: usize,
}

impl Stiffness {
    pub fn factor(&mut self) {
        let lower = &mut self.lower;
        for i in 0..self.rows {
            let mut pivot = lower[i][i];
            // Near a cone's wall the matrix is singular to within rounding.
            let least = 1e-14 * pivot;
            for j in 0..i {
                let entry = (0..j).fold(lower[i][j], |rest, k| rest - lower[i][k] * lower[j][k]);
                lower[i][j] = entry * lower[j][j];
                pivot -= lower[i][j] * lower[i][j];
            }
            lower[i][i] = if least > 0.0 { pivot.max(least).sqrt().recip() } else { 0.0 };
        }
    }

    /// Dv.
    #[inline]
    pub fn apply(&self, v: &[f64]) -> Rows {
        let (lower, mut x) = (&self.lower, [0.0; MAX_ROWS]);
        for i in 0..self.rows {
            x[i] = (0..i).fold(v[i], |rest, k| rest - lower[i][k] * x[k]) * lower[i][i];
        }
        for i in (0..self.rows).rev() {
            x[i] = (i + 1..self.rows).fold(x[i], |rest, k| rest - lower[k][i] * x[k]) * lower[i][i];
        }
        x
    }

    /// Replaces the rows of J with those of L⁻¹J, whose outer products add up to JᵀDJ.
    #[inline(always)]
    pub fn scale(&self, jacobian: &mut [[Vector; 2]; MAX_ROWS]) {
        for i in 0..self.rows {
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
