//! Stands in for the engine's `parallel::sync`, with primitives that loom can schedule.

use std::cell::Cell;
use std::ops::Sub;
use std::time::Duration;

pub use loom::sync::Mutex;
pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, fence};

/// A backoff that yields at once, which is how loom learns that a thread waits for another.
pub struct Backoff;

impl Backoff {
    pub fn new() -> Self {
        Self
    }

    pub fn reset(&self) {}

    pub fn snooze(&self) {
        loom::thread::yield_now();
    }

    pub fn is_completed(&self) -> bool {
        true
    }
}

/// How far a thread's clock advances with each reading. An idle helper then spins once, and leaves.
const TICK: Duration = Duration::from_micros(200);

/// A reading of a clock that is the same in every replay of an execution.
#[derive(Clone, Copy)]
pub struct Instant(Duration);

impl Instant {
    pub fn now() -> Self {
        loom::thread_local!(static CLOCK: Cell<Duration> = Cell::default());
        Self(CLOCK.with(|clock| clock.replace(clock.get() + TICK)))
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0 - earlier.0
    }
}
