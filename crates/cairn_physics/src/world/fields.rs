//! The world's methods that add, change and remove fields, and that tell what they are like at a point.
//!
//! A *field* is a region of gravity, wind or water. Each edit of one checks its input, and writes
//! only the scene, through `edit`, which marks the solver's assembled constraints as stale.

use glam::{Vec3, Vec3A};

use super::World;
use crate::field::{Surface, gravity_at};
use crate::pipeline::environment::reaches_body;
use crate::{BodyId, Error, FieldDesc, FieldId};

impl World {
    /// Adds a field, and wakes the bodies in it.
    pub fn add_field(&mut self, desc: FieldDesc) -> Result<FieldId, Error> {
        let slot = self.edit().add_field(desc.checked()?);
        Ok(FieldId(self.scene.fields.pool.handle(slot)))
    }

    /// Replaces a field's description, and wakes the bodies in it if the description differs.
    pub fn set_field(&mut self, id: FieldId, desc: FieldDesc) -> Result<(), Error> {
        let slot = self.scene.fields.pool.resolve(id.0).ok_or(Error::Removed("field"))?;
        let desc = desc.checked()?;
        if desc != self.scene.fields.pool[slot] {
            self.edit().set_field(slot, desc);
        }
        Ok(())
    }

    /// Removes a field, if it is there, and wakes the bodies that were in it.
    pub fn remove_field(&mut self, id: FieldId) {
        if let Some(slot) = self.scene.fields.pool.resolve(id.0) {
            self.edit().remove_field(slot);
        }
    }

    /// The simulated time in seconds, which sets the phase of waves. Each step adds its length.
    pub fn time(&self) -> f64 {
        self.scene.time
    }

    /// Sets the [time](Self::time), so that waves keep in step with another clock.
    pub fn set_time(&mut self, time: std::time::Duration) {
        self.scene.time = time.as_secs_f64();
    }

    /// The acceleration of gravity at a point in m/s², whatever the fields' layers.
    pub fn gravity_at(&self, point: Vec3) -> Vec3 {
        let point = self.origin() + Vec3A::from(point);
        let local = gravity_at(&self.scene.fields.near_point(point), point, |_| true);
        local.map_or(self.settings().gravity, |it| it.acceleration.into())
    }

    /// The acceleration of gravity where a body is, in m/s² and before its gravity scale. For a body
    /// that was removed it is the world's.
    pub fn gravity_on(&self, id: BodyId) -> Vec3 {
        let local =
            self.body_slot(id).ok().filter(|_| self.scene.fields.is_used).and_then(|slot| {
                let center = self.scene.bodies[slot].center;
                gravity_at(&self.scene.fields.near_point(center), center, |it| {
                    reaches_body(&self.scene, slot, it)
                })
            });
        local.map_or(self.settings().gravity, |it| it.acceleration.into())
    }

    /// How far a point is under the surface of water, waves included, in metres. It is `None` out of
    /// the water.
    pub fn water_depth_at(&self, point: Vec3) -> Option<f32> {
        let point = self.origin() + Vec3A::from(point);
        let surface = Surface::deepest(self.scene.fields.near_point(point).into_iter(), point)?;
        Some(surface.depth + surface.height_at(Vec3A::ZERO, self.time())).filter(|&it| it >= 0.0)
    }
}
