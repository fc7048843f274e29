//! A one-to-one pairing of a snapshot's entities (*stored*) with the world's (*present*), which a
//! restore builds up to learn which entity stands for which. It does not touch the world.

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;

/// Pairs of an entity of the snapshot and one of the world. No entity is in two pairs.
#[derive(Default)]
pub(super) struct Pairs {
    /// From the snapshot's entity to the world's.
    pub found: EntityHashMap<Entity>,
    /// The world's entities that are in a pair.
    pub taken: EntityHashSet,
}

impl Pairs {
    /// Whether this entity of the snapshot is in a pair.
    pub fn has(&self, stored: Entity) -> bool {
        self.found.contains_key(&stored)
    }

    /// Adds a pair, unless either entity is in one already. Returns whether it was added.
    pub fn join(&mut self, stored: Entity, present: Entity) -> bool {
        let is_free = !self.has(stored) && self.taken.insert(present);
        if is_free {
            self.found.insert(stored, present);
        }
        is_free
    }

    /// Removes the pair of this entity of the snapshot.
    pub fn split(&mut self, stored: Entity) {
        if let Some(present) = self.found.remove(&stored) {
            self.taken.remove(&present);
        }
    }
}
