//! The map from a snapshot's entities to those of the world that it is restored into. They differ
//! if an entity has been respawned, or if the snapshot is from another run of the app. `matching`
//! builds the map, and a restore passes every stored `Entity` through it.

use bevy::ecs::entity::{EntityHashMap, EntityIndex};
use bevy::prelude::*;

/// Gives the entity of the world for each entity of a snapshot.
#[derive(Default)]
pub(super) struct EntityMap {
    /// For a snapshot of this run of the app, only the entities that differ. For a snapshot of
    /// another run, all entities.
    pub entities: EntityHashMap<Entity>,
    /// Whether the snapshot is from another run of the app.
    pub is_foreign: bool,
}

impl EntityMap {
    /// Whether every entity maps to itself.
    pub fn is_identity(&self) -> bool {
        !self.is_foreign && self.entities.is_empty()
    }

    /// Maps an entity. A component from another run may refer to an entity that the snapshot does
    /// not hold, and whose id could mean an unrelated entity here. Such an entity gets an index
    /// near the highest, which no living entity has.
    pub fn get(&self, entity: Entity) -> Entity {
        let dangling = || {
            let index =
                EntityIndex::from_raw_u32(u32::MAX - 2 - (entity.index_u32() & u32::MAX >> 2))?;
            let is_unknown = self.is_foreign && entity != Entity::PLACEHOLDER;
            is_unknown.then(|| Entity::from_index_and_generation(index, entity.generation()))
        };
        self.entities.get(&entity).copied().or_else(dangling).unwrap_or(entity)
    }
}

impl EntityMapper for &EntityMap {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        self.get(source)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}
