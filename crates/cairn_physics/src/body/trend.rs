//! Tracks an input that is set once a step: a body's applied force and torque, its kinematic
//! velocity, or the gravity that it feels. This file only computes, and its callers store the
//! result.
//!
//! Such an input is constant within each step, so it lags the smooth curve that it samples by half
//! a step. The solver corrects for that lag, but must not if the input has jumped. So a [`Trend`]
//! tells smooth changes from jumps.

use glam::Vec3A;

use crate::math::Twist;

/// Three successive changes d⁻, d and d⁺ of an oscillation obey `d⁺ − 2d + d⁻ = −(ω·dt)²·d`, where
/// ω is its angular frequency and dt is the step. A change d⁺ is smooth if the length of the left
/// side is at most the first factor times |d|, plus the second times |d⁻|. That covers ω·dt up to
/// one radian.
const MAX_BEND: [f32; 2] = [1.2, 0.5];

/// The first change after a jump is smooth if it is at most this many times the value.
const MAX_FIRST_CHANGE: f32 = 1.5;

/// A change undoes the last jump if the value comes back to where it was, to within this share of
/// the jump.
const RETURN_TOLERANCE: f32 = 0.2;

/// The second smooth change may differ from the first by this many times the first. An oscillation
/// that starts from rest has changes in the ratio 1 : 3.
const MAX_SECOND_CHANGE: f32 = 2.5;

/// A change may miss each of these tests by this share of the value.
const NOISE: f32 = 0.01;

/// The recent history of one input. Its linear and angular parts are judged separately.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Trend {
    /// The last value.
    pub value: Twist,
    /// The last two changes of the value, the latest first.
    pub changes: [Twist; 2],
    /// The *lead*: the sum of the smooth changes since the last jump. For a force, the solver gives
    /// the body an impulse in proportion to each change of the lead, so ending the lead takes those
    /// impulses back.
    pub lead: Twist,
}

impl Trend {
    /// The trend once the value is `next`. A jump says nothing about a rate of change, so it resets
    /// the lead to zero. So does a value of zero.
    pub fn after(&self, next: Twist) -> Self {
        let change = next - self.value;
        let lead = |part: fn(Twist) -> Vec3A| {
            let (value, lead, changes) =
                (part(self.value), part(self.lead), self.changes.map(part));
            match is_smooth(value, lead, changes, part(change)) && part(next) != Vec3A::ZERO {
                true => lead + part(change),
                false => Vec3A::ZERO,
            }
        };
        Self {
            value: next,
            changes: [change, self.changes[0]],
            lead: Twist::new(lead(|twist| twist.linear), lead(|twist| twist.angular)),
        }
    }
}

/// Whether a `change` of `value` could be that of an oscillation, after the changes `earlier` and
/// `last`. Only the changes that are summed in `lead` are known to be smooth.
fn is_smooth(value: Vec3A, lead: Vec3A, [last, earlier]: [Vec3A; 2], change: Vec3A) -> bool {
    let noise = NOISE * value.length();
    // Only the last change is known to be smooth, so `earlier` is no guide.
    if lead == last {
        return change.distance(last) <= MAX_SECOND_CHANGE * last.length() + noise;
    }
    let bend = (change - 2.0 * last + earlier).length();
    // Just after a jump there is only the value to go by. To go back to the value before the jump
    // is a jump too.
    let starts_curve = lead == Vec3A::ZERO
        && change.length() <= MAX_FIRST_CHANGE * value.length()
        && (change + last).length() > RETURN_TOLERANCE * last.length()
        && last != Vec3A::ZERO;
    starts_curve || bend <= MAX_BEND[0] * last.length() + MAX_BEND[1] * earlier.length() + noise
}
