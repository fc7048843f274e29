//! The engine's type and its user data, and its threads on Bevy's compute pool.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bevy::platform::time::Instant;
use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, available_parallelism};
use cairn_physics::Executor;

/// One world's simulation, which owns its state. The ECS holds descriptions and results.
pub(crate) type Engine = cairn_physics::World;

/// The entity of a body, collider or joint, whose user data in the engine is `Entity::to_bits`.
pub(crate) fn entity(user_data: u64) -> Option<Entity> {
    Entity::try_from_bits(user_data)
}

/// Runs the engine's worker tasks on Bevy's compute pool.
pub(crate) struct Pool {
    /// The most threads that a stage may use, the caller's included.
    threads: usize,
    /// The moment from which `Executor::now` counts.
    start: Instant,
}

impl Pool {
    /// Uses the pool's threads and the caller's, up to `limit`, or else up to the number of cores.
    /// `limit` is at least one, since the check of `SolverConfig::max_threads` refuses zero.
    pub fn new(limit: Option<usize>) -> Self {
        // Without a pool there is one thread. The engine then spawns nothing, and so never reaches
        // `ComputeTaskPool::get`, which would panic.
        let pool = ComputeTaskPool::try_get().filter(|_| bevy::tasks::cfg::multi_threaded!());
        let helpers = pool.map_or(0, |pool| pool.thread_num());
        Self {
            start: Instant::now(),
            threads: (helpers + 1).min(limit.unwrap_or_else(available_parallelism)),
        }
    }
}

impl Executor for Pool {
    fn threads(&self) -> usize {
        self.threads
    }

    fn now(&self) -> std::time::Duration {
        self.start.elapsed()
    }

    fn spawn(&self, task: Box<dyn FnOnce() + Send>) {
        ComputeTaskPool::get().spawn(async { task() }).detach();
    }

    /// Calls `task` until it returns false. Other tasks may run between two calls, because
    /// pipelined rendering uses the same pool at the same time.
    fn spawn_in_slices(&self, mut task: Box<dyn FnMut() -> bool + Send>) {
        let pool = ComputeTaskPool::get();
        let slices = async move {
            let (_helper, mut slices) = (Helper::count(), 0);
            while task() {
                slices += 1;
                if slices >= SLICES_WITH_SPARE_THREAD || HELPERS.load(Relaxed) >= pool.thread_num()
                {
                    slices = 0;
                    bevy::tasks::futures_lite::future::yield_now().await;
                }
            }
        };
        pool.spawn(slices).detach();
    }
}

/// While the pool has a thread without a helper, a helper yields only after this many slices. Each
/// yield wakes such a thread, which competes for a core and may take the helper away from its cache.
const SLICES_WITH_SPARE_THREAD: u32 = 20;

/// The number of running helpers, of all the apps that share the process's pool.
static HELPERS: AtomicUsize = AtomicUsize::new(0);

/// Counts among the [`HELPERS`] until it is dropped.
struct Helper;

impl Helper {
    fn count() -> Self {
        HELPERS.fetch_add(1, Relaxed);
        Self
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        HELPERS.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::{Arc, mpsc};
    use std::time::Duration;

    use bevy::tasks::TaskPoolBuilder;

    use super::*;

    /// Every thread of the pool is kept busy by a helper of physics, as in a step. Tasks from
    /// another thread, which stands for the renderer's, must still run.
    #[test]
    fn spinning_helpers_let_the_render_thread_use_the_pool() {
        let pool = ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(2).build());
        if !bevy::tasks::cfg::multi_threaded!() {
            // Bevy has no threads in this build, so physics must ask for none.
            return assert_eq!(Pool::new(Some(8)).threads(), 1);
        }
        let (started, stop) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
        for _ in 0..pool.thread_num() {
            let (mut first, stop) = (Some(started.clone()), stop.clone());
            Pool::new(None).spawn_in_slices(Box::new(move || {
                first.take().inspect(|started| _ = started.fetch_add(1, SeqCst));
                !stop.load(SeqCst)
            }));
        }
        while started.load(SeqCst) < pool.thread_num() {
            std::thread::yield_now();
        }

        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            // Like Bevy's executor of systems, this thread leaves its tasks to those of the pool.
            sender.send(pool.scope_with_executor(false, None, |scope| {
                (0..8).for_each(|task| scope.spawn(async move { task }));
            }))
        });
        // The limit only turns a hang into a failure.
        let results = receiver.recv_timeout(Duration::from_secs(60));
        stop.store(true, SeqCst);
        assert_eq!(results.map(|results| results.len()), Ok(8));
    }
}
