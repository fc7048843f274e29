//! Adds, changes and removes joints, with their links in the graph and the pairs that they exclude.
//!
//! A *pair* is two shapes that are near each other, and a joint may forbid pairs between its
//! bodies. An edit removes those pairs, or has the broad phase find them again. Of the two bodies
//! it sets `is_jointed`, and it wakes them.

use super::Scene;
use crate::body::Body;
use crate::graph::Constraint;
use crate::joint::{Joint, JointDesc};
use crate::kernel::Kernel;
use crate::pool::Slot;

impl Scene {
    /// Joins two different bodies, and wakes them.
    pub fn add_joint(&mut self, bodies: [Slot<Body>; 2], desc: JointDesc) -> Slot<Joint> {
        let slot = self.joints.insert(bodies);
        // A pulley's wheels are given relative to the world's present origin.
        self.joints[slot].origin = self.origin;
        bodies.into_iter().for_each(|body| self.bodies[body].is_jointed = true);
        self.set_joint(slot, desc);
        self.link_joint(slot);
        slot
    }

    /// Removes a joint, and wakes its bodies.
    pub fn remove_joint(&mut self, slot: Slot<Joint>) {
        let bodies = self.joints[slot].bodies;
        // The default description allows collision, so this brings back the pairs that were
        // excluded.
        self.set_joint(slot, JointDesc::default());
        self.graph.unlink(Constraint::Joint(slot));
        self.joints.remove(slot);
        for body in bodies {
            self.bodies[body].is_jointed = !self.joints.of(body).is_empty();
        }
    }

    /// Replaces a joint's description, and wakes its bodies.
    pub fn set_joint(&mut self, slot: Slot<Joint>, desc: JointDesc) {
        let bodies = self.joints[slot].bodies;
        let was_excluded = self.joints.excludes(bodies);
        self.joints.describe(slot, desc);
        match (was_excluded, self.joints.excludes(bodies)) {
            (false, true) => self.remove_pairs_between(bodies),
            (true, false) => {
                let proxies = self.attachments.proxies_of(self.with_fewer_pairs(bodies));
                proxies.for_each(|proxy| self.broad_phase.revisit(proxy));
            }
            _ => {}
        }
        bodies.into_iter().for_each(|body| self.wake(body));
    }

    /// Enters a joint in the constraint graph, which needs both its bodies awake.
    pub(super) fn link_joint(&mut self, slot: Slot<Joint>) {
        let bodies = self.joints[slot].bodies;
        bodies.into_iter().for_each(|body| self.wake(body));
        self.graph.link(Constraint::Joint(slot), bodies, Kernel::Joint);
        self.joints[slot].update_size(&self.bodies);
    }

    fn remove_pairs_between(&mut self, [a, b]: [Slot<Body>; 2]) {
        let pairs = self.pairs_of(self.with_fewer_pairs([a, b]));
        let between = pairs.filter(|&pair| [[a, b], [b, a]].contains(&self.bodies_of(pair)));
        between.collect::<Vec<_>>().into_iter().for_each(|pair| self.remove_pair(pair));
    }

    /// The one of two bodies that is likely to have fewer pairs to go through.
    fn with_fewer_pairs(&self, [a, b]: [Slot<Body>; 2]) -> Slot<Body> {
        let rank =
            |body| (!self.bodies[body].is_dynamic(), self.attachments.colliders.of(body).len());
        if rank(b) < rank(a) { b } else { a }
    }
}
