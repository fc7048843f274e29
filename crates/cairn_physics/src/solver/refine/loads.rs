//! Takes a step again by a global solver, and has the island remember the loads that were found.

use super::{CRUSHED, Job, Task, Workspace, new_batch};
use crate::Method;
use crate::parallel::Team;
use crate::solver::batch::Batch;
use crate::solver::global::Pattern;
use crate::solver::model::{SolverInput, Substep, System};
use crate::solver::schedule::NewtonOrder;
use crate::solver::stepper::{Base, ByNewton, ByPropagation, step};
use crate::solver::work;
use crate::tuning::{LARGE_ERROR, TOLERANCE};

/// Impulses are those of a blow if the applied loads account for under this share of them.
const MIN_LASTING: f32 = 0.5;

/// The base step has made a wedge worse if its error was under this share of what it is now.
const WORSE: f32 = 0.95;

/// A lift lasts as a speed, so it may be only this share of the overlap that it prevents.
const MAX_DILATION: f32 = 0.05;

impl Job {
    /// Returns whether that solved the island.
    pub(super) fn propagate(&mut self, task: Task, workspace: &mut Workspace) -> bool {
        let (input, Workspace { propagation, systems: [system, _], spare, .. }) =
            (task.input, workspace);
        let price = work::of_propagation(self.island(input));
        self.charge(Method::Propagation, price);
        self.batch.assemble(Team::SOLO, input, task.base.for_global(1));
        if !step(&mut self.batch, Team::SOLO, input, &mut ByPropagation { propagation, system }) {
            return false;
        }
        self.keep_if_under(f32::INFINITY);
        self.problem = task.keeps_problem.then(|| system.clone());
        self.remember(input, system, propagation.lasting_share());
        if let Some(at_rest) = self.at_rest(input, spare) {
            self.charge(Method::Propagation, price);
            if step(at_rest, Team::SOLO, input, &mut ByPropagation { propagation, system }) {
                self.remember(input, system, 1.0);
            }
        }
        true
    }

    pub(super) fn solve(
        &mut self,
        task: Task,
        order: NewtonOrder,
        pattern: &Pattern,
        workspace: &mut Workspace,
    ) {
        let (input, Workspace { newton, systems, spare, .. }) = (task.input, workspace);
        let mut attempt = |job: &mut Self, substep: Substep| {
            job.batch.assemble(Team::SOLO, input, substep);
            newton.begin(input, order.iterations, order.substeps);
            newton.deadline = order.deadline;
            let solved =
                step(&mut job.batch, Team::SOLO, input, &mut ByNewton { newton, pattern, systems });
            job.report.factorisations += newton.factorisations;
            if newton.was_cut {
                job.cut =
                    order.iterations.saturating_sub(newton.factorisations) * order.iteration_work;
            }
            job.charge(Method::Newton, newton.factorisations.saturating_mul(order.iteration_work));
            (solved, solved && newton.converged && !newton.is_jammed)
        };
        let substep = task.base.for_global(order.substeps);
        let (mut solved, is_sound) = attempt(self, substep);
        // No velocities open a wedge, or only huge ones do. So it is solved with no push.
        let may_be_wedged = self.order.need.error > LARGE_ERROR && !self.island(input).has_joints();
        let is_wedged = may_be_wedged
            && self.order.essential
            && (!is_sound || self.batch.account(input, 0).has_burst());
        if is_wedged {
            (solved, _) = attempt(self, Substep { shallow: f32::INFINITY, ..substep });
        }
        // Where only the convex problem was solved, what slides would hop.
        if !solved || newton.dilation > MAX_DILATION * self.report.error_before.max(CRUSHED) {
            return;
        }
        // Always dropping an unfinished solve lets arches fall; always keeping it adds energy.
        self.keep_if_under(match (newton.converged, self.order.essential) {
            // That holds it as it is, where the base step may be parting it.
            _ if is_wedged => WORSE * self.report.error_before,
            (true, _) => self.report.error_before.max(LARGE_ERROR),
            (false, true) => self.report.error_before.max(TOLERANCE),
            (false, false) => 0.5 * self.report.error_before,
        });
        self.batch.residuals.extend(newton.residuals.iter().flatten());
        self.problem = task.keeps_problem.then(|| systems[0].clone());
        if !(self.report.kept && newton.settled) {
            return;
        }
        self.remember(input, &mut systems[0], newton.lasting_share());
        let left = order.iterations.saturating_sub(newton.factorisations);
        if let Some(at_rest) =
            self.at_rest(input, spare).filter(|_| left > 0 && self.order.essential)
        {
            newton.begin(input, left, 1);
            let solved =
                step(at_rest, Team::SOLO, input, &mut ByNewton { newton, pattern, systems });
            self.report.factorisations += newton.factorisations;
            self.charge(Method::Newton, newton.factorisations.saturating_mul(order.iteration_work));
            if solved && newton.settled {
                self.remember(input, &mut systems[0], 1.0);
            }
        }
    }

    /// If its one solve has slowed the island until it is still, the same problem with every body at rest. The
    /// impulses that stop a sway are no loads to remember: they would drive it back, and further.
    fn at_rest<'a>(
        &self,
        input: &SolverInput,
        spare: &'a mut Option<Batch>,
    ) -> Option<&'a mut Batch> {
        if self.batch.substep.count > 1 || !self.order.need.is_braked(&self.batch) {
            return None;
        }
        let batch = spare.get_or_insert_with(|| new_batch(input));
        batch.islands.clone_from(&self.batch.islands);
        batch.assemble(Team::SOLO, input, self.batch.substep);
        batch.bodies.stop();
        Some(batch)
    }

    /// The last resort, for a pile that propagation does not solve and that is too dense to factor.
    pub(super) fn step_on_estimated_loads(
        &mut self,
        Task { input, base, .. }: Task,
        workspace: &mut Workspace,
    ) {
        let Workspace { propagation, systems: [system, _], .. } = workspace;
        // While anything moves, the loads that were last found are the better guess.
        if !self.order.need.is_still() {
            return;
        }
        self.charge(Method::Propagation, work::of_base_step(self.island(input)));
        propagation.write_impulses(system);
        system.scale_impulses(propagation.lasting_share() / base.count as f32);
        self.batch.assemble(Team::SOLO, input, base);
        self.batch.import_impulses(input, system);
        self.batch.remember_loads(input);
        step(&mut self.batch, Team::SOLO, input, &mut Base);
        // An estimate leaves out the thrust of a vault, so it must be clearly the better.
        self.keep_if_under(0.5 * self.report.error_before);
    }

    /// Has the island remember the `lasting` share of these impulses, and start its next step from that.
    fn remember(&mut self, input: &SolverInput, system: &mut System, lasting: f32) {
        let (island, strain) = (self.island(input), lasting * system.strain(self.batch.substep.h));
        // What swings jointed bodies round is more than is applied to them, and lasts all the same.
        if !island.has_joints() {
            system.scale_impulses(lasting);
        }
        self.batch.import_impulses(input, system);
        // The loads of a blow lie where it fell, and would tip a wall that bore them any longer.
        let is_blow = lasting < MIN_LASTING && !island.has_joints();
        if !is_blow {
            self.batch.remember_loads(input);
        }
        self.outcome.strain =
            Some(if is_blow { strain.max(island.history.predicted_error) } else { strain });
    }
}
