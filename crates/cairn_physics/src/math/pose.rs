use std::ops::Mul;

use glam::{Quat, Vec3A};

use crate::error::{Error, check_vector};
use crate::limits::MAX_COORDINATE;
use crate::math::Norm;

/// A position and a rotation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Pose {
    /// Where the local origin lies.
    pub position: Vec3A,
    /// How the local axes are turned.
    pub rotation: Quat,
}

impl Pose {
    /// The origin, unturned.
    pub const IDENTITY: Self = Self { position: Vec3A::ZERO, rotation: Quat::IDENTITY };

    /// A pose from its two parts.
    #[inline]
    pub fn new(position: impl Into<Vec3A>, rotation: Quat) -> Self {
        Self { position: position.into(), rotation }
    }

    /// An unturned pose.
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

    /// This pose with a unit quaternion, or the reason why it is not a pose.
    pub(crate) fn checked(self) -> Result<Self, Error> {
        check_vector("position", self.position, MAX_COORDINATE)?;
        Ok(Self { rotation: checked_rotation(self.rotation)?, ..self })
    }
}

fn checked_rotation(rotation: Quat) -> Result<Quat, Error> {
    match rotation.norm_squared() {
        // Normalising again would change the last bits of a rotation that was read back.
        length if (length - 1.0).abs() < 1e-6 => Ok(rotation),
        length if length > 1e-12 && length.is_finite() => Ok(rotation.unit()),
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
