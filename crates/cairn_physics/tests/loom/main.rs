//! Model checks of the job slot and of the claiming of blocks, with loom.
//!
//! The engine's own source files are compiled here against the [`sync`] module of this test. Loom
//! runs each test under every schedule with a bounded number of preemptions, lets loads return
//! stale values where their ordering allows it, and reports any two accesses to a [`Counter`] that
//! no synchronisation orders.

// Loom checks the accesses through the raw pointers of its cells.
#![allow(unsafe_code)]

#[allow(dead_code)]
#[path = "../../src/parallel/executor.rs"]
mod executor;
#[path = "../../src/parallel/job_slot.rs"]
mod job_slot;
#[path = "../../src/parallel/phases.rs"]
mod phases;
mod sync;
#[allow(dead_code)]
#[path = "../../src/parallel/team.rs"]
mod team;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use executor::Executor;
use job_slot::JobSlot;
use loom::cell::UnsafeCell;
use loom::thread::{self, JoinHandle};
use phases::Phases;
use team::WorkerPool;

/// A job's data, with no synchronisation of its own.
#[derive(Default)]
struct Counter(UnsafeCell<u32>);

// SAFETY: loom runs one thread at a time, and panics before an access that would be a race.
unsafe impl Sync for Counter {}

impl Counter {
    /// Adds one, and returns the new count.
    fn increment(&self) -> u32 {
        // SAFETY: loom has checked that every other access happens before this one.
        self.0.with_mut(|count| unsafe {
            *count += 1;
            *count
        })
    }
}

/// An executor whose helpers are loom's threads.
struct LoomThreads {
    count: usize,
    spawned: Mutex<Vec<JoinHandle<()>>>,
}

impl LoomThreads {
    fn new(count: usize) -> Self {
        Self { count, spawned: Mutex::default() }
    }

    fn join(self) {
        self.spawned.into_inner().unwrap().into_iter().for_each(|helper| helper.join().unwrap());
    }
}

impl Executor for LoomThreads {
    fn threads(&self) -> usize {
        self.count
    }

    fn spawn(&self, task: Box<dyn FnOnce() + Send>) {
        let helper = thread::spawn(task);
        self.spawned.lock().unwrap().push(helper);
    }
}

/// Runs `test` under every schedule with at most this many preemptions. The test returns whether a
/// helper took part, which must be so under some schedule.
fn check(preemptions: usize, test: fn() -> bool) {
    let helped = Arc::new(AtomicBool::new(false));
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    let seen = helped.clone();
    model.check(move || _ = seen.fetch_or(test(), Relaxed));
    assert!(helped.load(Relaxed), "no schedule let a helper work");
}

/// Posts `jobs` jobs in turn to `helpers` helpers. Each worker has a counter of its own, which the
/// leader also writes before and after each job. Returns whether a helper ran the last job.
fn lend_jobs(helpers: usize, jobs: usize) -> bool {
    let (mut slot, threads) = (JobSlot::default(), LoomThreads::new(1 + helpers));
    let leader = slot.leader();
    // All are recruited before any can leave, so that no two have the same number.
    let recruits: Vec<_> = std::iter::from_fn(|| leader.recruit(helpers)).collect();
    for mut helper in recruits {
        threads.spawn_in_slices(Box::new(move || helper.run_slice()));
    }
    let counters: Vec<_> = (0..=helpers).map(|_| Counter::default()).collect();
    let increment_all = || counters.iter().map(Counter::increment).collect::<Vec<_>>();
    let job = |worker: usize| _ = counters[worker].increment();
    let mut helped = false;
    for _ in 0..jobs {
        let before = increment_all();
        leader.run(&job);
        let after = increment_all();
        assert_eq!(after[0], before[0] + 2, "the leader runs a job once");
        helped = (1..=helpers).any(|worker| after[worker] > before[worker] + 1);
    }
    leader.dismiss();
    threads.join();
    // Loom reports a late helper's race by a panic, which the slot keeps for the next job.
    leader.run(&|_| {});
    helped
}

#[test]
fn a_helper_runs_a_job_only_between_its_posting_and_the_leaders_return() {
    check(3, || lend_jobs(1, 1));
}

#[test]
fn a_helper_stays_from_one_job_to_the_next() {
    check(2, || lend_jobs(1, 2));
}

#[test]
fn the_leader_waits_for_both_of_two_helpers() {
    check(1, || lend_jobs(2, 1));
}

/// Shares `loops` loops of two blocks between two threads. Returns whether the helper claimed a
/// block.
fn share_loops(loops: u32) -> bool {
    let (mut pool, executor) = (WorkerPool::default(), LoomThreads::new(2));
    let (leader, helped) = (thread::current().id(), AtomicBool::new(false));
    let blocks = <[Counter; 2]>::default();
    for round in 1..=loops {
        pool.team(&executor, 2).for_each(blocks.iter(), |block| {
            helped.fetch_or(thread::current().id() != leader, Relaxed);
            block.increment();
        });
        // Each round counts once in the loop, and once here.
        assert!(blocks.iter().all(|block| block.increment() == 2 * round));
        pool.dismiss();
    }
    executor.join();
    helped.into_inner()
}

#[test]
fn each_block_is_claimed_once_also_by_a_helper_that_was_dismissed() {
    check(1, || share_loops(2));
}

/// Shares phases of two blocks among `threads` threads, with no job slot. Returns whether a helper
/// claimed a block.
fn share_phases(threads: usize, counts: &'static [usize]) -> bool {
    let shared = Arc::new((Phases::new(counts, threads), <[Counter; 2]>::default()));
    let take_part = |worker: usize| {
        let shared = shared.clone();
        move || {
            let ((phases, counters), worked) = (&*shared, Cell::new(false));
            // Each counter passes to the other block in the next phase.
            phases.run(worker, &|phase, index| {
                worked.set(true);
                assert_eq!(counters[(index + phase) % 2].increment(), phase as u32 + 1);
            });
            worked.get()
        }
    };
    let helpers: Vec<_> = (1..threads).map(take_part).map(thread::spawn).collect();
    take_part(0)();
    let helped = helpers.into_iter().fold(false, |any, helper| helper.join().unwrap() | any);
    assert!(shared.1.iter().all(|counter| counter.increment() == counts.len() as u32 + 1));
    helped
}

#[test]
fn each_block_is_claimed_once_among_three_threads() {
    check(1, || share_phases(3, &[2]));
}

#[test]
fn a_phase_sees_all_that_the_phase_before_it_wrote() {
    check(1, || share_phases(2, &[2, 2]));
}

#[test]
fn a_panic_on_either_thread_reaches_the_leader_after_the_helper_has_left() {
    fn panic_on(panicking_worker: usize) -> bool {
        let (mut slot, threads) = (JobSlot::default(), LoomThreads::new(2));
        let leader = slot.leader();
        let mut helper = leader.recruit(1).unwrap();
        threads.spawn_in_slices(Box::new(move || helper.run_slice()));
        let counters = <[Counter; 2]>::default();
        let job = |worker: usize| {
            counters[worker].increment();
            if worker == panicking_worker {
                // Unlike `panic!`, this prints nothing.
                resume_unwind(Box::new(worker));
            }
        };
        let result = catch_unwind(AssertUnwindSafe(|| leader.run(&job)));
        let ran = counters.each_ref().map(|counter| counter.increment() > 1);
        let payload = result.err().map(|payload| *payload.downcast::<usize>().unwrap());
        assert_eq!(payload, ran[panicking_worker].then_some(panicking_worker));
        threads.join();
        ran[1]
    }
    check(3, || panic_on(0));
    check(3, || panic_on(1));
}
