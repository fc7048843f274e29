//! Takes the step again for the islands that the schedule names, and has them remember their loads.

use std::sync::Mutex;

use super::batch::Batch;
use super::global::{Newton, Pattern, Propagation};
use super::model::{Scene, Substep, System};
use super::schedule::{NewtonOrder, Order, Schedule};
use super::stepper::{ByNewton, ByPropagation, step};
use super::{pgs, work};
use crate::parallel::Team;
use crate::tuning::{ITEMS_PER_THREAD, TOLERANCE, knob};
use crate::{BodyId, Method, Refinement};

/// A finished solve stands even if it leaves more error than the base step did, up to this share of a size.
/// Beyond it, joints are too far apart for their rows to be linear.
const ACCEPTABLE_ERROR: f32 = 0.012;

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
}

/// The refinement of one island.
pub(super) struct Job {
    pub order: Order,
    pub batch: Batch,
    pub report: Refinement,
    /// If the island's loads were found, how far its softest row would give under them.
    pub strain: Option<f32>,
    /// Whether it kept still an island that the base step had moved.
    pub held: bool,
    /// The rows of the last substep with their impulses, if they are wanted and the batch no longer has them.
    pub problem: Option<System>,
    /// The size of the largest island that the job has held.
    room: usize,
}

/// What a job reads.
#[derive(Clone, Copy)]
struct Task<'a> {
    scene: &'a Scene<'a>,
    base: Substep,
    keeps_problem: bool,
}

impl Refiner {
    pub fn run(
        &mut self,
        team: Team,
        scene: &Scene,
        schedule: &Schedule,
        base: Substep,
        keeps_problem: bool,
    ) {
        let Schedule { orders, patterns } = schedule;
        self.assign(scene, orders);
        let work: usize = orders.iter().map(|order| order.price as usize).sum();
        let team = team.sized_for(orders.len().min(work / (8 * ITEMS_PER_THREAD)));
        team.for_each(self.jobs[..self.used].iter_mut(), |job| {
            let spare = self.workspaces.lock().ok().and_then(|mut spares| spares.pop());
            let (mut workspace, pattern) =
                (spare.unwrap_or_default(), patterns.get(job.order.island));
            job.run(Task { scene, base, keeps_problem }, pattern, &mut workspace);
            self.workspaces
                .lock()
                .into_iter()
                .for_each(|mut spares| spares.push(std::mem::take(&mut workspace)));
        });
    }

    /// This step's jobs, in order of need.
    pub fn jobs(&mut self) -> &mut [Job] {
        &mut self.jobs[..self.used]
    }

    fn assign(&mut self, scene: &Scene, orders: &[Order]) {
        self.used = orders.len();
        for &order in orders.iter().skip(self.jobs.len()) {
            let batch = Batch::new(pgs::bundles(scene.settings.max_simd_level));
            let report = blank_report(scene, &order);
            self.jobs.push(Job {
                order,
                batch,
                report,
                strain: None,
                held: false,
                problem: None,
                room: 0,
            });
        }
        // The largest island gets the job that has grown the most, or each in turn would grow as much.
        let size = |order: &Order| scene.graph.islands[order.island].size();
        let largest = (0..orders.len()).max_by_key(|&i| size(&orders[i]));
        if let Some((largest, roomiest)) =
            largest.zip((0..self.jobs.len()).max_by_key(|&i| self.jobs[i].room))
        {
            self.jobs.swap(largest, roomiest);
        }
        for (job, order) in self.jobs.iter_mut().zip(orders) {
            job.batch.islands.clear();
            job.batch.islands.push(order.island);
            (job.order, job.batch.size, job.room) =
                (*order, size(order), job.room.max(size(order)));
            (job.report, job.strain, job.problem) = (blank_report(scene, order), None, None);
        }
    }
}

fn blank_report(scene: &Scene, order: &Order) -> Refinement {
    let bodies = &scene.graph.islands[order.island].bodies;
    Refinement {
        body: BodyId(scene.bodies.handle(bodies[0])),
        bodies: bodies.len(),
        method: Method::Propagation,
        essential: order.essential,
        kept: false,
        substeps: 1,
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

    fn run(&mut self, task: Task, pattern: Option<&Pattern>, workspace: &mut Workspace) {
        let start = task.scene.executor.now();
        if self.order.propagation {
            self.propagate(task, workspace);
        }
        match self.order.newton.zip(pattern) {
            _ if self.report.kept => {}
            Some((order, pattern)) => self.solve_by_newton(task, order, pattern, workspace),
            None => self.step_on_estimated_loads(task, workspace),
        }
        self.held = self.strain.is_some() && {
            let bodies = self.batch.bodies.state.rows.iter().zip(&self.batch.bodies.velocities);
            let travel = bodies.map(|(body, &velocity)| body.travel(velocity * task.scene.dt));
            travel.take(self.batch.layout.owned().end).skip(1).fold(0.0, f32::max)
                < TOLERANCE.min(knob("HELD", 0.5) * self.order.need.travel)
        };
        self.report.time = task.scene.executor.since(start);
    }

    fn propagate(&mut self, task: Task, workspace: &mut Workspace) {
        let (Task { scene, base, .. }, Workspace { propagation, systems: [system, _], .. }) =
            (task, workspace);
        self.report.work += work::of_propagation(&scene.graph.islands[self.order.island]);
        self.batch.assemble(Team::SOLO, scene, base.for_global(1));
        if step(&mut self.batch, Team::SOLO, scene, &mut ByPropagation { propagation, system }) {
            (self.report.kept, self.report.error_after) = (true, self.batch.errors[0].get());
            self.problem = task.keeps_problem.then(|| system.clone());
            propagation.find_lasting_loads();
            propagation.write_impulses(system);
            self.remember(scene, system);
            self.strain = Some(system.strain(self.batch.substep.h));
        }
    }

    fn solve_by_newton(
        &mut self,
        task: Task,
        order: NewtonOrder,
        pattern: &Pattern,
        workspace: &mut Workspace,
    ) {
        let (Task { scene, base, .. }, Workspace { newton, systems, .. }) = (task, workspace);
        self.batch.assemble(Team::SOLO, scene, base.for_global(order.substeps));
        newton.begin(scene, order.iterations, order.substeps);
        let solved =
            step(&mut self.batch, Team::SOLO, scene, &mut ByNewton { newton, pattern, systems });
        let report = &mut self.report;
        (report.method, report.substeps) = (Method::Newton, order.substeps);
        report.factorisations = newton.factorisations;
        report.work =
            report.work.saturating_add(newton.factorisations.saturating_mul(order.iteration_work));
        if !solved {
            return;
        }
        // Always dropping an unfinished solve lets arches fall; always keeping it adds energy.
        let acceptable = if newton.converged { ACCEPTABLE_ERROR } else { TOLERANCE };
        report.error_after = self.batch.errors[0].get();
        report.kept = report.error_after < report.error_before.max(acceptable)
            && !self.batch.has_burst(Team::SOLO, scene);
        self.batch.residuals.extend(newton.residuals.iter().flatten());
        let system = &mut systems[0];
        self.problem = task.keeps_problem.then(|| system.clone());
        if report.kept && newton.settled {
            let share = newton.lasting_share();
            self.strain = Some(share * system.strain(self.batch.substep.h));
            // What swings jointed bodies round is more than is applied to them, and lasts all the same.
            if !scene.graph.islands[self.order.island].has_joints() {
                system.rows.iter_mut().for_each(|row| row.impulse *= share);
            }
            self.remember(scene, system);
        }
    }

    /// The last resort, for a pile that propagation does not solve and that is too dense to factor: the base
    /// step again, on the loads that the pile would have if it were still.
    fn step_on_estimated_loads(
        &mut self,
        Task { scene, base, .. }: Task,
        workspace: &mut Workspace,
    ) {
        let Workspace { propagation, systems: [system, _], .. } = workspace;
        propagation.find_lasting_loads();
        propagation.write_impulses(system);
        system.rows.iter_mut().for_each(|row| row.impulse /= base.count as f32);
        self.batch.assemble(Team::SOLO, scene, base);
        self.batch.import_impulses(scene, system);
        self.batch.remember_loads(scene);
        self.batch.take_base_step(Team::SOLO, scene);
        self.batch.method = Method::Propagation;

        let report = &mut self.report;
        (report.substeps, report.error_after) = (base.count, self.batch.errors[0].get());
        report.work += work::of_base_step(&scene.graph.islands[self.order.island]);
        report.kept = report.error_after < 0.5 * report.error_before;
    }

    fn remember(&mut self, scene: &Scene, loads: &System) {
        self.batch.import_impulses(scene, loads);
        self.batch.remember_loads(scene);
    }
}
