//! Adding, changing, reading and breaking joints.

use super::World;
use crate::body::Body;
use crate::graph::{Constraint, Kernel};
use crate::joint::Joint;
use crate::pool::Slot;
use crate::{BodyId, Error, JointDesc, JointId, JointState};

pub(super) fn exclusion_key([a, b]: [Slot<Body>; 2]) -> [Slot<Body>; 2] {
    if a.index() < b.index() { [a, b] } else { [b, a] }
}

impl World {
    /// Joins two bodies, and wakes them.
    pub fn add_joint(&mut self, bodies: [BodyId; 2], desc: JointDesc) -> Result<JointId, Error> {
        let bodies = [self.slot_of(bodies[0])?, self.slot_of(bodies[1])?];
        if bodies[0] == bodies[1] {
            return Err(Error::SelfJoint);
        }
        let desc = desc.checked()?;
        let slot = self.joints.insert(Joint { bodies, ..Joint::default() });
        bodies.into_iter().for_each(|body| self.bodies[body].joints.push(slot));
        self.describe_joint(slot, desc);
        self.link_joint(slot);
        Ok(JointId(self.joints.handle(slot)))
    }

    /// Removes a joint, if it is there, and wakes its bodies.
    pub fn remove_joint(&mut self, id: JointId) {
        self.joints.resolve(id.0).into_iter().for_each(|slot| self.drop_joint(slot));
    }

    /// Replaces a joint's description, and wakes its bodies if that differs. Rules that only change
    /// their numbers keep their force and their count of turns.
    pub fn set_joint(&mut self, id: JointId, desc: JointDesc) -> Result<(), Error> {
        let slot = self.joints.resolve(id.0).ok_or(Error::Removed("joint"))?;
        let desc = desc.checked()?;
        if desc != self.joints[slot].desc {
            self.describe_joint(slot, desc);
        }
        Ok(())
    }

    /// A joint's load and position, unless it was removed.
    pub fn joint_state(&self, id: JointId) -> Option<JointState> {
        self.joints.resolve(id.0).map(|slot| self.joints[slot].state(&self.bodies))
    }

    pub(super) fn describe_joint(&mut self, slot: Slot<Joint>, desc: JointDesc) {
        let bodies = self.joints[slot].bodies;
        match (self.joints[slot].desc.collision_disabled, desc.collision_disabled) {
            (false, true) => self.exclude(bodies),
            (true, false) => self.readmit(bodies),
            _ => {}
        }
        match desc.break_force.or(desc.break_torque) {
            Some(_) => self.breakable.insert(slot),
            None => self.breakable.remove(slot),
        }
        self.joints[slot].describe(desc);
        match self.joints[slot].is_gear() {
            true => self.gears.insert(slot),
            false => self.gears.remove(slot),
        }
        bodies.into_iter().for_each(|body| self.disturb(body));
    }

    pub(super) fn link_joint(&mut self, slot: Slot<Joint>) {
        let bodies = self.joints[slot].bodies;
        bodies.into_iter().for_each(|body| self.disturb(body));
        self.graph.link(Constraint::Joint(slot), bodies, Kernel::Joint);
        self.measure_joint(slot);
    }

    /// Before assembly. A carrier changes with any hinge of its gears.
    pub(super) fn find_carriers(&mut self) {
        let Self { gears, joints, bodies, graph, .. } = self;
        let carrier = |gear| Some((gear, joints[gear].carrier(joints, bodies)?));
        graph.set_carriers(gears.iter().filter_map(carrier));
    }

    pub(super) fn measure_joint(&mut self, slot: Slot<Joint>) {
        let bodies = self.joints[slot].bodies.map(|body| &self.bodies[body]);
        let sizes = bodies.into_iter().filter(|body| body.is_dynamic()).map(|body| body.size);
        self.joints[slot].size = sizes.reduce(f32::min).unwrap_or(1.0);
    }

    pub(super) fn drop_joint(&mut self, slot: Slot<Joint>) {
        self.describe_joint(slot, JointDesc::default());
        self.graph.unlink(Constraint::Joint(slot));
        for body in self.joints.remove(slot).bodies {
            let joints = &mut self.bodies[body].joints;
            if let Some(index) = joints.iter().rposition(|&other| other == slot) {
                joints.swap_remove(index);
            }
        }
    }

    /// The one of two bodies whose pairs are quicker to go through.
    fn lesser_of(&self, [a, b]: [Slot<Body>; 2]) -> Slot<Body> {
        let rank =
            |body: Slot<Body>| (!self.bodies[body].is_dynamic(), self.bodies[body].colliders.len());
        if rank(b) < rank(a) { b } else { a }
    }

    fn exclude(&mut self, bodies: [Slot<Body>; 2]) {
        let key = exclusion_key(bodies);
        *self.exclusions.entry(key).or_default() += 1;
        let between: Vec<_> = self
            .pairs_of(self.lesser_of(bodies))
            .filter(|&pair| exclusion_key(self.bodies_of(pair)) == key)
            .collect();
        between.into_iter().for_each(|pair| self.drop_pair(pair));
    }

    fn readmit(&mut self, bodies: [Slot<Body>; 2]) {
        let key = exclusion_key(bodies);
        let count = self.exclusions.entry(key).or_insert(1);
        *count -= 1;
        if *count == 0 {
            self.exclusions.remove(&key);
            for &collider in &self.bodies[self.lesser_of(bodies)].colliders {
                self.colliders[collider]
                    .proxies
                    .iter()
                    .for_each(|&proxy| self.broad_phase.revisit(proxy));
            }
        }
    }
}
