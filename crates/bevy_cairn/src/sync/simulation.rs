//! The system parameter through which `sync`, which copies the game's edits from the ECS, changes
//! the engine. Its methods keep the engine, the registry and a body's `BodyLink` consistent.
//!
//! The *registry* holds the engine's id for each entity, and the lists of entities to look at
//! again. A `BodyLink` is the component in which a body keeps what physics last knew of it. A
//! *fault* is bad input, which the game is told of by a `PhysicsError`.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Error;

use super::Locator;
use crate::body::BodyLink;
use crate::engine::Engine;
use crate::error::{FaultKind, Faults};
use crate::registry::Registry;

/// Write access to the engine, the registry of its entities, and the list of faults.
#[derive(SystemParam)]
pub(crate) struct Simulation<'w> {
    pub engine: ResMut<'w, Engine>,
    pub registry: ResMut<'w, Registry>,
    pub faults: ResMut<'w, Faults>,
}

impl Simulation<'_> {
    /// Read access for finding an entity's position in `f64`.
    pub fn locator(&self) -> Locator<'_> {
        Locator { engine: &self.engine, registry: &self.registry }
    }

    /// Removes an entity's body from the engine and the registry, if it has one there.
    pub fn remove_body(&mut self, entity: Entity) {
        if let Some(id) = self.registry.bodies.remove(&entity) {
            self.engine.remove_body(id);
            self.registry.body_removed = true;
            self.registry.suspended.remove(&entity);
            self.registry.kinematic_targets.swap_remove(&entity);
        }
    }

    /// Removes a body for bad input, and reports the fault. Any change to the body gives it another
    /// try.
    pub fn reject(&mut self, entity: Entity, link: &mut BodyLink, cause: Error) {
        self.remove_body(entity);
        link.id = None;
        self.faults.report(entity, FaultKind::BodyOrCollider, cause);
    }

    /// Sets a body's stretch: its scale, mirror and shear in the world. If the stretch has changed,
    /// this marks the body's colliders to be stretched again, and returns true.
    pub fn set_stretch(&mut self, entity: Entity, link: &mut BodyLink, stretch: Mat3) -> bool {
        let changed = std::mem::replace(&mut link.stretch, stretch) != stretch;
        if changed {
            self.registry.dirty_subtrees.insert(entity);
        }
        changed
    }
}
