//! Restores a snapshot. It writes the hierarchy, the components and resources that snapshots hold,
//! the origin and the `RestoreHistory`, and has [`worlds`] put back the engines, registries and
//! clocks. It also spawns the entities that are missing, and despawns those that are newer than the
//! snapshot.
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
use super::one_world;
use super::records::EntityRecord;
use super::types::SnapshotTypes;
use super::worlds::{self, Scope};
use crate::InputError;
use crate::body::{ExactPosition, RigidBody};
use crate::collider::{Collider, ColliderConstructorHierarchy, ColliderOf};
use crate::limits::MAX_NESTING;
use crate::origin::move_origin;
use crate::registry::Mark;
use crate::sync;
use crate::worlds::Worlds;

/// Restores a snapshot, and returns the map from its entities to the world's, where they differ.
/// After an error nothing has been restored, though the origin may have moved and moved back.
pub(super) fn restore(
    world: &mut World,
    contents: &Contents,
) -> Result<EntityHashMap<Entity>, InputError> {
    let Some(first) = contents.worlds.first() else {
        return Err(InputError::invalid("the snapshot", "empty", "of a world that existed"));
    };
    sync::assign_worlds(world);
    let worlds = world.resource::<Worlds>();
    let (origin, existed) = (worlds.origin(), Vec::from_iter(worlds.states.subs.keys().copied()));
    // Entities are matched by their places, so those must be relative to the same origin.
    move_origin(world, first.engine.origin().0)?;
    let matching =
        Matching::new(world, contents).inspect_err(|_| _ = move_origin(world, origin.0))?;
    let map = &matching.map;

    // The hierarchy comes first, so that no despawn takes along an entity that is to stay.
    let mut records: Vec<_> = contents.records.iter().collect();
    if !map.is_identity() {
        records.sort_by_key(|record| record.child_index);
    }
    let (outer, inner): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|record| one_world::stays(world, contents, record, map));
    inner.into_iter().for_each(|record| restore_hierarchy(world, record, map));
    for record in &outer {
        if one_world::is_in_cycle(world, map.get(record.entity)) {
            restore_hierarchy(world, record, map);
        }
    }

    let tracked = contents.records.iter().filter(|record| record.is_tracked());
    let members: Option<Vec<_>> =
        (contents.scope != Scope::All).then(|| tracked.map(|it| map.get(it.entity)).collect());
    let tick = world.resource::<RestoreHistory>().tick_of(contents.provenance);
    let visitors = tick.map_or(default(), |tick| {
        one_world::send_back_visitors(world, contents, &matching.unmatched, tick)
    });
    world.resource_scope(|world, mut types: Mut<SnapshotTypes>| {
        remove_unmatched(world, contents, &matching, &visitors, &types);
        types.restore(world, &contents.columns, map, &matching.unmatched, members.as_deref());
    });
    world.flush();

    let has_called_back =
        worlds::restore_homes(&mut world.resource_mut(), contents, map, &matching.unmatched);
    worlds::restore(world, contents, map, &existed);
    let carried = one_world::carried(world, contents, &outer, map);
    mark_disagreements(world, contents, &matching, carried);
    if let Some(members) = members {
        if let Some(tick) = tick.filter(|_| has_called_back) {
            let followers = one_world::followers(world, contents.scope.mapped(map), &members, tick);
            for follower in followers {
                if world.get_entity(follower).is_ok() {
                    despawn_keeping_older(world, follower, tick);
                }
            }
        }
        // The other worlds share the origin, and go on as they were.
        move_origin(world, origin.0)?;
    }
    RestoreHistory::add(world, contents.provenance, map);
    Ok(matching.map.entities.into_iter().filter(|(old, new)| old != new).collect())
}

/// Marks the entities as dirty that the restored engines may not agree with, among them those that
/// a moved ancestor has `carried`.
fn mark_disagreements(
    world: &mut World,
    contents: &Contents,
    matching: &Matching,
    carried: Vec<Entity>,
) {
    let (map, toggled) = (&matching.map, matching.toggled(world));
    let scope = contents.scope.mapped(map);
    let stale = world.run_system_cached_with(find_stale_owners, scope).unwrap_or_default();
    let worlds = world.resource_mut::<Worlds>().into_inner();
    let moved = contents.records.iter().filter(|record| record.has_pending_move);
    let moved = moved.map(|record| map.get(record.entity)).chain(carried);
    worlds.marks.extend(moved.map(|entity| (entity, Mark::Reparented)));
    for mark in [Mark::DirtySubtree, Mark::DirtyJoint] {
        worlds.marks.extend(toggled.iter().map(|&entity| (entity, mark)));
    }
    worlds.marks.extend(stale.into_iter().map(|entity| (entity, Mark::Dirty)));
}

/// The entities within `scope` whose `ColliderOf`, which snapshots do not hold, disagrees with the
/// restored registry.
fn find_stale_owners(
    In(scope): In<Scope>,
    colliders: Query<
        (Entity, Option<&ColliderOf>, Has<Collider>),
        Or<(With<Collider>, With<ColliderOf>)>,
    >,
    worlds: Res<Worlds>,
) -> Vec<Entity> {
    let is_stale = |&(entity, of, is_collider): &(Entity, Option<&ColliderOf>, bool)| {
        let Some(world) = worlds.of(entity).filter(|it| scope.has(it.name)) else { return false };
        match world.registry.colliders.get(&entity) {
            Some(entry) => entry.owner != of.map(|of| of.body),
            // A collider that is not in the engine is dirty already, or waits for a fault to be
            // fixed.
            None => !is_collider,
        }
    };
    colliders.iter().filter(is_stale).map(|(entity, ..)| entity).collect()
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
    visitors: &EntityHashSet,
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
    for &id in matching.unmatched.iter().filter(|it| !visitors.contains(*it)) {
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
