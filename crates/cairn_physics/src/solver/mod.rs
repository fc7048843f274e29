//! The solver: one cone complementarity problem, and two ways to solve it.
//!
//! Every awake island gets the sweep, a fixed count of projected Gauss-Seidel passes. Islands that
//! it leaves with too large an error then take the same step again, by Newton's method or with more
//! substeps, as far as the work allows.
//!
//! Under [`Settings::paper`], every island instead takes the step as the papers do.

mod bodies;
mod burst;
mod constraints;
mod global;
mod layout;
mod model;
mod pgs;
mod reference;
mod refine;
mod schedule;
mod stepper;
mod store;
mod work;

pub(crate) use model::Scene;
use model::Substep;
use reference::Recorder;
use refine::{Job, Refiner};
use stepper::Batch;
use store::Store;
pub(crate) use store::Target;

use crate::graph::{Graph, History, Island, Kernel};
use crate::math::best_by;
use crate::parallel::Team;
use crate::tuning::{BATCH_SIZE, STRAIN_DECAY};
use crate::{BodyId, IslandError, Refinement, Settings, SimdLevel, StepStats};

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
    /// Those of the batches.
    kernels: Option<Kernels>,
    /// The first `used` are this step's. The rest keep their memory.
    batches: Vec<Batch>,
    used: usize,
    substep: Substep,
    refiner: Refiner,
    pub recorder: Recorder,
}

impl Clone for Solver {
    fn clone(&self) -> Self {
        Self { recorder: self.recorder.clone(), ..Self::default() }
    }
}

impl Solver {
    pub fn assemble(&mut self, team: Team, scene: &Scene, stats: &mut StepStats) {
        let kernels = Kernels::of(scene.settings);
        if self.kernels.replace(kernels) != Some(kernels) {
            (self.batches, self.refiner) = Default::default();
        }
        self.fill_batches(scene.graph, kernels);
        let count = if scene.settings.paper.is_some() { 1 } else { scene.settings.substeps };
        let substep = match &scene.settings.paper {
            None => Substep::new(scene.settings, scene.dt, count),
            Some(paper) => Substep::for_paper(scene.settings, scene.dt, paper),
        };
        self.substep = substep;
        let batches = &mut self.batches[..self.used];
        team.divide(batches, Batch::is_large, |batch, team| batch.assemble(team, scene, substep));

        let contacts = |(_, island): (_, &Island)| {
            island.links.len() - island.constraint_counts[Kernel::Joint as usize] as usize
        };
        stats.active_contacts = scene.graph.awake_islands().map(contacts).sum();
        stats.substeps = count;
        stats.sweeps = if scene.settings.paper.is_some() { 0 } else { substep.sweeps() };
        stats.simd_level = scene.settings.max_simd_level.available();
    }

    pub fn solve(&mut self, team: Team, scene: &Scene, stats: &mut StepStats) {
        let start = scene.executor.now();
        team.divide(&mut self.batches[..self.used], Batch::is_large, |batch, team| {
            match &scene.settings.paper {
                None => batch.solve_by_sweeps(team, scene),
                Some(paper) => batch.solve_as_printed(team, scene, paper),
            }
        });
        stats.times.solve = scene.executor.since(start);

        let batches = &self.batches[..self.used];
        stats.sweeps = batches.iter().map(|batch| batch.sweeps).max().unwrap_or(stats.sweeps);
        if let Some(accuracy) = &mut stats.accuracy {
            let worst = |sweep| {
                let reached = batches.iter().filter_map(|batch| batch.residuals.get(sweep));
                reached.copied().fold(0.0, f32::max)
            };
            let measured = batches.iter().map(|batch| batch.residuals.len()).max();
            accuracy.residuals =
                (0..measured.unwrap_or(stats.sweeps as usize)).map(worst).collect();
        }
        self.refiner.run(team, scene, batches, self.substep, stats);
        for batch in &mut self.batches[..self.used] {
            for (stands, &island) in batch.stands.iter_mut().zip(&batch.islands) {
                *stands = !self.refiner.replaced.contains(island);
            }
        }
        stats.times.refine = scene.executor.since(start).saturating_sub(stats.times.solve);
        stats.worst_island = self.worst_island(scene, &stats.refined);
        self.recorder.run(scene, &mut self.batches[..self.used], &mut self.refiner);
    }

    fn worst_island(&self, scene: &Scene, refined: &[Refinement]) -> Option<IslandError> {
        let all = self.batches[..self.used]
            .iter()
            .flat_map(|batch| batch.islands.iter().zip(&batch.errors));
        let swept = all.filter(|&(&island, _)| !self.refiner.replaced.contains(island));
        let swept = best_by(swept, |(_, error)| error.get()).map(|((&island, _), error)| {
            let bodies = &scene.graph.islands[island].bodies;
            IslandError {
                body: BodyId(scene.bodies.handle(bodies[0])),
                bodies: bodies.len(),
                error,
            }
        });
        let kept = refined.iter().filter(|island| island.kept);
        let kept = kept.map(|&Refinement { body, bodies, error_after: error, .. }| IslandError {
            body,
            bodies,
            error,
        });
        let (worst, error) = best_by(swept.into_iter().chain(kept), |island| island.error)?;
        (error > 0.0).then_some(worst)
    }

    /// Writes the result to the world, and notes in each island how it was solved.
    pub fn commit(&mut self, team: Team, graph: &mut Graph, mut target: Target) {
        let (swept, refined) = (&mut self.batches[..self.used], self.refiner.jobs());
        let store = Store::new(graph, &mut target);
        team.divide(swept, Batch::is_large, |batch, team| store.write(team, batch));
        team.divide(refined, Job::is_large, |job, team| {
            job.kept().into_iter().for_each(|batch| store.write(team, batch));
        });
        target.runaways.sort_unstable_by_key(|slot| slot.index());
        for &slot in graph.awake_islands().flat_map(|(_, island)| &island.bodies) {
            let body = &mut target.bodies[slot.index()];
            let joints = body.joints.iter().map(|joint| &target.joints[joint.index()]);
            let ends = joints.map(|joint| joint.tautness[usize::from(joint.bodies[1] == slot)]);
            body.tautness = if body.is_dynamic() { ends.sum() } else { 0.0 };
        }
        for batch in swept {
            for &island in &batch.islands {
                let history = &mut graph.islands[island].history;
                *history = History { method: batch.method, strain: history.strain * STRAIN_DECAY };
            }
        }
        for job in refined {
            if let Some(batch) = job.kept() {
                let history = &mut graph.islands[batch.islands[0]].history;
                *history = History { method: batch.method, strain: history.strain.max(job.strain) };
            }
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
