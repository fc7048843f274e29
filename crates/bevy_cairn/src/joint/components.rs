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

/// Switches the joint off for as long as it is there.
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
    /// The rate along the axes.
    pub linear: f32,
    /// The rate about the axes.
    pub angular: f32,
}

/// Add this to read what the joint exerts on its second body: the mean over the last step in which it
/// was awake, in world axes, with its limits and motors.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[type_path = "bevy_cairn::joint::companions"]
pub struct JointForces {
    pub(crate) force: Vec3,
    pub(crate) torque: Vec3,
}

impl JointForces {
    /// Zero, until a step has run.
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

/// Add this to read how the joint stands after each step.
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

/// A joint passed its break force or torque, and was given [`JointDisabled`]. Remove that to repair it.
///
/// It is sent as a message, and to the joint's observers.
#[derive(EntityEvent, Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JointBroken {
    /// The joint.
    pub entity: Entity,
}
