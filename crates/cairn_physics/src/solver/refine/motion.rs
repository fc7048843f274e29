//! Takes a step again so that it follows an island's motion, and adds nothing to its energy.

use super::{CRUSHED, Job, Task, Workspace, new_batch};
use crate::Method;
use crate::parallel::Team;
use crate::solver::batch::Batch;
use crate::solver::bodies::Balance;
use crate::solver::model::{SolverInput, Substep, System};
use crate::solver::schedule::Order;
use crate::solver::stepper::{Base, step};
use crate::solver::work;

/// How many times the substeps a mechanism gets that gives way, where Newton's method has failed.
const RESCUE: u32 = 8;

/// How many times its kinetic energy an island's springs may give off in a step, as they stiffen.
const MAX_RELEASE: f32 = 3.0;

impl Job {
    /// Sees to it that the result has followed the island's motion, and has not added to its energy.
    pub(super) fn follow_motion(&mut self, task: Task, workspace: &mut Workspace) {
        let (Task { input, base, .. }, Order { need, essential, .. }) = (task, self.order);
        let gives_way = essential && need.gives_way(self.island(input));
        let factor = need.resolution.factor.max(if gives_way { RESCUE } else { 1 });
        if !self.report.kept && (gives_way || !need.resolution.suffices()) {
            self.take_finer_step(task, factor, &mut workspace.systems[0]);
        }
        if !self.report.kept {
            return;
        }
        let mut account = self.batch.account(input, 0);
        // Newton's method opens a wedge at any speed that it takes, and joints can burst under either method.
        let is_newton = self.report.method == Method::Newton;
        if account.has_burst() && (is_newton || self.island(input).has_joints()) {
            let mut count = self.batch.substep.count.max(factor * base.count);
            if !is_newton && need.is_soft() {
                count = count.min(self.count_for_stretched_springs(input, account.balance));
            }
            let count = count.max(RESCUE / 2 * base.count);
            self.charge(
                Method::Substeps,
                count / base.count * work::of_base_step(self.island(input)),
            );
            self.batch.assemble(Team::SOLO, input, Substep::of(input, count).dissipative());
            step(&mut self.batch, Team::SOLO, input, &mut Base);
            self.keep_if_under(f32::INFINITY);
            (self.outcome.strain, account) = (None, self.batch.account(input, 0));
        }
        if account.has_gained {
            let passive = self.take_passive_step(task, &mut workspace.spare);
            let error = passive.errors[0].get();
            // Where a pile gives way under a few iterations, their velocities are those of another motion.
            let gives_way =
                error > self.report.error_after + CRUSHED && !self.island(input).has_joints();
            // The poses stay, so the kinetic energy alone counts. A fall that only the second step made pays for none.
            let is_worse = passive.account(input, 0).balance.gained > account.balance.gained;
            if account.has_diverged()
                || account.has_burst() && error < 0.5 * self.report.error_after
            {
                std::mem::swap(&mut self.batch, passive);
            } else if !gives_way && !is_worse {
                self.batch.bodies.take_velocities(self.batch.layout.owned(), &passive.bodies);
            }
            self.keep_if_under(f32::INFINITY);
            account = self.batch.account(input, 0);
        }
        self.outcome.surplus = Some(account.surplus);
    }

    /// Finer substeps stiffen the springs, which then hold more energy than it took to stretch them: more with the
    /// square of their count. So after a `burst` they go back towards those of the last step.
    fn count_for_stretched_springs(&self, input: &SolverInput, burst: Balance) -> u32 {
        let share = (MAX_RELEASE * burst.kinetic / burst.work).sqrt();
        let last = input.dt / self.island(input).history.substep;
        last.max(share * self.batch.substep.count as f32) as u32
    }

    /// The error of PGS falls with the square of the substep.
    pub(super) fn take_finer_step(
        &mut self,
        Task { input, base, .. }: Task,
        factor: u32,
        system: &mut System,
    ) {
        self.charge(Method::Substeps, factor * work::of_base_step(self.island(input)));
        let substep = Substep::of(input, factor * base.count);
        let is_wary = self.order.need.resolution.has_gained && factor == 1;
        self.batch.assemble(Team::SOLO, input, Substep { is_wary, ..substep });
        if self.order.need.has_stale_loads {
            self.batch.export_rows(input, system);
            system.scale_impulses(0.0);
            self.batch.import_impulses(input, system);
            self.batch.remember_loads(input);
        }
        step(&mut self.batch, Team::SOLO, input, &mut Base);
        self.keep_if_under(f32::INFINITY);
    }

    /// Where errors of position contradict each other, as in a wedge, a few iterations cannot take their push back out
    /// of the velocities. So those come from a second step that pushes nothing, as split impulses have it.
    fn take_passive_step<'a>(
        &mut self,
        Task { input, base, .. }: Task,
        spare: &'a mut Option<Batch>,
    ) -> &'a mut Batch {
        let count = self.batch.substep.count.max(base.count);
        let (substep, passive) =
            (Substep::of(input, count).passive(), spare.get_or_insert_with(|| new_batch(input)));
        passive.islands.clone_from(&self.batch.islands);
        for substep in [substep, substep.dissipative()]
            .into_iter()
            .skip(usize::from(self.batch.substep.chord == 0.0))
        {
            self.charge(
                self.report.method,
                count / base.count * work::of_base_step(self.island(input)),
            );
            passive.assemble(Team::SOLO, input, substep);
            step(passive, Team::SOLO, input, &mut Base);
            if !passive.account(input, 0).has_gained {
                break;
            }
        }
        passive
    }
}
