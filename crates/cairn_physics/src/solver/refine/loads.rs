//! Takes a step again by a global solver, and has the island remember the loads that were found.
//! The global solvers are Newton's method and shock propagation, which solves a pile one body at a
//! time.
//!
//! A *remembered load* is the force that a constraint carries with no position error. The *base
//! step* is the fixed count of PGS iterations that every awake island takes. A *wedge* is a set of
//! overlaps whose normals nearly oppose each other. The *push-out* is the correction of overlaps.
//! The *applied loads* are gravity and other external forces.
//!
//! A *job* solves one island again, in its own *batch*, a copy of the island's bodies and
//! constraints. These methods read the scene through `SolverInput`, and write only the job and the
//! workspace. A result that is *kept* replaces the base step's later, and takes the remembered
//! loads into the scene with it. An *error* is the deepest overlap or widest joint gap, as a share
//! of the thinner shape's width. An *essential* solve runs whatever the time budget, and any other
//! is *optional*.

use super::{DEEP_OVERLAP, Job, Task, Workspace, new_batch};
use crate::Method;
use crate::solver::batch::Batch;
use crate::solver::global::Pattern;
use crate::solver::model::{SolverInput, Substep, System};
use crate::solver::schedule::{NewtonPlan, Strategy};
use crate::solver::stepper::{NewtonSolver, PgsSolver, PropagationSolver, step};
use crate::solver::work;
use crate::tuning::{LARGE_ERROR, POSITION_TOLERANCE};

/// Impulses are those of an impact if the applied loads account for under this share of them.
const MIN_APPLIED_SHARE: f32 = 0.5;

/// A wedge's solve without push-out is kept if its error is under this share of the base step's,
/// which shows that the base step deepened the overlap.
const MAX_WEDGE_ERROR_RATIO: f32 = 0.95;

/// Newton's method may fall back on the convex relaxation of friction, which lifts sliding contacts
/// apart. This is the most lift allowed, as a share of the base step's error. It is small because
/// the bodies keep the speed of the lift.
const MAX_DILATION: f32 = 0.05;
/// A step on estimated loads, or an optional solve that is unfinished, is kept if its error is
/// under this share of the base step's.
const MAX_INEXACT_ERROR_RATIO: f32 = 0.5;

impl Job {
    /// Takes the step by shock propagation. Returns whether that solved the island.
    pub(super) fn step_by_propagation(&mut self, task: Task, workspace: &mut Workspace) -> bool {
        let Task { team, input, .. } = task;
        let Workspace { propagation, systems: [system, _], spare, .. } = workspace;
        let cost = work::of_propagation(self.island(input));
        self.add_work(Method::Propagation, cost);
        // The global solvers take rigid rows, here in one substep.
        self.batch.assemble(team, input, task.base.for_global(1));
        let must_estimate = self.uses_estimated_loads();
        if !step(
            &mut self.batch,
            team,
            input,
            &mut PropagationSolver { propagation, system, must_estimate },
        ) {
            return false;
        }
        self.keep_if_error_under(f32::INFINITY);
        // The rows are copied only if the user has asked to export the step's problem.
        self.problem = task.keeps_problem.then(|| system.clone());
        self.remember_loads(input, system, propagation.applied_load_share());
        if let Some(at_rest) = self.assemble_at_rest(task, spare) {
            self.add_work(Method::Propagation, cost);
            let solver = &mut PropagationSolver { propagation, system, must_estimate: false };
            if step(at_rest, team, input, solver) {
                self.remember_loads(input, system, 1.0);
            }
        }
        true
    }

    /// Takes the step by Newton's method, and keeps the result if it is better than the base
    /// step's.
    pub(super) fn step_by_newton(
        &mut self,
        task: Task,
        plan: NewtonPlan,
        pattern: &Pattern,
        workspace: &mut Workspace,
    ) {
        let (Task { team, input, .. }, Workspace { newton, systems, spare, .. }) =
            (task, workspace);
        // Returns whether the step has a result, and whether it converged with its whole push-out.
        let mut try_solve = |job: &mut Self, substep: Substep| {
            job.batch.assemble(team, input, substep);
            newton.begin(input, plan.iterations, plan.substeps);
            newton.budget_limit = plan.budget_limit;
            let solved =
                step(&mut job.batch, team, input, &mut NewtonSolver { newton, pattern, systems });
            job.report.factorisations += newton.factorisations;
            // The statistics report the work that the time budget denied.
            if newton.hit_budget_limit {
                job.cut_work =
                    plan.iterations.saturating_sub(newton.factorisations) * plan.iteration_work;
            }
            job.add_work(Method::Newton, newton.factorisations.saturating_mul(plan.iteration_work));
            (solved, solved && newton.converged && !newton.push_was_limited)
        };
        let substep = task.base.for_global(plan.substeps);
        let (mut solved, is_sound) = try_solve(self, substep);
        // No velocities open a wedge, or only huge ones do. So a wedge is solved without push-out.
        // An infinite `max_shallow_error` turns it off, by leaving every overlap to a position
        // correction after the solve.
        let may_be_wedged =
            self.request.assessment.error > LARGE_ERROR && !self.island(input).has_joints();
        let is_wedged = may_be_wedged
            && self.request.essential
            && (!is_sound || self.batch.check_energy(team, input, 0).has_blown_up());
        if is_wedged {
            (solved, _) = try_solve(self, Substep { max_shallow_error: f32::INFINITY, ..substep });
        }
        // A result with much lift (`dilation`) is dropped, since sliding bodies would hop.
        if !solved || newton.dilation > MAX_DILATION * self.report.error_before.max(DEEP_OVERLAP) {
            return;
        }
        // Always dropping an unfinished solve lets arches fall; always keeping it adds energy.
        self.keep_if_error_under(match (newton.converged, self.request.essential) {
            // Without push-out a wedge stays as it is, where the base step may be parting it.
            _ if is_wedged => MAX_WEDGE_ERROR_RATIO * self.report.error_before,
            (true, _) => self.report.error_before.max(LARGE_ERROR),
            (false, true) => self.report.error_before.max(POSITION_TOLERANCE),
            (false, false) => MAX_INEXACT_ERROR_RATIO * self.report.error_before,
        });
        self.batch.residuals.extend(newton.residuals.iter().flatten());
        self.problem = task.keeps_problem.then(|| systems[0].clone());
        if !(self.report.kept && newton.last_solve_converged) {
            return;
        }
        self.remember_loads(input, &mut systems[0], newton.applied_load_share());
        let left = plan.iterations.saturating_sub(newton.factorisations);
        if let Some(at_rest) =
            self.assemble_at_rest(task, spare).filter(|_| left > 0 && self.request.essential)
        {
            newton.begin(input, left, 1);
            let solved = step(at_rest, team, input, &mut NewtonSolver { newton, pattern, systems });
            self.report.factorisations += newton.factorisations;
            self.add_work(
                Method::Newton,
                newton.factorisations.saturating_mul(plan.iteration_work),
            );
            if solved && newton.last_solve_converged {
                self.remember_loads(input, &mut systems[0], 1.0);
            }
        }
    }

    /// Assembles the same problem in `spare` with every body at rest, if the step had one substep
    /// and slowed the island until it is still. Solving that gives the loads alone. The impulses
    /// that stopped a sway must not be remembered: they would drive the island back, and further.
    fn assemble_at_rest<'a>(
        &self,
        Task { team, input, .. }: Task,
        spare: &'a mut Option<Batch>,
    ) -> Option<&'a mut Batch> {
        if self.batch.substep.count > 1 || !self.request.assessment.is_braked_by(&self.batch) {
            return None;
        }
        let batch = spare.get_or_insert_with(|| new_batch(input));
        batch.islands.clone_from(&self.batch.islands);
        batch.assemble(team, input, self.batch.substep);
        batch.bodies.zero_velocities();
        Some(batch)
    }

    /// Whether the job falls back on propagation's estimate of the loads. While anything moves, the
    /// loads that were last found are the better guess.
    fn uses_estimated_loads(&self) -> bool {
        matches!(self.request.strategy, Strategy::EstimatedLoads)
            && self.request.assessment.is_still()
    }

    /// Takes the base step on the loads that a failed propagation estimated. This is the last
    /// resort, for a pile that is too dense for Newton's method.
    pub(super) fn step_on_estimated_loads(
        &mut self,
        Task { team, input, base, .. }: Task,
        workspace: &mut Workspace,
    ) {
        let Workspace { propagation, systems: [system, _], .. } = workspace;
        if !self.uses_estimated_loads() {
            return;
        }
        self.add_work(Method::Propagation, work::of_base_step(self.island(input)));
        propagation.write_impulses(system);
        // The estimate is for the whole step, and the base step takes impulses per substep.
        system.scale_impulses(propagation.applied_load_share() / base.count as f32);
        self.batch.assemble(team, input, base);
        self.batch.import_impulses(input, system);
        self.batch.remember_loads(input);
        step(&mut self.batch, team, input, &mut PgsSolver);
        // The estimate leaves out sideways thrust, as in an arch, so its result must be clearly
        // better.
        self.keep_if_error_under(MAX_INEXACT_ERROR_RATIO * self.report.error_before);
    }

    /// Has the island remember the share of the system's impulses that the applied loads account
    /// for, and warm start its next step from that share. Notes in the outcome how far the softest
    /// row would deflect under those loads if they were not remembered. That `predicted_error`
    /// being `Some` also marks the loads as found.
    fn remember_loads(&mut self, input: &SolverInput, system: &mut System, applied_share: f32) {
        let (island, deflection) =
            (self.island(input), applied_share * system.predicted_error(self.batch.substep.h));
        // The impulses that swing jointed bodies round exceed the applied loads, and yet are
        // lasting loads.
        if !island.has_joints() {
            system.scale_impulses(applied_share);
        }
        self.batch.import_impulses(input, system);
        // The loads of an impact lie where it struck, and would tip a wall that carried them any
        // longer.
        let is_impact = applied_share < MIN_APPLIED_SHARE && !island.has_joints();
        if !is_impact {
            self.batch.remember_loads(input);
        }
        self.outcome.predicted_error = Some(if is_impact {
            deflection.max(island.history.predicted_error)
        } else {
            deflection
        });
    }
}
