//! A row of a custom constraint as the engine keeps it, and the estimate of how fast its Jacobian J
//! changes. Bodies are only read here. A *side* is one of the constraint's three places for a body.

use std::mem::discriminant;

use glam::Vec3A;

use super::{ConstraintRow, Jacobian, RowSet, RowState};
use crate::body::Body;
use crate::math::Twist;
use crate::pool::{Pool, Slot};
use crate::tuning::{ANGLE_SCALE, POSITION_TOLERANCE};

/// A row's Jacobian, bounds, friction, speed, compliance and damping count as unchanged within this
/// share.
const CHANGE_TOLERANCE: f32 = 0.01;

/// A row with what it remembers between steps. The first six fields are as in [`ConstraintRow`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CustomRow {
    pub jacobian: [Twist; 3],
    pub set: RowSet,
    pub error: Option<f32>,
    pub speed: f32,
    pub compliance: f32,
    pub damping: f32,
    /// The force in the last substep, to start the next step from.
    pub force: f32,
    /// The impulse of the last solve, over all its substeps.
    pub impulse: f32,
    /// The change of the error in the last solve. It is added to `error` only when the step ends,
    /// since the step may yet be solved again.
    pub drift: f32,
}

impl CustomRow {
    /// A row with no history. The Jacobian given for body i is added to that of `sides[i]`.
    #[inline]
    pub fn new(row: &ConstraintRow, sides: [usize; 3]) -> Self {
        let mut jacobian = [Twist::ZERO; 3];
        for (Jacobian { linear, angular }, side) in row.jacobian.into_iter().zip(sides) {
            jacobian[side] += Twist::new(linear.into(), angular.into());
        }
        let ConstraintRow { set, error, speed, compliance, damping, .. } = *row;
        Self { jacobian, set, error, speed, compliance, damping, ..Self::default() }
    }

    pub fn state(&self) -> RowState {
        RowState { impulse: self.impulse, error: self.error }
    }

    /// Whether the row is a rigid equality constraint, with no bound on its force.
    #[inline]
    pub fn is_lock(&self) -> bool {
        matches!(self.set, RowSet::Line) && self.compliance == 0.0
    }

    /// Whether the row is a motor or a spring. Other rows only take energy.
    pub fn can_do_work(&self) -> bool {
        self.is_motor() || (self.error.is_some() && self.compliance > 0.0)
    }

    /// Whether the row asks for motion, or for a force that is not zero.
    pub fn is_motor(&self) -> bool {
        let [min, max] = self.set.bounds();
        self.speed != 0.0 || min > 0.0 || max < 0.0
    }

    /// The scale against which the row's error is judged. It is the least change of the error when
    /// a dynamic body moves by its own size. If the row has no linear part, it is the greatest
    /// change when one turns by [`ANGLE_SCALE`] radians.
    pub fn scale(&self, slots: [Slot<Body>; 3], bodies: &Pool<Body>) -> f32 {
        let parts =
            slots.iter().zip(&self.jacobian).filter(|(slot, _)| bodies[**slot].is_dynamic());
        let moved = parts.clone().filter(|(_, part)| part.linear != Vec3A::ZERO);
        let by_length = moved.map(|(&slot, part)| part.linear.length() * bodies[slot].size);
        let by_angle = parts.map(|(_, part)| part.angular.length() * ANGLE_SCALE);
        let scale = by_length.reduce(f32::min).unwrap_or_else(|| by_angle.fold(0.0, f32::max));
        if scale.is_normal() { scale } else { 1.0 }
    }

    /// Whether `other` has the same kind of set, so that this row's force carries over to it.
    #[inline]
    pub fn continues_as(&self, other: &Self) -> bool {
        discriminant(&self.set) == discriminant(&other.set)
    }

    /// Whether `other` differs too little to wake anything, as when a row is computed again from
    /// bodies at rest.
    pub fn is_like(&self, other: &Self, slots: [Slot<Body>; 3], bodies: &Pool<Body>) -> bool {
        let is_near =
            |a: f32, b: f32| a == b || (a - b).abs() < CHANGE_TOLERANCE * a.abs().min(b.abs());
        let numbers = |row: &Self| {
            let [min, max] = row.set.bounds();
            let friction = if let RowSet::Cone { friction } = row.set { friction } else { 0.0 };
            [row.speed, min, max, friction, row.compliance, row.damping]
        };
        let change = [0, 1, 2].map(|side| other.jacobian[side] - self.jacobian[side]);
        self.continues_as(other)
            && dot(&change, &change)
                <= CHANGE_TOLERANCE.powi(2) * dot(&self.jacobian, &self.jacobian)
            && numbers(self).into_iter().zip(numbers(other)).all(|(a, b)| is_near(a, b))
            && match (self.error, other.error) {
                (Some(a), Some(b)) => {
                    (a - b).abs() <= POSITION_TOLERANCE * self.scale(slots, bodies)
                }
                (a, b) => a == b,
            }
    }
}

/// How fast a row's Jacobian changes, as estimated from the rows of the last steps.
///
/// A Jacobian that is constant through a step sends a body along the tangent of its path. Turning
/// the velocity back then loses the share θ² of the energy, if the path bends by θ radians in a
/// step. So the solver extrapolates J at this rate.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct JacobianRate {
    /// The last change of J, divided by the time that it took.
    pub difference: [Twist; 3],
    /// The share of `difference` that is expected to go on.
    pub smooth_share: f32,
    /// How fast the row's direction turns as its first two bodies move across it, in rad/m. That
    /// of a rod is one over its length, and that of a rail is the rail's own curvature.
    pub curvature: f32,
}

impl JacobianRate {
    /// The estimate after J has gone from `old` to `new` in `seconds`. A jump says nothing about a
    /// rate, so the estimate is limited to twice the previous `difference`, as by a slope limiter.
    pub fn after(&self, old: &[Twist; 3], new: &[Twist; 3], seconds: f32) -> Self {
        let difference = [0, 1, 2].map(|side| (new[side] - old[side]) * seconds.recip());
        let ratio = 2.0 * dot(&self.difference, &difference) / dot(&difference, &difference);
        let smooth_share = if ratio > 0.0 { ratio.min(1.0) } else { 0.0 };
        Self { difference, smooth_share, ..*self }
    }

    /// Updates the curvature by a secant: the angle by which the `jacobian` has turned in the last
    /// `seconds`, over the part of the `bodies`' relative `travel` that is perpendicular to it. The
    /// curvature is at most that of a ball of the smaller dynamic body's size. The estimate rises
    /// at once, and falls only with enough travel to rule out rounding.
    pub fn measure_curvature(
        &mut self,
        jacobian: &[Twist; 3],
        bodies: [&Body; 2],
        travel: Vec3A,
        seconds: f32,
    ) {
        let side = usize::from(!bodies[0].is_dynamic());
        let (direction, length) = jacobian[side].linear.normalize_and_length();
        let travel = travel.reject_from_normalized(direction).length();
        let sizes = bodies.map(|body| if body.is_dynamic() { body.size } else { f32::INFINITY });
        let (turn, radius) = (
            self.difference[side].linear.length() * seconds / length,
            0.5 * sizes[0].min(sizes[1]),
        );
        if length > 0.0 && turn + travel > 0.0 {
            let secant = (turn / travel).min(radius.recip());
            let trust = travel / (travel + POSITION_TOLERANCE * radius);
            self.curvature = secant.max(self.curvature + trust * (secant - self.curvature));
        }
    }

    /// dJ/dt for one body.
    #[inline]
    pub fn of(&self, side: usize) -> Twist {
        self.difference[side] * self.smooth_share
    }
}

#[inline]
fn dot(a: &[Twist; 3], b: &[Twist; 3]) -> f32 {
    a[0].dot(b[0]) + a[1].dot(b[1]) + a[2].dot(b[2])
}
