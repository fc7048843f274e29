//! One Newton step: `(M + JᵀDJ) Δx = Jᵀγ₀ − Mx`.

use super::linear::Pattern;
use super::newton::{Failure, Newton};
use crate::solver::dense::{self, Vector, ZERO};

impl Newton {
    /// Builds the matrix from `slopes`, and factors it.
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
        for (block, slope) in self.problem.blocks.iter().zip(&self.slopes) {
            let rows = &self.problem.rows[block.rows.clone()];
            // D is a diagonal less ttᵀ, so sliding is one more row.
            let (mut sliding, mut softening) = ([ZERO; 2], 0.0);
            if let Some((along, weight)) = slope.sliding {
                for (row, share) in rows.iter().zip(along) {
                    dense::add_scaled(&mut sliding[0], &row.jacobian[0], share);
                    dense::add_scaled(&mut sliding[1], &row.jacobian[1], share);
                }
                softening = -weight;
            }
            let terms = rows.iter().map(|row| &row.jacobian).zip(slope.diagonal);
            let (first, second) = block.places;
            let coupling = second.map(|second| (second, pattern.block(first, second)));
            for ([a, b], weight) in terms.chain([(&sliding, softening)]) {
                if weight == 0.0 {
                    continue;
                }
                let weight = weight * block.penalty;
                dense::add_outer(&mut self.hessian.diagonal[first], a, a, weight);
                if let Some((second, coupling)) = coupling {
                    dense::add_outer(&mut self.hessian.diagonal[second], b, b, weight);
                    dense::add_outer(&mut self.hessian.upper[coupling], a, b, weight);
                }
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
            for (row, &offset) in rows.zip(&self.offsets[block.rows.clone()]) {
                dense::add_scaled(&mut sums[0], &row.jacobian[0], offset);
                dense::add_scaled(&mut sums[1], &row.jacobian[1], offset);
            }
            dense::add_scaled(&mut imbalance[block.places.0], &sums[0], 1.0);
            if let Some(second) = block.places.1 {
                dense::add_scaled(&mut imbalance[second], &sums[1], 1.0);
            }
        }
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
        for (block, slope) in self.problem.blocks.iter().zip(&self.slopes) {
            let changes = slope.apply(&step.speeds[block.rows.clone()]);
            for (impulse, change) in step.impulses[block.rows.clone()].iter_mut().zip(changes) {
                *impulse -= block.penalty * change;
            }
        }
    }

    /// Takes this share of the step.
    pub(super) fn advance(&mut self, share: f64) {
        self.advance_bodies(share);
        let ends = self.guess.impulses.iter_mut().zip(&self.step.impulses);
        ends.for_each(|(impulse, end)| *impulse += share * (end - *impulse));
    }

    pub(super) fn advance_bodies(&mut self, share: f64) {
        let (guess, step) = (&mut self.guess, &self.step);
        guess.x.iter_mut().zip(&step.x).for_each(|(x, step)| dense::add_scaled(x, step, share));
        guess.speeds.iter_mut().zip(&step.speeds).for_each(|(speed, step)| *speed += share * step);
    }
}
