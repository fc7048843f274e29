//! Shares the plugin's own loops among the threads of Bevy's compute pool. The engine's stages have
//! theirs from `engine::Pool`.

use bevy::ecs::batching::BatchingStrategy;
use bevy::ecs::query::{IterQueryData, QueryFilter};
use bevy::prelude::*;
use bevy::tasks::ComputeTaskPool;

/// A system parameter that keeps its system on the main thread. It is for the short systems in the
/// game's own schedules, whose executor would take far longer to wake a thread than they take to run.
pub(crate) type TooShortToSend = bevy::ecs::system::NonSendMarker;

/// A loop is cut into this many tasks for each thread, so that one that wakes late takes fewer.
const TASKS_PER_THREAD: usize = 4;

/// The most threads that a loop may use, the caller's included. Zero counts as one.
#[derive(Resource, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Threads(pub usize);

impl Threads {
    /// As many of these threads as get at least `share` of the `items` each.
    pub fn for_items(self, items: usize, share: usize) -> Self {
        Self(self.0.min(items / share))
    }

    /// The number of the `items` that go into one task, or `None` if the caller is to work alone.
    fn task_size(self, items: usize) -> Option<usize> {
        (self.0 > 1).then(|| items.div_ceil(self.0 * TASKS_PER_THREAD).max(1))
    }

    /// Calls `visit` on every row of a query that has about this many `rows`, in no fixed order.
    pub fn for_each_row<D: IterQueryData, F: QueryFilter>(
        self,
        query: &mut Query<D, F>,
        rows: usize,
        visit: impl Fn(D::Item<'_, '_>) + Send + Sync,
    ) {
        match self.task_size(rows).map(BatchingStrategy::fixed) {
            Some(tasks) => query.par_iter_mut().batching_strategy(tasks).for_each(&visit),
            None => query.iter_mut().for_each(visit),
        }
    }

    /// Cuts `items` into chunks, and calls `visit` with the index at which each starts and the chunk.
    pub fn for_each_chunk<T: Send>(self, items: &mut [T], visit: impl Fn(usize, &mut [T]) + Sync) {
        let Some((size, pool)) = self.task_size(items.len()).zip(ComputeTaskPool::try_get()) else {
            return visit(0, items);
        };
        let visit = &visit;
        pool.scope(|scope| {
            for (index, chunk) in items.chunks_mut(size).enumerate() {
                scope.spawn(async move { visit(index * size, chunk) });
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use bevy::tasks::TaskPoolBuilder;

    use super::*;

    #[test]
    fn chunks_cover_every_item_once_and_know_their_place() {
        ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(2).build());
        for (threads, length) in [(0, 5), (1, 5), (3, 0), (3, 5), (3, 1001)] {
            let mut items = vec![0; length];
            Threads(threads).for_each_chunk(&mut items, |first, chunk| {
                chunk.iter_mut().zip(first..).for_each(|(item, index)| *item += index);
            });
            assert_eq!(items, Vec::from_iter(0..length));
        }
    }
}
