//! Measures how far an iterate is from solving a [`Problem`], and which of its contacts slide. The
//! global solvers use these measures to decide when to stop. Nothing is written.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! A *size* is the width of the thinner shape involved. γ is the impulses, u the speeds of the
//! rows, and Π the projection on the feasible set.
//!
//! A *convex* contact is solved with the convex relaxation of friction. If it slides at the
//! velocity uₜ with the friction coefficient μ, its cone *lifts* it: the surfaces part at the speed
//! μ‖uₜ‖.

use super::{Block, Iterate, Problem, RELATIVE_TOLERANCE};
use crate::solver::dense::{self, Vector};
use crate::solver::global::bounds::MAX_ROWS;

/// A contact counts as sticking while its convex cone lifts it by under this many sizes in a
/// substep.
const MAX_STICKING_LIFT: f64 = 1e-4;

/// The share of a block's load by which its impulses may be off.
const IMPULSE_TOLERANCE: f64 = 0.002;
/// A point counts as held open only by its cone while it opens at under this many times the lift
/// speed.
const MAX_OPENING_RATIO: f64 = 2.0;

impl Problem {
    /// μ‖uₜ‖: the speed at which a contact opens if it slides on its convex cone.
    pub fn lift_speed(&self, iterate: &Iterate, block: &Block) -> f64 {
        let slips = block
            .rows
            .clone()
            .skip(block.bounds.interval_rows)
            .map(|row| self.row_speed(iterate, row).powi(2));
        block.friction.map_or(0.0, |friction| friction * slips.sum::<f64>().sqrt())
    }

    /// The furthest that sliding opens a loaded contact in a substep, in sizes. Under Coulomb's law
    /// this dilation is zero.
    pub fn dilation(&self, iterate: &Iterate) -> f32 {
        let of_block = |block: &Block| {
            let opening = |row| {
                self.row_speed(iterate, row).min(iterate.impulses[row] / block.effective_mass)
            };
            block
                .normal_rows()
                .map(opening)
                .fold(0.0, f64::max)
                .min(self.lift_speed(iterate, block))
                / block.size_speed
        };
        self.blocks.iter().map(of_block).fold(0.0, f64::max) as f32
    }

    /// Whether a contact is closed, or held open only by its cone, and slides fast enough for the
    /// lift to show.
    pub fn is_sliding(&self, iterate: &Iterate, block: &Block) -> bool {
        let lift = self.lift_speed(iterate, block);
        lift > block.max_lift_speed()
            && block
                .normal_rows()
                .any(|row| self.row_speed(iterate, row) < MAX_OPENING_RATIO * lift)
    }

    /// The largest entry of the natural map `γ − Π(γ − mass·u)` in a block, which is zero exactly
    /// at a solution. The lift of a convex contact is not counted.
    pub fn natural_residual(&self, iterate: &Iterate, block: &Block, mass: f64) -> f64 {
        let (impulses, mut trial) = (&iterate.impulses[block.rows.clone()], [0.0; MAX_ROWS]);
        let lift = if block.is_convex { self.lift_speed(iterate, block) } else { 0.0 };
        for (i, row) in block.rows.clone().enumerate() {
            let speed = self.row_speed(iterate, row);
            let allowed_opening =
                if i < block.bounds.interval_rows { speed.min(lift).max(0.0) } else { 0.0 };
            trial[i] = impulses[i] - mass * (speed - allowed_opening);
        }
        block.bounds_for(impulses).project(&mut trial[..impulses.len()]);
        let errors = impulses.iter().zip(trial).map(|(impulse, trial)| (impulse - trial).abs());
        errors.fold(0.0, f64::max)
    }

    /// Whether every row either has no speed or is, near enough, at the bound that opposes its
    /// speed. `tolerance` gives the speed that counts as none in a block.
    pub fn is_complementary(&self, iterate: &Iterate, tolerance: fn(&Block) -> f64) -> bool {
        let unseen = unseen_speed(&iterate.x);
        self.blocks.iter().all(|block| {
            let speed_tolerance = tolerance(block).max(unseen);
            let negligible =
                block.impulse_tolerance(&iterate.impulses[block.rows.clone()], speed_tolerance);
            self.natural_residual(iterate, block, negligible / speed_tolerance) <= negligible
        })
    }

    /// Whether any contact among the first bodies, whose velocity changes are `x`, still closes too
    /// fast to be [complementary](Self::is_complementary) with any impulses.
    pub fn has_closing_contact(&self, x: &[Vector], tolerance: fn(&Block) -> f64) -> bool {
        let unseen = unseen_speed(x);
        let is_known = |block: &&Block| block.bodies.1.unwrap_or(block.bodies.0) < x.len();
        self.blocks.iter().filter(is_known).any(|block| {
            let (first, second) = block.select(x);
            self.rows[block.normal_rows()].iter().filter(|row| row.compliance == 0.0).any(|row| {
                row.bias
                    + dense::dot(&row.jacobian(0), first)
                    + dense::dot(&row.jacobian(1), second)
                    < -tolerance(block).max(unseen)
            })
        })
    }

    /// The greatest speed that a PGS iteration would remove from any row, in m/s.
    pub fn residual(&self, iterate: &Iterate) -> f32 {
        let speed = |block: &Block| {
            self.natural_residual(iterate, block, block.effective_mass) / block.effective_mass
        };
        self.blocks.iter().map(speed).fold(0.0, f64::max) as f32
    }
}

/// A speed that does not matter beside the bodies' velocity changes `x`, as in violent motion.
fn unseen_speed(x: &[Vector]) -> f64 {
    RELATIVE_TOLERANCE * x.iter().flat_map(|x| &x[..3]).fold(0.0, |most: f64, x| most.max(x.abs()))
}

impl Block {
    /// The [`lift_speed`](Problem::lift_speed) up to which a contact counts as sticking.
    pub fn max_lift_speed(&self) -> f64 {
        MAX_STICKING_LIFT * self.size_speed
    }

    /// The error allowed in an impulse: what would move the block's bodies at `speed`, plus a small
    /// share of its load.
    pub fn impulse_tolerance(&self, impulses: &[f64], speed: f64) -> f64 {
        let load: f64 = impulses.iter().map(|impulse| impulse.abs()).sum();
        speed * self.effective_mass + IMPULSE_TOLERANCE * load
    }
}
