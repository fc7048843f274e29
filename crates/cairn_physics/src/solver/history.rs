//! Notes in each island's [`History`] how it was solved, which later steps read to decide on its
//! refinement. It runs when the solver commits a step, and writes nothing else.
//!
//! A *batch* is a group of islands that are solved together. A *job* is the refinement of one
//! island: its step taken again by a costlier method. An *assessment* is what the base step showed
//! of an island.

use super::assessment::Assessment;
use super::batch::Batch;
use super::refine::Job;
use crate::graph::{Graph, History};

/// Updates the history of each island of the batches, and then that of each refined island.
/// `assessments` has an entry for each island of each batch.
pub(super) fn update(
    graph: &mut Graph,
    batches: &[Batch],
    assessments: &[Vec<Assessment>],
    jobs: &[Job],
) {
    for (batch, assessments) in batches.iter().zip(assessments) {
        for (&island, assessment) in batch.islands.iter().zip(assessments) {
            let island = &mut graph.islands[island];
            island.history = History {
                method: batch.method,
                substep: batch.substep.h,
                ..assessment.after_step(island)
            };
        }
    }
    for job in jobs {
        let island = &mut graph.islands[job.request.island];
        // These three stay as the base step left them, unless the job's result replaced that
        // step's.
        let History { method, substep, error, .. } = island.history;
        let (method, substep, error) = job.kept().map_or((method, substep, error), |batch| {
            (batch.method, batch.substep.h, batch.errors[0].get())
        });
        island.history = History {
            method,
            substep,
            error,
            ..job.outcome.after_refinement(island, job.report.work)
        };
    }
}
