//! The parts of a restore that only a snapshot of one world needs, since the other worlds go on as
//! they are. They write `InWorld`s and marks, and despawn entities.
//!
//! A *member* is an entity whose components the snapshot holds. An *outer ancestor* is an entity
//! above a member that was itself in another world.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;

use super::contents::Contents;
use super::entity_map::EntityMap;
use super::history::RestoreHistory;
use super::matching::list_tracked;
use super::records::EntityRecord;
use super::worlds::Scope;
use crate::limits::MAX_NESTING;
use crate::sync;
use crate::worlds::{InWorld, Worlds};

/// Whether a record is of an outer ancestor that still has a place, and so is to stay there.
pub(super) fn stays(
    world: &World,
    contents: &Contents,
    record: &EntityRecord,
    map: &EntityMap,
) -> bool {
    let is_outer = !contents.scope.has_home(contents.home_of(record.entity));
    is_outer && world.get::<Transform>(map.get(record.entity)).is_some()
}

/// Whether an entity is among its own ancestors, as an outer ancestor is that has since been put
/// below a member.
pub(super) fn is_in_cycle(world: &World, entity: Entity) -> bool {
    let parent = |&child: &Entity| Some(world.get::<ChildOf>(child)?.parent());
    std::iter::successors(parent(&entity), parent).take(MAX_NESTING).any(|it| it == entity)
}

/// The entities that hang from the `outer` ancestors, if any of those has moved since the snapshot.
/// They go with it, as they would if it were moved now.
pub(super) fn carried(
    world: &World,
    contents: &Contents,
    outer: &[&EntityRecord],
    map: &EntityMap,
) -> Vec<Entity> {
    let has_moved = |record: &&EntityRecord| {
        let entity = map.get(record.entity);
        world.get(entity) != record.ancestor_transform.as_ref()
            || world.get(entity).map(ChildOf::parent) != record.parent.map(|it| map.get(it))
    };
    if !outer.iter().any(has_moved) {
        return Vec::new();
    }
    let outer: EntityHashSet = outer.iter().map(|record| record.entity).collect();
    let inner = contents.records.iter().filter(|record| !outer.contains(&record.entity));
    let hanging = inner.filter(|record| record.parent.is_some_and(|it| outer.contains(&it)));
    hanging.map(|record| map.get(record.entity)).collect()
}

/// Sends each of the `unmatched` entities that was in another world at `tick` back there, and returns
/// them. If that world is gone, they are then in none.
pub(super) fn send_back_visitors(
    world: &mut World,
    contents: &Contents,
    unmatched: &[Entity],
    tick: Tick,
) -> EntityHashSet {
    let now = world.read_change_tick();
    let is_visitor = |&entity: &Entity| {
        let is_older = |it: EntityRef| !it.spawn_tick().is_newer_than(tick, now);
        world.get_entity(entity).is_ok_and(is_older)
            && !contents.scope.has_home(contents.home_of(entity))
    };
    let visitors: EntityHashSet = unmatched.iter().copied().filter(is_visitor).collect();
    for &entity in unmatched.iter().filter(|it| visitors.contains(*it)) {
        let history = world.resource::<RestoreHistory>();
        let present = |it| history.find(contents.provenance, it, world).unwrap_or(it);
        let home = contents.home_of(entity).map_or(InWorld::NOWHERE, |home| home.map(present));
        if !world.get::<ChildOf>(entity).is_some_and(|it| visitors.contains(&it.parent())) {
            world.entity_mut(entity).insert(home);
        }
    }
    visitors
}

/// The entities that were spawned after `tick` and have come along with a member that was called
/// back, as its colliders and joints do.
pub(super) fn followers(
    world: &mut World,
    scope: Scope,
    members: &[Entity],
    tick: Tick,
) -> Vec<Entity> {
    // The restore has set the members' homes itself, so no move has made their joints follow.
    world.resource_mut::<Worlds>().homes.worlds_changed = true;
    sync::assign_worlds(world);
    let (members, now) = (EntityHashSet::from_iter(members.iter().copied()), world.change_tick());
    let present = world.run_system_cached_with(list_tracked, scope).unwrap_or_default();
    let others = present.into_iter().map(|it| it.0).filter(|it| !members.contains(it));
    others.filter(|&it| world.entity(it).spawn_tick().is_newer_than(tick, now)).collect()
}
