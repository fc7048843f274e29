//! Six-dimensional vectors (twists and wrenches), and rotations from rotation vectors by a series
//! that gives the same bits on every platform.

use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use glam::{Quat, Vec3A};

use super::Norm;

/// A linear and an angular part: a velocity, a small motion, a load, or a row of a Jacobian.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(32))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Twist {
    pub linear: Vec3A,
    pub angular: Vec3A,
}

impl Twist {
    pub const ZERO: Self = Self::new(Vec3A::ZERO, Vec3A::ZERO);

    pub const fn new(linear: Vec3A, angular: Vec3A) -> Self {
        Self { linear, angular }
    }

    /// The wrench of `force` acting at `arm` from the centre of mass. For a unit `force`, it is
    /// also the Jacobian row that measures the speed of that point along the force.
    pub fn along(force: Vec3A, arm: Vec3A) -> Self {
        Self::new(force, arm.cross(force))
    }

    /// A purely angular twist: a torque, or the Jacobian row that measures spin about `axis`.
    pub fn about(axis: Vec3A) -> Self {
        Self::new(Vec3A::ZERO, axis)
    }

    /// The velocity v + ω × r of the point at `arm` from the centre of mass.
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

/// The coefficients of x², x⁴ and x⁶ in the Taylor series of tan(x)/x. They are good to 0.02% up to
/// a rotation of a radian, and give the same bits on every platform.
pub(crate) const TANGENT_SERIES: [f32; 3] = [1.0 / 3.0, 2.0 / 15.0, 17.0 / 315.0];

/// The largest x² that is put into [`TANGENT_SERIES`], where x is half the angle. Beyond it the
/// series means nothing, and would overflow in the end.
pub(crate) const MAX_HALF_ANGLE_SQUARED: f32 = 2.5;

/// The rotation by the vector `turn` = axis·θ, as the quaternion (axis·tan(θ/2), 1), which is not
/// yet normalised.
#[inline]
pub(crate) fn rotation_by(turn: Vec3A) -> Quat {
    Quat::from_vec4((turn * (0.5 * tangent_ratio(0.25 * turn.length_squared()))).extend(1.0))
}

/// tan(x)/x, given `square` = x².
#[inline]
fn tangent_ratio(square: f32) -> f32 {
    let (x2, [a, b, c]) = (super::min(square, MAX_HALF_ANGLE_SQUARED), TANGENT_SERIES);
    1.0 + x2 * (a + x2 * (b + x2 * c))
}

/// The rotation by a rotation vector that may be several radians long. It is composed of four
/// quarters, each within the range of [`TANGENT_SERIES`].
pub(crate) fn large_rotation_by(angle: Vec3A) -> Quat {
    let quarter = rotation_by(angle * 0.25).unit();
    (quarter * quarter) * (quarter * quarter)
}
