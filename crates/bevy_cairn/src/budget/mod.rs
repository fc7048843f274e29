//! How much of a frame physics may take. This file has the public resources and the overload
//! message. `frame` keeps the account of a frame, `governor` chooses the substeps and refinement of
//! each step, and `log` records or replays those choices.
//!
//! A frame that is late takes several fixed steps. All but its first are *catch-up steps*.

mod frame;
mod governor;
mod log;
mod share;

use std::sync::Arc;
use std::time::Duration;

use bevy::platform::time::Instant;
use bevy::prelude::*;
pub(crate) use frame::{
    FrameBudget, begin_frame, count_work, plan, should_step, start_clock, stop_clock,
};
pub use log::WorkLog;

/// The time that physics may take in a frame, over all the frame's steps, and which work is cut to
/// fit that time.
///
/// Islands that the usual solver cannot hold get *refinement*: a second, more exact solve.
/// Refinement is *essential* if the island would visibly sag or collapse without it, and is then
/// done even if the frame is late. Other refinement is *optional*. So less time makes physics
/// slower or a little softer, and is not meant to change which structures stay up.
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
    /// A budget that keeps physics to this time in each frame, as far as it can. The first step of
    /// a frame always runs, with its essential refinement. [`PhysicsOverload`] is sent when that
    /// step does not fit, or when steps are dropped.
    pub const fn strict(time: Duration) -> Self {
        Self(BudgetMode::Strict(time))
    }

    /// A budget that cuts nothing. No result depends on the clock, so every run gives the same
    /// bits.
    pub const fn deterministic() -> Self {
        Self(BudgetMode::Deterministic)
    }

    /// The time that physics may take in a frame at this timestep, or `None` if the budget is
    /// deterministic.
    pub fn limit(self, timestep: Duration) -> Option<Duration> {
        match self.0 {
            BudgetMode::HalfStep => Some(timestep / 2),
            BudgetMode::Strict(time) => Some(time),
            BudgetMode::Deterministic => None,
        }
    }

    pub(crate) fn is_strict(self) -> bool {
        matches!(self.0, BudgetMode::Strict(_))
    }
}

/// A message that a strict budget has become too small even for the least work, or is large enough
/// again.
///
/// During an overload the first step of each frame still runs, and catch-up steps run only if they
/// fit. So physics slows down, and a late frame does not add work to the next.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PhysicsOverload {
    /// A step was dropped, or ran over the budget even with the least work.
    Began,
    /// Every step has fitted for a while.
    Ended,
}

/// The only clock that [`PhysicsBudget`] reads. Replace it to test a game under load.
///
/// Time that passes before [`Assembly`](crate::PhysicsStepSystems::Assembly) counts as sync and
/// collision detection. Time that passes later in the step counts as the cost of the solver's work.
#[derive(Resource, Clone)]
pub struct PhysicsClock(Arc<dyn Fn() -> Duration + Send + Sync>);

impl PhysicsClock {
    /// Creates a clock from a function that returns the time since any fixed moment.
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
