//! What a step and its refinement leave in an island's [`History`].

use glam::Vec3A;

use super::Need;
use crate::graph::{History, Island};
use crate::math::{Twist, max};
use crate::solver::batch::Batch;
use crate::solver::work;
use crate::tuning::{GIVING_WAY, MAX_CREDIT, TOLERANCE};

/// Impulses count as those of an island at rest while they are off its weight by under this share.
const STATIC_IMBALANCE: f32 = 1e-4;

/// The credit that a still island gains in a step.
const SAVING: f32 = 0.5;

/// What is left of an island's strain after a step in which its loads were in doubt, and were not found.
const STRAIN_DECAY: f32 = 0.9;

/// What is left of a still island's drift after a step. Drift is the length of a path, so without this the
/// slightest vibration would add up.
const DRIFT_DECAY: f32 = 0.98;

/// How a refined step leaves an island.
#[derive(Default)]
struct Ending {
    /// How far its fastest body would go in another step, and the mean of that over its bodies.
    fastest: f32,
    mean: f32,
    /// The change of its bodies' velocities, over that in free fall.
    imbalance: f32,
}

impl Need {
    /// Whether the `refined` island ends the step still, where its base step had moved it.
    pub fn is_held(&self, refined: &Batch) -> bool {
        let Ending { fastest, mean, .. } = self.ending(refined);
        !self.has_stale_loads && fastest < TOLERANCE && mean < 0.5 * self.mean_travel
    }

    /// Whether the `refined` island ends the step still, and its impulses have done more than bear its weight.
    pub fn is_braked(&self, refined: &Batch) -> bool {
        let Ending { fastest, imbalance, .. } = self.ending(refined);
        fastest < TOLERANCE && imbalance > STATIC_IMBALANCE
    }

    fn ending(&self, Batch { bodies, layout, substep, .. }: &Batch) -> Ending {
        let (mut sums, mut count, mut gained) = (Ending::default(), 0.0, 0.0);
        for row in layout.owned().filter(|&row| !self.leaves_out(&bodies.state.rows[row])) {
            let (body, velocity) = (&bodies.state.rows[row], bodies.velocities[row]);
            let travel =
                body.travel((velocity - Twist::new(body.frame, Vec3A::ZERO)) * substep.dt());
            sums.fastest = max(travel, sums.fastest);
            sums.mean += travel;
            sums.imbalance += velocity.linear.distance(body.start.linear);
            (count, gained) = (count + 1.0, gained + body.gained(substep.count).linear.length());
        }
        Ending { mean: sums.mean / count, imbalance: sums.imbalance / gained, ..sums }
    }

    /// The island's history after its base step. Motion spends its credit.
    pub fn after_step(&self, island: &Island) -> History {
        let History {
            predicted_error: strain,
            drift,
            credit,
            propagation_failed: leans,
            has_infeasible_joints: is_torn,
            ..
        } = island.history;
        History {
            has_infeasible_joints: is_torn && self.error > GIVING_WAY && island.has_joints(),
            constraint_work: self.surplus,
            error: self.error,
            propagation_failed: leans && self.is_still(),
            predicted_error: strain * if self.is_felt(island) { STRAIN_DECAY } else { 1.0 },
            drift: (drift * if self.is_still() { DRIFT_DECAY } else { 1.0 } + self.travel).min(1.0),
            credit: ((credit + SAVING) * self.stillness).min(MAX_CREDIT),
            ..island.history
        }
    }
}

/// What came of an island's refinement.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcome {
    /// If its loads were found, how far its softest row would give under them.
    pub strain: Option<f32>,
    /// If its result stands, as [`History::surplus`].
    pub surplus: Option<f32>,
    /// Whether shock propagation was tried.
    pub propagated: bool,
    pub cost: Cost,
}

/// What refinement takes from an island's credit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Cost {
    /// Nothing, if it held up what [sagged](Need::sags), or did not look for the loads.
    #[default]
    Free,
    /// Its price, if it was a precaution.
    Price,
    /// Half the credit besides, if it showed that the island really moves.
    Forfeit,
}

impl Outcome {
    /// The island's history after refinement that took this `work`.
    pub fn after_refinement(&self, island: &Island, work: u32) -> History {
        let History {
            predicted_error: strain,
            drift,
            credit,
            propagation_failed: leans,
            constraint_work: surplus,
            ..
        } = island.history;
        let price = work as f32 / work::of_base_step(island) as f32;
        let left = match self.cost {
            Cost::Free => credit,
            Cost::Price => credit - price,
            Cost::Forfeit => 0.5 * credit - price,
        };
        History {
            constraint_work: self.surplus.unwrap_or(surplus),
            predicted_error: self.strain.unwrap_or(strain),
            drift: if self.strain.is_some() { 0.0 } else { drift },
            credit: left.max(0.0),
            propagation_failed: self.strain.is_none() && (leans || self.propagated),
            ..island.history
        }
    }
}
