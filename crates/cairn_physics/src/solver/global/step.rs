//! The linear algebra of one Newton step, with the impulse offsets δ:
//!
//! ```text
//! (M + JᵀDJ) Δx = Jᵀ(γ + δ) − Mx,    Δγ = δ − DJΔx
//! ```
//!
//! x is the changes of the bodies' velocities, γ the impulses, and D the stiffness of each *block*
//! of rows, such as a contact's. δ is what the step would add to γ if no body moved. M is
//! the mass matrix, and J the Jacobian. The `iterate` holds x, γ as `impulses`, and Jx as `speeds`.
//! The `step` holds the changes of these in one iteration, and is not a step in time.
//!
//! The interior-point iteration and `newton` call these methods. They read the solver's `problem`,
//! `stiffnesses` and `impulse_offsets`, and write only its `hessian`, `step`, `iterate` and count
//! of factorisations.

use super::bounds::MAX_ROWS;
use super::linear::Pattern;
use super::newton::{Failure, Newton};
use super::problem::{Block, ThirdTerm};
use crate::solver::dense::{self, Matrix, Vector, ZERO};

impl Newton {
    /// Assembles `M + JᵀDJ` in `hessian`, and factors it. `stiffnesses` holds each block's D, as
    /// the Cholesky factor of D⁻¹. `pattern` says which pairs of bodies have entries in the matrix.
    pub(super) fn factor(&mut self, pattern: &Pattern) -> Result<(), Failure> {
        self.factorisations += 1;
        self.hessian.reset(pattern, self.problem.bodies.iter().map(|body| body.mass));
        let definite = self.simd_level.vectorize(
            #[inline(always)]
            || {
                self.add_stiffness(pattern);
                self.hessian.factor(pattern)
            },
        );
        if definite { Ok(()) } else { Err(Failure::Indefinite) }
    }

    /// Adds JᵀDJ to the matrix. `scale_jacobian` turns a block's J into an S with SᵀS = JᵀDJ.
    #[inline(always)]
    fn add_stiffness(&mut self, pattern: &Pattern) {
        let mut rows = [[ZERO; 2]; MAX_ROWS];
        for (block, stiffness) in self.problem.blocks.iter().zip(&self.stiffnesses) {
            for (scaled, row) in rows.iter_mut().zip(&self.problem.rows[block.rows.clone()]) {
                *scaled = [row.jacobian(0), row.jacobian(1)];
            }
            stiffness.scale_jacobian(&mut rows);
            let (rows, (first, second)) = (&rows[..stiffness.dimension], block.bodies);
            add_products(&mut self.hessian.diagonal[first], rows, [0, 0]);
            if let Some(second) = second {
                add_products(&mut self.hessian.diagonal[second], rows, [1, 1]);
                add_products(&mut self.hessian.upper[pattern.block(first, second)], rows, [0, 1]);
            }
        }
        // A block with a third body, such as a gear, also couples that body to each of its other
        // two.
        for &ThirdTerm { block, body: third, ref jacobians } in &self.problem.third_terms {
            let (Block { rows: range, bodies, .. }, stiffness) =
                (&self.problem.blocks[block], &self.stiffnesses[block]);
            for (side, body) in std::iter::once(bodies.0).chain(bodies.1).enumerate() {
                for (i, row) in self.problem.rows[range.clone()].iter().enumerate() {
                    rows[i] = [jacobians[i], row.jacobian(side)];
                }
                stiffness.scale_jacobian(&mut rows);
                let rows = &rows[..stiffness.dimension];
                if side == 0 {
                    add_products(&mut self.hessian.diagonal[third], rows, [0, 0]);
                }
                let coupling = pattern.block(body.min(third), body.max(third));
                let order = if third < body { [0, 1] } else { [1, 0] };
                add_products(&mut self.hessian.upper[coupling], rows, order);
            }
        }
    }

    /// Puts the right-hand side, `Jᵀ(γ + δ) − Mx`, in `step.x`.
    #[inline(always)]
    pub(super) fn assemble_right_hand_side(&mut self) {
        let (problem, rhs) = (&self.problem, &mut self.step.x);
        rhs.clear();
        rhs.resize(problem.bodies.len(), ZERO);
        for ((rhs, body), x) in rhs.iter_mut().zip(&problem.bodies).zip(&self.iterate.x) {
            dense::add_scaled(rhs, &dense::transpose_mul(&body.mass, x), -1.0);
        }
        for block in &problem.blocks {
            let mut sums: [Vector; 2] = [ZERO; 2];
            let rows = problem.rows[block.rows.clone()].iter();
            for (row, i) in rows.zip(block.rows.clone()) {
                let impulse = self.iterate.impulses[i] + self.impulse_offsets[i];
                dense::add_scaled(&mut sums[0], &row.jacobian(0), impulse);
                dense::add_scaled(&mut sums[1], &row.jacobian(1), impulse);
            }
            dense::add_scaled(&mut rhs[block.bodies.0], &sums[0], 1.0);
            if let Some(second) = block.bodies.1 {
                dense::add_scaled(&mut rhs[second], &sums[1], 1.0);
            }
        }
        problem
            .add_third_impulses(|row| self.iterate.impulses[row] + self.impulse_offsets[row], rhs);
    }

    /// Solves for `step` with the current factor and δ. After advancing by a `step_length` of one,
    /// `Mx = Jᵀγ` holds exactly.
    pub(super) fn find_step(&mut self, pattern: &Pattern) {
        self.simd_level.vectorize(
            #[inline(always)]
            || {
                self.assemble_right_hand_side();
                self.hessian.solve(pattern, &mut self.step.x);
                self.problem.multiply_jacobian(&self.step.x, &mut self.step.speeds);
            },
        );
        let step = &mut self.step;
        step.impulses.clone_from(&self.impulse_offsets);
        for (block, stiffness) in self.problem.blocks.iter().zip(&self.stiffnesses) {
            let changes = stiffness.apply(&step.speeds[block.rows.clone()]);
            for (impulse, change) in step.impulses[block.rows.clone()].iter_mut().zip(changes) {
                *impulse -= change;
            }
        }
    }

    /// Adds `step_length` times the step to the iterate.
    pub(super) fn advance(&mut self, step_length: f64) {
        self.advance_bodies(step_length);
        let changes = self.iterate.impulses.iter_mut().zip(&self.step.impulses);
        changes.for_each(|(impulse, change)| *impulse += step_length * change);
    }

    /// Advances x and Jx along the step, and leaves γ as it is.
    pub(super) fn advance_bodies(&mut self, step_length: f64) {
        let (iterate, step) = (&mut self.iterate, &self.step);
        iterate
            .x
            .iter_mut()
            .zip(&step.x)
            .for_each(|(x, step)| dense::add_scaled(x, step, step_length));
        iterate
            .speeds
            .iter_mut()
            .zip(&step.speeds)
            .for_each(|(speed, step)| *speed += step_length * step);
    }
}

/// Adds `JₐᵀJ_b` to `sum`, where a and b each pick one of the two bodies of every row.
#[inline(always)]
fn add_products(sum: &mut Matrix, rows: &[[Vector; 2]], [a, b]: [usize; 2]) {
    let mut result = *sum;
    for row in rows {
        dense::add_outer(&mut result, &row[a], &row[b], 1.0);
    }
    *sum = result;
}
