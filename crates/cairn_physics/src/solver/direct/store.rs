//! Takes up the solution of some trees, and writes it back to the solver bodies and to the SIMD
//! bundles that hold the joints.
//!
//! The elimination has found Δγ, the change of each row's impulse γ. The error that it corrects has
//! built up over all the substeps since the tree was last solved, so the next warm start repeats
//! only the `warm_start_share` of Δγ.

use glam::Vec3A;

use super::bundle::{Source, TreeBundle, VELOCITY};
use super::jacobian::{CHILD, PARENT};
use super::real::{Blend, Real};
use crate::math::set_bits;
use crate::solver::bodies::SolverBodies;
use crate::solver::pgs::Bundles;

impl<R: Real> TreeBundle<R> {
    /// Adds the changes of the last solve to the bundle's velocities and impulses.
    #[inline(always)]
    pub fn accept_solution(&mut self) {
        let share = self.warm_start_share;
        let (zero, rest) = (share.splat_like(0.0), share.splat_like(1.0) - share);
        for body in &mut self.bodies {
            body.velocity = body.velocity + body.change;
            body.omitted = body.omitted + body.change * rest;
        }
        for link in &mut self.links {
            link.point.impulse = link.point.impulse + link.point.change[VELOCITY] * share;
            for row in &mut self.rows[link.rows.clone()] {
                let solved = (row.impulse + row.change[VELOCITY]).or_else(row.free, row.held_at);
                row.impulse = solved * share + row.impulse * rest;
                if row.dampers == 0 {
                    continue;
                }
                // No joint stores a damper's impulse, so the warm start must repeat none of it.
                let impulse = (row.change[VELOCITY] * share).or_else(row.dampers, zero);
                let child = &mut self.bodies[link.child];
                child.omitted =
                    child.omitted + child.inverse_mass.respond(row.jacobian[CHILD] * impulse);
                for (index, lanes) in link.parents.iter() {
                    let parent = &mut self.bodies[index];
                    let change = parent.inverse_mass.respond(row.jacobian[PARENT] * impulse);
                    parent.omitted = (parent.omitted + change).or_else(lanes, parent.omitted);
                }
            }
        }
    }

    /// Writes the velocities, poses and inertias of the solver bodies, and the joints' impulses.
    #[inline(always)]
    pub fn store(&mut self, bundles: &mut dyn Bundles, bodies: &mut SolverBodies) {
        for (index, inverse_mass) in self.added_inertia.drain(..) {
            bodies.set_added_inertia(index, inverse_mass);
        }
        for body in &self.bodies {
            let (velocities, motions) = (body.velocity.scatter(), body.change.scatter());
            let omitted = body.omitted.scatter();
            for lane in set_bits(body.lanes) {
                let index = body.indices[lane] as usize;
                bodies.velocities[index] = velocities[lane];
                bodies.omit_from_warm_start(index, omitted[lane]);
                bodies.displace(index, motions[lane]);
            }
        }
        for link in &self.links {
            let mut on_child = link.point.impulse.scatter();
            for joint in &self.joints[link.joints.clone()] {
                for lane in set_bits(joint.lanes) {
                    let Source { edge, rows, has_point_in_rows } = &joint.sources[lane];
                    let rows = &mut self.exported[rows.clone()];
                    for (exported, row) in rows.iter_mut().zip(&self.rows[joint.rows.clone()]) {
                        exported.impulse = row.impulse.canonical().lane(lane) as f32;
                    }
                    // A joint takes its pivot's impulse on its second body.
                    let (pivot, rows) = match &*rows {
                        [x, y, z, rest @ ..] if *has_point_in_rows => {
                            (Vec3A::new(x.impulse, y.impulse, z.impulse), rest)
                        }
                        rows if edge.child == 1 => (on_child[lane], rows),
                        rows => (-on_child[lane], rows),
                    };
                    bundles.import_lane(
                        edge.kernel,
                        edge.bundle as usize,
                        edge.lane.into(),
                        pivot,
                        rows,
                    );
                }
                on_child = Default::default();
            }
        }
    }
}
