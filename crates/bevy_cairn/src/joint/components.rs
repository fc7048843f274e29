//! Components for a joint's entity: its switches and damping, and the results that physics writes.
//!
//! Stored scenes name a component by its `type_path`, so those stay as they were released.

use bevy::prelude::*;

/// Lets the joint's two bodies pass through each other.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[type_path = "bevy_cairn::joint::companions"]
pub struct JointCollisionDisabled;

/// Switches the joint off for as long as its entity has this component.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[type_path = "bevy_cairn::joint::companions"]
pub struct JointDisabled;

/// The rates, in 1/s, at which the bodies' relative motion decays on the axes that are not locked.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[type_path = "bevy_cairn::joint::companions"]
pub struct JointDamping {
    /// The rate of decay of linear motion, in 1/s.
    pub linear: f32,
    /// The rate of decay of angular motion, in 1/s.
    pub angular: f32,
}

/// The force and torque that a joint exerts on its second body, including those of its limits and
/// motors. Add this component to a joint, and physics writes it.
///
/// The values are in world axes, and are means over the last step in which the joint was awake.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[type_path = "bevy_cairn::joint::companions"]
pub struct JointForces {
    pub(crate) force: Vec3,
    pub(crate) torque: Vec3,
}

impl JointForces {
    /// Creates the component, which is zero until a step has run.
    pub const fn new() -> Self {
        Self { force: Vec3::ZERO, torque: Vec3::ZERO }
    }

    /// The force, in newtons.
    pub const fn force(&self) -> Vec3 {
        self.force
    }

    /// The torque about the anchor, in newton-metres.
    pub const fn torque(&self) -> Vec3 {
        self.torque
    }
}

/// The angle and offset of a joint after the last step. Add this component to a joint, and physics
/// writes it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[type_path = "bevy_cairn::joint::companions"]
#[non_exhaustive]
pub struct JointPosition {
    /// The angle about the main axis in radians, counting whole turns.
    pub angle: f32,
    /// The offset along the main axis, in metres.
    pub offset: f32,
    /// The distance between the anchors, in metres.
    pub distance: f32,
}

/// An event that a joint exceeded its break force or torque, and was given [`JointDisabled`].
/// Remove that component to repair the joint.
///
/// The event is sent as a message, and to the joint's observers.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JointBroken {
    /// The joint's entity.
    pub entity: Entity,
}
