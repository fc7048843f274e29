//! Writes a solved batch to the world. Until then a step can be taken again from the same start.

use glam::Vec3A;

use super::batch::Batch;
use crate::Method;
use crate::body::Body;
use crate::collision::{Pair, Pairs};
use crate::graph::{Graph, Island, Kernel};
use crate::joint::Joint;
use crate::limits::{MAX_COORDINATE, MAX_SPEED};
use crate::math::{Pose, Twist};
use crate::pool::{Pool, Slot};
use crate::tuning::STRAIN_DECAY;

/// What a step changes.
pub(crate) struct Target<'a> {
    pub bodies: &'a mut Pool<Body>,
    pub pairs: &'a mut Pairs,
    pub joints: &'a mut Pool<Joint>,
    /// Gets the bodies whose result was not finite or out of range. They stay where they were.
    pub runaways: &'a mut Vec<Slot<Body>>,
}

impl Batch {
    /// Commits the islands for whose index `wanted` holds, and notes the `method` in their bodies.
    pub fn commit(
        &self,
        graph: &Graph,
        target: &mut Target,
        method: Method,
        strain: f32,
        wanted: impl Fn(usize) -> bool,
    ) {
        let mut row = self.layout.owned().start;
        for (index, &island) in self.islands.iter().enumerate() {
            let Island { bodies: slots, links, .. } = &graph.islands[island];
            for (&slot, row) in slots.iter().zip(row..).filter(|_| wanted(index)) {
                let body = &mut target.bodies[slot];
                (body.method, body.strain) = (method, strain.max(body.strain * STRAIN_DECAY));
                if !self.commit_body(row, body) {
                    target.runaways.push(slot);
                }
                body.note_rest(self.substep.dt(), !links.is_empty());
            }
            row += slots.len();
        }

        for (kernel, outcomes) in Kernel::CONTACTS.into_iter().zip(&self.outcome.contacts) {
            for (lanes, outcomes) in self.layout.lanes(kernel).iter().zip(outcomes) {
                for lane in (0..lanes.count).filter(|&lane| wanted(lanes.islands[lane] as usize)) {
                    let (pair, state) = (lanes.slot::<Pair>(lane), outcomes[lane].state);
                    if (state.gaps + state.forces + state.friction + state.resistance).is_finite() {
                        target.pairs.manifolds[pair.index()].state = state;
                    }
                }
            }
        }

        for (lanes, outcomes) in self.layout.lanes(Kernel::Joint).iter().zip(&self.outcome.joints) {
            for lane in (0..lanes.count).filter(|&lane| wanted(lanes.islands[lane] as usize)) {
                let (joint, outcome) = (&mut target.joints[lanes.slot(lane)], &outcomes[lane]);
                if outcome.load.is_finite() && outcome.turned.is_finite() {
                    for (body, tautness) in joint.bodies.into_iter().zip(outcome.tautness) {
                        target.bodies[body].tautness += tautness;
                    }
                    joint.load = outcome.load;
                    joint.turns += outcome.turned;
                    for (row, &solved) in joint.rows.iter_mut().zip(&outcome.rows) {
                        (row.value, row.force) = solved;
                    }
                }
            }
        }
    }

    /// Returns whether the result could be used.
    #[inline]
    fn commit_body(&self, row: usize, body: &mut Body) -> bool {
        let mover = &self.movers.state.rows[row];
        let center = mover.center + self.movers.state.motions[row].linear;
        let position = center - mover.rotation * body.inertia.local_center;
        let velocity = mover.cap(self.movers.velocities[row]);
        (body.load, body.tautness) = (Twist::ZERO, 0.0);
        if !(position.abs().cmple(Vec3A::splat(MAX_COORDINATE)).all() && velocity.is_finite()) {
            body.velocity = Twist::ZERO;
            return false;
        }
        let limit = |speed: Vec3A| speed.clamp(Vec3A::splat(-MAX_SPEED), Vec3A::splat(MAX_SPEED));
        body.velocity = Twist::new(limit(velocity.linear), limit(velocity.angular));
        (body.center, body.pose) = (center, Pose::new(position, mover.rotation));
        true
    }
}
