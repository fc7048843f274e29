//! The error for refused input, and the checks of ranges that give it.

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;

use glam::Vec3A;

/// Why the engine refused some input. A refused call changes nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value is not finite, or is outside its range.
    #[error("{field} is {value}, but must be {expected}")]
    #[non_exhaustive]
    Invalid {
        /// What the value stands for, such as "linear velocity".
        field: &'static str,
        /// The value as given.
        value: String,
        /// What would have been accepted.
        expected: String,
    },
    /// The points of a convex hull are collinear, or a mesh that is to be decomposed is flat.
    #[error("a convex hull must not lie in one line, nor a mesh that is decomposed in one plane")]
    FlatHull,
    /// No triangle of a mesh has any area.
    #[error("a mesh must have at least one triangle with an area")]
    EmptyMesh,
    /// Stored data is damaged, or was written by a later release.
    #[error("the {0} cannot be read: {1}")]
    Unreadable(&'static str, String),
    /// Both ends of a joint are the same body.
    #[error("a joint must connect two different bodies, not a body to itself")]
    SelfJoint,
    /// An id names something that was removed.
    #[error("the {0} was removed")]
    Removed(&'static str),
}

impl Error {
    /// The error for a `value` of `field` that is not as `expected`.
    pub fn invalid(field: &'static str, value: impl Display, expected: impl Display) -> Self {
        Self::Invalid { field, value: value.to_string(), expected: expected.to_string() }
    }
}

/// Refuses a value outside `range`, and NaN.
pub(crate) fn check_range<T: PartialOrd + Debug>(
    field: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    if range.contains(&value) {
        return Ok(());
    }
    let expected = format!("between {:?} and {:?}", range.start(), range.end());
    Err(Error::invalid(field, format_args!("{value:?}"), expected))
}

/// Refuses a value that is negative or NaN. The value is an upper bound, so infinity is allowed.
pub(crate) fn check_cap(field: &'static str, value: f32) -> Result<(), Error> {
    if value >= 0.0 { Ok(()) } else { Err(Error::invalid(field, value, "zero or more")) }
}

/// Refuses a vector with a component that is NaN, or beyond ±`limit`.
pub(crate) fn check_vector(
    field: &'static str,
    value: impl Into<Vec3A>,
    limit: f32,
) -> Result<(), Error> {
    let value = value.into();
    if value.abs().cmple(Vec3A::splat(limit)).all() {
        return Ok(());
    }
    Err(Error::invalid(field, value, format_args!("finite and within ±{limit:e}")))
}
