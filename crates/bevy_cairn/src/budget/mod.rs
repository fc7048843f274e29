//! How much of a frame physics may take. This file has the public resources, `frame` keeps the
//! account of a frame, and `governor` chooses the work of each step.

mod frame;
mod governor;
mod log;

use std::sync::Arc;
use std::time::Duration;

use bevy::platform::time::Instant;
use bevy::prelude::*;
pub(crate) use frame::{FrameBudget, begin_frame, plan, should_step, start_clock, stop_clock};
pub use log::WorkLog;

/// The time that physics may take in a frame, over all the steps in it, and what gives way.
///
/// Islands that the base solver cannot hold get *refinement*. Where an island would visibly sag or
/// collapse without, that is *essential*, and is done even if the frame is late. The rest is *optional*.
/// So less time makes physics slower or a little softer, and is not meant to change what stands.
///
/// | Budget | Time | What gives way |
/// |---|---|---|
/// | [`default`](Self::default) | half a timestep | optional refinement |
/// | [`strict`](Self::strict) | as given | optional refinement, then substeps down to two, then catch-up steps |
/// | [`deterministic`](Self::deterministic) | any | nothing |
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// App::new().insert_resource(PhysicsBudget::strict(std::time::Duration::from_millis(3)));
/// ```
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Resource, Default)]
pub struct PhysicsBudget(pub(crate) BudgetMode);

/// The three budgets of [`PhysicsBudget`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum BudgetMode {
    #[default]
    HalfStep,
    Strict(Duration),
    Deterministic,
}

impl PhysicsBudget {
    /// Keeps physics to this time a frame, as far as it can. The first step of a frame always runs, with
    /// its essential refinement. [`PhysicsOverload`] tells when that does not fit, or steps are dropped.
    pub const fn strict(time: Duration) -> Self {
        Self(BudgetMode::Strict(time))
    }

    /// No result depends on the clock, so every run gives the same bits.
    pub const fn deterministic() -> Self {
        Self(BudgetMode::Deterministic)
    }

    /// The time for a frame at this timestep, unless the budget is deterministic.
    pub fn limit(self, timestep: Duration) -> Option<Duration> {
        match self.0 {
            BudgetMode::HalfStep => Some(timestep / 2),
            BudgetMode::Strict(time) => Some(time),
            BudgetMode::Deterministic => None,
        }
    }

    fn is_strict(self) -> bool {
        matches!(self.0, BudgetMode::Strict(_))
    }
}

/// A strict budget is too small even for the least work.
///
/// The first step of each frame still runs, and catch-up steps only if they fit. So physics slows down,
/// and frames do not pile up work for each other.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PhysicsOverload {
    /// A step was dropped, or ran over with the least work.
    Began,
    /// Every step has fitted for a while.
    Ended,
}

/// The only clock that [`PhysicsBudget`] reads. Replace it to test a game under load.
///
/// Time that passes before [`Assembly`](crate::PhysicsStepSystems::Assembly) counts as sync and
/// collision. Time that passes later in the step counts as the price of the solver's work.
#[derive(Resource, Clone)]
pub struct PhysicsClock(Arc<dyn Fn() -> Duration + Send + Sync>);

impl PhysicsClock {
    /// From a function that gives the time since any fixed moment.
    pub fn new(now: impl Fn() -> Duration + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    fn now(&self) -> Duration {
        self.0()
    }
}

impl Default for PhysicsClock {
    fn default() -> Self {
        let start = Instant::now();
        Self::new(move || start.elapsed())
    }
}
