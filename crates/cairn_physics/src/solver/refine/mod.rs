//! Refinement: takes the step again for each island that the schedule names.
//!
//! Each island gets a [`Job`] with a batch of its own, and jobs run in parallel. Nothing here
//! writes to the world: a result that is kept replaces the base step's when the solver commits.
//! [`loads`] runs the global solvers, Newton's method and shock propagation. [`motion`] takes the
//! step with more substeps, or in a way that is meant to add no energy.
//!
//! The *base step* is the fixed count of PGS iterations that every awake island takes. *Work* is
//! counted computation, in contact points taken through a substep of PGS. The *budget* is the
//! optional work that this step has the time for. *Optional* solves are those that the budget may
//! cut short. A *batch* holds the solver's bodies and constraints for some islands, and their
//! result.

mod loads;
mod motion;

use std::sync::Mutex;

use super::assessment::{CreditCharge, Outcome};
use super::batch::Batch;
use super::global::{Newton, Pattern, Propagation};
use super::model::{SolverInput, Substep, System};
use super::pgs;
use super::schedule::{Request, Schedule, Strategy};
use crate::graph::Island;
use crate::parallel::Team;
use crate::tuning::ITEMS_PER_THREAD;
use crate::{BodyId, Method, Refinement};

/// The overlap, as a share of the width of the thinner shape, from which a pile counts as crushed.
const DEEP_OVERLAP: f32 = 0.05;
/// The jobs take one thread for every this much expected work.
const WORK_PER_THREAD: usize = 8 * ITEMS_PER_THREAD;

/// Runs the jobs of a step, and keeps their memory between steps.
#[derive(Default)]
pub(super) struct Refiner {
    /// The first `used` jobs are this step's. The rest keep their memory.
    jobs: Vec<Job>,
    used: usize,
    /// A workspace for each thread that has needed one.
    workspaces: Mutex<Vec<Workspace>>,
}

/// Working memory of the global solvers.
#[derive(Default)]
struct Workspace {
    newton: Newton,
    propagation: Propagation,
    /// The island's constraints as scalar rows, and room for a second such export.
    systems: [System; 2],
    /// A second batch, for the island as it would be at rest, or without its errors of position.
    spare: Option<Batch>,
}

/// The refinement of one island.
pub(super) struct Job {
    /// What the schedule asks for.
    pub request: Request,
    /// The island alone, with the result of its latest attempt.
    pub batch: Batch,
    /// What the user's statistics show. Its `kept` says whether the result is used.
    pub report: Refinement,
    /// What goes into the island's history.
    pub outcome: Outcome,
    /// The work that the job was granted and had use for, but that the budget had no time for.
    pub cut_work: u32,
    /// The rows of the last substep with their impulses, if the user has asked for the step's
    /// problem and the batch no longer has them.
    pub problem: Option<System>,
}

/// What every job reads.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    /// The threads that the work may be shared among.
    pub team: Team<'a>,
    pub input: &'a SolverInput<'a>,
    /// The parameters of the base step's substeps.
    pub base: Substep,
    /// Whether the user has asked for the step's problem to be exported.
    pub keeps_problem: bool,
}

impl Refiner {
    /// Runs a job for each request. Under a tight budget the jobs run in waves, so that work which
    /// one wave leaves unused goes to the next.
    pub fn run(&mut self, task: Task, Schedule { requests, patterns }: &Schedule) {
        // The memory of a large island's job is freed: it is several times the world's own, and
        // such an island is seldom refined twice running.
        if requests.is_empty() && self.jobs.iter().any(|job| job.batch.is_large()) {
            *self = Self::default();
        }
        self.assign_jobs(task.input, requests);
        let work: usize = requests.iter().map(|request| request.cost as usize).sum();
        let Task { team, input, base, keeps_problem } = task;
        let team = team.sized_for(work / WORK_PER_THREAD);
        let (mut waiting, mut left) = (&mut self.jobs[..self.used], task.input.optional_budget());
        while !waiting.is_empty() {
            let count = if task.input.optional_budget() < task.input.refinement_cap() {
                plan_wave(waiting, left)
            } else {
                waiting.len()
            };
            let (wave, rest) = waiting.split_at_mut(count);
            team.for_each_task(
                wave.iter_mut(),
                |job| job.is_worth_sharing(),
                |job, team| {
                    let task = Task { team, input, base, keeps_problem };
                    let spare = self.workspaces.lock().ok().and_then(|mut spares| spares.pop());
                    let mut workspace = spare.unwrap_or_default();
                    job.run(task, patterns.get(job.request.island), &mut workspace);
                    if let Ok(mut spares) = self.workspaces.lock() {
                        spares.push(workspace);
                    }
                },
            );
            left = left.saturating_sub(saturating_sum(wave.iter().map(|job| job.report.work)));
            waiting = rest;
        }
    }

    /// This step's jobs, in the order of the schedule.
    pub fn jobs(&mut self) -> &mut [Job] {
        &mut self.jobs[..self.used]
    }

    /// Sets up one job for each request.
    fn assign_jobs(&mut self, input: &SolverInput, requests: &[Request]) {
        self.used = requests.len();
        for &request in requests.iter().skip(self.jobs.len()) {
            let batch = new_batch(input);
            let (report, outcome) = (blank_report(input, &request), Outcome::default());
            self.jobs.push(Job { request, batch, report, outcome, cut_work: 0, problem: None });
        }
        // The largest island gets the job that has grown the most, or each job in turn would grow
        // as much.
        let size = |request: &Request| input.graph.islands[request.island].size();
        if let Some(largest) = (0..requests.len()).max_by_key(|&i| size(&requests[i])) {
            let largest_job = (0..self.jobs.len()).max_by_key(|&i| self.jobs[i].batch.capacity);
            self.jobs.swap(largest, largest_job.unwrap_or(largest));
        }
        for (job, request) in self.jobs.iter_mut().zip(requests) {
            job.batch.islands.clear();
            job.batch.islands.push(request.island);
            (job.request, job.batch.size) = (*request, size(request));
            (job.report, job.outcome) = (blank_report(input, request), Outcome::default());
            (job.cut_work, job.problem) = (0, None);
        }
    }
}

fn saturating_sum(work: impl Iterator<Item = u32>) -> u32 {
    work.fold(0, u32::saturating_add)
}

/// Returns how many of these jobs run next, side by side, with this much of the budget `left`, and
/// sets the budget limits of their optional solves. As many run as would fit if they used all their
/// iterations. Most use far fewer, so a solve is cut short only if there is really no time for it.
fn plan_wave(jobs: &mut [Job], left: u32) -> usize {
    let mut spare =
        left.saturating_sub(saturating_sum(jobs.iter().map(|job| job.request.min_work())));
    let mut is_first = true;
    for (index, job) in jobs.iter_mut().enumerate() {
        let Some(solve) = job.request.optional_solve() else { continue };
        let (wanted, affordable) =
            (solve.iterations - solve.substeps, spare / solve.iteration_work);
        if wanted > affordable && !is_first {
            return index;
        }
        solve.budget_limit = solve.substeps + affordable;
        (spare, is_first) = (spare - wanted.min(affordable) * solve.iteration_work, false);
    }
    jobs.len()
}

fn new_batch(input: &SolverInput) -> Batch {
    Batch::new(pgs::bundles(input.settings.max_simd_level))
}

/// The report of a job that has done nothing yet.
fn blank_report(input: &SolverInput, request: &Request) -> Refinement {
    let bodies = &input.graph.islands[request.island].bodies;
    Refinement {
        body: BodyId(input.bodies.handle(bodies[0])),
        bodies: bodies.len(),
        method: Method::Sweep,
        essential: request.essential,
        kept: false,
        substeps: 0,
        factorisations: 0,
        error_before: request.assessment.error,
        error_after: request.assessment.error,
        work: 0,
        time: Default::default(),
    }
}

impl Job {
    /// The refined batch, if its result replaces the base step's.
    pub fn kept(&self) -> Option<&Batch> {
        self.report.kept.then_some(&self.batch)
    }

    /// Whether the job is large, and is done by PGS. The global solvers run on one thread.
    fn is_worth_sharing(&self) -> bool {
        self.batch.is_large()
            && matches!(self.request.strategy, Strategy::Substeps(_))
            && !self.request.tries_propagation
    }

    fn island<'a>(&self, input: &SolverInput<'a>) -> &'a Island {
        &input.graph.islands[self.request.island]
    }

    /// Carries out the request, checks the result's motion and energy, and fills in the report and
    /// the outcome.
    fn run(&mut self, task: Task, pattern: Option<&Pattern>, workspace: &mut Workspace) {
        let (start, request) = (task.input.executor.now(), self.request);
        if !(request.tries_propagation && self.step_by_propagation(task, workspace)) {
            match (request.strategy, pattern) {
                (Strategy::Newton(plan), Some(pattern)) => {
                    self.step_by_newton(task, plan, pattern, workspace)
                }
                (Strategy::Substeps(factor), _) => {
                    self.take_finer_step(task, factor, &mut workspace.systems[0])
                }
                _ => self.step_on_estimated_loads(task, workspace),
            }
        }
        self.check_motion_and_energy(task, workspace);
        (self.batch.method, self.report.substeps) = (self.report.method, self.batch.substep.count);
        // An island saves up credit for refinement while it rests. Finer substeps cost none, and
        // nor does finding the loads that stop a visible sag. Stopping an island that did not sag
        // yet costs the work done, and failing to stop it also costs half the credit.
        let is_stopped =
            self.outcome.predicted_error.is_some() && request.assessment.is_stopped_by(&self.batch);
        self.outcome.tried_propagation = request.tries_propagation;
        self.outcome.charge = match is_stopped {
            true if request.assessment.sags(self.island(task.input)) => CreditCharge::Free,
            true => CreditCharge::Work,
            false
                if matches!(request.strategy, Strategy::Substeps(_))
                    && !request.tries_propagation =>
            {
                CreditCharge::Free
            }
            false => CreditCharge::WorkAndHalf,
        };
        self.report.time = task.input.executor.since(start);
    }

    /// Adds to the reported work, and notes the method that did it.
    fn add_work(&mut self, method: Method, work: u32) {
        (self.report.method, self.report.work) = (method, self.report.work.saturating_add(work));
    }

    /// Keeps the batch's result if its error is under `max_error`, and otherwise rejects it. The
    /// error is the deepest overlap or widest joint gap, as a share of the thinner shape's width.
    fn keep_if_error_under(&mut self, max_error: f32) {
        self.report.error_after = self.batch.errors[0].get();
        self.report.kept = self.report.error_after < max_error;
    }
}
