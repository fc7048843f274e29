//! Restores a snapshot. It writes the hierarchy, the components and resources that snapshots hold,
//! the origin, the registry, the engine and the physics clock. It also spawns the entities that are
//! missing, despawns those that are newer than the snapshot, and sets the reported contacts, the
//! count of steps and the `RestoreHistory`.
//!
//! The *registry* holds the engine's id for each entity, and the lists of entities that are
//! *dirty*, and so must be handed to the engine again. A snapshot holds the components of the
//! *tracked* entities, such as bodies, colliders and joints. It has a *record* of the place in the
//! hierarchy of each of them, and of their untracked ancestors.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;

use super::contents::Contents;
use super::entity_map::EntityMap;
use super::history::RestoreHistory;
use super::matching::{Matching, belongs_to_physics};
use super::records::EntityRecord;
use super::types::SnapshotTypes;
use crate::InputError;
use crate::body::{ExactPosition, RigidBody};
use crate::collider::{Collider, ColliderConstructorHierarchy, ColliderOf};
use crate::engine::{Engine, entity};
use crate::limits::MAX_NESTING;
use crate::origin::move_origin;
use crate::registry::{Registry, StoredRegistry};
use crate::stats::SolverStats;

/// Restores a snapshot, and returns the map from its entities to the world's, where they differ.
/// After an error nothing has been restored, though the origin may have moved and moved back.
pub(super) fn restore(
    world: &mut World,
    contents: &Contents,
) -> Result<EntityHashMap<Entity>, InputError> {
    // Entities are matched by their places, so those must be relative to the same origin.
    let origin = world.resource::<Engine>().origin();
    move_origin(world, contents.engine.origin().0)?;
    let matching =
        Matching::new(world, contents).inspect_err(|_| _ = move_origin(world, origin.0))?;
    let map = &matching.map;

    // The hierarchy comes first, so that no despawn takes along an entity that is to stay.
    let mut records: Vec<_> = contents.records.iter().collect();
    if !map.is_identity() {
        records.sort_by_key(|record| record.child_index);
    }
    records.into_iter().for_each(|record| restore_hierarchy(world, record, map));
    world.resource_scope(|world, mut types: Mut<SnapshotTypes>| {
        remove_unmatched(world, contents, &matching, &types);
        types.restore(world, &contents.columns, map, &matching.unmatched);
    });
    world.flush();

    // Replacing the registry also drops the dirty marks that the writes above have caused. Then the
    // entities that the restored engine does not agree with are marked.
    let mut registry = match map.is_identity() {
        true => contents.registry.clone(),
        false => StoredRegistry::of(&contents.registry)
            .into_registry(|it| map.get(it), Some(&contents.registry)),
    };
    let moved = contents.records.iter().filter(|record| record.has_pending_move);
    registry.reparented.extend(moved.map(|record| map.get(record.entity)));
    matching.toggled(world).into_iter().for_each(|entity| registry.mark_subtree_dirty(entity));
    mark_stale_owners(world, &mut registry);
    *world.resource_mut() = registry;
    *world.resource_mut() = contents.reported.clone();
    let mut engine = world.resource_mut::<Engine>();
    engine.restore(&contents.engine);
    if !map.is_identity() {
        engine.map_user_data(|data| entity(data).map_or(data, |it| map.get(it).to_bits()));
    }
    crate::time::rewind(&mut world.get_resource_or_init(), contents.elapsed.0);
    world.get_resource_or_init::<SolverStats>().step = contents.elapsed.1;

    RestoreHistory::add(world, contents.origin, map);
    Ok(matching.map.entities.into_iter().filter(|(old, new)| old != new).collect())
}

/// Marks each entity as dirty whose `ColliderOf`, which snapshots do not hold, disagrees with the
/// restored registry.
fn mark_stale_owners(world: &mut World, registry: &mut Registry) {
    let mut colliders = world.query_filtered::<EntityRef, Or<(With<Collider>, With<ColliderOf>)>>();
    for entity in colliders.iter(world) {
        let owner = entity.get::<ColliderOf>().map(|of| of.body);
        let is_stale = match registry.colliders.get(&entity.id()) {
            Some(entry) => entry.owner != owner,
            // A collider that is not in the engine is dirty already, or waits for a fault to be
            // fixed.
            None => !entity.contains::<Collider>(),
        };
        if is_stale {
            registry.dirty.insert(entity.id());
        }
    }
}

/// Gives a record's entity its parent and its `Disabled`, and an untracked ancestor its
/// place.
fn restore_hierarchy(world: &mut World, record: &EntityRecord, map: &EntityMap) {
    let Ok(mut entity) = world.get_entity_mut(map.get(record.entity)) else { return };
    let parent = record.parent.map(|parent| map.get(parent));
    if entity.get::<ChildOf>().map(ChildOf::parent) != parent {
        match parent {
            Some(parent) => entity.insert(ChildOf(parent)),
            None => entity.remove::<ChildOf>(),
        };
    }
    if entity.contains::<Disabled>() != record.disabled {
        if record.disabled {
            entity.insert(Disabled)
        } else {
            entity.remove::<Disabled>()
        };
    }
    if let Some(transform) =
        record.ancestor_transform.filter(|transform| Some(transform) != entity.get())
    {
        entity.insert(transform);
    }
    if let Some(position) = record.ancestor_position {
        entity.insert(ExactPosition::known(position));
    }
}

/// Deals with the tracked entities that are not in this snapshot. Entities that were spawned after
/// it are despawned, and older ones lose the components that they have gained.
///
/// A snapshot of another run of the app has no change tick that tells which entities are newer.
/// Then the entities that were spawned for physics ([`belongs_to_physics`]) are despawned, and the
/// rest lose what they have gained since they were spawned.
fn remove_unmatched(
    world: &mut World,
    contents: &Contents,
    matching: &Matching,
    types: &SnapshotTypes,
) {
    if matching.unmatched.is_empty() {
        return;
    }
    let map_entity = |entity: &Entity| matching.map.get(*entity);
    let ancestors = contents.records.iter().filter(|record| !record.is_tracked());
    let ancestors: EntityHashSet = ancestors.map(|record| map_entity(&record.entity)).collect();
    // A scene with a `ColliderConstructorHierarchy` in the snapshot was still loading then. Its
    // meshes are newer than the snapshot, but only lose the colliders that they have been given.
    let loading: EntityHashSet =
        contents.values::<ColliderConstructorHierarchy>().keys().map(map_entity).collect();
    for &id in &matching.unmatched {
        let Ok(entity) = world.get_entity(id) else { continue };
        let (spawned, now) = (entity.spawn_tick(), world.read_change_tick());
        let is_new = match matching.tick {
            Some(tick) => spawned.is_newer_than(tick, now),
            None => belongs_to_physics(entity),
        };
        let above = std::iter::successors(Some(id), |&it| Some(world.get::<ChildOf>(it)?.parent()));
        let is_loading_scene = !entity.contains::<RigidBody>()
            && above.take(MAX_NESTING).any(|it| loading.contains(&it));
        if is_new && !is_loading_scene && !ancestors.contains(&id) {
            let older = matching.tick.unwrap_or(Tick::new(spawned.get().wrapping_sub(1)));
            despawn_keeping_older(world, id, older);
        } else {
            let mut entity = world.entity_mut(id);
            types.remove_newer(entity.remove::<ColliderOf>(), matching.tick.unwrap_or(spawned));
        }
    }
}

/// Despawns an entity and its descendants. Descendants that existed at `tick`, such as a camera
/// that has since been put into a car, only lose their parent.
fn despawn_keeping_older(world: &mut World, root: Entity, tick: Tick) {
    let (mut pending, now) = (vec![root], world.read_change_tick());
    while let Some(entity) = pending.pop() {
        for child in world.get::<Children>(entity).map_or(Vec::new(), |children| children.to_vec())
        {
            match world.entity(child).spawn_tick().is_newer_than(tick, now) {
                true => pending.push(child),
                false => _ = world.entity_mut(child).remove::<ChildOf>(),
            }
        }
    }
    world.despawn(root);
}
