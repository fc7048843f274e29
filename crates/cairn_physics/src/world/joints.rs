//! The world's methods that add, change, read and remove joints.
//!
//! Each edit checks its input, and writes only the scene, through `edit`, which marks the solver's
//! assembled constraints as stale.

use super::World;
use crate::error::Error;
use crate::{BodyId, JointDesc, JointId, JointState, WorldPoint};

impl World {
    /// Joins two bodies, and wakes them.
    pub fn add_joint(&mut self, bodies: [BodyId; 2], desc: JointDesc) -> Result<JointId, Error> {
        let bodies = [self.body_slot(bodies[0])?, self.body_slot(bodies[1])?];
        if bodies[0] == bodies[1] {
            return Err(Error::SelfJoint);
        }
        let desc = desc.checked()?;
        let slot = self.edit().add_joint(bodies, desc);
        Ok(JointId(self.scene.joints.pool.handle(slot)))
    }

    /// Removes a joint, if it is there, and wakes its bodies.
    pub fn remove_joint(&mut self, id: JointId) {
        if let Some(slot) = self.scene.joints.pool.resolve(id.0) {
            self.edit().remove_joint(slot);
        }
    }

    /// Replaces a joint's description, and wakes its bodies if the description differs. A rule (a
    /// lock, limit or drive) that only changes its numbers keeps its force and its count of turns.
    /// A pulley whose wheels are where they were, but for rounding, keeps their exact places.
    pub fn set_joint(&mut self, id: JointId, desc: JointDesc) -> Result<(), Error> {
        let slot = self.scene.joints.pool.resolve(id.0).ok_or(Error::Removed("joint"))?;
        let (mut desc, origin) = (desc.checked()?, self.origin());
        let joint = &mut self.scene.joints[slot];
        let moves_wheels = !joint.keep_wheels(&mut desc, origin);
        if moves_wheels {
            joint.origin = origin;
        }
        if moves_wheels || desc != joint.desc {
            self.edit().set_joint(slot, desc);
        }
        Ok(())
    }

    /// Where the wheels of a joint are, if it is a [pulley](crate::Coordinate::Pulley).
    pub fn pulley_wheels(&self, id: JointId) -> Option<[WorldPoint; 2]> {
        self.scene.joints[self.scene.joints.pool.resolve(id.0)?].pulley_wheels()
    }

    /// A joint's load and position, unless it was removed.
    pub fn joint_state(&self, id: JointId) -> Option<JointState> {
        let slot = self.scene.joints.pool.resolve(id.0)?;
        Some(self.scene.joints[slot].state(&self.scene.bodies))
    }
}
