//! Measures how much of a bounce the joints absorb, so that the caller can strengthen the bounce to
//! make up for it.
//!
//! A contact bounces as if its bodies were free, which changes their velocities by Δv. Joints then
//! leave only the part u of Δv. To reach its coefficient of restitution, the bounce must be
//! ‖Δv‖²/‖u‖² times as strong, where `‖v‖² = vᵀMv` for the mass matrix M. Strengthening scales the
//! bounce's change of energy by the same factor, and so adds no energy.
//!
//! The measurement solves each tree of joints in which a body has bounced, and stores no result.

use super::bundle::{POSITION, TreeBundle};
use super::spatial::{Spatial, Vector};
use crate::solver::bodies::SolverBodies;

impl TreeBundle<f64> {
    /// Writes each body's part of ‖Δv − u‖² for the loaded tree to `norms`, by its index in `bodies`.
    pub fn measure_absorbed_bounce(&mut self, bodies: &SolverBodies, norms: &mut [f32]) {
        // A tree is solved for two right-hand sides at once. Δv takes the place of the errors of
        // position in the second.
        self.rows.iter_mut().for_each(|row| row.bias[POSITION] = 0.0);
        self.links.iter_mut().for_each(|link| link.point.bias[POSITION] = Vector::splat(0.0));
        self.reset_subtrees();
        for (subtree, body) in self.elimination.subtrees.iter_mut().zip(&self.bodies) {
            let change = bodies.bounce_velocity_change(body.indices[0] as usize);
            subtree.velocity[POSITION] = Spatial::gather((), |_| change);
        }
        self.solve_free_rows(POSITION);
        for (body, impulse) in self.bodies.iter().zip(&self.elimination.impulses) {
            norms[body.indices[0] as usize] = body.change.dot(impulse[POSITION]) as f32;
        }
    }
}
