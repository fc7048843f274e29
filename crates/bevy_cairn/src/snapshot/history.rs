//! Tells this run's snapshots from those of other runs, and remembers which entities earlier
//! restores have matched or spawned, so that the same snapshot can be restored again.
//!
//! A *run* is the life of one app. A snapshot or an entity of another run is *foreign*. Of the
//! world, this code writes only the `RestoreHistory` resource.

use std::hash::{BuildHasher, RandomState};

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::EntityHashMap;
use bevy::platform::time::Instant;
use bevy::prelude::*;

use super::entity_map::EntityMap;

/// In which run, and when, a snapshot was taken.
#[derive(Clone, Copy)]
pub(super) struct Provenance {
    /// The id of the run. A file of format version 1 has none, so its checksum is used instead.
    pub run: u64,
    /// The world's change tick, by which a restore in the same run tells what has been spawned or
    /// added since. `None` marks a file of format version 1, which stores neither a tick nor the
    /// `Name` components that help to match entities.
    pub tick: Option<Tick>,
}

/// This run's id, and the entity maps of its restores so far.
#[derive(Resource)]
pub(crate) struct RestoreHistory {
    run: u64,
    /// The entities of the last other run whose snapshot was restored.
    foreign: Option<ForeignEntities>,
    /// Maps each despawned entity of this run to the entity that a restore put in its place.
    respawned: EntityHashMap<Entity>,
}

/// The map from the entities of another run to those of this one.
struct ForeignEntities {
    run: u64,
    entities: EntityHashMap<Entity>,
}

/// Marks an entity that a restore has spawned as belonging to physics. Restoring a foreign snapshot
/// despawns the entities that belong to physics and are not in it. They are usually recognised by a
/// physics component that was added at the tick of their spawn. That test can miss these, since a
/// restore spawns an entity first and inserts its components later.
#[derive(Component)]
pub(super) struct SpawnedByRestore;

impl Default for RestoreHistory {
    /// Draws a random id for the run. On the web the hasher has no seed, so the time is hashed too.
    fn default() -> Self {
        let run = RandomState::new().hash_one(Instant::now());
        Self { run, foreign: None, respawned: default() }
    }
}

impl RestoreHistory {
    /// The provenance of a snapshot that this run takes at `tick`.
    pub(super) fn provenance_at(&self, tick: Tick) -> Provenance {
        Provenance { run: self.run, tick: Some(tick) }
    }

    /// Whether a snapshot was taken in this run.
    pub(super) fn is_own(&self, provenance: Provenance) -> bool {
        provenance.run == self.run
    }

    /// The entity map of the run of `provenance`, if that is the last foreign run that was restored.
    fn foreign(&self, provenance: Provenance) -> Option<&ForeignEntities> {
        self.foreign.as_ref().filter(|foreign| foreign.run == provenance.run)
    }

    /// The change tick of a snapshot, if the snapshot was taken in this run.
    pub(super) fn tick_of(&self, provenance: Provenance) -> Option<Tick> {
        provenance.tick.filter(|_| self.is_own(provenance))
    }

    /// The living entity that is known to stand for a snapshot's `entity`. That is `entity` itself
    /// if it is of this run and still lives, and otherwise the entity that an earlier restore
    /// chose.
    pub(super) fn find(
        &self,
        provenance: Provenance,
        entity: Entity,
        world: &World,
    ) -> Option<Entity> {
        let exists = |entity| world.get_entity(entity).is_ok();
        let found = match self.is_own(provenance) {
            true if exists(entity) => entity,
            true => *self.respawned.get(&entity)?,
            false => *self.foreign(provenance)?.entities.get(&entity)?,
        };
        exists(found).then_some(found)
    }

    /// Remembers the entity map of a restore that has just ended. `map.is_foreign` is the opposite
    /// of [`Self::is_own`] for this `provenance`.
    pub(super) fn add(world: &mut World, provenance: Provenance, map: &EntityMap) {
        if map.is_identity() {
            return;
        }
        world.resource_scope(|world, history: Mut<Self>| {
            let Self { foreign, respawned, .. } = history.into_inner();
            let entities = if map.is_foreign {
                foreign.take_if(|foreign| foreign.run != provenance.run);
                let new = ForeignEntities { run: provenance.run, entities: default() };
                &mut foreign.get_or_insert(new).entities
            } else {
                respawned
            };
            // Entries that lead to despawned entities are dropped, or they would pile up.
            entities.retain(|_, &mut entity| world.get_entity(entity).is_ok());
            entities.extend(&map.entities);
        });
    }
}
