//! Reads and scales the changes of velocity that restitution has made in a substep. These functions
//! are valid only between the two halves of the velocity integration.

use std::ops::Range;

use super::SolverBodies;
use crate::math::Twist;

/// The largest factor by which a bounce is scaled up. One solve of the joints takes back no more.
const MAX_BOUNCE_SCALE: f32 = 16.0;

impl SolverBodies {
    /// The change of a body's velocity by this substep's bounces.
    #[inline]
    pub fn bounce_velocity_change(&self, row: usize) -> Twist {
        self.velocities[row]
            - (self.state.rows[row].substep_start_velocity
                + self.state.rows[row].half_velocity_change)
    }

    /// Scales up the bounces Δv of the island whose bodies are `rows`, to make up for the part that
    /// its joints will take back. `resisted` is the square of that part, in the norm of the kinetic
    /// energy:
    ///
    /// ```text
    /// Δv ← Δv·‖Δv‖²/(‖Δv‖² − resisted),    ‖Δv‖² = ΔvᵀMΔv
    /// ```
    pub fn strengthen_bounces(&mut self, rows: Range<usize>, resisted: f32) {
        let norm_squared = |row: usize| {
            let (mass, inertia) = self.state.inverse_masses[row].inverted();
            let Twist { linear, angular } = self.bounce_velocity_change(row);
            linear.dot(mass * linear) + angular.dot(inertia * angular)
        };
        let total: f32 = rows.clone().map(norm_squared).sum();
        let extra = total / (total - resisted).max(total / MAX_BOUNCE_SCALE) - 1.0;
        for row in rows.filter(|_| extra.is_finite()) {
            self.velocities[row] = self.velocities[row] + self.bounce_velocity_change(row) * extra;
            self.state.rows[row].impulse_scale_change = extra;
        }
    }
}
