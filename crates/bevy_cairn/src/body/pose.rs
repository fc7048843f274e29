//! A body's pose in the world. Physics writes it after each step, and the game may write it to
//! teleport the body.

use std::ops::Mul;

use bevy::prelude::*;

use super::BodyLink;

value_component! {
    /// Where a body's origin lies in the world, whatever its parents.
    #[component(clone_behavior = Custom(BodyLink::clone_position))]
    Position(Vec3 = Vec3::ZERO)
}

impl Position {
    /// Stands for "take it from the `Transform`".
    pub const PLACEHOLDER: Self = Self(Vec3::MAX);

    /// From a point.
    pub const fn new(position: Vec3) -> Self {
        Self(position)
    }

    /// From its three coordinates.
    pub const fn from_xyz(x: f32, y: f32, z: f32) -> Self {
        Self(Vec3::new(x, y, z))
    }
}

value_component! {
    /// How a body is turned in the world, whatever its parents.
    Rotation(Quat = Quat::IDENTITY)
}

impl Rotation {
    /// Stands for "take it from the `Transform`".
    pub const PLACEHOLDER: Self = Self(Quat::from_array([f32::MAX; 4]));

    /// Not turned.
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
