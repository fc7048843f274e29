//! The crate's error type, and the checks of lengths and numbers that name the field at fault.

use std::fmt::Display;

/// The largest magnitude of any number in a problem, so that sums of squares stay finite.
const MAX_MAGNITUDE: f64 = 1e100;

/// Why a problem, a file or an iteration was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {fault}")]
#[non_exhaustive]
pub struct Error {
    /// Where the fault lies, such as `w.values[7]`.
    pub field: String,
    /// What is wrong with that field.
    pub fault: String,
}

impl Error {
    pub(crate) fn new(field: impl Display, fault: impl Display) -> Self {
        Self { field: field.to_string(), fault: fault.to_string() }
    }

    /// An error that reads "is `found`, but must be `expected`".
    pub(crate) fn unexpected(
        field: impl Display,
        found: impl Display,
        expected: impl Display,
    ) -> Self {
        Self::new(field, format_args!("is {found}, but must be {expected}"))
    }
}

pub(crate) fn check_length(field: &str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected {
        return Ok(());
    }
    Err(Error::new(field, format_args!("has {found} values, but must have {expected}")))
}

/// Refuses a number that is not finite, or is over [`MAX_MAGNITUDE`].
pub(crate) fn check_number(field: impl Display, value: f64) -> Result<(), Error> {
    if value.abs() <= MAX_MAGNITUDE {
        return Ok(());
    }
    let expected = format_args!("finite and within ±{MAX_MAGNITUDE:e}");
    Err(Error::unexpected(field, format_args!("{value:e}"), expected))
}

/// Refuses an array that does not have `length` values, or has one that [`check_number`] refuses.
pub(crate) fn check_numbers(field: &str, values: &[f64], length: usize) -> Result<(), Error> {
    check_length(field, values.len(), length)?;
    (0..).zip(values).try_for_each(|(i, &value)| check_number(format_args!("{field}[{i}]"), value))
}
