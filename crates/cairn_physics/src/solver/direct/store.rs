//! Writes a solved tree of joints back to its solver bodies, and to the SIMD bundles that hold the
//! joints. A *bundle* holds several joints, one in each SIMD lane. The direct solver calls this
//! after each solve of a tree, and it writes velocities, warm starts and impulses, but no poses.
//!
//! The elimination has found Δγ, the change of each row's impulse γ, and p, the resulting impulse on
//! each body. Both are read at the index [`VELOCITY`], which is the solution that corrects
//! velocities and not positions.
//!
//! `warm_start_share` is one over the number of substeps since the tree was last solved. The error
//! built up over all of those substeps, so the next warm start repeats only that share of Δγ.

use glam::Vec3A;

use super::elimination::{Elimination, Joint};
use super::forest::Node;
use super::row::{Row, VELOCITY};
use crate::solver::bodies::SolverBodies;
use crate::solver::dense::{self, Vector};
use crate::solver::pgs::Bundles;

impl Elimination {
    /// `v ← v + M⁻¹p`, for each body's velocity v and inverse mass M⁻¹. The next substep's warm
    /// start repeats only `warm_start_share` of that change.
    #[inline(always)]
    pub fn store_velocities(
        &self,
        tree: &[Node],
        bodies: &mut SolverBodies,
        warm_start_share: f32,
    ) {
        let response = |bodies: &SolverBodies, node: &Node, impulse: Vector| {
            bodies.state.inverse_masses[node.body_index as usize].respond(dense::to_twist(impulse))
        };
        for (node, body) in tree.iter().zip(&self.bodies) {
            let (index, change) =
                (node.body_index as usize, response(bodies, node, body.impulse[VELOCITY]));
            bodies.velocities[index] += change;
            bodies.omit_from_warm_start(index, change * (1.0 - warm_start_share));
        }
        // Dampers are extra rows that steady a taut rope, rod or custom constraint. No joint
        // stores their impulses, so the warm start must not repeat the remaining share either.
        for joint in &self.joints {
            for Row { jacobian, impulse_change, .. } in &self.rows[joint.dampers.clone()] {
                for (index, &jacobian) in joint.body_indices.into_iter().zip(jacobian) {
                    let impulse = dense::to_twist(jacobian)
                        * (warm_start_share * impulse_change[VELOCITY] as f32);
                    bodies.omit_from_warm_start(
                        index,
                        bodies.state.inverse_masses[index].respond(impulse),
                    );
                }
            }
        }
    }

    /// `γ ← γ + warm_start_share·Δγ`, for each joint in its bundle.
    #[inline(always)]
    pub fn store_impulses(&mut self, bundles: &mut dyn Bundles, warm_start_share: f32) {
        for (joint_row, row) in self.joint_rows.iter_mut().zip(&self.rows) {
            // A row that was not solved for, such as one at its bound, has its impulse in `held_at`.
            let solved =
                row.held_at.unwrap_or(joint_row.impulse + row.impulse_change[VELOCITY] as f32);
            joint_row.impulse =
                warm_start_share * solved + (1.0 - warm_start_share) * joint_row.impulse;
        }
        for joint @ Joint { edge, .. } in &self.joints {
            let Some(joints) = bundles.direct_lanes(edge.kernel, edge.bundle as usize) else {
                continue;
            };
            let rows = &self.joint_rows[joint.rows.start..joint.dampers.start];
            // The point-to-point constraint is a 3 × 3 block, or the first three rows, or absent.
            // The bundle takes its impulse on the joint's second body. `edge.child` says which of
            // the joint's bodies, 0 or 1, is the child in the tree.
            let (point_impulse, rows) = match (joint.point_rows, rows) {
                (Some(point_rows), _) => {
                    let on_child = point_rows.impulse
                        + warm_start_share * joint.point_change[VELOCITY].as_vec3a();
                    (if edge.child == 1 { on_child } else { -on_child }, rows)
                }
                (None, [x, y, z, rest @ ..]) if joint.has_point_in_rows => {
                    (Vec3A::new(x.impulse, y.impulse, z.impulse), rest)
                }
                (None, _) => (Vec3A::ZERO, rows),
            };
            joints.import_lane(edge.lane.into(), point_impulse, rows);
        }
    }
}
