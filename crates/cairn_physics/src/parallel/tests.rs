//! Parallel loops on real threads. `tests/loom` explores their interleavings.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::*;

/// Runs 200 loops over 1000 items, and returns how often each item was visited.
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
fn a_phase_starts_only_once_those_before_it_are_finished() {
    let (mut rng, mut workers) = (fastrand::Rng::with_seed(1), WorkerPool::default());
    for threads in (1..=5).cycle().take(200) {
        let counts: Vec<_> = (0..rng.usize(..12)).map(|_| rng.usize(..20)).collect();
        let done: Vec<_> = counts.iter().map(|_| AtomicUsize::new(0)).collect();
        let is_done = |phase: usize| done[phase].load(SeqCst) == (1 << counts[phase]) - 1;
        workers.team(&Threads(threads), threads).for_each_in_phases(&counts, &|phase, index| {
            assert!((0..phase).all(is_done));
            std::thread::yield_now();
            done[phase].fetch_add(1 << index, SeqCst);
        });
        assert!((0..counts.len()).all(is_done));
    }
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

/// Each block of the loops takes longer than a helper's time slice.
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
        let (team, panicked) = (workers.team(&Threads(2), 2), AtomicBool::new(false));
        let work = |_, _| {
            if (std::thread::current().id() == leader) == on_leader {
                panicked.store(true, SeqCst);
                panic!("in a block");
            }
            std::thread::sleep(Duration::from_millis(1));
        };
        // A helper may leave or come late, so the loop repeats until the right thread has a block.
        let stage = || {
            while !panicked.load(SeqCst) {
                team.for_each_in_phases(&[20, 20], &work);
            }
        };
        let panic = catch_unwind(AssertUnwindSafe(stage)).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"in a block"));
    }
}
