use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A source of helper threads. Results do not depend on it, only speed does.
pub trait Executor: Send + Sync {
    /// The most threads that a stage should use, the caller's included.
    fn threads(&self) -> usize;

    /// Calls `lead` on this thread, and meanwhile `help` once on each of up to `helpers` others.
    ///
    /// `help` returns only after `lead` has, so it must not run on this thread before `lead`. It
    /// may start late or never. A panic in either should reach the caller.
    fn run(&self, helpers: usize, lead: &mut dyn FnMut(), help: &(dyn Fn() + Sync));

    /// The time since any fixed moment. It only goes into [`StepStats`](crate::StepStats). By default it
    /// is the system's, or zero where the standard library has none.
    fn now(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        if cfg!(all(target_family = "wasm", target_os = "unknown")) {
            Duration::ZERO
        } else {
            START.elapsed()
        }
    }
}

/// An [`Executor`] that uses this many threads in all, and starts its helpers anew for each stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopedThreads(pub usize);

impl Executor for ScopedThreads {
    fn threads(&self) -> usize {
        self.0
    }

    fn run(&self, helpers: usize, lead: &mut dyn FnMut(), help: &(dyn Fn() + Sync)) {
        std::thread::scope(|scope| {
            for _ in 0..helpers {
                // A helper that the system refuses is only a helper fewer.
                let _ = std::thread::Builder::new().spawn_scoped(scope, help);
            }
            lead();
        });
    }
}

impl dyn Executor + '_ {
    pub(crate) fn since(&self, start: Duration) -> Duration {
        self.now().saturating_sub(start)
    }
}
