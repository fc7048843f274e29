//! Checks an island's passivity: whether it has gained energy that nothing gave it.
//!
//! Springs give back some of the energy that they absorbed, and the error of the substeps goes both
//! ways. So each island keeps a running sum of its constraints' work, and has gained energy once
//! that sum is past the *negligible energy* of its [`EnergyBalance`], an amount too small to see.
//!
//! *Work* here is mechanical work, in joules. A *batch* is a group of islands that are solved
//! together. The check reads a solved batch and writes nothing. Its callers store the new sum, and
//! take the step again after a gain.

use super::batch::Batch;
use super::bodies::EnergyBalance;
use super::model::SolverInput;
use crate::parallel::Team;
use crate::tuning::{CRITICAL_ERROR, LARGE_ERROR};

/// The running sum beyond which an island has gained energy, in multiples of the negligible energy.
const MAX_WORK_SUM: f32 = 1.0;

/// The most absorbed energy that constraints may give back, in multiples of the negligible energy.
const MAX_RETURNED_WORK: f32 = 20.0;

/// The least work in a step that counts as a gain, in multiples of the negligible energy.
const MIN_GAIN: f32 = 0.02;

/// An island has blown up if it gains this share of its kinetic energy in a step.
const BLOW_UP_SHARE: f32 = 0.05;

/// The share of the running sum that is left after a step.
const WORK_SUM_DECAY: f32 = 0.999;
/// A step cannot raise the running sum that later steps inherit above this many times the
/// negligible energy.
const MAX_CARRIED_WORK_SUM: f32 = 2.0 * MAX_WORK_SUM;

/// What a step has done to an island's energy.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct EnergyCheck {
    pub balance: EnergyBalance,
    /// The running sum of the constraints' work, with this step in it, in joules.
    pub constraint_work: f32,
    /// Whether the island has gained energy that nothing gave it.
    pub has_gained_energy: bool,
}

impl EnergyCheck {
    /// Whether the island has gained so much energy that its bodies are in the wrong places too.
    pub fn has_blown_up(&self) -> bool {
        let EnergyBalance { work, kinetic, negligible, .. } = self.balance;
        self.has_diverged()
            || self.has_gained_energy
                && work > (BLOW_UP_SHARE * kinetic).max(MAX_RETURNED_WORK * negligible)
    }

    /// Whether the step's result is not finite.
    pub fn has_diverged(&self) -> bool {
        !self.balance.work.is_finite()
    }
}

impl Batch {
    /// Checks the island with this index, once its step has been taken.
    pub fn check_energy(&self, team: Team, input: &SolverInput, index: usize) -> EnergyCheck {
        let island = &input.graph.islands[self.islands[index]];
        if island.links.is_empty() || input.settings.is_paper_mode() {
            return EnergyCheck::default();
        }
        let mut balance = self.bodies.energy_balance(
            team,
            self.layout.body_range(index),
            input.bodies,
            &self.substep,
        );
        // Correcting positions can lift bodies. In an island with no contacts and only small joint
        // gaps, the gaps come from its own steps and not from a bad spawn, so the potential energy
        // of that lift counts as work.
        if !input.touches(island) && self.errors[index].get() < LARGE_ERROR {
            balance.work = balance.work_with_lift;
        }
        let EnergyBalance { work, negligible, .. } = balance;
        let constraint_work = WORK_SUM_DECAY
            * island.history.constraint_work.max(-MAX_RETURNED_WORK * negligible)
            + work;
        let has_gained_energy = !work.is_finite()
            || (constraint_work > MAX_WORK_SUM * negligible && work > MIN_GAIN * negligible);
        let platform_velocity =
            self.bodies.state.entries[self.layout.body_range(index).start].platform_velocity;
        // A motor, a spring or a moving neighbour explains a gain, unless the island has come apart.
        // A churned pile always has a deep overlap somewhere, so there the gain must be sudden too.
        let is_gradual_pile = !island.has_joints() && work < BLOW_UP_SHARE * balance.kinetic;
        let is_intact =
            work.is_finite() && (self.errors[index].get() < CRITICAL_ERROR || is_gradual_pile);
        match has_gained_energy && is_intact && input.is_powered(island, platform_velocity) {
            true => EnergyCheck { balance, constraint_work: 0.0, has_gained_energy: false },
            // The sum is capped, so that a gain which is never removed does not count against later
            // steps.
            false => EnergyCheck {
                balance,
                constraint_work: constraint_work
                    .min(island.history.constraint_work.max(MAX_CARRIED_WORK_SUM * negligible)),
                has_gained_energy,
            },
        }
    }
}
