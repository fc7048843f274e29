//! [`RigidBody`] and the components that go with it. These are data, which `sync` reads and writes.

mod constant;
mod forces;
mod link;
mod locked_axes;
mod mass;
mod motion;
mod pose;
mod sleep;

use bevy::prelude::*;
pub use constant::*;
pub use forces::{
    Forces, ForcesItem, NonWakingForcesItem, ReadRigidBodyForces, WriteRigidBodyForces,
};
pub(crate) use forces::{Load, LoadKind, Loads};
pub(crate) use link::BodyLink;
pub use locked_axes::LockedAxes;
pub use mass::*;
pub use motion::*;
pub use pose::{Position, Rotation};
pub use sleep::*;

/// Makes an entity a rigid body. It collides by the [`Collider`](crate::Collider)s on it and on its
/// descendants, which also give it its mass.
///
/// It starts at its `Transform`, or at its [`Position`] and [`Rotation`] if it is given those.
/// Changing any of the three teleports it, but for the `Transform` of a [kinematic](Self::Kinematic) body.
///
/// In a spawned scene, [`Position`] and [`Rotation`] count from the scene's root.
///
/// A parent that the game moves takes it along. A parent that physics moves takes along only static and
/// kinematic bodies.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// commands.spawn((
///     RigidBody::Dynamic,
///     Collider::sphere(0.11),
///     Mass(7.0),
///     LinearVelocity(Vec3::NEG_Z * 8.0),
///     Transform::from_xyz(0.0, 0.11, 0.0),
/// ));
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(Transform, Position::PLACEHOLDER, Rotation::PLACEHOLDER, LinearVelocity, AngularVelocity)]
#[require(ComputedMass, ComputedAngularInertia, ComputedCenterOfMass, Loads, BodyLink)]
#[component(on_add = BodyLink::on_add)]
pub enum RigidBody {
    /// Moved by forces, contacts and joints.
    #[default]
    Dynamic,
    /// Does not move.
    Static,
    /// Moved by the game alone. It pushes and carries dynamic bodies, and is not pushed back.
    ///
    /// Give it a velocity, or leave that at zero and animate its `Transform`, in any schedule. A change
    /// of `Transform` at over 50 m/s or 50 rad/s is a teleport, as is any change of [`Position`].
    Kinematic,
}

impl RigidBody {
    /// Whether it is [`Dynamic`](Self::Dynamic).
    pub fn is_dynamic(&self) -> bool {
        *self == Self::Dynamic
    }

    /// Whether it is [`Static`](Self::Static).
    pub fn is_static(&self) -> bool {
        *self == Self::Static
    }

    /// Whether it is [`Kinematic`](Self::Kinematic).
    pub fn is_kinematic(&self) -> bool {
        *self == Self::Kinematic
    }
}

marker_component! {
    /// Holds a body still, with its velocity kept for later. Its joints are off, and its colliders act
    /// as static [`Sensor`](crate::Sensor)s.
    RigidBodyDisabled
}

marker_component! {
    /// Has a kinematic body follow its `Transform` alone, so that the game may keep what it likes in
    /// [`LinearVelocity`] and [`AngularVelocity`].
    CustomPositionIntegration
}

/// Has this body's island refined before those of lower priority, and sooner counted as essential, so
/// that a budget takes less from it. For what the player holds or looks at.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Deref, DerefMut, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct RefinementPriority(pub u8);
