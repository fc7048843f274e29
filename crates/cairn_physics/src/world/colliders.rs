//! The world's methods that add, change, read and remove colliders.
//!
//! Each edit checks its input, and writes only the scene, through `edit`, which marks the solver's
//! assembled constraints as stale.

use super::{ColliderRef, World};
use crate::{BodyId, ColliderDesc, ColliderId, Error};

impl World {
    /// Fixes a collider to a body.
    pub fn add_collider(&mut self, body: BodyId, desc: ColliderDesc) -> Result<ColliderId, Error> {
        let (body, desc) = (self.body_slot(body)?, desc.checked()?);
        let slot = self.edit().add_collider(body, desc);
        Ok(ColliderId(self.scene.colliders.handle(slot)))
    }

    /// Removes a collider, if it is there, and wakes what it touched.
    pub fn remove_collider(&mut self, id: ColliderId) {
        if let Some(slot) = self.scene.colliders.resolve(id.0) {
            self.edit().remove_collider(slot);
        }
    }

    /// A collider, unless it was removed.
    pub fn collider(&self, id: ColliderId) -> Option<ColliderRef<'_>> {
        self.scene.colliders.resolve(id.0).map(|slot| ColliderRef { scene: &self.scene, slot })
    }

    /// All colliders.
    pub fn colliders(&self) -> impl Iterator<Item = ColliderRef<'_>> {
        self.scene.colliders.iter().map(|(slot, _)| ColliderRef { scene: &self.scene, slot })
    }

    /// Replaces a collider's description, and wakes what it touches if the description differs.
    pub fn set_collider(&mut self, id: ColliderId, desc: ColliderDesc) -> Result<(), Error> {
        let slot = self.scene.colliders.resolve(id.0).ok_or(Error::Removed("collider"))?;
        let (desc, gravity) = (desc.checked()?, self.config.settings.gravity);
        if desc != self.scene.colliders[slot].desc {
            self.edit().set_collider(slot, desc, gravity);
        }
        Ok(())
    }
}
