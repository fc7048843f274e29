//! How something that a game sets once a step is changing.

use glam::Vec3A;

use crate::math::Twist;

/// A value is smooth while its second difference is under its last change, plus this share of itself. That covers
/// any oscillation of up to half a radian a step.
const MAX_BEND: f32 = 0.25;

/// The last value of a body's applied load, or of a kinematic body's velocity.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Trend {
    pub value: Twist,
    /// From the value before that.
    pub change: Twist,
}

impl Trend {
    /// The change to `next`, or none if that is a jump, which tells nothing of a rate.
    pub fn smooth_change(&self, next: Twist) -> Twist {
        let smooth = |part: fn(Twist) -> Vec3A| {
            let (value, last, change) =
                (part(self.value), part(self.change), part(next - self.value));
            let is_smooth = change.distance(last) <= last.length() + MAX_BEND * value.length();
            if is_smooth { change } else { Vec3A::ZERO }
        };
        Twist::new(smooth(|twist| twist.linear), smooth(|twist| twist.angular))
    }

    pub fn advance(&mut self, value: Twist) {
        *self = Self { value, change: value - self.value };
    }
}
