//! Checks of the gameplay kit's parameters. They only return an `InputError` that names the
//! `field`, for the caller to report. NaN fails them all.

use std::ops::RangeInclusive;

use bevy::prelude::*;

use crate::InputError;

pub(super) type Checked<T = ()> = Result<T, InputError>;

/// The range of the size of a character, limb or wheel, in metres.
pub(super) const SIZE: RangeInclusive<f32> = 1e-3..=1e3;

/// The range of a finite amount, small enough for its products to be finite too.
pub(super) const AMOUNT: RangeInclusive<f32> = 0.0..=1e9;

/// The range of a cap on a force or an acceleration, which may be infinite.
pub(super) const CAP: RangeInclusive<f32> = 0.0..=f32::INFINITY;

/// Checks that a number lies in a range.
pub(super) fn within(field: &'static str, value: f32, range: RangeInclusive<f32>) -> Checked {
    let expected = format_args!("between {:?} and {:?}", range.start(), range.end());
    if range.contains(&value) { Ok(()) } else { Err(InputError::invalid(field, value, expected)) }
}

/// Checks that a vector is finite and no longer than 10⁶.
pub(super) fn bounded(field: &'static str, value: Vec3) -> Checked {
    match value.length() <= 1e6 {
        true => Ok(()),
        false => Err(InputError::invalid(field, value, "finite and no longer than 1e6")),
    }
}
