//! Takes the step again for the islands that the schedule names, and has them remember their loads.

use std::sync::Mutex;

use super::batch::Batch;
use super::global::{Newton, Pattern, Propagation};
use super::model::{Scene, Substep, System};
use super::need::{Cost, Outcome};
use super::schedule::{NewtonOrder, Order, Remedy, Schedule};
use super::stepper::{Base, ByNewton, ByPropagation, step};
use super::{pgs, work};
use crate::graph::Island;
use crate::parallel::Team;
use crate::tuning::{ITEMS_PER_THREAD, LARGE_ERROR, TOLERANCE};
use crate::{BodyId, Method, Refinement};

/// Impulses are those of a blow if the applied loads account for under this share of them.
const MIN_LASTING: f32 = 0.5;

/// How many times the substeps a mechanism gets that gives way, where Newton's method has failed.
const RESCUE: u32 = 8;

/// The base step has made a wedge worse if its error was under this share of what it is now.
const WORSE: f32 = 0.95;

/// The overlap, in sizes, from which a pile has given way.
const CRUSHED: f32 = 0.05;

/// A lift lasts as a speed, so it may be only this share of the overlap that it prevents.
const MAX_DILATION: f32 = 0.05;

#[derive(Default)]
pub(super) struct Refiner {
    /// The first `used` are this step's. The rest keep their memory.
    jobs: Vec<Job>,
    used: usize,
    /// One for each thread that has needed one.
    workspaces: Mutex<Vec<Workspace>>,
}

/// Working memory of the global solvers.
#[derive(Default)]
struct Workspace {
    newton: Newton,
    propagation: Propagation,
    systems: [System; 2],
    /// For an island as it would be at rest, or without its errors of position.
    spare: Option<Batch>,
}

/// The refinement of one island.
pub(super) struct Job {
    pub order: Order,
    pub batch: Batch,
    pub report: Refinement,
    pub outcome: Outcome,
    /// The work that it was granted and had use for, but that the budget had no time for.
    pub cut: u32,
    /// The rows of the last substep with their impulses, if they are wanted and the batch no longer has them.
    pub problem: Option<System>,
    /// The size of the largest island that the job has held.
    room: usize,
}

/// What every job reads.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub scene: &'a Scene<'a>,
    /// The base step's substep.
    pub base: Substep,
    /// Whether the step's problem is to be exported.
    pub keeps_problem: bool,
}

impl Refiner {
    pub fn run(&mut self, team: Team, task: Task, Schedule { orders, patterns }: &Schedule) {
        // A large island is seldom refined twice running, and its memory is several times the world's own.
        if orders.is_empty() && self.jobs.iter().any(|job| job.batch.is_large()) {
            *self = Self::default();
        }
        self.assign(task.scene, orders);
        let work: usize = orders.iter().map(|order| order.price as usize).sum();
        let team = team.sized_for(orders.len().min(work / (8 * ITEMS_PER_THREAD)));
        team.for_each(self.jobs[..self.used].iter_mut(), |job| {
            let spare = self.workspaces.lock().ok().and_then(|mut spares| spares.pop());
            let mut workspace = spare.unwrap_or_default();
            job.run(task, patterns.get(job.order.island), &mut workspace);
            if let Ok(mut spares) = self.workspaces.lock() {
                spares.push(workspace);
            }
        });
    }

    /// This step's jobs, in order of need.
    pub fn jobs(&mut self) -> &mut [Job] {
        &mut self.jobs[..self.used]
    }

    fn assign(&mut self, scene: &Scene, orders: &[Order]) {
        self.used = orders.len();
        for &order in orders.iter().skip(self.jobs.len()) {
            let batch = new_batch(scene);
            let (report, outcome) = (blank_report(scene, &order), Outcome::default());
            self.jobs.push(Job { order, batch, report, outcome, cut: 0, problem: None, room: 0 });
        }
        // The largest island gets the job that has grown the most, or each in turn would grow as much.
        let size = |order: &Order| scene.graph.islands[order.island].size();
        if let Some(largest) = (0..orders.len()).max_by_key(|&i| size(&orders[i])) {
            let roomiest = (0..self.jobs.len()).max_by_key(|&i| self.jobs[i].room);
            self.jobs.swap(largest, roomiest.unwrap_or(largest));
        }
        for (job, order) in self.jobs.iter_mut().zip(orders) {
            job.batch.islands.clear();
            job.batch.islands.push(order.island);
            (job.order, job.batch.size, job.room) =
                (*order, size(order), job.room.max(size(order)));
            (job.report, job.outcome) = (blank_report(scene, order), Outcome::default());
            (job.cut, job.problem) = (0, None);
        }
    }
}

fn new_batch(scene: &Scene) -> Batch {
    Batch::new(pgs::bundles(scene.settings.max_simd_level))
}

fn blank_report(scene: &Scene, order: &Order) -> Refinement {
    let bodies = &scene.graph.islands[order.island].bodies;
    Refinement {
        body: BodyId(scene.bodies.handle(bodies[0])),
        bodies: bodies.len(),
        method: Method::Sweep,
        essential: order.essential,
        kept: false,
        substeps: 0,
        factorisations: 0,
        error_before: order.need.error,
        error_after: order.need.error,
        work: 0,
        time: Default::default(),
    }
}

impl Job {
    /// Its result, if that stands.
    pub fn kept(&self) -> Option<&Batch> {
        self.report.kept.then_some(&self.batch)
    }

    fn island<'a>(&self, scene: &Scene<'a>) -> &'a Island {
        &scene.graph.islands[self.order.island]
    }

    fn run(&mut self, task: Task, pattern: Option<&Pattern>, workspace: &mut Workspace) {
        let (start, order) = (task.scene.executor.now(), self.order);
        if !(order.propagation && self.propagate(task, workspace)) {
            match (order.remedy, pattern) {
                (Remedy::Newton(order), Some(pattern)) => {
                    self.solve(task, order, pattern, workspace)
                }
                (Remedy::Substeps(factor), _) => {
                    self.take_finer_step(task, factor, &mut workspace.systems[0])
                }
                _ => self.step_on_estimated_loads(task, workspace),
            }
        }
        self.follow_motion(task, workspace);
        (self.batch.method, self.report.substeps) = (self.report.method, self.batch.substep.count);
        let held = self.outcome.strain.is_some() && order.need.is_held(&self.batch);
        self.outcome.propagated = order.propagation;
        self.outcome.cost = match held {
            true if order.need.sags(self.island(task.scene)) => Cost::Free,
            true => Cost::Price,
            false if matches!(order.remedy, Remedy::Substeps(_)) && !order.propagation => {
                Cost::Free
            }
            false => Cost::Forfeit,
        };
        self.report.time = task.scene.executor.since(start);
    }

    /// Sees to it that the result has followed the island's motion, and has not added to its energy.
    fn follow_motion(&mut self, task: Task, workspace: &mut Workspace) {
        let (Task { scene, base, .. }, Order { need, essential, .. }) = (task, self.order);
        let gives_way = essential && need.gives_way(self.island(scene));
        let factor = need.resolution.factor.max(if gives_way { RESCUE } else { 1 });
        if !self.report.kept && (gives_way || !need.resolution.suffices()) {
            self.take_finer_step(task, factor, &mut workspace.systems[0]);
        }
        if !self.report.kept {
            return;
        }
        let mut account = self.batch.account(scene, 0);
        // Newton's method opens a wedge at any speed that it takes, and joints can burst under either method.
        let is_newton = self.report.method == Method::Newton;
        if account.has_burst() && (is_newton || self.island(scene).has_joints()) {
            let count = self.batch.substep.count.max(factor.max(RESCUE / 2) * base.count);
            self.charge(
                Method::Substeps,
                count / base.count * work::of_base_step(self.island(scene)),
            );
            self.batch.assemble(Team::SOLO, scene, Substep::of(scene, count).dissipative());
            step(&mut self.batch, Team::SOLO, scene, &mut Base);
            self.keep_if_under(f32::INFINITY);
            (self.outcome.strain, account) = (None, self.batch.account(scene, 0));
        }
        if account.has_gained {
            let passive = self.take_passive_step(task, &mut workspace.spare);
            let error = passive.errors[0].get();
            // Where a pile gives way under a few iterations, their velocities are those of another motion.
            let gives_way =
                error > self.report.error_after + CRUSHED && !self.island(scene).has_joints();
            let is_worse = passive.account(scene, 0).balance.work > account.balance.work;
            if account.has_burst() && error < 0.5 * self.report.error_after {
                std::mem::swap(&mut self.batch, passive);
            } else if !gives_way && !is_worse {
                self.batch.bodies.take_velocities(self.batch.layout.owned(), &passive.bodies);
            }
            self.keep_if_under(f32::INFINITY);
            account = self.batch.account(scene, 0);
        }
        self.outcome.surplus = Some(account.surplus);
    }

    /// Returns whether that solved the island.
    fn propagate(&mut self, task: Task, workspace: &mut Workspace) -> bool {
        let (scene, Workspace { propagation, systems: [system, _], spare, .. }) =
            (task.scene, workspace);
        let price = work::of_propagation(self.island(scene));
        self.charge(Method::Propagation, price);
        self.batch.assemble(Team::SOLO, scene, task.base.for_global(1));
        if !step(&mut self.batch, Team::SOLO, scene, &mut ByPropagation { propagation, system }) {
            return false;
        }
        self.keep_if_under(f32::INFINITY);
        self.problem = task.keeps_problem.then(|| system.clone());
        self.remember(scene, system, propagation.lasting_share());
        if let Some(at_rest) = self.at_rest(scene, spare) {
            self.charge(Method::Propagation, price);
            if step(at_rest, Team::SOLO, scene, &mut ByPropagation { propagation, system }) {
                self.remember(scene, system, 1.0);
            }
        }
        true
    }

    fn solve(
        &mut self,
        task: Task,
        order: NewtonOrder,
        pattern: &Pattern,
        workspace: &mut Workspace,
    ) {
        let (scene, Workspace { newton, systems, spare, .. }) = (task.scene, workspace);
        let mut attempt = |job: &mut Self, substep: Substep| {
            job.batch.assemble(Team::SOLO, scene, substep);
            newton.begin(scene, order.iterations, order.substeps);
            newton.deadline = order.deadline;
            let solved =
                step(&mut job.batch, Team::SOLO, scene, &mut ByNewton { newton, pattern, systems });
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
        let may_be_wedged = self.order.need.error > LARGE_ERROR && !self.island(scene).has_joints();
        let is_wedged = may_be_wedged
            && self.order.essential
            && (!is_sound || self.batch.account(scene, 0).has_burst());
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
        self.remember(scene, &mut systems[0], newton.lasting_share());
        let left = order.iterations.saturating_sub(newton.factorisations);
        if let Some(at_rest) =
            self.at_rest(scene, spare).filter(|_| left > 0 && self.order.essential)
        {
            newton.begin(scene, left, 1);
            let solved =
                step(at_rest, Team::SOLO, scene, &mut ByNewton { newton, pattern, systems });
            self.report.factorisations += newton.factorisations;
            self.charge(Method::Newton, newton.factorisations.saturating_mul(order.iteration_work));
            if solved && newton.settled {
                self.remember(scene, &mut systems[0], 1.0);
            }
        }
    }

    /// If its one solve has slowed the island until it is still, the same problem with every body at rest. The
    /// impulses that stop a sway are no loads to remember: they would drive it back, and further.
    fn at_rest<'a>(&self, scene: &Scene, spare: &'a mut Option<Batch>) -> Option<&'a mut Batch> {
        if self.batch.substep.count > 1 || !self.order.need.is_braked(&self.batch) {
            return None;
        }
        let batch = spare.get_or_insert_with(|| new_batch(scene));
        batch.islands.clone_from(&self.batch.islands);
        batch.assemble(Team::SOLO, scene, self.batch.substep);
        batch.bodies.stop();
        Some(batch)
    }

    /// The error of PGS falls with the square of the substep.
    fn take_finer_step(
        &mut self,
        Task { scene, base, .. }: Task,
        factor: u32,
        system: &mut System,
    ) {
        self.charge(Method::Substeps, factor * work::of_base_step(self.island(scene)));
        let substep = Substep::of(scene, factor * base.count);
        let is_wary = self.order.need.resolution.has_gained && factor == 1;
        self.batch.assemble(Team::SOLO, scene, Substep { is_wary, ..substep });
        if self.order.need.has_stale_loads {
            self.batch.export_rows(scene, system);
            system.scale_impulses(0.0);
            self.batch.import_impulses(scene, system);
            self.batch.remember_loads(scene);
        }
        step(&mut self.batch, Team::SOLO, scene, &mut Base);
        self.keep_if_under(f32::INFINITY);
    }

    /// Where errors of position contradict each other, as in a wedge, a few iterations cannot take their push back out
    /// of the velocities. So those come from a second step that pushes nothing, as split impulses have it.
    fn take_passive_step<'a>(
        &mut self,
        Task { scene, base, .. }: Task,
        spare: &'a mut Option<Batch>,
    ) -> &'a mut Batch {
        let count = self.batch.substep.count.max(base.count);
        let (substep, passive) =
            (Substep::of(scene, count).passive(), spare.get_or_insert_with(|| new_batch(scene)));
        passive.islands.clone_from(&self.batch.islands);
        for substep in [substep, substep.dissipative()]
            .into_iter()
            .skip(usize::from(self.batch.substep.chord == 0.0))
        {
            self.charge(
                self.report.method,
                count / base.count * work::of_base_step(self.island(scene)),
            );
            passive.assemble(Team::SOLO, scene, substep);
            step(passive, Team::SOLO, scene, &mut Base);
            if !passive.account(scene, 0).has_gained {
                break;
            }
        }
        passive
    }

    /// The last resort, for a pile that propagation does not solve and that is too dense to factor.
    fn step_on_estimated_loads(
        &mut self,
        Task { scene, base, .. }: Task,
        workspace: &mut Workspace,
    ) {
        let Workspace { propagation, systems: [system, _], .. } = workspace;
        // While anything moves, the loads that were last found are the better guess.
        if !self.order.need.is_still() {
            return;
        }
        self.charge(Method::Propagation, work::of_base_step(self.island(scene)));
        propagation.write_impulses(system);
        system.scale_impulses(propagation.lasting_share() / base.count as f32);
        self.batch.assemble(Team::SOLO, scene, base);
        self.batch.import_impulses(scene, system);
        self.batch.remember_loads(scene);
        step(&mut self.batch, Team::SOLO, scene, &mut Base);
        // An estimate leaves out the thrust of a vault, so it must be clearly the better.
        self.keep_if_under(0.5 * self.report.error_before);
    }

    fn charge(&mut self, method: Method, work: u32) {
        (self.report.method, self.report.work) = (method, self.report.work.saturating_add(work));
    }

    fn keep_if_under(&mut self, error: f32) {
        self.report.error_after = self.batch.errors[0].get();
        self.report.kept = self.report.error_after < error;
    }

    /// Has the island remember the `lasting` share of these impulses, and start its next step from that.
    fn remember(&mut self, scene: &Scene, system: &mut System, lasting: f32) {
        let (island, strain) = (self.island(scene), lasting * system.strain(self.batch.substep.h));
        // What swings jointed bodies round is more than is applied to them, and lasts all the same.
        if !island.has_joints() {
            system.scale_impulses(lasting);
        }
        self.batch.import_impulses(scene, system);
        // The loads of a blow lie where it fell, and would tip a wall that bore them any longer.
        let is_blow = lasting < MIN_LASTING && !island.has_joints();
        if !is_blow {
            self.batch.remember_loads(scene);
        }
        self.outcome.strain =
            Some(if is_blow { strain.max(island.history.strain) } else { strain });
    }
}
