//! What every stage may read besides the scene: the settings, the work of the step (its substeps
//! and its cap on further solving), and the threads.

use std::sync::Arc;

use crate::parallel::{Executor, Team, Threads, WorkerPool};
use crate::settings::Settings;
use crate::work::Work;

/// How a world is stepped. It lends a [`StepContext`] to each stage.
#[derive(Clone)]
pub(crate) struct StepConfig {
    pub settings: Settings,
    /// The work of this step, if a real-time budget has given the step less than the settings ask
    /// for.
    pub limited_work: Option<Work>,
    /// The source of helper threads, and the clock.
    pub executor: Arc<dyn Executor>,
    /// The helper threads that join in the stages of a step.
    pub workers: WorkerPool,
}

impl Default for StepConfig {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            limited_work: None,
            executor: Arc::new(Threads(1)),
            workers: WorkerPool::default(),
        }
    }
}

impl StepConfig {
    pub fn context(&mut self) -> StepContext<'_> {
        StepContext {
            settings: &self.settings,
            work: self.limited_work.unwrap_or(Work::of(&self.settings)),
            executor: &*self.executor,
            team: self.workers.team(&*self.executor, 0),
        }
    }
}

/// A read-only view of a [`StepConfig`].
#[derive(Clone, Copy)]
pub(crate) struct StepContext<'a> {
    pub settings: &'a Settings,
    pub work: Work,
    /// The clock, for statistics only.
    pub executor: &'a dyn Executor,
    /// The threads. A stage sizes the team for its own amount of work.
    pub team: Team<'a>,
}
