//! The benefit of refinement to an island, as the counted work that it justifies.
//!
//! The schedule weighs this benefit against the cost of each method. Nothing is written here.
//!
//! An island's *error* is its deepest overlap or widest joint gap, in *sizes*: widths of a body.
//! Removing an error of [`POSITION_TOLERANCE`] justifies the work of one base step. Refinement also
//! finds the *loads*: the forces that the constraints carry, which later base steps reuse.
//!
//! The *base step* is the fixed count of PGS iterations that every awake island takes, and
//! *refinement* takes that step again by a costlier method. *Work* is counted computation, in
//! contact points taken through a substep of PGS. The *cap* is the most work that the settings
//! allow for refinement in a step. An island's *credit* is the refinement that it has saved up by
//! resting, in base steps.

use super::{Assessment, LOOKAHEAD_STEPS};
use crate::Method;
use crate::graph::{History, Island};
use crate::solver::model::SolverInput;
use crate::solver::work;
use crate::tuning::{CRITICAL_ERROR, LARGE_ERROR, MAX_CREDIT, POSITION_TOLERANCE};

/// The mass ratio from which the base steps that follow are not expected to remove an error. PGS
/// needs about as many iterations to stop an impact as the ratio of the masses.
const LASTING_ERROR_MASS_RATIO: f32 = 64.0;

/// If a pile's last step had finer substeps, its error is multiplied by this, to estimate what base
/// steps alone would leave.
const HIDDEN_ERROR_FACTOR: f32 = 256.0;

/// The most work that finding a moving island's loads justifies in each step, in base steps.
const MAX_MOVING_BENEFIT: f32 = 32.0;

/// The most work that finding a resting island's loads justifies in one step, in multiples of the
/// cap on refinement.
const MAX_RESTING_BENEFIT: f32 = 100.0;

/// The credit that an island may spend only once it sags: once its bodies may be visibly out of
/// place.
const CREDIT_RESERVE: f32 = 0.5 * MAX_CREDIT;

/// The share of the cap on refinement that is justified for an island that PGS cannot solve however
/// small its error, such as a gear train of high ratio.
const GLOBAL_SOLVE_BENEFIT: f32 = 0.25;
/// The error, as a share of a body's width, from which a failing mechanism justifies the whole cap
/// on refinement. That is a moving, jointed island whose error could let something pass through.
const FULL_CAP_ERROR: f32 = 2.5 * CRITICAL_ERROR;

/// The counted work that each effect of refinement justifies for one island.
#[derive(Clone, Copy)]
pub(crate) struct Benefit {
    /// The benefit of finding the loads, for as long as the island rests on them.
    pub resting_loads: f32,
    /// The benefit of finding the loads, for one step of motion.
    pub moving_loads: f32,
    /// The benefit of removing the current error.
    pub error: f32,
    /// The benefit of removing the error that further base steps would leave.
    pub lasting_error: f32,
    /// The benefit of shrinking the overlaps, for a pile in which base steps leave large ones.
    pub overlap: f32,
    /// The benefit of removing the sag, for an island that hangs on joints which PGS solves as
    /// springs. It is `None` for any other island.
    pub joint_sag: Option<f32>,
}

impl Assessment {
    /// Values the refinement of the island that was measured.
    pub fn benefit(&self, input: &SolverInput, island: &Island) -> Benefit {
        let History { method, predicted_error, credit, .. } = island.history;
        let (base, cap) = (work::of_base_step(island) as f32, input.refinement_cap() as f32);
        // `moving_extent` is near one if all bodies move alike, and near zero if only a few move.
        let (capped_size, moving_extent) =
            (self.min_size.min(1.0), self.mean_travel / self.max_travel.max(f32::MIN_POSITIVE));
        // Remembered loads go stale as the island moves, and it then deflects by up to
        // `predicted_error` sizes. A millimetre passes unseen in motion, so for bodies smaller than
        // a metre that error is taken in metres.
        let coming_error = (predicted_error * capped_size * moving_extent.sqrt()
            / POSITION_TOLERANCE)
            .min(MAX_MOVING_BENEFIT);
        // An island that began the step at rest will rest for long once its loads are found. But a
        // local impact passes by itself, unless it comes from something that outweighs the rest.
        let impact_share = self.imbalance.min(1.0) * self.heaviest_to_rest.min(1.0).powi(2);
        let disturbed_share = match (self.is_still(), self.has_negligible_motion) {
            (true, false) => 1.0,
            (true, true) => (moving_extent * moving_extent).max(impact_share),
            (false, _) => moving_extent.max(impact_share),
        };
        let reserve = if self.sags(island) { 0.0 } else { CREDIT_RESERVE };
        let usable_credit = (credit - reserve).max(0.0) * self.resting_share * disturbed_share;
        // In a stack that is settling the overlaps add up.
        let series =
            if self.tumbling_share == 0.0 { self.series_length.max(1.0).sqrt() } else { 1.0 };
        let error =
            base * self.error * libm::powf(capped_size, self.tumbling_share) / POSITION_TOLERANCE;
        // A pile keeps its finer substeps until base steps would do, since a pile that flickers
        // between the two never rests.
        let hidden = if method == Method::Substeps { HIDDEN_ERROR_FACTOR } else { 1.0 };
        let overlaps = !island.has_joints() && hidden * self.error > LARGE_ERROR;
        let min_cap_share = match self.needs_global_solve {
            false if self.is_failing_mechanism(island) && self.error > FULL_CAP_ERROR => 1.0,
            true => GLOBAL_SOLVE_BENEFIT,
            false => 0.0,
        };
        // A large pile always has an overlap somewhere, so the cap bounds that benefit.
        Benefit {
            resting_loads: (base * usable_credit).min(MAX_RESTING_BENEFIT * cap),
            moving_loads: (base * coming_error).min(cap),
            error: (error * series).min(cap),
            lasting_error: (error
                * (self.mass_ratio / LASTING_ERROR_MASS_RATIO).powi(2).min(LOOKAHEAD_STEPS))
            .clamp(min_cap_share * cap, cap),
            overlap: if overlaps { (hidden * error).min(cap) } else { 0.0 },
            joint_sag: self.joint_sag.map(|sag| base * sag / POSITION_TOLERANCE),
        }
    }
}
