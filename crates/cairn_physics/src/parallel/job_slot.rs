//! The slot through which a leader lends one job at a time to spinning helpers, so that a parallel
//! loop costs no system call.
//!
//! The job lives on the leader's stack. As in Dekker's algorithm, each side writes its own flag and
//! then reads the other's: a helper counts itself as a visitor and then loads the job, and the
//! leader withdraws the job and then waits until it sees no visitor. `tests/loom` checks this.
//! Fences order the two steps, since loom does not fully model sequentially consistent accesses.

#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::sync::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Backoff, Instant, Mutex, fence};

/// A helper leaves after this long without work. The wait bridges the serial parts of a step, and
/// frees the thread if the game does something long between two stages.
const MAX_IDLE_TIME: Duration = Duration::from_micros(500);

/// A helper offers its thread to other tasks after this long, once it has done its share of a loop.
const TIME_SLICE: Duration = Duration::from_micros(100);

/// The most helpers of one leader, each of which has a bit of one word.
pub(super) const MAX_HELPERS: usize = u64::BITS as usize;

/// A loop that a thread can join. The argument numbers the thread, and is 0 for the leader.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// The owner of the state that a leader and its helpers share.
#[derive(Default)]
pub(super) struct JobSlot(Arc<Shared>);

impl JobSlot {
    /// Makes the calling thread the slot's only leader, for as long as the borrow lasts.
    pub fn leader(&mut self) -> Leader<'_> {
        Leader { shared: &self.0, not_send: PhantomData }
    }
}

/// What a leader and its helpers share.
#[derive(Default)]
struct Shared {
    /// Points at a [`Job`] on the leader's stack, or is null.
    job: CachePadded<AtomicPtr<()>>,
    /// How many jobs have been posted. Idle helpers watch this count.
    posted: CachePadded<AtomicUsize>,
    /// How many helpers may be using `job`.
    visitors: CachePadded<AtomicUsize>,
    /// The nanoseconds that helpers have worked since they were last dismissed.
    busy_nanos: CachePadded<AtomicU64>,
    /// Bit i is set while the [`Helper`] with the number i + 1 exists, started or not.
    helpers: AtomicU64,
    /// Whether the helpers are to leave.
    dismissed: AtomicBool,
    /// Whether `panic` holds a payload, which spares the leader a lock after every job.
    panicked: AtomicBool,
    /// The payload of the first panic on a helper.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Shared {
    /// Runs the posted job, if there is one, and keeps any panic for the leader.
    fn visit(&self, worker: usize) {
        self.visitors.fetch_add(1, Relaxed);
        fence(SeqCst);
        // SAFETY: only `Leader::run` stores a job, on one thread, and it keeps the job alive until
        // it has stored null, passed a fence and seen no visitor. If that fence comes before the
        // one above, this load cannot give the withdrawn job. Otherwise `run` sees this visitor,
        // and waits for the decrement below. The job is `Sync`.
        if let Some(job) = unsafe { self.job.load(Acquire).cast::<Job<'_>>().as_ref() }
            && let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(worker)))
        {
            self.panic.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(panic);
            self.panicked.store(true, Relaxed);
        }
        self.visitors.fetch_sub(1, Release);
    }

    /// Takes the payload of a helper's panic, if there was one.
    fn take_panic(&self) -> Option<Box<dyn Any + Send>> {
        if !self.panicked.load(Relaxed) {
            return None;
        }
        self.panicked.store(false, Relaxed);
        self.panic.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// The right to post jobs. It is neither `Send` nor `Sync`, so one thread posts all jobs, and no
/// job can capture it.
#[derive(Clone, Copy)]
pub(super) struct Leader<'a> {
    shared: &'a Arc<Shared>,
    not_send: PhantomData<*const ()>,
}

impl Leader<'_> {
    /// Returns a helper with the lowest free number, if that is at most `wanted`.
    pub fn recruit(&self, wanted: usize) -> Option<Helper> {
        let shared = self.shared;
        let worker = 1 + shared.helpers.load(Relaxed).trailing_ones() as usize;
        (worker <= wanted.min(MAX_HELPERS)).then(|| {
            shared.dismissed.store(false, Relaxed);
            shared.helpers.fetch_or(1 << (worker - 1), Relaxed);
            Helper { shared: shared.clone(), worker, last_visit: None }
        })
    }

    /// Lets the helpers go. Returns how long they have worked, in all, since the last call.
    pub fn dismiss(&self) -> Duration {
        self.shared.dismissed.store(true, Relaxed);
        Duration::from_nanos(self.shared.busy_nanos.swap(0, Relaxed))
    }

    /// Runs `job` on this thread and on any helpers that come in time, and returns once all have
    /// left it. A helper's panic is raised on this thread.
    pub fn run(&self, job: Job<'_>) {
        let shared = &**self.shared;
        if shared.dismissed.load(Relaxed) {
            shared.dismissed.store(false, Relaxed);
        }
        shared.job.store(ptr::from_ref(&job).cast_mut().cast(), Release);
        shared.posted.fetch_add(1, Release);
        let result = catch_unwind(AssertUnwindSafe(|| job(0)));
        shared.job.store(ptr::null_mut(), Relaxed);
        fence(SeqCst);
        let backoff = Backoff::new();
        while shared.visitors.load(Acquire) != 0 {
            backoff.snooze();
        }
        if let Some(panic) = shared.take_panic().or(result.err()) {
            resume_unwind(panic);
        }
    }
}

/// A helper that has been asked for. It counts as one until it is dropped, whether or not it ran.
pub(super) struct Helper {
    shared: Arc<Shared>,
    /// The number that the helper passes to each [`Job`].
    worker: usize,
    last_visit: Option<Visit>,
}

/// A helper's finished visit to the slot.
#[derive(Clone, Copy)]
struct Visit {
    /// How many jobs had been posted when the visit began.
    posted: usize,
    end: Instant,
}

impl Helper {
    /// Works and spins for a [`TIME_SLICE`]. Returns whether the helper is still wanted.
    pub fn run_slice(&mut self) -> bool {
        let (backoff, start) = (Backoff::new(), Instant::now());
        while !self.shared.dismissed.load(Relaxed) {
            let posted = self.shared.posted.load(Acquire);
            let now = if let Some(last) = self.last_visit.filter(|last| last.posted == posted) {
                // No job is new. The clock is not read while the spins are still short.
                let now = backoff.is_completed().then(Instant::now);
                if now.is_some_and(|now| now - last.end > MAX_IDLE_TIME) {
                    return false;
                }
                backoff.snooze();
                now
            } else {
                backoff.reset();
                Some(self.timed_visit(posted))
            };
            if now.is_some_and(|now| now - start > TIME_SLICE) {
                return true;
            }
        }
        false
    }

    /// Visits the slot, and counts the visit as work. Returns the instant at which it ended.
    fn timed_visit(&mut self, posted: usize) -> Instant {
        let start = Instant::now();
        self.shared.visit(self.worker);
        let end = Instant::now();
        self.shared.busy_nanos.fetch_add((end - start).as_nanos() as u64, Relaxed);
        self.last_visit = Some(Visit { posted, end });
        end
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.shared.helpers.fetch_and(!(1 << (self.worker - 1)), Relaxed);
    }
}
