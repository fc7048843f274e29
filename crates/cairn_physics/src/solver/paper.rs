//! A step as Anitescu and Tasora take it: their Algorithm 2, around Algorithm 1 or any other method.

use cairn_ccp::{Cone, Iteration};

use super::Scene;
use super::batch::Batch;
use super::kernels::Pass;
use super::statement::Statement;
use super::system::{Block, Goal, System};
use crate::parallel::Team;
use crate::{Arithmetic, Method, Paper};

impl Batch {
    pub fn solve_as_printed(&mut self, team: Team, scene: &Scene, paper: &Paper) {
        self.residuals.clear();
        self.kick(team, scene);
        self.sweeps = match paper.arithmetic {
            Arithmetic::Fast => self.run_algorithm_1(team, scene, &paper.iteration),
            Arithmetic::Reference => self.run_reference(team, scene, &paper.iteration),
        } as u32;
        self.drift(team, scene);
        self.sweep(team, scene, Pass::Follow);
        self.conclude(team, scene, Method::Paper);
    }

    /// Steps 4 to 7; assembly has done the first three. Returns the sweeps.
    fn run_algorithm_1(&mut self, team: Team, scene: &Scene, iteration: &Iteration) -> usize {
        let enough = (iteration.tolerance > 0.0)
            .then(|| iteration.tolerance as f32 * self.sweep(team, scene, Pass::Gauge));
        self.sweep(team, scene, Pass::WarmStart);
        for sweep in 1..=iteration.max_sweeps {
            let residual = self.sweep(team, scene, Pass::Solve { goal: Goal::Push, first: false });
            if self.substep.measure {
                self.residuals.push(residual);
            }
            if enough.is_some_and(|enough| residual <= enough) {
                return sweep;
            }
        }
        iteration.max_sweeps
    }

    /// Returns the sweeps. A problem that is not finite keeps its warm start, and the commit stops
    /// whatever bodies that throws out of range.
    fn run_reference(&mut self, team: Team, scene: &Scene, iteration: &Iteration) -> usize {
        let (mut system, mut statement) = (System::default(), Statement::default());
        self.state(scene, &mut system);
        statement.add((&system, &self.movers.state), Goal::Push, |_| true);
        let solve = |(problem, guess)| iteration.solve_from(&problem, guess, &mut |_| {}).ok();
        let solution = statement.finish().and_then(solve);
        if let Some(solution) = &solution {
            let is_contact = |block: &&Block| matches!(block.cone, Cone::Friction { .. });
            let joints = system.blocks.iter().filter(|block| !is_contact(block));
            let blocks = system.blocks.iter().filter(is_contact).chain(joints);
            for (row, &impulse) in blocks.flat_map(|b| b.rows.clone()).zip(&solution.impulses) {
                system.rows[row].impulse = impulse as f32;
            }
            self.absorb(scene, &system);
        }
        self.sweep(team, scene, Pass::WarmStart);
        solution.map_or(0, |solution| solution.sweeps)
    }
}
