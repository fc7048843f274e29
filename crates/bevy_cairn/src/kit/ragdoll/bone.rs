//! The description of one bone of a ragdoll, and its checks. It is plain data, from which `build`
//! makes the bone's *limb*: a dynamic capsule, and the joint by which that hangs.

use std::f32::consts::PI;
use std::ops::RangeInclusive;

use bevy::prelude::*;
use cairn_physics::Norm;

use crate::InputError;
use crate::kit::check::{Checked, SIZE, bounded, within};

/// The range of the strength of a ragdoll or of a bone, which says how stiffly joints hold the
/// animated pose.
pub(super) const STRENGTH: RangeInclusive<f32> = 0.0..=1e4;

/// One bone of a [`Ragdoll`](crate::Ragdoll).
#[derive(Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct RagdollBone {
    /// The bone's `Name`.
    pub name: String,
    /// The radius of the bone's capsule, in metres.
    pub radius: f32,
    /// The point where the bone ends, in its own frame. By default this is the mean position of the
    /// bone's children, and a bone without children is a ball.
    pub tip: Option<Vec3>,
    /// The mass in kilograms. By default the bone weighs as much as its capsule's volume of water.
    pub mass: Option<f32>,
    /// How the bone may turn. By default it swings by 45° and twists by 20°.
    pub joint: BoneJoint,
    /// The rotation of the bone's `Transform` from which the limits are measured. By default this
    /// is the rotation that the bone has when the ragdoll is built, so set it for a skeleton that
    /// goes limp in mid-animation.
    pub rest: Option<Quat>,
    /// The factor on the [ragdoll's strength](crate::Ragdoll::strength) at this bone's joint, by
    /// default 1. At 0 the joint is limp. It may change at any time, and the limbs stay as they are.
    #[reflect(default = "default_strength")]
    #[cfg_attr(feature = "serialize", serde(default = "default_strength"))]
    pub strength: f32,
}

const fn default_strength() -> f32 {
    1.0
}

/// How a bone may turn relative to the bone above it. Angles are in radians.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum BoneJoint {
    /// A ball joint, like a shoulder.
    Ball {
        /// The half angle of the cone in which the bone stays.
        swing: f32,
        /// The least and greatest angle of the bone about its own length.
        twist: [f32; 2],
    },
    /// A hinge, like a knee.
    Hinge {
        /// The hinge's axis, in the bone's frame.
        axis: Vec3,
        /// The least and greatest angle.
        range: [f32; 2],
    },
}

impl RagdollBone {
    /// Describes the bone of this name as a capsule of this radius, in metres.
    pub fn new(name: impl Into<String>, radius: f32) -> Self {
        let joint = BoneJoint::Ball { swing: PI / 4.0, twist: [-PI / 9.0, PI / 9.0] };
        Self {
            name: name.into(),
            radius,
            tip: None,
            mass: None,
            joint,
            rest: None,
            strength: default_strength(),
        }
    }

    /// Sets the point where the bone ends, in its own frame.
    pub fn with_tip(self, tip: Vec3) -> Self {
        Self { tip: Some(tip), ..self }
    }

    /// Sets the mass, in kilograms.
    pub fn with_mass(self, mass: f32) -> Self {
        Self { mass: Some(mass), ..self }
    }

    /// Puts the bone on a [ball joint](BoneJoint::Ball), with limits in radians.
    pub fn with_ball(self, swing: f32, min_twist: f32, max_twist: f32) -> Self {
        Self { joint: BoneJoint::Ball { swing, twist: [min_twist, max_twist] }, ..self }
    }

    /// Puts the bone on a [hinge](BoneJoint::Hinge), with limits in radians.
    pub fn with_hinge(self, axis: Vec3, min: f32, max: f32) -> Self {
        Self { joint: BoneJoint::Hinge { axis, range: [min, max] }, ..self }
    }

    /// Sets the rotation from which the limits are measured.
    pub fn with_rest(self, rest: Quat) -> Self {
        Self { rest: Some(rest), ..self }
    }

    /// Sets the factor on the ragdoll's strength at this bone's joint.
    pub fn with_strength(self, strength: f32) -> Self {
        Self { strength, ..self }
    }

    /// Whether two bones differ in nothing but their strength, and so have the same limb.
    pub(super) fn has_same_limb(&self, other: &Self) -> bool {
        let Self { name, radius, tip, mass, joint, rest, strength: _ } = self;
        (name, radius, tip, mass, joint, rest)
            == (&other.name, &other.radius, &other.tip, &other.mass, &other.joint, &other.rest)
    }

    /// Checks the values from which the bone's limb is built.
    pub(super) fn check(&self) -> Checked {
        self.check_values().map_err(|cause| self.named(cause))
    }

    /// The bone's strength, if it is valid.
    pub(super) fn checked_strength(&self) -> Checked<f32> {
        within("bone strength", self.strength, STRENGTH).map_err(|cause| self.named(cause))?;
        Ok(self.strength)
    }

    /// An error with the name of this bone added.
    fn named(&self, mut cause: InputError) -> InputError {
        if let InputError::Invalid { value, .. } = &mut cause {
            *value = format!("{value} for \"{}\"", self.name);
        }
        cause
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
