//! Computes an island's new [`History`], after its base step and after its refinement. It also
//! judges whether refinement has brought the island to rest. These functions only return values,
//! and the caller stores them.
//!
//! The *base step* is the fixed count of PGS iterations that every awake island takes, and
//! *refinement* takes that step again by a costlier method. An island's *credit* is the refinement
//! that it has saved up by resting, in base steps. Travel is in *sizes*: widths of the body. *Work*
//! is counted computation, but for the constraints' work, which is in joules.
//!
//! The *loads* are the forces that refinement finds in the constraints, which later base steps
//! reuse. The *predicted error* is how far the softest row would deflect under them, in sizes. The
//! *drift* is how far the bodies have travelled since the loads were found. An island is *still* if
//! its bodies are at rest, and *sags* if they may be visibly out of place.

use glam::Vec3A;

use super::Assessment;
use crate::graph::{History, Island};
use crate::math::{Twist, max};
use crate::solver::batch::Batch;
use crate::solver::work;
use crate::tuning::{CRITICAL_ERROR, MAX_CREDIT, POSITION_TOLERANCE};

/// The impulses only carry an island's weight while they differ from it by under this share.
const MAX_STATIC_IMBALANCE: f32 = 1e-4;

/// The credit that a still island gains in a step, in base steps.
const CREDIT_PER_STEP: f32 = 0.5;

/// The share of an island's predicted error that is left after a step in which it needed
/// refinement, unless refinement then finds its loads.
const PREDICTED_ERROR_DECAY: f32 = 0.9;

/// The share of a still island's drift that is left after a step. Drift is the length of a path, so
/// without decay the slightest vibration would add up.
const DRIFT_DECAY: f32 = 0.98;
/// Refinement has stopped an island only if it leaves under this share of the base step's mean
/// travel.
const MAX_STOPPED_TRAVEL_RATIO: f32 = 0.5;

/// The motion with which a refined step leaves an island.
#[derive(Default)]
struct FinalMotion {
    /// How far the fastest body would go in another step.
    max_travel: f32,
    /// How far the bodies would go in another step, on average.
    mean_travel: f32,
    /// The velocity that the bodies have lost, over what they would gain in free fall.
    braking: f32,
}

impl Assessment {
    /// Whether the `refined` island ends the step still, where its base step had moved it.
    pub fn is_stopped_by(&self, refined: &Batch) -> bool {
        let FinalMotion { max_travel, mean_travel, .. } = self.final_motion(refined);
        !self.has_stale_loads
            && max_travel < POSITION_TOLERANCE
            && mean_travel < MAX_STOPPED_TRAVEL_RATIO * self.mean_travel
    }

    /// Whether the `refined` island ends the step still, and its impulses have done more than carry
    /// its weight.
    pub fn is_braked_by(&self, refined: &Batch) -> bool {
        let FinalMotion { max_travel, braking, .. } = self.final_motion(refined);
        max_travel < POSITION_TOLERANCE && braking > MAX_STATIC_IMBALANCE
    }

    /// Measures the motion of a batch of one island, after its refined step.
    fn final_motion(&self, Batch { bodies, layout, substep, .. }: &Batch) -> FinalMotion {
        let (mut sums, mut count, mut free_fall_change) = (FinalMotion::default(), 0.0, 0.0);
        for body_index in
            layout.owned().filter(|&body_index| !self.ignores(&bodies.state.entries[body_index]))
        {
            let (body, velocity) =
                (&bodies.state.entries[body_index], bodies.velocities[body_index]);
            let travel = body.relative_travel(
                (velocity - Twist::new(body.platform_velocity, Vec3A::ZERO)) * substep.dt(),
            );
            sums.max_travel = max(travel, sums.max_travel);
            sums.mean_travel += travel;
            // A body can lose no more velocity than it had. The rest is the solver's error.
            let start = body.step_start_velocity.linear;
            sums.braking += velocity.linear.distance(start).min(start.length());
            (count, free_fall_change) = (
                count + 1.0,
                free_fall_change + body.applied_velocity_change(substep.count).linear.length(),
            );
        }
        FinalMotion {
            mean_travel: sums.mean_travel / count,
            braking: sums.braking / free_fall_change,
            ..sums
        }
    }

    /// The island's history after its base step. The credit shrinks by the share of the bodies that
    /// move.
    pub fn after_step(&self, island: &Island) -> History {
        let History {
            predicted_error,
            drift,
            credit,
            propagation_failed,
            has_infeasible_joints,
            ..
        } = island.history;
        History {
            has_infeasible_joints: has_infeasible_joints
                && self.error > CRITICAL_ERROR
                && island.has_joints(),
            constraint_work: self.constraint_work,
            error: self.error,
            propagation_failed: propagation_failed && self.is_still(),
            predicted_error: predicted_error
                * if self.needs_refinement(island) { PREDICTED_ERROR_DECAY } else { 1.0 },
            drift: (drift * if self.is_still() { DRIFT_DECAY } else { 1.0 } + self.max_travel)
                .min(1.0),
            credit: ((credit + CREDIT_PER_STEP) * self.resting_share).min(MAX_CREDIT),
            ..island.history
        }
    }
}

/// What came of an island's refinement.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcome {
    /// If the loads were found, how far the softest row would deflect under them, in sizes.
    pub predicted_error: Option<f32>,
    /// If the refined result replaces the base step's, the new value of
    /// [`History::constraint_work`].
    pub constraint_work: Option<f32>,
    /// Whether shock propagation, the linear-time solver for piles, was tried.
    pub tried_propagation: bool,
    /// What is taken from the island's credit.
    pub charge: CreditCharge,
}

/// What refinement takes from an island's credit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum CreditCharge {
    /// Nothing, if refinement stopped a sag, or did not look for the loads.
    #[default]
    Free,
    /// The work of the refinement, if it brought to rest an island that did not sag yet.
    Work,
    /// The work and half the credit, if refinement showed that the island really moves.
    WorkAndHalf,
}

impl Outcome {
    /// The island's history after refinement that took this `work`.
    pub fn after_refinement(&self, island: &Island, work: u32) -> History {
        let History { predicted_error, drift, credit, propagation_failed, constraint_work, .. } =
            island.history;
        let spent = work as f32 / work::of_base_step(island) as f32;
        let left = match self.charge {
            CreditCharge::Free => credit,
            CreditCharge::Work => credit - spent,
            CreditCharge::WorkAndHalf => 0.5 * credit - spent,
        };
        History {
            constraint_work: self.constraint_work.unwrap_or(constraint_work),
            predicted_error: self.predicted_error.unwrap_or(predicted_error),
            drift: if self.predicted_error.is_some() { 0.0 } else { drift },
            credit: left.max(0.0),
            propagation_failed: self.predicted_error.is_none()
                && (propagation_failed || self.tried_propagation),
            ..island.history
        }
    }
}
