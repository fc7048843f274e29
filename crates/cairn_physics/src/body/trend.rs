//! How something that a game sets once a step is changing.

use glam::Vec3A;

use crate::math::Twist;

/// A value is smooth while its second difference is under its last change, plus this share of itself. That covers
/// any oscillation that is stable at one force a step.
const MAX_BEND: f32 = 4.0;

/// The last value of a body's applied load, or of a kinematic body's velocity.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Trend {
    pub value: Twist,
    /// From the value before that.
    pub change: Twist,
    /// The sum of the smooth changes since the last jump.
    pub lead: Twist,
}

impl Trend {
    /// The trend once the value is `next`. A jump tells nothing of a rate, so it ends the lead, and so does a zero.
    pub fn after(&self, next: Twist) -> Self {
        let change = next - self.value;
        let lead = |part: fn(Twist) -> Vec3A| {
            let (value, last) = (part(self.value), part(self.change));
            let is_smooth =
                part(change).distance(last) <= last.length() + MAX_BEND * value.length();
            // A single change between steady values was a jump after all.
            let was_jump = part(change) == Vec3A::ZERO && part(self.lead) == last;
            if is_smooth && !was_jump && part(next) != Vec3A::ZERO {
                part(self.lead) + part(change)
            } else {
                Vec3A::ZERO
            }
        };
        Self {
            value: next,
            change,
            lead: Twist::new(lead(|twist| twist.linear), lead(|twist| twist.angular)),
        }
    }
}
