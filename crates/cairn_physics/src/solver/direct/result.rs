//! From a solved tree back to its bodies and joints.

use glam::Vec3A;

use super::elimination::{Elimination, Joint};
use super::forest::Node;
use super::row::Row;
use crate::solver::bodies::SolverBodies;
use crate::solver::dense::{self, Vector};
use crate::solver::pgs::Bundles;

impl Elimination {
    /// Changes the velocities. Only the `lasting` share of the change is
    /// repeated by the next substep's warm start.
    #[inline(always)]
    pub fn move_bodies(&self, tree: &[Node], bodies: &mut SolverBodies, lasting: f32) {
        let response = |bodies: &SolverBodies, node: &Node, impulse: Vector| {
            bodies.state.inverse_masses[node.row as usize].respond(dense::narrow(impulse))
        };
        for (node, body) in tree.iter().zip(&self.bodies) {
            let (row, change) = (node.row as usize, response(bodies, node, body.impulse[0]));
            bodies.velocities[row] += change;
            bodies.omit_from_warm_start(row, change * (1.0 - lasting));
        }
        // No joint keeps a damper's impulse.
        for joint in &self.joints {
            for Row { jacobian, change, .. } in &self.rows[joint.dampers.clone()] {
                for (row, &jacobian) in joint.table_rows.into_iter().zip(jacobian) {
                    let impulse = dense::narrow(jacobian) * (lasting * change[0] as f32);
                    bodies.omit_from_warm_start(
                        row,
                        bodies.state.inverse_masses[row].respond(impulse),
                    );
                }
            }
        }
    }

    /// Adds the `lasting` share of the change to the joints' impulses.
    #[inline(always)]
    pub fn store_impulses(&mut self, bundles: &mut dyn Bundles, lasting: f32) {
        for (given, row) in self.given.iter_mut().zip(&self.rows) {
            let solved = row.held.unwrap_or(given.impulse + row.change[0] as f32);
            given.impulse = lasting * solved + (1.0 - lasting) * given.impulse;
        }
        for joint @ Joint { edge, .. } in &self.joints {
            let Some(joints) = bundles.joints(edge.bundle as usize) else { continue };
            let rows = &self.given[joint.rows.start..joint.dampers.start];
            let (pivot, rows) = match (joint.given, rows) {
                (Some(given), _) => {
                    let on_child = given.impulse + lasting * joint.change[0].as_vec3a();
                    (if edge.child == 1 { on_child } else { -on_child }, rows)
                }
                (None, [x, y, z, rest @ ..]) if joint.has_pivot_rows => {
                    (Vec3A::new(x.impulse, y.impulse, z.impulse), rest)
                }
                (None, _) => (Vec3A::ZERO, rows),
            };
            joints.import_lane(edge.lane.into(), pivot, rows);
        }
    }
}
