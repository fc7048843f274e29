//! Copies the state of physics worlds into a snapshot and back: their engines, registries, clocks
//! and counts of steps. A restore also sets which world each of the snapshot's entities is in.

use std::time::Duration;

use bevy::prelude::*;
use cairn_physics::Explosion;

use super::contents::Contents;
use super::entity_map::EntityMap;
use crate::config::WorldSolverConfig;
use crate::engine::{Engine, entity};
use crate::registry::{Registry, StoredRegistry};
use crate::schedule::clock;
use crate::stats::{SolverStats, WorldStats};
use crate::time::{self, PhysicsTime};
use crate::worlds::{Homes, InWorld, ReportedContacts, WorldState, Worlds};

/// The worlds that a snapshot holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    All,
    One(InWorld),
}

impl Scope {
    pub fn has(self, world: InWorld) -> bool {
        self == Self::All || self == Self::One(world)
    }

    pub fn has_home(self, home: Option<InWorld>) -> bool {
        self == Self::All || home.is_some_and(|home| self.has(home))
    }

    pub fn has_entity(self, entity: Entity, homes: &Homes) -> bool {
        self == Self::All || self.has_home(homes.of(entity))
    }

    /// This scope, with its world's entity replaced.
    pub fn mapped(self, map: &EntityMap) -> Self {
        match self {
            Self::One(name) => Self::One(name.map(|it| map.get(it))),
            Self::All => Self::All,
        }
    }
}

/// A copy of one world. The fields are those of [`WorldState`].
pub(super) struct WorldCopy {
    pub name: InWorld,
    pub engine: Engine,
    pub registry: Registry,
    pub reported: ReportedContacts,
    pub explosions: Vec<Explosion>,
    /// The time on the world's clock, and the count of steps.
    pub elapsed: (Duration, u64),
    /// Whether the clock was paused, and its speed. Only a world that a restore spawns takes these.
    pub pace: (bool, f64),
    /// The solver's settings, likewise. A file does not hold them.
    pub config: Option<WorldSolverConfig>,
}

/// The figures of a world.
fn stats(world: &mut World, name: InWorld) -> Option<&mut SolverStats> {
    match name {
        InWorld::Default => Some(world.get_resource_or_init::<SolverStats>().into_inner()),
        InWorld::Sub(entity) => Some(&mut world.get_mut::<WorldStats>(entity)?.into_inner().0),
    }
}

/// Copies the worlds within `scope`, but for those that are closing.
pub(super) fn capture(world: &mut World, scope: Scope) -> Vec<WorldCopy> {
    let states = world.resource::<Worlds>().states.iter();
    let copy = |state: &WorldState| WorldCopy {
        name: state.name,
        engine: state.engine.clone(),
        registry: state.registry.clone(),
        reported: state.reported.clone(),
        explosions: state.explosions.clone(),
        elapsed: default(),
        pace: default(),
        config: state.name.entity().and_then(|it| world.get(it).cloned()),
    };
    let mut copies: Vec<_> =
        states.filter(|it| scope.has(it.name) && !it.is_closing).map(copy).collect();
    for copy in &mut copies {
        let time = clock(world, copy.name).as_deref().copied().unwrap_or_default();
        copy.elapsed = (time.elapsed(), stats(world, copy.name).map_or(0, |stats| stats.step));
        copy.pace = (time.is_paused(), time.relative_speed_f64());
    }
    copies
}

/// Puts each of the snapshot's entities in the world that it was in. A world that one has left is
/// told to drop it. The `unmatched` entities are not in the restored engines, so they are taken out
/// of their worlds, to be assigned as if they had just come. Returns whether any entity was
/// called back from another world.
pub(super) fn restore_homes(
    worlds: &mut Worlds,
    contents: &Contents,
    map: &EntityMap,
    unmatched: &[Entity],
) -> bool {
    // These marks are from restoring the components, and go with the registries that get them.
    worlds.marks.iter().for_each(|&(entity, _)| worlds.homes.queue(entity));
    worlds.deliver_marks();
    let (Worlds { states, homes, .. }, mut has_called_back) = (worlds, false);
    if !homes.is_in_use {
        return false;
    }
    for record in contents.records.iter().filter(|record| record.is_tracked()) {
        let entity = map.get(record.entity);
        let home = contents.home_of(record.entity).map(|home| home.map(|it| map.get(it)));
        let old = homes.set(entity, home);
        if old != home {
            has_called_back = true;
            homes.queue(entity);
            let old = old.and_then(|old| states.get_mut(old));
            old.into_iter().for_each(|old| old.registry.mark_subtree_dirty(entity));
        }
    }
    for &entity in unmatched {
        homes.set(entity, None);
        homes.queue(entity);
    }
    has_called_back
}

/// Gives each world the state of its copy. Replacing a registry also drops the dirty marks that
/// restoring the components has caused. `existed` are the sub-worlds from before the restore.
pub(super) fn restore(world: &mut World, contents: &Contents, map: &EntityMap, existed: &[Entity]) {
    let mut order = Vec::new();
    for copy in &contents.worlds {
        let name = copy.name.map(|it| map.get(it));
        let states = &mut world.resource_mut::<Worlds>().into_inner().states;
        let Some(state) = states.get_mut(name) else { continue };
        state.registry = match map.is_identity() {
            true => copy.registry.clone(),
            false => StoredRegistry::of(&copy.registry)
                .into_registry(|it| map.get(it), Some(&copy.registry)),
        };
        state.reported.clone_from(&copy.reported);
        state.explosions.clone_from(&copy.explosions);
        state.engine.restore(&copy.engine);
        if !map.is_identity() {
            state
                .engine
                .map_user_data(|data| entity(data).map_or(data, |it| map.get(it).to_bits()));
        }
        let spawned = name.entity().filter(|it| !existed.contains(it));
        if let Some((entity, config)) = spawned.zip(copy.config.clone()) {
            world.entity_mut(entity).insert(config);
        }
        if let Some(mut clock) = clock(world, name) {
            time::rewind(&mut clock, copy.elapsed.0);
            if spawned.is_some() {
                clock.set_relative_speed_f64(copy.pace.1);
                copy.pace.0.then(|| clock.pause());
            }
        }
        stats(world, name).into_iter().for_each(|stats| stats.step = copy.elapsed.1);
        order.extend(name.entity());
    }
    if contents.scope == Scope::All {
        // The order of the worlds is that of their events.
        let subs = &mut world.resource_mut::<Worlds>().into_inner().states.subs;
        subs.retain(|_, state| !state.is_closing);
        subs.sort_by_cached_key(|entity, _| order.iter().position(|it| it == entity));
    }
}

/// One hash for several worlds, whatever their order. For a single world it is that world's own.
pub(super) fn combined_hash<'a>(engines: impl Iterator<Item = &'a Engine>) -> u64 {
    engines.map(Engine::state_hash).fold(0, u64::wrapping_add)
}
