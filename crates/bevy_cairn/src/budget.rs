//! How much of a frame physics may take.

use std::time::Duration;

use bevy::platform::time::Instant;
use bevy::prelude::*;
use cairn_physics::Allowance;

/// The time that physics may take in a frame, over all the steps in it, and what gives way.
///
/// Every island gets a fixed count of sweeps, the *base*. Islands that those cannot hold then get
/// *refinement*, which is always capped by counted work as well.
///
/// | Budget | Time | What gives way |
/// |---|---|---|
/// | [`default`](Self::default) | half a timestep | refinement |
/// | [`strict`](Self::strict) | as given | refinement, then base down to two substeps, then catch-up steps |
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
pub struct PhysicsBudget(pub(crate) Form);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Form {
    #[default]
    HalfStep,
    Strict(Duration),
    Deterministic,
}

impl PhysicsBudget {
    /// Keeps physics to this time a frame, as far as it can. The first step of a frame always runs.
    pub const fn strict(time: Duration) -> Self {
        Self(Form::Strict(time))
    }

    /// No result depends on the clock, so every run gives the same bits.
    pub const fn deterministic() -> Self {
        Self(Form::Deterministic)
    }

    /// The time for a frame at this timestep, unless the budget is deterministic.
    pub fn limit(self, timestep: Duration) -> Option<Duration> {
        match self.0 {
            Form::HalfStep => Some(timestep / 2),
            Form::Strict(time) => Some(time),
            Form::Deterministic => None,
        }
    }
}

/// How the present frame's budget has been spent so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BudgetUse {
    /// The time for the frame, unless the budget is deterministic.
    pub limit: Option<Duration>,
    /// The time that physics has taken, sync included.
    pub used: Duration,
    /// The steps that were taken.
    pub steps: u32,
    /// The catch-up steps that a strict budget dropped. Physics falls behind by that much.
    pub cut_steps: u32,
}

/// The account of the present frame.
#[derive(Resource, Default)]
pub(crate) struct Frame {
    pub spent: BudgetUse,
    /// When the present run of the physics systems began, and its share of the budget.
    started: Option<Instant>,
    share: Allowance,
    /// The time of the last step, and the part of it that came after the engine's.
    last_step: Duration,
    tail: Duration,
    engine_done: Option<Instant>,
}

impl Frame {
    /// Decides whether a step runs, with `waiting` more to come in this frame.
    pub fn admit(&mut self, budget: PhysicsBudget, timestep: Duration, waiting: u32) -> bool {
        self.spent.limit = budget.limit(timestep);
        let left = self.spent.limit.unwrap_or_default().saturating_sub(self.spent.used);
        let share = left / waiting.saturating_add(1);
        self.share = match budget.0 {
            Form::Deterministic => Allowance::Unlimited,
            Form::HalfStep => Allowance::Soft(share),
            Form::Strict(_) if self.spent.steps > 0 && left < self.last_step => {
                self.spent.cut_steps += 1;
                return false;
            }
            Form::Strict(_) => Allowance::Strict(share),
        };
        self.spent.steps += 1;
        true
    }

    /// What is left for the engine of the admitted step's share.
    pub fn allowance(&self) -> Allowance {
        let rest = |share: Duration| share.saturating_sub(self.elapsed() + self.tail);
        match self.share {
            Allowance::Soft(share) => Allowance::Soft(rest(share)),
            Allowance::Strict(share) => Allowance::Strict(rest(share)),
            unlimited => unlimited,
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.map_or(Duration::ZERO, |start| start.elapsed())
    }

    pub fn note_engine_done(&mut self) {
        self.engine_done = Some(Instant::now());
    }

    /// Ends a run of the physics systems. If it took a step, returns the time since the engine's part.
    pub fn stop_clock(&mut self) -> Option<Duration> {
        let elapsed = self.elapsed();
        self.spent.used += elapsed;
        self.tail = self.engine_done.take()?.elapsed();
        self.last_step = elapsed;
        Some(self.tail)
    }
}

pub(crate) fn begin_frame(mut frame: ResMut<Frame>) {
    frame.spent = BudgetUse::default();
}

pub(crate) fn start_clock(mut frame: ResMut<Frame>) {
    frame.started = Some(Instant::now());
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// The allowances of the steps that run, when four are due and each takes `cost`.
    fn frame(budget: PhysicsBudget, cost: Duration) -> (Vec<Allowance>, BudgetUse) {
        let (mut frame, mut allowances) = (Frame { last_step: cost, ..default() }, Vec::new());
        for waiting in (0..4).rev() {
            if frame.admit(budget, 16 * MS, waiting) {
                allowances.push(frame.allowance());
                frame.spent.used += cost;
            }
        }
        (allowances, frame.spent)
    }

    #[test]
    fn the_steps_of_a_frame_share_half_a_timestep_and_all_run() {
        assert_eq!(frame(default(), 2 * MS).0, [Allowance::Soft(2 * MS); 4]);
        assert_eq!(frame(default(), 9 * MS).0[1..], [Allowance::Soft(Duration::ZERO); 3]);
    }

    #[test]
    fn a_strict_budget_drops_the_catch_up_steps_that_do_not_fit() {
        let (_, spent) = frame(PhysicsBudget::strict(7 * MS), 3 * MS);
        assert_eq!((spent.steps, spent.cut_steps), (2, 2));
        let (_, spent) = frame(PhysicsBudget::strict(MS), 3 * MS);
        assert_eq!((spent.steps, spent.cut_steps), (1, 3));
    }

    #[test]
    fn a_deterministic_budget_cuts_nothing() {
        assert_eq!(frame(PhysicsBudget::deterministic(), 100 * MS).0, [Allowance::Unlimited; 4]);
    }
}
