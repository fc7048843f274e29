//! The solver: one cone complementarity problem, and two ways to solve it.
//!
//! Every awake island gets the sweep, a fixed count of projected Gauss-Seidel passes. Islands that
//! it leaves with too large an error then take the same step again, by Newton's method or with more
//! substeps, as far as the work allows.
//!
//! Under [`Settings::paper`], every island instead takes the step as the papers do.

mod batch;
mod commit;
mod kernels;
mod layout;
mod movers;
mod newton;
mod paper;
mod plan;
mod record;
mod refine;
mod statement;
mod substep;
mod system;
mod work;

use crate::body::Body;
use crate::collision::Manifold;
use crate::graph::{Graph, Kernel};
use crate::joint::Joint;
use crate::parallel::{Executor, Team};
use crate::pool::Pool;
use crate::tuning::{BATCH_SIZE, ITEMS_PER_THREAD};
use crate::{Method, Settings, StepStats};
use batch::Batch;
pub(crate) use commit::Target;
use kernels::Kernels;
use record::Recorder;
use refine::Refiner;
use substep::Substep;

/// What the solver reads.
pub(crate) struct Scene<'a> {
    pub bodies: &'a Pool<Body>,
    pub manifolds: &'a [Manifold],
    pub joints: &'a Pool<Joint>,
    pub graph: &'a Graph,
    pub settings: &'a Settings,
    pub executor: &'a dyn Executor,
    pub dt: f32,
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
    pub fn assemble(&mut self, scene: &Scene, stats: &mut StepStats) {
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
        self.for_each_batch(scene, |batch, team| batch.assemble(team, scene, substep));

        let lanes = |batch: &Batch, kernel| {
            batch.layout.lanes(kernel).iter().map(|lanes| lanes.count).sum::<usize>()
        };
        let contacts = |batch| Kernel::CONTACTS.map(|kernel| lanes(batch, kernel)).into_iter();
        stats.active_contacts = self.batches[..self.used].iter().flat_map(contacts).sum();
        stats.substeps = count;
        stats.sweeps = if scene.settings.paper.is_some() { 0 } else { substep.sweeps() };
        stats.simd_level = scene.settings.max_simd_level.available();
    }

    pub fn solve(&mut self, scene: &Scene, stats: &mut StepStats) {
        let start = scene.executor.now();
        self.for_each_batch(scene, |batch, team| match &scene.settings.paper {
            None => batch.solve_by_sweeps(team, scene),
            Some(paper) => batch.solve_as_printed(team, scene, paper),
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
        self.refiner.run(scene, batches, self.substep, stats);
        stats.times.refine = scene.executor.since(start).saturating_sub(stats.times.solve);
        self.recorder.run(scene, &mut self.batches[..self.used], &mut self.refiner);
    }

    pub fn commit(&self, graph: &Graph, target: &mut Target) {
        let method = match self.kernels {
            Some(Kernels::Paper(_)) => Method::Paper,
            _ => Method::Sweep,
        };
        for batch in &self.batches[..self.used] {
            let swept = |index: usize| !self.refiner.replaced.contains(batch.islands[index]);
            batch.commit(graph, target, method, 0.0, swept);
        }
        self.refiner.commit(graph, target);
    }

    /// Packs the awake islands into batches, in a way that does not depend on the threads.
    fn fill_batches(&mut self, graph: &Graph, kernels: Kernels) {
        self.used = 0;
        let mut open = None;
        for (slot, island) in graph.awake_islands() {
            let size = island.bodies.len() + island.links.len();
            let index = match open {
                Some(index) if size < BATCH_SIZE => index,
                _ => self.new_batch(kernels),
            };
            let batch = &mut self.batches[index];
            batch.islands.push(slot);
            batch.size += size;
            if size < BATCH_SIZE {
                open = (batch.size < BATCH_SIZE).then_some(index);
            }
        }
    }

    fn new_batch(&mut self, kernels: Kernels) -> usize {
        if self.used == self.batches.len() {
            self.batches.push(Batch::new(kernels));
        }
        let batch = &mut self.batches[self.used];
        batch.islands.clear();
        batch.size = 0;
        self.used += 1;
        self.used - 1
    }

    fn size(&self) -> usize {
        self.batches[..self.used].iter().map(|batch| batch.size).sum()
    }

    /// A small batch goes to one thread whole, and stays in its cache. All threads share a large one.
    fn for_each_batch(&mut self, scene: &Scene, work: impl Fn(&mut Batch, Team) + Sync) {
        let shares = self.size() / ITEMS_PER_THREAD;
        let batches = &mut self.batches[..self.used];
        let is_large = |batch: &Batch| batch.size >= 2 * BATCH_SIZE;
        Team::gather(scene.executor, shares, |team| {
            team.for_each(batches.iter_mut(), |batch| {
                if !is_large(batch) {
                    work(batch, Team::SOLO);
                }
            });
            batches.iter_mut().filter(|batch| is_large(batch)).for_each(|batch| work(batch, team));
        });
    }
}

#[cfg(test)]
mod tests;
