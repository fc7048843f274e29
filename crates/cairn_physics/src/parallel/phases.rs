//! Shares the blocks of a sequence of loops, its *phases*, among workers without a lock.
//!
//! Each worker owns the same fraction of every phase, its *share*, so that data stays in one core's
//! cache from phase to phase. A worker that has finished its share steals from the others. A phase
//! starts once the blocks before it are finished, whoever ran them, so nothing waits for a worker
//! that is late or absent.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use super::sync::{AtomicUsize, Backoff};

/// Set in the count of finished blocks after a panic, so that every phase counts as over.
const ABORTED: usize = 1 << (usize::BITS - 1);

/// The progress of a sequence of phases. Blocks are numbered through all the phases.
pub(super) struct Phases<'a> {
    /// The number of blocks in each phase.
    counts: &'a [usize],
    /// For each share, the number of the block after the last that was claimed.
    cursors: Vec<CachePadded<AtomicUsize>>,
    finished: CachePadded<AtomicUsize>,
}

impl<'a> Phases<'a> {
    pub fn new(counts: &'a [usize], shares: usize) -> Self {
        let cursors = (0..shares).map(|_| CachePadded::default()).collect();
        Self { counts, cursors, finished: CachePadded::default() }
    }

    /// Takes part as this `worker`, and calls `work` with the phase and the index in it of each
    /// block that it claims. Returns once the last phase has no block left to claim.
    pub fn run(&self, worker: usize, work: &dyn Fn(usize, usize)) {
        let (abort, shares) = (AbortOnUnwind(&self.finished), self.cursors.len());
        let mut start = 0;
        for (phase, &count) in self.counts.iter().enumerate() {
            self.wait_for(start);
            let bound = |share: usize| start + (share * count).div_ceil(shares);
            for share in (worker..worker + shares).map(|share| share % shares) {
                if self.finished.load(Relaxed) >= start + count {
                    break;
                }
                let claims =
                    std::iter::from_fn(|| self.claim(share, bound(share)..bound(share + 1)));
                let done = claims.fold(0, |done, block| {
                    work(phase, block - start);
                    done + 1
                });
                if done > 0 {
                    self.finished.fetch_add(done, Release);
                }
            }
            start += count;
        }
        std::mem::forget(abort);
    }

    /// Spins until this many blocks are finished, and their writes are visible.
    fn wait_for(&self, blocks: usize) {
        let backoff = Backoff::new();
        while self.finished.load(Acquire) < blocks {
            backoff.snooze();
        }
    }

    /// Claims the next of a share's `blocks`. Cursors only rise, so no block is claimed twice.
    fn claim(&self, share: usize, blocks: Range<usize>) -> Option<usize> {
        let next = |cursor: usize| Some(cursor.max(blocks.start)).filter(|&it| it < blocks.end);
        next(self.cursors[share].fetch_update(Relaxed, Relaxed, |it| Some(next(it)? + 1)).ok()?)
    }
}

/// Ends all phases if it is dropped. The others would otherwise wait for ever for a block whose
/// worker has panicked.
struct AbortOnUnwind<'a>(&'a AtomicUsize);

impl Drop for AbortOnUnwind<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(ABORTED, Relaxed);
    }
}
