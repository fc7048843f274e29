//! Where a leader lends one job at a time to helpers that spin, so that a loop costs no system call.

#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_utils::{Backoff, CachePadded};

/// A helper leaves after this long without work. That bridges the serial parts of a step, and frees the
/// thread if the game does something long between two stages.
const PATIENCE: Duration = Duration::from_micros(500);

/// A helper offers its thread to other tasks after this long, once it has done its share of a loop.
const SLICE: Duration = Duration::from_micros(100);

/// A loop to join, given the number of the worker.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
pub(super) struct JobSlot(Arc<Board>);

/// The right to post jobs. It never crosses threads, so it cannot enter a job either.
#[derive(Clone, Copy)]
pub(super) struct Lead<'a>(&'a Arc<Board>, PhantomData<*const ()>);

impl JobSlot {
    pub fn lead(&mut self) -> Lead<'_> {
        Lead(&self.0, PhantomData)
    }
}

/// A helper that has been asked for. It counts as one until it is dropped, whether or not it ran.
pub(super) struct Helper {
    board: Arc<Board>,
    worker: usize,
    /// The last job that it joined, and when it left that.
    last: Option<(usize, Instant)>,
}

#[derive(Default)]
struct Board {
    /// Points at a [`Job`] on the leader's stack, or is null.
    job: CachePadded<AtomicPtr<()>>,
    /// The jobs posted so far. Idle helpers watch this.
    posted: CachePadded<AtomicUsize>,
    /// The helpers that may be using `job`.
    visitors: CachePadded<AtomicUsize>,
    /// The nanoseconds that helpers have worked.
    busy: CachePadded<AtomicU64>,
    helpers: AtomicUsize,
    dismissed: AtomicBool,
    panicked: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Lead<'_> {
    /// One more helper, if there are fewer than `wanted`.
    pub fn recruit(&self, wanted: usize) -> Option<Helper> {
        let board = self.0;
        (board.helpers.load(Relaxed) < wanted).then(|| {
            board.dismissed.store(false, Relaxed);
            Helper {
                board: board.clone(),
                worker: 1 + board.helpers.fetch_add(1, Relaxed),
                last: None,
            }
        })
    }

    /// Lets the helpers go. Returns how long they have worked, in all, since the last call.
    pub fn dismiss(&self) -> Duration {
        self.0.dismissed.store(true, Relaxed);
        Duration::from_nanos(self.0.busy.swap(0, Relaxed))
    }

    /// Runs `job` here and on any helpers that come in time. A helper's panic is raised here.
    pub fn share(&self, job: Job<'_>) {
        let board = &**self.0;
        if board.dismissed.load(Relaxed) {
            board.dismissed.store(false, Relaxed);
        }
        board.job.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
        board.posted.fetch_add(1, Release);
        let result = catch_unwind(AssertUnwindSafe(|| job(0)));
        board.job.store(ptr::null_mut(), SeqCst);
        let backoff = Backoff::new();
        while board.visitors.load(SeqCst) != 0 {
            backoff.snooze();
        }
        if let Some(panic) = board.take_panic().or(result.err()) {
            resume_unwind(panic);
        }
    }
}

impl Board {
    fn take_panic(&self) -> Option<Box<dyn Any + Send>> {
        if !self.panicked.load(Relaxed) {
            return None;
        }
        self.panicked.store(false, Relaxed);
        self.panic.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn visit(&self, worker: usize) {
        self.visitors.fetch_add(1, SeqCst);
        // SAFETY: `share` keeps the job alive until it has stored null and then seen no visitor. We
        // were counted before this load, and all four accesses are sequentially consistent, so either
        // we read null or `share` waits for us to leave.
        if let Some(job) = unsafe { self.job.load(SeqCst).cast::<Job<'_>>().as_ref() }
            && let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(worker)))
        {
            self.panic.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(panic);
            self.panicked.store(true, Relaxed);
        }
        self.visitors.fetch_sub(1, SeqCst);
    }
}

impl Helper {
    /// Works and spins for a [`SLICE`]. Returns whether it is still wanted.
    pub fn run_slice(&mut self) -> bool {
        let (board, backoff, began) = (&*self.board, Backoff::new(), Instant::now());
        while !board.dismissed.load(Relaxed) {
            let posted = board.posted.load(Acquire);
            let now = match self.last.filter(|&(seen, _)| seen == posted) {
                None => {
                    let start = Instant::now();
                    board.visit(self.worker);
                    let end = Instant::now();
                    board.busy.fetch_add((end - start).as_nanos() as u64, Relaxed);
                    self.last = Some((posted, end));
                    backoff.reset();
                    end
                }
                Some(_) if !backoff.is_completed() => {
                    backoff.snooze();
                    continue;
                }
                Some((_, idle_since)) if idle_since.elapsed() > PATIENCE => return false,
                Some(_) => {
                    backoff.snooze();
                    Instant::now()
                }
            };
            if now - began > SLICE {
                return true;
            }
        }
        false
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.board.helpers.fetch_sub(1, Relaxed);
    }
}
