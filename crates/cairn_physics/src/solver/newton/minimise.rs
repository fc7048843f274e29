//! One round: Newton steps with an exact line search.

use super::dense::{self, Vector, ZERO};
use super::problem::Block;
use super::slope::{MAX_ROWS, Slope};
use super::{Failure, Newton};

/// The line search stops when the slope along the step is this share of what it was at the start.
const FLAT: f64 = 0.01;

const MAX_SEARCHES: usize = 30;

/// The most steps in a round. Those that reuse the factor are not otherwise counted.
const MAX_STEPS: usize = 50;

impl Newton {
    /// Returns whether the minimum was reached within the work allowed.
    ///
    /// With `hopeful`, the first step assumes that what is nearly touching will carry load. From a
    /// cold start it would otherwise take one step for each body in a stack to find that out.
    pub(super) fn minimise(&mut self, hopeful: bool) -> Result<bool, Failure> {
        // The substeps to come are each left their due.
        let limit =
            self.allowed.saturating_sub(self.substeps_left * crate::tuning::NEWTON_ITERATIONS[0]);
        for iteration in 0..MAX_STEPS {
            if self.descend() {
                return Ok(true);
            }
            let grace = if hopeful && iteration == 0 { 10.0 } else { 0.0 };
            if !self.factor_holds(grace) {
                if self.factorisations >= limit {
                    return Ok(false);
                }
                self.refactor(grace)?;
            }
            let slope: f64 = {
                let descent = self.step.clone();
                self.hessian.solve(&self.pattern, &mut self.step);
                -descent.iter().zip(&self.step).map(|(a, b)| dense::dot(a, b)).sum::<f64>()
            };
            self.problem.speeds(&self.step, &mut self.rates);
            let length = self.search(slope);
            if !length.is_finite() {
                return Err(Failure::Indefinite);
            }
            self.x
                .iter_mut()
                .zip(&self.step)
                .for_each(|(x, step)| dense::add_scaled(x, step, length));
            self.speeds
                .iter_mut()
                .zip(&self.rates)
                .for_each(|(speed, rate)| *speed += length * rate);
        }
        Ok(self.descend())
    }

    /// Projects the trial impulses, and puts the negative gradient in `step`. Returns whether that is
    /// too small to move any body by the tolerance.
    fn descend(&mut self) -> bool {
        let problem = &self.problem;
        self.step.clear();
        self.step.extend(
            problem
                .bodies
                .iter()
                .zip(&self.x)
                .map(|(body, x)| dense::apply(&body.mass, x).map(|p| -p)),
        );
        self.trials.resize(problem.rows.len(), 0.0);
        for block in &problem.blocks {
            for i in block.rows.clone() {
                self.trials[i] = self.anchors[i] - block.penalty * self.speeds[i];
                self.impulses[i] = self.trials[i];
            }
            block.cone.project(&mut self.impulses[block.rows.clone()]);
            for i in block.rows.clone() {
                for (place, jacobian) in places(block).zip(&problem.rows[i].jacobian) {
                    dense::add_scaled(&mut self.step[place], jacobian, self.impulses[i]);
                }
            }
        }
        let mut bodies = problem.bodies.iter().zip(&self.step);
        bodies.all(|(body, force)| {
            (0..6).all(|i| (force[i] * body.mobility[i]).abs() <= problem.tolerance[i / 3])
        })
    }

    fn slope(&self, block: &Block, grace: f64) -> Slope {
        let (trial, impulse) =
            (&self.trials[block.rows.clone()], &self.impulses[block.rows.clone()]);
        Slope::of(block.cone, trial, impulse, grace * block.penalty * block.tolerance)
    }

    /// While nothing slides and no contact opens or closes, the Hessian stays as it is.
    fn factor_holds(&self, grace: f64) -> bool {
        let mut blocks = self.problem.blocks.iter().zip(&self.factored);
        !self.factored.is_empty() && blocks.all(|(block, old)| self.slope(block, grace) == *old)
    }

    fn refactor(&mut self, grace: f64) -> Result<(), Failure> {
        if self.deadline.remaining() == 0.0 {
            return Err(Failure::OutOfTime);
        }
        self.factorisations += 1;
        self.factored.clear();
        self.hessian.reset(&self.pattern, self.problem.bodies.iter().map(|body| body.mass));
        for block in &self.problem.blocks {
            let slope = self.slope(block, grace);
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
            for (blend, weight) in slope.surface.iter().flatten() {
                let mut sum = [ZERO; 2];
                for (row, &share) in rows.iter().zip(blend) {
                    (0..2).for_each(|side| {
                        dense::add_scaled(&mut sum[side], &row.jacobian[side], share)
                    });
                }
                add(&sum, *weight);
            }
            self.factored.push(slope);
        }
        if self.hessian.factor(&self.pattern) { Ok(()) } else { Err(Failure::Indefinite) }
    }

    /// The length along `step` at which the objective is least: the root of its slope, which never
    /// falls, by Newton's method inside a bracket.
    fn search(&self, first_slope: f64) -> f64 {
        let (mut momentum, mut inertia) = (0.0, 0.0);
        for ((body, x), step) in self.problem.bodies.iter().zip(&self.x).zip(&self.step) {
            let push = dense::apply(&body.mass, step);
            momentum += dense::dot(&push, x);
            inertia += dense::dot(&push, step);
        }

        let (mut length, mut short, mut long) = (1.0, 0.0, f64::INFINITY);
        for _ in 0..MAX_SEARCHES {
            let (mut slope, mut curvature) = (momentum + length * inertia, inertia);
            for block in &self.problem.blocks {
                let (rates, mut trial) = (&self.rates[block.rows.clone()], [0.0; MAX_ROWS]);
                for (i, row) in block.rows.clone().enumerate() {
                    trial[i] = self.trials[row] - block.penalty * length * rates[i];
                }
                let mut impulse = trial;
                block.cone.project(&mut impulse);
                slope -=
                    rates.iter().zip(impulse).map(|(rate, impulse)| rate * impulse).sum::<f64>();
                curvature +=
                    block.penalty * Slope::of(block.cone, &trial, &impulse, 0.0).square(rates);
            }
            if slope.abs() <= FLAT * first_slope.abs() {
                break;
            }
            *(if slope < 0.0 { &mut short } else { &mut long }) = length;
            let guess = length - slope / curvature;
            length = if guess > short && guess < long {
                guess
            } else {
                short.midpoint(long.min(4.0 * length))
            };
        }
        length
    }
}

fn places(block: &Block) -> impl Iterator<Item = usize> {
    std::iter::once(block.places.0).chain(block.places.1)
}
