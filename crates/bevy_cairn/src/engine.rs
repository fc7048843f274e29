//! The engine as a resource, its stages as systems, and its threads.

use bevy::platform::time::Instant;
use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, available_parallelism};
use cairn_physics::Executor;

use crate::error::Faults;

/// Owns the simulation's state. The ECS holds descriptions and results.
#[derive(Resource, Default, Deref, DerefMut)]
pub(crate) struct Engine(cairn_physics::World);

/// The entity that some user data stands for.
pub(crate) fn entity(user_data: u64) -> Option<Entity> {
    Entity::try_from_bits(user_data)
}

pub(crate) fn begin_step(mut engine: ResMut<Engine>, mut faults: ResMut<Faults>, time: Res<Time>) {
    faults.check_setting("Time", engine.begin_step(time.delta_secs()));
}

pub(crate) fn stage(run: fn(&mut cairn_physics::World)) -> impl FnMut(ResMut<Engine>) {
    move |mut engine| run(&mut engine)
}

/// Helpers from Bevy's compute pool.
pub(crate) struct Pool {
    threads: usize,
    start: Instant,
}

impl Pool {
    pub fn new(limit: Option<usize>) -> Self {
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

    /// Pipelined rendering runs on the same pool, at the same time.
    fn spawn_in_slices(&self, mut task: Box<dyn FnMut() -> bool + Send>) {
        let slices = async move {
            while task() {
                bevy::tasks::futures_lite::future::yield_now().await;
            }
        };
        ComputeTaskPool::get().spawn(slices).detach();
    }
}
