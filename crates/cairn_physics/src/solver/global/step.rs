//! One Newton step: `(M + JᵀDJ) Δx = Jᵀγ₀ − Mx`.

use super::linear::dense::{self, Vector, ZERO};
use super::{Failure, Newton};

impl Newton {
    /// Builds the matrix from `slopes`, and factors it.
    pub(super) fn factor(&mut self) -> Result<(), Failure> {
        self.factorisations += 1;
        self.hessian.reset(&self.pattern, self.problem.bodies.iter().map(|body| body.mass));
        for (block, slope) in self.problem.blocks.iter().zip(&self.slopes) {
            let mut add = |[a, b]: &[Vector; 2], weight: f64| {
                let weight = weight * block.penalty;
                dense::add_outer(&mut self.hessian.diagonal[block.places.0], a, a, weight);
                if let Some(second) = block.places.1 {
                    dense::add_outer(&mut self.hessian.diagonal[second], b, b, weight);
                    dense::add_outer(&mut self.hessian.upper[block.coupling], a, b, weight);
                }
            };
            let rows = &self.problem.rows[block.rows.clone()];
            for (row, weight) in rows.iter().zip(slope.diagonal).filter(|&(_, weight)| weight > 0.0)
            {
                add(&row.jacobian, weight);
            }
            if let Some((along, weight)) = slope.sliding {
                let mut sum = [ZERO; 2];
                for (row, share) in rows.iter().zip(along) {
                    (0..2).for_each(|side| {
                        dense::add_scaled(&mut sum[side], &row.jacobian[side], share)
                    });
                }
                add(&sum, -weight);
            }
        }
        if self.hessian.factor(&self.pattern) { Ok(()) } else { Err(Failure::Indefinite) }
    }

    /// Puts the right-hand side in `step.x`.
    pub(super) fn find_imbalance(&mut self) {
        let (problem, step) = (&self.problem, &mut self.step);
        let momenta =
            problem.bodies.iter().zip(&self.guess.x).map(|(body, x)| dense::apply(&body.mass, x));
        step.x.clear();
        step.x.extend(momenta.map(|momentum| momentum.map(|p| -p)));
        for block in &problem.blocks {
            for i in block.rows.clone() {
                let places = std::iter::once(block.places.0).chain(block.places.1);
                for (place, jacobian) in places.zip(&problem.rows[i].jacobian) {
                    dense::add_scaled(&mut step.x[place], jacobian, self.offsets[i]);
                }
            }
        }
    }

    /// Fills in `step` from `offsets`. At its end, bodies and impulses are in balance exactly.
    pub(super) fn find_step(&mut self) {
        self.find_imbalance();
        let (problem, step) = (&self.problem, &mut self.step);
        self.hessian.solve(&self.pattern, &mut step.x);
        problem.speeds(&step.x, &mut step.speeds);
        step.impulses.clear();
        for (block, slope) in problem.blocks.iter().zip(&self.slopes) {
            let changes = slope.apply(&step.speeds[block.rows.clone()]);
            step.impulses.extend(
                block
                    .rows
                    .clone()
                    .zip(changes)
                    .map(|(i, change)| self.offsets[i] - block.penalty * change),
            );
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
