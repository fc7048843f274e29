//! Shares loops between a leader and helpers that spin, so that a loop costs no system call.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, TryLockError};

use crossbeam_utils::{Backoff, CachePadded};

use super::Executor;

/// The leader's handle on its helpers, if it has any.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    board: Option<&'a Board>,
    /// Only the leader posts work, so a team never crosses threads, nor enters a loop's body.
    leader_only: PhantomData<*const Cell<()>>,
}

impl Team<'_> {
    pub const SOLO: Self = Self { board: None, leader_only: PhantomData };

    /// Runs `stage` with a helper for each full share of work past the first.
    pub fn gather(executor: &dyn Executor, shares: usize, stage: impl FnOnce(Team<'_>)) {
        let helpers = executor.threads().min(shares).saturating_sub(1);
        if helpers == 0 {
            return stage(Team::SOLO);
        }
        let board = Board::default();
        let mut stage = Some(stage);
        let mut lead = || {
            if let Some(stage) = stage.take() {
                let _dismiss = OnDrop(|| board.dismissed.store(true, Release));
                stage(Team { board: Some(&board), leader_only: PhantomData });
            }
        };
        executor.run(helpers, &mut lead, &|| board.help());
    }

    /// Calls `work` on every block, in no fixed order, and returns when all are done.
    #[inline]
    pub fn for_each<I>(self, blocks: I, work: impl Fn(I::Item) + Sync)
    where
        I: DoubleEndedIterator + ExactSizeIterator + Send,
    {
        let Some(board) = self.board.filter(|_| blocks.len() > 1) else {
            return blocks.for_each(work);
        };
        let blocks = Mutex::new(blocks);
        board.share(&|worker| {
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

/// A loop to join, given the number of the worker.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// Where the leader posts one job at a time.
#[derive(Default)]
struct Board {
    /// Points at a [`Job`] on the leader's stack, or is null.
    job: CachePadded<AtomicPtr<()>>,
    /// The jobs posted so far. Idle helpers watch this.
    posted: CachePadded<AtomicUsize>,
    /// The helpers that may be using `job`.
    visitors: CachePadded<AtomicUsize>,
    arrivals: AtomicUsize,
    dismissed: AtomicBool,
}

impl Board {
    fn share(&self, job: Job<'_>) {
        self.job.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
        let _withdraw = OnDrop(|| {
            self.job.store(ptr::null_mut(), SeqCst);
            let backoff = Backoff::new();
            while self.visitors.load(SeqCst) != 0 {
                backoff.snooze();
            }
        });
        self.posted.fetch_add(1, Release);
        job(0);
    }

    fn help(&self) {
        let worker = 1 + self.arrivals.fetch_add(1, Relaxed);
        let backoff = Backoff::new();
        let mut seen = 0;
        while !self.dismissed.load(Acquire) {
            let posted = self.posted.load(Acquire);
            if posted == seen {
                backoff.snooze();
                continue;
            }
            seen = posted;
            self.visit(worker);
            backoff.reset();
        }
    }

    fn visit(&self, worker: usize) {
        self.visitors.fetch_add(1, SeqCst);
        let _leave = OnDrop(|| {
            self.visitors.fetch_sub(1, SeqCst);
        });
        // SAFETY: `share` keeps the job alive until it has stored null and then seen no visitor,
        // also when it unwinds. We were counted before this load, and all four accesses are
        // sequentially consistent, so either we read null or `share` waits for `_leave`.
        if let Some(job) = unsafe { self.job.load(SeqCst).cast::<Job<'_>>().as_ref() } {
            job(worker);
        }
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ScopedThreads;

    fn count_visits(executor: &dyn Executor) -> Vec<u32> {
        let mut visits = vec![0; 1000];
        Team::gather(executor, usize::MAX, |team| {
            for _ in 0..200 {
                team.for_each(visits.chunks_mut(7), |block| block.iter_mut().for_each(|n| *n += 1));
            }
        });
        visits
    }

    #[test]
    fn every_block_runs_once_in_every_loop() {
        assert_eq!(count_visits(&ScopedThreads(4)), [200; 1000]);
    }

    #[test]
    fn the_leader_finishes_alone_if_helpers_come_too_late() {
        struct Late;
        impl Executor for Late {
            fn threads(&self) -> usize {
                8
            }
            fn run(&self, _: usize, lead: &mut dyn FnMut(), help: &(dyn Fn() + Sync)) {
                lead();
                help();
            }
        }
        assert_eq!(count_visits(&Late), [200; 1000]);
    }

    #[test]
    fn a_panic_in_any_block_surfaces_and_does_not_hang() {
        for bad in [0, 99] {
            let stage = |team: Team<'_>| team.for_each(0..100, |block| assert_ne!(block, bad));
            assert!(
                std::panic::catch_unwind(|| Team::gather(&ScopedThreads(3), 3, stage)).is_err()
            );
        }
    }
}
