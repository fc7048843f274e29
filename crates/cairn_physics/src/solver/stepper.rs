//! The loop over a step's substeps, which is the same for every method, and each method's part in
//! it.
//!
//! A substep integrates velocities, solves with bias, integrates positions, and relaxes. The base
//! step uses [`PgsSolver`]. Refinement also uses the two *global* solvers, Newton's method and
//! shock propagation. They work on the batch's constraints *exported* as scalar rows, in a
//! [`System`].
//!
//! A *batch* is a group of islands that are solved together. A step writes only the batch and the
//! method's own working memory, and nothing in the scene. PGS is projected Gauss-Seidel.

use super::batch::Batch;
use super::global::{Failure, Newton, Pattern, ProblemSource, Propagation};
use super::model::{Goal, SolverInput, System};
use super::pgs::Pass;
use crate::Method;
use crate::graph::{Constraint, Link};
use crate::parallel::Team;
use crate::tuning::MAX_TENSION_ROUNDS;

/// Newton's method steadies taut joints by damper rows. A substep is solved again if the tensions
/// that it found would strengthen those dampers by over this factor.
const MAX_DAMPING_GROWTH: f32 = 1.5;

/// A way to find the impulses of a substep.
pub(super) trait SubstepSolver {
    /// The name under which the method is reported.
    const METHOD: Method;

    /// Finds the velocities by which the bodies move, with errors of position pushed out. Returns
    /// whether it succeeded.
    fn solve(&mut self, batch: &mut Batch, team: Team, input: &SolverInput, substep: u32) -> bool;

    /// Runs once the bodies have moved. Takes the bias out of their velocities, so that the bias
    /// adds no energy, and brings the gaps up to date.
    fn relax(&mut self, batch: &mut Batch, team: Team, input: &SolverInput);
}

/// Takes an assembled batch through its step. Returns whether every substep was solved.
pub(super) fn step<S: SubstepSolver>(
    batch: &mut Batch,
    team: Team,
    input: &SolverInput,
    solver: &mut S,
) -> bool {
    batch.residuals.clear();
    for substep in 0..batch.substep.count {
        batch.integrate_velocities(team, input);
        if !solver.solve(batch, team, input, substep) {
            return false;
        }
        batch.integrate_positions(team, input);
        solver.relax(batch, team, input);
        batch.finish_tumbling(team, input, substep + 1 == batch.substep.count);
    }
    batch.measure_error(team, input, S::METHOD);
    true
}

/// The base step, which every awake island takes: a fixed count of PGS iterations, with trees of
/// joints solved directly.
pub(super) struct PgsSolver;

impl PgsSolver {
    /// Runs a substep's PGS iterations towards one goal.
    fn iterate(batch: &mut Batch, team: Team, input: &SolverInput, goal: Goal) {
        for iteration in 0..batch.substep.iterations {
            let residual = batch.iterate(team, input, Pass::Solve { goal, first: iteration == 0 });
            if batch.substep.measures_residual {
                batch.residuals.push(residual);
            }
        }
    }
}

impl SubstepSolver for PgsSolver {
    const METHOD: Method = Method::Sweep;

    fn solve(&mut self, batch: &mut Batch, team: Team, input: &SolverInput, substep: u32) -> bool {
        if substep == 0 {
            batch.iterations = batch.substep.total_iterations();
            batch.iterate(team, input, Pass::WarmStart);
        }
        batch.trim_warm_start(team, input);
        Self::iterate(batch, team, input, Goal::Push);
        let is_last = substep + 1 == batch.substep.count;
        let Batch { direct, bundles, bodies, substep, .. } = batch;
        direct.solve(team, input, &mut **bundles, bodies, substep.h, is_last);
        true
    }

    fn relax(&mut self, batch: &mut Batch, team: Team, input: &SolverInput) {
        Self::iterate(batch, team, input, Goal::Relax);
    }
}

/// Newton's method, on a batch of one island.
pub(super) struct NewtonSolver<'a> {
    /// The solver's state.
    pub newton: &'a mut Newton,
    /// The sparsity pattern of the island's matrix.
    pub pattern: &'a Pattern,
    /// The rows of the present substep, and working memory for exporting them again.
    pub systems: &'a mut [System; 2],
}

impl NewtonSolver<'_> {
    /// Solves a substep, in several rounds if need be.
    ///
    /// A joint's geometric stiffness, with which it pulls its bodies into line, comes from its
    /// tension in the last substep. Where the tension has leapt, as when a chain snaps taut, the
    /// substep is solved again with the new tension.
    fn solve_rounds(&mut self, batch: &mut Batch, input: &SolverInput) -> Result<(), Failure> {
        let Self { newton, pattern, systems: [system, stiffer] } = self;
        for round in 1..=MAX_TENSION_ROUNDS {
            let spent_before = newton.factorisations;
            newton.solve(problem_source(batch, system), pattern)?;
            // A second solve that is cut short is far worse than none.
            if round == MAX_TENSION_ROUNDS
                || !input.graph.islands[batch.islands[0]].has_joints()
                || !newton.can_afford(2 * (newton.factorisations - spent_before))
            {
                break;
            }
            if newton.last_solve_converged {
                newton.write_impulses(system);
            }
            batch.import_impulses(input, system);
            batch.export_rows(input, stiffer);
            if stiffer.total_damping() <= MAX_DAMPING_GROWTH * system.total_damping() {
                break;
            }
            std::mem::swap(system, stiffer);
        }
        Ok(())
    }
}

impl SubstepSolver for NewtonSolver<'_> {
    const METHOD: Method = Method::Newton;

    fn solve(&mut self, batch: &mut Batch, team: Team, input: &SolverInput, _: u32) -> bool {
        batch.iterate(team, input, Pass::Relinearise);
        batch.export_rows(input, &mut self.systems[0]);
        self.newton.next_substep();
        let solved = self.solve_rounds(batch, input).is_ok();
        if solved {
            self.newton.write_corrected_velocities(
                &self.systems[0],
                self.pattern,
                &mut batch.bodies.velocities,
            );
        }
        solved
    }

    fn relax(&mut self, batch: &mut Batch, team: Team, input: &SolverInput) {
        let system = &mut self.systems[0];
        self.newton.write_relaxed_velocities(system, self.pattern, &mut batch.bodies.velocities);
        // Where a motor is jammed, the impulses of an unfinished solve grow with every iteration,
        // and would wreck the next warm start. But a joint that can break must know its load.
        let can_break = |link: &Link| match link.constraint {
            Constraint::Joint(joint) => input.joints[joint].is_breakable(),
            Constraint::Contact(_) | Constraint::Custom(_) => false,
        };
        if self.newton.last_solve_converged
            || input.graph.islands[batch.islands[0]].links.iter().any(can_break)
        {
            self.newton.write_impulses(system);
        }
        batch.import_impulses(input, system);
        batch.iterate(team, input, Pass::UpdateGaps);
    }
}

/// Shock propagation, which solves a pile one body at a time from the ground up, on a batch of one
/// island. It leaves errors of position to the springs of later base steps.
pub(super) struct PropagationSolver<'a> {
    pub propagation: &'a mut Propagation,
    /// The rows of the present substep.
    pub system: &'a mut System,
    /// Whether loads are wanted as an estimate even if they are no solution.
    pub must_estimate: bool,
}

impl SubstepSolver for PropagationSolver<'_> {
    const METHOD: Method = Method::Propagation;

    fn solve(&mut self, batch: &mut Batch, _: Team, input: &SolverInput, _: u32) -> bool {
        batch.export_rows(input, self.system);
        let (body_count, level) = (batch.layout.owned().len(), input.settings.max_simd_level);
        let solved = self.propagation.solve(
            problem_source(batch, self.system),
            body_count,
            level,
            self.must_estimate,
        );
        self.propagation.write_velocities(&mut batch.bodies.velocities);
        // Propagation takes the step as one substep, which is too coarse for a bounce.
        solved && !batch.bounced[0]
    }

    fn relax(&mut self, batch: &mut Batch, team: Team, input: &SolverInput) {
        self.propagation.write_impulses(self.system);
        batch.import_impulses(input, self.system);
        batch.iterate(team, input, Pass::UpdateGaps);
    }
}

/// What a global solver reads of a batch, whose rows have been exported to `system`.
pub(super) fn problem_source<'a>(batch: &'a Batch, system: &'a System) -> ProblemSource<'a> {
    let Batch { bodies, layout, substep, .. } = batch;
    ProblemSource { system, bodies: &bodies.state, first_body: layout.owned().start, substep }
}
