//! [`WorkLog`], which records the work that the budget gave each step, or replays it. The systems
//! in `budget::frame` advance it once for each step that is due.

use bevy::prelude::*;
use cairn_physics::Work;

/// A resource that records the work (substeps and refinement) that the budget gives each step, or
/// replays such a record.
///
/// With the same inputs, a replay has the same bits as the run that was recorded, on any machine.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # let (mut game, mut later) = (App::new(), App::new());
/// game.insert_resource(WorkLog::recording());
/// // …play…
/// let steps = game.world().resource::<WorkLog>().steps().to_vec();
/// later.insert_resource(WorkLog::replaying(steps));
/// ```
#[derive(Resource, Clone, Debug, Default)]
pub struct WorkLog {
    steps: Vec<Option<Work>>,
    /// How many of `steps` have been taken. Once all have been, new steps are recorded.
    taken: usize,
}

impl WorkLog {
    /// Creates a log that records from the next step on.
    pub fn recording() -> Self {
        Self::default()
    }

    /// Creates a log that replays these steps, whatever the budget, and then records.
    pub fn replaying(steps: Vec<Option<Work>>) -> Self {
        Self { steps, taken: 0 }
    }

    /// The recorded work, with one entry for each step that was due. `None` stands for a step that
    /// was dropped.
    pub fn steps(&self) -> &[Option<Work>] {
        &self.steps
    }

    /// Whether any recorded steps are still to be replayed.
    pub fn is_replaying(&self) -> bool {
        self.taken < self.steps.len()
    }

    /// The entry to replay for the next step, if any is left. `Some(None)` is a dropped step.
    pub(super) fn next_recorded(&self) -> Option<Option<Work>> {
        self.steps.get(self.taken).copied()
    }

    /// Moves on by one step, and records it unless it was replayed.
    pub(super) fn advance(&mut self, step: Option<Work>) {
        self.steps.extend((!self.is_replaying()).then_some(step));
        self.taken += 1;
    }
}
