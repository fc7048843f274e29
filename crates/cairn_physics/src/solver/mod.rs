//! The solver: one cone complementarity problem, whose rows remember their loads.
//!
//! Every awake island takes the *base step*: a fixed count of projected Gauss-Seidel iterations, with its
//! trees of joints solved directly. That can keep an equilibrium, but not find one. So an island whose loads
//! have changed is *refined*: it takes the same step again by a global solver, and remembers the loads.
//!
//! Under [`Settings::paper`], every island instead takes the step as the papers do.
//!
//! Each module imports only from those after it:
//!
//! | Module | Job |
//! |---|---|
//! | [`reference`] | The papers' methods as printed, and the export of a problem |
//! | [`store`], [`overload`], [`division`] | Results back to the world |
//! | [`refine`], [`schedule`], [`need`], [`resolution`], [`passivity`] | Which islands are solved again, and doing that |
//! | [`stepper`], [`batch`] | The substeps, which are the same for every method |
//! | [`global`], [`direct`], [`pgs`] | The methods |
//! | [`constraints`] | Contacts and joints as rows |
//! | [`bodies`] | The solver's bodies |
//! | [`layout`] | Colours and lanes, and the solver's only `unsafe` |
//! | [`model`], [`dense`], [`work`] | Rows, 6 × 6 blocks, and prices |

mod batch;
mod bodies;
mod constraints;
mod dense;
mod direct;
mod division;
mod global;
mod layout;
mod model;
mod need;
mod overload;
mod passivity;
mod pgs;
mod reference;
mod refine;
mod resolution;
mod schedule;
mod stepper;
mod store;
mod work;

use batch::Batch;
pub(crate) use division::{may_halve, may_halve_further};
pub(crate) use model::SolverInput;
use model::Substep;
use need::Need;
pub(crate) use overload::Overload;
use reference::Recorder;
use refine::{Refiner, Task};
use schedule::Schedule;
pub(crate) use store::SolverOutput;
use store::Store;

use crate::graph::{Graph, History, Island};
use crate::joint::Joints;
use crate::math::best_by;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::tuning::BATCH_SIZE;
use crate::{Accuracy, BodyId, IslandError, Settings, SimdLevel, StepStats};

/// Which kernels a batch runs, and on what instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kernels {
    Default(SimdLevel),
    Paper(SimdLevel),
}

impl Kernels {
    fn of(settings: &Settings) -> Self {
        match settings.paper {
            None => Self::Default(settings.max_simd_level),
            Some(_) => Self::Paper(settings.max_simd_level),
        }
    }

    fn new_batch(self) -> Batch {
        Batch::new(match self {
            Self::Default(level) => pgs::bundles(level),
            Self::Paper(level) => reference::bundles(level),
        })
    }
}

/// Working memory. No result depends on what it holds from earlier steps.
#[derive(Default)]
pub(crate) struct Solver {
    /// The kernels that the batches were made for.
    kernels: Option<Kernels>,
    /// The first `used` are this step's. The rest keep their memory.
    batches: Vec<Batch>,
    used: usize,
    substep: Substep,
    /// For each island of each batch.
    needs: Vec<Vec<Need>>,
    schedule: Schedule,
    refiner: Refiner,
    pub recorder: Recorder,
}

impl Clone for Solver {
    fn clone(&self) -> Self {
        Self { recorder: self.recorder.clone(), ..Self::default() }
    }
}

impl Solver {
    pub fn assemble(&mut self, team: Team, input: &SolverInput, stats: &mut StepStats) {
        let kernels = Kernels::of(input.settings);
        if self.kernels.replace(kernels) != Some(kernels) {
            (self.batches, self.refiner) = Default::default();
        }
        self.fill_batches(input.graph, kernels);
        let count = if input.settings.paper.is_some() { 1 } else { input.work.substeps };
        let substep = match &input.settings.paper {
            None => Substep::of(input, count),
            Some(paper) => Substep::for_paper(input.settings, input.dt, paper),
        };
        self.substep = substep;
        let batches = &mut self.batches[..self.used];
        team.divide(batches, Batch::is_large, |batch, team| batch.assemble(team, input, substep));

        let islands = input.graph.awake_islands();
        stats.active_contacts = islands.map(|(_, island)| island.contact_count()).sum();
        stats.substeps = count;
        stats.sweeps = if input.settings.paper.is_some() { 0 } else { substep.sweeps() };
        stats.simd_level = input.settings.max_simd_level.available();
    }

    pub fn solve(&mut self, team: Team, input: &SolverInput, stats: &mut StepStats) {
        let (start, batches) = (input.executor.now(), &mut self.batches[..self.used]);
        self.needs.resize_with(self.needs.len().max(batches.len()), Vec::new);
        let step = |batch: &mut Batch, team: Team| match input.settings.paper {
            None => _ = stepper::step(batch, team, input, &mut stepper::Base),
            Some(mut paper) => _ = stepper::step(batch, team, input, &mut paper),
        };
        batches.iter_mut().filter(|batch| batch.is_large()).for_each(|batch| step(batch, team));
        team.for_each(batches.iter_mut().zip(&mut self.needs), |(batch, needs)| {
            // A small batch is measured while it is still in its thread's cache.
            if !batch.is_large() {
                step(batch, Team::SOLO);
            }
            needs.clear();
            needs
                .extend((0..batch.islands.len()).map(|island| Need::measure(input, batch, island)));
            if !input.joints.breakable.is_empty() {
                batch.find_overloads(input.joints, |_, island| needs[island].note_overload());
            }
        });
        let base_time = input.executor.since(start);
        stats.times.solve += base_time;
        stats.refined.clear();

        stats.cut_refinement = self.schedule.plan(input, batches, &self.needs);
        let task = Task { input, base: self.substep, keeps_problem: self.recorder.is_waiting() };
        self.refiner.run(team, task, &self.schedule);
        for job in self.refiner.jobs() {
            let [batch, island] = job.order.place;
            batches[batch].stands[island] = !job.report.kept;
            stats.refined.push(job.report);
            stats.cut_refinement = stats.cut_refinement.saturating_add(job.cut);
        }
        stats.times.refine += input.executor.since(start).saturating_sub(base_time);

        stats.sweeps = batches.iter().map(|batch| batch.sweeps).max().unwrap_or(stats.sweeps);
        self.recorder.run(input, batches, self.refiner.jobs());
        if let Some(accuracy) = &mut stats.accuracy {
            self.report_convergence(accuracy, stats.sweeps);
        }
    }

    /// Before committing: withholds the results of the islands that must take the step in parts, and returns
    /// those.
    pub fn divide(&mut self, input: &SolverInput, stats: &mut StepStats) -> Vec<Slot<Island>> {
        let mut divided = Vec::new();
        let mut judge = |batch: &mut Batch, index: usize, need: &Need| {
            let may_divide = need.travel > division::MIN_TRAVEL && input.settings.paper.is_none();
            if may_divide && batch.stands[index] && batch.must_divide(input, index) {
                batch.stands[index] = false;
                divided.push(batch.islands[index]);
            }
        };
        for (batch, needs) in self.batches[..self.used].iter_mut().zip(&self.needs) {
            needs.iter().enumerate().for_each(|(index, need)| judge(batch, index, need));
        }
        for job in self.refiner.jobs().iter_mut().filter(|job| job.report.kept) {
            judge(&mut job.batch, 0, &job.order.need);
        }
        stats.worst_island = self.worst_island(input);
        divided
    }

    /// Between solving and committing.
    pub fn overloads(&mut self, joints: &Joints) -> Vec<Overload> {
        if joints.breakable.is_empty() {
            return Vec::new();
        }
        let refined = self.refiner.jobs().iter_mut().filter(|job| job.report.kept);
        let mut found = Vec::new();
        for batch in self.batches[..self.used].iter_mut().chain(refined.map(|job| &mut job.batch)) {
            batch.find_overloads(joints, |overload, _| found.push(overload));
        }
        found
    }

    /// Gives the residuals of the first refined island that has any, or else the worst of the base step's.
    fn report_convergence(&mut self, accuracy: &mut Accuracy, sweeps: u32) {
        let mut refined = self.refiner.jobs().iter().filter_map(|job| job.kept());
        if let Some(batch) = refined.find(|batch| !batch.residuals.is_empty()) {
            (accuracy.method, accuracy.residuals) = (batch.method, batch.residuals.clone());
            return;
        }
        let batches = &self.batches[..self.used];
        let worst = |sweep| {
            let reached = batches.iter().filter_map(|batch| batch.residuals.get(sweep));
            reached.copied().fold(0.0, f32::max)
        };
        let measured = batches.iter().map(|batch| batch.residuals.len()).max();
        accuracy.method = batches.first().map_or(accuracy.method, |batch| batch.method);
        accuracy.residuals = (0..measured.unwrap_or(sweeps as usize)).map(worst).collect();
    }

    fn worst_island(&mut self, input: &SolverInput) -> Option<IslandError> {
        let refined = self.refiner.jobs().iter().filter_map(|job| job.kept());
        let islands = self.batches[..self.used].iter().chain(refined).flat_map(|batch| {
            let standing = (0..batch.islands.len()).filter(|&index| batch.stands[index]);
            standing.map(|index| (batch.islands[index], batch.errors[index].get()))
        });
        let ((island, _), error) = best_by(islands, |&(_, error)| error)?;
        let bodies = &input.graph.islands[island].bodies;
        let body = BodyId(input.bodies.handle(bodies[0]));
        (error > 0.0).then_some(IslandError { body, bodies: bodies.len(), error })
    }

    /// Writes the result to the world, and notes in each island how it was solved.
    pub fn commit(&mut self, team: Team, graph: &mut Graph, target: SolverOutput) {
        let (batches, jobs) = (&mut self.batches[..self.used], self.refiner.jobs());
        let store = Store::new(graph, target);
        team.divide(batches, Batch::is_large, |batch, team| store.write(team, batch));
        team.for_each(jobs.iter(), |job| {
            job.kept().into_iter().for_each(|batch| store.write(Team::SOLO, batch))
        });
        store.finish();

        for (batch, needs) in batches.iter().zip(&self.needs) {
            for (&island, need) in batch.islands.iter().zip(needs) {
                let island = &mut graph.islands[island];
                island.history = History {
                    method: batch.method,
                    substep: batch.substep.h,
                    ..need.after_step(island)
                };
            }
        }
        for job in jobs {
            let island = &mut graph.islands[job.order.island];
            let History { method, substep, error, .. } = island.history;
            let of = |batch: &Batch| (batch.method, batch.substep.h, batch.errors[0].get());
            let (method, substep, error) = job.kept().map_or((method, substep, error), of);
            island.history = History {
                method,
                substep,
                error,
                ..job.outcome.after_refinement(island, job.report.work)
            };
        }
    }

    /// Packs the awake islands into batches, in a way that does not depend on the threads.
    fn fill_batches(&mut self, graph: &Graph, kernels: Kernels) {
        self.used = 0;
        // The large ones come first, so that it is always the same batches that grow large.
        let is_large = |(_, island): &(_, &Island)| island.size() >= BATCH_SIZE;
        let small = graph.awake_islands().filter(|island| !is_large(island));
        for (slot, island) in graph.awake_islands().filter(is_large).chain(small) {
            if self.batches[..self.used].last().is_none_or(|batch| batch.size >= BATCH_SIZE) {
                self.open_batch(kernels);
            }
            let batch = &mut self.batches[self.used - 1];
            batch.islands.push(slot);
            batch.size += island.size();
        }
    }

    fn open_batch(&mut self, kernels: Kernels) {
        if self.used == self.batches.len() {
            self.batches.push(kernels.new_batch());
        }
        let batch = &mut self.batches[self.used];
        batch.islands.clear();
        batch.size = 0;
        self.used += 1;
    }
}

#[cfg(test)]
mod tests;
