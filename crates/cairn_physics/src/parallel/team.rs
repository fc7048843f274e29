//! Parallel loops: a leader and its helpers claim the blocks of a loop until none is left. The
//! *leader* is the thread that calls the loop, and a *block* is the work that is claimed at once.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use super::Executor;
use super::job_slot::{JobSlot, Leader, MAX_HELPERS};
use super::phases::Phases;

/// A world's helpers. They stay from one stage of a step to the next, and nothing ever waits for
/// one to start. A clone of the pool has no helpers.
#[derive(Default)]
pub(crate) struct WorkerPool(JobSlot);

impl Clone for WorkerPool {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl WorkerPool {
    /// Returns a team of at most `shares` threads, the leader included, and no more than the
    /// executor allows.
    pub fn team<'a>(&'a mut self, executor: &'a dyn Executor, shares: usize) -> Team<'a> {
        Team { leader: Some((self.0.leader(), executor)), helpers: 0 }.sized_for(shares)
    }

    /// Lets the helpers go. Returns how long they have worked, in all, since the last call.
    pub fn dismiss(&mut self) -> Duration {
        self.0.leader().dismiss()
    }
}

/// The leader's handle on its helpers, if it has any.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    leader: Option<(Leader<'a>, &'a dyn Executor)>,
    /// How many helpers a loop asks for.
    helpers: usize,
}

impl Team<'_> {
    /// The team of the calling thread alone.
    pub const SOLO: Self = Self { leader: None, helpers: 0 };

    /// Returns this team, resized to at most `shares` threads, the leader included.
    pub fn sized_for(self, shares: usize) -> Self {
        let threads = self.leader.map_or(1, |(_, executor)| executor.threads());
        Self { helpers: threads.min(shares).saturating_sub(1).min(MAX_HELPERS), ..self }
    }

    /// Calls `work` on every task. The large tasks go first, one by one, and each gets the whole
    /// team. Each small task goes to one thread, in whose cache it stays.
    pub fn for_each_task<T: Send>(
        self,
        tasks: impl Iterator<Item = T>,
        is_large: impl Fn(&T) -> bool,
        work: impl Fn(T, Team) + Sync,
    ) {
        // `for_each` takes all the blocks from its iterator before it shares any.
        let small = tasks.filter_map(|task| {
            if !is_large(&task) {
                return Some(task);
            }
            work(task, self);
            None
        });
        self.for_each(small, |task| work(task, Team::SOLO));
    }

    /// The most threads that a loop uses, the leader included.
    pub fn threads(self) -> usize {
        1 + self.helpers
    }

    /// Calls `work` on every block, in no fixed order, and returns when all are done.
    #[inline]
    pub fn for_each<T: Send>(self, blocks: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
        // Inlined into both the serial and the shared loop, `work` would be compiled twice.
        #[inline(never)]
        fn run<T>(work: &impl Fn(T), block: T) {
            work(block);
        }
        if self.helpers == 0 {
            return blocks.for_each(|block| run(&work, block));
        }
        // Only the thread that has claimed a block opens its cell, so no thread ever waits for one.
        let cells: Vec<_> = blocks.map(|block| Mutex::new(Some(block))).collect();
        self.for_each_in_phases(&[cells.len()], &|_, index| {
            if let Some(block) = cells[index].try_lock().ok().and_then(|mut cell| cell.take()) {
                run(&work, block);
            }
        });
    }

    /// Like [`for_each`](Self::for_each), for blocks that are not in the order of their data. Each
    /// thread starts on the same part of the range of `place`, from 0 to 1, as of any other loop, and
    /// so finds the data in its own cache.
    #[inline]
    pub fn for_each_by_place<T: Send>(
        self,
        blocks: impl Iterator<Item = T>,
        place: impl Fn(&T) -> f32,
        work: impl Fn(T) + Sync,
    ) {
        let work: &(dyn Fn(T) + Sync) = &work;
        if self.helpers == 0 {
            return blocks.for_each(work);
        }
        let mut blocks: Vec<_> = blocks.collect();
        blocks.sort_by_cached_key(|block| place(block).to_bits());
        self.for_each(blocks.into_iter(), work);
    }

    /// Runs several loops in turn, which costs less than starting each by itself. `counts` has the
    /// number of blocks in each loop, or *phase*.
    ///
    /// `work` is called once with each phase and each index below its count. No call starts before
    /// all those of earlier phases have returned, and it sees what they wrote.
    pub fn for_each_in_phases(self, counts: &[usize], work: &(dyn Fn(usize, usize) + Sync)) {
        let is_shared = self.helpers > 0 && counts.iter().any(|&count| count > 1);
        let Some((leader, executor)) = self.leader.filter(|_| is_shared) else {
            for (phase, &count) in counts.iter().enumerate() {
                (0..count).for_each(|index| work(phase, index));
            }
            return;
        };
        for mut helper in (0..self.helpers).map_while(|_| leader.recruit(self.helpers)) {
            executor.spawn_in_slices(Box::new(move || helper.run_slice()));
        }
        let (phases, threads) = (Phases::new(counts, self.threads()), self.threads());
        // A helper that is left over from a larger team would only pull blocks out of their caches.
        leader.run(&|worker| {
            if worker < threads {
                phases.run(worker, work);
            }
        });
    }

    /// Applies `map` to each `block_size` of the indices in `range`, and combines the results in
    /// order, so that their rounding does not depend on the threads.
    #[inline]
    pub fn map_reduce<T: Send + Default>(
        self,
        range: Range<usize>,
        block_size: usize,
        map: impl Fn(Range<usize>) -> T + Sync,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        let map: &(dyn Fn(Range<usize>) -> T + Sync) = &map;
        let blocks = range.clone().step_by(block_size).map(|it| it..range.end.min(it + block_size));
        if self.helpers == 0 {
            return blocks.map(map).reduce(combine).unwrap_or_default();
        }
        let mut results: Vec<_> = blocks.clone().map(|_| T::default()).collect();
        self.for_each(blocks.zip(&mut results), |(block, result)| *result = map(block));
        results.into_iter().reduce(combine).unwrap_or_default()
    }
}
