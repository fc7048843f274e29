//! Takes every batch through the base step, and measures each island's need for refinement. A joint
//! that is loaded enough to break adds to that need. `Solver::solve` calls this before it plans any
//! refinement.
//!
//! The *base step* is the fixed count of PGS iterations that every awake island takes, and
//! *refinement* takes that step again by a costlier method. A *batch* is a group of islands that
//! are solved together. PGS is projected Gauss-Seidel. This code writes only the batches and their
//! assessments.

use super::assessment::Assessment;
use super::batch::Batch;
use super::model::{SolverInput, Substep};
use super::stepper;
use crate::parallel::Team;

/// The substep parameters of the base step, which are the same for every island.
pub(super) fn substep(input: &SolverInput) -> Substep {
    #[cfg(feature = "papers")]
    if let Some(paper) = &input.settings.paper {
        return Substep::for_paper(input.settings, input.dt, paper);
    }
    Substep::for_input(input, input.work.substeps)
}

/// Steps the assembled batches, and gives `assessments` an entry for each island of each batch. The
/// whole team shares each large batch, and each small batch goes to one thread. If the settings ask
/// for the papers' method, it takes the place of PGS.
pub(super) fn run(
    team: Team,
    input: &SolverInput,
    batches: &mut [Batch],
    assessments: &mut Vec<Vec<Assessment>>,
) {
    assessments.resize_with(assessments.len().max(batches.len()), Vec::new);
    let step = |batch: &mut Batch, assessments: &mut Vec<Assessment>, team: Team| {
        take_step(batch, team, input);
        let measure = |island| Assessment::measure(team, input, batch, island);
        assessments.clear();
        assessments.extend((0..batch.islands.len()).map(measure));
        if !input.joints.breakable.is_empty() {
            batch.find_overloads(input.joints, |_, island| assessments[island].note_overload());
        }
    };
    team.for_each_task(
        batches.iter_mut().zip(assessments),
        |(batch, _)| batch.is_large(),
        |(batch, assessments), team| step(batch, assessments, team),
    );
}

fn take_step(batch: &mut Batch, team: Team, input: &SolverInput) {
    #[cfg(feature = "papers")]
    if let Some(mut paper) = input.settings.paper {
        stepper::step(batch, team, input, &mut paper);
        return;
    }
    stepper::step(batch, team, input, &mut stepper::PgsSolver);
}
