//! A step as Anitescu and Tasora take it: their Algorithm 2, around Algorithm 1 in SIMD or an `f64`
//! iteration of `cairn_ccp`. It replaces the base step when the settings ask for the papers'
//! method.
//!
//! [`contact`] and [`joint`] are the SIMD kernels of Algorithm 1. [`builder`] turns exported rows
//! into a problem of `cairn_ccp`, which the `f64` iteration solves and [`record`] keeps for the
//! user.
//!
//! Algorithm 1 is the projected iteration that finds the impulses, and Algorithm 2 is the time
//! step. The methods here write only the *batch*, a group of islands that are solved together: its
//! velocities, impulses, gaps, residuals and count of iterations.

// Indexed loops read like the equations, and unlike iterator adaptors they are always inlined.
#![allow(clippy::needless_range_loop)]

mod builder;
mod contact;
mod joint;
mod record;

use builder::ProblemBuilder;
use cairn_ccp::{Cone, Iteration};
use contact::ConeBundle;
use joint::RowBundle;
pub(crate) use record::Recorder;

use super::batch::Batch;
use super::model::{Block, Goal, SolverInput, System};
use super::pgs::{Bundles, Pass, Tables};
use super::stepper::SubstepSolver;
use crate::collision::MAX_POINTS;
use crate::parallel::Team;
use crate::simd::{Simd, WithSimd};
use crate::{Arithmetic, Method, Paper, SimdLevel};

/// Empty tables of bundles for Algorithm 1, whose kernels run at this SIMD level.
pub(super) fn bundles(level: SimdLevel) -> Box<dyn Bundles> {
    type Face<S> = ConeBundle<S, MAX_POINTS>;
    type All<S> = Tables<S, RowBundle<S>, ConeBundle<S, 1>, Face<S>, Face<S>>;
    struct New;
    impl WithSimd for New {
        type Output = Box<dyn Bundles>;

        fn with<S: Simd>(self, simd: S, _: SimdLevel) -> Self::Output {
            Box::new(All::new(simd))
        }
    }
    level.dispatch(New)
}

impl SubstepSolver for Paper {
    const METHOD: Method = Method::Paper;

    fn solve(&mut self, batch: &mut Batch, team: Team, input: &SolverInput, _: u32) -> bool {
        batch.iterations = match self.arithmetic {
            Arithmetic::Fast => batch.run_algorithm_1(team, input, &self.iteration),
            Arithmetic::Reference => batch.run_reference(team, input, &self.iteration),
        } as u32;
        true
    }

    /// Only updates the gaps, since Anitescu and Tasora leave the speed that corrects an overlap in
    /// the velocities.
    fn relax(&mut self, batch: &mut Batch, team: Team, input: &SolverInput) {
        batch.iterate(team, input, Pass::UpdateGaps);
    }
}

impl Batch {
    /// Runs steps 4 to 7 of Algorithm 1, which iterate, in the SIMD kernels. Assembly has done the
    /// first three, which prepare. Returns the count of iterations. A `tolerance` of zero never
    /// stops early, and any other is relative to the residual at zero impulses.
    fn run_algorithm_1(&mut self, team: Team, input: &SolverInput, iteration: &Iteration) -> usize {
        let tolerance = (iteration.tolerance > 0.0)
            .then(|| iteration.tolerance as f32 * self.iterate(team, input, Pass::ResidualScale));
        self.iterate(team, input, Pass::WarmStart);
        for count in 1..=iteration.max_sweeps {
            let residual =
                self.iterate(team, input, Pass::Solve { goal: Goal::Push, first: false });
            if self.substep.measures_residual {
                self.residuals.push(residual);
            }
            if tolerance.is_some_and(|tolerance| residual <= tolerance) {
                return count;
            }
        }
        iteration.max_sweeps
    }

    /// Solves the exported problem with `cairn_ccp`, in `f64`. Returns the count of iterations. A
    /// problem that is not finite keeps its warm start. Any body that this throws out of range is
    /// stopped when the results are stored.
    fn run_reference(&mut self, team: Team, input: &SolverInput, iteration: &Iteration) -> usize {
        let (mut system, mut builder) = (System::default(), ProblemBuilder::default());
        self.export_rows(input, &mut system);
        builder.add((&system, &self.bodies.state), Goal::Push, |_| true);
        let solve = |(problem, guess)| iteration.solve_from(&problem, guess, &mut |_| {}).ok();
        let solution = builder.finish().and_then(solve);
        if let Some(solution) = &solution {
            // The builder has put the contacts' rows first.
            let is_contact = |block: &&Block| matches!(block.cone, Cone::Friction { .. });
            let joints = system.blocks.iter().filter(|block| !is_contact(block));
            let blocks = system.blocks.iter().filter(is_contact).chain(joints);
            for (row, &impulse) in blocks.flat_map(|b| b.rows.clone()).zip(&solution.impulses) {
                system.rows[row].impulse = impulse as f32;
            }
            self.import_impulses(input, &system);
        }
        self.iterate(team, input, Pass::WarmStart);
        solution.map_or(0, |solution| solution.sweeps)
    }
}
