//! Takes a step again so that it follows an island's motion, and tries to remove any energy that it
//! has gained. Every refinement *job*, which solves one island again, ends with these checks.
//!
//! The *base step* is the fixed count of PGS iterations that every awake island takes. A *passive*
//! step corrects no position error, and so can only lose energy. A *dissipative* step moves
//! swinging bodies along the tangents of their arcs instead of the chords, which also loses energy.
//! A step *blows up* if it gains a large share of its kinetic energy, or if it *diverges*, which
//! means that its result is not finite. The batch of a job holds one island, whose index is 0. The
//! *push-out* is the correction of overlaps, and a *wedge* is a set of overlaps whose normals
//! nearly oppose each other.
//!
//! These methods write only the job's `batch`, `report` and `outcome`, and the scratch space that
//! they are lent. They change nothing in the scene. A result that is *kept* replaces the base
//! step's. An *error* is the deepest overlap or widest joint gap, and
//! `keep_if_error_under(f32::INFINITY)` keeps any result whose error is finite.

use super::{DEEP_OVERLAP, Job, Task, Workspace, new_batch};
use crate::Method;
use crate::solver::batch::Batch;
use crate::solver::bodies::EnergyBalance;
use crate::solver::model::{SolverInput, Substep, System};
use crate::solver::schedule::Request;
use crate::solver::stepper::{PgsSolver, step};
use crate::solver::work;

/// The factor on the substeps of a failing mechanism, where Newton's method has not helped. That is
/// a moving, jointed island whose error could let something pass through.
const RESCUE_SUBSTEP_FACTOR: u32 = 8;

/// How many times its kinetic energy an island's springs may release in a step, as they stiffen.
const MAX_ENERGY_RELEASE: f32 = 3.0;
/// The least factor on the substeps of a step that is taken again because it blew up.
const MIN_BLOW_UP_SUBSTEP_FACTOR: u32 = RESCUE_SUBSTEP_FACTOR / 2;
/// A passive step replaces a step that blew up if it leaves under this share of that step's error.
const MAX_PASSIVE_ERROR_RATIO: f32 = 0.5;

impl Job {
    /// Takes the step again as needed: with finer substeps to follow the island's motion, and with
    /// dissipative joints or without push-out to remove a gain of energy. The gain stays if the
    /// passive step is no better.
    pub(super) fn check_motion_and_energy(&mut self, task: Task, workspace: &mut Workspace) {
        // The `assessment` is what the base step showed of the island, and its `demand` is the
        // substeps that the motion needs. An `essential` job runs whatever the budget.
        let (Task { team, input, base, .. }, Request { assessment, essential, .. }) =
            (task, self.request);
        let is_needed = essential || !assessment.demand.is_met_by_base_step();
        let is_failing = is_needed && assessment.is_failing_mechanism(self.island(input));
        let factor =
            assessment.demand.factor.max(if is_failing { RESCUE_SUBSTEP_FACTOR } else { 1 });
        if !self.report.kept && (is_failing || !assessment.demand.is_met_by_base_step()) {
            // Either of the two `systems` would do as scratch space.
            self.take_finer_step(task, factor, &mut workspace.systems[0]);
        }
        if !self.report.kept {
            return;
        }
        let mut energy = self.batch.check_energy(team, input, 0);
        // Newton's method opens a wedge at whatever speed is needed, and joints can blow up under
        // either method.
        let is_newton = self.report.method == Method::Newton;
        if energy.has_blown_up() && (is_newton || self.island(input).has_joints()) {
            let mut count = self.batch.substep.count.max(factor * base.count);
            if !is_newton && assessment.has_soft_joints() {
                count = count.min(self.substeps_after_blow_up(input, energy.balance));
            }
            let count = count.max(MIN_BLOW_UP_SUBSTEP_FACTOR * base.count);
            self.add_work(
                Method::Substeps,
                count / base.count * work::of_base_step(self.island(input)),
            );
            self.batch.assemble(team, input, Substep::for_input(input, count).dissipative());
            step(&mut self.batch, team, input, &mut PgsSolver);
            self.keep_if_error_under(f32::INFINITY);
            // A `predicted_error` says that the job found loads, but this step has discarded them.
            (self.outcome.predicted_error, energy) =
                (None, self.batch.check_energy(team, input, 0));
        }
        if energy.has_gained_energy {
            let passive = self.take_passive_step(task, &mut workspace.spare);
            let error = passive.errors[0].get();
            // Where a pile collapses under a few iterations, the passive step's velocities belong
            // to another motion.
            let collapses =
                error > self.report.error_after + DEEP_OVERLAP && !self.island(input).has_joints();
            // Only the passive step's velocities would be copied, not its poses. So kinetic energy
            // alone is compared: height that only the passive step lost cannot pay for any.
            let is_worse = passive.check_energy(team, input, 0).balance.kinetic_change
                > energy.balance.kinetic_change;
            if energy.has_diverged()
                || energy.has_blown_up()
                    && error < MAX_PASSIVE_ERROR_RATIO * self.report.error_after
            {
                std::mem::swap(&mut self.batch, passive);
            } else if !collapses && !is_worse {
                self.batch.bodies.copy_velocities(self.batch.layout.owned(), &passive.bodies);
            }
            self.keep_if_error_under(f32::INFINITY);
            energy = self.batch.check_energy(team, input, 0);
        }
        self.outcome.constraint_work = Some(energy.constraint_work);
    }

    /// The count of substeps after a step that blew up with this `balance`, which goes back towards
    /// the last step's count. Finer substeps stiffen the springs, which then hold more energy than
    /// it took to stretch them, by the square of the count. `balance.work` is the mechanical work
    /// of the constraints, in joules.
    fn substeps_after_blow_up(&self, input: &SolverInput, balance: EnergyBalance) -> u32 {
        let share = (MAX_ENERGY_RELEASE * balance.kinetic / balance.work).sqrt();
        let last = input.dt / self.island(input).history.substep;
        last.max(share * self.batch.substep.count as f32) as u32
    }

    /// Takes the base step with `factor` times the substeps, and keeps the result. Remembered loads
    /// that the base step could not maintain are forgotten first. The error of PGS falls with the
    /// square of the substep. A `factor` of one only sheds such loads, or a gain of energy.
    pub(super) fn take_finer_step(
        &mut self,
        Task { team, input, base, .. }: Task,
        factor: u32,
        system: &mut System,
    ) {
        self.add_work(Method::Substeps, factor * work::of_base_step(self.island(input)));
        let substep = Substep::for_input(input, factor * base.count);
        // A strict warm start is scaled down if it would add any energy at all.
        let strict_warm_start = self.request.assessment.demand.has_gained_energy && factor == 1;
        self.batch.assemble(team, input, Substep { strict_warm_start, ..substep });
        if self.request.assessment.has_stale_loads {
            // Remembering impulses of zero forgets the loads.
            self.batch.export_rows(input, system);
            system.scale_impulses(0.0);
            self.batch.import_impulses(input, system);
            self.batch.remember_loads(input);
        }
        step(&mut self.batch, team, input, &mut PgsSolver);
        self.keep_if_error_under(f32::INFINITY);
    }

    /// Takes the step in `spare` with no push-out, and returns that batch. Where errors of position
    /// contradict each other, as in a wedge, a few iterations cannot take the push-out back out of
    /// the velocities. So the velocities come from this second step, as with split impulses.
    fn take_passive_step<'a>(
        &mut self,
        Task { team, input, base, .. }: Task,
        spare: &'a mut Option<Batch>,
    ) -> &'a mut Batch {
        let count = self.batch.substep.count.max(base.count);
        let (substep, passive) = (
            Substep::for_input(input, count).passive(),
            spare.get_or_insert_with(|| new_batch(input)),
        );
        passive.islands.clone_from(&self.batch.islands);
        // The dissipative step is tried if the plain one still gains energy. It is the only one
        // tried if the job's own step was dissipative, which a `curvature_factor` of zero shows.
        for substep in [substep, substep.dissipative()]
            .into_iter()
            .skip(usize::from(self.batch.substep.curvature_factor == 0.0))
        {
            self.add_work(
                self.report.method,
                count / base.count * work::of_base_step(self.island(input)),
            );
            passive.assemble(team, input, substep);
            step(passive, team, input, &mut PgsSolver);
            if !passive.check_energy(team, input, 0).has_gained_energy {
                break;
            }
        }
        passive
    }
}
