//! Parallel loops: a leader and its helpers claim the blocks of one iterator until none is left.
//! The *leader* is the thread that calls the loop, and a *block* is one item of the iterator.

use std::sync::TryLockError;
use std::time::Duration;

use super::Executor;
use super::job_slot::{JobSlot, Leader};
use super::sync::{Backoff, Mutex};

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
        Self { helpers: threads.min(shares).saturating_sub(1), ..self }
    }

    /// Calls `work` on every task. Each small task goes to one thread, in whose cache it stays. The
    /// large tasks follow one by one, and each gets the whole team.
    pub fn for_each_task<T: Send>(
        self,
        tasks: &mut [T],
        is_large: impl Fn(&T) -> bool + Sync,
        work: impl Fn(&mut T, Team) + Sync,
    ) {
        self.for_each(tasks.iter_mut(), |task| {
            if !is_large(task) {
                work(task, Team::SOLO);
            }
        });
        tasks.iter_mut().filter(|task| is_large(task)).for_each(|task| work(task, self));
    }

    /// Calls `work` on every block, in no fixed order, and returns when all are done. The
    /// iterator is advanced by one thread at a time.
    #[inline]
    pub fn for_each<I>(self, blocks: I, work: impl Fn(I::Item) + Sync)
    where
        I: DoubleEndedIterator + ExactSizeIterator + Send,
    {
        // Inlined into both the serial and the shared loop, `work` would be compiled twice.
        #[inline(never)]
        fn run<T>(work: &impl Fn(T), block: T) {
            work(block);
        }
        let Some((leader, executor)) = self.leader.filter(|_| self.helpers > 0 && blocks.len() > 1)
        else {
            return blocks.for_each(|block| run(&work, block));
        };
        let blocks = Mutex::new(blocks);
        for mut helper in (0..self.helpers).map_while(|_| leader.recruit(self.helpers)) {
            executor.spawn_in_slices(Box::new(move || helper.run_slice()));
        }
        leader.run(&|worker| {
            while let Some(block) = claim(&blocks, worker) {
                run(&work, block);
            }
        });
    }
}

/// Takes the next block for a worker, unless none is left or the iterator has panicked.
///
/// Each worker keeps to one end of the loop, so that a block mostly stays in one core's cache.
fn claim<I: DoubleEndedIterator>(blocks: &Mutex<I>, worker: usize) -> Option<I::Item> {
    let backoff = Backoff::new();
    loop {
        match blocks.try_lock() {
            Ok(mut blocks) if worker.is_multiple_of(2) => return blocks.next(),
            Ok(mut blocks) => return blocks.next_back(),
            Err(TryLockError::WouldBlock) => backoff.snooze(),
            Err(TryLockError::Poisoned(_)) => return None,
        }
    }
}
