//! Measures how much of a bounce the joints absorb, so that the caller can strengthen the bounce to
//! make up for it.
//!
//! A contact bounces as if its bodies were free, which changes their velocities by Δv. Joints then
//! leave only the part u of Δv. To reach its coefficient of restitution, the bounce must be
//! ‖Δv‖²/‖u‖² times as strong, where `‖v‖² = vᵀMv` for the mass matrix M. Strengthening scales the
//! bounce's change of energy by the same factor, and so adds no energy.
//!
//! The measurement solves each tree of joints in which a body has bounced. It overwrites only the
//! direct solver's scratch space: `elimination` and `absorbed_energy`.

use glam::Vec3A;

use super::DirectSolver;
use super::regularisation::Regularisation;
use super::row::POSITION;
use crate::math::Twist;
use crate::solver::bodies::SolverBodies;
use crate::solver::dense;
use crate::solver::pgs::Bundles;

impl DirectSolver {
    /// Returns each body's part of ‖Δv − u‖², by its index in `bodies`. It is called after the
    /// bounces of a substep, and changes neither bodies nor joints.
    pub fn absorbed_bounce_norms(
        &mut self,
        bundles: &mut dyn Bundles,
        bodies: &SolverBodies,
        h: f32,
    ) -> &[f32] {
        let Self { forest, elimination, absorbed_energy, .. } = self;
        absorbed_energy.clear();
        absorbed_energy.resize(bodies.velocities.len(), 0.0);
        for tree in forest.trees() {
            let body_indices = tree.nodes.iter().map(|node| node.body_index as usize);
            if body_indices
                .clone()
                .all(|body_index| bodies.bounce_velocity_change(body_index) == Twist::ZERO)
            {
                continue;
            }
            // A tree is solved for two right-hand sides at once. Δv takes the place of the errors
            // of position in the second, whose index is `POSITION`.
            elimination.load_rows(tree, bundles, Regularisation::of(tree, bodies, h));
            elimination.hold_redundant_rows();
            elimination.joint_rows.iter_mut().for_each(|row| row.push_bias = 0.0);
            let points =
                elimination.joints.iter_mut().filter_map(|joint| joint.point_rows.as_mut());
            points.for_each(|point| point.push_bias = Vec3A::ZERO);
            elimination.load_bodies(tree.nodes, bodies);
            for (body, body_index) in elimination.bodies.iter_mut().zip(body_indices.clone()) {
                body.velocity[POSITION] =
                    dense::from_twist(bodies.bounce_velocity_change(body_index));
            }
            elimination.solve(h);
            for (body, body_index) in elimination.bodies.iter().zip(body_indices) {
                let impulse = dense::to_twist(body.impulse[POSITION]);
                absorbed_energy[body_index] =
                    bodies.state.inverse_masses[body_index].respond(impulse).dot(impulse);
            }
        }
        absorbed_energy
    }
}
