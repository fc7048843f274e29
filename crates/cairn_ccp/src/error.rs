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
    /// What is wrong there.
    pub fault: String,
}

impl Error {
    pub(crate) fn new(field: impl Display, fault: impl Display) -> Self {
        Self { field: field.to_string(), fault: fault.to_string() }
    }

    pub(crate) fn unexpected(field: impl Display, found: impl Display, due: impl Display) -> Self {
        Self::new(field, format_args!("is {found}, but must be {due}"))
    }
}

pub(crate) fn check_length(field: &str, found: usize, due: usize) -> Result<(), Error> {
    if found == due {
        return Ok(());
    }
    Err(Error::new(field, format_args!("has {found} values, but must have {due}")))
}

pub(crate) fn check_number(field: impl Display, value: f64) -> Result<(), Error> {
    if value.abs() <= MAX_MAGNITUDE {
        return Ok(());
    }
    let due = format_args!("finite and within ±{MAX_MAGNITUDE:e}");
    Err(Error::unexpected(field, format_args!("{value:e}"), due))
}

pub(crate) fn check_numbers(field: &str, values: &[f64], length: usize) -> Result<(), Error> {
    check_length(field, values.len(), length)?;
    (0..).zip(values).try_for_each(|(i, &value)| check_number(format_args!("{field}[{i}]"), value))
}
