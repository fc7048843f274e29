//! What a user says about a custom constraint, and the checks on it. A constraint is a list of
//! scalar *rows*, each with a Jacobian, a set of allowed forces and a target.

use glam::Vec3;

use crate::BodyId;
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_CONSTRAINT_ROWS, MAX_COORDINATE, MAX_LENGTH, MAX_LOAD, MAX_SPEED};

/// What a custom constraint acts on. An array of three bodies converts into this, without anchors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConstraintBodies {
    /// The bodies, with the [`ground`](crate::World::ground) in each spare place.
    pub bodies: [BodyId; 3],
    /// For each body, a point in its frame that its Jacobians are about, in place of its centre of
    /// mass. The solver follows the point as the body turns within a step.
    pub anchors: [Option<Vec3>; 3],
}

impl From<[BodyId; 3]> for ConstraintBodies {
    fn from(bodies: [BodyId; 3]) -> Self {
        Self { bodies, anchors: [None; 3] }
    }
}

/// One body's part of a row's Jacobian, in world axes. The body adds `linear·v + angular·ω` to the
/// row's speed, where ω is its angular velocity and v is the velocity of its centre of mass, or of
/// its [anchor](ConstraintBodies::anchors).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Jacobian {
    /// The factor on the linear velocity.
    pub linear: Vec3,
    /// The factor on the angular velocity.
    pub angular: Vec3,
}

/// The set in which a row's force λ lies, in N or N·m.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RowSet {
    /// Any force.
    #[default]
    Line,
    /// λ ≥ 0. A positive error is a gap, across which there is no force.
    HalfLine,
    /// `min ≤ λ ≤ max`. Either end may be infinite.
    Interval {
        /// The least force.
        min: f32,
        /// The greatest force.
        max: f32,
    },
    /// The normal of a friction cone, which is a half-line. Two [`Tangent`](Self::Tangent) rows
    /// must follow.
    Cone {
        /// The friction coefficient μ.
        friction: f32,
    },
    /// A tangent of the friction cone before it. The two tangents' forces λₜ obey ‖λₜ‖ ≤ μλₙ, where
    /// λₙ is the force of the cone's normal row.
    Tangent,
}

/// One scalar constraint on up to three bodies.
///
/// The row's *slip* is `u = Jv − speed`, where J is its Jacobian and v holds the bodies'
/// velocities. As far as its set allows, its force λ makes
///
/// ```text
/// C + compliance·(λ + damping·u) = 0    if it has an error C, which changes at the rate u, or
/// u + compliance·λ = 0                  if it has none.
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ConstraintRow {
    /// J, for each body of the constraint.
    pub jacobian: [Jacobian; 3],
    /// The set of the force.
    pub set: RowSet,
    /// The error of position, in metres or radians, or `None` if the row only holds a speed.
    pub error: Option<f32>,
    /// The target for Jv, in m/s or rad/s.
    pub speed: f32,
    /// The error for each unit of force, or the slip if the row has no error. Zero makes the row
    /// rigid.
    pub compliance: f32,
    /// The force for each unit of slip. It acts only if the row has an error and a compliance.
    pub damping: f32,
}

/// What a row did in the last step in which it was awake.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RowState {
    /// The impulse over the whole step, in N·s or N·m·s. Each body got its Jacobian times this.
    pub impulse: f32,
    /// The row's error, advanced by its slip through the step.
    pub error: Option<f32>,
}

/// Refuses rows with a value out of range, or with tangents that do not pair up after a cone.
pub(crate) fn check_rows(rows: &[ConstraintRow]) -> Result<(), Error> {
    check_range("constraint row count", rows.len(), 0..=MAX_CONSTRAINT_ROWS)?;
    let unpaired =
        |found| Error::invalid("friction cone", found, "a cone row and then two tangent rows");
    let mut tangents_due = 0;
    for row in rows {
        row.check()?;
        tangents_due = match (row.set, tangents_due) {
            (RowSet::Tangent, 0) => return Err(unpaired("a tangent row without a cone")),
            (RowSet::Tangent, due) => due - 1,
            (_, 1..) => break,
            (RowSet::Cone { .. }, _) => 2,
            _ => 0,
        };
    }
    if tangents_due == 0 { Ok(()) } else { Err(unpaired("short of a tangent row")) }
}

impl ConstraintRow {
    fn check(&self) -> Result<(), Error> {
        for Jacobian { linear, angular } in self.jacobian {
            check_vector("row Jacobian", linear, MAX_LENGTH)?;
            check_vector("row Jacobian", angular, MAX_LENGTH)?;
        }
        check_range("row error", self.error.unwrap_or(0.0), -MAX_COORDINATE..=MAX_COORDINATE)?;
        check_range("row speed", self.speed, -MAX_SPEED..=MAX_SPEED)?;
        check_range("row compliance", self.compliance, 0.0..=MAX_LOAD)?;
        check_range("row damping", self.damping, 0.0..=MAX_LOAD)?;
        match self.set {
            RowSet::Interval { min, max } if !(min <= max && min < MAX_LOAD && max > -MAX_LOAD) => {
                let expected = "a range with a finite force in it, and the lesser end first";
                Err(Error::invalid("row interval", format_args!("{min} to {max}"), expected))
            }
            RowSet::Cone { friction } => check_range("row friction", friction, 0.0..=1e6),
            _ => Ok(()),
        }
    }
}

impl ConstraintRow {
    /// Whether the solver extrapolates the row's Jacobian from step to step. It does for a line, a
    /// half-line, and an interval with a linear part. The Jacobians of a friction cone jump with
    /// the ground, and those of a motor on a shaft are constant.
    pub(crate) fn extrapolates_jacobian(&self) -> bool {
        let pushes = || self.jacobian.iter().any(|part| part.linear != Vec3::ZERO);
        self.set.is_smooth() || (matches!(self.set, RowSet::Interval { .. }) && pushes())
    }
}

impl RowSet {
    /// The least and the greatest force of a single row. A tangent has no bounds by itself, since
    /// its cone bounds the two tangents together.
    pub(crate) fn bounds(self) -> [f32; 2] {
        match self {
            Self::Line | Self::Tangent => [f32::NEG_INFINITY, f32::INFINITY],
            Self::HalfLine | Self::Cone { .. } => [0.0, f32::INFINITY],
            Self::Interval { min, max } => [min, max],
        }
    }

    /// Whether the row is a line or a half-line, whose Jacobian is taken to change smoothly.
    pub(crate) fn is_smooth(self) -> bool {
        matches!(self, Self::Line | Self::HalfLine)
    }

    /// Whether the row only pushes, and has no force across a gap.
    pub(crate) fn is_unilateral(self) -> bool {
        matches!(self, Self::HalfLine | Self::Cone { .. })
    }
}
