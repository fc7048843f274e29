//! Whether an island has gained energy that nothing gave it.
//!
//! Springs give back some of what they took, and the error of the substeps goes both ways. So each island keeps
//! a running sum of its links' work, and has gained once that is past what is slight.

use super::batch::Batch;
use super::bodies::Balance;
use super::model::SolverInput;
use crate::tuning::{GIVING_WAY, LARGE_ERROR};

/// In amounts that are slight: the most that the sum may be, the most that may be given back, and the least
/// work in a step that counts as a gain.
const MAX_SURPLUS: f32 = 1.0;
const MAX_REFUND: f32 = 20.0;
const MIN_GAIN: f32 = 0.02;

/// The share of its kinetic energy that an island gains in a step in which it bursts.
const BURST: f32 = 0.05;

/// What is left of the sum after a step.
const DECAY: f32 = 0.999;

/// What a step has done to an island's energy.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Account {
    pub balance: Balance,
    /// The running sum with this step in it, in joules.
    pub surplus: f32,
    pub has_gained: bool,
}

impl Account {
    /// Whether it has gained so much that its bodies are in the wrong places too.
    pub fn has_burst(&self) -> bool {
        let Balance { work, kinetic, slight, .. } = self.balance;
        self.has_diverged() || self.has_gained && work > (BURST * kinetic).max(MAX_REFUND * slight)
    }

    /// Whether its result is no number at all.
    pub fn has_diverged(&self) -> bool {
        !self.balance.work.is_finite()
    }
}

impl Batch {
    /// For the island with this index, once its step has been taken.
    pub fn account(&self, input: &SolverInput, index: usize) -> Account {
        let island = &input.graph.islands[self.islands[index]];
        if island.links.is_empty() || input.settings.paper.is_some() {
            return Account::default();
        }
        let mut balance =
            self.bodies.balance(self.layout.rows_of(index), input.bodies, &self.substep);
        // What lifts a sound mechanism is the error of its own steps, and no bad spawn.
        if island.contact_count() == 0 && self.errors[index].get() < LARGE_ERROR {
            balance.work = balance.work_with_lift;
        }
        let Balance { work, slight, .. } = balance;
        let surplus = DECAY * island.history.constraint_work.max(-MAX_REFUND * slight) + work;
        let has_gained =
            !work.is_finite() || (surplus > MAX_SURPLUS * slight && work > MIN_GAIN * slight);
        let frame = self.bodies.state.rows[self.layout.rows_of(index).start].frame;
        // What has come apart is not let off because it has a motor.
        let is_sound = work.is_finite() && self.errors[index].get() < GIVING_WAY;
        match has_gained && is_sound && input.is_powered(island, frame) {
            true => Account { balance, surplus: 0.0, has_gained: false },
            // A gain that stands is not held against the steps after it.
            false => Account {
                balance,
                surplus: surplus
                    .min(island.history.constraint_work.max(2.0 * MAX_SURPLUS * slight)),
                has_gained,
            },
        }
    }
}
