//! The passes that the solver makes over its constraints, and the trait of a bundle that runs them.
//!
//! A *bundle* holds eight constraints of one kind, one in each SIMD lane. A pass writes only the
//! bundles and their bodies' velocities. The goal `Push` corrects position errors, and `Relax`
//! takes the speed of that correction back out. A *residual* is the change of speed that an
//! iteration makes.

use crate::simd::{Simd, Wide};
use crate::solver::constraints::{Bundle, Context};
use crate::solver::layout::{Block, Velocities};
use crate::solver::model::Goal;

/// What one pass over the constraints does to each of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// Applies the last step's impulses.
    WarmStart,
    /// Runs one phase of restitution.
    Impact(ImpactPhase),
    /// Runs one PGS iteration. Contacts update their gaps beforehand if the iteration is the
    /// `first` with the goal `Relax`. Joints relinearise beforehand if their Jacobians are stale
    /// and the goal is `Push`.
    Solve { goal: Goal, first: bool },
    /// Linearises the joints and custom constraints at the present poses, after the velocities have
    /// been integrated.
    Relinearise,
    /// Brings the gaps of contacts up to date after the positions have been integrated, and marks
    /// the Jacobians of other constraints as stale.
    UpdateGaps,
    /// Gathers the inverse masses again for bodies whose inertia has rotated.
    UpdateInertia,
    /// Scales the impulses to match a warm start that was cut back because it would add energy.
    TrimWarmStart,
    /// Scales the reported bounce impulses to match bounces that were strengthened to make up for
    /// what joints absorb.
    ScaleBounces,
    /// Changes nothing, and reports the residual at zero impulses, which scales the tolerance. Only
    /// the kernels of Anitescu and Tasora's scheme, in `solver::reference`, implement it.
    #[cfg(feature = "papers")]
    ResidualScale,
}

impl Pass {
    /// Whether the pass may read or write the bodies' velocities.
    #[inline(always)]
    pub fn uses_velocities(self) -> bool {
        !matches!(self, Self::UpdateInertia | Self::TrimWarmStart | Self::ScaleBounces)
    }
}

/// The phases of one round of impacts, in order. In a round, all approaching points bounce
/// together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImpactPhase {
    /// Notes which points approach, and how fast.
    Select,
    /// Reverses the approach velocities, times the coefficient of restitution.
    Reflect,
    /// Applies the friction that the round's normal impulses allow.
    Friction,
}

/// A bundle that PGS can solve.
pub(crate) trait PgsBundle<S: Simd>: Bundle<S> {
    /// Whether any lane has restitution.
    fn can_bounce(&self) -> bool;

    /// Runs a pass on this bundle. Returns each lane's residual, as a speed: always for an impact,
    /// and otherwise only if the substep measures residuals.
    fn run_pass(&mut self, simd: S, pass: Pass, cx: &Context, velocities: Velocities) -> Wide<S>;

    /// Runs a PGS iteration on all the bundles that are left in `block`, and returns the greatest
    /// residual of each lane, if that is faster than running the pass on one after another.
    #[inline(always)]
    fn solve_together(_: S, _: Pass, _: &Context, _: &mut Block<Option<Self>>) -> Option<Wide<S>> {
        None
    }
}
