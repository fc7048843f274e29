//! Where helper threads and the time come from.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A source of helper threads. Results do not depend on it, only speed does.
pub trait Executor: Send + Sync {
    /// The most threads that a stage should use, the caller's included.
    fn threads(&self) -> usize;

    /// Has another thread run `task`, and returns at once.
    ///
    /// The task may start late or never, since nothing waits for it. It ends with the step, or
    /// soon after it last found work.
    fn spawn(&self, task: Box<dyn FnOnce() + Send>);

    /// Like [`spawn`](Self::spawn), for a task that runs in slices. Each call of `task` runs one
    /// slice, and returns whether there are more. A thread pool that has other tasks should let
    /// them go first between two slices.
    fn spawn_in_slices(&self, mut task: Box<dyn FnMut() -> bool + Send>) {
        self.spawn(Box::new(move || while task() {}));
    }

    /// The time since any fixed moment, which only goes into [`StepStats`](crate::StepStats). By
    /// default it is read from the system's clock, or is zero where the standard library has none.
    fn now(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        if cfg!(all(target_family = "wasm", target_os = "unknown")) {
            Duration::ZERO
        } else {
            START.elapsed()
        }
    }
}

/// An [`Executor`] that uses this many threads in all, and starts its helpers anew for each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads(pub usize);

impl Executor for Threads {
    fn threads(&self) -> usize {
        self.0
    }

    fn spawn(&self, task: Box<dyn FnOnce() + Send>) {
        // A helper that the system refuses is only a helper fewer.
        _ = std::thread::Builder::new().spawn(task);
    }
}

impl dyn Executor + '_ {
    /// The time that has passed since [`now`](Executor::now) returned `start`.
    pub(crate) fn since(&self, start: Duration) -> Duration {
        self.now().saturating_sub(start)
    }
}
