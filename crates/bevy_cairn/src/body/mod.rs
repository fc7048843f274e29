//! [`RigidBody`] and the components that go with it. These are data, which are read and written by
//! `sync`, the systems that copy between the ECS and the engine.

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
pub(crate) use pose::KnownExactPosition;
pub use pose::{ExactPosition, Position, Rotation};
pub use sleep::*;

/// Makes an entity a rigid body. It collides by the [`Collider`](crate::Collider)s on it and on its
/// descendants, which also give it its mass.
///
/// The body starts at its `Transform`, or at its [`Position`] and [`Rotation`] if it is given
/// those. Changing any of the three teleports the body, except that a [kinematic](Self::Kinematic)
/// body moves smoothly to a new `Transform`.
///
/// In a spawned scene, [`Position`] and [`Rotation`] are relative to the scene's root.
///
/// When the game moves a body's parent, the body moves along. When physics moves the parent, only
/// static and kinematic bodies move along.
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
    /// The body is moved by forces, contacts and joints.
    #[default]
    Dynamic,
    /// The body does not move.
    Static,
    /// The body is moved by the game alone. It pushes and carries dynamic bodies, and is not pushed
    /// back.
    ///
    /// Give the body a velocity, or leave the velocity at zero and animate the `Transform`, in any
    /// schedule. A change of `Transform` at over 50 m/s or 50 rad/s is a teleport, as is any change
    /// of [`Position`].
    Kinematic,
}

impl RigidBody {
    /// Whether the body is [`Dynamic`](Self::Dynamic).
    pub fn is_dynamic(&self) -> bool {
        *self == Self::Dynamic
    }

    /// Whether the body is [`Static`](Self::Static).
    pub fn is_static(&self) -> bool {
        *self == Self::Static
    }

    /// Whether the body is [`Kinematic`](Self::Kinematic).
    pub fn is_kinematic(&self) -> bool {
        *self == Self::Kinematic
    }
}

marker_component! {
    /// Holds a body still, with its velocity kept for later. Its joints are off, and its colliders
    /// act as static [`Sensor`](crate::Sensor)s.
    RigidBodyDisabled
}

marker_component! {
    /// Makes a kinematic body follow its `Transform` alone. Its [`LinearVelocity`] and
    /// [`AngularVelocity`] do not move it, so the game may store any values in them.
    CustomPositionIntegration
}

/// Raises the priority of a body's island for refinement, the second and more exact solve of an
/// island that the usual solver cannot hold. Use it for what the player holds or looks at.
///
/// Islands with a higher priority are refined first. They also need less of an error for their
/// refinement to count as *essential*, which means that no time budget can cut it. The default is
/// 0.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Deref, DerefMut, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct RefinementPriority(pub u8);
