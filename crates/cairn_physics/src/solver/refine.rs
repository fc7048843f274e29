//! Takes the step again for the islands that the plan names, and keeps the better result.

use super::bodies::BodyStates;
use super::global::{Failure, Newton, Pattern};
use super::model::{Scene, Substep, System};
use super::pgs;
use super::schedule::{Order, Planner};
use super::stepper::Batch;
use crate::graph::Island;
use crate::parallel::Team;
use crate::pool::SlotSet;
use crate::tuning::{ITEMS_PER_THREAD, SEVERE, STRAIN_MARGIN, TOLERANCE};
use crate::{BodyId, Method, Refinement, StepStats};

#[derive(Default)]
pub(super) struct Refiner {
    planner: Planner,
    /// One for each order, and spare ones that keep their memory.
    jobs: Vec<Job>,
    /// The islands whose refined result stands.
    pub replaced: SlotSet<Island>,
}

pub(super) struct Job {
    order: Order,
    /// The size of the largest island that it has held.
    room: usize,
    batch: Batch,
    newton: Newton,
    system: System,
    /// Absent until it first runs.
    report: Option<Refinement>,
    /// The error that the sweep would come to under the load that was found.
    pub strain: f32,
}

impl Refiner {
    pub fn run(
        &mut self,
        team: Team,
        scene: &Scene,
        batches: &[Batch],
        base: Substep,
        stats: &mut StepStats,
    ) {
        self.planner.plan(scene, batches, base.count);
        self.replaced.clear();
        let Planner { orders, patterns, .. } = &self.planner;
        if orders.is_empty() {
            return;
        }
        self.jobs.resize_with(self.jobs.len().max(orders.len()), || Job {
            order: orders[0],
            room: 0,
            batch: Batch::new(pgs::bundles(scene.settings.max_simd_level)),
            newton: Newton::default(),
            system: System::default(),
            report: None,
            strain: 0.0,
        });
        // The largest island gets the job that has grown the most, or each in turn would grow as much.
        let size = |order: &Order| scene.graph.islands[order.candidate.island].size();
        let largest = (0..orders.len()).max_by_key(|&i| size(&orders[i]));
        let roomiest = (0..self.jobs.len()).max_by_key(|&i| self.jobs[i].room);
        self.jobs.swap(largest.unwrap_or(0), roomiest.unwrap_or(0));
        for (job, order) in self.jobs.iter_mut().zip(orders) {
            job.batch.islands.clear();
            job.batch.islands.push(order.candidate.island);
            (job.order, job.batch.size, job.room) =
                (*order, size(order), job.room.max(size(order)));
        }

        let jobs = &mut self.jobs[..orders.len()];
        let work: usize = orders.iter().map(|order| order.work as usize).sum();
        let parts = if jobs.iter().any(Job::is_large) { usize::MAX } else { jobs.len() };
        let team = team.sized_for(parts.min(work / (8 * ITEMS_PER_THREAD)));
        team.divide(jobs, Job::is_large, |job, team| {
            let pattern = patterns.get(job.order.candidate.island);
            job.report = Some(job.run(team, scene, base, pattern));
        });

        for (job, order) in self.jobs.iter().zip(orders) {
            stats.refined.extend(job.report);
            if job.report.is_some_and(|report| report.kept) {
                self.replaced.insert(order.candidate.island);
            }
        }
    }

    /// The last problem of each island whose refined result stands.
    pub fn kept_systems(&mut self, scene: &Scene) -> impl Iterator<Item = (&System, &BodyStates)> {
        self.jobs[..self.planner.orders.len()].iter_mut().filter_map(|job| {
            // Newton's method leaves its own, with the gaps that it solved for.
            if job.report.filter(|report| report.kept)?.method != Method::Newton {
                job.batch.export_rows(scene, &mut job.system);
            }
            Some((&job.system, &job.batch.bodies.state))
        })
    }

    /// This step's jobs.
    pub fn jobs(&mut self) -> &mut [Job] {
        &mut self.jobs[..self.planner.orders.len()]
    }
}

impl Job {
    pub fn is_large(&self) -> bool {
        self.order.method == Method::Substeps && self.batch.is_large()
    }

    /// Its result, if that stands.
    pub fn kept(&self) -> Option<&Batch> {
        self.report.filter(|report| report.kept).map(|_| &self.batch)
    }

    fn run(
        &mut self,
        team: Team,
        scene: &Scene,
        base: Substep,
        pattern: Option<&Pattern>,
    ) -> Refinement {
        let (start, order) = (scene.executor.now(), self.order);
        let (island, error_before) = (order.candidate.island, order.candidate.error);
        let bodies = &scene.graph.islands[island].bodies;
        let mut report = Refinement {
            body: BodyId(scene.bodies.handle(bodies[0])),
            bodies: bodies.len(),
            method: order.method,
            kept: false,
            essential: false,
            substeps: order.substeps,
            factorisations: 0,
            error_before,
            error_after: error_before,
            work: order.work,
            time: Default::default(),
        };

        if let (Method::Newton, Some(pattern)) = (order.method, pattern) {
            self.batch.assemble(team, scene, base.for_newton(order.substeps));
            self.newton.begin(pattern, order.grant / order.iteration_work, order.substeps);
            match self.batch.solve_by_newton(scene, &mut self.newton, &mut self.system) {
                Err(Failure::Indefinite | Failure::Unsettled) => {}
                Ok(()) => {
                    report.error_after = self.batch.errors[0].get();
                    // Always dropping an unfinished solve lets arches fall; always keeping it adds energy.
                    // Even a finished one is no good where joints are too far apart to be linear.
                    let acceptable = if self.newton.converged { SEVERE } else { TOLERANCE };
                    report.kept = report.error_after < error_before.max(acceptable)
                        && !self.batch.has_burst(team, scene);
                    // What stopped an impact is no load for the sweep to bear from now on.
                    let lasting = match scene.graph.islands[island].has_joints() {
                        true => 1.0,
                        false => self.newton.lasting_share(&self.batch.bodies.state),
                    };
                    self.strain = self.system.sag(self.batch.substep.h) * lasting * STRAIN_MARGIN;
                }
            }
            report.factorisations = self.newton.factorisations;
            report.work = report.factorisations * order.iteration_work;
        } else {
            let substep = Substep {
                measure: false,
                ..Substep::new(scene.settings, scene.dt, order.substeps)
            };
            self.batch.assemble(team, scene, substep);
            self.batch.solve_by_sweeps(team, scene);
            (report.error_after, report.kept) = (self.batch.errors[0].get(), true);
            self.batch.method = Method::Substeps;
            let factor = order.substeps as f32 / base.count as f32;
            self.strain = report.error_after * factor * factor;
        }
        report.time = scene.executor.since(start);
        report
    }
}
