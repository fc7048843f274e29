//! One row of a custom constraint: its Jacobian, the bounds on its force, its target and its
//! result. It is plain data, which `sync::custom` gives to the engine before each step and updates
//! after it.

use std::ops::{Add, Mul, Neg};

use bevy::prelude::*;

/// How the motion of one [`Participant`](super::Participant) enters a row, in world axes.
///
/// A body adds `linear·v + angular·ω` to the row's speed, where v is the velocity of its centre of
/// mass. In return it gets `linear` and `angular`, times the row's force, as a force and a torque.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Jacobian {
    /// The factor on the linear velocity.
    pub linear: Vec3,
    /// The factor on the angular velocity.
    pub angular: Vec3,
}

impl Jacobian {
    /// For a participant that the row leaves alone.
    pub const ZERO: Self = Self { linear: Vec3::ZERO, angular: Vec3::ZERO };

    /// The speed along `direction` of the point at `arm` from a body's centre of mass.
    #[inline]
    pub fn along(direction: Vec3, arm: Vec3) -> Self {
        Self { linear: direction, angular: arm.cross(direction) }
    }

    /// A body's angular speed about `axis`.
    #[inline]
    pub const fn about(axis: Vec3) -> Self {
        Self { linear: Vec3::ZERO, angular: axis }
    }

    /// `factor` times the speed of a [`Dof`](super::Dof), which takes no other Jacobian. The factor
    /// is stored in `angular.x`.
    #[inline]
    pub const fn dof(factor: f32) -> Self {
        Self::about(Vec3::new(factor, 0.0, 0.0))
    }
}

impl Add for Jacobian {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { linear: self.linear + other.linear, angular: self.angular + other.angular }
    }
}

impl Mul<f32> for Jacobian {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { linear: self.linear * factor, angular: self.angular * factor }
    }
}

impl Neg for Jacobian {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

/// The values that a row's force may take, in N or N·m.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum RowSet {
    /// Any force, as in a rod or a gear.
    #[default]
    Line,
    /// No negative force, as in a rope or a stop. A positive error is a gap, and gives no force.
    HalfLine,
    /// A bounded force, as in a motor, a brake or a clutch. Either end may be infinite.
    Interval {
        /// The least force.
        min: f32,
        /// The greatest force.
        max: f32,
    },
    /// The normal of a friction cone, which is a half-line. Two [`Tangent`](Self::Tangent) rows
    /// must follow it.
    Cone {
        /// The friction coefficient μ.
        friction: f32,
    },
    /// A tangent of the cone before it. Together the two tangents have at most μ times the normal's
    /// force.
    Tangent,
}

/// One scalar rule for the motion of up to three participants.
///
/// The row's speed is the sum of each participant's [`Jacobian`] times its velocity. The solver
/// finds the force, within the row's [`set`](Self::set), that brings that speed to its target, and
/// any error to zero.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// // A motor of 40 N·m that turns a body about Y at 2 rad/s.
/// let motor = ConstraintRow::speed([Jacobian::about(Vec3::Y)], 2.0).within(-40.0, 40.0);
/// // A spring of 500 N/m that holds a body up, and is now compressed by 3 cm.
/// let spring = ConstraintRow::position([Jacobian::along(Vec3::Y, Vec3::ZERO)], -0.03)
///     .with_compliance(1.0 / 500.0)
///     .with_set(RowSet::HalfLine);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Default)]
#[non_exhaustive]
pub struct ConstraintRow {
    /// The Jacobian of each of the constraint's participants.
    pub jacobian: [Jacobian; 3],
    /// The set that the force lies in.
    pub set: RowSet,
    /// The error of position in metres or radians, or `None` if the row only holds a speed. It grows
    /// by as much as the row's speed exceeds its target, and each step writes its new value here.
    pub error: Option<f32>,
    /// The target speed, in m/s or rad/s.
    pub speed: f32,
    /// How far the row gives way for each unit of force: by an error if it has one, like a spring,
    /// and otherwise by a speed, like a damper. Zero makes the row rigid.
    pub compliance: f32,
    /// The damping of a spring, in N·s/m or N·m·s/rad.
    pub damping: f32,
    /// The row's impulse over the last step in which it was awake, in N·s or N·m·s. Each step writes
    /// this, and none reads it.
    pub impulse: f32,
}

impl ConstraintRow {
    /// A rigid row that holds a target speed. It takes a Jacobian for each participant in use.
    #[inline]
    pub fn speed<const N: usize>(jacobian: [Jacobian; N], speed: f32) -> Self {
        Self { jacobian: super::padded(jacobian), speed, ..default() }
    }

    /// A rigid row that brings an error of position to zero, and holds it there.
    #[inline]
    pub fn position<const N: usize>(jacobian: [Jacobian; N], error: f32) -> Self {
        Self { error: Some(error), ..Self::speed(jacobian, 0.0) }
    }

    /// Sets the set that the force lies in.
    #[inline]
    pub const fn with_set(self, set: RowSet) -> Self {
        Self { set, ..self }
    }

    /// Keeps the force between `min` and `max`.
    #[inline]
    pub const fn within(self, min: f32, max: f32) -> Self {
        self.with_set(RowSet::Interval { min, max })
    }

    /// Sets the target speed. In a row of position, the place of zero error moves at this speed.
    #[inline]
    pub const fn with_speed(self, speed: f32) -> Self {
        Self { speed, ..self }
    }

    /// Sets the compliance, which is one over a spring's stiffness or a damper's coefficient.
    #[inline]
    pub const fn with_compliance(self, compliance: f32) -> Self {
        Self { compliance, ..self }
    }

    /// Sets a spring's damping.
    #[inline]
    pub const fn with_damping(self, damping: f32) -> Self {
        Self { damping, ..self }
    }

    #[inline]
    pub(crate) fn for_engine(&self) -> cairn_physics::ConstraintRow {
        use cairn_physics::RowSet as Set;
        let Self { jacobian, set, error, speed, compliance, damping, .. } = *self;
        let jacobian = jacobian
            .map(|Jacobian { linear, angular }| cairn_physics::Jacobian { linear, angular });
        let set = match set {
            RowSet::Line => Set::Line,
            RowSet::HalfLine => Set::HalfLine,
            RowSet::Interval { min, max } => Set::Interval { min, max },
            RowSet::Cone { friction } => Set::Cone { friction },
            RowSet::Tangent => Set::Tangent,
        };
        cairn_physics::ConstraintRow { jacobian, set, error, speed, compliance, damping }
    }
}
