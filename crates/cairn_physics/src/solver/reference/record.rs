//! Keeps the problem of a step, when asked to.

use cairn_ccp::ProblemFile;

use super::statement::Statement;
use crate::solver::model::{Block, Goal, Scene, System};
use crate::solver::refine::Refiner;
use crate::solver::stepper::Batch;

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
        scene: &Scene,
        batches: &mut [Batch],
        refiner: &mut Refiner,
    ) {
        if !matches!(self, Self::Waiting) {
            return;
        }
        let goal = if scene.settings.paper.is_some() { Goal::Push } else { Goal::Relax };
        let (mut statement, mut system) = (Statement::default(), System::default());
        for batch in batches {
            let mut replaced = vec![false; batch.layout.owned().start];
            for (island, stands) in batch.stands.iter().enumerate() {
                replaced.resize(batch.layout.rows_of(island).end, !stands);
            }
            let stands =
                |block: &Block| block.bodies.iter().all(|&i| replaced.get(i) != Some(&true));
            batch.export_rows(scene, &mut system);
            statement.add((&system, &batch.bodies.state), goal, stands);
        }
        refiner.kept_systems(scene).for_each(|kept| statement.add(kept, goal, |_| true));

        *self = statement.finish().map_or(Self::Idle, |(problem, impulses)| {
            let mut file = ProblemFile::new(problem);
            file.impulses = Some(impulses);
            Self::Holding(Box::new(file))
        });
    }
}
