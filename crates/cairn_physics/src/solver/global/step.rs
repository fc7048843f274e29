//! One Newton step: `(M + JᵀDJ) Δx = Jᵀ(γ + δ) − Mx`, and `Δγ = δ − DJΔx`, where δ is `offsets`.

use super::bound::MAX_ROWS;
use super::linear::Pattern;
use super::newton::{Failure, Newton};
use super::problem::{Block, Carried};
use crate::solver::dense::{self, Matrix, Vector, ZERO};

impl Newton {
    /// Builds the matrix from `stiffnesses`, and factors it.
    pub(super) fn factor(&mut self, pattern: &Pattern) -> Result<(), Failure> {
        self.factorisations += 1;
        self.hessian.reset(pattern, self.problem.bodies.iter().map(|body| body.mass));
        let definite = self.level.vectorize(
            #[inline(always)]
            || {
                self.add_stiffness(pattern);
                self.hessian.factor(pattern)
            },
        );
        if definite { Ok(()) } else { Err(Failure::Indefinite) }
    }

    /// Adds JᵀDJ to the matrix.
    #[inline(always)]
    fn add_stiffness(&mut self, pattern: &Pattern) {
        let mut rows = [[ZERO; 2]; MAX_ROWS];
        for (block, stiffness) in self.problem.blocks.iter().zip(&self.stiffnesses) {
            for (scaled, row) in rows.iter_mut().zip(&self.problem.rows[block.rows.clone()]) {
                *scaled = row.jacobian;
            }
            stiffness.scale(&mut rows);
            let (rows, (first, second)) = (&rows[..stiffness.rows], block.places);
            add_products(&mut self.hessian.diagonal[first], rows, [0, 0]);
            if let Some(second) = second {
                add_products(&mut self.hessian.diagonal[second], rows, [1, 1]);
                add_products(&mut self.hessian.upper[pattern.block(first, second)], rows, [0, 1]);
            }
        }
        for &Carried { block, place, ref jacobian } in &self.problem.carried {
            let Block { rows, places, .. } = &self.problem.blocks[block];
            let [stiffness, ..] = self.stiffnesses[block].apply(&[1.0]);
            dense::add_outer(&mut self.hessian.diagonal[place], jacobian, jacobian, stiffness);
            let wheels = std::iter::once(places.0).chain(places.1);
            for (wheel, on_wheel) in wheels.zip(&self.problem.rows[rows.start].jacobian) {
                let [a, b] =
                    if wheel < place { [on_wheel, jacobian] } else { [jacobian, on_wheel] };
                let coupling = pattern.block(wheel.min(place), wheel.max(place));
                dense::add_outer(&mut self.hessian.upper[coupling], a, b, stiffness);
            }
        }
    }

    /// Puts the right-hand side in `step.x`.
    #[inline(always)]
    pub(super) fn find_imbalance(&mut self) {
        let (problem, imbalance) = (&self.problem, &mut self.step.x);
        imbalance.clear();
        imbalance.resize(problem.bodies.len(), ZERO);
        for ((imbalance, body), x) in imbalance.iter_mut().zip(&problem.bodies).zip(&self.guess.x) {
            dense::add_scaled(imbalance, &dense::apply(&body.mass, x), -1.0);
        }
        for block in &problem.blocks {
            let mut sums: [Vector; 2] = [ZERO; 2];
            let rows = problem.rows[block.rows.clone()].iter();
            for (row, i) in rows.zip(block.rows.clone()) {
                let offset = self.guess.impulses[i] + self.offsets[i];
                dense::add_scaled(&mut sums[0], &row.jacobian[0], offset);
                dense::add_scaled(&mut sums[1], &row.jacobian[1], offset);
            }
            dense::add_scaled(&mut imbalance[block.places.0], &sums[0], 1.0);
            if let Some(second) = block.places.1 {
                dense::add_scaled(&mut imbalance[second], &sums[1], 1.0);
            }
        }
        problem.load_carriers(|row| self.guess.impulses[row] + self.offsets[row], imbalance);
    }

    /// Fills in `step` from `offsets`. At its end, bodies and impulses are in balance exactly.
    pub(super) fn find_step(&mut self, pattern: &Pattern) {
        self.level.vectorize(
            #[inline(always)]
            || {
                self.find_imbalance();
                self.hessian.solve(pattern, &mut self.step.x);
                self.problem.speeds(&self.step.x, &mut self.step.speeds);
            },
        );
        let step = &mut self.step;
        step.impulses.clone_from(&self.offsets);
        for (block, stiffness) in self.problem.blocks.iter().zip(&self.stiffnesses) {
            let changes = stiffness.apply(&step.speeds[block.rows.clone()]);
            for (impulse, change) in step.impulses[block.rows.clone()].iter_mut().zip(changes) {
                *impulse -= change;
            }
        }
    }

    /// Takes this share of the step.
    pub(super) fn advance(&mut self, share: f64) {
        self.advance_bodies(share);
        let changes = self.guess.impulses.iter_mut().zip(&self.step.impulses);
        changes.for_each(|(impulse, change)| *impulse += share * change);
    }

    pub(super) fn advance_bodies(&mut self, share: f64) {
        let (guess, step) = (&mut self.guess, &self.step);
        guess.x.iter_mut().zip(&step.x).for_each(|(x, step)| dense::add_scaled(x, step, share));
        guess.speeds.iter_mut().zip(&step.speeds).for_each(|(speed, step)| *speed += share * step);
    }
}

/// Adds the outer product of these two sides of every row.
#[inline(always)]
fn add_products(sum: &mut Matrix, rows: &[[Vector; 2]], [a, b]: [usize; 2]) {
    let mut result = *sum;
    for row in rows {
        dense::add_outer(&mut result, &row[a], &row[b], 1.0);
    }
    *sum = result;
}
