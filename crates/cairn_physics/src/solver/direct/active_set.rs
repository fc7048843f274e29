//! The active set of a tree of joints: which limits and drives (motors and springs) are solved for,
//! and which are held at a bound. The method is block principal pivoting.
//!
//! The update runs after each solve of a tree, which is solved again if a row changed. It writes
//! only each row's `free` and `held_at`.

use super::bundle::{POSITION, TreeBundle, VELOCITY};
use super::jacobian::Jacobian;
use super::real::{LaneSet, Real};

/// Which rows may enter or leave the active set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exchange {
    /// Any row may enter or leave. This rule converges quickly, but can cycle.
    BothWays,
    /// Limits only close, which means that they come to be solved for, and drives only saturate,
    /// which means that they come to be held. This rule terminates, with no limit passed and no
    /// drive too strong.
    Monotone,
}

impl<R: Real> TreeBundle<R> {
    /// Holds each row whose impulse has passed a bound, and releases each held row whose speed
    /// would take the impulse back inside. Returns the lanes in which any row changed.
    #[inline(always)]
    pub fn update_active_set(&mut self, exchange: Exchange) -> LaneSet {
        let (mut changed, zero) = (0, R::splat(self.token, 0.0));
        for link in self.links.iter().filter(|link| !link.rows.is_empty()) {
            let child = self.bodies[link.child].velocity + self.bodies[link.child].change;
            let parent = link.parents.gather(&self.bodies, |body| &body.velocity)
                + link.parents.gather(&self.bodies, |body| &body.change);
            for row in self.rows[link.rows.clone()].iter_mut().filter(|row| row.bounded != 0) {
                let ([min, max], impulse) = (row.bounds, row.impulse + row.change[VELOCITY]);
                let (below, above) = (min.exceeds(impulse), impulse.exceeds(max));
                // A limit that has been passed stays closed for as long as pushing it back takes an
                // impulse.
                let pushed = impulse + row.change[POSITION];
                let closed = row.limits & !(min.exceeds(pushed) | pushed.exceeds(max));
                let saturated = (below | above) & !closed;

                // A held row is judged by its speed after the solve, with and without the bias that
                // corrects its position error.
                let speed = (&row.jacobian).speed([&child, &parent])
                    + row.bias[VELOCITY]
                    + row.compliance * row.held_at;
                let pushed = speed + row.bias[POSITION];
                let released = (zero.exceeds(speed.at_most(pushed)) & max.exceeds(row.held_at))
                    | (speed.at_least(pushed).exceeds(zero) & row.held_at.exceeds(min));

                let (may_hold, may_release) = match exchange {
                    Exchange::BothWays => (row.bounded, row.bounded),
                    Exchange::Monotone => (row.bounded & !row.limits, row.limits),
                };
                let held = saturated & may_hold & row.free;
                let switched = held | (released & may_release & !row.free);
                row.held_at = min.or_else(below, max).or_else(held, row.held_at);
                (row.free, changed) = (row.free ^ switched, changed | switched);
            }
        }
        changed
    }
}
