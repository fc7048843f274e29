//! The solver: one cone complementarity problem, and two ways to solve it.
//!
//! Every awake island gets the sweep, a fixed count of projected Gauss-Seidel passes. Islands that
//! it leaves with too large an error then take the same step again, by Newton's method or with more
//! substeps, as far as the work and the time allow.

mod batch;
mod commit;
mod kernels;
mod layout;
mod movers;
mod newton;
mod plan;
mod refine;
mod substep;
mod system;
mod work;

use batch::Batch;
pub(crate) use commit::Target;
use refine::Refiner;
use substep::Substep;
use web_time::Instant;

use crate::allowance::Deadline;
use crate::body::Body;
use crate::collision::Manifold;
use crate::graph::{Graph, Kernel};
use crate::joint::Joint;
use crate::parallel::{Executor, Team};
use crate::pool::Pool;
use crate::tuning::{BATCH_SIZE, FLOOR_SUBSTEPS, ITEMS_PER_THREAD};
use crate::{Method, Settings, SimdLevel, StepStats};

/// What the solver reads.
pub(crate) struct Scene<'a> {
    pub bodies: &'a Pool<Body>,
    pub manifolds: &'a [Manifold],
    pub joints: &'a Pool<Joint>,
    pub graph: &'a Graph,
    pub settings: &'a Settings,
    pub executor: &'a dyn Executor,
    pub deadline: Deadline,
    pub dt: f32,
}

/// Working memory. No result depends on what it holds from earlier steps, unless the clock is read.
#[derive(Default)]
pub(crate) struct Solver {
    level: SimdLevel,
    /// The first `used` are this step's. The rest keep their memory.
    batches: Vec<Batch>,
    used: usize,
    substep: Substep,
    refiner: Refiner,
    /// The seconds that a substep took for each body and link, in the last step.
    pace: f32,
}

impl Clone for Solver {
    fn clone(&self) -> Self {
        Self { pace: self.pace, ..Self::default() }
    }
}

impl Solver {
    pub fn assemble(&mut self, scene: &Scene, stats: &mut StepStats) {
        if self.level != scene.settings.max_simd_level {
            *self = Self { level: scene.settings.max_simd_level, ..self.clone() };
        }
        self.fill_batches(scene.graph);
        let wanted = scene.settings.substeps;
        let count = match scene.deadline.strict {
            true => affordable_substeps(
                wanted,
                scene.deadline.remaining(),
                self.pace * self.size() as f32,
            ),
            false => wanted,
        };
        let substep = Substep::new(scene.settings, scene.dt, count);
        self.substep = substep;
        self.for_each_batch(scene, |batch, team| batch.assemble(team, scene, substep));

        let lanes = |batch: &Batch, kernel| {
            batch.layout.lanes(kernel).iter().map(|lanes| lanes.count).sum::<usize>()
        };
        let contacts = |batch| Kernel::CONTACTS.map(|kernel| lanes(batch, kernel)).into_iter();
        stats.active_contacts = self.batches[..self.used].iter().flat_map(contacts).sum();
        (stats.substeps, stats.cut_substeps) = (count, wanted - count);
        stats.sweeps = 2 * count * substep.iterations;
        stats.simd_level = self.level.available();
    }

    pub fn solve(&mut self, scene: &Scene, stats: &mut StepStats) {
        let start = Instant::now();
        self.for_each_batch(scene, |batch, team| batch.solve_by_sweeps(team, scene));
        stats.times.solve = start.elapsed();
        self.pace = stats.times.solve.as_secs_f32()
            / (self.size().max(1) as f32 * self.substep.count as f32);

        let batches = &self.batches[..self.used];
        if let Some(accuracy) = &mut stats.accuracy {
            let worst =
                |sweep| batches.iter().map(|batch| batch.residuals[sweep]).fold(0.0, f32::max);
            accuracy.residuals = (0..stats.sweeps as usize).map(worst).collect();
        }
        self.refiner.run(scene, batches, (self.substep, self.level), stats);
        stats.times.refine = start.elapsed() - stats.times.solve;
    }

    pub fn commit(&self, graph: &Graph, target: &mut Target) {
        for batch in &self.batches[..self.used] {
            let swept = |index: usize| !self.refiner.replaced.contains(batch.islands[index]);
            batch.commit(graph, target, Method::Sweep, 0.0, swept);
        }
        self.refiner.commit(graph, target);
    }

    /// Packs the awake islands into batches, in a way that does not depend on the threads.
    fn fill_batches(&mut self, graph: &Graph) {
        self.used = 0;
        let mut open = None;
        for (slot, island) in graph.awake_islands() {
            let size = island.bodies.len() + island.links.len();
            let index = match open {
                Some(index) if size < BATCH_SIZE => index,
                _ => self.new_batch(),
            };
            let batch = &mut self.batches[index];
            batch.islands.push(slot);
            batch.size += size;
            if size < BATCH_SIZE {
                open = (batch.size < BATCH_SIZE).then_some(index);
            }
        }
    }

    fn new_batch(&mut self) -> usize {
        if self.used == self.batches.len() {
            self.batches.push(Batch::new(self.level));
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

/// The substeps that fit in the time that remains, when each takes `cost`. Assembly counts as one.
fn affordable_substeps(wanted: u32, remaining: f32, cost: f32) -> u32 {
    let fit = if remaining > 0.0 { remaining / cost - 1.0 } else { 0.0 };
    (fit as u32).max(FLOOR_SUBSTEPS).min(wanted)
}

#[cfg(test)]
mod tests;
