//! Tells this run's snapshots from those of other runs, and remembers which entities earlier
//! restores have matched or spawned, so that the same snapshot can be restored again.

use std::hash::{BuildHasher, RandomState};

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::EntityHashMap;
use bevy::platform::time::Instant;
use bevy::prelude::*;

use super::entity_map::EntityMap;

/// Where and when a snapshot was taken.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// The id of the run. For a file of version 1, the file's checksum stands in for it.
    pub run: u64,
    /// The world's change tick. A file of version 1 has none, and no names of entities either.
    pub tick: Option<Tick>,
}

/// This run's id, and the entity maps of its restores so far.
#[derive(Resource)]
pub(crate) struct RestoreHistory {
    run: u64,
    /// The entities of the last other run whose snapshot was restored.
    foreign: Option<ForeignEntities>,
    /// From the entities of this run that were despawned to those that a restore put in their place.
    respawned: EntityHashMap<Entity>,
}

/// The map from the entities of another run to those of this one.
struct ForeignEntities {
    run: u64,
    entities: EntityHashMap<Entity>,
}

/// Marks an entity that a restore has spawned. Its ticks do not show that it was spawned as part of
/// physics, because it gets its components one at a time.
#[derive(Component)]
pub(super) struct SpawnedByRestore;

impl Default for RestoreHistory {
    /// Draws a random id for the run. On the web the hasher has no seed, so the time goes in too.
    fn default() -> Self {
        let run = RandomState::new().hash_one(Instant::now());
        Self { run, foreign: None, respawned: default() }
    }
}

impl RestoreHistory {
    /// The origin of a snapshot that this run takes at `tick`.
    pub(super) fn origin_at(&self, tick: Tick) -> Origin {
        Origin { run: self.run, tick: Some(tick) }
    }

    /// Whether a snapshot was taken in this run.
    pub(super) fn is_own(&self, origin: Origin) -> bool {
        origin.run == self.run
    }

    fn foreign(&self, origin: Origin) -> Option<&ForeignEntities> {
        self.foreign.as_ref().filter(|foreign| foreign.run == origin.run)
    }

    /// When a snapshot was taken, if that was in this run.
    pub(super) fn tick_of(&self, origin: Origin) -> Option<Tick> {
        origin.tick.filter(|_| self.is_own(origin))
    }

    /// The living entity that is known to stand for one of a snapshot: itself in its own run, or the
    /// one that an earlier restore chose.
    pub(super) fn find(&self, origin: Origin, entity: Entity, world: &World) -> Option<Entity> {
        let exists = |entity| world.get_entity(entity).is_ok();
        let found = match self.is_own(origin) {
            true if exists(entity) => entity,
            true => *self.respawned.get(&entity)?,
            false => *self.foreign(origin)?.entities.get(&entity)?,
        };
        exists(found).then_some(found)
    }

    /// Remembers the entity map of a restore that has just ended.
    pub(super) fn add(world: &mut World, origin: Origin, map: &EntityMap) {
        if map.is_identity() {
            return;
        }
        world.resource_scope(|world, history: Mut<Self>| {
            let Self { foreign, respawned, .. } = history.into_inner();
            let entities = if map.is_foreign {
                foreign.take_if(|foreign| foreign.run != origin.run);
                let new = ForeignEntities { run: origin.run, entities: default() };
                &mut foreign.get_or_insert(new).entities
            } else {
                respawned
            };
            entities.retain(|_, &mut entity| world.get_entity(entity).is_ok());
            entities.extend(&map.entities);
        });
    }
}
