//! Positions with rotations, and their validation.

use std::ops::Mul;

use glam::{Quat, Vec3A};

use crate::error::{Error, check_vector};
use crate::limits::MAX_COORDINATE;
use crate::math::Norm;

/// A quaternion counts as normalised if its squared length is within this of one.
const UNIT_TOLERANCE: f32 = 1e-6;

/// A quaternion counts as zero if its squared length is at most this.
const MIN_SQUARED_LENGTH: f32 = 1e-12;

/// A position and a rotation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Pose {
    /// The position of the local origin.
    pub position: Vec3A,
    /// The rotation from the local axes to the outer ones.
    pub rotation: Quat,
}

impl Pose {
    /// The pose at the origin, with no rotation.
    pub const IDENTITY: Self = Self { position: Vec3A::ZERO, rotation: Quat::IDENTITY };

    /// A pose from its two parts.
    #[inline]
    pub fn new(position: impl Into<Vec3A>, rotation: Quat) -> Self {
        Self { position: position.into(), rotation }
    }

    /// A pose at `position`, with no rotation.
    #[inline]
    pub fn at(position: impl Into<Vec3A>) -> Self {
        Self::new(position, Quat::IDENTITY)
    }

    /// The pose that undoes this one.
    #[inline]
    pub fn inverse(self) -> Self {
        let rotation = self.rotation.conjugate();
        Self { position: rotation * -self.position, rotation }
    }

    /// Takes a local point to the outer frame.
    #[inline]
    pub fn transform_point(&self, point: Vec3A) -> Vec3A {
        self.position + self.rotation * point
    }

    /// Takes a point of the outer frame to the local one.
    #[inline]
    pub fn inverse_transform_point(&self, point: Vec3A) -> Vec3A {
        self.rotation.conjugate() * (point - self.position)
    }

    /// This pose rotated by `turn` about `center`, and then moved by `shift`. Without a rotation, a
    /// distant centre adds no rounding.
    #[inline]
    pub(crate) fn moved(self, center: Vec3A, turn: Quat, shift: Vec3A) -> Self {
        let arm = self.position - center;
        Self::new(self.position + shift + (turn * arm - arm), turn * self.rotation)
    }

    /// This pose with its quaternion normalised, or an error if the position is out of range or the
    /// quaternion is zero or not finite.
    pub(crate) fn checked(self) -> Result<Self, Error> {
        check_vector("position", self.position, MAX_COORDINATE)?;
        Ok(Self { rotation: checked_rotation(self.rotation)?, ..self })
    }
}

/// The normalised quaternion, or an error if it is zero or not finite.
fn checked_rotation(rotation: Quat) -> Result<Quat, Error> {
    match rotation.norm_squared() {
        // Normalising again would change the last bits of a rotation that was read back.
        squared if (squared - 1.0).abs() < UNIT_TOLERANCE => Ok(rotation),
        squared if squared > MIN_SQUARED_LENGTH && squared.is_finite() => Ok(rotation.unit()),
        _ => Err(Error::invalid("rotation", rotation, "a finite quaternion that is not zero")),
    }
}

impl Mul for Pose {
    type Output = Self;

    #[inline]
    fn mul(self, inner: Self) -> Self {
        Self::new(self.transform_point(inner.position), self.rotation * inner.rotation)
    }
}
