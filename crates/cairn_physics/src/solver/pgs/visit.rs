//! What an iteration asks of a bundle.

use crate::simd::{Simd, Wide};
use crate::solver::constraints::{Bundle, Context};
use crate::solver::layout::Velocities;
use crate::solver::model::Goal;

/// What a visit to a link does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// Applies the last step's impulses.
    WarmStart,
    /// Bounces what is about to hit.
    Impact(ImpactPhase),
    /// Moves one step towards the goal. The `first` iteration of each kind in a substep also does the
    /// work of `Relinearise` or `UpdateGaps`.
    Solve { goal: Goal, first: bool },
    /// Makes the rows of joints anew, after a kick.
    Relinearise,
    /// Brings the gaps of contacts up to date, after a drift.
    UpdateGaps,
    /// Takes the inverse masses of the bodies whose inertia has turned.
    UpdateInertia,
    /// Keeps of each impulse the share that its bodies have kept of the warm start.
    TrimWarmStart,
    /// Counts each bounce as strong as its bodies have been given it.
    ScaleBounces,
    /// Changes nothing, and reports the residual of zero impulses. Only the papers' kernels do so.
    Scale,
}

/// The phases of one round of impacts, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImpactPhase {
    /// Notes which points approach, and how fast.
    Select,
    /// Reverses those approaches.
    Reflect,
    /// Applies the friction that goes with that.
    Friction,
}

/// A bundle that PGS can solve.
pub(crate) trait Visit<S: Simd>: Bundle<S> {
    fn can_bounce(&self) -> bool;

    /// Returns the speed that the visit removed: always for an impact, otherwise if measuring.
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, velocities: Velocities) -> Wide<S>;
}
