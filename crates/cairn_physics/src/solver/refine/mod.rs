//! Takes the step again for the islands that the schedule names.

mod loads;
mod motion;

use std::sync::Mutex;

use super::batch::Batch;
use super::global::{Newton, Pattern, Propagation};
use super::model::{SolverInput, Substep, System};
use super::need::{Cost, Outcome};
use super::pgs;
use super::schedule::{Order, Remedy, Schedule};
use crate::graph::Island;
use crate::parallel::Team;
use crate::tuning::ITEMS_PER_THREAD;
use crate::{BodyId, Method, Refinement};

/// The overlap, in sizes, from which a pile has given way.
const CRUSHED: f32 = 0.05;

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
    pub input: &'a SolverInput<'a>,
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
        self.assign(task.input, orders);
        let work: usize = orders.iter().map(|order| order.price as usize).sum();
        let team = team.sized_for(orders.len().min(work / (8 * ITEMS_PER_THREAD)));
        let (mut waiting, mut left) = (&mut self.jobs[..self.used], task.input.budget());
        while !waiting.is_empty() {
            let count = if task.input.budget() < task.input.cap() {
                ration(waiting, left)
            } else {
                waiting.len()
            };
            let (wave, rest) = waiting.split_at_mut(count);
            team.for_each(wave.iter_mut(), |job| {
                let spare = self.workspaces.lock().ok().and_then(|mut spares| spares.pop());
                let mut workspace = spare.unwrap_or_default();
                job.run(task, patterns.get(job.order.island), &mut workspace);
                if let Ok(mut spares) = self.workspaces.lock() {
                    spares.push(workspace);
                }
            });
            left = left.saturating_sub(total(wave.iter().map(|job| job.report.work)));
            waiting = rest;
        }
    }

    /// This step's jobs, in order of need.
    pub fn jobs(&mut self) -> &mut [Job] {
        &mut self.jobs[..self.used]
    }

    fn assign(&mut self, input: &SolverInput, orders: &[Order]) {
        self.used = orders.len();
        for &order in orders.iter().skip(self.jobs.len()) {
            let batch = new_batch(input);
            let (report, outcome) = (blank_report(input, &order), Outcome::default());
            self.jobs.push(Job { order, batch, report, outcome, cut: 0, problem: None, room: 0 });
        }
        // The largest island gets the job that has grown the most, or each in turn would grow as much.
        let size = |order: &Order| input.graph.islands[order.island].size();
        if let Some(largest) = (0..orders.len()).max_by_key(|&i| size(&orders[i])) {
            let roomiest = (0..self.jobs.len()).max_by_key(|&i| self.jobs[i].room);
            self.jobs.swap(largest, roomiest.unwrap_or(largest));
        }
        for (job, order) in self.jobs.iter_mut().zip(orders) {
            job.batch.islands.clear();
            job.batch.islands.push(order.island);
            (job.order, job.batch.size, job.room) =
                (*order, size(order), job.room.max(size(order)));
            (job.report, job.outcome) = (blank_report(input, order), Outcome::default());
            (job.cut, job.problem) = (0, None);
        }
    }
}

fn total(work: impl Iterator<Item = u32>) -> u32 {
    work.fold(0, u32::saturating_add)
}

/// How many of these jobs run next, side by side, with this much of the budget `left`: as many as would fit if they used
/// all their iterations. Most use far fewer, so a solve is only cut short if there is really no time for it.
fn ration(jobs: &mut [Job], left: u32) -> usize {
    let mut spare = left.saturating_sub(total(jobs.iter().map(|job| job.order.least_work())));
    let mut is_first = true;
    for (index, job) in jobs.iter_mut().enumerate() {
        let Some(solve) = job.order.optional_solve() else { continue };
        let (wanted, affordable) =
            (solve.iterations - solve.substeps, spare / solve.iteration_work);
        if wanted > affordable && !is_first {
            return index;
        }
        solve.deadline = solve.substeps + affordable;
        (spare, is_first) = (spare - wanted.min(affordable) * solve.iteration_work, false);
    }
    jobs.len()
}

fn new_batch(input: &SolverInput) -> Batch {
    Batch::new(pgs::bundles(input.settings.max_simd_level))
}

fn blank_report(input: &SolverInput, order: &Order) -> Refinement {
    let bodies = &input.graph.islands[order.island].bodies;
    Refinement {
        body: BodyId(input.bodies.handle(bodies[0])),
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

    fn island<'a>(&self, input: &SolverInput<'a>) -> &'a Island {
        &input.graph.islands[self.order.island]
    }

    fn run(&mut self, task: Task, pattern: Option<&Pattern>, workspace: &mut Workspace) {
        let (start, order) = (task.input.executor.now(), self.order);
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
            true if order.need.sags(self.island(task.input)) => Cost::Free,
            true => Cost::Price,
            false if matches!(order.remedy, Remedy::Substeps(_)) && !order.propagation => {
                Cost::Free
            }
            false => Cost::Forfeit,
        };
        self.report.time = task.input.executor.since(start);
    }

    fn charge(&mut self, method: Method, work: u32) {
        (self.report.method, self.report.work) = (method, self.report.work.saturating_add(work));
    }

    fn keep_if_under(&mut self, error: f32) {
        self.report.error_after = self.batch.errors[0].get();
        self.report.kept = self.report.error_after < error;
    }
}
