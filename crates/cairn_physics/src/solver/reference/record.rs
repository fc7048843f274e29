//! Keeps the problem of a step, when asked to.

use cairn_ccp::ProblemFile;

use super::statement::Statement;
use crate::solver::batch::Batch;
use crate::solver::model::{Block, Goal, SolverInput, System};
use crate::solver::refine::Job;

#[derive(Clone, Default)]
pub(crate) enum Recorder {
    #[default]
    Idle,
    Waiting,
    Holding(Box<ProblemFile>),
}

impl Recorder {
    pub fn request(&mut self) {
        *self = Self::Waiting;
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self, Self::Waiting)
    }

    pub fn take(&mut self) -> Option<ProblemFile> {
        match std::mem::take(self) {
            Self::Holding(file) => Some(*file),
            other => {
                *self = other;
                None
            }
        }
    }

    /// Reads the solved step, taking each island from the solver whose result stands.
    pub(in crate::solver) fn run(
        &mut self,
        input: &SolverInput,
        batches: &mut [Batch],
        jobs: &mut [Job],
    ) {
        if !self.is_waiting() {
            return;
        }
        let goal = if input.settings.paper.is_some() { Goal::Push } else { Goal::Relax };
        let (mut statement, mut system) = (Statement::default(), System::default());
        for batch in batches {
            let mut replaced = vec![false; batch.layout.owned().start];
            for (island, stands) in batch.stands.iter().enumerate() {
                replaced.resize(batch.layout.rows_of(island).end, !stands);
            }
            let stands =
                |block: &Block| block.bodies.iter().all(|&i| replaced.get(i) != Some(&true));
            batch.export_rows(input, &mut system);
            statement.add((&system, &batch.bodies.state), goal, stands);
        }
        for job in jobs.iter_mut().filter(|job| job.report.kept) {
            if job.problem.is_none() {
                job.batch.export_rows(input, &mut system);
            }
            let system = job.problem.as_ref().unwrap_or(&system);
            statement.add((system, &job.batch.bodies.state), goal, |_| true);
        }

        *self = statement.finish().map_or(Self::Idle, |(problem, impulses)| {
            let mut file = ProblemFile::new(problem);
            file.impulses = Some(impulses);
            Self::Holding(Box::new(file))
        });
    }
}
