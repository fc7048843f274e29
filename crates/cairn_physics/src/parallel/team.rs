//! Loops whose blocks a leader shares with its helpers.

use std::sync::{Mutex, TryLockError};
use std::time::Duration;

use crossbeam_utils::Backoff;

use super::Executor;
use super::board::{JobSlot, Lead};

/// A world's helpers. They stay from one stage of a step to the next, and nothing ever waits for one to
/// start. A clone has none.
#[derive(Default)]
pub(crate) struct WorkerPool(JobSlot);

impl Clone for WorkerPool {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl WorkerPool {
    /// A team with a helper for each full share of work past the first.
    pub fn team<'a>(&'a mut self, executor: &'a dyn Executor, shares: usize) -> Team<'a> {
        Team { lead: Some((self.0.lead(), executor)), helpers: 0 }.sized_for(shares)
    }

    /// Lets the helpers go. Returns how long they have worked, in all, since the last call.
    pub fn dismiss(&mut self) -> Duration {
        self.0.lead().dismiss()
    }
}

/// The leader's handle on its helpers, if it has any.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    lead: Option<(Lead<'a>, &'a dyn Executor)>,
    helpers: usize,
}

impl Team<'_> {
    pub const SOLO: Self = Self { lead: None, helpers: 0 };

    /// The same team, for another amount of work.
    pub fn sized_for(self, shares: usize) -> Self {
        let threads = self.lead.map_or(1, |(_, executor)| executor.threads());
        Self { helpers: threads.min(shares).saturating_sub(1), ..self }
    }

    /// Gives each small task to one thread, in whose cache it stays. Then all share each large one.
    pub fn divide<T: Send>(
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

    /// Calls `work` on every block, in no fixed order, and returns when all are done.
    #[inline]
    pub fn for_each<I>(self, blocks: I, work: impl Fn(I::Item) + Sync)
    where
        I: DoubleEndedIterator + ExactSizeIterator + Send,
    {
        let Some((lead, executor)) = self.lead.filter(|_| self.helpers > 0 && blocks.len() > 1)
        else {
            return blocks.for_each(work);
        };
        let blocks = Mutex::new(blocks);
        for mut helper in (0..self.helpers).map_while(|_| lead.recruit(self.helpers)) {
            executor.spawn_in_slices(Box::new(move || helper.run_slice()));
        }
        lead.share(&|worker| {
            while let Some(block) = claim(&blocks, worker) {
                work(block);
            }
        });
    }
}

/// Workers keep to one end of a loop, so that a block mostly stays in one core's cache.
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

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

    use super::*;
    use crate::Threads;

    fn count_visits(executor: &dyn Executor) -> Vec<u32> {
        let (mut visits, mut workers) = (vec![0; 1000], WorkerPool::default());
        let team = workers.team(executor, usize::MAX);
        for _ in 0..200 {
            team.for_each(visits.chunks_mut(7), |block| block.iter_mut().for_each(|n| *n += 1));
        }
        visits
    }

    #[test]
    fn every_block_runs_once_in_every_loop() {
        assert_eq!(count_visits(&Threads(4)), [200; 1000]);
    }

    #[test]
    fn the_leader_finishes_alone_and_asks_only_once_if_helpers_never_start() {
        #[derive(Default)]
        struct Busy(Mutex<Vec<Box<dyn FnOnce() + Send>>>);
        impl Executor for Busy {
            fn threads(&self) -> usize {
                8
            }
            fn spawn(&self, task: Box<dyn FnOnce() + Send>) {
                self.0.lock().unwrap().push(task);
            }
        }
        let busy = Busy::default();
        assert_eq!(count_visits(&busy), [200; 1000]);
        let late = busy.0.into_inner().unwrap();
        assert_eq!(late.len(), 7);
        late.into_iter().for_each(|task| task());
    }

    /// Each of its blocks is longer than a slice.
    #[test]
    fn a_busy_helper_offers_its_thread_between_loops() {
        struct Shared(Arc<AtomicUsize>);
        impl Executor for Shared {
            fn threads(&self) -> usize {
                2
            }
            fn spawn(&self, _: Box<dyn FnOnce() + Send>) {}
            fn spawn_in_slices(&self, mut task: Box<dyn FnMut() -> bool + Send>) {
                let offers = self.0.clone();
                std::thread::spawn(move || {
                    while task() {
                        offers.fetch_add(1, SeqCst);
                    }
                });
            }
        }
        let (executor, mut workers) = (Shared(Arc::default()), WorkerPool::default());
        let (team, leader) = (workers.team(&executor, 2), std::thread::current().id());
        let mut helped_loops = 0;
        while helped_loops < 10 {
            let helped = AtomicBool::new(false);
            team.for_each(0..4, |_| {
                helped.fetch_or(std::thread::current().id() != leader, SeqCst);
                std::thread::sleep(Duration::from_millis(1));
            });
            helped_loops += usize::from(helped.into_inner());
        }
        assert!(executor.0.load(SeqCst) >= helped_loops - 1);
    }

    #[test]
    fn a_panic_on_either_thread_reaches_the_leader() {
        let (leader, mut workers) = (std::thread::current().id(), WorkerPool::default());
        for on_leader in [true, false] {
            let (team, struck) = (workers.team(&Threads(2), 2), AtomicBool::new(false));
            let work = |_| {
                if (std::thread::current().id() == leader) == on_leader {
                    struck.store(true, SeqCst);
                    panic!("in a block");
                }
                std::thread::sleep(Duration::from_millis(1));
            };
            // A helper may leave or come late, so the loop repeats until the right thread has had a block.
            let stage = || {
                while !struck.load(SeqCst) {
                    team.for_each(0..20, work);
                }
            };
            let panic = catch_unwind(AssertUnwindSafe(stage)).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&"in a block"));
        }
    }
}
