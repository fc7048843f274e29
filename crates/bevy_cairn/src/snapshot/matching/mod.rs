//! Matches the entities of a snapshot with those of the world, at the start of a restore. The only
//! change to the world is that missing entities are spawned.
//!
//! An `Entity` is valid only in the *run*, the life of one app, that made it, and only until it is
//! despawned. Where it is no longer valid, an entity is matched by its *id*, a [`PhysicsId`], and
//! failing that by its [`signature`]: its name, kind, shape and `Transform`.
//!
//! A snapshot holds the components of the [*tracked*](Tracked) entities. It has a *record* for each
//! tracked entity, followed by one for each of their other ancestors.

mod ambiguity;
mod candidates;
mod pairs;
mod signature;
mod similarity;

pub(super) use ambiguity::belongs_to_physics;
use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::EntityHashSet;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cairn_physics::Error;
use candidates::Candidates;
use pairs::Pairs;

use super::contents::Contents;
use super::entity_map::EntityMap;
use super::history::{RestoreHistory, SpawnedByRestore};
use super::records::{EntityRecord, Tracked, record_entities};
use super::worlds::Scope;
use crate::config::SubWorld;
use crate::identity::PhysicsId;
use crate::worlds::{InWorld, Worlds};

/// How a snapshot's entities correspond to the world's. The default is for a world that has exactly
/// the snapshot's entities.
#[derive(Default)]
pub(super) struct Matching {
    /// The world's entity for each entity of the snapshot.
    pub map: EntityMap,
    /// The tracked entities of the world that match no entity of the snapshot.
    pub unmatched: Vec<Entity>,
    /// The entities of the world that match the snapshot's tracked entities.
    matched: EntityHashSet,
    /// The change tick of the snapshot, if the snapshot was taken in this run.
    pub tick: Option<Tick>,
}

/// The world's tracked entities within `scope`, each with its id.
pub(super) fn list_tracked(
    In(scope): In<Scope>,
    worlds: Res<Worlds>,
    tracked: Query<(Entity, Option<&PhysicsId>), Tracked>,
) -> Vec<(Entity, Option<PhysicsId>)> {
    let within = tracked.iter().filter(|it| scope.has_entity(it.0, &worlds.homes));
    within.map(|(entity, id)| (entity, id.copied())).collect()
}

/// The present entity of the sub-world that a snapshot of one world was taken of, if there is any.
/// It is found as a known entity, or by its id, or else as the only sub-world with its `Name`.
fn find_world(world: &mut World, contents: &Contents, stored: Entity) -> Option<Entity> {
    let record = contents.records.iter().find(|record| record.entity == stored)?;
    let known = world.resource::<RestoreHistory>().find(contents.provenance, stored, world);
    let mut subs =
        world.query_filtered::<(Entity, Option<&PhysicsId>, Option<&Name>), With<SubWorld>>();
    let mut alike = subs.iter(world).filter(|&(_, id, name)| {
        id == record.id.as_ref() && (id.is_some() || name.is_some() && name == record.name.as_ref())
    });
    known.or_else(|| alike.next().filter(|_| alike.next().is_none()).map(|it| it.0))
}

impl Matching {
    /// Finds or spawns an entity for each record. An error leaves the world as it was.
    pub fn new(world: &mut World, contents: &Contents) -> Result<Self, Error> {
        let Contents { provenance, records, .. } = contents;
        let (mut pairs, mut scope) = (Pairs::default(), contents.scope);
        if let Scope::One(InWorld::Sub(stored)) = scope {
            let found = find_world(world, contents, stored);
            found.into_iter().for_each(|found| _ = pairs.join(stored, found));
            // A world that is yet to be spawned has no entities.
            scope = Scope::One(found.map_or(InWorld::NOWHERE, InWorld::Sub));
        }
        let present = world.run_system_cached_with(list_tracked, scope).unwrap_or_default();
        let history = world.resource::<RestoreHistory>();
        let (is_foreign, tick) = (!history.is_own(*provenance), history.tick_of(*provenance));
        let tracked = || records.iter().filter(|record| record.is_tracked());
        // No map is needed if the world still has exactly the snapshot's entities.
        if !is_foreign
            && tracked().map(|record| (record.entity, record.id)).eq(present.iter().copied())
            && records[present.len()..].iter().all(|it| world.get_entity(it.entity).is_ok())
        {
            return Ok(default());
        }

        let mut entities = find_pairs(world, contents, (pairs, scope), is_foreign)?.found;
        for record in records {
            entities.entry(record.entity).or_insert_with(|| {
                let mut new = world.spawn(SpawnedByRestore);
                record.name.iter().for_each(|name| _ = new.insert(name.clone()));
                new.id()
            });
        }
        let matched: EntityHashSet = tracked().map(|record| entities[&record.entity]).collect();
        let unmatched = present.iter().map(|it| it.0).filter(|it| !matched.contains(it)).collect();
        entities.retain(|old, new| is_foreign || old != new);
        Ok(Self { map: EntityMap { entities, is_foreign }, unmatched, matched, tick })
    }

    /// The entities that one of the game's own disabling components, which a restore leaves alone,
    /// may have hidden from queries or shown since the snapshot. The engine must be told of them
    /// again. Call this after the components have been restored.
    pub fn toggled(&self, world: &mut World) -> Vec<Entity> {
        if self.matched.is_empty() && self.unmatched.is_empty() {
            return Vec::new();
        }
        let present = world.run_system_cached_with(list_tracked, Scope::All).unwrap_or_default();
        let visible: EntityHashSet = present.into_iter().map(|it| it.0).collect();
        let shown = self.unmatched.iter().filter(|it| visible.contains(*it));
        shown.chain(self.matched.difference(&visible)).copied().collect()
    }
}

/// Pairs the snapshot's entities with the world's, by the surest evidence first: a known entity
/// that still has its id, an id alone, a known entity alone, and last the signature. An entity is
/// *known* if it still lives or an earlier restore has paired it, as [`RestoreHistory::find`]
/// tells. `is_foreign` says that the snapshot is of another run.
fn find_pairs(
    world: &mut World,
    contents: &Contents,
    (mut pairs, scope): (Pairs, Scope),
    is_foreign: bool,
) -> Result<Pairs, Error> {
    let Contents { provenance, records, .. } = contents;
    let all = (scope != Scope::All).then(|| world.run_system_cached_with(list_tracked, Scope::All));
    let history = world.resource::<RestoreHistory>();
    let known =
        || records.iter().filter_map(|it| Some((it, history.find(*provenance, it.entity, world)?)));
    // No entity is taken from another world, unless it is known to be the snapshot's.
    if let Some(Ok(all)) = all {
        let known: EntityHashSet = known().map(|(_, entity)| entity).collect();
        let homes = &world.resource::<Worlds>().homes;
        let is_elsewhere = |it: &Entity| !scope.has_entity(*it, homes) && !known.contains(it);
        pairs.taken.extend(all.into_iter().map(|it| it.0).filter(is_elsewhere));
    }
    for (record, entity) in known() {
        if record.id.is_some() && world.get(entity) == record.id.as_ref() {
            pairs.join(record.entity, entity);
        }
    }
    pair_by_id(&mut pairs, records, world)?;
    for (record, entity) in known() {
        pairs.join(record.entity, entity);
    }

    // Records without an id that are still unpaired need signatures. That happens in the snapshot's
    // own run too, if the game has spawned the level again.
    let without_id = || records.iter().filter(|record| record.id.is_none());
    if without_id().all(|record| pairs.has(record.entity)) {
        return Ok(pairs);
    }
    // Leftovers are checked for ambiguity only in a snapshot of another run. Even then there is no
    // need if an entity without an id is known from an earlier restore, since the level has not
    // been replaced since.
    let may_be_ambiguous = is_foreign
        && !without_id().any(|record| {
            pairs.has(record.entity) && contents.scope != Scope::One(InWorld::Sub(record.entity))
        });
    let present = world.run_system_cached_with(record_entities, scope).unwrap_or_default();
    let mut named =
        world.query_filtered::<Entity, (With<Name>, With<Transform>, Without<ChildOf>)>();
    let candidates = Candidates::new(world, contents, &present, named.iter(world).collect());
    candidates.pair_by_similarity(&mut pairs);
    if may_be_ambiguous {
        candidates.check_unpaired(&pairs)?;
    }
    Ok(pairs)
}

/// Pairs each unpaired record that has an id with the entity of that id. Fails if several
/// entities or records share the id.
fn pair_by_id(pairs: &mut Pairs, records: &[EntityRecord], world: &World) -> Result<(), Error> {
    // A query would miss the entities that the game has disabled by a component of its own.
    let (mut by_id, component) = (HashMap::<_, Vec<_>>::new(), world.component_id::<PhysicsId>());
    let has_id = world.archetypes().iter().filter(|it| component.is_some_and(|id| it.contains(id)));
    for entity in has_id.flat_map(|archetype| archetype.entities()).map(|it| it.id()) {
        if let Some(&id) = world.get::<PhysicsId>(entity).filter(|_| !pairs.taken.contains(&entity))
        {
            by_id.entry(id).or_default().push(entity);
        }
    }
    for record in records {
        let Some(id) = record.id.filter(|_| !pairs.has(record.entity)) else { continue };
        match by_id.get(&id).map(Vec::as_slice) {
            None => {}
            Some(&[entity]) if pairs.join(record.entity, entity) => {}
            Some(_) => {
                let found = format_args!("{} on several entities", id.0);
                return Err(Error::invalid("a PhysicsId", found, "on one"));
            }
        }
    }
    Ok(())
}
