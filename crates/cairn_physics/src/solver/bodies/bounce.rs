//! What the bounces of a substep have done to the bodies. This holds between the two halves of its kick.

use std::ops::Range;

use super::SolverBodies;
use crate::math::Twist;

/// The most by which a bounce is strengthened. One solve of the joints takes back no more.
const MAX_FACTOR: f32 = 16.0;

impl SolverBodies {
    /// The change of a row's velocity.
    #[inline]
    pub fn bounce(&self, row: usize) -> Twist {
        self.velocities[row] - (self.state.rows[row].initial + self.state.rows[row].half_kick)
    }

    /// Strengthens the bounces in the island of these rows, by as much as its joints will take from them. That is
    /// `resisted`, in the norm of the kinetic energy.
    pub fn strengthen_bounces(&mut self, rows: Range<usize>, resisted: f32) {
        let square = |row: usize| {
            let (mass, inertia) = self.state.inverse_masses[row].inverted();
            let Twist { linear, angular } = self.bounce(row);
            linear.dot(mass * linear) + angular.dot(inertia * angular)
        };
        let whole: f32 = rows.clone().map(square).sum();
        let extra = whole / (whole - resisted).max(whole / MAX_FACTOR) - 1.0;
        for row in rows.filter(|_| extra.is_finite()) {
            self.velocities[row] = self.velocities[row] + self.bounce(row) * extra;
            self.state.rows[row].rescaling = extra;
        }
    }
}
