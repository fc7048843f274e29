//! The solver: one cone complementarity problem, whose rows remember their loads.
//!
//! A *remembered load* is the force that a constraint carries with no position error.
//!
//! Every awake island takes the *base step*: a fixed count of projected Gauss-Seidel (PGS)
//! iterations, with its trees of joints solved directly. The base step can keep an equilibrium, but
//! cannot find one. So an island whose loads have changed is *refined*: it takes the same step
//! again by a global solver, and remembers the loads.
//!
//! Under `Settings::paper`, every island instead takes the step as in the papers of Anitescu and
//! Tasora.
//!
//! [`Solver`]'s methods are the phases of a step, in order. `World` calls them once a step, and
//! again when a joint breaks or a step is *subdivided*: taken in shorter intervals. Only the last
//! writes to the world. An island may have two results, from its base step and from its refinement,
//! and only the *accepted* one is written.
//!
//! Each module imports only from its own line of this table and from later lines:
//!
//! | Module | Job |
//! |---|---|
//! | [`packing`], [`base_step`] | Islands into batches, and the base step of each batch |
//! | `reference` | The papers' methods as printed, and the export of a problem, with the feature `papers` |
//! | [`store`], [`history`], [`report`] | Results to the world, to the islands and to the statistics |
//! | [`overload`], [`subdivision`] | Which joints break, and which islands need a subdivided step |
//! | [`refine`], [`schedule`], [`assessment`], [`substep_demand`], [`passivity`] | Which islands are solved again, and doing that |
//! | [`stepper`], [`batch`] | The substeps, which are the same for every method |
//! | [`global`], [`direct`], [`pgs`] | The methods |
//! | [`constraints`] | Contacts, joints and custom constraints as rows |
//! | [`bodies`] | The solver's bodies |
//! | [`layout`] | Body indices and SIMD lanes, and the solver's only `unsafe` |
//! | [`model`], [`dense`], [`work`] | Rows, 6 × 6 blocks, and the count of work |

mod assessment;
mod base_step;
mod batch;
mod bodies;
mod constraints;
mod dense;
mod direct;
mod global;
mod history;
mod layout;
mod model;
mod overload;
mod packing;
mod passivity;
mod pgs;
#[cfg(feature = "papers")]
mod reference;
mod refine;
mod report;
mod schedule;
mod stepper;
mod store;
mod subdivision;
mod substep_demand;
mod work;

use assessment::Assessment;
use batch::Batch;
pub(crate) use model::SolverInput;
use model::Substep;
pub(crate) use overload::Overload;
use packing::{Batches, Kernels};
use refine::{Refiner, Task};
use schedule::Schedule;
pub(crate) use store::SolverOutput;
use store::Store;
pub(crate) use subdivision::{may_halve, may_halve_for_ccd};

use crate::StepStats;
use crate::graph::{Graph, Island};
use crate::joint::Joints;
use crate::parallel::Team;
use crate::pool::Slot;

/// The solver's working memory. No result depends on what it holds from earlier steps.
#[derive(Default)]
pub(crate) struct Solver {
    /// The SIMD code that the batches were made for. They are dropped if the settings ask for other
    /// code.
    kernels: Option<Kernels>,
    batches: Batches,
    /// The parameters of the base step's substeps.
    substep: Substep,
    /// What the base step showed of each island of each batch.
    assessments: Vec<Vec<Assessment>>,
    schedule: Schedule,
    refiner: Refiner,
    store: Store,
    /// Exports a step's problem, on request.
    #[cfg(feature = "papers")]
    pub recorder: reference::Recorder,
}

impl Clone for Solver {
    fn clone(&self) -> Self {
        Self {
            #[cfg(feature = "papers")]
            recorder: self.recorder.clone(),
            ..Self::default()
        }
    }
}

impl Solver {
    /// Packs the awake islands into batches, which are solved as units, and builds their solver
    /// bodies and rows.
    pub fn assemble(&mut self, team: Team, input: &SolverInput, stats: &mut StepStats) {
        let kernels = Kernels::of(input.settings);
        if self.kernels.replace(kernels) != Some(kernels) {
            (self.batches, self.refiner) = Default::default();
        }
        self.batches.pack(input.graph, kernels);
        let substep = base_step::substep(input);
        self.substep = substep;
        let assemble = |batch: &mut Batch, team: Team| batch.assemble(team, input, substep);
        team.for_each_task(self.batches.iter_mut(), |batch| batch.is_large(), assemble);
        report::assembly(input, &substep, stats);
    }

    /// Takes the base step, and then refines the islands that the schedule names. Where a refined
    /// result is kept, it is accepted in place of the base step's.
    pub fn solve(&mut self, team: Team, input: &SolverInput, stats: &mut StepStats) {
        let start = input.executor.now();
        base_step::run(team, input, &mut self.batches, &mut self.assessments);
        let base_time = input.executor.since(start);
        stats.times.solve += base_time;

        stats.cut_refinement = self.schedule.plan(input, &self.batches, &self.assessments);
        #[cfg(feature = "papers")]
        let keeps_problem = self.recorder.is_waiting();
        #[cfg(not(feature = "papers"))]
        let keeps_problem = false;
        let task = Task { team, input, base: self.substep, keeps_problem };
        self.refiner.run(task, &self.schedule);
        for job in self.refiner.jobs() {
            let [batch, island] = job.request.batch_and_index;
            self.batches[batch].accepted[island] = !job.report.kept;
        }
        stats.times.refine += input.executor.since(start).saturating_sub(base_time);

        #[cfg(feature = "papers")]
        self.recorder.run(input, &mut self.batches, self.refiner.jobs());
        report::solution(&self.batches, self.refiner.jobs(), stats);
    }

    /// The joints that the accepted results load beyond their break force or break torque.
    pub fn overloads(&mut self, joints: &Joints) -> Vec<Overload> {
        if joints.breakable.is_empty() {
            return Vec::new();
        }
        let refined = self.refiner.jobs().iter_mut().filter(|job| job.report.kept);
        let mut found = Vec::new();
        for batch in self.batches.iter_mut().chain(refined.map(|job| &mut job.batch)) {
            batch.find_overloads(joints, |overload, _| found.push(overload));
        }
        found
    }

    /// Rejects the results of the islands whose step must be subdivided, and returns those islands.
    pub fn reject_for_subdivision(
        &mut self,
        input: &SolverInput,
        stats: &mut StepStats,
    ) -> Vec<Slot<Island>> {
        let mut divided = Vec::new();
        let mut check_island = |batch: &mut Batch, index: usize, assessment: &Assessment| {
            let may_divide =
                assessment.max_travel > subdivision::MIN_TRAVEL && !input.settings.is_paper_mode();
            if may_divide && batch.accepted[index] && batch.must_subdivide(input, index) {
                batch.accepted[index] = false;
                divided.push(batch.islands[index]);
            }
        };
        for (batch, assessments) in self.batches.iter_mut().zip(&self.assessments) {
            assessments
                .iter()
                .enumerate()
                .for_each(|(index, assessment)| check_island(batch, index, assessment));
        }
        for job in self.refiner.jobs().iter_mut().filter(|job| job.report.kept) {
            check_island(&mut job.batch, 0, &job.request.assessment);
        }
        stats.worst_island = report::worst_island(input, &self.batches, self.refiner.jobs());
        divided
    }

    /// Writes the accepted results to the world, and notes in each island how it was solved.
    pub fn commit(&mut self, team: Team, graph: &mut Graph, output: SolverOutput) {
        let (batches, jobs) = (&*self.batches, &*self.refiner.jobs());
        self.store.write(team, graph, batches, jobs, output);
        history::update(graph, batches, &self.assessments, jobs);
    }
}

#[cfg(test)]
mod tests;
