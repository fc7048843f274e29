//! What a snapshot holds, and how that is copied from the world. A capture changes no physics
//! state.

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;

use super::columns::Column;
use super::history::{Provenance, RestoreHistory};
use super::records::{EntityRecord, record_entities};
use super::types::SnapshotTypes;
use super::worlds::{self, Scope, WorldCopy};
use crate::sync;
use crate::worlds::{InWorld, Worlds};

/// The data of a [`PhysicsSnapshot`](crate::PhysicsSnapshot).
pub(super) struct Contents {
    /// The run of the app that took the snapshot, and its change tick.
    pub provenance: Provenance,
    pub scope: Scope,
    /// The worlds within `scope`.
    pub worlds: Vec<WorldCopy>,
    /// The world of each entity that was not in the default one. `None` stands for no world.
    pub homes: EntityHashMap<Option<InWorld>>,
    /// The entities whose components the snapshot holds, such as bodies, colliders and joints, and
    /// then their other ancestors.
    pub records: Vec<EntityRecord>,
    /// The saved values, in one column for each type of component or resource.
    pub columns: Vec<Column>,
}

impl Contents {
    /// Copies the physics state within `scope` out of `world`, and advances the world's change tick.
    pub fn capture(world: &mut World, scope: Scope) -> Self {
        sync::assign_worlds(world);
        let records = world.run_system_cached_with(record_entities, scope).unwrap_or_default();
        let columns = world
            .resource_scope(|world, mut types: Mut<SnapshotTypes>| types.capture(world, scope));
        let homes = world.resource::<Worlds>().homes.all().clone();
        let worlds = worlds::capture(world, scope);
        // Later writes get a newer change tick, so a restore can tell them from captured values.
        let tick = world.increment_change_tick();
        let provenance = world.resource::<RestoreHistory>().provenance_at(tick);
        Self { provenance, scope, worlds, homes, records, columns }
    }

    /// The world that an entity was in, whether the snapshot holds the entity or not.
    pub fn home_of(&self, entity: Entity) -> Option<InWorld> {
        self.homes.get(&entity).copied().unwrap_or(Some(InWorld::Default))
    }

    /// The value of the component `C` for each entity that has it in the snapshot.
    pub fn values<C: TypePath>(&self) -> EntityHashMap<&C> {
        let mut values = EntityHashMap::new();
        for column in self.columns.iter().filter(|column| column.name == C::short_type_path()) {
            for (row, &entity) in column.entities.iter().enumerate() {
                if let Some(value) = column.values.get(row).try_downcast_ref() {
                    values.insert(entity, value);
                }
            }
        }
        values
    }
}
