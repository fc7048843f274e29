use std::ops::Range;

use crate::cone::norm;
use crate::{Cone, Problem};

/// How sliding couples to the normal direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrictionLaw {
    /// Exact Coulomb friction: μ‖uₜ‖ is added to uₙ at every visit, so that a sliding contact stays
    /// closed.
    #[default]
    Coulomb,
    /// Anitescu's convex relaxation, in which a sliding contact opens at the speed μ‖uₜ‖.
    Convex,
}

/// Projected Gauss-Seidel over the blocks of a [`Problem`], from a cold start.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Iteration {
    /// The friction law to solve for.
    pub law: FrictionLaw,
    /// The most sweeps to run.
    pub max_sweeps: usize,
    /// The [residual](Solution::residual) at which to stop.
    pub tolerance: f64,
}

impl Default for Iteration {
    fn default() -> Self {
        Self { law: FrictionLaw::default(), max_sweeps: 20_000, tolerance: 1e-10 }
    }
}

/// What an [`Iteration`] reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// γ. It lies in the cones even if the iteration stopped early, and need not be unique.
    pub impulses: Vec<f64>,
    /// `u = Wγ + q`.
    pub velocities: Vec<f64>,
    /// `‖(γ − Π(γ − ηu))/η‖ / ‖q‖`, which is zero exactly at a solution.
    pub residual: f64,
    /// The sweeps that were run.
    pub sweeps: usize,
}

impl Iteration {
    /// Sweeps until the tolerance or the count is reached.
    pub fn solve(&self, problem: &Problem) -> Solution {
        let blocks: Vec<_> =
            problem.blocks().map(|(cone, rows)| Block::new(problem, cone, rows)).collect();
        let mut impulses = vec![0.0; problem.dimension()];
        for block in &blocks {
            block.cone.project(&mut impulses[block.rows.clone()]);
        }

        let mut update = Vec::new();
        let mut sweeps = 0;
        let mut residual = self.residual(problem, &blocks, &impulses);
        while residual > self.tolerance && sweeps < self.max_sweeps {
            for block in &blocks {
                block.update(problem, self.law, &impulses, &mut update);
                impulses[block.rows.clone()].copy_from_slice(&update);
            }
            sweeps += 1;
            residual = self.residual(problem, &blocks, &impulses);
        }

        let velocities = (0..impulses.len()).map(|row| problem.velocity(row, &impulses)).collect();
        Solution { impulses, velocities, residual, sweeps }
    }

    fn residual(&self, problem: &Problem, blocks: &[Block], impulses: &[f64]) -> f64 {
        let mut update = Vec::new();
        let mut sum = 0.0;
        for block in blocks {
            block.update(problem, self.law, impulses, &mut update);
            for (i, row) in block.rows.clone().enumerate() {
                sum += ((impulses[row] - update[i]) / block.step(i)).powi(2);
            }
        }
        let scale = norm(problem.free_velocity());
        sum.sqrt() / if scale > 0.0 { scale } else { 1.0 }
    }
}

/// One cone, with a step length for its normal rows and one for its friction rows.
///
/// Each is one over a bound on the largest eigenvalue of those rows' part of W. Together they keep
/// η·λmax at or under 2 for the whole block, however unequal the two parts are.
struct Block {
    cone: Cone,
    rows: Range<usize>,
    normal_step: f64,
    friction_step: f64,
}

impl Block {
    fn new(problem: &Problem, cone: Cone, rows: Range<usize>) -> Self {
        let step = |rows| match problem.eigenvalue_bound(rows) {
            bound if bound > 0.0 => bound.recip(),
            _ => 1.0,
        };
        let split = rows.start + cone.normal_rows();
        let (normal_step, friction_step) = (step(rows.start..split), step(split..rows.end));
        Self { cone, rows, normal_step, friction_step }
    }

    fn step(&self, row: usize) -> f64 {
        if row < self.cone.normal_rows() { self.normal_step } else { self.friction_step }
    }

    /// Writes `Π(γ − ηu)` for this block to `out`.
    fn update(&self, problem: &Problem, law: FrictionLaw, impulses: &[f64], out: &mut Vec<f64>) {
        out.clear();
        out.extend(self.rows.clone().map(|row| problem.velocity(row, impulses)));
        if law == FrictionLaw::Coulomb {
            let (normals, tangents) = out.split_at_mut(self.cone.normal_rows());
            let lift = self.cone.friction() * norm(tangents);
            normals.iter_mut().for_each(|normal| *normal += lift);
        }
        for (i, row) in self.rows.clone().enumerate() {
            out[i] = impulses[row] - self.step(i) * out[i];
        }
        self.cone.project_scaled(out, (self.normal_step / self.friction_step).sqrt());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solve(problem: &Problem, law: FrictionLaw) -> Solution {
        Iteration { law, ..Iteration::default() }.solve(problem)
    }

    #[test]
    fn the_convex_law_lifts_a_sliding_particle_and_coulombs_does_not() {
        let (mu, speed) = (0.5, 4.0);
        let cones = vec![Cone::Friction { coefficient: mu }];
        let identity = (0..3).map(|i| (i, i, 1.0));
        let problem = Problem::new(cones, identity, vec![0.0, speed, 0.0]).unwrap();

        let lift = solve(&problem, FrictionLaw::Convex).velocities[0];
        assert!((lift - mu * speed / (1.0 + mu * mu)).abs() < 1e-9);
        assert!(solve(&problem, FrictionLaw::Coulomb).velocities[0].abs() < 1e-9);
    }

    #[test]
    fn a_bounded_row_stops_at_its_bound() {
        let cones = vec![Cone::Interval { min: -1.0, max: 1.0 }];
        let problem = Problem::new(cones, [(0, 0, 2.0)], vec![-5.0]).unwrap();
        let solution = solve(&problem, FrictionLaw::Coulomb);
        assert_eq!((solution.impulses[0], solution.velocities[0]), (1.0, -3.0));
    }

    /// Four contacts with W = AAᵀ + I/10, for a random A whose rows differ in scale.
    fn random_problem(rng: &mut fastrand::Rng) -> Problem {
        const SIZE: usize = 12;
        let a: [[f64; 6]; SIZE] = std::array::from_fn(|_| {
            let scale = 0.5 + rng.f64() * 3.0;
            std::array::from_fn(|_| (rng.f64() - 0.5) * scale)
        });
        let entry = |i: usize, j: usize| (i, j, (0..6).map(|k| a[i][k] * a[j][k]).sum());
        let product = (0..SIZE * SIZE).map(|n| entry(n / SIZE, n % SIZE));
        let cones = (0..4).map(|_| Cone::Friction { coefficient: rng.f64() }).collect();
        let q = (0..SIZE).map(|_| rng.f64() - 0.5).collect();
        Problem::new(cones, product.chain((0..SIZE).map(|i| (i, i, 0.1))), q).unwrap()
    }

    #[test]
    fn convex_solutions_are_complementary_and_the_objective_never_rises() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..50 {
            let problem = random_problem(&mut rng);
            let after = |max_sweeps| {
                let iteration = Iteration { law: FrictionLaw::Convex, max_sweeps, tolerance: 0.0 };
                problem.objective(&iteration.solve(&problem).impulses)
            };
            assert!((0..10).all(|sweeps| after(sweeps + 1) <= after(sweeps) + 1e-12));

            let Solution { impulses, velocities, .. } = solve(&problem, FrictionLaw::Convex);
            for (cone, rows) in problem.blocks() {
                let (gamma, u) = (&impulses[rows.clone()], &velocities[rows]);
                assert!(u[0] >= cone.friction() * norm(&u[1..]) - 1e-8, "u is in the dual cone");
                assert!((0..3).map(|i| gamma[i] * u[i]).sum::<f64>().abs() < 1e-8);
            }
        }
    }
}
