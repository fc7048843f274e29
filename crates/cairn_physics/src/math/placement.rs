//! Rigid transforms with the rotation as a matrix.

use std::ops::Mul;

use glam::{Mat3A, Vec3A};

use super::Pose;

/// A rigid transform from a local frame to an outer one. Unlike a [`Pose`] it holds a rotation
/// matrix, which is cheaper when it is applied many times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub rotation: Mat3A,
    pub position: Vec3A,
}

impl Placement {
    pub const IDENTITY: Self = Self { rotation: Mat3A::IDENTITY, position: Vec3A::ZERO };

    #[inline]
    pub fn from_pose(pose: &Pose) -> Self {
        Self { rotation: Mat3A::from_quat(pose.rotation), position: pose.position }
    }

    /// The transform from the frame of `second` to the frame of `first`: `first⁻¹ · second`.
    #[inline]
    pub fn between(first: &Pose, second: &Pose) -> Self {
        let rotation = Mat3A::from_quat(first.rotation.conjugate() * second.rotation);
        Self { rotation, position: first.inverse_transform_point(second.position) }
    }

    /// Takes a local point to the outer frame.
    #[inline]
    pub fn transform_point(&self, point: Vec3A) -> Vec3A {
        self.rotation * point + self.position
    }

    /// Takes a direction in the outer frame to the local frame.
    #[inline]
    pub fn inverse_rotate(&self, direction: Vec3A) -> Vec3A {
        self.rotation.mul_transpose_vec3a(direction)
    }

    /// `self⁻¹ · other`: the frame `other`, which has the same outer frame, relative to this frame.
    #[inline]
    pub fn inverse_mul(&self, other: &Self) -> Self {
        let turn = self.rotation.transpose();
        Self { rotation: turn * other.rotation, position: turn * (other.position - self.position) }
    }

    #[inline]
    pub fn inverse(&self) -> Self {
        let rotation = self.rotation.transpose();
        Self { rotation, position: rotation * -self.position }
    }

    /// This transform moved by `shift`, in the outer frame.
    #[inline]
    pub fn translated(self, shift: Vec3A) -> Self {
        Self { position: self.position + shift, ..self }
    }
}

impl Mul for Placement {
    type Output = Self;

    #[inline]
    fn mul(self, inner: Self) -> Self {
        Self {
            rotation: self.rotation * inner.rotation,
            position: self.transform_point(inner.position),
        }
    }
}
