//! The world's methods that add, change, read and remove bodies.
//!
//! Each edit checks its input, and writes only the scene, through `edit`, which marks the solver's
//! assembled constraints as stale.
//!
//! A `Pose` is relative to the world's floating *origin*, and a `WorldPose` is absolute. The
//! *ground* is a built-in static body for joints to the world, and cannot be edited.

use super::{BodyRef, World};
use crate::body::{Body, GROUND};
use crate::math::Twist;
use crate::pool::Slot;
use crate::{BodyDesc, BodyId, Error, Pose, Velocity, WorldPose};

impl World {
    /// Adds a body, awake.
    pub fn add_body(
        &mut self,
        desc: BodyDesc,
        pose: Pose,
        velocity: Velocity,
    ) -> Result<BodyId, Error> {
        self.add_body_at(desc, WorldPose::of(pose, self.origin()), velocity)
    }

    /// As [`add_body`](Self::add_body), at a pose that does not depend on the origin.
    pub fn add_body_at(
        &mut self,
        desc: BodyDesc,
        pose: WorldPose,
        velocity: Velocity,
    ) -> Result<BodyId, Error> {
        desc.check()?;
        velocity.check()?;
        let pose = pose.checked()?;
        let slot = self.edit().add_body(desc, pose, twist(velocity));
        Ok(BodyId(self.scene.bodies.handle(slot)))
    }

    /// Makes room for this many more bodies with a collider each, and this many more joints, so
    /// that adding a whole level copies nothing.
    pub fn reserve(&mut self, bodies: usize, joints: usize) {
        self.scene.bodies.reserve(bodies);
        self.scene.colliders.reserve(bodies);
        self.scene.proxies.reserve(bodies);
        self.scene.joints.pool.reserve(joints);
    }

    /// Removes a body with its colliders, joints and custom constraints, if it is there, and wakes
    /// what it touched.
    pub fn remove_body(&mut self, id: BodyId) {
        if let Ok(slot) = self.editable_slot(id) {
            self.edit().remove_body(slot);
        }
    }

    /// A body, unless it was removed.
    #[inline]
    pub fn body(&self, id: BodyId) -> Option<BodyRef<'_>> {
        self.scene.bodies.resolve(id.0).map(|slot| BodyRef { scene: &self.scene, slot })
    }

    /// Replaces a body's description, and wakes it if the description differs.
    pub fn set_body(&mut self, id: BodyId, desc: BodyDesc) -> Result<(), Error> {
        let slot = self.editable_slot(id)?;
        desc.check()?;
        if desc != self.scene.bodies[slot].desc {
            self.edit().set_body(slot, desc);
        }
        Ok(())
    }

    /// Teleports a body, and wakes it and what it touched.
    pub fn set_pose(&mut self, id: BodyId, pose: Pose) -> Result<(), Error> {
        self.set_world_pose(id, WorldPose::of(pose, self.origin()))
    }

    /// As [`set_pose`](Self::set_pose), to a pose that does not depend on the origin.
    pub fn set_world_pose(&mut self, id: BodyId, pose: WorldPose) -> Result<(), Error> {
        let (slot, pose) = (self.editable_slot(id)?, pose.checked()?);
        let scene = self.edit();
        scene.bodies[slot].place(pose);
        scene.mark_pose_changed(slot);
        Ok(())
    }

    /// Sets a body's velocity, and wakes it if the velocity differs.
    pub fn set_velocity(&mut self, id: BodyId, velocity: Velocity) -> Result<(), Error> {
        let slot = self.editable_slot(id)?;
        velocity.check()?;
        if self.scene.bodies[slot].velocity != twist(velocity) {
            let scene = self.edit();
            scene.bodies[slot].velocity = twist(velocity);
            scene.mark_velocity_changed(slot);
        }
        Ok(())
    }

    /// Wakes a body's island.
    pub fn wake_body(&mut self, id: BodyId) -> Result<(), Error> {
        self.editable_slot(id).map(|slot| self.edit().wake(slot))
    }

    /// Puts a body to sleep, with the whole of its island.
    pub fn sleep_body(&mut self, id: BodyId) -> Result<(), Error> {
        let slot = self.editable_slot(id)?;
        let scene = self.edit();
        // Pending edits come first, since they could wake the island again.
        scene.apply_edits();
        if let Some(island) = scene.graph.node(slot).island {
            scene.put_to_sleep(island);
        }
        Ok(())
    }

    /// The slot of a body that has not been removed.
    pub(super) fn body_slot(&self, id: BodyId) -> Result<Slot<Body>, Error> {
        self.scene.bodies.resolve(id.0).ok_or(Error::Removed("body"))
    }

    /// The slot of a body that has not been removed, and is not the ground.
    fn editable_slot(&self, id: BodyId) -> Result<Slot<Body>, Error> {
        let slot = self.body_slot(id)?;
        if slot == GROUND {
            return Err(Error::invalid("body", "the ground", "one that was added"));
        }
        Ok(slot)
    }
}

fn twist(velocity: Velocity) -> Twist {
    Twist::new(velocity.linear.into(), velocity.angular.into())
}
