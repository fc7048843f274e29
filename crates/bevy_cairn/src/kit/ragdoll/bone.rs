//! The description of one bone of a ragdoll, and its checks.

use std::f32::consts::PI;

use bevy::prelude::*;
use cairn_physics::Norm;

use crate::InputError;
use crate::kit::check::{Checked, SIZE, bounded, within};

/// One bone of a [`Ragdoll`](crate::Ragdoll).
#[derive(Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct RagdollBone {
    /// The bone's `Name`.
    pub name: String,
    /// The radius of the bone's capsule, in metres.
    pub radius: f32,
    /// Where the bone ends, in its own frame. By default at the mean of its children. With none it
    /// is a ball.
    pub tip: Option<Vec3>,
    /// The mass in kilograms. Bones without one together weigh as much as water, shared more evenly
    /// than by size.
    pub mass: Option<f32>,
    /// How the bone may turn. By default it swings by 45° and twists by 20°.
    pub joint: BoneJoint,
    /// The rotation of its `Transform` from which the limits count. By default the one that it has when
    /// the ragdoll is built, so give it for a skeleton that goes limp in mid-animation.
    pub rest: Option<Quat>,
}

/// How a bone may turn against the one above it. Angles are in radians.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum BoneJoint {
    /// Like a shoulder.
    Ball {
        /// The half angle of the cone in which the bone stays.
        swing: f32,
        /// The least and greatest turn about its own length.
        twist: [f32; 2],
    },
    /// Like a knee.
    Hinge {
        /// The hinge's axis, in the bone's frame.
        axis: Vec3,
        /// The least and greatest angle.
        range: [f32; 2],
    },
}

impl RagdollBone {
    /// A capsule of this radius along the bone of this name.
    pub fn new(name: impl Into<String>, radius: f32) -> Self {
        let joint = BoneJoint::Ball { swing: PI / 4.0, twist: [-PI / 9.0, PI / 9.0] };
        Self { name: name.into(), radius, tip: None, mass: None, joint, rest: None }
    }

    /// Ending at this point of its own frame.
    pub fn with_tip(self, tip: Vec3) -> Self {
        Self { tip: Some(tip), ..self }
    }

    /// Of this mass.
    pub fn with_mass(self, mass: f32) -> Self {
        Self { mass: Some(mass), ..self }
    }

    /// On a [ball joint](BoneJoint::Ball).
    pub fn with_ball(self, swing: f32, min_twist: f32, max_twist: f32) -> Self {
        Self { joint: BoneJoint::Ball { swing, twist: [min_twist, max_twist] }, ..self }
    }

    /// On a [hinge](BoneJoint::Hinge).
    pub fn with_hinge(self, axis: Vec3, min: f32, max: f32) -> Self {
        Self { joint: BoneJoint::Hinge { axis, range: [min, max] }, ..self }
    }

    /// With its limits counted from this rotation.
    pub fn with_rest(self, rest: Quat) -> Self {
        Self { rest: Some(rest), ..self }
    }

    /// Checks the bone's values. An error names the bone.
    pub(super) fn check(&self) -> Checked {
        self.check_values().map_err(|mut cause| {
            if let InputError::Invalid { value, .. } = &mut cause {
                *value = format!("{value} for \"{}\"", self.name);
            }
            cause
        })
    }

    fn check_values(&self) -> Checked {
        within("bone radius", self.radius, SIZE)?;
        bounded("bone tip", self.tip.unwrap_or_default())?;
        within("bone mass", self.mass.unwrap_or(1.0), 1e-9..=1e9)?;
        let rest = self.rest.unwrap_or_default();
        within("length of the bone's rest quaternion", rest.norm(), 0.999..=1.001)?;
        let [min, max] = match self.joint {
            BoneJoint::Ball { swing, twist } => {
                within("bone swing", swing, 0.0..=PI).map(|()| twist)
            }
            BoneJoint::Hinge { axis, range } => {
                within("length of the bone's hinge axis", axis.length(), 1e-6..=1e6).map(|()| range)
            }
        }?;
        within("the bone's least angle", min, -PI..=PI)?;
        within("the bone's greatest angle", max, min..=PI)
    }
}
