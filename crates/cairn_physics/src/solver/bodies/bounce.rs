//! Reads and scales the *bounces*: the changes of velocity that restitution has made in a substep.
//! Contacts bounce as if their bodies had no joints, so the batch then scales the bounces up by
//! what the joints will take back.
//!
//! These functions are valid only between the two halves of a substep's velocity integration, which
//! is where restitution runs.
//!
//! Only `strengthen_bounces` writes: the bodies' velocities, and their `impulse_scale_change`, from
//! which the contacts scale their impulses to match. M is the mass matrix.

use std::ops::Range;

use super::SolverBodies;
use crate::math::Twist;

/// The largest factor by which a bounce is scaled up. It makes up for the most that one solve of
/// the joints takes back.
const MAX_BOUNCE_SCALE: f32 = 16.0;

impl SolverBodies {
    /// The change of a body's velocity by this substep's bounces.
    #[inline]
    pub fn bounce_velocity_change(&self, body_index: usize) -> Twist {
        self.velocities[body_index]
            - (self.state.entries[body_index].substep_start_velocity
                + self.state.entries[body_index].half_velocity_change)
    }

    /// Scales up the bounces Δv of the island whose bodies have the indices `body_range`, to make
    /// up for the part that its joints will take back. `absorbed` is ‖·‖² of that part, which is
    /// twice its kinetic energy:
    ///
    /// ```text
    /// Δv ← Δv·‖Δv‖²/(‖Δv‖² − absorbed),    ‖Δv‖² = ΔvᵀMΔv
    /// ```
    pub fn strengthen_bounces(&mut self, body_range: Range<usize>, absorbed: f32) {
        let norm_squared = |body_index: usize| {
            let (mass, inertia) = self.state.inverse_masses[body_index].inverted();
            let Twist { linear, angular } = self.bounce_velocity_change(body_index);
            linear.dot(mass * linear) + angular.dot(inertia * angular)
        };
        let total: f32 = body_range.clone().map(norm_squared).sum();
        let extra = total / (total - absorbed).max(total / MAX_BOUNCE_SCALE) - 1.0;
        for body_index in body_range.filter(|_| extra.is_finite()) {
            self.velocities[body_index] =
                self.velocities[body_index] + self.bounce_velocity_change(body_index) * extra;
            self.state.entries[body_index].impulse_scale_change = extra;
        }
    }
}
