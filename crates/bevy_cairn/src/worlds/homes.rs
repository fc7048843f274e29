//! Records which world each entity is in. `sync::membership` keeps the record true to the ECS, and a
//! restore of a snapshot sets it. Everything else only reads it, or queues entities to be looked at.

use bevy::ecs::entity::{EntityHashMap, EntityIndexSet};
use bevy::prelude::*;

use super::InWorld;

/// The *home* of each entity, which is the world that it is in. It is `None` for an entity that
/// names a world that does not exist.
#[derive(Default)]
pub(crate) struct Homes {
    /// The entities that are not in the default world. An app with one world has none.
    homes: EntityHashMap<Option<InWorld>>,
    /// The entities that, with their descendants, may belong in another world now.
    pub queued: EntityIndexSet,
    /// The entities that name a world that does not exist, until they are reported.
    pub misnamed: Vec<Entity>,
    /// Whether a world has come or gone, so that every name must be checked again.
    pub worlds_changed: bool,
    /// Whether any entity has ever named a world, or been one. Until then nothing is queued.
    pub is_in_use: bool,
}

impl Homes {
    #[inline]
    pub fn of(&self, entity: Entity) -> Option<InWorld> {
        self.homes.get(&entity).copied().unwrap_or(Some(InWorld::Default))
    }

    /// The home of each entity that is not in the default world.
    pub fn all(&self) -> &EntityHashMap<Option<InWorld>> {
        &self.homes
    }

    /// Sets an entity's home, and returns the old one.
    pub fn set(&mut self, entity: Entity, home: Option<InWorld>) -> Option<InWorld> {
        let old = match home {
            Some(InWorld::Default) => self.homes.remove(&entity),
            _ => self.homes.insert(entity, home),
        };
        old.unwrap_or(Some(InWorld::Default))
    }

    /// Has the home of an entity and of its descendants worked out again.
    pub fn queue(&mut self, entity: Entity) {
        if self.is_in_use {
            self.queued.insert(entity);
        }
    }

    /// As [`queue`](Self::queue), for an entity that names a world or is one.
    pub fn queue_name(&mut self, entity: Entity) {
        self.is_in_use = true;
        self.queue(entity);
    }
}
