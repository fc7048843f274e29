//! The solver's part of [`StepStats`]. It reads the batches and the jobs, and writes only the
//! statistics.
//!
//! The *base step* is the fixed count of PGS iterations that every awake island takes, and
//! *refinement* takes that step again by a costlier method. A *batch* is a group of islands that
//! are solved together. A *job* refines one island, and a job's result that is *kept* replaces the
//! base step's. The *accepted* result of an island is the one that will be stored. `stats.sweeps`
//! counts PGS iterations.

use super::batch::Batch;
use super::model::{SolverInput, Substep};
use super::refine::Job;
use crate::math::best_by;
use crate::{Accuracy, BodyId, IslandError, StepStats};

/// Reports the contacts, substeps and PGS iterations that the base step is set up for.
pub(super) fn assembly(input: &SolverInput, substep: &Substep, stats: &mut StepStats) {
    let islands = input.graph.awake_islands();
    stats.active_contacts = islands.map(|(_, island)| island.contact_count()).sum();
    stats.substeps = substep.count;
    stats.sweeps = if input.settings.is_paper_mode() { 0 } else { substep.total_iterations() };
    stats.simd_level = input.settings.max_simd_level.available();
}

/// Reports the refined islands, the refinement that the time budget left undone, the most
/// iterations of any batch's base step and, if `stats.accuracy` is present, the residuals.
pub(super) fn solution(batches: &[Batch], jobs: &[Job], stats: &mut StepStats) {
    stats.refined.clear();
    for job in jobs {
        stats.refined.push(job.report);
        stats.cut_refinement = stats.cut_refinement.saturating_add(job.cut_work);
    }
    stats.sweeps = batches.iter().map(|batch| batch.iterations).max().unwrap_or(stats.sweeps);
    if let Some(accuracy) = &mut stats.accuracy {
        convergence(batches, jobs, stats.sweeps, accuracy);
    }
}

/// Reports the residuals of the first refined island that has any. Without one, it reports the
/// worst residual of any batch in each of the base step's `iterations`.
fn convergence(batches: &[Batch], jobs: &[Job], iterations: u32, accuracy: &mut Accuracy) {
    if let Some(batch) = jobs.iter().filter_map(Job::kept).find(|batch| !batch.residuals.is_empty())
    {
        (accuracy.method, accuracy.residuals) = (batch.method, batch.residuals.clone());
        return;
    }
    let worst_residual = |iteration| {
        let residuals = batches.iter().filter_map(|batch| batch.residuals.get(iteration));
        residuals.copied().fold(0.0, f32::max)
    };
    let measured = batches.iter().map(|batch| batch.residuals.len()).max();
    accuracy.method = batches.first().map_or(accuracy.method, |batch| batch.method);
    accuracy.residuals = (0..measured.unwrap_or(iterations as usize)).map(worst_residual).collect();
}

/// The island whose accepted result has the greatest error, unless none has any. An error is the
/// deepest overlap or widest joint gap, as a share of a body's size.
pub(super) fn worst_island(
    input: &SolverInput,
    batches: &[Batch],
    jobs: &[Job],
) -> Option<IslandError> {
    let islands = batches.iter().chain(jobs.iter().filter_map(Job::kept)).flat_map(|batch| {
        let accepted = (0..batch.islands.len()).filter(|&index| batch.accepted[index]);
        accepted.map(|index| (batch.islands[index], batch.errors[index].get()))
    });
    let ((island, _), error) = best_by(islands, |&(_, error)| error)?;
    let bodies = &input.graph.islands[island].bodies;
    let body = BodyId(input.bodies.handle(bodies[0]));
    (error > 0.0).then_some(IslandError { body, bodies: bodies.len(), error })
}
