//! All the joints of a world, with indices that find them by body and by kind, and the pairs of
//! bodies whose collision they disable. It touches neither the bodies nor the constraint graph.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::{Joint, JointDesc};
use crate::body::Body;
use crate::pool::{Adjacency, Pool, Slot, SlotSet};

/// The joints. Add, describe and remove them through the methods, which keep the indices right.
#[derive(Clone, Debug, Default)]
pub(crate) struct Joints {
    pub pool: Pool<Joint>,
    pub by_body: Adjacency<Body, Joint>,
    /// The joints with a break force or a break torque.
    pub breakable: SlotSet<Joint>,
    /// The joints for which [`Joint::is_gear`] holds.
    pub gears: SlotSet<Joint>,
    /// For two bodies in the order of their slots, how many joints disable their collision.
    exclusions: FxHashMap<[Slot<Body>; 2], u32>,
}

impl Joints {
    /// The joints that are attached to a body.
    #[inline]
    pub fn of(&self, body: Slot<Body>) -> &[Slot<Joint>] {
        self.by_body.of(body)
    }

    /// Both bodies of each joint of `body`, so `body` itself is among them.
    pub fn bodies_joined_to(&self, body: Slot<Body>) -> impl Iterator<Item = Slot<Body>> {
        self.of(body).iter().flat_map(|&joint| self[joint].bodies)
    }

    /// Whether a joint disables the collision of two bodies.
    #[inline]
    pub fn excludes(&self, bodies: [Slot<Body>; 2]) -> bool {
        self.exclusions.contains_key(&ordered(bodies))
    }

    /// Adds a joint with no rules.
    pub fn insert(&mut self, bodies: [Slot<Body>; 2]) -> Slot<Joint> {
        let slot = self.pool.insert(Joint { bodies, ..Joint::default() });
        bodies.into_iter().for_each(|body| self.by_body.push(body, slot));
        slot
    }

    /// Removes a joint that has been given the default description, and so is in none of the
    /// indices that [`describe`](Self::describe) keeps.
    pub fn remove(&mut self, slot: Slot<Joint>) {
        debug_assert!(self.pool[slot].desc == JointDesc::default());
        self.pool.remove(slot).bodies.into_iter().for_each(|body| self.by_body.remove(body, slot));
    }

    /// Gives a joint a new description, and keeps the indices in step with it.
    pub fn describe(&mut self, slot: Slot<Joint>, desc: JointDesc) {
        let joint = &mut self.pool[slot];
        if desc.collision_disabled != joint.desc.collision_disabled {
            let count = self.exclusions.entry(ordered(joint.bodies)).or_default();
            *count = if desc.collision_disabled { *count + 1 } else { *count - 1 };
            if *count == 0 {
                self.exclusions.remove(&ordered(joint.bodies));
            }
        }
        joint.describe(desc);
        self.breakable.set(slot, joint.is_breakable());
        self.gears.set(slot, joint.is_gear());
    }
}

fn ordered([a, b]: [Slot<Body>; 2]) -> [Slot<Body>; 2] {
    if a.index() < b.index() { [a, b] } else { [b, a] }
}

impl Index<Slot<Joint>> for Joints {
    type Output = Joint;

    #[inline]
    fn index(&self, slot: Slot<Joint>) -> &Joint {
        &self.pool[slot]
    }
}

impl IndexMut<Slot<Joint>> for Joints {
    #[inline]
    fn index_mut(&mut self, slot: Slot<Joint>) -> &mut Joint {
        &mut self.pool[slot]
    }
}
