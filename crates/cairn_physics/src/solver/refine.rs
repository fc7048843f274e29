//! Takes the step again for the islands that the plan names, and keeps the better result.

use super::Scene;
use super::batch::Batch;
use super::commit::Target;
use super::kernels::Kernels;
use super::movers::MoverState;
use super::newton::{Failure, Newton, Pattern};
use super::plan::{Order, Planner};
use super::substep::Substep;
use super::system::System;
use crate::graph::{Graph, Island};
use crate::parallel::Team;
use crate::pool::SlotSet;
use crate::tuning::{BATCH_SIZE, ITEMS_PER_THREAD, SEVERE, STRAIN_MARGIN, TOLERANCE};
use crate::{BodyId, Method, Refinement, StepStats};

#[derive(Default)]
pub(super) struct Refiner {
    planner: Planner,
    /// One for each order, and spare ones that keep their memory.
    jobs: Vec<Job>,
    /// The islands whose refined result stands.
    pub replaced: SlotSet<Island>,
}

struct Job {
    batch: Batch,
    newton: Newton,
    system: System,
    /// Absent until it first runs.
    report: Option<Refinement>,
    /// The error that the sweep would come to under the load that was found.
    strain: f32,
}

impl Refiner {
    pub fn run(&mut self, scene: &Scene, batches: &[Batch], base: Substep, stats: &mut StepStats) {
        self.planner.plan(scene, batches, base.count);
        self.replaced.clear();
        let Planner { orders, patterns, .. } = &self.planner;
        if orders.is_empty() {
            return;
        }
        while self.jobs.len() < orders.len() {
            let batch = Batch::new(Kernels::of(scene.settings));
            let (newton, system) = (Newton::default(), System::default());
            self.jobs.push(Job { batch, newton, system, report: None, strain: 0.0 });
        }

        let attempt = |job: &mut Job, order: &Order, team: Team| {
            job.report =
                Some(job.run(team, scene, order, base, patterns.get(&order.candidate.island)));
        };
        let is_shared = |order: &Order| {
            order.method == Method::Substeps
                && scene.graph.islands[order.candidate.island].links.len() >= 2 * BATCH_SIZE
        };
        let shares =
            orders.iter().map(|order| order.work as usize).sum::<usize>() / (8 * ITEMS_PER_THREAD);
        let shares = if orders.iter().any(is_shared) { shares } else { shares.min(orders.len()) };
        Team::gather(scene.executor, shares, |team| {
            team.for_each(self.jobs.iter_mut().zip(orders), |(job, order)| {
                if !is_shared(order) {
                    attempt(job, order, Team::SOLO);
                }
            });
            let shared = self.jobs.iter_mut().zip(orders).filter(|(_, order)| is_shared(order));
            shared.for_each(|(job, order)| attempt(job, order, team));
        });

        for (job, order) in self.jobs.iter().zip(orders) {
            stats.refined.extend(job.report);
            if job.report.is_some_and(|report| report.kept) {
                self.replaced.insert(order.candidate.island);
            }
        }
    }

    /// The last problem of each island whose refined result stands.
    pub fn kept_systems(&mut self, scene: &Scene) -> impl Iterator<Item = (&System, &MoverState)> {
        self.jobs[..self.planner.orders.len()].iter_mut().filter_map(|job| {
            // Newton's method leaves its own, with the gaps that it solved for.
            if job.report.filter(|report| report.kept)?.method != Method::Newton {
                job.batch.state(scene, &mut job.system);
            }
            Some((&job.system, &job.batch.movers.state))
        })
    }

    pub fn commit(&self, graph: &Graph, target: &mut Target) {
        for job in &self.jobs[..self.planner.orders.len()] {
            if let Some(report) = job.report.filter(|report| report.kept) {
                job.batch
                    .commit(graph, target, report.method, job.strain * STRAIN_MARGIN, |_| true);
            }
        }
    }
}

impl Job {
    fn run(
        &mut self,
        team: Team,
        scene: &Scene,
        order: &Order,
        base: Substep,
        pattern: Option<&Pattern>,
    ) -> Refinement {
        let start = scene.executor.now();
        let (island, error_before) = (order.candidate.island, order.candidate.error);
        self.batch.islands.clear();
        self.batch.islands.push(island);
        let bodies = &scene.graph.islands[island].bodies;
        let mut report = Refinement {
            body: BodyId(scene.bodies.handle(bodies[0])),
            bodies: bodies.len(),
            method: order.method,
            kept: false,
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
                    report.error_after = self.batch.errors[0];
                    // Always dropping an unfinished solve lets arches fall; always keeping it adds energy.
                    // Even a finished one is no good where joints are too far apart to be linear.
                    let acceptable = if self.newton.converged { SEVERE } else { TOLERANCE };
                    report.kept = report.error_after < error_before.max(acceptable);
                    self.strain = self.system.sag(self.batch.substep.h);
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
            (report.error_after, report.kept) = (self.batch.errors[0], true);
            let factor = order.substeps as f32 / base.count as f32;
            self.strain = report.error_after * factor * factor / STRAIN_MARGIN;
        }
        report.time = scene.executor.since(start);
        report
    }
}
