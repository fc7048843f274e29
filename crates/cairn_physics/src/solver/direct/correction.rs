//! Position correction: closes the gaps of a solved tree, by the impulses of its second right-hand
//! side. A tree is solved for two at once: one corrects velocities, and the other, at the index
//! `POSITION`, closes gaps. This is the last part of a tree's solve in a substep.
//!
//! Those impulses are linear in the gaps. Where they pull hard on light links, as in a taut chain,
//! they turn each link past the line of the pull, and the gaps stay. Newton's method would have the
//! geometric stiffness of the pull in its matrix. So a correction that turns a link far is found
//! again, with the geometric stiffness added as inertia.
//!
//! A *tree* is a set of bodies that joints connect without a loop, which the direct solver
//! eliminates exactly. The *base step* is the step with the count of substeps in the settings.
//! *Geometric stiffness* is the stiffness with which a pull turns a link into line.
//!
//! The result is each body's `change`. The added inertia stays in the bundle's own copies.

use super::bundle::{POSITION, Timing, TreeBundle};
use super::jacobian::{CHILD, PARENT};
use super::real::{LaneSet, Real};
use super::spatial::RigidInverseMass;
use crate::math::set_bits;

/// A correction that turns no body by this much in a substep, in radians, is taken as it is.
const MAX_LINEAR_TURN: f64 = 0.02;

/// The furthest that a correction turns a body in a substep, in radians.
const MAX_TURN: f64 = 0.2;

/// In a substep of the base step, in a tree that is anchored at both ends, a correction moves a
/// body by at most this many times the gaps that it closes. Near a singular pose the body would
/// move far more, and through whatever it touches: a taut bridge rises by a metre to gain a
/// centimetre.
const MAX_CORRECTION_RATIO: f64 = 2.0;

/// The most times that a correction is found again.
const MAX_ROUNDS: u32 = 3;

/// Inertia is added for this many times the geometric stiffness of a correction, since its pull
/// grows as the links get harder to turn.
const PULL_GROWTH_FACTOR: f64 = 2.0;

impl<R: Real> TreeBundle<R> {
    /// Finds the motion of each body that closes the gaps. This may overwrite the solution for the
    /// velocities.
    #[inline(always)]
    pub fn close_gaps(&mut self, Timing { h, substep_ratio }: Timing) {
        let h = R::splat(self.token, h);
        self.find_changes(POSITION);
        let [mut speed, mut spin] = self.greatest_speeds();
        for _ in 0..MAX_ROUNDS {
            let nonlinear = (spin * h).exceeds(h.splat_like(MAX_LINEAR_TURN));
            if nonlinear == 0 || !self.add_inertia_for_pull(h, nonlinear) {
                break;
            }
            self.reset_subtrees();
            self.solve_free_rows(POSITION);
            [speed, spin] = self.greatest_speeds();
        }
        let mut time = (h.splat_like(MAX_TURN) / spin).at_most(h);
        // Only a tree that is anchored at both ends has singular poses.
        if self.restrained_twice != 0 {
            let allowed =
                self.closing_speed() * h * h.splat_like(MAX_CORRECTION_RATIO * substep_ratio);
            time = (allowed / speed).at_most(time).or_else(self.restrained_twice, time);
        }
        for body in &mut self.bodies {
            body.change = body.change * time;
        }
    }

    /// The fastest that a body would move if the closing speeds of all gaps added up.
    #[inline(always)]
    fn closing_speed(&self) -> R {
        let zero = R::splat(self.token, 0.0);
        let (mut linear, mut angular, mut total_length) = (zero, zero, zero);
        for link in &self.links {
            linear = linear + link.point.bias[POSITION].length();
        }
        for joint in &self.joints {
            let arms = joint.arms[CHILD].length() + joint.arms[PARENT].length();
            total_length = total_length + arms + joint.separation.length();
        }
        for row in &self.rows {
            let speed = row.bias[POSITION].abs();
            angular = angular + speed.or_else(row.free & row.angles, zero);
            linear = linear + speed.or_else(row.free & !row.angles, zero);
        }
        // Custom constraints between scalar degrees of freedom, such as shafts, have no lever arms,
        // and their units are the game's own.
        linear + angular * total_length.or_else(total_length.exceeds(zero), zero.splat_like(1.0))
    }

    /// The greatest linear and angular speed among the bodies' changes.
    #[inline(always)]
    fn greatest_speeds(&self) -> [R; 2] {
        let [mut linear, mut angular] = [R::splat(self.token, 0.0); 2];
        for body in &self.bodies {
            linear = body.change.linear.dot(body.change.linear).at_least(linear);
            angular = body.change.angular.dot(body.change.angular).at_least(angular);
        }
        [linear.sqrt(), angular.sqrt()]
    }

    /// Adds inertia in those of the `lanes` in which a body has more geometric stiffness k than a
    /// substep can follow. `h²k = hΣ‖γ‖‖r‖`, for the position impulses γ at the body's lever arms r.
    /// Returns whether there were any.
    #[inline(always)]
    fn add_inertia_for_pull(&mut self, h: R, lanes: LaneSet) -> bool {
        let (token, one) = (self.token, h.splat_like(1.0));
        self.bodies.iter_mut().for_each(|body| body.geometric_stiffness = h.splat_like(0.0));
        for link in &self.links {
            let (pull, arms) =
                (h * link.point.change[POSITION].length(), self.joints[link.joints.start].arms);
            let stiffness = [pull * arms[CHILD].length(), pull * arms[PARENT].length()];
            link.add_stiffness(&mut self.bodies, stiffness);
        }
        let mut unstable = 0;
        for body in &self.bodies {
            unstable |=
                lanes & body.inverse_mass.squared_phase(body.geometric_stiffness).exceeds(one);
        }
        for body in self.bodies.iter_mut().filter(|_| unstable != 0) {
            let stiffness = body.geometric_stiffness * h.splat_like(PULL_GROWTH_FACTOR);
            let mut inverses = body.inverse_mass.scatter();
            for lane in set_bits(unstable) {
                inverses[lane].add_inertia_for(stiffness.lane(lane) as f32);
            }
            body.inverse_mass = RigidInverseMass::gather(token, |lane| inverses[lane]);
        }
        unstable != 0
    }
}
