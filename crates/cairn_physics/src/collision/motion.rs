//! The nonlinear sweep for CCD and sensors: whether two parts that translate and rotate at a
//! constant rate meet, by conservative advancement.
//!
//! A *part* is one convex solid or mesh of a shape. An *element* is a convex part, or one triangle
//! of a mesh. The sweep reads only the two geometries and their motions, and times are fractions of
//! the motion.

use glam::{Quat, Vec3A};

use super::geometry::ConvexQuery;
use super::probe::{Element, visit_elements};
use crate::math::{Placement, Pose, SweptAabb, Twist, max, min};
use crate::shape::{Geometry, SweptSolid};

/// Each advancement step covers at least the time in which the surfaces can move by this fraction
/// of [`SweptPair::size`].
const MIN_ADVANCE: f32 = 0.25;

/// The most advancement steps. Two solids that need more are taken to have met.
const MAX_ADVANCEMENT_STEPS: usize = 256;

/// A rigid motion at constant linear and angular velocity, over the times from 0 to 1. Its
/// positions are relative to a point nearby, which the motions of a pair share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Motion {
    /// The pose at time 0.
    pub start: Pose,
    /// The point that moves in a straight line, at time 0.
    pub center: Vec3A,
    /// The displacement of `center` over the whole motion, and the rotation vector about it.
    pub shift: Twist,
    /// A rotation by θ about `center` moves the surface by at most θ times this length.
    pub max_extent: f32,
}

impl Motion {
    pub fn pose_at(&self, time: f32) -> Pose {
        let angle = self.shift.angular.length();
        let (sin, cos) = libm::sincosf(0.5 * angle * time);
        let turn = Quat::from_vec4((self.shift.angular.normalize_or_zero() * sin).extend(cos));
        self.start.moved(self.center, turn, self.shift.linear * time)
    }

    pub fn center_at(&self, time: f32) -> Vec3A {
        self.center + self.shift.linear * time
    }

    /// The part of this motion between two of its times.
    pub fn between(&self, from: f32, to: f32) -> Self {
        let (start, center) = (self.pose_at(from), self.center_at(from));
        Self { start, center, shift: self.shift * (to - from), ..*self }
    }

    /// The motion from the end of this one to the end of `other`, by the shorter way round.
    pub fn continued_to(&self, other: &Self) -> Self {
        let (start, center) = (self.pose_at(1.0), self.center_at(1.0));
        let turn =
            rotation_vector(other.pose_at(1.0).rotation * start.rotation.conjugate(), Vec3A::ZERO);
        Self { start, center, shift: Twist::new(other.center_at(1.0) - center, turn), ..*self }
    }
}

/// Of all the rotation vectors that give `rotation`, the one that is nearest to `guess`.
pub(super) fn rotation_vector(rotation: Quat, guess: Vec3A) -> Vec3A {
    use std::f32::consts::TAU;
    let sine = Vec3A::from(rotation.xyz());
    let (axis, angle) = (sine.normalize_or_zero(), 2.0 * libm::atan2f(sine.length(), rotation.w));
    axis * (angle + TAU * ((guess.dot(axis) - angle) / TAU).round())
}

/// Two parts in motion. The second is followed in the rotating frame of the first.
pub(crate) struct SweptPair<'a> {
    pub geometries: [&'a Geometry; 2],
    pub motions: [Motion; 2],
    /// The length of which tolerances are fractions, such as the width of the thinner part.
    pub size: f32,
}

impl SweptPair<'_> {
    /// The transform from the second part's frame to the first's.
    fn placement_at(&self, time: f32) -> Placement {
        let [first, second] = self.motions.map(|motion| motion.pose_at(time));
        Placement::between(&first, &second)
    }

    /// The velocity of the second part relative to the first, in world axes and per whole motion.
    fn velocity_at(&self, time: f32) -> Twist {
        let [a, b] = &self.motions;
        let carried = a.shift.at(b.center_at(time) - a.center_at(time));
        Twist::new(b.shift.linear - carried, b.shift.angular - a.shift.angular)
    }

    /// An upper bound on the acceleration of the second part's centre, in the rotating frame of the
    /// first.
    fn max_acceleration(&self) -> f32 {
        let [a, b] = self.motions.map(|motion| motion.shift);
        let fastest =
            max(self.velocity_at(0.0).linear.length(), self.velocity_at(1.0).linear.length());
        a.angular.length() * (a.linear.distance(b.linear) + fastest)
    }

    /// An upper bound on how far the second part's surface moves relative to the first.
    pub fn max_travel(&self) -> f32 {
        self.velocity_at(0.5).linear.length() + self.max_deviation()
    }

    /// An upper bound on how far the second part's surface departs from a straight path, relative
    /// to the first.
    pub fn max_deviation(&self) -> f32 {
        self.velocity_at(0.5).angular.length() * self.motions[1].max_extent
            + 0.5 * self.max_acceleration()
    }

    /// Whether the gap between the parts ever falls to a target. `target` maps the gap at the start
    /// to that target, and is asked for each triangle of a mesh.
    pub fn reaches(&self, target: impl Fn(f32) -> f32) -> bool {
        let mut reached = false;
        self.near_elements(|elements| {
            reached = self.elements_reach(elements, &target);
            reached
        });
        reached
    }

    /// Whether an element of the second part may meet one of the first. It errs towards yes.
    pub fn comes_near(&self) -> bool {
        let mut is_near = false;
        self.near_elements(|_| {
            is_near = true;
            is_near
        });
        is_near
    }

    /// Visits the pairs of elements that may touch, until `is_done` returns true.
    fn near_elements(&self, mut is_done: impl FnMut([&Element; 2]) -> bool) {
        let [first, second] = self.geometries;
        let (start, end) = (self.placement_at(0.0), self.placement_at(1.0));
        let (path, margin) = (end.position - start.position, self.max_departure());
        let tree_query = first.proximity_query(&start, path, margin);
        visit_elements(second, &tree_query, Vec3A::ZERO, &mut 0.0, |inner, outer_limit| {
            let placement = start * inner.frame;
            let bounds = inner.solid.bounds(&placement).grown(margin);
            if !first.local_bounds().intersects(&bounds.swept(path)) {
                return;
            }
            let visit = |outer: &Element, limit: &mut f32| {
                if is_done([outer, inner]) {
                    // A negative limit ends a tree search.
                    (*limit, *outer_limit) = (-1.0, -1.0);
                }
            };
            // Between two meshes a near miss counts too, so triangles are culled only by their boxes.
            if inner.facet.is_some() {
                visit_elements(
                    first,
                    &SweptAabb::new(bounds, path),
                    start.position,
                    &mut 1.0,
                    visit,
                );
            } else {
                let swept = SweptSolid::new(inner.solid, &placement, path, margin);
                visit_elements(first, &swept, start.position, &mut 1.0, visit);
            }
        });
    }

    /// An upper bound on how far the second part's surface gets from where it would be if it went
    /// straight from its first position to its last, without turning, in the frame of the first.
    fn max_departure(&self) -> f32 {
        let ([a, b], turn) = (&self.motions, min(self.velocity_at(0.0).angular.length(), 2.0));
        // A part far out on a long body turns about its own origin, which goes along an arc.
        let (arm, rate) = (
            b.start.position.distance(b.center),
            a.shift.angular.length() + b.shift.angular.length(),
        );
        let about_origin =
            turn * self.geometries[1].core_bounding_radius() + rate * rate * arm / 8.0;
        // A path with the acceleration a leaves its chord by at most a/8 in unit time.
        min(turn * b.max_extent, about_origin) + self.max_acceleration() / 8.0
    }

    /// Whether the gap between `outer`, of the first part, and `inner`, of the second, falls to its
    /// target. The gap along a normal that is fixed in the first solid closes no faster than the
    /// surface of the second moves along it.
    fn elements_reach(&self, [outer, inner]: [&Element; 2], target: impl Fn(f32) -> f32) -> bool {
        let (acceleration, reach) = (self.max_acceleration(), self.motions[1].max_extent);
        let least_advance = MIN_ADVANCE * self.size / self.max_travel();
        let (mut time, mut hint, mut goal) = (0.0, Vec3A::ZERO, None);
        for _ in 0..MAX_ADVANCEMENT_STEPS {
            let [first, second] = self.motions.map(|motion| motion.pose_at(time));
            let placement =
                outer.frame.inverse_mul(&(Placement::between(&first, &second) * inner.frame));
            let (size, range) = (self.size, f32::INFINITY);
            let separation =
                ConvexQuery { first: outer.solid, second: inner.solid, placement, size, range }
                    .separation(hint);
            let clearance = separation.gap - *goal.get_or_insert_with(|| target(separation.gap));
            let normal = first.rotation * (outer.frame.rotation * separation.normal);
            let Twist { linear, angular } = self.velocity_at(time);
            let closing = angular.cross(normal).length() * reach - linear.dot(normal)
                + 0.5 * acceleration * (1.0 - time);
            if clearance <= 0.0 || max(closing, 0.0) * (1.0 - time) < clearance {
                return clearance <= 0.0;
            }
            (time, hint) =
                (min(time + max(clearance / closing, least_advance), 1.0), separation.normal);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shape::tests::{random_rotation, random_shape, random_vector, solid};

    #[test]
    fn a_part_of_a_long_body_keeps_within_its_departure() {
        let mut rng = fastrand::Rng::with_seed(1);
        for case in 0..2000 {
            let solid = solid(&random_shape(&mut rng));
            let motions = [rng.f32().powi(3), rng.f32()].map(|spin| {
                let [center, arm, linear, angular] = [3.0, 10.0, 1.0, 0.5 * spin]
                    .map(|it| Vec3A::from(random_vector(&mut rng)) * it);
                let start = Pose::new(center + arm, random_rotation(&mut rng));
                let max_extent = arm.length() + solid.core_bounding_radius();
                Motion { start, center, shift: Twist::new(linear, angular), max_extent }
            });
            let corner = solid.core_support(random_vector(&mut rng).into());
            let geometry = Geometry::Convex(solid);
            let pair = SweptPair { geometries: [&geometry; 2], motions, size: 1.0 };
            let [start, end] = [0.0, 1.0].map(|time| pair.placement_at(time));
            for time in [0.25, 0.5, 1.0] {
                let straight =
                    start.transform_point(corner) + (end.position - start.position) * time;
                let departure = pair.placement_at(time).transform_point(corner).distance(straight);
                assert!(departure <= pair.max_departure() + 1e-4, "case {case}: {departure}");
            }
        }
    }
}
