use std::ops::Mul;

use glam::{Mat3A, Vec3A};

use super::Pose;

/// A rigid map, as a matrix because it is applied many times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub rotation: Mat3A,
    pub position: Vec3A,
}

impl Placement {
    pub const IDENTITY: Self = Self { rotation: Mat3A::IDENTITY, position: Vec3A::ZERO };

    #[inline]
    pub fn of(pose: &Pose) -> Self {
        Self { rotation: Mat3A::from_quat(pose.rotation), position: pose.position }
    }

    /// Where `second` lies as seen from `first`.
    #[inline]
    pub fn between(first: &Pose, second: &Pose) -> Self {
        let rotation = Mat3A::from_quat(first.rotation.conjugate() * second.rotation);
        Self { rotation, position: first.inverse_transform_point(second.position) }
    }

    #[inline]
    pub fn apply(&self, point: Vec3A) -> Vec3A {
        self.rotation * point + self.position
    }

    /// Takes a direction of the outer frame to the inner one.
    #[inline]
    pub fn unturn(&self, direction: Vec3A) -> Vec3A {
        self.rotation.mul_transpose_vec3a(direction)
    }

    /// Where `other`, which lies in the same outer frame, is seen from this one.
    #[inline]
    pub fn sees(&self, other: &Self) -> Self {
        let turn = self.rotation.transpose();
        Self { rotation: turn * other.rotation, position: turn * (other.position - self.position) }
    }

    #[inline]
    pub fn inverse(&self) -> Self {
        let rotation = self.rotation.transpose();
        Self { rotation, position: rotation * -self.position }
    }

    #[inline]
    pub fn shifted(self, shift: Vec3A) -> Self {
        Self { position: self.position + shift, ..self }
    }
}

impl Mul for Placement {
    type Output = Self;

    #[inline]
    fn mul(self, inner: Self) -> Self {
        Self { rotation: self.rotation * inner.rotation, position: self.apply(inner.position) }
    }
}
