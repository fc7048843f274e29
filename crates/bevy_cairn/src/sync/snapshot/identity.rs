//! Which entity of the world stands for which of a snapshot.
//!
//! An `Entity` means something only in the run that made it, and while it lives. Otherwise a [`PhysicsId`] decides, and failing that
//! [`likeness`](super::likeness).

use std::hash::{BuildHasher, RandomState};

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet, EntityIndex};
use bevy::platform::collections::HashMap;
use bevy::platform::time::Instant;
use bevy::prelude::*;

use super::{Contents, Member, Tracked, likeness};
use crate::InputError;
use crate::prelude::*;

/// Where and when a snapshot was taken.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub app: u64,
    /// The first format has none, and no names either. Its checksum stands for the app.
    pub tick: Option<Tick>,
}

/// Tells this run's snapshots from those of another.
#[derive(Resource)]
pub(crate) struct Provenance {
    app: u64,
    /// Where the entities are that another run's snapshot has brought, so that it can be restored again.
    guests: Option<Guests>,
    /// The same for this run's entities that have been respawned.
    respawned: EntityHashMap<Entity>,
}

struct Guests {
    app: u64,
    entities: EntityHashMap<Entity>,
    /// When they first came.
    tick: Tick,
}

impl Default for Provenance {
    /// On the web the hasher has no seed, so the time goes in too.
    fn default() -> Self {
        Self {
            app: RandomState::new().hash_one(Instant::now()),
            guests: None,
            respawned: default(),
        }
    }
}

impl Provenance {
    pub(super) fn origin_at(&self, tick: Tick) -> Origin {
        Origin { app: self.app, tick: Some(tick) }
    }

    pub(super) fn is_own(&self, origin: Origin) -> bool {
        origin.app == self.app
    }

    /// Notes a restore that has just ended.
    pub(super) fn note(world: &mut World, origin: Origin, renaming: &Renaming) {
        if renaming.is_identity() {
            return;
        }
        let tick = world.increment_change_tick();
        world.resource_scope(|world, this: Mut<Self>| {
            let Self { guests, respawned, .. } = this.into_inner();
            let entities = if renaming.is_foreign {
                guests.take_if(|guests| guests.app != origin.app);
                &mut guests
                    .get_or_insert(Guests { app: origin.app, entities: default(), tick })
                    .entities
            } else {
                respawned
            };
            entities.retain(|_, &mut entity| world.get_entity(entity).is_ok());
            entities.extend(&renaming.members);
        });
    }
}

/// Whether an entity has an id, has had a collider built for it, or was spawned as part of physics.
pub(super) fn belongs_to_physics(entity: EntityRef) -> bool {
    let ticks = [
        entity.get_change_ticks::<RigidBody>(),
        entity.get_change_ticks::<Collider>(),
        entity.get_change_ticks::<Joint>(),
        entity.get_change_ticks::<InSnapshots>(),
    ];
    entity.contains::<PhysicsId>()
        || entity.contains::<Collider>() && entity.contains::<InSnapshots>()
        || ticks.into_iter().flatten().any(|ticks| ticks.added == entity.spawn_tick())
}

/// From the entities of a snapshot to those of the world.
#[derive(Default)]
pub(super) struct Renaming {
    /// In the snapshot's own run, only those that differ.
    pub members: EntityHashMap<Entity>,
    is_foreign: bool,
}

impl Renaming {
    pub fn is_identity(&self) -> bool {
        !self.is_foreign && self.members.is_empty()
    }

    /// An entity of another run that the snapshot does not hold becomes one that never exists.
    pub fn get(&self, entity: Entity) -> Entity {
        let unknown = || {
            let index =
                EntityIndex::from_raw_u32(u32::MAX - 2 - (entity.index_u32() & u32::MAX >> 2))?;
            let is_lost = self.is_foreign && entity != Entity::PLACEHOLDER;
            is_lost.then(|| Entity::from_index_and_generation(index, entity.generation()))
        };
        self.members.get(&entity).copied().or_else(unknown).unwrap_or(entity)
    }
}

impl EntityMapper for &Renaming {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        self.get(source)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// Pairs of entities, of the snapshot and of the world. None is in two.
#[derive(Default)]
pub(super) struct Pairs {
    pub found: EntityHashMap<Entity>,
    pub taken: EntityHashSet,
}

impl Pairs {
    /// Returns whether both were free.
    pub fn join(&mut self, member: Entity, entity: Entity) -> bool {
        let is_free = !self.found.contains_key(&member) && self.taken.insert(entity);
        self.found.extend(is_free.then_some((member, entity)));
        is_free
    }
}

#[derive(Default)]
pub(super) struct Matching {
    pub renaming: Renaming,
    /// The tracked entities of the world that stand for none of the snapshot.
    pub outsiders: Vec<Entity>,
    /// Those that stand for the snapshot's tracked entities, unless they are just the ones that there are.
    stand_ins: EntityHashSet,
    /// The moment in this run that the snapshot stands for, if there is one.
    pub tick: Option<Tick>,
}

type Census = Vec<(Entity, Option<PhysicsId>)>;

fn census(tracked: Query<(Entity, Option<&PhysicsId>), Tracked>) -> Census {
    tracked.iter().map(|(entity, id)| (entity, id.copied())).collect()
}

impl Matching {
    /// Finds or spawns an entity for each member. A refusal leaves the world as it was.
    pub fn new(world: &mut World, contents: &Contents) -> Result<Self, InputError> {
        let Contents { origin, members, .. } = contents;
        let present = world.run_system_cached(census).unwrap_or_default();
        let provenance @ Provenance { guests, respawned, .. } = world.resource();
        let (is_foreign, exists) =
            (!provenance.is_own(*origin), |entity| world.get_entity(entity).is_ok());
        let tracked = || members.iter().filter(|member| member.frame.is_none());
        if !is_foreign
            && tracked().map(|member| (member.entity, member.id)).eq(present.iter().copied())
            && members[present.len()..].iter().all(|member| exists(member.entity))
        {
            return Ok(default());
        }

        let guests = guests.as_ref().filter(|guests| guests.app == origin.app);
        let tick = if is_foreign { guests.map(|guests| guests.tick) } else { origin.tick };
        let known = |&Member { entity, .. }: &Member| {
            let now = match is_foreign {
                true => *guests?.entities.get(&entity)?,
                false if exists(entity) => entity,
                false => *respawned.get(&entity)?,
            };
            exists(now).then_some((entity, now))
        };
        let mut pairs = Pairs::default();
        let keeps_id = |member: &&Member| {
            known(member)
                .is_some_and(|(_, it)| member.id.is_some() && world.get(it) == member.id.as_ref())
        };
        members
            .iter()
            .filter(keeps_id)
            .filter_map(known)
            .for_each(|(old, new)| _ = pairs.join(old, new));
        pair_by_id(&mut pairs, members, world)?;
        members.iter().filter_map(known).for_each(|(old, new)| _ = pairs.join(old, new));
        // Even in its own run the game may have spawned the level again.
        let is_lost =
            |member: &Member| member.id.is_none() && !pairs.found.contains_key(&member.entity);
        if members.iter().any(is_lost) {
            // What is left of an earlier restore tells that the level is still the one that it made.
            let is_sure = !is_foreign || members.iter().any(|it| it.id.is_none() && !is_lost(it));
            likeness::pair(world, contents, &mut pairs, is_sure)?;
        }

        let mut found = pairs.found;
        for member in members {
            found.entry(member.entity).or_insert_with(|| {
                let mut new = world.spawn_empty();
                member.name.iter().for_each(|name| _ = new.insert(name.clone()));
                new.id()
            });
        }
        let stand_ins: EntityHashSet = tracked().map(|member| found[&member.entity]).collect();
        let outsiders =
            present.iter().map(|it| it.0).filter(|it| !stand_ins.contains(it)).collect();
        found.retain(|old, new| is_foreign || old != new);
        Ok(Self { renaming: Renaming { members: found, is_foreign }, outsiders, stand_ins, tick })
    }

    /// After a restore: the entities that a disabling component of the game's has hidden or shown since the snapshot.
    pub fn toggled(&self, world: &mut World) -> Vec<Entity> {
        if self.stand_ins.is_empty() && self.outsiders.is_empty() {
            return Vec::new();
        }
        let present = world.run_system_cached(census).unwrap_or_default();
        let visible: EntityHashSet = present.into_iter().map(|it| it.0).collect();
        let shown = self.outsiders.iter().filter(|it| visible.contains(*it));
        shown.chain(self.stand_ins.difference(&visible)).copied().collect()
    }
}

fn pair_by_id(pairs: &mut Pairs, members: &[Member], world: &World) -> Result<(), InputError> {
    // A query would miss those that the game has disabled in its own way.
    let (mut bearers, component) = (HashMap::<_, Vec<_>>::new(), world.component_id::<PhysicsId>());
    let tables = world.archetypes().iter().filter(|it| component.is_some_and(|id| it.contains(id)));
    for entity in
        tables.flat_map(|it| it.entities()).map(|it| it.id()).filter(|it| !pairs.taken.contains(it))
    {
        world
            .get::<PhysicsId>(entity)
            .into_iter()
            .for_each(|&id| bearers.entry(id).or_default().push(entity));
    }
    for member in members {
        let Some(id) = member.id.filter(|_| !pairs.found.contains_key(&member.entity)) else {
            continue;
        };
        match bearers.get(&id).map(Vec::as_slice) {
            None => {}
            Some(&[entity]) if pairs.join(member.entity, entity) => {}
            Some(_) => {
                return Err(InputError::invalid(
                    "a PhysicsId",
                    format_args!("{} on several entities", id.0),
                    "on one",
                ));
            }
        }
    }
    Ok(())
}
