//! How much work refinement is worth. The rate of exchange is one base step for each [`TOLERANCE`] of harm.

use super::{LOOKAHEAD, Need};
use crate::Method;
use crate::graph::{History, Island};
use crate::solver::model::SolverInput;
use crate::solver::work;
use crate::tuning::{GIVING_WAY, LARGE_ERROR, MAX_CREDIT, TOLERANCE};

/// PGS needs about as many iterations to stop an impact as the ratio of the masses. From this ratio on,
/// the base steps that follow are not expected to mend an error.
const LASTING_RATIO: f32 = 64.0;

/// Base steps may leave a pile with this many times the error that it has after finer substeps.
const HIDDEN_ERROR: f32 = 256.0;

/// The most base steps that a moving island's loads are worth, step after step.
const MAX_SLOWDOWN: f32 = 32.0;

/// The most that an island's loads are worth in one step, in caps on a step's work.
const MAX_OVERRUN: f32 = 100.0;

/// The credit that is kept for when an island sags, and is never spent as a precaution.
const RESERVE: f32 = 0.5 * MAX_CREDIT;

/// The share of the cap on a step's work that it is worth to solve a [delicate](Need::is_delicate) island outright.
const DELICATE: f32 = 0.25;

/// What refinement is worth to an island, as counted work.
#[derive(Clone, Copy)]
pub(crate) struct Worth {
    /// For finding its loads: to stand on them, and to move on them for a step.
    pub standing: f32,
    pub coming: f32,
    /// For removing its present error, and for what that would come to under base steps.
    pub error: f32,
    pub lasting_error: f32,
    /// If it is a pile whose overlaps are large under base steps, for shrinking them.
    pub overlap: f32,
    /// If it hangs on soft joints, for removing their sag.
    pub joint_sag: Option<f32>,
}

impl Need {
    pub fn worth(&self, input: &SolverInput, island: &Island) -> Worth {
        let History { method, predicted_error: strain, credit, .. } = island.history;
        let (base, cap) = (work::of_base_step(island) as f32, input.cap() as f32);
        let (metres, extent) =
            (self.size.min(1.0), self.mean_travel / self.travel.max(f32::MIN_POSITIVE));
        // Remembered loads go stale as the island moves, and it then gives by up to its strain. What moves
        // is judged beside a metre, since a millimetre then passes unseen.
        let coming = (strain * metres * extent.sqrt() / TOLERANCE).min(MAX_SLOWDOWN);
        // What stood still will stand for long once its loads are found. But a local blow passes by itself,
        // unless it comes from something that outweighs the rest.
        let crushed = self.imbalance.min(1.0) * self.dominance.min(1.0).powi(2);
        let upset = match (self.is_still(), self.has_passengers) {
            (true, false) => 1.0,
            (true, true) => (extent * extent).max(crushed),
            (false, _) => extent.max(crushed),
        };
        let reserve = if self.sags(island) { 0.0 } else { RESERVE };
        let lasting = (credit - reserve).max(0.0) * self.stillness * upset;
        // In a stack that is settling the overlaps add up.
        let series = if self.tumbling == 0.0 { self.depth.max(1.0).sqrt() } else { 1.0 };
        let error = base * self.error * libm::powf(metres, self.tumbling) / TOLERANCE;
        // A pile keeps its finer substeps until base steps would do, since one that flickers never rests.
        let hidden = if method == Method::Substeps { HIDDEN_ERROR } else { 1.0 };
        let overlaps = !island.has_joints() && hidden * self.error > LARGE_ERROR;
        let least = match self.is_delicate {
            false if self.gives_way(island) && self.error > 2.5 * GIVING_WAY => 1.0,
            true => DELICATE,
            false => 0.0,
        };
        // A large pile always has an overlap somewhere, so the cap bounds what that is worth.
        Worth {
            standing: (base * lasting).min(MAX_OVERRUN * cap),
            coming: (base * coming).min(cap),
            error: (error * series).min(cap),
            lasting_error: (error * (self.mass_ratio / LASTING_RATIO).powi(2).min(LOOKAHEAD))
                .clamp(least * cap, cap),
            overlap: if overlaps { (hidden * error).min(cap) } else { 0.0 },
            joint_sag: self.joint_sag.map(|sag| base * sag / TOLERANCE),
        }
    }
}
