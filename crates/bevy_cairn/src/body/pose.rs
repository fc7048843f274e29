//! A body's pose in the world. Physics writes it after each step, and the game may write it to
//! teleport the body.

use std::ops::Mul;

use bevy::prelude::*;

use super::BodyLink;

value_component! {
    /// The position of a body's origin in the world, in metres. It is not relative to any parent.
    #[component(clone_behavior = Custom(BodyLink::clone_position))]
    Position(Vec3 = Vec3::ZERO)
}

impl Position {
    /// The value of an unset position, which physics replaces from the `Transform`.
    pub const PLACEHOLDER: Self = Self(Vec3::MAX);

    /// Creates a position from a point.
    pub const fn new(position: Vec3) -> Self {
        Self(position)
    }

    /// Creates a position from its three coordinates.
    pub const fn from_xyz(x: f32, y: f32, z: f32) -> Self {
        Self(Vec3::new(x, y, z))
    }
}

value_component! {
    /// The rotation of a body in the world. It is not relative to any parent.
    Rotation(Quat = Quat::IDENTITY)
}

impl Rotation {
    /// The value of an unset rotation, which physics replaces from the `Transform`.
    pub const PLACEHOLDER: Self = Self(Quat::from_array([f32::MAX; 4]));

    /// No rotation.
    pub const IDENTITY: Self = Self(Quat::IDENTITY);

    /// The rotation that undoes this one.
    pub fn inverse(&self) -> Self {
        Self(self.0.conjugate())
    }
}

impl From<Rotation> for Quat {
    fn from(rotation: Rotation) -> Self {
        rotation.0
    }
}

impl Mul for Rotation {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }
}

impl Mul<Vec3> for Rotation {
    type Output = Vec3;

    fn mul(self, vector: Vec3) -> Vec3 {
        self.0 * vector
    }
}

impl Mul<Vec3> for &Rotation {
    type Output = Vec3;

    fn mul(self, vector: Vec3) -> Vec3 {
        self.0 * vector
    }
}
