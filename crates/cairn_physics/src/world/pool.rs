//! Shares several worlds out among threads, one stage of a step at a time.

use super::World;
use crate::parallel::WorkerPool;
use crate::tuning::ITEMS_PER_THREAD;

/// Helper threads that run a stage on several worlds at once. A large world still uses helpers of
/// its own too. Each world gives the same bits as it does alone.
///
/// ```
/// use cairn_physics::{World, WorldPool};
///
/// let (mut worlds, mut pool) = (vec![World::new(); 8], WorldPool::default());
/// pool.run(worlds.iter_mut(), |world| _ = world.step(0.01));
/// pool.dismiss();
/// assert!(worlds.iter().all(|world| world.timestep() == 0.01));
/// ```
#[derive(Default)]
pub struct WorldPool(WorkerPool);

impl WorldPool {
    /// Calls `stage` on every world, and returns when all are done. The threads come from the first
    /// world's [`Executor`](crate::Executor).
    pub fn run<'a>(&mut self, worlds: impl Iterator<Item = &'a mut World>, stage: fn(&mut World)) {
        let mut worlds: smallvec::SmallVec<[_; 1]> = worlds.collect();
        let [first, _, ..] = &worlds[..] else { return worlds.into_iter().for_each(stage) };
        let executor = first.config.executor.clone();
        let size: usize = worlds.iter().map(|world| world.problem_size()).sum();
        let team = self.0.team(&*executor, worlds.len().min(size / ITEMS_PER_THREAD));
        team.for_each(worlds.iter_mut(), |world| stage(world));
    }

    /// Lets the helpers go, which otherwise spin for a while in wait for the next stage.
    pub fn dismiss(&mut self) {
        self.0.dismiss();
    }
}
