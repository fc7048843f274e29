use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use crate::math::Norm;
use glam::{Quat, Vec3A};

/// A linear and an angular part: a velocity, a small motion, a load, or a row of a Jacobian.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(32))]
pub(crate) struct Twist {
    pub linear: Vec3A,
    pub angular: Vec3A,
}

impl Twist {
    pub const ZERO: Self = Self::new(Vec3A::ZERO, Vec3A::ZERO);

    pub const fn new(linear: Vec3A, angular: Vec3A) -> Self {
        Self { linear, angular }
    }

    /// The load of `force` acting at `arm`; also the row that measures speed along it there.
    pub fn along(force: Vec3A, arm: Vec3A) -> Self {
        Self::new(force, arm.cross(force))
    }

    pub fn about(axis: Vec3A) -> Self {
        Self::new(Vec3A::ZERO, axis)
    }

    /// The velocity of the point at `arm`.
    pub fn at(self, arm: Vec3A) -> Vec3A {
        self.linear + self.angular.cross(arm)
    }

    pub fn dot(self, other: Self) -> f32 {
        self.linear.dot(other.linear) + self.angular.dot(other.angular)
    }

    pub fn is_finite(self) -> bool {
        self.linear.is_finite() && self.angular.is_finite()
    }
}

impl Add for Twist {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.linear + other.linear, self.angular + other.angular)
    }
}

impl AddAssign for Twist {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Twist {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.linear - other.linear, self.angular - other.angular)
    }
}

impl Neg for Twist {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.linear, -self.angular)
    }
}

impl Mul<f32> for Twist {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self::new(self.linear * factor, self.angular * factor)
    }
}

/// The terms of tan(x)/x after the first. They are good to 0.02% up to a turn of a radian, and are the
/// same on every platform.
pub(crate) const TANGENT_SERIES: [f32; 3] = [1.0 / 3.0, 2.0 / 15.0, 17.0 / 315.0];

/// Past this x² the series means nothing, and would overflow in the end.
pub(crate) const MAX_HALF_TURN_SQUARED: f32 = 2.5;

/// The rotation by the vector `turn`, as the quaternion (axis·tan(θ/2), 1), not yet normalised.
#[inline]
pub(crate) fn rotation_by(turn: Vec3A) -> Quat {
    Quat::from_vec4((turn * (0.5 * tangent_ratio(0.25 * turn.length_squared()))).extend(1.0))
}

/// tan(x)/x, from x².
#[inline]
pub(crate) fn tangent_ratio(square: f32) -> f32 {
    let (x2, [a, b, c]) = (super::min(square, MAX_HALF_TURN_SQUARED), TANGENT_SERIES);
    1.0 + x2 * (a + x2 * (b + x2 * c))
}

/// The rotation by a scaled axis that may be several radians long. It is taken in quarters, within the range of
/// the series.
pub(crate) fn turn_by(angle: Vec3A) -> Quat {
    let quarter = rotation_by(angle * 0.25).unit();
    (quarter * quarter) * (quarter * quarter)
}
