//! A body's pose in the world. Physics writes it after each step, and the game may write it to
//! teleport the body.
//!
//! The *origin* is the point of the world that `f32` positions are measured from. A game with a
//! large world moves it, to keep those positions small.

use std::ops::Mul;

use bevy::math::DVec3;
use bevy::prelude::*;

use super::BodyLink;

value_component! {
    /// The position of a body in metres, relative to the [origin](crate::MoveOrigin) and not to any
    /// parent. Far from the origin it is rounded, and an [`ExactPosition`] has the other digits.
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
    /// The position of an entity in metres, in full precision. Unlike [`Position`], it does not
    /// change when the [origin](crate::MoveOrigin) moves. Add it to a body, or to any entity
    /// without a parent.
    ///
    /// Adding or changing it puts the entity there when physics next runs, as a teleport. Otherwise
    /// physics keeps it up to date.
    ///
    /// ```
    /// # use bevy::{math::DVec3, prelude::*};
    /// # use bevy_cairn::prelude::*;
    /// # fn setup(mut commands: Commands) {
    /// let on_the_moon = ExactPosition(DVec3::new(384_400_000.0, 0.25, 0.0));
    /// commands.spawn((RigidBody::Dynamic, Collider::sphere(0.25), on_the_moon));
    /// # }
    /// ```
    #[require(Transform, KnownExactPosition)]
    ExactPosition(DVec3 = DVec3::ZERO)
}

/// The [`ExactPosition`] as physics last read or wrote it, or `None` before that. If the two
/// differ, the game has edited the position. Snapshots store this type by name.
#[derive(Component, Clone, Copy, Default, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub(crate) struct KnownExactPosition(pub Option<DVec3>);

impl ExactPosition {
    /// The components of an entity that is at `position` already, and is not to be teleported.
    pub(crate) fn known(position: DVec3) -> (Self, KnownExactPosition) {
        (Self(position), KnownExactPosition(Some(position)))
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
