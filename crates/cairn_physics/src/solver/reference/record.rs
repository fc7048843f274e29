//! Records the problem of a step, with its impulses, when the user asks for it.
//!
//! The problem is the cone complementarity problem of the last substep, as a [`ProblemFile`] that
//! other solvers can read. The solver calls `run` after refinement. It writes only the recorder,
//! and borrows the batches mutably only to export their rows.

use cairn_ccp::ProblemFile;

use super::builder::ProblemBuilder;
use crate::solver::batch::Batch;
use crate::solver::model::{Block, Goal, SolverInput, System};
use crate::solver::refine::Job;

/// The state of a request for a step's problem.
#[derive(Clone, Default)]
pub(crate) enum Recorder {
    /// No problem is asked for.
    #[default]
    Idle,
    /// The next step's problem is asked for.
    Waiting,
    /// The problem has been recorded, and not yet taken.
    Holding(Box<ProblemFile>),
}

impl Recorder {
    /// Asks for the next step's problem, and drops any that is held.
    pub fn request(&mut self) {
        *self = Self::Waiting;
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self, Self::Waiting)
    }

    /// Hands over the recorded problem, if there is one.
    pub fn take(&mut self) -> Option<ProblemFile> {
        match std::mem::take(self) {
            Self::Holding(file) => Some(*file),
            other => {
                *self = other;
                None
            }
        }
    }

    /// Records the solved step, if a problem is asked for. Each island is read from its *batch*,
    /// the group of islands with which it took the base step. If refinement replaced that result,
    /// the island is read from its refinement *job* instead. A problem that is not finite is
    /// dropped.
    pub(in crate::solver) fn run(
        &mut self,
        input: &SolverInput,
        batches: &mut [Batch],
        jobs: &mut [Job],
    ) {
        if !self.is_waiting() {
            return;
        }
        // The impulses are those of the last solve, which by default does not push errors out.
        let goal = if input.settings.is_paper_mode() { Goal::Push } else { Goal::Relax };
        let (mut builder, mut system) = (ProblemBuilder::default(), System::default());
        for batch in batches {
            // For each body index, whether the batch's result for the body's island was replaced.
            let mut replaced = vec![false; batch.layout.owned().start];
            for (island, is_kept) in batch.accepted.iter().enumerate() {
                replaced.resize(batch.layout.body_range(island).end, !is_kept);
            }
            let is_kept =
                |block: &Block| block.bodies.iter().all(|&i| replaced.get(i) != Some(&true));
            batch.export_rows(input, &mut system);
            builder.add((&system, &batch.bodies.state), goal, is_kept);
        }
        for job in jobs.iter_mut().filter(|job| job.report.kept) {
            if job.problem.is_none() {
                job.batch.export_rows(input, &mut system);
            }
            let system = job.problem.as_ref().unwrap_or(&system);
            builder.add((system, &job.batch.bodies.state), goal, |_| true);
        }

        *self = builder.finish().map_or(Self::Idle, |(problem, impulses)| {
            let mut file = ProblemFile::new(problem);
            file.impulses = Some(impulses);
            Self::Holding(Box::new(file))
        });
    }
}
